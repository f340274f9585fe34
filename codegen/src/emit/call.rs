//! Writes calls as Rust, in such a way that rustc resolves each as it does in the plain function.
//!
//! `#[qfunction]` gives each method a hidden twin. That is looked up on a value of the receiver's plain type, and so
//! is found in the same `impl` block or trait as the method.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::rust::{Writer, hidden};
use crate::builtins::{Builtin, Spelling};
use crate::ir::{Callee, Expr, Function, all_statements};
use crate::lower::scalar;

/// The type that stands for the helper of call `i`.
pub fn helper_alias(i: usize, path: &syn::Path) -> Ident {
    Ident::new(&format!("__Callee{i}"), path.segments.last().map_or(Span::call_site(), |last| last.ident.span()))
}

/// The translation of an associated function. Where it is missing, rustc's error holds this name.
pub fn function_twin(name: &Ident, arity: usize) -> Ident {
    format_ident!("{}_of_{arity}_in_an_impl_marked_qfunction", name.unraw(), span = name.span())
}

/// What leads from a receiver to the [`function_twin`] of its method.
pub fn method_twin(name: &Ident, arity: usize) -> Ident {
    format_ident!("__{}_of_{arity}", name.unraw(), span = name.span())
}

/// The written generics, and the scalar after them.
fn with_scalar(generics: Option<&syn::AngleBracketedGenericArguments>) -> Option<TokenStream> {
    let generics = generics?.args.iter().filter(|arg| !matches!(arg, syn::GenericArgument::Lifetime(_)));
    Some(quote!(::<#(#generics,)* _>))
}

fn generics_of(path: &syn::Path) -> Option<TokenStream> {
    match &path.segments.last()?.arguments {
        syn::PathArguments::AngleBracketed(generics) => with_scalar(Some(generics)),
        _ => None,
    }
}

/// An argument that has been evaluated, or is a place.
struct Argument {
    tokens: TokenStream,
    is_place: bool,
}

impl Writer<'_> {
    fn declare(&mut self, name: impl std::fmt::Display, value: TokenStream) -> Ident {
        let name = hidden(name);
        // The index of a place that `+=` changes is written twice.
        self.declarations.insert(name.to_string(), quote!(let #name = #value;));
        name
    }

    fn declare_probe(&mut self, name: impl std::fmt::Display) -> Ident {
        let gate = hidden("gate");
        self.declare(name, quote!(#gate.probe()))
    }

    /// The variable that holds a helper's `enter`.
    pub fn helper(&mut self, callee: usize) -> TokenStream {
        let Callee::Helper(path) = &self.function.callees[callee] else {
            return TokenStream::new();
        };
        let (alias, generics, gate) = (helper_alias(callee, path), generics_of(path), hidden("gate"));
        let helper = quote_spanned!(alias.span()=> ::ceed_dsl::__private::Checked<{ ::ceed_dsl::__private::is_helper::<#alias>() }, #alias>);
        let enter = quote_spanned!(alias.span()=> #gate.pass(<#helper>::enter #generics));
        let name = self.declare(format_args!("callee{callee}"), enter);
        quote!(#name)
    }

    pub fn call(&mut self, callee: usize, arguments: &[Expr]) -> TokenStream {
        let mut first = Vec::new();
        let arguments = arguments.iter().map(|argument| match argument {
            Expr::Borrow(place) => Argument { tokens: self.place(place, &mut first), is_place: true },
            _ => {
                let value = Self::early(self.expr(argument), &mut first);
                Argument { tokens: quote!(#value), is_place: false }
            }
        });
        let arguments: Vec<_> = arguments.collect();
        let call = self.enter(callee, &arguments);
        quote!(({ #(#first)* #call }))
    }

    /// An operator or a method that the language has too. `operands` have been written as `tokens`.
    pub fn overloaded(
        &mut self,
        callee: usize,
        builtin: TokenStream,
        operands: &[Expr],
        tokens: Vec<TokenStream>,
        span: Span,
    ) -> TokenStream {
        if let Callee::Operator { assigns } = self.function.callees[callee] {
            let (gate, context) = (hidden("gate"), hidden("context"));
            let operate = quote_spanned!(span=> #gate.pass(::ceed_dsl::__private::operate));
            let site = self.declare(format_args!("callee{callee}"), operate);
            let builtin =
                if assigns { quote_spanned!(span=> ::ceed_dsl::__private::Assigning(#builtin)) } else { builtin };
            self.describers.insert(callee, quote!(&::ceed_dsl::__private::operator_describer(#site)));
            return quote!(#site(::ceed_dsl::__private::Entry::Run(#context, (#builtin, (#(#tokens,)*)))));
        }
        let (mut first, mut arguments, mut blank) = (Vec::new(), Vec::new(), None);
        for (operand, tokens) in operands.iter().zip(tokens) {
            match operand {
                Expr::Blank(probe) => blank = Some(*probe),
                _ => {
                    let value = Self::early(tokens, &mut first);
                    arguments.push(Argument { tokens: quote!(#value), is_place: false });
                }
            }
        }
        let call = self.enter(callee, &arguments);
        let call = quote!(({ #(#first)* #call }));
        blank.map_or(call.clone(), |probe| self.tie(probe, call))
    }

    /// Statements that end in the call. Every argument goes by reference, so that a `&mut` can be passed for a `&`.
    fn enter(&mut self, callee: usize, arguments: &[Argument]) -> TokenStream {
        let [context, program] = ["context", "program"].map(hidden);
        let entry = quote!(::ceed_dsl::__private::Entry);
        if let Callee::Parameter(span) = self.function.callees[callee] {
            return self.enter_closure(callee, arguments, span);
        }
        let (mut ties, mut passed, mut blanks, mut plain) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (i, Argument { tokens, is_place }) in arguments.iter().enumerate() {
            let (probe, name) =
                (self.declare_probe(format_args!("argument{callee}_{i}")), hidden(format_args!("passed{i}")));
            ties.push(match is_place {
                true => quote!(let #name = #probe.tie_mut(&mut #tokens);),
                false => quote!(let #name = &#probe.tie(#tokens);),
            });
            blanks.push(if *is_place { quote!(&mut #probe.blank()) } else { quote!(&#probe.blank()) });
            plain.push(quote!(#probe.plain()));
            passed.push(name);
        }
        let (function, span) = match &self.function.callees[callee] {
            Callee::Method(name, generics) => {
                let (receiver, name, generics) = (
                    hidden(format_args!("argument{callee}_0")),
                    method_twin(name, plain.len()),
                    with_scalar(generics.as_ref()),
                );
                let receiver = Ident::new(&receiver.to_string(), receiver.span().located_at(name.span()));
                (quote_spanned!(name.span()=> #receiver.plain().any_value().#name #generics), name.span())
            }
            Callee::Associated(path) => {
                let (mut path, generics) = (path.clone(), generics_of(&path.path));
                if let Some(last) = path.path.segments.last_mut() {
                    *last = function_twin(&last.ident, plain.len()).into();
                }
                (quote!(#path #generics), path.span())
            }
            _ => {
                let helper = self.helper(callee);
                self.describers
                    .insert(callee, quote!(&|#program| { #helper((#(#plain,)*), #entry::Describe(#program)); }));
                return quote!(#(#ties)* #helper((#(#plain,)*), #entry::Run(#context, (#(#passed,)*))));
            }
        };
        let (result, gate, scalar) =
            (self.declare_probe(format_args!("result{callee}")), hidden("gate"), hidden("scalar"));
        let call = |entry| quote_spanned!(span=> #result.tie(#function(#gate.pass((#(#plain,)*)), #entry)));
        let describe = call(quote!(#entry::describe(#scalar, #program, (#(#blanks,)*))));
        self.describers.insert(callee, quote!(&|#program| { #describe; }));
        let run = call(quote!(#entry::Run(#context, (#(#passed,)*))));
        quote!(#(#ties)* #run)
    }

    /// A closure takes its arguments as one tuple, from which those that it may change are copied back.
    fn enter_closure(&mut self, callee: usize, arguments: &[Argument], span: Span) -> TokenStream {
        let Some((Argument { tokens: closure, .. }, arguments)) = arguments.split_last() else {
            return TokenStream::new();
        };
        let [context, scalar, all, result] = ["context", "scalar", "arguments", "result"].map(hidden);
        let probe = self.declare_probe(format_args!("callee{callee}"));
        self.describers.insert(callee, quote!(&#probe.closure_describer(#scalar)));
        let values = arguments.iter().map(|argument| &argument.tokens);
        let changed = arguments.iter().enumerate().filter(|(_, argument)| argument.is_place);
        let changed = changed.map(|(i, Argument { tokens, .. })| {
            let i = syn::Index::from(i);
            quote!(#tokens = #all.#i;)
        });
        quote_spanned! {span=>
            let mut #all = (#(#values,)*);
            let #result = #probe.call(#context, &mut #all, &mut #closure);
            #(#changed)*
            #result
        }
    }
}

/// What rustc finds if no `#[qfunction]` has a twin for a call: the language's own method, or else an error.
///
/// A method that takes `&mut self` is tried last. A function is there for the language's own types alone.
pub fn fallbacks(function: &Function) -> TokenStream {
    let mut calls = Vec::new();
    for body in function.closures.iter().map(|closure| &closure.body).chain([&function.body]) {
        all_statements(body).into_iter().flat_map(|s| s.expressions()).for_each(|expr| find_calls(expr, &mut calls));
    }
    let (real, private) = (scalar(), quote!(::ceed_dsl::__private));
    let (mut methods, mut functions) = (BTreeMap::new(), BTreeMap::new());
    for (callee, arity, builtin) in calls {
        let native = builtin.map(|builtin| {
            let name = format_ident!("{}", builtin.name);
            match builtin.spelling {
                Spelling::Make(_) => quote!(#private::Making<#private::builtin::#name, #private::Lifted<Self, #real>>),
                _ => quote!(#private::builtin::#name),
            }
        });
        let native = native.map(|builtin| {
            let (all, entry) = (quote!(__Arguments), hidden("entry"));
            let generics = quote!(<__Plain, #all: #private::Native<#builtin>, #real: #private::Real>);
            (
                generics,
                quote!(_: __Plain, #entry: #private::Entry<'_, #real, #all>),
                quote!(-> #all::Output { #entry.native::<#builtin>() }),
            )
        });
        match (&function.callees[callee], native) {
            (Callee::Method(name, _), Some((generics, parameters, rest))) => {
                let name = method_twin(name, arity);
                methods.insert(
                    name.to_string(),
                    quote!(#[inline(always)] fn #name #generics(&mut self, #parameters) #rest),
                );
            }
            (Callee::Method(name, _), None) => {
                let name = method_twin(name, arity);
                let unknown = quote!(fn #name<__Plain, __Entry, __Result>(&mut self, _: __Plain, _: __Entry) -> __Result where Self: #private::HasMarkedMethod { ::core::unreachable!() });
                methods.entry(name.to_string()).or_insert(unknown);
            }
            (Callee::Associated(path), Some((generics, parameters, rest))) => {
                let name = path.path.segments.last().map(|last| function_twin(&last.ident, arity));
                functions
                    .insert(quote!(#name).to_string(), quote!(#[inline(always)] fn #name #generics(#parameters) #rest));
            }
            _ => {}
        }
    }
    let (methods, functions): (Vec<_>, Vec<_>) = (methods.into_values().collect(), functions.into_values().collect());
    let methods = (!methods.is_empty()).then(|| {
        quote! {
            use #private::methods::*;
            trait __Methods { #(#methods)* }
            impl<__Any> __Methods for __Any {}
        }
    });
    let functions = (!functions.is_empty()).then(|| {
        quote! {
            trait __Functions: ::ceed_dsl::QValue { #(#functions)* }
            impl<__Any: ::ceed_dsl::QValue<Lifted<::core::primitive::f64> = __Any>> __Functions for __Any {}
        }
    });
    quote!(#methods #functions)
}

/// Each call, with its number of arguments and the builtin that it may be.
fn find_calls(expr: &Expr, calls: &mut Vec<(usize, usize, Option<Builtin>)>) {
    match expr {
        Expr::Call(callee, arguments) => calls.push((*callee, arguments.len(), None)),
        Expr::Overloaded(callee, applied) => {
            if let Expr::Apply { builtin, operands, .. } = &**applied {
                let arity = operands.iter().filter(|operand| matches!(operand, Expr::Argument(_))).count();
                calls.push((*callee, arity, Some(*builtin)));
            }
        }
        _ => {}
    }
    expr.children().into_iter().for_each(|child| find_calls(child, calls));
}
