//! Which components of a space are vectors, and how those turn across a periodic rotation.
//!
//! A vector of the space holds a joined node's components as its master sees them. The restriction turns them for the
//! cells on the other side, so that ranks, solvers and conditions need not know.

use std::collections::HashMap;
use std::ops::Range;

use super::Space;
use crate::element::Family;
use crate::error::{MeshError, OperatorError, Result};
use crate::memory;
use crate::mesh::Region;
use crate::mesh::geometry::padded;
use crate::mesh::periodic::Joined;
use crate::mesh::periodic::motion::{IDENTITY, Matrix, ROUNDING, are_close};
use crate::restriction::Rotations;

impl Space {
    /// The same space, in which the components `comps` are a vector, with one for each of the mesh's
    /// [coordinates](crate::Mesh::space_dim). Call it again for another vector. The other components are scalars.
    ///
    /// Only vectors turn across a [periodic](crate::Mesh::periodic) rotation. On a mesh with one, a Lagrange space of
    /// several components is refused until this or [`with_scalars`](Self::with_scalars) says what they are.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Space, Topology};
    /// let quadrant = Mesh::unit_box(Topology::Quad, &[2, 2])?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    /// let velocity = Space::new(&quadrant, 1, 2)?.with_vector(0..2)?;
    /// let swirl = |[x, y, _]: [f64; 3]| [-y, x];
    /// assert!(velocity.l2_error(&velocity.interpolate(swirl)?, swirl)? < 1e-14);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn with_vector(&self, comps: Range<usize>) -> Result<Self> {
        let (num_comp, dim) = (self.num_comp, self.mesh.space_dim());
        let mut vectors: Vec<_> = self.vectors().iter().filter(|&known| *known != comps).cloned().collect();
        let cause = if self.family.is_vector() {
            format!("a {} function is one vector already", self.family)
        } else if comps.end > num_comp {
            format!("the space has {num_comp}")
        } else if comps.len() != dim {
            format!("a vector on this mesh has {dim}")
        } else if let Some(known) = vectors.iter().find(|known| known.start < comps.end && comps.start < known.end) {
            format!("{known:?} are one already")
        } else {
            vectors.push(comps);
            let mut space = Self { vectors: Some(vectors), ..self.clone() };
            space.rotate_restrictions()?;
            return Ok(space);
        };
        Err(MeshError::VectorComponents { start: comps.start, end: comps.end, cause }.into())
    }

    /// The same space, whose components are all scalars. See [`with_vector`](Self::with_vector).
    #[must_use = "the original is unchanged"]
    pub fn with_scalars(&self) -> Self {
        let mut space = Self { vectors: Some(Vec::new()), ..self.clone() };
        for block in space.nodes.blocks.iter_mut().filter(|block| block.restriction.rotations().is_some()) {
            block.restriction = block.restriction.unoriented();
        }
        space
    }

    /// The components that were declared vectors, in the order of the declarations.
    pub(crate) fn vectors(&self) -> &[Range<usize>] {
        self.vectors.as_deref().unwrap_or_default()
    }

    /// Whatever depends on how the components turn starts with this.
    pub(super) fn check_declared(&self) -> Result<(), MeshError> {
        if self.num_comp > 1 && self.vectors.is_none() && self.rotating_sides().is_some() {
            return Err(MeshError::UndeclaredComponents { num_comp: self.num_comp });
        }
        Ok(())
    }

    /// The joined sides, if they turn the vectors of this family. A Piola map turns those of the others.
    pub(super) fn rotating_sides(&self) -> Option<&Joined> {
        let turns =
            |joined: &&Joined| joined.placements().iter().any(|it| !are_close(&it.of_vectors(), &IDENTITY, ROUNDING));
        self.mesh.joined().filter(|_| self.family == Family::Lagrange).filter(turns)
    }

    fn rotate_restrictions(&mut self) -> Result<()> {
        let Some(joined) = self.rotating_sides() else {
            return Ok(());
        };
        // Placements that differ only by a translation share a matrix.
        let (mut distinct, mut index_of) = (vec![IDENTITY], Vec::new());
        for matrix in joined.placements().iter().map(|placement| placement.of_vectors()) {
            let index = distinct.iter().position(|known| are_close(known, &matrix, ROUNDING)).unwrap_or(distinct.len());
            distinct.extend((index == distinct.len()).then_some(matrix));
            index_of.push(index as u8);
        }
        OperatorError::check_limit("periodic rotations", distinct.len(), Rotations::MAX_MATRICES)?;
        let matrices = memory::collect(distinct.iter().flat_map(|matrix| self.of_components(matrix)))?;
        let rotations = Rotations::new(self.num_comp, matrices);
        let mut blocks = self.nodes.blocks.clone();
        for (block, vertices) in blocks.iter_mut().zip(&self.mesh.vertices.blocks) {
            let mut indices = memory::zeroed(block.offsets().len())?;
            joined.for_each_node(vertices, self.degree(), |place, placement| indices[place] = index_of[placement]);
            block.restriction = block.restriction.rotated(rotations.with_indices(indices));
        }
        self.nodes.blocks = blocks;
        Ok(())
    }

    /// The entries of the matrix that applies `of_vectors` to each vector, and leaves the scalars alone.
    pub(super) fn of_components(&self, of_vectors: &Matrix) -> impl Iterator<Item = f64> {
        // What rounding leaves of a zero would couple components that the rotation keeps apart.
        let exact = |x: f64| if (x - x.round()).abs() < ROUNDING { x.round() } else { x };
        let entries = (0..self.num_comp).flat_map(|row| (0..self.num_comp).map(move |column| (row, column)));
        entries.map(move |(row, column)| {
            match self.vectors().iter().find(|it| it.contains(&row) && it.contains(&column)) {
                Some(vector) => exact(of_vectors[row - vector.start][column - vector.start]),
                None => f64::from(row == column),
            }
        })
    }

    /// For each node on an axis, what makes a vector of its unknowns.
    pub(super) fn spreads(&self) -> HashMap<u32, Matrix> {
        let mut spreads = HashMap::new();
        let Some(joined) = self.rotating_sides() else {
            return spreads;
        };
        for (block, vertices) in self.nodes.blocks.iter().zip(&self.mesh.vertices.blocks) {
            joined.for_each_node(vertices, self.degree(), |place, placement| {
                spreads.extend(joined.placements()[placement].spread().map(|spread| (block.offsets()[place], spread)));
            });
        }
        spreads
    }

    /// Makes unknowns of a function's values at the [`positions`](Self::positions). They differ only on an axis.
    pub(super) fn project_on_axes(&self, vector: &mut [f64]) {
        for (node, spread) in self.spreads() {
            for comps in self.vectors() {
                let unknowns = &mut vector[self.start + node as usize * self.num_comp..][comps.clone()];
                let value = padded(unknowns);
                (0..).zip(unknowns).for_each(|(k, unknown)| *unknown = (0..3).map(|i| spread[i][k] * value[i]).sum());
            }
        }
    }

    /// Refuses to single out a component on a region where a rotation mixes it with others. Collective.
    pub(super) fn check_keeps_apart(&self, region: &Region, comp: usize) -> Result<()> {
        self.check_factors(region, comp, |factor| factor.abs() == 1.0)
    }

    /// Like that, where the factor that a rotation gives the component must be `allowed`.
    pub(super) fn check_factors(&self, region: &Region, comp: usize, allowed: fn(f64) -> bool) -> Result<()> {
        self.check_declared()?;
        if self.rotating_sides().is_none() || !self.vectors().iter().any(|comps| comps.contains(&comp)) {
            return Ok(());
        }
        let check = || -> Result<()> {
            for (number, block) in self.nodes.blocks.iter().enumerate() {
                for (entity, nodes) in self.local_dofs(number, region.dim).iter().enumerate() {
                    let cells = region.cells_of(number, entity)?;
                    let nodes = cells.into_iter().flat_map(|cell| nodes.iter().map(move |&node| (cell, node)));
                    let mut terms = nodes.flat_map(|(cell, node)| block.restriction.row(cell, node, comp));
                    if terms.any(|(_, from, factor)| from != comp || !allowed(factor)) {
                        return Err(MeshError::TurnedComponent { comp }.into());
                    }
                }
            }
            Ok(())
        };
        self.mesh.ranks().agree(check())
    }
}
