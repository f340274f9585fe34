//! Writes a function as Rust that is generic over its scalar, and can describe itself.

use std::collections::HashSet;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use crate::builtins::Spelling;
use crate::ir::{Expr, Function, Label, Probe, ProbeId, Stmt, Storage};
use crate::lower::scalar;
use crate::template::Bound;

/// A local variable of the generated code, which nothing of the user's can name.
pub fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The type that stands for the callee of call `i`.
pub fn callee(function: &Function, i: usize) -> Ident {
    let name = function.callees[i].segments.last();
    Ident::new(&format!("__Callee{i}"), name.map_or(Span::call_site(), |last| last.ident.span()))
}

/// The function's const generics, each with a comma after it.
pub fn sizes(source: &syn::ItemFn) -> TokenStream {
    let sizes = source.sig.generics.const_params().map(|size| {
        let (name, ty) = (&size.ident, &size.ty);
        quote!(const #name: #ty,)
    });
    sizes.collect()
}

/// The function `enter`, which runs the body or describes it with the HIP text `template`.
pub fn enter(function: &Function, source: &syn::ItemFn, name: &str, template: &str) -> TokenStream {
    let mut writer = Writer { function, used: HashSet::new() };
    let (real, gate, context, entry, program) =
        (scalar(), hidden("gate"), hidden("context"), hidden("entry"), hidden("program"));

    let declared = |probe: ProbeId| match &function.probes[probe] {
        Probe::Type(ty) | Probe::Path(ty) => ty.clone(),
        Probe::Inferred => quote!(_),
    };
    let mut types = Vec::new();
    let mut names = Vec::new();
    let mut parameters = Vec::new();
    for (local, parameter) in function.locals[..function.parameter_count].iter().enumerate() {
        let (ty, name, probe) = (declared(parameter.probe), variable(local), writer.probe(parameter.probe));
        let is_reference = parameter.storage == Storage::Reference;
        types.push(if is_reference { quote!(&mut #ty) } else { quote!(&#ty) });
        parameters.push(match is_reference {
            true => quote!(let #name = #probe.tie_mut(#name);),
            false => quote!(let mut #name = #probe.tie(*#name);),
        });
        names.push(name);
    }
    let result = function.result.map_or(quote!(()), declared);
    writer.used.extend(function.result);
    let body = writer.block(&function.body);

    let probes: Vec<_> = (0..function.probes.len()).map(|probe| hidden(format_args!("type{probe}"))).collect();
    let probe_values = function.probes.iter().enumerate().map(|(i, probe)| match probe {
        // Nothing would infer the type of a value that lowering has dropped.
        _ if !writer.used.contains(&i) => quote!(#gate.probe::<()>()),
        Probe::Inferred => quote!(#gate.probe()),
        Probe::Type(ty) => quote!(#gate.probe::<#ty>()),
        Probe::Path(path) => {
            quote_spanned!(path.span()=> #gate.probe_of::<#real, _>(#path::CEED_DSL_TYPE))
        }
    });
    let callees: Vec<_> = (0..function.callees.len()).map(|i| hidden(format_args!("callee{i}"))).collect();
    let callee_values = function.callees.iter().enumerate().map(|(i, path)| {
        let alias = callee(function, i);
        let generics = path.segments.last().and_then(|last| match &last.arguments {
            syn::PathArguments::AngleBracketed(generics) => Some(generics.args.iter()),
            _ => None,
        });
        let generics = generics.map(|sizes| quote!(::<#(#sizes,)* #real>));
        let helper = quote_spanned!(alias.span()=> ::ceed_dsl::__private::Checked<{ ::ceed_dsl::__private::is_helper::<#alias>() }, #alias>);
        quote_spanned!(alias.span()=> #gate.pass(<#helper>::enter #generics))
    });
    let constants =
        function.constants.iter().map(|path| quote_spanned!(path.span()=> #gate.describe_constant(&const { #path })));
    let sizes = sizes(source);
    let (confirmations, steps) = (confirmations(function), super::flow::steps(function));
    quote! {
        // Unoptimised code keeps every inlined local on the stack, and gains no SIMD for it.
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[cfg_attr(debug_assertions, inline)]
        pub fn enter<#sizes #real: ::ceed_dsl::__private::Real>(
            #entry: ::ceed_dsl::__private::Entry<'_, #real, (#(#types,)*)>,
        ) -> #result {
            use ::ceed_dsl::__private::TypeName as _;
            let #gate = __Gate::new();
            #confirmations
            #(let #probes = #probe_values;)*
            #(let #callees = #callee_values;)*
            let (#context, (#(#names,)*)) = match #entry {
                ::ceed_dsl::__private::Entry::Run(#context, #entry) => (#gate.pass(#context), #entry),
                ::ceed_dsl::__private::Entry::Describe(#program) => {
                    #gate.pass(#program).function(move |#program: &mut ::ceed_dsl::__private::Program| {
                        #program.define(&::ceed_dsl::__private::Description {
                            name: #name,
                            template: #template,
                            steps: const #steps,
                            types: &[#(#probes.describer()),*],
                            constants: &[#(#constants),*],
                            callees: &[#(&|#program| { #callees(::ceed_dsl::__private::Entry::Describe(#program)); }),*],
                        })
                    });
                    return #gate.probe().blank();
                }
            };
            #(#parameters)*
            #body
            #gate.probe().blank()
        }
    }
}

/// Has rustc confirm what lowering guessed from names.
fn confirmations(function: &Function) -> TokenStream {
    let builders = function.array_builders.iter().map(|path| {
        let generics = quote_spanned!(path.span()=> ::<(), 0, fn(::core::primitive::usize)>);
        quote_spanned!(path.span()=> ::ceed_dsl::__private::same_function(::core::array::from_fn #generics, #path #generics);)
    });
    let steerers = function.steerers.iter().filter_map(|path| {
        let mut path = path.clone();
        let last = path.segments.last_mut()?;
        last.arguments = syn::PathArguments::None;
        let name = last.ident.clone();
        Some(quote_spanned!(path.span()=> ::ceed_dsl::__private::same_function(::ceed_dsl::__private::#name::<()>, #path::<()>);))
    });
    let bindings = function.bindings.iter().map(|name| quote!({ let #name @ _ = (); }));
    let shadowed = function.shadowed.iter().filter_map(|(name, declarations)| {
        let (last, hidden) = declarations.split_last()?;
        let check = quote_spanned!(name.span()=> ::ceed_dsl::__private::is_innermost(#name););
        Some(quote!({ #(let #hidden = ();)* let #last = ::ceed_dsl::__private::Innermost; #check }))
    });
    builders.chain(steerers).chain(bindings).chain(shadowed).collect()
}

fn variable(local: usize) -> Ident {
    hidden(format_args!("local{local}"))
}

fn lifetime(label: Label) -> syn::Lifetime {
    syn::Lifetime::new(&format!("'exit{label}"), Span::mixed_site())
}

struct Writer<'a> {
    function: &'a Function,
    used: HashSet<ProbeId>,
}

impl Writer<'_> {
    fn probe(&mut self, probe: ProbeId) -> Ident {
        self.used.insert(probe);
        hidden(format_args!("type{probe}"))
    }

    fn block(&mut self, block: &[Stmt]) -> TokenStream {
        block.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt) -> TokenStream {
        let context = hidden("context");
        match statement {
            Stmt::Let(local, value) => {
                let (name, probe, value) =
                    (variable(*local), self.probe(self.function.locals[*local].probe), self.expr(value));
                quote!(let mut #name = #probe.tie(#value);)
            }
            Stmt::Alias(local, place) => {
                let (name, probe) = (variable(*local), self.probe(self.function.locals[*local].probe));
                let mut indices = Vec::new();
                let place = self.place(place, &mut indices);
                quote!(#(#indices)* let #name = #probe.tie_mut(&mut #place);)
            }
            Stmt::Assign(place, value) => {
                let mut indices = Vec::new();
                let (value, place) = (self.expr(value), self.place(place, &mut indices));
                quote!(#(#indices)* #place = #value;)
            }
            Stmt::Evaluate(value) => {
                let value = self.expr(value);
                quote!(let _ = #value;)
            }
            Stmt::If(condition, yes, no) => {
                let (condition, yes, no) = (self.expr(condition), self.block(yes), self.block(no));
                quote!(if (#condition) { #yes } else { #no })
            }
            Stmt::For { label, counter, range, bound, body } => {
                let (label, name, probe) =
                    (lifetime(*label), variable(*counter), self.probe(self.function.locals[*counter].probe));
                let (start, end, body) = (self.expr(&range[0]), self.expr(&range[1]), self.block(body));
                let guard = (*bound == Bound::Unknown).then(|| quote!(if #context.has_fault() { break; }));
                quote!(#label: for #name in #probe.range(#start, #end) { #guard #body })
            }
            Stmt::Loop(label, condition, body) => {
                let condition = condition.as_ref().map(|condition| self.expr(condition)).into_iter();
                let (label, body) = (lifetime(*label), self.block(body));
                quote!(#label: while !#context.has_fault() #(&& (#condition))* { #body })
            }
            Stmt::Block(label, body) => {
                let (label, body) = (lifetime(*label), self.block(body));
                quote!(#label: { #body })
            }
            Stmt::Break(label) => {
                let label = lifetime(*label);
                quote!(break #label;)
            }
            Stmt::Continue(label) => {
                let label = lifetime(*label);
                quote!(continue #label;)
            }
            Stmt::Return(value, _) => {
                let (gate, value) = (hidden("gate"), self.expr(value));
                quote!(return #gate.pass(#value);)
            }
        }
    }

    /// Evaluates `value` among `first`, before anything is borrowed.
    fn early(&mut self, value: &Expr, first: &mut Vec<TokenStream>) -> Ident {
        let (name, value) = (hidden(format_args!("early{}", first.len())), self.expr(value));
        first.push(quote!(let #name = #value;));
        name
    }

    /// A place that can be written.
    fn place(&mut self, place: &Expr, first: &mut Vec<TokenStream>) -> TokenStream {
        match place {
            Expr::Member(whole, member) => {
                let whole = self.place(whole, first);
                quote!((#whole).#member)
            }
            Expr::Index { probe, array, index, span } => {
                let (probe, context) = (self.probe(*probe), hidden("context"));
                let (array, index) = (self.place(array, first), self.early(index, first));
                quote_spanned!(*span=> (*#probe.at_mut(#context, &mut #array, #index)))
            }
            _ => self.expr(place),
        }
    }

    fn list(&mut self, exprs: &[Expr]) -> Vec<TokenStream> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn tie(&mut self, probe: ProbeId, value: TokenStream) -> TokenStream {
        let probe = self.probe(probe);
        quote!(#probe.tie(#value))
    }

    fn expr(&mut self, expr: &Expr) -> TokenStream {
        let (gate, context) = (hidden("gate"), hidden("context"));
        match expr {
            Expr::Unit => quote!(#gate.pass(())),
            Expr::Bool(truth) => quote!(#gate.pass(#truth)),
            Expr::Real(value) => quote!(#context.real(#value)),
            Expr::Integer(probe, value, span) => {
                let (probe, mut value) = (self.probe(*probe), Literal::i128_unsuffixed(*value));
                value.set_span(*span);
                quote!(#probe.integer(#value))
            }
            Expr::Blank(probe) => {
                let probe = self.probe(*probe);
                quote!(#probe.blank())
            }
            Expr::Local(local) => {
                let name = variable(*local);
                match self.function.locals[*local].storage {
                    Storage::Reference => quote!((*#name)),
                    _ => quote!(#name),
                }
            }
            Expr::Constant(constant) => {
                let (path, real) = (&self.function.constants[*constant], scalar());
                quote_spanned!(path.span()=> #gate.constant::<#real, _>(&const { #path }))
            }
            Expr::Tuple(probe, members) => {
                let members = self.list(members);
                self.tie(*probe, quote!((#(#members,)*)))
            }
            Expr::Array(probe, items) => {
                let items = self.list(items);
                self.tie(*probe, quote!([#(#items),*]))
            }
            Expr::Member(whole, member) => {
                let whole = self.expr(whole);
                quote!((#whole).#member)
            }
            Expr::Index { probe, array, index, span } => {
                let (probe, array, index) = (self.probe(*probe), self.expr(array), self.expr(index));
                quote_spanned!(*span=> (*#probe.at(#context, &#array, #index)))
            }
            Expr::Typed(probe, value) => {
                let value = self.expr(value);
                self.tie(*probe, value)
            }
            Expr::Apply { builtin, probe, operands, span } => {
                let mut operands = self.list(operands);
                let probes_result = builtin.spelling == Spelling::SinCos;
                if let Some(probe) = probe.filter(|_| !probes_result) {
                    operands[0] = self.tie(probe, operands[0].clone());
                }
                let name = Ident::new(builtin.name, *span);
                let result =
                    quote_spanned!(*span=> #context.apply(::ceed_dsl::__private::builtin::#name, (#(#operands,)*)));
                match probe {
                    Some(probe) if probes_result => self.tie(*probe, result),
                    _ => result,
                }
            }
            Expr::And(pair) => {
                let pair = self.list(&pair[..]);
                quote!((#(#pair)&&*))
            }
            Expr::Or(pair) => {
                let pair = self.list(&pair[..]);
                quote!((#(#pair)||*))
            }
            Expr::Select(parts) => {
                let [condition, yes, no] = parts.each_ref().map(|part| self.expr(part));
                quote!((if (#condition) { #yes } else { #no }))
            }
            Expr::Call(callee, arguments) => self.call(*callee, arguments),
            Expr::Borrow(place) => self.expr(place),
        }
    }

    /// Every argument goes by reference, so that a `&mut` can be passed for a `&`.
    fn call(&mut self, callee: usize, arguments: &[Expr]) -> TokenStream {
        let (function, context) = (hidden(format_args!("callee{callee}")), hidden("context"));
        let mut first = Vec::new();
        let arguments: Vec<_> = (arguments.iter())
            .map(|argument| match argument {
                Expr::Borrow(place) => {
                    let place = self.place(place, &mut first);
                    quote!(&mut #place)
                }
                _ => {
                    let value = self.early(argument, &mut first);
                    quote!(&#value)
                }
            })
            .collect();
        quote!(({ #(#first)* #function(::ceed_dsl::__private::Entry::Run(#context, (#(#arguments,)*))) }))
    }
}
