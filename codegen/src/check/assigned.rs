//! Whether a `&mut` parameter is assigned, as a whole, on every path through a function.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::Span;

use crate::ir::{Callee, Expr, Function, Label, LocalId, Stmt};

/// A call, and which of its arguments the parameter is. Only rustc knows if the callee assigns it.
pub type Handover = (usize, usize);

/// For each path that has not assigned the parameter itself, the helpers that it was handed to.
///
/// It is empty if all paths have assigned it, or if there is no path.
pub type Pending = BTreeSet<BTreeSet<Handover>>;

/// Where the function returns, and what is pending there.
pub fn at_returns(function: &Function, parameter: LocalId) -> Vec<(Span, Pending)> {
    let mut search = Search { callees: &function.callees, parameter, returns: Vec::new(), breaks: HashMap::new() };
    search.block(&function.body, Pending::from([BTreeSet::new()]));
    search.returns.retain(|(_, pending)| !pending.is_empty());
    search.returns
}

struct Search<'a> {
    callees: &'a [Callee],
    parameter: LocalId,
    returns: Vec<(Span, Pending)>,
    breaks: HashMap<Label, Pending>,
}

/// Joins paths, dropping those whose helpers include all of another's.
fn join(mut paths: Pending, more: Pending) -> Pending {
    paths.extend(more);
    let is_implied = |path: &&BTreeSet<_>| paths.iter().any(|other| other != *path && other.is_subset(path));
    paths.iter().filter(|path| !is_implied(path)).cloned().collect()
}

impl Search<'_> {
    fn block(&mut self, block: &[Stmt], pending: Pending) -> Pending {
        block.iter().fold(pending, |pending, statement| self.statement(statement, pending))
    }

    fn is_parameter(&self, place: &Expr) -> bool {
        matches!(place, Expr::Local(local) if *local == self.parameter)
    }

    fn statement(&mut self, statement: &Stmt, pending: Pending) -> Pending {
        match statement {
            // `*q += x` reads the old value, which a store does not have.
            Stmt::Assign(place, value) if self.is_parameter(place) && !value.any(&|e| self.is_parameter(e)) => {
                Pending::new()
            }
            Stmt::Let(_, Expr::Call(call, arguments)) | Stmt::Evaluate(Expr::Call(call, arguments))
                if matches!(self.callees[*call], Callee::Helper(_)) =>
            {
                let handed =
                    arguments.iter().position(|a| matches!(a, Expr::Borrow(place) if self.is_parameter(place)));
                let extend = |mut path: BTreeSet<_>| {
                    path.extend(handed.map(|argument| (*call, argument)));
                    path
                };
                pending.into_iter().map(extend).collect()
            }
            Stmt::If(_, yes, no) => join(self.block(yes, pending.clone()), self.block(no, pending)),
            Stmt::Loop(label, None, body) => {
                self.block(body, pending);
                self.breaks.remove(label).unwrap_or_default()
            }
            // These may run no time at all, and running only ever adds assignments.
            Stmt::For { body, .. } | Stmt::Loop(_, Some(_), body) => {
                self.block(body, pending.clone());
                pending
            }
            Stmt::Block(label, body) => join(self.block(body, pending), self.breaks.remove(label).unwrap_or_default()),
            Stmt::Break(label) => {
                let earlier = self.breaks.remove(label).unwrap_or_default();
                self.breaks.insert(*label, join(earlier, pending));
                Pending::new()
            }
            Stmt::Continue(_) | Stmt::Fail(_) => Pending::new(),
            Stmt::Return(_, span) => {
                self.returns.push((*span, pending));
                Pending::new()
            }
            _ => pending,
        }
    }
}
