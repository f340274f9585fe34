//! Ranks that are threads of one process, so that all but the MPI calls is tested without MPI.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ceed_dsl::__private::{Message, Reduction, Transport};
use ceed_dsl::{Ranks, Result};

/// Longer than any compile that another rank may be waiting for.
const PATIENCE: Duration = Duration::from_secs(600);

/// Runs `work` on each of `size` ranks, and returns their results in order.
///
/// # Panics
/// If a rank panics, ends while another waits for it, or makes another call than the others.
pub fn on_ranks<T: Send>(size: usize, work: impl Fn(Ranks) -> T + Sync) -> Vec<T> {
    on_watched_ranks(size, Arc::new(|| ()), work)
}

/// Like [`on_ranks`], and calls `watch` wherever MPI would touch the memory of a halo's messages.
pub fn on_watched_ranks<T: Send>(
    size: usize,
    watch: Arc<dyn Fn() + Send + Sync>,
    work: impl Fn(Ranks) -> T + Sync,
) -> Vec<T> {
    let mut ends: Vec<_> =
        (0..size).map(|rank| Threads { rank, to: Vec::new(), from: Vec::new(), watch: watch.clone() }).collect();
    for (sender, receiver) in (0..size).flat_map(|sender| (0..size).map(move |receiver| (sender, receiver))) {
        let (to, from) = channel();
        ends[sender].to.push(Mutex::new(Some(to)));
        ends[receiver].from.push(Mutex::new(from));
    }
    let work = &work;
    std::thread::scope(|scope| {
        let start = |end| {
            scope.spawn(move || {
                let end = HangUp(Arc::new(end));
                work(Ranks::over(end.0.clone()))
            })
        };
        let threads: Vec<_> = ends.into_iter().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The call that sent it, and its words.
type Letter = (&'static str, Vec<u64>);

struct Threads {
    rank: usize,
    to: Vec<Mutex<Option<Sender<Letter>>>>,
    from: Vec<Mutex<Receiver<Letter>>>,
    watch: Arc<dyn Fn() + Send + Sync>,
}

/// Closes a rank's channels when its work ends, although its result may hold on to them.
struct HangUp(Arc<Threads>);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.to.iter().for_each(|to| *to.lock().unwrap() = None);
    }
}

impl Threads {
    fn send(&self, rank: usize, call: &'static str, words: Vec<u64>) {
        // A rank that has already ended is found out by whoever waits for it.
        let _ = self.to[rank].lock().unwrap().as_ref().map(|to| to.send((call, words)));
    }

    fn receive(&self, rank: usize, call: &'static str) -> Vec<u64> {
        let letter = self.from[rank].lock().unwrap().recv_timeout(PATIENCE);
        let (sent_by, words) =
            letter.unwrap_or_else(|error| panic!("rank {} waits in `{call}` for rank {rank}: {error}", self.rank));
        assert_eq!(sent_by, call, "ranks {rank} and {} are in different calls", self.rank);
        words
    }

    fn trade(&self, call: &'static str, outgoing: Vec<Vec<u64>>) -> Vec<Vec<u64>> {
        outgoing.into_iter().enumerate().for_each(|(rank, words)| self.send(rank, call, words));
        (0..self.from.len()).map(|rank| self.receive(rank, call)).collect()
    }
}

impl Transport for Threads {
    fn place(&self) -> (usize, usize) {
        (self.rank, self.from.len())
    }

    fn place_on_node(&self) -> (usize, usize) {
        (self.rank, 1)
    }

    fn reduce(&self, reduction: Reduction, values: &mut [f64]) -> Result<()> {
        let (call, join): (_, fn(f64, f64) -> f64) = match reduction {
            Reduction::Sum => ("sum", |a, b| a + b),
            Reduction::Max => ("max", f64::max),
        };
        let own = values.iter().map(|value| value.to_bits()).collect();
        let all = self.trade(call, vec![own; self.from.len()]);
        for (n, value) in values.iter_mut().enumerate() {
            *value = all.iter().map(|words| f64::from_bits(words[n])).reduce(join).unwrap();
        }
        Ok(())
    }

    fn all_to_all(&self, outgoing: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>> {
        Ok(self.trade("all_to_all", outgoing))
    }

    fn broadcast(&self, values: &mut [u32]) -> Result<()> {
        let own = values.iter().map(|&value| value.into()).collect();
        let first = self.trade("broadcast", vec![own; self.from.len()]).swap_remove(0);
        values.iter_mut().zip(first).for_each(|(value, word)| *value = word as u32);
        Ok(())
    }

    fn abort(&self) -> ! {
        panic!("rank {} ends the job", self.rank)
    }

    /// Reads what it sends as late as a real transport might, and spoils what it is to receive.
    unsafe fn exchange(&self, sends: &[Message], receives: &[Message], meanwhile: &mut dyn FnMut()) -> Result<()> {
        // SAFETY: the caller's promise.
        let reals = |message: &Message| unsafe { &mut *message.reals };
        receives.iter().for_each(|message| reals(message).fill(f64::NAN));
        (self.watch)();
        meanwhile();
        (self.watch)();
        for message in sends {
            self.send(message.rank, "exchange", reals(message).iter().map(|real| real.to_bits()).collect());
        }
        for message in receives {
            let received: Vec<_> = self.receive(message.rank, "exchange").into_iter().map(f64::from_bits).collect();
            reals(message).copy_from_slice(&received);
        }
        Ok(())
    }
}
