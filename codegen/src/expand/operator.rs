//! `#[operator]`

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::by_name::from_members;
use super::state::with_old_values;
use super::{check_value, failure, function_gate, helpers_assign, in_body_scope, parse_function, plain};
use crate::check::assigned::at_returns;
use crate::check::header::{self, Field, Header, text};
use crate::check::parameters::{self, Kind, Parameter};
use crate::emit::rust::hidden;
use crate::emit::{enter, generics, hip, names};
use crate::errors::Errors;
use crate::ir::Function;
use crate::kernel;
use crate::lower::{checked_type, closure_bound, lower, mentions};
use crate::signature::{FieldId, Role, Signature};

/// Expands `#[operator(header)] item`.
pub fn operator(header: TokenStream, item: TokenStream) -> TokenStream {
    let mut source = match parse_function(item, "operator", "a function with a body") {
        Ok(source) => source,
        Err(report) => return report,
    };
    let mut errors = Errors::default();
    let header = header::parse(header, &mut errors);
    let mut parameters = parameters::parse(&mut source, &header, &mut errors);
    let extended = with_old_values(&source, &header, &mut parameters, &mut errors);
    let members = members(&header, &parameters, &mut errors);
    let name = struct_name(&header, &source.sig.ident, &mut errors);
    check_generics(&source.sig.generics, &members, &mut errors);
    let earlier = errors.count();
    let function = lower(&extended, &mut errors);
    let signature = Signature {
        name: text(&source.sig.ident),
        fields: header.fields.iter().map(Field::plain).collect(),
        arguments: (parameters.iter())
            .filter_map(|parameter| match &parameter.kind {
                Kind::Argument(argument) => Some(argument.clone()),
                Kind::Param(_) => None,
            })
            .collect(),
    };
    let operator = Operator { source: &extended, header, parameters, members, name, function, signature };
    // A body with a mistake has lost statements, which may be the ones that assign.
    let store_checks = (errors.count() == earlier).then(|| operator.check_stores(&mut errors));
    if errors.count() > 0 {
        return failure(source.clone(), &operator.name, errors);
    }

    let type_checks = operator.parameters.iter().map(|Parameter { ty, kind, .. }| match kind {
        Kind::Param(_) => check_value(ty),
        Kind::Argument(_) => {
            quote_spanned!(ty.span()=> ::ceed_dsl::__private::is_field::<#ty>();)
        }
    });
    let gate = function_gate(&source, type_checks.collect());
    let (qfunction, definition) = (operator.qfunction(), operator.definition());
    let translation = in_body_scope(&operator.function, quote!(#gate #qfunction #definition #store_checks));
    let (plain, structure) = (plain(&source), operator.structure());
    quote!(#[allow(dead_code)] #plain #structure #translation)
}

const PARAM: &str = "a `#[param]`";

/// A member of the generated struct.
struct Member {
    name: Ident,
    ty: TokenStream,
    /// What the name stands for, as in "a basis".
    kind: &'static str,
    doc: String,
}

fn members(header: &Header, parameters: &[Parameter], errors: &mut Errors) -> Vec<Member> {
    let mut members: Vec<Member> = Vec::new();
    let mut add = |name: &Ident, ty, kind, doc: String| match members.iter().find(|m| text(&m.name) == text(name)) {
        None => members.push(Member { name: name.clone(), ty, kind, doc }),
        Some(known) if known.kind == kind => {}
        Some(known) => errors.at(
            name,
            format!(
                "`{name}` already names {}, and each name becomes one member of the struct; rename one of them",
                known.kind
            ),
        ),
    };
    for (id, field) in FieldId::enumerate(&header.fields) {
        let of = |what: &str| format!("The {what} of `{}`.", text(&field.name));
        if let Some(name) = &field.space {
            add(name, quote!(::ceed_dsl::Space), "a space", of("space"));
        }
        if let Some(name) = field.restriction.as_ref().filter(|_| !header.is_on_spaces()) {
            add(name, quote!(::ceed_dsl::Restriction), "a restriction", of("restriction"));
        }
        if let Some(name) = field.basis.as_ref().filter(|_| !header.is_on_spaces()) {
            add(name, quote!(::ceed_dsl::Basis), "a basis", of("basis"));
        }
        if field.is_member() {
            let is_own = |it: &&Parameter| matches!(&it.kind, Kind::Argument(argument) if argument.field == Some(id));
            let ty = match (field.role, parameters.iter().find(is_own)) {
                (_, Some(Parameter { ty, .. })) if field.is_state => quote!(::ceed_dsl::State<#ty>),
                (Role::Store, _) => quote!(::ceed_dsl::Store),
                _ => quote!(::ceed_dsl::Vector),
            };
            add(&field.name, ty, "a field", of("values"));
        }
    }
    for parameter in parameters {
        if let Kind::Param(name) = &parameter.kind {
            add(name, parameter.ty.to_token_stream(), PARAM, format!("The parameter `{}`.", text(name)));
        }
    }
    members
}

/// The struct gets the function's generics, and each type among them must be that of a member.
fn check_generics(generics: &syn::Generics, members: &[Member], errors: &mut Errors) {
    for syn::TypeParam { ident, .. } in generics.type_params() {
        if closure_bound(ident, generics).is_some() {
            errors.at(ident, "a closure cannot be sent to a device; take a struct with a `#[qfunction]` trait");
        } else if !members.iter().any(|member| mentions(member.ty.clone(), ident)) {
            errors.at(ident, format!("no `#[param]` has this type; add one, as in `#[param] model: {ident}`"));
        }
    }
    let others = generics::others(generics);
    if !others.is_empty() {
        errors.at(others, "an operator's bounds must be on its type parameters, as in `M: Material<State: Default>`");
    }
}

fn struct_name(header: &Header, function: &Ident, errors: &mut Errors) -> Ident {
    let derived = || syn::parse_str::<Ident>(&names::camel_case(&text(function))).ok();
    let Some(mut name) = header.name.clone().or_else(derived) else {
        errors.at(function, "no struct can be named after this function; add `name = …` to the header");
        return function.clone();
    };
    if header.name.is_none() {
        name.set_span(function.span());
    }
    name
}

struct Operator<'a> {
    source: &'a syn::ItemFn,
    header: Header,
    parameters: Vec<Parameter>,
    members: Vec<Member>,
    name: Ident,
    function: Function,
    signature: Signature,
}

impl Operator<'_> {
    /// Reports stores that a path leaves unassigned. What depends on helpers is left to rustc.
    fn check_stores(&self, errors: &mut Errors) -> TokenStream {
        let mut checks = TokenStream::new();
        for parameter in &self.parameters {
            let Kind::Argument(argument) = &parameter.kind else {
                continue;
            };
            let field = argument.field.map(|field| &self.signature.fields[field]);
            let is_reference = self.function.locals[parameter.position].storage == crate::ir::Storage::Reference;
            let Some(field) = field.filter(|field| field.role == Role::Store && is_reference) else {
                continue;
            };
            let message = format!(
                "the store `{}` is not assigned on every path to here; assign all of it first, with `*{} = …`",
                field.name, argument.name
            );
            for (span, pending) in at_returns(&self.function, parameter.position) {
                if pending.iter().any(|helpers| helpers.is_empty()) {
                    errors.push(syn::Error::new(span, &message));
                    break;
                }
                let condition = helpers_assign(&self.function, &pending);
                checks.extend(quote_spanned!(span=> const _: () = ::core::assert!(#condition, #message);));
            }
        }
        checks
    }

    fn generics(&self) -> TokenStream {
        generics::declared(&self.source.sig.generics)
    }

    fn size_names(&self) -> TokenStream {
        generics::names(&self.source.sig.generics)
    }

    fn structure(&self) -> TokenStream {
        let (name, visibility) = (&self.name, &self.source.vis);
        let (sizes, size_names) = (self.generics(), self.size_names());
        let doc = format!("What the operator `{}` is bound to.", self.signature.name);
        let members = self.members.iter().map(|Member { name, ty, doc, .. }| quote!(#[doc = #doc] pub #name: #ty));
        let constructors = self.constructors();
        let listed: Vec<_> = self.members.iter().map(|it| (&it.name, &it.ty, it.kind == PARAM)).collect();
        let from_members = from_members(name, self.source, &listed);
        quote! {
            #[doc = #doc]
            #[derive(::core::clone::Clone)]
            #[allow(nonstandard_style)]
            #visibility struct #name<#sizes> {
                #(#members,)*
            }

            #[allow(dead_code, nonstandard_style)]
            impl<#sizes> #name<#size_names> {
                #constructors
            }

            #from_members
        }
    }

    /// An operator on spaces gets `on` from a trait, so that its struct can have a user's method of that name.
    fn constructors(&self) -> TokenStream {
        let [device, points] = ["device", "points"].map(hidden);
        if self.header.is_on_spaces() {
            return quote! {
                #[doc(hidden)]
                #[allow(unreachable_code)]
                pub fn build(self, #device: impl ::ceed_dsl::__private::BuildsWithoutRegion) -> ::ceed_dsl::Result<::ceed_dsl::SpaceOperator<Self>> {
                    match #device.never() {}
                }
            };
        }
        quote! {
            /// Checks the bindings against each other, and compiles the operator for a device.
            ///
            /// # Errors
            /// If they do not fit together, or the device cannot run the operator.
            pub fn build(self, #device: &::ceed_dsl::Device) -> ::ceed_dsl::Result<::ceed_dsl::Operator<Self>> {
                ::ceed_dsl::Operator::new(self, #device)
            }

            /// Like `build`, to evaluate at arbitrary points in place of the bases' rule.
            ///
            /// # Errors
            /// As for `build`, and if a basis is known only at the points of its rule.
            pub fn build_at(self, #device: &::ceed_dsl::Device, #points: &::ceed_dsl::Points) -> ::ceed_dsl::Result<::ceed_dsl::Operator<Self>> {
                ::ceed_dsl::Operator::at_points(self, #device, #points)
            }
        }
    }

    fn qfunction(&self) -> TokenStream {
        let (name, sizes, size_names) = (&self.name, self.generics(), self.size_names());
        let private = quote!(::ceed_dsl::__private);
        let (params, arguments): (Vec<_>, Vec<_>) =
            self.parameters.iter().partition(|p| matches!(p.kind, Kind::Param(_)));
        let positions = |parameters: &[&Parameter]| parameters.iter().map(|p| p.position).collect::<Vec<_>>();
        let template = hip::operator(&self.function, &positions(&params));
        let enter = enter::operator(&self.function, self.source, &template);
        let call = quote!(__Body::enter::<#size_names ::core::primitive::f64>);

        let param_types = params.iter().map(|parameter| checked_type(&parameter.ty));
        let members = params.iter().filter_map(|parameter| match &parameter.kind {
            Kind::Param(member) => Some(member),
            Kind::Argument(_) => None,
        });
        let field_types = arguments.iter().map(|parameter| checked_type(&parameter.ty));
        let positions = positions(&arguments);
        let lanes = [false, true].map(|is_dual| self.eval_lanes(is_dual));
        let [program, bytes, active, uses] = ["program", "bytes", "active", "uses"].map(hidden);
        let describe = quote!(#private::Program::of(|#program| #call(#private::Entry::Describe(#program))));
        let count = self.parameters.len();
        let written = self.signature.arguments.iter().map(|argument| self.signature.writes(argument));
        quote! {
            struct __Body;

            impl __Body {
                #enter
            }

            impl<#sizes> #private::QFunction for #name<#size_names> {
                const PARAM_BYTES: ::core::primitive::usize = #private::Layout::EMPTY #(.then(<#param_types as ::ceed_dsl::QValue>::LAYOUT))*.size();

                fn argument_extents() -> ::std::vec::Vec<#private::Extents> {
                    ::std::vec![#(<#field_types as #private::FieldValue>::EXTENTS),*]
                }

                fn hip() -> #private::HipQFunction {
                    #describe.hip(&[#(#positions),*])
                }

                fn hip_tangent(#uses: &[#private::Use]) -> #private::HipQFunction {
                    #describe.hip_tangent(#count, &[#(#positions),*], #uses, &<Self as #private::QFunction>::argument_extents())
                }

                fn linearity(#active: &[::core::primitive::bool]) -> #private::Linearity {
                    #describe.linearity(#count, &[#((#positions, #written)),*], #active)
                }

                fn write_params(&self, #bytes: &mut #private::ParamBytes) {
                    __Gate::new().pass(#private::Layout::EMPTY) #(.write_member(&self.#members, #bytes))*;
                }

                #(#lanes)*
            }
        }
    }

    /// `eval_lanes`, or over dual numbers `eval_tangent_lanes`.
    fn eval_lanes(&self, is_dual: bool) -> TokenStream {
        let (private, size_names) = (quote!(::ceed_dsl::__private), self.size_names());
        let [point, lane, fault, faults, varied] = ["point", "lane", "fault", "faults", "varied"].map(hidden);
        let scalar = if is_dual { quote!(#private::Dual) } else { quote!(::core::primitive::f64) };
        let (mut before, mut start, mut arguments, mut end) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut index = 0_u32;
        for Parameter { position, ty, kind } in &self.parameters {
            let [source, value] = ["source", "value"].map(|name| hidden(format_args!("{name}{position}")));
            let ty = checked_type(ty);
            let argument = match kind {
                Kind::Argument(argument) => argument,
                Kind::Param(member) => {
                    before.push(quote!(let #source = <#ty as ::ceed_dsl::QValue>::lift::<#scalar>(&self.#member);));
                    arguments.push(quote!(&#source));
                    continue;
                }
            };
            let role = argument.field.map(|field| self.signature.fields[field].role);
            if self.signature.writes(argument) {
                start.push(quote!(let mut #value = #private::Local::BLANK;));
                arguments.push(quote!(&mut #value));
                if !is_dual || role == Some(Role::Output) {
                    let result = match is_dual {
                        true => quote!(#private::tangents::<#ty>(&#value)),
                        false => quote!(<#ty as ::ceed_dsl::QValue>::lower::<#scalar>(&#value)),
                    };
                    before.push(quote!(let mut #source = #point.writer::<#ty>();));
                    end.push(quote!(#source.set(#lane, #result);));
                }
            } else if is_dual {
                let varies = match role {
                    Some(Role::Input) => quote!(!__OF_DATA),
                    Some(Role::Data) => quote!(__OF_DATA && #varied.wrapping_shr(#index) & 1 == 1),
                    _ => quote!(false),
                };
                before.push(quote!(let #source = (#point.reader::<#ty>(), #point.reader::<#ty>());));
                arguments.push(quote!(&#private::seeded::<#ty>(#source.0.get(#lane), #source.1.get(#lane), #varies)));
            } else {
                before.push(quote!(let #source = #point.reader::<#ty>();));
                arguments.push(quote!(&<#ty as ::ceed_dsl::QValue>::lift::<#scalar>(&#source.get(#lane))));
            }
            index += 1;
        }
        let (lanes, point_parameter) =
            (quote!(__Lanes: #private::LaneCount), quote!(mut #point: #private::Point<'_, __Lanes>));
        let head = match is_dual {
            false => quote!(eval_lanes<#lanes>(&self, #point_parameter)),
            true => {
                quote!(eval_tangent_lanes<#lanes, const __OF_DATA: ::core::primitive::bool>(&self, #point_parameter, #varied: ::core::primitive::u64))
            }
        };
        quote! {
            #[inline(always)]
            fn #head -> ::core::primitive::u32 {
                #(#before)*
                let mut #faults = <#private::LaneFaults as ::core::default::Default>::default();
                for #lane in 0..__Lanes::COUNT {
                    let #fault = ::core::cell::Cell::new(0);
                    #(#start)*
                    __Body::enter::<#size_names #scalar>(#private::Entry::Run(#private::Context::new(&#fault), (#(#arguments,)*)));
                    #(#end)*
                    #faults.add(#lane, #fault.get());
                }
                #faults.finish()
            }
        }
    }

    fn definition(&self) -> TokenStream {
        let (name, sizes, size_names) = (&self.name, self.generics(), self.size_names());
        let (kernel, signature) = (kernel::emit(&self.signature), signature_tokens(&self.signature));
        let lookup = |function: &str, access: TokenStream, ty: &str, member: fn(&Field) -> Option<&Ident>| {
            let (function, ty, field) = (format_ident!("{function}"), ty.parse::<TokenStream>().ok(), hidden("field"));
            let arms = self.header.fields.iter().enumerate().filter_map(|(i, field)| {
                let member = member(field)?;
                let place = match field.role {
                    _ if !field.is_state || *member != field.name => quote!(self.#member),
                    Role::Store => quote!(*self.#member.__vectors.store()),
                    _ => quote!(self.#member.__vectors),
                };
                Some(quote!(#i => ::core::option::Option::Some(#access #place),))
            });
            quote! {
                fn #function(#access self, #field: ::core::primitive::usize) -> ::core::option::Option<#access ::ceed_dsl::#ty> {
                    match #field {
                        #(#arms)*
                        _ => ::core::option::Option::None,
                    }
                }
            }
        };
        let vector: fn(&Field) -> Option<&Ident> =
            |field| (field.is_member() && field.role != Role::Store).then_some(&field.name);
        let is_on_spaces = self.header.is_on_spaces();
        let [restriction, basis]: [fn(&Field) -> Option<&Ident>; 2] = match is_on_spaces {
            true => [|_| None, |_| None],
            false => [|field| field.restriction.as_ref(), |field| field.basis.as_ref()],
        };
        let lookups = [
            lookup("restriction", quote!(&), "Restriction", restriction),
            lookup("basis", quote!(&), "Basis", basis),
            lookup("vector", quote!(&), "Vector", vector),
            lookup("vector_mut", quote!(&mut), "Vector", vector),
            lookup("store", quote!(&), "Store", |field| (field.role == Role::Store).then_some(&field.name)),
            lookup("old_values", quote!(&), "__private::StateVectors", |field| {
                (field.is_state && field.is_implied).then_some(&field.name)
            }),
        ];
        let on_spaces = is_on_spaces.then(|| {
            let space = lookup("space_of_field", quote!(&), "Space", |field| field.space.as_ref());
            quote!(impl<#sizes> ::ceed_dsl::OnSpaces for #name<#size_names> { #space })
        });
        quote! {
            #on_spaces

            unsafe impl<#sizes> ::ceed_dsl::__private::Definition for #name<#size_names> {
                const KERNEL: &'static ::core::primitive::str = #kernel;

                fn signature() -> ::ceed_dsl::__private::Signature {
                    #signature
                }

                #(#lookups)*
            }
        }
    }
}

fn signature_tokens(signature: &Signature) -> TokenStream {
    fn option(value: Option<impl ToTokens>) -> TokenStream {
        match value {
            Some(value) => quote!(::core::option::Option::Some(#value.into())),
            None => quote!(::core::option::Option::None),
        }
    }
    let private = quote!(::ceed_dsl::__private);
    let fields = signature.fields.iter().map(|field| {
        let (name, role) = (&field.name, format_ident!("{}", format!("{:?}", field.role)));
        let (restriction, basis) = (option(field.restriction.as_ref()), option(field.basis.as_ref()));
        quote!(#private::Field { name: #name.into(), role: #private::Role::#role, restriction: #restriction, basis: #basis })
    });
    let arguments = signature.arguments.iter().map(|argument| {
        let (name, is_tangential, is_outer) = (&argument.name, argument.is_tangential, argument.is_outer);
        let field = option(argument.field.map(|FieldId(place)| quote!(#private::FieldId(#place))));
        let evaluation = format_ident!("{}", format!("{:?}", argument.evaluation));
        quote!(#private::Argument { name: #name.into(), evaluation: #private::Evaluation::#evaluation, field: #field, is_tangential: #is_tangential, is_outer: #is_outer })
    });
    let name = &signature.name;
    quote!(#private::Signature { name: #name.into(), fields: ::std::vec![#(#fields),*], arguments: ::std::vec![#(#arguments),*] })
}
