//! Files that are not as they were written.

use std::fs;
use std::path::Path;

use ceed_dsl::prelude::*;
use ceed_dsl::{CheckpointError, Error, Ranks, Restart, Result};
use ceed_dsl_tests::on_ranks;

use super::{assert_refused, check_wave, is_under, temporary, with_wave};

fn space() -> Space {
    Space::new(&Mesh::unit_box(Topology::Line, &[2]).unwrap(), 1, 1).unwrap()
}

fn sound_file(path: &Path) -> Vec<u8> {
    with_wave(&space()).unwrap().number("dt", 0.25).write(path, &Ranks::default()).unwrap();
    fs::read(path).unwrap()
}

/// Without the zip's comment, as other programs write it.
fn unsealed(file: &[u8]) -> Vec<u8> {
    [&file[..file.len() - "ceed-dsl crc32 01234567".len() - 2], &[0, 0]].concat()
}

fn open(path: &Path, bytes: &[u8]) -> Result<Restart> {
    // Some file systems write a file out to the disk when it is overwritten.
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
    Restart::open(path, &Ranks::default())
}

fn is_damaged<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::Checkpoint(CheckpointError::Damaged { .. })))
}

fn find(file: &[u8], text: &[u8]) -> Vec<usize> {
    (0..file.len()).filter(|&place| file[place..].starts_with(text)).collect()
}

/// An unsealed file with other bytes in one array, whose checksum fits them.
fn edited(file: &[u8], key: &str, edit: impl Fn(&mut [u8])) -> Vec<u8> {
    let (mut file, name) = (unsealed(file), format!("{key}.npy"));
    let [local, central] = find(&file, name.as_bytes())[..] else { panic!("{key} has two headers") };
    let len = u32::from_le_bytes(file[local - 8..local - 4].try_into().unwrap()) as usize;
    let array = &mut file[local + name.len()..][..len];
    edit(array);
    let step =
        |crc: u32, &byte: &u8| (0..8).fold(crc ^ u32::from(byte), |crc, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320));
    let crc = !array.iter().fold(!0, step);
    for place in [local - 16, central - 30] {
        file[place..place + 4].copy_from_slice(&crc.to_le_bytes());
    }
    file
}

fn overwrite(array: &mut [u8], old: &str, new: &str) {
    let place = find(array, old.as_bytes())[0];
    array[place..place + new.len()].copy_from_slice(new.as_bytes());
}

#[test]
fn any_changed_byte_and_any_cut_is_refused() {
    let (_folder, path) = temporary("u.npz");
    let file = sound_file(&path);
    for place in 0..file.len() {
        let mut changed = file.clone();
        changed[place] ^= 1 << (place % 8);
        assert!(is_damaged(&open(&path, &changed)), "byte {place}");
        assert!(is_damaged(&open(&path, &file[..place])), "cut at {place}");
    }
    assert_refused(open(&path, &[&file[..], b"\n"].concat()), "its end was changed");
    assert_refused(open(&path, &file[..file.len() / 2]), "cut short");
    assert_refused(open(&path, b""), "it is empty");
    assert_refused(open(&path, b"\x89HDF\r\n\x1a\n"), "does not start as a zip file");
}

#[test]
fn with_no_seal_a_change_is_refused_or_harmless_in_two_gigabytes() {
    if !is_under("-v 2000000") {
        return;
    }
    let ((_folder, path), space) = (temporary("u.npz"), space());
    let (sealed, device) = (sound_file(&path), Device::cpu_with_threads(1).unwrap());
    let read = |bytes: &[u8]| -> Result<_> {
        let restart = open(&path, bytes)?;
        assert!(restart.contains("dt") && restart.contains("u"));
        Ok((restart.time(), restart.steps(), restart.number("dt")?, restart.vector("u", &[&space], &device)?.to_vec()?))
    };
    let (file, expected) = (unsealed(&sealed), read(&sealed).unwrap());
    assert_eq!(read(&file).unwrap(), expected);
    // This makes every size in the zip's headers huge in turn.
    for place in 0..file.len() {
        let mut changed = file.clone();
        changed[place] ^= 0xfe;
        assert!(read(&changed).ok().is_none_or(|found| found == expected), "byte {place}");
    }
    for key in ["numbers/dt", "vector/u", "geometry/u", "contents"] {
        for shape in ["9999999999,), }", "99999999999,99999999999,), }"] {
            let huge = edited(&sealed, key, |array| overwrite(array, "'shape': (", &format!("'shape': ({shape}")));
            assert_refused(read(&huge), "does not fit its size");
        }
    }
}

#[test]
fn a_later_version_and_arrays_of_other_kinds_are_refused() {
    let (_folder, path) = temporary("u.npz");
    let file = sound_file(&path);
    let later = open(&path, &edited(&file, "ceed_dsl_checkpoint", |array| array[array.len() - 8] = 2));
    assert!(matches!(later, Err(Error::Checkpoint(CheckpointError::Unsupported { .. }))));
    assert_refused(later, "version 2 of the format, and this release of ceed-dsl knows version 1");
    for (key, old, new, cause) in [
        ("vector/u", "<f8", ">f8", "its type or its order"),
        ("vector/u", "<f8", "<u8", "wrong type or shape"),
        ("vector/u", "False", "True ", "its type or its order"),
        ("contents", "numbers/dt", "numbers/dx", "it has no array \"numbers/dx\""),
        ("contents", "numbers/dt", "numberz/dt", "its contents list"),
        ("about/u", "degree", "decree", "lacks its degree"),
    ] {
        let changed = edited(&file, key, |array| overwrite(array, old, new));
        assert_refused(open(&path, &changed).and_then(|restart| check_wave(&restart, &space())), cause);
    }
}

#[test]
fn a_file_that_is_overwritten_while_it_is_open_is_refused() {
    let (_folder, path) = temporary("u.npz");
    let space = Space::new(&Mesh::unit_box(Topology::Line, &[300]).unwrap(), 12, 1).unwrap();
    with_wave(&space).unwrap().write(&path, &Ranks::default()).unwrap();
    let (restart, mut file) = (Restart::open(&path, &Ranks::default()).unwrap(), fs::read(&path).unwrap());
    let middle = file.len() / 2;
    file[middle] ^= 1;
    fs::write(&path, file).unwrap();
    assert!(is_damaged(&check_wave(&restart, &space)));
}

#[test]
fn all_ranks_get_the_same_error() {
    let (folder, path) = temporary("u.npz");
    let errors = |path: &Path| on_ranks(3, |ranks| format!("{:?}", Restart::open(path, &ranks).unwrap_err()));
    let check = |errors: Vec<String>, kind: &str| {
        assert!(errors.iter().all(|error| *error == errors[0] && error.contains(kind)), "{errors:?}");
    };
    check(errors(&path), "NotFound");
    check(errors(folder.path()), "it is a folder");
    fs::write(&path, &sound_file(&path)[..500]).unwrap();
    check(errors(&path), "Damaged");
}
