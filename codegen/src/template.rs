//! A function's HIP text with holes for what only rustc knows, and how they are filled.
//!
//! The macros write the text. At run time the translated function supplies the inferred types,
//! the values of its constants and the names of its callees' instances.

use std::collections::HashSet;
use std::fmt::{self, Display};

pub(crate) const SCALAR: &str = include_str!("../templates/scalar.hip");
pub(crate) const SLOTS: &str = include_str!("../templates/slots.hip");
pub(crate) const REAL: &str = include_str!("../templates/real.hip");
pub(crate) const DUAL: &str = include_str!("../templates/dual.hip");
pub(crate) const TENSOR: &str = include_str!("../templates/tensor.hip");
pub(crate) const METHODS: &str = include_str!("../templates/methods.hip");
pub(crate) const COMPLEX: &str = include_str!("../templates/complex.hip");
pub(crate) const EIGEN: &str = include_str!("../templates/eigen.hip");
pub(crate) const CALCULUS: &str = include_str!("../templates/calculus.hip");
pub(crate) const MERGED: &str = include_str!("../templates/merged.hip");
pub(crate) const TANGENT: &str = include_str!("../templates/tangent.hip");

/// All that a function's text may stand beside.
#[cfg(feature = "expand")]
pub(crate) const SUPPORT: &[&str] = &[SCALAR, SLOTS, REAL, DUAL, TENSOR, METHODS, COMPLEX, EIGEN, CALCULUS, TANGENT];

/// A gap in a function's text. Numbers are places in the lists of [`Answers`].
#[derive(Clone, Copy)]
pub enum Hole<'a> {
    /// The function's own name.
    Name,
    /// A type.
    Type(usize),
    /// These digits as a literal of that type.
    Integer(usize, &'a str),
    /// The first text if the type is an integer, and otherwise the second.
    IfInteger(usize, &'a str, &'a str),
    /// The fault word as a first argument, if the type is a `SymMatrix`.
    FaultIfSymmetric(usize),
    /// The start of a check on an index into that type, unless the bound makes it needless.
    OpenCheck(usize, Bound),
    /// The end of that check.
    CloseCheck(usize, Bound),
    /// The type of a constant.
    ConstantType(usize),
    /// The value of a constant.
    ConstantValue(usize),
    /// The name of a called function.
    Callee(usize),
    /// A comma and this variable, unless it is a closure of that type and holds nothing.
    Captures(usize, &'a str),
    /// The start of an operation. If that callee is a user's function, a call takes the place of all but the arguments.
    OpenOverload(usize),
    /// The start of one of its arguments.
    OpenArgument,
    /// The end of that argument.
    CloseArgument,
    /// The end of the operation.
    CloseOverload,
}

/// What an index is known to be less than.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    /// Nothing.
    Unknown,
    /// This number.
    Literal(usize),
    /// The value of that constant.
    Constant(usize),
    /// The length of that type.
    Length(usize),
}

impl Display for Hole<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name => write!(f, "$name$"),
            Self::Type(ty) => write!(f, "$type|{ty}$"),
            Self::Integer(ty, digits) => write!(f, "$integer|{ty}|{digits}$"),
            Self::IfInteger(ty, yes, no) => write!(f, "$if-integer|{ty}|{yes}|{no}$"),
            Self::FaultIfSymmetric(ty) => write!(f, "$fault-if-symmetric|{ty}$"),
            Self::OpenCheck(ty, bound) => write!(f, "$open-check|{ty}|{bound}$"),
            Self::CloseCheck(ty, bound) => write!(f, "$close-check|{ty}|{bound}$"),
            Self::ConstantType(constant) => write!(f, "$constant-type|{constant}$"),
            Self::ConstantValue(constant) => write!(f, "$constant-value|{constant}$"),
            Self::Callee(callee) => write!(f, "$callee|{callee}$"),
            Self::Captures(ty, name) => write!(f, "$captures|{ty}|{name}$"),
            Self::OpenOverload(callee) => write!(f, "$open-overload|{callee}$"),
            Self::OpenArgument => write!(f, "$open-argument$"),
            Self::CloseArgument => write!(f, "$close-argument$"),
            Self::CloseOverload => write!(f, "$close-overload$"),
        }
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => write!(f, "unknown"),
            Self::Literal(value) => write!(f, "literal|{value}"),
            Self::Constant(constant) => write!(f, "constant|{constant}"),
            Self::Length(ty) => write!(f, "length|{ty}"),
        }
    }
}

/// A C++ type.
#[derive(Clone)]
pub struct Type {
    /// Its spelling inside `namespace physics`.
    pub name: String,
    /// The number of items, if it can be indexed.
    len: Option<usize>,
}

impl Type {
    /// A type that cannot be indexed.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), len: None }
    }

    /// An array or a tensor.
    pub fn indexed(name: String, len: usize) -> Self {
        Self { name, len: Some(len) }
    }

    /// A struct of the user's.
    pub fn user(name: &str) -> Self {
        Self::named(&format!("user::{name}"))
    }

    /// An instance of a [`tuple()`].
    pub fn tuple(members: &[Self]) -> Self {
        let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
        match names.len() {
            0 => Self::named("Unit"),
            len => Self::named(&format!("Tuple{len}<{}>", names.join(", "))),
        }
    }

    /// An integer or a `bool` of this type, from its text in Rust.
    pub fn literal(&self, text: &str) -> String {
        match self.name.as_str() {
            "i32" => format!("i32({text})"),
            "usize" => format!("{text}ull"),
            _ => text.to_owned(),
        }
    }

    fn is_integer(&self) -> bool {
        matches!(self.name.as_str(), "i32" | "usize")
    }
}

/// A `const` item or a const generic.
pub struct Constant {
    /// Its type.
    pub ty: Type,
    /// Its value.
    pub initializer: String,
    /// Whether it is a variant with no fields.
    pub is_bare_variant: bool,
}

/// What fills the holes of one instance of a function.
pub struct Answers {
    /// The instance's name.
    pub name: String,
    /// The inferred types.
    pub types: Vec<Type>,
    /// The constants.
    pub constants: Vec<Constant>,
    /// The instance that each call goes to, or none for an operation of the language's own.
    pub callees: Vec<Option<String>>,
}

impl Answers {
    /// The text with no holes left.
    ///
    /// # Panics
    /// If the text was not written with [`Hole`], for these answers.
    pub fn fill(&self, text: &str) -> String {
        // For each operation around this place, whether it is a call. Outside its arguments, nothing else is written.
        let (mut filled, mut calls, mut is_replaced) = (String::new(), Vec::new(), false);
        for (i, piece) in text.split('$').enumerate() {
            let answer = |hole: &str| self.answer(hole).unwrap_or_else(|| panic!("no answer for `{hole}`"));
            let is_call = calls.last() == Some(&true);
            match piece.split_once('|').unwrap_or((piece, "")) {
                _ if i % 2 == 0 => filled += if is_replaced { "" } else { piece },
                ("open-overload", callee) => {
                    let call = self.answer(&format!("callee|{callee}"));
                    is_replaced = call.is_some();
                    calls.push(is_replaced);
                    filled.extend(call.map(|name| name + "(fault"));
                }
                ("open-argument", _) => {
                    filled += if is_call { ", " } else { "" };
                    is_replaced = false;
                }
                ("close-argument", _) => is_replaced = is_call,
                ("close-overload", _) => {
                    filled += if is_call { ")" } else { "" };
                    is_replaced = false;
                    calls.pop();
                }
                _ if is_replaced => {}
                _ => filled += &answer(piece),
            }
        }
        filled
    }

    fn answer(&self, hole: &str) -> Option<String> {
        let words: Vec<_> = hole.split('|').collect();
        Some(match words[..] {
            ["name"] => self.name.clone(),
            ["type", ty] => pick(&self.types, ty)?.name.clone(),
            ["integer", ty, digits] => pick(&self.types, ty)?.literal(digits),
            ["if-integer", ty, yes, _] if pick(&self.types, ty)?.is_integer() => yes.to_owned(),
            ["if-integer", _, _, no] => no.to_owned(),
            ["fault-if-symmetric", ty] if pick(&self.types, ty)?.name.starts_with("SymMatrix<") => "fault, ".to_owned(),
            ["fault-if-symmetric", _] => String::new(),
            [end @ ("open-check" | "close-check"), ty, ref bound @ ..] => {
                let len = pick(&self.types, ty)?.len?;
                match end {
                    _ if self.bound(bound).is_some_and(|bound| bound <= len) => String::new(),
                    "open-check" => "Within(fault, ".to_owned(),
                    _ => format!(", {len})"),
                }
            }
            ["constant-type", constant] => pick(&self.constants, constant)?.ty.name.clone(),
            ["constant-value", constant] => pick(&self.constants, constant)?.initializer.clone(),
            ["callee", callee] => format!("user::{}", pick(&self.callees, callee)?.as_ref()?),
            ["captures", ty, _] if pick(&self.types, ty)?.name == "Unit" => String::new(),
            ["captures", _, name] => format!(", {name}"),
            _ => return None,
        })
    }

    fn bound(&self, words: &[&str]) -> Option<usize> {
        match *words {
            ["literal", value] => value.parse().ok(),
            ["constant", constant] => {
                let value = &pick(&self.constants, constant)?.initializer;
                value.strip_suffix("ull")?.parse().ok()
            }
            ["length", ty] => pick(&self.types, ty)?.len,
            _ => None,
        }
    }
}

fn pick<'a, T>(list: &'a [T], place: &str) -> Option<&'a T> {
    list.get(place.parse::<usize>().ok()?)
}

/// `wanted`, numbered if it is taken. The result is then taken too.
pub fn unique_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{}_{number}", wanted.trim_end_matches('_'));
    }
    name
}

/// The definition of a struct, from the name and the type of each member.
pub fn structure(name: &str, members: impl Iterator<Item = (String, String)>) -> String {
    let (members, names): (String, Vec<_>) = members.map(|(name, ty)| (format!("  {ty} {name};\n"), name)).unzip();
    format!("struct {name} {{\n{members}  {}\n}};\n", each(names.into_iter()))
}

/// The function through which a field's reals reach these members.
fn each(members: impl Iterator<Item = String>) -> String {
    let visits: String = members.map(|name| format!(" visitor(x.{name});")).collect();
    format!("template <class T, class Visitor> static INLINE void Each(T &x, Visitor &visitor) {{{visits} }}")
}

/// The definition of the tuples of this length.
pub fn tuple(len: usize) -> String {
    let classes: Vec<_> = (0..len).map(|i| format!("class T{i}")).collect();
    let members: String = (0..len).map(|i| format!(" T{i} _{i};")).collect();
    let each = each((0..len).map(|i| format!("_{i}")));
    format!("template <{}> struct Tuple{len} {{{members} {each} }};\n", classes.join(", "))
}
