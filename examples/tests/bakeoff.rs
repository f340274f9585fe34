//! `bakeoff` as a user starts it. No test here looks at how large a rate is.

use std::process::{Command, Output};

use serde_json::Value;

fn bakeoff(flags: &str) -> Output {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    cargo.args("run --quiet --example bakeoff -- --device cpu".split(' '));
    cargo.args(flags.split(' ')).output().unwrap()
}

fn rows(flags: &str) -> Vec<Value> {
    let output = bakeoff(&format!("--json --dofs 1e3 {flags}"));
    assert!(output.status.success(), "{output:?}");
    let values = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    values.map(Result::unwrap).collect()
}

#[test]
fn each_case_is_one_object() {
    let rows = rows("--bp 1,6 --degree 3 --geometry computed --threads 1");
    assert_eq!(rows.len(), 2);
    for (row, (bp, dofs)) in rows.iter().zip([(1, 1000), (6, 1029)]) {
        assert_eq!([&row["bp"], &row["degree"], &row["dofs"]], [bp, 3, dofs]);
        for rate in ["dofs_per_second", "floor_dofs_per_second"] {
            assert!(row[rate].as_f64().unwrap() > 0.0, "{row}");
        }
        assert!(row.get("difference").is_none());
    }
}

#[test]
fn vector_elements_are_checked_and_timed_beside_bp3() {
    let rows = rows("--other curl-curl,div-div --degree 3 --threads 1");
    assert_eq!(rows.len(), 2);
    // Two cells along each side, with 6 open and 7 closed nodes along a line.
    for (row, (name, dofs)) in rows.iter().zip([("curl-curl", 3 * 6 * 7 * 7), ("div-div", 3 * 6 * 6 * 7)]) {
        let figure = |key: &str| row[key].as_f64().unwrap();
        assert!(row["bp"] == name && row["dofs"] == dofs, "{row}");
        assert!(figure("reference_difference") < 1e-13, "{row}");
        assert_eq!(figure("ratio_to_bp3"), figure("dofs_per_second") / figure("bp3_dofs_per_second"));
    }
}

#[test]
fn interior_penalty_is_checked_and_timed_beside_bp3() {
    let [row] = &rows("--other dg --degree 4 --turn-cells --threads 1")[..] else { panic!("one case is one row") };
    assert!(row["bp"] == "dg" && row["dofs"] == 8 * 125, "{row}");
    assert!(row["reference_difference"].as_f64().unwrap() < 1e-13, "{row}");
    assert!(row["ratio_to_bp3"].as_f64().unwrap() > 0.0, "{row}");
}

#[test]
fn operators_on_lagrange_spaces_are_checked() {
    let rows = rows("--other tets-computed,elasticity --degree 3 --threads 1");
    assert_eq!(rows.len(), 3);
    for (row, (name, dofs)) in
        rows.iter().zip([("tets-computed", 1000), ("elasticity-hex", 1029), ("elasticity-tet", 1029)])
    {
        assert!(row["bp"] == name && row["dofs"] == dofs, "{row}");
        assert!(row["reference_difference"].as_f64().unwrap() < 1e-13, "{row}");
    }
}

#[test]
fn bad_flags_are_refused_before_any_work() {
    for (flags, status, words) in [
        ("--bp 7", 2, "--bp"),
        ("--dofs 0", 2, "at least 1"),
        ("--dofs 1e15", 1, "the limit is 2000000000"),
        ("--degree 2,1000", 1, "--degree 1000"),
        ("--peer ./missing.so", 1, "cannot load ./missing.so as libCEED"),
        ("--peer libm.so.6", 1, "cannot load libm.so.6 as libCEED"),
    ] {
        let output = bakeoff(flags);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{flags}: {message}");
        assert!(message.contains(words) && output.stdout.is_empty(), "{flags}: {message}");
    }
}

#[test]
#[ignore = "set CEED_DSL_PEER to the full path of an installed libceed.so"]
fn every_problem_agrees_with_libceed() {
    let peer = std::env::var("CEED_DSL_PEER").expect("CEED_DSL_PEER is not set");
    for geometry in ["stored", "computed"] {
        let rows = rows(&format!("--bp 1,2,3,4,5,6 --degree 2 --geometry {geometry} --peer {peer}"));
        assert_eq!(rows.len(), 6);
        for row in rows {
            assert!(row["difference"].as_f64().unwrap() < 1e-13, "{row}");
            assert!(row["peer_dofs_per_second"].as_f64().unwrap() > 0.0, "{row}");
        }
    }
}
