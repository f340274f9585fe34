//! Writes a body as Rust that is generic over its scalar.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use super::{enter, unrolling};
use crate::builtins::Spelling;
use crate::ir::{ConstantKind, Expr, Function, Label, LocalId, ProbeId, Stmt, Storage};
use crate::template::Bound;

/// A local variable of the generated code, which nothing of the user's can name.
pub fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

pub(super) fn variable(local: usize) -> Ident {
    hidden(format_args!("local{local}"))
}

fn lifetime(label: Label) -> syn::Lifetime {
    syn::Lifetime::new(&format!("'exit{label}"), Span::mixed_site())
}

/// Writes one function or closure.
pub(super) struct Writer<'a> {
    pub function: &'a Function,
    pub used: HashSet<ProbeId>,
    /// The variables that its calls need, and that are set before anything runs.
    pub declarations: BTreeMap<String, TokenStream>,
    /// For each of its calls, what describes the callee.
    pub describers: BTreeMap<usize, TokenStream>,
    /// The loops around this place whose bodies are closures, with their counters.
    unrolled: Vec<(Label, LocalId)>,
}

impl<'a> Writer<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self {
            function,
            used: HashSet::new(),
            declarations: BTreeMap::new(),
            describers: BTreeMap::new(),
            unrolled: Vec::new(),
        }
    }

    pub fn probe(&mut self, probe: ProbeId) -> Ident {
        self.used.insert(probe);
        hidden(format_args!("type{probe}"))
    }

    pub fn block(&mut self, block: &[Stmt]) -> TokenStream {
        block.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt) -> TokenStream {
        let context = hidden("context");
        match statement {
            Stmt::Let(local, value) => {
                let (name, probe, value) =
                    (variable(*local), self.probe(self.function.locals[*local].probe), self.expr(value));
                quote!(let mut #name = #probe.tie(#value);)
            }
            Stmt::Alias(local, place) => {
                let (name, probe) = (variable(*local), self.probe(self.function.locals[*local].probe));
                let mut indices = Vec::new();
                let place = self.place(place, &mut indices);
                quote!(#(#indices)* let #name = #probe.tie_mut(&mut #place);)
            }
            Stmt::Assign(place, value) => {
                let mut indices = Vec::new();
                let (value, place) = (self.expr(value), self.place(place, &mut indices));
                quote!(#(#indices)* #place = #value;)
            }
            Stmt::Evaluate(value) => {
                let value = self.expr(value);
                quote!(let _ = #value;)
            }
            Stmt::If(condition, yes, no) => {
                let (condition, yes, no) = (self.expr(condition), self.block(yes), self.block(no));
                quote!(if (#condition) { #yes } else { #no })
            }
            Stmt::For { label, counter, range, bound, body } => {
                self.counted_loop(*label, *counter, range, *bound, body)
            }
            Stmt::Loop(label, condition, body) => {
                let condition = condition.as_ref().map(|condition| self.expr(condition)).into_iter();
                let (label, body) = (lifetime(*label), self.block(body));
                quote!(#label: while !#context.has_fault() #(&& (#condition))* { #body })
            }
            Stmt::Block(label, body) => {
                let (label, body) = (lifetime(*label), self.block(body));
                quote!(#label: { #body })
            }
            Stmt::Break(label) => {
                let label = lifetime(*label);
                quote!(break #label;)
            }
            Stmt::Continue(label) if self.unrolled.last().is_some_and(|inner| inner.0 == *label) => quote!(return;),
            Stmt::Continue(label) => {
                let label = lifetime(*label);
                quote!(continue #label;)
            }
            Stmt::Return(value, _) => {
                let (gate, value) = (hidden("gate"), self.expr(value));
                quote!(return #gate.pass(#value);)
            }
            Stmt::Fail(assertion) => {
                let assertion = enter::assertion(&self.function.assertions[*assertion]);
                quote!(#context.fail(#assertion);)
            }
            Stmt::Confirm(value) => {
                let value = self.expr(value);
                quote!(if false { let _ = #value; })
            }
            Stmt::Literal(ty, path, fields) => {
                let (ty, (fields, types)): (_, (Vec<_>, Vec<_>)) =
                    (self.probe(*ty), fields.iter().map(|(field, ty)| (field, self.probe(*ty))).unzip());
                quote!(if false { #ty.plain().tie(#path { #(#fields: #types.plain().any_value()),* }); })
            }
            Stmt::Define(closure, local) => {
                let (probe, scalar) = (self.probe(self.function.locals[*local].probe), hidden("scalar"));
                let closure = enter::closure(self.function, &self.function.closures[*closure]);
                quote!(#probe.define(#scalar, #closure);)
            }
        }
    }

    fn counted_loop(
        &mut self,
        label: Label,
        counter: LocalId,
        range: &[Expr; 2],
        bound: Bound,
        body: &[Stmt],
    ) -> TokenStream {
        let (context, name, probe) =
            (hidden("context"), variable(counter), self.probe(self.function.locals[counter].probe));
        let (start, end) = (self.expr(&range[0]), self.expr(&range[1]));
        let most = unrolling::most_steps(label, bound, body);
        let Some(most) = most.filter(|_| unrolling::is_natural(&range[0], &self.unrolled)) else {
            let guard = (bound == Bound::Unknown).then(|| quote!(if #context.has_fault() { break; }));
            let (label, body) = (lifetime(label), self.block(body));
            return quote!(#label: for #name in #probe.range(#start, #end) { #guard #body });
        };
        self.unrolled.push((label, counter));
        let (inline, body) = (enter::inline(), self.block(body));
        self.unrolled.pop();
        // With this span the closure captures members one by one, whatever the user's edition.
        let step = quote_spanned!(Span::mixed_site()=> #inline |#name| { #body });
        let (method, bound) = match bound {
            Bound::Length(array) => (quote!(repeat_over), self.probe(array).into_token_stream()),
            Bound::Constant(constant) if self.function.constants[constant].kind == ConstantKind::Item => {
                let path = &self.function.constants[constant].path;
                (quote!(repeat), quote!(const { #path as ::core::primitive::usize }))
            }
            Bound::Literal(steps) => (quote!(repeat), quote!(#steps)),
            _ => (quote!(repeat), quote!(::core::primitive::usize::MAX)),
        };
        quote!(#context.#method(#probe.range(#start, #end), #bound, #most, #step);)
    }

    /// Evaluates `value` among `first`, before anything is borrowed.
    pub fn early(value: TokenStream, first: &mut Vec<TokenStream>) -> Ident {
        let name = hidden(format_args!("early{}", first.len()));
        first.push(quote!(let #name = #value;));
        name
    }

    /// A place that can be written.
    pub fn place(&mut self, place: &Expr, first: &mut Vec<TokenStream>) -> TokenStream {
        match place {
            Expr::Member(whole, member) => {
                let whole = self.place(whole, first);
                quote!((#whole).#member)
            }
            Expr::Index { probe, array, index, span } => {
                let (probe, context) = (self.probe(*probe), hidden("context"));
                let (array, index) = (self.place(array, first), Self::early(self.expr(index), first));
                quote_spanned!(*span=> (*#probe.at_mut(#context, &mut #array, #index)))
            }
            _ => self.expr(place),
        }
    }

    fn list(&mut self, exprs: &[Expr]) -> Vec<TokenStream> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn tie(&mut self, probe: ProbeId, value: TokenStream) -> TokenStream {
        let probe = self.probe(probe);
        quote!(#probe.tie(#value))
    }

    pub fn expr(&mut self, expr: &Expr) -> TokenStream {
        let (gate, context) = (hidden("gate"), hidden("context"));
        match expr {
            Expr::Unit => quote!(#gate.pass(())),
            Expr::Bool(truth) => quote!(#gate.pass(#truth)),
            Expr::Real(value) => quote!(#context.real(#value)),
            Expr::Integer(probe, value, span) => {
                let (probe, mut value) = (self.probe(*probe), Literal::i128_unsuffixed(*value));
                value.set_span(*span);
                quote!(#probe.integer(#value))
            }
            Expr::Blank(probe) => {
                let probe = self.probe(*probe);
                quote!(#probe.blank())
            }
            Expr::Local(local) => {
                let name = variable(*local);
                match self.function.locals[*local].storage {
                    Storage::Reference => quote!((*#name)),
                    _ => quote!(#name),
                }
            }
            Expr::Constant(constant) => {
                let (constant, scalar) = (&self.function.constants[*constant], hidden("scalar"));
                let path = &constant.path;
                let value = match constant.kind {
                    ConstantKind::Default(_) => quote_spanned!(path.span()=> #path()),
                    _ => quote_spanned!(path.span()=> const { #path }),
                };
                let value = quote_spanned!(path.span()=> #gate.constant(#scalar, &#value));
                match constant.kind {
                    ConstantKind::Default(probe) => self.tie(probe, value),
                    _ => value,
                }
            }
            Expr::Tuple(probe, members) => {
                let members = self.list(members);
                self.tie(*probe, quote!((#(#members,)*)))
            }
            Expr::Array(probe, items) => {
                let items = self.list(items);
                self.tie(*probe, quote!([#(#items),*]))
            }
            Expr::Member(whole, member) => {
                let whole = self.expr(whole);
                quote!((#whole).#member)
            }
            Expr::Index { probe, array, index, span } => {
                let (probe, array, index) = (self.probe(*probe), self.expr(array), self.expr(index));
                quote_spanned!(*span=> (*#probe.at(#context, &#array, #index)))
            }
            Expr::Typed(probe, value) => {
                let value = self.expr(value);
                self.tie(*probe, value)
            }
            Expr::Apply { .. } => self.apply(expr, None),
            Expr::Overloaded(callee, applied) => self.apply(applied, Some(*callee)),
            Expr::And(pair) => {
                let pair = self.list(&pair[..]);
                quote!((#(#pair)&&*))
            }
            Expr::Or(pair) => {
                let pair = self.list(&pair[..]);
                quote!((#(#pair)||*))
            }
            Expr::Select(parts) => {
                let [condition, yes, no] = parts.each_ref().map(|part| self.expr(part));
                quote!((if (#condition) { #yes } else { #no }))
            }
            Expr::Call(callee, arguments) => self.call(*callee, arguments),
            Expr::Borrow(inner) | Expr::Argument(inner) => self.expr(inner),
            Expr::Variant(value) => {
                let value = self.expr(value);
                quote!(#gate.variant(#value))
            }
            Expr::Closure(closure, captures) => {
                let closure = &self.function.closures[*closure];
                let is_reference = |&local: &usize| self.function.locals[local].storage == Storage::Reference;
                let (mask, captures) = (enter::mask(closure.parameters.iter().map(is_reference)), self.expr(captures));
                quote!(#gate.closure::<_, _, _, #mask>(#captures))
            }
            Expr::Captures(closure) => {
                let closure = self.expr(closure);
                quote!((#closure).0)
            }
            Expr::Helper(callee) => {
                let helper = self.helper(*callee);
                quote!(#gate.named(#helper))
            }
        }
    }

    /// A builtin, or with `callee` whatever rustc finds for its operands.
    fn apply(&mut self, applied: &Expr, callee: Option<usize>) -> TokenStream {
        let Expr::Apply { builtin, probe, operands, span } = applied else {
            return self.expr(applied);
        };
        let mut tokens = self.list(operands);
        let probes_result = builtin.spelling == Spelling::SinCos;
        if let Some(probe) = probe.filter(|_| !probes_result) {
            tokens[0] = self.tie(probe, tokens[0].clone());
        }
        let (name, context) = (Ident::new(builtin.name, *span), hidden("context"));
        let name = quote_spanned!(*span=> ::ceed_dsl::__private::builtin::#name);
        let result = match callee {
            Some(callee) => self.overloaded(callee, name, operands, tokens, *span),
            None => quote_spanned!(*span=> #context.apply(#name, (#(#tokens,)*))),
        };
        match probe {
            Some(probe) if probes_result => self.tie(*probe, result),
            _ => result,
        }
    }
}
