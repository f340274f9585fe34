//! Blocks, branches and jumps.

use super::{Exit, ExitKind, Lowering, Piece};
use crate::ir::{Expr, Label, LocalId, Stmt, Storage, breaks_to, diverges};

impl Lowering<'_> {
    pub(super) fn braces(&mut self, block: &syn::Block, used: bool) -> Expr {
        self.statements(&block.stmts.iter().collect::<Vec<_>>(), used)
    }

    pub(super) fn block_expr(&mut self, block: &syn::ExprBlock, used: bool) -> Expr {
        let value = match &block.label {
            Some(label) => self.exitable(ExitKind::Block, Some(label), |this| this.braces(&block.block, true)),
            None => self.braces(&block.block, used),
        };
        self.copied(value)
    }

    /// The value of a block or a `match`: `{ x }` is a copy of `x`, not the place.
    fn copied(&mut self, value: Expr) -> Expr {
        match value.root() {
            Some(root) if self.function.locals[root].name.is_some() => {
                Expr::Local(self.temporary(value, Storage::Constant))
            }
            _ => value,
        }
    }

    /// Lowers something that a jump can leave, and gives the local that jumps put their value in.
    pub(super) fn with_exit(
        &mut self,
        kind: ExitKind,
        name: Option<&syn::Label>,
        lower: impl FnOnce(&mut Self, Label) -> Expr,
    ) -> (Label, Piece, Option<LocalId>) {
        let label = self.labels;
        self.labels += 1;
        let name = name.map(|label| label.name.clone());
        self.exits.push(Exit { kind, name, label, result: None });
        let piece = self.piece(|this| lower(this, label));
        let result = self.exits.pop().and_then(|exit| exit.result);
        if let Some(result) = result {
            self.block.push(Stmt::Let(result, Expr::Blank(self.function.locals[result].probe)));
        }
        (label, piece, result)
    }

    /// A labelled block, or a closure's body.
    pub(super) fn exitable(
        &mut self,
        kind: ExitKind,
        name: Option<&syn::Label>,
        lower: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        let (label, piece, result) = self.with_exit(kind, name, |this, _| lower(this));
        if !breaks_to(&piece.block, label) {
            self.block.extend(piece.block);
            return piece.value;
        }
        let body = self.finish(piece, result);
        self.block.push(Stmt::Block(label, body));
        result.map_or(Expr::Unit, Expr::Local)
    }

    /// The piece's statements, followed by one that puts its value in `result`.
    fn finish(&mut self, piece: Piece, result: Option<LocalId>) -> Vec<Stmt> {
        let ends = !diverges(&piece.block);
        let whole = self.piece(|this| {
            this.block = piece.block;
            match result {
                Some(result) if ends => this.block.push(Stmt::Assign(Expr::Local(result), piece.value)),
                _ => this.discard(piece.value),
            }
            Expr::Unit
        });
        whole.block
    }

    pub(super) fn branch(&mut self, condition: Expr, yes: Piece, no: Piece, used: bool) -> Expr {
        if used && yes.block.is_empty() && no.block.is_empty() {
            return Expr::Select(Box::new([condition, yes.value, no.value]));
        }
        let result = (used && !(diverges(&yes.block) && diverges(&no.block))).then(|| {
            let blank = self.never();
            self.temporary(blank, Storage::Deferred)
        });
        let statement = Stmt::If(condition, self.finish(yes, result), self.finish(no, result));
        self.block.push(statement);
        match result {
            Some(result) => Expr::Local(result),
            None if used => self.never(),
            None => Expr::Unit,
        }
    }

    pub(super) fn if_expr(&mut self, branch: &syn::ExprIf, used: bool) -> Expr {
        let condition = self.value(&branch.cond);
        let used = used && branch.else_branch.is_some();
        let yes = self.piece(|this| this.braces(&branch.then_branch, used));
        let no = self.piece(|this| match branch.else_branch.as_ref().map(|(_, no)| &**no) {
            Some(syn::Expr::Block(no)) => this.braces(&no.block, used),
            Some(no) => this.expr(no, used),
            None => Expr::Unit,
        });
        self.branch(condition, yes, no, used)
    }

    pub(super) fn match_expr(&mut self, choice: &syn::ExprMatch, used: bool) -> Expr {
        let subject = self.value(&choice.expr);
        let subject = self.settle(subject);
        let value = self.arms(&subject, &choice.arms, used);
        self.copied(value)
    }

    fn arms(&mut self, subject: &Expr, arms: &[syn::Arm], used: bool) -> Expr {
        let Some((arm, rest)) = arms.split_first() else {
            return self.never();
        };
        let (pattern, guard) = match &arm.pat {
            syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let outer = self.scope.len();
        let mut condition = self.test(pattern, subject);
        if let Some(guard) = guard {
            condition = Some(match condition {
                Some(matched) => {
                    let guard = self.piece(|this| this.value(guard));
                    self.short_circuit(matched, guard, true)
                }
                None => self.value(guard),
            });
        }
        let yes = self.piece(|this| this.expr(&arm.body, used));
        self.scope.truncate(outer);
        let no = self.piece(|this| this.arms(subject, rest, used));
        // rustc has checked that the arms cover everything, so the last needs no test.
        if rest.is_empty() && guard.is_none() {
            self.block.extend(yes.block);
            return yes.value;
        }
        self.branch(condition.unwrap_or(Expr::Bool(true)), yes, no, used)
    }

    fn find_exit(&self, name: Option<&syn::Lifetime>) -> Option<usize> {
        self.exits.iter().rposition(|exit| match name {
            Some(name) => exit.name.as_ref().is_some_and(|own| own.ident == name.ident),
            None => exit.kind == ExitKind::Loop,
        })
    }

    fn leave(&mut self, exit: Option<usize>, value: Option<&syn::Expr>) -> Expr {
        let value = value.map(|value| self.value(value));
        if let Some(exit) = exit {
            if let Some(value) = value {
                let result = self.exits[exit].result.unwrap_or_else(|| {
                    let probe = self.inferred();
                    self.local(probe, Storage::Deferred)
                });
                self.exits[exit].result = Some(result);
                self.block.push(Stmt::Assign(Expr::Local(result), value));
            }
            self.block.push(Stmt::Break(self.exits[exit].label));
        }
        self.never()
    }

    pub(super) fn break_expr(&mut self, jump: &syn::ExprBreak) -> Expr {
        self.leave(self.find_exit(jump.label.as_ref()), jump.expr.as_deref())
    }

    pub(super) fn continue_expr(&mut self, jump: &syn::ExprContinue) -> Expr {
        let exit = self.find_exit(jump.label.as_ref()).map(|exit| &self.exits[exit]);
        if let Some(exit) = exit.filter(|exit| exit.kind == ExitKind::Loop) {
            self.block.push(Stmt::Continue(exit.label));
        }
        self.never()
    }

    pub(super) fn return_expr(&mut self, jump: &syn::ExprReturn) -> Expr {
        let closure = self.exits.iter().rposition(|exit| exit.kind == ExitKind::Closure);
        if closure.is_some() {
            return self.leave(closure, jump.expr.as_deref());
        }
        let mut value = Expr::Unit;
        match &jump.expr {
            Some(result) if self.function.result.is_some() => value = self.value(result),
            Some(unit) => self.effect(unit),
            None => {}
        }
        self.block.push(Stmt::Return(value, jump.return_token.span));
        self.never()
    }
}
