//! A function's generics, as its translation has them.
//!
//! A type parameter stands for the plain type, and keeps its bounds. One for a closure stands for the translated one.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{GenericParam, Generics, TypeParamBound};

use super::enter::mask;
use crate::errors::Errors;
use crate::lower::{ClosureType, closure_bound, scalar, ungrouped};

/// The bound on the type of a closure.
pub fn callable(closure: &ClosureType) -> TokenStream {
    // Lowering has reported the mistakes.
    let ([arguments, result], real) = (closure.types(&mut Errors::default()), scalar());
    let mask = mask(closure.references());
    quote!(::ceed_dsl::__private::Callable<#real, #arguments, #result, #mask>)
}

/// The bounds, each with a `+` after it, less those on lifetimes and sizes.
pub fn traits<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> TokenStream {
    let traits = bounds.into_iter().filter(|bound| matches!(bound, TypeParamBound::Trait(it) if it.maybe.is_none()));
    quote!(#(#traits +)*)
}

/// The predicates of the `where` clause on types, each with the parameter that it bounds, if it bounds one.
fn predicates(generics: &Generics) -> impl Iterator<Item = (Option<&syn::Ident>, &syn::PredicateType)> {
    generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|predicate| {
        let syn::WherePredicate::Type(predicate) = predicate else {
            return None;
        };
        let is_it = |name: &&syn::Ident| {
            matches!(ungrouped(&predicate.bounded_ty), syn::Type::Path(ty) if ty.path.is_ident(*name) && predicate.lifetimes.is_none())
        };
        Some((generics.type_params().map(|parameter| &parameter.ident).find(is_it), predicate))
    })
}

/// The parameters with all their bounds, each with a comma after it.
pub fn declared(generics: &Generics) -> TokenStream {
    let parameters = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(_) => TokenStream::new(),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty,),
        GenericParam::Type(syn::TypeParam { ident, bounds, .. }) => {
            let later = predicates(generics).filter(|(name, _)| *name == Some(ident)).flat_map(|(_, it)| &it.bounds);
            match (closure_bound(ident, generics).map(|closure| callable(&closure)), traits(bounds.iter().chain(later)))
            {
                (Some(callable), _) => quote!(#ident: #callable,),
                (None, traits) => quote!(#ident: #traits ::ceed_dsl::QValue,),
            }
        }
    });
    parameters.collect()
}

/// The parameters with no bounds, each with a comma after it.
pub fn unbounded(generics: &Generics) -> TokenStream {
    let parameters = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(_) => TokenStream::new(),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty,),
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident,),
    });
    parameters.collect()
}

/// The parameters' names, each with a comma after it.
pub fn names(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Lifetime(_) => None,
        GenericParam::Const(size) => Some(&size.ident),
        GenericParam::Type(ty) => Some(&ty.ident),
    });
    quote!(#(#names,)*)
}

/// The predicates that [`declared`] leaves out, each with a comma after it.
pub fn others(generics: &Generics) -> TokenStream {
    let others = predicates(generics).filter(|(name, _)| name.is_none()).map(|(_, it)| it.to_token_stream());
    quote!(#(#others,)*)
}
