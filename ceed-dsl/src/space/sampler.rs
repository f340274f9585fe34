//! The values of a space's function at points of its cells, in physical space, on the host.

use std::borrow::Cow;

use ceed_dsl_codegen::signature::Evaluation;

use super::Space;
use crate::cell::point::{cross, dot};
use crate::element::Map;
use crate::error::Result;
use crate::mesh::evaluate::Evaluator;
use crate::mesh::geometry::Geometry;
use crate::{Device, Restriction, Rule, Vector};

impl Space {
    /// A vector whose ghosts have their owners' values, since an operator leaves them zero. Collective.
    pub(super) fn with_ghosts<'a>(&self, values: &'a [f64]) -> Result<Cow<'a, [f64]>> {
        let Some(part) = &self.mesh.part else {
            return Ok(values.into());
        };
        let mut vector =
            part.ranks.agree(Device::cpu_with_threads(1).and_then(|host| Vector::from_slice(&host, values)))?;
        self.halo.update_ghosts(&mut vector)?;
        Ok(part.ranks.agree(vector.to_vec())?.into())
    }
}

/// The derivatives of the position along the reference axes. A cell of a lower dimension gets unit
/// vectors across it as the others.
#[derive(Clone, Copy)]
pub(super) struct Jacobian([[f64; 3]; 3]);

impl Jacobian {
    /// From the first `dim` of the tangents.
    pub fn new([a, mut b, c]: [[f64; 3]; 3], dim: usize) -> Self {
        let unit = |vector: [f64; 3]| vector.map(|x| x / dot(&vector, &vector).sqrt());
        if dim == 1 {
            b = unit(if a[0].abs() > a[2].abs() { [-a[1], a[0], 0.0] } else { [0.0, -a[2], a[1]] });
        }
        Self([a, b, if dim < 3 { unit(cross(&a, &b)) } else { c }])
    }

    pub fn det(&self) -> f64 {
        dot(&cross(&self.0[0], &self.0[1]), &self.0[2])
    }

    fn cofactors(&self) -> [[f64; 3]; 3] {
        std::array::from_fn(|k| cross(&self.0[(k + 1) % 3], &self.0[(k + 2) % 3]))
    }

    pub fn to_physical(self, map: Map, value: [f64; 3]) -> [f64; 3] {
        let combine = |columns: [[f64; 3]; 3]| [0, 1, 2].map(|k| dot(&columns.map(|column| column[k]), &value));
        let scaled = match map {
            Map::Identity => return value,
            Map::Covariant => combine(self.cofactors()),
            Map::Contravariant => combine(self.0),
            Map::Density => value,
        };
        let det = self.det();
        scaled.map(|x| x / det)
    }

    pub fn to_reference(self, map: Map, value: [f64; 3]) -> [f64; 3] {
        match map {
            Map::Identity => value,
            Map::Covariant => self.0.map(|tangent| dot(&tangent, &value)),
            Map::Contravariant => self.cofactors().map(|normal| dot(&normal, &value)),
            Map::Density => value.map(|x| x * self.det()),
        }
    }
}

/// The geometry of one block's cells at the points of a rule. Each thread has a clone.
#[derive(Clone)]
pub(super) struct CellMap<'a> {
    geometry: &'a Geometry,
    block: usize,
    dim: usize,
    evaluator: Evaluator<3>,
    nodes: Vec<[f64; 3]>,
    pub positions: Vec<[f64; 3]>,
    /// Empty unless they were asked for.
    pub jacobians: Vec<Jacobian>,
}

impl<'a> CellMap<'a> {
    pub fn new(geometry: &'a Geometry, block: usize, rule: &Rule, with_jacobians: bool) -> Result<Self> {
        let (evaluator, dim) = (Evaluator::on_rule(geometry.nodes.degree, rule)?, rule.dim());
        let jacobians = vec![Jacobian([[0.0; 3]; 3]); if with_jacobians { rule.num_points() } else { 0 }];
        Ok(Self { geometry, block, dim, evaluator, nodes: Vec::new(), positions: Vec::new(), jacobians })
    }

    pub fn move_to(&mut self, cell: usize) {
        self.geometry.gather(self.geometry.nodes.blocks[self.block].cell(cell), &mut self.nodes);
        self.evaluator.values(&self.nodes).clone_into(&mut self.positions);
        if self.jacobians.is_empty() {
            return;
        }
        for axis in 0..self.dim {
            let tangents = self.evaluator.derivatives(&self.nodes, axis);
            self.jacobians.iter_mut().zip(tangents).for_each(|(jacobian, tangent)| jacobian.0[axis] = *tangent);
        }
        for jacobian in self.jacobians.iter_mut().filter(|_| self.dim < 3) {
            *jacobian = Jacobian::new(jacobian.0, self.dim);
        }
    }
}

/// A space's function in one block's cells at the points of a rule. Each thread has a clone.
#[derive(Clone)]
pub(super) struct Sampler<'a> {
    /// It follows the samples only if it has Jacobians.
    pub cell: CellMap<'a>,
    /// `[point][value]`, with the space's [`num_values`](Space::num_values) at each point.
    pub values: Vec<f64>,
    dofs: &'a Restriction,
    evaluator: Evaluator<1>,
    evaluation: Evaluation,
    /// For each term of the evaluation, its entry and its sign.
    terms: Vec<(usize, f64)>,
    map: Map,
    /// The numbers that one component has at a point, in physical space.
    width: usize,
    unknowns: Vec<[f64; 1]>,
    reference: Vec<[f64; 3]>,
}

impl<'a> Sampler<'a> {
    pub fn new(space: &'a Space, block: usize, rule: &Rule, with_jacobians: bool) -> Result<Self> {
        Self::of(Evaluation::Interp, space.num_values() / space.num_comp, space, block, rule, with_jacobians)
    }

    /// Of the gradient, the curl or the divergence, whichever the family has; a density has none. Each component gets
    /// three numbers, of which a divergence, and a curl in two dimensions, fill the first.
    pub fn derivative(space: &'a Space, block: usize, rule: &Rule) -> Result<Self> {
        Self::of(space.family.sobolev().derivative(), 3, space, block, rule, true)
    }

    fn of(
        evaluation: Evaluation,
        width: usize,
        space: &'a Space,
        block: usize,
        rule: &Rule,
        with_jacobians: bool,
    ) -> Result<Self> {
        let basis = space.family.basis(space.degree(), rule)?;
        let (map, tabulation) = (basis.map(evaluation), basis.tabulation(evaluation).expect("the family has it"));
        Ok(Self {
            cell: CellMap::new(&space.mesh.geometry, block, rule, with_jacobians || map != Map::Identity)?,
            values: vec![0.0; rule.num_points() * space.num_comp * width],
            dofs: &space.nodes.blocks[block].restriction,
            terms: tabulation.terms.iter().map(|term| (term.entry, f64::from(term.sign))).collect(),
            evaluator: Evaluator::new(basis),
            evaluation,
            map,
            width,
            unknowns: Vec::new(),
            reference: vec![[0.0; 3]; rule.num_points()],
        })
    }

    /// Fills [`values`](Self::values) from a vector of the space.
    pub fn sample(&mut self, cell: usize, vector: &[f64]) {
        if !self.cell.jacobians.is_empty() {
            self.cell.move_to(cell);
        }
        let (width, dofs) = (self.width, self.dofs);
        for comp in 0..dofs.num_comp() {
            let unknown = |node| [dofs.row(cell, node, comp).map(|(n, c, x)| x * vector[dofs.index(cell, n, c)]).sum()];
            self.unknowns.clear();
            self.unknowns.extend((0..dofs.elem_size()).map(unknown));
            self.reference.fill([0.0; 3]);
            for (term, &(entry, sign)) in self.terms.iter().enumerate() {
                let values = self.evaluator.entry(self.evaluation, term, &self.unknowns);
                self.reference.iter_mut().zip(values).for_each(|(to, [from])| to[entry] += sign * from);
            }
            for (point, values) in self.values.chunks_mut(dofs.num_comp() * width).enumerate() {
                let (reference, jacobian) = (self.reference[point], self.cell.jacobians.get(point));
                let value = jacobian.map_or(reference, |jacobian| jacobian.to_physical(self.map, reference));
                values[comp * width..][..width].iter_mut().zip(value).for_each(|(to, from)| *to = from);
            }
        }
    }
}
