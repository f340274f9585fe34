//! `let` statements and patterns, which become plain locals and tests.

use quote::quote;
use syn::Pat;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::Lowering;
use super::expr::is_capitalized;
use crate::builtins::{self as op, Builtin};
use crate::ir::{Expr, LocalId, Probe, Stmt, Storage};

impl Lowering<'_> {
    pub(super) fn let_statement(&mut self, statement: &syn::Local) {
        let Some(init) = &statement.init else {
            return self.declare(&statement.pat);
        };
        if let Some((keyword, _)) = &init.diverge {
            self.errors.at(keyword, "an operator has no `let … else`; write `match` or `if`");
        }
        if let Some(place) = self.borrowed_place(&init.expr) {
            // A shared type, as in `let x: &f64 = out`, makes this a copy.
            let is_shared = matches!(&statement.pat, Pat::Type(typed) if matches!(&*typed.ty, syn::Type::Reference(r) if r.mutability.is_none()));
            return self.bind(&statement.pat, place, !is_shared);
        }
        let first_new = self.function.locals.len();
        match self.value(&init.expr) {
            Expr::Local(local) if local >= first_new && self.function.locals[local].name.is_none() => {
                self.bind_local(&statement.pat, local);
            }
            value => self.bind(&statement.pat, value, false),
        }
    }

    /// `let pattern;`
    fn declare(&mut self, pattern: &Pat) {
        let first_new = self.function.locals.len();
        let blank = self.never();
        self.bind(pattern, blank, false);
        for local in &mut self.function.locals[first_new..] {
            if local.storage == Storage::Constant {
                local.storage = Storage::Deferred;
            }
        }
    }

    /// Gives an unnamed local the pattern's name, if the pattern is only that.
    pub(super) fn adopt(&mut self, local: LocalId, pattern: &Pat) -> bool {
        let Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, mutability, ident, .. }) = pattern else {
            return false;
        };
        if mutability.is_some() && !self.is_reference(local) {
            self.function.locals[local].storage = Storage::Mutable;
        }
        self.name(local, ident);
        true
    }

    /// Binds the pattern to an unnamed local, without a copy where none is needed.
    pub(super) fn bind_local(&mut self, pattern: &Pat, local: LocalId) {
        // A loop's counter must not change.
        let is_mutable = matches!(pattern, Pat::Ident(name) if name.mutability.is_some());
        if is_mutable || !self.adopt(local, pattern) {
            self.bind(pattern, Expr::Local(local), false);
        }
    }

    /// Binds a pattern that always matches. With `by_reference`, names point into `value`.
    pub(super) fn bind(&mut self, pattern: &Pat, value: Expr, by_reference: bool) {
        match pattern {
            Pat::Paren(inner) => self.bind(&inner.pat, value, by_reference),
            Pat::Reference(inner) => self.bind(&inner.pat, value, false),
            Pat::Wild(_) => self.discard(value),
            Pat::Type(typed) if by_reference => self.bind(&typed.pat, value, true),
            Pat::Type(typed) => {
                let probe = self.typed_probe(&typed.ty);
                self.bind(&typed.pat, Expr::Typed(probe, Box::new(value)), false);
            }
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                let local = if by_reference {
                    let probe = self.inferred();
                    let local = self.local(probe, Storage::Reference);
                    self.block.push(Stmt::Alias(local, value));
                    local
                } else {
                    self.temporary(value, Storage::Constant)
                };
                self.adopt(local, pattern);
            }
            Pat::Tuple(_) | Pat::Slice(_) | Pat::Struct(_) => {
                let whole = if by_reference { value } else { self.shaped(pattern, value) };
                for (pattern, part) in self.parts(pattern, &whole) {
                    self.bind(pattern, part, by_reference);
                }
            }
            _ => self.refuse_pattern(pattern),
        }
    }

    fn refuse_pattern(&mut self, pattern: &Pat) {
        // Its names stay known, so that their uses are not further mistakes.
        struct Names(Vec<syn::Ident>);
        impl syn::visit::Visit<'_> for Names {
            fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
                self.0.push(name.ident.clone());
                syn::visit::visit_pat_ident(self, name);
            }
        }
        let mut names = Names(Vec::new());
        syn::visit::Visit::visit_pat(&mut names, pattern);
        for name in names.0 {
            let local = self.temporary(Expr::Unit, Storage::Mutable);
            self.name(local, &name);
        }
        self.errors.at(pattern, "the operator language has no such pattern; write names, `_`, tuples, arrays and structs, and in `match` also literals, constants and ranges");
    }

    /// Settles the value, and lets inference learn its length from the pattern.
    fn shaped(&mut self, pattern: &Pat, value: Expr) -> Expr {
        let is_whole = |parts: &Punctuated<Pat, _>| !parts.iter().any(|part| matches!(part, Pat::Rest(_)));
        let shape = match pattern {
            Pat::Tuple(tuple) if is_whole(&tuple.elems) => {
                let members = tuple.elems.iter().map(|_| quote!(_));
                quote!((#(#members,)*))
            }
            Pat::Slice(array) if is_whole(&array.elems) => {
                let len = array.elems.len();
                quote!([_; #len])
            }
            _ => return self.settle(value),
        };
        let probe = self.probe(Probe::Type(shape));
        self.settle(Expr::Typed(probe, Box::new(value)))
    }

    /// The parts of a tuple, array or struct pattern, each with its part of `whole`.
    fn parts<'p>(&mut self, pattern: &'p Pat, whole: &Expr) -> Vec<(&'p Pat, Expr)> {
        let (parts, is_array) = match pattern {
            Pat::Tuple(tuple) => (&tuple.elems, false),
            Pat::Slice(array) => (&array.elems, true),
            Pat::Struct(fields) => {
                let member = |field: &syn::FieldPat| Expr::Member(Box::new(whole.clone()), field.member.clone());
                return fields.fields.iter().map(|field| (&*field.pat, member(field))).collect();
            }
            _ => return Vec::new(),
        };
        let mut found = Vec::new();
        for (i, part) in parts.iter().enumerate() {
            match part {
                Pat::Rest(_) if i + 1 == parts.len() => {}
                Pat::Rest(_) => {
                    self.errors.at(part, "`..` can only end a pattern here; write a `_` for each item that is skipped")
                }
                _ => found.push((part, self.part(whole, i, is_array, part.span()))),
            }
        }
        found
    }

    /// Binds a `match` arm's names, and gives the test for it unless it always matches.
    pub(super) fn test(&mut self, pattern: &Pat, subject: &Expr) -> Option<Expr> {
        let both = |a, b| Expr::And(Box::new([a, b]));
        match pattern {
            Pat::Wild(_) => None,
            Pat::Paren(inner) => self.test(&inner.pat, subject),
            Pat::Reference(inner) => self.test(&inner.pat, subject),
            Pat::Lit(literal) => Some(self.compare(op::EQ, subject, &syn::Expr::Lit(literal.clone()))),
            Pat::Path(path) => Some(self.compare(op::EQ, subject, &syn::Expr::Path(path.clone()))),
            Pat::Ident(name)
                if name.subpat.is_none()
                    && self.find(&name.ident).is_none()
                    && (is_capitalized(&name.ident) || self.declares_constant(&name.ident)) =>
            {
                let name = &name.ident;
                Some(self.compare(op::EQ, subject, &syn::parse_quote!(#name)))
            }
            Pat::Ident(name) if name.by_ref.is_none() => {
                let binding = syn::PatIdent { subpat: None, ..name.clone() };
                self.function.bindings.push(name.ident.clone());
                self.bind(&Pat::Ident(binding), subject.clone(), false);
                name.subpat.as_ref().and_then(|(_, inner)| self.test(inner, subject))
            }
            Pat::Range(range) => {
                let below = match range.limits {
                    syn::RangeLimits::HalfOpen(_) => op::LT,
                    syn::RangeLimits::Closed(_) => op::LE,
                };
                let ends = [(op::GE, &range.start), (below, &range.end)].into_iter();
                ends.filter_map(|(builtin, end)| Some(self.compare(builtin, subject, end.as_ref()?))).reduce(both)
            }
            Pat::Or(cases) => {
                let names = self.scope.len();
                let tests: Vec<_> = cases.cases.iter().map(|case| self.test(case, subject)).collect();
                if self.scope.len() > names && tests.len() > 1 {
                    self.errors.at(
                        pattern,
                        "a name cannot be bound inside `|`; write `name @ (… | …)`, or an arm for each case",
                    );
                }
                let tests = tests.into_iter().map(|test| test.unwrap_or(Expr::Bool(true)));
                tests.reduce(|a, b| Expr::Or(Box::new([a, b])))
            }
            Pat::Tuple(_) | Pat::Slice(_) | Pat::Struct(_) => {
                let parts = self.parts(pattern, subject).into_iter();
                parts.filter_map(|(pattern, part)| self.test(pattern, &part)).reduce(both)
            }
            _ => {
                self.refuse_pattern(pattern);
                None
            }
        }
    }

    fn compare(&mut self, builtin: Builtin, subject: &Expr, with: &syn::Expr) -> Expr {
        let value = match with {
            syn::Expr::Path(path) => self.constant(path),
            _ => self.value(with),
        };
        self.apply(builtin, vec![subject.clone(), value], with)
    }
}
