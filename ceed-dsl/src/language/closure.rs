//! Closures that a body hands to another function.
//!
//! The value of one is what it has captured. Its code is a Rust closure that captures nothing, and so is only a type.

use std::marker::PhantomData;

use super::{Context, Edit, Entry, Gate, Layout, Lifted, Local, Probe, Program, QValue, Real, Type};
use crate::qfunction::ParamBytes;

/// A type of a body whose scalar is `S`.
pub trait Over<S: Real>: Local<Plain: QValue<Lifted<S> = Self>> {}

impl<S: Real, L: Local<Plain: QValue<Lifted<S> = L>>> Over<S> for L {}

/// A plain type, a scalar, and the type that they give in a body. Inference goes from either end to the other.
pub trait Lifts {}

#[diagnostic::do_not_recommend]
impl<T: QValue<Lifted<S> = L>, S: Real, L: Local<Plain = T>> Lifts for (T, S, L) {}

/// What `Fn(A…) -> R` is in a body whose scalar is `S`. `MUT` has a bit for each parameter that is a `&mut`.
#[diagnostic::on_unimplemented(
    message = "an operator cannot call this as the closure that is asked for",
    label = "write a closure here, and give each `&mut` parameter its type, as in `|out: &mut f64|`",
    note = "a closure that a function was given cannot be differentiated there; take a value with a trait instead"
)]
pub trait Callable<S: Real, A: QValue, R: QValue, const MUT: u32>: Over<S> {
    /// Runs the closure, or describes it.
    fn call(entry: Entry<'_, S, (&mut Lifted<A, S>, &mut Self)>) -> Lifted<R, S>;
}

/// The captures `C` of the code `F`. `Signature` is the code's scalar, parameters and result.
pub struct Closure<F, C, Signature, const MUT: u32>(pub C, PhantomData<fn() -> (F, Signature)>);

/// The code of a closure that is the helper whose `enter` is `F`.
pub struct Named<F>(PhantomData<F>);

impl<F, C: Copy, Signature, const MUT: u32> Clone for Closure<F, C, Signature, MUT> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F, C: Copy, Signature, const MUT: u32> Copy for Closure<F, C, Signature, MUT> {}

impl<F: 'static, C: Local, Signature: 'static, const MUT: u32> Local for Closure<F, C, Signature, MUT> {
    type Plain = Closure<F, C::Plain, Signature, MUT>;
    const BLANK: Self = Self(C::BLANK, PhantomData);

    #[inline(always)]
    fn raise<U: Real>(&self) -> Lifted<Self::Plain, U> {
        Closure(self.0.raise::<U>(), PhantomData)
    }

    #[inline(always)]
    fn edit(&mut self, edit: Edit, from: &Self) -> bool {
        self.0.edit(edit, &from.0)
    }

    fn describe(program: &mut Program) -> Type {
        C::describe(program)
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: in C++ it is its captures.
unsafe impl<F: 'static, C: QValue, Signature: 'static, const MUT: u32> QValue for Closure<F, C, Signature, MUT> {
    type Lifted<S: Real> = Closure<F, C::Lifted<S>, Signature, MUT>;
    const LAYOUT: Layout = C::LAYOUT;

    #[inline(always)]
    fn lift<S: Real>(&self) -> Self::Lifted<S> {
        Closure(self.0.lift(), PhantomData)
    }

    #[inline(always)]
    fn lower<S: Real>(lifted: &Self::Lifted<S>) -> Self {
        Self(C::lower(&lifted.0), PhantomData)
    }

    fn write(&self, bytes: &mut ParamBytes) {
        self.0.write(bytes);
    }

    fn initializer(&self) -> String {
        self.0.initializer()
    }
}

/// The code of a closure, with the types that a body has for its parameters, captures and result.
pub trait Code<S, A, C, R>: 'static {
    /// Runs it, or describes it.
    fn enter(entry: Entry<'_, S, (&mut A, &mut C)>) -> R;
}

/// The one value of a function's type, or of that of a closure with no captures.
#[inline(always)]
fn only_value<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: it has no bytes, and it is `Copy`. The macros name only types of which they have written a value.
    unsafe { std::mem::zeroed() }
}

impl<S, A, C, R, F: Fn(Entry<'_, S, (&mut A, &mut C)>) -> R + Copy + 'static> Code<S, A, C, R> for F {
    #[inline(always)]
    fn enter(entry: Entry<'_, S, (&mut A, &mut C)>) -> R {
        only_value::<F>()(entry)
    }
}

macro_rules! named {
    ($(($($A:ident $i:tt)*))*) => {$(
        impl<S, $($A: Local,)* R, F> Code<S, ($($A,)*), (), R> for Named<F>
        where
            F: Fn(($(Probe<$A::Plain>,)*), Entry<'_, S, ($(&$A,)*)>) -> R + Copy + 'static,
        {
            #[inline(always)]
            #[allow(unused_variables)]
            fn enter(entry: Entry<'_, S, (&mut ($($A,)*), &mut ())>) -> R {
                let entry = match entry {
                    Entry::Run(context, (arguments, _)) => Entry::Run(context, ($(&arguments.$i,)*)),
                    Entry::Describe(program) => Entry::Describe(program),
                };
                only_value::<F>()(($(Gate::<0>.probe::<$A::Plain>(),)*), entry)
            }
        }
    )*};
}

named! { () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) }

#[diagnostic::do_not_recommend]
impl<S: Real, A: QValue, R, Result, F, C: Over<S>, const MUT: u32> Callable<S, A, R, MUT>
    for Closure<F, C, (S, A, R), MUT>
where
    R: QValue<Lifted<S> = Result>,
    Result: Local<Plain = R>,
    F: Code<S, Lifted<A, S>, C, Result>,
{
    #[inline(always)]
    fn call(entry: Entry<'_, S, (&mut Lifted<A, S>, &mut Self)>) -> Result {
        F::enter(match entry {
            Entry::Run(context, (arguments, closure)) => Entry::Run(context, (arguments, &mut closure.0)),
            Entry::Describe(program) => Entry::Describe(program),
        })
    }
}

impl<const CHECKED: usize> Gate<CHECKED> {
    /// A closure whose code is [defined](Probe::define) later.
    #[inline(always)]
    pub fn closure<F, C, Signature, const MUT: u32>(self, captures: C) -> Closure<F, C, Signature, MUT> {
        Closure(captures, PhantomData)
    }

    /// The helper with this `enter`, as a closure.
    #[inline(always)]
    pub fn named<F, Signature>(self, _: F) -> Closure<Named<F>, (), Signature, 0> {
        Closure((), PhantomData)
    }
}

impl<F, C, S: Real, A, R, const MUT: u32> Probe<Closure<F, C, (S, A, R), MUT>> {
    /// Gives a closure its code. That may run over another scalar than the body around it, whose scalar is `Outer`.
    #[inline(always)]
    pub fn define<Outer: Real, Plain, Arguments, Captures, Result>(self, _: Probe<Outer>, _: F)
    where
        (Plain, Outer, C): Lifts,
        (Plain, S, Captures): Lifts,
        (A, S, Arguments): Lifts,
        (R, S, Result): Lifts,
        F: Fn(Entry<'_, S, (&mut Arguments, &mut Captures)>) -> Result,
    {
    }
}

impl<F> Probe<F> {
    /// Calls a closure, which now has this type.
    #[inline(always)]
    pub fn call<S: Real, A: QValue, R: QValue, const MUT: u32>(
        self,
        context: Context<S>,
        arguments: &mut Lifted<A, S>,
        closure: &mut F,
    ) -> Lifted<R, S>
    where
        F: Callable<S, A, R, MUT>,
    {
        F::call(Entry::Run(context, (arguments, closure)))
    }

    /// What adds the closure of this type to a program.
    pub fn closure_describer<S: Real, A: QValue, R: QValue, const MUT: u32>(self, _: Probe<S>) -> fn(&mut Program)
    where
        F: Callable<S, A, R, MUT>,
    {
        |program| _ = F::call(Entry::Describe(program))
    }
}
