//! Turns a function's syntax into the checked form, and reports what the language lacks.
//!
//! Nothing here knows a type. A mistake that rustc will find in the plain function is let through
//! without a word, so that it is reported once.

mod call;
mod choice;
mod closure;
mod control;
mod expr;
mod iterator;
mod loops;
mod macros;
mod method;
mod native;
mod parameters;
mod pattern;
mod reduce;
mod types;

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;

pub use closure::mentions;
pub use method::{RESERVED_METHODS, builtin_method};
pub use parameters::{ClosureType, ParameterType, closure_bound, parameter_type};
pub use types::{checked_type, is_native_type, named_types, plain_type, scalar, split_mutable, ungrouped, value_type};

use crate::builtins::{Builtin, Spelling};
use crate::errors::Errors;
use crate::ir::{Expr, Function, Label, Local, LocalId, Probe, ProbeId, Stmt, Storage, diverges};

/// The `impl` block or the trait that a function is in.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub generics: &'a syn::Generics,
    /// Whether it is an `impl` block of no trait, where `self.name()` can mean no other function.
    pub is_inherent: bool,
    /// Whether its function is one such as `add_assign`. That is translated to take `self`, and give its new value.
    pub assigns: bool,
}

pub fn lower(function: &syn::ItemFn, errors: &mut Errors) -> Function {
    lower_in(None, function, errors)
}

pub fn lower_in(owner: Option<Owner>, function: &syn::ItemFn, errors: &mut Errors) -> Function {
    let mut lowering = Lowering {
        source: function,
        owner,
        closures: HashMap::new(),
        callables: HashMap::new(),
        natives: native::Natives::default(),
        receivers: Vec::new(),
        errors,
        function: Function::default(),
        block: Vec::new(),
        scope: Vec::new(),
        exits: Vec::new(),
        labels: 0,
    };
    lowering.visit_item_fn(function);
    lowering.check_signature();
    lowering.items();
    let changed = lowering.parameters();
    lowering.body(changed);
    Function { body: lowering.block, ..lowering.function }
}

struct Lowering<'a> {
    source: &'a syn::ItemFn,
    owner: Option<Owner<'a>>,
    /// What the locals that name closures stand for. They hold no value.
    closures: HashMap<LocalId, Rc<closure::Definition>>,
    /// The parameters that are closures, with whether each of their own parameters is a `&mut`.
    callables: HashMap<LocalId, Vec<bool>>,
    natives: native::Natives,
    /// The receivers of the methods whose arguments are being lowered.
    receivers: Vec<Expr>,
    errors: &'a mut Errors,
    function: Function,
    /// The statements so far of the innermost block.
    block: Vec<Stmt>,
    /// The visible names, the innermost last.
    scope: Vec<(syn::Ident, LocalId)>,
    /// What `break`, `continue` and a closure's `return` can leave, the innermost last.
    exits: Vec<Exit>,
    labels: usize,
}

struct Exit {
    kind: ExitKind,
    name: Option<syn::Lifetime>,
    label: Label,
    /// Where the value goes, once an exit has brought one.
    result: Option<LocalId>,
}

#[derive(Clone, Copy, PartialEq)]
enum ExitKind {
    Loop,
    Block,
    Closure,
}

/// Statements, and the value that they lead to.
struct Piece {
    block: Vec<Stmt>,
    value: Expr,
}

/// rustc applies `cfg` only after the macro has translated what it marks.
impl Visit<'_> for Lowering<'_> {
    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        if attribute.path().is_ident("cfg") {
            let advice = "put it on the whole function, or branch on a `const` that holds `cfg!(…)`";
            self.errors.at(attribute, format!("`#[cfg]` cannot be used inside an operator; {advice}"));
        }
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.visit_signature(&function.sig);
        self.visit_block(&function.block);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

impl Lowering<'_> {
    fn items(&mut self) {
        let items = self.source.block.stmts.iter().filter_map(|statement| match statement {
            syn::Stmt::Item(item @ (syn::Item::Const(_) | syn::Item::Use(_))) => Some(item.clone()),
            _ => None,
        });
        self.function.items = items.collect();
    }

    /// With `changed`, the function gives that local in place of nothing.
    fn body(&mut self, changed: Option<LocalId>) {
        let source = self.source;
        if let syn::ReturnType::Type(_, ty) = &source.sig.output {
            self.function.result = Some(self.typed_probe(ty));
        }
        let used = self.function.result.is_some();
        let statements = (source.block.stmts.iter())
            .filter(|s| !matches!(s, syn::Stmt::Item(syn::Item::Const(_) | syn::Item::Use(_))));
        let statements: Vec<_> = statements.collect();
        let value = match changed {
            None => self.statements(&statements, used),
            Some(changed) => {
                self.exitable(ExitKind::Closure, None, |this| this.statements(&statements, false));
                self.function.result = Some(self.function.locals[changed].probe);
                Expr::Local(changed)
            }
        };
        if !diverges(&self.block) {
            self.block.push(Stmt::Return(value, source.block.brace_token.span.close()));
        }
    }

    /// Lowers a block's statements into the current block, and gives its value if that is `used`.
    fn statements(&mut self, statements: &[&syn::Stmt], used: bool) -> Expr {
        let outer = self.scope.len();
        let start = self.block.len();
        let mut value = Expr::Unit;
        for (i, statement) in statements.iter().enumerate() {
            match statement {
                syn::Stmt::Local(local) => self.let_statement(local),
                syn::Stmt::Expr(tail, None) if used && i + 1 == statements.len() => value = self.value(tail),
                syn::Stmt::Expr(expr, _) => self.effect(expr),
                syn::Stmt::Macro(call) => match self.macro_call(&call.mac) {
                    result if used && call.semi_token.is_none() && i + 1 == statements.len() => value = result,
                    result => self.discard(result),
                },
                syn::Stmt::Item(item @ (syn::Item::Const(_) | syn::Item::Use(_))) => {
                    self.errors.at(item, "move this to the function's outermost block, or out of the function");
                }
                syn::Stmt::Item(syn::Item::Fn(inner)) => {
                    self.errors.at(&inner.sig, "move this function out, and mark it `#[qfunction]`");
                }
                syn::Stmt::Item(item) => self.errors.at(item, "move this item out of the function"),
            }
        }
        self.scope.truncate(outer);
        if matches!(value, Expr::Unit) && diverges(&self.block[start..]) {
            return self.never();
        }
        value
    }

    fn refuse(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) -> Expr {
        self.errors.at(tokens, message);
        Expr::Unit
    }

    /// The value of code that is never reached.
    fn never(&mut self) -> Expr {
        Expr::Blank(self.inferred())
    }

    fn probe(&mut self, probe: Probe) -> ProbeId {
        self.function.probes.push(probe);
        self.function.probes.len() - 1
    }

    fn inferred(&mut self) -> ProbeId {
        self.probe(Probe::Inferred)
    }

    fn typed_probe(&mut self, ty: &syn::Type) -> ProbeId {
        let plain = plain_type(ty, self.errors);
        let probe = self.probe(Probe::Written(plain));
        self.natives.declare(probe, types::is_native_type(ty));
        probe
    }

    fn local(&mut self, probe: ProbeId, storage: Storage) -> LocalId {
        self.function.locals.push(Local { name: None, probe, storage });
        self.function.locals.len() - 1
    }

    fn name(&mut self, local: LocalId, name: &syn::Ident) {
        self.function.locals[local].name = Some(name.unraw().to_string());
        self.scope.push((name.clone(), local));
    }

    fn find(&mut self, name: &syn::Ident) -> Option<LocalId> {
        let namesakes = self.scope.iter().filter(|entry| entry.0.unraw() == name.unraw());
        let (declarations, locals): (Vec<_>, Vec<_>) = namesakes.cloned().unzip();
        // `macro_rules` can make two names of one spelling, which only rustc can tell apart.
        if declarations.len() > 1 {
            self.function.shadowed.push((name.clone(), declarations));
        }
        locals.last().copied()
    }

    fn is_reference(&self, local: LocalId) -> bool {
        self.function.locals[local].storage == Storage::Reference
    }

    /// Declares a temporary.
    fn temporary(&mut self, value: Expr, storage: Storage) -> LocalId {
        let probe = match value {
            Expr::Blank(probe) => probe,
            _ => self.inferred(),
        };
        let local = self.local(probe, storage);
        self.learn(&Expr::Local(local), &value);
        self.block.push(Stmt::Let(local, value));
        local
    }

    /// `place = value;`
    fn store(&mut self, place: Expr, value: Expr) {
        self.learn(&place, &value);
        self.block.push(Stmt::Assign(place, value));
    }

    /// Whether evaluating this later gives the same, and cannot fault.
    fn is_settled(&self, value: &Expr) -> bool {
        match value {
            Expr::Unit | Expr::Bool(_) | Expr::Real(_) | Expr::Integer(..) | Expr::Blank(_) | Expr::Constant(_) => true,
            Expr::Local(local) => matches!(self.function.locals[*local].storage, Storage::Constant | Storage::Deferred),
            Expr::Member(inner, _) | Expr::Typed(_, inner) => self.is_settled(inner),
            _ => false,
        }
    }

    /// Evaluates the value now, if later statements could make a difference.
    fn settle(&mut self, value: Expr) -> Expr {
        match value {
            Expr::Borrow(place) => Expr::Borrow(Box::new(self.pin(*place))),
            _ if self.is_settled(&value) => value,
            _ => Expr::Local(self.temporary(value, Storage::Constant)),
        }
    }

    /// Decides now which place this is, but leaves its contents to be read later.
    fn pin(&mut self, place: Expr) -> Expr {
        match place {
            Expr::Local(_) => place,
            Expr::Member(whole, member) => Expr::Member(Box::new(self.pin(*whole)), member),
            Expr::Index { probe, array, index, span } => {
                Expr::Index { probe, array: Box::new(self.pin(*array)), index: Box::new(self.settle(*index)), span }
            }
            _ => self.settle(place),
        }
    }

    /// Lowers into a block of its own.
    fn piece(&mut self, lower: impl FnOnce(&mut Self) -> Expr) -> Piece {
        let outer = mem::take(&mut self.block);
        let value = lower(self);
        Piece { block: mem::replace(&mut self.block, outer), value }
    }

    /// Runs the pieces from left to right, as Rust evaluates operands.
    fn sequence(&mut self, pieces: Vec<Piece>) -> Vec<Expr> {
        let last_with_effects = pieces.iter().rposition(|piece| !piece.block.is_empty());
        let values = pieces.into_iter().enumerate().map(|(i, piece)| {
            self.block.extend(piece.block);
            match last_with_effects {
                Some(last) if i < last => self.settle(piece.value),
                _ => piece.value,
            }
        });
        values.collect()
    }

    fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e syn::Expr>) -> Vec<Expr> {
        let pieces = exprs.into_iter().map(|expr| self.piece(|this| this.value(expr))).collect();
        self.sequence(pieces)
    }

    fn apply(&mut self, builtin: Builtin, operands: Vec<Expr>, at: &impl Spanned) -> Expr {
        use Spelling::{Divide, Length, Not, SinCos, Spectral};
        let probe = matches!(builtin.spelling, Divide | Length | Not | SinCos | Spectral).then(|| self.inferred());
        Expr::Apply { builtin, probe, operands, span: at.span() }
    }

    fn integer(&mut self, value: i128, span: Span) -> Expr {
        Expr::Integer(self.inferred(), value, span)
    }

    fn index(&mut self, array: Expr, index: Expr, span: Span) -> Expr {
        Expr::Index { probe: self.inferred(), array: Box::new(array), index: Box::new(index), span }
    }
}
