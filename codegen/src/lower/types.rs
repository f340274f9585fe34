//! Written types.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::errors::Errors;

/// The type parameter that stands for `f64`.
pub fn scalar() -> Ident {
    Ident::new("__Real", Span::call_site())
}

/// The type inside any parentheses, or the invisible ones of a `macro_rules` argument.
pub fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => ungrouped(&inner.elem),
        Type::Paren(inner) => ungrouped(&inner.elem),
        _ => ty,
    }
}

/// The type, or an erroneous one that rustc is silent about if it has found a mistake already.
pub fn checked_type(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> __Checked<#ty>)
}

/// The named types that arrays, tuples and references lead to.
pub fn named_types(ty: &Type) -> Vec<&Type> {
    match ungrouped(ty) {
        Type::Array(array) => named_types(&array.elem),
        Type::Reference(reference) => named_types(&reference.elem),
        Type::Tuple(tuple) => tuple.elems.iter().flat_map(named_types).collect(),
        Type::Path(path) if option_of(&path.path).is_some() => option_of(&path.path).map_or(Vec::new(), named_types),
        named => vec![named],
    }
}

/// The target and true for a `&mut`, and otherwise the type and false.
pub fn split_mutable(ty: &Type) -> (&Type, bool) {
    match ungrouped(ty) {
        Type::Reference(reference) if reference.mutability.is_some() => (&reference.elem, true),
        _ => (ty, false),
    }
}

/// What to write instead of a type that is known by its name not to be in the language.
pub fn advice_against(name: &str) -> Option<String> {
    let advice = match name {
        "Vec" | "VecDeque" | "Box" | "Rc" | "Arc" | "String" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet" => {
            "needs a heap, which a GPU thread lacks; write an array such as `[f64; 4]`"
        }
        "Result" => "is not a type of the operator language; write an `Option`, or an enum with `#[derive(QValue)]`",
        "f16" | "f32" | "f128" => "is not a type of the operator language; write `f64`",
        "i8" | "i16" | "i64" | "i128" | "isize" | "u8" | "u16" | "u32" | "u64" | "u128" | "char" | "str" => {
            "is not a type of the operator language; write `i32` or `usize`"
        }
        _ => return None,
    };
    Some(format!("`{name}` {advice}"))
}

/// The type as the translated body sees it: generic over the scalar, with `&T` as a copy of `T`.
pub fn value_type(ty: &Type, errors: &mut Errors) -> TokenStream {
    let (plain, scalar) = (plain_type(ty, errors), scalar());
    quote_spanned!(ty.span()=> ::ceed_dsl::__private::Lifted<__Checked<#plain>, #scalar>)
}

/// The `T` of an `Option<T>`.
fn option_of(path: &syn::Path) -> Option<&Type> {
    let last = path.segments.last().filter(|last| last.ident == "Option")?;
    let syn::PathArguments::AngleBracketed(generics) = &last.arguments else {
        return None;
    };
    match generics.args.first()? {
        syn::GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

/// The type with `T` for each `&T`.
pub fn plain_type(ty: &Type, errors: &mut Errors) -> TokenStream {
    let problem = match ungrouped(ty) {
        Type::Infer(_) => return quote!(_),
        Type::Path(path) => {
            let name = path.path.segments.last().map(|last| last.ident.to_string());
            match (name.and_then(|name| advice_against(&name)), option_of(&path.path)) {
                (Some(advice), _) => advice,
                (None, None) => return quote!(#path),
                (None, Some(inner)) => {
                    let (root, names) = (&path.path.leading_colon, path.path.segments.iter().map(|part| &part.ident));
                    let inner = plain_type(inner, errors);
                    return quote_spanned!(ty.span()=> #root #(#names)::*<#inner>);
                }
            }
        }
        Type::Array(array) => {
            let (item, len) = (plain_type(&array.elem, errors), &array.len);
            return quote_spanned!(ty.span()=> [#item; #len]);
        }
        Type::Tuple(tuple) if tuple.elems.len() > LONGEST_TUPLE => TUPLE_TOO_LONG.to_owned(),
        Type::Tuple(tuple) => {
            let members = tuple.elems.iter().map(|member| plain_type(member, errors));
            return quote_spanned!(ty.span()=> (#(#members,)*));
        }
        Type::Reference(reference) if reference.mutability.is_none() => {
            return plain_type(&reference.elem, errors);
        }
        Type::Reference(_) => "a `&mut` can only be a whole parameter or `let`; use the value instead".to_owned(),
        Type::Slice(_) => "a slice has no fixed size; write `[T; N]`, with `const N: usize` as a generic".to_owned(),
        Type::ImplTrait(_) => "`impl Trait` can only be the whole type of a helper's parameter; name the type, and \
                               call a closure where it is made"
            .to_owned(),
        Type::TraitObject(_) => "a kernel has no `dyn`; write a type parameter or `impl Trait`, or choose at run \
                                 time with an enum"
            .to_owned(),
        Type::FnPtr(_) => "a kernel has no function pointers; write `impl Fn(…)`".to_owned(),
        _ => "an operator cannot hold this type; write `f64`, `i32`, `usize`, `bool`, a tensor, \
              an array, a tuple, an `Option`, or a struct or an enum with `#[derive(QValue)]`"
            .to_owned(),
    };
    errors.at(ty, problem);
    quote!(())
}

/// The type behind any shared references.
pub fn unshared(ty: &Type) -> &Type {
    match ungrouped(ty) {
        Type::Reference(reference) if reference.mutability.is_none() => unshared(&reference.elem),
        ty => ty,
    }
}

/// Whether this is the name of one of the language's own types. If it is not meant as one, rustc objects.
pub fn is_native_name(name: &Ident) -> bool {
    ["f64", "i32", "usize", "bool", "SVector", "SMatrix", "SymMatrix"].iter().any(|native| name == native)
}

/// Whether the type is made of the language's own alone.
pub fn is_native_type(ty: &Type) -> bool {
    named_types(ty).into_iter().all(|ty| {
        matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| is_native_name(&last.ident)))
    })
}

pub const LONGEST_TUPLE: usize = 8;
pub const TUPLE_TOO_LONG: &str =
    "a tuple can have 8 members at most; write an array, or a struct with `#[derive(QValue)]`";
