//! Fixed values by group, by component and from a function.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

use super::{assert_near, imposed};
use crate::hard_solves::assert_fails_with;
use crate::multigrid::read;

#[test]
fn later_conditions_win_and_other_components_stay() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Triangle, &[3, 2])?);
    let space = Space::new(&mesh, 3, 2)?;
    let is_on = |side: f64, x: f64| (x - side).abs() < 1e-12;
    let conditions = Dirichlet::on(&space)
        .fix("x0", |[x, y, _]| [y, if is_on(0.0, x) { 2.0 } else { panic!("called at x = {x}") }])
        .fix_component(mesh.boundary_group("y1")?, 1, |[x, y, _]| if is_on(1.0, y) { x - 5.0 } else { panic!() })
        .build(&device)?;
    let expected = space.interpolate(|[x, y, _]| {
        let [first, second] = if is_on(0.0, x) { [y, 2.0] } else { [9.0; 2] };
        [first, if is_on(1.0, y) { x - 5.0 } else { second }]
    })?;
    assert_near(&imposed(&conditions, &device, &vec![9.0; space.num_dofs()])?, &expected, 1e-14, "the values");
    Ok(())
}

#[test]
fn a_place_is_a_name_a_tag_or_a_region() -> Result<()> {
    let (device, mesh) = (Device::cpu(), read("plate_mixed_o1"));
    let space = Space::new(&mesh, 2, 1)?;
    let hole = mesh.boundary_group("hole")?;
    let on = || Dirichlet::on(&space);
    for (builder, region) in [
        (on().fix("hole", |_| [1.0]), hole.clone()),
        (on().fix(4, |_| [1.0]), hole.clone()),
        (on().fix(&hole, |_| [1.0]), hole),
        (on().fix(mesh.boundary(), |_| [1.0]), mesh.boundary()),
        (on().fix("plate", |_| [1.0]), mesh.cells()),
    ] {
        let values = imposed(&builder.build(&device)?, &device, &vec![0.0; space.num_dofs()])?;
        let fixed: Vec<_> = (0..values.len()).filter(|&index| values[index] == 1.0).collect();
        assert_eq!(fixed, space.dofs_on(&region)?, "{builder:?}");
    }
    // The tag of the cells.
    assert_fails_with(on().fix(10, |_| [1.0]).build(&device), "there is no boundary group \"10\"");
    Ok(())
}

#[test]
fn joined_spaces_of_every_family_take_their_conditions_at_once() -> Result<()> {
    let (device, mesh) = (Device::cpu(), read("cylinder_tet_o2"));
    let lagrange = Space::new(&mesh, 2, 3)?;
    let spaces = [Space::nedelec(&mesh, 2)?, Space::raviart_thomas(&mesh, 2)?, lagrange.clone(), lagrange.clone()];
    let [edges, faces, first, second] = Space::joined(spaces)?;
    let field = |[x, y, z]: [f64; 3]| [1.0 + y, z * x, 2.0 - x];
    let conditions = Dirichlet::on(&edges).fix("side", field).on(&faces).fix("top", field);
    let conditions = conditions.on(&first).slip("side").on(&second).slip("side").fix_component("top", 2, |_| 3.0);

    let mut expected = vec![9.0; edges.num_dofs()];
    for (space, group) in [(&edges, "side"), (&faces, "top")] {
        let values = space.interpolate(field)?;
        space.dofs_on(&mesh.boundary_group(group)?)?.into_iter().for_each(|index| expected[index] = values[index]);
    }
    let alone = || Dirichlet::on(&lagrange).slip("side");
    for (space, alone) in [(&first, alone()), (&second, alone().fix_component("top", 2, |_| 3.0))] {
        let values = imposed(&alone.build(&device)?, &device, &expected[space.range()])?;
        expected[space.range()].copy_from_slice(&values);
    }
    let values = imposed(&conditions.build(&device)?, &device, &vec![9.0; edges.num_dofs()])?;
    assert_near(&values, &expected, 1e-13, "the joined vector");
    Ok(())
}

#[test]
fn nedelec_takes_the_tangential_part_and_raviart_thomas_the_normal_part() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Hex, &[2, 1, 1])?);
    let (normal, tangential) = ([1.0, 0.0, 0.0], [0.0, 1.0, 2.0]);
    for (space, seen, unseen) in
        [(Space::nedelec(&mesh, 2)?, tangential, normal), (Space::raviart_thomas(&mesh, 2)?, normal, tangential)]
    {
        let [seen, unseen] = [seen, unseen].map(|vector| -> Result<_> {
            let conditions = Dirichlet::on(&space).fix("x1", |_| vector).build(&device)?;
            Ok(imposed(&conditions, &device, &vec![0.0; space.num_dofs()])?.into_iter().fold(0.0, f64::hypot))
        });
        assert!(seen? > 0.1 && unseen? < 1e-14, "{space:?}");
    }
    Ok(())
}

#[test]
fn mistakes_wait_for_build_and_name_their_cause() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?);
    let (scalar, vector) = (Space::new(&mesh, 1, 1)?, Space::new(&mesh, 1, 2)?);
    let other_mesh = Mesh::unit_box(Topology::Quad, &[2, 2])?;
    let surface = Space::new(&read("sphere_surface_tri_o2"), 1, 3)?;
    let (broken, edges) = (Space::discontinuous(&mesh, 1, 1)?, Space::nedelec(&mesh, 1)?);
    let on = Dirichlet::on;
    for (builder, words) in [
        (on(&scalar).fix("inlet", |_| [0.0]).fix("x0", |_| [0.0]), "no boundary group \"inlet\"; the mesh has \"x0\""),
        (on(&vector).fix("x0", |_| [0.0]), "the function has 1 components, but the space has 2"),
        (on(&vector).fix_component("x0", 2, |_| 0.0), "no component 2"),
        (on(&vector).tie("x0", 2), "no component 2"),
        (on(&scalar).fix("x0", |[x, ..]| [1.0 / x]), "the function for the group \"x0\" gives"),
        (on(&vector).fix_normal("x1", |_| f64::NAN), "the function for the group \"x1\" gives NaN"),
        (on(&scalar).fix(other_mesh.boundary(), |_| [0.0]), "another mesh"),
        (on(&vector).slip(other_mesh.boundary()), "another mesh"),
        (on(&scalar).on(&vector).fix("x0", |_| [0.0; 2]), "Space::joined"),
        (on(&broken).fix("x0", |_| [0.0]), "a discontinuous space none on facets"),
        (on(&edges).fix("x0", |_| [0.0]), "the function has 1 components, but the space has 2"),
        (on(&edges).fix_component("x0", 0, |_| 0.0), "Nédélec"),
        (on(&edges).slip("x0"), "needs a Lagrange space"),
        (on(&scalar).slip("x0"), "a vector needs 2"),
        (on(&vector.with_scalars()).slip("x0"), "`with_scalars` says there is none"),
        (on(&vector).slip(mesh.cells()), "only facets have a normal"),
        (on(&surface).slip(surface.mesh().cells()), "a 2D mesh in the plane"),
        (on(&vector).slip("x0").feature_angle(40.0), "radians"),
        (on(&scalar).tie("y0", 0).fix("x0", |_| [0.0]).fix("x1", |_| [1.0]), "contradict each other by 1.00e0"),
    ] {
        assert_fails_with(builder.build(&device), words);
    }
    Ok(())
}
