//! `#[qfunction]`

use proc_macro2::TokenStream;
use quote::quote;

use super::{failure, helpers_assign, in_body_scope, parse_function, plain, quiet};
use crate::check::assigned::at_returns;
use crate::check::header::text;
use crate::emit::{hip, names, rust};
use crate::errors::Errors;
use crate::lower::lower;

/// Expands `#[qfunction(options)] item`.
///
/// The translation lives in a hidden struct with the function's name, so `use` brings both.
pub fn qfunction(options: TokenStream, item: TokenStream) -> TokenStream {
    let source = match parse_function(item, "qfunction") {
        Ok(source) => source,
        Err(report) => return report,
    };
    let mut errors = Errors::default();
    if !options.is_empty() {
        errors.at(options, "`#[qfunction]` takes no arguments");
    }
    let function = lower(&source, &mut errors);
    let name = source.sig.ident.clone();
    if errors.count() > 0 {
        return failure(source, &name, errors);
    }

    let enter = rust::enter(
        &function,
        &source,
        &names::legal(&text(&name)),
        &hip::helper(&function),
    );
    let assigns = (0..function.parameter_count).map(|parameter| {
        let pending = at_returns(&function, parameter)
            .into_iter()
            .flat_map(|(_, pending)| pending);
        helpers_assign(&function, &pending.collect())
    });
    let callees = (0..function.callees.len()).map(|i| rust::callee(&function, i));
    let translation = in_body_scope(
        &function,
        quote! {
            impl ::ceed_dsl::__private::Helper for #name {
                type Item = Self;
            }

            impl #name {
                // Naming every callee makes mutual recursion a cycle that rustc reports.
                pub const ASSIGNS: &'static [::core::primitive::bool] = {
                    #(let _ = #callees::ASSIGNS;)*
                    &[#(#assigns),*]
                };

                #enter
            }

            const _: &[::core::primitive::bool] = #name::ASSIGNS;
        },
    );
    let (plain, quiet, visibility) = (plain(&source), quiet(), &source.vis);
    quote! {
        #plain

        #[doc(hidden)]
        #quiet
        #visibility struct #name {}

        #translation
    }
}
