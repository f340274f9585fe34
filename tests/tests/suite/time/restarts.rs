//! Going on from a checkpoint, and the `heat` program.

use ceed_dsl::prelude::*;
use ceed_dsl::{Checkpoint, Restart, Result, Scheme};
use ceed_dsl_examples::Job;
use clap::Parser;

use super::{Plate, assert_fails, cpu};
use crate::meshes::vtu::{position, samples_of};

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/heat.rs"]
mod program;

#[test]
fn a_restart_goes_on_bit_for_bit() -> Result<()> {
    let (folder, plate, ranks) = (tempfile::tempdir().unwrap(), Plate::mild(&cpu())?, Ranks::default());
    let (path, spaces) = (folder.path().join("run.npz"), [&plate.s]);
    for scheme in [Scheme::LowStorage3, Scheme::Sdirk2, Scheme::Bdf2] {
        let stepper = || plate.stepper(scheme).map(|it| it.tolerances(1e-3, 1e-3).step_size(0.05));
        let (mut first, mut u) = (stepper()?, plate.start()?);
        (0..3).try_for_each(|_| first.step(&mut u, 9.0).map(drop))?;
        first.checkpoint(&spaces).vector("u", &spaces, &u).write(&path, &ranks)?;

        let (restart, mut second) = (Restart::open(&path, &ranks)?, stepper()?);
        second.restore(&restart, &spaces)?;
        let mut again = restart.vector("u", &spaces, &plate.device)?;
        for _ in 0..2 {
            assert_eq!(second.step(&mut again, 9.0)?, first.step(&mut u, 9.0)?, "{scheme:?}");
        }
        assert_eq!((second.time(), second.steps(), again.to_vec()?), (first.time(), 5, u.to_vec()?), "{scheme:?}");
    }

    // A checkpoint of the user's own has only the time and the step.
    let mut stepper = plate.stepper(Scheme::Bdf2)?.step_size(0.1);
    Checkpoint::new(2.0, 7).write(&path, &ranks)?;
    stepper.restore(&Restart::open(&path, &ranks)?, &spaces)?;
    assert_eq!((stepper.time(), stepper.steps(), stepper.next_step_size()), (2.0, 7, Some(0.1)));
    Checkpoint::new(3.0, 8).number("stepper.next_size", -1.0).write(&path, &ranks)?;
    assert_fails(stepper.restore(&Restart::open(&path, &ranks)?, &spaces), "must be positive and finite");
    assert_eq!(stepper.time(), 2.0);
    Ok(())
}

fn heat(flags: &str) -> program::Outcome {
    let options = Parser::parse_from(["heat"].into_iter().chain(flags.split(' ')));
    program::run(&options, &Job::from(&cpu())).unwrap_or_else(|error| panic!("{flags}: {error:#}"))
}

#[test]
fn heat_converges_to_its_wave_with_either_preconditioner() {
    let [coarse, fine] =
        [(100, 0.05), (361, 0.025)].map(|(dofs, step)| heat(&format!("--dofs {dofs} --step {step} --scheme esdirk4")));
    assert!(fine.l2_error < 1e-3 && (coarse.l2_error / fine.l2_error).log2() > 3.5, "{coarse:?} {fine:?}");
    let with_multigrid = heat("--dofs 100 --step 0.05 --scheme esdirk4 --multigrid");
    assert!((with_multigrid.l2_error - coarse.l2_error).abs() < 1e-10 && with_multigrid.iterations < coarse.iterations);
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk, meshio and numpy packages"]
fn vtk_reads_the_vtu_series_of_heat_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let [series, checkpoint] = ["heat.pvd", "heat.npz"].map(|name| folder.path().join(name));
    let flags = format!("--dofs 361 --step 0.03125 --every 2 --output {}", series.display());
    heat(&format!("{flags} --time 0.0625 --checkpoint {}", checkpoint.display()));
    assert_eq!(heat(&format!("{flags} --time 0.125 --restart {}", checkpoint.display())).steps, 4);
    let mut times = Vec::new();
    for sample in samples_of(&series) {
        let ([x, y, _], time) = (position(&sample), sample["time"].as_f64().unwrap());
        let exact = (5.0 * x + 3.0 * y - std::f64::consts::TAU * time).sin();
        assert!((sample["fields"]["temperature"][0].as_f64().unwrap() - exact).abs() < 5e-3, "{sample}");
        times.push(time);
    }
    times.dedup();
    assert_eq!(times, [0.0, 0.0625, 0.125]);
}
