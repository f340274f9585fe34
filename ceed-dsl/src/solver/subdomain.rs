//! The unknowns that one rank factorises: all that it has, ghosts included, but for those that conditions determine.

use std::sync::Mutex;

use crate::backend::gpu::lock;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::{Composite, Dirichlet, Halo, LinearOperator, Result, Vector, memory};

pub(super) type Solve<'a> = dyn Fn(&Vector, &mut Vector) -> Result<()> + 'a;

pub(super) struct Subdomain {
    /// The entry of the vector that each unknown is.
    entries: Vec<u32>,
    /// From the unknowns to a vector that keeps to the conditions, and the transpose.
    extension: DeviceCsr,
    restriction: DeviceCsr,
    /// A right-hand side and a solution.
    work: Mutex<[Vector; 2]>,
    /// On several ranks, with room for a vector.
    halo: Option<(Halo, Mutex<Vector>)>,
}

impl Subdomain {
    /// `matrix` is this rank's part of that of `operator`.
    pub fn new(operator: &Composite, matrix: &Csr, conditions: Option<&Dirichlet>) -> Result<Self> {
        let (device, len) = (operator.device(), operator.input_len());
        let mut is_free = Vector::zeros(device, len)?;
        is_free.fill(1.0)?;
        conditions.map_or(Ok(()), |conditions| conditions.clear(&mut is_free))?;
        let (is_free, cpu) = (is_free.to_vec()?, &device.host_cpu());
        let dependencies = conditions.and_then(Dirichlet::ties).map(|ties| ties.dependencies()).unwrap_or_default();
        // An unknown of no element counts if others are tied to it.
        let mut has_equation = memory::collect((0..len).map(|row| !matrix.row(row).0.is_empty()))?;
        for (&dependent, terms) in &dependencies {
            if !matrix.row(dependent).0.is_empty() {
                terms.iter().for_each(|&(independent, _)| has_equation[independent] = true);
            }
        }
        let (extension, entries) =
            without_empty_columns(Csr::from_rows(cpu, [len; 2], &|row, entries| match dependencies.get(&row) {
                Some(terms) => {
                    let counts = |column: usize| is_free[column] != 0.0 && has_equation[column];
                    terms
                        .iter()
                        .filter(|term| counts(term.0))
                        .for_each(|&(column, factor)| entries.add(column, factor));
                }
                None if is_free[row] != 0.0 && has_equation[row] => entries.push(row, 1.0),
                None => {}
            })?)?;
        let with_room = |halo: &Halo| Result::<_>::Ok((halo.clone(), Vector::zeros(device, len)?.into()));
        Ok(Self {
            restriction: DeviceCsr::new(device, extension.transpose(cpu)?)?,
            extension: DeviceCsr::new(device, extension)?,
            work: [Vector::zeros(device, entries.len())?, Vector::zeros(device, entries.len())?].into(),
            halo: operator.halo().map(with_room).transpose()?,
            entries,
        })
    }

    pub fn entries(&self) -> &[u32] {
        &self.entries
    }

    /// This rank's `matrix` on its unknowns. The pattern includes the diagonal.
    pub fn reduce(&self, matrix: &Csr) -> Result<Csr> {
        let (extension, restriction) = (self.extension.to_host()?, self.restriction.to_host()?);
        Csr::from_rows(&self.extension.device().host_cpu(), [self.entries.len(); 2], &|row, sums| {
            for (entry, left) in restriction.entries(row) {
                for (middle, value) in matrix.entries(entry) {
                    extension.entries(middle).for_each(|(column, right)| sums.add(column, left * value * right));
                }
            }
            sums.add(row, 0.0);
        })
    }

    /// The same for a square matrix that maps vectors to others of their kind, as an interpolation does.
    pub fn reduce_map(&self, map: &Csr) -> Result<Csr> {
        let extension = self.extension.to_host()?;
        Csr::from_rows(&self.extension.device().host_cpu(), [self.entries.len(); 2], &|row, sums| {
            for (middle, value) in map.entries(self.entries[row] as usize) {
                extension.entries(middle).for_each(|(column, right)| sums.add(column, value * right));
            }
        })
    }

    /// Adds to `x` what `solve` makes of a distributed residual. Each rank keeps the entries that it owns. Collective.
    pub fn correct(&self, residual: &Vector, x: &mut Vector, solve: &Solve) -> Result<()> {
        let [rhs, solution] = &mut *lock(&self.work);
        match &self.halo {
            Some((halo, with_ghosts)) => {
                let mut with_ghosts = lock(with_ghosts);
                with_ghosts.copy_from(residual)?;
                halo.update_ghosts(&mut with_ghosts)?;
                self.restriction.multiply(&with_ghosts, rhs)?;
            }
            None => self.restriction.multiply(residual, rhs)?,
        }
        solve(rhs, solution)?;
        self.extension.multiply_add(solution, x)?;
        self.halo.as_ref().map_or(Ok(()), |(halo, _)| halo.clear_ghosts(x))
    }
}

/// Also gives the columns that are left.
pub(super) fn without_empty_columns(mut matrix: Csr) -> Result<(Csr, Vec<u32>)> {
    let mut numbers = memory::zeroed::<u32>(matrix.num_cols)?;
    matrix.columns.iter().for_each(|&column| numbers[column as usize] = 1);
    let kept = memory::collect((0..matrix.num_cols as u32).filter(|&column| numbers[column as usize] == 1))?;
    (0..).zip(&kept).for_each(|(number, &column)| numbers[column as usize] = number);
    matrix.columns.iter_mut().for_each(|column| *column = numbers[*column as usize]);
    Ok((Csr { num_cols: kept.len(), ..matrix }, kept))
}
