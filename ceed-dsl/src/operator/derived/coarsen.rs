//! The same operator on a smaller space, for multigrid.
//!
//! The coarse vector is the fine one's entries at the [injected](super::injection) nodes, in their order. So it
//! has the same fields in the same layouts, and the same owners.

use std::sync::Arc;

use super::coarse_space::{CoarseSpace, FineSpace, Injected};
use super::continuous::Joints;
use super::kept_entries::{KeptEntries, Marks};
use super::transfer::Transfer;
use super::{diagonal, fewer_points, injection};
use crate::error::OperatorError;
use crate::form::Field;
use crate::operator::across::Across;
use crate::operator::fused::Fused;
use crate::operator::overlap::Overlap;
use crate::operator::{Composite, LinearOperator};
use crate::parallel::Layer;
use crate::{Basis, Halo, Result, Topology};

/// An operator's spaces, each with a coarser one.
pub(crate) struct Coarsening<'a> {
    within: Terms<'a>,
    across: Vec<(Terms<'a>, Arc<Layer>)>,
    halos: Option<[Halo; 2]>,
    /// The entries of the fine vector that stand for the coarse one's, if each of those has one.
    pub entries: Option<Vec<usize>>,
}

/// Parts on one vector.
struct Terms<'a> {
    parts: Vec<&'a Fused>,
    spaces: Vec<CoarseSpace<'a>>,
}

/// The points at which a coarse operator runs the fine one's function.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    /// The fine operator's, which makes it `Tᵀ A T`.
    Kept,
    /// [Fewer](super::fewer_points), where its degree needs fewer.
    Lowered,
}

impl Composite {
    /// The same linear operator on Lagrange spaces of about half the degree, with the transfer `T`
    /// from there. It is `Tᵀ A T`, with the same rule and data. None once every degree is at most 1.
    ///
    /// The coarse spaces come from the restrictions alone, so no mesh is needed.
    pub fn coarsen(&self) -> Result<Option<(Self, Transfer)>> {
        if self.highest_degree()? <= 1 {
            return Ok(None);
        }
        let coarsening = Coarsening::to_degree(self, injection::about_half)?;
        Ok(Some((coarsening.operator(Rules::Kept)?, coarsening.transfer()?)))
    }

    /// Of the inputs and the outputs. It fails unless they have coarser spaces. Collective.
    pub(crate) fn highest_degree(&self) -> Result<usize> {
        self.greatest_of_spaces(&|space| space.degree)
    }

    /// Whether a space has its nodes inside the cells, as a discontinuous one of degree 1 or more has. Collective.
    pub(crate) fn has_inner_nodes(&self) -> Result<bool> {
        Ok(self.greatest_of_spaces(&|space| usize::from(space.degree > 0 && !space.basis.has_lobatto_nodes()))? > 0)
    }

    /// Whether a term on any rank reads a cell's neighbours. Collective.
    pub(crate) fn reads_neighbours(&self) -> Result<bool> {
        Ok(self.greatest_of_spaces(&|space| space.is_outer.into())? > 0)
    }

    /// The greatest value that `of` gives for a space's shape, its degree, and whether it is the neighbours'. Collective.
    pub(crate) fn greatest_of_elements(&self, of: &dyn Fn(Topology, usize, bool) -> usize) -> Result<usize> {
        self.greatest_of_spaces(&|space| of(space.basis.rule().topology(), space.degree, space.is_outer))
    }

    fn greatest_of_spaces(&self, of: &dyn Fn(&FineSpace) -> usize) -> Result<usize> {
        let parts = self.linear_parts_within_rank()?;
        diagonal::check_square(parts[0])?;
        let own = [FineSpace::all(&parts)?.iter().map(of).fold(0, usize::max) as f64];
        Ok(self.halo().map_or(Ok(own), |halo| halo.ranks().max(own))?[0] as usize)
    }
}

impl<'a> Coarsening<'a> {
    /// To Lagrange elements of the degree that `coarser` gives for each space's own. Collective.
    pub fn to_degree(fine: &'a Composite, coarser: fn(usize) -> usize) -> Result<Self> {
        let (parts, halo, cpu) = (fine.linear_parts_within_rank()?, fine.halo(), fine.device().host_cpu());
        // All candidates lie in one entity, so either all have global numbers or none has.
        let order = |entry| halo.and_then(|halo| halo.number(entry)).unwrap_or(entry as u64);
        let spaces = inject(&parts, coarser, &order)?;
        let marks = Marks::new(fine.input_len())?;
        spaces.iter().for_each(|space| space.mark(&cpu, &marks));
        halo.map_or(Ok(()), |halo| marks.share(halo))?;
        let kept = marks.into_kept()?;
        let (within, halos) =
            (Terms::new(parts, spaces, &kept)?, halo.map(|it| [it.of_entries(&kept.list), it.clone()]));
        let term = |term| across(term, coarser, &kept.list, &halos.as_ref().expect("it is distributed")[0]);
        Ok(Self {
            across: fine.across.iter().map(term).collect::<Result<_>>()?,
            within,
            halos,
            entries: Some(kept.list),
        })
    }

    /// To the continuous functions of discontinuous spaces, without the terms that read neighbours. Those that act on
    /// jumps vanish there, but the caller must check that these are such. None if no nodes [join](Joints). Collective.
    pub fn to_continuous(fine: &'a Composite) -> Result<Option<Self>> {
        let (mut parts, cpu) = (fine.linear_parts_within_rank()?, fine.device().host_cpu());
        parts.retain(|part| !part.form().reads_neighbours());
        let Some(joints) = Some(fine).filter(|_| !parts.is_empty()).map_or(Ok(None), Joints::of)? else {
            return Ok(None);
        };
        let (mut spaces, marks) = (inject(&parts, |degree| degree, &|_| 0)?, Marks::new(fine.input_len())?);
        for space in &mut spaces {
            joints.join(&space.fine, &mut space.nodes);
            space.mark(&cpu, &marks);
        }
        let kept = marks.into_kept()?;
        let halos = fine.halo().map(|halo| Result::<_>::Ok([joints.halo(halo.ranks(), &kept)?, halo.clone()]));
        let halos = halos.transpose()?;
        Ok(Some(Self { within: Terms::new(parts, spaces, &kept)?, across: Vec::new(), halos, entries: None }))
    }

    /// The coarse operator.
    pub fn operator(&self, rules: Rules) -> Result<Composite> {
        let term = |(terms, layer): &(Terms, Arc<Layer>)| {
            Across::new(terms.sum(rules, None)?, Some(layer.clone()), Some(layer.clone()))
        };
        let on_this_rank = || {
            let within = self.within.sum(rules, self.halo().map(|halo| Overlap::new(halo, halo)))?;
            Ok(Composite { across: self.across.iter().map(term).collect::<Result<_>>()?, ..within })
        };
        self.halo().map_or_else(on_this_rank, |halo| halo.ranks().agree(on_this_rank()))
    }

    /// That of the coarse vector.
    pub fn halo(&self) -> Option<&Halo> {
        self.halos.as_ref().map(|[coarse, _]| coarse)
    }

    /// Collective.
    pub fn transfer(&self) -> Result<Transfer> {
        let spaces = || self.within.spaces.iter().filter(|space| !space.fine.is_outer);
        let bases = spaces().map(|space| Basis::lagrange(space.degree, space.fine.basis.rule()));
        let bases: Vec<_> = bases.collect::<Result<_>>()?;
        let pairs = spaces().zip(&bases);
        let pairs =
            pairs.map(|(space, basis)| [(&space.restriction, basis), (space.fine.restriction, space.fine.basis)]);
        let halos = self.halos.as_ref().map(<[_; 2]>::each_ref);
        Transfer::between(&self.within.parts[0].device, &pairs.collect::<Vec<_>>(), halos)
    }
}

fn inject<'a>(
    parts: &[&'a Fused],
    coarser: fn(usize) -> usize,
    order: &(dyn Fn(usize) -> u64 + Sync),
) -> Result<Vec<Injected<'a>>> {
    let (cpu, mut spaces) = (parts[0].device.host_cpu(), Vec::new());
    for space in FineSpace::all(parts)? {
        let degree = coarser(space.degree);
        spaces.push(space.inject(&cpu, degree, order)?);
    }
    Ok(spaces)
}

/// The term on the layer of the coarse vector, which has the fine one's `entries` and this `halo`. Collective.
fn across<'a>(
    term: &'a Across,
    coarser: fn(usize) -> usize,
    entries: &[usize],
    halo: &Halo,
) -> Result<(Terms<'a>, Arc<Layer>)> {
    let fine_layer = term.square_layer()?;
    let (layer, kept) = fine_layer.of_entries(entries, halo, term.operator.device())?;
    let on_this_rank = || {
        let (parts, kept) = (term.operator.linear_parts()?, KeptEntries::of(fine_layer.len(), &kept)?);
        // The cells' own ranks have chosen among the candidates.
        let spaces = inject(&parts, coarser, &|entry| u64::from(!kept.has(entry)))?;
        for Injected { fine, nodes, .. } in &spaces {
            if nodes.iter().any(|&node| !kept.has(fine.entries()(node, 0))) {
                let cause = "some cells have terms only on facets between ranks";
                return Err(OperatorError::NoCoarseSpace { field: fine.name.to_owned(), cause }.into());
            }
        }
        Ok((Terms::new(parts, spaces, &kept)?, Arc::new(layer)))
    };
    halo.ranks().agree(on_this_rank())
}

impl<'a> Terms<'a> {
    fn new(parts: Vec<&'a Fused>, spaces: Vec<Injected<'a>>, kept: &KeptEntries) -> Result<Self> {
        let cpu = parts[0].device.host_cpu();
        Ok(Self {
            spaces: spaces.into_iter().map(|space| space.into_coarse(&cpu, kept)).collect::<Result<_>>()?,
            parts,
        })
    }

    fn sum(&self, rules: Rules, overlap: Option<Overlap>) -> Result<Composite> {
        let coarsen_part = |part: &&Fused| {
            let mut fields = Vec::new();
            for field in part.form().fields.iter().filter(|field| field.is_active()) {
                let space = self.spaces.iter().find(|space| space.fine.serves(field)).expect("each field has a space");
                let fine = field.basis.as_ref().expect("a space has a basis");
                let basis = fine.with_basis(&field.name, &Basis::lagrange(space.degree, fine.basis.rule())?)?;
                fields.push(Field {
                    restriction: Some(space.restriction.clone()),
                    basis: Some(basis),
                    ..field.clone()
                });
            }
            let form = part.form_with("coarse", fields);
            let lowered = if rules == Rules::Lowered { fewer_points::lowered(&form)? } else { None };
            Ok(Fused::new(&part.device, lowered.unwrap_or(form), part.outputs_only(), part.data_vectors())?
                .placed_like(part)?
                .into())
        };
        Composite::of(self.parts.iter().map(coarsen_part), overlap)
    }
}
