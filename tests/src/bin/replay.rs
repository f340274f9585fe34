//! Computes the arrays that a reference case names, and prints them as one JSON object.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use ceed_dsl_tests::replay::{replay, schema::Case};
use clap::Parser;
use serde_json::{Map, Value};

/// Computes the arrays that a reference case's `expected` names, without reading their values.
#[derive(Parser)]
struct Flags {
    /// A file with the schema of tests/reference/README.md
    case: PathBuf,
    /// auto, cpu, hip, cuda or stand-in
    #[arg(long, default_value = "auto", value_parser = device_name)]
    device: String,
    /// Accepted like the other programs do; the output is always JSON
    #[arg(long)]
    json: bool,
}

fn device_name(name: &str) -> Result<String, String> {
    match name.split(':').next() {
        Some("auto" | "cpu" | "hip" | "cuda" | "stand-in") => Ok(name.to_owned()),
        _ => Err("the devices are auto, cpu, hip, cuda and stand-in".to_owned()),
    }
}

fn run(flags: &Flags) -> anyhow::Result<()> {
    let case = Case::read(&flags.case)?;
    let arrays = replay(&case, &ceed_dsl_tests::open_device(&flags.device)?)?;
    let to_json = |(name, values): (String, Vec<f64>)| {
        let values: Value = match name.as_str() {
            "matrix_rows" | "matrix_cols" => values.into_iter().map(|index| index as u64).collect(),
            _ => values.into(),
        };
        (name, values)
    };
    let object: Map<_, _> = arrays.into_iter().map(to_json).collect();
    Ok(writeln!(std::io::stdout(), "{}", Value::Object(object))?)
}

fn main() -> ExitCode {
    match run(&Flags::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
