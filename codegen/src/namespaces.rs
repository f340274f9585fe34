//! Lays out a function's HIP text, with a namespace for each type that `Real` stands for in it.
//!
//! The operator is in `physics`. A closure that is differentiated runs in another one, with all that it calls. Each has its
//! own copy of the tensors and of the user's structs, so no text needs to name its scalar.

use crate::tangent::zip_tuple;
use crate::template::{CALCULUS, COMPLEX, DUAL, EIGEN, MERGED, METHODS, REAL, SCALAR, SLOTS, TENSOR, tuple};

/// What the slot is for that a namespace adds to the `Real` of another.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// A tangent along one direction, such as that of `linearize`.
    Tangent,
    /// A `gradient`.
    Gradient,
}

/// A text with one of these needs `eigen.hip`.
const EIGEN_CALLS: [&str; 4] = ["Eigen", "Exp(fault", "Log(fault", "Sqrt(fault"];

/// Whether a gradient's runs of a function could be merged. If not, it loops over them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    /// They could.
    Short,
    /// They decompose a matrix, which only some compilers merge.
    Eigen,
    /// They iterate, or differentiate a closure.
    Long,
}

impl Length {
    /// That of a function's own text.
    pub fn of(text: &str) -> Self {
        match [&["MayRepeat(", "<Inner"][..], &EIGEN_CALLS].map(|calls| calls.iter().any(|call| text.contains(call))) {
            [true, _] => Self::Long,
            [_, true] => Self::Eigen,
            _ => Self::Short,
        }
    }
}

/// What a function's text is made of. Namespace 0 is `physics`.
pub struct Parts<'a> {
    /// For each further namespace, the earlier one that it adds a slot to.
    pub slots: &'a [(usize, Slot)],
    /// The lengths of the tuples.
    pub tuple_lengths: &'a [usize],
    /// Each struct's definition, and what walks its members.
    pub structs: &'a [[String; 2]],
    /// Each helper with its namespace, callees first.
    pub helpers: Vec<(usize, &'a str)>,
    /// What ends `physics`.
    pub operator: String,
}

/// The name of a namespace.
pub fn name(namespace: usize) -> String {
    if namespace == 0 { "physics".to_owned() } else { format!("DUAL_{namespace}") }
}

/// What is known of a namespace's `Real`.
#[derive(Clone, Copy, Default)]
struct Slots {
    count: u32,
    of_gradients: u32,
}

impl Slots {
    fn with(self, slot: Slot) -> Self {
        Self {
            count: self.count + 1,
            of_gradients: self.of_gradients | u32::from(slot == Slot::Gradient) << self.count,
        }
    }
}

impl Parts<'_> {
    /// The text. If it `is_dual`, it follows its plain form in `namespace plain`.
    ///
    /// The user's structs and helpers have a namespace of their own, where no local can hide them.
    pub fn text(&self, is_dual: bool) -> String {
        let mut texts: Vec<&str> = self.helpers.iter().map(|helper| helper.1).collect();
        texts.extend(self.structs.iter().map(|texts| texts[0].as_str()).chain([self.operator.as_str()]));
        let names_any = |names: &[&str]| names.iter().any(|name| texts.iter().any(|text| text.contains(name)));
        let has_complex = names_any(&["Complex", "CVector", "CMatrix"]);
        let has_eigen = names_any(&EIGEN_CALLS);
        let pair = (has_eigen && !self.tuple_lengths.contains(&2)).then_some(&2);

        let (mut writer, mut all_slots) = (Writer::default(), Vec::<Slots>::new());
        for namespace in 0..=self.slots.len() {
            let (slots, base) = match namespace.checked_sub(1).map(|i| self.slots[i]) {
                Some((base, slot)) => (all_slots[base].with(slot), format!("{}::Real", name(base))),
                None if is_dual => (Slots::default().with(Slot::Tangent), "Scalar".to_owned()),
                None => (Slots::default(), "Scalar".to_owned()),
            };
            let Slots { count, of_gradients } = slots;
            let sizes = format!(
                "using Base = {base};\nconstexpr int NUM_SLOTS = {count};\nconstexpr u32 GRADIENT_SLOTS = {of_gradients};\n"
            );
            all_slots.push(slots);
            let has_tangents = slots.count > 0;
            let mut add = |text: &str| writer.add(namespace, false, text);
            if self.slots.iter().any(|slot| slot.1 == Slot::Gradient) {
                add(MERGED);
            }
            [SCALAR, SLOTS, &sizes, if has_tangents { DUAL } else { REAL }, TENSOR, METHODS]
                .into_iter()
                .for_each(&mut add);
            if has_complex {
                add(COMPLEX);
            }
            for &len in self.tuple_lengths.iter().chain(pair) {
                add(&(tuple(len) + &if has_tangents { zip_tuple(len) } else { String::new() }));
            }
            if has_eigen {
                add(EIGEN);
            }
            if self.slots.iter().any(|slot| slot.0 == namespace) {
                add(if is_dual { "namespace PLAIN = plain::physics;\n" } else { "namespace PLAIN = physics;\n" });
                add(CALCULUS);
            }
            for [definition, zip] in self.structs {
                writer.add(namespace, true, &(definition.clone() + if has_tangents { zip } else { "" }));
            }
        }
        self.helpers.iter().for_each(|&(namespace, text)| writer.add(namespace, true, text));
        writer.add(0, false, &self.operator);
        writer.parts.push(format!("}}  // namespace {}\n", name(0)));
        writer.parts.join("\n")
    }
}

/// Opens and closes namespaces as needed.
#[derive(Default)]
struct Writer {
    parts: Vec<String>,
    open: Vec<String>,
}

impl Writer {
    fn add(&mut self, namespace: usize, is_users: bool, text: &str) {
        let wanted: Vec<_> = [name(namespace)].into_iter().chain(is_users.then(|| "user".to_owned())).collect();
        let shared = self.open.iter().zip(&wanted).take_while(|(open, wanted)| open == wanted).count();
        self.parts.extend(self.open[shared..].iter().rev().map(|name| format!("}}  // namespace {name}\n")));
        self.parts.extend(wanted[shared..].iter().map(|name| format!("namespace {name} {{\n")));
        self.parts.push(text.to_owned());
        self.open = wanted;
    }
}

/// The struct that the templates of `calculus.hip` call a closure through. It goes in the closure's namespace.
pub fn inner_closure(name: &str, closure: &str, argument: &str, captures: &str, length: Length) -> String {
    let is_long = match length {
        Length::Short => "false",
        Length::Eigen => "IS_EIGEN_LONG",
        Length::Long => "true",
    };
    let passed = if captures == "Unit" { "" } else { ", captures" };
    format!(
        "struct {name} {{\n  using Number = Real;\n  using Argument = {argument};\n  static constexpr bool IS_LONG = {is_long};\n  \
         template <class Outer> static INLINE auto Call(u32 &fault, const Outer &outer, bool is_frozen, Argument x) {{\n    \
         {captures} captures = (Raised<{captures}>)(outer, is_frozen);\n    \
         return user::{closure}(fault, x{passed});\n  }}\n}};\n"
    )
}
