//! Cells and reference coordinates, against the forward map.

use std::f64::consts::PI;

use super::*;

/// Points inside come back to their own place, and those on sides to some place with their position.
fn assert_finds_its_points(mesh: &Mesh, [in_reference, in_space]: [f64; 2], what: impl std::fmt::Debug) {
    let (map, what) = (Map::of(mesh), (what, mesh));
    let (points, places) = map.spread(|topology| inside(topology, 12));
    for (found, (cell, place)) in locate(mesh, &points).as_slice().iter().zip(&places) {
        let found = found.unwrap_or_else(|| panic!("{what:?}: {place:?} in cell {cell} is not found"));
        assert_eq!((found.cell(), found.distance(), found.rank()), (*cell, 0.0, 0), "{what:?}");
        assert_near(found.reference(), place, in_reference, &what);
    }
    let (points, _) = map.spread(on_sides);
    let locations = locate(mesh, &points);
    assert_eq!(locations.outside().next(), None, "{what:?}");
    assert_near(map.positions(&locations).as_flattened(), points.as_flattened(), in_space, what);
}

#[test]
fn points_are_found_in_straight_and_curved_cells_of_every_shape() {
    for topology in SHAPES {
        for degree in [1, 2, 3] {
            assert_finds_its_points(&unit_box(topology, 2).mapped(degree, bend).unwrap(), [1e-12; 2], "bent");
        }
        let highest = unit_box(topology, 1).mapped(topology.max_degree(), bend).unwrap();
        assert_finds_its_points(&highest, [1e-10; 2], "bent");
    }
}

#[test]
fn points_are_found_in_mixed_meshes_surfaces_and_curves() {
    for path in [
        "spaces/tetrahedra_pyramids_hexahedra",
        "spaces/prisms_hexahedra",
        "spaces/triangles_quadrilaterals",
        "meshes/high-order/hybrid_o4",
        "meshes/high-order/sector_tet_o4",
        "meshes/generated/cylinder_hex_o2_27node",
        "meshes/generated/sphere_surface_quad_o2",
        "meshes/generated/sphere_surface_tri_o2",
        "meshes/forms/arc_v41",
        "meshes/forms/rod_v41",
    ] {
        assert_finds_its_points(&read(path), [1e-11; 2], path);
    }
}

#[test]
fn points_are_found_in_thin_sheared_tiny_and_distant_cells() {
    for topology in SHAPES {
        let check = |what: &str, tolerances, map: &dyn Fn([f64; 3]) -> [f64; 3]| {
            for degree in [1, 2] {
                let mesh = unit_box(topology, 2).mapped(degree, bend).unwrap().mapped(degree, map).unwrap();
                assert_finds_its_points(&mesh, tolerances, what);
            }
        };
        check("sheared", [1e-10; 2], &|[x, y, z]| [x + 30.0 * y, y + 3.0 * z, z]);
        check("thin and turned", [1e-9, 1e-11], &|[x, y, z]| [0.6 * x - 0.8e-4 * y, 0.8 * x + 0.6e-4 * y, z]);
        check("tiny", [1e-12, 1e-21], &|x| x.map(|x| 1e-9 * x));
        check("distant", [1e-6; 2], &|x| x.map(|x| 1e8 + x));
    }
}

#[test]
fn points_are_found_where_cells_bulge_beyond_their_nodes() {
    for topology in &SHAPES[1..] {
        for (degree, angle, thickness) in [(2, 0.6 * PI, 0.5), (3, 0.9 * PI, 0.5), (5, 0.9 * PI, 0.01)] {
            let arc = |[x, y, z]: [f64; 3]| {
                let (sin, cos) = (0.3 + angle * y).sin_cos();
                [(1.0 + thickness * x) * cos, (1.0 + thickness * x) * sin, z]
            };
            let counts = [1, if topology.is_tensor() { 1 } else { 3 }, 1];
            let mesh = Mesh::unit_box(*topology, &counts[..topology.dim()]).unwrap().mapped(degree, arc).unwrap();
            let map = Map::of(&mesh);
            let highest = |points: &[[f64; 3]]| points.iter().map(|point| point[1]).fold(0.0, f64::max);
            let (points, _) = map.spread(|topology| inside(topology, 300));
            if *topology == Topology::Quad {
                assert!(highest(&points) > highest(&map.cells[0].1), "the cell of degree {degree} does not bulge");
            }
            assert_near(map.positions(&locate(&mesh, &points)).as_flattened(), points.as_flattened(), 1e-12, &mesh);
            assert_finds_its_points(&mesh, [1e-10; 2], thickness);
        }
    }
}

#[test]
fn points_are_found_in_a_boundary_layer_that_is_far_thinner_than_its_bend() {
    let layer = |[x, y, z]: [f64; 3]| {
        let (radius, (sin, cos)) = (1.0 + 1e-6 * x * (1.0 + 3.0 * x), (y + 0.3 * z).sin_cos());
        [radius * cos, radius * sin, z]
    };
    for topology in [Topology::Quad, Topology::Hex] {
        assert_finds_its_points(&unit_box(topology, 3).mapped(3, layer).unwrap(), [1e-7, 1e-11], "a layer");
    }
}

#[test]
fn a_point_outside_is_reported_unless_rounding_or_the_tolerance_lets_it_in() {
    for topology in SHAPES {
        let (mesh, dim) =
            (unit_box(topology, 3).mapped(2, |[x, y, z]| [x * (1.0 + x) / 2.0, y, z]).unwrap(), topology.dim());
        let cut = |point: [f64; 3]| std::array::from_fn(|k| if k < dim { point[k] } else { 0.0 });
        let points = [
            [1.0 + 1e-15, 0.4, 0.3],
            [1.0 + 1e-9, 0.4, 0.3],
            [-0.003, 1.004, 0.3],
            [40.0, -7.0, 0.6],
            [0.5, 0.5, 1e300],
        ];
        let (locator, points) = (PointLocator::new(&mesh).unwrap(), [&points.map(cut)[..4], &points[4..]].concat());
        let outside = |tolerance| {
            locator.with_tolerance(tolerance).unwrap().locate(&points).unwrap().outside().collect::<Vec<_>>()
        };
        assert_eq!([0.0, 0.002, 0.006].map(outside), [vec![1, 2, 3, 4], vec![2, 3, 4], vec![3, 4]], "{topology}");

        let nearest = locator.with_tolerance(f64::INFINITY).unwrap().locate(&points[..4]).unwrap();
        for ((found, at), point) in nearest.as_slice().iter().zip(Map::of(&mesh).positions(&nearest)).zip(&points) {
            let clamped = point.map(|x| x.clamp(0.0, 1.0));
            assert_near(&at, &clamped, 1e-6, topology);
            assert_near(&[found.unwrap().distance()], &[distance(point, &clamped)], 1e-12, topology);
        }
    }
}

#[test]
fn the_nearest_place_on_a_curved_mesh_beats_every_sample() {
    for path in ["sphere_surface_tri_o2", "sphere_surface_quad_o2", "cylinder_tet_o2", "plate_quad_o3"] {
        let mesh = read(&format!("meshes/generated/{path}"));
        let (map, locator) = (Map::of(&mesh), PointLocator::new(&mesh).unwrap().with_tolerance(f64::INFINITY).unwrap());
        let (samples, _) = map.spread(|topology| [inside(topology, 10), on_sides(topology)].concat());
        let points: Vec<_> = random(300).chunks(3).map(|x| [0, 1, 2].map(|k| 4.0 * x[k])).collect();
        let locations = locator.locate(&points).unwrap();
        for ((found, at), point) in locations.as_slice().iter().zip(map.positions(&locations)).zip(&points) {
            let of_samples = samples.iter().map(|sample| distance(sample, point)).fold(f64::INFINITY, f64::min);
            assert_near(&[found.unwrap().distance()], &[distance(&at, point)], 1e-11, path);
            assert!(found.unwrap().distance() <= of_samples + 1e-11, "{path}: {found:?} against {of_samples}");
        }
    }
}

#[test]
fn a_point_beyond_periodic_sides_is_found_at_its_copy() {
    for topology in SHAPES {
        let (dim, sheared) = (topology.dim(), |[x, y, z]: [f64; 3]| [x + 0.7 * y + 0.1 * (2.0 * PI * y).sin(), y, z]);
        let mesh = unit_box(topology, 4).mapped(2, sheared).unwrap().periodic().unwrap();
        let (map, periods) = (Map::of(&mesh), [[1.0, 0.0, 0.0], [0.7, 1.0, 0.0], [0.0, 0.0, 1.0]]);
        let (points, _) = map.spread(|topology| inside(topology, 1));
        let moved = |(n, point): (usize, &[f64; 3])| {
            let times = |direction: usize| ((n + 3 * direction) % 7) as f64 - 3.0;
            [0, 1, 2]
                .map(|k| point[k] + (0..dim).map(|direction| times(direction) * periods[direction][k]).sum::<f64>())
        };
        let found = locate(&mesh, &points.iter().enumerate().map(moved).collect::<Vec<_>>());
        assert_near(map.positions(&found).as_flattened(), points.as_flattened(), 1e-12, topology);
    }
    let channel = unit_box(Topology::Quad, 2).periodic_along(&[0]).unwrap();
    assert!(locate(&channel, &[[7.2, 0.5, 0.0], [0.5, 1.2, 0.0], [-3.0, 1.0, 0.0]]).outside().eq([1]));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let mesh = unit_box(Topology::Quad, 2);
    let locator = PointLocator::new(&mesh).unwrap();
    assert_refused(locator.locate(&[[0.5, 0.5], [0.5, f64::NAN]]), "`points` holds NaN for point 1");
    assert_refused(locator.locate(&[[f64::INFINITY, 0.5]]), "holds inf for point 0");
    assert_refused(locator.locate(&[[0.5]]), "1 coordinates, but need at least the mesh's 2");
    assert_refused(locator.locate(&[[0.5; 4]]), "at most 3");
    assert_refused(locator.locate::<0>(&[[]]), "0 coordinates");
    assert_refused(locator.with_tolerance(-1.0), "the tolerance is -1");
    assert_refused(locator.with_tolerance(f64::NAN), "the tolerance is NaN");
    assert_refused(locator.locate(&[[0.5; 2]]).unwrap().points(Topology::Tet), "no cell of the mesh is a tetrahedron");
    assert_refused(locator.locate(&[[1.5; 2]]).unwrap().points(Topology::Quad), "outside the mesh");
    assert_refused(PointLocator::moved(&mesh, &[0.0; 4]), "`coordinates` has 4 numbers");
    assert_refused(PointLocator::moved(&mesh, &[f64::NAN; 18]), "NaN");
    assert_refused(PointLocator::moved(&mesh, &random(18)), "tangled");
    assert!(locator.locate::<2>(&[]).unwrap().as_slice().is_empty());
}

#[test]
fn points_are_found_in_cells_that_are_nearly_tangled() {
    let mut rng = Rng::with_seed(1);
    for (topology, degree) in SHAPES.into_iter().flat_map(|topology| [1, 2, 3].map(|degree| (topology, degree))) {
        for thickness in [1.0, 1e-4] {
            let waves: [[f64; 4]; 3] = [(); 3].map(|()| [(); 4].map(|()| 8.0 * rng.f64() - 4.0));
            let warped = |size: f64| {
                let shift =
                    |[a, b, c, phase]: [f64; 4], [x, y, z]: [f64; 3]| size * (a * x + b * y + c * z + phase).sin();
                unit_box(topology, 1).mapped(degree, |x| [0, 1, 2].map(|k| x[k] + shift(waves[k], x))).ok()
            };
            // The check of a mesh only samples its cells, so this stays short of the first that it passes.
            let mesh = (0..).map(|n| 0.8f64.powi(n)).filter_map(warped).nth(1).unwrap();
            let mesh = mesh.mapped(degree, |[x, y, z]| [x, thickness * y, z]).unwrap();
            assert_finds_its_points(&mesh, [1e-9, 1e-11], thickness);
        }
    }
}
