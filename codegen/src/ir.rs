//! The checked form of a function, from which both HIP and Rust are emitted.
//!
//! Expressions change nothing but the fault word, so their order of evaluation does not matter.
//! All else is a statement. Patterns and shared references are gone, and every local has a number.

use proc_macro2::{Span, TokenStream};

use crate::builtins::Builtin;
use crate::template::Bound;

/// A place in [`Function::locals`].
pub type LocalId = usize;
/// A place in [`Function::probes`].
pub type ProbeId = usize;
/// Names a loop or a labelled block.
pub type Label = usize;

#[derive(Default)]
pub struct Function {
    /// The parameters are the first locals, and have the first probes.
    pub parameter_count: usize,
    /// None if the function declares no result.
    pub result: Option<ProbeId>,
    pub locals: Vec<Local>,
    pub probes: Vec<Probe>,
    pub constants: Vec<syn::ExprPath>,
    /// One for each call, as each may infer other const generics.
    pub callees: Vec<syn::Path>,
    /// Paths that were taken for `std::array::from_fn`, for rustc to confirm.
    pub array_builders: Vec<syn::Path>,
    /// Paths that were taken for `ceed_dsl::detach` and its like, for rustc to confirm.
    pub steerers: Vec<syn::Path>,
    /// Names in patterns that were taken for bindings, for rustc to confirm.
    pub bindings: Vec<syn::Ident>,
    /// Uses of a shadowed name, each with its visible declarations, for rustc to confirm that the last is meant.
    pub shadowed: Vec<(syn::Ident, Vec<syn::Ident>)>,
    /// The body's own `const` and `use` items.
    pub items: Vec<syn::Item>,
    pub body: Vec<Stmt>,
}

pub struct Local {
    /// None for a temporary.
    pub name: Option<String>,
    pub probe: ProbeId,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// Set where it is declared.
    Constant,
    /// Set later, but fixed before it is read.
    Deferred,
    Mutable,
    /// A `&mut`. In expressions it stands for its target.
    Reference,
}

/// A type that rustc is asked about.
#[derive(Clone)]
pub enum Probe {
    Inferred,
    /// Written as a type, and already generic over the scalar.
    Type(TokenStream),
    /// Written as the start of an expression's path, which may leave out generics.
    Path(TokenStream),
}

#[derive(Clone)]
pub enum Expr {
    Unit,
    Bool(bool),
    Real(f64),
    Integer(ProbeId, i128, Span),
    /// All zeros.
    Blank(ProbeId),
    Local(LocalId),
    Constant(usize),
    Tuple(ProbeId, Vec<Expr>),
    Array(ProbeId, Vec<Expr>),
    Member(Box<Expr>, syn::Member),
    Index {
        /// The type of the array.
        probe: ProbeId,
        array: Box<Expr>,
        index: Box<Expr>,
        span: Span,
    },
    /// The value, which guides inference by having this type.
    Typed(ProbeId, Box<Expr>),
    Apply {
        builtin: Builtin,
        /// The type of the first operand, or of the result, where the spelling depends on it.
        probe: Option<ProbeId>,
        operands: Vec<Expr>,
        span: Span,
    },
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// A condition and its two values.
    Select(Box<[Expr; 3]>),
    /// A call that takes a `&mut` is only ever the whole value of a statement.
    Call(usize, Vec<Expr>),
    /// `&mut place`, as an argument.
    Borrow(Box<Expr>),
}

pub enum Stmt {
    Let(LocalId, Expr),
    /// Points a reference at a place.
    Alias(LocalId, Expr),
    Assign(Expr, Expr),
    Evaluate(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// Counts up over a range that the body cannot change.
    For {
        label: Label,
        counter: LocalId,
        range: [Expr; 2],
        /// What the counter stays below. A loop with no such bound ends at a fault.
        bound: Bound,
        body: Vec<Stmt>,
    },
    /// Repeats while the condition, if any, holds and there is no fault.
    Loop(Label, Option<Expr>, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    Break(Label),
    Continue(Label),
    Return(Expr, Span),
}

impl Expr {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Tuple(_, parts) | Self::Array(_, parts) | Self::Call(_, parts) => parts.iter().collect(),
            Self::Apply { operands, .. } => operands.iter().collect(),
            Self::Member(inner, _) | Self::Typed(_, inner) | Self::Borrow(inner) => vec![inner],
            Self::Index { array, index, .. } => vec![array, index],
            Self::And(pair) | Self::Or(pair) => pair.iter().collect(),
            Self::Select(parts) => parts.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether `test` holds for this expression or one inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The local that this is, or is a part of.
    pub fn root(&self) -> Option<LocalId> {
        match self {
            Self::Local(local) => Some(*local),
            Self::Member(whole, _) | Self::Index { array: whole, .. } => whole.root(),
            _ => None,
        }
    }

    /// Whether an index anywhere inside reads `local`.
    pub fn indexes_by(&self, local: LocalId) -> bool {
        let reads = |part: &Self| matches!(part, Self::Local(read) if *read == local);
        self.any(&|part| matches!(part, Self::Index { index, .. } if index.any(&reads)))
    }
}

impl Stmt {
    /// The expressions outside its blocks.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, e) | Self::Alias(_, e) | Self::Evaluate(e) | Self::If(e, ..) | Self::Return(e, _) => vec![e],
            Self::Assign(place, value) => vec![place, value],
            Self::For { range, .. } => range.iter().collect(),
            Self::Loop(_, condition, _) => condition.iter().collect(),
            Self::Block(..) | Self::Break(_) | Self::Continue(_) => Vec::new(),
        }
    }

    /// Whether this statement, apart from its blocks, may change `local`.
    pub fn writes(&self, local: LocalId) -> bool {
        let borrows = |e: &Expr| matches!(e, Expr::Borrow(place) if place.root() == Some(local));
        match self {
            Self::Assign(place, _) | Self::Alias(_, place) if place.root() == Some(local) => true,
            _ => self.expressions().into_iter().any(|e| e.any(&borrows)),
        }
    }
}

/// Whether `test` holds for a statement at any depth.
pub fn any_statement(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|statement| {
        test(statement)
            || match statement {
                Stmt::If(_, yes, no) => any_statement(yes, test) || any_statement(no, test),
                Stmt::For { body, .. } | Stmt::Loop(_, _, body) | Stmt::Block(_, body) => any_statement(body, test),
                _ => false,
            }
    })
}

pub fn breaks_to(block: &[Stmt], label: Label) -> bool {
    any_statement(block, &|s| matches!(s, Stmt::Break(target) if *target == label))
}

/// Whether, faults aside, control never reaches the end of the block.
pub fn diverges(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::Break(_) | Stmt::Continue(_) | Stmt::Return(..) => true,
        Stmt::If(_, yes, no) => diverges(yes) && diverges(no),
        Stmt::Loop(label, None, body) => !breaks_to(body, *label),
        Stmt::Block(label, body) => diverges(body) && !breaks_to(body, *label),
        _ => false,
    })
}
