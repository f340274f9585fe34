//! The parts whose neighbours are on other ranks.
//!
//! They are ordinary operators on small vectors of their own. Each of those is a [`Layer`], with the unknowns of the cells on
//! both sides of the rank's border. An unknown is there once, whichever cells have it.

use std::collections::HashMap;
use std::sync::Arc;

use ceed_dsl_codegen::signature::FieldId;

use super::parts::{Cutter, Part};
use super::{FacetFields, Restrictions, Source};
use crate::cell::Member;
use crate::error::OperatorError;
use crate::operator::by_shape::Layered;
use crate::parallel::{Layer, Owners, Unknown};
use crate::restriction::Rotations;
use crate::{Components, Device, Ranks, Restriction, Result, memory};

/// The nodes of one space in a layer.
#[derive(Default)]
struct Section {
    /// The first component of each, and its place in this rank's vector if one of this rank's cells has it.
    nodes: Vec<(Unknown, Option<usize>)>,
    numbers: HashMap<Unknown, u32>,
}

impl Section {
    fn number(&mut self, unknown: Unknown, place: Option<usize>) -> u32 {
        let number = *self.numbers.entry(unknown).or_insert(self.nodes.len() as u32);
        match self.nodes.get_mut(number as usize) {
            Some((_, known)) => *known = known.or(place),
            None => self.nodes.push((unknown, place)),
        }
        number
    }
}

/// A node of another rank's element.
#[derive(Clone, Copy)]
struct Node {
    unknown: Unknown,
    band: [i8; 3],
    rotation: u8,
}

/// The neighbours of some parts' visits.
struct Neighbours {
    /// `[part][visit][node]`, where a part has each of its visits once.
    nodes: Vec<Vec<Node>>,
    /// Those of the rotations that the nodes name, which all ranks that have any agree on.
    matrices: Vec<f64>,
}

impl FacetFields<'_> {
    /// Collective.
    pub(super) fn place_across(
        &self,
        cutter: &Cutter,
        is_outer: &[bool],
        ranks: &Ranks,
        device: &Device,
    ) -> Result<Layered> {
        let (sources, parts) = (&self.sources, ranks.agree(cutter.parts(true))?);
        let visits: Vec<_> = parts.iter().map(distinct_visits).collect();
        let first =
            |is_same: &dyn Fn(&Source) -> bool| sources.iter().position(is_same).expect("a source is like itself");
        let layer_of: Vec<_> = sources.iter().map(|own| first(&|other| other.halo.is(&own.halo))).collect();
        let nodes = |source: &Source| (source.restrictions[0].addressing(), source.num_comp());
        let section_of: Vec<_> =
            sources.iter().map(|own| first(&|other| other.halo.is(&own.halo) && nodes(other) == nodes(own))).collect();
        let is_stored = |source: usize| {
            FieldId::enumerate(&self.source_of).any(|(id, &own)| own == source && self.signature.is_stored(id))
        };

        let mut sections: Vec<Section> = sources.iter().map(|_| Section::default()).collect();
        let mut restrictions: Vec<Restrictions> = vec![Vec::new(); parts.len()];
        for (n, source) in sources.iter().enumerate() {
            let (owners, section) = (Owners::new(&source.halo)?, &mut sections[section_of[n]]);
            let neighbours = is_outer[n].then(|| self.ask(cutter, source, &owners, &parts, &visits)).transpose()?;
            let mut restrict = |(p, part): (usize, &Part)| -> Result<()> {
                let own = cutter.own(part, n)?;
                let own = if is_stored(n) { own } else { renumbered(&own, &owners, section)? };
                let mut outer = |all: &Neighbours| {
                    let like = source.restriction(part.outer_block(), part.num_corners());
                    let whole = of_neighbours(&all.nodes[p], &all.matrices, like, section)?;
                    cutter.turned(part, n, &whole, &|place, _| visits[p].partition_point(|&own| own < place) as u32)
                };
                restrictions[p].push((own, neighbours.as_ref().map(&mut outer).transpose()?));
                Ok(())
            };
            ranks.agree(parts.iter().enumerate().try_for_each(&mut restrict))?;
        }

        let (mut entries, mut starts) = (vec![Vec::new(); sources.len()], Vec::new());
        for ((section, source), &layer) in sections.iter().zip(sources).zip(&layer_of) {
            starts.push(entries[layer].len());
            for &(Unknown { rank, index }, place) in &section.nodes {
                let entry = |comp: usize| (Unknown { rank, index: index + comp }, place.map(|place| place + comp));
                entries[layer].extend((0..source.num_comp()).map(entry));
            }
        }
        let layer = |n: usize| {
            (layer_of[n] == n && !is_stored(n)).then(|| Layer::new(&sources[n].halo, device, &entries[n]).map(Arc::new))
        };
        let layers: Vec<_> = (0..sources.len()).map(|n| layer(n).transpose()).collect::<Result<_>>()?;
        let place = |(part, of_sources): (&Part, &mut Restrictions)| {
            for (n, (own, outer)) in of_sources.iter_mut().enumerate().filter(|&(n, _)| !is_stored(n)) {
                let (num_nodes, start) = (sections[section_of[n]].nodes.len(), starts[section_of[n]]);
                for restriction in outer.iter_mut().chain([own]) {
                    let offsets = memory::copied(restriction.offsets().unwrap_or_default())?;
                    *restriction =
                        restriction.renumbered(offsets, num_nodes)?.within(start, entries[layer_of[n]].len())?;
                }
            }
            Ok(self.placed(part, of_sources, true))
        };
        let parts = ranks.agree(parts.iter().zip(&mut restrictions).map(place).collect::<Result<_>>())?;
        Ok(Layered { parts, layers: self.source_of.iter().map(|&n| layers[layer_of[n]].clone()).collect() })
    }

    /// Asks the other ranks for the elements of `source` across the `visits` of each part. Collective.
    fn ask(
        &self,
        cutter: &Cutter,
        source: &Source,
        owners: &Owners,
        parts: &[Part],
        visits: &[Vec<u32>],
    ) -> Result<Neighbours> {
        let ranks = source.halo.ranks();
        let neighbour = |&place: &u32| {
            let outer = self.visits.list[place as usize].outer;
            outer.and_then(|outer| Some((outer.rank? as usize, outer.facet))).expect("these visits reach other ranks")
        };
        let mut questions = vec![Vec::new(); ranks.size()];
        for (rank, Member { block, cell, entity }) in visits.iter().flatten().map(neighbour) {
            questions[rank].extend([block.into(), u64::from(cell), entity.into()]);
        }
        let rotations = source.restrictions.iter().find_map(Restriction::rotations);
        let own_matrices = rotations.map_or(&[][..], |rotations| &rotations.matrices);
        let answer = |question: Vec<u64>| {
            let mut words = Vec::new();
            for &[block, cell, entity] in question.as_chunks().0 {
                let facet = Member { block: block as u8, cell: cell as u32, entity: entity as u8 };
                let whole = source.restriction(facet.block.into(), self.visits.corners(facet).len());
                for (elem, node) in cutter
                    .element(source, facet)
                    .iter()
                    .flat_map(|&elem| (0..whole.elem_size()).map(move |i| (elem as usize, i)))
                {
                    let Unknown { rank, index } = owners.of(whole.index(elem, node, 0));
                    let [a, b, c] = whole.band(elem, node).map(i8::cast_unsigned);
                    let rotation = whole.rotations().map_or(0, |all| all.indices[elem * whole.elem_size() + node]);
                    words.extend([rank as u64, index as u64, u32::from_le_bytes([a, b, c, rotation]).into()]);
                }
            }
            words
        };
        let questions = ranks.all_to_all(questions)?;
        let matrices = questions
            .iter()
            .map(|asked| own_matrices.iter().filter(|_| !asked.is_empty()).map(|x| x.to_bits()).collect());
        let matrices = ranks.all_to_all(matrices.collect())?.into_iter().max_by_key(Vec::len).unwrap_or_default();
        let answers = ranks.all_to_all(questions.into_iter().map(answer).collect())?;

        let mut answers: Vec<_> = answers.iter().map(|words| words.as_chunks().0.iter()).collect();
        let node = |&[rank, index, orientation]: &[u64; 3]| {
            let [band @ .., rotation] = (orientation as u32).to_le_bytes();
            Node {
                unknown: Unknown { rank: rank as usize, index: index as usize },
                band: band.map(u8::cast_signed),
                rotation,
            }
        };
        let of_part = |(part, visits): (&Part, &Vec<u32>)| {
            let size = source.restriction(part.outer_block(), part.num_corners()).elem_size();
            let mut nodes = memory::with_capacity(visits.len() * size)?;
            visits
                .iter()
                .map(neighbour)
                .for_each(|(rank, _)| nodes.extend(answers[rank].by_ref().take(size).map(node)));
            let cause = "the ranks do not all have the same region and spaces".into();
            if nodes.len() == visits.len() * size { Ok(nodes) } else { Err(OperatorError::Facets { cause }.into()) }
        };
        let nodes = ranks.agree(parts.iter().zip(visits).map(of_part).collect::<Result<_>>())?;
        Ok(Neighbours { nodes, matrices: matrices.into_iter().map(f64::from_bits).collect() })
    }
}

/// Ascending.
fn distinct_visits(part: &Part) -> Vec<u32> {
    part.visits.iter().zip(&part.sampling.sides).filter(|&(_, &side)| side != 0).map(|(&place, _)| place).collect()
}

/// A restriction of this rank's vector, moved to a section.
fn renumbered(own: &Restriction, owners: &Owners, section: &mut Section) -> Result<Restriction> {
    let places = (0..own.num_elem()).flat_map(|elem| (0..own.elem_size()).map(move |node| own.index(elem, node, 0)));
    let offsets = memory::collect(places.map(|place| section.number(owners.of(place), Some(place))))?;
    own.renumbered(offsets, section.nodes.len())
}

/// The restriction in a section of other ranks' elements, whose sizes are `like` those here.
fn of_neighbours(nodes: &[Node], matrices: &[f64], like: &Restriction, section: &mut Section) -> Result<Restriction> {
    let (size, num_comp) = (like.elem_size(), like.num_comp());
    let offsets = memory::collect(nodes.iter().map(|node| section.number(node.unknown, None)))?;
    let plain = Restriction::from_offsets(size, num_comp, section.nodes.len(), Components::Interleaved, &offsets)?;
    if matrices.is_empty() {
        return plain.with_rows(memory::collect(nodes.iter().map(|node| node.band))?);
    }
    let indices = memory::collect(nodes.iter().map(|node| node.rotation))?;
    Ok(plain.rotated(Rotations::new(num_comp, matrices.to_vec()).with_indices(indices)))
}
