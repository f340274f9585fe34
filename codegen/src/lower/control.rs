//! Blocks, branches and jumps.

use proc_macro2::Span;

use super::expr::bare;
use super::pattern::Subject;
use super::{Exit, ExitKind, Lowering, Piece};
use crate::builtins as op;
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
    pub(super) fn copied(&mut self, value: Expr) -> Expr {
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
                Some(result) if ends => this.store(Expr::Local(result), piece.value),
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
        let used = used && branch.else_branch.is_some();
        if binds_names(&branch.cond) {
            return self.if_let(branch, used);
        }
        let condition = self.value(&branch.cond);
        let yes = self.piece(|this| this.braces(&branch.then_branch, used));
        let no = self.piece(|this| this.else_branch(branch, used));
        self.branch(condition, yes, no, used)
    }

    fn else_branch(&mut self, branch: &syn::ExprIf, used: bool) -> Expr {
        match branch.else_branch.as_ref().map(|(_, no)| &**no) {
            Some(syn::Expr::Block(no)) => self.braces(&no.block, used),
            Some(no) => self.expr(no, used),
            None => Expr::Unit,
        }
    }

    /// `'done: { 'otherwise: { conditions; break 'done yes } no }`
    fn if_let(&mut self, branch: &syn::ExprIf, used: bool) -> Expr {
        let value = self.exitable(ExitKind::Block, None, |this| {
            let done = this.exits.len() - 1;
            let attempt = this.exitable(ExitKind::Block, None, |this| {
                let (outer, otherwise) = (this.scope.len(), this.exits[done + 1].label);
                this.require(&branch.cond, otherwise);
                let yes = this.piece(|this| this.braces(&branch.then_branch, used));
                this.scope.truncate(outer);
                let ends = !diverges(&yes.block);
                this.block.extend(yes.block);
                if ends {
                    this.leave_with(Some(done), used.then_some(yes.value));
                }
                Expr::Unit
            });
            this.discard(attempt);
            this.else_branch(branch, used)
        });
        self.copied(value)
    }

    /// Leaves `otherwise` unless a condition holds, which may be a chain of `let`s. Their names stay in scope.
    pub(super) fn require(&mut self, condition: &syn::Expr, otherwise: Label) {
        let leave = vec![Stmt::Break(otherwise)];
        match bare(condition) {
            syn::Expr::Binary(both) if binds_names(condition) => {
                self.require(&both.left, otherwise);
                self.require(&both.right, otherwise);
            }
            syn::Expr::Let(binding) => self.bind_or(&binding.pat, &binding.expr, |_| leave),
            _ => {
                let holds = self.value(condition);
                let fails = self.apply(op::NOT, vec![holds], condition);
                self.block.push(Stmt::If(fails, leave, Vec::new()));
            }
        }
    }

    pub(super) fn match_expr(&mut self, choice: &syn::ExprMatch, used: bool) -> Expr {
        let subject = self.subject(&choice.expr);
        let mut arms = Vec::new();
        for arm in &choice.arms {
            let (pattern, guard) = match &arm.pat {
                syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            // Each case binds its names to other fields.
            let cases = match pattern {
                syn::Pat::Or(cases) if self.has_bindings(pattern) => cases.cases.iter().collect(),
                _ => vec![pattern],
            };
            arms.extend(cases.into_iter().map(|pattern| Arm { pattern, guard, body: &arm.body }));
        }
        let value = self.arms(&subject, &arms, used);
        self.copied(value)
    }

    fn arms(&mut self, subject: &Subject, arms: &[Arm], used: bool) -> Expr {
        let Some((&Arm { pattern, guard, body }, rest)) = arms.split_first() else {
            return self.never();
        };
        let outer = self.scope.len();
        let mut condition = self.test(pattern, &subject.value, false);
        if let Some(guard) = guard {
            condition = Some(match condition {
                Some(matched) => {
                    let guard = self.piece(|this| this.value(guard));
                    self.short_circuit(matched, guard, true)
                }
                None => self.value(guard),
            });
        }
        let yes = self.piece(|this| {
            this.point_into(subject, pattern, outer);
            this.expr(body, used)
        });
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
        self.leave_with(exit, value)
    }

    pub(super) fn leave_with(&mut self, exit: Option<usize>, value: Option<Expr>) -> Expr {
        if let Some(exit) = exit {
            if let Some(value) = value {
                let result = self.exits[exit].result.unwrap_or_else(|| {
                    let probe = self.inferred();
                    self.local(probe, Storage::Deferred)
                });
                self.exits[exit].result = Some(result);
                self.store(Expr::Local(result), value);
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
        let is_in_closure = self.exits.iter().any(|exit| exit.kind == ExitKind::Closure);
        let mut value = None;
        match &jump.expr {
            Some(result) if is_in_closure || self.function.result.is_some() => value = Some(self.value(result)),
            Some(unit) => self.effect(unit),
            None => {}
        }
        self.return_with(value, jump.return_token.span)
    }

    /// Leaves the innermost closure, or else the function.
    pub(super) fn return_with(&mut self, value: Option<Expr>, span: Span) -> Expr {
        let closure = self.exits.iter().rposition(|exit| exit.kind == ExitKind::Closure);
        if closure.is_some() {
            return self.leave_with(closure, value);
        }
        self.block.push(Stmt::Return(value.unwrap_or(Expr::Unit), span));
        self.never()
    }
}

struct Arm<'a> {
    pattern: &'a syn::Pat,
    guard: Option<&'a syn::Expr>,
    body: &'a syn::Expr,
}

/// Whether a condition has a `let` in it.
pub fn binds_names(condition: &syn::Expr) -> bool {
    match bare(condition) {
        syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::And(_), right, .. }) => {
            binds_names(left) || binds_names(right)
        }
        other => matches!(other, syn::Expr::Let(_)),
    }
}
