//! The processes of a job, and the few things that they do together.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytemuck::Pod;

use crate::error::{Error, RanksError, Result};
use crate::{Device, memory};

/// What carries messages between ranks. Every rank makes the same calls in the same order.
pub trait Transport: Send + Sync {
    /// This rank and the number of them.
    fn place(&self) -> (usize, usize);
    /// This rank's number within its machine, and its share of that machine's threads.
    fn place_on_node(&self) -> (usize, usize);
    /// Replaces each value by its sum or its maximum over the ranks, which is the same on all.
    fn reduce(&self, reduction: Reduction, values: &mut [f64]) -> Result<()>;
    /// Sends list `r` to rank `r`, and returns the list from each.
    fn all_to_all(&self, outgoing: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>>;
    /// Gives every rank the values of rank 0.
    fn broadcast(&self, values: &mut [u32]) -> Result<()>;
    /// Ends all ranks with a failure.
    fn abort(&self) -> !;
    /// Starts all messages, runs `meanwhile`, and waits for them. Only neighbours take part.
    ///
    /// # Safety
    /// The messages' reals must be valid and otherwise unused until it returns.
    unsafe fn exchange(&self, sends: &[Message], receives: &[Message], meanwhile: &mut dyn FnMut()) -> Result<()>;
    /// Whether the messages go over MPI.
    #[cfg(feature = "hypre")]
    fn is_mpi(&self) -> bool {
        false
    }
    /// Runs `work`, which alone may call MPI meanwhile, with the communicator.
    #[cfg(feature = "hypre")]
    fn with_communicator(&self, _work: &mut dyn FnMut(mpi::ffi::MPI_Comm) -> Result<()>) -> Result<()> {
        Err(RanksError::Mpi { cause: "these ranks have another transport" }.into())
    }
}

/// How the ranks' values become one.
#[derive(Clone, Copy)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The greatest. None of them is NaN.
    Max,
}

/// Reals on their way to or from another rank.
pub struct Message {
    /// The other rank.
    pub rank: usize,
    /// On the host, or on a GPU if the ranks are [aware](Ranks::gpu_aware) of it.
    pub reals: *mut [f64],
}

/// Adds words to those for a rank.
type SendWords<'a> = &'a mut dyn FnMut(usize, &[u64]) -> Result<()>;

/// The processes that solve one problem together. Clones are cheap.
///
/// The default is this process alone, so one program serves both cases. A call that is *collective*
/// must be made by all ranks, in the same order, so a second thread needs `Ranks` of its own, and an
/// MPI that was started with `Threading::Multiple`.
///
/// An apply or a solve can fail on one rank alone, as when its memory runs out. The others then wait
/// for it, so run a job's work inside [`abort_on_failure`](Self::abort_on_failure).
#[derive(Clone, Default)]
pub struct Ranks {
    transport: Option<Arc<dyn Transport>>,
    is_gpu_aware: bool,
}

impl Ranks {
    #[doc(hidden)]
    pub fn over(transport: Arc<dyn Transport>) -> Self {
        Self { transport: Some(transport), is_gpu_aware: false }
    }

    /// The same ranks, whose messages go straight from and to a GPU's memory, not through the host.
    /// That GPU is current while MPI sends and receives them.
    ///
    /// # Safety
    /// The MPI must take pointers to the memory of the GPUs in use.
    pub unsafe fn gpu_aware(self) -> Self {
        Self { is_gpu_aware: true, ..self }
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.transport.as_ref().map_or(0, |transport| transport.place().0)
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.transport.as_ref().map_or(1, |transport| transport.place().1)
    }

    /// This rank's part of the kind of hardware that `name` [opens](Device#impl-FromStr-for-Device).
    ///
    /// A machine's ranks take its GPUs in turn, or share out its cores. A name with a number, such
    /// as `cuda:1`, is taken as it stands.
    pub fn device(&self, name: &str) -> Result<Device> {
        match &self.transport {
            Some(transport) => Device::share_of(name, transport.place_on_node()),
            None => name.parse(),
        }
    }

    /// The sum of each value over the ranks. Collective.
    pub fn sum<const N: usize>(&self, values: [f64; N]) -> Result<[f64; N]> {
        self.reduce(Reduction::Sum, values)
    }

    /// Replaces each value by its sum over the ranks. Collective.
    pub(crate) fn sum_in_place(&self, values: &mut [f64]) -> Result<()> {
        let transport = self.transport().filter(|_| !values.is_empty());
        transport.map_or(Ok(()), |transport| transport.reduce(Reduction::Sum, values))
    }

    /// The greatest of each value over the ranks. NaN counts as infinity. Collective.
    pub fn max<const N: usize>(&self, values: [f64; N]) -> Result<[f64; N]> {
        // MPI does not say what its maximum makes of NaN, so ranks might disagree.
        self.reduce(Reduction::Max, values.map(|value| value.min(f64::INFINITY)))
    }

    fn reduce<const N: usize>(&self, reduction: Reduction, mut values: [f64; N]) -> Result<[f64; N]> {
        if let Some(transport) = &self.transport {
            transport.reduce(reduction, &mut values)?;
        }
        Ok(values)
    }

    /// Sends list `r` to rank `r`, and returns the list that each rank sent here. Collective.
    ///
    /// There must be one list for each rank.
    pub(crate) fn all_to_all(&self, outgoing: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>> {
        assert_eq!(outgoing.len(), self.size(), "each rank needs one list");
        match &self.transport {
            Some(transport) => transport.all_to_all(outgoing),
            None => Ok(outgoing),
        }
    }

    /// Sends each message to the rank that comes with it, and returns those that were sent here. Collective.
    pub(crate) fn deliver<T: Pod>(&self, messages: impl Iterator<Item = (usize, T)>) -> Result<Vec<T>> {
        let mut outgoing = vec![Vec::<u64>::new(); self.size()];
        for (rank, message) in messages {
            let words = bytemuck::cast_slice(std::slice::from_ref(&message));
            memory::reserve(&mut outgoing[rank], words.len())?;
            outgoing[rank].extend_from_slice(words);
        }
        let incoming = self.all_to_all(outgoing)?;
        memory::collect(
            incoming.iter().filter(|words| !words.is_empty()).flat_map(|words| bytemuck::cast_slice(words)).copied(),
        )
    }

    /// Delivers what `write` sends to each rank, and returns what each sent here. If `write` fails on any rank, all
    /// fail. Collective.
    pub(crate) fn post(&self, write: &mut dyn FnMut(SendWords) -> Result<()>) -> Result<Vec<Vec<u64>>> {
        let mut outgoing = vec![Vec::<u64>::new(); self.size()];
        self.agree(write(&mut |rank, words| {
            memory::reserve(&mut outgoing[rank], words.len()).map(|()| outgoing[rank].extend_from_slice(words))
        }))?;
        self.all_to_all(outgoing)
    }

    /// Every rank's list. Collective.
    pub(crate) fn all_gather(&self, own: Vec<u64>) -> Result<Vec<Vec<u64>>> {
        self.all_to_all(vec![own; self.size()])
    }

    /// `result`, unless it is a success and another rank's is not. Collective.
    ///
    /// After a step that is not collective itself, such as reading a file, this has all of them
    /// leave together. The others get [`RanksError::Elsewhere`], with the message.
    pub fn agree<T, E: fmt::Display + From<Error>>(&self, result: Result<T, E>) -> Result<T, E> {
        let failure = self.first_failure(result.as_ref().err().map(|error| format!("{error:#}")));
        let value = result?;
        failure?;
        Ok(value)
    }

    /// Prints `error`, and ends the process of every rank with status 1. Any one rank may call it.
    pub fn abort(&self, error: impl fmt::Display) -> ! {
        eprintln!("error: on rank {}: {error:#}", self.rank());
        match &self.transport {
            Some(transport) => transport.abort(),
            None => std::process::exit(1),
        }
    }

    /// Runs `work`, and [aborts](Self::abort) the job if it returns an error or panics on this rank.
    ///
    /// A rank that just leaves `main` finalizes MPI, and there waits for ranks that are waiting for it.
    ///
    /// ```
    /// # let ranks = ceed_dsl::Ranks::default();
    /// let [size] = ranks.abort_on_failure(|| ranks.sum([1.0]));
    /// # assert_eq!(size, 1.0);
    /// ```
    pub fn abort_on_failure<T, E: fmt::Display>(&self, work: impl FnOnce() -> Result<T, E>) -> T {
        // Nothing that the panic left half done is seen again.
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => result.unwrap_or_else(|error| self.abort(error)),
            Err(_) => self.abort("it panicked"),
        }
    }

    /// Gives every rank the values of rank 0. Collective.
    #[cfg(any(feature = "checkpoint", feature = "mpi"))]
    pub(crate) fn broadcast(&self, values: &mut [u32]) -> Result<()> {
        self.transport().map_or(Ok(()), |transport| transport.broadcast(values))
    }

    #[cfg(feature = "hypre")]
    pub(crate) fn is_mpi(&self) -> bool {
        self.transport().is_some_and(Transport::is_mpi)
    }

    /// For ranks that are [MPI's](Self::is_mpi). `work` must make no call on them.
    #[cfg(feature = "hypre")]
    pub(crate) fn with_communicator(&self, work: &mut dyn FnMut(mpi::ffi::MPI_Comm) -> Result<()>) -> Result<()> {
        self.transport().expect("the ranks are MPI's").with_communicator(work)
    }

    fn first_failure(&self, own: Option<String>) -> Result<()> {
        if self.sum([f64::from(own.is_some())])? == [0.0] {
            return Ok(());
        }
        // The line break marks a failure even if its message is empty.
        let own = own.map_or(String::new(), |message| message + "\n");
        let messages = self.all_gather(own.bytes().map(u64::from).collect())?;
        let rank = messages.iter().position(|message| !message.is_empty()).unwrap_or(0);
        let bytes: Vec<_> = messages[rank].iter().map(|&byte| byte as u8).collect();
        let message = String::from_utf8_lossy(&bytes).trim_end().to_owned();
        Err(RanksError::Elsewhere { rank, message }.into())
    }

    pub(super) fn transport(&self) -> Option<&dyn Transport> {
        self.transport.as_deref()
    }

    pub(super) fn is_gpu_aware(&self) -> bool {
        self.is_gpu_aware
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks(rank {} of {})", self.rank(), self.size())
    }
}
