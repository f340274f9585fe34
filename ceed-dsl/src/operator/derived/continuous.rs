//! Finds the nodes of a discontinuous space that lie at one point.
//!
//! A term that reads neighbours says which facets meet, and how they are turned. So the nodes join across periodic
//! sides too, and not across a crack.

use std::collections::HashMap;

use ceed_dsl_codegen::signature::Role;

use super::coarse_space::FineSpace;
use super::kept_entries::KeptEntries;
use crate::cell::CellNodes;
use crate::form::Form;
use crate::operator::{Composite, LinearOperator};
use crate::{Halo, Ranks, Result, Vector, memory};

/// The entries of a vector in sets, each of which is one entry of the continuous space.
pub(super) struct Joints {
    /// For each entry, another of its set that is no later. The first of a set has itself.
    leads: Vec<u32>,
    /// The first entry of each set that other ranks have too, with its global number.
    shared: HashMap<usize, u64>,
}

impl Joints {
    /// None if no two nodes join, or if some are shared between ranks already. Collective.
    pub fn of(operator: &Composite) -> Result<Option<Self>> {
        let ranks = operator.halo().map(Halo::ranks).cloned().unwrap_or_default();
        let (parts, len) = (operator.linear_parts_within_rank()?, operator.input_len());
        let is_possible = u32::try_from(len).is_ok() && operator.halo().is_none_or(Halo::is_isolated);
        if !operator.reads_neighbours()? || ranks.max([f64::from(!is_possible)])? != [0.0] {
            return Ok(None);
        }
        let within = || {
            let mut joints = Self { leads: memory::collect(0..len as u32)?, shared: HashMap::new() };
            parts.iter().try_for_each(|part| for_each_pair(part.form(), &mut |a, b| joints.unite(a, b)))?;
            Result::<_>::Ok(joints)
        };
        let mut joints = ranks.agree(within())?;
        joints.lead_to_firsts();
        joints.join_across(operator, &ranks)?;
        let any_joins = !joints.shared.is_empty() || joints.leads.iter().zip(0..).any(|(&lead, own)| lead != own);
        Ok((ranks.max([f64::from(any_joins)])? != [0.0]).then_some(joints))
    }

    fn first(&mut self, mut entry: usize) -> usize {
        while self.leads[entry] as usize != entry {
            self.leads[entry] = self.leads[self.leads[entry] as usize];
            entry = self.leads[entry] as usize;
        }
        entry
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.leads[a.max(b)] = a.min(b) as u32;
    }

    fn lead_to_firsts(&mut self) {
        (0..self.leads.len()).for_each(|entry| self.leads[entry] = self.leads[self.leads[entry] as usize]);
    }

    /// Each set takes the lowest number of those that it meets on other ranks, until none changes. Collective.
    fn join_across(&mut self, operator: &Composite, ranks: &Ranks) -> Result<()> {
        // For each term, this rank's sets with the entries of its layer that they meet.
        let meetings = || -> Result<Vec<_>> {
            let mut of_terms = Vec::new();
            for term in &operator.across {
                let (own, mut pairs) = (term.square_layer()?.own_entries()?, Vec::new());
                let mut note = |a: usize, b| pairs.extend(own[a].map(|a| (self.leads[a] as usize, b)));
                term.operator.linear_parts()?.iter().try_for_each(|part| for_each_pair(part.form(), &mut note))?;
                of_terms.push(pairs);
            }
            Ok(of_terms)
        };
        let meetings = ranks.agree(meetings())?;
        let own_number = |first: usize| (first * ranks.size() + ranks.rank()) as u64;
        self.shared = meetings.iter().flatten().map(|&(first, _)| (first, own_number(first))).collect();
        let mut has_changed = !meetings.is_empty();
        while std::mem::take(&mut has_changed) {
            let mut numbers = memory::filled(self.leads.len(), f64::INFINITY)?;
            self.shared.iter().for_each(|(&first, &number)| numbers[first] = number as f64);
            (0..numbers.len()).for_each(|entry| numbers[entry] = numbers[self.leads[entry] as usize]);
            let numbers = Vector::from_slice(operator.device(), &numbers)?;
            for (term, pairs) in operator.across.iter().zip(&meetings) {
                let theirs = term.layer_of(&numbers)?.to_vec()?;
                for &(first, other) in pairs {
                    let number = self.shared.get_mut(&first).expect("each set that meets another has a number");
                    has_changed |= (theirs[other] as u64) < *number;
                    *number = (theirs[other] as u64).min(*number);
                }
            }
            has_changed = ranks.max([f64::from(has_changed)])? != [0.0];
        }
        // Two sets here may meet only by way of another rank.
        let mut firsts = HashMap::new();
        for (first, number) in std::mem::take(&mut self.shared) {
            self.unite(first, *firsts.entry(number).or_insert(first));
        }
        self.lead_to_firsts();
        self.shared = firsts.into_iter().map(|(number, entry)| (self.leads[entry] as usize, number)).collect();
        Ok(())
    }

    /// Replaces each of these `nodes` of `space` by the first of its set.
    pub fn join(&self, space: &FineSpace, nodes: &mut [u32]) {
        let (at, entry) = (space.restriction.addressing(), space.entries());
        for node in nodes {
            *node = (self.leads[entry(*node, 0)] - at.start as u32) / at.node_stride as u32;
        }
    }

    /// That of the vector with the `kept` ones of the sets. Collective.
    pub fn halo(&self, ranks: &Ranks, kept: &KeptEntries) -> Result<Halo> {
        let shared = self.shared.iter().filter(|(first, _)| kept.has(**first));
        let mut shared = memory::collect(shared.map(|(&first, &number)| (kept.place(first), number)))?;
        shared.sort_unstable();
        Halo::new(ranks, kept.list.len(), &shared)
    }
}

/// Calls `pair` with each entry of an input on a facet that is visited, and with the neighbour's at the same point.
fn for_each_pair(form: &Form, pair: &mut dyn FnMut(usize, usize)) -> Result<()> {
    let Some((facets, seen)) = form.facets().and_then(|facets| Some((facets, facets.outer.as_ref()?))) else {
        return Ok(());
    };
    let inputs = || form.with_role(Role::Input).map(|(_, field)| field);
    for outer in inputs().filter(|field| field.is_outer) {
        let Some(own) = inputs().find(|own| !own.is_outer && own.name == outer.name) else {
            continue;
        };
        let (own, outer) = (FineSpace::new(own)?, FineSpace::new(outer)?);
        if own.degree == 0
            || own.degree != outer.degree
            || own.restriction.addressing() != outer.restriction.addressing()
        {
            continue;
        }
        let (cell, neighbour) = (CellNodes::new(facets.own.cell, own.degree), CellNodes::new(seen.cell, own.degree));
        let on_facets: Vec<_> = facets.own.facets.iter().map(|corners| cell.on(corners)).collect();
        let (opposite, entry) = (neighbour.on(&seen.facets[0]), own.entries());
        for (place, theirs) in outer.offsets().chunks(neighbour.len()).enumerate() {
            let (elem, facet) = (place / on_facets.len(), place % on_facets.len());
            let ours = &own.offsets()[elem * cell.len()..];
            for (&a, &b) in on_facets[facet].iter().zip(&opposite).filter(|_| facets.side(elem, facet) != 0) {
                (0..own.restriction.num_comp()).for_each(|comp| pair(entry(ours[a], comp), entry(theirs[b], comp)));
            }
        }
    }
    Ok(())
}
