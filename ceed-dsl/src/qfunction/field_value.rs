//! The types in which a function takes and gives its fields.

/// A type that a field has at a point: a real, a tensor, or an array or a struct of them.
///
/// Name it as a bound, as in `fn show<T: FieldValue>(state: &State<T>)`. Your own types get it from
/// [`#[derive(QValue)]`](macro@crate::QValue), and must not implement it by hand: its members may change.
///
/// A value is stored as reals in a fixed order: matrices and nested arrays row by row, and structs member by member.
#[diagnostic::on_unimplemented(
    message = "a field cannot be evaluated as `{Self}`",
    label = "write a real, a tensor, or an array or a `#[derive(QValue)]` struct of them"
)]
pub trait FieldValue: Copy {
    /// What `build` compares with the field's restriction and basis.
    #[doc(hidden)]
    const EXTENTS: Extents;
    /// The number of reals.
    #[doc(hidden)]
    const LEN: usize;

    /// Builds the value from its reals.
    #[doc(hidden)]
    fn from_flat(real: impl Fn(usize) -> f64) -> Self;
    /// Hands over each real with its flat index.
    #[doc(hidden)]
    fn to_flat(self, put: impl FnMut(usize, f64));
    /// The name and the number of reals of each member, in the flat order. A type that is no struct is its one member.
    #[doc(hidden)]
    fn members(name: &str) -> Members;
}

/// Names, each with a number of reals.
pub type Members = Vec<(String, usize)>;

/// The extents of a [`FieldValue`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extents {
    /// `f64`
    Scalar,
    /// `SVector<N>` or `[f64; N]`
    Vector(usize),
    /// `SMatrix<R, C>`, `[[f64; C]; R]` or `[SVector<C>; R]`
    Matrix(usize, usize),
    /// `SymMatrix<D>`, or an array of them.
    Symmetric {
        /// How many matrices.
        count: usize,
        /// `D`
        dim: usize,
    },
    /// Complex components, each of which takes two of the field's.
    Complex {
        /// How many.
        count: usize,
        /// The entries of each, if it is a vector.
        width: Option<usize>,
    },
    /// A struct, a tuple, or a type with an integer, a `bool` or an enum in it.
    Record {
        /// The number of reals that stand for it.
        len: usize,
        /// Whether it has only reals in it.
        is_real: bool,
    },
    /// Any other type of this many reals.
    Other(usize),
}

impl Extents {
    /// Whether the type has only reals in it.
    pub const fn is_real(self) -> bool {
        !matches!(self, Self::Record { is_real: false, .. })
    }

    /// The number of reals.
    pub fn num_reals(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(len) | Self::Other(len) | Self::Record { len, .. } => len,
            Self::Complex { count, width } => 2 * count * width.unwrap_or(1),
            Self::Matrix(rows, columns) => rows * columns,
            Self::Symmetric { count, dim } => count * dim * (dim + 1) / 2,
        }
    }
}
