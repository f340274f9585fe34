//! Assertions, panics and `matches!`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

use super::Lowering;
use super::expr::bare;
use crate::builtins as op;
use crate::ir::{Expr, Stmt};

impl Lowering<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let lowered = match name.as_str() {
            "matches" => call.parse_body_with(matches).map(|choice| self.match_expr(&choice, true)),
            "panic" | "unreachable" | "todo" | "unimplemented" => arguments(call)
                .map(|format| self.fail(message(&format, format!("`{name}!` was reached")), call.path.span())),
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                arguments(call).and_then(|arguments| self.assertion(&name, &arguments, call.path.span()))
            }
            _ => {
                let advice = match name.as_str() {
                    "vec" => "a GPU thread has no heap, so write an array",
                    "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                        "write the value to a `store` field, and examine it afterwards"
                    }
                    _ => "write the code out, or make it a `#[qfunction]` function",
                };
                return self.refuse(call, format!("an operator cannot call the macro `{name}!`; {advice}"));
            }
        };
        lowered.unwrap_or_else(|error| {
            self.errors.body_repeats_one = true;
            self.errors.push(error);
            Expr::Unit
        })
    }

    fn assertion(&mut self, name: &str, arguments: &[syn::Expr], span: Span) -> syn::Result<Expr> {
        let sign = [("_eq", quote!(==)), ("_ne", quote!(!=))].into_iter().find(|(ending, _)| name.ends_with(ending));
        let (condition, text, format) = match (sign, arguments) {
            (None, [condition, format @ ..]) => (condition.clone(), condition.to_token_stream().to_string(), format),
            (Some((_, sign)), [left, right, format @ ..]) => {
                let text = format!("{} {sign} {}", left.to_token_stream(), right.to_token_stream());
                let sign: TokenStream = sign
                    .into_iter()
                    .map(|mut token| {
                        token.set_span(span);
                        token
                    })
                    .collect();
                (syn::parse_quote_spanned!(span=> (#left) #sign (#right)), text, format)
            }
            _ => return Err(syn::Error::new(span, format!("`{name}!` has too few arguments"))),
        };
        let check = self.piece(|this| {
            let holds = this.value(&condition);
            let failure = this.piece(|this| this.fail(message(format, format!("assertion failed: {text}")), span));
            let statement = Stmt::If(this.apply(op::NOT, vec![holds], &condition), failure.block, Vec::new());
            this.block.push(statement);
            Expr::Unit
        });
        if name.starts_with("debug_") {
            let is_on =
                syn::parse_quote!(::ceed_dsl::__private::Build::<{ ::core::cfg!(debug_assertions) }>::DEBUG_ASSERTIONS);
            let statement = Stmt::If(self.constant(&is_on), check.block, Vec::new());
            self.block.push(statement);
        } else {
            self.block.extend(check.block);
        }
        Ok(Expr::Unit)
    }

    pub(super) fn fail(&mut self, message: String, span: Span) -> Expr {
        self.function.assertions.push((message, span));
        self.block.push(Stmt::Fail(self.function.assertions.len() - 1));
        self.never()
    }
}

fn arguments(call: &syn::Macro) -> syn::Result<Vec<syn::Expr>> {
    Ok(call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated)?.into_iter().collect())
}

/// The format string as it is written. A kernel formats nothing.
fn message(format: &[syn::Expr], otherwise: String) -> String {
    match format.first().map(bare) {
        Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => text.value(),
        Some(other) => other.to_token_stream().to_string(),
        None => otherwise,
    }
}

/// The `match` that `matches!` stands for.
fn matches(input: ParseStream) -> syn::Result<syn::ExprMatch> {
    let subject: syn::Expr = input.parse()?;
    input.parse::<syn::Token![,]>()?;
    let mut pattern: Vec<_> = input.parse::<TokenStream>()?.into_iter().collect();
    pattern.pop_if(|last| matches!(last, TokenTree::Punct(sign) if sign.as_char() == ','));
    syn::parse2(quote!(match (#subject) { #(#pattern)* => true, _ => false }))
}
