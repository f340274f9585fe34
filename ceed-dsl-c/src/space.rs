//! Spaces, and the tie between their nodes and the application's.

use std::sync::{Arc, Mutex};

use ceed_dsl::{Elements, Family, Quadrature};

use crate::arguments::Size;
use crate::arrays::{Input, Output};
use crate::constants::{Code, RegionKind, RuleKind};
use crate::error::{Result, collect};
use crate::handles::{Handle, Handles, New, lock};
use crate::mesh::Mesh;

/// As a share of a cell's size, how far the application's node may lie from ours.
const TOLERANCE: f64 = 1e-6;
/// A node that is this close needs no search for a closer one.
const ROUNDING: f64 = 1e-11;

pub struct Space {
    own: Mutex<ceed_dsl::Space>,
    mesh: Arc<Mesh>,
}

impl Space {
    pub(crate) fn get(&self) -> ceed_dsl::Space {
        lock(&self.own).clone()
    }
}

pub fn space_create(mesh: Handle<Mesh>, family: Family, degree: usize, num_comp: usize, space: New<Space>) -> Result {
    let built = mesh.built()?;
    let own = match (family, num_comp) {
        (Family::Lagrange, _) => ceed_dsl::Space::new(&built, degree, num_comp),
        (Family::Discontinuous, _) => ceed_dsl::Space::discontinuous(&built, degree, num_comp),
        (Family::Nedelec, 1) => ceed_dsl::Space::nedelec(&built, degree),
        (Family::RaviartThomas, 1) => ceed_dsl::Space::raviart_thomas(&built, degree),
        _ => return Err(Code::Mesh.because(format!("a {family} space has one component, and not {num_comp}"))),
    };
    space.set(Space { own: Mutex::new(own?), mesh })
}

pub fn space_set_quadrature(space: Handle<Space>, quadrature: RuleKind, n: usize) -> Result {
    let mut own = lock(&space.own);
    *own = own.with_quadrature(match quadrature {
        RuleKind::Order => Quadrature::Order(n),
        RuleKind::Gauss => Quadrature::Gauss(n),
        RuleKind::Lobatto => Quadrature::Lobatto(n),
    })?;
    Ok(())
}

pub fn space_join(spaces: Handles<Space>) -> Result {
    fn joined<const N: usize>(spaces: &[Handle<Space>]) -> Result {
        if (0..N).any(|n| spaces[..n].iter().any(|earlier| Arc::ptr_eq(earlier, &spaces[n]))) {
            return Err(Code::Mesh.because("a space is listed twice; create one for each field"));
        }
        let all = ceed_dsl::Space::joined::<N>(std::array::from_fn(|n| spaces[n].get()))?;
        spaces.iter().zip(all).for_each(|(space, joined)| *lock(&space.own) = joined);
        Ok(())
    }
    let by_count = [joined::<1>, joined::<2>, joined::<3>, joined::<4>, joined::<5>, joined::<6>];
    let refusal = || Code::Length.because(format!("1 to {} spaces can be joined", by_count.len()));
    by_count.get(spaces.len().wrapping_sub(1)).ok_or_else(refusal)?(&spaces)
}

pub fn space_get_sizes(space: Handle<Space>, num_nodes: Size, first_dof: Size, num_dofs: Size) -> Result {
    let space = space.get();
    num_nodes.set(space.num_nodes())?;
    first_dof.set(space.range().start)?;
    num_dofs.set(space.num_dofs())
}

pub fn space_get_positions(space: Handle<Space>, positions: Output<f64>) -> Result {
    positions.fill(space.get().positions()?.into_iter())
}

pub fn space_mark_dofs(space: Handle<Space>, region: RegionKind, group: Option<String>, marks: Output<i32>) -> Result {
    let own = space.get();
    marks.check_len(own.num_dofs())?;
    own.dofs_on(&space.mesh.region(region, group.as_deref())?)?.into_iter().for_each(|dof| marks.set(dof, 1));
    Ok(())
}

pub fn space_match_nodes(
    space: Handle<Space>,
    cell_numbers: Input<i64>,
    cell_positions: Input<f64>,
    numbers: Output<i64>,
) -> Result {
    let space = space.get();
    if !matches!(space.family(), Family::Lagrange | Family::Discontinuous) {
        return Err(Code::Mesh.because(format!("a position does not name an unknown of a {} space", space.family())));
    }
    let (mesh, dim) = (space.mesh(), space.mesh().space_dim());
    let shapes = space.elements(&mesh.cells())?;
    let cells = || shapes.iter().flat_map(nodes_and_geometry);
    cell_numbers.check_len(cells().map(|(nodes, _)| nodes.len()).sum())?;
    cell_positions.check_len(cell_numbers.len() * dim)?;
    numbers.check_len(space.num_nodes())?;

    let (positions, mut found) = (space.positions()?, collect((0..space.num_nodes()).map(|_| Ok(None)))?);
    let (mut first, mut places) = (0, Vec::new());
    for (cell, (nodes, geometry)) in cells().enumerate() {
        let corner = |node: u32| point(mesh.coordinates(), dim, node as usize);
        let size = geometry.iter().map(|&node| distance(corner(node), corner(geometry[0]))).fold(0.0, f64::max);
        let theirs = &cell_positions.entries()[first * dim..][..nodes.len() * dim];
        // Most cells list their nodes as the last one did.
        places.resize(nodes.len(), 0);
        for (&node, place) in nodes.iter().zip(&mut places) {
            let own = point(&positions, dim, node as usize);
            let gap = |place: usize| distance(own, point(theirs, dim, place));
            let is_within = |place: usize, share: f64| place < nodes.len() && gap(place) <= share * size;
            if !is_within(*place, ROUNDING) {
                *place = (0..nodes.len()).min_by(|&a, &b| gap(a).abs().total_cmp(&gap(b).abs())).unwrap_or(0);
            }
            if !is_within(*place, TOLERANCE) {
                let nearest = point(theirs, dim, *place);
                let cause = format!(
                    "cell {cell} has no node at {own:?}, where the space has one; its nearest is at {nearest:?}"
                );
                return Err(Code::Mesh.because(cause));
            }
            let number = cell_numbers.entries()[first + *place];
            if let Some(other) = found[node as usize].replace(number).filter(|&other| other != number) {
                let cause =
                    format!("the node at {own:?} is number {number} in cell {cell}, and {other} in an earlier cell");
                return Err(Code::Mesh.because(cause));
            }
        }
        let mut taken = places.clone();
        taken.sort_unstable();
        if taken.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Code::Mesh.because(format!("two nodes of the space are nearest to one node of cell {cell}")));
        }
        first += nodes.len();
    }
    numbers.fill(found.into_iter().map(|number| number.expect("each node is in a cell")))
}

/// For each cell, the space's nodes and those of the coordinates.
fn nodes_and_geometry(shape: &Elements) -> impl Iterator<Item = (&[u32], &[u32])> {
    let [nodes, geometry] =
        [&shape.dofs, &shape.nodes].map(|own| own.offsets().expect("a space has offsets").chunks(own.elem_size()));
    nodes.zip(geometry)
}

fn point(all: &[f64], dim: usize, index: usize) -> &[f64] {
    &all[index * dim..][..dim]
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}
