//! From the restrictions of cells and a list of visits to the parts of an operator on facets.
//!
//! An element of a part is a cell with all its facets of one shape. Its neighbours are turned so that it sees each through
//! the same facet of the reference cell, and so the engines know nothing of how cells meet.

mod layers;
mod parts;
mod source;
mod visits;

use ceed_dsl_codegen::signature::{FieldId, Signature};

pub(crate) use source::{Source, Values};
pub(crate) use visits::Visits;

use super::bind;
use super::by_shape::{FieldElements, PlacedPart, Placement};
use crate::error::OperatorError;
use crate::{Device, Ranks, Restriction, Result, Vector};
use parts::{Cutter, Part};

/// An operator's fields, and where on facets it takes them.
pub(crate) struct FacetFields<'a> {
    pub signature: &'a Signature,
    pub visits: &'a Visits,
    /// Fields with one source share their restrictions, and so their places among a kernel's arguments.
    pub sources: Vec<Source>,
    /// For each field, its place among the sources.
    pub source_of: Vec<usize>,
}

/// A part's restrictions for each source: that of its cells, and that of their neighbours if those are read.
type Restrictions = Vec<(Restriction, Option<Restriction>)>;

impl FacetFields<'_> {
    /// `coordinates` are as in the [`Placement`]. Collective.
    pub fn place(&self, ranks: &Ranks, device: &Device, coordinates: Option<(FieldId, Vector)>) -> Result<Placement> {
        let outer = bind::outer_fields(self.signature, &|field| self.sources[self.source_of[field]].basis(0));
        let is_outer: Vec<_> =
            (0..self.sources.len()).map(|n| outer.iter().any(|&id| self.source_of[id] == n)).collect();
        let on_this_rank = || -> Result<_> {
            self.check_neighbours(&outer)?;
            let cutter = Cutter::new(self.visits, &self.sources, &is_outer)?;
            let place = |part: &Part| {
                let of_source = |source: usize| {
                    Ok((cutter.own(part, source)?, is_outer[source].then(|| cutter.outer(part, source)).transpose()?))
                };
                Ok(self.placed(part, &(0..self.sources.len()).map(of_source).collect::<Result<_>>()?, false))
            };
            Ok((cutter.parts(false)?.iter().map(place).collect::<Result<_>>()?, cutter))
        };
        let (parts, cutter) = ranks.agree(on_this_rank())?;
        let has_layers = ranks.size() > 1 && !outer.is_empty();
        let across = has_layers.then(|| self.place_across(&cutter, &is_outer, ranks, device)).transpose()?;
        let halos = self.source_of.iter().map(|&source| self.sources[source].halo.clone()).collect();
        Ok(Placement { across, ..Placement::new(self.signature, parts, coordinates, halos) })
    }

    fn check_neighbours(&self, outer: &[FieldId]) -> Result<(), OperatorError> {
        let Some(argument) = self.signature.arguments.iter().find(|argument| argument.is_outer) else {
            return Ok(());
        };
        let visits = || self.visits.list.iter();
        if visits().any(|visit| visit.outer.is_none()) {
            return Err(OperatorError::NoNeighbour { argument: argument.name.clone() });
        }
        for &id in outer {
            let source = &self.sources[self.source_of[id]];
            let cause = match source.values {
                Values::AtPoints(_) if !self.visits.is_two_sided => {
                    "`outer` reads its values at the neighbour's visit, but these facets are visited from one side only"
                }
                Values::AtPoints(_)
                    if source.num_comp() > 1
                        && visits().any(|visit| visit.outer.is_some_and(|it| it.rotation != 0)) =>
                {
                    "without a space, nothing says which of its components turn across a periodic rotation"
                }
                _ => continue,
            };
            return Err(OperatorError::OnFacets { field: self.signature.fields[id].name.clone(), cause: cause.into() });
        }
        Ok(())
    }

    /// A part that `is_on_layers` has only its stores and states in the whole region's vectors.
    fn placed(&self, part: &Part, restrictions: &Restrictions, is_on_layers: bool) -> PlacedPart {
        let elements = |id: FieldId, restriction: &Restriction, block: usize| {
            let source = &self.sources[self.source_of[id]];
            let share = source.share().filter(|_| !is_on_layers || self.signature.is_stored(id));
            FieldElements {
                restriction: Some(restriction.clone()),
                basis: source.basis(block).cloned(),
                share: share.cloned(),
            }
        };
        let of_fields = || FieldId::enumerate(&self.source_of).map(|(id, &source)| (id, &restrictions[source]));
        PlacedPart {
            own: of_fields().map(|(id, (own, _))| elements(id, own, part.block())).collect(),
            outer: of_fields()
                .map(|(id, (_, outer))| Some(elements(id, outer.as_ref()?, part.outer_block())))
                .collect(),
            facets: Some(part.sampling.clone()),
        }
    }
}
