//! What lets bindings and parameters be given by name at run time, as from C.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::quiet;
use crate::check::header::text;
use crate::emit::generics;
use crate::emit::rust::hidden;

/// `FromMembers` for the struct `name` of an operator. Each member comes with its type, and whether it is a `#[param]`.
pub fn from_members(name: &Ident, source: &syn::ItemFn, members: &[(&Ident, &TokenStream, bool)]) -> TokenStream {
    let names: Vec<_> = members.iter().map(|&(name, ..)| name).collect();
    let bound: Vec<_> = (0..members.len()).map(|i| hidden(format_args!("member{i}"))).collect();
    let leaf = |inner: TokenStream, is_param| if is_param { quote!((#inner,)) } else { inner };
    let types = tree(&members.iter().map(|&(_, ty, is_param)| leaf(ty.clone(), is_param)).collect::<Vec<_>>());
    let pattern = tree(&members.iter().zip(&bound).map(|(member, it)| leaf(quote!(#it), member.2)).collect::<Vec<_>>());
    let doc = source.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let doc = doc.filter_map(|attribute| Some(&attribute.meta.require_name_value().ok()?.value));
    let (declared, sizes) = (generics::declared(&source.sig.generics), generics::names(&source.sig.generics));
    let (labels, quiet, texts) =
        (names.iter().map(|name| text(name)), quiet(), quote!(&'static [&'static ::core::primitive::str]));
    quote! {
        #quiet
        impl<#declared> ::ceed_dsl::__private::FromMembers<#types> for #name<#sizes> {
            const DOC: #texts = &[#(#doc),*];
            const NAMES: #texts = &[#(#labels),*];

            #[inline]
            fn from_members(#pattern: #types) -> Self {
                Self { #(#names: #bound),* }
            }

            #[inline]
            fn members_mut(&mut self) -> ::std::vec::Vec<&mut dyn ::core::any::Any> {
                ::std::vec![#(&mut self.#names),*]
            }
        }
    }
}

/// Nested pairs. They are balanced, since a chain of many would pass rustc's limit on recursion.
fn tree(leaves: &[TokenStream]) -> TokenStream {
    match leaves {
        [] => quote!(()),
        [leaf] => leaf.clone(),
        _ => {
            let (left, right) = leaves.split_at(leaves.len() / 2);
            let (left, right) = (tree(left), tree(right));
            quote!((#left, #right))
        }
    }
}

/// `ParamValue` for a struct or an enum with `#[derive(QValue)]`.
pub fn param_value(item: &syn::DeriveInput) -> TokenStream {
    let private = quote!(::ceed_dsl::__private);
    let [name, index, source] = ["name", "index", "source"].map(hidden);
    let mut types = Vec::new();
    let mut read = |path: TokenStream, prefix: String, fields: &syn::Fields| {
        let members = fields.members().map(|member| {
            let label = format!("{prefix}.{}", label(&member));
            quote!(#member: #private::ParamValue::read(&[#name, #label].concat(), #index, #source))
        });
        types.extend(fields.iter().map(|field| field.ty.clone()));
        quote!(#path { #(#members),* })
    };
    let body = match &item.data {
        syn::Data::Struct(data) => read(quote!(Self), String::new(), &data.fields),
        syn::Data::Enum(data) => {
            let labels = data.variants.iter().map(|variant| text(&variant.ident));
            let arms = data.variants.iter().enumerate().map(|(i, syn::Variant { ident, fields, .. })| {
                let pattern = if i + 1 == data.variants.len() { quote!(_) } else { quote!(#i) };
                let value = read(quote!(Self::#ident), format!(".{}", text(ident)), fields);
                quote!(#pattern => #value,)
            });
            quote!(match #source.variant(#name, #index, &[#(#labels),*]) { #(#arms)* })
        }
        syn::Data::Union(_) => return TokenStream::new(),
    };
    let (ident, quiet, (generics, arguments, bounds)) = (&item.ident, quiet(), item.generics.split_for_impl());
    let bounds = bounds.into_iter().flat_map(|clause| &clause.predicates);
    quote! {
        // With `for<…>`, a member that is no value is not reported a second time.
        #quiet
        impl #generics #private::ParamValue for #ident #arguments
        where
            #(#bounds,)*
            #(for<'__any> #types: #private::ParamValue,)*
        {
            #[inline]
            fn read(#name: &::core::primitive::str, #index: ::core::primitive::usize, #source: &dyn #private::ParamSource) -> Self {
                #body
            }
        }
    }
}

/// A member's name as the user wrote it, without `r#`.
pub fn label(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => text(name),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}
