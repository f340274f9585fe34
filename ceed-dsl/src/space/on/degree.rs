//! The polynomial degree of what an operator integrates on affine cells.

use ceed_dsl_codegen::signature::{Argument, Evaluation, Role};

use super::fields::Fields;
use crate::Topology;
use crate::qfunction::Dependence::{Independent, Linear, Zero};

impl Fields<'_> {
    /// A bound on that degree, in each coordinate on quadrilaterals and hexahedra. It holds for all parameters, inputs
    /// and data, and so for the operator's derivatives too. None unless it is known to be a polynomial.
    ///
    /// What the function writes is one if it is linear in all arguments that vary within a cell, or in each of them
    /// on its own. It may do anything with the others.
    pub(super) fn degree_of_integrand(&self, shape: Topology) -> Option<usize> {
        let arguments = &self.signature.arguments;
        let degrees: Vec<_> =
            arguments.iter().map(|argument| self.degree_of(argument, shape)).collect::<Option<_>>()?;
        let is_written = |n: usize| self.signature.writes(&arguments[n]);
        let varies: Vec<_> = (0..arguments.len()).map(|n| degrees[n] > 0 && !is_written(n)).collect();
        let on_all = (self.linearity)(&varies).arguments;
        let on_one = |n: usize| (self.linearity)(&(0..arguments.len()).map(|m| m == n).collect::<Vec<_>>()).arguments;
        let on_each: Vec<_> = (0..arguments.len()).filter(|&n| varies[n]).map(|n| (degrees[n], on_one(n))).collect();

        let mut highest = 0;
        for written in (0..arguments.len()).filter(|&n| is_written(n)) {
            let mut factors = on_each.iter().filter(|(_, on)| !matches!(on[written], Some(Zero | Independent)));
            let of_function = match on_all[written] {
                Some(Zero | Independent | Linear) => factors.fold(0, |most, (degree, _)| most.max(*degree)),
                _ => factors.try_fold(0, |sum, (degree, on)| (on[written] == Some(Linear)).then_some(sum + degree))?,
            };
            highest = highest.max(of_function + degrees[written]);
        }
        Some(highest)
    }

    /// None for what belongs to the points of one rule.
    fn degree_of(&self, argument: &Argument, shape: Topology) -> Option<usize> {
        let Some(id) = argument.field else {
            return matches!(argument.evaluation, Evaluation::Normal | Evaluation::Size).then_some(0);
        };
        let derivatives = match argument.evaluation {
            Evaluation::Interp => 0,
            Evaluation::Grad | Evaluation::Div | Evaluation::Curl => 1,
            Evaluation::Hessian => 2,
            _ => return None,
        };
        match self.signature.fields[id].role {
            Role::Geometry => Some(usize::from(derivatives == 0)),
            // A derivative along one axis of a tensor cell keeps the degree along the others.
            Role::Input | Role::Output | Role::Data => {
                Some(self.spaces[id]?.degree().saturating_sub(if shape.is_simplex() { derivatives } else { 0 }))
            }
            _ => None,
        }
    }
}
