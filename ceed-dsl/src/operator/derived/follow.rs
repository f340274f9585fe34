//! Gives a coarse level the data and the parameters of its fine operator's successor.

use std::sync::Arc;

use crate::error::SolverError;
use crate::form::{Field, Form, Sampling};
use crate::operator::fused::Fused;
use crate::operator::{Composite, LinearOperator, Operator};
use crate::{Basis, Restriction, Result};

impl Composite {
    /// The parts within the rank, and then those between ranks.
    pub(super) fn all_parts(&self) -> Result<Vec<&Fused>> {
        let across = self.across.iter().flat_map(|term| term.operator.parts());
        self.parts().chain(across).map(Operator::linear).collect()
    }

    /// Fails unless `next` has the same terms, with the same fields on the same elements. Collective.
    pub(crate) fn check_same_terms(&self, next: &Self) -> Result<()> {
        let on_this_rank = || {
            let (own, other) = (self.all_parts()?, next.all_parts()?);
            let cause = match own.iter().zip(&other).find(|(own, other)| !are_alike(own.form(), other.form())) {
                _ if own.len() != other.len() || self.across.len() != next.across.len() => {
                    format!("it has {} parts in place of {}", other.len(), own.len())
                }
                Some((_, other)) => format!("its part `{}` has other fields, elements or points", other.form().name),
                None => return Ok(()),
            };
            Err(SolverError::OtherStructure { cause }.into())
        };
        self.halo().map_or_else(on_this_rank, |halo| halo.ranks().agree(on_this_rank()))
    }

    /// This operator, which runs the functions of `original` on other spaces or rules, with those of `next` instead.
    /// The two have the [same terms](Self::check_same_terms).
    pub(crate) fn following(&self, original: &Self, next: &Self) -> Result<Self> {
        // A continuous level has dropped the terms that read neighbours.
        let has_all = self.summands.len() == original.summands.len();
        let (old, new) = (original.linear_parts_within_rank()?, next.linear_parts_within_rank()?);
        let sources = old.into_iter().zip(new).filter(|(old, _)| has_all || !old.form().reads_neighbours());
        let follow = |(part, (old, new)): (&Operator, (&Fused, &Fused))| {
            let (own, device) = (&part.fused()?.planned, &new.device);
            let followed = if Arc::ptr_eq(own, &old.planned) {
                new.clone()
            } else if Arc::ptr_eq(&old.planned, &new.planned) {
                Fused::on_plan(device, own.clone(), new.outputs_only(), new.data_vectors())
            } else {
                // An operator that was built anew may have another function, and so needs a kernel of its own.
                Fused::new(device, own.form.clone(), new.outputs_only(), new.data_vectors())?
            };
            Ok(Operator::from(followed.placed_like(new)?))
        };
        let terms = self.across.iter().zip(original.across.iter().zip(&next.across));
        let across = terms.map(|(own, (old, new))| Ok(own.with(own.operator.following(&old.operator, &new.operator)?)));
        let within = Self::of(self.parts().zip(sources).map(follow), self.overlap.clone())?;
        Ok(Self { across: across.collect::<Result<_>>()?, ..within })
    }
}

fn are_alike(own: &Form, other: &Form) -> bool {
    let same_points = match (&own.sampling, &other.sampling) {
        (Sampling::Rule(own), Sampling::Rule(other)) => own.same_as(other),
        (Sampling::Facets(own), Sampling::Facets(other)) => {
            own.sides == other.sides && own.weights() == other.weights()
        }
        (Sampling::Points(own), Sampling::Points(other)) => own.is(other),
        _ => false,
    };
    let same_field = |(own, other): (&Field, &Field)| {
        let outline = |it: &Field| (it.role, it.num_comp, it.is_outer, it.geometry, it.evaluations().to_vec());
        let same_basis = |a: &Basis, b: &Basis| a.id() == b.id() || a.same_as(b);
        let share = |it: &Field| it.share.as_ref().map(|share| (share.shape, share.points.total()));
        (outline(own), share(own)) == (outline(other), share(other))
            && own.restriction.iter().zip(&other.restriction).all(|(a, b)| Restriction::same_as(a, b))
            && own.restriction.is_some() == other.restriction.is_some()
            && own.basis.iter().zip(&other.basis).all(|(a, b)| same_basis(&a.basis, &b.basis))
    };
    (own.num_elem, own.reads_weight, own.fields.len()) == (other.num_elem, other.reads_weight, other.fields.len())
        && same_points
        && own.fields.iter().zip(&other.fields).all(same_field)
}
