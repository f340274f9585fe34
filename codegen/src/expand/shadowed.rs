//! Refuses a call of a tensor's method if a trait of the user's has one of that name.
//!
//! Plain Rust would call the user's, since the language's stand behind `Deref`, and the operator the language's.

use std::cell::RefCell;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote_spanned};

use crate::ir::{Callee, Expr, Function, all_statements};

/// Each such method, its number of operands, and the tensors that have it.
///
/// `exp` and `sqrt` are left out, since a body that calls them on reals must still compile.
const BEHIND_DEREF: [(&str, usize, &[&str]); 12] = [
    ("normalize", 1, &["SVector", "SMatrix", "SymMatrix"]),
    ("column", 2, &["SMatrix", "SymMatrix"]),
    ("dev", 1, &["SMatrix", "SymMatrix"]),
    ("cofactor", 1, &["SMatrix", "SymMatrix"]),
    ("solve", 2, &["SMatrix", "SymMatrix"]),
    ("iter", 1, &["SVector"]),
    ("map", 2, &["SVector"]),
    ("skew", 1, &["SMatrix"]),
    ("eigen", 1, &["SymMatrix"]),
    ("eigenvalues", 1, &["SymMatrix"]),
    ("eigenvectors", 1, &["SymMatrix"]),
    ("log", 1, &["SymMatrix"]),
];

/// Items that compile only if no trait in scope hides a method that the function calls.
pub fn check_not_shadowed(function: &Function) -> TokenStream {
    let calls = RefCell::new(Vec::new());
    let note = |expr: &Expr| {
        if let Expr::Apply { builtin, span, .. } = expr {
            calls.borrow_mut().push((builtin.name.to_owned(), builtin.arity, *span));
        }
        if let Expr::Call(callee, arguments) = expr
            && let Callee::Method(name, _) = &function.callees[*callee]
            && name == "map"
        {
            calls.borrow_mut().push((name.to_string(), arguments.len(), name.span()));
        }
        false
    };
    let bodies = function.closures.iter().map(|closure| &closure.body).chain([&function.body]);
    for expr in bodies.flat_map(|body| all_statements(body)).flat_map(|statement| statement.expressions()) {
        expr.any(&note);
    }
    let (calls, mut checks) = (calls.into_inner(), TokenStream::new());
    for (name, arity, tensors) in BEHIND_DEREF {
        let Some(&(.., span)) = calls.iter().find(|call| (&*call.0, call.1) == (name, arity)) else {
            continue;
        };
        for tensor in tensors {
            let (tensor, name) = (format_ident!("{tensor}"), Ident::new(name, span));
            let argument = (arity > 1).then(|| quote_spanned!(span=> loop {}));
            checks.extend(quote_spanned! {span=>
                const _: fn() = || {
                    use ::ceed_dsl::__private::LastResort as _;
                    ::ceed_dsl::__private::is_last_resort(::ceed_dsl::#tensor::zeros().#name(#argument));
                };
            });
        }
    }
    checks
}
