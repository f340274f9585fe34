//! NumPy opens our checkpoints, and we open what it saves of them.

use std::process::Command;

use ceed_dsl::{Ranks, Restart};
use ceed_dsl_tests::data_path;

use super::{assert_refused, kept, temporary};

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the numpy package"]
fn numpy_reads_the_format_as_it_is_documented_and_saves_it_again() {
    let ((folder, path), ranks) = (temporary("today.npz"), Ranks::default());
    kept::write(&path, &ranks).unwrap();
    for path in [path, data_path(kept::KEPT)] {
        let mut python = Command::new(std::env::var_os("CEED_DSL_PYTHON").expect("CEED_DSL_PYTHON is not set"));
        let run = python.arg(data_path("checkpoints/check.py")).arg(path).arg(folder.path()).output().unwrap();
        assert!(run.status.success() && run.stderr.is_empty(), "{}", String::from_utf8_lossy(&run.stderr));
        kept::check(&folder.path().join("plain.npz"), &ranks).unwrap();
        assert_refused(Restart::open(folder.path().join("compressed.npz"), &ranks), "it is compressed");
        assert_refused(Restart::open(folder.path().join("other.npz"), &ranks), "no array \"ceed_dsl_checkpoint\"");
    }
}
