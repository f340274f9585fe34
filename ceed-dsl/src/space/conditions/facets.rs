//! What each facet of a wall contributes to the normals at its nodes.

use std::array::from_fn;
use std::ops::Range;

use crate::cell::point::{cross, dot};
use crate::error::Result;
use crate::mesh::evaluate::Evaluator;
use crate::parallel::{Owners, Unknown};
use crate::space::{Elements, Quadrature};
use crate::{Region, Restriction, Space, memory};

/// A node as one facet sees it. It goes to the rank that owns the node.
#[derive(Clone, Copy)]
pub(super) struct FacetNode {
    /// The first component of the node's vector.
    pub unknown: Unknown,
    /// Tells the vectors of joined spaces apart.
    pub field: usize,
    /// The facet's unit normal there.
    pub normal: [f64; 3],
    /// `∫ φ n` over the facet, for the node's shape function `φ`.
    pub flux: [f64; 3],
    /// The facet's part of the node's normal.
    pub weighted_normal: [f64; 3],
    pub area: f64,
    /// The means of `φ` and of `|φ|` on the reference facet.
    pub means: [f64; 2],
    /// What the normal component is to be.
    pub value: f64,
}

impl FacetNode {
    pub fn to_message(self) -> [[f64; 3]; 5] {
        let Self { unknown, field, normal, flux, weighted_normal, area, means: [mean, magnitude], value } = self;
        [normal, flux, weighted_normal, [area, mean, magnitude], [value, field as f64, unknown.index as f64]]
    }

    pub fn from_message(rank: usize, message: [[f64; 3]; 5]) -> Self {
        let [normal, flux, weighted_normal, [area, mean, magnitude], [value, field, index]] = message;
        let (unknown, field) = (Unknown { rank, index: index as usize }, field as usize);
        Self { unknown, field, normal, flux, weighted_normal, area, means: [mean, magnitude], value }
    }
}

/// The nodes of every facet of `region`, for the vector `field`, which has the components `comps`.
pub(super) fn facet_nodes(
    space: &Space,
    region: &Region,
    field: usize,
    comps: Range<usize>,
    owners: &Owners,
    function: &dyn Fn([f64; 3]) -> f64,
) -> Result<Vec<FacetNode>> {
    let (geometry, degree, mut all) = (&space.mesh().geometry, space.degree(), Vec::new());
    for Elements { dofs, shape, nodes, .. } in space.elements(region)? {
        let (topology, map_degree) = (shape.rule().topology(), geometry.nodes.degree);
        let rule = Quadrature::at_most(degree + 2 * map_degree).rule(topology)?;
        let (mut at_points, mut at_nodes) =
            (Evaluator::on_rule(map_degree, &rule)?, Evaluator::at_nodes(topology, map_degree, degree)?);

        let (mut of_space, size) = (Evaluator::on_rule(degree, &rule)?, dofs.elem_size());
        let weighted_function = |node: usize| -> Vec<f64> {
            let nodal: Vec<_> = (0..size).map(|other| [f64::from(other == node)]).collect();
            of_space.values(&nodal).iter().zip(rule.weights()).map(|([value], weight)| value * weight).collect()
        };
        let functions: Vec<_> = (0..size).map(weighted_function).collect();
        let measure: f64 = rule.weights().iter().sum();
        let mean_of = |values: &Vec<f64>| [|x| x, f64::abs].map(|f| values.iter().map(|&x| f(x) / measure).sum());
        let means: Vec<[f64; 2]> = functions.iter().map(mean_of).collect();

        memory::reserve(&mut all, dofs.num_elem() * size)?;
        let (at, mut corners) = (dofs.addressing(), Vec::new());
        let [own, of_map] = [&dofs, &nodes].map(|it| it.offsets().unwrap_or_default().chunks(it.elem_size()));
        for (facet, (own, of_map)) in own.zip(of_map).enumerate() {
            geometry.gather(of_map, &mut corners);
            let positions = at_nodes.values(&corners).to_vec();
            // Far from the origin, the derivatives would lose digits.
            let origin = corners[0];
            corners.iter_mut().for_each(|point| *point = from_fn(|k| point[k] - origin[k]));
            let areas = area_vectors(&mut at_points, &corners, topology.dim());
            let integral = |weights: &[f64]| from_fn(|k| weights.iter().zip(&areas).map(|(w, area)| w * area[k]).sum());
            let whole: [f64; 3] = integral(rule.weights());
            let area = dot(&whole, &whole).sqrt();
            // A quadrilateral with a straight corner has no normal there.
            let normal =
                |vector: [f64; 3]| unit(if dot(&vector, &vector) > 1e-12 * area * area { vector } else { whole });
            let normals = area_vectors(&mut at_nodes, &corners, topology.dim()).into_iter().map(normal);
            for (node, normal) in normals.enumerate() {
                let [normal, flux] =
                    [normal, integral(&functions[node])].map(|it| for_unknowns(&dofs, facet, node, comps.clone(), it));
                // On the axis of a periodic rotation a vector lies along that axis, which the wall may contain.
                let length = dot(&normal, &normal).sqrt();
                if length < 1e-3 {
                    continue;
                }
                let (normal, value) = (unit(normal), function(positions[node]) / length);
                // On a curved facet, `∫ φ n` can stray from the normal at the node by a term of the first order. As the
                // node's normal, it would cost the solution its order of accuracy.
                let weighted_normal = if map_degree == 1 { flux } else { normal.map(|n| n * dot(&flux, &normal)) };
                let unknown = owners.of(at.start + own[node] as usize * at.node_stride + comps.start);
                all.push(FacetNode { unknown, field, normal, flux, weighted_normal, area, means: means[node], value });
            }
        }
    }
    Ok(all)
}

/// The factors of a node's unknowns in `direction · u`. They differ from `direction` across a periodic rotation.
fn for_unknowns(dofs: &Restriction, facet: usize, node: usize, comps: Range<usize>, direction: [f64; 3]) -> [f64; 3] {
    let mut factors = [0.0; 3];
    for (comp, entry) in comps.clone().zip(direction) {
        dofs.row(facet, node, comp).for_each(|(_, from, factor)| factors[from - comps.start] += factor * entry);
    }
    factors
}

/// The normal at each of the map's points, times the facet's measure over the reference facet's.
fn area_vectors(map: &mut Evaluator<3>, nodes: &[[f64; 3]], dim: usize) -> Vec<[f64; 3]> {
    let first = map.derivatives(nodes, 0).to_vec();
    match dim {
        1 => first.iter().map(|tangent| cross(tangent, &[0.0, 0.0, 1.0])).collect(),
        _ => first.iter().zip(map.derivatives(nodes, 1)).map(|(a, b)| cross(a, b)).collect(),
    }
}

pub(super) fn unit(vector: [f64; 3]) -> [f64; 3] {
    let length = dot(&vector, &vector).sqrt();
    vector.map(|entry| entry / length)
}
