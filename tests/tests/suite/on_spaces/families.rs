//! Fields on joined and discontinuous spaces.

use ceed_dsl::prelude::*;

use super::{Mass, Swap, assert_close, interpolate, mass_between, mixed};

/// `∫ v p + q u` for polynomials that differ in each place of the two vectors.
pub fn check_joined(mesh: &Mesh, device: &Device) {
    let [a, b] = Space::joined([1, 1].map(|degree| Space::new(mesh, degree, 1).unwrap())).unwrap();
    let [c, d] = Space::joined([Space::new(mesh, 2, 1).unwrap(), Space::discontinuous(mesh, 1, 1).unwrap()]).unwrap();
    let mut trial = interpolate(&a, device, |[x, ..]| x);
    trial.axpy(1.0, &interpolate(&b, device, |_| 2.0)).unwrap();
    let mut test = interpolate(&c, device, |[_, y, _]| y * y);
    test.axpy(1.0, &interpolate(&d, device, |[_, y, _]| y)).unwrap();
    let mut swap = Swap { a, b, c, d }.on(&mesh.cells(), device).unwrap();
    let integral =
        |sum: &Composite| mesh.ranks().sum([sum.applied_to(&trial).unwrap().dot(&test).unwrap()]).unwrap()[0];
    assert_close(integral(&swap), 2.0 / 3.0 + 1.0 / 4.0);
    swap.update(|bindings| std::mem::swap(&mut bindings.a, &mut bindings.b)).unwrap();
    assert_close(integral(&swap), 1.0 / 6.0 + 1.0);
}

#[test]
fn inputs_and_outputs_on_joined_spaces_share_their_vectors() {
    check_joined(&mixed(), &Device::cpu());
}

#[test]
fn data_of_degree_0_is_one_value_for_each_cell() {
    let (device, mesh) = (Device::cpu(), mixed());
    let (space, weights) = (Space::new(&mesh, 2, 1).unwrap(), Space::discontinuous(&mesh, 0, 1).unwrap());
    let mut k = vec![1.0; mesh.num_cells()];
    weights.dofs_on(&mesh.cell_group("2").unwrap()).unwrap().into_iter().for_each(|cell| k[cell] = 10.0);
    let mass = Mass { weights, k: Vector::from_slice(&device, &k).unwrap(), ..mass_between(&space, &space, &device) };
    let load = mass.on(&mesh.cells(), &device).unwrap().applied_to(&interpolate(&space, &device, |[_, y, _]| y * y));
    assert_close(load.unwrap().sum().unwrap(), (0.4 + 6.0) / 3.0);
}
