//! Carries the messages of [`Ranks`] over MPI.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::environment::{is_finalized, is_initialized, threading_support};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use mpi::{Threading, ffi};

use crate::error::{RanksError, Result};
use crate::parallel::{Message, Ranks, Reduction, Transport};

impl Ranks {
    /// The processes of the application's communicator. Collective; it needs the feature `mpi`.
    ///
    /// Messages go on a duplicate, so they cannot meet the application's. Start MPI with at least
    /// `Threading::Funneled`, since the CPU and the GPU drivers have threads. With
    /// `Threading::Serialized` any thread may make collective calls on the result, and the library makes
    /// its own calls to MPI one at a time; the application must not call MPI meanwhile.
    pub fn from_mpi(communicator: &impl Communicator) -> Result<Self> {
        let _permit = permit()?;
        if threading_support() == Threading::Single {
            log::warn!(
                "MPI was started for a process with one thread, and devices have threads of their own: \
                 start it with `initialize_with_threading(Threading::Funneled)`"
            );
        }
        let own = communicator.duplicate();
        Ok(Self::over(Arc::new(Mpi {
            place: (own.rank() as usize, own.size() as usize),
            place_on_node: place_on_node(&own),
            communicator: ManuallyDrop::new(own),
            in_use: Mutex::default(),
        })))
    }
}

struct Mpi {
    communicator: ManuallyDrop<SimpleCommunicator>,
    /// MPI leaves two collective calls at once on one communicator undefined.
    in_use: Mutex<()>,
    place: (usize, usize),
    place_on_node: (usize, usize),
}

// SAFETY: the communicator is used only with a `permit`, which a thread gets only while MPI allows its calls.
unsafe impl Send for Mpi {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mpi {}

static IN_MPI: Mutex<()> = Mutex::new(());

/// The right to call MPI, if it is running and lets this thread do so. With less than
/// `Threading::Multiple`, only one thread has it at a time, whichever communicator it uses.
fn permit() -> Result<Option<MutexGuard<'static, ()>>> {
    let refuse = |cause| Err(RanksError::Mpi { cause }.into());
    if !is_initialized() || is_finalized() {
        return refuse("it has not been started, or has been finalized");
    }
    let mut is_main = 0;
    // SAFETY: MPI is running, and any thread may ask this.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    match threading_support() {
        Threading::Multiple => Ok(None),
        Threading::Single | Threading::Funneled if is_main == 0 => refuse("it was started for its main thread only"),
        _ => Ok(Some(IN_MPI.lock().unwrap_or_else(PoisonError::into_inner))),
    }
}

/// A core that several ranks may run on counts for each as its share, whatever `mpirun` has bound.
fn place_on_node(communicator: &SimpleCommunicator) -> (usize, usize) {
    let node = communicator.split_shared(communicator.rank());
    let cores: Vec<_> = core_affinity::get_core_ids().into_iter().flatten().map(|core| core.id).collect();
    let (own_len, mut len) = (cores.iter().max().map_or(1, |last| last + 1), 0);
    node.all_reduce_into(&own_len, &mut len, SystemOperation::max());
    let (mut own, mut users) = (vec![0u32; len], vec![0u32; len]);
    cores.iter().for_each(|&core| own[core] = 1);
    node.all_reduce_into(&own[..], &mut users[..], SystemOperation::sum());
    let rivals = cores.iter().map(|&core| users[core] as usize).max().unwrap_or(node.size() as usize);
    let threads = thread::available_parallelism().map_or(1, |threads| threads.get() / rivals);
    (node.rank() as usize, threads.max(1))
}

fn count(len: usize) -> Result<c_int> {
    let cause = "a message has more than 2³¹ - 1 entries";
    c_int::try_from(len).map_err(|_| RanksError::Mpi { cause }.into())
}

/// Where each of the stretches of these lengths starts, and then their total.
fn starts(counts: &[c_int]) -> Result<Vec<c_int>> {
    let mut starts = vec![0];
    for (n, &len) in counts.iter().enumerate() {
        starts.push(count(starts[n] as usize + len as usize)?);
    }
    Ok(starts)
}

impl Mpi {
    fn permit(&self) -> Result<impl Sized> {
        let own = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        Ok((permit()?, own))
    }
}

impl Transport for Mpi {
    fn place(&self) -> (usize, usize) {
        self.place
    }

    fn place_on_node(&self) -> (usize, usize) {
        self.place_on_node
    }

    fn reduce(&self, reduction: Reduction, values: &mut [f64]) -> Result<()> {
        let (_permit, own) = (self.permit()?, values.to_vec());
        let operation = match reduction {
            Reduction::Sum => SystemOperation::sum(),
            Reduction::Max => SystemOperation::max(),
        };
        self.communicator.all_reduce_into(&own[..], values, operation);
        Ok(())
    }

    fn all_to_all(&self, outgoing: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>> {
        let (_permit, size) = (self.permit()?, self.place.1);
        let sent_counts: Vec<_> = outgoing.iter().map(|list| count(list.len())).collect::<Result<_>>()?;
        let mut counts = vec![0; size];
        self.communicator.all_to_all_into(&sent_counts[..], &mut counts[..]);
        let (sent_starts, starts) = (starts(&sent_counts)?, starts(&counts)?);
        let (sent, mut received) = (outgoing.concat(), vec![0u64; starts[size] as usize]);
        self.communicator.all_to_all_varcount_into(
            &Partition::new(&sent[..], &sent_counts[..], &sent_starts[..size]),
            &mut PartitionMut::new(&mut received[..], &counts[..], &starts[..size]),
        );
        Ok(starts.windows(2).map(|ends| received[ends[0] as usize..ends[1] as usize].to_vec()).collect())
    }

    fn broadcast(&self, values: &mut [u32]) -> Result<()> {
        let _permit = self.permit()?;
        for piece in values.chunks_mut(c_int::MAX as usize) {
            self.communicator.process_at_rank(0).broadcast_into(piece);
        }
        Ok(())
    }

    fn abort(&self) -> ! {
        // Another thread may hold the permit while it waits for a rank that will never come.
        let is_free = IN_MPI.try_lock().is_ok();
        if is_free && let Ok(_permit) = permit() {
            self.communicator.abort(1)
        }
        // A launcher ends the job when one of its processes fails.
        std::process::exit(1)
    }

    /// The crate's own requests take slices, which a GPU's memory is not.
    unsafe fn exchange(&self, sends: &[Message], receives: &[Message], meanwhile: &mut dyn FnMut()) -> Result<()> {
        const TAG: c_int = 0;
        let _permit = self.permit()?;
        sends.iter().chain(receives).try_for_each(|message| count(message.reals.len()).map(drop))?;
        let (mut pending, communicator) = (Pending(Vec::new()), self.communicator.as_raw());
        for (n, &Message { rank, reals }) in receives.iter().chain(sends).enumerate() {
            let (rank, len, reals) = (rank as c_int, reals.len() as c_int, reals.cast());
            // SAFETY: the caller keeps the reals valid until we return, and `pending` waits before that.
            let status = unsafe {
                let (mut request, real) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_DOUBLE);
                let status = match n < receives.len() {
                    true => ffi::MPI_Irecv(reals, len, real, rank, TAG, communicator, &mut request),
                    false => ffi::MPI_Isend(reals, len, real, rank, TAG, communicator, &mut request),
                };
                pending.0.push(request);
                status
            };
            check(status)?;
        }
        meanwhile();
        check(pending.wait())
    }

    #[cfg(feature = "hypre")]
    fn is_mpi(&self) -> bool {
        true
    }

    #[cfg(feature = "hypre")]
    fn with_communicator(&self, work: &mut dyn FnMut(ffi::MPI_Comm) -> Result<()>) -> Result<()> {
        let _permit = self.permit()?;
        work(self.communicator.as_raw())
    }
}

fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(RanksError::Mpi { cause: "a message failed" }.into()),
    }
}

/// Messages under way. Even a panic waits for them, since MPI still has their memory.
struct Pending(Vec<ffi::MPI_Request>);

impl Pending {
    fn wait(&mut self) -> c_int {
        let mut requests = std::mem::take(&mut self.0);
        // SAFETY: each request is live or null.
        unsafe { ffi::MPI_Waitall(requests.len() as c_int, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE) }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            self.wait();
        }
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        // Where MPI cannot be called, finalizing it is what frees the communicator.
        if let Ok(_permit) = permit() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.communicator) };
        }
    }
}
