//! Problems in the unit box that a wind dominates.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

/// `operator x = rhs`, on the unknowns that `conditions` leave free.
pub struct Problem {
    pub operator: Composite,
    pub conditions: Dirichlet,
    pub rhs: Vector,
}

/// It circles the centre with a speed of up to 2, has no divergence, and crosses no wall.
#[qfunction]
fn vortex<const D: usize>(x: SVector<D>) -> SVector<D> {
    let mut wind = SVector::<D>::zeros();
    for k in 0..D - 1 {
        let (a, b) = (2.0 * x[k] - 1.0, 2.0 * x[k + 1] - 1.0);
        wind[k] += 2.0 * b * (1.0 - a * a);
        wind[k + 1] -= 2.0 * a * (1.0 - b * b);
    }
    wind
}

/// `w · ∇u - ν Δu`. With a `length` that is not zero, the wind's term is also tested along the streamlines (SUPG).
#[operator(input(u, space = s), output(v, space = s))]
fn advection_diffusion<const D: usize>(
    #[position] x: SVector<D>,
    #[grad(u)] du: SVector<D>,
    #[param] nu: f64,
    #[param] length: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    let wind = vortex::<D>(x);
    let tau = length * length / (4.0 * wind.dot(wind) * length * length + 144.0 * nu * nu).sqrt();
    *v = wind.dot(du);
    *dv = nu * du + tau * wind.dot(du) * wind;
}

/// `(w + drift) · ∇u + u / 10` within the cells.
#[operator(input(u, space = s), output(v, space = s))]
fn carried<const D: usize>(
    #[position] x: SVector<D>,
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[param] drift: SVector<D>,
    #[interp(v)] v: &mut f64,
) {
    *v = (vortex::<D>(x) + drift).dot(du) + 0.1 * u;
}

#[operator(input(u, space = s), output(v, space = s))]
fn upwind<const D: usize>(
    #[position] x: SVector<D>,
    #[normal] n: SVector<D>,
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[param] drift: SVector<D>,
    #[interp(v)] v: &mut f64,
) {
    *v = (vortex::<D>(x) + drift).dot(n).min(0.0) * (u_outer - u);
}

#[operator(input(u, space = s), output(v, space = s))]
fn inflow<const D: usize>(
    #[normal] n: SVector<D>,
    #[interp(u)] u: f64,
    #[param] drift: SVector<D>,
    #[interp(v)] v: &mut f64,
) {
    *v = -drift.dot(n).min(0.0) * u;
}

/// The Navier-Stokes equations, with the wind in place of the velocity that carries.
#[operator(input(u, space = velocity), input(p, space = pressure), output(v, space = velocity), output(q, space = pressure))]
fn oseen<const D: usize>(
    #[position] x: SVector<D>,
    #[grad(u)] du: SMatrix<D, D>,
    #[interp(p)] p: f64,
    #[param] nu: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[grad(v)] dv: &mut SMatrix<D, D>,
    #[interp(q)] q: &mut f64,
) {
    *v = du * vortex::<D>(x);
    *dv = nu * du - p * SMatrix::identity();
    *q = -du.trace();
}

/// Heat that the vortex carries from one hot wall past the cold ones. `length` is the distance between nodes for SUPG,
/// or zero for Galerkin's method.
pub fn hot_wall<const D: usize>(space: &Space, device: &Device, nu: f64, length: f64) -> Result<Problem> {
    let mesh = space.mesh();
    Ok(Problem {
        operator: AdvectionDiffusion::<D> { s: space.clone(), nu, length }.on(&mesh.cells(), device)?.into(),
        conditions: Dirichlet::on(space).fix(mesh.boundary(), |_| [0.0]).fix("x1", |_| [1.0]).build(device)?,
        rhs: Vector::zeros(device, space.num_dofs())?,
    })
}

/// A slowly decaying tracer that enters with a `drift` across the vortex, by upwind DG with no diffusion. A drift of
/// more than 2 leaves no closed streamline.
pub fn tracer<const D: usize>(space: &Space, device: &Device, drift: f64) -> Result<Problem> {
    let (mesh, s) = (space.mesh(), || space.clone());
    let drift = SVector::new(std::array::from_fn(|k| if k == 0 { drift } else { 0.0 }));
    let inflow = Inflow::<D> { s: s(), drift }.on(&mesh.boundary(), device)?;
    let entering = Vector::from_slice(device, &space.interpolate(|[_, y, _]| [(9.0 * y).sin()])?)?;
    let operator = Carried::<D> { s: s(), drift }.on(&mesh.cells(), device)?;
    Ok(Problem {
        rhs: inflow.applied_to(&entering)?,
        operator: operator.with(Upwind::<D> { s: s(), drift }.on(&mesh.interior_facets(), device)?)?.with(inflow)?,
        conditions: Dirichlet::zero(device, space.num_dofs(), &[])?,
    })
}

/// The flow that a lid drives in a closed box. Its pressure is known only up to a constant.
pub fn cavity<const D: usize>([velocity, pressure]: [Space; 2], device: &Device, nu: f64) -> Result<Problem> {
    let mesh = velocity.mesh().clone();
    let lid = |x: [f64; 3]| {
        let speed: f64 = (0..D).map(|k| if k == 1 { 1.0 } else { 4.0 * x[k] * (1.0 - x[k]) }).product();
        std::array::from_fn::<_, D, _>(|k| if k == 0 { speed } else { 0.0 })
    };
    Ok(Problem {
        conditions: Dirichlet::on(&velocity).fix(mesh.boundary(), |_| [0.0; D]).fix("y1", lid).build(device)?,
        rhs: Vector::zeros(device, velocity.num_dofs())?,
        operator: Oseen::<D> { velocity, pressure, nu }.on(&mesh.cells(), device)?.into(),
    })
}
