//! Vectors that are spread over the ranks of a job, whatever carries the messages.

mod exchange;
mod halo;
mod layer;
#[cfg(feature = "checkpoint")]
mod least;
mod owners;
mod ranks;
mod rendezvous;

pub(crate) use exchange::Exchange;
pub use halo::Halo;
pub(crate) use layer::Layer;
pub(crate) use owners::{Owners, Unknown, ask_ranks};
pub use ranks::{Message, Ranks, Reduction, Transport};
