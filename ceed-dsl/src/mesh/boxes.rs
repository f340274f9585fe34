//! Meshes of the unit interval, square and cube.

use std::f64::consts::PI;
use std::sync::Arc;

use super::geometry::{Geometry, padded};
use super::numbering::{self, Numbering};
use super::periodic::{Link, Periodicity};
use super::region::{Group, Member, Region};
use super::{Mesh, limit};
use crate::cell::{self, Position};
use crate::error::{MeshError, Result};
use crate::{Ranks, Topology, memory};

impl Mesh {
    /// `[0, 1]^dim` with `counts[k]` cells along direction `k`; for other shapes than tensor
    /// cells, that many squares or cubes, each cut into two triangles, two prisms along `z`, six tetrahedra, or six
    /// pyramids around its centre.
    ///
    /// The sides are the groups `x0`, `x1`, `y0`, `y1`, `z0` and `z1`, with tags 1 to 6.
    pub fn unit_box(topology: Topology, counts: &[usize]) -> Result<Self> {
        Self::unit_box_on(&Ranks::default(), topology, counts)
    }

    /// This rank's [part](Self::part) of a [`unit_box`](Self::unit_box), which no rank holds whole.
    /// Collective.
    pub fn unit_box_on(ranks: &Ranks, topology: Topology, counts: &[usize]) -> Result<Self> {
        ranks.agree(Grid::part(ranks, topology, counts, 1, &|point| point))
    }

    /// A [`unit_box`](Self::unit_box) on which a scalar space of `degree` has about `dofs`
    /// unknowns. A smooth map moves the vertices within the box, so that no cell is a rectangle.
    pub fn distorted_box(topology: Topology, degree: usize, dofs: usize) -> Result<Self> {
        Self::distorted_box_on(&Ranks::default(), topology, degree, dofs)
    }

    /// This rank's [part](Self::part) of a [`distorted_box`](Self::distorted_box), which no rank
    /// holds whole. Collective.
    pub fn distorted_box_on(ranks: &Ranks, topology: Topology, degree: usize, dofs: usize) -> Result<Self> {
        numbering::check_degree(topology, degree)?;
        let dim = topology.dim();
        let mut counts = Vec::new();
        // A cube of pyramids has about twice the nodes of any other.
        let mut rest = dofs as f64 / if topology == Topology::Pyramid { 2.0 } else { 1.0 };
        for directions_left in (1..=dim).rev() {
            let nodes = rest.powf(1.0 / directions_left as f64);
            let count = ((nodes - 1.0) / degree as f64).round().max(1.0);
            rest /= count * degree as f64 + 1.0;
            counts.push(count as usize);
        }
        // At this amplitude the Jacobian is diagonally dominant, so no cell can fold.
        let distort = |x: [f64; 3]| {
            let sum: f64 = x.iter().sum();
            x.map(|own| own + 0.08 * (PI * own).sin() * (PI * (sum - own)).cos())
        };
        ranks.agree(Grid::part(ranks, topology, &counts, degree, &distort))
    }
}

/// Stands for the centre of a cube, after its corners.
const CENTRE: usize = 8;

/// The right-handed cells of one cube, by its corners. They meet those of the next cube face to face.
#[rustfmt::skip]
fn cells_of_cube(topology: Topology) -> &'static [&'static [usize]] {
    match topology {
        Topology::Line => &[&[0, 1]],
        Topology::Quad => &[&[0, 1, 2, 3]],
        Topology::Hex => &[&[0, 1, 2, 3, 4, 5, 6, 7]],
        Topology::Triangle => &[&[0, 1, 3], &[0, 3, 2]],
        Topology::Tet => &[
            &[0, 1, 3, 7], &[0, 3, 2, 7], &[0, 2, 6, 7],
            &[0, 6, 4, 7], &[0, 4, 5, 7], &[0, 5, 1, 7],
        ],
        Topology::Prism => &[&[0, 1, 3, 4, 5, 7], &[0, 3, 2, 4, 7, 6]],
        Topology::Pyramid => &[
            &[0, 2, 4, 6, CENTRE], &[1, 5, 3, 7, CENTRE], &[0, 4, 1, 5, CENTRE],
            &[2, 3, 6, 7, CENTRE], &[0, 1, 2, 3, CENTRE], &[4, 6, 5, 7, CENTRE],
        ],
    }
}

/// A real, since the product may be past any integer.
fn num_cells(topology: Topology, counts: &[usize]) -> f64 {
    counts.iter().map(|&count| count as f64).product::<f64>() * cells_of_cube(topology).len() as f64
}

/// The positions below `extents`, first direction fastest.
fn positions([ni, nj, nk]: Position) -> impl Iterator<Item = Position> {
    (0..nk).flat_map(move |k| (0..nj).flat_map(move |j| (0..ni).map(move |i| [i, j, k])))
}

/// The first cube and the counts of a rank's brick. The longest side is cut, again and again.
fn brick(whole: Position, ranks: &Ranks) -> (Position, Position) {
    let (mut first, mut cubes, mut rank, mut size) = ([0; 3], whole, ranks.rank(), ranks.size());
    while size > 1 {
        let axis = (0..3).max_by_key(|&k| cubes[k]).unwrap_or(0);
        let low_size = size / 2;
        let low = ((cubes[axis] as u128 * low_size as u128 + size as u128 / 2) / size as u128) as usize;
        if rank < low_size {
            (cubes[axis], size) = (low, low_size);
        } else {
            (first[axis], cubes[axis]) = (first[axis] + low, cubes[axis] - low);
            (rank, size) = (rank - low_size, size - low_size);
        }
    }
    (first, cubes)
}

/// A brick of the box's cubes.
struct Grid {
    topology: Topology,
    /// The cubes and the vertices along each direction; 1 past the dimension.
    cubes: Position,
    vertices: Position,
    /// Its first cube among those of the box, and their counts.
    first: Position,
    whole: Position,
}

impl Grid {
    /// Refuses a part on which a space of `degree` would be too large, before making it.
    fn part(
        ranks: &Ranks,
        topology: Topology,
        counts: &[usize],
        degree: usize,
        map: &dyn Fn([f64; 3]) -> [f64; 3],
    ) -> Result<Mesh> {
        let dim = topology.dim();
        if counts.len() != dim || counts.contains(&0) {
            let counts = counts.to_vec();
            return Err(MeshError::BoxCounts { topology, counts }.into());
        }
        let whole = std::array::from_fn(|k| counts.get(k).map_or(1, |&count| count));
        let (first, cubes) = brick(whole, ranks);
        limit::check_size([(topology, num_cells(topology, &cubes))], degree)?;
        // A rank with no cubes makes one, and keeps none of it.
        let is_empty = cubes.contains(&0);
        let (first, cubes) = if is_empty { ([0; 3], [1; 3]) } else { (first, cubes) };
        let vertices = std::array::from_fn(|k| cubes[k] + usize::from(k < dim));
        let grid = Self { topology, cubes, vertices, first, whole };
        let mesh = grid.mesh(map)?;
        if ranks.size() == 1 {
            return Ok(mesh);
        }
        mesh.select(ranks, &|_| !is_empty, &|vertex| grid.shared_number(vertex as usize))
    }

    /// A vertex's number in the whole box, if it lies on a cut.
    fn shared_number(&self, vertex: usize) -> Option<u64> {
        let [ni, nj, nk] = self.vertices;
        let own = [vertex % ni, vertex / ni % nj, vertex / (ni * nj)];
        let [i, j, k] = std::array::from_fn(|k| (self.first[k] + own[k]) as u64);
        let is_on_cut = (0..self.topology.dim())
            .any(|axis| (0..2).any(|end| own[axis] == end * self.cubes[axis] && !self.reaches(axis, end)));
        // The centres of the cubes come after the grid.
        (is_on_cut && own[2] < nk).then(|| i + (self.whole[0] as u64 + 1) * (j + (self.whole[1] as u64 + 1) * k))
    }

    /// Whether the brick touches the side of the box on which coordinate `axis` is `end`.
    fn reaches(&self, axis: usize, end: usize) -> bool {
        self.first[axis] + end * self.cubes[axis] == end * self.whole[axis]
    }

    fn mesh(&self, map: &dyn Fn([f64; 3]) -> [f64; 3]) -> Result<Mesh> {
        let dim = self.topology.dim();
        let vertices = Arc::new(self.number_vertices()?);
        let mut coordinates = memory::with_capacity(vertices.num_nodes * dim)?;
        let mut add = |position: Position, shift: f64| {
            let steps = |k: usize| (self.first[k] + position[k]) as f64 + shift;
            coordinates.extend_from_slice(&map(std::array::from_fn(|k| steps(k) / self.whole[k] as f64))[..dim]);
        };
        positions(self.vertices).for_each(|position| add(position, 0.0));
        positions(self.cubes).take(self.num_centres()).for_each(|position| add(position, 0.5));
        let sides: Vec<_> = (0..2 * dim).map(|side| self.side(side / 2, side % 2)).collect();
        let names = ["x0", "x1", "y0", "y1", "z0", "z1"];
        let group = |((members, name), tag): ((Vec<Member>, &str), u32)| Group {
            tag,
            name: Some(name.into()),
            region: Region::new(&vertices, dim - 1, members),
            stray: None,
        };
        let link = |axis: usize| {
            let regions = [0, 1].map(|end| Region::new(&vertices, dim - 1, sides[2 * axis + end].clone()));
            let name = format!("the sides {} and {}", names[2 * axis], names[2 * axis + 1]);
            Link::new(name, regions, self.opposite_vertices(axis, map)).along(axis)
        };
        Ok(Mesh {
            periodicity: Periodicity::new((0..dim).map(link).collect()),
            geometry: Arc::new(Geometry::new(&vertices, dim, coordinates)?),
            boundary: Region::new(&vertices, dim - 1, sides.concat()),
            groups: sides.into_iter().zip(names).zip(1..).map(group).collect(),
            given_places: self.given_places()?.into(),
            vertices,
            part: None,
        })
    }

    /// The numbers of the cells in the whole box; none if the brick is all of it.
    fn given_places(&self) -> Result<Vec<u64>> {
        let count = if self.cubes == self.whole { 0 } else { cells_of_cube(self.topology).len() };
        let mut places = memory::with_capacity(count * self.cubes.iter().product::<usize>())?;
        for position in positions(self.cubes).take_while(|_| count > 0) {
            let [i, j, k] = std::array::from_fn(|k| (self.first[k] + position[k]) as u64);
            let cube = i + self.whole[0] as u64 * (j + self.whole[1] as u64 * k);
            places.extend(cube * count as u64..(cube + 1) * count as u64);
        }
        Ok(places)
    }

    /// A few vertices from all over the whole box's side at the start of `axis`, each with the one across from it.
    fn opposite_vertices(&self, axis: usize, map: &dyn Fn([f64; 3]) -> [f64; 3]) -> Vec<[[f64; 3]; 2]> {
        const STEPS: usize = 5;
        let dim = self.topology.dim();
        let pair = |steps: Position| {
            let along =
                |k: usize| (self.whole[k] as u128 * steps[k] as u128 / STEPS as u128) as f64 / self.whole[k] as f64;
            [0.0, 1.0].map(|end| padded(&map(std::array::from_fn(|k| if k == axis { end } else { along(k) }))[..dim]))
        };
        positions(std::array::from_fn(|k| if k < dim && k != axis { STEPS + 1 } else { 1 })).map(pair).collect()
    }

    fn num_centres(&self) -> usize {
        if self.topology == Topology::Pyramid { self.cubes.iter().product() } else { 0 }
    }

    fn number_vertices(&self) -> Result<Numbering> {
        let number = |[i, j, k]: Position| (i + self.vertices[0] * (j + self.vertices[1] * k)) as u32;
        let (cube, in_grid) = (cell::lattice(Topology::Hex, 1), self.vertices.iter().product::<usize>());
        let corners = cells_of_cube(self.topology).concat();
        let steps: Vec<_> = corners.iter().map(|&corner| (corner != CENTRE).then(|| number(cube[corner]))).collect();
        let mut offsets = memory::with_capacity(self.cubes.iter().product::<usize>() * steps.len())?;
        positions(self.cubes).map(number).zip(in_grid..).for_each(|(first, centre)| {
            offsets.extend(steps.iter().map(|step| step.map_or(centre as u32, |step| first + step)));
        });
        Numbering::new(1, in_grid + self.num_centres(), vec![(self.topology, offsets)])
    }

    /// The facets on which coordinate `axis` is `end`, 0 or 1.
    fn side(&self, axis: usize, end: usize) -> Vec<Member> {
        let cells = cells_of_cube(self.topology);
        let facets = cell::entities(self.topology, self.topology.dim() - 1);
        let mut layer = self.cubes;
        layer[axis] = usize::from(self.reaches(axis, end));
        let mut members = Vec::new();
        for mut position in positions(layer) {
            position[axis] = end * (self.cubes[axis] - 1);
            let cube = position[0] + self.cubes[0] * (position[1] + self.cubes[1] * position[2]);
            for (cell, corners) in (cube * cells.len()..).zip(cells) {
                for (entity, facet) in (0..).zip(facets) {
                    if facet.iter().all(|&corner| corners[corner] != CENTRE && corners[corner] >> axis & 1 == end) {
                        members.push(Member { block: 0, cell: cell as u32, entity });
                    }
                }
            }
        }
        members
    }
}
