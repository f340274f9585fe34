//! The floating-point formats of vectors and kernels.

use std::fmt;

/// The format of a device's vectors, and of the arithmetic in its GPU kernels. See
/// [`Device::with_precision`](crate::Device::with_precision).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Single precision: 7 digits, and sizes from about 1e-38 to 3e38.
    F32,
    /// Double precision.
    #[default]
    F64,
}

impl Precision {
    /// The size of one real.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => size_of::<f32>(),
            Self::F64 => size_of::<f64>(),
        }
    }

    /// The distance from 1 to the next number.
    pub(crate) const fn epsilon(self) -> f64 {
        self.choose(f32::EPSILON as f64, f64::EPSILON)
    }

    /// One of two values of a threshold.
    pub(crate) const fn choose(self, single: f64, double: f64) -> f64 {
        match self {
            Self::F32 => single,
            Self::F64 => double,
        }
    }

    /// The line of a kernel's text that decides its precision.
    pub(crate) fn scalar_definition(self) -> &'static str {
        match self {
            Self::F32 => "using Scalar = float;\n",
            Self::F64 => "using Scalar = double;\n",
        }
    }
}

/// `f32` or `f64`.
impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "f{}", 8 * self.bytes())
    }
}
