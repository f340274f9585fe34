//! The objects that the application holds.
//!
//! A handle is a number in a table and no address, so one that is stale or foreign is an error and not a crash.

use std::any::Any;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Library;
use crate::arguments::{Argument, Item, Passing, Place, Type};
use crate::arrays::Input;
use crate::constants::Code;
use crate::error::{Result, collect};

/// See [`crate::error::guard`] for why a panic leaves the value usable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub trait Object: Any + Send + Sync {
    /// That of its type in C, less the prefix.
    const NAME: &'static str;
}

macro_rules! objects {
    ($($T:ty: $name:literal),*) => {
        pub const TYPE_NAMES: &[&str] = &[$($name),*];

        $(impl Object for $T {
            const NAME: &'static str = $name;
        })*
    };
}

objects!(
    ceed_dsl::Device: "device",
    ceed_dsl::Rule: "rule",
    ceed_dsl::Basis: "basis",
    ceed_dsl::Restriction: "restriction",
    crate::mesh::Mesh: "mesh",
    crate::space::Space: "space",
    crate::operator::Operator: "operator"
);

/// In C it is a pointer to a struct that is never defined.
type Raw = usize;

pub struct Table {
    objects: BTreeMap<Raw, (&'static str, Arc<dyn Any + Send + Sync>)>,
    last: Raw,
}

impl Table {
    pub const EMPTY: Self = Self { objects: BTreeMap::new(), last: 0 };

    fn find<T: Object>(&self, raw: Raw, place: Place) -> Result<Arc<T>> {
        let refusal = |cause: String| Code::Handle.because(format!("`{}` {cause}", place.name));
        match self.objects.get(&raw) {
            None if raw == 0 => Err(place.refusal("is a null handle")),
            None => Err(refusal("has been destroyed, or is no handle of this library".into())),
            Some((name, object)) => {
                object.clone().downcast().map_err(|_| refusal(format!("is of type `{name}`, and not `{}`", T::NAME)))
            }
        }
    }

    fn insert<T: Object>(&mut self, object: T) -> Raw {
        if self.last == 0 {
            // Libraries start far apart, so none takes another's handle for its own.
            self.last = RandomState::new().hash_one(()) as Raw >> 1;
        }
        self.last += 1;
        self.objects.insert(self.last, (T::NAME, Arc::new(object)));
        self.last
    }
}

pub type Handle<T> = Arc<T>;

impl<T: Object> Argument for Handle<T> {
    type Raw = Raw;
    const TYPE: Type = Type(Item::Handle(T::NAME), Passing::Value);

    unsafe fn new(raw: Raw, place: Place) -> Result<Self> {
        lock(&place.library.handles).find(raw, place)
    }
}

pub type Handles<T> = Vec<Handle<T>>;

impl<T: Object> Argument for Handles<T> {
    type Raw = *mut Raw;
    const TYPE: Type = Type(Item::Handle(T::NAME), Passing::Input);

    unsafe fn new(raw: *mut Raw, place: Place) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (all, table) = (unsafe { Input::at(raw, place) }?, lock(&place.library.handles));
        collect(all.entries().iter().map(|&raw| table.find(raw, place)))
    }
}

/// The application's variable for a handle.
pub struct Variable<T>(*mut Raw, Place, PhantomData<T>);

/// One that gets a new object.
pub type New<T> = Variable<T>;
/// One whose object is destroyed.
pub type Old<T> = Variable<T>;

impl<T: Object> Argument for Variable<T> {
    type Raw = *mut Raw;
    const TYPE: Type = Type(Item::Handle(T::NAME), Passing::Reference);

    unsafe fn new(raw: *mut Raw, place: Place) -> Result<Self> {
        place.check_pointer(raw).map(|()| Self(raw, place, PhantomData))
    }
}

impl<T: Object> Variable<T> {
    pub(crate) fn library(&self) -> &'static Library {
        self.1.library
    }

    pub(crate) fn set(self, object: T) -> Result {
        // SAFETY: `new` was promised that it can be written.
        unsafe { self.0.write(lock(&self.library().handles).insert(object)) };
        Ok(())
    }
}

pub fn destroy<T: Object>(Variable(variable, place, _): Old<T>) -> Result {
    // SAFETY: `new` was promised that it holds a handle.
    let raw = unsafe { variable.read() };
    if raw == 0 {
        return Ok(());
    }
    let mut table = lock(&place.library.handles);
    let object = table.find::<T>(raw, place)?;
    table.objects.remove(&raw);
    // Dropping an object may wait for its GPU, and other threads need not.
    drop(table);
    // SAFETY: and that it can be written.
    unsafe { variable.write(0) };
    drop(object);
    Ok(())
}
