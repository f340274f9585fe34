//! What a library writes for other languages.

mod fortran;
mod header;

use std::collections::BTreeSet;
use std::io;

pub use fortran::fortran_module;
pub use header::header;

use crate::Library;
use crate::constants::{CODES, KINDS};
use crate::operator::Exported;
use crate::operator::params::{Part, PartKind};

const RULES: &str = "\
Each function returns 0, or else an ERROR constant. One that fails creates and destroys nothing.
Each array comes with its number of entries. Its last index is the fastest, and numbers start at 0.
Arrays are on the host unless the function takes a MEMORY constant. Only borrow_vector keeps one.
Objects can be destroyed in any order. Destroying one sets its handle to null, and does nothing to a null one.
Any thread may call any function.";

/// A name in ASCII letters, digits and underscores. `λ` becomes `u03bb`.
pub fn identifier(name: &str) -> String {
    let spell = |letter: char| match letter {
        '.' => "_".into(),
        _ if letter.is_ascii_alphanumeric() || letter == '_' => letter.to_string(),
        _ => format!("u{:04x}", u32::from(letter)),
    };
    name.chars().map(spell).collect()
}

/// The lines of a doc comment, with nothing in them that a compiler takes for the end of a line.
fn lines(doc: &[&str]) -> Vec<String> {
    let is_invisible =
        |letter: char| letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let all = doc.iter().flat_map(|text| text.split('\n'));
    all.map(|line| line.strip_prefix(' ').unwrap_or(line).replace(is_invisible, " ").trim_end().into()).collect()
}

/// The names that a file defines.
struct Names<'a> {
    library: &'a Library,
    all: Vec<String>,
}

/// Constants of one kind: what they are for, and the name, the value and the comment of each.
type Constants = (&'static str, Vec<(String, i32, &'static str)>);

impl<'a> Names<'a> {
    fn new(library: &'a Library) -> io::Result<Self> {
        match library.prefix {
            prefix if identifier(prefix) == prefix && !prefix.starts_with('_') => Ok(Self { library, all: Vec::new() }),
            prefix => Err(io::Error::other(format!("the name `{prefix}` must be ASCII, and start with a letter"))),
        }
    }

    fn define(&mut self, name: String) -> String {
        self.all.push(name.clone());
        name
    }

    /// That of a function or a type.
    fn lower(&mut self, name: &str) -> String {
        self.define(identifier(&format!("{}_{name}", self.library.prefix)))
    }

    /// That of a constant.
    fn upper(&mut self, name: &str) -> String {
        self.define(self.library.constant(name))
    }

    fn constants(&mut self) -> Vec<Constants> {
        let kinds = [&CODES].into_iter().chain(KINDS);
        kinds.map(|&(doc, all)| (doc, all.iter().map(|it| (self.upper(it.name), it.value, it.doc)).collect())).collect()
    }

    /// The constants for the variants of a part, if it is an enum.
    fn variants(&mut self, operator: &Exported, part: &Part) -> Vec<(String, usize)> {
        let variants = if let PartKind::Variant(variants) = part.kind { variants } else { &[] };
        variants
            .iter()
            .map(|variant| self.upper(&format!("{}_{}_{variant}", operator.name, part.name)))
            .zip(0..)
            .collect()
    }

    /// `key` makes those names equal that the language cannot tell apart.
    fn check_distinct(&self, key: fn(&str) -> String) -> io::Result<()> {
        let mut seen = BTreeSet::new();
        self.all.iter().find(|name| !seen.insert(key(name))).map_or(Ok(()), |name| {
            Err(io::Error::other(format!("two things would be named `{name}`; rename an operator or a binding")))
        })
    }
}

/// An operator's doc comment, and then its fields.
fn description(operator: &Exported) -> Vec<String> {
    let mut all = lines(operator.doc);
    all.extend((!all.is_empty()).then(String::new));
    let is_member = |name: &str| operator.members.iter().any(|member| member.name == name);
    for field in &operator.signature.fields {
        let role = match operator.members.iter().find(|member| member.name == field.name).map(|it| it.kind.noun()) {
            Some("state") if field.role.is_written() => "state".into(),
            Some("state") => continue,
            // The coordinates that come with spaces are not the application's concern.
            None if field.restriction.as_deref().is_some_and(|name| !is_member(name)) => continue,
            _ => format!("{:?}", field.role).to_lowercase(),
        };
        let mut on: Vec<_> = field.restriction.iter().chain(&field.basis).filter(|it| is_member(it)).cloned().collect();
        on.dedup();
        let on = match field.restriction {
            None => ", at the points".into(),
            Some(_) if on.is_empty() => String::new(),
            Some(_) => format!(", on {}", on.join(" and ")),
        };
        all.push(format!("{role} {}{on}", field.name));
    }
    all.extend(operator.is_on_spaces.then(|| "It needs a region.".into()));
    all
}
