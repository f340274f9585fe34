//! Writes the function `enter` around a body. It runs the body, or else describes it with its HIP text.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

pub use super::call::{function_twin, helper_alias, method_twin};
use super::rust::{Writer, hidden, variable};
use super::{call, flow, generics, hip};
use crate::errors::Errors;
use crate::ir::{Closure, ConstantKind, Function, Probe, Routine, Storage};
use crate::lower::{ParameterType, parameter_type, plain_type, scalar};

/// The signature of a translated function, in parts.
pub struct Signature {
    /// With the scalar last, and no brackets.
    pub generics: TokenStream,
    /// The parameter from which a caller's types give the type parameters. An operator's caller names those.
    pub plain: TokenStream,
    pub entry: TokenStream,
    /// The result and the `where` clause.
    pub rest: TokenStream,
}

impl Signature {
    /// With `is_gated`, its types go through `__Checked`.
    pub fn new(source: &syn::Signature, is_gated: bool) -> Self {
        let (real, private, [plain, entry]) = (scalar(), quote!(::ceed_dsl::__private), ["plain", "entry"].map(hidden));
        let types = |ty: &syn::Type| {
            // Lowering has reported the mistakes.
            let plain = plain_type(ty, &mut Errors::default());
            let plain = if is_gated { quote_spanned!(ty.span()=> __Checked<#plain>) } else { plain };
            (quote_spanned!(ty.span()=> ::ceed_dsl::__private::Lifted<#plain, #real>), plain)
        };
        let parameters = source.inputs.iter().map(|input| {
            let any = quote!(impl ::core::marker::Sized);
            let ((lifted, plain), is_reference) = match input {
                syn::FnArg::Receiver(own) => {
                    (types(&syn::parse_quote!(Self)), matches!(own.kind, syn::ReceiverKind::Reference(_, _, Some(_))))
                }
                syn::FnArg::Typed(input) => match parameter_type(&input.ty, &source.generics) {
                    (ParameterType::Value(ty), is_reference) => (types(ty), is_reference),
                    (ParameterType::Closure(Some(name), _), is_reference) => ((quote!(#name), any), is_reference),
                    (ParameterType::Closure(None, closure), is_reference) => {
                        let callable = generics::callable(&closure);
                        ((quote!(impl #callable), any), is_reference)
                    }
                    (ParameterType::Opaque(opaque), is_reference) => {
                        let traits = generics::traits(&opaque.bounds);
                        ((quote!(impl #private::Over<#real, Plain: #traits ::ceed_dsl::QValue>), any), is_reference)
                    }
                },
            };
            (if is_reference { quote!(&mut #lifted) } else { quote!(&#lifted) }, plain)
        });
        let (lifted, plain_types): (Vec<_>, Vec<_>) = parameters.unzip();
        let result = match &source.output {
            syn::ReturnType::Type(_, ty) => types(ty).0,
            syn::ReturnType::Default => quote!(()),
        };
        let (declared, others) = (generics::declared(&source.generics), generics::others(&source.generics));
        Self {
            generics: quote!(#declared #real: #private::Real),
            plain: quote!(#plain: (#(#private::Probe<#plain_types>,)*)),
            entry: quote!(#entry: #private::Entry<'_, #real, (#(#lifted,)*)>),
            rest: if others.is_empty() { quote!(-> #result) } else { quote!(-> #result where #others) },
        }
    }

    /// That of a helper or a method, from `fn` on.
    pub fn named(&self, name: &syn::Ident) -> TokenStream {
        let Self { generics, plain, entry, rest } = self;
        quote!(fn #name<#generics>(#plain, #entry) #rest)
    }
}

/// Unoptimised code keeps every inlined local on the stack, and gains no SIMD for it.
pub fn inline() -> TokenStream {
    quote! {
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[cfg_attr(debug_assertions, inline)]
    }
}

/// The `enter` of an operator, whose HIP text is `template`.
pub fn operator(function: &Function, source: &syn::ItemFn, template: &str) -> TokenStream {
    let Signature { generics, entry, rest, .. } = Signature::new(&source.sig, true);
    let (inline, body) = (inline(), outermost(function, "qfunction", template));
    quote!(#inline pub fn enter<#generics>(#entry) #rest { #body })
}

/// The statements of a helper or a method, which would like this name in HIP.
pub fn helper_body(function: &Function, name: &str) -> TokenStream {
    outermost(function, name, &hip::helper(function, &function.routine()))
}

fn outermost(function: &Function, name: &str, template: &str) -> TokenStream {
    let routine = function.routine();
    let names = routine.parameters.iter().map(|&local| variable(local));
    let body = routine_body(function, &routine, quote!((#(#names,)*)), name, template);
    let (fallbacks, confirmations) = (call::fallbacks(function), confirmations(function));
    quote! {
        use ::ceed_dsl::__private::TypeName as _;
        #fallbacks
        #confirmations
        #body
    }
}

/// A Rust closure that captures nothing. rustc infers its types, and its scalar too, from the call that it is given to.
pub(super) fn closure(function: &Function, closure: &Closure) -> TokenStream {
    let (routine, names) = (closure.routine(), closure.parameters.iter().map(|&local| variable(local)));
    let captures = closure.captures.map(variable).map_or(quote!(_), |name| quote!(#name));
    let pattern = quote!(((#(#names,)*), #captures));
    let body = routine_body(function, &routine, pattern, "closure", &hip::helper(function, &routine));
    let (inline, entry) = (inline(), hidden("entry"));
    quote!(#inline |#entry| { #body })
}

/// A bit for each parameter of a closure that is a `&mut`.
pub(super) fn mask(references: impl IntoIterator<Item = bool>) -> u32 {
    references.into_iter().zip(0..u32::BITS).map(|(is_reference, bit)| u32::from(is_reference) << bit).sum()
}

pub(super) fn assertion((message, span): &(String, Span)) -> TokenStream {
    let place = quote_spanned!(*span=> ::core::file!(), ::core::line!());
    quote!(const { &::ceed_dsl::__private::Assertion::new(#message, #place) })
}

/// `arguments` is the pattern that gives each parameter a reference to its value.
fn routine_body(
    function: &Function,
    routine: &Routine,
    arguments: TokenStream,
    name: &str,
    template: &str,
) -> TokenStream {
    let mut writer = Writer::new(function);
    let [gate, scalar, context, entry, program] = ["gate", "scalar", "context", "entry", "program"].map(hidden);
    let private = quote!(::ceed_dsl::__private);
    let parameters = routine.parameters.iter().map(|&local| {
        let (name, probe) = (variable(local), writer.probe(function.locals[local].probe));
        match function.locals[local].storage {
            Storage::Reference => quote!(let #name = #probe.tie_mut(#name);),
            _ => quote!(let mut #name = #probe.tie(*#name);),
        }
    });
    let parameters: TokenStream = parameters.collect();
    let blank = routine
        .result
        .map(|result| writer.probe(result))
        .map_or(quote!(#gate.pass(())), |result| quote!(#result.blank()));
    let body = writer.block(routine.body);

    let probe = |i: usize| hidden(format_args!("type{i}"));
    let probes = function.probes.iter().enumerate().filter(|(i, _)| writer.used.contains(i)).map(|(i, written)| {
        let value = match written {
            Probe::Inferred => quote!(#gate.probe()),
            Probe::Type(ty) => quote!(#gate.probe::<#ty>()),
            Probe::Written(ty) => {
                quote_spanned!(ty.span()=> #gate.probe_of::<__Checked<#ty>, _, _>(#scalar, ::core::marker::PhantomData))
            }
            Probe::Path(path) => quote_spanned!(path.span()=> #gate.probe_of(#scalar, #path::CEED_DSL_TYPE)),
        };
        let name = probe(i);
        quote!(let #name = #value;)
    });
    // What belongs to another closure, or to a value that lowering has dropped, has a placeholder.
    let types =
        (0..writer.used.iter().max().map_or(0, |last| last + 1)).map(|i| match (writer.used.contains(&i), probe(i)) {
            (true, probe) => quote!(#probe.describer()),
            (false, _) => quote!(#private::NO_TYPE),
        });
    let callees = (0..writer.describers.keys().max().map_or(0, |last| last + 1))
        .map(|i| writer.describers.get(&i).cloned().unwrap_or(quote!(&#private::Program::native)));
    let constants = function.constants.iter().enumerate().map(|(i, constant)| match (&constant.path, constant.kind) {
        _ if !routine.uses_constant(i) => quote!(&()),
        (path, ConstantKind::Item) => quote_spanned!(path.span()=> #gate.describe_constant(&const { #path })),
        (path, ConstantKind::Pattern) => quote_spanned!(path.span()=> #gate.describe_pattern(&const { #path })),
        (path, ConstantKind::Default(ty)) => {
            let ty = probe(ty);
            quote_spanned!(path.span()=> #gate.describe_constant(&#ty.plain().tie(#path())))
        }
    });
    let constants = constants.chain(function.assertions.iter().map(assertion));
    let (declarations, steps) = (writer.declarations.values(), flow::steps(function, routine));
    // The description comes last, since rustc looks a method up only on a type that it has inferred by then.
    quote! {
        let #gate = __Gate::new();
        let #scalar = #entry.scalar();
        #(#probes)*
        #(#declarations)*
        match #entry {
            #private::Entry::Run(#context, #arguments) => {
                let #context = #gate.pass(#context);
                #parameters
                #body
            }
            #private::Entry::Describe(#program) => #gate.pass(#program).function(move |#program: &mut #private::Program| {
                #program.define(&#private::Description {
                    name: #name,
                    template: #template,
                    steps: const #steps,
                    types: &[#(#types),*],
                    constants: &[#(#constants),*],
                    callees: &[#(#callees),*],
                })
            }),
        }
        #blank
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
