//! `let` statements and patterns, which become plain locals and tests.

use quote::quote;
use syn::Pat;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::choice::field_of;
use super::expr::is_capitalized;
use super::{Lowering, split_mutable};
use crate::builtins::{self as op, Builtin};
use crate::ir::{Expr, LocalId, Probe, Stmt, Storage};

/// What refutable patterns are matched against.
pub struct Subject {
    pub value: Expr,
    /// Whether it is the place behind a `&mut`, so that names point into it.
    is_borrowed: bool,
}

impl Lowering<'_> {
    pub(super) fn let_statement(&mut self, statement: &syn::Local) {
        let Some(init) = &statement.init else {
            return self.declare(&statement.pat);
        };
        if let Some((_, otherwise)) = &init.diverge {
            let visible = self.scope.clone();
            return self.bind_or(&statement.pat, &init.expr, |this| {
                let inner = std::mem::replace(&mut this.scope, visible);
                let piece = this.piece(|this| this.expr(otherwise, false));
                this.scope = inner;
                piece.block
            });
        }
        if self.let_closure(&statement.pat, &init.expr) {
            return;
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
                    self.learn(&Expr::Local(local), &value);
                    self.block.push(Stmt::Alias(local, value));
                    local
                } else {
                    self.temporary(value, Storage::Constant)
                };
                self.adopt(local, pattern);
            }
            Pat::Tuple(_) | Pat::Slice(_) | Pat::Struct(_) | Pat::TupleStruct(_) => {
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
        for name in names_in(pattern) {
            let local = self.temporary(Expr::Unit, Storage::Mutable);
            self.name(local, &name);
        }
        self.errors.at(pattern, "the operator language has no such pattern; write names, `_`, tuples, arrays and structs, and in `match` also variants, literals, constants and ranges");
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

    /// The parts of a tuple, array, struct or variant pattern, each with its part of `whole`.
    fn parts<'p>(&mut self, pattern: &'p Pat, whole: &Expr) -> Vec<(&'p Pat, Expr)> {
        let parts = match pattern {
            Pat::Tuple(tuple) => &tuple.elems,
            Pat::Slice(array) => &array.elems,
            Pat::TupleStruct(fields) => &fields.elems,
            Pat::Struct(fields) => {
                let member = |field: &syn::FieldPat| whole.clone().member(field_of(&fields.path, &field.member));
                return fields.fields.iter().map(|field| (&*field.pat, member(field))).collect();
            }
            _ => return Vec::new(),
        };
        let mut found = Vec::new();
        for (i, part) in parts.iter().enumerate() {
            match (part, pattern) {
                (Pat::Rest(_), _) if i + 1 == parts.len() => {}
                (Pat::Rest(_), _) => {
                    self.errors.at(part, "`..` can only end a pattern here; write a `_` for each item that is skipped")
                }
                (_, Pat::TupleStruct(fields)) => {
                    let position = syn::Index { index: i as u32, span: part.span() }.into();
                    found.push((part, whole.clone().member(field_of(&fields.path, &position))));
                }
                _ => found.push((part, self.part(whole, i, matches!(pattern, Pat::Slice(_)), part.span()))),
            }
        }
        found
    }

    pub(super) fn subject(&mut self, expr: &syn::Expr) -> Subject {
        if let Some(place) = self.borrowed_place(expr) {
            return Subject { value: place, is_borrowed: true };
        }
        let value = self.value(expr);
        Subject { value: self.settle(value), is_borrowed: false }
    }

    /// Once the pattern has matched, makes its names point into a borrowed subject. Until then they are copies.
    pub(super) fn point_into(&mut self, subject: &Subject, pattern: &Pat, outer: usize) {
        if subject.is_borrowed {
            self.scope.truncate(outer);
            self.test(pattern, &subject.value, true);
        }
    }

    /// Binds a refutable pattern. Where it does not match, the statements from `otherwise` run, and leave.
    pub(super) fn bind_or(&mut self, pattern: &Pat, expr: &syn::Expr, otherwise: impl FnOnce(&mut Self) -> Vec<Stmt>) {
        let subject = self.subject(expr);
        let outer = self.scope.len();
        if let Some(matches) = self.test(pattern, &subject.value, false) {
            let statement = Stmt::If(self.apply(op::NOT, vec![matches], pattern), otherwise(self), Vec::new());
            self.block.push(statement);
        }
        self.point_into(&subject, pattern, outer);
    }

    fn names_constant(&self, name: &syn::Ident) -> bool {
        (is_capitalized(name) || self.declares_constant(name)) && !self.scope.iter().any(|entry| entry.0 == *name)
    }

    pub(super) fn has_bindings(&self, pattern: &Pat) -> bool {
        names_in(pattern).iter().any(|name| !self.names_constant(name))
    }

    /// Binds a refutable pattern's names, and gives the test for it unless it always matches.
    pub(super) fn test(&mut self, pattern: &Pat, subject: &Expr, by_reference: bool) -> Option<Expr> {
        let both = |a, b| Expr::And(Box::new([a, b]));
        match pattern {
            Pat::Wild(_) => None,
            Pat::Paren(inner) => self.test(&inner.pat, subject, by_reference),
            Pat::Reference(inner) => self.test(&inner.pat, subject, false),
            Pat::Type(typed) => {
                let probe = self.typed_probe(split_mutable(&typed.ty).0);
                self.block.push(Stmt::Confirm(Expr::Typed(probe, Box::new(subject.clone()))));
                self.test(&typed.pat, subject, by_reference)
            }
            Pat::Lit(literal) => Some(self.compare(op::EQ, subject, &syn::Expr::Lit(literal.clone()))),
            Pat::Path(path) => Some(self.is_constant(subject, path)),
            Pat::Ident(name) if name.subpat.is_none() && self.names_constant(&name.ident) => {
                let name = &name.ident;
                Some(self.is_constant(subject, &syn::parse_quote!(#name)))
            }
            Pat::Ident(name) if name.by_ref.is_none() || name.mutability.is_none() => {
                let by_reference = by_reference && name.by_ref.is_none() && name.mutability.is_none();
                let binding = syn::PatIdent { subpat: None, by_ref: None, ..name.clone() };
                self.function.bindings.push(name.ident.clone());
                let test = name.subpat.as_ref().and_then(|(_, inner)| self.test(inner, subject, false));
                self.bind(&Pat::Ident(binding), subject.clone(), by_reference);
                test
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
                let tests: Vec<_> = cases.cases.iter().map(|case| self.test(case, subject, false)).collect();
                if self.scope.len() > names && tests.len() > 1 {
                    self.errors.at(
                        pattern,
                        "a name cannot be bound inside `|`; write `name @ (… | …)`, or an arm for each case",
                    );
                }
                let tests = tests.into_iter().map(|test| test.unwrap_or(Expr::Bool(true)));
                tests.reduce(|a, b| Expr::Or(Box::new([a, b])))
            }
            Pat::Tuple(_) | Pat::Slice(_) | Pat::Struct(_) | Pat::TupleStruct(_) => {
                let variant = match pattern {
                    Pat::Struct(syn::PatStruct { path, .. }) | Pat::TupleStruct(syn::PatTupleStruct { path, .. }) => {
                        self.is_variant(subject, path)
                    }
                    _ => None,
                };
                let parts = self.parts(pattern, subject).into_iter();
                let tests = parts.filter_map(|(pattern, part)| self.test(pattern, &part, by_reference));
                variant.into_iter().chain(tests).reduce(both)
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

/// The identifiers in a pattern, which bind values unless they name constants.
fn names_in(pattern: &Pat) -> Vec<syn::Ident> {
    struct Names(Vec<syn::Ident>);
    impl syn::visit::Visit<'_> for Names {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0.push(name.ident.clone());
            syn::visit::visit_pat_ident(self, name);
        }
    }
    let mut names = Names(Vec::new());
    syn::visit::Visit::visit_pat(&mut names, pattern);
    names.0
}
