//! The macros, as functions from tokens to tokens.

mod by_name;
mod derivative;
mod derive;
mod flat;
mod inherent;
mod methods;
mod operator;
mod overload;
mod plain_gradients;
mod qfunction;
mod shadowed;
mod state;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

pub use derive::derive_qvalue;
pub use operator::operator;
pub use qfunction::qfunction;

use crate::check::assigned::Pending;
use crate::emit::enter::helper_alias;
use crate::emit::generics;
use crate::errors::Errors;
use crate::ir::{Callee, Function};
use crate::lower::named_types;

/// Silences lints in generated code. The plain function still gets them all.
fn quiet() -> TokenStream {
    quote! {
        #[allow(warnings, unused, nonstandard_style, overflowing_literals, arithmetic_overflow, unconditional_panic)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The function, `impl` block or trait as it was written.
fn plain(function: &impl ToTokens) -> TokenStream {
    let function = plain_gradients::translated(function.to_token_stream());
    // These lints suggest what the language lacks, or what suits a kernel no better.
    quote! {
        #[allow(
            clippy::too_many_arguments,
            clippy::needless_range_loop,
            clippy::explicit_counter_loop,
            clippy::manual_memcpy,
            clippy::manual_swap,
            clippy::manual_range_contains,
            clippy::manual_is_multiple_of,
            clippy::manual_div_ceil,
            clippy::match_like_matches_macro
        )]
        #function
    }
}

fn parse_function(item: TokenStream, attribute: &str, place: &str) -> Result<syn::ItemFn, TokenStream> {
    syn::parse2(item.clone()).map_err(|error| {
        // rustc has its own, better words for a function that it cannot parse.
        let error = match syn::parse2::<syn::Item>(item.clone()) {
            Ok(_) => syn::Error::new(proc_macro2::Span::call_site(), format!("`#[{attribute}]` goes on {place}")),
            Err(_) => error,
        };
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

/// Reports the errors, and keeps the function and the type `name` known so that no more follow.
///
/// The type is computed from the first error, and rustc says nothing about uses of such a type.
fn failure(mut function: syn::ItemFn, name: &syn::Ident, errors: Errors) -> TokenStream {
    if errors.body_repeats_one {
        function.block = syn::parse_quote!({ ::core::unreachable!() });
    }
    let mut errors = errors.into_vec().into_iter().map(syn::Error::into_compile_error);
    let (first, quiet, visibility) = (errors.next(), quiet(), &function.vis);
    let types: Vec<_> = function.sig.generics.type_params().map(|parameter| &parameter.ident).collect();
    let sizes = generics::unbounded(&function.sig.generics);
    let is_method = matches!(function.sig.inputs.first(), Some(syn::FnArg::Receiver(_)));
    let first = if is_method {
        quote!(#first)
    } else {
        quote!(#quiet #visibility type #name<#sizes> = ::ceed_dsl::__private::Checked<{ #first }, (#(#types,)*)>;)
    };
    quote!(#first #(#errors)* #quiet #function)
}

/// Defines `__Gate` and `__Checked<T>`, which are erroneous if rustc finds a mistake in `checks`.
///
/// All other generated code goes through them, and so repeats no error.
fn gate(generics: &syn::Generics, checks: TokenStream) -> TokenStream {
    if generics.type_params().next().is_some() {
        return open_gate();
    }
    let any_sizes = any_sizes(generics);
    let (parameters, clause) = (&generics.params, &generics.where_clause);
    quote! {
        const fn __check<#parameters>() -> ::core::primitive::usize #clause {
            #checks
            0
        }
        const __CHECKED: ::core::primitive::usize = __check::<#any_sizes>();
        type __Gate = ::ceed_dsl::__private::Gate<__CHECKED>;
        type __Checked<T> = ::ceed_dsl::__private::Checked<__CHECKED, T>;
    }
}

/// A value for each const generic.
fn any_sizes(generics: &syn::Generics) -> TokenStream {
    let sizes = generics.const_params().map(|size| match size.ty.to_token_stream().to_string().as_str() {
        "bool" => quote!(false),
        _ => quote!(1),
    });
    quote!(#(#sizes),*)
}

/// The same names where nothing can be checked first, since no type is at hand to put in for a generic one.
fn open_gate() -> TokenStream {
    quote! {
        type __Gate = ::ceed_dsl::__private::Gate<0>;
        type __Checked<T> = T;
    }
}

/// Whether a parameter is an `impl Trait`.
fn takes_opaque(signature: &syn::Signature) -> bool {
    let is_opaque = |input: &syn::FnArg| matches!(input, syn::FnArg::Typed(input) if named_types(&input.ty).iter().any(|ty| matches!(ty, syn::Type::ImplTrait(_))));
    signature.inputs.iter().any(is_opaque)
}

/// The gate of a function. rustc merges the errors of the body's copy with the plain function's.
fn function_gate(source: &syn::ItemFn, type_checks: TokenStream) -> TokenStream {
    if takes_opaque(&source.sig) {
        return open_gate();
    }
    let (inputs, output, body) = (source.sig.inputs.iter(), &source.sig.output, &source.block);
    gate(&source.sig.generics, quote!(#type_checks let _ = |#(#inputs),*| #output #body;))
}

/// Statements that compile only if a body can hold a `ty`.
fn check_value(ty: &syn::Type) -> TokenStream {
    let checks = named_types(ty).into_iter();
    checks.map(|ty| quote_spanned!(ty.span()=> ::ceed_dsl::__private::is_value::<#ty>();)).collect()
}

/// A block that has `inner` where the body's own items and the aliases of its helpers are visible.
///
/// Importing a function also imports the type that `#[qfunction]` gave its name. Where there is
/// none, the alias keeps its outer meaning, which explains the mistake.
fn body_scope(function: &Function, inner: TokenStream) -> TokenStream {
    let aliases: Vec<_> = function.helpers().map(|(i, path)| helper_alias(i, path)).collect();
    let paths = function.helpers().map(|(_, path)| {
        let (root, names) = (&path.leading_colon, path.segments.iter().map(|segment| &segment.ident));
        quote!(#root #(#names)::*)
    });
    let (own_items, checks) = (&function.items, shadowed::check_not_shadowed(function));
    quote!({
        #(#own_items)*
        #checks
        #(type #aliases = ::ceed_dsl::__private::PlainFunction;)*
        {
            #(use #paths as #aliases;)*
            #inner
        }
    })
}

/// An item that holds `items` in the [`body_scope`].
fn in_body_scope(function: &Function, items: TokenStream) -> TokenStream {
    let (quiet, block) = (quiet(), body_scope(function, items));
    quote!(#quiet const _: () = #block;)
}

/// A constant expression that is true if some helper on each path assigns its argument.
fn helpers_assign(function: &Function, pending: &Pending) -> TokenStream {
    let paths = pending.iter().map(|path| {
        let helpers = path.iter().map(|&(call, argument)| {
            let Callee::Helper(path) = &function.callees[call] else {
                return quote!(false);
            };
            let callee = helper_alias(call, path);
            quote!(::ceed_dsl::__private::assigns(#callee::ASSIGNS, #argument))
        });
        quote!((false #(|| #helpers)*))
    });
    quote!((true #(&& #paths)*))
}
