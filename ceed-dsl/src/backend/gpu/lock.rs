//! Taking a lock, whatever became of its last holder.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here guards a state that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
