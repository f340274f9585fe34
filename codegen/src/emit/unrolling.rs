//! Which counted loops the CPU writes out where it differentiates.
//!
//! Over dual numbers LLVM finds even a short loop too long to unroll. It then no longer knows which tangents are zero, and
//! the loop over lanes stays out of SIMD. So the body becomes a closure, which the run time calls once for each step.

use crate::builtins as op;
use crate::ir::{Expr, Label, LocalId, Stmt, all_statements};
use crate::template::Bound;

/// The most steps that are written out, by the depth of the loops and calls in the body. This bounds the code's growth.
const MOST_STEPS: [usize; 4] = [8, 6, 3, 3];

/// The most steps for which this loop is written out. None if its body cannot be a closure, or would gain nothing.
pub fn most_steps(label: Label, bound: Bound, body: &[Stmt]) -> Option<usize> {
    let statements = all_statements(body);
    let is_inner = |target: Label| {
        statements.iter().any(|s| matches!(s, Stmt::For { label, .. } | Stmt::Block(label, _) if *label == target))
    };
    let is_obstacle = |statement: &&Stmt| match **statement {
        Stmt::Return(..) | Stmt::Loop(..) | Stmt::For { bound: Bound::Unknown, .. } => true,
        Stmt::Break(target) => !is_inner(target),
        Stmt::Continue(target) => target != label && !is_inner(target),
        _ => false,
    };
    let most = *MOST_STEPS.get(depth(body))?;
    let is_short = !matches!(bound, Bound::Literal(steps) if steps > most) && bound != Bound::Unknown;
    (is_short && !statements.iter().any(is_obstacle)).then_some(most)
}

/// Whether a start is plainly not negative, so that the bound on the counter is one on the number of steps.
pub fn is_natural(start: &Expr, outer: &[(Label, LocalId)]) -> bool {
    match start {
        Expr::Integer(_, value, _) => (0..=MOST_STEPS[0] as i128).contains(value),
        Expr::Local(local) => outer.iter().any(|(_, counter)| counter == local),
        Expr::Apply { builtin: op::ADD, operands, .. } => operands.iter().all(|term| is_natural(term, outer)),
        _ => false,
    }
}

fn depth(block: &[Stmt]) -> usize {
    let of_each = all_statements(block).into_iter().map(|statement| match statement {
        Stmt::For { body, .. } => 1 + depth(body),
        _ => statement.expressions().iter().any(|e| e.any(&|e| matches!(e, Expr::Call(..)))).into(),
    });
    of_each.max().unwrap_or(0)
}
