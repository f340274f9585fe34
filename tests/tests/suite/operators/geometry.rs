//! Coordinates that tangle a mesh, and gradients on its boundary.

use ceed_dsl::prelude::*;
use ceed_dsl::{Error, OperatorError, Result};
use ceed_dsl_tests::{Call, StandIn, devices, warnings_of};

#[operator(output(v, restriction = dofs, basis = shape), geometry(x, restriction = nodes, basis = map))]
fn volume(#[param] density: f64, #[interp(v)] v: &mut f64) {
    *v = density;
}

fn bindings(mesh: &Mesh, x: Vector) -> Result<Volume> {
    let Elements { dofs, shape, nodes, map, .. } = Space::new(mesh, 1, 1)?.cells()?;
    Ok(Volume { dofs, shape, nodes, map, x, density: 1.0 })
}

fn moved(mesh: &Mesh, device: &Device, motion: impl Fn(&mut [f64])) -> Result<Vector> {
    let mut coordinates = mesh.coordinates().to_vec();
    coordinates.chunks_mut(mesh.space_dim()).for_each(motion);
    Vector::from_slice(device, &coordinates)
}

/// Moves the node in the middle of the unit box along the diagonal.
fn drag_centre(to: f64) -> impl Fn(&mut [f64]) {
    move |x| {
        if x.iter().all(|x| (x - 0.5).abs() < 1e-9) {
            x.fill(to);
        }
    }
}

/// Moves the plane in the middle of the unit box. Past 0.75 it turns a layer of cells over.
fn fold(to: f64) -> impl Fn(&mut [f64]) {
    move |x| x[0] = if (x[0] - 0.5).abs() < 1e-9 { to } else { x[0] }
}

fn assert_measures(operator: &Operator<Volume>, expected: f64) -> Result<()> {
    let found = operator.evaluate()?.sum()?;
    assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
    Ok(())
}

#[test]
fn a_jacobian_that_changes_sign_in_a_cell_is_refused() -> Result<()> {
    // The first is tangled at one corner only, far from the points of the rule.
    let cases = [(Topology::Quad, 4, 1, 0.63), (Topology::Hex, 4, 1, 0.7), (Topology::Line, 1, 2, 0.8)];
    let curved = [(Topology::Triangle, 1, 2, 0.9), (Topology::Tet, 1, 2, 0.9), (Topology::Quad, 2, 3, 0.7)];
    for (topology, cells, degree, to) in cases.into_iter().chain(curved) {
        let mesh = Mesh::unit_box(topology, &vec![cells; topology.dim()])?.mapped(degree, |x| x)?;
        for device in devices() {
            let tangled = moved(&mesh, &device, drag_centre(to))?;
            let built = bindings(&mesh, tangled.clone())?.build(&device);
            assert!(matches!(built, Err(Error::Operator(OperatorError::Tangled { .. }))), "{topology}: {built:?}");

            let mut operator = bindings(&mesh, moved(&mesh, &device, |_| ())?)?.build(&device)?;
            let refusal = operator.update(|bindings| bindings.x = tangled).unwrap_err().to_string();
            assert!(refusal.contains("`x`") && refusal.contains("changes sign"), "{refusal}");
            assert!(operator.evaluate().is_err());
            let sound = moved(&mesh, &device, drag_centre(0.52))?;
            operator.update(|bindings| bindings.x = sound)?;
            assert_measures(&operator, 1.0)?;
        }
    }
    Ok(())
}

#[test]
fn an_update_may_turn_all_cells_over_but_not_some() -> Result<()> {
    for (topology, turned) in [(Topology::Line, 1), (Topology::Quad, 4), (Topology::Triangle, 8), (Topology::Tet, 96)] {
        let mesh = Mesh::unit_box(topology, &vec![4; topology.dim()])?;
        for device in devices() {
            let mut operator = bindings(&mesh, moved(&mesh, &device, |_| ())?)?.build(&device)?;
            let move_to = |operator: &mut Operator<Volume>, x: Vector| {
                operator.update(|bindings| bindings.x.copy_from(&x)).and_then(|copied| copied)
            };
            // Neither a flat cell on the way nor a failed update makes the operator forget.
            move_to(&mut operator, moved(&mesh, &device, fold(0.75))?)?;
            for _ in 0..2 {
                match move_to(&mut operator, moved(&mesh, &device, fold(0.85))?) {
                    Err(Error::Operator(OperatorError::TurnedOver { count, .. })) => assert_eq!(count, turned),
                    other => panic!("{topology}: {other:?}"),
                }
            }
            move_to(&mut operator, moved(&mesh, &device, |x| x[0] *= -2.0)?)?;
            assert_measures(&operator, 2.0)?;
        }
    }
    Ok(())
}

#[test]
fn cells_of_either_hand_and_straight_corners_are_valid() -> Result<()> {
    let mesh = Mesh::unit_box(Topology::Quad, &[4, 4])?;
    for device in devices() {
        assert_measures(&bindings(&mesh, moved(&mesh, &device, drag_centre(0.625))?)?.build(&device)?, 1.0)?;

        // Every other cell is mirrored, and the coordinates come only with an update.
        let mut mixed = bindings(&mesh, Vector::zeros(&device, mesh.coordinates().len())?)?;
        let mut offsets = mixed.nodes.offsets().unwrap().to_vec();
        offsets.chunks_mut(4).step_by(2).for_each(|cell| cell.swap(1, 2));
        mixed.nodes = Restriction::from_offsets(4, 2, 25, Components::Interleaved, &offsets)?;
        let mut operator = mixed.build(&device)?;
        for scale in [1.0, 3.0] {
            let x = moved(&mesh, &device, |x| x[1] *= scale)?;
            operator.update(|bindings| bindings.x = x)?;
            assert_measures(&operator, scale)?;
            assert_measures(&operator.bindings().clone().build(&device)?, scale)?;
        }
    }
    Ok(())
}

#[test]
fn a_program_that_untangles_meshes_opts_out() -> Result<()> {
    let mesh = Mesh::unit_box(Topology::Quad, &[4, 4])?;
    for device in devices().iter().map(Device::allowing_tangled_cells) {
        let mut operator = bindings(&mesh, moved(&mesh, &device, drag_centre(0.9))?)?.build(&device)?;
        let folded = moved(&mesh, &device, fold(0.85))?;
        operator.update(|bindings| bindings.x = folded)?;
        assert_measures(&operator, 1.2)?;
    }
    Ok(())
}

#[test]
fn only_new_coordinates_are_checked() -> Result<()> {
    let (card, mesh) = (StandIn::new(), Mesh::unit_box(Topology::Quad, &[4, 4])?);
    let mut operator = bindings(&mesh, moved(&mesh, &card.device(), |_| ())?)?.build(&card.device())?;
    let counts = || [Call::Launch, Call::Download].map(|call| card.count(call));
    let before = counts();
    operator.update(|bindings| bindings.density = 2.0)?;
    assert_eq!(counts(), before);
    Ok(())
}

#[test]
fn borrowed_coordinates_are_checked_at_every_update() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Line, &[4])?);
    let mut coordinates = mesh.coordinates().to_vec();
    let (reals, len) = (coordinates.as_mut_ptr(), coordinates.len());
    // SAFETY: the coordinates outlive the operator, and are written only while it does nothing.
    let mut operator = bindings(&mesh, unsafe { Vector::from_raw_parts(&device, reals, len)? })?.build(&device)?;
    // SAFETY: as above.
    unsafe { std::slice::from_raw_parts_mut(reals, len) }.chunks_mut(1).for_each(fold(0.85));
    assert!(matches!(operator.update(|_| ()), Err(Error::Operator(OperatorError::TurnedOver { .. }))));
    Ok(())
}

#[operator(
    data(u, restriction = dofs, basis = shape),
    store(slope),
    geometry(x, restriction = nodes, basis = map),
)]
fn shear(#[grad(u)] du: SVector<3>, #[value(slope)] slope: &mut f64) {
    *slope = du[2];
}

#[operator(
    data(u, restriction = dofs, basis = shape),
    store(slope),
    geometry(x, restriction = nodes, basis = map),
)]
fn slope_along(#[grad(u, tangential)] du: SVector<3>, #[value(slope)] slope: &mut f64) {
    *slope = du[0];
}

#[test]
fn a_gradient_on_a_boundary_warns_unless_it_says_tangential() -> Result<()> {
    let (device, solid) = (Device::cpu(), Mesh::unit_box(Topology::Hex, &[2, 2, 2])?);
    let warnings = |Elements { dofs, shape, nodes, map, .. }: Elements, x: &[f64]| -> Result<[Vec<String>; 2]> {
        let (u, x) = (Vector::zeros(&device, dofs.l_size())?, Vector::from_slice(&device, x)?);
        let whole = Shear { dofs, shape, nodes, map, u, x, slope: Store::new() };
        let Shear { dofs, shape, nodes, map, u, x, slope } = whole.clone();
        let (built, whole) = warnings_of(|| whole.build(&device)?.update(|_| ()));
        let (also_built, along) = warnings_of(|| SlopeAlong { dofs, shape, nodes, map, u, x, slope }.build(&device));
        built.and(also_built).map(|_| [whole, along])
    };
    let space = Space::new(&solid, 1, 1)?;
    let walls = space.elements(&solid.boundary())?.remove(0);
    let mut by_hand = walls.clone();
    by_hand.nodes = Restriction::from_offsets(4, 3, 27, Components::Interleaved, walls.nodes.offsets().unwrap())?;
    for walls in [walls, by_hand] {
        let [whole, along] = warnings(walls, solid.coordinates())?;
        assert!(matches!(&whole[..], [only] if only.contains("#[grad(u, tangential)]")), "{whole:?}");
        assert!(along.is_empty(), "{along:?}");
    }
    assert!(warnings(space.cells()?, solid.coordinates())?.concat().is_empty());

    let flat = Mesh::unit_box(Topology::Quad, &[2, 2])?;
    let mut surface = Space::new(&flat, 1, 1)?.cells()?;
    surface.nodes = surface.nodes.with_components(3, Components::Interleaved)?;
    let lifted: Vec<_> = flat.coordinates().chunks(2).flat_map(|x| [x[0], x[1], x[0] * x[1]]).collect();
    assert!(warnings(surface, &lifted)?.concat().is_empty());
    Ok(())
}
