//! The vector of a `store` field.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Vector;

/// Where an operator writes a `store` field. Clones share one vector, so keep one to read it.
///
/// `build` gives an empty store a vector of zeros.
#[derive(Clone, Debug, Default)]
pub struct Store(Arc<Mutex<Option<Vector>>>);

impl Store {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the store holds now, unless it is empty. Later applies do not change the result.
    pub fn get(&self) -> Option<Vector> {
        self.lock().clone()
    }

    /// Gives the store another vector to write into, and returns the one that it held.
    ///
    /// Handing back the old state as the next one to be written saves a time step an allocation.
    pub fn replace(&self, vector: Vector) -> Option<Vector> {
        self.lock().replace(vector)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Option<Vector>> {
        // A vector is valid whatever a panicking thread was doing to it.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells stores apart, and gives all threads one order in which to lock them.
    pub(super) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl From<Vector> for Store {
    fn from(vector: Vector) -> Self {
        Self(Arc::new(Mutex::new(Some(vector))))
    }
}
