//! Stretches a steel bar far past its yield point and pushes it back, by J2 plasticity at finite strain. Only the
//! stress update is written here: the consistent tangent is derived from it, through the return map too.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{Error, NewtonHistory, NewtonStep, Picture, State, local_solve};
use ceed_dsl_examples::{Flags, Job, extremes, parse_real, progress_bar};
use clap::Parser;

/// What a point remembers.
#[derive(Clone, Copy, QValue)]
struct Plastic {
    /// The inverse of the plastic part of the right Cauchy-Green tensor.
    cp_inverse: SymMatrix<3>,
    /// The equivalent plastic strain.
    alpha: f64,
}

#[derive(Clone, Copy, QValue)]
enum Hardening {
    Linear { modulus: f64 },
    Voce { modulus: f64, gain: f64, rate: f64 },
}

/// Hencky's elasticity and von Mises' yield surface, with `F = Fe Fp`.
#[derive(Clone, Copy, QValue)]
struct Metal {
    bulk: f64,
    shear: f64,
    yield_stress: f64,
    hardening: Hardening,
}

#[qfunction]
impl Metal {
    fn flow_stress(&self, alpha: f64) -> f64 {
        self.yield_stress
            + match self.hardening {
                Hardening::Linear { modulus } => modulus * alpha,
                Hardening::Voce { modulus, gain, rate } => modulus * alpha + gain * (1.0 - (-rate * alpha).exp()),
            }
    }

    /// The Kirchhoff stress, by the exponential return map.
    fn update(&self, f: SMatrix<3, 3>, state: &mut Plastic) -> SymMatrix<3> {
        let mut strain = 0.5 * (f * state.cp_inverse * f.transpose()).sym().log();
        let (trial, alpha) = (6.0_f64.sqrt() * self.shear * strain.dev().norm(), state.alpha);
        // A point that the last step left on the yield surface starts the next one as elastic, whatever the rounding.
        if trial > (1.0 + 1e-9) * self.flow_stress(alpha) {
            let flow = local_solve(|flow: f64| trial - 3.0 * self.shear * flow - self.flow_stress(alpha + flow), 0.0);
            strain -= 1.5_f64.sqrt() * flow * strain.dev().normalize();
            let back = f.inverse();
            *state =
                Plastic { cp_inverse: (back * (2.0 * strain).exp() * back.transpose()).sym(), alpha: alpha + flow };
        }
        self.bulk * strain.trace() * SymMatrix::identity() + 2.0 * self.shear * strain.dev()
    }
}

/// Below three dimensions, there is no strain in the others.
#[qfunction]
fn deformation<const D: usize>(du: SMatrix<D, D>) -> SMatrix<3, 3> {
    SMatrix::identity() + SMatrix::<3, 3>::from_fn(|r, c| if r < D && c < D { du[r][c] } else { 0.0 })
}

#[operator(input(u, space = s), output(v, space = s), state(plastic))]
fn solid<const D: usize>(
    #[grad(u)] du: SMatrix<D, D>,
    #[param] metal: Metal,
    #[value(plastic)] plastic: &mut Plastic,
    #[grad(v)] stress: &mut SMatrix<D, D>,
) {
    let f = deformation(du);
    let piola = metal.update(f, plastic) * f.inverse().transpose();
    *stress = SMatrix::from_fn(|r, c| piola[r][c]);
}

/// Cauchy's stress, for the picture.
#[operator(input(u, space = s), data(plastic), output(cauchy))]
fn stress<const D: usize>(
    #[grad(u)] du: SMatrix<D, D>,
    #[param] metal: Metal,
    #[value(plastic)] plastic: Plastic,
    #[value(cauchy)] cauchy: &mut SymMatrix<3>,
) {
    let (f, mut state) = (deformation(du), plastic);
    *cauchy = metal.update(f, &mut state) / f.det();
}

/// In GPa.
const STEEL: Metal = Metal {
    bulk: 164.0,
    shear: 80.0,
    yield_stress: 0.45,
    hardening: Hardening::Voce { modulus: 0.13, gain: 0.265, rate: 17.0 },
};
/// An increment that fails is halved, down to this share of it.
const LEAST_SHARE: f64 = 0.01;

/// Pulls one side of a steel solid along x, and then pushes it back to where it was.
///
/// Without --mesh or --grips the box is free to contract, and in 3D the force is compared with the uniaxial solution.
#[derive(Parser)]
#[command(name = "plasticity")]
#[command(mut_arg("degree", |degree| degree.default_value("2")))]
#[command(mut_arg("dofs", |dofs| dofs.default_value("2e3").help("About how many unknowns the box has")))]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
    /// The two boundary groups that are gripped, by name or tag [default with --mesh: 1,2]
    #[arg(long, value_name = "HELD,PULLED", value_delimiter = ',')]
    grips: Option<Vec<String>>,
    /// How far the side is pulled, as a share of the solid's length
    #[arg(long, value_name = "E", default_value_t = 0.1, value_parser = parse_real, allow_hyphen_values = true)]
    strain: f64,
    /// The increments each way
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    steps: u16,
    /// Harden linearly with this modulus in GPa, in place of the saturating law
    #[arg(long, value_name = "H", value_parser = parse_real)]
    linear_hardening: Option<f64>,
}

/// One increment of the load.
pub struct Increment {
    /// The displacement of the pulled side, over the length.
    pub strain: f64,
    /// What pulls it.
    pub force: f64,
    /// The same in uniaxial stress, if that is the solution.
    pub exact_force: Option<f64>,
    /// How Newton's method went.
    pub history: NewtonHistory,
}

/// What a run found.
pub struct Summary {
    /// The number of unknowns on all ranks.
    pub dofs: u64,
    /// Those of loading, and then those of unloading.
    pub increments: Vec<Increment>,
    /// The least and the greatest equivalent plastic strain at the end.
    pub plastic_strain: (f64, f64),
}

fn main() -> ExitCode {
    let options = Options::parse();
    options.flags.job.run(|job| {
        let summary = run(&options, job)?;
        if job.speaks() {
            print(&summary, job, options.flags.json);
        }
        Ok(())
    })
}

fn print(Summary { dofs, increments, plastic_strain: (least, greatest) }: &Summary, job: &Job, as_json: bool) {
    if as_json {
        let of_each = |Increment { strain, force, exact_force, history }: &Increment| serde_json::json!({ "strain": strain, "force": force, "exact_force": exact_force, "residuals": history.residuals });
        let object = serde_json::json!({
            "device": job.device.kind().to_string(),
            "ranks": job.ranks.size(),
            "dofs": dofs,
            "increments": increments.iter().map(of_each).collect::<Vec<_>>(),
            "plastic_strain": greatest,
        });
        return println!("{object}");
    }
    println!("{:>8} {:>13} {:>13}  Newton's residuals", "strain", "force", "uniaxial");
    for Increment { strain, force, exact_force, history } in increments {
        let exact = exact_force.map_or("-".into(), |force| format!("{force:.9}"));
        let residuals: Vec<_> = history.residuals.iter().map(|residual| format!("{residual:.0e}")).collect();
        println!("{strain:8.4} {force:13.9} {exact:>13}  {}", residuals.join(" "));
    }
    println!("{dofs} unknowns; the plastic strain ends between {least:.6} and {greatest:.6}");
}

/// Solves the problem that the options describe, and writes its picture if they ask for one.
pub fn run(options: &Options, job: &Job) -> Result<Summary> {
    ensure!(options.strain != 0.0 && options.strain > -1.0, "--strain must be above -1, and not 0");
    let mesh = options.flags.mesh(job, options.flags.dim)?;
    ensure!(mesh.dim() == mesh.space_dim(), "the mesh is a curve or a surface, and not a solid");
    match mesh.dim() {
        1 => cycle::<1>(options, &mesh, job),
        2 => cycle::<2>(options, &mesh, job),
        _ => cycle::<3>(options, &mesh, job),
    }
}

fn cycle<const D: usize>(options: &Options, mesh: &Mesh, job: &Job) -> Result<Summary> {
    let (device, space) = (&job.device, Space::new(mesh, options.flags.degree, D)?);
    let grips = options.grips.clone().or_else(|| options.flags.has_mesh_file().then(|| vec!["1".into(), "2".into()]));
    ensure!(
        grips.as_ref().is_none_or(|grips| grips.len() == 2),
        "--grips takes two groups, as in `--grips left,right`"
    );
    let supports = |pull: f64| {
        let conditions = Dirichlet::on(&space);
        let along_x = move |_| std::array::from_fn::<_, D, _>(|k| if k == 0 { pull } else { 0.0 });
        match &grips {
            Some(grips) => conditions.fix(&*grips[0], |_| [0.0; D]).fix(&*grips[1], along_x),
            None => (0..D).fold(conditions.fix_component("x1", 0, move |_| pull), |conditions, k| {
                conditions.fix_component(["x0", "y0", "z0"][k], k, |_| 0.0)
            }),
        }
        .build(device)
    };
    // Its product with a residual is the force on the pulled side.
    let mut unit_pull = Vector::zeros(device, space.num_dofs())?;
    supports(1.0)?.impose(&mut unit_pull)?;
    let (left, right) = extremes(&job.ranks, mesh.coordinates().iter().step_by(D).copied())?;

    let hardening = options.linear_hardening.map_or(STEEL.hardening, |modulus| Hardening::Linear { modulus });
    let (metal, plastic) =
        (Metal { hardening, ..STEEL }, State::new(Plastic { cp_inverse: SymMatrix::identity(), alpha: 0.0 }));
    let solid = Solid::<D> { s: space.clone(), metal, plastic: plastic.clone() }.on(&mesh.cells(), device)?;

    // A guess can be right already, and a logarithm near 1 leaves rounding errors that do not shrink with the strain.
    let negligible_force = 1e-13 * metal.bulk * (right - left).powi(D as i32 - 1);

    // The increments start small each way, so that they show the elastic range.
    let shares = (1..=options.steps).map(|step| (f64::from(step) / f64::from(options.steps)).powi(2));
    let path = shares.clone().chain(shares.map(|share| 1.0 - share)).map(|share| share * options.strain);
    let (mut u, mut reached) = (Vector::zeros(device, space.num_dofs())?, 0.0_f64);
    let (mut last_u, mut last_change) = (u.clone(), f64::INFINITY);
    let (mut increments, mut bar_in_1d) = (Vec::new(), Uniaxial::default());
    for goal in progress_bar(job, 2 * u64::from(options.steps))?.wrap_iter(path) {
        let (mut targets, least_change) = (vec![goal], LEAST_SHARE * (goal - reached).abs());
        while let Some(&strain) = targets.last() {
            let (conditions, mut next) = (supports(strain * (right - left))?, u.clone());
            // Flow goes on as it went, unless the load turns.
            let ahead = (strain - reached) / last_change;
            if ahead > 0.0 {
                next.axpby(-ahead, &last_u, 1.0 + ahead)?;
                conditions.impose(&mut next)?;
            }
            let newton = Newton::new(&solid).dirichlet(&conditions).max_iterations(12).step_solver(solve_step);
            let history = match newton.absolute_tolerance(negligible_force).solve(&mut next) {
                // The state is as it was, so half the increment can be tried.
                Err(Error::Solver(_)) if (strain - reached).abs() > least_change => {
                    targets.push(0.5 * (reached + strain));
                    continue;
                }
                outcome => outcome.with_context(|| format!("from a strain of {reached} to {strain}"))?,
            };
            solid.commit(&next)?;
            (last_u, u, last_change, reached) = (u, next, strain - reached, strain);
            targets.pop();

            let [force] = job.ranks.sum([solid.applied_to(&u)?.dot(&unit_pull)?])?;
            let exact_force = (D == 3 && grips.is_none()).then(|| bar_in_1d.stretch(&metal, 1.0 + strain));
            increments.push(Increment { strain, force, exact_force, history });
        }
    }

    if let Some(path) = &options.flags.output {
        let (cells, state) = (mesh.cells(), plastic.vector()?);
        let stress =
            Stress::<D> { s: space.clone(), metal, plastic: state.clone() }.on(&cells, device)?.applied_to(&u)?;
        Picture::new(mesh)
            .field("displacement", &space, &u)
            .cell_means("plastic_strain", &cells, &state, |point: Plastic| point.alpha)
            .projection("stress", &cells, &stress, space.degree() - 1, |stress: SymMatrix<3>| stress)
            .write(path)?;
    }
    let plastic_strain = extremes(&job.ranks, plastic.values()?.iter().map(|point| point.alpha))?;
    Ok(Summary { dofs: space.halo().global_len()?, increments, plastic_strain })
}

/// The tangent is stored at each point, so that the iterations do not repeat the return map.
fn solve_step(step: NewtonStep<'_>, change: &mut Vector) -> ceed_dsl::Result<usize> {
    let tangent = step.jacobian.precompute()?;
    let multigrid = Multigrid::new(&tangent, step.conditions)?;
    let cg = Cg::new(&tangent).dirichlet(step.conditions).preconditioner(&multigrid).tolerance(step.tolerance);
    Ok(cg.solve(step.residual, change)?.iterations)
}

/// A bar in uniaxial stress, where logarithmic strains add as small ones do.
#[derive(Default)]
struct Uniaxial {
    plastic_strain: f64,
    alpha: f64,
}

impl Uniaxial {
    /// Takes the bar to this stretch, and gives the force on a unit of its original area.
    fn stretch(&mut self, metal: &Metal, stretch: f64) -> f64 {
        let young = 9.0 * metal.bulk * metal.shear / (3.0 * metal.bulk + metal.shear);
        let trial = young * (stretch.ln() - self.plastic_strain);
        let (mut flow, mut too_much) = (0.0, trial.abs() / young);
        for _ in 0..60 {
            let middle = 0.5 * (flow + too_much);
            let is_outside = trial.abs() - young * middle > metal.flow_stress(self.alpha + middle);
            (flow, too_much) = if is_outside { (middle, too_much) } else { (flow, middle) };
        }
        self.plastic_strain += flow.copysign(trial);
        self.alpha += flow;
        young * (stretch.ln() - self.plastic_strain) / stretch
    }
}
