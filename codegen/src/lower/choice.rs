//! Values of structs, enums and `Option`.
//!
//! An enum is held as a struct of its `variant` and the fields of all its variants, and an `Option` as a pair of
//! a `bool` and a value. The fields of the other variants are zero. No union is needed, which SIMD lanes could not hold.

use quote::{ToTokens, quote};
use syn::spanned::Spanned;

use super::expr::is_capitalized;
use super::{Lowering, Piece, plain_type};
use crate::builtins as op;
use crate::emit::names::{variant_field, variant_number};
use crate::ir::{ConstantKind, Expr, Probe, ProbeId, Stmt, Storage};

/// Whether this is `Some` or `None`, with or without `Option::`.
pub fn is_option_variant(path: &syn::Path, name: &str) -> bool {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|last| last == name) && names.next().is_none_or(|owner| owner == "Option")
}

/// The `Variant` of `Enum::Variant`. If the path means something else, rustc finds no such member.
pub fn variant_name(path: &syn::Path) -> Option<&syn::Ident> {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    let (name, owner) = (names.next()?, names.next()?);
    (is_capitalized(name) && is_capitalized(owner) && owner != "Option").then_some(name)
}

/// The member that holds a field of the struct or variant at `path`.
pub fn field_of(path: &syn::Path, field: &syn::Member) -> syn::Member {
    match variant_name(path) {
        Some(variant) => variant_field(variant, field).into(),
        None if is_option_variant(path, "Some") => 1.into(),
        None => field.clone(),
    }
}

fn variant_member(span: proc_macro2::Span) -> syn::Ident {
    syn::Ident::new("variant", span)
}

impl Lowering<'_> {
    /// The type of the `Some` or `None` at `path`.
    pub(super) fn option_probe(&mut self, path: &syn::Path) -> ProbeId {
        let written = path.segments.iter().find_map(|segment| match &segment.arguments {
            syn::PathArguments::AngleBracketed(generics) => generics.args.first(),
            _ => None,
        });
        let Some(syn::GenericArgument::Type(value)) = written else {
            return self.any_option(path);
        };
        let value = plain_type(value, self.errors);
        self.probe(Probe::Written(quote!(::core::option::Option<#value>)))
    }

    fn any_option(&mut self, at: &impl Spanned) -> ProbeId {
        self.probe(Probe::Type(quote::quote_spanned!(at.span()=> ::ceed_dsl::__private::Optional<_>)))
    }

    /// A struct, a variant or a `Some` with these fields. Any others come from `rest`.
    pub(super) fn construct(&mut self, path: &syn::Path, fields: Vec<(syn::Member, Expr)>, rest: Option<Expr>) -> Expr {
        let span = path.span();
        let (probe, mark) = if is_option_variant(path, "Some") {
            (self.option_probe(path), Some((0.into(), Expr::Bool(true))))
        } else if let Some(variant) = variant_name(path) {
            let (root, owner) = (&path.leading_colon, path.segments.iter().take(path.segments.len() - 1));
            let generics = path.segments.last().map(|last| &last.arguments);
            let number = self.integer(variant_number(variant).into(), span);
            let mark = (syn::Member::from(variant_member(span)), number);
            (self.probe(Probe::Path(quote!(#root #(#owner)::* #generics))), Some(mark))
        } else {
            (self.probe(Probe::Path(path.to_token_stream())), None)
        };
        let is_literal = rest.is_none() && !is_option_variant(path, "Some");
        let start = rest.map_or(Expr::Blank(probe), |rest| Expr::Typed(probe, Box::new(rest)));
        let local = self.temporary(start, Storage::Deferred);
        let types: Vec<_> = fields.iter().map(|(field, _)| (field.clone(), self.inferred())).collect();
        let fields = fields.into_iter().zip(&types);
        let fields =
            fields.map(|((field, value), &(_, ty))| (field_of(path, &field), Expr::Typed(ty, Box::new(value))));
        for (member, value) in mark.into_iter().chain(fields) {
            self.block.push(Stmt::Assign(Expr::Local(local).member(member), value));
        }
        self.block.extend(is_literal.then(|| Stmt::Literal(probe, path.clone(), types)));
        Expr::Local(local)
    }

    /// The test for the variant at `path`, or none if that is a struct.
    pub(super) fn is_variant(&mut self, subject: &Expr, path: &syn::Path) -> Option<Expr> {
        if is_option_variant(path, "Some") {
            return Some(self.is_some(subject, path));
        }
        let Some(variant) = variant_name(path) else {
            // An imported variant has no type of its name.
            let probe = self.probe(Probe::Path(path.to_token_stream()));
            self.block.push(Stmt::Confirm(Expr::Typed(probe, Box::new(subject.clone()))));
            return None;
        };
        // The translated enum has an empty member for each variant.
        self.block.push(Stmt::Confirm(subject.clone().member(variant.clone())));
        let number = self.integer(variant_number(variant).into(), path.span());
        Some(self.apply(op::EQ, vec![subject.clone().member(variant_member(path.span())), number], path))
    }

    fn is_some(&mut self, option: &Expr, at: &impl Spanned) -> Expr {
        let probe = self.any_option(at);
        self.block.push(Stmt::Confirm(Expr::Typed(probe, Box::new(option.clone()))));
        option.clone().member(0)
    }

    /// The test for a path in a pattern, which is a constant or a variant with no fields.
    pub(super) fn is_constant(&mut self, subject: &Expr, path: &syn::ExprPath) -> Expr {
        if is_option_variant(&path.path, "None") {
            let is_some = self.is_some(subject, path);
            return self.apply(op::NOT, vec![is_some], path);
        }
        let operands = match self.is_native(subject) {
            true => [subject.clone(), self.constant(path)],
            false => {
                [subject.clone(), self.constant_of_kind(path, ConstantKind::Pattern)].map(Box::new).map(Expr::Variant)
            }
        };
        self.apply(op::EQ, operands.into(), path)
    }

    /// The value in an `Option`. Without one, the statements of `otherwise` run, and leave.
    fn some_or(&mut self, option: Expr, at: &impl Spanned, otherwise: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let option = self.settle(option);
        let is_some = self.is_some(&option, at);
        let statement = Stmt::If(self.apply(op::NOT, vec![is_some], at), self.piece(otherwise).block, Vec::new());
        self.block.push(statement);
        option.member(1)
    }

    pub(super) fn try_expr(&mut self, attempt: &syn::ExprTry) -> Expr {
        let (option, at) = (self.value(&attempt.expr), &attempt.question_token);
        self.some_or(option, at, |this| {
            let none = Expr::Blank(this.any_option(at));
            this.return_with(Some(none), at.span)
        })
    }

    pub(super) fn unwrap(&mut self, option: Piece, message: String, at: &syn::Ident) -> Expr {
        self.block.extend(option.block);
        self.some_or(option.value, at, |this| this.fail(message, at.span()))
    }
}
