//! The results, as a table or as JSON.

use std::io::{Result, Write};

use ceed_dsl::Device;
use serde_json::{Value, json};

use crate::problem::Problem;

/// The figures of one case.
pub struct Row {
    pub problem: Problem,
    pub degree: usize,
    pub dofs: usize,
    pub dofs_per_second: f64,
    pub floor_dofs_per_second: f64,
    /// From the plain arrays to the end of the first apply, and from the operator's `build` on.
    pub setup_seconds: f64,
    pub first_apply_seconds: f64,
    /// Further figures, by their names in JSON.
    pub ratios: Vec<(&'static str, f64)>,
    /// The configurations that tuning timed.
    pub candidates: Option<Vec<Value>>,
    /// BP3's rate, if it was timed in turns with this one.
    pub bp3_dofs_per_second: Option<f64>,
    /// For a problem with a space, how far some rows are from their definition. For others in f32, how far all are from f64.
    pub reference_difference: Option<f64>,
    pub peer: Option<PeerResult>,
}

pub struct PeerResult {
    pub backend: String,
    pub dofs_per_second: f64,
    pub difference: f64,
}

pub fn heading(out: &mut impl Write, device: &Device, bandwidth: f64, with_peer: bool) -> Result<()> {
    writeln!(out, "{device}, copying {:.1} GB/s; rates in MDoF/s\n", bandwidth / 1e9)?;
    let peer = if with_peer { "    libCEED  speed-up  difference  backend" } else { "" };
    writeln!(out, "problem         degree    unknowns       rate      floor  of floor{peer}")
}

impl Row {
    fn share_of_floor(&self) -> f64 {
        self.dofs_per_second / self.floor_dofs_per_second
    }

    fn ratio_to_bp3(&self) -> Option<f64> {
        Some(self.dofs_per_second / self.bp3_dofs_per_second?)
    }

    pub fn write_json(&self, out: &mut impl Write) -> Result<()> {
        let mut object = json!({
            "bp": match self.problem {
                Problem::Bp(number) => json!(number),
                other => json!(other.to_string()),
            },
            "degree": self.degree,
            "dofs": self.dofs,
            "dofs_per_second": self.dofs_per_second,
            "floor_dofs_per_second": self.floor_dofs_per_second,
            "setup_seconds": self.setup_seconds,
            "first_apply_seconds": self.first_apply_seconds,
        });
        for &(name, ratio) in &self.ratios {
            object[name] = json!(ratio);
        }
        for (name, figure) in [
            ("bp3_dofs_per_second", self.bp3_dofs_per_second),
            ("ratio_to_bp3", self.ratio_to_bp3()),
            ("reference_difference", self.reference_difference),
        ] {
            figure.inspect(|figure| object[name] = json!(figure));
        }
        if let Some(candidates) = &self.candidates {
            object["candidates"] = json!(candidates);
        }
        if let Some(peer) = &self.peer {
            object["peer_backend"] = json!(peer.backend);
            object["peer_dofs_per_second"] = json!(peer.dofs_per_second);
            object["difference"] = json!(peer.difference);
        }
        writeln!(out, "{object}")
    }

    pub fn write_line(&self, out: &mut impl Write) -> Result<()> {
        let Self { problem, degree, dofs, .. } = self;
        let (rate, floor) = (self.dofs_per_second / 1e6, self.floor_dofs_per_second / 1e6);
        let percent = 100.0 * self.share_of_floor();
        write!(out, "{problem:14} {degree:7} {dofs:11} {rate:10.1} {floor:10.1} {percent:8.0}%")?;
        if let Some(PeerResult { backend, dofs_per_second, difference }) = &self.peer {
            let theirs = dofs_per_second / 1e6;
            write!(out, " {theirs:10.1} {:9.2} {difference:11.1e}  {backend}", rate / theirs)?;
        }
        if let Some(ratio) = self.ratio_to_bp3() {
            write!(out, "  {ratio:.2} times BP3's {:.1}", rate / ratio)?;
        }
        if let Some(difference) = self.reference_difference {
            write!(out, "  difference {difference:.1e}")?;
        }
        for (name, ratio) in &self.ratios {
            write!(out, "  {name} {ratio:.2}")?;
        }
        writeln!(out)
    }
}

pub fn summary(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    let shares: Vec<_> = rows.iter().map(Row::share_of_floor).collect();
    write!(out, "\ngeometric mean: {:.0}% of the floor", 100.0 * geometric_mean(&shares))?;
    let speed_up = |row: &Row| Some(row.dofs_per_second / row.peer.as_ref()?.dofs_per_second);
    let speed_ups: Vec<_> = rows.iter().filter_map(speed_up).collect();
    if let Some(least) = speed_ups.iter().copied().reduce(f64::min) {
        write!(out, ", {:.2} times libCEED (least {least:.2})", geometric_mean(&speed_ups))?;
    }
    let over_double = rows.iter().flat_map(|row| &row.ratios).filter(|(name, _)| *name == "speed_up_over_f64");
    let over_double: Vec<_> = over_double.map(|&(_, ratio)| ratio).collect();
    if !over_double.is_empty() {
        write!(out, ", {:.2} times f64", geometric_mean(&over_double))?;
    }
    for rows in rows.chunk_by(|a, b| a.problem == b.problem) {
        let ratios: Vec<_> = rows.iter().filter_map(Row::ratio_to_bp3).collect();
        if let Some(least) = ratios.iter().copied().reduce(f64::min) {
            write!(out, "; {} {:.2} times BP3 (least {least:.2})", rows[0].problem, geometric_mean(&ratios))?;
        }
    }
    writeln!(out)
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
