//! `#[qfunction]` on an `impl` block or a trait. Each function gets a hidden twin beside it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse_quote;

use super::{body_scope, inherent, open_gate, overload, plain, quiet};
use crate::check::header::text;
use crate::emit::enter::{self, Signature, function_twin, method_twin};
use crate::emit::rust::hidden;
use crate::emit::{generics, names};
use crate::errors::Errors;
use crate::lower::{Owner, RESERVED_METHODS, builtin_method, lower_in, scalar};

/// Traits of the standard library whose functions an operator has no way to call.
const FOREIGN_TRAITS: &str = "Clone Copy Debug Default Deref DerefMut Display Drop Eq Index IndexMut IntoIterator \
                              Iterator Not Ord PartialEq PartialOrd Product Sum";

/// The expansion, if the item is an `impl` block or a trait.
pub fn expand(options: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    // Functions are far more common, and are parsed only once.
    let mut words = item.clone().into_iter().map(|token| token.to_string());
    words.find(|word| ["fn", "impl", "trait"].contains(&word.as_str())).filter(|word| word != "fn")?;
    let mut errors = Errors::default();
    // The library's own traits stand for the standard library's methods, and so are meant to be hidden.
    let is_checked = options.to_string() != "__hidden";
    if is_checked && !options.is_empty() {
        errors.at(options, "`#[qfunction]` takes no arguments here; a `derivative` goes on a free function");
    }
    let expansion = match syn::parse2(item.clone()).ok()? {
        syn::Item::Impl(block) => impl_block(block, is_checked, &mut errors),
        syn::Item::Trait(definition) => {
            let checker = is_checked.then(|| inherent::checker(&definition));
            trait_definition(definition, &mut errors).into_iter().chain(checker.unwrap_or_default()).collect()
        }
        _ => return None,
    };
    let errors = errors.into_vec().into_iter().map(syn::Error::into_compile_error);
    Some(quote!(#(#errors)* #expansion))
}

/// A function of an `impl` block or a trait.
pub(super) struct Method<'a> {
    pub owner: Owner<'a>,
    pub attrs: &'a [syn::Attribute],
    pub signature: &'a syn::Signature,
    pub body: Option<&'a syn::Block>,
}

impl Method<'_> {
    /// The translated block, or `;` if a trait leaves it out.
    pub(super) fn translated_body(&self, errors: &mut Errors) -> TokenStream {
        let (signature, earlier) = (self.signature, errors.count());
        let block = self.body.map_or(quote!({}), ToTokens::to_token_stream);
        let source = match syn::parse2(quote!(#signature #block)) {
            Ok(source) => source,
            Err(error) => return error.into_compile_error(),
        };
        let function = lower_in(Some(self.owner), &source, errors);
        match self.body {
            None => quote!(;),
            Some(_) if errors.count() > earlier => quote!({ ::core::unreachable!() }),
            Some(_) => {
                let (gate, body) = (open_gate(), enter::helper_body(&function, &names::legal(&text(&signature.ident))));
                body_scope(&function, quote!(#gate #body))
            }
        }
    }

    /// What every hidden item of this function has.
    fn attributes(&self) -> TokenStream {
        let (conditions, quiet) = (self.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")), quiet());
        quote!(#(#conditions)* #[doc(hidden)] #quiet)
    }

    fn twin(&self, visibility: &syn::Visibility, errors: &mut Errors) -> TokenStream {
        let signature = Signature::new(self.signature, false)
            .named(&function_twin(&self.signature.ident, self.signature.inputs.len()));
        let (attributes, inline, body) =
            (self.attributes(), self.body.map(|_| enter::inline()), self.translated_body(errors));
        quote!(#attributes #inline #visibility #signature #body)
    }

    /// The twin that is called with a `.`, if this has a receiver.
    fn forwarder(&self, visibility: &syn::Visibility, errors: &mut Errors) -> Option<TokenStream> {
        let (name, arity) = (&self.signature.ident, self.signature.inputs.len());
        let receiver = match self.signature.receiver()?.kind {
            syn::ReceiverKind::Reference(_, _, Some(_)) if builtin_method(name, arity).is_some() => {
                errors.at(
                    name,
                    format!("the language's own `{name}` changes nothing, so this cannot take `&mut self`; rename it"),
                );
                quote!(&self)
            }
            // `&mut self` is tried last, and is left to what a caller falls back on.
            syn::ReceiverKind::Reference(..) => quote!(&self),
            _ => quote!(self),
        };
        if RESERVED_METHODS.iter().any(|&(reserved, operands)| name == reserved && operands == arity) {
            errors.at(name, format!("in an operator, `{name}` always means the language's own; rename this"));
        }
        let Signature { generics, plain, entry, rest } = Signature::new(self.signature, false);
        let (attributes, own, twin) = (self.attributes(), method_twin(name, arity), function_twin(name, arity));
        let (names, real, arguments) =
            (generics::names(&self.signature.generics), scalar(), ["plain", "entry"].map(hidden));
        Some(quote! {
            #attributes
            #[inline(always)]
            #visibility fn #own<#generics>(#receiver, #plain, #entry) #rest {
                Self::#twin::<#names #real>(#(#arguments),*)
            }
        })
    }
}

/// An operator can hold only a `QValue`.
fn require_values(generics: &mut syn::Generics) {
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(::ceed_dsl::QValue)));
}

fn impl_block(mut block: syn::ItemImpl, is_checked: bool, errors: &mut Errors) -> TokenStream {
    let trait_name = block.trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|last| last.ident.clone());
    if let Some(overload) = overload::expand(&block, errors) {
        return plain(&block).into_iter().chain(overload).collect();
    }
    if let Some(name) = trait_name.as_ref().filter(|&name| FOREIGN_TRAITS.split(' ').any(|foreign| name == foreign)) {
        let advice = if name == "Default" { "`default()` works without the attribute" } else { "write a method" };
        errors.at(name, format!("an operator cannot call the functions of `{name}`; {advice}"));
        return plain(&block);
    }
    let owner = Owner { generics: &block.generics, is_inherent: trait_name.is_none(), assigns: false };
    let (mut twins, mut checks) = (TokenStream::new(), TokenStream::new());
    for item in &block.items {
        match item {
            syn::ImplItem::Fn(function) => {
                let method =
                    Method { owner, attrs: &function.attrs, signature: &function.sig, body: Some(&function.block) };
                twins.extend(method.twin(&function.vis, errors));
                twins.extend(owner.is_inherent.then(|| method.forwarder(&function.vis, errors)).flatten());
            }
            syn::ImplItem::Macro(call) => errors.at(call, MACRO_ITEM),
            _ => {}
        }
    }
    let original = plain(&block);
    require_values(&mut block.generics);
    let (generics, _, clause) = block.generics.split_for_impl();
    let (ty, quiet) = (&block.self_ty, quiet());
    if trait_name.is_none() {
        return quote!(#original #quiet impl #generics #ty #clause { #twins });
    }
    // On the language's own types, a call with such a name is translated without asking rustc.
    for item in &block.items {
        if let syn::ImplItem::Fn(syn::ImplItemFn { sig, .. }) = item
            && crate::lower::is_native_type(ty)
            && builtin_method(&sig.ident, sig.inputs.len()).is_some()
        {
            let message = format!("on this type, an operator takes `{}` for the language's own; rename it", sig.ident);
            checks.extend(syn::Error::new_spanned(&sig.ident, message).into_compile_error());
        }
    }
    if let Some((marked, _)) = block.trait_.as_ref().filter(|_| is_checked && checks.is_empty()) {
        checks = inherent::check(&block, marked);
    }
    let mark = mark();
    block.items.push(syn::ImplItem::Verbatim(quote!(#mark = (); #twins)));
    plain(&block).into_iter().chain(checks).collect()
}

/// An item that only a marked `impl` block has. Another might override a default, which operators would go on calling.
fn mark() -> TokenStream {
    quote!(#[doc(hidden)] const THIS_IMPL_NEEDS_THE_ATTRIBUTE_QFUNCTION: ())
}

const MACRO_ITEM: &str = "`#[qfunction]` cannot see what this macro writes; put the attribute inside the macro";

fn trait_definition(mut definition: syn::ItemTrait, errors: &mut Errors) -> TokenStream {
    let owner = Owner { generics: &definition.generics, is_inherent: false, assigns: false };
    let mut twins = TokenStream::new();
    for item in &mut definition.items {
        match item {
            syn::TraitItem::Fn(function) => {
                let method =
                    Method { owner, attrs: &function.attrs, signature: &function.sig, body: function.default.as_ref() };
                twins.extend(method.twin(&syn::Visibility::Inherited, errors));
                twins.extend(method.forwarder(&syn::Visibility::Inherited, errors));
            }
            syn::TraitItem::Type(ty) => {
                ty.colon_token.get_or_insert_default();
                ty.bounds.push(parse_quote!(::ceed_dsl::QValue));
            }
            syn::TraitItem::Macro(call) => errors.at(call, MACRO_ITEM),
            _ => {}
        }
    }
    require_values(&mut definition.generics);
    definition.supertraits.push(parse_quote!(::ceed_dsl::QValue));
    let mark = mark();
    definition.items.push(syn::TraitItem::Verbatim(quote!(#mark; #twins)));
    plain(&definition)
}
