//! Operators: made by name, set up when they are next used, summed and derived.

mod apply;
mod bind;
mod exported;
pub(crate) mod members;
pub(crate) mod params;

use std::sync::{Arc, Mutex, MutexGuard};

pub use apply::*;
pub use bind::*;
use ceed_dsl::{Composite, Device, Vector};
use exported::{Built, Domain};
pub use exported::{Exported, NotOnSpaces, On};
use members::Given;

use crate::arrays::{Extent, Output};
use crate::constants::Code;
use crate::error::Result;
use crate::handles::{Handle, New, lock};

pub struct Operator {
    source: Source,
    /// A GPU's copies of an input and an output on the host, kept so that an apply allocates nothing.
    copies: Mutex<Option<(Vector, Vector)>>,
}

enum Source {
    Exported(Arc<Mutex<Bound>>),
    /// A Jacobian or a transpose.
    Derived(Arc<Ready>),
    /// None of them is a sum.
    Sum(Vec<Source>),
}

/// An exported operator, with what the application has given it.
struct Bound {
    exported: &'static Exported,
    device: Device,
    domain: Domain,
    given: Given,
    borrowed: Vec<Extent>,
    built: Option<Box<dyn Built>>,
    /// None from any change until it has been set up again.
    ready: Option<Arc<Ready>>,
}

/// An operator as it is now.
struct Ready {
    sum: Composite,
    /// The application's arrays that it reads in place.
    borrowed: Vec<Extent>,
}

impl Ready {
    fn check_apart(&self, output: &Output<f64>) -> Result {
        self.borrowed.iter().try_for_each(|Extent(name, addresses)| output.check_apart(name, addresses))
    }
}

impl Bound {
    fn ready(&mut self) -> Result<Arc<Ready>> {
        if let Some(ready) = &self.ready {
            return Ok(ready.clone());
        }
        let Self { exported, given, .. } = self;
        let built = match &mut self.built {
            Some(built) => {
                built.update(&|members| {
                    let mut pairs = exported.members.iter().zip(members);
                    pairs.try_for_each(|(member, place)| (member.assign)(place, member.name, given))
                })?;
                built
            }
            None if exported.is_on_spaces && !matches!(self.domain, Domain::Region(_)) => {
                return Err(Code::Missing.because("the operator's fields are on spaces, and it has been set no region"));
            }
            none => none.insert((exported.build)(given, &self.domain, &self.device)?),
        };
        given.objects.clear();
        let ready = Arc::new(Ready { sum: built.snapshot(), borrowed: self.borrowed.clone() });
        Ok(self.ready.insert(ready).clone())
    }
}

impl Source {
    fn ready(&self) -> Result<Arc<Ready>> {
        match self {
            Self::Exported(bound) => lock(bound).ready(),
            Self::Derived(ready) => Ok(ready.clone()),
            // A sum is put together for each call, so that it never misses a change to a part.
            Self::Sum(parts) => {
                let parts: Vec<_> = parts.iter().map(Self::ready).collect::<Result<_>>()?;
                let borrowed = parts.iter().flat_map(|part| part.borrowed.clone()).collect();
                Ok(Arc::new(Ready { sum: Composite::sum(parts.iter().map(|part| Ok(&part.sum)))?, borrowed }))
            }
        }
    }

    fn parts(&self) -> Vec<Self> {
        match self {
            Self::Exported(bound) => vec![Self::Exported(bound.clone())],
            Self::Derived(ready) => vec![Self::Derived(ready.clone())],
            Self::Sum(parts) => parts.iter().flat_map(Self::parts).collect(),
        }
    }
}

impl Operator {
    fn new(source: Source) -> Self {
        Self { source, copies: Mutex::default() }
    }

    fn derived(sum: Composite, original: &Ready) -> Self {
        Self::new(Source::Derived(Arc::new(Ready { sum, borrowed: original.borrowed.clone() })))
    }

    fn ready(&self) -> Result<Arc<Ready>> {
        self.source.ready()
    }

    fn bound(&self) -> Result<MutexGuard<'_, Bound>> {
        match &self.source {
            Source::Exported(bound) => Ok(lock(bound)),
            _ => Err(Code::Name.because("a sum, a Jacobian or a transpose has no bindings; use the original operator")),
        }
    }
}

pub fn operator_create(device: Handle<Device>, name: String, checksum: i64, op: New<Operator>) -> Result {
    const REMEDY: &str = "write the header or the module again, and recompile";
    let all = &op.library().operators;
    let Some(exported) = all.iter().find(|exported| exported.name == name) else {
        let known = listed(all.iter().map(|exported| exported.name));
        return Err(Code::Header.because(format!("the library has no operator `{name}`, but {known}; {REMEDY}")));
    };
    if checksum != exported.checksum {
        let cause = format!("the library's `{name}` has other fields or bindings than the header says; {REMEDY}");
        return Err(Code::Header.because(cause));
    }
    let (device, given, borrowed) = (Device::clone(&device), Given::default(), Vec::new());
    let bound = Bound { exported, device, domain: Domain::Elements, given, borrowed, built: None, ready: None };
    op.set(Operator::new(Source::Exported(Arc::new(Mutex::new(bound)))))
}

pub fn operator_create_sum(first: Handle<Operator>, second: Handle<Operator>, sum: New<Operator>) -> Result {
    let source = Source::Sum([first, second].iter().flat_map(|op| op.source.parts()).collect());
    source.ready()?;
    sum.set(Operator::new(source))
}

pub fn operator_set_up(op: Handle<Operator>) -> Result {
    for part in op.source.parts() {
        if let Source::Exported(bound) = part {
            // Borrowed coordinates may have moved.
            lock(&bound).ready = None;
        }
    }
    op.ready().map(drop)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
