//! Which facets a region has, and from where it visits them.

use ceed_dsl::prelude::*;
use ceed_dsl::{ElementBlock, Region};

use super::{Jumps, interpolated, mismatches};
use crate::meshes::assert_refusals;

/// `∫ v (k_outer - k) n`, for a material in each cell.
#[operator(data(k, space = materials), output(v, space = s))]
fn step(
    #[interp(k)] k: f64,
    #[interp(k, outer)] k_outer: f64,
    #[normal] n: SVector<2>,
    #[interp(v)] v: &mut SVector<2>,
) {
    *v = (k_outer - k) * n;
}

/// A square and two triangles side by side, with the cut between them at x = 1.
pub fn two_materials() -> Mesh {
    let corners = [0.0, 0.0, 1.0, 0.0, 2.0, 0.0, 0.0, 3.0, 1.0, 3.0, 2.0, 3.0];
    let blocks = [
        ElementBlock::new(Topology::Quad, &[0, 1, 4, 3]).in_group("left"),
        ElementBlock::new(Topology::Triangle, &[1, 2, 5, 5, 4, 1]).in_group("right"),
        ElementBlock::new(Topology::Line, &[4, 1]).in_group("cut"),
        ElementBlock::new(Topology::Line, &[0, 1]).in_group("floor"),
    ];
    Mesh::from_arrays(2, &corners, &blocks).unwrap()
}

/// The visits of each region, and the x component of [`Step`] there. Collective.
pub fn check_regions(mesh: &Mesh) {
    let device = Device::cpu();
    let [materials, s] = [1, 2].map(|num_comp| Space::discontinuous(mesh, 0, num_comp).unwrap());
    let k = interpolated(&materials, |[x, ..]| [if x < 1.0 { 2.0 } else { 7.0 }]);
    let step = |region: &Region| Step { materials: materials.clone(), s: s.clone(), k: k.clone() }.on(region, &device);
    let measure = |region: Region| {
        let total = step(&region).unwrap().evaluate().unwrap().dot(&interpolated(&s, |_| [1.0, 0.0])).unwrap();
        mesh.ranks().sum([region.num_elem() as f64, total]).unwrap().map(|x| (x * 1e9).round() / 1e9)
    };
    assert_eq!(measure(mesh.interior_facets()), [4.0, 30.0]);
    assert_eq!(measure(mesh.interior_group("cut").unwrap()), [2.0, 30.0]);
    assert_eq!(measure(mesh.boundary_group("cut").unwrap()), [1.0, 15.0]);
    assert_eq!(measure(mesh.interface("left", "right").unwrap()), [1.0, 15.0]);
    assert_eq!(measure(mesh.interface("left", "left").unwrap()), [0.0, 0.0]);
    let into_left = step(&mesh.interface("right", "left").unwrap()).unwrap().evaluate().unwrap();
    assert_eq!(into_left.dot(&interpolated(&s, |[x, ..]| [f64::from(x < 1.0), 0.0])).unwrap(), 0.0);
    assert_refusals([
        (step(&mesh.boundary()).err(), "`k_outer` says `outer`"),
        (mesh.interior_group("floor").err(), "lie on the boundary"),
        (mismatches::<2>(&materials, &mesh.boundary_group("cut").unwrap(), &device).err(), "from one side only"),
    ]);
}

#[test]
fn groups_and_interfaces_are_visited_once_or_twice() {
    check_regions(&two_materials());
}

#[test]
fn a_periodic_group_has_its_copy_and_the_sides_of_a_box_alternate() {
    let mesh = Mesh::unit_box(Topology::Quad, &[2, 3]).unwrap().periodic().unwrap();
    assert_eq!(mesh.interior_group("x0").unwrap().num_elem(), 6);
    let space = Space::new(&mesh, 1, 1).unwrap().with_quadrature(Quadrature::Gauss(1)).unwrap();
    let (_, sides) = mismatches::<2>(&space, &mesh.interior_facets(), &Device::cpu()).unwrap();
    assert_eq!(sides.to_vec().unwrap(), [-1.0, 1.0].repeat(12));
}

#[test]
fn other_regions_values_and_branching_curves_are_refused() {
    let (mesh, device) = (two_materials(), Device::cpu());
    let space = Space::discontinuous(&mesh, 1, 1).unwrap();
    let on = |region: &Region| Jumps::<1> { s: space.clone() }.on(region, &device).unwrap();
    let elsewhere = on(&mesh.interior_group("cut").unwrap()).applied_to(&interpolated(&space, |_| [1.0])).unwrap();
    let corners = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, -1.0, -1.0];
    let star = Mesh::from_arrays(2, &corners, &[ElementBlock::new(Topology::Line, &[0, 1, 0, 2, 0, 3])]).unwrap();
    assert_refusals([
        (on(&mesh.interior_facets()).transpose().unwrap().applied_to(&elsewhere).err(), "another region"),
        (
            Jumps::<1> { s: Space::new(&star, 1, 1).unwrap() }.on(&star.interior_facets(), &device).err(),
            "more than two cells",
        ),
    ]);
}
