//! Timing work on a device.

use std::time::Instant;

use anyhow::Result;
use ceed_dsl::{Device, DeviceKind, Vector};

/// A sample repeats the work until it lasts this long, which dwarfs the wait that ends it.
const SAMPLE_SECONDS: f64 = 0.01;
/// The samples behind a reported figure.
pub const SAMPLES: usize = 11;

/// What is timed.
pub type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

/// The median seconds that each of `works` takes, after a warm-up.
///
/// They take turns, so that a machine whose speed drifts is fair to all.
pub fn median_seconds(device: &Device, samples: usize, works: &mut [Work<'_>]) -> Result<Vec<f64>> {
    let time = |work: &mut Work<'_>, repeats: usize| -> Result<f64> {
        device.synchronize()?;
        let start = Instant::now();
        (0..repeats).try_for_each(|_| work())?;
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / repeats as f64)
    };
    let mut timings = Vec::new();
    for work in &mut *works {
        // The first run compiles, and touches fresh memory.
        work()?;
        let repeats = (SAMPLE_SECONDS / time(work, 1)?).ceil().min(1e4) as usize;
        timings.push((repeats, Vec::new()));
    }
    for _ in 0..samples {
        for (work, (repeats, seconds)) in works.iter_mut().zip(&mut timings) {
            seconds.push(time(work, *repeats)?);
        }
    }
    let median = |(_, mut seconds): (usize, Vec<f64>)| *seconds.select_nth_unstable_by(samples / 2, f64::total_cmp).1;
    Ok(timings.into_iter().map(median).collect())
}

/// The bytes a second, read and written, of a copy about as large as the data of `dofs` unknowns.
pub fn copy_bandwidth(device: &Device, dofs: usize) -> Result<f64> {
    let len = dofs.saturating_mul(32).clamp(1, 1 << 27);
    let (mut from, mut to) = (Vector::zeros(device, len)?, Vector::zeros(device, len)?);
    // Pages that were never written all map to one, which would stay in the cache.
    from.fill(1.0)?;
    let seconds = median_seconds(device, SAMPLES, &mut [&mut || Ok(to.copy_from(&from)?)])?[0];
    Ok((2 * len * size_of::<f64>()) as f64 / seconds)
}

/// The unknowns that a benchmark takes unless it is told otherwise: well past the caches.
pub fn default_dofs(device: &Device) -> usize {
    if device.kind() == DeviceKind::Cpu { 1_000_000 } else { 10_000_000 }
}
