//! Setting and reading an operator's bindings by name.

use std::any::Any;

use ceed_dsl::{Basis, Facet, Restriction, Vector};

use super::exported::Domain;
use super::members::{Kind, Member};
use super::params::{Part, PartKind};
use super::{Bound, Operator, listed};
use crate::arguments::Size;
use crate::arrays::{Extent, Input, Output};
use crate::constants::{Code, FacetKind, Memory, RegionKind};
use crate::error::{Error, Result, collect, extend};
use crate::handles::Handle;
use crate::mesh::Mesh;
use crate::space::Space;

impl Bound {
    fn unknown<'a>(&self, noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
        Code::Name.because(format!("`{}` has no {noun} `{name}`; it has {}", self.exported.name, listed(known)))
    }

    /// The member of this name and one of these kinds, with its place.
    fn member(&self, name: &str, kinds: &[Kind]) -> Result<(usize, &'static Member)> {
        let all = || self.exported.members.iter().enumerate().filter(|(_, member)| kinds.contains(&member.kind));
        let found = all().find(|(_, member)| member.name == name);
        found.ok_or_else(|| self.unknown(kinds[0].noun(), name, all().map(|(_, member)| member.name)))
    }

    fn set_object(&mut self, name: &str, kinds: &[Kind], object: Box<dyn Any + Send>) -> Result {
        self.given.objects.insert(self.member(name, kinds)?.1.name, object);
        self.borrowed.retain(|Extent(known, _)| known != name);
        self.ready = None;
        Ok(())
    }

    /// The part of a parameter that is about to be set.
    fn part(&self, name: &str, is_real: bool) -> Result<&'static Part> {
        let parts = || self.exported.members.iter().flat_map(|member| member.parts.iter().map(move |it| (member, it)));
        let all = || parts().filter(|(_, part)| matches!(part.kind, PartKind::Real) == is_real);
        let noun = if is_real { "real parameter" } else { "integer parameter" };
        let found = all().find(|(_, part)| part.name == name);
        let (member, part) = found.ok_or_else(|| self.unknown(noun, name, all().map(|(_, part)| &*part.name)))?;
        if member.kind == Kind::State {
            self.check_unbuilt("a state's initial value")?;
        }
        Ok(part)
    }

    fn check_unbuilt(&self, what: &str) -> Result {
        match self.built {
            Some(_) => Err(Code::Operator.because(format!("the operator has been set up, so {what} cannot change"))),
            None => Ok(()),
        }
    }

    fn values(&mut self, name: &str) -> Result<Vector> {
        let (place, member) = self.member(name, &[Kind::Vector, Kind::Store, Kind::State])?;
        self.ready()?;
        let mut values = None;
        self.built.iter().for_each(|built| built.read(place, &mut |it| values = (member.values)(it)));
        Ok(values.expect("setting up gives each field its vector"))
    }
}

pub fn operator_set_restriction(op: Handle<Operator>, name: String, restriction: Handle<Restriction>) -> Result {
    op.bound()?.set_object(&name, &[Kind::Restriction], Box::new(Restriction::clone(&restriction)))
}

pub fn operator_set_basis(op: Handle<Operator>, name: String, basis: Handle<Basis>) -> Result {
    op.bound()?.set_object(&name, &[Kind::Basis], Box::new(Basis::clone(&basis)))
}

pub fn operator_set_space(op: Handle<Operator>, name: String, space: Handle<Space>) -> Result {
    op.bound()?.set_object(&name, &[Kind::Space], Box::new(space.get()))
}

pub fn operator_set_vector(op: Handle<Operator>, name: String, memory: Memory, values: Input<f64>) -> Result {
    const KINDS: &[Kind] = &[Kind::Vector, Kind::State];
    let mut bound = op.bound()?;
    bound.member(&name, KINDS)?;
    let copy = values.copy(memory, &bound.device)?;
    bound.set_object(&name, KINDS, Box::new(copy))
}

pub fn operator_borrow_vector(op: Handle<Operator>, name: String, memory: Memory, values: Input<f64>) -> Result {
    let mut bound = op.bound()?;
    let Some(vector) = values.in_place(memory, &bound.device)? else {
        return Err(Code::Argument.because("a GPU cannot borrow the host's memory; set the vector, which copies it"));
    };
    bound.set_object(&name, &[Kind::Vector], Box::new(vector))?;
    bound.borrowed.push(Extent(name, values.addresses()));
    Ok(())
}

pub fn operator_get_vector_len(op: Handle<Operator>, name: String, len: Size) -> Result {
    len.set(op.bound()?.values(&name)?.len())
}

pub fn operator_get_vector(op: Handle<Operator>, name: String, memory: Memory, values: Output<f64>) -> Result {
    let mut bound = op.bound()?;
    bound.ready()?.check_apart(&values)?;
    values.receive(memory, &bound.values(&name)?)
}

pub fn operator_set_reals(op: Handle<Operator>, name: String, values: Input<f64>) -> Result {
    let mut bound = op.bound()?;
    values.check_len(bound.part(&name, true)?.len)?;
    bound.given.numbers.reals.insert(name, values.entries().into());
    bound.ready = None;
    Ok(())
}

pub fn operator_set_integers(op: Handle<Operator>, name: String, values: Input<i64>) -> Result {
    let mut bound = op.bound()?;
    let part = bound.part(&name, false)?;
    values.check_len(part.len)?;
    let range = match &part.kind {
        PartKind::Integer(range) => range.clone(),
        PartKind::Variant(variants) => 0..=variants.len() as i64 - 1,
        PartKind::Real => unreachable!("the part was chosen among the integers"),
    };
    if let Some(value) = values.entries().iter().find(|value| !range.contains(value)) {
        let (min, max) = range.into_inner();
        return Err(Code::Argument.because(format!("`{name}` takes {min} to {max}, and was given {value}")));
    }
    bound.given.numbers.integers.insert(name, values.entries().into());
    bound.ready = None;
    Ok(())
}

pub fn operator_set_region(
    op: Handle<Operator>,
    mesh: Handle<Mesh>,
    region: RegionKind,
    group: Option<String>,
) -> Result {
    let mut bound = op.bound()?;
    if !bound.exported.is_on_spaces {
        return Err(Code::Operator.because("the operator has restrictions and no spaces, so it takes no region"));
    }
    bound.check_unbuilt("its region")?;
    bound.domain = Domain::Region(mesh.region(region, group.as_deref())?);
    Ok(())
}

pub fn operator_add_facets(op: Handle<Operator>, kind: FacetKind, num_corners: usize, sides: Input<i32>) -> Result {
    let mut bound = op.bound()?;
    if bound.exported.is_on_spaces {
        return Err(Code::Operator.because("the operator's fields are on spaces, so it takes a region and no facets"));
    } else if !(1..=4).contains(&num_corners) {
        return Err(Code::Argument.because(format!("`num_corners` is {num_corners}, but a facet has 1 to 4")));
    }
    bound.check_unbuilt("its facets")?;
    let each = (1 + num_corners) * if kind == FacetKind::Boundary { 1 } else { 2 };
    sides.check_len(sides.len().next_multiple_of(each))?;
    let facet = |numbers: &[usize]| {
        let side = |n: usize| (numbers[n * (1 + num_corners)], &numbers[n * (1 + num_corners) + 1..][..num_corners]);
        match kind {
            FacetKind::Boundary => Facet::boundary(side(0).0, side(0).1),
            FacetKind::Interior => Facet::interior(side(0), side(1)),
            FacetKind::Interface => Facet::interface(side(0), side(1)),
        }
    };
    let numbers = sides.indices(Code::Argument)?;
    let more = numbers.chunks(each).map(facet).map(Ok);
    match &mut bound.domain {
        Domain::Facets(facets) => extend(facets, more)?,
        other => *other = Domain::Facets(collect(more)?),
    }
    Ok(())
}
