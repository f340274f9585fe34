//! A small mesh of lines with known integrals, for tests of behaviour more than of numerics.

use ceed_dsl::prelude::*;

/// Elements of degree 2 and length 2, whose reference space is therefore the physical one.
pub struct Lines {
    pub dofs: Restriction,
    pub shape: Basis,
    pub nodes: Restriction,
    pub map: Basis,
    pub x: Vector,
}

pub const POINTS: usize = 3;

pub fn chain(num_elem: usize, degree: usize, num_comp: usize) -> Restriction {
    let offsets: Vec<_> =
        (0..num_elem).flat_map(|elem| (0..=degree).map(move |node| (elem * degree + node) as u32)).collect();
    Restriction::from_offsets(degree + 1, num_comp, num_elem * degree + 1, Components::Interleaved, &offsets).unwrap()
}

pub fn lines(device: &Device, num_elem: usize) -> Lines {
    let rule = Rule::gauss(1, POINTS).unwrap();
    Lines {
        dofs: chain(num_elem, 2, 1),
        shape: Basis::lagrange(2, &rule).unwrap(),
        nodes: chain(num_elem, 1, 1),
        map: Basis::lagrange(1, &rule).unwrap(),
        x: from_fn(device, num_elem + 1, |n| 2.0 * n),
    }
}

pub fn from_fn(device: &Device, len: usize, entry: impl Fn(f64) -> f64) -> Vector {
    let entries: Vec<_> = (0..len).map(|n| entry(n as f64)).collect();
    Vector::from_slice(device, &entries).unwrap()
}

/// A mass matrix with a factor at each point and a constant one, which also records `u`.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(density),
    store(seen),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn weighted(
    #[interp(u)] u: f64,
    #[value(density)] density: f64,
    #[param] scale: f64,
    #[value(seen)] seen: &mut f64,
    #[interp(v)] v: &mut f64,
) {
    *seen = u;
    *v = scale * density * u;
}

/// With unit density and scale, at `num_points` points in all.
pub fn unit_mass(device: &Device, num_elem: usize, num_points: usize) -> Weighted {
    let Lines { dofs, shape, nodes, map, x } = lines(device, num_elem);
    let density = from_fn(device, num_points, |_| 1.0);
    Weighted { dofs, shape, nodes, map, x, density, scale: 1.0, seen: Store::new() }
}
