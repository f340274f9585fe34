//! Vectors that are spread over the ranks of a job, whatever carries the messages.

mod exchange;
mod halo;
mod ranks;
mod rendezvous;

pub(crate) use exchange::Exchange;
pub use halo::Halo;
pub use ranks::{Message, Ranks, Reduction, Transport};
