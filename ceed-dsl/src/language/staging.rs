//! Holds what each lane writes, until all lanes have run.
//!
//! The compiler vectorises the loop over lanes only if it can tell that no write changes a later
//! read. It can for a local buffer, which it then keeps in registers.

use crate::tensor::{SMatrix, SVector, SymMatrix, tabulate};

/// The most lanes that any instruction set has.
pub const MAX_LANES: usize = 8;

/// A field's type, with a buffer in which the lanes of each real are adjacent.
pub trait Staged: Copy {
    /// The buffer.
    type Lanes: Copy;
    /// All zeros.
    const LANES: Self::Lanes;

    /// Stores the value of one lane.
    fn put(&self, lanes: &mut Self::Lanes, lane: usize);
    /// The value of one lane.
    fn take(lanes: &Self::Lanes, lane: usize) -> Self;
}

impl Staged for f64 {
    type Lanes = [f64; MAX_LANES];
    const LANES: Self::Lanes = [0.0; MAX_LANES];

    #[inline(always)]
    fn put(&self, lanes: &mut Self::Lanes, lane: usize) {
        lanes[lane] = *self;
    }

    #[inline(always)]
    fn take(lanes: &Self::Lanes, lane: usize) -> Self {
        lanes[lane]
    }
}

impl<T: Staged, const N: usize> Staged for [T; N] {
    type Lanes = [T::Lanes; N];
    const LANES: Self::Lanes = [T::LANES; N];

    #[inline(always)]
    fn put(&self, lanes: &mut Self::Lanes, lane: usize) {
        for i in 0..N {
            self[i].put(&mut lanes[i], lane);
        }
    }

    #[inline(always)]
    fn take(lanes: &Self::Lanes, lane: usize) -> Self {
        tabulate!(T::take(&lanes[0], lane); N, |i| T::take(&lanes[i], lane))
    }
}

macro_rules! staged_as_member {
    ($Tensor:ident<$($N:ident),+>, $Member:ty) => {
        impl<$(const $N: usize),+> Staged for $Tensor<$($N),+> {
            type Lanes = <$Member as Staged>::Lanes;
            const LANES: Self::Lanes = <$Member>::LANES;

            #[inline(always)]
            fn put(&self, lanes: &mut Self::Lanes, lane: usize) {
                self.0.put(lanes, lane);
            }

            #[inline(always)]
            fn take(lanes: &Self::Lanes, lane: usize) -> Self {
                Self(Staged::take(lanes, lane))
            }
        }
    };
}

staged_as_member!(SVector<N>, [f64; N]);
staged_as_member!(SMatrix<R, C>, [SVector<C>; R]);
staged_as_member!(SymMatrix<D>, SMatrix<D, D>);
