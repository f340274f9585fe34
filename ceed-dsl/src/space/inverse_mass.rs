//! The inverse of the mass matrix of a discontinuous space, which has one block for each cell.

use std::ops::Range;
use std::sync::OnceLock;

use ceed_dsl_codegen::signature::Evaluation;

use super::Space;
use super::sampler::CellMap;
use crate::backend::cpu::for_each_on_current_pool;
use crate::backend::vector::{CellMatrices, Layout, invert};
use crate::error::{MeshError, OperatorError, Result};
use crate::operator::check_vector;
use crate::simd::MAX_LANES;
use crate::{Device, Family, Halo, LinearOperator, Rule, Vector, memory};

/// How far apart two numbers may be, relative to their size, and count as equal.
const ROUNDING: f64 = 1e-12;

/// The inverse of the mass matrix of a discontinuous space, from [`Space::inverse_mass`].
#[derive(Clone, Debug)]
pub struct InverseMass {
    device: Device,
    halo: Halo,
    /// One for each space and shape of cell. No two have an entry in common.
    parts: Vec<CellMatrices>,
}

impl Space {
    /// The inverse of the mass matrix that the space's rule gives, for a [discontinuous](Self::discontinuous) space
    /// or a [density](Self::density). It is exact on every cell, and applying it allocates nothing. Collective.
    ///
    /// | a cell that is | keeps |
    /// |---|---|
    /// | a line, quadrilateral or hexahedron with `Quadrature::Gauss(degree + 1)`, curved or not | a diagonal |
    /// | a line, quadrilateral or hexahedron that is affine, with at least that many points | a diagonal |
    /// | of another shape, and affine | one number, and a table that all such cells share |
    /// | anything else | a full matrix, which is much slower |
    ///
    /// The result is zero outside the [range](Self::range) of a joined space; see [`InverseMass::with`].
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?);
    /// let inverse = Space::discontinuous(&mesh, 0, 1)?.inverse_mass(&device)?;
    /// let amounts = Vector::from_slice(&device, &[1.0; 4])?;
    /// assert!((inverse.applied_to(&amounts)?.max()? - 4.0).abs() < 1e-14);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    ///
    /// # Errors
    /// If cells share unknowns, or if the rule has so few points that the mass matrix is singular.
    pub fn inverse_mass(&self, device: &Device) -> Result<InverseMass> {
        if !matches!(self.family, Family::Discontinuous | Family::Density) {
            return Err(MeshError::NoInverseMass { family: self.family.to_string() }.into());
        }
        let parts = (0..self.nodes.blocks.len()).map(|block| CellMass::new(self, block)?.inverses(&device.in_double()));
        let parts = self.mesh.ranks().agree(parts.collect::<Result<_>>())?;
        Ok(InverseMass { device: device.clone(), halo: self.halo.clone(), parts })
    }
}

impl InverseMass {
    /// The inverse for the unknowns of both, whose spaces must be different ones from one call of [`Space::joined`].
    pub fn with(mut self, other: Self) -> Result<Self> {
        let meet = |a: &CellMatrices, b: &CellMatrices| {
            a.entries().start.max(b.entries().start) < a.entries().end.min(b.entries().end)
        };
        if self.device != other.device {
            let (found, expected) = (other.device.to_string(), self.device.to_string());
            return Err(OperatorError::Part { what: "the device", found, expected }.into());
        } else if !self.halo.is(&other.halo) || self.parts.iter().any(|a| other.parts.iter().any(|b| meet(a, b))) {
            return Err(MeshError::InverseMassesNotJoined.into());
        }
        self.parts.extend(other.parts);
        Ok(self)
    }

    /// `output = M⁻¹ input`
    pub fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let len = self.halo.local_len();
        check_vector(|| "the input".into(), input, &self.device, len)?;
        check_vector(|| "the output".into(), output, &self.device, len)?;
        let input = input.rearranged(Layout::Plain)?;
        if self.parts.iter().map(|part| part.entries().len()).sum::<usize>() < len {
            output.fill(0.0)?;
        }
        output.storage_for_overwrite()?;
        output.retag(Layout::Plain);
        self.parts.iter().try_for_each(|part| part.multiply(&input, output))
    }

    /// `M⁻¹ input`, in a new vector.
    pub fn applied_to(&self, input: &Vector) -> Result<Vector> {
        let mut output = Vector::unset(&self.device, self.halo.local_len())?;
        self.apply(input, &mut output)?;
        Ok(output)
    }
}

impl LinearOperator for InverseMass {
    fn device(&self) -> &Device {
        &self.device
    }

    fn input_len(&self) -> usize {
        self.halo.local_len()
    }

    fn output_len(&self) -> usize {
        self.halo.local_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.apply(input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        Some(&self.halo).filter(|halo| halo.ranks().size() > 1)
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}

/// The mass matrices of the cells of one shape.
struct CellMass<'a> {
    space: &'a Space,
    block: usize,
    rule: Rule,
    size: usize,
    /// The shape functions, `[point][node]`. None if each is 1 at a point of its own, and 0 at the others.
    values: Option<Vec<f64>>,
}

/// The inverse of a cell's matrix.
enum Inverse {
    /// This multiple of the reference cell's.
    Scaled(f64),
    Diagonal(Vec<f64>),
    Full(Vec<f64>),
}

impl<'a> CellMass<'a> {
    fn new(space: &'a Space, block: usize) -> Result<Self> {
        let rule = space.quadrature.rule(space.nodes.blocks[block].topology)?;
        let basis = space.family.basis(space.degree(), &rule)?;
        let values = basis.tabulation(Evaluation::Interp).expect("every basis has values");
        let values = (!values.factors().all(|factor| factor.is_identity)).then(|| values.dense());
        Ok(Self { space, block, size: basis.num_nodes(), values, rule })
    }

    fn inverses(&self, device: &Device) -> Result<CellMatrices> {
        let (space, size, cells) = (self.space, self.size, &self.space.nodes.blocks[self.block]);
        let reference = self.of_reference_cell()?;
        let map = CellMap::new(&space.mesh.geometry, self.block, &self.rule, true)?;
        let (mut tables, mut choices) = (Vec::new(), memory::zeroed(cells.len())?);
        if let Inverse::Full(table) = &reference {
            tables.clone_from(table);
        }
        let (mut diagonals, mut num_full) = (Vec::new(), 0);
        // Only a few cells' matrices are held twice.
        let batch = rayon_core::current_num_threads() * (1 << 20) / (size * size).min(1 << 20);
        for first in (0..cells.len()).step_by(batch) {
            let inverses = self.of_cells(&map, first..cells.len().min(first + batch))?;
            for (cell, inverse) in (first..).zip(inverses.iter().filter_map(OnceLock::get)) {
                match (inverse, &reference) {
                    (Inverse::Scaled(_), Inverse::Diagonal(entries)) | (Inverse::Diagonal(entries), _) => {
                        let factor = if let Inverse::Scaled(factor) = inverse { *factor } else { 1.0 };
                        if diagonals.is_empty() {
                            diagonals = memory::zeroed(cells.len() * size)?;
                        }
                        diagonals[cell * size..].iter_mut().zip(entries).for_each(|(to, entry)| *to = factor * entry);
                    }
                    (&Inverse::Scaled(factor), _) => choices[cell] = [0.0, factor],
                    (Inverse::Full(table), _) => {
                        choices[cell] = [tables.len() as f64, 1.0];
                        memory::reserve(&mut tables, table.len())?;
                        tables.extend(table);
                        num_full += 1;
                    }
                }
            }
        }
        if num_full > 0 && cells.topology.is_tensor() {
            log::warn!(
                "the inverse mass keeps a full matrix for each of {num_full} cells, which is slow; with \
                 `with_quadrature(Quadrature::Gauss({}))` on the space it is a diagonal",
                space.degree() + 1
            );
        }
        let start = if cells.len() > 0 { cells.restriction.index(0, 0, 0) } else { 0 };
        memory::reserve(&mut tables, MAX_LANES)?;
        tables.extend([0.0; MAX_LANES]);
        CellMatrices::new(start, [size, space.num_comp], &diagonals, Vector::from_slice(device, &tables)?, &choices)
    }

    fn of_cells(&self, map: &CellMap<'_>, cells: Range<usize>) -> Result<Vec<OnceLock<Inverse>>> {
        let inverses = memory::collect(cells.clone().map(|_| OnceLock::new()))?;
        let share = cells.len().div_ceil(8 * rayon_core::current_num_threads());
        for_each_on_current_pool(0..cells.len().div_ceil(share), &|task| {
            let mut map = map.clone();
            for (cell, inverse) in cells.clone().zip(&inverses).skip(task * share).take(share) {
                inverse.get_or_init(|| self.of_cell(&mut map, cell));
            }
        });
        Ok(inverses)
    }

    /// The weights are positive, so a cell's matrix is singular only if this one is.
    fn of_reference_cell(&self) -> Result<Inverse, MeshError> {
        let (size, weights) = (self.size, self.rule.weights());
        let inverse = self.invert(weights);
        let undoes = |inverse: &[f64]| {
            let matrix = self.matrix(weights);
            let product = |row: usize| (0..size).map(|k| inverse[row * size + k] * matrix[k * size + row]).sum::<f64>();
            let condition = |row: usize| inverse[row * (size + 1)] * matrix[row * (size + 1)];
            (0..size).all(|row| (product(row) - 1.0).abs() < 1e-6 && condition(row).abs() < 1e10)
        };
        if weights.len() < size || matches!(&inverse, Inverse::Full(table) if !undoes(table)) {
            let (topology, degree) = (self.rule.topology(), self.space.degree());
            return Err(MeshError::SingularMass { topology, degree, num_points: weights.len() });
        }
        Ok(inverse)
    }

    fn of_cell(&self, map: &mut CellMap, cell: usize) -> Inverse {
        map.move_to(cell);
        // Both of a density's functions are divided by the determinant.
        let is_density = self.space.family == Family::Density;
        let scales = map.jacobians.iter().map(|j| if is_density { 1.0 / j.det().abs() } else { j.det().abs() });
        let mean = scales.clone().sum::<f64>() / map.jacobians.len() as f64;
        if self.values.is_some() && scales.clone().all(|scale| (scale - mean).abs() <= ROUNDING * mean) {
            return Inverse::Scaled(1.0 / mean);
        }
        self.invert(&scales.zip(self.rule.weights()).map(|(scale, weight)| scale * weight).collect::<Vec<_>>())
    }

    /// The inverse of the matrix that has these `weights` at the points.
    fn invert(&self, weights: &[f64]) -> Inverse {
        if self.values.is_none() {
            return Inverse::Diagonal(weights.iter().map(|weight| 1.0 / weight).collect());
        }
        let (size, mut matrix) = (self.size, self.matrix(weights));
        let diagonal: Vec<f64> = matrix.iter().step_by(size + 1).copied().collect();
        let vanishes = |row: usize, column: usize| {
            matrix[row * size + column].powi(2) <= ROUNDING * ROUNDING * diagonal[row] * diagonal[column]
        };
        if (0..size).all(|row| (0..row).all(|column| vanishes(row, column))) {
            return Inverse::Diagonal(diagonal.iter().map(|entry| 1.0 / entry).collect());
        }
        invert(&mut matrix, &mut vec![0; size]);
        Inverse::Full(matrix)
    }

    fn matrix(&self, weights: &[f64]) -> Vec<f64> {
        let mut matrix = vec![0.0; self.size * self.size];
        for (values, weight) in self.values.as_deref().unwrap_or_default().chunks(self.size).zip(weights) {
            for (row, own) in matrix.chunks_mut(self.size).zip(values) {
                let factor = weight * own;
                row.iter_mut().zip(values).for_each(|(entry, other)| *entry += factor * other);
            }
        }
        matrix
    }
}
