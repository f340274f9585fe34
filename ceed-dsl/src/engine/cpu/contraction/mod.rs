//! The inner loops: one small matrix applied to many lines of SIMD registers.

mod cube;
mod dense;
mod even_odd;
mod line;
mod thin;
mod vertices;

pub(super) use cube::MAX_CUBE_POINTS;
pub(super) use dense::LINES_AT_ONCE;

use super::prefetch::Share;
use super::trilinear::Grid;
use crate::simd::{Arch, Repeated, Simd, Wide, for_arch};

/// A matrix, in the form that its loop reads.
#[derive(Clone)]
pub(super) struct Matrix {
    pub rows: usize,
    pub cols: usize,
    form: Form,
}

#[derive(Clone)]
enum Form {
    Identity,
    /// `symmetry` is what reversing both the rows and the columns multiplies the matrix by.
    EvenOdd {
        table: Vec<Repeated>,
        symmetry: f64,
    },
    /// `[row][col]`
    Thin(Vec<f64>),
    /// Blocks of rows, each `[col][row]`, padded with zeros.
    Dense(Vec<f64>),
    Vertices(Grid),
    Cube(cube::Cube),
}

/// Where a matrix is applied. All places count reals.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    /// Where each line starts, in what is read and in what is written.
    pub starts: &'a [[u32; 2]],
    /// From there, the place of each column and of each row. They are evenly spaced, unless the matrix was made
    /// by [`Matrix::dense`], [`Matrix::cube`] or [`Matrix::gradient_from_vertices`].
    pub cols: &'a [u32],
    pub rows: &'a [u32],
    pub from: *const f64,
    pub to: *mut f64,
    /// Whether the result is added to what is there.
    pub adds: bool,
    /// Those between the first two columns, and rows.
    pub strides: [usize; 2],
    /// It has [the turns](Matrix::turns) of these lines.
    pub ahead: Share<'a>,
}

/// # Safety
/// It must have come from [`Matrix::kernel`] for a matrix of this form and size, and for lines that add if these do. They
/// must have a place for each row and column, and their turns.
///
/// Every register that they reach from `from` must be readable, and from `to` writable.
pub(super) type Kernel = unsafe fn(&Matrix, &Lines);

impl Matrix {
    pub fn identity(size: usize) -> Self {
        Self { rows: size, cols: size, form: Form::Identity }
    }

    /// With a `symmetry` it has at most 16 columns, and `at(rows - 1 - r, cols - 1 - c) == symmetry * at(r, c)`.
    pub fn new(rows: usize, cols: usize, symmetry: Option<i8>, at: &dyn Fn(usize, usize) -> f64) -> Self {
        match symmetry {
            // From the two vertices of an edge, even and odd parts save no arithmetic.
            Some(_) if cols == 2 && (2..=9).contains(&rows) => Self::thin(rows, cols, at),
            Some(_) if rows == 2 && cols == 3 => Self::thin(rows, cols, at),
            Some(sign) => {
                let symmetry = f64::from(sign);
                Self { rows, cols, form: Form::EvenOdd { table: even_odd::folded(rows, cols, symmetry, at), symmetry } }
            }
            None => Self::dense(rows, cols, at),
        }
    }

    /// A matrix with few rows or few columns, such as those across a facet.
    pub fn thin(rows: usize, cols: usize, at: &dyn Fn(usize, usize) -> f64) -> Self {
        if rows.min(cols) > 2 || !(2..=9).contains(&rows.max(cols)) {
            return Self::dense(rows, cols, at);
        }
        Self { rows, cols, form: Form::Thin((0..rows * cols).map(|n| at(n / cols, n % cols)).collect()) }
    }

    /// How often its loop asks for memory ahead of time, on this many lines.
    pub fn turns(&self, lines: usize) -> usize {
        match self.form {
            Form::Identity => 0,
            Form::Vertices(ref grid) => lines * grid.along[1].len() * grid.along[2].len(),
            Form::EvenOdd { .. } | Form::Thin(_) => lines,
            Form::Cube(ref cube) => lines * cube.turns(),
            Form::Dense(_) => dense::turns(self.rows, lines),
        }
    }

    /// About the instructions that one line takes.
    pub fn cost(&self) -> usize {
        let arithmetic = match self.form {
            Form::Identity => 0,
            Form::EvenOdd { .. } => self.rows * self.cols / 2 + self.cols,
            Form::Thin(_) | Form::Dense(_) => self.rows * self.cols,
            Form::Cube(ref cube) => return cube.cost(),
            Form::Vertices(_) => 2 * self.rows + 40,
        };
        arithmetic + self.rows + self.cols + 6
    }

    pub fn kernel(&self, arch: Arch, adds: bool) -> Kernel {
        for_arch!(arch, |simd| self.kernel_for(simd, adds))
    }

    fn kernel_for<S: Simd>(&self, _: S, adds: bool) -> Kernel {
        match self.form {
            Form::Identity => thin::copy::<S>,
            Form::EvenOdd { symmetry, .. } => even_odd::kernel_of::<S>(self.rows, self.cols, symmetry, adds),
            Form::Cube(ref cube) => {
                assert!(!adds);
                cube.kernel::<S>()
            }
            Form::Thin(_) => thin::thin_kernel::<S>(self.rows, self.cols),
            Form::Dense(_) => dense::apply::<S>,
            Form::Vertices(_) => vertices::apply::<S>,
        }
    }
}

/// Runs the body of a [`Kernel`], compiled for `S`, whose token is `$simd`.
macro_rules! kernel {
    (|$simd:ident| $body:block) => {
        // SAFETY: a kernel is only chosen with a token of `S`, and the caller promises the rest.
        unsafe {
            let $simd = S::assumed();
            $simd.run(
                &mut [],
                #[inline(always)]
                move |_| $body,
            )
        }
    };
}
use kernel;

/// # Safety
/// The register at `to` must be readable and writable.
#[inline(always)]
unsafe fn put<S: Simd>(simd: S, value: Wide<S>, adds: bool, to: *mut f64) {
    // SAFETY: the caller's promise.
    unsafe { if adds { value + Wide::read(simd, to, 0) } else { value }.write(to, 0) }
}
