//! A sparse Cholesky factorisation on the host, of a matrix that may be singular.

use std::collections::BTreeMap;

use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::Llt;
use faer::sparse::{SparseColMat, Triplet};

use super::dirichlet::Dirichlet;
use super::spectrum::NULL_EIGENVALUE;
use super::ties::Ties;
use crate::{Device, LinearOperator, RanksError, Result, SolverError, SparseMatrix, Vector, memory};

/// The largest null space that is looked for. A loose solid has six rigid motions, and each costs one or two
/// factorisations.
const MAX_NULL_VECTORS: usize = 64;

type Entry = Triplet<usize, usize, f64>;

/// Of `Eᵀ A E`, where `E` gives all unknowns from the independent ones.
pub(super) struct Cholesky {
    factors: Factors,
    /// Each dependent unknown, with its row of `E`.
    dependencies: BTreeMap<usize, Vec<(usize, f64)>>,
}

struct Factors(Llt<usize, f64>);

impl Cholesky {
    pub fn new(matrix: &SparseMatrix, conditions: Option<&Dirichlet>) -> Result<Self> {
        if matrix.halo().is_some() {
            return Err(RanksError::Serial { what: "the Cholesky coarse solve" }.into());
        }
        let dependencies = conditions.and_then(Dirichlet::ties).map(Ties::dependencies).unwrap_or_default();
        let (entries, diagonal) = lower_triangle(matrix, conditions, &dependencies)?;
        Ok(Self { factors: Factors::with_springs(entries, &diagonal)?, dependencies })
    }

    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let mut values = rhs.to_vec()?;
        for (&dependent, terms) in &self.dependencies {
            let force = std::mem::take(&mut values[dependent]);
            terms.iter().for_each(|&(index, factor)| values[index] += factor * force);
        }
        self.factors.solve_in_place(&mut values);
        for (&dependent, terms) in &self.dependencies {
            values[dependent] = terms.iter().map(|&(index, factor)| factor * values[index]).sum();
        }
        x.copy_from_slice(&values)
    }
}

impl Factors {
    /// A singular matrix gets a spring at one unknown for each null vector. If the system has a solution,
    /// the springs carry no force, so the result is still one.
    fn with_springs(mut entries: Vec<Entry>, diagonal: &[f64]) -> Result<Self> {
        let len = diagonal.len();
        for _ in 0..=MAX_NULL_VECTORS {
            let factors = match Self::of(len, &entries) {
                Ok(factors) => factors,
                // Rounding can leave a pivot just below zero.
                Err(_) => {
                    let shifts = (0..len).map(|row| Entry::new(row, row, 0.5 * NULL_EIGENVALUE * diagonal[row]));
                    Self::of(len, &entries.iter().copied().chain(shifts).collect::<Vec<_>>())?
                }
            };
            match factors.loosest_unknown(diagonal)? {
                Some(row) => entries.push(Entry::new(row, row, diagonal[row])),
                None => return Ok(factors),
            }
        }
        Err(SolverError::Cholesky { cause: format!("it has more than {MAX_NULL_VECTORS} null vectors") }.into())
    }

    fn of(len: usize, entries: &[Entry]) -> Result<Self, SolverError> {
        let failed = |cause: &dyn ToString| SolverError::Cholesky { cause: cause.to_string() };
        let matrix = SparseColMat::try_new_from_triplets(len, len, entries).map_err(|error| failed(&error))?;
        matrix.sp_cholesky(faer::Side::Lower).map(Self).map_err(|error| failed(&error))
    }

    /// Where a null vector is largest, if a step of inverse iteration finds one.
    fn loosest_unknown(&self, diagonal: &[f64]) -> Result<Option<usize>> {
        let noise = Vector::noise(&Device::cpu_with_threads(1)?, diagonal.len(), 0.0)?.to_vec()?;
        let mut mode: Vec<_> = noise.iter().zip(diagonal).map(|(noise, entry)| noise * entry.sqrt()).collect();
        self.solve_in_place(&mut mode);
        mode.iter_mut().zip(diagonal).for_each(|(value, entry)| *value *= entry.sqrt());
        let dot = |other: &[f64]| mode.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
        let is_null = dot(&noise) <= NULL_EIGENVALUE * dot(&mode);
        Ok((0..mode.len()).max_by(|&a, &b| mode[a].abs().total_cmp(&mode[b].abs())).filter(|_| is_null))
    }

    fn solve_in_place(&self, values: &mut [f64]) {
        let len = values.len();
        self.0.solve_in_place(faer::MatMut::from_column_major_slice_mut(values, len, 1));
    }
}

/// With its diagonal. Unknowns that are fixed, dependent or in no element get the rows of the identity.
fn lower_triangle(
    matrix: &SparseMatrix,
    conditions: Option<&Dirichlet>,
    dependencies: &BTreeMap<usize, Vec<(usize, f64)>>,
) -> Result<(Vec<Entry>, Vec<f64>)> {
    let mut own_diagonal = matrix.diagonal()?;
    conditions.map_or(Ok(()), |conditions| conditions.clear(&mut own_diagonal))?;
    let (own_diagonal, matrix) = (own_diagonal.to_vec()?, matrix.to_csr()?);
    let all = (0..matrix.num_rows()).flat_map(|row| matrix.entries(row).map(move |(col, value)| (row, col, value)));
    let (mut entries, mut diagonal) = (Vec::new(), memory::zeroed::<f64>(own_diagonal.len())?);
    for (row, col, value) in all.filter(|&(row, col, _)| own_diagonal[row] != 0.0 && own_diagonal[col] != 0.0) {
        let themselves = [row, col].map(|index| [(index, 1.0)]);
        let [rows, cols] = themselves.each_ref().map(|own| dependencies.get(&own[0].0).map_or(&own[..], Vec::as_slice));
        memory::reserve(&mut entries, rows.len() * cols.len())?;
        for &(row, left) in rows {
            for &(col, right) in cols.iter().filter(|&&(col, _)| col <= row) {
                entries.push(Entry::new(row, col, left * value * right));
                diagonal[row] += if row == col { left * value * right } else { 0.0 };
            }
        }
    }
    for (row, entry) in diagonal.iter_mut().enumerate().filter(|(_, entry)| **entry == 0.0) {
        *entry = 1.0;
        entries.push(Entry::new(row, row, 1.0));
    }
    Ok((entries, diagonal))
}
