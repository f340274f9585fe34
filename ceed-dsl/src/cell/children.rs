//! How a cell is cut into cells of half its size.

use super::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use super::{Position, lattice};

/// The diagonals of the octahedron that is left of a tetrahedron without its corners. Each joins the middles of two
/// opposite edges.
pub(crate) const DIAGONALS: [[[usize; 2]; 2]; 3] = [[[0, 2], [1, 3]], [[0, 3], [2, 1]], [[0, 1], [3, 2]]];

/// A right-handed cell within its parent, of which it is an affine image in reference coordinates.
pub(crate) struct Child {
    pub topology: Topology,
    /// On the parent's lattice of degree 2.
    pub corners: Vec<Position>,
}

/// First come the small copies of the parent at its corners, which are turned as it is. A tetrahedron's other four
/// lie around one of the [`DIAGONALS`].
pub(crate) fn children(parent: Topology, diagonal: usize) -> Vec<Child> {
    let corners = lattice(parent, 1);
    let middle = |[a, b]: [usize; 2]| -> Position { std::array::from_fn(|k| corners[a][k] + corners[b][k]) };
    let child =
        |topology, between: &[[usize; 2]]| Child { topology, corners: between.iter().copied().map(middle).collect() };
    let at_corner = |own: usize| child(parent, &(0..corners.len()).map(|other| [own, other]).collect::<Vec<_>>());
    let mut children: Vec<_> = (0..corners.len()).map(at_corner).collect();
    match parent {
        Line | Quad | Hex => {}
        Triangle => children.push(child(Triangle, &[[1, 2], [2, 0], [0, 1]])),
        Prism => children.extend([
            child(Prism, &[[1, 2], [2, 0], [0, 1], [1, 5], [2, 3], [0, 4]]),
            child(Prism, &[[1, 5], [2, 3], [0, 4], [4, 5], [5, 3], [3, 4]]),
        ]),
        Tet => {
            let [[a, b], [c, d]] = DIAGONALS[diagonal];
            let ring = [[a, c], [a, d], [b, d], [b, c]];
            children.extend((0..4).map(|k| child(Tet, &[[a, b], [c, d], ring[(k + 1) % 4], ring[k]])));
        }
        Pyramid => {
            const CENTRE: [usize; 2] = [0, 3];
            children.push(child(Pyramid, &[[0, 4], [2, 4], [1, 4], [3, 4], CENTRE]));
            let sides = [[0, 1], [1, 3], [3, 2], [2, 0]];
            children.extend(sides.map(|[a, b]| child(Tet, &[[a, b], CENTRE, [a, 4], [b, 4]])));
        }
    }
    children
}
