//! Integrals of what an operator writes, on every device.

use ceed_dsl::Topology::{Quad, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceError, Error, Precision, Result, SpaceOperator, State};
use ceed_dsl_tests::{Call, StandIn, devices, on_ranks};

use super::{assert_close, bent, scattered};
use crate::meshes::{assert_refusals, read};

#[operator(input(u, space = s), output(total, space = sums))]
fn slope(#[grad(u)] du: SVector<2>, #[param] scale: f64, #[interp(total)] total: &mut SVector<2>) {
    *total = scale * du;
}

#[operator(input(u, space = s), output(total, space = sums))]
fn push(#[interp(u)] u: f64, #[normal] n: SVector<2>, #[interp(total)] total: &mut SVector<2>) {
    *total = u * n;
}

#[operator(input(u, space = s), output(total, space = sums))]
fn jump(#[interp(u)] u: f64, #[interp(u, outer)] outer: f64, #[interp(total)] total: &mut f64) {
    *total = (u - outer) * (u - outer);
}

#[operator(output(total, space = sums), state(count), geometry(x))]
fn counter(#[value(count)] count: &mut f64, #[interp(total)] total: &mut f64) {
    *total = *count;
    *count += 1.0;
}

fn wave(space: &Space, device: &Device) -> Result<Vector> {
    Vector::from_slice(device, &space.interpolate(|[x, y, _]| [(x + 2.0 * y).sin()])?)
}

fn slope_on(mesh: &Mesh, device: &Device) -> Result<(SpaceOperator<Slope>, Vector)> {
    let (s, sums) = (Space::new(mesh, 2, 1)?, Space::discontinuous(mesh, 0, 2)?);
    Ok((Slope { s: s.clone(), sums, scale: 1.0 }.on(&mesh.cells(), device)?, wave(&s, device)?))
}

/// The same as `slope`, from the boundary and on the host.
fn exact_slope(mesh: &Mesh) -> Result<[f64; 2]> {
    let s = Space::new(mesh, 2, 1)?;
    s.integrate(&mesh.boundary(), &wave(&s, &Device::cpu())?.to_vec()?, |at| {
        [0, 1].map(|k| at.value(0) * at.normal()[k])
    })
}

#[test]
fn operators_keep_the_divergence_theorem_on_any_ranks() -> Result<()> {
    let whole = bent(&read("generated/plate_mixed_o1"));
    let expected = exact_slope(&whole)?;
    let check = |mesh: &Mesh, device: &Device| -> Result<()> {
        let (mut slope, u) = slope_on(mesh, device)?;
        assert_close(&slope.integral_at::<2>(&u)?, &expected, 1e-12, device);
        if device.kind() == ceed_dsl::DeviceKind::Cpu {
            // The ranks share the nodes of this space, and it starts in the middle of its vector.
            let [_, sums] = Space::joined([Space::new(mesh, 1, 1)?, Space::new(mesh, 1, 2)?])?;
            slope.update(|bindings| (bindings.sums, bindings.scale) = (sums, 2.0))?;
            assert_close(&slope.integral_at::<2>(&u)?, &expected.map(|x| 2.0 * x), 1e-12, "joined");
        }
        let push = Push { s: slope.bindings().s.clone(), sums: Space::discontinuous(mesh, 0, 2)? };
        assert_close(&push.on(&mesh.boundary(), device)?.integral_at::<2>(&u)?, &expected, 1e-12, device);
        Ok(())
    };
    devices().iter().try_for_each(|device| check(&whole, device))?;
    on_ranks(3, |ranks| check(&scattered(&whole, &ranks), &Device::cpu()).unwrap());

    let (slope, u) = slope_on(&whole, &Device::cpu().with_precision(Precision::F32))?;
    assert_close(&slope.integral_at::<2>(&u)?, &expected, 1e-5, "in f32");
    Ok(())
}

#[test]
fn a_jump_counts_once_on_each_facet() {
    let whole = Mesh::unit_box(Quad, &[4, 2]).unwrap();
    let check = |mesh: &Mesh| -> Result<()> {
        let (device, s) = (Device::cpu(), Space::discontinuous(mesh, 0, 1)?);
        let u = Vector::from_slice(&device, &s.interpolate(|[x, y, _]| [4.0 * x + 6.0 * y])?)?;
        let jump = Jump { s: s.clone(), sums: s }.on(&mesh.interior_facets(), &device)?;
        assert_close(&jump.integral_at::<1>(&u)?, &[3.0 + 9.0], 1e-13, mesh);
        Ok(())
    };
    check(&whole).unwrap();
    on_ranks(3, |ranks| check(&scattered(&whole, &ranks)).unwrap());
}

#[test]
fn an_integral_follows_states_and_coordinates_and_changes_neither() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Triangle, &[2, 2])?);
    let (sums, x) = (Space::discontinuous(&mesh, 0, 1)?, Vector::from_slice(&device, mesh.coordinates())?);
    let mut counter = Counter { sums, count: State::new(3.0), x }.on(&mesh.cells(), &device)?;
    for _ in 0..2 {
        assert_close(&counter.integral::<1>()?, &[3.0], 1e-13, "at first");
    }
    counter.commit(&Vector::zeros(&device, 0)?)?;
    counter.update(|bindings| bindings.x.scale(2.0))??;
    assert_close(&counter.integral::<1>()?, &[16.0], 1e-13, "later");
    Ok(())
}

#[test]
fn only_the_first_integral_allocates_and_a_failure_leaves_the_operator_usable() -> Result<()> {
    let (card, mesh) = (StandIn::new(), Mesh::unit_box(Quad, &[2, 2])?);
    let (device, expected) = (card.device(), exact_slope(&mesh)?);
    for call in [Call::Allocation, Call::Launch, Call::Download] {
        for after in 0.. {
            let (slope, u) = slope_on(&mesh, &device)?;
            let failing = card.count(call) + after;
            card.fail(call, after);
            let outcome = slope.integral_at::<2>(&u);
            if card.count(call) <= failing {
                card.fail(call, usize::MAX >> 33);
                assert!(after > 1 && outcome.is_ok(), "{call:?} after {after}");
                let allocations = card.count(Call::Allocation);
                slope.integral_at::<2>(&u)?;
                assert_eq!(card.count(Call::Allocation), allocations);
                break;
            }
            let is_typed =
                matches!(outcome, Err(Error::Device(DeviceError::OutOfMemory { .. } | DeviceError::Driver { .. })));
            assert!(is_typed, "{call:?} after {after}: {outcome:?}");
            assert_close(&slope.integral_at::<2>(&u)?, &expected, 1e-13, call);
        }
    }
    drop(device);
    assert_eq!(card.close(), 0);
    Ok(())
}

#[operator(input(u, space = s), output(v))]
fn at_points(#[interp(u)] u: f64, #[value(v)] v: &mut f64) {
    *v = u;
}

#[operator(input(u, space = s), output(v, space = s))]
fn stiffness(#[grad(u)] du: SVector<2>, #[grad(v)] dv: &mut SVector<2>) {
    *dv = du;
}

#[test]
fn what_is_no_integral_is_refused_on_every_rank() {
    let whole = Mesh::unit_box(Quad, &[2, 2]).unwrap();
    let check = |mesh: &Mesh| -> Result<()> {
        let (device, cells) = (&Device::cpu(), &mesh.cells());
        let (slope, u) = slope_on(mesh, device)?;
        let s = || slope.bindings().s.clone();
        let edges = Slope { s: s(), sums: Space::nedelec(mesh, 1)?, scale: 1.0 }.on(cells, device)?;
        let long = Vector::zeros(device, u.len() + usize::from(mesh.ranks().rank() == 0))?;
        assert_refusals([
            (slope.integral_at::<3>(&u).err(), "has 2 component(s), and the result takes 3"),
            (slope.integral_at::<2>(&long).err(), "the input"),
            (slope.integral::<2>().err(), "the input"),
            (edges.integral_at::<2>(&u).err(), "needs a Lagrange or a discontinuous space"),
            (AtPoints { s: s() }.on(cells, device)?.integral_at::<1>(&u).err(), "needs a Lagrange or a discontinuous"),
            (Stiffness { s: s() }.on(cells, device)?.integral_at::<1>(&u).err(), "no `#[interp(v)]`"),
        ]);
        Ok(())
    };
    check(&whole).unwrap();
    on_ranks(3, |ranks| check(&scattered(&whole, &ranks)).unwrap());
}
