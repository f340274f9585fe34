//! The example with PETSc's SNES, against the library's own `Newton`.

use std::fs;
use std::process::Command;

use ceed_dsl::prelude::*;
use conduction::Residual;

use crate::{Program, output_of, source};

const CELLS: usize = 5;
const DEGREE: usize = 3;

/// The position and the value of each unknown inside the square, on the library's own mesh and numbering.
fn by_newton() -> ceed_dsl::Result<Vec<[f64; 3]>> {
    let device = Device::cpu();
    let mesh = Mesh::unit_box(Topology::Quad, &[CELLS; 2])?.mapped(1, |x| x.map(|t| t * (2.0 + t) / 3.0))?;
    let space = Space::new(&mesh, DEGREE, 1)?.with_quadrature(Quadrature::Gauss(DEGREE + 2))?;
    let (Elements { dofs, shape, nodes, map, .. }, x) =
        (space.cells()?, Vector::from_slice(&device, mesh.coordinates())?);
    let residual = Residual { dofs, shape, nodes, map, x, beta: 3.0 }.build(&device)?;
    let fixed = space.dofs_on(&mesh.boundary())?;
    let (walls, mut u) =
        (Dirichlet::zero(&device, space.num_dofs(), &fixed)?, Vector::zeros(&device, space.num_dofs())?);
    Newton::new(&residual).dirichlet(&walls).tolerance(1e-13).solve(&mut u)?;
    let (positions, u) = (space.positions()?, u.to_vec()?);
    let free = (0..u.len()).filter(|dof| !fixed.contains(dof));
    Ok(free.map(|dof| [positions[2 * dof], positions[2 * dof + 1], u[dof]]).collect())
}

#[test]
#[ignore = "needs PETSc and mpirun"]
fn petsc_matches_newton_on_one_and_two_ranks() {
    output_of(Command::new("pkg-config").args(["--print-errors", "--exists", "petsc"]));
    let compile = "mpicc -std=c99 -O1 -Wall -Werror $(pkg-config --cflags petsc)";
    let program = Program::build(compile, &[source("examples/petsc/snes.c")], "$(pkg-config --libs petsc) -lm");
    let (expected, file) = (by_newton().unwrap(), program.0.path().join("u.txt"));
    // With a direct solver, each step takes one iteration only if the assembled matrix is the shell's.
    let direct = "-assemble -pc_type redundant -ksp_max_it 1 -ksp_rtol 1e-10 -ksp_error_if_not_converged";
    for (size, options) in [(1, "-pc_type jacobi"), (2, "-pc_type jacobi"), (1, direct), (2, direct), (2, "-assemble")]
    {
        let mut command = Command::new("timeout");
        command.args(["120", "mpirun", "-n", &size.to_string()]).arg(program.path()).arg("-output").arg(&file);
        command.args(
            format!("-cells {CELLS} -degree {DEGREE} -beta 3 -snes_rtol 1e-13 -snes_stol 0 {options}").split(' '),
        );
        // Open MPI's settings for a container with few cores. Other MPIs ignore them.
        for name in ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"] {
            command.env(name, "1");
        }
        let summary = output_of(&mut command);
        let figure = |label| summary.lines().find_map(|line| line.strip_prefix(label)?.parse::<f64>().ok()).unwrap();
        assert!(figure("Newton steps: ") <= 10.0 && figure("largest error at a node: ") < 1e-4, "{summary}");

        let text = fs::read_to_string(&file).unwrap();
        let found: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
        assert_eq!(found.len(), 3 * expected.len());
        for [x, y, u] in &expected {
            let node = found.chunks(3).find(|node| (node[0] - x).hypot(node[1] - y) < 1e-12).unwrap();
            assert!((node[2] - u).abs() < 1e-11, "{node:?} and not {u}, on {size} ranks with {options}");
        }
    }
}
