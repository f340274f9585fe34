//! One problem at one degree, as plain arrays that both libraries are given.

use anyhow::{Result, ensure};
use ceed_dsl::{Basis, ElementBlock, Elements, Mesh, Precision, Quadrature, Restriction, Space, Topology};
use ceed_dsl_examples::{room_for, tabulate};

use super::problem::{Other, POINTS_IN_A_CELL, Problem};

/// How far a vertex may move along each axis, in cell widths. No cell can fold at this distance.
const JITTER: f64 = 0.15;
/// About the largest strain of the neo-Hookean solid.
const STRAIN: f64 = 0.05;

/// The nodes of each cell.
pub struct Numbering {
    pub elem_size: usize,
    pub num_nodes: usize,
    pub offsets: Vec<u32>,
}

pub struct Case {
    pub problem: Problem,
    pub degree: usize,
    pub shape: Basis,
    pub num_elem: usize,
    pub nodes: Numbering,
    /// The library's space, if that numbers the `nodes`, and its elements.
    pub space: Option<Space>,
    pub elements: Option<Elements>,
    pub vertices: Numbering,
    /// `[axis][vertex]`
    pub coordinates: Vec<f64>,
    /// `[component][node]`, but on a space `[node][component]`
    pub input: Vec<f64>,
    /// The displacement at which a Jacobian is taken, like `input`; otherwise empty.
    pub state: Vec<f64>,
    /// The reference coordinates of arbitrary points, `[elem][point][axis]`; otherwise empty.
    pub points: Vec<f64>,
}

impl Case {
    pub fn check_size(dofs: usize) -> Result<()> {
        // libCEED's offsets are signed, and the box may come out a little larger than was asked.
        const MAX_DOFS: usize = 2_000_000_000;
        ensure!(dofs <= MAX_DOFS, "--dofs is {dofs}, and the limit is {MAX_DOFS}");
        Ok(())
    }

    /// A case with about `dofs` unknowns, the same in every run.
    pub fn new(problem: Problem, degree: usize, dofs: usize) -> Result<Self> {
        Self::with_cells(problem, degree, dofs, false)
    }

    /// Only the cells of vector and discontinuous elements can be turned.
    pub fn with_cells(problem: Problem, degree: usize, dofs: usize, are_turned: bool) -> Result<Self> {
        if let Some(shape) = problem.lagrange_cells() {
            return Self::on_distorted_box(problem, shape, degree, dofs);
        }
        let unknowns_per_node = if problem.has_vector_elements() { 3 } else { problem.num_comp() };
        let cells = match problem.is_discontinuous() {
            true => cell_counts(degree + 1, 0.0, dofs),
            false => cell_counts(degree, 1.0, dofs / unknowns_per_node),
        };
        let are_tets = problem == Problem::Other(Other::Tets);
        let mut vertices = Numbering::new(cells, 1, are_tets)?;
        if are_turned && problem.has_space() {
            vertices.turn_cells();
        }
        let num_elem = vertices.offsets.len() / vertices.elem_size;

        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |len: usize, size: f64| tabulate(len, |_| size * (2.0 * random.f64() - 1.0));
        let (mut coordinates, mut stride) = (noise(3 * vertices.num_nodes, JITTER)?, 1);
        for (axis, count) in coordinates.chunks_mut(vertices.num_nodes).zip(cells) {
            for (vertex, x) in axis.iter_mut().enumerate() {
                *x = (*x + (vertex / stride % (count + 1)) as f64) / count as f64;
            }
            stride *= count + 1;
        }
        let space = problem.has_space().then(|| space(problem, degree, &vertices, &coordinates)).transpose()?;
        let elements = space.as_ref().map(Space::cells).transpose()?;
        let nodes = match &elements {
            Some(elements) => Numbering::of(&elements.dofs)?,
            None => Numbering::new(cells, degree, are_tets)?,
        };
        let dofs = problem.num_comp() * nodes.num_nodes;
        let has_state = problem == Problem::Other(Other::NeoHookean);
        let closest_nodes = 1.0 / (cells[0] * degree * degree) as f64;
        Ok(Self {
            problem,
            degree,
            shape: problem.basis(degree)?,
            num_elem,
            nodes,
            space,
            elements,
            vertices,
            coordinates,
            input: noise(dofs, 1.0)?,
            state: noise(usize::from(has_state) * dofs, STRAIN * closest_nodes / 3.0)?,
            points: noise(usize::from(problem.is_at_points()) * num_elem * POINTS_IN_A_CELL * 3, 1.0)?,
        })
    }

    fn on_distorted_box(problem: Problem, shape: Topology, degree: usize, dofs: usize) -> Result<Self> {
        let mesh = Mesh::distorted_box(shape, degree, dofs / problem.num_comp())?;
        let space = Space::new(&mesh, degree, problem.num_comp())?;
        let elements = space.cells()?;
        let (vertices, positions) = (Numbering::of(&elements.nodes)?, mesh.coordinates());
        let mut random = fastrand::Rng::with_seed(1);
        Ok(Self {
            problem,
            degree,
            shape: elements.shape.clone(),
            num_elem: mesh.num_cells(),
            nodes: Numbering::of(&elements.dofs)?,
            coordinates: tabulate(positions.len(), |n| positions[n % vertices.num_nodes * 3 + n / vertices.num_nodes])?,
            vertices,
            input: tabulate(space.num_dofs(), |_| 2.0 * random.f64() - 1.0)?,
            space: Some(space),
            elements: Some(elements),
            state: Vec::new(),
            points: Vec::new(),
        })
    }

    pub fn dofs(&self) -> usize {
        self.input.len()
    }

    /// In one element.
    pub fn num_points(&self) -> usize {
        if self.problem.is_at_points() { POINTS_IN_A_CELL } else { self.shape.rule().num_points() }
    }

    /// The reals that are stored at all points.
    pub fn stored_len(&self) -> usize {
        self.num_elem * self.num_points() * self.problem.stored_len()
    }

    /// What crosses memory if the stored data, the points, the offsets, `u` and `v` each do so once.
    pub fn least_bytes(&self, precision: Precision) -> usize {
        let offsets = if self.problem.is_discontinuous() { 0 } else { size_of_val(&*self.nodes.offsets) };
        (self.stored_len() + self.points.len() + 2 * self.dofs()) * precision.bytes() + offsets
    }
}

fn space(problem: Problem, degree: usize, vertices: &Numbering, coordinates: &[f64]) -> Result<Space> {
    const ANTICLOCKWISE: [usize; 8] = [0, 1, 3, 2, 4, 5, 7, 6];
    let corners = tabulate(vertices.offsets.len(), |n| vertices.offsets[n / 8 * 8 + ANTICLOCKWISE[n % 8]] as usize)?;
    let positions = tabulate(coordinates.len(), |n| coordinates[n % 3 * vertices.num_nodes + n / 3])?;
    let mesh = Mesh::from_arrays(3, &positions, &[ElementBlock::new(Topology::Hex, &corners)])?;
    let space = match problem {
        Problem::Other(Other::CurlCurl) => Space::nedelec(&mesh, degree)?,
        Problem::Other(Other::Dg) => Space::discontinuous(&mesh, degree, 1)?,
        _ => Space::raviart_thomas(&mesh, degree)?,
    };
    Ok(space.with_quadrature(Quadrature::Gauss(problem.points_1d(degree)))?)
}

/// The cubes along each side of a box that is nearly a cube, with nearly `num_nodes` nodes. A line has `per_cell`
/// for each cube, and `more`.
fn cell_counts(per_cell: usize, more: f64, num_nodes: usize) -> [usize; 3] {
    let mut left = num_nodes as f64;
    [3.0, 2.0, 1.0].map(|sides_left: f64| {
        let cells = ((left.powf(1.0 / sides_left) - more) / per_cell as f64).round().max(1.0);
        left /= cells * per_cell as f64 + more;
        cells as usize
    })
}

/// The six right-handed tetrahedra of a cube: its corners that each has besides the first.
const TETS: [[usize; 3]; 6] = [[1, 3, 7], [3, 2, 7], [2, 6, 7], [6, 4, 7], [4, 5, 7], [5, 1, 7]];

impl Numbering {
    fn of(dofs: &Restriction) -> Result<Self> {
        let offsets = dofs.offsets().unwrap_or_default();
        Ok(Self {
            elem_size: dofs.elem_size(),
            num_nodes: dofs.l_size() / dofs.num_comp(),
            offsets: tabulate(offsets.len(), |n| offsets[n])?,
        })
    }

    /// Lists the vertices of each hexahedron in a random one of its 24 rotations.
    fn turn_cells(&mut self) {
        let mut random = fastrand::Rng::with_seed(2);
        for cell in self.offsets.as_chunks_mut::<8>().0 {
            for _ in 0..random.usize(8..16) {
                let from = random.usize(..3);
                let to = (from + 1) % 3;
                // A quarter turn takes `(a, b)` to `(b, -a)`.
                let turned = |corner: usize| {
                    let (a, b) = (corner >> from & 1, corner >> to & 1);
                    corner & !(1 << from | 1 << to) | b << from | (1 - a) << to
                };
                *cell = std::array::from_fn(|corner| cell[turned(corner)]);
            }
        }
    }

    /// The nodes of a box, numbered with x fastest.
    fn new(cubes: [usize; 3], degree: usize, are_tets: bool) -> Result<Self> {
        let [nx, ny, nz] = cubes.map(|count| count * degree + 1);
        let node = |[x, y, z]: [usize; 3]| (x + nx * (y + ny * z)) as u32;
        let in_tet = |corners: [usize; 3]| {
            let steps = lattice([degree + 1; 3]).filter(|steps| steps.iter().sum::<usize>() <= degree);
            steps.map(move |steps| [0, 1, 2].map(|axis| (0..3).map(|k| steps[k] * (corners[k] >> axis & 1)).sum()))
        };
        let (within, cells): (Vec<_>, _) = match are_tets {
            true => (TETS.into_iter().flat_map(in_tet).map(node).collect(), TETS.len()),
            false => (lattice([degree + 1; 3]).map(node).collect(), 1),
        };
        let mut offsets = room_for(cubes.iter().product::<usize>() * within.len())?;
        for cube in lattice(cubes) {
            let first = node(cube.map(|index| index * degree));
            offsets.extend(within.iter().map(|offset| first + offset));
        }
        Ok(Self { elem_size: within.len() / cells, num_nodes: nx * ny * nz, offsets })
    }
}

fn lattice([nx, ny, nz]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..nz).flat_map(move |z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])))
}
