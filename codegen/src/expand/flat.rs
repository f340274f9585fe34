//! The part of `#[derive(QValue)]` that lets a struct be a field's value.

use proc_macro2::TokenStream;
use quote::quote;

use super::quiet;
use crate::check::header::text;
use crate::emit::rust::hidden;

/// Lays a struct's members out one after another, if a field can hold each of them.
pub fn flat_struct(item: &syn::DeriveInput) -> TokenStream {
    let syn::Data::Struct(syn::DataStruct { fields, .. }) = &item.data else {
        return TokenStream::new();
    };
    if fields.is_empty() {
        return TokenStream::new();
    }
    let private = quote!(::ceed_dsl::__private);
    let (name, quiet, (generics, arguments, bounds)) = (&item.ident, quiet(), item.generics.split_for_impl());
    let bounds = bounds.into_iter().flat_map(|clause| &clause.predicates);
    let (types, members): (Vec<_>, Vec<_>) =
        (fields.iter().map(|field| &field.ty).collect(), fields.members().collect());
    let flats: Vec<_> = types.iter().map(|ty| quote!(<#ty as #private::Flat>)).collect();
    let labels = members.iter().map(|member| match member {
        syn::Member::Named(name) => text(name),
        syn::Member::Unnamed(position) => position.index.to_string(),
    });
    let [start, real, put, member, path, all] = ["start", "real", "put", "member", "path", "all"].map(hidden);
    let (usize, f64) = (quote!(::core::primitive::usize), quote!(::core::primitive::f64));
    quote! {
        // With `for<…>`, a member that no field can hold is an error only where the struct is used as one.
        #quiet
        impl #generics #private::Flat for #name #arguments
        where
            #(#bounds,)*
            for<'__any> Self: ::core::marker::Copy,
            #(for<'__any> #types: #private::Flat,)*
        {
            const EXTENTS: #private::Extents = #private::Extents::Record {
                len: <Self as #private::Flat>::LEN,
                is_real: true #(&& #flats::EXTENTS.is_real())*,
            };
            const LEN: #usize = 0 #(+ #flats::LEN)*;
            const ZERO: Self = Self { #(#members: #flats::ZERO,)* };

            #[inline(always)]
            fn load(&mut self, mut #start: #usize, #real: &impl ::core::ops::Fn(#usize) -> #f64) {
                #(
                    let mut #member = #flats::ZERO;
                    #flats::load(&mut #member, #start, #real);
                    self.#members = #member;
                    #start += #flats::LEN;
                )*
            }

            #[inline(always)]
            fn save(&self, mut #start: #usize, #put: &mut impl ::core::ops::FnMut(#usize, #f64)) {
                #(
                    #flats::save(&{ self.#members }, #start, #put);
                    #start += #flats::LEN;
                )*
            }

            fn name_members(#path: &::core::primitive::str, #all: &mut #private::Members) {
                #(#flats::name_members(&[#path, #labels].join("."), #all);)*
            }
        }
    }
}
