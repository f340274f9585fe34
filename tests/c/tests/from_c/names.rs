//! What a header says, and when it cannot be written.

use std::fs;

use ceed_dsl::prelude::*;
use ceed_dsl_c::Library;

#[operator(input(u, space = s), output(v, space = s))]
fn drift<const D: usize>(#[interp(u)] u: f64, #[param] a: SVector<D>, #[grad(v)] dv: &mut SVector<D>) {
    *dv = u * a;
}

mod sizes {
    ceed_dsl_c::export!(sizes: flat = super::Drift<2>, plane = super::Drift<2>, solid = super::Drift<3>);
}

mod clash {
    ceed_dsl_c::export!(clash: mesh = super::Drift<2>);
}

mod kept {
    ceed_dsl_c::export!(kept: drift = super::Drift<2>);
}

fn header(library: &Library) -> std::io::Result<String> {
    let folder = tempfile::tempdir()?;
    library.write_header(folder.path().join("a.h")).and_then(|()| fs::read_to_string(folder.path().join("a.h")))
}

#[test]
fn a_checksum_follows_the_sizes() {
    let header = header(&sizes::LIBRARY).unwrap();
    let checksums: Vec<_> = header.lines().filter_map(|line| Some(line.split_once("_CHECKSUM INT64_C")?.1)).collect();
    assert!(checksums[0] == checksums[1] && checksums[1] != checksums[2], "{checksums:?}");
    assert!(header.contains("sizes_solid_set_a(sizes_operator *op, const double values[3])"));
}

#[test]
fn a_header_has_the_doc_comment_and_the_fields() {
    let header = header(&sample::LIBRARY).unwrap();
    assert!(header.contains(" * The mass matrix.\n *\n * input u, on s\n * output v, on s\n * It needs a region.\n"));
    assert!(header.contains(" * input u, on s\n * state peak, at the points\n * store gap, at the points\n"));
}

#[test]
fn two_things_of_one_name_are_refused() {
    let error = header(&clash::LIBRARY).unwrap_err().to_string();
    assert!(error.contains("two things would be named `clash_mesh_create`"), "{error}");
}

#[test]
fn a_header_that_is_up_to_date_is_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    sample::LIBRARY.write_header(&file).unwrap();
    file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
    sample::LIBRARY.write_header(&file).unwrap();
    assert_eq!(fs::metadata(&file).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
}

/// The file has what compiled programs rely on: each prototype, each constant and an operator's checksum. Only add to it.
#[test]
fn the_released_interface_holds() {
    let on_one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (header, released) = (on_one_line(&header(&kept::LIBRARY).unwrap()), include_str!("released.txt"));
    let broken: Vec<_> = released.lines().filter(|line| !header.contains(line)).collect();
    assert!(released.lines().count() > 100 && broken.is_empty(), "{broken:#?}");
}
