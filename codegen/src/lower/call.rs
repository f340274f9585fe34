//! Calls of methods, constructors and helpers.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::expr::{bare, is_capitalized};
use super::types::advice_against;
use super::{ExitKind, Lowering, Piece, value_type};
use crate::builtins::{self as op, Builtin, methods};
use crate::errors::suggest;
use crate::ir::{Expr, LocalId, Probe, ProbeId, Stmt, Storage};

impl Lowering<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let errors = self.errors.count();
        let receiver = self.piece(|this| this.target(&call.receiver));
        // The rest of a refused chain such as `.iter().map(…).sum()` is the same mistake.
        if self.errors.count() > errors {
            return Expr::Unit;
        }
        let builtin = if call.method == "into" { Some(op::CONVERT) } else { self.method(&call.method) };
        let Some(builtin) = builtin else {
            return Expr::Unit;
        };
        if builtin == op::SET {
            return self.set_entry(receiver, call);
        }
        let mut pieces = vec![receiver];
        pieces.extend(call.args.iter().map(|arg| self.piece(|this| this.value(arg))));
        let mut operands = self.sequence(pieces);
        if builtin != op::CONVERT {
            return self.checked_apply(builtin, operands, &call.method);
        }
        let target = self.inferred();
        operands.insert(0, Expr::Blank(target));
        Expr::Typed(target, Box::new(self.checked_apply(builtin, operands, &call.method)))
    }

    /// `place.set(…)` is `place = set(place, …)`.
    fn set_entry(&mut self, receiver: Piece, call: &syn::ExprMethodCall) -> Expr {
        self.block.extend(receiver.block);
        if receiver.value.root().is_none() {
            return self.refuse(&call.receiver, "`set` changes a matrix in place; put this one in a variable first");
        }
        let place = self.pin(receiver.value);
        let operands = [place.clone()].into_iter().chain(self.values(&call.args)).collect();
        let changed = self.checked_apply(op::SET, operands, &call.method);
        self.block.push(Stmt::Assign(place, changed));
        Expr::Unit
    }

    fn method(&mut self, name: &syn::Ident) -> Option<Builtin> {
        let text = name.unraw().to_string();
        let found = methods().find(|method| method.0 == text);
        if found.is_none() {
            let advice = match text.as_str() {
                "iter" | "iter_mut" | "into_iter" | "map" | "sum" | "fold" | "zip" | "enumerate" => {
                    "write a `for` loop over indices, or `std::array::from_fn`".to_owned()
                }
                "clone" | "to_owned" => "every value is `Copy`, so leave it out".to_owned(),
                "pow" => "multiply, or write `(n as f64).powi(k)`".to_owned(),
                _ => suggest(&text, methods().map(|m| m.0), "write it as a `#[qfunction]` function, and call that"),
            };
            self.errors.body_repeats_one = true;
            self.errors.at(name, format!("the operator language has no method `{name}`; {advice}"));
        }
        found.map(|method| method.1)
    }

    fn checked_apply(&mut self, builtin: Builtin, operands: Vec<Expr>, name: &syn::Ident) -> Expr {
        if operands.len() == builtin.arity {
            return self.apply(builtin, operands, name);
        }
        self.errors.body_repeats_one = true;
        let (change, count) = match builtin.arity.checked_sub(operands.len()) {
            Some(missing) => ("add", missing),
            None => ("remove", operands.len() - builtin.arity),
        };
        self.refuse(name, format!("`{name}` has the wrong number of arguments; {change} {count}"))
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall, used: bool) -> Expr {
        let syn::Expr::Path(function) = bare(&call.func) else {
            return self.refuse(&call.func, "call a `#[qfunction]` function by its name");
        };
        let segments: Vec<_> = function.path.segments.iter().collect();
        let Some((last, before)) = segments.split_last() else {
            return Expr::Unit;
        };
        if let Some(advice) = before.last().and_then(|owner| advice_against(&owner.ident.to_string())) {
            return self.refuse(function, advice);
        }
        if let Some(builtin) = op::steering(&last.ident.to_string()) {
            self.function.steerers.push(function.path.clone());
            let operands = self.values(&call.args);
            return self.checked_apply(builtin, operands, &last.ident);
        }
        let is_type = |name: &syn::Ident| is_capitalized(name) || ["f64", "i32", "usize"].iter().any(|p| name == p);
        let owner = match (&function.qself, before.last()) {
            (Some(qself), None) => Probe::Type(value_type(&qself.ty, self.errors)),
            (Some(_), Some(_)) => {
                return self
                    .refuse(function, "an operator cannot call a trait's function; write a `#[qfunction]` function");
            }
            (None, Some(owner)) if is_type(&owner.ident) => {
                let root = &function.path.leading_colon;
                Probe::Path(quote!(#root #(#before)::*))
            }
            _ if last.ident == "from_fn" => return self.array_from_fn(&function.path, call),
            _ => return self.helper_call(&function.path, call, used),
        };
        let owner = self.probe(owner);
        self.associated_call(owner, &last.ident, call)
    }

    /// `Type::name(…)`
    fn associated_call(&mut self, owner: ProbeId, name: &syn::Ident, call: &syn::ExprCall) -> Expr {
        if let Some(builtin) = op::constructor(&name.unraw().to_string(), call.args.len()) {
            let operands = [Expr::Blank(owner)].into_iter().chain(self.values(&call.args)).collect();
            return self.checked_apply(builtin, operands, name);
        }
        let constructor = match name.unraw().to_string().as_str() {
            "zeros" => op::ZEROS,
            "identity" => op::IDENTITY,
            "from" | "new" | "from_fn" => op::CONVERT,
            _ => {
                let Some(builtin) = self.method(name) else {
                    return Expr::Unit;
                };
                let mut operands = self.values(&call.args).into_iter();
                let receiver = operands.next().map(|first| Expr::Typed(owner, Box::new(first)));
                return self.checked_apply(builtin, receiver.into_iter().chain(operands).collect(), name);
            }
        };
        let mut operands = vec![Expr::Blank(owner)];
        if name == "from_fn" {
            operands.push(self.tabulate(call, None));
        } else {
            operands.extend(self.values(&call.args));
        }
        let constructor = if name == "new" { op::NEW } else { constructor };
        if name == "new" && operands.len() != constructor.arity {
            return self.refuse(
                &call.func,
                "an operator cannot call your own `new`; write a struct literal, or a `#[qfunction]` function",
            );
        }
        self.checked_apply(constructor, operands, name)
    }

    fn array_from_fn(&mut self, path: &syn::Path, call: &syn::ExprCall) -> Expr {
        let mut path = path.clone();
        let generics = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        self.function.array_builders.push(path);
        let mut ty = None;
        if let Some(syn::PathArguments::AngleBracketed(generics)) = generics
            && let [syn::GenericArgument::Type(item), len, ..] = generics.args.iter().collect::<Vec<_>>()[..]
        {
            let item = value_type(item, self.errors);
            ty = Some(quote!([#item; #len]));
        }
        self.tabulate(call, ty)
    }

    /// Fills an array from a closure, with one level of nesting for each of its parameters.
    fn tabulate(&mut self, call: &syn::ExprCall, ty: Option<TokenStream>) -> Expr {
        let closure = match call.args.iter().map(bare).collect::<Vec<_>>()[..] {
            [syn::Expr::Closure(closure)] if closure.asyncness.is_none() => closure,
            _ => {
                return self.refuse(call, "`from_fn` takes a closure written in place, as in `from_fn(|i| f(i))`");
            }
        };
        let ty = ty.unwrap_or_else(|| closure.inputs.iter().fold(quote!(_), |item, _| quote!([#item; _])));
        let blank = Expr::Blank(self.probe(Probe::Type(ty)));
        let array = Expr::Local(self.temporary(blank, Storage::Deferred));
        let outer = self.scope.len();
        self.fill(array.clone(), closure, 0);
        self.scope.truncate(outer);
        array
    }

    fn fill(&mut self, place: Expr, closure: &syn::ExprClosure, depth: usize) {
        let Some(pattern) = closure.inputs.iter().nth(depth) else {
            let mut value = self.exitable(ExitKind::Closure, None, |this| this.value(&closure.body));
            if let syn::ReturnType::Type(_, ty) = &closure.output {
                value = Expr::Typed(self.typed_probe(ty), Box::new(value));
            }
            return self.block.push(Stmt::Assign(place, value));
        };
        let span = pattern.span();
        let range = [self.integer(0, span), self.apply(op::LEN, vec![place.clone()], pattern)];
        self.counted_loop(range, None, |this, counter| {
            this.bind_local(pattern, counter);
            let item = this.index(place, Expr::Local(counter), span);
            this.fill(item, closure, depth + 1);
        });
    }

    fn helper_call(&mut self, path: &syn::Path, call: &syn::ExprCall, used: bool) -> Expr {
        if path.get_ident().is_some_and(|name| self.find(name).is_some()) {
            // Only a closure can be called this way, and that has been refused where it was made.
            if self.errors.count() == 0 {
                self.errors.body_repeats_one = true;
                self.errors.at(path, "this is a variable here; rename it to call a function of that name");
            }
            return Expr::Unit;
        }
        let names: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
        let own_name = &self.source.sig.ident;
        if path.leading_colon.is_none()
            && (names == [own_name] || matches!(names[..], [module, name] if module == "self" && name == own_name))
        {
            return self.refuse(path, "a kernel has no call stack, so a function cannot call itself; write a loop");
        }
        if let Some(advice) = ["Some", "Ok", "Err"].iter().find(|name| path.is_ident(name)) {
            return self.refuse(
                path,
                format!("`{advice}` makes an enum, which an operator cannot hold; write a tuple with a `bool`"),
            );
        }
        let references: Vec<Option<LocalId>> = call.args.iter().map(|arg| self.named_reference(arg)).collect();
        let pieces = call.args.iter().zip(&references).map(|(arg, reference)| {
            // Rust accepts one `&mut` twice only if both parameters are shared.
            let is_shared = reference.is_some() && references.iter().filter(|&other| other == reference).count() > 1;
            self.piece(|this| match this.borrowed_place(arg) {
                Some(place) if is_shared => place,
                Some(place) => Expr::Borrow(Box::new(place)),
                None => this.value(arg),
            })
        });
        let pieces = pieces.collect();
        let arguments = self.sequence(pieces);
        let has_effects = arguments.iter().any(|argument| matches!(argument, Expr::Borrow(_)));
        let mut path = path.clone();
        path.segments.iter_mut().for_each(drop_lifetimes);
        self.function.callees.push(path);
        let call = Expr::Call(self.function.callees.len() - 1, arguments);
        match (has_effects, used) {
            (false, _) => call,
            (true, true) => Expr::Local(self.temporary(call, Storage::Constant)),
            (true, false) => {
                self.discard(call);
                Expr::Unit
            }
        }
    }
}

/// A translated helper has no lifetime parameters.
fn drop_lifetimes(segment: &mut syn::PathSegment) {
    if let syn::PathArguments::AngleBracketed(generics) = &mut segment.arguments {
        let sizes = generics.args.iter().filter(|arg| !matches!(arg, syn::GenericArgument::Lifetime(_)));
        generics.args = sizes.cloned().collect();
        if generics.args.to_token_stream().is_empty() {
            segment.arguments = syn::PathArguments::None;
        }
    }
}
