//! Pairs of reals, which the compiler maps to the SSE2 or NEON that every CPU of its target has.

use super::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

macro_rules! lanewise {
    ($($name:ident($($operand:ident),*) = $result:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($operand: [f64; 2]),*) -> [f64; 2] {
            [{ $(let $operand = $operand[0];)* $result }, { $(let $operand = $operand[1];)* $result }]
        }
    )*};
}

impl Simd for Portable {
    const LANES: usize = 2;
    const IS_FALLBACK: bool = cfg!(target_arch = "x86_64");
    type Register = [f64; 2];

    #[inline(always)]
    unsafe fn assumed() -> Self {
        Self
    }

    #[inline(never)]
    fn run<R>(self, out: &mut [f64], work: impl FnOnce(&mut [f64]) -> R) -> R {
        work(out)
    }

    #[inline(always)]
    fn splat(self, value: f64) -> [f64; 2] {
        [value; 2]
    }

    #[inline(always)]
    fn transpose(self, [a, b, ..]: &mut [[f64; 2]; super::MAX_LANES]) {
        std::mem::swap(&mut a[1], &mut b[0]);
    }

    #[inline(always)]
    unsafe fn read_pairs(self, &[a, b, ..]: &[*mut f64; super::MAX_LANES]) -> [[f64; 2]; 2] {
        // SAFETY: the caller's promise.
        unsafe { [[*a, *b], [*a.add(1), *b.add(1)]] }
    }

    #[inline(always)]
    unsafe fn add_pairs(self, addresses: &[*mut f64; super::MAX_LANES], [first, second]: [[f64; 2]; 2]) {
        for lane in 0..2 {
            // SAFETY: the caller's promise.
            unsafe {
                *addresses[lane] += first[lane];
                *addresses[lane].add(1) += second[lane];
            }
        }
    }

    lanewise! {
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        div(a, b) = a / b;
        max(a, b) = if a > b { a } else { b };
        sqrt(a) = a.sqrt();
        mul_add(a, b, c) = if cfg!(target_arch = "aarch64") { a.mul_add(b, c) } else { a * b + c };
    }
}
