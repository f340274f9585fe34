//! The unknowns of a vector element, and how they change when an edge or a face is turned.
//!
//! A family lists the unknowns of an edge or a face once, on that shape's own reference cell. Where they
//! land in a cell then depends on the order of the entity's corners, and the cell's own follow from them.

use super::evaluations::Sobolev;
use crate::cell::point::{cross, dot};
use crate::cell::{self, DofLayout, EntityDofs, Topology};

/// The component of a function along a direction, at a point. A scalar has only component 0.
#[derive(Clone, Copy)]
pub(crate) struct Dof {
    pub point: [f64; 3],
    pub direction: [f64; 3],
}

impl Dof {
    pub fn along(axis: usize, point: &[f64]) -> Self {
        let padded = |k: usize| point.get(k).copied().unwrap_or(0.0);
        Self { point: std::array::from_fn(padded), direction: std::array::from_fn(|k| f64::from(k == axis)) }
    }

    pub(super) fn shares_point_with(&self, other: &Self) -> bool {
        self.point.iter().zip(other.point).all(|(own, other)| (own - other).abs() < 1e-9)
    }
}

/// The unknowns of a family of one degree on the edges and faces of a cell.
pub(super) struct SharedDofs<'a> {
    pub topology: Topology,
    pub sobolev: Sobolev,
    /// Those inside an entity of a shape. In H(curl) they are tangential; in H(div) they are scalars
    /// that stand for the normal component. At most two share a point, and those are consecutive.
    pub inside: &'a dyn Fn(Topology) -> Vec<Dof>,
}

impl SharedDofs<'_> {
    /// All of them, entity by entity.
    pub fn all(&self) -> Vec<Dof> {
        let entities = (1..self.topology.dim()).flat_map(|dim| cell::entities(self.topology, dim));
        entities.flat_map(|corners| self.on(corners)).collect()
    }

    /// Those of the entity with these corners, in this order.
    fn on(&self, corners: &[usize]) -> Vec<Dof> {
        let dim = self.topology.dim();
        let is_shared = |shape: &Topology| self.sobolev == Sobolev::Hcurl || shape.dim() + 1 == dim;
        let Some(shape) = cell::entity_shape(corners).filter(is_shared) else {
            return Vec::new();
        };
        let vertices = cell::equispaced(self.topology, 1);
        let corner = |n: usize| Dof::along(0, &vertices[corners[n] * dim..][..dim]).point;
        let (start, length) = if shape.is_tensor() { (-1.0, 2.0) } else { (0.0, 1.0) };
        let axes: Vec<[f64; 3]> =
            (1..=shape.dim()).map(|n| std::array::from_fn(|k| (corner(n)[k] - corner(0)[k]) / length)).collect();
        let step = |local: [f64; 3], k: usize| axes.iter().zip(local).map(|(axis, x)| axis[k] * x).sum::<f64>();
        let normal = cross(&axes[0], axes.get(1).unwrap_or(&[0.0, 0.0, 1.0]));
        let embed = |local: Dof| Dof {
            point: std::array::from_fn(|k| corner(0)[k] + step(local.point.map(|x| x - start), k)),
            direction: std::array::from_fn(|k| match self.sobolev {
                Sobolev::Hcurl => step(local.direction, k),
                _ => normal[k],
            }),
        };
        (self.inside)(shape).into_iter().map(embed).collect()
    }

    /// The layout of the element whose unknowns are `dofs`.
    pub fn layout(&self, dofs: &[Dof]) -> DofLayout {
        DofLayout::new(self.topology, dofs.len(), |corners| {
            let on_entity = self.on(corners);
            let is_on_entity = |&n: &usize| on_entity.iter().any(|shared| shared.shares_point_with(&dofs[n]));
            let own: Vec<_> = (0..dofs.len()).filter(is_on_entity).collect();
            let turned = |listing: Vec<usize>| -> (Vec<_>, Vec<_>) {
                let at_point = |shared: &[Dof]| {
                    let first = own.iter().find(|&&n| dofs[n].shares_point_with(&shared[0]));
                    express(dofs, *first.expect("an entity's points stay the same when it is turned"), shared)
                };
                self.on(&listing).chunk_by(Dof::shares_point_with).flat_map(at_point).unzip()
            };
            let (by_symmetry, rows) = cell::listings(corners).map(turned).unzip();
            EntityDofs { corners, by_symmetry, rows }
        })
    }
}

/// For each of the one or two `shared` unknowns at a point, the cell's own that takes its number, with
/// that one's [row](EntityDofs::rows). The cell's own there start at `first`.
fn express(dofs: &[Dof], first: usize, shared: &[Dof]) -> Vec<(usize, [i8; 3])> {
    let dot = |a: &Dof, b: &Dof| dot(&a.direction, &b.direction);
    let [a, b] = shared else {
        return vec![(first, [0, dot(&dofs[first], &shared[0]).signum() as i8, 0])];
    };
    let det = dot(a, a) * dot(b, b) - dot(a, b).powi(2);
    let factor =
        |own: &Dof, a: &Dof, b: &Dof| ((dot(own, a) * dot(b, b) - dot(own, b) * dot(a, b)) / det).round() as i8;
    match [&dofs[first], &dofs[first + 1]].map(|own| [factor(own, a, b), factor(own, b, a)]) {
        [[0, upper], [lower, 0]] => vec![(first + 1, [0, lower, 0]), (first, [0, upper, 0])],
        [[p, q], [r, s]] => vec![(first, [0, p, q]), (first + 1, [r, s, 0])],
    }
}
