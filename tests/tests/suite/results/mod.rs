//! Looking at results: integrals, pictures and time series.

mod integrals;
mod operator_integrals;
mod vtu_series;
mod vtu_values;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use ceed_dsl::{Mesh, Ranks};

#[track_caller]
fn assert_close(got: &[f64], expected: &[f64], tolerance: f64, case: impl std::fmt::Debug) {
    let agree = got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(agree, "{case:?}: {got:?} is not {expected:?}");
}

/// Deals the cells out in turn, so that nearly every node is shared. On three ranks the second has none.
fn scattered(mesh: &Mesh, ranks: &Ranks) -> Mesh {
    let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| cell % 2 * (ranks.size() - 1)).collect();
    mesh.part(ranks, &owners).unwrap()
}

/// The same cells, curved.
fn bent(mesh: &Mesh) -> Mesh {
    mesh.mapped(2, |[x, y, z]| [x + 0.1 * (y * y + x * x), y + 0.1 * x * z, z + 0.1 * x * y]).unwrap()
}

/// The values of an attribute throughout a file.
fn attributes(path: &Path, name: &str) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    assert!(text.ends_with("</VTKFile>\n"), "{path:?} is cut off");
    let value = |rest: &str| rest.split('"').next().unwrap().replace("&lt;", "<").replace("&amp;", "&");
    text.split(&format!(" {name}=\"")).skip(1).map(value).collect()
}

/// The reals of a picture by name, with the pieces one after another.
pub fn arrays(path: &Path) -> BTreeMap<String, Vec<f64>> {
    let pieces: Vec<PathBuf> = match path.extension().unwrap() == "pvtu" {
        true => attributes(path, "Source").iter().map(|piece| path.with_file_name(piece)).collect(),
        false => vec![path.into()],
    };
    let mut all = BTreeMap::<_, Vec<f64>>::new();
    for piece in pieces {
        let (names, text) = (attributes(&piece, "Name"), fs::read_to_string(&piece).unwrap());
        for (name, line) in names.into_iter().zip(text.lines().filter(|line| line.starts_with("<DataArray"))) {
            if line.contains("Float64") {
                let bytes = base64::prelude::BASE64_STANDARD.decode(line.split(['<', '>']).nth(2).unwrap()).unwrap();
                all.entry(name)
                    .or_default()
                    .extend(bytes.as_chunks().0[1..].iter().map(|&real| f64::from_ne_bytes(real)));
            }
        }
    }
    all
}
