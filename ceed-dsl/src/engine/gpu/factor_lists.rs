//! A block's terms as the templates take them: the kernel's `Block`.

use crate::element::{Factor, Term};

pub(super) struct FactorLists<'a> {
    pub first_node: usize,
    /// The distinct factors of each direction that the element has.
    pub factors: Vec<Vec<&'a Factor>>,
    /// Each term with the places of its factors among those.
    pub terms: Vec<(&'a Term, [usize; 3])>,
}

impl<'a> FactorLists<'a> {
    /// The `terms` are those of one block of a sum-factorised basis.
    pub fn new(terms: &[&'a Term]) -> Self {
        let mut factors = vec![Vec::new(); terms[0].factors.len()];
        let with_places = |&term: &&'a Term| {
            let mut places = [0; 3];
            for ((place, list), factor) in places.iter_mut().zip(&mut factors).zip(&term.factors) {
                *place = place_in(list, &**factor);
            }
            (term, places)
        };
        Self { first_node: terms[0].first_node, terms: terms.iter().map(with_places).collect(), factors }
    }
}

/// The place of `item` in a list without repeats, to which it is added if it is new.
pub(super) fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
