//! Slip walls, against walls along the axes and against the divergence theorem.

use std::array::from_fn;

use ceed_dsl::prelude::*;
use ceed_dsl::{DirichletBuilder, Result};

use super::{assert_near, imposed, solutions};
use crate::multigrid::{elastic, random, read};

/// A solid that stiffens with its strain, under a pressure.
#[operator(input(u, space = space), output(v, space = space))]
fn stiffening<const D: usize>(#[grad(u)] du: SMatrix<D, D>, #[grad(v)] dv: &mut SMatrix<D, D>) {
    let strain = du + du.transpose();
    *dv = (1.0 + 5.0 * strain.norm_squared()) * strain + SMatrix::<D, D>::identity();
}

/// At zero it gives the integral of each test function's divergence.
pub fn solid<const D: usize>(space: &Space, device: &Device) -> Result<Composite> {
    Ok(Stiffening::<D> { space: space.clone() }.on(&space.mesh().cells(), device)?.into())
}

/// About `z`, and in 3D about `x` too.
fn turned<const D: usize>([x, y, z]: [f64; 3]) -> [f64; 3] {
    let turn = |angle: f64, a: f64, b: f64| [angle.cos() * a - angle.sin() * b, angle.sin() * a + angle.cos() * b];
    let [x, y] = turn(0.7, x, y);
    let [y, z] = if D == 3 { turn(0.9, y, z) } else { [y, z] };
    [x, y, z]
}

fn turned_field<const D: usize>(values: &[f64]) -> Vec<f64> {
    let padded = |vector: &[f64]| from_fn(|k| vector.get(k).copied().unwrap_or(0.0));
    values.chunks(D).flat_map(|vector| turned::<D>(padded(vector)).into_iter().take(D)).collect()
}

/// A box along the axes and a turned one. One side is held, and slid; one is pushed in; the others but one slip.
fn boxes<const D: usize>(topology: Topology, cells: usize, degree: usize) -> Result<[(Space, Dirichlet); 2]> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(topology, &[cells; D])?);
    let (aligned, rotated) = (Space::new(&mesh, degree, D)?, Space::new(&mesh.mapped(1, turned::<D>)?, degree, D)?);
    let (walls, slid) = (&[("y0", 1), ("z0", 2), ("z1", 2)][..2 * D - 3], [0.0, 0.03, 0.0]);
    let along_axes =
        (walls.iter().fold(Dirichlet::on(&aligned), |on, &(side, comp)| on.fix_component(side, comp, |_| 0.0)))
            .fix_component("x1", 0, |[_, y, _]| -0.2 * y)
            .fix("x0", |_| from_fn::<_, D, _>(|k| slid[k]))
            .build(&device)?;
    let height = |x: [f64; 3]| x.iter().zip(turned::<D>([0.0, 1.0, 0.0])).map(|(a, b)| a * b).sum::<f64>();
    let held = Dirichlet::on(&rotated).fix("x0", |_| from_fn::<_, D, _>(|k| turned::<D>(slid)[k]));
    let slipping = walls.iter().fold(held, |on, &(side, _)| on.slip(side));
    let slipping = slipping.slip("x1").fix_normal("x1", |x| -0.2 * height(x)).build(&device)?;
    Ok([(aligned, along_axes), (rotated, slipping)])
}

fn assert_turns_with_the_box<const D: usize>(topology: Topology, cells: usize, degree: usize) -> Result<()> {
    let (device, [(aligned, along_axes), (rotated, slipping)]) = (Device::cpu(), boxes::<D>(topology, cells, degree)?);
    let b = random(&device, aligned.num_dofs());
    let turned_b = Vector::from_slice(&device, &turned_field::<D>(&b.to_vec()?))?;
    let operator = |space: &Space| elastic::<D>(space, &space.mesh().cells(), &device);
    let expected = solutions(&operator(&aligned)?, &along_axes, &b)?;
    for ((name, x, count), (_, along, least)) in
        solutions(&operator(&rotated)?, &slipping, &turned_b)?.iter().zip(expected)
    {
        let what = format!("{name} on a {topology} of degree {degree}");
        assert_near(x, &turned_field::<D>(&along), 1e-6, &what);
        // The diagonal does not turn with the box, which accounts for the difference.
        assert!(*count <= least + 2 + least / 10, "{what}: {count} iterations, and {least} along the axes");
    }
    Ok(())
}

#[test]
fn a_turned_box_is_solved_like_one_along_the_axes() -> Result<()> {
    assert_turns_with_the_box::<2>(Topology::Quad, 3, 5)?;
    assert_turns_with_the_box::<2>(Topology::Triangle, 4, 1)?;
    assert_turns_with_the_box::<3>(Topology::Hex, 2, 2)?;
    assert_turns_with_the_box::<3>(Topology::Tet, 2, 2)
}

#[test]
fn newton_takes_the_same_steps_in_a_turned_box() -> Result<()> {
    let device = Device::cpu();
    let [along, turned] = boxes::<2>(Topology::Quad, 3, 2)?.map(|(space, conditions)| -> Result<_> {
        let mut u = Vector::zeros(&device, space.num_dofs())?;
        let newton = Newton::new(solid::<2>(&space, &device)?).dirichlet(&conditions).multigrid().step_tolerance(1e-10);
        let history = newton.solve(&mut u)?;
        Ok((u.to_vec()?, history))
    });
    let ((along, expected), (turned, history)) = (along?, turned?);
    assert_near(&turned, &turned_field::<2>(&along), 1e-9, "the solution");
    assert_near(&history.residuals[..4], &expected.residuals[..4], 1e-7, "the residuals");
    Ok(())
}

fn assert_nothing_leaks<const D: usize>(mesh: &Mesh, degree: usize) -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(mesh, degree, D)?.with_vector(0..D)?);
    let walls = Dirichlet::on(&space).slip(mesh.boundary()).build(&device)?;
    let divergence = solid::<D>(&space, &device)?.applied_to(&Vector::zeros(&device, space.num_dofs())?)?;
    let mut u = random(&device, space.num_dofs());
    walls.impose(&mut u)?;
    let flux = divergence.dot(&u)? / divergence.norm()?;
    assert!(flux.abs() < 1e-12, "{mesh:?} at degree {degree} leaks {flux:e}");
    Ok(())
}

#[test]
fn nothing_leaks_through_curved_walls() -> Result<()> {
    for degree in 1..=3 {
        assert_nothing_leaks::<2>(&read("plate_mixed_o1"), degree)?;
        assert_nothing_leaks::<2>(&read("plate_tri_o2"), degree)?;
        assert_nothing_leaks::<3>(&read("cylinder_tet_o2"), degree)?;
        assert_nothing_leaks::<3>(&read("cylinder_hex_o2_27node_rotated"), degree)?;
        assert_nothing_leaks::<3>(&read("slab_prism_o1"), degree)?;
    }
    Ok(())
}

#[test]
fn a_wall_goes_on_across_a_periodic_rotation() -> Result<()> {
    let (device, angle) = (Device::cpu(), 0.7_f64);
    let bend = |[r, share, _]: [f64; 3]| [(1.0 + r) * (angle * share).cos(), (1.0 + r) * (angle * share).sin(), 0.0];
    let sector = Mesh::unit_box(Topology::Quad, &[1, 3])?.mapped(2, bend)?.periodic_between("y0", "y1", turned::<2>)?;
    assert_nothing_leaks::<2>(&sector, 2)?;
    // The first component is a scalar beside the vector.
    let space = Space::new(&sector, 2, 3)?.with_vector(1..3)?;
    let walls = Dirichlet::on(&space).slip("x0").slip("x1").build(&device)?;
    let swirl = space.interpolate(|[x, y, _]| [1.0, -y, x])?;
    assert_near(&imposed(&walls, &device, &swirl)?, &swirl, 1e-13, "the swirl");

    // The floor and the lid meet the axis.
    let quarter = Mesh::unit_box(Topology::Hex, &[2, 2, 1])?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    assert_nothing_leaks::<3>(&quarter, 2)
}

#[test]
fn a_cylinder_can_spin_within_its_walls_and_their_rims_hold() -> Result<()> {
    let device = Device::cpu();
    for name in ["cylinder_tet_o2", "cylinder_hex_o2_27node"] {
        let space = Space::new(&read(name), 2, 3)?;
        let walls = Dirichlet::on(&space).slip("side").slip("top").slip("bottom").build(&device)?;
        let spin = space.interpolate(|[x, y, _]| [-y, x, 0.0])?;
        assert_near(&imposed(&walls, &device, &spin)?, &spin, 3e-3, name);
        // On a rim, nothing is left of a motion that is outwards and upwards.
        let left = imposed(&walls, &device, &space.interpolate(|[x, y, _]| [x, y, 1.0])?)?;
        let on = |group| space.dofs_on(&space.mesh().boundary_group(group)?);
        let (side, top) = (on("side")?, on("top")?);
        let rim: Vec<_> = side.iter().filter(|index| top.contains(index)).collect();
        assert!(!rim.is_empty() && rim.iter().all(|&&index| left[index].abs() < 0.02), "{name}");
    }
    Ok(())
}

#[test]
fn multigrid_is_as_fast_on_a_curved_wall_as_on_a_fixed_one() -> Result<()> {
    let device = Device::cpu();
    let bend = |[r, angle, z]: [f64; 3]| [(1.0 + r) * angle.cos(), (1.0 + r) * angle.sin(), z];
    let elbow = Mesh::unit_box(Topology::Hex, &[2; 3])?.mapped(2, bend)?;
    for (mesh, degree, [name, bottom]) in [(read("cylinder_tet_o2"), 2, ["side", "bottom"]), (elbow, 3, ["x1", "z0"])] {
        let space = Space::new(&mesh, degree, 3)?;
        let (a, b) = (elastic::<3>(&space, &space.mesh().cells(), &device)?, random(&device, space.num_dofs()));
        let iterations = |side: DirichletBuilder| -> Result<_> {
            let conditions = side.fix(bottom, |_| [0.0; 3]).build(&device)?;
            let (multigrid, mut x) = (Multigrid::new(&a, &conditions)?, Vector::zeros(&device, b.len())?);
            Ok(Cg::new(&a).dirichlet(&conditions).preconditioner(&multigrid).solve(&b, &mut x)?.iterations)
        };
        let slipping = iterations(Dirichlet::on(&space).slip(name))?;
        let fixed = iterations(Dirichlet::on(&space).fix(name, |_| [0.0; 3]))?;
        assert!(slipping <= fixed + 3, "{name}: {slipping} iterations, and {fixed} with a fixed wall");
    }
    Ok(())
}

#[test]
fn a_load_that_the_walls_take_up_moves_nothing() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?.mapped(1, turned::<2>)?);
    let space = Space::new(&mesh, 1, 2)?;
    let walls = Dirichlet::on(&space).slip(mesh.boundary()).build(&device)?;
    let pressure = solid::<2>(&space, &device)?.applied_to(&Vector::zeros(&device, space.num_dofs())?)?;
    let (a, mut x) = (elastic::<2>(&space, &mesh.cells(), &device)?, Vector::zeros(&device, space.num_dofs())?);
    Cg::new(&a).dirichlet(&walls).solve(&pressure, &mut x)?;
    Gmres::new(&a).dirichlet(&walls).solve(&pressure, &mut x)?;
    assert!(x.norm()? < 1e-14);
    Ok(())
}

#[test]
fn the_feature_angle_tells_an_edge_from_a_curve() -> Result<()> {
    // The floor has a kink of 2 atan(0.2), or 23°, at its middle.
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 1])?);
    let space = Space::new(&mesh.mapped(1, |[x, y, _]| [x, y + 0.2 * (x - 0.5).abs(), 0.0])?, 1, 2)?;
    let kink = space.positions()?.chunks(2).position(|x| x == [0.5, 0.0]).unwrap();
    let floor = || Dirichlet::on(&space).slip("y0");
    for (builder, expected) in [
        (floor(), [1.0, 0.0]),
        (floor().feature_angle(0.3), [0.0, 0.0]),
        (floor().fix_component("y0", 0, |_| 2.0), [2.0, 0.0]),
        // The fixed component is the normal one, so the wall gives way.
        (floor().fix_component("y0", 1, |_| 2.0), [1.0, 2.0]),
    ] {
        let values = imposed(&builder.build(&device)?, &device, &[1.0; 12])?;
        assert_near(&values[2 * kink..][..2], &expected, 1e-14, &format!("{builder:?}"));
    }
    Ok(())
}
