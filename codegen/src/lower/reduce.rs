//! What ends an iterator chain: `sum`, `fold`, `any` and their like.

use super::expr::bare;
use super::iterator::{Item, is_iterator};
use super::{Lowering, builtin_method};
use crate::builtins as op;
use crate::ir::{Expr, Stmt, Storage};

const CONSUMERS: &str =
    "`sum`, `product`, `fold`, `reduce`, `min`, `max`, `count`, `any`, `all`, `find`, `position` or `for_each`";

impl Lowering<'_> {
    pub(super) fn refuse_unconsumed(&mut self, name: &syn::Ident) -> Expr {
        self.refuse(name, format!("an iterator cannot be held; loop over it with `for`, or end it with {CONSUMERS}"))
    }

    pub(super) fn refuse_adapter(&mut self, name: &syn::Ident) -> Expr {
        let advice = match name.to_string().as_str() {
            "collect" => "write `array.map(…)` or `std::array::from_fn`",
            "max_by" | "min_by" => "write `fold` or `reduce`, as in `reduce(f64::max)`",
            _ => "write a `for` loop",
        };
        self.refuse(name, format!("the operator language's iterators have no method `{name}`; {advice}"))
    }

    /// A method of an iterator, other than within a `for` loop's chain.
    pub(super) fn consume(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let (at, name) = (&call.method, call.method.to_string());
        if is_iterator(&syn::Expr::MethodCall(call.clone())) {
            return self.refuse_unconsumed(at);
        }
        if let (syn::Expr::Range(range), Some(value), true) =
            (bare(&call.receiver), call.args.first(), name == "contains")
        {
            return self.contains(range, value);
        }
        let chain = self.chain(&call.receiver);
        let args: Vec<_> = call.args.iter().collect();
        let start = match (name.as_str(), &args[..]) {
            ("sum" | "product", []) => self.neutral(call),
            ("count", []) => self.size(0, at),
            ("fold", [start, _]) => self.value(start),
            ("any" | "all", [_]) => Expr::Bool(name == "all"),
            ("find" | "position" | "reduce", [_]) | ("min" | "max", []) => {
                self.value(&syn::parse_quote_spanned!(at.span()=> None))
            }
            ("for_each", [_]) => Expr::Unit,
            _ => return self.refuse_adapter(at),
        };
        let local = self.temporary(start, Storage::Mutable);
        let result = Expr::Local(local);
        let arity = if name == "fold" || name == "reduce" { 2 } else { 1 };
        let function = args.last().map(|function| self.function_value(function, arity));
        let position = (name == "position").then(|| {
            let zero = self.size(0, at);
            self.temporary(zero, Storage::Mutable)
        });
        self.for_each(chain, None, at, |this, item, label| {
            if name == "find" && item.has_place() {
                this.errors.at(at, "a `&mut` cannot be held in an `Option`; write `position`, and index by it");
            }
            let call = |this: &mut Self, items| function.as_ref().map_or(Expr::Unit, |f| this.invoke(f, items));
            let set_some =
                |value| [(0, Expr::Bool(true)), (1, value)].map(|(i, x)| Stmt::Assign(result.clone().member(i), x));
            let value = this.item_value(item.clone());
            match name.as_str() {
                "sum" | "product" => {
                    let same = Expr::Typed(this.function.locals[local].probe, Box::new(value));
                    let next =
                        this.apply(if name == "sum" { op::ADD } else { op::MUL }, vec![result.clone(), same], at);
                    this.store(result.clone(), next);
                }
                "count" => this.increment(local, at),
                "fold" => {
                    let next = call(this, vec![Item::Value(result.clone()), item]);
                    this.store(result.clone(), next);
                }
                "for_each" => {
                    let unit = call(this, vec![item]);
                    this.discard(unit);
                }
                "any" | "all" => {
                    let holds = call(this, vec![item]);
                    let decides = if name == "any" { holds } else { this.apply(op::NOT, vec![holds], at) };
                    let decide = vec![Stmt::Assign(result.clone(), Expr::Bool(name == "any")), Stmt::Break(label)];
                    this.block.push(Stmt::If(decides, decide, Vec::new()));
                }
                "find" | "position" => {
                    let holds = call(this, vec![item]);
                    let found = set_some(position.map_or(value, Expr::Local)).into_iter().chain([Stmt::Break(label)]);
                    this.block.push(Stmt::If(holds, found.collect(), Vec::new()));
                    position.into_iter().for_each(|position| this.increment(position, at));
                }
                _ => {
                    // The first item comes first in the text too, so that rustc knows the type.
                    let so_far = result.clone().member(1);
                    let next = this.piece(|this| {
                        let next = match builtin_method(at, 2) {
                            Some(extreme) => this.apply(extreme, vec![so_far.clone(), value.clone()], at),
                            None => {
                                let is_native = this.is_native(&value);
                                let probe = this.inferred();
                                this.natives.declare(probe, is_native);
                                call(this, vec![Item::Value(Expr::Typed(probe, Box::new(so_far.clone()))), item])
                            }
                        };
                        this.store(so_far, next);
                        Expr::Unit
                    });
                    let is_first = this.apply(op::NOT, vec![result.clone().member(0)], at);
                    this.block.push(Stmt::If(is_first, set_some(value).into(), next.block));
                }
            }
        });
        if name == "for_each" { Expr::Unit } else { result }
    }

    fn contains(&mut self, range: &syn::ExprRange, value: &syn::Expr) -> Expr {
        let below = if matches!(range.limits, syn::RangeLimits::Closed(_)) { op::LE } else { op::LT };
        let ends =
            [(op::GE, &range.start), (below, &range.end)].map(|(test, end)| Some((test, self.settled(end.as_ref()?))));
        let value = self.settled(value);
        let tests = ends.into_iter().flatten().map(|(test, end)| self.apply(test, vec![value.clone(), end], range));
        tests.reduce(|a, b| Expr::And(Box::new([a, b]))).unwrap_or(Expr::Bool(true))
    }

    /// What Rust starts a sum or a product from. For a sum of reals that is `-0.0`.
    fn neutral(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let probe = match call.turbofish.as_ref().and_then(|generics| generics.args.first()) {
            Some(syn::GenericArgument::Type(ty)) => self.typed_probe(ty),
            _ => self.inferred(),
        };
        let at = &call.method;
        let start = match at == "sum" {
            true => self.apply(op::NEG, vec![Expr::Blank(probe)], at),
            false => self.apply(op::CAST, vec![Expr::Blank(probe), Expr::Bool(true)], at),
        };
        Expr::Typed(probe, Box::new(start))
    }
}
