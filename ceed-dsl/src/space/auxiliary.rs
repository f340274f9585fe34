//! The spaces that a Nédélec or Raviart-Thomas space is preconditioned with, and the maps from them.

use ceed_dsl_codegen::signature::Evaluation;

use super::Space;
use crate::backend::sparse::Csr;
use crate::cell::point::dot;
use crate::element::Family::{Lagrange, Nedelec, RaviartThomas};
use crate::element::Map;
use crate::operator::CellUnknowns;
use crate::solver::{DeRhamSpace, SpaceMatrix};
use crate::{
    AuxiliarySpace, Components, Composite, Device, Dirichlet, Halo, LinearOperator, Potentials, Result, Rule,
    SolverError, Transfer, memory,
};

impl AuxiliarySpace {
    /// For an operator whose inputs and outputs are on `space`, and take only values and their curl or divergence, on
    /// the unknowns that `conditions` leave free. Collective.
    ///
    /// The operator must be symmetric and positive semi-definite. If `space` is [joined](Space::joined), it may be the
    /// [block](Composite::block) of that space.
    pub fn new<'a>(
        operator: impl Into<Composite>,
        space: &Space,
        conditions: impl Into<Option<&'a Dirichlet>>,
    ) -> Result<Self> {
        let operator = operator.into();
        Self::of(&operator, &space.as_that_of(&operator)?, conditions.into())
    }
}

impl Potentials {
    /// Those of `space` that keep to `conditions`, which may have no constraints. `mass` is that of the eigenproblem.
    /// Collective.
    pub fn new<'a>(
        mass: impl Into<Composite>,
        space: &Space,
        conditions: impl Into<Option<&'a Dirichlet>>,
    ) -> Result<Self> {
        let mass = mass.into();
        Self::of(&mass, &space.as_that_of(&mass)?, conditions.into())
    }
}

impl Space {
    /// The same space in the vectors of `operator`, which may hold only its range. Collective.
    fn as_that_of(&self, operator: &Composite) -> Result<Self> {
        let (ranks, len, mut own) = (self.mesh.ranks(), operator.input_len(), self.clone());
        let refuse = |cause: String| Err(SolverError::Auxiliary { cause }.into());
        let mut place = || {
            if !self.family.is_vector() {
                return refuse(format!(
                    "the space is {}, and not Nédélec or Raviart-Thomas; use `Multigrid`",
                    self.family
                ));
            } else if len != self.num_dofs() && len != self.num_nodes() {
                return refuse(format!("the operator takes {len} unknowns, and the space has {}", self.num_nodes()));
            } else if operator.halo().map_or(1, |halo| halo.ranks().size()) != ranks.size() {
                return refuse("the operator is not distributed over the ranks of the space".to_owned());
            }
            own.halo = operator.halo().cloned().unwrap_or_else(|| Halo::without_ghosts(&ranks, len));
            if len != self.num_dofs() {
                own.start = 0;
                for block in &mut own.nodes.blocks {
                    block.restriction = block.restriction.with_components(1, Components::Interleaved)?;
                }
            }
            Result::<_>::Ok(())
        };
        ranks.agree(place()).map(|()| own)
    }

    fn of_potentials(&self) -> Result<Self> {
        let has_vector_potential = self.family == RaviartThomas && self.mesh.dim() == 3;
        Self::of(if has_vector_potential { Nedelec } else { Lagrange }, &self.mesh, self.degree(), 1)
    }

    /// The matrix that takes the functions of `from` to the unknowns that their `evaluation` has in this space. Both are of
    /// degree 1. Values are those of vectors in physical space, and a derivative is mapped as this space's functions are.
    fn matrix_from(&self, from: &Self, evaluation: Evaluation, device: &Device) -> Result<SpaceMatrix> {
        /// An entry this far below the largest of its row is rounding.
        const NEGLIGIBLE: f64 = 1e-13;
        /// For each unknown: one cell that has it, and what its function's components count for there.
        #[derive(Clone, Copy)]
        struct Source {
            block: u8,
            local: u8,
            cell: u32,
            along: [f64; 3],
        }
        let (mut sources, mut tables) = (memory::filled(self.num_dofs(), None)?, Vec::new());
        for (number, block) in self.nodes.blocks.iter().enumerate() {
            let ((dofs, map), dim) = (self.dofs_of(number)?, self.mesh.dim());
            let points: Vec<_> = dofs.iter().flat_map(|dof| &dof.point[..dim]).copied().collect();
            let basis = from.family.basis(1, &Rule::unweighted(block.topology, &points)?)?;
            tables.push(basis.tabulation(evaluation).expect("the space has it").dense());
            let mut geometry = self.map_at(number, &dofs, true)?;
            for cell in 0..block.len() {
                if evaluation == Evaluation::Interp {
                    geometry.move_to(cell);
                }
                for (local, dof) in dofs.iter().enumerate() {
                    let source = &mut sources[block.restriction.index(cell, local, 0)];
                    if source.is_some() {
                        continue;
                    }
                    let [x, y, _] = dof.direction;
                    let of_axis =
                        |axis: [f64; 3]| dot(&geometry.jacobians[local].to_reference(map, axis), &dof.direction);
                    let along = match (evaluation, map) {
                        (Evaluation::Interp, _) => [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(of_axis),
                        // The curl of a scalar is its gradient, turned clockwise.
                        (Evaluation::Grad, Map::Contravariant) => [-y, x, 0.0],
                        _ => dof.direction,
                    };
                    let along = along.map(|factor| factor * f64::from(block.restriction.band(cell, local)[1]));
                    *source = Some(Source { block: number as u8, local: local as u8, cell: cell as u32, along });
                }
            }
        }
        let matrix = Csr::from_rows(&device.host_cpu(), [self.num_dofs(), from.num_dofs()], &|number, row| {
            let Some(Source { block, local, cell, along }) = sources[number] else { return };
            let (block, local, cell) = (block as usize, local as usize, cell as usize);
            let (nodes, num_points) = (&from.nodes.blocks[block].restriction, self.layouts[block].len);
            for (entry, table) in tables[block].chunks(num_points * nodes.elem_size()).enumerate() {
                let values = table[local * nodes.elem_size()..][..nodes.elem_size()].iter().enumerate();
                for (node, value) in values.filter(|(_, value)| value.abs() > NEGLIGIBLE) {
                    for comp in 0..from.num_comp {
                        for (node, turned, factor) in nodes.row(cell, node, comp) {
                            row.add(nodes.index(cell, node, turned), factor * value * along[entry + comp]);
                        }
                    }
                }
            }
            let largest = row.entries_mut().1.iter().fold(0.0, |most, value| value.abs().max(most));
            row.retain(&mut |_, value| value.abs() > NEGLIGIBLE * largest);
        })?;
        Ok(SpaceMatrix { matrix, from: from.halo.clone(), num_comp: from.num_comp, into: self.halo.clone() })
    }
}

impl DeRhamSpace for Space {
    fn unknowns(&self) -> CellUnknowns {
        let shapes = self.nodes.blocks.iter().map(|block| (block.topology, block.restriction.clone())).collect();
        CellUnknowns { family: self.family, degree: self.degree(), shapes, halo: self.halo.clone() }
    }

    fn lowered(&self, degree: usize, device: &Device) -> Result<(Box<dyn DeRhamSpace>, Transfer)> {
        let lower = Self::of(self.family, &self.mesh, degree, 1)?;
        let transfer = lower.transfer(self, device)?;
        Ok((Box::new(lower), transfer))
    }

    fn potentials(&self, device: &Device) -> Result<(Box<dyn DeRhamSpace>, Transfer)> {
        let potentials = self.of_potentials()?;
        let derivative = if self.family == Nedelec { Self::gradient } else { Self::curl }(&potentials, self, device)?;
        Ok((Box::new(potentials), derivative))
    }

    fn potentials_by_matrix(&self, device: &Device) -> Result<(Box<dyn DeRhamSpace>, SpaceMatrix)> {
        let potentials = self.of_potentials()?;
        let matrix = self.matrix_from(&potentials, potentials.family.sobolev().derivative(), device);
        Ok((Box::new(potentials), self.mesh.ranks().agree(matrix)?))
    }

    fn interpolation(&self, device: &Device) -> Result<SpaceMatrix> {
        let dim = self.mesh.space_dim();
        let vectors = Self::new(&self.mesh, 1, dim)?.with_vector(0..dim)?;
        self.mesh.ranks().agree(self.matrix_from(&vectors, Evaluation::Interp, device))
    }
}
