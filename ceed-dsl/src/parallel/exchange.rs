//! Packs a halo's entries on a device, and moves them between the ranks.

use std::ptr::slice_from_raw_parts_mut;

use super::rendezvous::Link;
use super::{Message, Ranks};
use crate::backend::vector::{SlicedRows, Way};
use crate::{Device, DeviceKind, Indices, Result, Vector, sort};

/// Its buffers and messages are in `f64`, and serve vectors of either precision.
pub(crate) struct Exchange {
    ranks: Ranks,
    /// The owned entries that some other rank has, each once, and room for their values.
    shared: Indices,
    shared_values: Vector,
    /// From those values to the messages, in which one may be several times; and back.
    spread: SlicedRows,
    collect: SlicedRows,
    owner_side: Side,
    ghosts: Indices,
    ghost_side: Side,
}

/// The messages at one end of the links, one after another.
struct Side {
    packed: Vector,
    /// Their copy on the host, unless the transport can reach the device's memory.
    staged: Option<Vec<f64>>,
    /// The other rank, and the length.
    messages: Vec<(usize, usize)>,
}

impl Exchange {
    /// The owned entries lie in vectors of the first of `lens`, and the ghosts in vectors of the second.
    pub(super) fn between(ranks: &Ranks, device: &Device, lens: [usize; 2], links: &[Link]) -> Result<Self> {
        let device = &device.in_double();
        let side = |places: fn(&Link) -> &[usize]| -> Result<_> {
            let all: Vec<usize> = links.iter().flat_map(places).copied().collect();
            let is_reachable = device.kind() == DeviceKind::Cpu || ranks.is_gpu_aware();
            let side = Side {
                packed: Vector::zeros(device, all.len())?,
                staged: (!is_reachable).then(|| vec![0.0; all.len()]),
                messages: links.iter().map(|link| (link.rank, places(link).len())).collect(),
            };
            Ok((all, side))
        };
        let ((owned, owner_side), (ghosts, ghost_side)) = (side(|link| &link.owned)?, side(|link| &link.ghosts)?);

        let mut order: Vec<usize> = (0..owned.len()).collect();
        sort::by_key(&mut order, |&slot| owned[slot] as u64)?;
        let (mut shared, mut starts, mut sources) = (Vec::new(), vec![0], vec![(0, 1.0); owned.len()]);
        for slots in order.chunk_by(|&a, &b| owned[a] == owned[b]) {
            slots.iter().for_each(|&slot| sources[slot].0 = shared.len() as u32);
            starts.push(starts[shared.len()] + slots.len());
            shared.push(owned[slots[0]]);
        }
        let slots: Vec<_> = order.iter().map(|&slot| (slot as u32, 1.0)).collect();
        let one_each: Vec<_> = (0..=owned.len()).collect();
        Ok(Self {
            ranks: ranks.clone(),
            shared_values: Vector::zeros(device, shared.len())?,
            spread: SlicedRows::new(device, shared.len(), &one_each, &sources)?,
            collect: SlicedRows::new(device, owned.len(), &starts, &slots)?,
            shared: Indices::new(device, lens[0], &shared)?,
            owner_side,
            ghosts: Indices::new(device, lens[1], &ghosts)?,
            ghost_side,
        })
    }

    pub(super) fn device(&self) -> &Device {
        self.shared_values.device()
    }

    /// Fetches the values of the ghosts, for `unpack_ghosts`, and runs `meanwhile` as they travel.
    pub fn send_to_ghosts(&mut self, vector: &Vector, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.shared.copy(Way::Gather, &mut self.shared_values, vector)?;
        self.spread.multiply(&self.shared_values, &mut self.owner_side.packed)?;
        travel(&self.ranks, &mut self.owner_side, &mut self.ghost_side, meanwhile)
    }

    pub fn unpack_ghosts(&self, vector: &mut Vector) -> Result<()> {
        self.ghosts.copy(Way::Scatter, vector, &self.ghost_side.packed)
    }

    pub fn clear_ghosts(&self, vector: &mut Vector) -> Result<()> {
        vector.fill_at(&self.ghosts, 0.0)
    }

    /// `meanwhile` may add to any entry but a ghost.
    pub fn sum_to_owners(
        &mut self,
        vector: &mut Vector,
        meanwhile: &mut dyn FnMut(&mut Vector) -> Result<()>,
    ) -> Result<()> {
        self.pack_ghosts(vector)?;
        self.clear_ghosts(vector)?;
        self.add_to_owners(vector, meanwhile)
    }

    pub(super) fn pack_ghosts(&mut self, vector: &Vector) -> Result<()> {
        self.ghosts.copy(Way::Gather, &mut self.ghost_side.packed, vector)
    }

    /// Sends the ghosts that were packed last.
    pub(super) fn add_to_owners(
        &mut self,
        vector: &mut Vector,
        meanwhile: &mut dyn FnMut(&mut Vector) -> Result<()>,
    ) -> Result<()> {
        travel(&self.ranks, &mut self.ghost_side, &mut self.owner_side, &mut || meanwhile(vector))?;
        self.collect.multiply(&self.owner_side.packed, &mut self.shared_values)?;
        self.shared.copy(Way::ScatterAdd, vector, &self.shared_values)
    }
}

fn travel(ranks: &Ranks, from: &mut Side, to: &mut Side, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let Some(transport) = ranks.transport() else {
        return meanwhile();
    };
    // Either wait also ends the work that still reads what the last messages brought.
    match &mut from.staged {
        Some(staged) => from.packed.copy_to_slice(staged)?,
        None => from.packed.device().synchronize()?,
    }
    let (sends, receives, mut outcome) = (from.messages()?, to.messages()?, Ok(()));
    // SAFETY: the messages lie in the two sides, which `meanwhile` cannot reach.
    let mut exchange = || unsafe { transport.exchange(&sends, &receives, &mut || outcome = meanwhile()) };
    match from.staged {
        Some(_) => exchange()?,
        // A GPU-aware MPI copies with the calling thread's current device, or context.
        None => from.packed.device().with_current(exchange)?,
    }
    outcome?;
    to.staged.as_ref().map_or(Ok(()), |staged| to.packed.copy_from_slice(staged))
}

impl Side {
    fn messages(&mut self) -> Result<Vec<Message>> {
        let mut next = match &mut self.staged {
            Some(staged) => staged.as_mut_ptr(),
            None => self.packed.as_mut_ptr()?,
        };
        let message = |&(rank, len): &(usize, usize)| {
            let reals = slice_from_raw_parts_mut(next, len);
            next = next.wrapping_add(len);
            Message { rank, reals }
        };
        Ok(self.messages.iter().filter(|(_, len)| *len > 0).map(message).collect())
    }
}
