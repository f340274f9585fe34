//! Meshes and spaces on the host, and helpers for the tests that use them.

mod arrays;
mod conformity;
mod damaged_files;
mod forms;
mod gmsh;
mod hybrid;
mod refinement;
mod spaces;
pub mod vtu;

use std::fmt::Display;

use ceed_dsl::prelude::*;
use ceed_dsl::{Error, Region};
use ceed_dsl_tests::data_path;

use crate::programs::mass::Mass;
use crate::programs::poisson::Diffusion;

/// Reads a file under `meshes/`.
pub fn read(name: &str) -> Mesh {
    Mesh::read_gmsh(data_path(&format!("meshes/{name}.msh"))).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Version 2.2 text, from lines of `x y z` and of `type group nodes…`. Tags count from 1.
fn file(nodes: &[impl Display], elements: &[impl AsRef<str>]) -> String {
    let mut text = format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", nodes.len());
    text.extend((1..).zip(nodes).map(|(tag, node)| format!("{tag} {node}\n")));
    text += &format!("$EndNodes\n$Elements\n{}\n", elements.len());
    text.extend(
        (1..).zip(elements).map(|(tag, element)| format!("{tag} {}\n", element.as_ref().replacen(' ', " 1 ", 1))),
    );
    text + "$EndElements\n"
}

fn parse(text: &str) -> ceed_dsl::Result<Mesh> {
    Mesh::from_gmsh(text.as_bytes())
}

/// Each call failed, with a message that holds the text beside it.
#[track_caller]
pub fn assert_refusals<'a>(cases: impl IntoIterator<Item = (Option<Error>, &'a str)>) {
    for (error, text) in cases {
        let message = error.map_or("no error".into(), |error| error.to_string());
        assert!(message.contains(text), "expected {text:?} in {message:?}");
    }
}

#[track_caller]
pub fn assert_near(got: f64, expected: f64, tolerance: f64, what: impl Display) {
    assert!((got - expected).abs() <= tolerance * expected.abs(), "{what}: {got} is not {expected}");
}

/// The mesh is a unit box whose group 2 is its two ends along `axis`, so `-Δu = 1` gives a parabola.
#[track_caller]
fn assert_solves_between_walls(mesh: &Mesh, axis: usize) {
    assert_near(integrals(mesh, &mesh.cells()).measure, 1.0, 1e-11, "the measure");
    let error = match mesh.space_dim() {
        1 => error_between_walls::<1>,
        2 => error_between_walls::<2>,
        _ => error_between_walls::<3>,
    }(mesh, 2, &|x| x[axis] * (1.0 - x[axis]) / 2.0);
    assert!(error < 1e-9, "{mesh:?}: an error of {error}");
}

/// The L2 error in solving `-Δu = 1` with `u = 0` on group 2.
fn error_between_walls<const D: usize>(mesh: &Mesh, degree: usize, exact: &(dyn Fn([f64; 3]) -> f64 + Sync)) -> f64 {
    let (device, space) = (Device::cpu(), Space::new(mesh, degree, 1).unwrap());
    let stiffness = Diffusion::<D> { s: space.clone() }.on(&mesh.cells(), &device).unwrap();
    let ones = Vector::from_slice(&device, &vec![1.0; space.num_dofs()]).unwrap();
    let load = Mass { s: space.clone() }.on(&mesh.cells(), &device).unwrap().applied_to(&ones).unwrap();
    let fixed = space.dofs_on(&mesh.boundary_group("2").unwrap()).unwrap();
    let walls = Dirichlet::zero(&device, space.num_dofs(), &fixed).unwrap();
    let mut u = Vector::zeros(&device, space.num_dofs()).unwrap();
    Cg::new(&stiffness).dirichlet(&walls).solve(&load, &mut u).unwrap();
    space.l2_error(&u.to_vec().unwrap(), |x| [exact(x)]).unwrap()
}

/// A region's measure, and the integral of `x·n` where it has a normal.
struct Integrals {
    measure: f64,
    flux: f64,
}

/// Integrates with whole tables, sharing no code with the library's own evaluation.
fn integrals(mesh: &Mesh, region: &Region) -> Integrals {
    let has_quadrilaterals = |shape| !matches!(shape, Topology::Triangle | Topology::Tet);
    // The measure of a curve or a surface has a square root, unless it is straight.
    let is_polynomial = region.dim() == mesh.space_dim()
        || (mesh.geometry_degree() == 1
            && !mesh.topologies().any(|shape| has_quadrilaterals(shape) && region.dim() == 2));
    let order = if is_polynomial { mesh.dim() * mesh.geometry_degree() } else { 20 };
    let space = Space::new(mesh, 1, 1).unwrap().with_quadrature(Quadrature::Order(order)).unwrap();
    let mut sums = Integrals { measure: 0.0, flux: 0.0 };
    for Elements { nodes, map, .. } in space.elements(region).unwrap() {
        let rule = map.rule();
        let scattered = Rule::from_points(rule.topology(), rule.points(), rule.weights()).unwrap();
        let map = Basis::lagrange(mesh.geometry_degree(), &scattered).unwrap();
        for e in 0..nodes.num_elem() {
            let column = |c| (0..nodes.elem_size()).map(|i| mesh.coordinates()[nodes.index(e, i, c)]).collect();
            let mut columns: Vec<Vec<f64>> = (0..mesh.space_dim()).map(column).collect();
            columns.resize(3, Vec::new());
            let apply = |table: &[f64], row: usize| -> [f64; 3] {
                let row = &table[row * nodes.elem_size()..];
                std::array::from_fn(|c| row.iter().zip(&columns[c]).map(|(a, b)| a * b).sum())
            };
            for (q, weight) in rule.weights().iter().enumerate() {
                let tangent = |k| apply(map.derivative_table(), k * rule.num_points() + q);
                let a = tangent(0);
                let normal = match rule.dim() {
                    1 => [a[1], -a[0], a[2]],
                    _ => {
                        let b = tangent(1);
                        [1, 2, 0].map(|k| a[k] * b[(k + 1) % 3] - a[(k + 1) % 3] * b[k])
                    }
                };
                let along = |v: [f64; 3]| (0..3).map(|k| normal[k] * v[k]).sum::<f64>();
                // Signed wherever there is a sign, so that a left-handed cell shows.
                sums.measure += weight
                    * match (rule.dim(), mesh.space_dim()) {
                        (3, _) => along(tangent(2)),
                        (2, 2) => normal[2],
                        (1, 1) => a[0],
                        _ => along(normal).sqrt(),
                    };
                sums.flux += weight * along(apply(map.value_table(), q));
            }
        }
    }
    sums
}
