//! `for`, `while` and `loop`.

use super::control::binds_names;
use super::expr::bare;
use super::{ExitKind, Lowering};
use crate::builtins as op;
use crate::ir::{Expr, Label, LocalId, Stmt, Storage, breaks_to};
use crate::template::Bound;

impl Lowering<'_> {
    pub(super) fn open_loop(
        &mut self,
        name: &Option<syn::Label>,
        condition: Option<&syn::Expr>,
        body: &syn::Block,
    ) -> Expr {
        let mut leading = None;
        let (label, piece, result) = self.with_exit(ExitKind::Loop, name.as_ref(), |this, label| {
            let outer = this.scope.len();
            if let Some(condition) = condition.filter(|condition| binds_names(condition)) {
                this.require(condition, label);
            } else if let Some(condition) = condition {
                let holds = this.value(condition);
                if this.block.is_empty() {
                    leading = Some(holds);
                } else {
                    let fails = this.apply(op::NOT, vec![holds], condition);
                    this.block.push(Stmt::If(fails, vec![Stmt::Break(label)], Vec::new()));
                }
            }
            let value = this.braces(body, false);
            this.scope.truncate(outer);
            value
        });
        let ends = condition.is_some() || breaks_to(&piece.block, label);
        self.block.push(Stmt::Loop(label, leading, piece.block));
        match result {
            Some(result) => Expr::Local(result),
            None if ends => Expr::Unit,
            None => self.never(),
        }
    }

    /// What a counter stays below if it stops at `end`.
    pub(super) fn bound(&self, end: &Expr) -> Bound {
        match *end {
            Expr::Integer(_, end, _) => Bound::Literal(end.try_into().unwrap_or(0)),
            Expr::Constant(constant) => Bound::Constant(constant),
            Expr::Apply { builtin: op::LEN, probe: Some(array), ref operands, .. }
                if operands.iter().all(|array| self.is_fixed_place(array)) =>
            {
                Bound::Length(array)
            }
            _ => Bound::Unknown,
        }
    }

    pub(super) fn counted_loop(
        &mut self,
        [start, end]: [Expr; 2],
        name: Option<&syn::Label>,
        body: impl FnOnce(&mut Self, LocalId, Label),
    ) {
        let bound = self.bound(&end);
        let range = [start, if bound == Bound::Unknown { self.settle(end) } else { end }];
        self.bounded_loop(range, bound, name, body);
    }

    /// A loop over a range whose end the body cannot change.
    pub(super) fn bounded_loop(
        &mut self,
        range: [Expr; 2],
        bound: Bound,
        name: Option<&syn::Label>,
        body: impl FnOnce(&mut Self, LocalId, Label),
    ) {
        let probe = self.inferred();
        self.natives.declare(probe, true);
        let counter = self.local(probe, Storage::Constant);
        let outer = self.scope.len();
        let (label, piece, _) = self.with_exit(ExitKind::Loop, name, |this, label| {
            body(this, counter, label);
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
            self.counted_loop(range, name, |this, counter, _| {
                this.bind_local(&repeat.pat, counter);
                this.braces(&repeat.body, false);
            });
            return Expr::Unit;
        }
        let chain = self.chain(&repeat.expr);
        self.for_each(chain, name, &repeat.expr, |this, item, _| {
            this.bind_item(&repeat.pat, item);
            this.braces(&repeat.body, false);
        });
        Expr::Unit
    }
}
