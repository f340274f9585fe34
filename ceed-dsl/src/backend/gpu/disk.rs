//! Compiled kernels and tuning results, kept in the user's cache folder between runs.
//!
//! An entry is one file: a checksum, the whole key, and the value. It appears by a rename, so no
//! process sees half of one. Whatever goes wrong with the folder is logged and counts as a miss.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{DeviceError, Result};

const FOLDER_VARIABLE: &str = "CEED_DSL_CACHE_DIR";
const SIZE_VARIABLE: &str = "CEED_DSL_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 256;
/// Only files that end so are ever removed, since the folder may be one that holds others.
const EXTENSION: &str = "ceed-dsl";

#[derive(Clone)]
pub(super) struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
}

impl DiskCache {
    /// None if it is turned off, or the user has no cache folder.
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let setting = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let megabytes = match setting(SIZE_VARIABLE) {
            None => DEFAULT_MEGABYTES,
            Some(value) => {
                let value = value.to_string_lossy();
                value.trim().parse().map_err(|_| DeviceError::Setting {
                    name: SIZE_VARIABLE,
                    value: value.into(),
                    expected: "a whole number of megabytes, or 0 for no cache",
                })?
            }
        };
        let folder = setting(FOLDER_VARIABLE).map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("ceed-dsl")));
        let max_bytes = megabytes.saturating_mul(1_000_000);
        Ok(folder.filter(|_| max_bytes > 0).map(|folder| Self { folder, max_bytes }))
    }

    pub(super) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.path(key);
        let entry = fs::read(&path).ok()?;
        let Some(value) = value_of(&entry, key) else {
            log::warn!("ignoring the damaged cache entry {}", path.display());
            return None;
        };
        // The entries that were used last stay longest.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(value.to_vec())
    }

    pub(super) fn put(&self, key: &str, value: &[u8]) {
        if let Err(error) = self.write(key, value) {
            let folder = self.folder.display();
            log::warn!("cannot write to the kernel cache {folder}: {error}");
        }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.named(checksum(key.as_bytes()))
    }

    fn named(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:016x}.{EXTENSION}"))
    }

    fn write(&self, key: &str, value: &[u8]) -> io::Result<()> {
        let body = [key.as_bytes(), &[0], value].concat();
        fs::create_dir_all(&self.folder)?;
        // What a killed process leaves under this name ages out like any entry.
        let partial = self.named(RandomState::new().hash_one(key));
        fs::write(&partial, [&checksum(&body).to_le_bytes(), &body[..]].concat())?;
        fs::rename(&partial, self.path(key))?;
        evict(&self.folder, self.max_bytes)
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes)
}

fn value_of<'a>(entry: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let (sum, body) = entry.split_first_chunk()?;
    let value = body.strip_prefix(key.as_bytes())?.strip_prefix(&[0])?;
    (u64::from_le_bytes(*sum) == checksum(body)).then_some(value)
}

/// Removes the oldest entries until the rest fit. Other processes may be doing the same.
fn evict(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        let path = file.path();
        if let (true, Ok(about)) = (path.extension() == Some(EXTENSION.as_ref()), file.metadata()) {
            entries.push((about.modified()?, about.len(), path));
        }
    }
    let mut bytes: u64 = entries.iter().map(|&(_, len, _)| len).sum();
    let mut oldest_first: std::collections::BinaryHeap<_> = entries.into_iter().map(std::cmp::Reverse).collect();
    while let Some(std::cmp::Reverse((_, len, path))) = oldest_first.pop().filter(|_| bytes > max_bytes) {
        let _ = fs::remove_file(path);
        bytes -= len;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache(folder: &tempfile::TempDir, max_bytes: u64) -> DiskCache {
        let folder = folder.path().join("kernels");
        DiskCache { folder, max_bytes }
    }

    #[test]
    fn every_cut_or_changed_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 1000);
        cache.put("key", b"value");
        assert_eq!(cache.get("key").unwrap(), b"value");
        let whole = fs::read(cache.path("key")).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&whole[..at], &changed] {
                fs::write(cache.path("key"), damaged).unwrap();
                assert_eq!(cache.get("key"), None, "at byte {at}");
            }
        }
        fs::write(cache.path("ke"), whole).unwrap();
        assert_eq!(cache.get("ke"), None, "another key's entry");
    }

    #[test]
    fn the_entries_used_longest_ago_go_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 350);
        for (age, key) in [(30, "a"), (20, "b"), (10, "c")] {
            cache.put(key, &[7; 100]);
            let then = SystemTime::now() - Duration::from_secs(age);
            File::open(cache.path(key)).unwrap().set_modified(then).unwrap();
        }
        let notes = cache.folder.join("notes.txt");
        fs::write(&notes, [0; 1000]).unwrap();
        cache.get("a").unwrap();
        cache.put("d", &[7; 100]);
        let is_kept = ["a", "b", "c", "d"].map(|key| cache.get(key).is_some());
        assert_eq!(is_kept, [true, false, true, true]);
        assert!(notes.exists());
    }

    #[test]
    fn a_reader_among_writers_sees_whole_entries() {
        let folder = tempfile::tempdir().unwrap();
        let cache = &cache(&folder, u64::MAX);
        cache.put("key", &[0; 20_000]);
        std::thread::scope(|scope| {
            for writer in 1..4 {
                scope.spawn(move || (0..30).for_each(|_| cache.put("key", &[writer; 20_000])));
            }
            for _ in 0..100 {
                let value = cache.get("key").unwrap();
                assert_eq!(value, [value[0]; 20_000]);
            }
        });
    }
}
