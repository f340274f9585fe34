//! Operators and methods of which only rustc knows whether they are the language's or a user's.

use std::marker::PhantomData;

use super::builtin::Builtin;
use super::{Entry, Local, Program, Real, Shared};

/// An operator on these operands. `Source` is `()` for the language's own, and else a type of the `impl` block's.
#[diagnostic::on_unimplemented(
    message = "the operator language does not have this operator for these types",
    label = "if it is your own, put `#[qfunction]` on its `impl` block",
    note = "on a type parameter, call a method of a `#[qfunction]` trait"
)]
pub trait Overload<Operands, Source> {
    /// The result.
    type Output;

    /// Computes the result.
    fn apply(shared: Shared, operands: Operands) -> Self::Output;
    /// Adds the user's function to the program, if it is one.
    fn describe(program: &mut Program);
}

/// The form of an operator that assigns, such as `+=`. It gives the new value of its left side.
pub struct Assigning<B>(pub B);

impl<B: Builtin<Operands>, Operands> Builtin<Operands> for Assigning<B> {
    type Output = B::Output;

    #[inline(always)]
    fn apply(shared: Shared, operands: Operands) -> B::Output {
        B::apply(shared, operands)
    }
}

#[diagnostic::do_not_recommend]
impl<B: Builtin<Operands>, Operands> Overload<Operands, ()> for B {
    type Output = B::Output;

    #[inline(always)]
    fn apply(shared: Shared, operands: Operands) -> B::Output {
        <B as Builtin<Operands>>::apply(shared, operands)
    }

    fn describe(program: &mut Program) {
        program.native();
    }
}

/// An operator as a function like a helper's `enter`. A body names it once for each use, and so gets one error.
#[inline(always)]
pub fn operate<B: Overload<Operands, Source, Output: Local>, Operands, Source, S: Real>(
    entry: Entry<'_, S, (B, Operands)>,
) -> B::Output {
    match entry {
        Entry::Run(context, (_, operands)) => B::apply(context.shared, operands),
        Entry::Describe(program) => {
            B::describe(program);
            Local::BLANK
        }
    }
}

/// What adds an instance of [`operate`] to a program. Uses with the same types share it.
pub fn operator_describer<S, A, R>(operate: impl Fn(Entry<'_, S, A>) -> R) -> impl Fn(&mut Program) {
    move |program| _ = operate(Entry::Describe(program))
}

/// The builtin `B` as a function of the type `T`, which it takes a zero of first.
pub struct Making<B, T>(PhantomData<(B, T)>);

/// Arguments, as a translated function gets them, that the builtin `B` can take.
pub trait Native<B> {
    /// The result.
    type Output: Local;

    /// Computes the result.
    fn apply(self, shared: Shared) -> Self::Output;
}

macro_rules! natives {
    ($(($($A:ident $i:tt)*))*) => {$(
        impl<B: Builtin<($($A,)*), Output: Local>, $($A: Copy),*> Native<B> for ($(&$A,)*) {
            type Output = B::Output;

            #[inline(always)]
            fn apply(self, shared: Shared) -> B::Output {
                B::apply(shared, ($(*self.$i,)*))
            }
        }

        impl<B: Builtin<(T, $($A,)*)>, T: Local, $($A),*> Builtin<($($A,)*)> for Making<B, T> {
            type Output = B::Output;

            #[inline(always)]
            fn apply(shared: Shared, _operands: ($($A,)*)) -> B::Output {
                B::apply(shared, (T::BLANK, $(_operands.$i,)*))
            }
        }
    )*};
}

natives! { () (A0 0) (A0 0 A1 1) (A0 0 A1 1 A2 2) }

impl<S: Real, Arguments> Entry<'_, S, Arguments> {
    /// Does what a translated function would, for a builtin.
    #[inline(always)]
    pub fn native<B>(self) -> Arguments::Output
    where
        Arguments: Native<B>,
    {
        match self {
            Self::Run(context, arguments) => arguments.apply(context.shared),
            Self::Describe(program) => {
                program.native();
                Local::BLANK
            }
        }
    }
}

/// Implemented by no type. A method that nothing translates asks for it.
#[diagnostic::on_unimplemented(
    message = "an operator cannot call this method of `{Self}`",
    label = "the operator language does not have it",
    note = "if it is your own, put `#[qfunction]` on its `impl` block, and on its trait if it has one"
)]
pub trait HasMarkedMethod {}
