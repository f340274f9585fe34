//! Tuning an operator's kernels, and saving their texts.

use std::path::Path;

use anyhow::{Context, Result};
use ceed_dsl::{Composite, Vector};
use ceed_dsl_examples::{SAMPLES, median_seconds};
use serde_json::{Value, json};

/// Tunes each part. Gives the gain of the whole, and for JSON each configuration that was timed, a part's first one first.
pub fn tune(operator: &Composite, u: &Vector) -> Result<(f64, Vec<Value>)> {
    let (mut v, mut before, mut after, mut candidates) = (u.clone(), 0.0, 0.0, Vec::new());
    for (place, part) in operator.parts().enumerate() {
        let gain = part.tune_and_tell(u, &mut |configuration, kernel, seconds| {
            candidates.push(json!({
                "part": place,
                "configuration": configuration,
                "registers": kernel.registers,
                "spilled_bytes": kernel.spilled_bytes,
                "seconds": seconds,
                "dofs_per_second": u.len() as f64 / seconds,
            }));
        })?;
        let seconds = median_seconds(operator.device(), SAMPLES, &mut [&mut || Ok(part.apply(u, &mut v)?)])?[0];
        (before, after) = (before + gain * seconds, after + seconds);
    }
    Ok((before / after, candidates))
}

/// Writes each part's kernel to a file whose name starts with `stem`: the one that it has, or else the one for an
/// `architecture`, and then perhaps the `alternatives` that tuning would try there.
pub fn save(operator: &Composite, stem: &Path, architecture: Option<&str>, alternatives: bool) -> Result<()> {
    for (place, part) in operator.parts().enumerate() {
        let sources = match architecture {
            Some(architecture) => part.sources_for(architecture)?,
            None => vec![(String::new(), part.source()?)],
        };
        for (n, (label, source)) in sources.into_iter().enumerate().filter(|&(n, _)| n == 0 || alternatives) {
            let mut file = stem.as_os_str().to_owned();
            if place > 0 {
                file.push(format!("-{place}"));
            }
            let words = label.split([' ', ',', ';']).filter(|word| n > 0 && !word.is_empty());
            words.for_each(|word| file.push(format!("-{word}")));
            file.push(".hip");
            let written =
                stem.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&file, source));
            written.with_context(|| file.display().to_string())?;
        }
    }
    Ok(())
}
