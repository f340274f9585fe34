//! The facets of a cell that a region leaves out.

use ceed_dsl::prelude::*;
use ceed_dsl_tests::devices;

use super::{assert_same, host};

/// It is 1 inside the unit square. On the boundary it is NaN, and faults too if `reach` is 2.
#[operator(output(v, space = s), store(place))]
fn fails_on_the_boundary(
    #[position] x: SVector<2>,
    #[param] reach: usize,
    #[interp(v)] v: &mut f64,
    #[value(place)] place: &mut SVector<2>,
) {
    let is_on_boundary = x[0].min(x[1]).min(1.0 - x[0].max(x[1])) < 1e-9;
    *v = [1.0, f64::NAN][if is_on_boundary { reach } else { 0 }];
    *place = x;
}

#[test]
fn a_facet_that_is_left_out_neither_faults_nor_writes() {
    // Rows of three cells put the boundary into every lane.
    let mesh = Mesh::unit_box(Topology::Quad, &[3, 5]).unwrap();
    let (s, inside) = (Space::discontinuous(&mesh, 0, 1).unwrap(), mesh.interior_facets());
    let sides = |x: f64, width: f64| if x < width || x > 1.0 - width { 1.0 } else { 2.0 };
    let lengths = s.interpolate(|[x, y, _]| [sides(x, 1.0 / 3.0) / 5.0 + sides(y, 1.0 / 5.0) / 3.0]).unwrap();
    for device in Device::cpu_simd_levels(1).unwrap().into_iter().chain(devices()) {
        for reach in [1, 2] {
            let place = Store::new();
            let operator = FailsOnTheBoundary { s: s.clone(), reach, place: place.clone() };
            assert_same(&host(operator.on(&inside, &device).unwrap().evaluate()), &lengths, 1e-14);
            let positions = host(s.at_points(&inside, &device, |[x, y, _]| [x, y]));
            assert_same(&place.get().unwrap().to_vec().unwrap(), &positions, 1e-14);
        }
    }
    let on_boundary = FailsOnTheBoundary { s, reach: 2, place: Store::new() }.on(&mesh.boundary(), &Device::cpu());
    assert!(on_boundary.unwrap().evaluate().is_err());
}
