//! The numbers in a `#[param]`, by name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use ceed_dsl::__private::{ParamSource, ParamValue};

use crate::constants::Code;
use crate::error::Result;

/// One array of numbers in a parameter, such as `material.mu`.
#[derive(Clone)]
pub struct Part {
    pub name: String,
    pub len: usize,
    pub kind: PartKind,
}

#[derive(Clone)]
pub enum PartKind {
    Real,
    Integer(RangeInclusive<i64>),
    /// An integer that is a place among these.
    Variant(&'static [&'static str]),
}

/// Notes what a type reads if its enums have the `chosen` variants, or else their first.
struct Listing<'a> {
    parts: &'a RefCell<Vec<Part>>,
    chosen: &'a BTreeMap<String, usize>,
}

impl Listing<'_> {
    fn note(&self, name: &str, index: usize, kind: PartKind) {
        let mut parts = self.parts.borrow_mut();
        match parts.iter_mut().find(|part| part.name == name) {
            Some(part) => part.len = part.len.max(index + 1),
            None => parts.push(Part { name: name.into(), len: index + 1, kind }),
        }
    }
}

impl ParamSource for Listing<'_> {
    fn real(&self, name: &str, index: usize) -> f64 {
        self.note(name, index, PartKind::Real);
        0.0
    }

    fn integer(&self, name: &str, index: usize, range: RangeInclusive<i64>) -> i64 {
        self.note(name, index, PartKind::Integer(range));
        0
    }

    fn variant(&self, name: &str, index: usize, variants: &'static [&'static str]) -> usize {
        self.note(name, index, PartKind::Variant(variants));
        self.chosen.get(name).copied().unwrap_or(0)
    }
}

/// The parts of a parameter, in all variants of its enums.
pub fn parts<T: ParamValue>(name: &str) -> Vec<Part> {
    explore(&|source| drop(T::read(name, 0, source)))
}

fn explore(read: &dyn Fn(&dyn ParamSource)) -> Vec<Part> {
    let (parts, mut choices) = (RefCell::new(Vec::new()), vec![BTreeMap::new()]);
    while let Some(chosen) = choices.pop() {
        let known = parts.borrow().len();
        read(&Listing { parts: &parts, chosen: &chosen });
        for part in parts.borrow()[known..].iter().rev() {
            if let PartKind::Variant(variants) = part.kind {
                let with = |variant| chosen.clone().into_iter().chain([(part.name.clone(), variant)]).collect();
                choices.extend((1..variants.len()).rev().map(with));
            }
        }
    }
    parts.into_inner()
}

/// The parts that the application has set, each with its whole length.
#[derive(Default)]
pub struct Numbers {
    pub reals: BTreeMap<String, Vec<f64>>,
    pub integers: BTreeMap<String, Vec<i64>>,
}

impl Numbers {
    pub fn value<T: ParamValue>(&self, name: &str) -> Result<T> {
        let reading = Reading { numbers: self, missing: RefCell::default() };
        let value = T::read(name, 0, &reading);
        reading.missing.take().map_or(Ok(value), |name| Err(missing(&name)))
    }
}

pub fn missing(name: &str) -> crate::error::Error {
    Code::Missing.because(format!("the binding `{name}` has not been set"))
}

struct Reading<'a> {
    numbers: &'a Numbers,
    /// The first part that was not there.
    missing: RefCell<Option<String>>,
}

impl Reading<'_> {
    fn entry<T: Copy + Default>(&self, parts: &BTreeMap<String, Vec<T>>, name: &str, index: usize) -> T {
        parts.get(name).map(|part| part[index]).unwrap_or_else(|| {
            self.missing.borrow_mut().get_or_insert_with(|| name.into());
            T::default()
        })
    }
}

impl ParamSource for Reading<'_> {
    fn real(&self, name: &str, index: usize) -> f64 {
        self.entry(&self.numbers.reals, name, index)
    }

    fn integer(&self, name: &str, index: usize, _: RangeInclusive<i64>) -> i64 {
        self.entry(&self.numbers.integers, name, index)
    }

    fn variant(&self, name: &str, index: usize, _: &'static [&'static str]) -> usize {
        self.entry(&self.numbers.integers, name, index) as usize
    }
}
