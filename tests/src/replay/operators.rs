//! Binds a case's physics to one of its parts.

use anyhow::{Result, bail};
use ceed_dsl::prelude::*;
use ceed_dsl::{Device, Operator, Precision, Vector};

use super::objects;
use super::physics::*;
use super::schema::{Case, Part};

/// Evaluates `$body` with `$name` as a constant that equals `$value`.
macro_rules! with_const {
    ($name:ident = $value:expr, in [$($choice:literal),*], $what:literal, $body:expr) => {
        match $value {
            $($choice => {
                const $name: usize = $choice;
                $body
            })*
            other => bail!("{other} {} are not among {:?}", $what, [$($choice),*]),
        }
    };
}

/// The case's operator on the part's space of that name.
pub fn operator(case: &Case, part: &Part, space: &str, device: &Device) -> Result<Operator> {
    let (mut dofs, shape) = (objects::restriction(part, space)?, objects::basis(part, space)?);
    let (nodes, map) = (objects::restriction(part, "x")?, objects::basis(part, "x")?);
    let (x, points) =
        (Vector::from_slice(&device.with_precision(Precision::F64), case.input("x")?)?, objects::points(part)?);
    let (num_comp, space_dim, dim, physics) = (dofs.num_comp(), nodes.num_comp(), shape.dim(), &case.physics);

    macro_rules! bind {
        ($name:ident<$($generic:tt),*> { $($member:ident: $value:expr),* }) => {{
            let bindings = $name::<$($generic),*> { dofs, shape, nodes, map, x, $($member: $value),* };
            match &points {
                Some(points) => bindings.build_at(device, points)?,
                None => bindings.build(device)?,
            }
        }};
    }
    macro_rules! build {
        ($($bindings:tt)*) => { bind!($($bindings)*).snapshot()? };
    }
    macro_rules! components {
        ($name:ident, $body:expr) => { with_const!($name = num_comp, in [1, 2, 3, 4], "components", $body) };
    }
    macro_rules! dimensions {
        ($name:ident, $body:expr) => { with_const!($name = space_dim, in [1, 2, 3], "dimensions", $body) };
    }
    let scalar = |name| physics.scalar(name);
    Ok(match physics.name.as_str() {
        "mass" | "surface_mass" => components!(C, build!(Mass<C> {})),
        "poisson" => components!(C, dimensions!(D, build!(Poisson < C, D > {}))),
        "advection_diffusion_reaction" => components!(
            C,
            dimensions!(
                D,
                build!(Transport<C, D> {
                    diffusivity: matrix(case, "K")?,
                    drift: vector(case, "c")?,
                    wind: vector(case, "b0")?,
                    wind_gradient: matrix(case, "B")?,
                    reaction: matrix(case, "R")?
                })
            )
        ),
        "linear_elasticity" => dimensions!(D, build!(Elasticity<D> { lambda: scalar("lambda")?, mu: scalar("mu")? })),
        "neo_hookean_residual" => {
            dimensions!(D, build!(NeoHookean<D> { lambda: scalar("lambda")?, mu: scalar("mu")? }))
        }
        "neo_hookean_jacobian" => dimensions!(D, {
            let residual = bind!(NeoHookean<D> { lambda: scalar("lambda")?, mu: scalar("mu")? });
            residual.linearize(&Vector::from_slice(device, case.input("state")?)?)?
        }),
        "stokes" => {
            let pressure = objects::restriction(part, "p")?;
            let (start, len) = (dofs.l_size(), dofs.l_size() + pressure.l_size());
            dofs = dofs.within(0, len)?;
            dimensions!(
                D,
                build!(Stokes<D> {
                    pressure_dofs: pressure.within(start, len)?,
                    pressure_shape: objects::basis(part, "p")?,
                    mu: scalar("mu")?
                })
            )
        }
        "hdiv_mass_divdiv" => dimensions!(D, build!(DivDiv<D> { alpha: scalar("alpha")?, beta: scalar("beta")? })),
        "hcurl_mass_curlcurl" => {
            let (alpha, beta) = (scalar("alpha")?, scalar("beta")?);
            match (dim, space_dim) {
                (3, _) => build!(CurlCurl<3, 3> { alpha: alpha, beta: beta }),
                (_, 3) => build!(CurlCurl<3, 1> { alpha: alpha, beta: beta }),
                _ => build!(CurlCurl<2, 1> { alpha: alpha, beta: beta }),
            }
        }
        other => bail!("`{other}` is no physics that this program knows"),
    })
}

fn vector<const N: usize>(case: &Case, name: &str) -> Result<SVector<N>> {
    Ok(<[f64; N]>::try_from(case.physics.param(name, N)?)?.into())
}

fn matrix<const N: usize>(case: &Case, name: &str) -> Result<SMatrix<N, N>> {
    let rows = case.physics.param(name, N * N)?.as_chunks::<N>().0;
    Ok(<[[f64; N]; N]>::try_from(rows)?.into())
}
