//! The arguments of `#[operator(…)]`.

use proc_macro2::{Ident, Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Token, parenthesized};

use crate::errors::{Errors, suggest};
use crate::signature::{self, FieldId, Role};

/// A `state` is a store, beside which the old values become a `data` field.
const ROLES: [(&str, Role); 6] = [
    ("input", Role::Input),
    ("output", Role::Output),
    ("data", Role::Data),
    ("store", Role::Store),
    ("state", Role::Store),
    ("geometry", Role::Geometry),
];

#[derive(Default)]
pub struct Header {
    /// The struct's name, if it is given.
    pub name: Option<Ident>,
    pub fields: Vec<Field>,
    /// Whether a mistake has hidden some of it. What depends on the whole is then not checked.
    pub is_partial: bool,
}

impl Header {
    /// Whether the restrictions and bases come from spaces, and are no members of the struct.
    pub fn is_on_spaces(&self) -> bool {
        self.fields.iter().any(|field| field.space.is_some())
    }

    pub fn geometry(&self) -> Option<FieldId> {
        self.fields.iter().position(|field| field.role == Role::Geometry).map(FieldId)
    }

    /// The implied field with the old values of `field`, if that is a state.
    pub fn old_values_of(&self, field: FieldId) -> Option<FieldId> {
        let is_old = |other: &Field| other.is_state && other.is_implied && other.name == self.fields[field].name;
        self.fields.iter().position(is_old).map(FieldId)
    }

    fn expand_states(&mut self) {
        let old = |new: &Field| Field { is_state: true, is_implied: true, ..Field::bare(new.name.clone(), Role::Data) };
        let added: Vec<_> = self.fields.iter().filter(|field| field.is_state).map(old).collect();
        self.fields.extend(added);
    }

    /// Spells out what spaces stand for: a restriction and a basis for each field on one, and the mesh's geometry.
    fn expand_spaces(&mut self) {
        let taken: Vec<_> =
            self.fields.iter().flat_map(|field| field.space.iter().chain([&field.name])).map(text).collect();
        let unused = |name: &str| {
            let mut name = name.to_owned();
            while taken.contains(&name) {
                name.push('_');
            }
            Ident::new(&name, Span::call_site())
        };
        if self.geometry().is_none() {
            self.fields.push(Field { is_implied: true, ..Field::bare(unused("coordinates"), Role::Geometry) });
        }
        for field in &mut self.fields {
            match (field.role, &field.space) {
                (Role::Geometry, _) => (field.restriction, field.basis) = (Some(unused("nodes")), Some(unused("map"))),
                (Role::Store, _) | (_, None) => {}
                (_, space) => (field.restriction, field.basis) = (space.clone(), space.clone()),
            }
        }
    }
}

pub struct Field {
    pub name: Ident,
    pub role: Role,
    pub restriction: Option<Ident>,
    pub basis: Option<Ident>,
    pub space: Option<Ident>,
    /// Whether the header does not name it: the geometry that comes with spaces, or the old values of a state.
    pub is_implied: bool,
    /// Whether it has the new or the old values of a `state`.
    pub is_state: bool,
}

impl Field {
    fn bare(name: Ident, role: Role) -> Self {
        Self { name, role, restriction: None, basis: None, space: None, is_implied: false, is_state: false }
    }

    /// The word that declares it.
    pub fn keyword(&self) -> &'static str {
        if self.is_state { "state" } else { ROLES.iter().find(|role| role.1 == self.role).map_or("", |role| role.0) }
    }

    /// Whether it has a vector or a store of its own, and so a member of the struct.
    pub fn is_member(&self) -> bool {
        !matches!(self.role, Role::Input | Role::Output) && !self.is_implied
    }

    pub fn plain(&self) -> signature::Field {
        signature::Field {
            name: text(&self.name),
            role: self.role,
            restriction: self.restriction.as_ref().map(text),
            basis: self.basis.as_ref().map(text),
        }
    }
}

/// The identifier without `r#`.
pub fn text(name: &Ident) -> String {
    name.unraw().to_string()
}

pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Header {
    let mut header = Header::default();
    let entries = |input: ParseStream| {
        while !input.is_empty() {
            entry(input, &mut header, errors)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    };
    if let Err(error) = entries.parse2(tokens) {
        errors.push(error);
        header.is_partial = true;
    }
    if header.is_on_spaces() {
        check_spaces(&header, errors);
        header.expand_spaces();
    } else {
        check_restrictions_and_bases(&header, errors);
    }
    check_together(&header, errors);
    header.expand_states();
    header
}

fn name(input: ParseStream, expected: &str) -> syn::Result<Ident> {
    input.parse().map_err(|error| syn::Error::new(error.span(), format!("expected {expected}")))
}

fn entry(input: ParseStream, header: &mut Header, errors: &mut Errors) -> syn::Result<()> {
    const CHOICES: &str = "`input(…)`, `output(…)`, `data(…)`, `store(…)`, `state(…)`, `geometry(…)` or `name = …`";
    let keyword = name(input, CHOICES)?;
    if keyword == "name" {
        input.parse::<Token![=]>()?;
        if header.name.replace(name(input, "the struct's name, without quotes")?).is_some() {
            errors.at(keyword, "the struct is named twice; remove one `name`");
        }
        return Ok(());
    }
    let Some(&(_, role)) = ROLES.iter().find(|role| keyword == role.0) else {
        let advice = suggest(&text(&keyword), ROLES.map(|role| role.0), &format!("write {CHOICES}"));
        return Err(syn::Error::new(keyword.span(), format!("`{keyword}` is no kind of field; {advice}")));
    };
    let content;
    parenthesized!(content in input);
    let field_name = name(&content, "the field's name")?;
    if content.peek(Token![=]) {
        let message = format!("the field's name comes first, as in `{keyword}(u, {field_name} = …)`");
        return Err(syn::Error::new(field_name.span(), message));
    }
    let mut field = Field { is_state: keyword == "state", ..Field::bare(field_name, role) };
    while !content.is_empty() {
        content.parse::<Token![,]>()?;
        if !content.is_empty() {
            option(&content, &mut field, errors)?;
        }
    }
    match header.fields.iter().find(|other| text(&other.name) == text(&field.name)) {
        Some(_) => {
            errors.at(&field.name, format!("there is already a field `{}`; give this one another name", field.name));
            header.is_partial = true;
        }
        None => header.fields.push(field),
    }
    Ok(())
}

fn option(input: ParseStream, field: &mut Field, errors: &mut Errors) -> syn::Result<()> {
    const CHOICES: &str = "`space = …`, `restriction = …` or `basis = …`";
    let key = name(input, CHOICES)?;
    let slot = match text(&key).as_str() {
        "restriction" => &mut field.restriction,
        "basis" => &mut field.basis,
        "space" => &mut field.space,
        other => {
            let advice = suggest(other, ["space", "restriction", "basis"], &format!("write {CHOICES}"));
            return Err(syn::Error::new(key.span(), format!("a field has no `{key}`; {advice}")));
        }
    };
    input.parse::<Token![=]>()?;
    if slot.replace(name(input, "a name, which becomes a member of the struct")?).is_some() {
        errors.at(&key, format!("`{}` has a {key} already; remove one", field.name));
    }
    Ok(())
}

fn check_spaces(header: &Header, errors: &mut Errors) {
    for field in &header.fields {
        let name = &field.name;
        match (field.role, &field.space, field.restriction.as_ref().or(field.basis.as_ref())) {
            (Role::Geometry, Some(extra), _) | (Role::Geometry, _, Some(extra)) => errors.at(
                extra,
                format!("beside fields on spaces, the mesh says where the coordinates lie; write `geometry({name})`"),
            ),
            (_, Some(_), Some(extra)) => {
                errors
                    .at(extra, format!("the space of `{name}` stands for its restriction and its basis; remove this"));
            }
            (_, None, Some(extra)) => errors.at(
                extra,
                format!(
                    "other fields are on spaces, so `{name}` can have no restriction or basis of its own; \
                     give it `space = …`, or nothing for values at the points"
                ),
            ),
            _ => {}
        }
    }
}

fn check_restrictions_and_bases(header: &Header, errors: &mut Errors) {
    for field in &header.fields {
        let name = &field.name;
        match (field.role, &field.restriction, &field.basis) {
            (_, Some(extra), _) | (_, _, Some(extra)) if field.is_state => {
                errors.at(extra, "a `state` has a value at each point, and the library lays it out; remove this")
            }
            (Role::Store, _, Some(basis)) => errors.at(
                basis,
                "a `store` is written point by point, so it has no basis; remove it, or declare an `output`",
            ),
            // A mistake may have hidden a space.
            (Role::Geometry, None, None) if header.is_partial => {}
            (Role::Geometry, None, None) => errors.at(
                name,
                format!(
                    "no field has a `space`, so the coordinates need a restriction and a basis, as in \
                     `geometry({name}, restriction = nodes, basis = map)`"
                ),
            ),
            (Role::Geometry, None, _) | (Role::Geometry, _, None) => errors.at(
                name,
                format!("the coordinates need both, as in `geometry({name}, restriction = nodes, basis = map)`"),
            ),
            (_, None, Some(_)) => {
                errors.at(name, format!("`{name}` has a basis, so it needs `restriction = …` to find its nodes"))
            }
            _ => {}
        }
    }
}

fn check_together(header: &Header, errors: &mut Errors) {
    let own = if header.is_on_spaces() { "space" } else { "restriction" };
    for (i, field) in header.fields.iter().enumerate() {
        let (name, plain) = (&field.name, field.plain());
        let mut earlier = header.fields[..i].iter().map(Field::plain).filter(|other| other.role == field.role);
        if field.role == Role::Geometry && earlier.next().is_some() {
            errors.at(name, "an operator has one `geometry` at most; declare this one as `data`");
        } else if field.role == Role::Input
            && let Some(twin) =
                earlier.find(|other| (&other.restriction, &other.basis) == (&plain.restriction, &plain.basis))
        {
            errors.at(
                name,
                format!(
                    "all inputs index one vector, so `{name}` would read the same numbers as `{}`; \
                 give it a {own} of its own, or declare it as `data`",
                    twin.name
                ),
            );
        }
    }
    if !header.is_partial && !header.fields.iter().any(|field| field.role.is_written()) {
        let message = "this operator writes nothing; declare an `output(…)` or a `store(…)`";
        errors.push(syn::Error::new(Span::call_site(), message));
    }
}
