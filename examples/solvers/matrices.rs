//! The time to assemble a sparse matrix, and how near its product with a vector comes to the speed of the memory.

use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::Topology::{Hex, Tet};
use ceed_dsl::prelude::*;

use crate::elliptic::{Diffusion, Elasticity};
use crate::frame::{Case, Frame, seconds_since};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "matrix-hex", about: "no solve: assembles Poisson's matrix on distorted hexahedra, and applies it", run: |f| run(f, Hex, 1) },
    Case { name: "matrix-tet", about: "the same on tetrahedra", run: |f| run(f, Tet, 1) },
    Case { name: "matrix-elastic-hex", about: "the same for linear elasticity on hexahedra", run: |f| run(f, Hex, 3) },
    Case { name: "matrix-elastic-tet", about: "the same for linear elasticity on tetrahedra", run: |f| run(f, Tet, 3) },
];

fn run(frame: &Frame<'_>, topology: Topology, num_comp: usize) -> Result<()> {
    let (job, device, degree) = (frame.job, frame.device(), frame.degree_or(1));
    let mesh = frame.distorted_box(topology, degree, frame.dofs_or(4_000_000) / num_comp)?;
    let s = Space::new(&mesh, degree, num_comp)?;
    let operator: Composite = match num_comp {
        1 => Diffusion::<3> { s }.on(&mesh.cells(), device)?.into(),
        _ => Elasticity { s, lame: (1.5, 1.0) }.on(&mesh.cells(), device)?.into(),
    };
    let len = operator.input_len();
    let x = Vector::from_slice(device, &(0..len).map(|n| (n as f64).sin()).collect::<Vec<_>>())?;
    let (mut fused, mut assembled) = (operator.applied_to(&x)?, Vector::zeros(device, len)?);

    device.synchronize()?;
    let start = Instant::now();
    let mut matrix = operator.assemble()?;
    let (assemble_seconds, start) = (seconds_since(job, start)?, Instant::now());
    matrix.refresh(&operator)?;
    let refresh_seconds = seconds_since(job, start)?;
    let product_seconds = mean_seconds(frame, &mut || matrix.apply(&x, &mut assembled))?;
    let apply_seconds = mean_seconds(frame, &mut || operator.apply(&x, &mut fused))?;
    assembled.axpy(-1.0, &fused)?;
    ensure!(assembled.norm()? <= 1e-12 * fused.norm()?, "the matrix is not the operator's");

    // A product moves a value and a column for each entry, and a start, an input and an output for each row. The floor
    // is the time to read as many bytes in a dot product.
    let entries = matrix.num_entries();
    drop(matrix);
    let bytes = 12 * entries + 24 * len;
    let (mut a, mut b) = (Vector::zeros(device, bytes / 16)?, Vector::zeros(device, bytes / 16)?);
    a.fill(1.0)?;
    b.fill(2.0)?;
    let floor_seconds = mean_seconds(frame, &mut || a.dot(&b).map(drop))?;

    let summary = serde_json::json!({
        "case": frame.name(),
        "device": device.to_string(),
        "ranks": job.ranks.size(),
        "dofs": operator.halo().map_or(Ok(len as u64), |halo| halo.global_len())?,
        "entries": job.total(entries)?,
        "assemble_seconds": assemble_seconds,
        "refresh_seconds": refresh_seconds,
        "product_seconds": product_seconds,
        "apply_seconds": apply_seconds,
        "bytes_per_second": job.total(bytes)? as f64 / product_seconds,
        "floor_share": floor_seconds / product_seconds,
    });
    if job.speaks() {
        println!("{summary}");
    }
    Ok(())
}

/// Of several runs, after one that is not timed.
fn mean_seconds(frame: &Frame<'_>, work: &mut dyn FnMut() -> ceed_dsl::Result<()>) -> Result<f64> {
    const RUNS: u32 = 10;
    work()?;
    frame.device().synchronize()?;
    let start = Instant::now();
    (0..RUNS).try_for_each(|_| work())?;
    Ok(seconds_since(frame.job, start)? / f64::from(RUNS))
}
