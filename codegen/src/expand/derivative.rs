//! `#[qfunction(derivative = …)]`, as two ordinary helpers.

use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use crate::emit::generics;
use crate::errors::Errors;
use crate::lower::ungrouped;

/// The function under a hidden name, and one in its place that takes its result from there and its
/// tangents from `derivative(arguments…, result, tangents…)`.
///
/// It fills one slot after another, so `derivative` is itself differentiated in the earlier ones.
pub(super) fn split(source: &syn::ItemFn, derivative: &syn::Path, errors: &mut Errors) -> [syn::ItemFn; 2] {
    let mut value = source.clone();
    value.sig.ident = format_ident!("value_of_{}", source.sig.ident.unraw());
    value.vis = syn::Visibility::Inherited;
    value.attrs.retain(|attribute| !attribute.path().is_ident("doc"));

    let mut outer = source.clone();
    let private = quote!(::ceed_dsl::__private);
    let slot = format_ident!("slot_of_{}", source.sig.ident.unraw());
    let (mut values, mut earlier, mut tangents, mut varies) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (position, input) in outer.sig.inputs.iter_mut().enumerate() {
        let syn::FnArg::Typed(input) = input else {
            continue;
        };
        let name = match &*input.pat {
            syn::Pat::Ident(binding) => binding.ident.clone(),
            _ => format_ident!("argument{position}"),
        };
        *input.pat = syn::parse_quote!(#name);
        let (borrow, read) = match ungrouped(&input.ty) {
            syn::Type::Reference(reference) => {
                if reference.mutability.is_some() {
                    errors.at(
                        &input.ty,
                        "a helper with a `derivative` cannot take `&mut`; return the new value, in a tuple if need be",
                    );
                }
                (quote!(&), quote!(*#name))
            }
            _ => (quote!(), quote!(#name)),
        };
        values.push(quote!(#borrow ::ceed_dsl::detach(#read)));
        earlier.push(quote!(#borrow #private::__before(#read, #slot)));
        tangents.push(quote!(#borrow #private::__tangent_of(#read, #slot)));
        varies.push(quote!(#private::__has_tangent(#read, #slot)));
    }
    if varies.is_empty() {
        errors.at(derivative, "a helper with no arguments has no derivative; leave it out");
        varies.push(quote!(false));
    }
    let sizes = generics::names(&source.sig.generics);
    let (sizes, hidden) = (quote!(::<#sizes>), &value.sig.ident);
    let result = format_ident!("result_of_{}", source.sig.ident.unraw());
    earlier.push(quote_spanned!(derivative.span()=> #private::__before(#result, #slot)));
    let tangent = quote_spanned!(derivative.span()=> #derivative #sizes(#(#earlier,)* #(#tangents),*));
    *outer.block = syn::parse_quote!({
        let mut #result = #hidden #sizes(#(#values),*);
        for #slot in 0..#private::__num_slots(0.0) {
            if #(#varies)||* {
                #result = #private::__with_tangent(#result, #tangent, #slot);
            }
        }
        #result
    });
    [value, outer]
}

/// The path in `derivative = path`.
pub(super) fn parse(input: syn::parse::ParseStream) -> syn::Result<syn::Path> {
    let key: syn::Ident = input.parse()?;
    if key != "derivative" {
        return Err(input.error("another key"));
    }
    input.parse::<syn::Token![=]>()?;
    let path = input.call(syn::Path::parse_mod_style)?;
    input.parse::<Option<syn::Token![,]>>()?;
    Ok(path)
}
