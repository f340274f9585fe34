//! `#[qfunction]`

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;

use super::{
    check_value, derivative, failure, function_gate, helpers_assign, in_body_scope, methods, parse_function, plain,
    quiet,
};
use crate::check::assigned::at_returns;
use crate::check::header::text;
use crate::emit::enter::{self, Signature, helper_alias};
use crate::emit::names;
use crate::errors::Errors;
use crate::ir::Function;
use crate::lower::lower;

/// Expands `#[qfunction(options)] item`.
///
/// The translation lives in a hidden struct with the function's name, so `use` brings both.
pub fn qfunction(options: TokenStream, item: TokenStream) -> TokenStream {
    if let Some(expansion) = methods::expand(&options, &item) {
        return expansion;
    }
    let source = match parse_function(item, "qfunction", "a function with a body, an `impl` block or a trait") {
        Ok(source) => source,
        Err(report) => return report,
    };
    let mut errors = Errors::default();
    if options.is_empty() {
        return helper(source, errors);
    }
    let Ok(path) = derivative::parse.parse2(options.clone()) else {
        errors.at(options, "the one argument that `#[qfunction]` takes is `derivative = another_helper`");
        return helper(source, errors);
    };
    // Mistakes in the function itself are reported once, from the function as it was written.
    lower(&source, &mut errors);
    let [value, outer] = derivative::split(&source, &path, &mut errors);
    if errors.count() > 0 {
        let name = source.sig.ident.clone();
        return failure(source, &name, errors);
    }
    [value, outer].map(|source| helper(source, Errors::default())).into_iter().collect()
}

fn helper(source: syn::ItemFn, mut errors: Errors) -> TokenStream {
    let function = lower(&source, &mut errors);
    let name = source.sig.ident.clone();
    if errors.count() > 0 {
        return failure(source, &name, errors);
    }

    let (translation, plain, quiet, visibility) =
        (translation(&function, &source), plain(&source), quiet(), &source.vis);
    quote! {
        #plain

        #[doc(hidden)]
        #quiet
        #visibility struct #name {}

        #translation
    }
}

/// Makes the type with the function's name stand for it as a helper.
pub(super) fn translation(function: &Function, source: &syn::ItemFn) -> TokenStream {
    let name = &source.sig.ident;
    let signature = Signature::new(&source.sig, true).named(&quote::format_ident!("enter"));
    let (inline, body) = (enter::inline(), enter::helper_body(function, &names::legal(&text(name))));
    let assigns = (0..function.parameter_count).map(|parameter| {
        let pending = at_returns(function, parameter).into_iter().flat_map(|(_, pending)| pending);
        helpers_assign(function, &pending.collect())
    });
    // Naming every callee makes mutual recursion a cycle, which rustc reports with this name.
    let callees = function.helpers().map(|(i, path)| helper_alias(i, path));
    let callees = callees.map(|callee| quote_spanned!(callee.span()=> #callee::RECURSION_IS_NOT_POSSIBLE_IN_A_KERNEL;));
    let recursion =
        quote_spanned!(name.span()=> pub const RECURSION_IS_NOT_POSSIBLE_IN_A_KERNEL: () = { #(#callees)* };);
    let gate = function_gate(source, signature_types(&source.sig).map(check_value).collect());
    in_body_scope(
        function,
        quote! {
            #gate

            impl ::ceed_dsl::__private::Helper for #name {}

            #[doc(hidden)]
            impl #name {
                #recursion
                pub const ASSIGNS: &'static [::core::primitive::bool] = {
                    Self::RECURSION_IS_NOT_POSSIBLE_IN_A_KERNEL;
                    &[#(#assigns),*]
                };

                #inline
                pub #signature { #body }
            }

            const _: () = #name::RECURSION_IS_NOT_POSSIBLE_IN_A_KERNEL;
        },
    )
}

fn signature_types(signature: &syn::Signature) -> impl Iterator<Item = &syn::Type> {
    let inputs = signature.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(input) => Some(&*input.ty),
        syn::FnArg::Receiver(_) => None,
    });
    inputs.chain(match &signature.output {
        syn::ReturnType::Type(_, result) => Some(&**result),
        syn::ReturnType::Default => None,
    })
}
