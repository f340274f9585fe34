//! `#[qfunction]` on the `impl` block of an operator such as `Add`, or of `From`.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::methods::Method;
use super::quiet;
use crate::emit::enter::{self, Signature};
use crate::emit::generics;
use crate::emit::rust::hidden;
use crate::errors::Errors;
use crate::lower::{Owner, plain_type, scalar};

/// The translation, if the block is for such a trait.
pub fn expand(block: &syn::ItemImpl, errors: &mut Errors) -> Option<TokenStream> {
    let path = &block.trait_.as_ref()?.0;
    let last = path.segments.last()?;
    let name = last.ident.to_string();
    let (operation, assigns) = name.strip_suffix("Assign").map_or((name.as_str(), false), |name| (name, true));
    let (module, builtin) = match operation {
        "Add" | "Sub" | "Mul" | "Div" | "Rem" | "Neg" => (quote!(ops), format_ident!("{}", operation.to_lowercase())),
        "From" => (quote!(convert), format_ident!("convert")),
        _ => return None,
    };
    let (mut function, mut output) = (None, None);
    for item in &block.items {
        match item {
            syn::ImplItem::Fn(it) => function = Some(it),
            syn::ImplItem::Type(it) => output = Some(&it.ty),
            _ => {}
        }
    }
    // rustc reports what is missing.
    let Some(function) = function else {
        return Some(TokenStream::new());
    };
    let owner = Owner { generics: &block.generics, is_inherent: false, assigns };
    let body =
        Method { owner, attrs: &[], signature: &function.sig, body: Some(&function.block) }.translated_body(errors);
    let mut signature = function.sig.clone();
    if let Some(syn::FnArg::Receiver(receiver)) = signature.inputs.first_mut().filter(|_| assigns) {
        receiver.kind = syn::ReceiverKind::Value;
        signature.output = syn::parse_quote!(-> Self);
    }
    let signature = Signature::new(&signature, false).named(&format_ident!("enter"));

    let (real, private) = (scalar(), quote!(::ceed_dsl::__private));
    let own = plain_type(&block.self_ty, errors);
    let output = output.map_or(own.clone(), |ty| without_self(plain_type(ty, errors), &own));
    let other = match &last.arguments {
        syn::PathArguments::AngleBracketed(generics) => generics.args.first(),
        _ => None,
    };
    let other = match other {
        Some(syn::GenericArgument::Type(ty)) => Some(without_self(plain_type(ty, errors), &own)),
        _ => None,
    };
    let [left, right, shared, program] = ["left", "right", "shared", "program"].map(hidden);
    let (operands, names) = match operation {
        "Neg" => (vec![own.clone()], vec![&left]),
        _ => (vec![own.clone(), other.unwrap_or(own.clone())], vec![&left, &right]),
    };
    // The first operand of a conversion only names the type.
    let passed = &names[usize::from(operation == "From")..];
    let plain: Vec<_> = passed.iter().map(|_| quote!(#private::Gate::<0>.probe())).collect();
    let builtin = quote!(#private::builtin::#builtin);
    let builtin = if assigns { quote!(#private::Assigning<#builtin>) } else { builtin };

    let (declared, generic_names) = (generics::declared(&block.generics), generics::names(&block.generics));
    let (others, types) = (generics::others(&block.generics), block.generics.type_params().map(|ty| &ty.ident));
    let (quiet, inline, enter) = (quiet(), enter::inline(), quote!(<#own as __Enter<#generic_names>>::enter::<#real>));
    let lifted = quote!((#(#private::Lifted<#operands, #real>,)*));
    let (standard, method, written) = (format_ident!("{name}"), &function.sig.ident, &block.self_ty);
    let (impl_generics, _, clause) = block.generics.split_for_impl();
    let arguments = &last.arguments;
    let is_standard = quote_spanned! {path.span()=>
        #private::same_function(<Self as ::core::#module::#standard #arguments>::#method, <Self as #path>::#method);
    };
    Some(quote! {
        #quiet
        const _: () = {
            trait __IsStandard { fn confirm(); }
            impl #impl_generics __IsStandard for #written #clause { fn confirm() { #is_standard } }

            trait __Enter<#declared>: ::ceed_dsl::QValue where #others {
                type Output: ::ceed_dsl::QValue;
                #signature;
            }

            impl<#declared> __Enter<#generic_names> for #own where #others {
                type Output = #output;
                #inline #signature #body
            }

            // It names the plain types, so that the `impl` is no more public than they are.
            pub struct __Overload<#declared #real, __Types>(::core::marker::PhantomData<(#(#types,)* #real, __Types)>);

            impl<#declared #real: #private::Real> #private::Overload<#lifted, __Overload<#generic_names #real, (#(#operands,)* #output)>> for #builtin
            where #others
            {
                type Output = #private::Lifted<#output, #real>;

                #[inline(always)]
                fn apply(#shared: #private::Shared, (#(#names,)*): #lifted) -> Self::Output {
                    #enter((#(#plain,)*), #private::Entry::Run(#private::Context::within(#shared), (#(&#passed,)*)))
                }

                fn describe(#program: &mut #private::Program) {
                    #enter((#(#plain,)*), #private::Entry::Describe(#program));
                }
            }
        };
    })
}

/// The type with `own` for each `Self`.
fn without_self(ty: TokenStream, own: &TokenStream) -> TokenStream {
    let replaced = ty.into_iter().map(|token| match token {
        TokenTree::Ident(name) if name == "Self" => own.clone(),
        TokenTree::Group(group) => {
            TokenTree::from(Group::new(group.delimiter(), without_self(group.stream(), own))).into()
        }
        token => token.into(),
    });
    replaced.collect()
}
