//! Finds the cell on the other side of each facet, on whichever rank it is.

use std::array::from_fn;
use std::collections::HashMap;

use super::Mesh;
use super::entities::EntityMap;
use super::entity_numbers::{Entity, home};
use super::geometry::padded;
use super::periodic::motion::{IDENTITY, Matrix, ROUNDING, are_close};
use super::region::Region;
use crate::cell::point::{difference, dot};
use crate::cell::{self, CellNodes, Member, Neighbour, Visit};
use crate::error::{MeshError, OperatorError, Result};
use crate::memory;
use crate::restriction::Rotations;

/// `#[side]` is 1 where the normal leans this way. It lies along no facet of a regular mesh.
const UPHILL: [f64; 3] = [1.0, 0.618_033_988_7, 0.271_828_182_8];

/// What lies across each facet of a rank's cells.
pub(crate) struct Neighbours<'a> {
    mesh: &'a Mesh,
    /// `[block][cell][facet]`
    across: Vec<Vec<Across>>,
    /// What the other ranks have told of their facets.
    reports: Vec<Report>,
    /// For each block, the nodes of the geometry at a cell's corners.
    corner_nodes: Vec<Vec<usize>>,
    is_marked: &'a dyn Fn(Member) -> bool,
}

#[derive(Clone, Copy)]
enum Across {
    Nothing,
    Here(Member),
    /// A place among the reports.
    Elsewhere(u32),
    /// Only surfaces and curves branch.
    Several,
}

/// A facet, as its cell describes it to the one across.
#[derive(Clone, Copy)]
struct Report {
    facet: Member,
    rank: Option<u32>,
    /// That of its [key](Mesh::key).
    symmetry: usize,
    /// Its place among those of a periodic mesh.
    placement: usize,
    is_marked: bool,
    /// Only other ranks' facets have it worked out beforehand.
    lean: Option<[f64; 2]>,
}

impl Report {
    const WORDS: usize = 9;

    fn words(&self, rank: usize) -> [u64; Self::WORDS] {
        let (Member { block, cell, entity }, [slope, height]) =
            (self.facet, self.lean.unwrap_or_default().map(f64::to_bits));
        let [rank, symmetry, placement] = [rank, self.symmetry, self.placement].map(|n| n as u64);
        [rank, block.into(), cell.into(), entity.into(), symmetry, placement, self.is_marked.into(), slope, height]
    }

    fn from_words([rank, block, cell, entity, symmetry, placement, mark, lean @ ..]: [u64; Self::WORDS]) -> Self {
        Self {
            facet: Member { block: block as u8, cell: cell as u32, entity: entity as u8 },
            rank: Some(rank as u32),
            symmetry: symmetry as usize,
            placement: placement as usize,
            is_marked: mark != 0,
            lean: Some(lean.map(f64::from_bits)),
        }
    }
}

impl<'a> Neighbours<'a> {
    /// Each facet will also learn whether the one across `is_marked`. Collective.
    pub fn new(mesh: &'a Mesh, is_marked: &'a dyn Fn(Member) -> bool) -> Result<Self> {
        let corner_nodes = |topology| {
            let lattice = CellNodes::new(topology, mesh.geometry_degree());
            cell::entities(topology, 0).iter().flat_map(|corner| lattice.on(corner)).collect()
        };
        let corner_nodes = mesh.topologies().map(corner_nodes).collect();
        let mut neighbours = Self { mesh, across: Vec::new(), reports: Vec::new(), corner_nodes, is_marked };
        let on_borders = mesh.ranks().agree(neighbours.pair_within_rank())?;
        if mesh.part.is_some() {
            neighbours.pair_across_ranks(&on_borders)?;
        }
        Ok(neighbours)
    }

    /// Returns the facets that another rank may have too, with their global names.
    fn pair_within_rank(&mut self) -> Result<Vec<(Entity, Member)>> {
        let mesh = self.mesh;
        for block in &mesh.vertices.blocks {
            let count = block.len() * cell::entities(block.topology, mesh.dim() - 1).len();
            self.across.push(memory::filled(count, Across::Nothing)?);
        }
        let num_vertices = mesh.joined().map_or(mesh.vertices.num_nodes, |joined| joined.num_key_vertices());
        let (mut firsts, mut on_borders) = (EntityMap::new(num_vertices)?, Vec::new());
        for facet in mesh.facets() {
            let (vertices, corners) = mesh.corners_of(facet);
            let key = mesh.key(vertices, corners);
            if let Some(name) = mesh.part.as_ref().and_then(|part| part.name(&key.vertices[..corners.len()])) {
                memory::reserve(&mut on_borders, 1)?;
                on_borders.push((name, facet));
                continue;
            }
            let first = *firsts.get_or_insert(key, facet)?;
            match self.across(first) {
                _ if first == facet => {}
                Across::Nothing => {
                    self.set(first, Across::Here(facet));
                    self.set(facet, Across::Here(first));
                }
                Across::Here(second) => [first, second, facet].into_iter().for_each(|it| self.set(it, Across::Several)),
                _ => self.set(facet, Across::Several),
            }
        }
        Ok(on_borders)
    }

    /// All who have a facet report it to the rank that its name hashes to, which tells each of the other.
    fn pair_across_ranks(&mut self, on_borders: &[(Entity, Member)]) -> Result<()> {
        let ranks = self.mesh.ranks();
        let mut outgoing = vec![Vec::new(); ranks.size()];
        for (name, facet) in on_borders {
            let report = Report { lean: Some(self.lean(*facet)), ..self.report(*facet) };
            outgoing[home(name, &ranks)].extend(name.iter().copied().chain(report.words(ranks.rank())));
        }
        let (incoming, mut by_name) = (ranks.all_to_all(outgoing)?, HashMap::<_, Vec<_>>::new());
        let entries = |list| <[u64]>::chunks(list, 4 + Report::WORDS).map(|entry| entry.split_at(4));
        incoming
            .iter()
            .flat_map(|list| entries(list))
            .for_each(|(name, own)| by_name.entry(name).or_default().push(own));
        let answer = |(name, own): (&[u64], &[u64])| {
            let other = by_name[name].iter().copied().find(|&other| other != own).unwrap_or(own);
            [&[by_name[name].len() as u64], other].concat()
        };
        let answers =
            ranks.all_to_all(incoming.iter().map(|list| entries(list).flat_map(answer).collect()).collect())?;
        let mut answers: Vec<_> =
            answers.iter().map(|list| list.as_chunks::<{ 1 + Report::WORDS }>().0.iter()).collect();
        for (name, facet) in on_borders {
            let &[count, ref words @ ..] = answers[home(name, &ranks)].next().expect("each report is answered");
            let other = Report::from_words(*words);
            let across = match count {
                1 => Across::Nothing,
                2 if other.rank == Some(ranks.rank() as u32) => Across::Here(other.facet),
                2 => {
                    self.reports.push(other);
                    Across::Elsewhere(self.reports.len() as u32 - 1)
                }
                _ => Across::Several,
            };
            self.set(*facet, across);
        }
        Ok(())
    }

    fn place(&self, facet: Member) -> usize {
        let topology = self.mesh.vertices.blocks[usize::from(facet.block)].topology;
        facet.cell as usize * cell::entities(topology, topology.dim() - 1).len() + usize::from(facet.entity)
    }

    fn across(&self, facet: Member) -> Across {
        self.across[usize::from(facet.block)][self.place(facet)]
    }

    fn set(&mut self, facet: Member, across: Across) {
        let place = self.place(facet);
        self.across[usize::from(facet.block)][place] = across;
    }

    fn report(&self, facet: Member) -> Report {
        let (vertices, corners) = self.mesh.corners_of(facet);
        let master = self.mesh.joined().and_then(|joined| joined.master(vertices, corners));
        let (symmetry, placement) = (self.mesh.key(vertices, corners).symmetry, master.map_or(0, |(_, place)| place));
        Report { facet, rank: None, symmetry, placement, is_marked: (self.is_marked)(facet), lean: None }
    }

    /// None on the boundary.
    fn other(&self, facet: Member) -> Result<Option<Report>, MeshError> {
        match self.across(facet) {
            Across::Nothing => Ok(None),
            Across::Here(other) => Ok(Some(self.report(other))),
            Across::Elsewhere(place) => Ok(Some(self.reports[place as usize])),
            Across::Several => Err(MeshError::Branching),
        }
    }

    /// Whether the facet across is marked; None on the boundary.
    pub fn is_marked_across(&self, facet: Member) -> Result<Option<bool>, MeshError> {
        Ok(self.other(facet)?.map(|other| other.is_marked))
    }

    /// The visits of a region of facets, and the rotations that they name. Their sides are all 1 unless it `needs_sides`.
    pub fn visits(&self, region: &Region, needs_sides: bool) -> Result<(Vec<Visit>, Vec<Matrix>)> {
        let (mut visits, mut rotations) = (memory::with_capacity(region.num_elem())?, vec![IDENTITY]);
        for &facet in region.members() {
            let Some(other) = self.other(facet)? else {
                visits.push(Visit { own: facet, side: 1, outer: None });
                continue;
            };
            let own = self.report(facet);
            let orders = cell::symmetries(self.mesh.corners_of(facet).1.len());
            // Both list the corners alike in their keys.
            let matches = |order: &&[usize]| {
                orders[own.symmetry].iter().zip(orders[other.symmetry]).all(|(&own, &other)| order[own] == other)
            };
            let order = orders.iter().position(matches).expect("symmetries make a group") as u8;
            let rotation = self.rotation(&own, &other, &mut rotations)?;
            let side = if needs_sides && region.is_two_sided { self.side(&own, &other) } else { 1 };
            let outer = Some(Neighbour { facet: other.facet, order, rotation, rank: other.rank });
            visits.push(Visit { own: facet, side, outer });
        }
        Ok((visits, rotations))
    }

    /// The place among those `known` of the rotation from the other's frame to this one's.
    fn rotation(&self, own: &Report, other: &Report, known: &mut Vec<Matrix>) -> Result<u8, OperatorError> {
        let Some(joined) = self.mesh.joined().filter(|_| own.placement != other.placement) else {
            return Ok(0);
        };
        let [to, from] = [own, other].map(|side| joined.placements()[side.placement].motion);
        let rotation = to.after(&from.inverse()).rotation;
        let place = known.iter().position(|known| are_close(known, &rotation, ROUNDING)).unwrap_or(known.len());
        known.extend((place == known.len()).then_some(rotation));
        OperatorError::check_limit("periodic rotations", known.len(), Rotations::MAX_MATRICES)?;
        Ok(place as u8)
    }

    /// It follows from the places of the two cells' corners, and so from no numbering. Across a rotation, or on a
    /// folded surface, the normals may lean alike.
    fn side(&self, own: &Report, other: &Report) -> i8 {
        let [a, b] = [own, other].map(|side| side.lean.unwrap_or_else(|| self.lean(side.facet)));
        let rank = |side: &Report| (side.rank.unwrap_or(self.mesh.ranks().rank() as u32), side.facet);
        let is_first = match () {
            () if (a[0] - b[0]).abs() > 1e-9 => a[0] > b[0],
            () if a[1] != b[1] => a[1] < b[1],
            () => rank(own) < rank(other),
        };
        if is_first { 1 } else { -1 }
    }

    /// How far the outward normal and the cell's centre reach [`UPHILL`].
    fn lean(&self, facet: Member) -> [f64; 2] {
        let (block, dim) = (usize::from(facet.block), self.mesh.space_dim());
        let (nodes, at_corners) =
            (self.mesh.geometry.nodes.blocks[block].cell(facet.cell as usize), &self.corner_nodes[block]);
        let position =
            |corner: usize| padded(&self.mesh.coordinates()[nodes[at_corners[corner]] as usize * dim..][..dim]);
        let centre = |corners: &mut dyn ExactSizeIterator<Item = usize>| {
            let share = 1.0 / corners.len() as f64;
            corners.map(position).fold([0.0; 3], |sum, corner| from_fn(|k| sum[k] + share * corner[k]))
        };
        let less = |own: [f64; 3], along: [f64; 3]| {
            let share = dot(&own, &along) / dot(&along, &along).max(f64::MIN_POSITIVE);
            from_fn(|k| own[k] - share * along[k])
        };
        let (corners, middle) = (self.mesh.corners_of(facet).1, centre(&mut (0..at_corners.len())));
        let step = |from: usize, to: usize| difference(&position(to), &position(from));
        let [first, second] = match *corners {
            [a, b] => [step(a, b), [0.0; 3]],
            [a, b, c] => [step(a, b), step(a, c)],
            [a, b, c, d] => [step(a, d), step(b, c)],
            _ => [[0.0; 3]; 2],
        };
        let outwards = difference(&centre(&mut corners.iter().copied()), &middle);
        let normal = less(less(outwards, first), less(second, first));
        [dot(&normal, &UPHILL) / dot(&normal, &normal).sqrt(), dot(&middle, &UPHILL)]
    }
}
