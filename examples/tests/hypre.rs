//! hypre's solvers on four ranks, against the library's own on one. It needs the feature `hypre`, and fails if there is
//! no hypre or no `mpirun`.

mod launcher;

use anyhow::{Result, ensure};
use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::mpi::Threading;
use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, AuxiliarySpace, Preconditioner};
use ceed_dsl_examples::InteriorPenalty;
use ceed_dsl_tests::StandIn;
use launcher::start_inside;

#[operator(input(u, space = s), output(v, space = s))]
fn diffusion<const D: usize>(
    #[position] x: SVector<D>,
    #[grad(u)] du: SVector<D>,
    #[param] jump: f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    *dv = if x[0] > 0.5 { jump * du } else { du };
}

#[operator(input(u, space = s), output(v, space = s))]
fn elasticity<const D: usize>(#[grad(u)] du: SMatrix<D, D>, #[grad(v)] stress: &mut SMatrix<D, D>) {
    *stress = du + du.transpose() + 1.5 * du.trace() * SMatrix::identity();
}

/// Two components that are no displacement.
#[operator(input(u, space = s), output(v, space = s))]
fn coupled(#[grad(u)] du: SMatrix<2, 3>, #[grad(v)] dv: &mut SMatrix<2, 3>) {
    *dv = SMatrix::<2, 2>::from([[2.0, 1.0], [1.0, 30.0]]) * du;
}

#[operator(input(u, space = s), output(v, space = s))]
fn curl_curl<const D: usize, const C: usize>(
    #[interp(u)] u: SVector<D>,
    #[curl(u)] curl_u: SVector<C>,
    #[param] mass: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<C>,
) {
    *v = mass * u;
    *curl_v = curl_u;
}

#[operator(input(u, space = s), output(v, space = s))]
fn grad_div(
    #[interp(u)] u: SVector<3>,
    #[div(u)] div_u: f64,
    #[interp(v)] v: &mut SVector<3>,
    #[div(v)] div_v: &mut f64,
) {
    *v = u;
    *div_v = div_u;
}

/// A system, with the solution that its load is made from.
struct Problem {
    operator: Composite,
    conditions: Dirichlet,
    solution: Vector,
}

impl Problem {
    fn new<const C: usize>(space: &Space, operator: impl Into<Composite>, conditions: Dirichlet) -> Result<Self> {
        let wave = |[x, y, z]: [f64; 3], c: usize| (x + (c + 2) as f64 * y - z * z).sin() + 0.1 * (23.0 * x * y).cos();
        let (operator, values) =
            (operator.into(), space.interpolate(|x| std::array::from_fn::<_, C, _>(|c| wave(x, c)))?);
        let mut solution = Vector::from_slice(operator.device(), &values)?;
        conditions.impose(&mut solution)?;
        Ok(Self { operator, conditions, solution })
    }

    /// The iterations of CG, whose error it checks in the energy norm.
    fn iterations(&self, inverse: &dyn Preconditioner) -> Result<usize> {
        let Self { operator, conditions, solution } = self;
        let ranks = operator.halo().map_or_else(Ranks::default, |halo| halo.ranks().clone());
        ensure!(inverse.is_fixed_matrix(), "the last level is still solved by CG");
        let mut x = Vector::zeros(operator.device(), solution.len())?;
        let cg = Cg::new(operator).dirichlet(conditions).preconditioner(inverse).tolerance(1e-8).max_iterations(200);
        let count = cg.solve(&operator.applied_to(solution)?, &mut x)?.iterations;
        x.axpy(-1.0, solution)?;
        let energy = |x: &Vector| operator.applied_to(x)?.dot(x);
        let [error, whole] = ranks.sum([energy(&x)?, energy(solution)?])?;
        ensure!(error.abs() < 1e-12 * whole, "the energy of the error is {error}, of {whole}");
        Ok(count)
    }

    fn by_multigrid(&self) -> Result<usize> {
        self.iterations(&Multigrid::new(&self.operator, &self.conditions)?)
    }
}

/// Runs `work` on each of four ranks of MPI.
fn on_four_ranks(work: impl FnOnce(&Ranks) -> Result<()>) {
    let Some(universe) = start_inside(4, Threading::Funneled) else { return };
    let ranks = Ranks::from_mpi(&universe.world()).unwrap();
    ranks.abort_on_failure(|| work(&ranks));
}

type Iterations<'a> = &'a dyn Fn(&Mesh, &Device) -> Result<usize>;

fn assert_as_many(name: &str, whole: &Mesh, part: &Mesh, iterations: Iterations<'_>) -> Result<()> {
    let device = Device::cpu_with_threads(1)?;
    let on_all = iterations(part, &device)?;
    if part.ranks().rank() == 0 {
        let on_one = iterations(whole, &device)?;
        eprintln!("{name}: {on_one} iterations on one rank, and {on_all} on four");
        ensure!(on_all <= on_one + 2 + on_one / 3, "{name} takes too many on four ranks");
    }
    Ok(())
}

fn assert_partition_keeps(name: &str, mesh: &Mesh, ranks: &Ranks, iterations: Iterations<'_>) -> Result<()> {
    assert_as_many(name, mesh, &mesh.partition(ranks)?, iterations)
}

/// The first rank and the last get no cells.
fn on_middle_ranks(mesh: &Mesh, ranks: &Ranks) -> Result<Mesh> {
    let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| 1 + 2 * cell / mesh.num_cells()).collect();
    Ok(mesh.part(ranks, &owners)?)
}

fn poisson(mesh: &Mesh, device: &Device, degree: usize, jump: f64, is_held: bool) -> Result<Problem> {
    let space = Space::new(mesh, degree, 1)?;
    let operator = Diffusion::<3> { s: space.clone(), jump }.on(&mesh.cells(), device)?;
    let walls = if is_held { Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.0]) } else { Dirichlet::on(&space) };
    Problem::new::<1>(&space, operator, walls.build(device)?)
}

fn solid<const D: usize>(mesh: &Mesh, device: &Device, degree: usize, clamps: &[&str]) -> Result<Problem> {
    let space = Space::new(mesh, degree, D)?;
    let walls = clamps.iter().fold(Dirichlet::on(&space), |walls, &clamp| walls.fix(clamp, |_| [0.0; D]));
    Problem::new::<D>(&space, Elasticity::<D> { s: space.clone() }.on(&mesh.cells(), device)?, walls.build(device)?)
}

fn beam(across: usize) -> Result<Mesh> {
    Ok(Mesh::unit_box(Hex, &[10 * across, across, across])?.mapped(1, |[x, y, z]| [10.0 * x, y, z])?)
}

#[test]
fn poisson_takes_as_many_iterations() {
    on_four_ranks(|ranks| {
        for (shape, degree, dofs) in [(Hex, 1, 10_000), (Tet, 1, 5_000), (Hex, 4, 50_000)] {
            let (name, mesh) =
                (format!("Poisson of degree {degree} on {shape}"), Mesh::distorted_box(shape, degree, dofs)?);
            assert_partition_keeps(&name, &mesh, ranks, &|mesh, device| {
                poisson(mesh, device, degree, 1.0, true)?.by_multigrid()
            })?;
        }
        Ok(())
    });
}

#[test]
fn stretched_cells_take_as_many_iterations() {
    on_four_ranks(|ranks| {
        let mesh = Mesh::distorted_box(Hex, 3, 10_000)?.mapped(1, |[x, y, z]| [x, y, 0.01 * z])?;
        assert_partition_keeps("Poisson on flat cells", &mesh, ranks, &|mesh, device| {
            poisson(mesh, device, 3, 1.0, true)?.by_multigrid()
        })?;
        let mesh = Mesh::unit_box(Tet, &[3; 3])?.mapped(1, |[x, y, z]| [x, y, 0.01 * z])?;
        let on_tetrahedra = |mesh: &Mesh, device: &Device| poisson(mesh, device, 4, 1.0, false)?.by_multigrid();
        assert_as_many("flat tetrahedra", &mesh, &on_middle_ranks(&mesh, ranks)?, &on_tetrahedra)?;
        let mesh = Mesh::distorted_box(Hex, 3, 2000)?.mapped(1, |[x, y, z]| [x, y, 0.01 * z])?;
        assert_partition_keeps("sheared cells", &mesh, ranks, &|mesh, device| {
            poisson(mesh, device, 3, 1.0, false)?.by_multigrid()
        })
    });
}

#[test]
fn elasticity_takes_as_many_iterations() {
    on_four_ranks(|ranks| {
        for (degree, across) in [(1, 6), (2, 3)] {
            let name = format!("a beam of degree {degree}");
            assert_partition_keeps(&name, &beam(across)?, ranks, &|mesh, device| {
                solid::<3>(mesh, device, degree, &["x0"])?.by_multigrid()
            })?;
        }
        let mesh = Mesh::distorted_box(Tet, 1, 1000)?;
        assert_partition_keeps("a block of tetrahedra", &mesh, ranks, &|mesh, device| {
            solid::<3>(mesh, device, 1, &["x0"])?.by_multigrid()
        })?;
        let mesh = Mesh::distorted_box(Triangle, 1, 2000)?;
        assert_partition_keeps("a plate", &mesh, ranks, &|mesh, device| {
            solid::<2>(mesh, device, 1, &["x0"])?.by_multigrid()
        })
    });
}

/// It sets up for a large mass, and refreshes for this one.
fn maxwell<const D: usize, const C: usize>(mesh: &Mesh, device: &Device, degree: usize, mass: f64) -> Result<usize> {
    let space = Space::nedelec(mesh, degree)?;
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.0; D]).build(device)?;
    let with_mass = |mass| CurlCurl::<D, C> { s: space.clone(), mass }.on(&mesh.cells(), device);
    let (mut inverse, problem) =
        (AuxiliarySpace::new(with_mass(1e3)?, &space, &walls)?, Problem::new::<D>(&space, with_mass(mass)?, walls)?);
    inverse.refresh(&problem.operator)?;
    ensure!(inverse.report()?.to_string().contains("AMS") == (mesh.ranks().size() > 1));
    problem.iterations(&inverse)
}

#[test]
fn maxwell_and_grad_div_take_as_many_iterations() {
    on_four_ranks(|ranks| {
        for (shape, degree, vertices, mass) in [(Hex, 1, 2000, 1.0), (Tet, 1, 1000, 1e-4), (Hex, 2, 300, 1.0)] {
            let (name, mesh) =
                (format!("Maxwell of degree {degree} on {shape}"), Mesh::distorted_box(shape, 1, vertices)?);
            assert_partition_keeps(&name, &mesh, ranks, &|mesh, device| maxwell::<3, 3>(mesh, device, degree, mass))?;
        }
        let mesh = Mesh::distorted_box(Triangle, 1, 1000)?;
        assert_as_many("Maxwell in a plane", &mesh, &on_middle_ranks(&mesh, ranks)?, &|mesh, device| {
            maxwell::<2, 1>(mesh, device, 1, 1.0)
        })?;
        assert_partition_keeps("grad-div", &Mesh::distorted_box(Tet, 1, 500)?, ranks, &|mesh, device| {
            let space = Space::raviart_thomas(mesh, 1)?;
            let walls = Dirichlet::on(&space).fix("x0", |_| [0.0; 3]).build(device)?;
            let problem = Problem::new::<3>(&space, GradDiv { s: space.clone() }.on(&mesh.cells(), device)?, walls)?;
            problem.iterations(&AuxiliarySpace::new(&problem.operator, &space, &problem.conditions)?)
        })
    });
}

#[test]
fn singular_problems_are_solved() {
    on_four_ranks(|ranks| {
        let mesh = Mesh::unit_box(Hex, &[12; 3])?;
        assert_partition_keeps("Poisson with no walls", &mesh, ranks, &|mesh, device| {
            poisson(mesh, device, 2, 1.0, false)?.by_multigrid()
        })?;
        assert_partition_keeps("no equations in one half", &mesh, ranks, &|mesh, device| {
            poisson(mesh, device, 1, 0.0, true)?.by_multigrid()
        })?;
        let mesh = Mesh::distorted_box(Hex, 1, 700)?;
        assert_partition_keeps("a free solid", &mesh, ranks, &|mesh, device| {
            solid::<3>(mesh, device, 1, &[])?.by_multigrid()
        })
    });
}

#[test]
fn ranks_may_own_nothing() {
    on_four_ranks(|ranks| {
        let mesh = Mesh::distorted_box(Hex, 1, 700)?;
        let part = on_middle_ranks(&mesh, ranks)?;
        assert_as_many("Poisson", &mesh, &part, &|mesh, device| poisson(mesh, device, 1, 1.0, true)?.by_multigrid())?;
        assert_as_many("a solid", &mesh, &part, &|mesh, device| solid::<3>(mesh, device, 1, &["x0"])?.by_multigrid())?;
        assert_as_many("two components", &mesh, &part, &|mesh, device| {
            let space = Space::new(mesh, 1, 2)?;
            let walls = Dirichlet::on(&space).fix_component("x0", 0, |_| 0.0).fix_component("y1", 1, |_| 0.0);
            Problem::new::<2>(&space, Coupled { s: space.clone() }.on(&mesh.cells(), device)?, walls.build(device)?)?
                .by_multigrid()
        })?;
        let mesh = Mesh::unit_box(Hex, &[2, 1, 1])?;
        assert_partition_keeps("nothing free on the last level", &mesh, ranks, &|mesh, device| {
            poisson(mesh, device, 3, 1.0, true)?.by_multigrid()
        })
    });
}

#[test]
fn constraints_and_facets_reach_across_ranks() {
    on_four_ranks(|ranks| {
        let mesh = Mesh::unit_box(Quad, &[30, 30])?.mapped(1, |[x, y, _]| [x + 0.3 * y, y + 0.4 * x, 0.0])?;
        assert_partition_keeps("slanted slip walls and a rigid side", &mesh, ranks, &|mesh, device| {
            let space = Space::new(mesh, 1, 2)?;
            let walls = Dirichlet::on(&space).slip("x0").slip("y0").tie("x1", 0).build(device)?;
            Problem::new::<2>(&space, Elasticity::<2> { s: space.clone() }.on(&mesh.cells(), device)?, walls)?
                .by_multigrid()
        })?;
        let mesh = Mesh::distorted_box(Hex, 1, 300)?;
        assert_partition_keeps("interior penalty", &mesh, ranks, &|mesh, device| {
            let space = Space::discontinuous(mesh, 1, 1)?;
            let penalty = InteriorPenalty::<3> { space: &space, device };
            let facets = penalty.between_cells()?.with(penalty.on_wall(&mesh.boundary())?)?;
            let operator = Diffusion::<3> { s: space.clone(), jump: 1.0 }.on(&mesh.cells(), device)?.with(facets)?;
            let problem = Problem::new::<1>(&space, operator, Dirichlet::on(&space).build(device)?)?;
            problem.iterations(&Amg::new(&problem.operator, &problem.conditions)?)
        })
    });
}

/// One rank is enough for that, and the stand-in is slow.
#[test]
fn a_gpu_s_vectors_go_through_the_host() {
    on_four_ranks(|ranks| {
        let (mesh, cpu) = (Mesh::unit_box(Hex, &[6; 3])?.partition(ranks)?, Device::cpu_with_threads(1)?);
        let iterations = |device: &Device| {
            let problem = poisson(&mesh, device, 1, 1.0, true)?;
            problem.iterations(&Amg::new(&problem.operator, &problem.conditions)?)
        };
        let with_gpu = iterations(&if ranks.rank() == 1 { StandIn::new().device() } else { cpu.clone() })?;
        ensure!(with_gpu.abs_diff(iterations(&cpu)?) <= 1);
        Ok(())
    });
}

#[test]
fn a_refresh_follows_a_jump_and_refuses_a_negative_operator() {
    on_four_ranks(|ranks| {
        let (mesh, device) = (Mesh::unit_box(Hex, &[10; 3])?.partition(ranks)?, Device::cpu_with_threads(1)?);
        let space = Space::new(&mesh, 1, 1)?;
        let walls = Dirichlet::on(&space).fix("x0", |_| [0.0]).build(&device)?;
        let with_jump = |jump| {
            Problem::new::<1>(
                &space,
                Diffusion::<3> { s: space.clone(), jump }.on(&mesh.cells(), &device)?,
                walls.clone(),
            )
        };
        let (mut amg, problem) = (Amg::new(&with_jump(1.0)?.operator, &walls)?, with_jump(1e3)?);
        let stale = problem.iterations(&amg)?;
        amg.refresh(&problem.operator)?;
        let fresh = problem.iterations(&amg)?;
        ensure!(
            fresh == problem.iterations(&Amg::new(&problem.operator, &walls)?)? && fresh < stale / 2,
            "{fresh} and {stale}"
        );
        ensure!(amg.report()?.name == "BoomerAMG");
        let refusal = amg.refresh(&with_jump(-1.0)?.operator).unwrap_err().to_string();
        ensure!(refusal.contains("diagonal") && problem.iterations(&amg)? == fresh, "{refusal}");
        Ok(())
    });
}
