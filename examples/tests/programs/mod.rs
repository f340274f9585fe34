//! Finds the example programs, and their data.

use std::process::Command;

use serde_json::Value;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
pub const MESHES: &str = "tests/meshes/generated";

/// Cargo tells a test nothing of where examples are built, so this asks it.
pub fn built(program: &str, features: &str) -> String {
    let build = Command::new(env!("CARGO"))
        .current_dir(ROOT)
        .args(["build", "--message-format=json", "--example", program, "--features", features])
        .output()
        .unwrap();
    let mut messages = serde_json::Deserializer::from_slice(&build.stdout).into_iter::<Value>().flatten();
    let built = messages.find_map(|message| Some(message["executable"].as_str()?.to_owned()));
    built.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&build.stderr)))
}
