//! The names and orders on which a kernel and its prelude agree.

use crate::signature::{FieldId, Role, Signature};

/// A signature's names in a form that C++ accepts after any prefix.
pub struct Names {
    /// The kernel's symbol.
    pub entry: String,
    /// One for each field.
    pub fields: Vec<String>,
    /// One for each argument.
    pub arguments: Vec<String>,
    /// The distinct restrictions, each with the first field that names it.
    pub restrictions: Vec<(String, FieldId)>,
    /// The fields that are read, in the order of their stages.
    pub reads: Vec<FieldId>,
    /// The fields that are written, in the order of their stages.
    pub writes: Vec<FieldId>,
}

impl Names {
    /// The names of `signature`.
    pub fn new(signature: &Signature) -> Self {
        let fields = &signature.fields;
        let with_roles = |roles: &[Role]| roles.iter().flat_map(|&role| signature.with_role(role)).collect();
        Self {
            entry: format!("apply_{}", ascii(&signature.name)),
            fields: unique(fields.iter().map(|field| &field.name)),
            arguments: unique(signature.arguments.iter().map(|argument| &argument.name)),
            restrictions: distinct(fields.iter().map(|field| &field.restriction).collect()),
            // Inputs come last: the last fields to be read keep their place in shared memory.
            reads: with_roles(&[Role::Geometry, Role::Data, Role::Input]),
            writes: with_roles(&[Role::Output, Role::Store]),
        }
    }
}

fn distinct(named: Vec<&Option<String>>) -> Vec<(String, FieldId)> {
    let firsts: Vec<usize> =
        (0..named.len()).filter(|&f| named[f].is_some() && !named[..f].contains(&named[f])).collect();
    let names = unique(firsts.iter().filter_map(|&f| named[f].as_ref()));
    names.into_iter().zip(firsts.into_iter().map(FieldId)).collect()
}

fn unique<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut taken = Vec::new();
    for name in names {
        let mut name = ascii(name);
        while taken.contains(&name) {
            name += "_";
        }
        taken.push(name);
    }
    taken
}

fn ascii(name: &str) -> String {
    let spell = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => c.to_string(),
        _ => format!("u{:04x}", u32::from(c)),
    };
    name.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_distinct_ascii() {
        let names = ["λ", "u03bb", "a b", "_", "_"].map(String::from);
        assert_eq!(unique(names.iter()), ["u03bb", "u03bb_", "au0020b", "_", "__"]);
    }
}
