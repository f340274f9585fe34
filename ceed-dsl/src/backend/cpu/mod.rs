//! The CPU: a SIMD width chosen at run time, and a pool of threads.

mod array;

use std::fmt;
use std::sync::{Arc, LazyLock};

pub(crate) use array::{HostArray, try_zeroed};
use pulp::{Arch, Simd, WithSimd};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{DeviceError, Result};

const MAX_THREADS: usize = 1024;

#[derive(Clone)]
pub(crate) struct Cpu {
    arch: Arch,
    /// None for one thread, which is the caller's.
    pool: Option<Arc<ThreadPool>>,
}

impl Cpu {
    /// The CPU with the process's one default pool.
    pub(super) fn shared() -> Self {
        // A process that may start no threads still has the caller's.
        static POOL: LazyLock<Option<Arc<ThreadPool>>> = LazyLock::new(|| {
            let pool = pool_builder().build().ok()?;
            (pool.current_num_threads() > 1).then(|| Arc::new(pool))
        });
        Self {
            arch: Arch::new(),
            pool: POOL.clone(),
        }
    }

    pub(super) fn with_threads(count: usize) -> Result<Self> {
        let refuse = |reason| DeviceError::Threads { count, reason };
        let pool = match count {
            1 => None,
            2..=MAX_THREADS => {
                let pool = pool_builder().num_threads(count).build();
                Some(Arc::new(pool.map_err(|error| refuse(error.to_string()))?))
            }
            _ => return Err(refuse(format!("the number must be 1 to {MAX_THREADS}")).into()),
        };
        let arch = Arch::new();
        Ok(Self { arch, pool })
    }

    /// This CPU at its own SIMD width and at each narrower one.
    pub(super) fn simd_levels(self) -> impl Iterator<Item = Self> {
        let narrower = |arch: &Arch| match arch {
            Arch::Scalar => None,
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => pulp::x86::V3::try_new().map(Arch::V3),
            _ => Some(Arch::Scalar),
        };
        std::iter::successors(Some(self.arch), narrower).map(move |arch| Self {
            arch,
            pool: self.pool.clone(),
        })
    }

    pub(crate) fn arch(&self) -> Arch {
        self.arch
    }

    /// How many reals one SIMD register holds.
    pub(crate) fn lanes(&self) -> usize {
        struct Lanes;
        impl WithSimd for Lanes {
            type Output = usize;
            fn with_simd<S: Simd>(self, _: S) -> usize {
                S::F64_LANES
            }
        }
        self.arch.dispatch(Lanes)
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.as_ref().map_or(1, |p| p.current_num_threads())
    }

    /// Runs `work` in the pool.
    ///
    /// With one thread it runs on the caller, and must not call rayon, which would take its global
    /// pool.
    pub(crate) fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

fn pool_builder() -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().thread_name(|index| format!("ceed-dsl-{index}"))
}

/// The width alone decides how a vector is laid out.
impl PartialEq for Cpu {
    fn eq(&self, other: &Self) -> bool {
        self.lanes() == other.lanes()
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |n, noun| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
        let (threads, lanes) = (count(self.threads(), "thread"), count(self.lanes(), "lane"));
        write!(f, "cpu ({threads}, {lanes})")
    }
}
