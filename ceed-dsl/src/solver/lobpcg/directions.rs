//! Makes new search directions keep to the conditions, and a well-conditioned extension of a basis.

use std::cell::{Cell, RefCell};

use super::Lobpcg;
use super::dense::Dense;
use crate::solver::checks::{finite, positive};
use crate::solver::free_dofs::FreeDofs;
use crate::{LinearOperator, NullSpace, Result, SolverError, Vector};

/// Unit directions extend a basis well if each unit combination of them has this squared distance from it.
const INDEPENDENT: f64 = 1e-2;
/// A squared distance below this is rounding.
const DEPENDENT: f64 = 1e-13;
/// What projections leave of a vector is rounding if it is below this share.
const VANISHED: f64 = 1e-11;

pub(super) const STIFFNESS_RESULT: &str = "the operator's result";
pub(super) const MASS_RESULT: &str = "the mass matrix's result";

/// The vectors among which eigenvectors are sought. Its methods are collective.
pub(super) struct SearchSpace<'a> {
    pub solver: &'a Lobpcg<'a>,
    pub free: FreeDofs<'a>,
    pub iterations: Cell<usize>,
    /// An orthonormal basis of the vectors that are left out, and the mass matrix times it.
    excluded: Vec<Vector>,
    mass_excluded: Vec<Vector>,
    noise: Vector,
    /// Vectors that are not in use, so that iterations allocate none.
    spare: RefCell<Vec<Vector>>,
}

/// New directions `W` beside a basis `Q`.
pub(super) struct Directions {
    pub vectors: Vec<Vector>,
    /// `[Q W]ᵀ M W`
    pub mass: Dense,
}

impl<'a> SearchSpace<'a> {
    pub fn new(solver: &'a Lobpcg<'a>) -> Result<Self> {
        let mut space = Self {
            solver,
            free: FreeDofs::new(solver.stiffness, solver.options.dirichlet),
            iterations: Cell::new(0),
            excluded: Vec::new(),
            mass_excluded: Vec::new(),
            noise: Vector::noise(solver.stiffness.device(), solver.stiffness.input_len(), -0.5)?,
            spare: RefCell::default(),
        };
        let null = solver.options.null_space.map_or(&[][..], NullSpace::vectors);
        space.check_null(null)?;
        let mut excluded = [null, solver.excluded].concat();
        // Each round leaves of their potentials only a small share.
        for _ in 0..3 {
            let Directions { vectors, mass } = space.directions(&[], excluded)?;
            excluded = space.combined(&columns(&[&vectors]), &space.whitening(&mass)?)?;
            space.recycle(vectors);
        }
        space.mass_excluded = space.applied(solver.mass, &excluded)?;
        space.excluded = excluded;
        Ok(space)
    }

    /// Leaving out other vectors would change the eigenvalues, and no residual would show it.
    fn check_null(&self, vectors: &[Vector]) -> Result<()> {
        const NEGLIGIBLE: f64 = 1e-8;
        for (number, result) in self.applied(self.solver.stiffness, vectors)?.iter().enumerate() {
            if self.free.norm(result)? > NEGLIGIBLE * self.response_to_noise(&vectors[number])? {
                let cause = format!("the operator does not take vector {number} to zero");
                return Err(SolverError::NullSpace { cause }.into());
            }
        }
        Ok(())
    }

    /// `‖A e‖`, where each entry of `e` is that of `x` times a random number between -0.5 and 0.5.
    pub fn response_to_noise(&self, x: &Vector) -> Result<f64> {
        let mut error = vec![self.vector()?];
        error[0].set_product(x, &self.noise)?;
        let result = self.applied(self.solver.stiffness, &error)?;
        let norm = finite(STIFFNESS_RESULT, self.free.norm(&result[0])?, self.iterations.get());
        [error, result].into_iter().for_each(|vectors| self.recycle(vectors));
        norm
    }

    /// A vector with no set entries.
    pub fn vector(&self) -> Result<Vector> {
        let stiffness = self.solver.stiffness;
        self.spare.borrow_mut().pop().map_or_else(|| Vector::zeros(stiffness.device(), stiffness.input_len()), Ok)
    }

    pub fn recycle(&self, vectors: Vec<Vector>) {
        self.spare.borrow_mut().extend(vectors);
    }

    /// What `operator` makes of each vector, without the forces that the conditions take up.
    pub fn applied(&self, operator: &dyn LinearOperator, vectors: &[Vector]) -> Result<Vec<Vector>> {
        let apply = |vector| {
            let mut result = self.vector()?;
            operator.apply(vector, &mut result)?;
            self.free.remove_reactions(&mut result)?;
            Ok(result)
        };
        vectors.iter().map(apply).collect()
    }

    /// `leftᵀ right`, over all ranks. `right` is the `result` of an operator.
    pub fn dots(&self, left: &[&Vector], right: &[Vector], result: &'static str) -> Result<Dense> {
        let mut entries = Vector::dots(left, &columns(&[right]))?;
        self.free.halo.map_or(Ok(()), |halo| halo.ranks().sum_in_place(&mut entries))?;
        entries.iter().try_for_each(|&entry| finite(result, entry, self.iterations.get()).map(drop))?;
        Ok(Dense { rows: left.len(), columns: right.len(), entries })
    }

    /// `from factors`
    pub fn combined(&self, from: &[&Vector], factors: &Dense) -> Result<Vec<Vector>> {
        let mut to = (0..factors.columns).map(|_| self.vector()).collect::<Result<Vec<_>>>()?;
        Vector::combine(&mut to, from, &factors.entries, false)?;
        Ok(to)
    }

    /// The factors that make orthonormal a basis with this `mass` matrix.
    pub fn whitening(&self, mass: &Dense) -> Result<Dense> {
        mass.inverse_cholesky_factor().ok_or_else(|| {
            let least = mass.eigenpairs().0[0].min(0.0);
            self.check_mass(least).expect_err("it is not positive")
        })
    }

    fn check_mass(&self, product: f64) -> Result<f64> {
        positive("the mass matrix", MASS_RESULT, product, self.iterations.get())
    }

    /// `vectors -= along shares`
    fn subtract(&self, along: &[&Vector], shares: Dense, vectors: &mut [Vector]) -> Result<()> {
        let factors: Vec<_> = shares.entries.iter().map(|share| -share).collect();
        Vector::combine(vectors, along, &factors, true)
    }

    /// Takes from residuals the forces that keep their vectors orthogonal to the excluded ones.
    pub fn remove_reactions(&self, residuals: &mut [Vector]) -> Result<()> {
        let shares = self.dots(&columns(&[&self.excluded]), residuals, "the residual")?;
        self.subtract(&columns(&[&self.mass_excluded]), shares, residuals)
    }

    /// Projects a vector into the space, up to a small share of what is left of it.
    pub fn project(&self, vector: &mut Vector) -> Result<()> {
        self.free.keep(vector)?;
        if self.free.ties().is_none() && self.solver.potentials.is_none() && self.excluded.is_empty() {
            return Ok(());
        }
        let first = finite("a search direction", self.free.norm(vector)?, self.iterations.get())?;
        let mut before = first;
        loop {
            self.free.project_step(vector)?;
            if let Some(potentials) = self.solver.potentials {
                let weighted = self.applied(self.solver.mass, std::slice::from_ref(vector))?;
                potentials.remove_most(&weighted[0], vector)?;
                self.recycle(weighted);
            }
            self.free.keep(vector)?;
            let one = std::slice::from_mut(vector);
            let shares = self.dots(&columns(&[&self.mass_excluded]), one, "a search direction")?;
            self.subtract(&columns(&[&self.excluded]), shares, one)?;
            // The error is a share of the vector as it was, so one that has shrunk goes through again.
            match finite("a search direction", self.free.norm(vector)?, self.iterations.get())? {
                after if after <= VANISHED * first => return vector.fill(0.0),
                after if after >= 0.1 * before => return Ok(()),
                after => before = after,
            }
        }
    }

    /// Directions in the space that span about what `candidates` add to the orthonormal `basis`. They may be fewer.
    pub fn directions(&self, basis: &[&Vector], mut candidates: Vec<Vector>) -> Result<Directions> {
        // With the basis taken out first, its own departure from the space is projected away, and does not grow.
        if !basis.is_empty() {
            let weighted = self.applied(self.solver.mass, &candidates)?;
            self.subtract(basis, self.dots(basis, &weighted, MASS_RESULT)?, &mut candidates)?;
            self.recycle(weighted);
        }
        let (known, mut is_first) = (basis.len(), true);
        loop {
            candidates.iter_mut().try_for_each(|candidate| self.project(candidate))?;
            let weighted = self.applied(self.solver.mass, &candidates)?;
            let all = [basis, &columns(&[&candidates])].concat();
            let mass = self.dots(&all, &weighted, MASS_RESULT)?;
            self.recycle(weighted);

            // Later rounds start from unit vectors, so one that is short now was mostly error.
            let scale = |n: usize| match mass[(known + n, n)] {
                0.0 => Ok(0.0),
                square => self.check_mass(square).map(|square| if is_first { 1.0 / square.sqrt() } else { 1.0 }),
            };
            let (count, scales) = (candidates.len(), (0..candidates.len()).map(scale).collect::<Result<Vec<_>>>()?);
            let along_basis = Dense::from_fn(known, count, &|row, column| mass[(row, column)] * scales[column]);
            let within = along_basis.transposed_times(&along_basis);
            let apart = |i: usize, j: usize| scales[i] * mass[(known + i, j)] * scales[j] - within[(i, j)];
            let (distances, axes) = Dense::from_fn(count, count, &apart).eigenpairs();
            match distances.first() {
                Some(&least) if least < -INDEPENDENT => _ = self.check_mass(least)?,
                Some(&least) if least < INDEPENDENT => {}
                _ => return Ok(Directions { vectors: candidates, mass }),
            }

            let dropped = distances.partition_point(|&square| square < if is_first { DEPENDENT } else { INDEPENDENT });
            let unit = |row: usize, n: usize| axes[(row, dropped + n)] / distances[dropped + n].sqrt();
            let units = Dense::from_fn(count, count - dropped, &unit);
            let shares = along_basis.times(&units);
            let factor = |row: usize, n: usize| match row.checked_sub(known) {
                Some(own) => scales[own] * units[(own, n)],
                None => -shares[(row, n)],
            };
            let next = self.combined(&all, &Dense::from_fn(known + count, units.columns, &factor))?;
            self.recycle(std::mem::replace(&mut candidates, next));
            is_first = false;
        }
    }
}

/// The vectors of all `blocks`, one after another.
pub(super) fn columns<'a>(blocks: &[&'a [Vector]]) -> Vec<&'a Vector> {
    blocks.iter().copied().flatten().collect()
}
