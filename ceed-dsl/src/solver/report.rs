//! A preconditioner's levels, and where their time goes.

use std::fmt;
use std::time::{Duration, Instant};

use super::free_dofs::FreeDofs;
use crate::{Device, LinearOperator, Result, Vector};

/// The fastest of this many applies counts. The first may load kernels.
const SAMPLES: usize = 4;

/// One level or block of a [`Preconditioner`](crate::Preconditioner), with those that it calls. It prints as a table.
///
/// The times of a level include those of its parts. The printed table has each level's own share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What the level is, in a few words.
    pub name: String,
    /// The length of its vectors on this rank.
    pub unknowns: usize,
    /// The entries of its matrix on this rank, if it has one.
    pub entries: Option<usize>,
    /// The time of the set-up, or of the last refresh.
    pub setup: Duration,
    /// The time of one apply.
    pub apply: Duration,
    /// The levels that it calls.
    pub parts: Vec<Report>,
}

impl Report {
    /// The report of `inverse`, whose apply it times, with no `entries` and no `parts` yet. Collective.
    pub fn of(name: impl Into<String>, inverse: &dyn LinearOperator, setup: Duration) -> Result<Self> {
        Self::of_apply(name.into(), inverse, setup, &|rhs, x| inverse.apply(rhs, x))
    }

    /// The same for a level that is no operator of its own. `apply` takes the vectors of `operator`.
    pub(crate) fn of_apply(
        name: String,
        operator: &dyn LinearOperator,
        setup: Duration,
        apply: &dyn Fn(&Vector, &mut Vector) -> Result<()>,
    ) -> Result<Self> {
        let (device, unknowns) = (operator.device(), operator.input_len());
        let rhs = FreeDofs::new(operator, None).noise(device, unknowns)?;
        let (mut x, mut fastest) = (Vector::zeros(device, unknowns)?, Duration::MAX);
        for _ in 0..SAMPLES {
            let watch = Stopwatch::start(device)?;
            apply(&rhs, &mut x)?;
            fastest = fastest.min(watch.elapsed()?);
        }
        Ok(Self { name, unknowns, entries: None, setup, apply: fastest, parts: Vec::new() })
    }

    /// The same, with a matrix of this many entries.
    pub(crate) fn with_entries(self, entries: usize) -> Self {
        Self { entries: Some(entries), ..self }
    }

    /// The same, with one more part.
    pub(crate) fn with_part(mut self, part: Self) -> Self {
        self.parts.push(part);
        self
    }

    /// The levels in the order of the table, each with its name indented. A chain of levels is not indented further.
    fn rows<'a>(&'a self, indent: usize, rows: &mut Vec<(String, &'a Self)>) {
        rows.push((format!("{:indent$}{}", "", self.name), self));
        let is_chain = self.parts.len() == 1 && indent > 0;
        self.parts.iter().for_each(|part| part.rows(indent + if is_chain { 0 } else { 2 }, rows));
    }

    /// In milliseconds, without that of the parts.
    fn own(&self, time: fn(&Self) -> Duration) -> f64 {
        1e3 * time(self).saturating_sub(self.parts.iter().map(time).sum()).as_secs_f64()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        self.rows(0, &mut rows);
        let width = rows.iter().map(|(name, _)| name.chars().count()).fold(5, usize::max);
        writeln!(
            f,
            "{:width$} {:>10} {:>11} {:>11} {:>10}",
            "level", "unknowns", "entries", "set-up, ms", "apply, ms"
        )?;
        for (name, level) in rows {
            let entries = level.entries.map_or(String::new(), |entries| entries.to_string());
            let (setup, apply) = (level.own(|level| level.setup), level.own(|level| level.apply));
            writeln!(f, "{name:width$} {:>10} {entries:>11} {setup:>11.1} {apply:>10.3}", level.unknowns)?;
        }
        let [setup, apply] = [self.setup, self.apply].map(|time| 1e3 * time.as_secs_f64());
        write!(f, "{:width$} {:>22} {setup:>11.1} {apply:>10.3}", "all", "")
    }
}

/// Times work that a device may still be doing when its call returns.
pub(crate) struct Stopwatch<'a> {
    device: &'a Device,
    start: Instant,
}

impl<'a> Stopwatch<'a> {
    pub fn start(device: &'a Device) -> Result<Self> {
        device.synchronize()?;
        Ok(Self { device, start: Instant::now() })
    }

    pub fn elapsed(&self) -> Result<Duration> {
        self.device.synchronize()?;
        Ok(self.start.elapsed())
    }
}
