//! Regions of facets, and what each visit finds on the other side.

mod listed;
mod neighbours;
mod ranks;
mod regions;

use ceed_dsl::prelude::*;
use ceed_dsl::{Region, Result};
use ceed_dsl_tests::data_path;

/// The jump at each point.
#[operator(input(u, space = s), output(jump))]
fn jumps<const N: usize>(
    #[interp(u)] u: SVector<N>,
    #[interp(u, outer)] u_outer: SVector<N>,
    #[value(jump)] jump: &mut SVector<N>,
) {
    *jump = u - u_outer;
}

/// How far two cells differ in their gradients and their normals, and in a place and a side that are given at the points.
#[operator(input(u, space = s), data(place), data(given), output(misses), store(sides))]
fn mismatch<const D: usize>(
    #[grad(u)] du: SVector<D>,
    #[grad(u, outer)] du_outer: SVector<D>,
    #[normal] n: SVector<D>,
    #[normal(outer)] n_outer: SVector<D>,
    #[position] x: SVector<D>,
    #[value(place)] place: SVector<D>,
    #[value(place, outer)] place_outer: SVector<D>,
    #[value(given, outer)] side_outer: f64,
    #[side] side: f64,
    #[value(misses)] misses: &mut [f64; 5],
    #[value(sides)] sides: &mut f64,
) {
    *misses =
        [(du - du_outer).norm(), (n + n_outer).norm(), (x - place).norm(), (x - place_outer).norm(), side + side_outer];
    *sides = side;
}

/// A linear flux of vectors, with no symmetry.
#[operator(input(u, space = s), output(v, space = s))]
fn vector_flux<const D: usize>(
    #[interp(u)] u: SVector<D>,
    #[interp(u, outer)] u_outer: SVector<D>,
    #[normal] n: SVector<D>,
    #[interp(v)] v: &mut SVector<D>,
) {
    *v = u - 0.3 * u_outer + u_outer.dot(n) * n;
}

/// Their cells meet in many ways.
fn shuffled(name: &str) -> Mesh {
    Mesh::read_gmsh(data_path(&format!("spaces/{name}.msh"))).unwrap()
}

/// A quarter turn about the z axis takes one side to the next.
fn quadrant(topology: Topology, counts: &[usize]) -> Mesh {
    Mesh::unit_box(topology, counts).unwrap().periodic_between("y0", "x0", |[x, y, z]| [-y, x, z]).unwrap()
}

fn interpolated<const N: usize>(space: &Space, function: impl Fn([f64; 3]) -> [f64; N] + Sync) -> Vector {
    Vector::from_slice(&Device::cpu(), &space.interpolate(function).unwrap()).unwrap()
}

fn largest(vector: &Vector) -> f64 {
    vector.to_vec().unwrap().into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The largest of each of [`Mismatch`]'s misses for a linear function, and the sides.
fn mismatches<const D: usize>(space: &Space, region: &Region, device: &Device) -> Result<(f64, Vector)> {
    let place = space.at_points(region, device, |x| -> [f64; D] { std::array::from_fn(|k| x[k]) })?;
    let (given, sides) = (space.at_points(region, device, |_| [0.0])?, Store::new());
    let mut mismatch = Mismatch::<D> { s: space.clone(), place, given, sides: sides.clone() }.on(region, device)?;
    let u = Vector::from_slice(device, &space.interpolate(|[x, y, z]| [x - 2.0 * y + 0.7 * z])?)?;
    mismatch.applied_to(&u)?;
    let sides = sides.get().unwrap();
    mismatch.update(|bindings| bindings.given = sides.clone())?;
    Ok((largest(&mismatch.applied_to(&u)?), sides))
}
