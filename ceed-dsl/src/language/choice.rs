//! `Option` and enums in a body.

use super::describe::DescribeConstant;
use super::number::Primitive;
use super::{
    Algebra, Description, Edit, Gate, Layout, Lifted, Local, Overload, Program, QValue, Real, Shared, Step, Term, Type,
    builtin,
};
use crate::qfunction::ParamBytes;

/// An `Option` as a pair, which SIMD lanes can hold. Without a value, the second member is zero.
#[derive(Clone, Copy)]
pub struct Optional<T>(pub bool, pub T);

impl<T: Local> Local for Optional<T> {
    type Plain = Option<T::Plain>;
    const BLANK: Self = Self(false, T::BLANK);

    #[inline(always)]
    fn raise<U: Real>(&self) -> Lifted<Self::Plain, U> {
        Optional(self.0, self.1.raise::<U>())
    }

    #[inline(always)]
    fn edit(&mut self, edit: Edit, from: &Self) -> bool {
        self.0.edit(edit, &from.0) | self.1.edit(edit, &from.1)
    }

    fn describe(program: &mut Program) -> Type {
        <(bool, T)>::describe(program)
    }
}

fn as_pair<T: QValue>(option: &Option<T>) -> (bool, T) {
    (option.is_some(), option.unwrap_or(T::lower::<f64>(&Local::BLANK)))
}

#[diagnostic::do_not_recommend]
// SAFETY: in C++ it is a pair, and it is written as one.
unsafe impl<T: QValue> QValue for Option<T> {
    type Lifted<S: Real> = Optional<T::Lifted<S>>;
    const LAYOUT: Layout = <(bool, T)>::LAYOUT;

    #[inline(always)]
    fn lift<S: Real>(&self) -> Self::Lifted<S> {
        match self {
            Some(value) => Optional(true, value.lift()),
            None => Local::BLANK,
        }
    }

    #[inline(always)]
    fn lower<S: Real>(lifted: &Self::Lifted<S>) -> Self {
        if lifted.0 { Some(T::lower(&lifted.1)) } else { None }
    }

    fn write(&self, bytes: &mut ParamBytes) {
        as_pair(self).write(bytes);
    }

    fn initializer(&self) -> String {
        as_pair(self).initializer()
    }
}

/// A type whose values a pattern can name by a path.
#[diagnostic::on_unimplemented(
    message = "an operator cannot match this value against a constant",
    label = "only numbers, `bool`s and enums can be; write the pattern out"
)]
pub trait Matched {
    /// What is compared.
    type Variant;

    /// The variant of an enum, or else the value itself.
    fn variant(self) -> Self::Variant;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Matched for T {
    type Variant = T;

    #[inline(always)]
    fn variant(self) -> T {
        self
    }
}

impl<const CHECKED: usize> Gate<CHECKED> {
    /// What a pattern compares of the value.
    #[inline(always)]
    pub fn variant<T: Matched>(self, value: T) -> T::Variant {
        value.variant()
    }

    /// A constant in a pattern, as the HIP text needs it.
    pub fn describe_pattern<T: QValue>(self, value: &T) -> &dyn DescribeConstant {
        let name = std::any::type_name::<T>();
        assert!(
            value.variant_has_fields() != Some(true),
            "an operator cannot match a `{name}` against a constant that has fields; write the pattern out"
        );
        value
    }
}

/// An enum with no fields.
pub trait BareVariants: QValue {
    /// Each of its values.
    const ALL: &[Self];
}

/// The source of `==` and `!=` on an enum with no fields.
pub struct OfVariants;

macro_rules! comparison {
    ($name:ident, $sign:tt) => {
        #[diagnostic::do_not_recommend]
        impl<T: Local<Plain: BareVariants + PartialEq> + Matched<Variant = i32>> Overload<(T, T), OfVariants> for builtin::$name {
            type Output = bool;

            #[inline(always)]
            fn apply(_: Shared, (a, b): (T, T)) -> bool {
                a.variant() $sign b.variant()
            }

            fn describe(program: &mut Program) {
                let (all, name) = (T::Plain::ALL, std::any::type_name::<T::Plain>());
                let is_derived = (0..all.len()).all(|i| (0..all.len()).all(|j| (all[i] $sign all[j]) == (i $sign j)));
                assert!(is_derived, "an operator compares a `{name}` by its variant, but its `PartialEq` does not; write a method");
                program.function(|program| {
                    program.define(&Description {
                        name: stringify!($name),
                        template: concat!(
                            "INLINE bool $name$(u32 &, $type|0$ a, $type|0$ b) { return a.variant ",
                            stringify!($sign),
                            " b.variant; }\n"
                        ),
                        steps: &[Step::Return(Term::Apply(Algebra::Nonlinear, stringify!($name), &[Term::Local(0), Term::Local(1)]))],
                        types: &[T::describe],
                        constants: &[],
                        callees: &[],
                    });
                });
            }
        }
    };
}

comparison!(eq, ==);
comparison!(ne, !=);
