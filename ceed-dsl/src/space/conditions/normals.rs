//! The equations of slip walls: one for each smooth side that meets at a node.
//!
//! The flux of `u` through a wall is `Σ u · ∫ φ n` over its nodes. So where a node's normal is along `∫ φ n`, nothing
//! leaks. On curved facets it may not be, and such nodes are marked as leaky for the solvers to balance.

use std::array::from_fn;

use super::facets::{FacetNode, unit};
use crate::cell::point::{distance, dot};
use crate::error::Result;
use crate::parallel::Unknown;
use crate::solver::{Constraints, Equation, Kind, LeakyNode};
use crate::{Ranks, memory, sort};

/// A shape function whose integral is below this share of that of its magnitude gives no direction. Those at the
/// corners of a quadratic triangle integrate to zero.
const LEAST_MEAN: f64 = 0.05;
/// An entry of a unit normal that is below this is rounding.
const NEGLIGIBLE: f64 = 1e-13;
/// A flux that is below this share of the facets' area is rounding.
const NEGLIGIBLE_LEAK: f64 = 1e-11;

/// Adds the equations at the nodes that this rank owns, for vectors of `dim` components. Collective.
pub(super) fn add_equations(
    constraints: &mut Constraints,
    ranks: &Ranks,
    nodes: &[FacetNode],
    dim: usize,
    feature_angle: f64,
) -> Result<()> {
    let messages = ranks.deliver(nodes.iter().map(|node| (node.unknown.rank, node.to_message())))?;
    let mut nodes =
        memory::collect(messages.into_iter().map(|message| FacetNode::from_message(ranks.rank(), message)))?;
    sort::by_key(&mut nodes, |node| node.unknown.index as u64)?;
    for facets in nodes.chunk_by_mut(|a, b| a.unknown == b.unknown) {
        // Their order must not depend on the partition.
        sort::few_by_key(facets, |node| (node.normal.map(f64::to_bits), node.flux.map(f64::to_bits)));
    }
    let at_nodes = nodes.chunk_by(|a, b| a.unknown == b.unknown);
    for side in at_nodes.flat_map(|facets| smooth_sides(facets, feature_angle.cos())) {
        let (first, area, normal) = (side[0].unknown, sum(&side, |facet| facet.area), nodal_normal(&side));
        let terms = (0..dim).map(|k| (Unknown { index: first.index + k, ..first }, normal[k]));
        memory::reserve(&mut constraints.equations, 1)?;
        constraints.equations.push(Equation {
            kind: Kind::Normal,
            terms: terms.filter(|&(_, entry)| entry != 0.0).collect(),
            value: sum(&side, |facet| facet.area * facet.value) / area,
        });

        let flux: [f64; 3] = from_fn(|k| sum(&side, |facet| facet.flux[k]));
        let leak = distance(&flux, &normal.map(|entry| entry * dot(&flux, &normal)));
        if leak + sum(&side, |facet| distance(&facet.flux, &facet.weighted_normal)) > NEGLIGIBLE_LEAK * area {
            let components = (0..dim).map(|k| (first.index + k, normal[k], flux[k])).collect();
            memory::reserve(&mut constraints.leaky_nodes, 1)?;
            constraints.leaky_nodes.push(LeakyNode { field: side[0].field, components });
        }
    }
    Ok(())
}

fn nodal_normal(side: &[FacetNode]) -> [f64; 3] {
    let [mean, magnitude] = from_fn(|k| sum(side, |facet| facet.area * facet.means[k]));
    let normal = match mean.abs() >= LEAST_MEAN * magnitude {
        true => unit(from_fn(|k| mean.signum() * sum(side, |facet| facet.weighted_normal[k]))),
        false => mean_normal(side),
    };
    normal.map(|entry| if entry.abs() > NEGLIGIBLE { entry } else { 0.0 })
}

/// Groups the facets at a node. The normals of a group are linked by angles whose cosines exceed `least_cosine`.
fn smooth_sides(facets: &[FacetNode], least_cosine: f64) -> Vec<Vec<FacetNode>> {
    let (mut left, mut sides) = (facets.to_vec(), Vec::new());
    while let Some(first) = left.pop() {
        let mut side = vec![first];
        let is_linked =
            |side: &[FacetNode], new: &FacetNode| side.iter().any(|it| dot(&it.normal, &new.normal) > least_cosine);
        while let Some(place) = left.iter().position(|facet| is_linked(&side, facet)) {
            side.push(left.remove(place));
        }
        let mean = mean_normal(&side);
        if side.iter().all(|facet| dot(&facet.normal, &mean) > least_cosine) {
            sides.push(side);
        } else {
            // At the tip of a cone, small angles add up to a corner.
            sides.extend(side.into_iter().map(|facet| vec![facet]));
        }
    }
    sides
}

fn sum(facets: &[FacetNode], term: impl Fn(&FacetNode) -> f64) -> f64 {
    facets.iter().map(term).sum()
}

fn mean_normal(facets: &[FacetNode]) -> [f64; 3] {
    unit(from_fn(|k| sum(facets, |facet| facet.area * facet.normal[k])))
}
