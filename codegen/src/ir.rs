//! The checked form of a function, from which both HIP and Rust are emitted.
//!
//! Expressions change nothing but the fault word, so their order of evaluation does not matter.
//! All else is a statement. Patterns and shared references are gone, and every local has a number.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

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
    pub constants: Vec<Constant>,
    /// One for each call, as each may infer other generics.
    pub callees: Vec<Callee>,
    /// The closures that are handed to other functions. All others are written out where they are called.
    pub closures: Vec<Closure>,
    /// The message of each way to fail, and where it is.
    pub assertions: Vec<(String, Span)>,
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

/// A function of its own, whose locals, probes and callees are numbered with those around it.
pub struct Closure {
    pub parameters: Vec<LocalId>,
    /// A further parameter, which holds the variables that it uses from outside.
    pub captures: Option<LocalId>,
    pub result: ProbeId,
    pub body: Vec<Stmt>,
}

/// What the emitters write as one function: a [`Function`], or a [`Closure`] of it.
pub struct Routine<'a> {
    pub parameters: Vec<LocalId>,
    pub result: Option<ProbeId>,
    pub body: &'a [Stmt],
}

impl Function {
    pub fn routine(&self) -> Routine<'_> {
        Routine { parameters: (0..self.parameter_count).collect(), result: self.result, body: &self.body }
    }

    /// The calls that name a helper, with its path.
    pub fn helpers(&self) -> impl Iterator<Item = (usize, &syn::Path)> {
        self.callees.iter().enumerate().filter_map(|(i, callee)| match callee {
            Callee::Helper(path) => Some((i, path)),
            _ => None,
        })
    }
}

impl Closure {
    pub fn routine(&self) -> Routine<'_> {
        let parameters = self.parameters.iter().copied().chain(self.captures).collect();
        Routine { parameters, result: Some(self.result), body: &self.body }
    }
}

impl Routine<'_> {
    pub fn uses_constant(&self, constant: usize) -> bool {
        let is_it = |e: &Expr| matches!(e, Expr::Constant(used) if *used == constant);
        any_statement(self.body, &|s| s.expressions().into_iter().any(|e| e.any(&is_it)))
    }
}

/// A value that rustc computes, and that a kernel holds as text.
pub struct Constant {
    pub path: syn::ExprPath,
    pub kind: ConstantKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ConstantKind {
    /// A `const`, or a variant with no fields.
    Item,
    /// The same in a pattern, where only its variant is compared.
    Pattern,
    /// The result of calling the path, as in `State::default()`.
    Default(ProbeId),
}

/// What is called. rustc resolves each as it does in the plain function.
pub enum Callee {
    Helper(syn::Path),
    /// A method of the first argument.
    Method(syn::Ident, Option<syn::AngleBracketedGenericArguments>),
    /// `Type::name` or `Trait::name`.
    Associated(syn::ExprPath),
    /// A closure, which is the last argument.
    Parameter(Span),
    /// An operator. With `assigns` it is one such as `+=`, and gives the new value of its left side.
    Operator {
        assigns: bool,
    },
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
    /// A type of the translated body that names no real, such as `[_; 3]`.
    Type(TokenStream),
    /// A type as the plain function has it, less its shared references.
    Written(TokenStream),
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
    /// An [`Expr::Apply`], unless rustc finds that the operands' types have code of their own for it.
    Overloaded(usize, Box<Expr>),
    /// An operand that such code gets.
    Argument(Box<Expr>),
    /// What a pattern compares: the variant of an enum, or else the value itself.
    Variant(Box<Expr>),
    /// One of the function's closures, with the values that it captures.
    Closure(usize, Box<Expr>),
    /// What such a closure holds.
    Captures(Box<Expr>),
    /// One of the helpers, as a closure.
    Helper(usize),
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
    /// Raises the fault of an assertion. What follows still runs, but its results do not count.
    Fail(usize),
    /// Has rustc check an expression that is not evaluated.
    Confirm(Expr),
    /// Has rustc infer a type's parameters from the literal at this path, whose fields have these types.
    Literal(ProbeId, syn::Path, Vec<(syn::Member, ProbeId)>),
    /// Where rustc checks the body of a closure: after the call, which tells it the types of its parameters.
    Define(usize, LocalId),
}

impl Expr {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Tuple(_, parts) | Self::Array(_, parts) | Self::Call(_, parts) => parts.iter().collect(),
            Self::Apply { operands, .. } => operands.iter().collect(),
            Self::Member(inner, _) | Self::Typed(_, inner) | Self::Borrow(inner) => vec![inner],
            Self::Overloaded(_, inner) | Self::Argument(inner) | Self::Variant(inner) => vec![inner],
            Self::Closure(_, inner) | Self::Captures(inner) => vec![inner],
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

    /// The local that this place is in, and the members that lead to it, as far as the first index.
    pub fn members(&self) -> Option<(LocalId, Vec<syn::Member>)> {
        match self {
            Self::Local(local) => Some((*local, Vec::new())),
            Self::Index { array, .. } => array.members(),
            Self::Member(whole, member) => {
                let (root, mut members) = whole.members()?;
                members.extend((!whole.any(&|part| matches!(part, Self::Index { .. }))).then(|| member.clone()));
                Some((root, members))
            }
            _ => None,
        }
    }

    /// Whether the borrow checker takes the two places to share memory.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (Some((root, ours)), Some((other_root, theirs))) = (self.members(), other.members()) else {
            return false;
        };
        let name = |member: &syn::Member| member.to_token_stream().to_string().replace("r#", "");
        root == other_root && ours.iter().zip(&theirs).all(|(a, b)| name(a) == name(b))
    }

    /// The places that are handed to calls as `&mut`.
    pub fn borrowed(&self) -> Vec<&Self> {
        match self {
            Self::Borrow(place) => vec![place],
            _ => self.children().into_iter().flat_map(Self::borrowed).collect(),
        }
    }

    pub fn reads(&self, local: LocalId) -> bool {
        self.any(&|part| matches!(part, Self::Local(read) if *read == local))
    }

    /// Whether an index anywhere inside reads `local`.
    pub fn indexes_by(&self, local: LocalId) -> bool {
        self.any(&|part| matches!(part, Self::Index { index, .. } if index.reads(local)))
    }

    pub fn member(self, member: impl Into<syn::Member>) -> Self {
        Self::Member(Box::new(self), member.into())
    }
}

impl Stmt {
    /// The expressions outside its blocks.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, e) | Self::Alias(_, e) | Self::Evaluate(e) | Self::If(e, ..) | Self::Return(e, _) => vec![e],
            Self::Confirm(e) => vec![e],
            Self::Assign(place, value) => vec![place, value],
            Self::For { range, .. } => range.iter().collect(),
            Self::Loop(_, condition, _) => condition.iter().collect(),
            Self::Block(..)
            | Self::Break(_)
            | Self::Continue(_)
            | Self::Fail(_)
            | Self::Literal(..)
            | Self::Define(..) => Vec::new(),
        }
    }

    /// The places that this statement, apart from its blocks, may change.
    pub fn written(&self) -> Vec<&Expr> {
        let own = match self {
            Self::Assign(place, _) | Self::Alias(_, place) => Some(place),
            _ => None,
        };
        own.into_iter().chain(self.expressions().into_iter().flat_map(Expr::borrowed)).collect()
    }

    pub fn writes(&self, local: LocalId) -> bool {
        self.written().iter().any(|place| place.root() == Some(local))
    }
}

/// The statements at any depth, in the order of the text.
pub fn all_statements(block: &[Stmt]) -> Vec<&Stmt> {
    let mut all = Vec::new();
    for statement in block {
        all.push(statement);
        match statement {
            Stmt::If(_, yes, no) => all.extend([yes, no].into_iter().flat_map(|block| all_statements(block))),
            Stmt::For { body, .. } | Stmt::Loop(_, _, body) | Stmt::Block(_, body) => all.extend(all_statements(body)),
            _ => {}
        }
    }
    all
}

/// Whether `test` holds for a statement at any depth.
pub fn any_statement(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    all_statements(block).into_iter().any(test)
}

pub fn breaks_to(block: &[Stmt], label: Label) -> bool {
    any_statement(block, &|s| matches!(s, Stmt::Break(target) if *target == label))
}

/// Whether, faults aside, control never reaches the end of the block.
pub fn diverges(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::Break(_) | Stmt::Continue(_) | Stmt::Return(..) | Stmt::Fail(_) => true,
        Stmt::If(_, yes, no) => diverges(yes) && diverges(no),
        Stmt::Loop(label, None, body) => !breaks_to(body, *label),
        Stmt::Block(label, body) => diverges(body) && !breaks_to(body, *label),
        _ => false,
    })
}
