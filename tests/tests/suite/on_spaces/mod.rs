//! Operators whose fields are on spaces.

mod affine;
mod by_hand;
mod families;
mod point_values;
mod ranks;
mod refusals;
mod solves;

use ceed_dsl::prelude::*;

use crate::meshes::read;

/// `-div(kappa grad u)`
#[operator(input(u, space = dofs), output(v, space = dofs))]
fn diffusion(#[grad(u)] du: SVector<2>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<2>) {
    *dv = kappa * du;
}

/// `∫ v k u`, between three spaces.
#[operator(input(u, space = from), output(v, space = to), data(k, space = weights))]
fn mass(#[interp(u)] u: f64, #[interp(k)] k: f64, #[interp(v)] v: &mut f64) {
    *v = k * u;
}

/// The gradient at the points, and the position with it.
#[operator(input(u, space = s), output(slope), store(place, space = s))]
fn sample(
    #[grad(u)] du: SVector<2>,
    #[position] x: SVector<2>,
    #[value(slope)] slope: &mut SVector<2>,
    #[value(place)] place: &mut SVector<2>,
) {
    *slope = du;
    *place = x;
}

/// `∫ v a·b`, of two fields at the points.
#[operator(input(a), data(b), output(v, space = s))]
fn product(#[value(a)] a: SVector<2>, #[value(b)] b: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = a.dot(b);
}

/// A mixed problem.
#[operator(input(u, space = a), input(p, space = b), output(v, space = c), output(q, space = d))]
fn swap(#[interp(u)] u: f64, #[interp(p)] p: f64, #[interp(v)] v: &mut f64, #[interp(q)] q: &mut f64) {
    *v = p;
    *q = u;
}

/// The unit square in quadrilaterals and triangles, which are all affine.
fn mixed() -> Mesh {
    let nodes = "1 0 0 0\n2 0.4 0 0\n3 1 0 0\n4 0 0.5 0\n5 0.4 0.5 0\n6 1 0.5 0\n7 0 1 0\n8 0.4 1 0\n9 1 1 0";
    let cells = "1 3 1 1 1 2 5 4\n2 2 1 2 2 3 6\n3 2 1 2 6 5 2\n4 2 1 1 4 5 7\n5 2 1 1 8 7 5\n6 3 1 2 9 8 5 6";
    let text = format!(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n9\n{nodes}\n$EndNodes\n$Elements\n6\n{cells}\n$EndElements\n"
    );
    Mesh::from_gmsh(text.as_bytes()).unwrap()
}

/// Enough cells of both shapes for several batches of each.
fn plate() -> Mesh {
    read("generated/plate_mixed_o1")
}

fn interpolate(space: &Space, device: &Device, function: impl Fn([f64; 3]) -> f64) -> Vector {
    Vector::from_slice(device, &space.interpolate(|x| [function(x)]).unwrap()).unwrap()
}

fn mass_between(from: &Space, to: &Space, device: &Device) -> Mass {
    Mass { from: from.clone(), to: to.clone(), weights: to.clone(), k: interpolate(to, device, |_| 1.0) }
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected.abs().max(1.0), "{found} is not {expected}");
}

#[track_caller]
fn assert_same(found: &Vector, expected: &Vector) {
    assert_eq!(found.len(), expected.len());
    found.to_vec().unwrap().into_iter().zip(expected.to_vec().unwrap()).for_each(|(a, b)| assert_close(a, b));
}

#[track_caller]
fn assert_refused<T>(result: ceed_dsl::Result<T>, words: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message}");
}
