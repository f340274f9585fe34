//! A rule on a cell, or on one of its facets, edges or corners, in the cell's own coordinates.

use crate::cell::point::dot;
use crate::element::Map;
use crate::facet_rule::Trace;
use crate::space::sampler::Jacobian;
use crate::{Quadrature, Result, Rule, Topology, cell};

pub(super) struct EntityRule {
    /// With the weights on the reference entity.
    pub points: Rule,
    pub entity: Entity,
}

#[derive(Clone, Copy)]
pub(super) enum Entity {
    Cell,
    /// With its [`Trace::covector`].
    Facet([f64; 3]),
    /// In three dimensions, with its tangent.
    Edge([f64; 3]),
    Corner,
}

impl EntityRule {
    /// On entity `number` of those with `dim` dimensions.
    pub fn new(cell: Topology, dim: usize, number: usize, quadrature: Quadrature) -> Result<Self> {
        if dim == cell.dim() {
            return Ok(Self { points: quadrature.rule(cell)?, entity: Entity::Cell });
        }
        let corners = cell::entities(cell, dim)[number];
        let rule = cell::entity_shape(corners).map(|shape| quadrature.rule(shape)?.symmetric()).transpose()?;
        let all = cell::equispaced(cell, 1);
        let corner = |n: usize| &all[corners[n] * cell.dim()..][..cell.dim()];
        let (points, weights, entity) = match rule {
            rule if dim + 1 == cell.dim() => {
                let trace = Trace { cell, facets: vec![corners.to_vec()], rule };
                (trace.points(0), trace.weights(0), Entity::Facet(trace.covector(0)))
            }
            Some(line) => {
                let tangent = [0, 1, 2].map(|k| 0.5 * (corner(1)[k] - corner(0)[k]));
                let point = |x: &f64| [0, 1, 2].map(|k| corner(0)[k] + (1.0 + x) * tangent[k]);
                (line.points().iter().flat_map(point).collect(), line.weights().to_vec(), Entity::Edge(tangent))
            }
            None => (corner(0).to_vec(), vec![1.0], Entity::Corner),
        };
        Ok(Self { points: Rule::from_points(cell, &points, &weights)?, entity })
    }

    /// That of a point in physical space.
    pub fn weight(&self, point: usize, jacobian: Jacobian) -> f64 {
        let stretch = |map, direction| {
            let mapped = jacobian.to_physical(map, direction);
            dot(&mapped, &mapped).sqrt()
        };
        let weight = self.points.weights()[point];
        match self.entity {
            Entity::Cell => weight * jacobian.det().abs(),
            Entity::Facet(covector) => weight * jacobian.det().abs() * stretch(Map::Covariant, covector),
            Entity::Edge(tangent) => weight * jacobian.det().abs() * stretch(Map::Contravariant, tangent),
            Entity::Corner => weight,
        }
    }
}
