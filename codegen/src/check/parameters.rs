//! The attributes and types of an operator's parameters.

use proc_macro2::Ident;
use syn::punctuated::Punctuated;
use syn::{Attribute, Token, Type};

use super::header::{Field, Header, text};
use crate::errors::{Errors, nearest, suggest};
use crate::lower::{split_mutable, ungrouped, value_type};
use crate::signature::{Argument, Evaluation, FieldId, Role};

const LINT_LEVELS: [&str; 6] = ["allow", "expect", "warn", "deny", "forbid", "cfg"];

/// The attributes that evaluate the geometry without naming it.
const OF_GEOMETRY: [(&str, Evaluation); 2] = [("position", Evaluation::Interp), ("jacobian", Evaluation::Grad)];

pub struct Parameter {
    /// Its place among the function's parameters.
    pub position: usize,
    /// Its type, without `&mut`.
    pub ty: Type,
    pub kind: Kind,
}

pub enum Kind {
    /// `#[param]`, with the member that holds it.
    Param(Ident),
    Argument(Argument),
}

/// An evaluation as it was written.
struct Use {
    attribute: Attribute,
    evaluation: Evaluation,
    field: Option<FieldId>,
    is_tangential: bool,
    is_outer: bool,
    /// The attribute's name.
    word: &'static str,
}

impl Use {
    fn implies_geometry(&self) -> bool {
        OF_GEOMETRY.iter().any(|(word, _)| *word == self.word)
    }
}

/// Reads the parameters' attributes, and removes them from the function.
pub fn parse(function: &mut syn::ItemFn, header: &Header, errors: &mut Errors) -> Vec<Parameter> {
    let mut checker = Checker { header, errors, uses: Vec::new(), is_partial: header.is_partial };
    let inputs = function.sig.inputs.iter_mut().filter_map(|input| match input {
        syn::FnArg::Typed(input) => Some(input),
        syn::FnArg::Receiver(_) => None,
    });
    let parameters: Vec<_> = (inputs.enumerate())
        .filter_map(|(position, input)| {
            let kind = checker.parameter(input);
            checker.is_partial |= kind.is_none();
            Some(Parameter { position, ty: split_mutable(&input.ty).0.clone(), kind: kind? })
        })
        .collect();
    checker.check_together();
    if let syn::ReturnType::Type(_, ty) = &function.sig.output {
        errors.at(ty, "an operator returns nothing; write the result through a `&mut` parameter");
    }
    parameters
}

struct Checker<'a> {
    header: &'a Header,
    errors: &'a mut Errors,
    uses: Vec<Use>,
    /// Whether a mistake may have hidden the use of a field.
    is_partial: bool,
}

impl Checker<'_> {
    fn parameter(&mut self, input: &mut syn::PatType) -> Option<Kind> {
        let is_foreign = |attribute: &Attribute| LINT_LEVELS.iter().any(|level| attribute.path().is_ident(level));
        let (kept, ours): (Vec<_>, Vec<_>) = input.attrs.drain(..).partition(is_foreign);
        input.attrs = kept;
        let Some(attribute) = ours.first() else {
            self.errors.at(&input.pat, "say where this comes from, with `#[interp(f)]`, `#[grad(f)]`, `#[value(f)]`, `#[weight]`, `#[param]` or the like");
            return None;
        };
        if let Some(second) = ours.get(1) {
            self.errors.at(second, "a parameter has one attribute; add another parameter for this one");
            return None;
        }
        let name = match &*input.pat {
            syn::Pat::Ident(name) => Some(&name.ident),
            _ => None,
        };
        if attribute.path().is_ident("param") {
            return self.param(attribute, name, input);
        }
        let found = self.evaluation(attribute).map_err(|error| self.errors.push(error)).ok().flatten()?;
        self.check_use(&found, &input.ty);
        let argument = Argument {
            name: name.map_or_else(|| format!("argument{}", self.uses.len()), text),
            evaluation: found.evaluation,
            field: found.field,
            is_tangential: found.is_tangential,
            is_outer: found.is_outer,
        };
        self.uses.push(found);
        Some(Kind::Argument(argument))
    }

    fn param(&mut self, attribute: &Attribute, name: Option<&Ident>, input: &syn::PatType) -> Option<Kind> {
        if attribute.meta.require_path_only().is_err() {
            self.errors.at(attribute, "`#[param]` takes no arguments; the parameter's name is the member's");
        }
        if let Type::Reference(_) = ungrouped(&input.ty) {
            self.errors.at(&input.ty, "a `#[param]` is only read, and by value; remove the reference");
        }
        if name.is_none() {
            self.errors
                .at(&input.pat, "a `#[param]` needs a name for its member of the struct; take it apart with `let`");
        }
        name.cloned().map(Kind::Param)
    }

    /// None if it names a field that a broken header may have been meant to declare.
    fn evaluation(&self, attribute: &Attribute) -> syn::Result<Option<Use>> {
        let refuse = |message: String| syn::Error::new_spanned(attribute, message);
        let known =
            Evaluation::ALL.map(|evaluation| (evaluation.attribute(), evaluation)).into_iter().chain(OF_GEOMETRY);
        let Some((word, evaluation)) = known.clone().find(|(word, _)| attribute.path().is_ident(word)) else {
            let written = attribute.path().get_ident().map(text).unwrap_or_default();
            let known: Vec<_> = known.map(|(word, _)| word).collect();
            let all = format!("write `{}` or `param`", known.join("`, `"));
            let known = known.into_iter().chain(["param"]);
            return Err(refuse(format!("a parameter has no such attribute; {}", suggest(&written, known, &all))));
        };
        let mut found =
            Use { attribute: attribute.clone(), evaluation, field: None, is_tangential: false, is_outer: false, word };
        let words = match attribute.meta.require_path_only() {
            Ok(_) => Some(Vec::new()),
            Err(_) => {
                attribute.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated).ok().map(Vec::from_iter)
            }
        };
        if found.implies_geometry() || !evaluation.has_field() {
            found.field = self.header.geometry().filter(|_| found.implies_geometry());
            let has_outer = matches!(evaluation, Evaluation::Normal | Evaluation::Size);
            match words.as_deref() {
                Some([]) => {}
                Some([option]) if option == "outer" && has_outer => found.is_outer = true,
                Some([option]) if option == "outer" => {
                    return Err(refuse(format!(
                        "`#[{word}]` has no `outer`; the neighbour has `#[normal(outer)]`, `#[size(outer)]` and its fields"
                    )));
                }
                _ if has_outer => {
                    return Err(refuse(format!("this belongs to no field; write `#[{word}]` or `#[{word}(outer)]`")));
                }
                _ => return Err(refuse(format!("this belongs to no field; write `#[{word}]`"))),
            }
            return Ok(Some(found));
        }
        let Some([name, options @ ..]) = words.as_deref() else {
            return Err(refuse(format!("name one field, as in `#[{word}(u)]`")));
        };
        for option in options {
            let flag = match text(option).as_str() {
                "outer" => &mut found.is_outer,
                "tangential" if evaluation == Evaluation::Grad => &mut found.is_tangential,
                _ => {
                    let message = format!("the only options are `#[{word}(f, outer)]` and `#[grad(f, tangential)]`");
                    return Err(syn::Error::new(option.span(), message));
                }
            };
            if std::mem::replace(flag, true) {
                return Err(syn::Error::new(option.span(), format!("`{option}` is given twice; remove one")));
            }
        }
        // Implied fields come last, so the others keep their places.
        let named = self.header.fields.iter().filter(|field| !field.is_implied);
        let names: Vec<_> = named.map(|field| text(&field.name)).collect();
        found.field = names.iter().position(|known| *known == text(name)).map(FieldId);
        if found.field.is_some() || self.header.is_partial {
            return Ok(found.field.is_some().then_some(found));
        }
        let of_geometry = OF_GEOMETRY.iter().find(|known| known.1 == evaluation && name == "x");
        let advice = match nearest(&text(name), &names).filter(|near| near.chars().count() > 1) {
            Some(near) => format!("did you mean `{near}`?"),
            None if name == "outer" => format!("the field comes first, as in `#[{word}(u, outer)]`"),
            None if self.header.is_on_spaces() && of_geometry.is_some() => {
                format!("for the mesh's coordinates, write `#[{}]`", of_geometry.map_or("", |known| known.0))
            }
            None if names.is_empty() => "declare it in `#[operator(…)]`".to_owned(),
            None => format!("the header declares `{}`", names.join("`, `")),
        };
        Err(syn::Error::new(name.span(), format!("there is no field `{name}`; {advice}")))
    }

    fn check_use(&mut self, found: &Use, ty: &Type) {
        let field = found.field.map(|field| &self.header.fields[field]);
        let has_geometry = self.header.is_partial || self.header.geometry().is_some();
        // A whole gradient and its tangential part can both be read, but two writes would meet in one place.
        let is_written = field.is_some_and(|field| field.role.is_written());
        let meaning = |of: &Use| (of.evaluation, of.field, of.is_outer, of.is_tangential && !is_written);
        let is_repeat = self.uses.iter().any(|other| meaning(other) == meaning(found));
        let problem = match field {
            _ if is_repeat => Some("an earlier parameter has this attribute already; use that parameter".to_owned()),
            Some(field) => self.field_problem(found, field),
            None => None,
        };
        if let Some(problem) = problem {
            self.errors.at(&found.attribute, problem);
        } else if !has_geometry
            && (found.is_tangential
                || found.is_outer
                || matches!(
                    found.evaluation,
                    Evaluation::Hessian | Evaluation::Normal | Evaluation::Size | Evaluation::Side
                )
                || found.implies_geometry())
        {
            self.errors.at(
                &found.attribute,
                "this needs the coordinates; give a field `space = …`, or declare `geometry(x, restriction = …, basis = …)`",
            );
        }
        if let Some(problem) = access_problem(found, field, ty).or_else(|| shape_problem(found, split_mutable(ty).0)) {
            self.errors.at(ty, problem);
        }
    }

    fn field_problem(&self, found: &Use, field: &Field) -> Option<String> {
        use Evaluation::{Curl, Div, Grad, Hessian, Value};
        let name = &field.name;
        let derivative = |other: &&Use| {
            let basis = other.field.and_then(|other| self.header.fields[other].basis.as_ref());
            basis == field.basis.as_ref()
                && matches!(other.evaluation, Grad | Div | Curl)
                && other.evaluation != found.evaluation
        };
        Some(match (found.evaluation, field.role, &field.basis) {
            _ if field.is_state && found.is_outer => {
                format!("a `state` has no `outer`; read the neighbour's `{name}` from a `data` field with its vector")
            }
            (_, Role::Output | Role::Store, _) if found.is_outer => format!(
                "a facet writes only its own cell's `{name}`, and the neighbour's visit writes the other side; remove `outer`"
            ),
            (_, Role::Geometry, _) if found.is_outer => format!(
                "the coordinates `{name}` have no `outer`; the neighbour has `#[normal(outer)]`, `#[size(outer)]` and its fields"
            ),
            // The header's check has reported these.
            (_, Role::Store, Some(_)) | (_, Role::Geometry, None) => return None,
            (Value, _, None) => return None,
            (Value, Role::Input | Role::Output | Role::Data, Some(_)) if field.space.is_some() => format!(
                "`{name}` is on a space; write `#[interp({name})]`, or remove its `space` if it holds values at the points"
            ),
            (Value, _, Some(_)) => format!("`{name}` has a basis; write `#[interp({name})]`"),
            (_, Role::Store, None) => format!("a `{}` has no basis; write `#[value({name})]`", field.keyword()),
            (_, _, None) if self.header.is_on_spaces() => {
                format!("`{name}` is on no space; write `#[value({name})]`, or give it `space = …` in the header")
            }
            (_, _, None) => {
                format!("`{name}` has no basis; write `#[value({name})]`, or give it `basis = …` in the header")
            }
            (Div | Curl | Hessian, Role::Geometry, _) => {
                format!("the coordinates have only `#[interp({name})]` and `#[grad({name})]`")
            }
            (_, Role::Geometry, _) if found.is_tangential => {
                format!("`#[grad({name})]` is the Jacobian; remove `tangential`")
            }
            (Grad | Div | Curl, _, Some(basis)) if self.uses.iter().any(|other| derivative(&other)) => {
                let kind = if field.space.is_some() { "space" } else { "basis" };
                format!(
                    "a {kind} has one of `grad`, `div` and `curl`, and an earlier parameter takes another of `{basis}`; \
                 compute this from the gradient, or use another {kind}"
                )
            }
            _ => return None,
        })
    }

    fn check_together(&mut self) {
        for (id, field) in FieldId::enumerate(&self.header.fields) {
            if !self.is_partial
                && field.role != Role::Geometry
                && !field.is_implied
                && !self.uses.iter().any(|found| found.field == Some(id))
            {
                let (name, word) = (&field.name, if field.basis.is_some() { "interp" } else { "value" });
                self.errors.at(
                    name,
                    format!("no parameter uses `{name}`; add one with `#[{word}({name})]`, or remove the field"),
                );
            }
        }
    }
}

fn access_problem(found: &Use, field: Option<&Field>, ty: &Type) -> Option<String> {
    let is_reference = matches!(ungrouped(ty), Type::Reference(_));
    let subject = match field {
        _ if found.implies_geometry() => format!("`#[{}]`", found.word),
        Some(field) => format!("`{}` is declared as `{}`, so it", field.name, field.keyword()),
        None => format!("the {}", found.word),
    };
    match field.is_some_and(|field| field.role.is_written()) {
        true if !split_mutable(ty).1 => Some(format!("{subject} is written; take it as `&mut`")),
        false if is_reference => Some(format!("{subject} is only read; take it by value")),
        _ => None,
    }
}

/// What a type is, as far as its spelling tells.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Reals with this many indices.
    Rank(usize),
    Symmetric,
    /// Integers, `bool`s or tuples, which no basis gives.
    OnlyValue,
    NotReal,
    /// An alias, perhaps. rustc and `build` check it.
    Unknown,
}

fn form(ty: &Type) -> Form {
    match ungrouped(ty) {
        Type::Path(path) => match path.path.segments.last().map(|last| text(&last.ident)).as_deref() {
            Some("f64") => Form::Rank(0),
            Some("SVector") => Form::Rank(1),
            Some("SMatrix") => Form::Rank(2),
            Some("SymMatrix") => Form::Symmetric,
            Some("i32" | "usize" | "bool") => Form::OnlyValue,
            _ => Form::Unknown,
        },
        Type::Array(array) => match form(&array.elem) {
            Form::Rank(rank) => Form::Rank(rank + 1),
            other => other,
        },
        Type::Tuple(_) => Form::OnlyValue,
        _ => Form::NotReal,
    }
}

fn shape_problem(found: &Use, ty: &Type) -> Option<String> {
    let Use { evaluation, word, .. } = *found;
    // A type that is not in the language at all is reported when the function is lowered.
    let mut errors = Errors::default();
    value_type(ty, &mut errors);
    let (ranks, expected) = match evaluation {
        Evaluation::Interp if found.implies_geometry() => (0..=1, "`SVector<D>`, or `f64` in 1D"),
        Evaluation::Grad if found.implies_geometry() => (0..=2, "`SMatrix<D, D>`"),
        Evaluation::Interp => (0..=2, "`f64`, `SVector<C>` or `SMatrix<C, D>`"),
        // An H(div) or H(curl) field with several components has a matrix for each.
        Evaluation::Grad => (0..=3, "`SVector<D>`, `SMatrix<C, D>`, or `f64` in 1D"),
        Evaluation::Div => (0..=1, "`f64` or `SVector<C>`"),
        Evaluation::Curl => (0..=2, "`f64`, an `SVector` or `SMatrix<C, 3>`"),
        Evaluation::Hessian => (0..=0, "`SymMatrix<D>`, `[SymMatrix<D>; C]`, or `f64` in 1D"),
        Evaluation::Value => (0..=usize::MAX, "`f64`, a tensor, or an array or a struct of them"),
        Evaluation::Weight | Evaluation::Size | Evaluation::Side => (0..=0, "`f64`"),
        Evaluation::Normal => (1..=1, "`SVector<D>`"),
    };
    let fits = match form(ty) {
        Form::Rank(rank) => ranks.contains(&rank),
        Form::Symmetric => matches!(evaluation, Evaluation::Value | Evaluation::Hessian),
        Form::OnlyValue if evaluation == Evaluation::Value => true,
        Form::OnlyValue | Form::NotReal => errors.count() > 0,
        Form::Unknown => true,
    };
    (!fits).then(|| format!("`#[{word}]` cannot have this type; write {expected}"))
}
