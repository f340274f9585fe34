//! The types in which a function takes and gives its fields.

/// The type of a parameter that holds a field: reals only, in a fixed flat order.
///
/// Matrices and nested arrays are flat row by row.
#[diagnostic::on_unimplemented(
    message = "a field cannot be evaluated as `{Self}`",
    label = "write `f64`, a tensor, or an array of them"
)]
pub trait FieldValue: Copy {
    /// What `build` compares with the field's restriction and basis.
    const EXTENTS: Extents;
    /// The number of reals.
    const LEN: usize;

    /// Builds the value from its reals.
    fn from_flat(real: impl Fn(usize) -> f64) -> Self;
    /// Hands over each real with its flat index.
    fn to_flat(self, put: impl FnMut(usize, f64));
}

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
    /// Any other type of this many reals.
    Other(usize),
}

impl Extents {
    /// The number of reals.
    pub fn num_reals(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(len) | Self::Other(len) => len,
            Self::Matrix(rows, columns) => rows * columns,
            Self::Symmetric { count, dim } => count * dim * (dim + 1) / 2,
        }
    }
}
