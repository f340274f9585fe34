//! Which assertion of an operator's function failed, and where.

use std::fmt;
use std::sync::{Mutex, PoisonError};

/// An `assert!`, a `panic!` or an `unwrap` in a function. A kernel knows it only by its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assertion {
    message: &'static str,
    file: &'static str,
    line: u32,
    code: u32,
}

/// Those of all functions that have been built. A GPU reports a fault later, to any operator on it.
static KNOWN: Mutex<Vec<Assertion>> = Mutex::new(Vec::new());

impl Assertion {
    /// The assertion at a line of a file.
    pub const fn new(message: &'static str, file: &'static str, line: u32) -> Self {
        const fn fnv(mut hash: u32, mut bytes: &[u8]) -> u32 {
            while let [first, rest @ ..] = bytes {
                (hash, bytes) = ((hash ^ *first as u32).wrapping_mul(0x0100_0193), rest);
            }
            hash
        }
        let hash = fnv(fnv(fnv(0x811c_9dc5, &line.to_le_bytes()), file.as_bytes()), message.as_bytes());
        Self { message, file, line, code: hash & !super::fault::KINDS }
    }

    /// Its bits in the fault word, above those of the kinds.
    #[inline(always)]
    pub(crate) fn code(&self) -> u32 {
        self.code
    }

    pub(crate) fn register(&self) {
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains(self) {
            known.push(*self);
        }
    }
}

/// An `assert!`, a `panic!` or an `unwrap` that failed in an operator's function. If several did, it is one of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedAssertion {
    /// One, unless two happen to have the same code.
    candidates: Vec<Assertion>,
    element: usize,
}

impl FailedAssertion {
    pub(super) fn new(code: u32, element: usize) -> Self {
        let known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { candidates: known.iter().filter(|assertion| assertion.code == code).copied().collect(), element }
    }

    /// Its message as it is written, with no values filled in.
    pub fn message(&self) -> String {
        self.candidates.iter().map(|assertion| assertion.message).collect::<Vec<_>>().join(" or ")
    }

    /// The element at which it failed, by its place in the operator's restrictions. With
    /// [`on`](crate::OnSpaces::on), that is its place among the region's cells of one shape.
    pub fn element(&self) -> usize {
        self.element
    }
}

impl fmt::Display for FailedAssertion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "in element {}", self.element)?;
        for (i, Assertion { message, file, line, .. }) in self.candidates.iter().enumerate() {
            write!(f, "{} at {file}:{line}: {message}", if i == 0 { "," } else { "; or" })?;
        }
        Ok(())
    }
}
