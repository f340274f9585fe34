//! Fields with no space, across the shapes of a region.

use ceed_dsl::prelude::*;
use ceed_dsl_tests::devices;

use super::{Product, Sample, assert_close, assert_refused, assert_same, interpolate, mixed, plate};

#[test]
fn values_are_in_the_regions_order_and_pass_between_operators() {
    let mesh = plate();
    let (cells, s) = (mesh.cells(), Space::new(&mesh, 2, 1).unwrap());
    // The positions, from the vertices and the rule alone.
    let mut positions = Vec::new();
    for Elements { nodes, map, .. } in s.elements(&cells).unwrap() {
        for elem in 0..nodes.num_elem() {
            for point in map.rule().points().chunks(2) {
                let [a, b] = [point[0], point[1]];
                let shares = match nodes.elem_size() {
                    3 => vec![1.0 - a - b, a, b],
                    _ => [(1.0 - a) * (1.0 - b), (1.0 + a) * (1.0 - b), (1.0 - a) * (1.0 + b), (1.0 + a) * (1.0 + b)]
                        .map(|share| share / 4.0)
                        .to_vec(),
                };
                let at = |k| {
                    shares.iter().enumerate().map(|(n, w)| w * mesh.coordinates()[nodes.index(elem, n, k)]).sum::<f64>()
                };
                positions.extend([0, 1].map(at));
            }
        }
    }
    for device in devices() {
        let (expected, place) = (Vector::from_slice(&device, &positions).unwrap(), Store::new());
        assert_same(&s.at_points(&cells, &device, |[x, y, _]| [x, y]).unwrap(), &expected);

        let sample = Sample { s: s.clone(), place: place.clone() }.on(&cells, &device).unwrap();
        let mut slope = expected.clone();
        sample.apply(&interpolate(&s, &device, |[x, y, _]| x * y), &mut slope).unwrap();
        assert_same(&place.get().unwrap(), &expected);
        assert_same(&slope, &s.at_points(&cells, &device, |[x, y, _]| [y, x]).unwrap());

        let stored = Product { s: s.clone(), b: place.get().unwrap() }.on(&cells, &device).unwrap();
        let from_host = Product { s: s.clone(), b: expected }.on(&cells, &device).unwrap();
        let plain = Vector::from_slice(&device, &slope.to_vec().unwrap()).unwrap();
        assert_same(&stored.applied_to(&slope).unwrap(), &from_host.applied_to(&plain).unwrap());
    }
}

#[test]
fn they_are_integrated_transposed_and_differentiated() {
    let (device, mesh) = (Device::cpu(), mixed());
    let (cells, s) = (mesh.cells(), Space::new(&mesh, 2, 1).unwrap());
    let at_points = |function: fn([f64; 3]) -> [f64; 2]| s.at_points(&cells, &device, function).unwrap();
    let (a, b) = (at_points(|[x, y, _]| [y, x]), at_points(|[x, _, _]| [x, 1.0]));
    let v = interpolate(&s, &device, |[_, y, _]| y);
    let product = Product { s: s.clone(), b: b.clone() }.on(&cells, &device).unwrap();
    // ∫ y (x y + x)
    let expected = 1.0 / 6.0 + 1.0 / 4.0;
    assert_close(product.applied_to(&a).unwrap().dot(&v).unwrap(), expected);
    assert_close(product.precompute().unwrap().applied_to(&a).unwrap().dot(&v).unwrap(), expected);
    assert_close(product.transpose().unwrap().applied_to(&v).unwrap().dot(&a).unwrap(), expected);
    let by_data = product.linearize_data("b", &a).unwrap();
    assert_close(by_data.transpose().unwrap().applied_to(&v).unwrap().dot(&b).unwrap(), expected);
}

#[test]
fn values_of_another_region_or_rule_are_refused() {
    let (device, mesh) = (Device::cpu(), mixed());
    let s = Space::new(&mesh, 2, 1).unwrap();
    // Each has one quadrilateral and two triangles.
    let [left, right] = ["1", "2"].map(|tag| mesh.cell_group(tag).unwrap());
    let ones = |space: &Space, region| space.at_points(region, &device, |_| [1.0, 1.0]).unwrap();
    let product = |b, region: &ceed_dsl::Region| Product { s: s.clone(), b }.on(region, &device);
    assert_eq!(ones(&s, &left).len(), ones(&s, &right).len());
    assert_refused(product(ones(&s, &left), &right), "field `b` are at the points of another region");
    let on_left = product(ones(&s, &left), &mesh.cell_group("1").unwrap()).unwrap();
    assert_close(on_left.applied_to(&ones(&s, &left)).unwrap().sum().unwrap(), 0.8);
    assert_refused(on_left.applied_to(&ones(&s, &right)), "field `a` are at the points of another region");
    assert_refused(
        product(ones(&Space::new(&mesh, 1, 1).unwrap(), &left), &left),
        "`b` are at the points of another rule",
    );
    let twin = mixed();
    let elsewhere = Space::new(&twin, 2, 1).unwrap().at_points(&twin.cells(), &device, |_| [1.0, 1.0]).unwrap();
    assert_refused(product(elsewhere, &mesh.cells()), "another region");

    let place = Store::new();
    let sample = |region| Sample { s: s.clone(), place: place.clone() }.on(region, &device);
    let on_left = sample(&left).unwrap();
    assert_refused(sample(&right), "field `place` are at the points of another region");
    let u = interpolate(&s, &device, |_| 0.0);
    assert_refused(on_left.apply_add(&u, &mut ones(&s, &right)), "field `slope` are at the points of another region");

    // As many points, in other places.
    let square = Mesh::unit_box(Topology::Quad, &[1, 1]).unwrap();
    let with = |rule| Space::new(&square, 1, 1).unwrap().with_quadrature(rule).unwrap();
    let b = with(Quadrature::Lobatto(2)).at_points(&square.cells(), &device, |_| [1.0, 1.0]).unwrap();
    assert_refused(Product { s: with(Quadrature::Gauss(2)), b }.on(&square.cells(), &device), "another rule");
}
