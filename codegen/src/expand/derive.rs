//! `#[derive(QValue)]`

use proc_macro2::TokenStream;
use quote::quote;

use super::{check_value, gate, quiet};
use crate::check::header::text;
use crate::emit::names;
use crate::emit::rust::hidden;
use crate::errors::Errors;
use crate::lower::{checked_type, scalar, ungrouped, value_type};

/// Expands `#[derive(QValue)] item`.
///
/// Bodies hold a twin of the struct that is generic over the scalar.
pub fn derive_qvalue(item: TokenStream) -> TokenStream {
    let item: syn::DeriveInput = match syn::parse2(item) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let fields = fields(&item, &mut errors);
    let lifted: Vec<_> = fields.iter().map(|field| value_type(&field.ty, &mut errors)).collect();
    if errors.count() > 0 {
        return errors.into_vec().into_iter().map(syn::Error::into_compile_error).collect();
    }

    let (name, visibility, real, quiet) = (&item.ident, &item.vis, scalar(), quiet());
    let [program, bytes, edit, from] = ["program", "bytes", "edit", "from"].map(hidden);
    let private = quote!(::ceed_dsl::__private);
    let sizes: Vec<_> = item.generics.const_params().map(|size| &size.ident).collect();
    let size_types = item.generics.const_params().map(|size| &size.ty);
    let generics = quote!(#(const #sizes: #size_types,)*);
    let members: Vec<_> = fields.iter().flat_map(|field| &field.ident).collect();
    let visibilities = fields.iter().map(|field| &field.vis);
    let hip_name = names::legal(&text(name));
    let hip_members = members.iter().map(|&member| names::member(&member.clone().into()));
    let values: Vec<_> = (fields.iter().map(|field| &field.ty))
        .map(checked_type)
        .map(|ty| quote!(<#ty as ::ceed_dsl::QValue>))
        .collect();
    let mut generics_without_defaults = item.generics.clone();
    generics_without_defaults.const_params_mut().for_each(|size| size.default = None);
    let gate = gate(&generics_without_defaults, fields.iter().map(|field| check_value(&field.ty)).collect());
    let flat = super::flat::flat_struct(&item);
    quote! {
        #flat

        #quiet
        const _: () = {
            #gate

            #[derive(::core::clone::Clone, ::core::marker::Copy)]
            #visibility struct __Lifted<#generics #real: #private::Real> {
                #(#visibilities #members: #lifted,)*
                __scalar: ::core::marker::PhantomData<#real>,
            }

            impl<#generics #real: #private::Real> #private::Local for __Lifted<#(#sizes,)* #real> {
                type Plain = #name<#(#sizes),*>;
                const BLANK: Self = Self {
                    #(#members: #private::Local::BLANK,)*
                    __scalar: ::core::marker::PhantomData,
                };

                #[inline(always)]
                fn raise<__Wider: #private::Real>(&self) -> __Lifted<#(#sizes,)* __Wider> {
                    __Lifted {
                        #(#members: #private::Local::raise::<__Wider>(&self.#members),)*
                        __scalar: ::core::marker::PhantomData,
                    }
                }

                #[inline(always)]
                fn edit(&mut self, #edit: #private::Edit, #from: &Self) -> ::core::primitive::bool {
                    false #(| #private::Local::edit(&mut self.#members, #edit, &#from.#members))*
                }

                fn describe(#program: &mut #private::Program) -> #private::Type {
                    #program.structure::<#name<#(#sizes),*>>(
                        #hip_name,
                        &[#((#hip_members, <#lifted as #private::Local>::describe)),*],
                    )
                }
            }

            unsafe impl<#generics> ::ceed_dsl::QValue for #name<#(#sizes),*> {
                type Lifted<#real: #private::Real> = __Lifted<#(#sizes,)* #real>;
                const LAYOUT: #private::Layout = #private::Layout::EMPTY #(.then(#values::LAYOUT))*;

                #[inline(always)]
                fn lift<#real: #private::Real>(&self) -> Self::Lifted<#real> {
                    __Lifted {
                        #(#members: #values::lift::<#real>(&{ self.#members }),)*
                        __scalar: ::core::marker::PhantomData,
                    }
                }

                #[inline(always)]
                fn lower<#real: #private::Real>(#from: &Self::Lifted<#real>) -> Self {
                    Self { #(#members: #values::lower::<#real>(&#from.#members),)* }
                }

                fn write(&self, #bytes: &mut #private::ParamBytes) {
                    __Gate::new().pass(#private::Layout::EMPTY) #(.write_member(&{ self.#members }, #bytes))*;
                }

                fn initializer(&self) -> ::std::string::String {
                    #private::Program::braces(&[#(#values::initializer(&{ self.#members })),*])
                }
            }
        };
    }
}

fn fields<'a>(item: &'a syn::DeriveInput, errors: &mut Errors) -> Vec<&'a syn::Field> {
    for parameter in item.generics.params.iter().filter(|p| !matches!(p, syn::GenericParam::Const(_))) {
        errors.at(parameter, "only sizes can be generic, as in `<const D: usize>`");
    }
    let fields: Vec<_> = match &item.data {
        syn::Data::Struct(syn::DataStruct { fields: syn::Fields::Named(fields), .. }) => fields.named.iter().collect(),
        syn::Data::Struct(_) => {
            errors.at(&item.ident, "give this struct named fields, or use a plain tuple");
            Vec::new()
        }
        _ => {
            errors.at(&item.ident, "only a struct can be a `QValue`; for a choice, `match` on an `i32`");
            Vec::new()
        }
    };
    let mut taken = std::collections::HashSet::new();
    for field in &fields {
        if let syn::Type::Reference(_) = ungrouped(&field.ty) {
            errors.at(&field.ty, "a GPU cannot follow a reference; hold the value itself");
        }
        if let Some(name) = field.ident.as_ref().filter(|&name| !taken.insert(names::member(&name.clone().into()))) {
            errors.at(name, "this is spelled like another field in HIP; rename it");
        }
    }
    fields
}
