//! An operator's type behind function pointers.

use std::any::Any;
use std::marker::PhantomData;

use ceed_dsl::__private::{FromMembers, Signature};
use ceed_dsl::{Composite, Definition, Device, Facet, OnFacets, OnSpaces, Region, SpaceOperator};

use super::members::{Given, Member, Members};
use super::params::PartKind;
use crate::error::Result;

/// One entry of `export!`.
pub struct Exported {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static [&'static str],
    pub(crate) signature: Signature,
    pub(crate) members: Vec<Member>,
    pub(crate) is_on_spaces: bool,
    /// It changes with all that a program compiled against the header relies on.
    pub(crate) checksum: i64,
    pub(crate) build: Box<Build>,
}

type Build = dyn Fn(&Given, &Domain, &Device) -> Result<Box<dyn Built>> + Send + Sync;
type OnRegion<B> = fn(B, &Region, &Device) -> ceed_dsl::Result<SpaceOperator<B>>;

/// Where an operator is evaluated.
pub enum Domain {
    /// On the elements of its restrictions.
    Elements,
    Facets(Vec<Facet>),
    Region(Region),
}

/// `On::<B>::ON` is `B::on` if there is one. Rust looks for a trait's constant only where the type's own does not apply.
pub struct On<B>(PhantomData<B>);

impl<B: OnSpaces> On<B> {
    pub const ON: Option<OnRegion<B>> = Some(<B as OnSpaces>::on);
}

pub trait NotOnSpaces<B> {
    const ON: Option<OnRegion<B>> = None;
}

impl<B> NotOnSpaces<B> for On<B> {}

impl Exported {
    pub fn of<B: Definition + FromMembers<M>, M: Members>(name: &'static str, on: Option<OnRegion<B>>) -> Self {
        let (mut members, signature) = (Vec::new(), B::signature());
        M::list(&mut B::NAMES.iter(), &mut members);
        let members_mut: MembersMut<B> = B::members_mut;
        let make: fn(&Given) -> Result<B> = |given| M::make(&mut B::NAMES.iter(), given).map(B::from_members);
        let build = move |given: &Given, domain: &Domain, device: &Device| {
            let bindings = make(given)?;
            let placed = match (domain, on) {
                (Domain::Region(region), Some(on)) => Placed::ByShape(on(bindings, region, device)?),
                (Domain::Facets(facets), _) => Placed::ByShape(bindings.build_on(device, facets)?),
                _ => Placed::Whole(ceed_dsl::Operator::new(bindings, device)?),
            };
            Ok(Box::new((placed, members_mut)) as Box<dyn Built>)
        };
        let sizes: Vec<_> = B::argument_extents().iter().map(|extents| extents.num_reals()).collect();
        let (name, checksum) = (name.trim_start_matches("r#"), checksum(&signature, &sizes, &members));
        Self { name, doc: B::DOC, signature, members, is_on_spaces: on.is_some(), checksum, build: Box::new(build) }
    }
}

/// FNV-1a, which unlike the standard library's hash is the same with every compiler. Comments and bodies are not in it.
fn checksum(signature: &Signature, sizes: &[usize], members: &[Member]) -> i64 {
    let mut words: Vec<_> = sizes.iter().map(usize::to_string).collect();
    for field in &signature.fields {
        words.push(format!("{:?} {} {:?} {:?}", field.role, field.name, field.restriction, field.basis));
    }
    for member in members {
        words.push(format!("{} {}", member.kind.noun(), member.name));
        words.extend(member.parts.iter().map(|part| match &part.kind {
            PartKind::Real => format!("{} {} reals", part.name, part.len),
            PartKind::Integer(range) => format!("{} {} from {} to {}", part.name, part.len, range.start(), range.end()),
            PartKind::Variant(variants) => format!("{} {} of {}", part.name, part.len, variants.join(" ")),
        }));
    }
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    (words.join(",").bytes().fold(0xcbf2_9ce4_8422_2325, step) >> 1) as i64
}

/// An operator that has been built, with bindings of any type.
pub trait Built: Send {
    fn update(&mut self, change: &dyn Fn(Vec<&mut dyn Any>) -> Result) -> Result;
    fn read(&self, member: usize, read: &mut dyn FnMut(&dyn Any));
    fn snapshot(&self) -> Composite;
}

enum Placed<B> {
    Whole(ceed_dsl::Operator<B>),
    ByShape(SpaceOperator<B>),
}

type MembersMut<B> = fn(&mut B) -> Vec<&mut dyn Any>;

impl<B: Definition> Built for (Placed<B>, MembersMut<B>) {
    fn update(&mut self, change: &dyn Fn(Vec<&mut dyn Any>) -> Result) -> Result {
        let change = |bindings: &mut B| change(self.1(bindings));
        match &mut self.0 {
            Placed::Whole(operator) => operator.update(change)?,
            Placed::ByShape(operator) => operator.update(change)?,
        }
    }

    fn read(&self, member: usize, read: &mut dyn FnMut(&dyn Any)) {
        let mut bindings = match &self.0 {
            Placed::Whole(operator) => operator.bindings().clone(),
            Placed::ByShape(operator) => operator.bindings().clone(),
        };
        read(self.1(&mut bindings)[member]);
    }

    fn snapshot(&self) -> Composite {
        match &self.0 {
            Placed::Whole(operator) => operator.into(),
            Placed::ByShape(operator) => operator.into(),
        }
    }
}
