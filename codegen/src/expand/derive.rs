//! `#[derive(QValue)]`

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{check_value, gate, qfunction, quiet};
use crate::check::header::text;
use crate::emit::rust::hidden;
use crate::emit::{generics, names};
use crate::errors::Errors;
use crate::lower::{checked_type, lower, scalar, ungrouped, value_type};

/// A member of the twin.
struct Member {
    name: syn::Member,
    visibility: syn::Visibility,
    ty: syn::Type,
}

/// What differs between a struct and an enum.
struct Shape {
    members: Vec<Member>,
    /// Members that only rustc sees.
    marks: Vec<syn::Ident>,
    /// The body of `QValue::lift`.
    lift: TokenStream,
    /// The body of `QValue::lower`.
    lower: TokenStream,
    /// Further functions of `QValue`.
    functions: TokenStream,
}

/// Expands `#[derive(QValue)] item`.
///
/// Bodies hold a twin of the type that is generic over the scalar. That of an enum has the fields of all variants.
pub fn derive_qvalue(item: TokenStream) -> TokenStream {
    let item: syn::DeriveInput = match syn::parse2(item) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let Shape { members, marks, lift, lower, functions } = match &item.data {
        syn::Data::Struct(data) => of_struct(&data.fields),
        syn::Data::Enum(data) => of_enum(&item, data, &mut errors),
        syn::Data::Union(data) => {
            return syn::Error::new_spanned(data.union_token, "a union cannot be a `QValue`; write an enum")
                .into_compile_error();
        }
    };
    check(&item, &members, &mut errors);
    let lifted: Vec<_> = members.iter().map(|member| value_type(&member.ty, &mut errors)).collect();
    if errors.count() > 0 {
        return errors.into_vec().into_iter().map(syn::Error::into_compile_error).collect();
    }

    let (name, visibility, real, quiet) = (&item.ident, &item.vis, scalar(), quiet());
    let [program, bytes, edit, from] = ["program", "bytes", "edit", "from"].map(hidden);
    let private = quote!(::ceed_dsl::__private);
    let (declared, sizes, others) =
        (generics::declared(&item.generics), generics::names(&item.generics), generics::others(&item.generics));
    let (names, visibilities): (Vec<_>, Vec<_>) =
        members.iter().map(|member| (&member.name, &member.visibility)).unzip();
    let (hip_name, hip_members) = (names::legal(&text(name)), names.iter().map(|name| names::member(name)));
    let values: Vec<_> = members.iter().map(|member| as_value(&member.ty)).collect();
    let is_tuple = matches!(&item.data, syn::Data::Struct(data) if matches!(data.fields, syn::Fields::Unnamed(_)));
    let marker = quote!(::core::marker::PhantomData<(#name<#sizes>, #real)>);
    let (fields, rest) = match is_tuple {
        true => (quote!((#(#visibilities #lifted,)* #marker) where #others;), syn::Member::from(names.len())),
        false => (
            quote!(where #others { #(#visibilities #names: #lifted,)* #(pub #marks: (),)* __scalar: #marker }),
            format_ident!("__scalar").into(),
        ),
    };
    let rest = quote!(#(#marks: (),)* #rest: ::core::marker::PhantomData);
    let mut generics_without_defaults = item.generics.clone();
    generics_without_defaults.const_params_mut().for_each(|size| size.default = None);
    let gate = gate(&generics_without_defaults, members.iter().map(|member| check_value(&member.ty)).collect());
    let (flat, constructor, variants) = (super::flat::flat(&item), constructor(&item), variants(&item));
    let (f64, param_value) = (quote!(::core::primitive::f64), super::by_name::param_value(&item));
    quote! {
        #flat
        #param_value
        #constructor

        #quiet
        const _: () = {
            #gate
            #variants

            #visibility struct __Lifted<#declared #real: #private::Real> #fields

            impl<#declared #real: #private::Real> ::core::marker::Copy for __Lifted<#sizes #real> where #others {}

            impl<#declared #real: #private::Real> ::core::clone::Clone for __Lifted<#sizes #real> where #others {
                fn clone(&self) -> Self {
                    *self
                }
            }

            impl<#declared #real: #private::Real> #private::Local for __Lifted<#sizes #real> where #others {
                type Plain = #name<#sizes>;
                const BLANK: Self = Self { #(#names: #private::Local::BLANK,)* #rest };

                #[inline(always)]
                fn raise<__Wider: #private::Real>(&self) -> __Lifted<#sizes __Wider> {
                    __Lifted { #(#names: #private::Local::raise::<__Wider>(&self.#names),)* #rest }
                }

                #[inline(always)]
                fn edit(&mut self, #edit: #private::Edit, #from: &Self) -> ::core::primitive::bool {
                    false #(| #private::Local::edit(&mut self.#names, #edit, &#from.#names))*
                }

                fn describe(#program: &mut #private::Program) -> #private::Type {
                    #program.structure::<#name<#sizes>>(
                        #hip_name,
                        &[#((#hip_members, <#lifted as #private::Local>::describe)),*],
                    )
                }
            }

            unsafe impl<#declared> ::ceed_dsl::QValue for #name<#sizes> where #others {
                type Lifted<#real: #private::Real> = __Lifted<#sizes #real>;
                const LAYOUT: #private::Layout = #private::Layout::EMPTY #(.then(#values::LAYOUT))*;

                #[inline(always)]
                fn lift<#real: #private::Real>(&self) -> Self::Lifted<#real> {
                    let mut #from = <Self::Lifted<#real> as #private::Local>::BLANK;
                    #lift
                    #from
                }

                #[inline(always)]
                fn lower<#real: #private::Real>(#from: &Self::Lifted<#real>) -> Self {
                    #lower
                }

                fn write(&self, #bytes: &mut #private::ParamBytes) {
                    let #from = ::ceed_dsl::QValue::lift::<#f64>(self);
                    __Gate::new().pass(#private::Layout::EMPTY) #(.write_member(&#values::lower::<#f64>(&#from.#names), #bytes))*;
                }

                fn initializer(&self) -> ::std::string::String {
                    let #from = ::ceed_dsl::QValue::lift::<#f64>(self);
                    #private::Program::braces(&[#(#values::initializer(&#values::lower::<#f64>(&#from.#names))),*])
                }

                #functions
            }
        };
    }
}

fn as_value(ty: &syn::Type) -> TokenStream {
    let ty = checked_type(ty);
    quote!(<#ty as ::ceed_dsl::QValue>)
}

fn of_struct(fields: &syn::Fields) -> Shape {
    let (real, from) = (scalar(), hidden("from"));
    let (names, values): (Vec<_>, Vec<_>) =
        (fields.members().collect(), fields.iter().map(|field| as_value(&field.ty)).collect());
    let members = fields.iter().zip(fields.members());
    Shape {
        members: members
            .map(|(field, name)| Member { name, visibility: field.vis.clone(), ty: field.ty.clone() })
            .collect(),
        marks: Vec::new(),
        lift: quote!(#(#from.#names = #values::lift::<#real>(&{ self.#names });)*),
        lower: quote!(Self { #(#names: #values::lower::<#real>(&#from.#names),)* }),
        functions: TokenStream::new(),
    }
}

fn of_enum(item: &syn::DeriveInput, data: &syn::DataEnum, errors: &mut Errors) -> Shape {
    let (real, from) = (scalar(), hidden("from"));
    let member = |name: syn::Ident, ty| Member { name: name.into(), visibility: syn::parse_quote!(pub), ty };
    let mut members = vec![member(format_ident!("variant"), syn::parse_quote!(::core::primitive::i32))];
    let (mut lifts, mut lowers, mut numbers) = (Vec::new(), Vec::new(), HashSet::new());
    for (i, syn::Variant { ident, fields, .. }) in data.variants.iter().enumerate() {
        let number = names::variant_number(ident);
        if !numbers.insert(number) {
            errors.at(ident, "a kernel cannot tell this variant's name from another's; rename it");
        }
        let (own, values): (Vec<_>, Vec<_>) =
            (fields.members().collect(), fields.iter().map(|field| as_value(&field.ty)).collect());
        let held: Vec<_> = own.iter().map(|field| names::variant_field(ident, field)).collect();
        let bound: Vec<_> = (0..own.len()).map(|i| hidden(format_args!("field{i}"))).collect();
        members.extend(held.iter().zip(fields).map(|(name, field)| member(name.clone(), field.ty.clone())));
        lifts.push(quote!(Self::#ident { #(#own: #bound),* } => {
            #from.variant = #number;
            #(#from.#held = #values::lift::<#real>(#bound);)*
        }));
        // A blank value has none of the numbers.
        let pattern = if i + 1 == data.variants.len() { quote!(_) } else { quote!(#number) };
        lowers.push(quote!(#pattern => Self::#ident { #(#own: #values::lower::<#real>(&#from.#held)),* },));
    }
    if data.variants.is_empty() {
        errors.at(&item.ident, "an enum needs at least one variant");
    }
    let (marks, have_fields): (Vec<_>, Vec<_>) =
        data.variants.iter().map(|it| (it.ident.clone(), !it.fields.is_empty())).unzip();
    let functions = quote! {
        fn variant_has_fields(&self) -> ::core::option::Option<::core::primitive::bool> {
            ::core::option::Option::Some(match self { #(Self::#marks { .. } => #have_fields,)* })
        }
    };
    Shape {
        members,
        marks,
        lift: quote!(match self { #(#lifts)* }),
        lower: quote!(match #from.variant { #(#lowers)* }),
        functions,
    }
}

/// What patterns and `==` need of an enum.
fn variants(item: &syn::DeriveInput) -> Option<TokenStream> {
    let syn::Data::Enum(data) = &item.data else {
        return None;
    };
    let (name, real, private) = (&item.ident, scalar(), quote!(::ceed_dsl::__private));
    let (declared, sizes, others) =
        (generics::declared(&item.generics), generics::names(&item.generics), generics::others(&item.generics));
    let bare = data.variants.iter().all(|variant| variant.fields.is_empty()).then(|| {
        let all = data.variants.iter().map(|variant| &variant.ident);
        quote!(impl<#declared> #private::BareVariants for #name<#sizes> where #others { const ALL: &'static [Self] = &[#(Self::#all {}),*]; })
    });
    Some(quote! {
        #bare

        impl<#declared #real: #private::Real> #private::Matched for __Lifted<#sizes #real> where #others {
            type Variant = ::core::primitive::i32;

            #[inline(always)]
            fn variant(self) -> ::core::primitive::i32 {
                self.variant
            }
        }
    })
}

/// A body cannot tell `Name(…)` from the call of a helper, so a tuple struct is made one.
fn constructor(item: &syn::DeriveInput) -> Option<TokenStream> {
    let syn::Data::Struct(syn::DataStruct { fields: fields @ syn::Fields::Unnamed(_), .. }) = &item.data else {
        return None;
    };
    let (name, types, members) = (&item.ident, fields.iter().map(|field| &field.ty), fields.members());
    let bound: Vec<_> = (0..fields.len()).map(|i| format_ident!("field{i}")).collect();
    let source =
        syn::parse2(quote!(fn #name(#(#bound: #types),*) -> #name { #name { #(#members: #bound),* } })).ok()?;
    item.generics.params.is_empty().then(|| qfunction::translation(&lower(&source, &mut Errors::default()), &source))
}

fn check(item: &syn::DeriveInput, members: &[Member], errors: &mut Errors) {
    for lifetime in item.generics.lifetimes() {
        errors.at(lifetime, "a GPU cannot follow a reference, so this type can have no lifetime");
    }
    let mut taken = HashSet::new();
    for Member { name, ty, .. } in members {
        if let syn::Type::Reference(_) = ungrouped(ty) {
            errors.at(ty, "a GPU cannot follow a reference; hold the value itself");
        }
        if !taken.insert(names::member(name)) {
            errors.at(name, "this is spelled like another field in HIP; rename it");
        }
    }
}
