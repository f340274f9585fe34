//! Memory that a repeated piece of work has let go of, kept for its next round.
//!
//! A time step runs solvers, preconditioners and the user's own closures, which all make vectors as they go. With these
//! spares behind them none has to keep its own, and a GPU neither allocates nor waits to free.

use std::any::Any;
use std::cell::RefCell;

thread_local! {
    static IN_USE: RefCell<Option<Spares>> = const { RefCell::new(None) };
}

/// Pieces of memory of one kind can stand in for each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// By the bytes in a real, and their number.
    Host(usize, usize),
    /// By the address of the driver, whose one stream orders all uses, and the bytes.
    Gpu(usize, usize),
}

#[derive(Default)]
pub(crate) struct Spares(Vec<Shelf>);

struct Shelf {
    kind: Kind,
    pieces: Vec<Box<dyn Any>>,
    /// How often there was no piece to take.
    misses: usize,
    is_wanted: bool,
}

impl Spares {
    /// Runs one round of `work`, whose memory on this thread comes from here and goes back here. Kinds that it did
    /// not ask for are then freed.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let _loan = Loan { outer: IN_USE.replace(Some(std::mem::take(self))), lender: self };
        work()
    }
}

struct Loan<'a> {
    outer: Option<Spares>,
    lender: &'a mut Spares,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *self.lender = IN_USE.replace(self.outer.take()).unwrap_or_default();
        self.lender.0.retain_mut(|shelf| std::mem::take(&mut shelf.is_wanted));
    }
}

/// None if no spares are lent to this thread. Vectors may be dropped while the thread ends, or among spares.
fn with_shelves<T>(work: impl FnOnce(&mut Vec<Shelf>) -> Option<T>) -> Option<T> {
    IN_USE.try_with(|spares| work(&mut spares.try_borrow_mut().ok()?.as_mut()?.0)).ok()?
}

/// A piece with any contents.
pub(super) fn take<T: 'static>(kind: Kind) -> Option<T> {
    let piece = with_shelves(|shelves| {
        let Some(shelf) = shelves.iter_mut().find(|shelf| shelf.kind == kind) else {
            shelves.push(Shelf { kind, pieces: Vec::new(), misses: 1, is_wanted: true });
            return None;
        };
        (shelf.misses, shelf.is_wanted) = (shelf.misses + usize::from(shelf.pieces.is_empty()), true);
        shelf.pieces.pop()
    });
    piece?.downcast().ok().map(|piece| *piece)
}

/// Keeps what `give_up` returns, if its kind is in demand. What a set-up needs once is not.
pub(super) fn offer(kind: Kind, give_up: &mut dyn FnMut() -> Box<dyn Any>) {
    with_shelves(|shelves| {
        let shelf = shelves.iter_mut().find(|shelf| shelf.kind == kind)?;
        (shelf.misses > 1 && shelf.pieces.len() < shelf.misses).then(|| shelf.pieces.push(give_up()))
    });
}

/// Frees all spares, since memory has run out. Says whether there were any.
pub(super) fn free_all() -> bool {
    let free = |shelf: &mut Shelf| std::mem::take(&mut shelf.pieces).len();
    with_shelves(|shelves| Some(shelves.iter_mut().map(free).sum::<usize>())).is_some_and(|count| count > 0)
}
