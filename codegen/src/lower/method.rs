//! Methods and operators. Each is the language's own if its operands are native, and otherwise rustc's to resolve.

use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::expr::bare;
use super::iterator::is_iterator;
use super::{Lowering, Piece};
use crate::builtins::{self as op, Builtin, Spelling, methods};
use crate::ir::{Callee, Expr, Stmt, Storage, all_statements};

/// The methods that lowering knows by their name alone, with their number of operands.
pub const RESERVED_METHODS: [(&str, usize); 7] =
    [("len", 1), ("iter", 1), ("iter_mut", 1), ("into_iter", 1), ("into", 1), ("clone", 1), ("unwrap", 1)];

/// The language's method with this name and number of operands, the receiver among them.
pub fn builtin_method(name: &syn::Ident, arity: usize) -> Option<Builtin> {
    let text = name.unraw().to_string();
    methods()
        .find(|(name, builtin)| *name == text && builtin.arity == arity && *builtin != op::SET)
        .map(|found| found.1)
}

impl Lowering<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall, used: bool) -> Expr {
        if is_iterator(&call.receiver) {
            return self.consume(call);
        }
        let (name, arity) = (call.method.unraw().to_string(), call.args.len() + 1);
        if self.calls_itself(&call.method)
            && matches!(bare(&call.receiver), syn::Expr::Path(own) if own.path.is_ident("self"))
        {
            return self.refuse_recursion(&call.method);
        }
        let receiver = self.piece(|this| this.target(&call.receiver));
        let text = call.args.first().and_then(|message| match bare(message) {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        });
        match (name.as_str(), arity, text) {
            ("iter" | "iter_mut" | "into_iter", 1, _) => return self.refuse_unconsumed(&call.method),
            ("unwrap", 1, _) => return self.unwrap(receiver, "called `unwrap` on `None`".to_owned(), &call.method),
            ("expect", 2, Some(message)) => return self.unwrap(receiver, message, &call.method),
            ("clone", 1, _) => {
                self.block.extend(receiver.block);
                return Expr::Local(self.temporary(receiver.value, Storage::Constant));
            }
            ("into", 1, _) => {
                self.block.extend(receiver.block);
                let target = self.inferred();
                let converted =
                    self.operator(op::CONVERT, vec![Expr::Blank(target), receiver.value], false, &call.method);
                return Expr::Typed(target, Box::new(converted));
            }
            ("set", 4, _) if self.is_native(&receiver.value) => return self.set_entry(receiver, call),
            _ => {}
        }
        let callee = Callee::Method(call.method.clone(), call.turbofish.clone());
        let builtin = builtin_method(&call.method, arity);
        match builtin.filter(|_| call.turbofish.is_none() && self.are_values(&call.args)) {
            Some(builtin) => {
                let is_native = builtin == op::LEN || self.is_native(&receiver.value);
                let mut pieces = vec![receiver];
                pieces.extend(call.args.iter().map(|arg| self.piece(|this| this.value(arg))));
                let operands = self.sequence(pieces);
                let applied = self.apply(builtin, operands, &call.method);
                if is_native { applied } else { self.overloaded(callee, applied) }
            }
            None => self.own_method(callee, receiver, call, used),
        }
    }

    /// `place.set(…)` is `place = set(place, …)`.
    fn set_entry(&mut self, receiver: Piece, call: &syn::ExprMethodCall) -> Expr {
        self.block.extend(receiver.block);
        if receiver.value.root().is_none() {
            return self.refuse(&call.receiver, "`set` changes a matrix in place; put this one in a variable first");
        }
        let place = self.pin(receiver.value);
        let operands = [place.clone()].into_iter().chain(self.values(&call.args)).collect();
        let changed = self.apply(op::SET, operands, &call.method);
        self.block.push(Stmt::Assign(place, changed));
        Expr::Unit
    }

    /// Only rustc knows whether the method takes `&mut self`, so a receiver that can change is lent as such.
    fn own_method(&mut self, callee: Callee, receiver: Piece, call: &syn::ExprMethodCall, used: bool) -> Expr {
        self.block.extend(receiver.block);
        let storage = receiver.value.root().map(|root| self.function.locals[root].storage);
        // Within the arguments of a method of the same place, `&mut self` is refused by its type. Whether the outer
        // method saw the change would depend on how it takes `self`.
        let can_change = matches!(storage, Some(Storage::Mutable | Storage::Reference))
            && !self.receivers.iter().any(|outer| outer.overlaps(&receiver.value));
        let receiver = if can_change { self.pin(receiver.value) } else { receiver.value };
        self.receivers.extend(can_change.then(|| receiver.clone()));
        let mut arguments = self.arguments(&call.args);
        self.receivers.truncate(self.receivers.len() - usize::from(can_change));

        // Rust lets the arguments change the receiver only if the method takes a copy of it.
        let is_changed = arguments.pieces.iter().any(|piece| {
            let written = all_statements(&piece.block).into_iter().flat_map(Stmt::written);
            written.chain(piece.value.borrowed()).any(|place| place.overlaps(&receiver))
        }) || arguments.changes(&receiver);
        let value = if can_change && !is_changed { Expr::Borrow(Box::new(receiver)) } else { receiver };
        arguments.pieces.insert(0, Piece { block: Vec::new(), value });
        self.finish_call(callee, arguments, used)
    }

    /// `a + b`, `-a` or a conversion. With `assigns`, the new value of `a` in `a += b`.
    pub(super) fn operator(&mut self, builtin: Builtin, operands: Vec<Expr>, assigns: bool, at: &impl Spanned) -> Expr {
        let can_be_own = [op::ADD, op::SUB, op::MUL, op::DIV, op::REM, op::NEG, op::EQ, op::NE, op::CONVERT];
        // Both sides of `==` have one type.
        let is_native = match builtin {
            op::EQ | op::NE => operands.iter().any(|operand| self.is_native(operand)),
            _ => !can_be_own.contains(&builtin) || operands.iter().all(|operand| self.is_native(operand)),
        };
        let applied = self.apply(builtin, operands, at);
        if is_native { applied } else { self.overloaded(Callee::Operator { assigns }, applied) }
    }

    /// The application of a builtin, unless rustc resolves `callee` to a user's code.
    pub(super) fn overloaded(&mut self, callee: Callee, mut applied: Expr) -> Expr {
        if let Expr::Apply { builtin, operands, .. } = &mut applied {
            let names_type = matches!(builtin.spelling, Spelling::Make(_));
            for operand in &mut operands[usize::from(names_type)..] {
                *operand = Expr::Argument(Box::new(std::mem::replace(operand, Expr::Unit)));
            }
        }
        Expr::Overloaded(self.callee(callee), Box::new(applied))
    }

    /// Whether a function of `Self` with this name is the one that is being lowered.
    pub(super) fn calls_itself(&self, name: &syn::Ident) -> bool {
        self.owner.is_some_and(|owner| owner.is_inherent) && *name == self.source.sig.ident
    }
}
