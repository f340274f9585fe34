//! Stable sorts that are quick to compile.
//!
//! The standard library compiles its whole sort again for each type and each comparison, at about a quarter of a
//! second each. Sort plain integers with `sort_unstable`, whose copies are shared, and anything else with these.

use crate::error::Result;
use crate::memory;

pub(crate) fn by_key<T: Clone>(items: &mut [T], key: impl Fn(&T) -> u64) -> Result<()> {
    if let Some(order) = order(items.len(), &|place| key(&items[place]))? {
        let mut old = memory::with_capacity(items.len())?;
        old.extend_from_slice(items);
        for place in 0..items.len() {
            items[place] = old[order[place].1].clone();
        }
    }
    Ok(())
}

/// The keys in ascending order, each with its place. None if they are in order already.
fn order(len: usize, key: &dyn Fn(usize) -> u64) -> Result<Option<Vec<(u64, usize)>>> {
    if (0..len).map(key).is_sorted() {
        return Ok(None);
    }
    let mut order = memory::with_capacity(len)?;
    order.extend((0..len).map(|place| (key(place), place)));
    order.sort_unstable();
    Ok(Some(order))
}

/// For lists that do not grow with the mesh, since the time is quadratic in the length.
pub(crate) fn few_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for mut place in 1..items.len() {
        while place > 0 && key(&items[place]) < key(&items[place - 1]) {
            items.swap(place, place - 1);
            place -= 1;
        }
    }
}

/// A key that orders reals as [`f64::total_cmp`] does.
pub(crate) fn key_of_real(real: f64) -> u64 {
    if real.is_sign_negative() { !real.to_bits() } else { real.to_bits() | 1 << 63 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sorts_are_stable_and_order_reals() {
        let reals = [1.5, -0.0, f64::INFINITY, -2.0, 0.0, 1e-310, -1e-310, f64::NEG_INFINITY, -2.5];
        let items: Vec<_> = (0..100).map(|n| (reals[n * n % 11 % 9], n)).chain(reals.into_iter().zip(100..)).collect();
        let [mut expected, mut many, mut few] = [(); 3].map(|()| items.clone());
        expected.sort_by(|a, b| a.0.total_cmp(&b.0));
        by_key(&mut many, |item| key_of_real(item.0)).unwrap();
        few_by_key(&mut few, |item| key_of_real(item.0));
        assert_eq!([&many, &few], [&expected; 2]);
    }
}
