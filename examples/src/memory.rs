//! Arrays as large as the problem, which end a program with an error if they do not fit.

use anyhow::{Context, Result};

/// An empty array that can take `len` items.
pub fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    let outcome = room.try_reserve_exact(len);
    outcome.with_context(|| format!("out of memory: cannot allocate {} bytes", len * size_of::<T>()))?;
    Ok(room)
}

/// The array of `item(0)` to `item(len - 1)`.
pub fn tabulate<T>(len: usize, item: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut items = room_for(len)?;
    items.extend((0..len).map(item));
    Ok(items)
}
