//! When Newton's method stops, and how it brings in Dirichlet values.

use ceed_dsl::prelude::*;
use ceed_dsl::{NewtonHistory, Result};
use ceed_dsl_tests::{devices, on_ranks};

use super::{SIDES, Square, assert_fails_with, free_norm};

/// A polynomial of degree 3 in `u - centre`, plus a multiple of `sinh u`.
#[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
fn curve(#[value(u)] u: f64, #[param] c: [f64; 4], #[param] centre: f64, #[param] sinh: f64, #[value(v)] v: &mut f64) {
    let t = u - centre;
    *v = c[0] + t * (c[1] + t * (c[2] + t * c[3]));
    if sinh != 0.0 {
        *v += sinh * u.sinh();
    }
}

fn root(device: &Device, c: [f64; 4], centre: f64, sinh: f64, start: f64, steps: usize) -> Result<f64> {
    let dofs = Restriction::from_offsets(1, 1, 1, Components::Blocked, &[0])?;
    let mut u = Vector::from_slice(device, &[start])?;
    Newton::new(Curve { dofs, c, centre, sinh }.build(device)?).max_iterations(steps).solve(&mut u)?;
    u.sum()
}

#[test]
fn a_huge_first_residual_does_not_end_the_search_early() -> Result<()> {
    for device in devices() {
        for (c, sinh, start, exact) in [
            ([-1.0, 0.0, 0.0, 0.0], 1.0, 30.0, 1f64.asinh()),
            ([-4.0, 0.0, 1.0, 0.0], 0.0, 1e12, 2.0),
            ([0.0, -4.0, 0.0, 1.0], 0.0, 1e6, 2.0),
            ([-1e-20, 3.0, 0.0, 0.0], 0.0, 1e3, 1e-20 / 3.0),
        ] {
            let found = root(&device, c, 0.0, sinh, start, 50)?;
            assert!((found / exact - 1.0).abs() < 1e-9, "{found} for {c:?}");
        }
    }
    Ok(())
}

#[test]
fn a_function_with_no_root_is_an_error_wherever_its_minimum_is() {
    for (centre, distance) in [(0.0, 1e6), (0.0, 1e20), (0.0, 3.0), (1e6, 1e6), (1e8, 1e7)] {
        for steps in [20, 50, 300] {
            let outcome = root(&Device::cpu(), [1.0, 0.0, 1.0, 0.0], centre, 0.0, centre + distance, steps);
            assert_fails_with(outcome, "Newton's method failed");
        }
    }
    assert_fails_with(root(&Device::cpu(), [1.0, 0.0, 1.0, 0.0], 0.0, 0.0, 1e6, 50), "no root nearby");
}

#[test]
fn double_roots_and_roots_at_zero_are_found() -> Result<()> {
    for centre in [0.0, 1.0] {
        for c in [[0.0, 0.0, 1.0, 0.0], [0.0, 0.3, 1.0, 0.0]] {
            assert!((root(&Device::cpu(), c, centre, 0.0, 3.0, 50)? - centre).abs() < 1e-9);
        }
    }
    Ok(())
}

/// Backward Euler for `u_t = div((1 + steepness u²) grad u) + source`.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(old, restriction = dofs, basis = shape),
    store(seen),
    geometry(x, restriction = nodes, basis = map),
)]
fn heat(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[interp(old)] old: f64,
    #[param] terms: [f64; 3],
    #[value(seen)] seen: &mut f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    let [rate, steepness, source] = terms;
    *seen = u;
    *v = rate * (u - old) - source;
    *dv = (1.0 + steepness * u * u) * du;
}

impl Square {
    fn heat(&self, old: &Vector, terms: [f64; 3]) -> Result<Operator<Heat>> {
        let Elements { dofs, shape, nodes, map, .. } = self.space.cells()?;
        let (x, old) = (self.coordinates()?, old.clone());
        Heat { dofs, shape, nodes, map, x, old, terms, seen: Store::new() }.build(&self.device)
    }
}

#[test]
fn time_steps_go_on_into_the_steady_state() {
    for (size, mean) in [(1, 1.0), (1, 300.0), (2, 1.0)] {
        on_ranks(size, |ranks| {
            let square = Square::on(&ranks, &Device::cpu(), 4, 2).unwrap();
            let mut u = square.field(|x, _| mean + 2.0 * x - 1.0).unwrap();
            let mut steps = Vec::new();
            for _ in 0..40 {
                let heat = Composite::from(square.heat(&u, [10.0, mean.powi(-2), 0.0]).unwrap());
                let newton = Newton::new(heat.distributed(square.space.halo()).unwrap());
                steps.push(newton.solve(&mut u).unwrap().step_lengths.len());
            }
            assert!(square.space.l2_error(&u.to_vec().unwrap(), |_| [mean]).unwrap() < 1e-12 * mean);
            assert!(steps[39] == 0 && steps.iter().all(|&count| count <= 6), "{steps:?}");
        });
    }
}

#[test]
fn a_start_at_the_solution_stays_there_with_its_stores() -> Result<()> {
    for (device, cells) in devices().into_iter().zip([5, 1]) {
        let square = Square::new(&device, cells, 2)?;
        let mut u = square.field(|x, y| 2.0 * x + y * y)?;
        let heat = square.heat(&u, [10.0, 1.0, 0.0])?;
        let (first, newton) = (heat.applied_to(&u)?.norm()?, Newton::new(&heat));
        newton.solve(&mut u)?;
        newton.solve(&mut u)?;
        let (before, seen) = (u.to_vec()?, || heat.bindings().seen.get().unwrap().to_vec());
        assert!(newton.solve(&mut u)?.step_lengths.is_empty() && u.to_vec()? == before);
        let left = seen()?;
        assert!(heat.applied_to(&u)?.norm()? < 1e-13 * first && left == seen()?);
    }
    Ok(())
}

#[test]
fn a_source_between_insulated_walls_has_no_steady_state() -> Result<()> {
    let square = Square::new(&Device::cpu(), 3, 2)?;
    for (source, start) in [(1.0, 0.0), (1.0, 1e20), (1e-12, 1e3)] {
        let mut u = square.field(|_, _| start)?;
        let heat = square.heat(&u, [0.0, 0.0, source])?;
        assert_fails_with(Newton::new(&heat).symmetric().solve(&mut u), "Newton's method failed");
        // As a direct solver would, this one leaps along the null space.
        let leaping = Newton::new(&heat).step_solver(|_, step| step.fill(-1e18).map(|()| 1));
        assert_fails_with(leaping.solve(&mut u), "Newton's method failed");
    }
    Ok(())
}

#[test]
fn a_linear_problem_needs_one_step_and_a_tiny_load_survives_a_large_start() -> Result<()> {
    let square = Square::new(&Device::cpu(), 6, 2)?;
    let ((fixed, walls), zeros) = (square.fix(&SIDES, 0.0)?, square.zeros()?);
    for (source, start, steps) in [(1.0, 0.0, 1), (1e-12, 1e3, 50)] {
        let (heat, mut u) = (square.heat(&zeros, [1.0, 0.0, source])?, square.field(|x, y| start * (1.0 + x * y))?);
        let newton = Newton::new(&heat).dirichlet(&walls).symmetric().max_iterations(steps);
        let history = if steps == 1 { newton.step_tolerance(1e-10) } else { newton }.solve(&mut u)?;
        let [residual, load] = [&u, &zeros].map(|u| free_norm(&heat.applied_to(u).unwrap(), &fixed).unwrap());
        assert!(residual <= 1e-8 * load && history.step_lengths.len() <= steps, "{history:?}");
    }
    Ok(())
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn neo_hookean(#[grad(u)] du: SMatrix<3, 3>, #[grad(v)] dv: &mut SMatrix<3, 3>) {
    let f = SMatrix::identity() + du;
    let f_inv_t = f.inverse().transpose();
    *dv = f - f_inv_t + 1.5 * f.det().ln() * f_inv_t;
}

/// Moves the top of a block down by each depth in turn, and checks it against the uniform strain that
/// its sliding sides allow.
fn squeeze(ranks: &Ranks, depths: &[f64], finish: fn(Newton) -> Newton) -> Result<NewtonHistory> {
    let (device, mesh) = (Device::cpu_with_threads(1)?, Mesh::unit_box_on(ranks, Topology::Hex, &[1, 1, 12])?);
    let space = Space::new(&mesh, 2, 3)?;
    let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
    let x = Vector::from_slice(&device, mesh.coordinates())?;
    let solid = Composite::from(NeoHookean { dofs, shape, nodes, map, x }.build(&device)?).distributed(space.halo())?;
    let mut fixed = Vec::new();
    for (side, comp) in [("x0", 0), ("y0", 1), ("z0", 2), ("z1", 2)] {
        fixed.extend(space.component_dofs_on(&mesh.boundary_group(side)?, comp)?);
    }
    let (mut u, mut history) = (Vector::zeros(&device, space.num_dofs())?, NewtonHistory::default());
    for &depth in depths {
        // The free sides carry no stress if s² - 1 + 1.5 ln(s² (1 - depth)) = 0 for their stretch s.
        let mut bulge = 0.0_f64;
        for _ in 0..50 {
            let stress = bulge * (2.0 + bulge) + 1.5 * (2.0 * bulge.ln_1p() + (-depth).ln_1p());
            bulge -= stress / (2.0 * (1.0 + bulge) + 3.0 / (1.0 + bulge));
        }
        let exact = space.interpolate(|[x, y, z]| [bulge * x, bulge * y, -depth * z])?;
        let values: Vec<_> = fixed.iter().map(|&dof| exact[dof]).collect();
        let plates = Dirichlet::new(&device, exact.len(), &fixed, &values)?;
        history = finish(Newton::new(&solid).dirichlet(&plates)).solve(&mut u)?;
        let found = u.to_vec()?;
        let error = found.iter().zip(&exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(error <= 1e-8 * depths[0].abs() + 1e-14, "{error:e} at {depth}: {history:?}");
        assert!(fixed.iter().all(|&dof| found[dof] == exact[dof]));
        assert!(history.residuals.iter().all(|residual| residual.is_finite()), "{history:?}");
        assert_eq!(history.residuals.len(), history.step_lengths.len() + 1);
    }
    Ok(history)
}

#[test]
fn a_block_is_squeezed_or_stretched_in_one_solve() -> Result<()> {
    squeeze(&Ranks::default(), &[0.05], |newton| newton)?;
    for depth in [0.1, -0.5] {
        let history = squeeze(&Ranks::default(), &[depth], |newton| newton.symmetric())?;
        assert!(history.step_lengths.len() <= 6, "{history:?}");
    }
    squeeze(&Ranks::default(), &[0.05, 0.05, 0.0], |newton| newton.multigrid())?;
    on_ranks(3, |ranks| squeeze(&ranks, &[0.05], |newton| newton.symmetric()).unwrap());
    Ok(())
}

/// `I + ∇u` rounds away most digits of a tiny strain, so the tolerance is out of reach.
#[test]
fn a_tiny_strain_ends_at_the_floor() -> Result<()> {
    for depth in [1e-6, 1e-8] {
        let history = squeeze(&Ranks::default(), &[depth, depth], |newton| newton.symmetric())?;
        assert!(history.step_lengths.len() <= 5, "{history:?}");
    }
    Ok(())
}

/// At the root the second unknown is the square of the first. More than 1 below that, the residual is NaN.
#[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
fn logarithms(#[value(u)] u: SVector<2>, #[value(v)] v: &mut SVector<2>) {
    *v = SVector::new([u[0], (u[1] - u[0] * u[0] + 1.0).ln()]);
}

#[test]
fn a_prediction_that_gives_nan_is_taken_in_parts() -> Result<()> {
    for device in devices() {
        let dofs = Restriction::from_offsets(1, 2, 1, Components::Interleaved, &[0])?;
        let (residual, first) = (Logarithms { dofs }.build(&device)?, Dirichlet::new(&device, 2, &[0], &[3.0])?);
        let newton = || Newton::new(&residual).dirichlet(&first);
        let mut u = Vector::zeros(&device, 2)?;
        let history = newton().solve(&mut u)?;
        assert!(history.step_lengths[0] < 1.0 && (u.to_vec()?[1] - 9.0).abs() < 1e-9, "{history:?}");
        assert_fails_with(newton().max_iterations(1).solve(&mut Vector::zeros(&device, 2)?), "ran out");
        assert_fails_with(newton().solve(&mut Vector::from_slice(&device, &[0.0, f64::NAN])?), "NaN");
        // Without its fixed value this start is NaN, and with it it is near the root.
        newton().solve(&mut Vector::from_slice(&device, &[50.0, 9.5])?)?;
    }
    Ok(())
}
