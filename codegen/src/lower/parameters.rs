//! A function's signature.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Type, TypeParamBound};

use super::types::{LONGEST_TUPLE, unshared};
use super::{Lowering, plain_type, split_mutable, ungrouped, value_type};
use crate::errors::Errors;
use crate::ir::{Expr, LocalId, Probe, Stmt, Storage};

/// What a parameter takes.
pub enum ParameterType<'a> {
    Value(&'a Type),
    /// `impl Trait`
    Opaque(&'a syn::TypeImplTrait),
    /// A closure, with the name of its type unless that is `impl Fn…`.
    Closure(Option<&'a syn::Ident>, ClosureType<'a>),
}

/// `Fn(…) -> …`, `FnMut` or `FnOnce`.
pub struct ClosureType<'a> {
    signature: &'a syn::ParenthesizedGenericArguments,
    changes_captures: bool,
}

impl ClosureType<'_> {
    /// Whether each parameter is a `&mut`.
    pub fn references(&self) -> Vec<bool> {
        self.signature.inputs.iter().map(|input| split_mutable(&input.ty).1).collect()
    }

    /// The parameters' types as a tuple, and the result's.
    pub fn types(&self, errors: &mut Errors) -> [TokenStream; 2] {
        if self.signature.inputs.len() > LONGEST_TUPLE {
            errors.at(self.signature, "a closure can have 8 parameters at most; pass an array, a tuple or a struct");
        }
        let inputs = self.signature.inputs.iter().map(|input| plain_type(split_mutable(&input.ty).0, errors));
        let inputs = quote!((#(#inputs,)*));
        match &self.signature.output {
            syn::ReturnType::Type(_, result) => [inputs, plain_type(result, errors)],
            syn::ReturnType::Default => [inputs, quote!(())],
        }
    }
}

fn closure_type(bound: &TypeParamBound) -> Option<ClosureType<'_>> {
    let TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let last = bound.path.segments.last()?;
    match &last.arguments {
        syn::PathArguments::Parenthesized(signature) => {
            Some(ClosureType { signature, changes_captures: last.ident != "Fn" })
        }
        _ => None,
    }
}

/// The bound that makes a type parameter a closure, beside it or in the `where` clause.
pub fn closure_bound<'a>(name: &syn::Ident, generics: &'a syn::Generics) -> Option<ClosureType<'a>> {
    let inline = generics.type_params().filter(|parameter| parameter.ident == *name).map(|parameter| &parameter.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(predicate) => {
            matches!(ungrouped(&predicate.bounded_ty), Type::Path(ty) if ty.path.is_ident(name))
                .then_some(&predicate.bounds)
        }
        _ => None,
    });
    inline.chain(later).flatten().find_map(closure_type)
}

/// What a parameter takes, and whether the function can change it for its caller.
pub fn parameter_type<'a>(ty: &'a Type, generics: &'a syn::Generics) -> (ParameterType<'a>, bool) {
    let (target, is_reference) = split_mutable(ty);
    let (name, closure) = match unshared(target) {
        Type::ImplTrait(opaque) => match opaque.bounds.iter().find_map(closure_type) {
            None => return (ParameterType::Opaque(opaque), is_reference),
            closure => (None, closure),
        },
        Type::Path(path) => {
            let name = path.path.get_ident();
            (name, name.and_then(|name| closure_bound(name, generics)))
        }
        _ => (None, None),
    };
    match closure {
        Some(closure @ ClosureType { changes_captures, .. }) => {
            (ParameterType::Closure(name, closure), changes_captures)
        }
        None => (ParameterType::Value(target), is_reference),
    }
}

impl Lowering<'_> {
    pub(super) fn check_signature(&mut self) {
        let signature = &self.source.sig;
        if let Some(token) = &signature.asyncness {
            self.errors.at(token, "a kernel cannot wait; remove `async`");
        }
        if let syn::Safety::Unsafe(token) = &signature.safety {
            self.errors.at(token, "an operator is safe code; remove `unsafe`");
        }
        if let Some(variadic) = &signature.variadic {
            self.errors.at(variadic, "list every parameter, or take an array");
        }
        for size in signature.generics.const_params() {
            value_type(&size.ty, self.errors);
        }
    }

    /// Gives the copy of `self` that an operator such as `+=` changes.
    pub(super) fn parameters(&mut self) -> Option<LocalId> {
        let (signature, mut patterns, mut receiver) = (&self.source.sig, Vec::new(), None);
        for input in &signature.inputs {
            let input = match input {
                syn::FnArg::Typed(input) => input,
                syn::FnArg::Receiver(own) => {
                    receiver = Some((self.receiver(own), own));
                    continue;
                }
            };
            let (ty, is_reference) = parameter_type(&input.ty, &signature.generics);
            let probe = match ty {
                ParameterType::Value(ty) => self.typed_probe(ty),
                _ => self.inferred(),
            };
            let local = self.local(probe, if is_reference { Storage::Reference } else { Storage::Constant });
            if let ParameterType::Closure(_, closure) = ty {
                closure.types(self.errors);
                self.callables.insert(local, closure.references());
            }
            patterns.push((local, &input.pat));
        }
        self.function.parameter_count = self.function.locals.len();
        let mut changed = None;
        if let Some((mut local, own)) = receiver {
            if self.owner.is_some_and(|owner| owner.assigns) {
                self.function.locals[local].storage = Storage::Constant;
                let copy = *changed.insert(self.temporary(Expr::Local(local), Storage::Mutable));
                local = self.local(self.function.locals[copy].probe, Storage::Reference);
                self.block.push(Stmt::Alias(local, Expr::Local(copy)));
            }
            // A caller cannot tell `mut self` from `&mut self`, so the parameter itself must stay as it is.
            if own.mutability.is_some() && !self.is_reference(local) {
                local = self.temporary(Expr::Local(local), Storage::Mutable);
            }
            self.name(local, &own.self_token.into());
        }
        for (local, pattern) in patterns {
            if !self.adopt(local, pattern) {
                let by_reference = self.is_reference(local);
                self.bind(pattern, Expr::Local(local), by_reference);
            }
        }
        changed
    }

    fn receiver(&mut self, own: &syn::Receiver) -> LocalId {
        if self.owner.is_none() {
            let advice = "put `#[qfunction]` on the whole `impl` block, or take the struct as an ordinary parameter";
            self.errors.at(own, format!("this must be a free function; {advice}"));
        }
        let is_reference = match &own.kind {
            syn::ReceiverKind::Value => false,
            syn::ReceiverKind::Reference(_, _, mutability) => mutability.is_some(),
            _ => {
                self.errors.at(own, "write `self`, `&self` or `&mut self`");
                false
            }
        };
        let probe = self.probe(Probe::Written(quote!(Self)));
        self.local(probe, if is_reference { Storage::Reference } else { Storage::Constant })
    }
}
