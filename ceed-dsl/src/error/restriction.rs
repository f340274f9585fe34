//! Why a restriction was refused.

/// Why a [`Restriction`](crate::Restriction) could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message names its fields")]
pub enum RestrictionError {
    /// An element without nodes, or a node without components.
    #[error("a restriction's `{name}` must be at least 1")]
    #[non_exhaustive]
    Zero { name: &'static str },
    /// The offsets end inside an element.
    #[error("{len} offsets are no whole number of elements with `elem_size` {elem_size}")]
    #[non_exhaustive]
    PartialElement { len: usize, elem_size: usize },
    /// An offset names a node that does not exist.
    #[error("node {node} of element {elem} has offset {offset}, but `num_nodes` is {num_nodes}")]
    #[non_exhaustive]
    Offset { elem: usize, node: usize, offset: u32, num_nodes: usize },
    /// The field reaches past the end of its vector.
    #[error("the restriction needs a vector of length {needed}, but `l_size` is {l_size}")]
    #[non_exhaustive]
    PastEnd { needed: usize, l_size: usize },
    /// A size that no vector can have.
    #[error("the restriction's {size} is too large to address")]
    #[non_exhaustive]
    Overflow { size: &'static str },
    /// The orientation does not have one entry, or one row, for each node of each element.
    #[error("`{array}` has {len} entries, but the restriction needs {expected}")]
    #[non_exhaustive]
    OrientationLength { array: &'static str, len: usize, expected: usize },
    /// A sign other than 1 or -1.
    #[error("node {node} of element {elem} has sign {sign}, not 1 or -1")]
    #[non_exhaustive]
    Sign { elem: usize, node: usize, sign: i8 },
    /// The call needs offsets.
    #[error("a strided restriction has no nodes to give other components")]
    Strided,
    /// A second orientation.
    #[error("the restriction is oriented already")]
    AlreadyOriented,
    /// More nodes than 32-bit offsets can name.
    #[error("a restriction by offsets has at most {max} nodes, not {num_nodes}")]
    #[non_exhaustive]
    TooManyNodes { num_nodes: usize, max: u64 },
    /// Nothing says which of the new components would turn.
    #[error("the restriction turns vectors across a periodic rotation; for {num_comp} components make another `Space`")]
    #[non_exhaustive]
    Rotated { num_comp: usize },
}
