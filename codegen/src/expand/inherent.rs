//! Refuses a marked trait for a type that has a function of its own with the name of one of the trait's.
//!
//! Plain Rust would call that one. An operator looks for a twin, and would find the trait's. No call can tell the two apart,
//! so the `impl` block is checked. It learns the names, those of default methods too, from a macro with the trait's name.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::{any_sizes, quiet, takes_opaque};
use crate::emit::generics;
use crate::lower::ungrouped;

/// The macro that goes with a trait. Its first rule is for a type with no type parameters, and its second for any other.
pub fn checker(definition: &syn::ItemTrait) -> TokenStream {
    let private = quote!(::ceed_dsl::__private);
    let functions = definition.items.iter().filter_map(|item| match item {
        syn::TraitItem::Fn(function) => Some(function),
        _ => None,
    });
    let (mut names, mut by_name, mut by_identity) = (Vec::new(), Vec::new(), Vec::new());
    for function in functions.filter(|function| !function.attrs.iter().any(|it| it.path().is_ident("cfg"))) {
        let name = &function.sig.ident;
        names.push(name);
        by_name.push(quote_spanned! {name.span()=>
            ::ceed_dsl::__private::is_unhidden((<<Marker<$($size,)*> as Named>::Type>::#name, ::ceed_dsl::__private::Unshadowed));
        });
        let sizes = any_sizes(&function.sig.generics);
        by_identity.extend(can_be_named(&function.sig).then(|| {
            quote_spanned! {name.span()=>
                ::ceed_dsl::__private::is_unhidden((<$ty>::#name::<#sizes>, <$ty as $marked>::#name::<#sizes>));
            }
        }));
    }
    // An exported macro needs a name that no other in its crate has.
    let mut hasher = DefaultHasher::new();
    format!("{:?} {:?}", Span::call_site(), definition.ident.span()).hash(&mut hasher);
    let (name, visibility, quiet) = (&definition.ident, &definition.vis, quiet());
    let unique = format_ident!("__functions_of_{}_{:x}", name.unraw(), hasher.finish());
    let export = matches!(visibility, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #quiet
        #[allow(non_local_definitions)]
        #[doc(hidden)]
        #export
        macro_rules! #unique {
            ([$(const $size:ident: $Size:ty),*] $ty:ty) => {
                // No other trait is in scope here, so only a function of the type's own comes before these constants.
                #[no_implicit_prelude]
                mod __apart {
                    pub(super) struct Marker<$(const $size: $Size),*>;
                    pub(super) trait Named { type Type; }
                    trait LastResort { #(const #names: #private::Unshadowed = #private::Unshadowed;)* }
                    impl<T> LastResort for T {}
                    fn confirm<$(const $size: $Size),*>() { #(#by_name)* }
                }
                impl<$(const $size: $Size),*> __apart::Named for __apart::Marker<$($size,)*> { type Type = $ty; }
            };
            ($marked:path, $ty:ty) => { #(#by_identity)* };
        }

        #quiet
        #[doc(hidden)]
        #visibility use #unique as #name;
    }
}

/// Whether the function can be named with no types to put in, and no bounds to prove.
fn can_be_named(signature: &syn::Signature) -> bool {
    let generics = &signature.generics;
    generics.type_params().next().is_none() && generics.where_clause.is_none() && !takes_opaque(signature)
}

/// An item that compiles only if the block's type hides none of the functions of the trait `marked`.
pub fn check(block: &syn::ItemImpl, marked: &syn::Path) -> TokenStream {
    let (ty, quiet, generics) = (&block.self_ty, quiet(), &block.generics);
    let (root, names) = (&marked.leading_colon, marked.segments.iter().map(|segment| &segment.ident));
    let checker = quote!(#root #(#names)::*);
    if generics.params.len() == generics.const_params().count() && generics.where_clause.is_none() {
        let sizes = generics.const_params().map(|syn::ConstParam { ident, ty, .. }| quote!(const #ident: #ty));
        return quote!(#quiet const _: () = { #checker! { [#(#sizes),*] #ty } };);
    }
    // Such a type has bounds that cannot be named apart from their traits. A bare parameter has no functions of its own.
    let is_parameter = |path: &syn::Path| generics.type_params().any(|parameter| path.is_ident(&parameter.ident));
    if matches!(ungrouped(ty), syn::Type::Path(ty) if is_parameter(&ty.path)) {
        return TokenStream::new();
    }
    let (parameters, _, clause) = generics.split_for_impl();
    let (declared, names) = (generics::unbounded(generics), generics::names(generics));
    quote! {
        #quiet
        const _: () = {
            trait __Unhidden<#declared> { fn confirm(); }
            impl #parameters __Unhidden<#names> for #ty #clause { fn confirm() { #checker! { #marked, #ty } } }
        };
    }
}
