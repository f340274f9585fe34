//! Solves Poisson's equation, `-Δu = f`, with a known solution or with the user's own data.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::Region;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{
    Flags, InteriorPenalty, Job, Solution, Wave, parse_real, pin_loose_pieces, solve_with_progress, tabulate,
};
use clap::{Parser, ValueEnum};

/// The weak form of `-Δu`.
#[operator(input(u, space = s), output(v, space = s))]
pub fn diffusion<const D: usize>(#[grad(u)] du: SVector<D>, #[grad(v)] dv: &mut SVector<D>) {
    *dv = du;
}

/// `-Δ` of the wave on a surface, in weak form, since the strong form needs the curvature.
#[operator(output(v, space = s))]
fn surface_load<const D: usize>(
    #[position] x: SVector<D>,
    #[param] k: SVector<D>,
    #[param] phase: f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    *dv = (k.dot(x) + phase).cos() * k;
}

/// Solves Poisson's equation, -Δu = f, to a relative residual of 1e-10.
///
/// Without --dirichlet and --source, the solution is a known wave and the error is printed. The wave
/// is not periodic, so --periodic alone stands for --periodic --source 1.
#[derive(Parser)]
#[command(name = "poisson")]
pub struct Options {
    #[command(flatten)]
    flags: Flags,

    /// The space, and how it meets the conditions
    #[arg(long, value_enum, default_value_t = Method::Continuous)]
    method: Method,

    /// The preconditioner of conjugate gradients
    #[arg(long, value_enum, default_value_t = Preconditioner::Multigrid)]
    preconditioner: Preconditioner,

    /// Fix u on a boundary group, given by name or tag; a box has x0, x1, y0, y1, z0 and z1
    ///
    /// Repeat it for more groups; where two meet, the later one holds. The rest of the boundary has
    /// no flux. With --source alone, u = 0 on the whole boundary.
    #[arg(long, value_name = "GROUP=VALUE", value_parser = parse_condition)]
    dirichlet: Vec<(String, f64)>,

    /// A constant f [default with --dirichlet: 0]
    #[arg(long, value_name = "VALUE", value_parser = parse_real, allow_hyphen_values = true)]
    source: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Lagrange elements, with fixed unknowns on the boundary
    Continuous,
    /// Discontinuous elements, by the symmetric interior penalty method
    Dg,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preconditioner {
    None,
    Jacobi,
    /// Multigrid, which needs 10 to 20 iterations whatever the size
    Multigrid,
}

fn parse_condition(text: &str) -> Result<(String, f64), String> {
    let (group, value) = text.rsplit_once('=').ok_or("expected GROUP=VALUE, such as left=1.5")?;
    Ok((group.into(), parse_real(value)?))
}

fn main() -> ExitCode {
    let options = Options::parse();
    let flags = &options.flags;
    flags.job.run(|job| run(&options, job)?.report(job, flags))
}

/// Solves the problem that the options describe.
pub fn run(options: &Options, job: &Job) -> Result<Solution> {
    let start = Instant::now();
    let space = match options.method {
        Method::Continuous => options.flags.space(job, 1)?,
        Method::Dg => Space::discontinuous(&options.flags.discontinuous_mesh(job)?, options.flags.degree, 1)?,
    };
    match space.mesh().space_dim() {
        1 => solve::<1>(options, space, job, start),
        2 => solve::<2>(options, space, job, start),
        _ => solve::<3>(options, space, job, start),
    }
}

fn solve<const D: usize>(options: &Options, space: Space, job: &Job, start: Instant) -> Result<Solution> {
    let (mesh, device) = (space.mesh(), &job.device);
    let wave = Wave::<D>::across(mesh)?;
    let is_posed = !options.dirichlet.is_empty() || options.source.is_some();
    let is_wave = !is_posed && !options.flags.periodic;

    let source = (!is_wave).then(|| options.source.unwrap_or(if is_posed { 0.0 } else { 1.0 }));
    let load =
        source.map_or_else(|| wave_load(wave, &space, device), |source| wave.load(&space, device, source, 0.0))?;
    let cells = Diffusion::<D> { s: space.clone() }.on(&mesh.cells(), device)?;
    let mut rhs = load.clone();
    let (stiffness, conditions) = match options.method {
        Method::Continuous if is_wave => (cells.into(), wave_conditions(wave, &space, device)?),
        Method::Continuous => (cells.into(), given_conditions(&space, options, device)?),
        Method::Dg => {
            let facets = facet_terms(InteriorPenalty { space: &space, device }, options, wave, is_wave, &mut rhs)?;
            (cells.with(facets)?, Dirichlet::zero(device, space.num_dofs(), &[])?)
        }
    };
    let (mut jacobi, mut multigrid) = (None, None);
    let cg = Cg::new(&stiffness).dirichlet(&conditions);
    let cg = match options.preconditioner {
        Preconditioner::None => cg,
        Preconditioner::Jacobi => cg.jacobi(jacobi.insert(Jacobi::new(stiffness.diagonal()?)?)),
        Preconditioner::Multigrid => cg.preconditioner(multigrid.insert(Multigrid::new(&stiffness, &conditions)?)),
    };
    // The load of f = 1 is M·1.
    let [measure] = job.ranks.sum([wave.load(&space, device, 1.0, 0.0)?.sum()?])?;
    let setup = start.elapsed();

    let (values, iterations, solve) = solve_with_progress(job, cg, &rhs)?;
    let l2_error = is_wave.then(|| space.l2_error(&values, |x| wave.at(x))).transpose()?;
    let [energy] = job.ranks.sum([load.dot(&Vector::from_slice(device, &values)?)?])?;
    Ok(Solution { space, values, measure, iterations, l2_error, energy: Some(energy), setup, solve })
}

/// The right-hand side whose solution is the wave.
fn wave_load<const D: usize>(wave: Wave<D>, space: &Space, device: &Device) -> Result<Vector> {
    let (mesh, Wave { k, phase }) = (space.mesh(), wave);
    if mesh.dim() == D {
        return wave.load(space, device, 0.0, k.dot(k));
    }
    Ok(SurfaceLoad::<D> { s: space.clone(), k, phase }.on(&mesh.cells(), device)?.evaluate()?)
}

/// The wave on the boundary. On a closed surface, one node settles the constant.
fn wave_conditions<const D: usize>(wave: Wave<D>, space: &Space, device: &Device) -> Result<Dirichlet> {
    let mesh = space.mesh();
    if mesh.dim() == D {
        return Ok(Dirichlet::on(space).fix(mesh.boundary(), |x| wave.at(x)).build(device)?);
    }
    let mut fixed = space.dofs_on(&mesh.boundary())?;
    pin_loose_pieces(space, &space.elements(&mesh.cells())?, &mut fixed)?;
    let exact = space.interpolate(|x| wave.at(x))?;
    Ok(Dirichlet::new(device, space.num_dofs(), &fixed, &tabulate(fixed.len(), |n| exact[fixed[n]])?)?)
}

/// The groups of `--dirichlet` with their values, or else the boundary with zero.
fn walls(mesh: &Mesh, options: &Options) -> Result<Vec<(Region, f64)>> {
    let groups = options.dirichlet.iter().map(|(group, value)| Ok((mesh.boundary_group(group)?, *value)));
    if options.dirichlet.is_empty() { Ok(vec![(mesh.boundary(), 0.0)]) } else { groups.collect() }
}

/// The interior penalty terms between the cells and on the [`walls`], whose values are added to `rhs`.
fn facet_terms<const D: usize>(
    penalty: InteriorPenalty<'_, D>,
    options: &Options,
    wave: Wave<D>,
    is_wave: bool,
    rhs: &mut Vector,
) -> Result<Composite> {
    let mesh = penalty.space.mesh();
    ensure!(!is_wave || mesh.dim() == D, "on a surface, --method dg needs --source or --dirichlet");
    // The same meshes have no single solution as with continuous elements.
    given_conditions(&Space::new(mesh, 1, 1)?, options, penalty.device)?;
    let mut free = mesh.boundary();
    for (wall, value) in walls(mesh, options)?.into_iter().rev() {
        let is_inside =
            wall.dim() != free.dim() || mesh.ranks().sum([wall.without(&mesh.boundary())?.num_elem() as f64])? != [0.0];
        ensure!(!is_inside, "--method dg can fix u only on facets of the boundary");
        let rest = free.without(&wall)?;
        rhs.axpy(1.0, &penalty.wall_load(&free.without(&rest)?, wave, value, f64::from(is_wave))?)?;
        free = rest;
    }
    Ok(penalty.between_cells()?.with(penalty.on_wall(&mesh.boundary().without(&free)?)?)?)
}

/// The unknowns on the [`walls`], which must leave the solution no freedom.
fn given_conditions(space: &Space, options: &Options, device: &Device) -> Result<Dirichlet> {
    let mesh = space.mesh();
    let (mut conditions, mut fixed) = (Dirichlet::on(space), Vec::new());
    for (wall, value) in walls(mesh, options)? {
        fixed.extend(space.dofs_on(&wall)?);
        conditions = conditions.fix(wall, move |_| [value]);
    }
    let is_free = mesh.ranks().sum([fixed.len() as f64])? == [0.0];
    ensure!(
        !is_free || !options.flags.periodic,
        "every side is periodic, so nothing fixes u; give --dirichlet a group"
    );
    ensure!(
        !is_free,
        "the mesh is a closed surface, so nothing fixes u; give --dirichlet a group of points or \
         curves (if it should be a solid, it lacks a Physical Volume)"
    );
    let loose = pin_loose_pieces(space, &space.elements(&mesh.cells())?, &mut fixed)?;
    ensure!(loose == 0, "nothing fixes u on {loose} of the mesh's separate pieces; give each a --dirichlet group");
    Ok(conditions.build(device)?)
}
