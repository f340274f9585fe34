//! Which values plainly have types of the language's own, so that no user's method or operator can apply.
//!
//! For all others rustc is asked. That takes longer to compile, and needs the type to be known at that
//! point, which that of an integer literal is not. A value taken for native in error does not compile.

use std::collections::{HashMap, HashSet};

use proc_macro2::TokenTree;
use quote::ToTokens;

use super::Lowering;
use super::types::is_native_name;
use crate::builtins as op;
use crate::ir::{Expr, LocalId, ProbeId};

#[derive(Clone, PartialEq)]
enum Known {
    Nothing,
    Native,
    /// What is known of each member of a tuple.
    Members(Vec<Known>),
}

#[derive(Default)]
pub struct Natives {
    probes: HashSet<ProbeId>,
    locals: HashMap<LocalId, Known>,
}

impl Natives {
    pub fn declare(&mut self, probe: ProbeId, is_native: bool) {
        self.probes.extend(is_native.then_some(probe));
    }
}

impl Lowering<'_> {
    pub(super) fn is_native(&self, value: &Expr) -> bool {
        self.known(value) == Known::Native
    }

    /// Notes that a local, or each of its items, has the type of `value`.
    pub(super) fn learn(&mut self, place: &Expr, value: &Expr) {
        match place {
            Expr::Local(local) if !self.is_native(place) => match self.known(value) {
                Known::Nothing => {}
                known => _ = self.natives.locals.insert(*local, known),
            },
            Expr::Index { array, .. } if self.is_native(value) => self.learn(array, value),
            _ => {}
        }
    }

    fn known(&self, value: &Expr) -> Known {
        let native_if = |is_native| if is_native { Known::Native } else { Known::Nothing };
        let is_declared = |probe: &ProbeId| self.natives.probes.contains(probe);
        match value {
            Expr::Unit | Expr::Bool(_) | Expr::Real(_) | Expr::Integer(..) => Known::Native,
            Expr::And(_) | Expr::Or(_) | Expr::Variant(_) => Known::Native,
            Expr::Typed(probe, _) | Expr::Blank(probe) if is_declared(probe) => Known::Native,
            Expr::Typed(_, inner) => self.known(inner),
            Expr::Local(local) if is_declared(&self.function.locals[*local].probe) => Known::Native,
            Expr::Local(local) => self.natives.locals.get(local).cloned().unwrap_or(Known::Nothing),
            Expr::Constant(constant) => {
                let path = &self.function.constants[*constant].path.path;
                let is_of_number = matches!(path.to_token_stream().into_iter().next(), Some(TokenTree::Ident(first)) if is_native_name(&first));
                native_if(is_of_number || path.get_ident().is_some_and(|name| self.is_size(name)))
            }
            Expr::Tuple(_, members) => {
                let members: Vec<_> = members.iter().map(|member| self.known(member)).collect();
                if members.iter().all(|known| *known == Known::Native) {
                    Known::Native
                } else {
                    Known::Members(members)
                }
            }
            Expr::Array(_, items) => native_if(items.iter().any(|item| self.is_native(item))),
            Expr::Member(whole, member) => match (self.known(whole), member) {
                (Known::Members(members), syn::Member::Unnamed(position)) => {
                    members.get(position.index as usize).cloned().unwrap_or(Known::Nothing)
                }
                (known, _) => native_if(known == Known::Native),
            },
            Expr::Index { array, .. } => native_if(self.is_native(array)),
            Expr::Select(parts) => match self.known(&parts[1]) {
                Known::Nothing => self.known(&parts[2]),
                known => known,
            },
            Expr::Apply { builtin, operands, .. } => match &operands[..] {
                [_, item] if *builtin == op::REPEAT => native_if(self.is_native(item)),
                [operand, ..] if TAKE_ANY_TYPE.contains(&builtin.name) => self.known(operand),
                _ => Known::Native,
            },
            Expr::Overloaded(_, applied) => {
                native_if(matches!(**applied, Expr::Apply { builtin: op::EQ | op::NE, .. }))
            }
            _ => Known::Nothing,
        }
    }
}

/// The builtins whose result has the type of their first operand, whatever that is.
const TAKE_ANY_TYPE: [&str; 4] = ["detach", "before", "tangent_of", "with_tangent"];
