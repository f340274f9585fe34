//! Lagrange elements whose nodes all lie inside the cell, for L2.

use std::sync::Arc;

use super::Nodes;
use crate::element::basis::Basis;
use crate::element::combination::Combination;
use crate::element::evaluations::Sobolev;
use crate::element::shape_functions::Element;
use crate::rule::{LineRule, Rule};
use crate::{Result, cell};

/// The functions of [`Basis::lagrange`]. With no node on a side, they interpolate what jumps there.
pub(super) fn basis(sobolev: Sobolev, degree: usize, rule: &Rule) -> Result<Basis> {
    let (topology, dim) = (rule.topology(), rule.dim());
    if topology.is_tensor() {
        let basis = Basis::tensor_product(&vec![Nodes::Gauss { degree }; dim], rule)?;
        return Basis::new(Element { sobolev, ..basis.element().clone() }, rule);
    }
    // The continuous element's nodes are drawn in as far as the outermost Gauss point of a line is.
    let continuous = Basis::lagrange(degree, rule)?;
    let (corners, scale) = (cell::equispaced(topology, 1), LineRule::gauss(degree + 1).points[degree]);
    let centre = |k: usize| corners.iter().skip(k).step_by(dim).sum::<f64>() / cell::num_corners(topology) as f64;
    let drawn_in = |(n, x): (usize, &f64)| centre(n % dim) + scale * (x - centre(n % dim));
    let nodes: Vec<_> = continuous.nodes().unwrap_or_default().iter().enumerate().map(drawn_in).collect();
    let functions = Combination::at_points_of(&Basis::lagrange(degree, &Rule::unweighted(topology, &nodes)?)?);
    let element =
        Element { nodes: Some(nodes), degree: Some(degree), ..Element::new(sobolev, vec![Arc::new(functions)]) };
    Basis::new(element, rule)
}
