//! The types that a body can hold.

use ceed_dsl_codegen::template::Constant;
use num_complex::{Complex, Complex64};

use super::describe::DescribeConstant;
use super::{Edit, Program, Real, Type};
use crate::Precision;
use crate::qfunction::ParamBytes;
use crate::tensor::{CMatrix, CVector, SMatrix, SVector, SymMatrix, each, tabulate};

/// A type that an operator can take as a `#[param]`, name as a `const` and hold in a local.
///
/// These are `f64`, `i32`, `usize`, `bool`, the tensors, arrays, tuples and `Option`s of such types, and
/// structs and enums with [`#[derive(QValue)]`](macro@crate::QValue). Do not implement it by hand.
///
/// # Safety
/// Its layout and its text in a kernel must be those that the derive gives.
#[diagnostic::on_unimplemented(
    message = "an operator cannot hold a `{Self}`",
    label = "use `f64`, `i32`, `usize`, `bool`, a tensor, an array, a tuple, an `Option`, or a type with `#[derive(QValue)]`"
)]
pub unsafe trait QValue: Copy + Send + Sync + 'static {
    /// The same type with `S` for each `f64`.
    #[doc(hidden)]
    type Lifted<S: Real>: Local<Plain = Self>;
    /// The layout of the C++ type.
    #[doc(hidden)]
    const LAYOUT: Layout;

    #[doc(hidden)]
    fn lift<S: Real>(&self) -> Self::Lifted<S>;
    /// The values of `lifted`.
    #[doc(hidden)]
    fn lower<S: Real>(lifted: &Self::Lifted<S>) -> Self;
    /// Writes the C++ object at the start of `bytes`.
    #[doc(hidden)]
    fn write(&self, bytes: &mut ParamBytes);
    /// A C++ initialiser of this value.
    #[doc(hidden)]
    fn initializer(&self) -> String;
    /// For an enum, whether this variant has fields.
    #[doc(hidden)]
    fn variant_has_fields(&self) -> Option<bool> {
        None
    }
}

/// `T` with `S` for each `f64`.
pub type Lifted<T, S> = <T as QValue>::Lifted<S>;

/// The type of a value in a translated body.
pub trait Local: Copy + 'static {
    /// The type as the user wrote it.
    type Plain: QValue;
    /// All zeros.
    const BLANK: Self;

    /// The same value over a scalar with more slots.
    fn raise<U: Real>(&self) -> Lifted<Self::Plain, U>;

    /// Edits each real. Returns whether any of `from` has a tangent in the edit's slot.
    fn edit(&mut self, edit: Edit, from: &Self) -> bool;

    /// The C++ type, defined in `program` if it is not built in.
    fn describe(program: &mut Program) -> Type;
}

/// An array or a tensor.
#[diagnostic::on_unimplemented(
    message = "an operator cannot index a `{Self}`",
    label = "only arrays and tensors can be indexed; write a `#[qfunction]` function instead"
)]
pub trait Indexed {
    type Item;
    const LEN: usize;

    fn item(&self, index: usize) -> &Self::Item;
    fn item_mut(&mut self, index: usize) -> &mut Self::Item;
}

/// The size and alignment of a C++ type, or of the first members of a struct.
#[derive(Clone, Copy)]
pub struct Layout {
    single: Extent,
    double: Extent,
}

/// A layout in one precision.
#[derive(Clone, Copy)]
struct Extent {
    end: usize,
    align: usize,
}

impl Extent {
    const fn scalar(size: usize) -> Self {
        Self { end: size, align: size }
    }

    const fn size(self) -> usize {
        if self.end == 0 { 1 } else { self.end.next_multiple_of(self.align) }
    }

    const fn then(self, member: Self) -> Self {
        Self {
            end: self.end.next_multiple_of(member.align) + member.size(),
            align: if self.align > member.align { self.align } else { member.align },
        }
    }

    const fn repeated(self, count: usize) -> Self {
        Self { end: count * self.size(), ..self }
    }
}

impl Layout {
    /// A struct before its first member.
    pub const EMPTY: Self = Self::alike(Extent { end: 0, align: 1 });

    const REAL: Self = Self { single: Extent::scalar(4), double: Extent::scalar(8) };

    const fn alike(extent: Extent) -> Self {
        Self { single: extent, double: extent }
    }

    const fn scalar(size: usize) -> Self {
        Self::alike(Extent::scalar(size))
    }

    const fn array(self, len: usize) -> Self {
        Self { single: self.single.repeated(len), double: self.double.repeated(len) }
    }

    fn of(self, bytes: &ParamBytes) -> Extent {
        if bytes.precision() == Precision::F32 { self.single } else { self.double }
    }

    /// `sizeof` in `f64`, which is no less than in `f32`.
    pub const fn size(self) -> usize {
        self.double.size()
    }

    /// The struct with one more member.
    pub const fn then(self, member: Self) -> Self {
        Self { single: self.single.then(member.single), double: self.double.then(member.double) }
    }

    /// Writes one more member of the struct at the start of `bytes`.
    pub fn write_member<T: QValue>(self, member: &T, bytes: &mut ParamBytes) -> Self {
        let longer = self.then(T::LAYOUT);
        bytes.member(longer.of(bytes).end - T::LAYOUT.of(bytes).size(), &|bytes| member.write(bytes));
        longer
    }
}

impl<S: Real> Local for S {
    type Plain = f64;
    const BLANK: Self = S::ZERO;

    #[inline(always)]
    fn raise<U: Real>(&self) -> U {
        U::embed(*self)
    }

    #[inline(always)]
    fn edit(&mut self, edit: Edit, from: &Self) -> bool {
        *self = edit.real(*self, *from);
        edit.finds_tangent(*from)
    }

    fn describe(_: &mut Program) -> Type {
        Type::named("Real")
    }
}

// SAFETY: the layout is that of the C++ type which it describes.
unsafe impl QValue for f64 {
    type Lifted<S: Real> = S;
    const LAYOUT: Layout = Layout::REAL;

    #[inline(always)]
    fn lower<S: Real>(lifted: &S) -> Self {
        lifted.value()
    }

    #[inline(always)]
    fn lift<S: Real>(&self) -> S {
        S::constant(*self)
    }

    fn write(&self, bytes: &mut ParamBytes) {
        bytes.put_real(*self);
    }

    fn initializer(&self) -> String {
        if self.is_finite() { format!("Scalar({self:?})") } else { format!("FromBits({:#x}ull)", self.to_bits()) }
    }
}

macro_rules! discrete {
    ($T:ident as $Device:ty, $zero:expr) => {
        impl Local for $T {
            type Plain = Self;
            const BLANK: Self = $zero;

            #[inline(always)]
            fn raise<U: Real>(&self) -> Self {
                *self
            }

            #[inline(always)]
            fn edit(&mut self, _: Edit, _: &Self) -> bool {
                false
            }

            fn describe(_: &mut Program) -> Type {
                Type::named(stringify!($T))
            }
        }

        // SAFETY: the layout is that of the C++ type which it describes.
        unsafe impl QValue for $T {
            type Lifted<S: Real> = Self;
            const LAYOUT: Layout = Layout::scalar(size_of::<$Device>());

            #[inline(always)]
            fn lower<S: Real>(lifted: &Self) -> Self {
                *lifted
            }

            #[inline(always)]
            fn lift<S: Real>(&self) -> Self {
                *self
            }

            fn write(&self, bytes: &mut ParamBytes) {
                bytes.put(&(*self as $Device).to_le_bytes());
            }

            fn initializer(&self) -> String {
                Type::named(stringify!($T)).literal(&self.to_string())
            }
        }
    };
}

discrete!(i32 as i32, 0);
discrete!(usize as u64, 0);
discrete!(bool as u8, false);

impl<T: Local, const N: usize> Local for [T; N] {
    type Plain = [T::Plain; N];
    const BLANK: Self = {
        assert!(N > 0, "an operator's arrays and tensors cannot be empty");
        [T::BLANK; N]
    };

    #[inline(always)]
    fn raise<U: Real>(&self) -> Lifted<Self::Plain, U> {
        let mut raised = [Local::BLANK; N];
        each!(over U: N, |i| raised[i] = self[i].raise());
        raised
    }

    #[inline(always)]
    fn edit(&mut self, edit: Edit, from: &Self) -> bool {
        let mut varies = false;
        for i in 0..N {
            varies |= self[i].edit(edit, &from[i]);
        }
        varies
    }

    fn describe(program: &mut Program) -> Type {
        let _ = Self::BLANK;
        Type::indexed(format!("Array<{}, {N}>", T::describe(program).name), N)
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: the layout is that of the C++ type which it describes.
unsafe impl<T: QValue, const N: usize> QValue for [T; N] {
    type Lifted<S: Real> = [T::Lifted<S>; N];
    const LAYOUT: Layout = T::LAYOUT.array(N);

    #[inline(always)]
    fn lower<S: Real>(lifted: &Self::Lifted<S>) -> Self {
        tabulate!(T::lower(&lifted[0]); N, |i| T::lower(&lifted[i]))
    }

    #[inline(always)]
    fn lift<S: Real>(&self) -> Self::Lifted<S> {
        tabulate!(Local::BLANK; N, |i| self[i].lift())
    }

    fn write(&self, bytes: &mut ParamBytes) {
        self.iter().fold(Layout::EMPTY, |before, item| before.write_member(item, bytes));
    }

    fn initializer(&self) -> String {
        format!("{{{{{}}}}}", self.map(|item| item.initializer()).join(", "))
    }
}

impl<T, const N: usize> Indexed for [T; N] {
    type Item = T;
    const LEN: usize = N;

    #[inline(always)]
    fn item(&self, index: usize) -> &T {
        &self[index]
    }

    #[inline(always)]
    fn item_mut(&mut self, index: usize) -> &mut T {
        &mut self[index]
    }
}

/// A tensor is its one member, under another name.
macro_rules! tensor {
    ($Tensor:ident<$First:ident $(, $N:ident)*>, $Member:ty, $Item:ty) => {
        impl<const $First: usize, $(const $N: usize,)* S: Real> Local for $Tensor<$First, $($N,)* S> {
            type Plain = $Tensor<$First $(, $N)*>;
            const BLANK: Self = Self(Local::BLANK);

            #[inline(always)]
            fn raise<U: Real>(&self) -> Lifted<Self::Plain, U> {
                $Tensor(self.0.raise::<U>())
            }

            #[inline(always)]
            fn edit(&mut self, edit: Edit, from: &Self) -> bool {
                self.0.edit(edit, &from.0)
            }

            fn describe(_: &mut Program) -> Type {
                let _ = Self::BLANK;
                let sizes = [$First $(, $N)*].map(|size| size.to_string()).join(", ");
                Type::indexed(format!("{}<{sizes}>", stringify!($Tensor)), $First)
            }
        }

        // SAFETY: the layout is that of the C++ type which it describes.
        unsafe impl<const $First: usize $(, const $N: usize)*> QValue for $Tensor<$First $(, $N)*> {
            type Lifted<S: Real> = $Tensor<$First, $($N,)* S>;
            const LAYOUT: Layout = <$Member>::LAYOUT;

            #[inline(always)]
            fn lower<S: Real>(lifted: &Self::Lifted<S>) -> Self {
                $Tensor(<$Member>::lower::<S>(&lifted.0))
            }

            #[inline(always)]
            fn lift<S: Real>(&self) -> Self::Lifted<S> {
                $Tensor(self.0.lift())
            }

            fn write(&self, bytes: &mut ParamBytes) {
                self.0.write(bytes);
            }

            fn initializer(&self) -> String {
                self.0.initializer()
            }
        }

        impl<const $First: usize, $(const $N: usize,)* S> Indexed for $Tensor<$First, $($N,)* S> {
            type Item = $Item;
            const LEN: usize = $First;

            #[inline(always)]
            fn item(&self, index: usize) -> &$Item {
                &self.0[index]
            }

            #[inline(always)]
            fn item_mut(&mut self, index: usize) -> &mut $Item {
                &mut self.0[index]
            }
        }
    };
}

tensor!(SVector<N>, [f64; N], S);
tensor!(SMatrix<R, C>, [SVector<C>; R], SVector<C, S>);
tensor!(SymMatrix<D>, SMatrix<D, D>, SVector<D, S>);
tensor!(CVector<N>, [Complex64; N], Complex<S>);
tensor!(CMatrix<R, C>, [CVector<C>; R], CVector<C, S>);

impl<S: Real> Local for Complex<S> {
    type Plain = Complex64;
    const BLANK: Self = Self::new(S::ZERO, S::ZERO);

    #[inline(always)]
    fn raise<U: Real>(&self) -> Complex<U> {
        Complex::new(U::embed(self.re), U::embed(self.im))
    }

    #[inline(always)]
    fn edit(&mut self, edit: Edit, from: &Self) -> bool {
        self.re.edit(edit, &from.re) | self.im.edit(edit, &from.im)
    }

    fn describe(_: &mut Program) -> Type {
        Type::named("Complex")
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: the C++ type is a struct of two reals, as a pair is.
unsafe impl QValue for Complex64 {
    type Lifted<S: Real> = Complex<S>;
    const LAYOUT: Layout = <(f64, f64)>::LAYOUT;

    #[inline(always)]
    fn lower<S: Real>(lifted: &Complex<S>) -> Self {
        Self::new(lifted.re.value(), lifted.im.value())
    }

    #[inline(always)]
    fn lift<S: Real>(&self) -> Complex<S> {
        Complex::new(self.re.lift(), self.im.lift())
    }

    fn write(&self, bytes: &mut ParamBytes) {
        (self.re, self.im).write(bytes);
    }

    fn initializer(&self) -> String {
        (self.re, self.im).initializer()
    }
}

macro_rules! tuples {
    ($(($($T:ident $i:tt)*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($T: Local),*> Local for ($($T,)*) {
            type Plain = ($($T::Plain,)*);
            const BLANK: Self = ($($T::BLANK,)*);

            #[inline(always)]
            fn raise<U: Real>(&self) -> Lifted<Self::Plain, U> {
                ($(self.$i.raise::<U>(),)*)
            }

            #[inline(always)]
            fn edit(&mut self, edit: Edit, from: &Self) -> bool {
                false $(| self.$i.edit(edit, &from.$i))*
            }

            fn describe(program: &mut Program) -> Type {
                program.tuple(&[$($T::describe),*])
            }
        }

        #[allow(unused_variables, clippy::unused_unit)]
        #[diagnostic::do_not_recommend]
        // SAFETY: the layout is that of the C++ type which it describes.
        unsafe impl<$($T: QValue),*> QValue for ($($T,)*) {
            type Lifted<S: Real> = ($($T::Lifted<S>,)*);
            const LAYOUT: Layout = Layout::EMPTY$(.then($T::LAYOUT))*;

            #[inline(always)]
            fn lower<S: Real>(lifted: &Self::Lifted<S>) -> Self {
                ($($T::lower(&lifted.$i),)*)
            }

            #[inline(always)]
            fn lift<S: Real>(&self) -> Self::Lifted<S> {
                ($(self.$i.lift(),)*)
            }

            fn write(&self, bytes: &mut ParamBytes) {
                let _ = Layout::EMPTY$(.write_member(&self.$i, bytes))*;
            }

            fn initializer(&self) -> String {
                Program::braces(&[$(self.$i.initializer()),*])
            }
        }
    )*};
}

crate::tensor::for_tuples!(tuples, ());

impl<T: QValue> DescribeConstant for T {
    fn describe(&self, program: &mut Program) -> Constant {
        Constant {
            ty: T::Lifted::<f64>::describe(program),
            initializer: self.initializer(),
            is_bare_variant: self.variant_has_fields() == Some(false),
        }
    }
}
