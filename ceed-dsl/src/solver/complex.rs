//! Complex arithmetic on vectors whose entries are real and imaginary parts in turn.

use std::fmt;
use std::sync::Mutex;

use num_complex::Complex64;

use super::checks::{check_part, check_square};
use super::free_dofs::FreeDofs;
use crate::backend::gpu::lock;
use crate::{Device, Indices, LinearOperator, Result, SolverError, Vector, memory};

/// An operator that is further than this from commuting with `i` is refused. One that is nearer converges more slowly.
const MISMATCH: f64 = 1e-4;

/// The inner products and the sums of complex GMRES, from those of real vectors.
pub(super) struct ComplexAlgebra<'a> {
    free: FreeDofs<'a>,
    /// The other part of each entry, and the sign that it has after a product with `i`.
    partners: Indices,
    signs: Vector,
    swapped: Vector,
    turned: Vector,
    sums: [Vector; 2],
}

impl<'a> ComplexAlgebra<'a> {
    /// Fails unless `operator` is linear over the complex numbers, on the unknowns that are free. Collective.
    pub fn new(operator: &dyn LinearOperator, free: FreeDofs<'a>) -> Result<Self> {
        let (device, len) = (operator.device(), operator.input_len());
        if free.sum([(len % 2) as f64])? != [0.0] {
            return Err(SolverError::NotComplex { cause: "its vectors have an odd length" }.into());
        }
        let zeros = || Vector::zeros(device, len);
        let mut algebra = Self {
            free,
            partners: Indices::new(device, len, &memory::collect((0..len).map(|index| index ^ 1))?)?,
            signs: Vector::from_slice(device, &memory::collect([-1.0, 1.0].into_iter().cycle().take(len))?)?,
            swapped: zeros()?,
            turned: zeros()?,
            sums: [zeros()?, zeros()?],
        };
        algebra.check(operator)?;
        Ok(algebra)
    }

    fn check(&mut self, operator: &dyn LinearOperator) -> Result<()> {
        let free = self.free;
        let applied_to = |mut step: Vector| {
            let mut result = Vector::zeros(step.device(), step.len())?;
            free.constrain_step(&mut step)?;
            operator.apply(&step, &mut result)?;
            free.constrain_result(&mut result).map(|()| result)
        };
        let noise = free.noise(operator.device(), operator.input_len())?;
        let mut difference = applied_to(self.times_i(&noise)?.clone())?;
        let result = applied_to(noise)?;
        difference.axpy(-1.0, self.times_i(&result)?)?;
        if free.norm(&difference)? > MISMATCH * free.norm(&result)? {
            let cause = "`A(i x)` is not `i A(x)`, as when an operator has a conjugate or real fields, or a condition holds \
                only one part of an unknown";
            return Err(SolverError::NotComplex { cause }.into());
        }
        Ok(())
    }

    fn times_i(&mut self, vector: &Vector) -> Result<&Vector> {
        self.swapped.gather_from(vector, &self.partners)?;
        self.turned.set_product(&self.swapped, &self.signs)?;
        Ok(&self.turned)
    }

    /// `sum += scale * Σ coefficients[k] * vectors[k]`
    pub fn add(&mut self, sum: &mut Vector, scale: f64, coefficients: &[Complex64], vectors: &[Vector]) -> Result<()> {
        let vectors: Vec<_> = vectors[..coefficients.len()].iter().collect();
        let parts: Vec<_> = coefficients.iter().map(|z| z.re).chain(coefficients.iter().map(|z| z.im)).collect();
        Vector::combine(&mut self.sums, &vectors, &parts, false)?;
        let [by_real, by_imaginary] = self.sums.clone();
        sum.axpy(scale, &by_real)?;
        sum.axpy(scale, self.times_i(&by_imaginary)?)
    }

    /// Takes from `next` its parts along the orthonormal `known`, and returns their coefficients. Collective.
    pub fn orthogonalize(&mut self, next: &mut Vector, known: &[Vector]) -> Result<Vec<Complex64>> {
        let (columns, mut all): (Vec<_>, _) = (known.iter().collect(), vec![Complex64::ZERO; known.len()]);
        // Classical Gram-Schmidt needs one product with `i` for all of `known`, and is accurate the second time.
        for _ in 0..2 {
            let mut dots = Vector::dots(&columns, &[next, self.times_i(next)?])?;
            self.free.halo.map_or(Ok(()), |halo| halo.ranks().sum_in_place(&mut dots))?;
            let (with_next, with_turned) = dots.split_at(known.len());
            let found: Vec<_> = with_next.iter().zip(with_turned).map(|(&re, &im)| Complex64::new(re, -im)).collect();
            self.add(next, -1.0, &found, known)?;
            all.iter_mut().zip(found).for_each(|(sum, more)| *sum += more);
        }
        Ok(all)
    }
}

/// A real operator that acts on the real and on the imaginary part of a vector of the [complex](crate::Space::complex)
/// space.
///
/// It makes any preconditioner of a real problem one for a complex problem.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # use ceed_dsl::Complexified;
/// # fn solve(helmholtz: &Composite, definite: &Composite, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let inverse = Complexified::new(Multigrid::new(definite, None)?)?;
/// Gmres::new(helmholtz).complex().preconditioner(&inverse).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
pub struct Complexified<A> {
    real: A,
    parts: Parts,
}

struct Parts {
    places: [Indices; 2],
    /// One part of the input and of the output.
    vectors: Mutex<[Vector; 2]>,
}

impl<A: LinearOperator> Complexified<A> {
    /// For a square operator on the real space.
    pub fn new(real: A) -> Result<Self> {
        Ok(Self { parts: Parts::of(&real)?, real })
    }
}

impl Parts {
    fn of(real: &dyn LinearOperator) -> Result<Self> {
        check_square(real)?;
        let (device, len) = (real.device(), real.input_len());
        let places = |part| Indices::new(device, 2 * len, &memory::collect((0..len).map(|index| 2 * index + part))?);
        let vectors = [Vector::zeros(device, len)?, Vector::zeros(device, len)?].into();
        Ok(Self { places: [places(0)?, places(1)?], vectors })
    }

    fn apply(&self, real: &dyn LinearOperator, input: &Vector, output: &mut Vector) -> Result<()> {
        let [from, to] = &mut *lock(&self.vectors);
        for places in &self.places {
            from.gather_from(input, places)?;
            real.apply(from, to)?;
            output.scatter(places, to)?;
        }
        Ok(())
    }
}

impl<A: LinearOperator> LinearOperator for Complexified<A> {
    fn device(&self) -> &Device {
        self.real.device()
    }

    fn input_len(&self) -> usize {
        2 * self.real.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        check_part(self, "the input", input.device(), input.len())?;
        check_part(self, "the output", output.device(), output.len())?;
        self.parts.apply(&self.real, input, output)
    }

    fn is_fixed_matrix(&self) -> bool {
        self.real.is_fixed_matrix()
    }
}

impl<A> fmt::Debug for Complexified<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Complexified").field("len", &(2 * self.parts.places[0].len())).finish_non_exhaustive()
    }
}
