//! Expressions, other than calls and control flow.

use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Lit, UnOp};

use super::choice::is_option_variant;
use super::closure::CLOSURE_AS_VALUE;
use super::types::{LONGEST_TUPLE, TUPLE_TOO_LONG, advice_against};
use super::{Lowering, Piece};
use crate::builtins::{self as op, Builtin};
use crate::errors::suggest;
use crate::ir::{Constant, ConstantKind, Expr, Probe, Stmt, Storage, any_statement};

/// The expression inside any parentheses, or the invisible ones of a `macro_rules` argument.
pub fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(inner) => bare(&inner.expr),
        syn::Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// Whether the name starts as a type's or a constant's does.
pub fn is_capitalized(name: &syn::Ident) -> bool {
    name.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &syn::Expr) -> Expr {
        self.expr(expr, true)
    }

    pub(super) fn effect(&mut self, expr: &syn::Expr) {
        let value = self.expr(expr, false);
        self.discard(value);
    }

    pub(super) fn discard(&mut self, value: Expr) {
        if !matches!(value, Expr::Unit | Expr::Blank(_) | Expr::Local(_)) {
            self.block.push(Stmt::Evaluate(value));
        }
    }

    pub(super) fn expr(&mut self, expr: &syn::Expr, used: bool) -> Expr {
        use syn::Expr as E;
        let expr = bare(expr);
        match expr {
            E::Lit(literal) => self.literal(&literal.lit, false),
            E::Path(path) => self.path(path),
            E::Unary(unary) => self.unary(unary),
            E::Binary(binary) => self.binary(binary),
            E::Assign(assign) => self.assign(assign),
            E::Cast(cast) => self.cast(cast),
            E::Reference(reference) if reference.mutability.is_none() => self.target(&reference.expr),
            E::Field(field) => Expr::Member(Box::new(self.target(&field.base)), field.member.clone()),
            E::Index(index) => self.indexed(index),
            E::Tuple(tuple) if tuple.elems.is_empty() => Expr::Unit,
            E::Tuple(tuple) if tuple.elems.len() > LONGEST_TUPLE => self.refuse(tuple, TUPLE_TOO_LONG),
            E::Tuple(tuple) => Expr::Tuple(self.inferred(), self.values(&tuple.elems)),
            E::Array(array) if array.elems.is_empty() => self.refuse(array, "an array needs at least one item"),
            E::Array(array) => Expr::Array(self.inferred(), self.values(&array.elems)),
            E::Repeat(repeat) => {
                let len = &repeat.len;
                let array = Expr::Blank(self.probe(Probe::Type(quote!([_; #len]))));
                let item = self.value(&repeat.expr);
                self.apply(op::REPEAT, vec![array, item], repeat)
            }
            E::Struct(literal) => self.struct_literal(literal),
            E::Call(call) => self.call(call, used),
            E::MethodCall(call) => self.method_call(call, used),
            E::Block(block) => self.block_expr(block, used),
            E::If(branch) => self.if_expr(branch, used),
            E::Match(choice) => self.match_expr(choice, used),
            E::ForLoop(repeat) => self.for_loop(repeat),
            E::While(repeat) => self.open_loop(&repeat.label, Some(&repeat.cond), &repeat.body),
            E::Loop(repeat) => self.open_loop(&repeat.label, None, &repeat.body),
            E::Break(exit) => self.break_expr(exit),
            E::Continue(exit) => self.continue_expr(exit),
            E::Return(exit) => self.return_expr(exit),
            E::Macro(call) => self.macro_call(&call.mac),
            E::Closure(closure) => {
                let (start, end) = (&closure.inputs_begin, &closure.inputs_end);
                self.refuse(quote!(#start #end), CLOSURE_AS_VALUE)
            }
            E::Unsafe(block) => self.refuse(block.unsafe_token, "an operator is safe code; remove this `unsafe` block"),
            E::Async(block) => self.refuse(block.async_token, "a kernel cannot wait; remove `async`"),
            E::Await(wait) => self.refuse(wait.await_token, "a kernel cannot wait; remove `.await`"),
            E::Try(attempt) => self.try_expr(attempt),
            E::Reference(_) => self.refuse(expr, "a `&mut` can only be an argument or the value of a `let`"),
            E::Range(_) => self.refuse(
                expr,
                "a range can only be what a `for` loop or an iterator runs over; use single indices and comparisons",
            ),
            E::Let(_) => {
                self.refuse(expr, "a `let` can only be in the condition of an `if` or a `while`; write `matches!`")
            }
            E::Const(block) => self.refuse(block.const_token, "give this value a name with a `const` item"),
            _ => self.refuse(expr, "the operator language has no such expression"),
        }
    }

    /// Like `value`, where Rust looks through a `&mut`.
    pub(super) fn target(&mut self, expr: &syn::Expr) -> Expr {
        match self.named_reference(expr) {
            Some(local) => Expr::Local(local),
            None => self.value(expr),
        }
    }

    /// The local, if `expr` is just the name of a `&mut`.
    pub(super) fn named_reference(&mut self, expr: &syn::Expr) -> Option<usize> {
        let syn::Expr::Path(path) = bare(expr) else {
            return None;
        };
        self.find(path.path.get_ident()?).filter(|&local| self.is_reference(local))
    }

    /// The place that `expr` points to, if it is a `&mut`.
    pub(super) fn borrowed_place(&mut self, expr: &syn::Expr) -> Option<Expr> {
        let syn::Expr::Reference(syn::ExprReference { mutability: Some(_), expr: place, .. }) = bare(expr) else {
            return self.named_reference(expr).map(Expr::Local);
        };
        let place = self.target(place);
        Some(match place.root() {
            Some(_) => {
                self.thaw(&place);
                self.pin(place)
            }
            None => Expr::Local(self.temporary(place, Storage::Mutable)),
        })
    }

    /// Lets a temporary be written, as in `&mut [1.0, f(&mut x)][0]`.
    pub(super) fn thaw(&mut self, place: &Expr) {
        let local = place.root().map(|local| &mut self.function.locals[local]);
        if let Some(local) = local.filter(|local| local.name.is_none() && local.storage != Storage::Reference) {
            local.storage = Storage::Mutable;
        }
    }

    pub(super) fn literal(&mut self, literal: &Lit, negated: bool) -> Expr {
        let (digits, suffix, is_real) = match literal {
            Lit::Bool(truth) => return Expr::Bool(truth.value),
            Lit::Float(real) => (real.base10_digits(), real.suffix(), true),
            Lit::Int(int) => (int.base10_digits(), int.suffix(), int.suffix() == "f64"),
            _ => {
                return self.refuse(literal, "an operator has no text; write a number or a `bool`");
            }
        };
        if let Some(advice) = advice_against(suffix) {
            return self.refuse(literal, advice);
        }
        if is_real {
            return match digits.parse::<f64>() {
                Ok(value) if value.is_finite() => Expr::Real(if negated { -value } else { value }),
                _ => self.refuse_again(literal, "this is too large for an `f64`; write `f64::INFINITY`"),
            };
        }
        let value = digits.parse::<i128>().map(|value| if negated { -value } else { value });
        let Some(value) = value.ok().filter(|value| (i32::MIN.into()..=u64::MAX.into()).contains(value)) else {
            return self.refuse_again(literal, "this fits neither `i32` nor `usize`; write it as a real");
        };
        // Under a cast, Rust types a literal by the cast's target. That matters only beyond `i32`.
        let probe = match suffix {
            "i32" => Probe::Type(quote!(::core::primitive::i32)),
            _ if suffix == "usize" || value > i32::MAX.into() => Probe::Type(quote!(::core::primitive::usize)),
            _ => Probe::Inferred,
        };
        Expr::Integer(self.probe(probe), value, literal.span())
    }

    /// Refuses what rustc would refuse too, in other words.
    fn refuse_again(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) -> Expr {
        self.errors.body_repeats_one = true;
        self.refuse(tokens, message)
    }

    fn path(&mut self, path: &syn::ExprPath) -> Expr {
        if is_option_variant(&path.path, "None") {
            return Expr::Blank(self.option_probe(&path.path));
        }
        let Some(name) = path.path.get_ident().filter(|_| path.qself.is_none()) else {
            return self.constant(path);
        };
        match self.find(name) {
            Some(local) if self.closures.contains_key(&local) => self.refuse(name, CLOSURE_AS_VALUE),
            Some(local) if self.is_reference(local) => {
                self.refuse_again(name, format!("`{name}` is a `&mut`; write `*{name}` for its value"))
            }
            Some(local) => Expr::Local(local),
            None if is_capitalized(name) || self.declares_constant(name) => self.constant(path),
            None => {
                let names = self.scope.iter().rev().map(|entry| entry.0.to_string());
                let otherwise = format!("a `const` in lower case needs a path, as in `self::{name}`");
                let advice = suggest(&name.unraw().to_string(), names, &otherwise);
                self.refuse_again(name, format!("no variable is named `{name}`; {advice}"))
            }
        }
    }

    pub(super) fn declares_constant(&self, name: &syn::Ident) -> bool {
        let is_item = |item: &syn::Item| matches!(item, syn::Item::Const(item) if item.ident == *name);
        self.is_size(name) || self.function.items.iter().any(is_item)
    }

    /// Whether this is the name of a const generic.
    pub(super) fn is_size(&self, name: &syn::Ident) -> bool {
        let generics = self.owner.map(|owner| owner.generics).into_iter().chain([&self.source.sig.generics]);
        generics.flat_map(syn::Generics::const_params).any(|size| size.ident == *name)
    }

    pub(super) fn constant(&mut self, path: &syn::ExprPath) -> Expr {
        self.constant_of_kind(path, ConstantKind::Item)
    }

    pub(super) fn constant_of_kind(&mut self, path: &syn::ExprPath, kind: ConstantKind) -> Expr {
        let text = |path: &syn::ExprPath| path.to_token_stream().to_string();
        let constants = &mut self.function.constants;
        let known = constants.iter().position(|known| known.kind == kind && text(&known.path) == text(path));
        Expr::Constant(known.unwrap_or_else(|| {
            constants.push(Constant { path: path.clone(), kind });
            constants.len() - 1
        }))
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Expr {
        let builtin = match (&unary.op, bare(&unary.expr)) {
            (UnOp::Deref(_), operand) => return self.target(operand),
            (UnOp::Neg(_), syn::Expr::Lit(literal)) => return self.literal(&literal.lit, true),
            (UnOp::Neg(_), _) => op::NEG,
            (UnOp::Not(_), _) => op::NOT,
            _ => return self.refuse(unary.op, "the operator language has no such operator"),
        };
        let operand = self.value(&unary.expr);
        self.operator(builtin, vec![operand], false, &unary.op)
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Expr {
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            let left = self.value(&binary.left);
            let right = self.piece(|this| this.value(&binary.right));
            return self.short_circuit(left, right, matches!(binary.op, BinOp::And(_)));
        }
        match operator(&binary.op) {
            Some((builtin, false)) => {
                let operands = self.values([&*binary.left, &*binary.right]);
                self.operator(builtin, operands, false, &binary.op)
            }
            Some((builtin, true)) => self.compound_assign(builtin, binary),
            None => self.refuse(binary.op, "the operator language has no such operator"),
        }
    }

    pub(super) fn short_circuit(&mut self, left: Expr, right: Piece, is_and: bool) -> Expr {
        if right.block.is_empty() {
            let pair = Box::new([left, right.value]);
            return if is_and { Expr::And(pair) } else { Expr::Or(pair) };
        }
        let decided = Piece { block: Vec::new(), value: Expr::Bool(!is_and) };
        let (yes, no) = if is_and { (right, decided) } else { (decided, right) };
        self.branch(left, yes, no, true)
    }

    fn compound_assign(&mut self, builtin: Builtin, binary: &syn::ExprBinary) -> Expr {
        let right = self.piece(|this| this.value(&binary.right));
        let left = self.piece(|this| this.place(&binary.left));
        // Rust evaluates the right side first for numbers, and the left first for tensors.
        let disturbs = |writer: &Piece, reader: &Piece| {
            (0..self.function.locals.len()).any(|local| {
                let mentions = |e: &Expr| e.reads(local);
                any_statement(&writer.block, &|s| s.writes(local))
                    && (any_statement(&reader.block, &|s| s.expressions().into_iter().any(mentions))
                        || reader.value.root() != Some(local) && mentions(&reader.value))
            })
        };
        if disturbs(&right, &left) || disturbs(&left, &right) {
            return self
                .refuse(binary, "one side changes what the other reads; compute the right side in a `let` first");
        }
        if let Ok([right, place]) = <[Expr; 2]>::try_from(self.sequence(vec![right, left])) {
            let value = self.operator(builtin, vec![place.clone(), right], true, &binary.op);
            self.block.push(Stmt::Assign(place, value));
        }
        Expr::Unit
    }

    fn assign(&mut self, assign: &syn::ExprAssign) -> Expr {
        let value = self.value(&assign.right);
        self.assign_to(&assign.left, value);
        Expr::Unit
    }

    fn assign_to(&mut self, left: &syn::Expr, value: Expr) {
        let (parts, is_array) = match bare(left) {
            syn::Expr::Infer(_) => return self.discard(value),
            syn::Expr::Tuple(tuple) => (&tuple.elems, false),
            syn::Expr::Array(array) => (&array.elems, true),
            _ => {
                let place = self.piece(|this| this.place(left));
                let value = if place.block.is_empty() { value } else { self.settle(value) };
                self.block.extend(place.block);
                return self.store(place.value, value);
            }
        };
        let whole = Expr::Local(self.temporary(value, Storage::Constant));
        for (i, part) in parts.iter().enumerate() {
            let value = self.part(&whole, i, is_array, part.span());
            self.assign_to(part, value);
        }
    }

    /// Item `i` of an array, or member `i` of a tuple.
    pub(super) fn part(&mut self, whole: &Expr, i: usize, is_array: bool, span: Span) -> Expr {
        if is_array {
            let index = self.integer(i as i128, span);
            self.index(whole.clone(), index, span)
        } else {
            Expr::Member(Box::new(whole.clone()), syn::Index { index: i as u32, span }.into())
        }
    }

    fn place(&mut self, expr: &syn::Expr) -> Expr {
        let errors = self.errors.count();
        let place = self.value(expr);
        if place.root().is_none() && self.errors.count() == errors {
            return self.refuse_again(expr, "only a variable, or a part of one, can be assigned");
        }
        self.thaw(&place);
        place
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Expr {
        let value = self.value(&cast.expr);
        let target = Expr::Blank(self.typed_probe(&cast.ty));
        self.apply(op::CAST, vec![target, value], &cast.as_token)
    }

    fn indexed(&mut self, indexed: &syn::ExprIndex) -> Expr {
        let mut array = self.target(&indexed.expr);
        let index = self.piece(|this| this.value(&indexed.index));
        if !index.block.is_empty() {
            array = self.pin(array);
        }
        self.block.extend(index.block);
        self.index(array, index.value, indexed.bracket_token.span.join())
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Expr {
        let fields = literal.fields.iter().map(|field| &field.expr);
        let mut values = self.values(fields.chain(literal.rest.as_deref()));
        let rest = values.split_off(literal.fields.len()).pop();
        let fields = literal.fields.iter().map(|field| field.member.clone()).zip(values).collect();
        self.construct(&literal.path, fields, rest)
    }
}

/// The builtin, and whether the operator also assigns.
fn operator(operator: &BinOp) -> Option<(Builtin, bool)> {
    Some(match operator {
        BinOp::Add(_) => (op::ADD, false),
        BinOp::Sub(_) => (op::SUB, false),
        BinOp::Mul(_) => (op::MUL, false),
        BinOp::Div(_) => (op::DIV, false),
        BinOp::Rem(_) => (op::REM, false),
        BinOp::BitAnd(_) => (op::BIT_AND, false),
        BinOp::BitOr(_) => (op::BIT_OR, false),
        BinOp::BitXor(_) => (op::BIT_XOR, false),
        BinOp::Shl(_) => (op::SHL, false),
        BinOp::Shr(_) => (op::SHR, false),
        BinOp::Eq(_) => (op::EQ, false),
        BinOp::Ne(_) => (op::NE, false),
        BinOp::Lt(_) => (op::LT, false),
        BinOp::Le(_) => (op::LE, false),
        BinOp::Gt(_) => (op::GT, false),
        BinOp::Ge(_) => (op::GE, false),
        BinOp::AddAssign(_) => (op::ADD, true),
        BinOp::SubAssign(_) => (op::SUB, true),
        BinOp::MulAssign(_) => (op::MUL, true),
        BinOp::DivAssign(_) => (op::DIV, true),
        BinOp::RemAssign(_) => (op::REM, true),
        BinOp::BitAndAssign(_) => (op::BIT_AND, true),
        BinOp::BitOrAssign(_) => (op::BIT_OR, true),
        BinOp::BitXorAssign(_) => (op::BIT_XOR, true),
        BinOp::ShlAssign(_) => (op::SHL, true),
        BinOp::ShrAssign(_) => (op::SHR, true),
        _ => return None,
    })
}
