//! Darcy's equations by `BlockPreconditioner::mixed_poisson`, and Cook's membrane.

use ceed_dsl::prelude::*;
use ceed_dsl::{BlockPreconditioner, NullSpace, Preconditioner, Result};
use ceed_dsl_tests::{on_ranks, warnings_of};
use clap::Parser;

use super::flows::{assert_refused, square, true_residual, with_empty_rank};

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/cook.rs"]
mod cook;

/// The `resistance` is that of the half `y > 1/2`.
#[operator(input(sigma, space = flux), input(u, space = head), output(tau, space = flux), output(v, space = head))]
fn seepage(
    #[position] x: SVector<2>,
    #[interp(sigma)] sigma: SVector<2>,
    #[div(sigma)] div_sigma: f64,
    #[interp(u)] u: f64,
    #[param] resistance: f64,
    #[param] storage: f64,
    #[interp(tau)] tau: &mut SVector<2>,
    #[div(tau)] div_tau: &mut f64,
    #[interp(v)] v: &mut f64,
) {
    *tau = if x[1] > 0.5 { resistance * sigma } else { sigma };
    (*div_tau, *v) = (-u, -div_sigma - storage * u);
}

struct Aquifer {
    flux: Space,
    head: Space,
}

impl Aquifer {
    fn new(mesh: &Mesh, degree: usize) -> Result<Self> {
        let [flux, head] =
            Space::joined([Space::raviart_thomas(mesh, degree)?, Space::discontinuous(mesh, degree - 1, 1)?])?;
        Ok(Self { flux, head })
    }

    fn system(&self, resistance: f64, storage: f64) -> Result<Composite> {
        let seepage = Seepage { flux: self.flux.clone(), head: self.head.clone(), resistance, storage };
        Ok(seepage.on(&self.flux.mesh().cells(), &Device::cpu())?.into())
    }

    fn sealed(&self, sides: &[&str]) -> Result<Dirichlet> {
        sides.iter().fold(Dirichlet::on(&self.flux), |all, &side| all.fix(side, |_| [0.0; 2])).build(&Device::cpu())
    }

    fn blocks(&self, system: &Composite, walls: &Dirichlet) -> Result<BlockPreconditioner> {
        let (blocks, warnings) =
            warnings_of(|| BlockPreconditioner::mixed_poisson(system, walls, self.flux.range(), self.head.range()));
        assert_eq!(warnings, [""; 0]);
        blocks
    }

    /// The iterations to 1e-8, for a load that has a solution whatever is sealed.
    fn iterations(
        &self,
        system: &Composite,
        walls: &Dirichlet,
        blocks: &BlockPreconditioner,
        null_space: Option<&NullSpace>,
    ) -> Result<usize> {
        let flux = self.flux.interpolate(|[x, y, _]| [(x - x * x) * (3.0 * y).cos(), (y - y * y) * x.exp()])?;
        let (mut flux, mut x) =
            (Vector::from_slice(system.device(), &flux)?, Vector::zeros(system.device(), flux.len())?);
        walls.impose(&mut flux)?;
        let b = system.applied_to(&flux)?;
        let gmres = Gmres::new(system).dirichlet(walls).null_space(null_space).preconditioner(blocks);
        let done = gmres.tolerance(1e-8).restart(100).max_iterations(500).solve(&b, &mut x)?;
        assert!(true_residual(system, walls, &b, &x)? < 1.01e-8);
        Ok(done.iterations)
    }
}

#[test]
fn darcy_takes_few_iterations_at_any_degree_and_on_a_finer_mesh() -> Result<()> {
    for (topology, degree, cells) in [(Topology::Quad, 1, 24), (Topology::Quad, 4, 6), (Topology::Triangle, 4, 6)] {
        let count = |cells| {
            let aquifer = Aquifer::new(&square(topology, cells)?, degree)?;
            let (system, walls) = (aquifer.system(1.0, 0.0)?, aquifer.sealed(&["y0"])?);
            aquifer.iterations(&system, &walls, &aquifer.blocks(&system, &walls)?, None)
        };
        let (coarse, fine) = (count(cells)?, count(2 * cells)?);
        assert!(fine <= 30 && 5 * fine <= 6 * coarse, "{topology} of degree {degree}: {coarse} and {fine}");
    }
    Ok(())
}

#[test]
fn darcy_takes_few_iterations_on_triangles_with_wide_angles() -> Result<()> {
    for degree in [1, 2] {
        let mesh = Mesh::unit_box(Topology::Triangle, &[10, 10])?.mapped(1, |[x, y, _]| [x + 3.0 * y, y, 0.0])?;
        let aquifer = Aquifer::new(&mesh, degree)?;
        let (system, walls) = (aquifer.system(1.0, 0.0)?, aquifer.sealed(&[])?);
        let count = aquifer.iterations(&system, &walls, &aquifer.blocks(&system, &walls)?, None)?;
        assert!(count <= 32, "{count} iterations at degree {degree}");
    }
    Ok(())
}

#[test]
fn a_sealed_aquifer_and_its_refreshes_solve_on_any_ranks() -> Result<()> {
    let whole = Mesh::unit_box(Topology::Triangle, &[6, 6])?;
    let solve = |mesh: &Mesh| -> Result<_> {
        let aquifer = Aquifer::new(mesh, 3)?;
        let (system, walls) = (aquifer.system(1.0, 0.0)?, aquifer.sealed(&["x0", "x1", "y0", "y1"])?);
        let (mut blocks, constants) =
            (aquifer.blocks(&system, &walls)?, NullSpace::constants(&aquifer.head, system.device())?);
        let mut counts = vec![aquifer.iterations(&system, &walls, &blocks, Some(&constants))?];
        for next in [aquifer.system(1e4, 1.0)?, aquifer.system(1.0, 1e4)?] {
            blocks.refresh(&next)?;
            counts.push(aquifer.iterations(&next, &walls, &blocks, None)?);
        }
        Ok(counts)
    };
    let on_parts = on_ranks(3, |ranks| solve(&with_empty_rank(&whole, &ranks)?));
    for counts in on_parts.into_iter().chain([solve(&whole)]) {
        let counts = counts?;
        assert!(counts.iter().all(|&count| count <= 50), "{counts:?}");
    }
    Ok(())
}

#[test]
fn a_pressure_in_place_of_the_flux_is_refused() -> Result<()> {
    let aquifer = Aquifer::new(&square(Topology::Triangle, 2)?, 2)?;
    let swapped =
        BlockPreconditioner::mixed_poisson(aquifer.system(1.0, 0.0)?, None, aquifer.head.range(), aquifer.flux.range());
    assert_refused(swapped, "zero in block 0");
    Ok(())
}

#[test]
fn cooks_membrane_rises_by_the_published_amount() {
    let options = cook::Options::parse_from(["cook", "--degree", "4", "--dofs", "1e4"]);
    let done = cook::run(&options, &(&Device::cpu()).into()).unwrap();
    assert!((done.rise - 7.77).abs() < 0.02 && done.iterations <= 70, "{done:?}");
}
