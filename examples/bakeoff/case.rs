//! One bake-off problem at one degree, as plain arrays that both libraries are given.

use anyhow::{Context, Result, ensure};
use ceed_dsl::{Basis, Rule};

/// How far a vertex may move along each axis, in cell widths. No cell can fold at this distance.
const JITTER: f64 = 0.15;

/// BP1 to BP6.
#[derive(Clone, Copy)]
pub struct Problem(pub u8);

impl Problem {
    pub fn is_mass(self) -> bool {
        self.0 <= 2
    }

    /// Whether the rule's points are the basis's nodes.
    pub fn is_collocated(self) -> bool {
        self.0 >= 5
    }

    pub fn num_comp(self) -> usize {
        if self.0.is_multiple_of(2) { 3 } else { 1 }
    }

    /// The reals of geometry that are stored at each point.
    pub fn stored_len(self) -> usize {
        if self.is_mass() { 1 } else { 6 }
    }

    /// The rule's points in each direction.
    pub fn points_1d(self, degree: usize) -> usize {
        degree.saturating_add(if self.is_collocated() { 1 } else { 2 })
    }

    /// The basis of the unknowns at `degree`, on this problem's rule.
    pub fn basis(self, degree: usize) -> Result<Basis> {
        let rule = if self.is_collocated() {
            Rule::lobatto
        } else {
            Rule::gauss
        };
        let basis = rule(3, self.points_1d(degree)).and_then(|rule| Basis::lagrange(degree, &rule));
        basis.with_context(|| format!("--degree {degree}"))
    }
}

/// Nodes of a box of hexahedra, numbered with x fastest.
pub struct Numbering {
    pub elem_size: usize,
    pub num_nodes: usize,
    pub offsets: Vec<u32>,
}

pub struct Case {
    pub problem: Problem,
    pub degree: usize,
    pub num_elem: usize,
    pub nodes: Numbering,
    pub vertices: Numbering,
    /// `[axis][vertex]`
    pub coordinates: Vec<f64>,
    /// `[component][node]`
    pub input: Vec<f64>,
}

impl Case {
    pub fn check_size(dofs: usize) -> Result<()> {
        // libCEED's offsets are signed, and the box may come out a little larger than was asked.
        const MAX_DOFS: usize = 2_000_000_000;
        ensure!(
            dofs <= MAX_DOFS,
            "--dofs is {dofs}, and the limit is {MAX_DOFS}"
        );
        Ok(())
    }

    /// A case with about `dofs` unknowns, the same in every run.
    pub fn new(problem: Problem, degree: usize, dofs: usize) -> Result<Self> {
        let cells = cell_counts(degree, dofs / problem.num_comp());
        let (nodes, vertices) = (Numbering::new(cells, degree)?, Numbering::new(cells, 1)?);

        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = || 2.0 * random.f64() - 1.0;
        let mut coordinates = room_for(3 * vertices.num_nodes)?;
        let mut stride = 1;
        for count in cells {
            let place = |vertex| (vertex / stride % (count + 1)) as f64 + JITTER * noise();
            coordinates.extend((0..vertices.num_nodes).map(place).map(|x| x / count as f64));
            stride *= count + 1;
        }
        let dofs = problem.num_comp() * nodes.num_nodes;
        let mut input = room_for(dofs)?;
        input.resize_with(dofs, noise);
        let num_elem = cells.iter().product();
        Ok(Self {
            problem,
            degree,
            num_elem,
            nodes,
            vertices,
            coordinates,
            input,
        })
    }

    pub fn dofs(&self) -> usize {
        self.input.len()
    }

    pub fn num_points(&self) -> usize {
        self.problem.points_1d(self.degree).pow(3)
    }

    /// The reals of stored geometry.
    pub fn stored_len(&self) -> usize {
        self.num_elem * self.num_points() * self.problem.stored_len()
    }

    /// What crosses memory if the stored geometry, the offsets, `u` and `v` each do so once.
    pub fn least_bytes(&self) -> usize {
        (self.stored_len() + 2 * self.dofs()) * size_of::<f64>() + size_of_val(&*self.nodes.offsets)
    }
}

/// The cells along each side of a box that is nearly a cube, with nearly `num_nodes` nodes.
fn cell_counts(degree: usize, num_nodes: usize) -> [usize; 3] {
    let mut left = num_nodes as f64;
    [3.0, 2.0, 1.0].map(|sides_left: f64| {
        let cells = ((left.powf(1.0 / sides_left) - 1.0) / degree as f64)
            .round()
            .max(1.0);
        left /= cells * degree as f64 + 1.0;
        cells as usize
    })
}

impl Numbering {
    fn new(cells: [usize; 3], degree: usize) -> Result<Self> {
        let [nx, ny, nz] = cells.map(|count| count * degree + 1);
        let node = |[x, y, z]: [usize; 3]| (x + nx * (y + ny * z)) as u32;
        let within: Vec<_> = lattice([degree + 1; 3]).map(node).collect();
        let mut offsets = room_for(cells.iter().product::<usize>() * within.len())?;
        for cell in lattice(cells) {
            let first = node(cell.map(|index| index * degree));
            offsets.extend(within.iter().map(|offset| first + offset));
        }
        Ok(Self {
            elem_size: within.len(),
            num_nodes: nx * ny * nz,
            offsets,
        })
    }
}

fn lattice([nx, ny, nz]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..nz).flat_map(move |z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])))
}

fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    let outcome = room.try_reserve_exact(len);
    outcome.with_context(|| {
        format!(
            "out of memory: cannot allocate {} bytes",
            len * size_of::<T>()
        )
    })?;
    Ok(room)
}
