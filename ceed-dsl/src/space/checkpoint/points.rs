//! The stored order of values at the quadrature points of a region: by cell, by facet, and then as the rule has them.

use std::ops::Range;
use std::sync::Arc;

use super::cells::Cells;
use super::fault::bad_argument;
use super::fingerprint::{self, SHAPES, mix, shape_code};
use super::runs::Runs;
use crate::backend::vector::{Layout, RegionPoints};
use crate::cell::{self, Member};
use crate::error::Result;
use crate::mesh::geometry::padded;
use crate::{Mesh, Region, Topology, Vector, memory};

pub(super) struct PointOrder {
    /// Where the values of each of this rank's elements lie in its vector.
    elements: Vec<Range<usize>>,
    pub runs: Runs,
    pub num_comp: usize,
    /// On all ranks, as are the next two.
    pub num_elem: u64,
    pub hash: u64,
    /// A row for each point of each shape's rule: the shape's code, and three coordinates.
    pub rules: Vec<f64>,
}

/// The points that a vector's values lie at, and the reals at each. They must be those of `region`.
pub(super) fn points_of(
    what: &str,
    mesh: &Mesh,
    region: &Region,
    vector: &Vector,
) -> Result<(Arc<RegionPoints>, usize)> {
    let cause = match vector.layout() {
        _ if !Arc::ptr_eq(&region.vertices, &mesh.vertices) => "has a region of another mesh",
        _ if region.dim + 1 < mesh.dim() => "lies on edges, but only values in cells and on facets can be stored",
        Layout::Region { points, num_comp } | Layout::Visits { points, num_comp } => {
            if points.region == region.identity() {
                return Ok((points, num_comp));
            }
            "has its values at the points of another region than the one given"
        }
        _ => "must come from `at_points`, or from a state or a store of an operator on spaces",
    };
    Err(bad_argument(format!("{what} {cause}")))
}

impl PointOrder {
    /// Collective.
    pub fn new(cells: &Cells, region: &Region, points: &RegionPoints, num_comp: usize) -> Result<Self> {
        let (mesh, ranks) = (&cells.mesh, cells.mesh.ranks());
        // A vector has the elements shape by shape, and those of one shape in the region's order.
        let (mut starts, mut lens) = ([0; SHAPES.len()], [0; SHAPES.len()]);
        for (n, (_, rule)) in points.shapes.iter().enumerate().filter(|(_, shape)| shape.0 > 0) {
            let code = shape_code(rule.topology());
            (starts[code], lens[code]) = (points.before(n) * num_comp, rule.num_points() * num_comp);
        }
        let code_of = |member: Member| shape_code(shape_of(mesh, region.dim, member));
        let (members, mut next) = (region.members(), starts);
        let advance = |&member: &Member| {
            let code = code_of(member);
            next[code] += lens[code];
            next[code] - lens[code]
        };
        let member_starts = ranks.agree(memory::collect(members.iter().map(advance)))?;

        let (mut elements, mut hash) = (ranks.agree(memory::with_capacity(region.num_elem()))?, 0u64);
        let runs = cells.runs(&mut |cell| {
            let (first, mut count) = (Member { block: cell.block as u8, cell: cell.index as u32, entity: 0 }, 0);
            let mut add = |member: Member, start: usize| {
                let len = lens[code_of(member)];
                elements.push(start..start + len);
                hash = hash.wrapping_add(mix(8 * cell.number + u64::from(member.entity)));
                count += len;
            };
            if region.members.is_none() {
                add(first, starts[code_of(first)] + cell.index * lens[code_of(first)]);
            }
            let from = members.partition_point(|&member| member < first);
            let of_cell = members[from..].iter().take_while(|member| Member { entity: 0, ..**member } == first);
            of_cell.zip(&member_starts[from..]).for_each(|(&member, &start)| add(member, start));
            Ok(count)
        })?;
        let [num_elem, hash] = fingerprint::wrapping_sum(&ranks, [elements.len() as u64, hash])?;
        Ok(Self { elements, runs, num_comp, num_elem, hash, rules: rules(mesh, points)? })
    }

    pub fn pack(&self, vector: &Vector) -> Result<Vec<f64>> {
        let (values, mut packed) = (vector.to_vec()?, memory::with_capacity(vector.len())?);
        self.elements.iter().for_each(|element| packed.extend_from_slice(&values[element.clone()]));
        Ok(packed)
    }

    pub fn unpack(&self, packed: Vec<f64>) -> Result<Vec<f64>> {
        let mut values = memory::zeroed(packed.len())?;
        self.elements.iter().cloned().flatten().zip(packed).for_each(|(index, value)| values[index] = value);
        Ok(values)
    }
}

/// The end of a line has the rule of a line with one point.
fn shape_of(mesh: &Mesh, dim: usize, member: Member) -> Topology {
    let shape = mesh.vertices.blocks[usize::from(member.block)].topology;
    let facet = cell::entities(shape, dim).get(usize::from(member.entity)).filter(|_| dim < shape.dim());
    facet.and_then(|corners| cell::entity_shape(corners)).unwrap_or(shape)
}

/// [`PointOrder::rules`]. A rank knows only those of the shapes that it has. Collective.
fn rules(mesh: &Mesh, points: &RegionPoints) -> Result<Vec<f64>> {
    let (ranks, mut rows) = (mesh.ranks(), Vec::new());
    for (code, shape) in SHAPES.into_iter().enumerate() {
        let own = points.present().map(|(_, rule)| rule).find(|rule| rule.topology() == shape);
        let counts = ranks.all_gather(vec![own.map_or(0, |rule| rule.num_points() as u64)])?.concat();
        let Some(first) = counts.iter().position(|&count| count > 0) else { continue };
        let mut table = vec![[0.0; 4]; counts[first] as usize];
        for (row, point) in table.iter_mut().zip(own.iter().flat_map(|rule| rule.points().chunks(rule.dim()))) {
            let [x, y, z] = padded(point);
            *row = if ranks.rank() == first { [code as f64, x, y, z] } else { [0.0; 4] };
        }
        ranks.sum_in_place(table.as_flattened_mut())?;
        rows.extend(table.as_flattened());
    }
    Ok(rows)
}
