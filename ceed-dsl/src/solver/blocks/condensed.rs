//! Jacobi after static condensation, for the mass matrix of vector elements.
//!
//! The shape functions inside a simplex are far from orthogonal, so its diagonal stands for a mass matrix `A` ever worse
//! as the degree rises. A change of basis `T` makes them orthogonal, to each other and to those on the cell's facets,
//! and each of those to a few others. The diagonal `D` of `Tᵀ A T` then serves at any degree and on flatter cells, and
//! `T D⁻¹ Tᵀ` is the approximate inverse.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::sparse_inverse::orthogonalise;
use crate::backend::cpu::Cpu;
use crate::backend::gpu::lock;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::solver::dirichlet::Dirichlet;
use crate::solver::free_dofs::FreeDofs;
use crate::solver::preconditioner::Preconditioner;
use crate::solver::report::{Report, Stopwatch};
use crate::{Composite, Device, Halo, LinearOperator, Result, SolverError, Vector, memory};

const CELLS_PER_TASK: usize = 64;

#[derive(Clone)]
pub(super) struct CondensedJacobi {
    /// `D⁻¹`, which is zero at the fixed unknowns and the ghosts.
    pub weights: Vector,
    /// None on quadrilaterals and hexahedra, whose shape functions are nearly orthogonal as they are.
    pub basis: Option<Arc<ChangeOfBasis>>,
    conditions: Dirichlet,
    halo: Option<Halo>,
    setup: Duration,
}

pub(super) struct ChangeOfBasis {
    /// Each column is a new function, within this rank's cells.
    matrix: DeviceCsr,
    pub transposed: DeviceCsr,
    work: Mutex<[Vector; 2]>,
}

/// The unknowns that one cell has to itself.
struct Interior {
    /// Ascending. Their rows of the matrix all have the same columns.
    rows: Vec<usize>,
    /// Their rows of `T`, and then their entries of `D`.
    values: Vec<f64>,
}

impl CondensedJacobi {
    /// Collective.
    pub fn new(mass: &Composite, conditions: &Dirichlet) -> Result<Self> {
        let (device, free) = (mass.device(), FreeDofs::new(mass, Some(conditions)));
        let watch = Stopwatch::start(device)?;
        let (mut weights, basis) = match free.sum([f64::from(!mass.is_on_tensor_elements())])? {
            [0.0] => (mass.diagonal()?, None),
            _ => {
                let ranks = free.halo.map(|halo| halo.ranks().clone()).unwrap_or_default();
                let (mut diagonal, basis) = ranks.agree(condense(mass, conditions))?;
                free.halo.map_or(Ok(()), |halo| halo.sum_to_owners(&mut diagonal))?;
                (diagonal, Some(Arc::new(basis)))
            }
        };
        free.keep(&mut weights)?;
        weights.reciprocal()?;
        Ok(Self { weights, basis, conditions: conditions.clone(), halo: free.halo.cloned(), setup: watch.elapsed()? })
    }
}

/// This rank's share of `D`, and `T`.
fn condense(mass: &Composite, conditions: &Dirichlet) -> Result<(Vector, ChangeOfBasis)> {
    let (device, len, assembled) = (mass.device(), mass.input_len(), mass.assemble()?);
    let (cpu, matrix) = (device.host_cpu(), assembled.to_csr()?);
    let mut may_go = memory::collect((0..len).map(|row| mass.halo().is_none_or(|halo| halo.number(row).is_none())))?;
    conditions.indices().places().iter().for_each(|&row| may_go[row as usize] = false);
    let mut interiors = find_interiors(&matrix, &mut may_go)?;
    cpu.for_each_item(interiors.chunks_mut(CELLS_PER_TASK), &|cells| {
        cells.iter_mut().for_each(|cell| cell.eliminate(&matrix));
    });

    let (mut diagonal, mut rows_of_basis) = (memory::zeroed(len)?, memory::filled(len, None)?);
    for Interior { rows, values } in &interiors {
        let (pieces, pivots) = values.split_at(values.len() - rows.len());
        for ((&row, piece), &pivot) in rows.iter().zip(pieces.chunks(matrix.row(rows[0]).0.len())).zip(pivots) {
            (diagonal[row], rows_of_basis[row]) = (pivot, Some(piece));
        }
        if let Some(&row) = rows.iter().find(|&&row| diagonal[row].is_nan() || diagonal[row] <= 0.0) {
            let (part, hint) = ("the flux's block", Some("it must be like a mass matrix".to_owned()));
            return Err(SolverError::Breakdown { part, product: diagonal[row], iterations: 0, hint }.into());
        }
    }
    let basis = Csr::from_rows(&cpu, [len, len], &|row, entries| match rows_of_basis[row] {
        None => entries.push(row, 1.0),
        Some(values) => {
            let all = matrix.row(row).0.iter().zip(values);
            all.filter(|(_, value)| **value != 0.0).for_each(|(&column, &value)| entries.push(column as usize, value));
        }
    })?;
    let on_facets = schur_complement(&cpu, &matrix, &basis, &|row| rows_of_basis[row].is_some())?;
    let (functions, squares) = orthogonalise(&cpu, &on_facets, &may_go)?;
    diagonal.iter_mut().zip(squares).for_each(|(entry, square)| *entry += square);
    let basis = basis.product(&cpu, &functions.transpose(&cpu)?)?;
    let transposed = DeviceCsr::new(device, basis.transpose(&cpu)?)?;
    let work = Mutex::new([Vector::zeros(device, len)?, Vector::zeros(device, len)?]);
    let basis = ChangeOfBasis { matrix: DeviceCsr::new(device, basis)?, transposed, work };
    Ok((Vector::from_slice(device, &diagonal)?, basis))
}

/// What eliminating the unknowns inside the cells, by `basis`, leaves of the matrix. Their rows and columns are empty.
fn schur_complement(cpu: &Cpu, matrix: &Csr, basis: &Csr, is_inside: &(dyn Fn(usize) -> bool + Sync)) -> Result<Csr> {
    Csr::from_rows(cpu, [matrix.num_rows(); 2], &|row, sums| {
        for (middle, factor) in matrix.entries(row).filter(|_| !is_inside(row)) {
            let (columns, values) = basis.row(middle);
            sums.add_all(columns, &|n| factor * values[n]);
        }
        sums.retain(&mut |column, _| !is_inside(column));
    })
}

/// An unknown is inside a cell if each that it is coupled to has the same columns, or more. Those that are found no
/// longer `may_go`.
fn find_interiors(matrix: &Csr, may_go: &mut [bool]) -> Result<Vec<Interior>> {
    let mut interiors = Vec::new();
    for first in 0..matrix.num_rows() {
        let columns = matrix.row(first).0;
        let others = || columns.iter().map(|&column| (column as usize, matrix.row(column as usize).0));
        if !may_go[first] || !others().all(|(_, other)| other.len() > columns.len() || other == columns) {
            continue;
        }
        let rows: Vec<_> = others().filter(|&(row, other)| may_go[row] && other == columns).map(|it| it.0).collect();
        rows.iter().for_each(|&row| may_go[row] = false);
        if !rows.is_empty() {
            memory::reserve(&mut interiors, 1)?;
            interiors.push(Interior { values: memory::zeroed(rows.len() * (columns.len() + 1))?, rows });
        }
    }
    Ok(interiors)
}

impl Interior {
    /// Gram and Schmidt's method in the inner product of `matrix`, which is Gaussian elimination.
    fn eliminate(&mut self, matrix: &Csr) {
        let (columns, count) = (matrix.row(self.rows[0]).0, self.rows.len());
        let place = |&row: &usize| columns.partition_point(|&column| (column as usize) < row);
        let (places, width): (Vec<_>, _) = (self.rows.iter().map(place).collect(), columns.len());
        let mut reduced: Vec<_> = self.rows.iter().flat_map(|&row| matrix.row(row).1).copied().collect();
        let (basis, pivots) = self.values.split_at_mut(count * width);
        places.iter().enumerate().for_each(|(k, &place)| basis[k * width + place] = 1.0);
        let subtract = |row: &mut [f64], factors: &[f64], place: usize| {
            let multiple = row[place];
            row.iter_mut().zip(factors).for_each(|(entry, factor)| *entry -= multiple * factor);
        };
        for (k, &place) in places.iter().enumerate() {
            let (factors, below) = reduced[k * width..].split_at_mut(width);
            let pivot = factors[place];
            // Each function that is not yet done loses this multiple of the pivot's.
            places[..=k].iter().for_each(|&done| factors[done] = 0.0);
            factors.iter_mut().for_each(|entry| *entry /= pivot);
            below
                .chunks_mut(width)
                .chain(basis.chunks_mut(width).take(k + 1))
                .for_each(|row| subtract(row, factors, place));
            pivots[k] = pivot;
        }
    }
}

impl LinearOperator for CondensedJacobi {
    fn device(&self) -> &Device {
        self.weights.device()
    }

    fn input_len(&self) -> usize {
        self.weights.len()
    }

    fn output_len(&self) -> usize {
        self.weights.len()
    }

    /// The `input` is zero at the ghosts.
    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let Some(basis) = &self.basis else {
            return output.set_product(&self.weights, input);
        };
        let [residual, step] = &mut *lock(&basis.work);
        basis.transposed.multiply(input, residual)?;
        self.halo().map_or(Ok(()), |halo| halo.sum_to_owners(residual))?;
        step.set_product(&self.weights, residual)?;
        self.halo().map_or(Ok(()), |halo| halo.update_ghosts(step))?;
        basis.matrix.multiply(step, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.halo.as_ref()
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}

impl Preconditioner for CondensedJacobi {
    fn refresh(&mut self, mass: &Composite) -> Result<()> {
        *self = Self::new(mass, &self.conditions)?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        Ok(match &self.basis {
            None => Report::of("Jacobi", self, self.setup)?,
            Some(basis) => Report::of("condensed Jacobi", self, self.setup)?.with_entries(basis.matrix.num_entries()),
        })
    }
}
