//! Times making each family's space, beside a Lagrange space of as many unknowns; or finding points in a mesh.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{Outside, PointLocator, Probes};
use ceed_dsl_examples::{exit_status, median_seconds, parse_count, tabulate};
use clap::Parser;

/// Times making the spaces of each family on a box, in nanoseconds for each unknown.
///
/// In brackets is the ratio to a Lagrange space of about as many unknowns, which takes turns with it. That
/// has the same degree, but at least 2, since a mesh has its vertices numbered already.
#[derive(Parser)]
#[command(name = "spaces")]
struct Options {
    /// About how many unknowns each space has, such as 2e6
    #[arg(long, value_name = "N", default_value = "1e6", value_parser = parse_count)]
    dofs: usize,

    /// The degrees; the discontinuous space has one less
    #[arg(long, value_delimiter = ',', default_value = "1,2,4,6", value_parser = clap::value_parser!(u8).range(1..=8))]
    degree: Vec<u8>,

    /// Time finding this many random points in a distorted box of as many cells instead, in seconds
    #[arg(long, value_name = "N", value_parser = parse_count, conflicts_with_all = ["dofs", "degree"])]
    locate: Option<usize>,
}

type Constructor = fn(&Mesh, usize) -> ceed_dsl::Result<Space>;

const LAGRANGE: Constructor = |mesh, degree| Space::new(mesh, degree.max(2), 1);
const FAMILIES: [Constructor; 3] =
    [Space::nedelec, Space::raviart_thomas, |mesh, degree| Space::discontinuous(mesh, degree - 1, 1)];

fn main() -> ExitCode {
    let options = Options::parse();
    exit_status(options.locate.map_or_else(|| run(&options), locate))
}

/// In brackets is the ratio of the index and the search together to making the mesh.
fn locate(count: usize) -> Result<()> {
    use Topology::{Hex, Prism, Pyramid, Quad, Tet, Triangle};
    let device = Device::cpu();
    println!("{:14}{:>10}{:>8}{:>15}{:>8}{:>8}", "shape", "cells", "index", "search", "probes", "read");
    for (cell, each) in [(Quad, 1), (Triangle, 2), (Hex, 1), (Tet, 6), (Prism, 2), (Pyramid, 3)] {
        let (mesh, meshing) = timed(|| Mesh::distorted_box(cell, 1, (count + count / 30).div_ceil(each)))?;
        let mut random = fastrand::Rng::with_seed(1);
        let points = tabulate(count, |_| [0, 1, 2].map(|k| if k < cell.dim() { random.f64() } else { 0.0 }))?;
        let (locator, index) = timed(|| PointLocator::new(&mesh))?;
        let (locations, search) = timed(|| locator.locate(&points))?;
        let space = Space::new(&mesh, 1, 1)?;
        let (probes, making) = timed(|| Probes::new(&space, &locations, Outside::Refuse, &device))?;
        let x = Vector::from_slice(&device, &space.interpolate(|[x, ..]| [x])?)?;
        let (values, read) = timed(|| probes.read(&x))?;
        ensure!(values.iter().zip(&points).all(|(x, point)| (x - point[0]).abs() < 1e-10), "a probe is wrong");
        let (name, cells, ratio) = (cell.to_string(), mesh.num_cells(), (index + search) / meshing);
        println!("{name:14}{cells:10}{index:8.2}{search:8.2} ({ratio:4.1}){making:8.2}{read:8.3}");
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> ceed_dsl::Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

fn run(options: &Options) -> Result<()> {
    println!("{:14}{:>7}{:>16}{:>16}{:>16}", "cells", "degree", "Nédélec", "Raviart-Thomas", "discontinuous");
    for cell in [Topology::Quad, Topology::Triangle, Topology::Hex, Topology::Tet, Topology::Prism] {
        for degree in options.degree.iter().map(|&degree| usize::from(degree)) {
            print!("{:14}{degree:7}", cell.to_string());
            let (lagrange_mesh, lagrange_dofs) = box_for(LAGRANGE, cell, degree, options.dofs)?;
            for family in FAMILIES {
                let (mesh, dofs) = box_for(family, cell, degree, options.dofs)?;
                let mut own = || Ok(family(&mesh, degree).map(drop)?);
                let mut lagrange = || Ok(LAGRANGE(&lagrange_mesh, degree).map(drop)?);
                let seconds = median_seconds(&Device::cpu(), 5, &mut [&mut own, &mut lagrange])?;
                let (each, reference) = (seconds[0] / dofs, seconds[1] / lagrange_dofs);
                print!("{:9.1} ({:4.2})", 1e9 * each, each / reference);
            }
            println!();
        }
    }
    Ok(())
}

/// The box on which the space has about `dofs` unknowns, and their number.
fn box_for(family: Constructor, cell: Topology, degree: usize, dofs: usize) -> Result<(Mesh, f64)> {
    let with_side = |side: f64| -> Result<_> {
        let mesh = Mesh::unit_box(cell, &vec![side.round().max(1.0) as usize; cell.dim()])?;
        let dofs = family(&mesh, degree)?.num_dofs() as f64;
        Ok((mesh, dofs))
    };
    let (_, on_small_box) = with_side(8.0)?;
    with_side(8.0 * (dofs as f64 / on_small_box).powf(1.0 / cell.dim() as f64))
}
