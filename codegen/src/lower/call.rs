//! Calls of helpers, constructors and associated functions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::choice::{is_option_variant, variant_name};
use super::closure::{Definition, Lent};
use super::expr::{bare, is_capitalized};
use super::iterator::Item;
use super::types::{advice_against, is_native_name, is_native_type};
use super::{Lowering, Piece, builtin_method, plain_type};
use crate::builtins::{self as op, Builtin, Spelling};
use crate::ir::{Callee, ConstantKind, Expr, LocalId, Probe, ProbeId, Stmt, Storage};

type List = Punctuated<syn::Expr, syn::Token![,]>;

/// The arguments of a call, before they are put in order.
pub struct Arguments {
    pub pieces: Vec<Piece>,
    closures: Vec<Lent>,
}

impl Arguments {
    /// Whether a closure among them may change the place.
    pub fn changes(&self, place: &Expr) -> bool {
        self.closures.iter().flat_map(|lent| &lent.changes).any(|(changed, _)| changed.overlaps(place))
    }
}

impl Lowering<'_> {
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
        if let Some(closure) = self.closure(&call.func) {
            return self.call_closure(&closure, &call.args);
        }
        let syn::Expr::Path(function) = bare(&call.func) else {
            return self.refuse(&call.func, "call a `#[qfunction]` function or a closure by its name");
        };
        let segments: Vec<_> = function.path.segments.iter().collect();
        let Some((last, before)) = segments.split_last() else {
            return Expr::Unit;
        };
        if let Some(local) = function.path.get_ident().and_then(|name| self.find(name)) {
            return self.call_parameter(local, call, used);
        }
        if let Some(advice) = before.last().and_then(|owner| advice_against(&owner.ident.to_string())) {
            return self.refuse(function, advice);
        }
        if is_option_variant(&function.path, "Some") || variant_name(&function.path).is_some() || last.ident == "Self" {
            let members = (0..).map(|index| syn::Index { index, span: last.span() }.into());
            let fields = members.zip(self.values(&call.args)).collect();
            return self.construct(&function.path, fields, None);
        }
        if let Some(builtin) = op::steering(&last.ident.to_string()) {
            self.function.steerers.push(function.path.clone());
            let operands = self.values(&call.args);
            return self.checked_apply(builtin, operands, &last.ident);
        }
        let is_type = |name: &syn::Ident| is_capitalized(name) || is_native_name(name);
        let (owner, is_native) = match (&function.qself, before.last()) {
            (Some(qself), None) => (Probe::Written(plain_type(&qself.ty, self.errors)), is_native_type(&qself.ty)),
            (Some(qself), Some(_)) => (Probe::Written(plain_type(&qself.ty, self.errors)), false),
            (None, Some(owner)) if is_type(&owner.ident) => {
                let root = &function.path.leading_colon;
                (Probe::Path(quote!(#root #(#before)::*)), is_native_name(&owner.ident))
            }
            _ if last.ident == "from_fn" => return self.array_from_fn(&function.path, call),
            _ => return self.helper_call(&function.path, call, used),
        };
        if matches!(before, [owner] if owner.ident == "Self") && self.calls_itself(&last.ident) {
            return self.refuse_recursion(function);
        }
        let owner = self.probe(owner);
        self.natives.declare(owner, is_native);
        self.associated_call(owner, function, &last.ident, call, used)
    }

    /// `Type::name(…)`
    fn associated_call(
        &mut self,
        owner: ProbeId,
        function: &syn::ExprPath,
        name: &syn::Ident,
        call: &syn::ExprCall,
        used: bool,
    ) -> Expr {
        let (text, count) = (name.unraw().to_string(), call.args.len());
        let builtin = match (text.as_str(), count) {
            ("default", 0) => {
                let kind = ConstantKind::Default(self.inferred());
                return self.constant_of_kind(function, kind);
            }
            ("from_fn", 1) => {
                // Only a tensor's closure has several parameters.
                let is_matrix = function.path.segments.iter().any(|owner| owner.ident == "SMatrix");
                let operands = vec![Expr::Blank(owner), self.tabulate(call, None, if is_matrix { 2 } else { 1 })];
                return self.apply(op::CONVERT, operands, name);
            }
            ("from", 1) => {
                let operands = [Expr::Blank(owner)].into_iter().chain(self.values(&call.args)).collect();
                return Expr::Typed(owner, Box::new(self.operator(op::CONVERT, operands, false, name)));
            }
            ("zeros", 0) => Some(op::ZEROS),
            ("identity", 0) => Some(op::IDENTITY),
            ("new", 1) => Some(op::NEW),
            _ => op::constructor(&text, count).or_else(|| builtin_method(name, count)),
        };
        let callee = Callee::Associated(function.clone());
        let Some(builtin) = builtin.filter(|_| self.are_values(&call.args)) else {
            let arguments = self.arguments(&call.args);
            return self.finish_call(callee, arguments, used);
        };
        let mut operands = self.values(&call.args);
        let is_native = self.is_native(&Expr::Blank(owner));
        match (builtin.spelling, operands.first_mut()) {
            (Spelling::Make(_), _) => operands.insert(0, Expr::Blank(if is_native { owner } else { self.inferred() })),
            (_, Some(first)) if is_native => *first = Expr::Typed(owner, Box::new(first.clone())),
            _ => {}
        }
        let applied = self.apply(builtin, operands, name);
        if is_native { applied } else { self.overloaded(callee, applied) }
    }

    fn array_from_fn(&mut self, path: &syn::Path, call: &syn::ExprCall) -> Expr {
        let mut path = path.clone();
        let generics = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        self.function.array_builders.push(path);
        let mut ty = None;
        if let Some(syn::PathArguments::AngleBracketed(generics)) = generics
            && let [syn::GenericArgument::Type(item), len, ..] = generics.args.iter().collect::<Vec<_>>()[..]
        {
            let item = plain_type(item, self.errors);
            ty = Some(quote!([#item; #len]));
        }
        self.tabulate(call, ty, 1)
    }

    /// Fills an array from a closure, with one level of nesting for each of its parameters. A function that is
    /// given by its name has `depth` of them.
    fn tabulate(&mut self, call: &syn::ExprCall, ty: Option<TokenStream>, depth: usize) -> Expr {
        let Some(closure) = call.args.first().map(|function| self.function_value(function, depth)) else {
            return self.refuse(call, "`from_fn` takes a closure, as in `from_fn(|i| f(i))`");
        };
        let nested = || Probe::Type((0..closure.arity()).fold(quote!(_), |item, _| quote!([#item; _])));
        let blank = Expr::Blank(self.probe(ty.map_or_else(nested, Probe::Written)));
        let array = Expr::Local(self.temporary(blank, Storage::Deferred));
        self.fill(array.clone(), &closure, Vec::new(), call);
        array
    }

    fn fill(&mut self, place: Expr, closure: &Definition, mut indices: Vec<Item>, at: &syn::ExprCall) {
        if indices.len() == closure.arity() {
            let value = self.invoke(closure, indices);
            return self.store(place, value);
        }
        let span = at.args.span();
        let range = [self.integer(0, span), self.apply(op::LEN, vec![place.clone()], &at.args)];
        self.counted_loop(range, None, |this, counter, _| {
            indices.push(Item::Counter(counter));
            let item = this.index(place, Expr::Local(counter), span);
            this.fill(item, closure, indices, at);
        });
    }

    pub(super) fn refuse_recursion(&mut self, at: impl ToTokens) -> Expr {
        self.refuse(at, "a kernel has no call stack, so a function cannot call itself; write a loop")
    }

    fn helper_call(&mut self, path: &syn::Path, call: &syn::ExprCall, used: bool) -> Expr {
        let names: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
        let own_name = &self.source.sig.ident;
        if self.owner.is_none()
            && path.leading_colon.is_none()
            && (names == [own_name] || matches!(names[..], [module, name] if module == "self" && name == own_name))
        {
            return self.refuse_recursion(path);
        }
        if let Some(advice) = ["Ok", "Err"].iter().find(|name| path.is_ident(name)).and(advice_against("Result")) {
            return self.refuse(path, advice);
        }
        let mut path = path.clone();
        path.segments.iter_mut().for_each(drop_lifetimes);
        let arguments = self.arguments(&call.args);
        self.finish_call(Callee::Helper(path), arguments, used)
    }

    /// A call of a closure that the function was given.
    fn call_parameter(&mut self, closure: LocalId, call: &syn::ExprCall, used: bool) -> Expr {
        let Some(references) = self.callables.get(&closure).cloned() else {
            // A closure that was refused where it was made is the same mistake.
            if self.errors.count() == 0 {
                self.errors.body_repeats_one = true;
                let advice = "call a closure by its first name, and rename this to call a function of that name";
                self.errors.at(&call.func, format!("this is a variable here; {advice}"));
            }
            return Expr::Unit;
        };
        let pieces = call.args.iter().zip(references).map(|(arg, is_reference)| {
            self.piece(|this| match this.borrowed_place(arg) {
                Some(place) if is_reference => Expr::Borrow(Box::new(place)),
                Some(place) => place,
                None if is_reference => this.refuse(arg, "write `&mut` and a variable here"),
                None => this.value(arg),
            })
        });
        let mut pieces: Vec<_> = pieces.collect();
        pieces.push(self.piece(|this| this.lend_parameter(closure)));
        self.finish_call(Callee::Parameter(call.func.span()), Arguments { pieces, closures: Vec::new() }, used)
    }

    /// A closure always goes as a `&mut`, since the callee may take an `FnMut`.
    fn lend_parameter(&mut self, closure: LocalId) -> Expr {
        let lent =
            if self.is_reference(closure) { closure } else { self.temporary(Expr::Local(closure), Storage::Mutable) };
        Expr::Borrow(Box::new(Expr::Local(lent)))
    }

    /// The local that an argument names, with or without `&` or `&mut`.
    pub(super) fn named(&mut self, expr: &syn::Expr) -> Option<LocalId> {
        match bare(expr) {
            syn::Expr::Reference(reference) => self.named(&reference.expr),
            syn::Expr::Path(path) => self.find(path.path.get_ident()?),
            _ => None,
        }
    }

    /// Whether none of the arguments is a `&mut` or a closure.
    pub(super) fn are_values(&mut self, args: &List) -> bool {
        args.iter().all(|arg| match (self.named(arg), bare(arg)) {
            (_, syn::Expr::Closure(_) | syn::Expr::Reference(syn::ExprReference { mutability: Some(_), .. })) => false,
            (Some(local), _) if self.closures.contains_key(&local) || self.callables.contains_key(&local) => false,
            (Some(local), syn::Expr::Path(_)) => !self.is_reference(local),
            _ => true,
        })
    }

    pub(super) fn arguments(&mut self, args: &List) -> Arguments {
        let references: Vec<Option<LocalId>> = args.iter().map(|arg| self.named_reference(arg)).collect();
        let mut closures = Vec::new();
        let pieces = args.iter().zip(&references).map(|(arg, reference)| {
            // Rust accepts one `&mut` twice only if both parameters are shared.
            let is_shared = reference.is_some() && references.iter().filter(|&other| other == reference).count() > 1;
            self.piece(|this| {
                if let Some(parameter) = this.named(arg).filter(|local| this.callables.contains_key(local)) {
                    return this.lend_parameter(parameter);
                }
                if let Some(closure) = this.lend_function(arg, &mut closures) {
                    return Expr::Borrow(Box::new(Expr::Local(closure)));
                }
                match this.borrowed_place(arg) {
                    Some(place) if is_shared => place,
                    Some(place) => Expr::Borrow(Box::new(place)),
                    None => this.value(arg),
                }
            })
        });
        Arguments { pieces: pieces.collect(), closures }
    }

    pub(super) fn callee(&mut self, callee: Callee) -> usize {
        self.function.callees.push(callee);
        self.function.callees.len() - 1
    }

    pub(super) fn finish_call(
        &mut self,
        callee: Callee,
        Arguments { pieces, closures }: Arguments,
        used: bool,
    ) -> Expr {
        let arguments = self.sequence(pieces);
        let has_effects = arguments.iter().any(|argument| matches!(argument, Expr::Borrow(_)));
        let call = Expr::Call(self.callee(callee), arguments);
        let result = match (has_effects, used) {
            (false, _) => call,
            (true, true) => Expr::Local(self.temporary(call, Storage::Constant)),
            (true, false) => {
                self.discard(call);
                Expr::Unit
            }
        };
        for Lent { closure, local, changes } in closures {
            self.block.push(Stmt::Define(closure, local));
            self.block.extend(changes.into_iter().map(|(place, captured)| Stmt::Assign(place, captured)));
        }
        result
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
