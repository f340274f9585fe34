//! The operators, methods and conversions of the language.
//!
//! `ceed_dsl`'s `language::builtin` gives each name its types and its meaning on the CPU, and the
//! templates define it for the GPU.

use crate::flow::Algebra;

/// An operator, a method or a conversion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Builtin {
    pub name: &'static str,
    /// The number of operands, with the receiver.
    pub arity: usize,
    pub spelling: Spelling,
    pub algebra: Algebra,
}

/// How a builtin is written in HIP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    /// `a + b`
    Infix(&'static str),
    /// `-a`
    Negate,
    /// `!a`, or `~a` for an integer.
    Not,
    /// `a / b`, or a call for integers.
    Divide,
    /// `Name(a, b)`
    Call,
    /// `Name(fault, a, b)`
    Faulting,
    /// `Name(a)`, or `Name(fault, a)` for a `SymMatrix`.
    Spectral,
    /// `Len(a)`, which can bound a loop.
    Length,
    /// `Name<T>(b)`, where the first operand only names the type `T`.
    Make(&'static str),
    /// `{Sin(a), Cos(a)}`
    SinCos,
}

use Algebra::{LeftQuotient, MulAdd, Nonlinear, Product, Quotient, Selection, Sum, Update};
use Spelling::{Call, Divide, Faulting, Infix, Length, Make, Negate, Not, SinCos, Spectral};

const fn builtin(name: &'static str, arity: usize, spelling: Spelling, algebra: Algebra) -> Builtin {
    Builtin { name, arity, spelling, algebra }
}

pub const ADD: Builtin = builtin("add", 2, Infix("+"), Sum);
pub const SUB: Builtin = builtin("sub", 2, Infix("-"), Sum);
pub const MUL: Builtin = builtin("mul", 2, Infix("*"), Product);
pub const DIV: Builtin = builtin("div", 2, Divide, Quotient);
pub const REM: Builtin = builtin("rem", 2, Faulting, Nonlinear);
pub const NEG: Builtin = builtin("neg", 1, Negate, Sum);
pub const NOT: Builtin = builtin("not", 1, Not, Nonlinear);
pub const BIT_AND: Builtin = builtin("bit_and", 2, Call, Nonlinear);
pub const BIT_OR: Builtin = builtin("bit_or", 2, Call, Nonlinear);
pub const BIT_XOR: Builtin = builtin("bit_xor", 2, Call, Nonlinear);
pub const SHL: Builtin = builtin("shl", 2, Call, Nonlinear);
pub const SHR: Builtin = builtin("shr", 2, Call, Nonlinear);
pub const EQ: Builtin = builtin("eq", 2, Infix("=="), Nonlinear);
pub const NE: Builtin = builtin("ne", 2, Infix("!="), Nonlinear);
pub const LT: Builtin = builtin("lt", 2, Infix("<"), Nonlinear);
pub const LE: Builtin = builtin("le", 2, Infix("<="), Nonlinear);
pub const GT: Builtin = builtin("gt", 2, Infix(">"), Nonlinear);
pub const GE: Builtin = builtin("ge", 2, Infix(">="), Nonlinear);
pub const CAST: Builtin = builtin("cast", 2, Make("As"), Nonlinear);
pub const CONVERT: Builtin = builtin("convert", 2, Make("As"), Sum);
pub const NEW: Builtin = builtin("new", 2, Make("As"), Sum);
pub const ZEROS: Builtin = builtin("zeros", 1, Make("Zeros"), Sum);
pub const IDENTITY: Builtin = builtin("identity", 1, Make("Identity"), Nonlinear);
pub const REPEAT: Builtin = builtin("repeat", 2, Make("Repeat"), Sum);
pub const LEN: Builtin = builtin("len", 1, Length, Nonlinear);
/// Never evaluated. It has rustc confirm that `iter()` gives the items that an index does.
pub const ITER: Builtin = builtin("iter", 1, Call, Nonlinear);
pub const DISTANCE: Builtin = builtin("distance", 2, Call, Nonlinear);
pub const DISTANCE_INCLUSIVE: Builtin = builtin("distance_inclusive", 2, Call, Nonlinear);
pub const STRIDES: Builtin = builtin("strides", 2, Faulting, Nonlinear);
pub const ADVANCE: Builtin = builtin("advance", 2, Call, Nonlinear);

/// `s.set(r, c, x)`. It gives the changed matrix, which lowering assigns to the receiver.
pub const SET: Builtin = builtin("set", 4, Faulting, Update);

/// What `Type::name(…)` means with so many arguments. Its first operand names the type.
pub fn constructor(name: &str, num_args: usize) -> Option<Builtin> {
    Some(match (name, num_args) {
        ("from_diagonal", 1) => builtin("from_diagonal", 2, Make("FromDiagonal"), Sum),
        ("new", 2) => builtin("pair", 3, Make("Pair"), Sum),
        ("i", 0) => builtin("imaginary_unit", 1, Make("ImaginaryUnit"), Nonlinear),
        ("from_polar", 2) => builtin("from_polar", 3, Make("FromPolar"), Nonlinear),
        ("cis", 1) => builtin("cis", 2, Make("Cis"), Nonlinear),
        _ => return None,
    })
}

/// The free functions that steer differentiation. All but `detach` serve `derivative = …`.
pub fn steering(name: &str) -> Option<Builtin> {
    Some(match name {
        "detach" => builtin("detach", 1, Call, Sum),
        "__num_slots" => builtin("num_slots", 1, Call, Nonlinear),
        "__before" => builtin("before", 2, Call, Nonlinear),
        "__has_tangent" => builtin("has_tangent", 2, Call, Nonlinear),
        "__tangent_of" => builtin("tangent_of", 2, Call, Nonlinear),
        "__with_tangent" => builtin("with_tangent", 3, Call, Nonlinear),
        _ => return None,
    })
}

const UNARY_FUNCTIONS: &str = "cbrt recip exp2 exp_m1 ln ln_1p log2 log10 \
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh abs signum \
    floor ceil round round_ties_even trunc fract is_nan is_finite is_infinite \
    norm norm_squared det inverse normalize cofactor norm_sqr arg inv";
const BINARY_FUNCTIONS: &str = "powf powi hypot log atan2 copysign min max";
const LINEAR_FUNCTIONS: &str = "to_degrees to_radians transpose trace sym dev skew conj re im";
const PRODUCTS: &str = "dot cross outer ddot";

/// Every method, by the name that it has in Rust.
pub fn methods() -> impl Iterator<Item = (&'static str, Builtin)> {
    let family = |names: &'static str, arity, algebra| {
        (names.split_whitespace()).map(move |name| builtin(name, arity, Call, algebra))
    };
    let special = [
        builtin("mul_add", 3, Call, MulAdd),
        builtin("clamp", 3, Faulting, Nonlinear),
        builtin("rem_euclid", 2, Faulting, Nonlinear),
        builtin("sin_cos", 1, SinCos, Nonlinear),
        builtin("column", 2, Faulting, Selection),
        builtin("solve", 2, Call, LeftQuotient),
        builtin("sqrt", 1, Spectral, Nonlinear),
        builtin("exp", 1, Spectral, Nonlinear),
        builtin("log", 1, Faulting, Nonlinear),
        builtin("eigen", 1, Faulting, Nonlinear),
        builtin("eigenvalues", 1, Faulting, Nonlinear),
        builtin("eigenvectors", 1, Faulting, Nonlinear),
        SET,
        LEN,
    ];
    // Integer operators wrap anyway. These spellings also wrap in the plain function's debug build.
    let wrapping = [
        ("wrapping_add", ADD),
        ("wrapping_sub", SUB),
        ("wrapping_mul", MUL),
        ("wrapping_div", DIV),
        ("wrapping_rem", REM),
        ("wrapping_neg", NEG),
    ];
    family(UNARY_FUNCTIONS, 1, Nonlinear)
        .chain(family(BINARY_FUNCTIONS, 2, Nonlinear))
        .chain(family(LINEAR_FUNCTIONS, 1, Sum))
        .chain(family(PRODUCTS, 2, Product))
        .chain(special)
        .map(|builtin| (builtin.name, builtin))
        .chain(wrapping)
}
