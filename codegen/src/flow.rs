//! How values flow through a function, which is all that decides whether it is linear.
//!
//! The macros write this as constant data. It is followed at run time, when the flows of helpers
//! from other crates are at hand too.

/// How a result depends on its operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algebra {
    /// Linear in all operands together.
    Sum,
    /// Linear in each operand.
    Product,
    /// Linear in the first operand only.
    Quotient,
    /// The second operand over the first, as in a linear solve.
    LeftQuotient,
    /// The part of the first operand that the second picks.
    Selection,
    /// The first operand, with the last in the place that the others pick.
    Update,
    /// `a * b + c`
    MulAdd,
    /// None of these.
    Nonlinear,
}

/// An expression.
pub enum Term {
    /// All zeros.
    Zero,
    /// Any other value that is fixed when the function is compiled.
    Fixed,
    /// One of the function's constants. It counts as zero if it is a variant with no fields.
    Constant(usize),
    /// A local. The parameters are the first.
    Local(usize),
    /// A tuple or an array.
    Parts(&'static [Term]),
    /// An array of one value.
    Repeat(&'static Term),
    /// A member, or an item at a literal index.
    Part(&'static Term, &'static str),
    /// An array and a computed index into it.
    Item(&'static [Term; 2]),
    /// An operator or a method, with its name.
    Apply(Algebra, &'static str, &'static [Term]),
    /// A condition and its two values.
    Select(&'static [Term; 3]),
    /// One of the function's calls, with its arguments.
    Call(usize, &'static [Term]),
    /// The same, unless the language has the operation itself. Then it is the first term, whose locals are the arguments.
    Overloaded(usize, &'static Term, &'static [Term]),
    /// `&mut place`, as an argument.
    Borrow(&'static Term),
}

/// A statement. Loops and blocks start with the label by which jumps name them.
pub enum Step {
    /// A place and its new value.
    Assign(Term, Term),
    /// A call made for its effects.
    Evaluate(Term),
    /// A condition and its two branches.
    If(Term, &'static [Step], &'static [Step]),
    /// Repeats until a `Break`.
    Loop(usize, &'static [Step]),
    /// Runs once, or until a `Break`.
    Block(usize, &'static [Step]),
    /// Leaves a loop or a block.
    Break(usize),
    /// Goes to the top of a loop.
    Continue(usize),
    /// Leaves the function.
    Return(Term),
}
