//! The weak forms of the reference cases.

use ceed_dsl::prelude::*;

/// `∫ v·u`
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn mass<const C: usize>(#[interp(u)] u: SVector<C>, #[interp(v)] v: &mut SVector<C>) {
    *v = u;
}

/// `∫ ∇v : ∇u`
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn poisson<const C: usize, const D: usize>(#[grad(u)] du: SMatrix<C, D>, #[grad(v)] dv: &mut SMatrix<C, D>) {
    *dv = du;
}

/// Anisotropic diffusion, advection in both forms, and a reaction between the components.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn transport<const C: usize, const D: usize>(
    #[interp(x)] x: SVector<D>,
    #[interp(u)] u: SVector<C>,
    #[grad(u)] du: SMatrix<C, D>,
    #[param] diffusivity: SMatrix<D, D>,
    #[param] drift: SVector<D>,
    #[param] wind: SVector<D>,
    #[param] wind_gradient: SMatrix<D, D>,
    #[param] reaction: SMatrix<C, C>,
    #[interp(v)] v: &mut SVector<C>,
    #[grad(v)] dv: &mut SMatrix<C, D>,
) {
    *dv = du * diffusivity.transpose() + u.outer(drift);
    *v = du * (wind + wind_gradient * x) + reaction * u;
}

/// `∫ 2μ ε(v):ε(u) + λ div v div u`
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn elasticity<const D: usize>(
    #[grad(u)] du: SMatrix<D, D>,
    #[param] lambda: f64,
    #[param] mu: f64,
    #[grad(v)] stress: &mut SMatrix<D, D>,
) {
    *stress = mu * (du + du.transpose()) + lambda * du.trace() * SMatrix::identity();
}

/// The residual of a compressible neo-Hookean solid.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn neo_hookean<const D: usize>(
    #[grad(u)] du: SMatrix<D, D>,
    #[param] lambda: f64,
    #[param] mu: f64,
    #[grad(v)] stress: &mut SMatrix<D, D>,
) {
    let f = SMatrix::<D, D>::identity() + du;
    let f_inv_t = f.inverse().transpose();
    *stress = mu * (f - f_inv_t) + lambda * f.det().ln() * f_inv_t;
}

/// Stokes flow, with the velocity and the pressure in one vector.
#[operator(
    input(u, restriction = dofs, basis = shape),
    input(p, restriction = pressure_dofs, basis = pressure_shape),
    output(v, restriction = dofs, basis = shape),
    output(r, restriction = pressure_dofs, basis = pressure_shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn stokes<const D: usize>(
    #[grad(u)] du: SMatrix<D, D>,
    #[interp(p)] p: f64,
    #[param] mu: f64,
    #[grad(v)] stress: &mut SMatrix<D, D>,
    #[interp(r)] r: &mut f64,
) {
    *stress = mu * (du + du.transpose()) - p * SMatrix::<D, D>::identity();
    *r = -du.trace();
}

/// `∫ α v·u + β div v div u`
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn div_div<const D: usize>(
    #[interp(u)] u: SVector<D>,
    #[div(u)] div_u: f64,
    #[param] alpha: f64,
    #[param] beta: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[div(v)] div_v: &mut f64,
) {
    *v = alpha * u;
    *div_v = beta * div_u;
}

/// `∫ α v·u + β curl v·curl u`, where a curl has `K` entries.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn curl_curl<const D: usize, const K: usize>(
    #[interp(u)] u: SVector<D>,
    #[curl(u)] curl_u: SVector<K>,
    #[param] alpha: f64,
    #[param] beta: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<K>,
) {
    *v = alpha * u;
    *curl_v = beta * curl_u;
}
