//! The handles through which a translated body does everything.

use std::cell::Cell;
use std::marker::PhantomData;

use super::builtin::Builtin;
use super::describe::DescribeConstant;
use super::number::Integer;
use super::value::Indexed;
use super::{Local, Program, QValue, Real, Type};
use crate::qfunction::{FieldValue, fault};
use crate::tensor::LastEigen;

/// What a translated function is asked to do.
pub enum Entry<'a, S, Arguments> {
    /// Compute its result.
    Run(Context<'a, S>, Arguments),
    /// Add itself to a program.
    Describe(&'a mut Program),
}

impl<'a, S, Arguments> Entry<'a, S, Arguments> {
    /// [`Self::Describe`], with the types that a run would have.
    pub fn describe(_: Probe<S>, program: &'a mut Program, _: Arguments) -> Self {
        Self::Describe(program)
    }

    /// The scalar, which a closure has no name for.
    #[inline(always)]
    pub fn scalar(&self) -> Probe<S> {
        Probe(PhantomData)
    }
}

/// What all the steps of one evaluation share, whatever their scalar.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub(super) fault: &'a Cell<u32>,
    /// Only a gradient has one.
    pub(super) last_eigen: Option<&'a LastEigen>,
}

impl Shared<'_> {
    /// Raises these bits of the fault word, if the condition holds.
    #[inline(always)]
    pub(super) fn raise_if(self, condition: bool, bits: u32) {
        self.fault.set(self.fault.get() | if condition { bits } else { 0 });
    }
}

/// The scalar type and the fault word of one evaluation.
#[derive(Clone, Copy)]
pub struct Context<'a, S> {
    pub(super) shared: Shared<'a>,
    scalar: PhantomData<S>,
}

impl<'a, S: Real> Context<'a, S> {
    /// An evaluation that reports to `fault`.
    #[inline(always)]
    pub fn new(fault: &'a Cell<u32>) -> Self {
        Self::within(Shared { fault, last_eigen: None })
    }

    /// A part of an evaluation.
    #[inline(always)]
    pub fn within(shared: Shared<'a>) -> Self {
        Self { shared, scalar: PhantomData }
    }

    /// Whether there has been a fault. Loops then end, as their conditions may never.
    #[inline(always)]
    pub fn has_fault(self) -> bool {
        self.shared.fault.get() != 0
    }

    /// A real literal.
    #[inline(always)]
    pub fn real(self, value: f64) -> S {
        S::constant(value)
    }

    /// An operator or a method.
    #[inline(always)]
    pub fn apply<B: Builtin<Operands>, Operands>(self, _: B, operands: Operands) -> B::Output {
        B::apply(self.shared, operands)
    }

    /// `index`, or 0 with a fault raised if it is past the end of a `T`.
    #[inline(always)]
    fn checked<T: Indexed>(self, index: usize) -> usize {
        const { assert!(T::LEN > 0, "an operator's arrays and tensors cannot be empty") };
        if index < T::LEN {
            index
        } else {
            self.shared.raise_if(true, fault::INDEX);
            0
        }
    }
}

/// Keeps rustc from reporting a user's mistake a second time, in the translated body.
///
/// `CHECKED` is computed by a function that holds the body as it was written. If that has an
/// error, this type is erroneous, and rustc stays silent about all that is derived from it.
#[derive(Clone, Copy, Default)]
pub struct Gate<const CHECKED: usize>;

/// `T`, unless `CHECKED` is erroneous as for a [`Gate`].
pub type Checked<const CHECKED: usize, T> = <Gate<CHECKED> as Pass<T>>::Same;

/// What [`Checked`] is made of.
pub trait Pass<T> {
    /// `T`
    type Same;
}

impl<const CHECKED: usize, T> Pass<T> for Gate<CHECKED> {
    type Same = T;
}

impl<const CHECKED: usize> Gate<CHECKED> {
    /// The gate.
    #[inline(always)]
    pub fn new() -> Self {
        Self
    }

    /// The value itself.
    #[inline(always)]
    pub fn pass<T>(self, value: T) -> T {
        value
    }

    /// A probe for a type that is still to be inferred.
    #[inline(always)]
    pub fn probe<T>(self) -> Probe<T> {
        Probe(PhantomData)
    }

    /// A probe for the type that `T` has in the body. Inference goes from either to the other.
    #[inline(always)]
    pub fn probe_of<T: QValue<Lifted<S> = L>, S: Real, L: Local<Plain = T>>(
        self,
        _: Probe<S>,
        _: PhantomData<T>,
    ) -> Probe<L> {
        Probe(PhantomData)
    }

    /// A `const` item, as the body sees it.
    #[inline(always)]
    pub fn constant<T: QValue<Lifted<S> = L>, S: Real, L: Local<Plain = T>>(self, _: Probe<S>, value: &T) -> L {
        value.lift::<S>()
    }

    /// A `const` item, as the HIP text needs it.
    pub fn describe_constant<T: QValue>(self, value: &T) -> &dyn DescribeConstant {
        value
    }
}

/// Ties places in a body to one type, and so learns what rustc inferred for them.
pub struct Probe<T>(PhantomData<T>);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

impl<T> Probe<T> {
    /// The probe for the type that the plain function has here.
    #[inline(always)]
    pub fn plain(self) -> Probe<T::Plain>
    where
        T: Local,
    {
        Probe(PhantomData)
    }

    /// Something for rustc to look a method up on.
    #[inline(always)]
    pub fn any_value(self) -> T
    where
        T: QValue,
    {
        T::lower::<f64>(&Local::BLANK)
    }

    /// The value, which now has this type.
    #[inline(always)]
    pub fn tie(self, value: T) -> T {
        value
    }

    /// The reference, whose target now has this type.
    #[inline(always)]
    pub fn tie_mut(self, place: &mut T) -> &mut T {
        place
    }

    /// `start..end`, which now has this type.
    #[inline(always)]
    pub fn range(self, start: T, end: T) -> std::ops::Range<T>
    where
        T: Integer,
    {
        start..end
    }

    /// An integer literal, which now has this type.
    #[inline(always)]
    pub fn integer(self, value: T) -> T
    where
        T: Integer,
    {
        value
    }

    /// The zero of this type.
    #[inline(always)]
    pub fn blank(self) -> T
    where
        T: Local,
    {
        T::BLANK
    }

    /// `&array[index]`
    #[inline(always)]
    pub fn at<'a, S: Real>(self, context: Context<S>, array: &'a T, index: usize) -> &'a T::Item
    where
        T: Indexed,
    {
        array.item(context.checked::<T>(index))
    }

    /// `&mut array[index]`
    #[inline(always)]
    pub fn at_mut<'a, S: Real>(self, context: Context<S>, array: &'a mut T, index: usize) -> &'a mut T::Item
    where
        T: Indexed,
    {
        array.item_mut(context.checked::<T>(index))
    }

    /// What names this type in C++.
    pub fn describer(self) -> fn(&mut Program) -> Type
    where
        T: Local,
    {
        T::describe
    }
}

/// Names a type as an expression does, where `SVector::…` may leave its sizes to inference.
pub trait TypeName {
    /// The type before the `::`.
    const CEED_DSL_TYPE: PhantomData<Self> = PhantomData;
}

impl<T> TypeName for T {}

/// The item that `#[qfunction]` gives the function's name among types.
#[diagnostic::on_unimplemented(
    message = "an operator can only call functions marked `#[qfunction]`",
    label = "put `#[qfunction]` on this function, so that it is compiled for the GPU too"
)]
pub trait Helper {}

/// Compiles only for a helper.
pub const fn is_helper<H: Helper>() -> usize {
    0
}

/// Compiles only for a type that a body can hold.
pub const fn is_value<T: QValue>() {}

/// Compiles only for a type that a field can be evaluated as.
pub const fn is_field<T: FieldValue>() {}

/// What a called name means among types when its function is no `#[qfunction]`.
pub struct PlainFunction;

impl PlainFunction {
    /// As for a helper. Being empty, it leads to no second error.
    pub const ASSIGNS: &[bool] = &[];
    /// As for a helper.
    pub const RECURSION_IS_NOT_POSSIBLE_IN_A_KERNEL: () = ();
}

/// Whether a helper with this `ASSIGNS` assigns that argument on every path.
///
/// A call with too many arguments is rustc's to report.
pub const fn assigns(helper: &[bool], argument: usize) -> bool {
    argument >= helper.len() || helper[argument]
}

/// Compiles only if both name one function.
pub fn same_function<F>(_: F, _: F) {}

/// The value of the last of several variables with one spelling.
pub struct Innermost;

/// Implemented by [`Innermost`] alone.
#[diagnostic::on_unimplemented(
    message = "a `macro_rules` macro has declared another variable with this name",
    label = "an operator tells variables apart by their spelling; rename one of them"
)]
pub trait IsInnermost {}

impl IsInnermost for Innermost {}

/// Compiles only if a name means the variable that its spelling suggests.
#[inline(always)]
pub fn is_innermost(_: impl IsInnermost) {}
