//! Locating points, and what is built on that: probes, point loads, transfer between meshes and operators.

mod failures;
mod locating;
mod operators;
mod ranks;
mod transfer;
mod values;

use ceed_dsl::prelude::*;
use ceed_dsl::{Location, Locations, Outside, PointLocator, Probes};
use ceed_dsl_tests::data_path;
use fastrand::Rng;

const SHAPES: [Topology; 7] = {
    use Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
    [Line, Quad, Triangle, Hex, Tet, Prism, Pyramid]
};

/// A cell, and reference coordinates in it.
type InCell = (usize, Vec<f64>);

fn read(path: &str) -> Mesh {
    Mesh::read_gmsh(data_path(&format!("{path}.msh"))).unwrap()
}

fn unit_box(topology: Topology, side: usize) -> Mesh {
    Mesh::unit_box(topology, &vec![side; topology.dim()]).unwrap()
}

fn bend([x, y, z]: [f64; 3]) -> [f64; 3] {
    [x + 0.1 * (2.0 * y + z + x).sin(), y + 0.1 * (2.0 * x - z).cos(), z + 0.1 * (x + 2.0 * y).sin()]
}

fn corners(topology: Topology) -> Vec<Vec<f64>> {
    let linear = Basis::lagrange(1, &one_point(topology)).unwrap();
    linear.nodes().unwrap().chunks(topology.dim()).map(<[f64]>::to_vec).collect()
}

/// Random places inside the reference cell, `[point][k]`.
fn inside(topology: Topology, count: usize) -> Vec<f64> {
    let (corners, mut rng) = (corners(topology), Rng::with_seed(7));
    let mut place = |_| {
        let weights: Vec<_> = corners.iter().map(|_| 1e-3 + rng.f64().powi(6)).collect();
        let mean = |k| corners.iter().zip(&weights).map(|(corner, w): (&Vec<f64>, _)| w * corner[k]).sum::<f64>();
        (0..topology.dim()).map(|k| mean(k) / weights.iter().sum::<f64>()).collect::<Vec<_>>()
    };
    (0..count).flat_map(&mut place).collect()
}

/// Its corners, and a place on the line between each two.
fn on_sides(topology: Topology) -> Vec<f64> {
    let corners = corners(topology);
    let pairs = (0..corners.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
    pairs.flat_map(|(a, b)| corners[a].iter().zip(&corners[b]).map(|(a, b)| 0.25 * a + 0.75 * b)).collect()
}

/// The forward map of a mesh, from the tables of its Lagrange basis.
struct Map {
    mesh: Mesh,
    /// Each cell's shape, and the positions of its nodes.
    cells: Vec<(Topology, Vec<[f64; 3]>)>,
}

impl Map {
    fn of(mesh: &Mesh) -> Self {
        let mut cells = Vec::new();
        for Elements { nodes, map, .. } in Space::new(mesh, 1, 1).unwrap().elements(&mesh.cells()).unwrap() {
            let entry =
                |cell, node, k| if k < mesh.space_dim() { mesh.coordinates()[nodes.index(cell, node, k)] } else { 0.0 };
            let of_cell = |cell| (0..nodes.elem_size()).map(|node| [0, 1, 2].map(|k| entry(cell, node, k))).collect();
            cells.extend((0..nodes.num_elem()).map(|cell| (map.rule().topology(), of_cell(cell))));
        }
        Self { mesh: mesh.clone(), cells }
    }

    fn basis(&self, topology: Topology, places: &[f64]) -> Basis {
        let rule = Rule::from_points(topology, places, &vec![1.0; places.len() / topology.dim()]).unwrap();
        Basis::lagrange(self.mesh.geometry_degree(), &rule).unwrap()
    }

    fn position(&self, cell: usize, row: &[f64]) -> [f64; 3] {
        let nodes = &self.cells[cell].1;
        [0, 1, 2].map(|k| nodes[0][k] + nodes.iter().zip(row).map(|(node, x)| x * (node[k] - nodes[0][k])).sum::<f64>())
    }

    /// The same `places` in every cell: where each lies in space, and in its cell.
    fn spread(&self, places: impl Fn(Topology) -> Vec<f64>) -> (Vec<[f64; 3]>, Vec<InCell>) {
        let mut all = (Vec::new(), Vec::new());
        for topology in self.mesh.topologies() {
            let places = places(topology);
            let basis = self.basis(topology, &places);
            for cell in (0..self.cells.len()).filter(|&cell| self.cells[cell].0 == topology) {
                for (row, place) in basis.value_table().chunks(basis.num_nodes()).zip(places.chunks(topology.dim())) {
                    all.0.push(self.position(cell, row));
                    all.1.push((cell, place.to_vec()));
                }
            }
        }
        all
    }

    /// Where some locations lie.
    fn positions(&self, locations: &Locations) -> Vec<[f64; 3]> {
        let found: Vec<Location> = locations.as_slice().iter().map(|found| found.expect("it is found")).collect();
        let mut positions = vec![[0.0; 3]; found.len()];
        for topology in self.mesh.topologies() {
            let numbers: Vec<_> = (0..found.len()).filter(|&n| found[n].topology() == topology).collect();
            for numbers in numbers.chunks(1000) {
                let basis = self
                    .basis(topology, &numbers.iter().flat_map(|&n| found[n].reference()).copied().collect::<Vec<_>>());
                for (&n, row) in numbers.iter().zip(basis.value_table().chunks(basis.num_nodes())) {
                    positions[n] = self.position(found[n].cell(), row);
                }
            }
        }
        positions
    }
}

fn locate(mesh: &Mesh, points: &[[f64; 3]]) -> Locations {
    PointLocator::new(mesh).unwrap().locate(points).unwrap()
}

fn probes(space: &Space, locations: &Locations, device: &Device) -> Probes {
    Probes::new(space, locations, Outside::Refuse, device).unwrap()
}

fn random(len: usize) -> Vec<f64> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| rng.f64() - 0.5).collect()
}

fn vector(device: &Device, values: &[f64]) -> Vector {
    Vector::from_slice(device, values).unwrap()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64, what: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    for (n, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{what:?}: entry {n} is {found}, not {expected}");
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: ceed_dsl::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn one_point(topology: Topology) -> Rule {
    Rule::from_points(topology, &[0.0; 3][..topology.dim()], &[1.0]).unwrap()
}
