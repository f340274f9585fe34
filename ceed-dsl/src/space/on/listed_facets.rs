//! Operators on the facets that the user's own mesh code lists.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use ceed_dsl_codegen::signature::{FieldId, Role, Signature};

use super::SpaceOperator;
use super::operator::Domain;
use crate::cell::{self, Member, Neighbour, Visit};
use crate::error::OperatorError;
use crate::operator::{FacetFields, Placement, Source, Values, Visits};
use crate::qfunction::Extents;
use crate::{Basis, Definition, Device, Halo, Ranks, Restriction, Result, Rule, Topology, memory, sort};

/// A facet of your own mesh, for [`build_on`](OnFacets::build_on).
///
/// A cell is an element of the operator's restrictions. Its corners are numbered like the nodes of the Lagrange basis of
/// degree 1, and a facet is named by the corners that it has, in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facet {
    own: Side,
    outer: Option<Side>,
    is_visited_twice: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Side {
    cell: usize,
    corners: [u8; 4],
    /// As many as were given, even if that is too many.
    num_corners: u8,
}

impl Side {
    fn new((cell, given): (usize, &[usize])) -> Self {
        let small = |n: usize| u8::try_from(n).unwrap_or(u8::MAX);
        let corners = std::array::from_fn(|k| given.get(k).map_or(0, |&corner| small(corner)));
        Self { cell, corners, num_corners: small(given.len()) }
    }

    fn corners(&self) -> impl Iterator<Item = usize> {
        self.corners.into_iter().take(self.num_corners.into()).map(usize::from)
    }

    fn find(&self, topology: Topology, num_cells: usize) -> Result<Member, String> {
        let is_this = |facet: &&[usize]| {
            facet.len() == usize::from(self.num_corners) && facet.iter().all(|&own| self.corners().any(|it| it == own))
        };
        match cell::entities(topology, topology.dim() - 1).iter().position(is_this) {
            _ if self.cell >= num_cells => Err(format!("names cell {}, but there are {num_cells}", self.cell)),
            Some(entity) => Ok(Member { block: 0, cell: self.cell as u32, entity: entity as u8 }),
            None => Err(format!("names corners of cell {} that are no facet of a {topology}", self.cell)),
        }
    }
}

impl Facet {
    /// One that is visited once, from `cell`, and has no neighbour.
    pub fn boundary(cell: usize, corners: &[usize]) -> Self {
        Self { own: Side::new((cell, corners)), outer: None, is_visited_twice: false }
    }

    /// One that is visited from each of two cells, with `#[side]` 1 from the `first`. Each comes with its corners, and
    /// those at the same place in the two lists are the same point, or copies of one under a translation.
    pub fn interior(first: (usize, &[usize]), second: (usize, &[usize])) -> Self {
        Self { is_visited_twice: true, ..Self::interface(first, second) }
    }

    /// Like [`interior`](Self::interior), but it is visited only `from` the first cell.
    pub fn interface(from: (usize, &[usize]), to: (usize, &[usize])) -> Self {
        Self { own: Side::new(from), outer: Some(Side::new(to)), is_visited_twice: false }
    }

    fn visits(&self, topology: Topology, num_cells: usize) -> Result<impl Iterator<Item = Visit>, String> {
        let corners = |facet: Member| cell::entities(topology, topology.dim() - 1)[usize::from(facet.entity)];
        let visit = |from: &Side, to: Option<&Side>, side: i8| -> Result<_, String> {
            let own = from.find(topology, num_cells)?;
            let Some(to) = to else {
                return Ok(Visit { own, side, outer: None });
            };
            let facet = to.find(topology, num_cells)?;
            let copy =
                |&corner: &usize| from.corners().zip(to.corners()).find(|pair| pair.0 == corner).map(|pair| pair.1);
            let matches = |listing: Vec<usize>| listing.into_iter().map(Some).eq(corners(own).iter().map(copy));
            let order = cell::listings(corners(facet)).position(matches).filter(|_| facet != own);
            let order = order.ok_or("has two lists of corners that do not match, point for point")? as u8;
            Ok(Visit { own, side, outer: Some(Neighbour { facet, order, rotation: 0, rank: None }) })
        };
        let back = self.outer.filter(|_| self.is_visited_twice).map(|outer| visit(&outer, Some(&self.own), -1));
        Ok([Some(visit(&self.own, self.outer.as_ref(), 1)?), back.transpose()?].into_iter().flatten())
    }
}

/// Gives `build_on` to the struct of an operator whose fields have restrictions and bases of your own.
///
/// The [prelude](crate::prelude) brings the method into scope, and not this trait's name.
pub trait OnFacets: Definition {
    /// Checks the bindings, which are those of the cells, and compiles the operator for some of their `facets`.
    ///
    /// It needs a `geometry`. The facets' rule has the order of the bases' own, which must be one of the library's. A field
    /// with a restriction and no basis has one node for each cell. One with neither is `[visit][point][component]`.
    ///
    /// ```
    /// use ceed_dsl::Facet;
    /// use ceed_dsl::prelude::*;
    ///
    /// #[operator(
    ///     geometry(x, restriction = nodes, basis = shape),
    ///     input(u, restriction = dofs, basis = shape),
    ///     output(v, restriction = dofs, basis = shape)
    /// )]
    /// fn jump(#[interp(u)] u: f64, #[interp(u, outer)] u_outer: f64, #[interp(v)] v: &mut f64) {
    ///     *v = u - u_outer;
    /// }
    ///
    /// # fn main() -> ceed_dsl::Result<()> {
    /// // Two intervals that share a vertex, and no unknown.
    /// let (device, shape) = (Device::cpu(), Basis::lagrange(1, &Rule::gauss(1, 2)?)?);
    /// let nodes = Restriction::from_offsets(2, 1, 3, Components::Blocked, &[0, 1, 1, 2])?;
    /// let dofs = Restriction::from_offsets(2, 1, 4, Components::Blocked, &[0, 1, 2, 3])?;
    /// let x = Vector::from_slice(&device, &[0.0, 1.0, 2.0])?;
    /// let jump = Jump { x, nodes, dofs, shape }.build_on(&device, &[Facet::interior((0, &[1]), (1, &[0]))])?;
    ///
    /// let u = Vector::from_slice(&device, &[0.0, 5.0, 3.0, 0.0])?;
    /// assert_eq!(jump.applied_to(&u)?.to_vec()?, [0.0, 2.0, -2.0, 0.0]);
    /// # Ok(())
    /// # }
    /// ```
    fn build_on(self, device: &Device, facets: &[Facet]) -> Result<SpaceOperator<Self>> {
        SpaceOperator::new(self, |_, _| None, Domain::Facets(Arc::new(memory::copied(facets)?), Vec::new()), device)
    }
}

impl<B: Definition> OnFacets for B {}

/// What the user has bound to a field.
pub(super) type Bound<'a> = (Option<&'a Restriction>, Option<&'a Basis>);

pub(super) fn place(
    signature: &Signature,
    extents: &[Extents],
    bound: &[Bound],
    facets: &[Facet],
    device: &Device,
) -> Result<Placement> {
    let geometry = signature.with_role(Role::Geometry).next().ok_or(OperatorError::FacetsWithoutGeometry)?;
    let (Some(nodes), Some(map)) = bound[geometry] else {
        return Err(refusal("its fields are on spaces, so it takes a region; use `on`"));
    };
    let visits = visits(facets, nodes, map.rule())?;
    let points = visits.points([nodes.id(), BuildHasherDefault::<DefaultHasher>::new().hash_one(facets)])?;
    let (mut sources, mut source_of, ranks) = (Vec::new(), Vec::<usize>::new(), Ranks::default());
    let ids = |(restriction, basis): &Bound| (restriction.map(Restriction::id), basis.map(Basis::id));
    for (id, own) in FieldId::enumerate(bound) {
        let earlier = bound[..id.0].iter().position(|other| own.0.is_some() && ids(other) == ids(own));
        source_of.push(earlier.map_or(sources.len(), |earlier| source_of[earlier]));
        sources.push(match *own {
            _ if earlier.is_some() => continue,
            (None, _) => {
                Source::at_points(&visits, &points, super::fields::reals_at_point(signature, extents, id), &ranks)?
            }
            (Some(restriction), basis) => {
                check_field(&signature.fields[id].name, restriction, basis, nodes, map.rule())?;
                let values =
                    basis.map_or(Values::OfCells, |it| Values::Unknowns { bases: vec![it.clone()], rotations: None });
                Source {
                    restrictions: vec![restriction.clone()],
                    values,
                    halo: Halo::without_ghosts(&ranks, restriction.l_size()),
                }
            }
        });
    }
    FacetFields { signature, visits: &visits, sources, source_of }.place(&ranks, device, None)
}

fn check_field(
    name: &str,
    own: &Restriction,
    basis: Option<&Basis>,
    nodes: &Restriction,
    rule: &Rule,
) -> Result<(), OperatorError> {
    let (field, elem_size, other) = (name.to_owned(), own.elem_size(), "the geometry".to_owned());
    let cause = match basis {
        _ if own.num_elem() != nodes.num_elem() => {
            return Err(OperatorError::ElementCount {
                field,
                num_elem: own.num_elem(),
                other,
                expected: nodes.num_elem(),
            });
        }
        Some(basis) if basis.num_nodes() != elem_size => {
            return Err(OperatorError::ElemSize { field, elem_size, num_nodes: basis.num_nodes() });
        }
        Some(basis) if !basis.rule().same_as(rule) => "its basis has another rule than the geometry's",
        None if elem_size != 1 => "it has no basis, so its restriction needs one node for each cell",
        _ => return Ok(()),
    };
    Err(OperatorError::OnFacets { field, cause: cause.into() })
}

fn visits(facets: &[Facet], nodes: &Restriction, rule: &Rule) -> Result<Visits> {
    let (topology, mut listed) = (rule.topology(), memory::with_capacity(2 * facets.len())?);
    OperatorError::check_limit("cells and visits", nodes.num_elem().max(2 * facets.len()), u32::MAX as usize)?;
    for (n, facet) in facets.iter().enumerate() {
        let visits =
            facet.visits(topology, nodes.num_elem()).map_err(|cause| refusal(&format!("facet {n} {cause}")))?;
        let first = listed.len() as u32;
        listed.extend(visits.zip(first..));
    }
    sort::by_key(&mut listed, |(visit, _)| visit.own.key())?;
    if let Some(pair) = listed.windows(2).find(|pair| pair[0].0.own == pair[1].0.own) {
        return Err(refusal(&format!("a facet of cell {} is listed twice", pair[0].0.own.cell)));
    }
    let mut given_order = memory::zeroed(listed.len())?;
    (0..).zip(&listed).for_each(|(place, &(_, given))| given_order[given as usize] = place);
    let of_shape = |shape| {
        rule.for_shape(shape)
            .ok_or_else(|| refusal("the bases' rule is not one of the library's, so its order is unknown"))?
    };
    Ok(Visits {
        topologies: vec![topology],
        list: memory::collect(listed.into_iter().map(|(visit, _)| visit))?,
        is_two_sided: facets.iter().all(|facet| facet.is_visited_twice),
        is_embedded: nodes.num_comp() > topology.dim(),
        rules: Visits::rules(&[topology], &of_shape)?,
        given_order: Some(given_order),
    })
}

fn refusal(cause: &str) -> crate::Error {
    OperatorError::Facets { cause: cause.into() }.into()
}
