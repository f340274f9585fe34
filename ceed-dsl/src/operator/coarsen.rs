//! The same operator on a space of lower degree, for multigrid.
//!
//! The coarse vector is the fine one's entries at the [twins](super::twins), in their order. So it
//! has the same fields in the same layouts, and the same owners.

use std::collections::HashMap;

use super::{Fused, Operator, Transfer, twins};
use crate::error::OperatorError;
use crate::form::{Field, Shapes};
use crate::restriction::Orientation;
use crate::{Basis, Components, Halo, Restriction, Result, memory};

pub(super) struct Coarse {
    pub parts: Vec<Operator>,
    pub halo: Option<Halo>,
    pub transfer: Transfer,
}

/// A fine space that some input or output has.
struct Fine<'a> {
    name: &'a str,
    restriction: &'a Restriction,
    basis: &'a Basis,
    degree: usize,
    /// The twin of each coarse node, `[elem][node]`.
    twins: Vec<u32>,
}

/// None if no field has a degree above 1. The operators must be square.
pub(super) fn coarsen(parts: &[&Fused], halo: Option<&Halo>) -> Result<Option<Coarse>> {
    let mut spaces: Vec<Fine> = Vec::new();
    for field in parts.iter().flat_map(|part| &part.form().fields).filter(|field| field.is_active()) {
        if !spaces.iter().any(|space| space.serves(field)) {
            spaces.push(Fine::new(field)?);
        }
    }
    let has_coarser = f64::from(spaces.iter().any(|space| space.degree > 1));
    if halo.map_or(Ok([has_coarser]), |halo| halo.ranks().sum([has_coarser]))? == [0.0] {
        return Ok(None);
    }
    spaces.iter_mut().try_for_each(|space| space.find_twins(halo))?;
    let kept = kept_entries(&spaces, parts[0].input_len(), halo)?;
    let coarse: Vec<_> = spaces.iter().map(|space| space.coarse_restriction(&kept)).collect::<Result<_>>()?;

    let coarsen_part = |part: &&Fused| {
        let mut fields = Vec::new();
        // The fields of a space share their tables, as a diagonal's products need.
        let mut bases = HashMap::new();
        for field in part.form().fields.iter().filter(|field| field.is_active()) {
            let place = spaces.iter().position(|space| space.serves(field)).expect("each field has a space");
            let shapes = field.shapes.as_ref().expect("a space has a basis");
            let basis = Basis::lagrange(twins::coarser(spaces[place].degree), shapes.basis.rule())?;
            fields.push(Field {
                restriction: Some(coarse[place].clone()),
                shapes: Some(Shapes {
                    basis: bases.entry(shapes.basis.id()).or_insert(basis).clone(),
                    ..shapes.clone()
                }),
                ..field.clone()
            });
        }
        let form = part.form_with("coarse", fields);
        Ok(Fused::derived(part.device(), form, part.outputs_only(), part.data_vectors())?.into())
    };
    let coarse_halo = halo.map(|halo| halo.of_entries(&kept));
    let bases = spaces.iter().map(|space| Basis::lagrange(twins::coarser(space.degree), space.basis.rule()));
    let bases: Vec<_> = bases.collect::<Result<_>>()?;
    let pair = |place: usize| [(&coarse[place], &bases[place]), (spaces[place].restriction, spaces[place].basis)];
    let pairs: Vec<_> = (0..spaces.len()).map(pair).collect();
    let halos = coarse_halo.as_ref().zip(halo).map(<[_; 2]>::from);
    Ok(Some(Coarse {
        parts: parts.iter().map(coarsen_part).collect::<Result<_>>()?,
        transfer: Transfer::between(parts[0].device(), &pairs, halos)?,
        halo: coarse_halo,
    }))
}

/// The entries that are twins on any rank, ascending.
fn kept_entries(spaces: &[Fine], len: usize, halo: Option<&Halo>) -> Result<Vec<usize>> {
    let mut marks: Vec<f64> = memory::zeroed(len)?;
    for space in spaces {
        for comp in 0..space.restriction.num_comp() {
            space.twins.iter().for_each(|&node| marks[space.entry(node as usize, comp)] = 1.0);
        }
    }
    halo.map_or(Ok(()), |halo| halo.sum_on_host(&mut marks))?;
    memory::collect((0..len).filter(|&index| marks[index] > 0.0))
}

impl<'a> Fine<'a> {
    fn new(field: &'a Field) -> Result<Self, OperatorError> {
        let restriction =
            field.restriction.as_ref().filter(|r| r.offsets().is_some() && r.orientation() == Orientation::None);
        let basis = field.shapes.as_ref().and_then(|shapes| Some((&shapes.basis, shapes.basis.degree()?)));
        let (restriction, (basis, degree)) = restriction.zip(basis).ok_or(OperatorError::NoCoarseSpace {
            field: field.name.clone(),
            cause: "it needs a Lagrange basis, and a restriction by offsets with no orientation",
        })?;
        Ok(Self { name: &field.name, restriction, basis, degree, twins: Vec::new() })
    }

    fn serves(&self, field: &Field) -> bool {
        let element = |basis: &Basis| (basis.rule().topology(), basis.degree());
        field.restriction.as_ref().is_some_and(|other| other.same_as(self.restriction))
            && field.shapes.as_ref().is_some_and(|shapes| element(&shapes.basis) == element(self.basis))
    }

    fn entry(&self, node: usize, comp: usize) -> usize {
        let at = self.restriction.addressing();
        at.start + node * at.node_stride + comp * at.comp_stride
    }

    fn find_twins(&mut self, halo: Option<&Halo>) -> Result<()> {
        let candidates = twins::candidates(self.basis.rule().topology(), self.degree);
        // All candidates lie in one entity, so either all have global numbers or none has.
        let rank = |&node: &u32| halo.and_then(|halo| halo.number(self.entry(node as usize, 0))).unwrap_or(node.into());
        let mut twins = memory::zeroed(self.restriction.num_elem() * candidates.len())?;
        let elements = self.restriction.offsets().unwrap_or_default().chunks(self.restriction.elem_size());
        for (twins, nodes) in twins.chunks_mut(candidates.len()).zip(elements) {
            for (twin, candidates) in twins.iter_mut().zip(&candidates) {
                *twin = match candidates[..] {
                    [only] => nodes[only],
                    _ => candidates.iter().map(|&local| nodes[local]).min_by_key(rank).unwrap_or(0),
                };
            }
        }
        self.twins = twins;
        Ok(())
    }

    fn coarse_restriction(&self, kept: &[usize]) -> Result<Restriction> {
        let (at, num_comp) = (self.restriction.addressing(), self.restriction.num_comp());
        let place = |index: usize| kept.partition_point(|&entry| entry < index);
        let own = place(at.start)..place(at.start + at.num_nodes * num_comp);
        let (mut numbers, mut num_nodes) = (memory::zeroed::<u32>(at.num_nodes)?, 0);
        for &entry in &kept[own.start..place(at.start + at.num_nodes * at.node_stride)] {
            if (entry - at.start).is_multiple_of(at.node_stride) {
                numbers[(entry - at.start) / at.node_stride] = num_nodes as u32;
                num_nodes += 1;
            }
        }
        if own.len() != num_nodes * num_comp {
            let (field, cause) = (self.name.to_owned(), "another field has some of its components at other nodes");
            return Err(OperatorError::NoCoarseSpace { field, cause }.into());
        }
        let mut offsets = memory::zeroed(self.twins.len())?;
        offsets.iter_mut().zip(&self.twins).for_each(|(offset, &twin)| *offset = numbers[twin as usize]);
        let components = if at.node_stride == num_comp { Components::Interleaved } else { Components::Blocked };
        let elem_size = twins::candidates(self.basis.rule().topology(), self.degree).len();
        Restriction::from_offsets(elem_size, num_comp, num_nodes, components, &offsets)?.within(own.start, kept.len())
    }
}
