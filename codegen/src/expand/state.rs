//! A `state` as a `data` field with its old values, and a `store` that starts from them.

use syn::parse_quote;

use crate::check::header::Header;
use crate::check::parameters::{Kind, Parameter};
use crate::emit::rust::hidden;
use crate::errors::Errors;
use crate::signature::Argument;

/// The function with one more parameter for each state, which it first copies to the one that the user wrote.
pub fn with_old_values(
    source: &syn::ItemFn,
    header: &Header,
    parameters: &mut Vec<Parameter>,
    errors: &mut Errors,
) -> syn::ItemFn {
    let (mut extended, mut added) = (source.clone(), Vec::new());
    for Parameter { position, ty, kind } in parameters.iter() {
        let Kind::Argument(argument) = kind else {
            continue;
        };
        let (Some(field), Some(syn::FnArg::Typed(input))) =
            (argument.field.and_then(|field| header.old_values_of(field)), source.sig.inputs.iter().nth(*position))
        else {
            continue;
        };
        let (syn::Pat::Ident(syn::PatIdent { ident: new, .. }), true) =
            (&*input.pat, crate::lower::split_mutable(&input.ty).1)
        else {
            if errors.count() == 0 {
                errors.at(&input.pat, "a `state` is changed in place, so its parameter needs a name");
            }
            continue;
        };
        let old = hidden(format_args!("old{position}"));
        let argument = Argument { name: format!("old_{}", argument.name), field: Some(field), ..argument.clone() };
        added.push(Parameter { position: extended.sig.inputs.len(), ty: ty.clone(), kind: Kind::Argument(argument) });
        extended.sig.inputs.push(parse_quote!(#old: #ty));
        extended.block.stmts.insert(0, parse_quote!(*#new = #old;));
    }
    parameters.append(&mut added);
    extended
}
