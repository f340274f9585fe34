//! Writes a function's [`flow`](crate::flow) as a constant expression.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use crate::builtins as op;
use crate::ir::{Expr, Function, LocalId, Probe, Routine, Stmt};

/// A `&[Step]`.
pub fn steps(function: &Function, routine: &Routine) -> TokenStream {
    let steps = Writer { function, parameters: &routine.parameters, aliases: HashMap::new() }.block(routine.body);
    quote!({
        use ::ceed_dsl::__private::{Algebra, Step, Term};
        &[#steps]
    })
}

struct Writer<'a> {
    function: &'a Function,
    parameters: &'a [LocalId],
    /// The place that each `&mut` local points to.
    aliases: HashMap<LocalId, TokenStream>,
}

impl Writer<'_> {
    /// The parameters come first, also those of a closure.
    fn local(&self, local: LocalId) -> TokenStream {
        let position = self.parameters.iter().position(|&parameter| parameter == local);
        let number = position.unwrap_or(self.parameters.len() + local);
        quote!(Term::Local(#number))
    }

    fn block(&mut self, block: &[Stmt]) -> TokenStream {
        block.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt) -> TokenStream {
        let terms: Vec<_> = statement.expressions().into_iter().map(|expr| self.term(expr)).collect();
        let terms = quote!(#(#terms),*);
        match statement {
            Stmt::Let(local, _) => {
                let local = self.local(*local);
                quote!(Step::Assign(#local, #terms),)
            }
            Stmt::Alias(local, _) => {
                self.aliases.insert(*local, terms);
                TokenStream::new()
            }
            Stmt::Assign(..) => quote!(Step::Assign(#terms),),
            Stmt::Evaluate(_) => quote!(Step::Evaluate(#terms),),
            Stmt::If(_, yes, no) => {
                let (yes, no) = (self.block(yes), self.block(no));
                quote!(Step::If(#terms, &[#yes], &[#no]),)
            }
            Stmt::For { label, counter, body, .. } => {
                let (counter, body) = (self.local(*counter), self.block(body));
                quote! {
                    Step::Assign(#counter, Term::Apply(Algebra::Nonlinear, "..", &[#terms])),
                    Step::Loop(#label, &[Step::If(#counter, &[], &[Step::Break(#label)]), #body]),
                }
            }
            Stmt::Loop(label, condition, body) => {
                let test = condition.as_ref().map(|_| quote!(Step::If(#terms, &[], &[Step::Break(#label)]),));
                let body = self.block(body);
                quote!(Step::Loop(#label, &[#test #body]),)
            }
            Stmt::Block(label, body) => {
                let body = self.block(body);
                quote!(Step::Block(#label, &[#body]),)
            }
            Stmt::Break(label) => quote!(Step::Break(#label),),
            Stmt::Continue(label) => quote!(Step::Continue(#label),),
            Stmt::Return(..) => quote!(Step::Return(#terms),),
            Stmt::Fail(_) | Stmt::Confirm(_) | Stmt::Literal(..) | Stmt::Define(..) => TokenStream::new(),
        }
    }

    fn term(&self, expr: &Expr) -> TokenStream {
        let Expr::Overloaded(callee, applied) = expr else {
            return self.combined(expr, expr.children().into_iter().map(|child| self.term(child)).collect());
        };
        let mut arguments = Vec::new();
        let operands = applied.children().into_iter().map(|operand| match operand {
            Expr::Argument(argument) => {
                arguments.push(self.term(argument));
                let position = arguments.len() - 1;
                quote!(Term::Local(#position))
            }
            _ => self.term(operand),
        });
        let native = self.combined(applied, operands.collect());
        quote!(Term::Overloaded(#callee, &#native, &[#(#arguments),*]))
    }

    /// The term of an expression, from those of its children.
    fn combined(&self, expr: &Expr, inner: Vec<TokenStream>) -> TokenStream {
        let all = quote!(&[#(#inner),*]);
        match expr {
            Expr::Unit | Expr::Helper(_) | Expr::Blank(_) | Expr::Integer(_, 0, _) | Expr::Real(0.0) => {
                quote!(Term::Zero)
            }
            Expr::Bool(_) | Expr::Real(_) | Expr::Integer(..) => quote!(Term::Fixed),
            Expr::Constant(constant) => quote!(Term::Constant(#constant)),
            Expr::Local(local) => self.aliases.get(local).cloned().unwrap_or_else(|| self.local(*local)),
            Expr::Tuple(..) | Expr::Array(..) => quote!(Term::Parts(#all)),
            Expr::Member(_, member) => part(
                &inner[0],
                match member {
                    syn::Member::Named(name) => name.unraw().to_string(),
                    syn::Member::Unnamed(position) => position.index.to_string(),
                },
            ),
            Expr::Index { index, .. } => match **index {
                Expr::Integer(_, index, _) => part(&inner[0], index.to_string()),
                _ => quote!(Term::Item(#all)),
            },
            Expr::Typed(..) | Expr::Overloaded(..) | Expr::Argument(_) | Expr::Closure(..) | Expr::Captures(_) => {
                quote!(#(#inner)*)
            }
            Expr::Variant(_) => part(&inner[0], "variant".to_owned()),
            Expr::Borrow(_) => quote!(Term::Borrow(&#(#inner)*)),
            Expr::And(_) | Expr::Or(_) => quote!(Term::Apply(Algebra::Nonlinear, "&&", #all)),
            Expr::Select(_) => quote!(Term::Select(#all)),
            Expr::Call(callee, _) => quote!(Term::Call(#callee, #all)),
            Expr::Apply { builtin, operands, .. } => match (*builtin, &inner[..]) {
                (op::IDENTITY | op::LEN, _) => quote!(Term::Fixed),
                (op::REPEAT, [_, item]) => quote!(Term::Repeat(&#item)),
                (op::CONVERT | op::NEW, [_, value]) => value.clone(),
                (op::CAST, [_, value]) if self.is_real(&operands[0]) => value.clone(),
                _ => {
                    let algebra = format_ident!("{}", format!("{:?}", builtin.algebra));
                    let name = if *builtin == op::CAST { "as" } else { builtin.name };
                    quote!(Term::Apply(Algebra::#algebra, #name, #all))
                }
            },
        }
    }

    /// Whether a cast's target is written as `f64`.
    fn is_real(&self, target: &Expr) -> bool {
        let Expr::Blank(probe) = target else {
            return false;
        };
        let Probe::Written(ty) = &self.function.probes[*probe] else {
            return false;
        };
        ty.clone().into_iter().any(|token| token.to_string() == "f64")
    }
}

fn part(whole: &TokenStream, key: String) -> TokenStream {
    quote!(Term::Part(&#whole, #key))
}
