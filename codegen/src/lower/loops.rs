//! `for`, `while` and `loop`.

use syn::spanned::Spanned;

use super::expr::bare;
use super::{ExitKind, Lowering};
use crate::builtins as op;
use crate::ir::{Expr, LocalId, Stmt, Storage, breaks_to};
use crate::template::Bound;

/// What a `for` loop runs over, as a function of a counter that starts at zero.
struct Walk {
    len: Expr,
    source: Source,
    /// Each maps the counter to that of the walk before it.
    adapters: Vec<Adapter>,
}

enum Source {
    Range { start: Expr },
    Array(Expr),
}

enum Adapter {
    Reverse { len: Expr },
    Stride(Expr),
}

impl Lowering<'_> {
    pub(super) fn open_loop(
        &mut self,
        name: &Option<syn::Label>,
        condition: Option<&syn::Expr>,
        body: &syn::Block,
    ) -> Expr {
        let mut leading = None;
        let (label, piece, result) = self.with_exit(ExitKind::Loop, name.as_ref(), |this, label| {
            if let Some(condition) = condition {
                let holds = this.value(condition);
                if this.block.is_empty() {
                    leading = Some(holds);
                } else {
                    let fails = this.apply(op::NOT, vec![holds], condition);
                    this.block.push(Stmt::If(fails, vec![Stmt::Break(label)], Vec::new()));
                }
            }
            this.braces(body, false)
        });
        let ends = condition.is_some() || breaks_to(&piece.block, label);
        self.block.push(Stmt::Loop(label, leading, piece.block));
        match result {
            Some(result) => Expr::Local(result),
            None if ends => Expr::Unit,
            None => self.never(),
        }
    }

    pub(super) fn counted_loop(
        &mut self,
        [start, end]: [Expr; 2],
        name: Option<&syn::Label>,
        body: impl FnOnce(&mut Self, LocalId),
    ) {
        let bound = match end {
            Expr::Integer(_, end, _) => Bound::Literal(end.try_into().unwrap_or(0)),
            Expr::Constant(constant) => Bound::Constant(constant),
            Expr::Apply { builtin: op::LEN, probe: Some(array), ref operands, .. }
                if operands.iter().all(|array| self.is_fixed_place(array)) =>
            {
                Bound::Length(array)
            }
            _ => Bound::Unknown,
        };
        let range = [start, if bound == Bound::Unknown { self.settle(end) } else { end }];
        let probe = self.inferred();
        let counter = self.local(probe, Storage::Constant);
        let outer = self.scope.len();
        let (label, piece, _) = self.with_exit(ExitKind::Loop, name, |this, _| {
            body(this, counter);
            Expr::Unit
        });
        self.scope.truncate(outer);
        self.block.push(Stmt::For { label, counter, range, bound, body: piece.block });
    }

    /// Whether this names the same place whenever it is evaluated.
    fn is_fixed_place(&self, place: &Expr) -> bool {
        place.root().is_some()
            && !place.any(&|part| matches!(part, Expr::Index { index, .. } if !self.is_settled(index)))
    }

    pub(super) fn for_loop(&mut self, repeat: &syn::ExprForLoop) -> Expr {
        let name = repeat.label.as_ref();
        if let syn::Expr::Range(range) = bare(&repeat.expr)
            && let (Some(start), syn::RangeLimits::HalfOpen(_), Some(end)) = (&range.start, &range.limits, &range.end)
            && let Ok(range) = <[Expr; 2]>::try_from(self.values([&**start, &**end]))
        {
            self.counted_loop(range, name, |this, counter| {
                this.bind_local(&repeat.pat, counter);
                this.braces(&repeat.body, false);
            });
            return Expr::Unit;
        }
        let walk = self.walk(&repeat.expr);
        let at = &repeat.in_token;
        let range = [self.integer(0, at.span), walk.len];
        self.counted_loop(range, name, |this, counter| {
            let mut position = Expr::Local(counter);
            for adapter in walk.adapters.into_iter().rev() {
                position = match adapter {
                    Adapter::Stride(step) => this.apply(op::MUL, vec![position, step], at),
                    Adapter::Reverse { len } => {
                        let operands = vec![len, this.integer(1, at.span)];
                        let last = this.apply(op::SUB, operands, at);
                        this.apply(op::SUB, vec![last, position], at)
                    }
                };
            }
            let item = match walk.source {
                Source::Range { start } => this.apply(op::ADVANCE, vec![start, position], at),
                Source::Array(array) => this.index(array, position, repeat.expr.span()),
            };
            this.bind(&repeat.pat, item, false);
            this.braces(&repeat.body, false);
        });
        Expr::Unit
    }

    fn walk(&mut self, over: &syn::Expr) -> Walk {
        let (len, source) = match bare(over) {
            syn::Expr::MethodCall(call) if call.method == "rev" || call.method == "step_by" => {
                let mut walk = self.walk(&call.receiver);
                let len = self.settle(walk.len);
                walk.len = len.clone();
                let adapter = match call.args.first() {
                    None => Adapter::Reverse { len },
                    Some(step) => {
                        let step = self.value(step);
                        let step = self.settle(step);
                        walk.len = self.apply(op::STRIDES, vec![len, step.clone()], &call.method);
                        Adapter::Stride(step)
                    }
                };
                walk.adapters.push(adapter);
                return walk;
            }
            syn::Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) => {
                let ends = [start, end].map(|end| {
                    let end = self.value(end);
                    self.settle(end)
                });
                let start = ends[0].clone();
                let distance = match limits {
                    syn::RangeLimits::HalfOpen(_) => op::DISTANCE,
                    syn::RangeLimits::Closed(_) => op::DISTANCE_INCLUSIVE,
                };
                (self.apply(distance, ends.into(), limits), Source::Range { start })
            }
            syn::Expr::Range(_) => {
                let len = self.refuse(over, "give this range both ends, or write `loop`");
                (len, Source::Array(Expr::Unit))
            }
            _ => {
                let array = self.value(over);
                let probe = self.probe(crate::ir::Probe::Type(quote::quote_spanned!(over.span()=> [_; _])));
                let array = Expr::Local(self.temporary(Expr::Typed(probe, Box::new(array)), Storage::Constant));
                (self.apply(op::LEN, vec![array.clone()], over), Source::Array(array))
            }
        };
        Walk { len, source, adapters: Vec::new() }
    }
}
