//! Sorts visits into parts, and cuts each part's restrictions from those of the cells.

use std::sync::Arc;

use super::{Source, Values, Visits};
use crate::cell::{self, Member, Neighbour, Symmetry, Topology, Visit};
use crate::element::Turn;
use crate::error::OperatorError;
use crate::facet_rule::{FacetSampling, Trace};
use crate::restriction::Pick;
use crate::{Restriction, Result, memory};

/// What the visits of one kernel have in common.
#[derive(Clone, Copy, PartialEq)]
struct Class {
    block: u8,
    num_corners: usize,
    /// The neighbours' block, and the place among its [`Views::listings`] of the facet that they are seen through.
    outer: Option<(u8, u8)>,
}

pub(super) struct Part {
    class: Class,
    cells: Vec<usize>,
    /// `[elem][facet]`: places among the visits. A facet that is left out repeats another of its cell.
    pub visits: Vec<u32>,
    pub sampling: Arc<FacetSampling>,
}

impl Part {
    pub fn block(&self) -> usize {
        self.class.block.into()
    }

    pub fn outer_block(&self) -> usize {
        self.class.outer.map_or(0, |(block, _)| block.into())
    }

    pub fn num_corners(&self) -> usize {
        self.class.num_corners
    }
}

/// How the cells of a block are seen from next door.
struct Views {
    /// The facets, each with an order of its corners, that no symmetry leads to from an earlier one.
    listings: Vec<Vec<usize>>,
    /// `[entity][order]`: the listing, and the symmetry that takes it to that facet with its corners in that order.
    table: Vec<Vec<(u8, u8)>>,
    /// `[source][symmetry]`, for the bases that are read with `outer`.
    turns: Vec<Vec<Turn>>,
}

impl Views {
    /// It uses only the symmetries that all those bases have.
    fn new(visits: &Visits, block: usize, sources: &[Source], is_outer: &[bool]) -> Result<Self, OperatorError> {
        let topology = visits.topologies[block];
        let (mut images, mut turns) = (Vec::new(), vec![Vec::new(); sources.len()]);
        for symmetry in Symmetry::all(topology) {
            let bases = (0..sources.len()).filter(|&n| is_outer[n]).filter_map(|n| Some((n, sources[n].basis(block)?)));
            let of_bases = bases.map(|(n, basis)| Some((n, basis.turn(&symmetry, visits.is_embedded)?)));
            if let Some(of_bases) = of_bases.collect::<Option<Vec<_>>>() {
                of_bases.into_iter().for_each(|(n, turn)| turns[n].push(turn));
                images.push(symmetry.of_corners(topology));
            }
        }
        let preimage = |image: &[usize], listing: &[usize]| -> Vec<usize> {
            listing.iter().filter_map(|corner| image.iter().position(|own| own == corner)).collect()
        };
        let mut listings = Vec::new();
        // The lowest listing of a tensor cell is side 0 of its last direction.
        let mut view = |listing: Vec<usize>| {
            let (lowest, symmetry) = images.iter().map(|image| preimage(image, &listing)).zip(0..).min()?;
            let place = listings.iter().position(|known| *known == lowest).unwrap_or(listings.len());
            listings.extend((place == listings.len()).then_some(lowest));
            Some((place as u8, symmetry))
        };
        let facets = cell::entities(topology, topology.dim() - 1).iter();
        let table: Option<_> = facets.map(|corners| cell::listings(corners).map(&mut view).collect()).collect();
        let cause = || "a basis that is made from tables does not say where its unknowns lie".into();
        Ok(Self { table: table.ok_or_else(|| OperatorError::Facets { cause: cause() })?, listings, turns })
    }
}

pub(super) struct Cutter<'a> {
    visits: &'a Visits,
    sources: &'a [Source],
    /// For each block; none if no field is read with `outer`.
    views: Vec<Views>,
    /// `[block][entity]`: which of the [`cell::symmetries`] lists its corners as the kernels do.
    own_orders: Vec<Vec<u8>>,
    /// See [`Visits::point_elements`]. Empty if no field is at the points.
    point_elements: Vec<u32>,
}

impl<'a> Cutter<'a> {
    /// `is_outer` says which of the `sources` are read from the neighbours.
    pub fn new(visits: &'a Visits, sources: &'a [Source], is_outer: &[bool]) -> Result<Self> {
        let blocks = (0..visits.topologies.len()).filter(|_| is_outer.contains(&true));
        let views = blocks.map(|block| Views::new(visits, block, sources, is_outer)).collect::<Result<_, _>>()?;
        // Traces on a tensor cell are sum-factorised if a facet's axes are the cell's own.
        let own_orders = |&topology: &Topology| {
            let order = |corners| cell::listings(corners).position(|it| !topology.is_tensor() || it.is_sorted());
            cell::entities(topology, topology.dim() - 1).iter().map(|it| order(it).unwrap_or(0) as u8).collect()
        };
        let has_points = sources.iter().any(|source| source.share().is_some());
        let point_elements = if has_points { visits.point_elements()? } else { Vec::new() };
        Ok(Self {
            visits,
            sources,
            views,
            own_orders: visits.topologies.iter().map(own_orders).collect(),
            point_elements,
        })
    }

    fn own_order(&self, facet: Member) -> u8 {
        self.own_orders[usize::from(facet.block)][usize::from(facet.entity)]
    }

    /// The neighbour, with the order that lists its corners as the kernels list the visiting cell's.
    fn neighbour(&self, visit: &Visit) -> Neighbour {
        let (outer, orders) =
            (visit.outer.expect("it has been checked"), cell::symmetries(self.visits.corners(visit.own).len()));
        let [first, second] = [self.own_order(visit.own), outer.order].map(|order| orders[usize::from(order)]);
        let is_product = |order: &&[usize]| order.iter().zip(first).all(|(&own, &corner)| own == second[corner]);
        Neighbour { order: orders.iter().position(is_product).expect("symmetries make a group") as u8, ..outer }
    }

    fn view(&self, Neighbour { facet, order, .. }: Neighbour) -> (u8, u8) {
        self.views[usize::from(facet.block)].table[usize::from(facet.entity)][usize::from(order)]
    }

    fn class(&self, own: Member, neighbour: impl FnOnce() -> Neighbour) -> Class {
        let outer = (!self.views.is_empty()).then(neighbour).map(|outer| (outer.facet.block, self.view(outer).0));
        Class { block: own.block, num_corners: self.visits.corners(own).len(), outer }
    }

    /// Those of the visits that read other ranks' cells, or of all the others. With no visits there is one empty part.
    pub fn parts(&self, are_across_ranks: bool) -> Result<Vec<Part>> {
        let mut classes: Vec<(Class, Vec<u32>)> = Vec::new();
        OperatorError::check_limit("visits of facets", self.visits.list.len(), u32::MAX as usize)?;
        for (place, visit) in (0..).zip(&self.visits.list) {
            if are_across_ranks != (!self.views.is_empty() && visit.outer.is_some_and(|outer| outer.rank.is_some())) {
                continue;
            }
            let class = self.class(visit.own, || self.neighbour(visit));
            let known = classes.iter().position(|(known, _)| *known == class).unwrap_or(classes.len());
            classes.extend((known == classes.len()).then(|| (class, Vec::new())));
            memory::reserve(&mut classes[known].1, 1)?;
            classes[known].1.push(place);
        }
        if classes.is_empty() {
            let facet = Member { block: 0, cell: 0, entity: 0 };
            classes.push((self.class(facet, || Neighbour { facet, order: 0, rotation: 0, rank: None }), Vec::new()));
        }
        classes.into_iter().map(|(class, places)| self.part(class, &places)).collect()
    }

    fn part(&self, class: Class, places: &[u32]) -> Result<Part> {
        let (block, list) = (usize::from(class.block), &self.visits.list);
        let trace = |block: usize, facets| Trace {
            cell: self.visits.topologies[block],
            facets,
            rule: self.visits.rules[class.num_corners - 1].clone(),
        };
        let (mut facets, mut slots) = (Vec::new(), Vec::new());
        let topology = self.visits.topologies[block];
        for (corners, &order) in cell::entities(topology, topology.dim() - 1).iter().zip(&self.own_orders[block]) {
            slots.push(facets.len());
            facets.extend(cell::listings(corners).nth(order.into()).filter(|it| it.len() == class.num_corners));
        }
        let by_cell = || places.chunk_by(|&a, &b| list[a as usize].own.cell == list[b as usize].own.cell);
        let cells = memory::collect(by_cell().map(|places| list[places[0] as usize].own.cell as usize))?;
        let len = cells.len() * facets.len();
        let (mut visits, mut sides) = (memory::zeroed::<u32>(len)?, memory::zeroed::<i8>(len)?);
        for (places, first) in by_cell().zip((0..).step_by(facets.len())) {
            visits[first..][..facets.len()].fill(places[0]);
            for &place in places {
                let Visit { own, side, .. } = list[place as usize];
                let slot = first + slots[usize::from(own.entity)];
                (visits[slot], sides[slot]) = (place, side);
            }
        }
        let outer = class.outer.map(|(block, view)| {
            trace(block.into(), vec![self.views[usize::from(block)].listings[usize::from(view)].clone()])
        });
        Ok(Part { class, cells, visits, sampling: Arc::new(FacetSampling { own: trace(block, facets), outer, sides }) })
    }

    /// The element that has a facet's values, in the restriction that a source has for it.
    pub fn element(&self, source: &Source, facet: Member) -> Option<u32> {
        source.share().map_or(Some(facet.cell), |_| Some(self.point_elements[self.visits.find(facet)?]))
    }

    /// The restriction of a part's own cells.
    pub fn own(&self, part: &Part, source: usize) -> Result<Restriction> {
        let source = &self.sources[source];
        let whole = source.restriction(part.block(), part.num_corners());
        match source.values {
            Values::Unknowns { .. } if part.cells.len() == whole.num_elem() => Ok(whole.clone()),
            Values::Unknowns { .. } => whole.by_offsets()?.of_elements(&part.cells),
            _ => {
                let pick = |&place: &u32| {
                    let own = self.visits.list[place as usize].own;
                    let elem = source.share().map_or(own.cell, |_| self.point_elements[place as usize]);
                    Pick { elem, turn: self.own_order(own), rotation: 0 }
                };
                let (picks, turns) = (memory::collect(part.visits.iter().map(pick))?, self.point_turns(part, source));
                whole.by_offsets()?.of_picks(&picks, part.sampling.num_facets(), &turns, None)
            }
        }
    }

    /// The restriction of a part's neighbours, which are on this rank.
    pub fn outer(&self, part: &Part, source: usize) -> Result<Restriction> {
        let own = &self.sources[source];
        let elem = |_, facet| self.element(own, facet).expect("the neighbour visits the facet too");
        self.turned(part, source, &own.restriction(part.outer_block(), part.num_corners()).by_offsets()?, &elem)
    }

    /// The same, where `elem` finds each visit's neighbour in `whole`.
    pub fn turned(
        &self,
        part: &Part,
        source: usize,
        whole: &Restriction,
        elem: &dyn Fn(u32, Member) -> u32,
    ) -> Result<Restriction> {
        let (own, count) = (&self.sources[source], part.sampling.num_facets());
        let pick = |&place: &u32| {
            let outer = self.neighbour(&self.visits.list[place as usize]);
            let turn = if own.basis(0).is_some() { self.view(outer).1 } else { outer.order };
            Pick { elem: elem(place, outer.facet), turn, rotation: outer.rotation }
        };
        let picks = memory::collect(part.visits.iter().map(pick))?;
        match &own.values {
            Values::Unknowns { rotations, .. } => {
                whole.of_picks(&picks, count, &self.views[part.outer_block()].turns[source], rotations.as_ref())
            }
            _ => whole.of_picks(&picks, count, &self.point_turns(part, own), None),
        }
    }

    /// For each order of a facet's corners, where a field without a basis has the values at its points.
    fn point_turns(&self, part: &Part, source: &Source) -> Vec<Turn> {
        let orders = cell::symmetries(part.num_corners()).iter();
        let Some(rule) = part.sampling.own.rule.as_ref().filter(|_| source.share().is_some()) else {
            return orders
                .map(|_| Turn::permutation(vec![0; self.visits.points_per_facet(part.num_corners())]))
                .collect();
        };
        let symmetries = Symmetry::all(rule.topology());
        let turn = |order: &&[usize]| {
            let symmetry = symmetries.iter().find(|symmetry| symmetry.of_corners(rule.topology()) == *order);
            symmetry.and_then(|symmetry| Turn::of_points(rule, symmetry)).expect("a facet's rule is symmetric")
        };
        orders.map(turn).collect()
    }
}
