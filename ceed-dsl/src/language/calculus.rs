//! The functions that differentiate a closure. Each is a helper whose translation is written by hand.
#![allow(non_camel_case_types)]

use std::cell::Cell;

use ceed_dsl_codegen::namespaces::Slot;

use super::describe::Routine;
use super::{Algebra, Callable, Context, Dual, Edit, Entry, Helper, Lifted, Local, Over, Probe, Program};
use super::{QValue, Real, Shared, Step, Term};
use crate::DeviceError;
use crate::qfunction::fault;
use crate::tensor::{LastEigen, Unknown, Variable};

/// Stops the build of a call that no macro has translated. Those that have been are never compiled as they are written.
macro_rules! only_translated {
    ($T:ty) => {{
        const {
            assert!(
                size_of::<$T>() == usize::MAX,
                "plain Rust cannot differentiate a closure; make this call, by its own name, in a function marked `#[qfunction]`"
            );
        }
        unreachable!()
    }};
}

/// The derivative of `function` at `at`, which is an `f64`, an `SVector`, an `SMatrix` or a `SymMatrix`.
///
/// It is exact, and [`linearize`](crate::Operator::linearize) differentiates through it. So a strain energy gives the stress
/// and the Jacobian. It can be called only in an operator or a [`#[qfunction]`](macro@crate::qfunction), which plain Rust may call.
///
/// ```
/// use ceed_dsl::{gradient, prelude::*};
///
/// #[qfunction]
/// fn stress(mu: f64, f: SMatrix<3, 3>) -> SMatrix<3, 3> {
///     gradient(|f| mu * (0.5 * f.norm_squared() - f.det().ln()), f)
/// }
/// # fn main() {
/// assert_eq!(stress(1.0, 2.0 * SMatrix::identity()), 1.5 * SMatrix::identity());
/// # }
/// ```
///
/// ```compile_fail,E0080
/// ceed_dsl::gradient(|x: f64| x * x, 1.0);
/// ```
pub fn gradient<T: Variable<f64>>(function: impl Fn(T) -> f64, at: T) -> T {
    let _ = (function, at);
    only_translated!(T)
}

/// The root of `residual` that Newton's method finds from `guess`, which is an `f64` or an `SVector`.
///
/// Its derivatives follow from the equation, by the implicit function theorem. If the iteration fails, an operator reports
/// [`Fault::LocalSolve`](crate::Fault::LocalSolve), and plain Rust panics. It can be called where [`gradient()`] can.
///
/// ```
/// use ceed_dsl::{local_solve, prelude::*};
///
/// #[qfunction]
/// fn cube_root(x: f64) -> f64 {
///     local_solve(|y| y * y * y - x, 1.0)
/// }
/// # fn main() {
/// assert!((cube_root(8.0) - 2.0).abs() < 1e-15);
/// # }
/// ```
pub fn local_solve<T: Unknown<f64>>(residual: impl Fn(T) -> T, guess: T) -> T {
    let _ = (residual, guess);
    only_translated!(T)
}

/// Like [`local_solve()`], but it returns the last iterate, and whether that is a root.
pub fn try_local_solve<T: Unknown<f64>>(residual: impl Fn(T) -> T, guess: T) -> (T, bool) {
    let _ = (residual, guess);
    only_translated!(T)
}

/// `root`, with the derivatives that it has as a root of `residual`, however it was found.
///
/// Nothing checks that it is one. Plain Rust only returns it.
pub fn implicit_root<T: Unknown<f64>>(residual: impl Fn(T) -> T, root: T) -> T {
    let _ = residual;
    root
}

/// A closure `Fn(A) -> R` whose code is over the scalar `U`, which has more slots than that of its captures.
pub trait Differentiated<U: Real, A: QValue, R: QValue>: Local {
    fn call(&self, shared: Shared, argument: Lifted<A, U>) -> Lifted<R, U>;

    fn describe_code(program: &mut Program);
}

impl<U: Real, A: QValue, R: QValue, F, Raised> Differentiated<U, A, R> for F
where
    F: Local<Plain: QValue<Lifted<U> = Raised>>,
    Raised: Callable<U, (A,), R, 0>,
{
    #[inline(always)]
    fn call(&self, shared: Shared, argument: Lifted<A, U>) -> Lifted<R, U> {
        <Raised as Callable<U, (A,), R, 0>>::call(Entry::Run(
            Context::within(shared),
            (&mut (argument,), &mut self.raise::<U>()),
        ))
    }

    fn describe_code(program: &mut Program) {
        <Raised as Callable<U, (A,), R, 0>>::call(Entry::Describe(program));
    }
}

/// Adds a function that takes the closure `F` and an `A`, and gives an `Output`.
pub(super) fn describe<U: Real, A: QValue, R: QValue, F: Differentiated<U, A, R>, Output: Local>(
    program: &mut Program,
    routine: Routine,
) -> Output {
    program.differentiating(&routine, [F::describe, Lifted::<A, U>::describe, Output::describe], F::describe_code);
    Output::BLANK
}

/// The flow of a function of two parameters that is linear in neither.
macro_rules! nonlinear {
    ($name:expr) => {
        &[Step::Return(Term::Apply(Algebra::Nonlinear, $name, &[Term::Local(0), Term::Local(1)]))]
    };
}

pub(super) use nonlinear;

macro_rules! helper {
    ($name:ident { $($enter:tt)* }) => {
        #[doc(hidden)]
        pub struct $name {}

        impl Helper for $name {}

        #[doc(hidden)]
        impl $name {
            pub const ASSIGNS: &[bool] = &[false; 2];
            pub const RECURSION_IS_NOT_POSSIBLE_IN_A_KERNEL: () = ();

            #[cfg_attr(not(debug_assertions), inline(always))]
            $($enter)*
        }
    };
}

helper!(gradient {
    pub fn enter<T: QValue, F, S: Real>(
        _: (Probe<impl Sized>, Probe<T>),
        entry: Entry<'_, S, (&F, &Lifted<T, S>)>,
    ) -> Lifted<T, S>
    where
        Lifted<T, S>: Variable<S, Varied = Lifted<T, Dual<S, true>>>,
        F: Differentiated<Dual<S, true>, T, f64>,
    {
        match entry {
            Entry::Run(context, (function, at)) => {
                let last_eigen = LastEigen::default();
                let shared = Shared { last_eigen: Some(&last_eigen), ..context.shared };
                at.gradient(
                    #[inline(always)]
                    |x| function.call(shared, x),
                )
            }
            Entry::Describe(program) => {
                let (slots, body) = (&[Slot::Gradient], "return Gradient<Inner>(fault, captures, x);");
                let routine = Routine { name: "gradient", slots, body, is_method: false, steps: nonlinear!("gradient") };
                describe::<Dual<S, true>, T, f64, F, _>(program, routine)
            }
        }
    }
});

/// `$found` is the root and whether it is one.
macro_rules! root_finder {
    ($name:ident -> $Output:ty, $is_sought:literal, |$found:ident, $shared:ident| $result:expr, $hip:literal) => {
        helper!($name {
            pub fn enter<T: QValue, F, S: Real>(
                _: (Probe<impl Sized>, Probe<T>),
                entry: Entry<'_, S, (&F, &Lifted<T, S>)>,
            ) -> $Output
            where
                Lifted<T, S>: Unknown<S, Varied = Lifted<T, Dual<S>>>,
                F: Differentiated<Dual<S>, T, T>,
            {
                match entry {
                    Entry::Run(context, (residual, start)) => {
                        let $shared = context.shared;
                        let $found = start.root(
                            $is_sought,
                            #[inline(always)]
                            |x, is_frozen| {
                                let residual = if is_frozen { Edit::TakeValues.applied(*residual, residual) } else { *residual };
                                residual.call($shared, x)
                            },
                        );
                        $result
                    }
                    Entry::Describe(program) => {
                        let body = concat!("const bool is_root = Root<Inner, ", $is_sought, ">(fault, captures, x);\n  ", $hip);
                        let (name, steps): (_, &[Step]) = (stringify!($name), nonlinear!(stringify!($name)));
                        let routine = Routine { name, slots: &[Slot::Tangent], body, is_method: false, steps };
                        describe::<Dual<S>, T, T, F, _>(program, routine)
                    }
                }
            }
        });
    };
}

root_finder!(
    local_solve -> Lifted<T, S>,
    true,
    |found, shared| {
        shared.raise_if(!found.1, fault::LOCAL_SOLVE);
        found.0
    },
    "if (!is_root) fault |= FAULT_LOCAL_SOLVE;\n  return x;"
);
root_finder!(try_local_solve -> (Lifted<T, S>, bool), true, |found, shared| found, "return {x, is_root};");
root_finder!(implicit_root -> Lifted<T, S>, false, |found, shared| found.0, "(void)is_root;\n  return x;");

/// Runs a translated body in place of the plain one.
///
/// # Panics
/// At a fault.
pub fn run_plainly<A, R>(arguments: A, body: impl Fn(Entry<'_, f64, A>) -> R) -> R {
    let word = Cell::new(0);
    let result = body(Entry::Run(Context::new(&word), arguments));
    if word.get() != 0 {
        // That makes the messages of its assertions known.
        Program::of(|program| _ = body(Entry::Describe(program)));
        panic!("{}", DeviceError::check_fault(word.get(), 0).err().map_or(String::new(), |error| error.to_string()));
    }
    result
}

/// A result of such a body, as the plain function has it.
pub fn lowered<L: Over<f64>>(value: &L) -> L::Plain {
    L::Plain::lower::<f64>(value)
}
