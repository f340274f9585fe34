//! The plain form of a function that differentiates a closure. Rust cannot do that, so it runs the translation over `f64`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse_quote;

use super::{body_scope, open_gate, quiet};
use crate::emit::enter;
use crate::emit::rust::hidden;
use crate::errors::Errors;
use crate::ir::{Expr, Function, any_statement};
use crate::lower::{Owner, ParameterType, lower_in, parameter_type, ungrouped};

/// A function of the user's with such a name gives the same results when it is translated.
const NAMES: [&str; 3] = ["gradient", "local_solve", "try_local_solve"];

/// The function, `impl` block or trait, with such bodies replaced.
pub fn translated(item: TokenStream) -> TokenStream {
    let Some(mut parsed) = has_name(item.clone()).then(|| syn::parse2(item.clone()).ok()).flatten() else {
        return item;
    };
    let owner = |generics| Some(Owner { generics, is_inherent: false, assigns: false });
    match &mut parsed {
        syn::Item::Fn(function) => translate(None, &mut function.sig, &mut function.block),
        syn::Item::Impl(block) => {
            for item in &mut block.items {
                if let syn::ImplItem::Fn(function) = item {
                    translate(owner(&block.generics), &mut function.sig, &mut function.block);
                }
            }
        }
        syn::Item::Trait(definition) => {
            for item in &mut definition.items {
                if let syn::TraitItem::Fn(syn::TraitItemFn { sig, default: Some(block), .. }) = item {
                    translate(owner(&definition.generics), sig, block);
                }
            }
        }
        _ => {}
    }
    parsed.into_token_stream()
}

fn has_name(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_name(group.stream()),
        TokenTree::Ident(word) => NAMES.iter().any(|name| word == name),
        _ => false,
    })
}

fn differentiates(function: &Function) -> bool {
    let names_helper = |s: &crate::ir::Stmt| s.expressions().iter().any(|e| e.any(&|e| matches!(e, Expr::Helper(_))));
    let mut helpers = function.helpers().filter_map(|(_, path)| path.segments.last());
    helpers.any(|last| NAMES.iter().any(|name| last.ident == name))
        && (!function.closures.is_empty() || any_statement(&function.body, &names_helper))
}

fn translate(owner: Option<Owner>, signature: &mut syn::Signature, block: &mut syn::Block) {
    if !has_name(block.to_token_stream()) {
        return;
    }
    // The mistakes are reported where the function is translated for operators.
    let mut errors = Errors::default();
    let Ok(source) = syn::parse2::<syn::ItemFn>(quote!(#signature #block)) else {
        return;
    };
    let function = lower_in(owner, &source, &mut errors);
    if errors.count() > 0 || !differentiates(&function) {
        return;
    }

    let (value, private) = (quote!(::ceed_dsl::QValue), quote!(::ceed_dsl::__private));
    let (mut before, mut arguments, mut after, mut patterns) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let (place, is_mutable) = match input {
            syn::FnArg::Receiver(syn::Receiver { self_token, kind, .. }) => match kind {
                syn::ReceiverKind::Reference(_, _, mutability) => (quote!(*#self_token), mutability.is_some()),
                _ => (quote!(#self_token), false),
            },
            syn::FnArg::Typed(input) => {
                let (ty, is_mutable) = parameter_type(&input.ty, &source.sig.generics);
                if let ParameterType::Closure(..) = ty {
                    let advice = "move the `gradient` or the local solve into a helper of its own";
                    let message = format!("a function that takes a closure cannot differentiate one; {advice}");
                    let error = syn::Error::new_spanned(&input.ty, message).into_compile_error();
                    return block.stmts.insert(0, parse_quote!(#error;));
                }
                let mut name = hidden(format_args!("given{position}"));
                match &*input.pat {
                    syn::Pat::Ident(syn::PatIdent { by_ref: None, ident, .. }) => name = ident.clone(),
                    pattern => {
                        patterns.push(quote!(let #pattern = #name;));
                        *input.pat = parse_quote!(#name);
                    }
                }
                let is_reference = matches!(ungrouped(&input.ty), syn::Type::Reference(_));
                (if is_reference { quote!(*#name) } else { quote!(#name) }, is_mutable)
            }
        };
        let lifted = hidden(format_args!("lifted{position}"));
        before.push(quote!(let mut #lifted = #value::lift::<::core::primitive::f64>(&#place);));
        arguments.push(if is_mutable { quote!(&mut #lifted) } else { quote!(&#lifted) });
        after.extend(is_mutable.then(|| quote!(#place = #private::lowered(&#lifted);)));
    }
    let ([entry, result], gate, body) =
        (["entry", "result"].map(hidden), open_gate(), enter::helper_body(&function, "plain"));
    let run = body_scope(&function, quote!(#gate #private::run_plainly((#(#arguments,)*), |#entry| { #body })));
    let (quiet, output) = (quiet(), &signature.output);
    // The body as it was written is never run. It gets rustc's errors and warnings.
    *block = parse_quote!({
        #quiet
        let #result = {
            #(#before)*
            let #result = #run;
            #(#after)*
            #private::lowered(&#result)
        };
        let _ = || #output { #(#patterns)* #[allow(unused_braces)] #block };
        #result
    });
}
