//! The same on several ranks.

use ceed_dsl::Ranks;
use ceed_dsl_tests::{devices, on_ranks};

use super::transfer::{field, transfer};
use super::values::{interpolated, points_of};
use super::*;

/// A part of scattered cells. The last rank has none.
fn scattered(mesh: &Mesh, ranks: &Ranks, seed: u64) -> Mesh {
    let mut rng = Rng::with_seed(seed);
    mesh.part(ranks, &(0..mesh.num_cells()).map(|_| rng.usize(..ranks.size() - 1)).collect::<Vec<_>>()).unwrap()
}

/// With ghosts that nothing may read.
fn distributed(space: &Space, mut values: Vec<f64>, device: &Device) -> Vector {
    space.halo().ghosts().for_each(|index| values[index] = f64::NAN);
    vector(device, &values)
}

#[test]
fn a_discontinuous_field_reads_the_same_on_any_partition() {
    for name in ["triangles_quadrilaterals", "tetrahedra_pyramids_hexahedra", "periodic_quadrilaterals"] {
        let mesh = read(&format!("spaces/{name}"));
        let mesh = mesh.periodic().or_else(|_| mesh.mapped(2, bend)).unwrap();
        let mut points = Map::of(&mesh).spread(on_sides).0;
        points.extend(random(90).chunks(3).map(|x| [6.0 * x[0], 6.0 * x[1], x[2]]));
        let read = |mesh: &Mesh, own: Option<&[[f64; 3]]>| {
            let (space, device) = (Space::discontinuous(mesh, 0, 3).unwrap(), Device::cpu());
            let locator = PointLocator::new(mesh).unwrap().with_tolerance(0.8).unwrap();
            let locations = own.map_or_else(|| locator.locate(&points), |own| locator.locate_own(own)).unwrap();
            let probes = Probes::new(&space, &locations, Outside::Fill(99.0), &device).unwrap();
            probes.read(&vector(&device, &interpolated(&space, |x| x))).unwrap()
        };
        let expected = read(&mesh, None);
        for size in [3, 4] {
            let shares = on_ranks(size, |ranks| {
                let part = scattered(&mesh, &ranks, size as u64);
                assert_eq!(read(&part, None), expected, "{name}");
                // The first rank asks for nothing.
                let [first, end] =
                    [0, 1].map(|more| (ranks.rank() + more).saturating_sub(1) * points.len() / (size - 1));
                read(&part, Some(&points[first..end]))
            });
            assert_eq!(shares.concat(), expected, "{name}");
        }
    }
}

#[test]
fn values_need_no_ghosts_and_each_load_enters_once() {
    let mesh = read("spaces/triangles");
    let points = points_of(&mesh);
    let (loads, values) =
        (random(2 * points.len()), points.iter().flat_map(|&x| [0, 1].map(|k| field(x)[k])).collect::<Vec<_>>());
    let work: f64 = loads.iter().zip(&values).map(|(a, b)| a * b).sum();
    on_ranks(3, |ranks| {
        let part = scattered(&mesh, &ranks, 1);
        let locator = PointLocator::new(&part).unwrap();
        for space in Space::joined([Space::new(&part, 2, 2).unwrap(), Space::nedelec(&part, 3).unwrap()]).unwrap() {
            for device in devices() {
                let [first, end] = [0, 1].map(|more| (ranks.rank() + more).saturating_sub(1) * points.len() / 2);
                let own = (locator.locate_own(&points[first..end]), 2 * first..2 * end);
                for (locations, range) in [(locator.locate(&points), 0..loads.len()), own] {
                    let (probes, u) = (probes(&space, &locations.unwrap(), &device), interpolated(&space, field));
                    let found = probes.read(&distributed(&space, u.clone(), &device)).unwrap();
                    assert_near(&found, &values[range.clone()], 1e-12, &space);
                    let mut rhs = Vector::zeros(&device, space.num_dofs()).unwrap();
                    probes.add_loads(&loads[range], &mut rhs).unwrap();
                    let rhs = rhs.to_vec().unwrap();
                    assert!(space.halo().ghosts().all(|index| rhs[index] == 0.0));
                    let own_work = rhs.iter().zip(&u).map(|(a, b)| a * b).sum();
                    assert_near(&ranks.sum([own_work]).unwrap(), &[work], 1e-11, &space);
                }
            }
        }
    });
}

#[test]
fn a_field_goes_between_meshes_that_are_cut_differently() {
    let (old, new) = (unit_box(Topology::Hex, 3), unit_box(Topology::Tet, 2));
    on_ranks(3, |ranks| {
        let (device, blocks) = (Device::cpu(), Mesh::unit_box_on(&ranks, Topology::Tet, &[2; 3]).unwrap());
        let part = scattered(&old, &ranks, 2);
        for (old, new) in [(&part, &blocks), (&old, &blocks), (&part, &new)] {
            let from = Space::new(old, 2, 3).unwrap();
            for into in [Space::new(new, 2, 3).unwrap(), Space::nedelec(new, 2).unwrap()] {
                let u = transfer(&from, &into, &device).applied_to(&distributed(
                    &from,
                    interpolated(&from, field),
                    &device,
                ));
                let mut expected = interpolated(&into, field);
                into.halo().ghosts().for_each(|index| expected[index] = 0.0);
                assert_near(&u.unwrap().to_vec().unwrap(), &expected, 1e-12, &into);
            }
        }
    });
}

#[test]
fn each_point_reaches_the_operator_of_one_rank() {
    let mesh = read("spaces/triangles_quadrilaterals");
    let points = points_of(&mesh);
    let numbers = on_ranks(3, |ranks| {
        let part = scattered(&mesh, &ranks, 3);
        let locations = locate(&part, &points);
        part.topologies().flat_map(|topology| locations.points(topology).unwrap().1).collect::<Vec<_>>()
    });
    let mut numbers = numbers.concat();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..points.len()));
}

#[test]
fn one_rank_s_bad_points_stop_all() {
    on_ranks(2, |ranks| {
        let (mesh, device) = (Mesh::unit_box_on(&ranks, Topology::Line, &[4]).unwrap(), Device::cpu());
        let (locator, space) = (PointLocator::new(&mesh).unwrap(), Space::new(&mesh, 1, 1).unwrap());
        let on_last = |x: f64| [[if ranks.rank() == 1 { x } else { 0.9 }]];
        assert_refused(locator.locate_own(&on_last(f64::NAN)), "NaN");
        assert_refused(locator.locate(&on_last(0.3)), "ranks 0 and 1 give different points");
        let locations = locator.locate_own(&on_last(2.0)).unwrap();
        assert_refused(Probes::new(&space, &locations, Outside::Refuse, &device), "outside the mesh");
        assert_refused(locator.locate_own(&on_last(0.1)).unwrap().points(Topology::Line), "lies in a cell of rank");
    });
}
