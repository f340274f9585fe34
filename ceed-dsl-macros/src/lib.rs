//! The procedural macros of `ceed-dsl`. Use them through that crate.

use ceed_dsl_codegen::expand;
use proc_macro::TokenStream;

/// The function stays callable, and a struct named after it in camel case gets a member for each
/// restriction, basis, data field, store and `#[param]`. That struct's `build` makes the operator.
#[proc_macro_attribute]
pub fn operator(header: TokenStream, item: TokenStream) -> TokenStream {
    expand::operator(header.into(), item.into()).into()
}

/// Makes a function callable from operators and from other such functions, in any crate.
///
/// On an `impl` block or a trait, it does that for each function in it. A trait needs it on each of its `impl` blocks too.
#[proc_macro_attribute]
pub fn qfunction(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::qfunction(options.into(), item.into()).into()
}

/// Lets a `Copy` struct or enum be a `#[param]`, a constant or a local of an operator.
#[proc_macro_derive(QValue)]
pub fn derive_qvalue(item: TokenStream) -> TokenStream {
    expand::derive_qvalue(item.into()).into()
}
