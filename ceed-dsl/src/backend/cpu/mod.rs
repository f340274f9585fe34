//! The CPU: a SIMD width chosen at run time, and a pool of threads.

mod array;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

pub(crate) use array::HostArray;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::error::{DeviceError, Result};
use crate::memory;
use crate::simd::Arch;

const MAX_THREADS: usize = 1024;
/// Rust's default.
const STACK_BYTES: usize = 2 << 20;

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
        Self { arch: Arch::widest(), pool: POOL.clone() }
    }

    pub(super) fn with_threads(count: usize) -> Result<Self> {
        let refuse = |reason| DeviceError::Threads { count, reason };
        let pool = match count {
            1 => None,
            2..=MAX_THREADS => {
                // A thread that finds room for its stack but not for its signal handler's would abort.
                memory::check_room::<u8>(count * STACK_BYTES).map_err(|error| refuse(error.to_string()))?;
                let pool = pool_builder().num_threads(count).build();
                Some(Arc::new(pool.map_err(|error| refuse(error.to_string()))?))
            }
            _ => return Err(refuse(format!("the number must be 1 to {MAX_THREADS}")).into()),
        };
        let arch = Arch::widest();
        Ok(Self { arch, pool })
    }

    /// This CPU at its own SIMD width and at each narrower one.
    pub(super) fn simd_levels(self) -> impl Iterator<Item = Self> {
        Arch::available().map(move |arch| Self { arch, pool: self.pool.clone() })
    }

    pub(crate) fn arch(&self) -> Arch {
        self.arch
    }

    /// How many reals one SIMD register holds.
    pub(crate) fn lanes(&self) -> usize {
        self.arch.lanes()
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.as_ref().map_or(1, |p| p.current_num_threads())
    }

    /// Runs both, at once if a thread is free. One copy of rayon's generic code serves all callers.
    pub(crate) fn join(&self, a: &mut (dyn FnMut() + Send), b: &mut (dyn FnMut() + Send)) {
        // A thread of the application's own rayon pool would take other jobs while it waited for
        // ours, and one of those could need a `Store` that it has locked.
        let is_foreign =
            |pool: &ThreadPool| rayon_core::current_thread_index().is_some() && pool.current_thread_index().is_none();
        match &self.pool {
            Some(pool) if !is_foreign(pool) => pool.join(a, b),
            _ => (a(), b()),
        };
    }

    /// Runs `work` for each of the `tasks`, on all threads.
    pub(crate) fn for_each(&self, tasks: Range<usize>, work: &(dyn Fn(usize) + Sync)) {
        if self.pool.is_none() || tasks.len() < 2 {
            return tasks.for_each(work);
        }
        let middle = tasks.start + tasks.len() / 2;
        self.join(&mut || self.for_each(tasks.start..middle, work), &mut || self.for_each(middle..tasks.end, work));
    }

    /// Runs `work` for each of the `items`, such as the pieces of an array, on all threads.
    pub(crate) fn for_each_item<T>(&self, items: impl ExactSizeIterator<Item = T> + Send, work: &(dyn Fn(T) + Sync)) {
        let (count, items) = (items.len(), Mutex::new(items));
        self.for_each(0..count, &|_| {
            let item = items.lock().unwrap_or_else(PoisonError::into_inner).next();
            work(item.expect("there is an item for each task"));
        });
    }
}

/// Runs `work` for each of the `tasks` on rayon's current pool, for work on the host that has no device.
pub(crate) fn for_each_on_current_pool(tasks: Range<usize>, work: &(dyn Fn(usize) + Sync)) {
    if tasks.len() < 2 {
        return tasks.for_each(work);
    }
    let middle = tasks.start + tasks.len() / 2;
    rayon_core::join(
        || for_each_on_current_pool(tasks.start..middle, work),
        || for_each_on_current_pool(middle..tasks.end, work),
    );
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
