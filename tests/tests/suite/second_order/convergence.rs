//! Methods that reach their order only with second derivatives.

use std::f64::consts::PI;

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

/// The unit square, in cells that are curved inside it.
fn wavy(topology: Topology, count: usize) -> Result<Mesh> {
    Mesh::unit_box(topology, &[count, count])?.mapped(3, |[x, y, z]| {
        let bubble = x * (1.0 - x) * y * (1.0 - y);
        [x + 0.5 * bubble, y - 0.3 * bubble, z]
    })
}

/// Solves with zeros at the `fixed` unknowns. A plate is too badly conditioned for Jacobi, and its matrix has a band.
fn eliminate(operator: &Composite, mut x: Vec<f64>, fixed: &[usize]) -> Result<Vec<f64>> {
    let (n, pattern) = (x.len(), operator.matrix_pattern()?);
    let (mut rows, mut ends) = (vec![vec![0.0; n]; n], vec![0; n]);
    for ((&r, &c), value) in pattern.rows().iter().zip(pattern.cols()).zip(operator.matrix_values()?.to_vec()?) {
        rows[r][c] += value;
        ends[r] = ends[r].max(c + 1);
    }
    for &r in fixed {
        rows[r].fill(0.0);
        (rows[r][r], x[r]) = (1.0, 0.0);
    }
    for k in 0..n {
        let (pivot, end) = (rows[k].clone(), ends[k]);
        for r in k + 1..n {
            let factor = rows[r][k] / pivot[k];
            if factor != 0.0 {
                rows[r][k..end].iter_mut().zip(&pivot[k..]).for_each(|(entry, above)| *entry -= factor * above);
                (ends[r], x[r]) = (ends[r].max(end), x[r] - factor * x[k]);
            }
        }
    }
    for k in (0..n).rev() {
        x[k] = (x[k] - (k + 1..ends[k]).map(|c| rows[k][c] * x[c]).sum::<f64>()) / rows[k][k];
    }
    Ok(x)
}

/// The order of the L2 error at degree 3, from `coarse` cells a side to twice as many. `system` gives an operator that is affine in `u`.
fn order(
    (topology, coarse): (Topology, usize),
    exact: fn([f64; 3]) -> [f64; 1],
    system: impl Fn(&Space) -> Result<Composite>,
) -> Result<f64> {
    let error = |count: usize| {
        let (device, mesh) = (Device::cpu(), wavy(topology, count)?);
        let space = Space::new(&mesh, 3, 1)?;
        let (residual, zero) = (system(&space)?, Vector::zeros(&device, space.num_dofs())?);
        let (mut load, fixed) = (residual.applied_to(&zero)?, space.dofs_on(&mesh.boundary())?);
        load.scale(-1.0)?;
        space.l2_error(&eliminate(&residual.linearize(&zero)?, load.to_vec()?, &fixed)?, exact)
    };
    Ok((error(coarse)? / error(2 * coarse)?).log2())
}

const DIFFUSIVITY: f64 = 0.02;

/// `b·∇u - ε Δu = f`, whose solution is `sin πx sin πy`. `share` of the diffusion is in the residual.
#[operator(input(u, space = s), output(v, space = s))]
fn supg(
    #[position] x: SVector<2>,
    #[size] h: f64,
    #[grad(u)] du: SVector<2>,
    #[hessian(u)] hu: SymMatrix<2>,
    #[param] share: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    let (b, s, c) =
        (SVector::from([0.8, 0.6]), [(PI * x[0]).sin(), (PI * x[1]).sin()], [(PI * x[0]).cos(), (PI * x[1]).cos()]);
    let source = PI * (b[0] * c[0] * s[1] + b[1] * s[0] * c[1]) + 2.0 * DIFFUSIVITY * PI * PI * s[0] * s[1];
    let tau = 1.0 / (6.0 / h + 60.0 * DIFFUSIVITY / (h * h));
    *v = b.dot(du) - source;
    *dv = DIFFUSIVITY * du + tau * (b.dot(du) - share * DIFFUSIVITY * hu.trace() - source) * b;
}

#[test]
fn supg_reaches_order_4_only_with_its_whole_residual() -> Result<()> {
    let order = |share: f64| {
        let system = |s: &Space| Ok(Supg { s: s.clone(), share }.on(&s.mesh().cells(), &Device::cpu())?.into());
        order((Topology::Quad, 4), |[x, y, _]| [(PI * x).sin() * (PI * y).sin()], system)
    };
    let (whole, part) = (order(1.0)?, order(0.0)?);
    assert!(whole > 3.8 && part < 2.1, "orders of {whole} and {part}");
    Ok(())
}

const PENALTY: f64 = 30.0;

/// `Δ²u = f`, whose solution is `sin² πx sin² πy`.
#[operator(input(u, space = s), output(v, space = s))]
fn plate(
    #[position] x: SVector<2>,
    #[hessian(u)] hu: SymMatrix<2>,
    #[interp(v)] v: &mut f64,
    #[hessian(v)] hv: &mut SymMatrix<2>,
) {
    let (a, b) = ((2.0 * PI * x[0]).cos(), (2.0 * PI * x[1]).cos());
    *v = -4.0 * PI.powi(4) * (4.0 * a * b - a - b);
    *hv = hu;
}

#[operator(input(u, space = s), output(v, space = s))]
fn kinks(
    #[grad(u)] du: SVector<2>,
    #[grad(u, outer)] du_outer: SVector<2>,
    #[hessian(u)] hu: SymMatrix<2>,
    #[hessian(u, outer)] hu_outer: SymMatrix<2>,
    #[normal] n: SVector<2>,
    #[size] h: f64,
    #[size(outer)] h_outer: f64,
    #[grad(v)] dv: &mut SVector<2>,
    #[hessian(v)] hv: &mut SymMatrix<2>,
) {
    let (kink, across) = ((du - du_outer).dot(n), n.outer(n).sym());
    *dv = 0.5 * (PENALTY * (1.0 / h + 1.0 / h_outer) * kink - (hu + hu_outer).ddot(across)) * n;
    *hv = -0.5 * kink * across;
}

#[operator(input(u, space = s), output(v, space = s))]
fn clamp(
    #[grad(u)] du: SVector<2>,
    #[hessian(u)] hu: SymMatrix<2>,
    #[normal] n: SVector<2>,
    #[size] h: f64,
    #[grad(v)] dv: &mut SVector<2>,
    #[hessian(v)] hv: &mut SymMatrix<2>,
) {
    let (slope, across) = (du.dot(n), n.outer(n).sym());
    *dv = (PENALTY / h * slope - hu.ddot(across)) * n;
    *hv = -slope * across;
}

#[test]
fn the_c0_interior_penalty_plate_reaches_order_4() -> Result<()> {
    let system = |s: &Space| {
        let (device, mesh) = (Device::cpu(), s.mesh());
        let cells = Plate { s: s.clone() }.on(&mesh.cells(), &device)?;
        let joined = cells.with(Kinks { s: s.clone() }.on(&mesh.interior_facets(), &device)?)?;
        joined.with(Clamp { s: s.clone() }.on(&mesh.boundary(), &device)?)
    };
    for mesh in [(Topology::Quad, 4), (Topology::Triangle, 8)] {
        let order = order(mesh, |[x, y, _]| [((PI * x).sin() * (PI * y).sin()).powi(2)], system)?;
        assert!(order > 3.7, "an order of {order} on {mesh:?}");
    }
    Ok(())
}
