//! Iterators over ranges and arrays. A whole chain becomes one counted loop, and no iterator exists at run time.

use std::rc::Rc;

use quote::{ToTokens, quote_spanned};
use syn::Pat;
use syn::spanned::Spanned;

use super::closure::Definition;
use super::expr::bare;
use super::{Lowering, builtin_method, split_mutable};
use crate::builtins as op;
use crate::ir::{Expr, Label, LocalId, Probe, Stmt, Storage};
use crate::template::Bound;

const ADAPTERS: &str =
    "iter iter_mut into_iter copied cloned rev step_by skip take zip enumerate map filter take_while";

/// Whether this is a range, or a chain that starts from one or from the items of an array.
pub fn is_iterator(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Range(_) => true,
        syn::Expr::MethodCall(call) if ADAPTERS.split(' ').any(|name| call.method == name) => {
            call.method.to_string().contains("iter") || is_iterator(&call.receiver)
        }
        _ => false,
    }
}

/// What an iterator yields, or a closure is called with.
#[derive(Clone)]
pub enum Item {
    Value(Expr),
    /// A loop's counter, which can take the name that it is bound to.
    Counter(LocalId),
    /// The target of a `&mut`.
    Place(Expr),
    Pair(Box<[Item; 2]>),
}

/// An iterator, as a function of a counter.
pub struct Chain {
    source: Source,
    stages: Vec<Stage>,
    /// The number of items, before any filter. It is none for `start..`, and for a [`Source::Counter`].
    len: Option<Expr>,
    /// What that number is at most.
    bound: Bound,
}

enum Source {
    /// A range whose items are the loop's own counter.
    Counter([Expr; 2]),
    /// Integers from this one on.
    Range(Expr),
    Array {
        array: Expr,
        is_mutable: bool,
    },
}

enum Stage {
    /// With the number of items.
    Reverse(Expr),
    Stride(Expr),
    Skip(Expr),
    Enumerate,
    /// `enumerate` after a filter, with the number of items so far.
    Count(LocalId),
    Zip(Box<Chain>),
    Map(Rc<Definition>),
    Filter(Rc<Definition>),
    TakeWhile(Rc<Definition>),
}

impl Chain {
    fn has(&self, is_wanted: fn(&Stage) -> bool) -> bool {
        self.stages.iter().any(|stage| is_wanted(stage) || matches!(stage, Stage::Zip(other) if other.has(is_wanted)))
    }

    fn filters(&self) -> bool {
        self.has(|stage| matches!(stage, Stage::Filter(_) | Stage::TakeWhile(_)))
    }
}

impl Lowering<'_> {
    pub(super) fn chain(&mut self, over: &syn::Expr) -> Chain {
        match bare(over) {
            syn::Expr::Range(range) => self.range(range),
            syn::Expr::MethodCall(call) if is_iterator(&call.receiver) => {
                let mut chain = self.chain(&call.receiver);
                self.adapt(&mut chain, call);
                chain
            }
            syn::Expr::MethodCall(call) if call.method == "iter" || call.method == "iter_mut" => {
                let array = self.target(&call.receiver);
                let array = self.pin(array);
                self.thaw(&array);
                if call.method == "iter_mut" {
                    return self.items_of_array(array, true, &call.receiver);
                }
                let has_items = self.apply(op::ITER, vec![array.clone()], &call.method);
                self.block.push(Stmt::Confirm(has_items));
                self.items_of(array, false, &call.receiver)
            }
            syn::Expr::MethodCall(call) if call.method == "into_iter" => self.chain(&call.receiver),
            _ => match self.borrowed_place(over) {
                Some(array) => self.items_of_array(array, true, over),
                None => {
                    let array = self.value(over);
                    let array = self.settle(array);
                    self.items_of_array(array, false, over)
                }
            },
        }
    }

    fn items_of_array(&mut self, array: Expr, is_mutable: bool, at: &syn::Expr) -> Chain {
        let probe = self.probe(Probe::Type(quote_spanned!(at.span()=> [_; _])));
        self.block.push(Stmt::Confirm(Expr::Typed(probe, Box::new(array.clone()))));
        self.items_of(array, is_mutable, at)
    }

    fn items_of(&mut self, array: Expr, is_mutable: bool, at: &syn::Expr) -> Chain {
        let array = if array.root().is_some() { array } else { Expr::Local(self.temporary(array, Storage::Mutable)) };
        let len = self.apply(op::LEN, vec![array.clone()], at);
        Chain {
            bound: self.bound(&len),
            len: Some(len),
            source: Source::Array { array, is_mutable },
            stages: Vec::new(),
        }
    }

    fn range(&mut self, range: &syn::ExprRange) -> Chain {
        let [start, end] = [&range.start, &range.end].map(|end| {
            let end = self.value(end.as_ref()?);
            Some(self.settle(end))
        });
        let start = start.unwrap_or_else(|| self.refuse(range, "give this range a start"));
        let (source, len, bound) = match (end, range.limits) {
            (None, _) => (Source::Range(start), None, Bound::Unknown),
            (Some(end), syn::RangeLimits::HalfOpen(_)) => {
                let bound = self.bound(&end);
                (Source::Counter([start, end]), None, bound)
            }
            (Some(last), syn::RangeLimits::Closed(_)) => {
                let bound = match (&start, self.bound(&last)) {
                    (Expr::Integer(_, 0.., _), Bound::Literal(last)) => Bound::Literal(last.saturating_add(1)),
                    _ => Bound::Unknown,
                };
                let len = self.apply(op::DISTANCE_INCLUSIVE, vec![start.clone(), last], &range.limits);
                (Source::Range(start), Some(self.settle(len)), bound)
            }
        };
        Chain { source, stages: Vec::new(), len, bound }
    }

    /// Makes the counter start at zero, as the adapters that work with positions need.
    fn count_from_zero(&mut self, chain: &mut Chain, at: &impl Spanned) {
        if let Source::Counter([start, end]) = &chain.source {
            if !matches!(start, Expr::Integer(_, 0.., _)) {
                chain.bound = Bound::Unknown;
            }
            let len = self.apply(op::DISTANCE, vec![start.clone(), end.clone()], at);
            (chain.len, chain.source) = (Some(self.settle(len)), Source::Range(start.clone()));
        }
    }

    pub(super) fn settled(&mut self, expr: &syn::Expr) -> Expr {
        let value = self.value(expr);
        self.settle(value)
    }

    /// The smaller of two lengths, either of which may be endless.
    fn shorter(&mut self, a: Option<Expr>, b: Option<Expr>, at: &syn::Ident) -> Option<Expr> {
        let (Some(a), Some(b)) = (&a, &b) else {
            return a.or(b);
        };
        let min = self.apply(builtin_method(&syn::Ident::new("min", at.span()), 2)?, vec![a.clone(), b.clone()], at);
        Some(self.settle(min))
    }

    fn adapt(&mut self, chain: &mut Chain, call: &syn::ExprMethodCall) {
        let (at, name) = (&call.method, call.method.to_string());
        let obstacle = match name.as_str() {
            "rev" if chain.has(|stage| matches!(stage, Stage::Count(_))) => Some("filter"),
            "step_by" | "skip" | "take" | "zip" if chain.filters() => Some("filter"),
            // Rust calls the closure for the items that are passed over too.
            "step_by" | "skip" if chain.has(|stage| matches!(stage, Stage::Map(_))) => Some("map"),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            return self
                .errors
                .at(at, format!("`{name}` cannot follow `{obstacle}`; put it first, or write a `for` loop"));
        }
        if ["rev", "step_by", "skip", "take", "zip", "enumerate"].contains(&name.as_str()) {
            self.count_from_zero(chain, at);
        }
        let stage = match (name.as_str(), call.args.first(), chain.len.clone()) {
            ("copied" | "cloned" | "into_iter", None, _) => return,
            ("rev", None, Some(len)) => Stage::Reverse(len),
            ("enumerate", None, _) if chain.filters() => {
                let zero = self.size(0, at);
                Stage::Count(self.temporary(zero, Storage::Mutable))
            }
            ("enumerate", None, _) => Stage::Enumerate,
            ("step_by", Some(step), Some(len)) => {
                let step = self.settled(step);
                let strides = self.apply(op::STRIDES, vec![len, step.clone()], at);
                chain.len = Some(self.settle(strides));
                Stage::Stride(step)
            }
            ("skip", Some(count), Some(len)) => {
                let count = self.settled(count);
                let rest = self.apply(op::DISTANCE, vec![count.clone(), len], at);
                chain.len = Some(self.settle(rest));
                Stage::Skip(count)
            }
            ("take", Some(count), len) => {
                let count = self.settled(count);
                let size = self.probe(Probe::Type(quote::quote!(::core::primitive::usize)));
                chain.bound = if chain.bound == Bound::Unknown { self.bound(&count) } else { chain.bound };
                chain.len = self.shorter(len, Some(Expr::Typed(size, Box::new(count))), at);
                return;
            }
            ("zip", Some(other), len) => {
                let mut other = self.chain(other);
                if other.filters() {
                    self.errors
                        .at(at, "`zip` cannot take a filtered iterator; filter afterwards, or write a `for` loop");
                }
                self.count_from_zero(&mut other, at);
                chain.bound = if chain.bound == Bound::Unknown { other.bound } else { chain.bound };
                chain.len = self.shorter(len, other.len.clone(), at);
                Stage::Zip(Box::new(other))
            }
            ("map", Some(function), _) => Stage::Map(self.function_value(function, 1)),
            ("filter", Some(function), _) => Stage::Filter(self.function_value(function, 1)),
            ("take_while", Some(function), _) => Stage::TakeWhile(self.function_value(function, 1)),
            ("rev" | "step_by" | "skip", _, None) => return self.errors.at(at, ENDLESS),
            _ => return drop(self.refuse_adapter(at)),
        };
        chain.stages.push(stage);
    }

    pub(super) fn size(&mut self, value: i128, at: &impl Spanned) -> Expr {
        Expr::Integer(self.probe(Probe::Type(quote::quote!(::core::primitive::usize))), value, at.span())
    }

    /// Runs `body` for each item. It gets the label of the loop.
    pub(super) fn for_each(
        &mut self,
        chain: Chain,
        name: Option<&syn::Label>,
        at: &impl ToTokens,
        body: impl FnOnce(&mut Self, Item, Label),
    ) {
        let range = match (&chain.source, chain.len.clone()) {
            (Source::Counter(range), _) => range.clone(),
            (_, Some(len)) => [self.integer(0, at.span()), len],
            (_, None) => [self.refuse(at, ENDLESS), Expr::Unit],
        };
        self.bounded_loop(range, chain.bound, name, |this, counter, label| {
            let item = this.item(&chain, chain.stages.len(), Expr::Local(counter), label, at);
            body(this, item, label);
        });
    }

    /// The item at `position` after the first `count` stages.
    fn item(&mut self, chain: &Chain, count: usize, position: Expr, label: Label, at: &impl ToTokens) -> Item {
        let Some(count) = count.checked_sub(1) else {
            return match &chain.source {
                Source::Counter(_) => Item::Value(position),
                Source::Range(start) => Item::Value(self.apply(op::ADVANCE, vec![start.clone(), position], at)),
                Source::Array { array, is_mutable } => {
                    let item = self.index(array.clone(), position, at.span());
                    if *is_mutable { Item::Place(item) } else { Item::Value(item) }
                }
            };
        };
        let stage = &chain.stages[count];
        let earlier = match stage {
            Stage::Stride(step) => self.apply(op::MUL, vec![position.clone(), step.clone()], at),
            Stage::Skip(skipped) => self.apply(op::ADD, vec![position.clone(), skipped.clone()], at),
            Stage::Reverse(len) => {
                let operands = vec![len.clone(), self.integer(1, at.span())];
                let last = self.apply(op::SUB, operands, at);
                self.apply(op::SUB, vec![last, position.clone()], at)
            }
            _ => position.clone(),
        };
        let item = self.item(chain, count, earlier, label, at);
        let pair = |first, second| Item::Pair(Box::new([first, second]));
        match stage {
            Stage::Reverse(_) | Stage::Stride(_) | Stage::Skip(_) => item,
            Stage::Enumerate => pair(Item::Value(position), item),
            Stage::Count(count) => {
                let index = self.settle(Expr::Local(*count));
                self.increment(*count, at);
                pair(Item::Value(index), item)
            }
            Stage::Zip(other) => pair(item, self.item(other, other.stages.len(), position, label, at)),
            Stage::Map(function) => {
                let value = self.invoke(function, vec![item]);
                Item::Value(self.settle(value))
            }
            Stage::Filter(function) | Stage::TakeWhile(function) => {
                let seen = Item::Value(self.item_value(item.clone()));
                let holds = self.invoke(function, vec![seen]);
                let jump = if matches!(stage, Stage::Filter(_)) { Stmt::Continue(label) } else { Stmt::Break(label) };
                let statement = Stmt::If(self.apply(op::NOT, vec![holds], at), vec![jump], Vec::new());
                self.block.push(statement);
                item
            }
        }
    }

    pub(super) fn increment(&mut self, counter: LocalId, at: &impl Spanned) {
        let operands = vec![Expr::Local(counter), self.size(1, at)];
        let next = self.apply(op::ADD, operands, at);
        self.block.push(Stmt::Assign(Expr::Local(counter), next));
    }

    /// The item, with a copy for each place in it.
    pub(super) fn item_value(&mut self, item: Item) -> Expr {
        match item {
            Item::Value(value) | Item::Place(value) => value,
            Item::Counter(counter) => Expr::Local(counter),
            Item::Pair(pair) => Expr::Tuple(self.inferred(), pair.map(|item| self.item_value(item)).into()),
        }
    }

    pub(super) fn bind_item(&mut self, pattern: &Pat, item: Item) {
        match (pattern, item) {
            (_, Item::Value(value)) => self.bind(pattern, value, false),
            (_, Item::Counter(counter)) => self.bind_local(pattern, counter),
            (Pat::Type(typed), Item::Place(place)) => {
                let (ty, is_reference) = split_mutable(&typed.ty);
                let probe = self.typed_probe(ty);
                self.block.push(Stmt::Confirm(Expr::Typed(probe, Box::new(place.clone()))));
                self.bind(&typed.pat, place, is_reference);
            }
            (_, Item::Place(place)) => self.bind(pattern, place, true),
            (Pat::Tuple(parts), Item::Pair(pair))
                if parts.elems.len() == 2 && !matches!(parts.elems[1], Pat::Rest(_)) =>
            {
                parts.elems.iter().zip(*pair).for_each(|(part, item)| self.bind_item(part, item));
            }
            (_, item) => {
                if item.has_place() {
                    self.errors.at(pattern, "a `&mut` cannot be held in a tuple; name both members, as in `(i, x)`");
                }
                let value = self.item_value(item);
                self.bind(pattern, value, false);
            }
        }
    }
}

impl Item {
    pub fn has_place(&self) -> bool {
        match self {
            Self::Pair(pair) => pair.iter().any(Self::has_place),
            other => matches!(other, Self::Place(_)),
        }
    }
}

const ENDLESS: &str = "give this range both ends, or write `loop`";
