//! The members of an operator's struct, made from what the application has set.

use std::any::Any;
use std::collections::BTreeMap;

use ceed_dsl::__private::ParamValue;
use ceed_dsl::FieldValue;
use ceed_dsl::{Basis, Restriction, Space, State, Store, Vector};

use super::params::{Numbers, Part, missing, parts};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Restriction,
    Basis,
    Space,
    Vector,
    Store,
    State,
    Param,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Restriction => "restriction",
            Self::Basis => "basis",
            Self::Space => "space",
            Self::Vector => "vector",
            Self::Store => "store",
            Self::State => "state",
            Self::Param => "parameter",
        }
    }
}

#[derive(Default)]
pub struct Given {
    pub numbers: Numbers,
    /// Those that the operator has yet to take. It lays vectors out in its own order, and so they are not kept.
    pub objects: BTreeMap<&'static str, Box<dyn Any + Send>>,
}

impl Given {
    fn object<T: Any + Clone>(&self, name: &str) -> Option<T> {
        self.objects.get(name)?.downcast_ref().cloned()
    }
}

/// A member of any type.
pub struct Member {
    pub name: &'static str,
    pub kind: Kind,
    /// Those of a parameter, or of a state's initial value.
    pub parts: Vec<Part>,
    /// Gives the member what has been set.
    pub assign: fn(&mut dyn Any, &str, &Given) -> Result,
    /// The values of a vector, a store or a state.
    pub values: fn(&dyn Any) -> Option<Vector>,
}

impl Member {
    fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, parts: Vec::new(), assign: |_, _, _| Ok(()), values: |_| None }
    }
}

/// The tree of types that [`ceed_dsl::__private::FromMembers`] has. Each leaf takes the next of the `names`.
pub trait Members: Sized {
    fn list(names: &mut Names, all: &mut Vec<Member>);
    fn make(names: &mut Names, given: &Given) -> Result<Self>;
}

pub type Names = std::slice::Iter<'static, &'static str>;

fn next(names: &mut Names) -> &'static str {
    names.next().expect("each member has a name")
}

fn typed<T: Any>(member: &mut dyn Any) -> &mut T {
    member.downcast_mut().expect("the members come in the order of their types")
}

impl Members for () {
    fn list(_: &mut Names, _: &mut Vec<Member>) {}

    fn make(_: &mut Names, _: &Given) -> Result<Self> {
        Ok(())
    }
}

impl<A: Members, B: Members> Members for (A, B) {
    fn list(names: &mut Names, all: &mut Vec<Member>) {
        A::list(names, all);
        B::list(names, all);
    }

    fn make(names: &mut Names, given: &Given) -> Result<Self> {
        Ok((A::make(names, given)?, B::make(names, given)?))
    }
}

macro_rules! objects {
    ($($T:ident),*) => {$(
        impl Members for $T {
            fn list(names: &mut Names, all: &mut Vec<Member>) {
                let assign = |member: &mut dyn Any, name: &str, given: &Given| {
                    if let Some(new) = given.object::<Self>(name) {
                        *typed(member) = new;
                    }
                    Ok(())
                };
                all.push(Member { assign, values: |it| it.downcast_ref().cloned(), ..Member::new(next(names), Kind::$T) });
            }

            fn make(names: &mut Names, given: &Given) -> Result<Self> {
                let name = next(names);
                given.object(name).ok_or_else(|| missing(name))
            }
        }
    )*};
}

objects!(Restriction, Basis, Space, Vector);

impl Members for Store {
    fn list(names: &mut Names, all: &mut Vec<Member>) {
        all.push(Member { values: |it| it.downcast_ref::<Self>()?.get(), ..Member::new(next(names), Kind::Store) });
    }

    fn make(names: &mut Names, _: &Given) -> Result<Self> {
        next(names);
        Ok(Self::new())
    }
}

impl<T: FieldValue + ParamValue + 'static> Members for State<T> {
    fn list(names: &mut Names, all: &mut Vec<Member>) {
        let name = next(names);
        all.push(Member {
            parts: parts::<T>(&initial(name)),
            assign: |member, name, given| {
                Ok(given.object(name).map_or(Ok(()), |values| typed::<Self>(member).set_vector(&values))?)
            },
            values: |it| it.downcast_ref::<Self>()?.vector().ok(),
            ..Member::new(name, Kind::State)
        });
    }

    fn make(names: &mut Names, given: &Given) -> Result<Self> {
        let name = next(names);
        match given.object::<Vector>(name) {
            Some(values) => Ok(values.into()),
            None => given.numbers.value(&initial(name)).map(Self::new),
        }
    }
}

fn initial(state: &str) -> String {
    format!("{state}.initial")
}

impl<T: ParamValue + 'static> Members for (T,) {
    fn list(names: &mut Names, all: &mut Vec<Member>) {
        let name = next(names);
        all.push(Member {
            parts: parts::<T>(name),
            assign: |member, name, given| given.numbers.value(name).map(|value| *typed::<T>(member) = value),
            ..Member::new(name, Kind::Param)
        });
    }

    fn make(names: &mut Names, given: &Given) -> Result<Self> {
        Ok((given.numbers.value(next(names))?,))
    }
}
