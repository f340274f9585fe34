//! The same operator on a space of lower degree, for multigrid.
//!
//! The coarse vector is the fine one's entries at the [injected](super::injection) nodes, in their order. So it
//! has the same fields in the same layouts, and the same owners.

use std::sync::Arc;

use super::transfer::Transfer;
use super::{diagonal, injection};
use crate::error::OperatorError;
use crate::form::Field;
use crate::operator::across::Across;
use crate::operator::fused::Fused;
use crate::operator::overlap::Overlap;
use crate::operator::{Composite, LinearOperator};
use crate::{Basis, Components, Halo, Restriction, Result, memory};

/// A fine space that some input or output has.
struct Fine<'a> {
    name: &'a str,
    restriction: &'a Restriction,
    basis: &'a Basis,
    degree: usize,
    /// Whether each element holds its neighbours, one after another.
    is_outer: bool,
    /// The fine node that each coarse one is injected into, `[elem][node]`.
    injected: Vec<u32>,
}

impl Composite {
    /// The same linear operator on Lagrange spaces of about half the degree, with the transfer `T`
    /// from there. It is `Tᵀ A T`, with the same rule and data. None once every degree is at most 1.
    ///
    /// The coarse spaces come from the restrictions alone, so no mesh is needed.
    pub fn coarsen(&self) -> Result<Option<(Self, Transfer)>> {
        Ok(self.coarsen_with_entries()?.map(|(operator, transfer, _)| (operator, transfer)))
    }

    /// Also gives the entries of the fine vector that make up the coarse one.
    pub(crate) fn coarsen_with_entries(&self) -> Result<Option<(Self, Transfer, Vec<usize>)>> {
        let parts = self.linear_parts_within_rank()?;
        diagonal::check_square(parts[0])?;
        let Some((within, transfer, entries)) = coarsen(&parts, self.halo())? else {
            return Ok(None);
        };
        let halo = within.halo().cloned();
        let coarsen_term = |term: &Across| coarsen_across(term, &entries, halo.as_ref().expect("it is distributed"));
        Ok(Some((within.with_across(self, coarsen_term)?, transfer, entries)))
    }
}

fn coarsen(parts: &[&Fused], halo: Option<&Halo>) -> Result<Option<(Composite, Transfer, Vec<usize>)>> {
    let mut spaces = fine_spaces(parts)?;
    let has_coarser = f64::from(spaces.iter().any(|space| space.degree > 1));
    if halo.map_or(Ok([has_coarser]), |halo| halo.ranks().sum([has_coarser]))? == [0.0] {
        return Ok(None);
    }
    spaces.iter_mut().try_for_each(|space| {
        // All candidates lie in one entity, so either all have global numbers or none has.
        space.inject(&|entry| halo.and_then(|halo| halo.number(entry)).unwrap_or(entry as u64))
    })?;
    let entries = coarse_entries(&spaces, parts[0].input_len(), halo)?;
    let coarse: Vec<_> = spaces.iter().map(|space| space.coarse_restriction(&entries)).collect::<Result<_>>()?;

    let coarse_halo = halo.map(|halo| halo.of_entries(&entries));
    let bases = spaces.iter().map(|space| Basis::lagrange(injection::coarser(space.degree), space.basis.rule()));
    let bases: Vec<_> = bases.collect::<Result<_>>()?;
    let pair = |place: usize| [(&coarse[place], &bases[place]), (spaces[place].restriction, spaces[place].basis)];
    let pairs: Vec<_> = (0..spaces.len()).filter(|&place| !spaces[place].is_outer).map(pair).collect();
    let halos = coarse_halo.as_ref().zip(halo).map(<[_; 2]>::from);
    let operator = coarse_sum(parts, &spaces, &coarse, coarse_halo.as_ref().map(|halo| Overlap::new(halo, halo)))?;
    Ok(Some((operator, Transfer::between(&parts[0].device, &pairs, halos)?, entries)))
}

/// The term on the layer of the coarse vector, which has the fine one's `entries` and this `halo`. Collective.
fn coarsen_across(term: &Across, entries: &[usize], halo: &Halo) -> Result<Across> {
    let (layer, kept) = term.square_layer()?.of_entries(entries, halo, term.operator.device())?;
    let on_this_rank = || {
        let parts = term.operator.linear_parts()?;
        let (mut spaces, mut coarse) = (fine_spaces(&parts)?, Vec::new());
        let is_dropped = |entry: usize| kept.binary_search(&entry).is_err();
        for space in &mut spaces {
            // The cells' own ranks have chosen among the candidates.
            space.inject(&|entry| is_dropped(entry).into())?;
            if space.injected.iter().any(|&node| is_dropped(space.entry(node as usize, 0))) {
                let cause = "some cells have terms only on facets between ranks";
                return Err(OperatorError::NoCoarseSpace { field: space.name.to_owned(), cause }.into());
            }
            coarse.push(space.coarse_restriction(&kept)?);
        }
        let layer = Some(Arc::new(layer));
        Across::new(coarse_sum(&parts, &spaces, &coarse, None)?, layer.clone(), layer)
    };
    halo.ranks().agree(on_this_rank())
}

fn fine_spaces<'a>(parts: &[&'a Fused]) -> Result<Vec<Fine<'a>>> {
    let mut spaces: Vec<Fine> = Vec::new();
    for field in parts.iter().flat_map(|part| &part.form().fields).filter(|field| field.is_active()) {
        if !spaces.iter().any(|space| space.serves(field)) {
            spaces.push(Fine::new(field)?);
        }
    }
    Ok(spaces)
}

/// The `parts` with the `coarse` restriction of each of their `spaces`.
fn coarse_sum(
    parts: &[&Fused],
    spaces: &[Fine],
    coarse: &[Restriction],
    overlap: Option<Overlap>,
) -> Result<Composite> {
    let coarsen_part = |part: &&Fused| {
        let mut fields = Vec::new();
        for field in part.form().fields.iter().filter(|field| field.is_active()) {
            let place = spaces.iter().position(|space| space.serves(field)).expect("each field has a space");
            let fine = field.basis.as_ref().expect("a space has a basis");
            let basis = Basis::lagrange(injection::coarser(spaces[place].degree), fine.basis.rule())?;
            let (restriction, basis) = (Some(coarse[place].clone()), Some(fine.with_basis(&field.name, &basis)?));
            fields.push(Field { restriction, basis, ..field.clone() });
        }
        let form = part.form_with("coarse", fields);
        Ok(Fused::new(&part.device, form, part.outputs_only(), part.data_vectors())?.into())
    };
    Composite::of(parts.iter().map(coarsen_part), overlap)
}

/// The entries that are injected into on any rank, ascending.
fn coarse_entries(spaces: &[Fine], len: usize, halo: Option<&Halo>) -> Result<Vec<usize>> {
    let mut marks: Vec<f64> = memory::zeroed(len)?;
    for space in spaces {
        for comp in 0..space.restriction.num_comp() {
            space.injected.iter().for_each(|&node| marks[space.entry(node as usize, comp)] = 1.0);
        }
    }
    halo.map_or(Ok(()), |halo| halo.sum_on_host(&mut marks))?;
    memory::collect((0..len).filter(|&index| marks[index] > 0.0))
}

impl<'a> Fine<'a> {
    fn new(field: &'a Field) -> Result<Self, OperatorError> {
        let restriction = field.restriction.as_ref().filter(|r| r.offsets().is_some() && r.orients_no_nodes());
        let basis = field.basis.as_ref().map(|used| &used.basis).filter(|basis| basis.has_symmetric_lattice());
        let basis = basis.and_then(|basis| Some((basis, basis.degree()?)));
        let (restriction, (basis, degree)) = restriction.zip(basis).ok_or(OperatorError::NoCoarseSpace {
            field: field.name.clone(),
            cause: "only Lagrange and discontinuous spaces have one; by hand, it needs a basis from `Basis::lagrange`, and offsets with no orientation",
        })?;
        Ok(Self { name: &field.name, restriction, basis, degree, is_outer: field.is_outer, injected: Vec::new() })
    }

    fn serves(&self, field: &Field) -> bool {
        let element = |basis: &Basis| (basis.rule().topology(), basis.degree(), basis.has_lobatto_nodes());
        field.restriction.as_ref().is_some_and(|other| other.same_as(self.restriction))
            && field.basis.as_ref().is_some_and(|used| element(&used.basis) == element(self.basis))
    }

    fn cells_in_element(&self) -> usize {
        self.restriction.elem_size() / self.basis.num_nodes()
    }

    fn num_cells(&self) -> usize {
        self.restriction.num_elem() * self.cells_in_element()
    }

    fn entry(&self, node: usize, comp: usize) -> usize {
        let at = self.restriction.addressing();
        at.start + node * at.node_stride + comp * at.comp_stride
    }

    /// Of the candidates, it takes the node whose first entry has the lowest `order`.
    fn inject(&mut self, order: &dyn Fn(usize) -> u64) -> Result<()> {
        let candidates = injection::candidates(self.basis.rule().topology(), self.degree);
        let rank = |&node: &u32| order(self.entry(node as usize, 0));
        let mut injected = memory::zeroed(self.num_cells() * candidates.len())?;
        let elements = self.restriction.offsets().unwrap_or_default().chunks(self.basis.num_nodes());
        for (injected, nodes) in injected.chunks_mut(candidates.len()).zip(elements) {
            for (node, candidates) in injected.iter_mut().zip(&candidates) {
                *node = match candidates[..] {
                    [only] => nodes[only],
                    _ => candidates.iter().map(|&local| nodes[local]).min_by_key(rank).unwrap_or(0),
                };
            }
        }
        self.injected = injected;
        Ok(())
    }

    fn coarse_restriction(&self, entries: &[usize]) -> Result<Restriction> {
        let (at, num_comp) = (self.restriction.addressing(), self.restriction.num_comp());
        let place = |index: usize| entries.partition_point(|&entry| entry < index);
        let own = place(at.start)..place(at.start + at.num_nodes * num_comp);
        let (mut numbers, mut num_nodes) = (memory::zeroed::<u32>(at.num_nodes)?, 0);
        for &entry in &entries[own.start..place(at.start + at.num_nodes * at.node_stride)] {
            if (entry - at.start).is_multiple_of(at.node_stride) {
                numbers[(entry - at.start) / at.node_stride] = num_nodes as u32;
                num_nodes += 1;
            }
        }
        if own.len() != num_nodes * num_comp {
            let (field, cause) = (self.name.to_owned(), "another field has some of its components at other nodes");
            return Err(OperatorError::NoCoarseSpace { field, cause }.into());
        }
        let mut offsets = memory::zeroed(self.injected.len())?;
        offsets.iter_mut().zip(&self.injected).for_each(|(offset, &node)| *offset = numbers[node as usize]);
        let components = if at.node_stride == num_comp { Components::Interleaved } else { Components::Blocked };
        let candidates = injection::candidates(self.basis.rule().topology(), self.degree);
        let elem_size = self.cells_in_element() * candidates.len();
        let mut coarse = Restriction::from_offsets(elem_size, num_comp, num_nodes, components, &offsets)?;
        if let Some(rotations) = self.restriction.rotations() {
            let firsts = (0..self.num_cells()).map(|cell| cell * self.basis.num_nodes());
            let places = firsts.flat_map(|first| candidates.iter().map(move |nodes| first + nodes[0]));
            coarse = coarse.rotated(rotations.select(places)?);
        }
        coarse.within(own.start, entries.len())
    }
}
