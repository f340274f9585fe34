//! Closures. One that is called is written out at that place. One that is an argument becomes a function of its
//! own, and a tuple of the variables that it uses.

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::Pat;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::expr::{bare, is_capitalized};
use super::iterator::Item;
use super::types::{LONGEST_TUPLE, is_native_name};
use super::{ExitKind, Lowering, split_mutable};
use crate::builtins::methods;
use crate::ir::{Callee, Closure, Expr, LocalId, ProbeId, Stmt, Storage, all_statements, any_statement};

pub const CLOSURE_AS_VALUE: &str = "a closure can only be called, be an argument, or be the value of a `let`; to choose between two, branch inside one";

/// A closure as it was written, with the names that it sees.
pub struct Definition {
    syntax: syn::ExprClosure,
    scope: Vec<(syn::Ident, LocalId)>,
    /// The types of its parameters and then of its result, which all its calls share.
    probes: Vec<ProbeId>,
    /// What `move` has copied.
    copies: Vec<LocalId>,
}

impl Definition {
    pub fn arity(&self) -> usize {
        self.syntax.inputs.len()
    }
}

/// A closure that a call was given.
pub struct Lent {
    pub closure: usize,
    pub local: LocalId,
    /// The places that it may have changed, each with its copy in the closure.
    pub changes: Vec<(Expr, Expr)>,
}

impl Lowering<'_> {
    /// Binds the name if `value` is a closure.
    pub(super) fn let_closure(&mut self, pattern: &Pat, value: &syn::Expr) -> bool {
        let Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, ident, .. }) = pattern else {
            return false;
        };
        let Some(closure) = self.closure(value) else {
            return false;
        };
        let probe = self.inferred();
        let local = self.local(probe, Storage::Constant);
        self.closures.insert(local, closure);
        self.name(local, ident);
        true
    }

    /// The closure that `expr` is or names.
    pub(super) fn closure(&mut self, expr: &syn::Expr) -> Option<Rc<Definition>> {
        match bare(expr) {
            syn::Expr::Closure(syntax) => Some(self.define(syntax.clone())),
            syn::Expr::Reference(reference) => self.closure(&reference.expr),
            syn::Expr::Path(_) if !self.closures.is_empty() => {
                self.named(expr).and_then(|local| self.closures.get(&local).cloned())
            }
            _ => None,
        }
    }

    /// A closure, or else one that calls what `expr` names with so many arguments.
    pub(super) fn function_value(&mut self, expr: &syn::Expr, arity: usize) -> Rc<Definition> {
        self.closure(expr).unwrap_or_else(|| {
            let function = match bare(expr) {
                syn::Expr::Reference(reference) => &reference.expr,
                function => function,
            };
            let names: Vec<_> = (0..arity).map(|i| format_ident!("__argument{i}", span = expr.span())).collect();
            self.define(syn::parse_quote_spanned!(expr.span()=> |#(#names),*| (#function)(#(#names),*)))
        })
    }

    fn define(&mut self, syntax: syn::ExprClosure) -> Rc<Definition> {
        if let Some(token) = &syntax.asyncness {
            self.errors.at(token, "a kernel cannot wait; remove `async`");
        }
        let (mut scope, mut copies) = (self.scope.clone(), Vec::new());
        for (name, local) in scope.iter_mut().filter(|_| syntax.capture.is_some()) {
            if self.function.locals[*local].storage == Storage::Mutable && mentions(syntax.body.to_token_stream(), name)
            {
                *local = self.temporary(Expr::Local(*local), Storage::Constant);
                self.function.locals[*local].name = Some(name.to_string());
                copies.push(*local);
            }
        }
        let mut probes: Vec<_> = syntax.inputs.iter().map(|_| self.inferred()).collect();
        probes.push(match &syntax.output {
            syn::ReturnType::Type(_, ty) => self.typed_probe(ty),
            syn::ReturnType::Default => self.inferred(),
        });
        Rc::new(Definition { syntax, scope, probes, copies })
    }

    pub(super) fn call_closure(&mut self, closure: &Definition, args: &Punctuated<syn::Expr, syn::Token![,]>) -> Expr {
        let pieces = args.iter().map(|arg| {
            self.piece(|this| match this.borrowed_place(arg) {
                Some(place) => Expr::Borrow(Box::new(place)),
                None => this.value(arg),
            })
        });
        let pieces = pieces.collect();
        let items = self.sequence(pieces).into_iter().map(|argument| match argument {
            Expr::Borrow(place) => Item::Place(*place),
            value => Item::Value(value),
        });
        let value = self.invoke(closure, items.collect());
        self.copied(value)
    }

    /// Writes the closure's body here.
    pub(super) fn invoke(&mut self, closure: &Definition, arguments: Vec<Item>) -> Expr {
        let outer = mem::replace(&mut self.scope, closure.scope.clone());
        let mut arguments = arguments.into_iter();
        for (pattern, &probe) in closure.syntax.inputs.iter().zip(&closure.probes) {
            let argument = match arguments.next().unwrap_or(Item::Value(Expr::Unit)) {
                Item::Value(value) => Item::Value(Expr::Typed(probe, Box::new(value))),
                other => other,
            };
            self.bind_item(pattern, argument);
        }
        let start = self.block.len();
        let value = self.exitable(ExitKind::Closure, None, |this| this.value(&closure.syntax.body));
        self.scope = outer;
        if closure.copies.iter().any(|&copy| any_statement(&self.block[start..], &|s| s.writes(copy))) {
            self.errors
                .at(closure.syntax.capture, "a `move` closure cannot change its copy of a variable; remove `move`");
        }
        match value {
            Expr::Unit => value,
            _ => Expr::Typed(closure.probes[closure.arity()], Box::new(value)),
        }
    }

    /// If the argument is a closure or a function's name, a temporary that holds it.
    pub(super) fn lend_function(&mut self, arg: &syn::Expr, lent: &mut Vec<Lent>) -> Option<LocalId> {
        let closure = match (self.closure(arg), bare(arg)) {
            (Some(closure), _) => closure,
            (None, syn::Expr::Reference(reference)) => return self.lend_function(&reference.expr, lent),
            (None, syn::Expr::Path(syn::ExprPath { qself: None, path, .. })) => {
                let names: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
                match names[..] {
                    [name] if !is_capitalized(name) && !self.declares_constant(name) && self.find(name).is_none() => {
                        let helper = Expr::Helper(self.callee(Callee::Helper(path.clone())));
                        return Some(self.temporary(helper, Storage::Mutable));
                    }
                    [owner, name] if is_native_name(owner) => {
                        let (_, method) = methods().find(|method| name == method.0)?;
                        self.function_value(arg, method.arity)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        lent.push(self.lift(&closure));
        lent.last().map(|lent| lent.local)
    }

    fn lift(&mut self, closure: &Definition) -> Lent {
        let first_new = self.function.locals.len();
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for pattern in &closure.syntax.inputs {
            let is_reference = matches!(pattern, Pat::Type(typed) if split_mutable(&typed.ty).1);
            let probe = self.inferred();
            let local = self.local(probe, if is_reference { Storage::Reference } else { Storage::Constant });
            parameters.push(local);
            arguments.push(if is_reference { Item::Place } else { Item::Value }(Expr::Local(local)));
        }
        let result = self.inferred();
        let piece = self.piece(|this| {
            let value = this.invoke(closure, arguments);
            this.settle(Expr::Typed(result, Box::new(value)))
        });

        let statements = all_statements(&piece.block);
        let mut captured = BTreeSet::new();
        for expr in statements.iter().flat_map(|statement| statement.expressions()).chain([&piece.value]) {
            captured.extend((0..first_new).filter(|&local| expr.reads(local)));
        }
        let captured: Vec<_> = captured.into_iter().collect();
        let written = statements.iter().flat_map(|statement| statement.written()).filter_map(Expr::members);
        let written: Vec<_> = written.filter(|(root, _)| *root < first_new).collect();

        let probe = self.inferred();
        let captures = (!captured.is_empty()).then(|| self.local(probe, Storage::Reference));
        let (mut body, mut last) = (Vec::new(), Vec::new());
        for (position, &local) in captured.iter().enumerate() {
            let slot = slot(Expr::Local(captures.unwrap_or_default()), position, captured.len());
            if self.is_reference(local) {
                body.push(Stmt::Alias(local, slot));
                continue;
            }
            body.push(Stmt::Let(local, slot.clone()));
            last.extend(written.iter().any(|(root, _)| *root == local).then(|| Stmt::Assign(slot, Expr::Local(local))));
        }
        body.extend(piece.block.into_iter().chain(last).chain([Stmt::Return(piece.value, closure.syntax.span())]));
        self.function.closures.push(Closure { parameters, captures, result, body });

        let closure = self.function.closures.len() - 1;
        let value = Expr::Closure(closure, Box::new(self.pack(&captured)));
        let local = self.temporary(value, Storage::Mutable);
        // The callee may have been lent other members of the same variable.
        let changes = written.into_iter().filter_map(|(root, members)| {
            let position = captured.iter().position(|&local| local == root)?;
            let copy = slot(Expr::Captures(Box::new(Expr::Local(local))), position, captured.len());
            let part = |whole| members.iter().cloned().fold(whole, Expr::member);
            Some((part(Expr::Local(root)), part(copy)))
        });
        Lent { closure, local, changes: changes.collect() }
    }

    /// A tuple of the locals. Where they are too many, its last member holds the rest.
    fn pack(&mut self, locals: &[LocalId]) -> Expr {
        let (own, rest) = locals.split_at(if locals.len() > LONGEST_TUPLE { LONGEST_TUPLE - 1 } else { locals.len() });
        let mut members: Vec<_> = own.iter().copied().map(Expr::Local).collect();
        if !rest.is_empty() {
            members.push(self.pack(rest));
        }
        if members.is_empty() { Expr::Unit } else { Expr::Tuple(self.inferred(), members) }
    }
}

/// Where [`Lowering::pack`] puts one of `count` locals.
fn slot(packed: Expr, position: usize, count: usize) -> Expr {
    let last = LONGEST_TUPLE - 1;
    if count > LONGEST_TUPLE && position >= last {
        slot(packed.member(last), position - last, count - last)
    } else {
        packed.member(position)
    }
}

pub fn mentions(tokens: TokenStream, name: &syn::Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(word) => syn::ext::IdentExt::unraw(&word) == syn::ext::IdentExt::unraw(name),
        _ => false,
    })
}
