//! Arithmetic on vectors. Each operation is one pass: a closure here, and a kernel of the same
//! name in `vector.hip`.

use std::borrow::Cow;

use super::host::{Operands, Sums};
use super::{Layout, Vector, host, kernels};
use crate::Precision;
use crate::backend::Backend;
use crate::error::Result;

/// What a pass does with the old entries of the vectors that it writes.
#[derive(Clone, Copy, PartialEq)]
enum Old {
    Read,
    Ignored,
}

/// The method that was called, its kernel and the kernel's two scalars.
struct Pass(&'static str, &'static str, [f64; 2]);

impl Pass {
    /// Applies `entry` at each index, and sums what it returns.
    fn run<const W: usize, const R: usize, const S: usize>(
        self,
        old: Old,
        mut written: [&mut Vector; W],
        read: [&Vector; R],
        entry: impl Fn(&mut [f64; W], [f64; R]) -> [f64; S] + Sync,
    ) -> Result<[f64; S]> {
        let sums = self.run_in_chunks(old, &mut written, &read, S, &|span| span.pass(&entry))?;
        Ok(*sums.first_chunk().expect("a pass has few sums"))
    }

    /// All that does not depend on the arithmetic, which is then compiled only once.
    fn run_in_chunks(
        self,
        old: Old,
        written: &mut [&mut Vector],
        read: &[&Vector],
        num_sums: usize,
        on_host: &host::ChunkWork<'_>,
    ) -> Result<Sums> {
        let Self(operation, kernel, scalars) = self;
        let mut all = written.iter().map(|vector| &**vector).chain(read.iter().copied());
        let first = all.next().expect("a pass has an operand");
        all.try_for_each(|other| first.check_like(operation, other))?;
        let (device, len) = (first.device.clone(), first.len);

        // The first vector whose entries matter sets the layout for all.
        let layout = match (old, read.first()) {
            _ if written.iter().any(|vector| vector.is_pinned) => Layout::Plain,
            (Old::Ignored, Some(source)) => source.layout(),
            _ => first.layout(),
        };
        let mut read: Operands<_> = read.iter().copied().map(Cow::Borrowed).collect();
        for vector in read.iter_mut().filter(|vector| vector.layout != layout) {
            *vector = Cow::Owned(vector.rearranged(layout.clone())?);
        }
        for vector in &mut *written {
            if old == Old::Ignored {
                vector.storage_for_overwrite()?;
                vector.retag(layout.clone());
            } else {
                vector.rearrange(layout.clone())?;
                vector.storage_mut()?;
            }
        }

        let written = written.iter_mut().map(|vector| vector.storage_mut().expect("it is unshared"));
        let read = read.iter().map(|vector| vector.storage());
        match device.backend() {
            Backend::Cpu(cpu) if device.precision() == Precision::F32 => {
                let (written, read) = (written.map(|s| s.singles_mut()).collect(), read.map(|s| s.singles()).collect());
                Ok(host::Span { len, written, read }.run(cpu, &|span| span.widened(on_host)))
            }
            Backend::Cpu(cpu) => {
                let (written, read) = (written.map(|s| s.host_mut()).collect(), read.map(|s| s.host()).collect());
                Ok(host::Span { len, written, read }.run(cpu, on_host))
            }
            Backend::Gpu(gpu) => {
                let buffers: Operands<_> = written.map(|s| s.buffer()).chain(read.map(|s| s.buffer())).collect();
                kernels::pass(gpu, (kernel, device.precision()), len, scalars, &buffers, num_sums, (0.0, |a, b| a + b))
            }
        }
    }

    /// A pass that writes one vector and sums nothing.
    fn assign<const R: usize>(
        self,
        old: Old,
        vector: &mut Vector,
        read: [&Vector; R],
        value: impl Fn(f64, [f64; R]) -> f64 + Sync,
    ) -> Result<()> {
        let entry = |[y]: &mut [f64; 1], read| {
            *y = value(*y, read);
            []
        };
        self.run(old, [vector], read, entry).map(|[]| ())
    }
}

/// Sums are taken in a fixed order: a device gives the same bits every time, and the CPU does so
/// with any number of threads. For entries in `f32` too, the arithmetic and the sums are in `f64`.
impl Vector {
    /// `self[i] = value`
    pub fn fill(&mut self, value: f64) -> Result<()> {
        if let (Backend::Gpu(gpu), 0) = (self.device.clone().backend(), value.to_bits()) {
            return gpu.zero(self.storage_for_overwrite()?.buffer());
        }
        Pass("fill", "vector_fill", [value, 0.0]).assign(Old::Ignored, self, [], |_, []| value)
    }

    /// `self[i] *= a`
    pub fn scale(&mut self, a: f64) -> Result<()> {
        Pass("scale", "vector_scale", [a, 0.0]).assign(Old::Read, self, [], |y, []| a * y)
    }

    /// `self[i] += a * x[i]`
    pub fn axpy(&mut self, a: f64, x: &Self) -> Result<()> {
        Pass("axpy", "vector_axpby", [a, 1.0]).assign(Old::Read, self, [x], |y, [x]| a * x + y)
    }

    /// `self[i] = a * x[i] + b * self[i]`
    pub fn axpby(&mut self, a: f64, x: &Self, b: f64) -> Result<()> {
        Pass("axpby", "vector_axpby", [a, b]).assign(Old::Read, self, [x], |y, [x]| a * x + b * y)
    }

    /// `self[i] = x[i] * y[i]`
    pub fn set_product(&mut self, x: &Self, y: &Self) -> Result<()> {
        let pass = Pass("set_product", "vector_product", [0.0; 2]);
        pass.assign(Old::Ignored, self, [x, y], |_, [x, y]| x * y)
    }

    /// `self[i] = 1 / self[i]`, except that a zero stays zero, as befits the diagonal entry of a
    /// node that no element touches.
    pub fn reciprocal(&mut self) -> Result<()> {
        let inverse = |y, []: [f64; 0]| if y == 0.0 { 0.0 } else { 1.0 / y };
        Pass("reciprocal", "vector_reciprocal", [0.0; 2]).assign(Old::Read, self, [], inverse)
    }

    /// `self[i] = value` wherever it is zero.
    pub fn replace_zeros(&mut self, value: f64) -> Result<()> {
        let replace = |y, []: [f64; 0]| if y == 0.0 { value } else { y };
        Pass("replace_zeros", "vector_replace_zeros", [value, 0.0]).assign(Old::Read, self, [], replace)
    }

    /// `Σ self[i]`
    pub fn sum(&self) -> Result<f64> {
        let [sum] = Pass("sum", "vector_sum", [0.0; 2]).run(Old::Read, [], [self], |[], [x]| [x])?;
        Ok(sum)
    }

    /// `Σ self[i] * other[i]`
    pub fn dot(&self, other: &Self) -> Result<f64> {
        let pass = Pass("dot", "vector_dot", [0.0; 2]);
        let [dot] = pass.run(Old::Read, [], [self, other], |[], [x, y]| [x * y])?;
        Ok(dot)
    }

    /// The Euclidean norm, also where the squares of the entries would overflow or underflow.
    pub fn norm(&self) -> Result<f64> {
        let scaled_norm = |a: f64| {
            let pass = Pass("norm", "vector_squares", [a, 0.0]);
            let [squares] = pass.run(Old::Read, [], [self], |[], [x]| [(a * x) * (a * x)])?;
            Ok(squares.sqrt() / a)
        };
        match scaled_norm(1.0)? {
            f64::INFINITY => scaled_norm(2f64.powi(-600)),
            ..1e-140 => scaled_norm(2f64.powi(600)),
            norm => Ok(norm),
        }
    }
}

/// The fused steps of the solvers, which save passes over memory and waits for the device. Not part
/// of the API.
#[doc(hidden)]
impl Vector {
    /// `self[i] += a * x[i]`. Returns `Σ self[i]²` and `Σ weights[i] * self[i]²` of the result.
    /// No weights are weights of 1.
    pub fn axpy_and_squares(&mut self, a: f64, x: &Self, weights: Option<&Self>) -> Result<[f64; 2]> {
        let update = |y: &mut f64, x: f64, weight: f64| {
            *y += a * x;
            [*y * *y, weight * *y * *y]
        };
        let pass = |kernel| Pass("axpy_and_squares", kernel, [a, 0.0]);
        match weights {
            None => pass("vector_axpy_squares").run(Old::Read, [self], [x], |[y], [x]| update(y, x, 1.0)),
            Some(weights) => {
                pass("vector_axpy_weighted_squares").run(Old::Read, [self], [x, weights], |[y], [x, w]| update(y, x, w))
            }
        }
    }

    /// `self[i] += a * p[i]`, and then `p[i] = weights[i] * z[i] + b * p[i]`. No weights are
    /// weights of 1.
    pub fn step_and_turn(&mut self, a: f64, p: &mut Self, b: f64, z: &Self, weights: Option<&Self>) -> Result<()> {
        let update = |[x, p]: &mut [f64; 2], z: f64| {
            *x += a * *p;
            *p = z + b * *p;
            []
        };
        let pass = |kernel| Pass("step_and_turn", kernel, [a, b]);
        let [] = match weights {
            None => pass("vector_step_turn").run(Old::Read, [self, p], [z], |xp, [z]| update(xp, z))?,
            Some(weights) => {
                pass("vector_step_weighted_turn")
                    .run(Old::Read, [self, p], [z, weights], |xp, [z, w]| update(xp, w * z))?
            }
        };
        Ok(())
    }

    /// `self[i] = a * weights[i] * rhs[i]`: a Jacobi step from zero.
    pub(crate) fn relax_from_zero(&mut self, a: f64, weights: &Self, rhs: &Self) -> Result<()> {
        let pass = Pass("relax", "vector_relax_from_zero", [a, 0.0]);
        pass.assign(Old::Ignored, self, [weights, rhs], |_, [weight, rhs]| a * weight * rhs)
    }

    /// `self[i] += a * weights[i] * (rhs[i] - applied[i])`: a Jacobi step.
    pub(crate) fn relax(&mut self, a: f64, weights: &Self, [rhs, applied]: [&Self; 2]) -> Result<()> {
        let step = |x, [weight, rhs, applied]: [f64; 3]| x + a * weight * (rhs - applied);
        Pass("relax", "vector_relax", [a, 0.0]).assign(Old::Read, self, [weights, rhs, applied], step)
    }

    /// `self[i] = weights[i] * (x[i] - self[i])`
    pub(crate) fn weigh_difference(&mut self, weights: &Self, x: &Self) -> Result<()> {
        let pass = Pass("weigh_difference", "vector_weigh_difference", [0.0; 2]);
        pass.assign(Old::Read, self, [weights, x], |y, [weight, x]| weight * (x - y))
    }

    /// `self[i] += x[i] * y[i]`
    pub(crate) fn add_product(&mut self, x: &Self, y: &Self) -> Result<()> {
        Pass("add_product", "vector_add_product", [0.0; 2]).assign(Old::Read, self, [x, y], |sum, [x, y]| sum + x * y)
    }

    /// `self[i] /= sqrt(|x[i]|)`, or zero where `x[i]` is.
    pub(crate) fn divide_by_root(&mut self, x: &Self) -> Result<()> {
        let quotient = |y, [x]: [f64; 1]| if x == 0.0 { 0.0 } else { y / x.abs().sqrt() };
        Pass("divide_by_root", "vector_divide_by_root", [0.0; 2]).assign(Old::Read, self, [x], quotient)
    }

    /// `Σ (self[i] / (absolute + relative * max(|x[i]|, |y[i]|)))²`, to which a zero adds nothing.
    pub(crate) fn weighted_squares(&self, [x, y]: [&Self; 2], [absolute, relative]: [f64; 2]) -> Result<f64> {
        let square = |[]: &mut [f64; 0], [error, x, y]: [f64; 3]| {
            [if error == 0.0 { 0.0 } else { (error / (absolute + relative * x.abs().max(y.abs()))).powi(2) }]
        };
        let pass = Pass("weighted_squares", "vector_weighted_squares", [absolute, relative]);
        pass.run(Old::Read, [], [self, x, y], square).map(|[sum]| sum)
    }

    /// The dot products `self · other` and `self · self`.
    pub(crate) fn dot_and_square(&self, other: &Self) -> Result<[f64; 2]> {
        let pass = Pass("dot_and_square", "vector_dot_square", [0.0; 2]);
        pass.run(Old::Read, [], [self, other], |[], [x, y]| [x * y, x * x])
    }

    /// The dot products `self · self`, `self · z` and `z · q`.
    pub fn three_dots(&self, z: &Self, q: &Self) -> Result<[f64; 3]> {
        let pass = Pass("three_dots", "vector_three_dots", [0.0; 2]);
        pass.run(Old::Read, [], [self, z, q], |[], [r, z, q]| [r * r, r * z, z * q])
    }
}
