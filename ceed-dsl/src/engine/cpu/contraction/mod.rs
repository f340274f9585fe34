//! The inner loops: one small matrix applied to many lines of SIMD registers.

mod dense;
mod short;
mod vertices;

pub(super) use dense::LINES_AT_ONCE;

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
}

/// Where a matrix is applied. All places count reals.
pub(super) struct Lines<'a> {
    /// Where each line starts, in what is read and in what is written.
    pub starts: &'a [[u32; 2]],
    /// From there, the place of each column and of each row. They are evenly spaced, unless the matrix was made
    /// by [`Matrix::dense`] or [`Matrix::gradient_from_vertices`].
    pub cols: &'a [u32],
    pub rows: &'a [u32],
    pub from: *const f64,
    pub to: *mut f64,
    /// Whether the result is added to what is there.
    pub adds: bool,
}

/// # Safety
/// It must have come from [`Matrix::kernel`] for a matrix of this form and size, and the lines must have a place for each
/// row and column. Every register that they reach from `from` must be readable, and from `to` writable.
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
            Some(sign) => Self::even_odd(rows, cols, sign.into(), at),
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

    /// Whether its loop is faster with [several lines](LINES_AT_ONCE).
    pub fn is_dense(&self) -> bool {
        matches!(self.form, Form::Dense(_))
    }

    /// About the instructions that one line takes.
    pub fn cost(&self) -> usize {
        let arithmetic = match self.form {
            Form::Identity => 0,
            Form::EvenOdd { .. } => self.rows * self.cols / 2 + self.cols,
            Form::Thin(_) | Form::Dense(_) => self.rows * self.cols,
            Form::Vertices(_) => self.rows,
        };
        arithmetic + self.rows + self.cols + 6
    }

    pub fn kernel(&self, arch: Arch) -> Kernel {
        for_arch!(arch, |simd| self.kernel_for(simd))
    }

    fn kernel_for<S: Simd>(&self, _: S) -> Kernel {
        match self.form {
            Form::Identity => short::copy::<S>,
            Form::EvenOdd { .. } => short::even_odd_kernel::<S>(self.rows, self.cols),
            Form::Thin(_) => short::thin_kernel::<S>(self.rows, self.cols),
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
