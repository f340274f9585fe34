//! The part of `#[derive(QValue)]` that lets a struct or an enum be a field's value.

use proc_macro2::TokenStream;
use quote::quote;

use super::quiet;
use crate::check::header::text;
use crate::emit::names;
use crate::emit::rust::hidden;

/// Lays the members out one after another, if a field can hold each of them.
///
/// As in a kernel, an enum has the number of its variant, and then the members of all variants.
pub fn flat(item: &syn::DeriveInput) -> TokenStream {
    let variants: Vec<(Option<&syn::Ident>, &syn::Fields)> = match &item.data {
        syn::Data::Struct(data) if !data.fields.is_empty() => vec![(None, &data.fields)],
        syn::Data::Enum(data) => data.variants.iter().map(|variant| (Some(&variant.ident), &variant.fields)).collect(),
        _ => return TokenStream::new(),
    };
    let private = quote!(::ceed_dsl::__private);
    let (usize, f64, i32) =
        (quote!(::core::primitive::usize), quote!(::core::primitive::f64), quote!(::core::primitive::i32));
    let [start, real, put, path, all] = ["start", "real", "put", "path", "all"].map(hidden);
    let is_enum = matches!(item.data, syn::Data::Enum(_));

    // Those of all members so far.
    let (mut types, mut labels) =
        if is_enum { (vec![i32.clone()], vec!["variant".to_owned()]) } else { Default::default() };
    let (mut zeros, mut loads, mut saves) = (Vec::new(), Vec::new(), Vec::new());
    for (i, &(variant, fields)) in variants.iter().enumerate() {
        let (members, mut flats, mut places): (Vec<_>, _, _) = (fields.members().collect(), Vec::new(), Vec::new());
        for (member, syn::Field { ty, .. }) in members.iter().zip(fields) {
            places.push(quote!(#start #(+ <#types as #private::Flat>::LEN)*));
            flats.push(quote!(<#ty as #private::Flat>));
            types.push(quote!(#ty));
            let label = super::by_name::label(member);
            labels.push(variant.map_or(label.clone(), |variant| format!("{}.{label}", text(variant))));
        }
        let (name, number) = (variant.map_or(quote!(Self), |it| quote!(Self::#it)), variant.map(names::variant_number));
        let pattern = number.filter(|_| i + 1 < variants.len()).map_or(quote!(_), |number| quote!(#number));
        let bound: Vec<_> = (0..members.len()).map(|i| hidden(format_args!("member{i}"))).collect();
        let number = number.iter();
        zeros.push(quote!(#name { #(#members: #flats::ZERO,)* }));
        loads.push(quote!(#pattern => #name { #(#members: #flats::loaded(#places, #real),)* },));
        saves.push(quote!(#name { #(#members: #bound,)* } => {
            #(<#i32 as #private::Flat>::save(&#number, #start, #put);)*
            #(#flats::save(&#bound, #places, #put);)*
        }));
    }
    let (variant, clear) = match is_enum {
        true => (
            quote!(<#i32 as #private::Flat>::loaded(#start, #real)),
            quote!(for #all in 0..<Self as #private::Flat>::LEN { #put(#start + #all, 0.0); }),
        ),
        false => (quote!(()), quote!()),
    };
    let (name, quiet, (generics, arguments, bounds)) = (&item.ident, quiet(), item.generics.split_for_impl());
    let (bounds, zero) = (bounds.into_iter().flat_map(|clause| &clause.predicates), zeros.first());
    quote! {
        // With `for<…>`, a member that no field can hold is an error only where the type is used as one.
        #quiet
        impl #generics #private::Flat for #name #arguments
        where
            #(#bounds,)*
            for<'__any> Self: ::core::marker::Copy,
            #(for<'__any> #types: #private::Flat,)*
        {
            const EXTENTS: #private::Extents = #private::Extents::Record {
                len: <Self as #private::Flat>::LEN,
                is_real: true #(&& <#types as #private::Flat>::EXTENTS.is_real())*,
            };
            const LEN: #usize = 0 #(+ <#types as #private::Flat>::LEN)*;
            const ZERO: Self = #zero;

            #[inline(always)]
            fn load(&mut self, #start: #usize, #real: &impl ::core::ops::Fn(#usize) -> #f64) {
                *self = match #variant { #(#loads)* };
            }

            #[inline(always)]
            fn save(&self, #start: #usize, #put: &mut impl ::core::ops::FnMut(#usize, #f64)) {
                #clear
                match *self { #(#saves)* }
            }

            fn name_members(#path: &::core::primitive::str, #all: &mut #private::Members) {
                #(<#types as #private::Flat>::name_members(&[#path, #labels].join("."), #all);)*
            }
        }
    }
}
