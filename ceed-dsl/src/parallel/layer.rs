//! A short vector of copies of some entries of a distributed one, from any ranks.

use std::sync::Mutex;

use super::rendezvous::Link;
use super::{Exchange, Halo, Unknown};
use crate::backend::gpu::lock;
use crate::backend::vector::Way;
use crate::{Device, Indices, Result, Vector, memory};

pub(crate) struct Layer {
    len: usize,
    vector_len: usize,
    /// The entries that this rank owns.
    owned: Copies,
    /// Those that this rank's cells have, owned or not.
    own: Copies,
    /// The entries that other ranks own are its ghosts.
    exchange: Mutex<Exchange>,
}

/// Entries that are both in the layer and in this rank's vector.
struct Copies {
    in_layer: Indices,
    in_vector: Indices,
    values: Mutex<Vector>,
}

impl Copies {
    fn new(device: &Device, lens: [usize; 2], pairs: impl Iterator<Item = (usize, usize)>) -> Result<Self> {
        let (in_layer, in_vector): (Vec<_>, Vec<_>) = pairs.unzip();
        Ok(Self {
            values: Vector::zeros(&device.in_double(), in_layer.len())?.into(),
            in_layer: Indices::new(device, lens[0], &in_layer)?,
            in_vector: Indices::new(device, lens[1], &in_vector)?,
        })
    }

    fn add(&self, layer: &Vector, vector: &mut Vector) -> Result<()> {
        let mut values = lock(&self.values);
        self.in_layer.copy(Way::Gather, &mut values, layer)?;
        self.in_vector.copy(Way::ScatterAdd, vector, &values)
    }
}

impl Layer {
    /// The `entries` are distinct. Each that this rank's cells have comes with its place here. Collective.
    pub fn new(halo: &Halo, device: &Device, entries: &[(Unknown, Option<usize>)]) -> Result<Self> {
        let (ranks, lens) = (halo.ranks(), [entries.len(), halo.local_len()]);
        let (mut wanted, mut places) = (vec![Vec::new(); ranks.size()], vec![Vec::new(); ranks.size()]);
        for (place, (Unknown { rank, index }, _)) in entries.iter().enumerate() {
            wanted[*rank].push(*index as u64);
            places[*rank].push(place);
        }
        let link = |(rank, (asked, ghosts)): (usize, (Vec<u64>, _))| Link {
            rank,
            owned: asked.into_iter().map(|index| index as usize).collect(),
            ghosts,
        };
        let mut links: Vec<_> = ranks.all_to_all(wanted)?.into_iter().zip(places).enumerate().map(link).collect();
        let Link { owned, ghosts: copies, .. } = links.remove(ranks.rank());
        links.retain(|link| !link.owned.is_empty() || !link.ghosts.is_empty());
        let own = entries.iter().enumerate().filter_map(|(place, &(_, index))| Some((place, index?)));
        let on_device = || {
            Ok::<_, crate::Error>(Self {
                len: entries.len(),
                vector_len: halo.local_len(),
                owned: Copies::new(device, lens, copies.into_iter().zip(owned))?,
                own: Copies::new(device, lens, own)?,
                exchange: Exchange::between(ranks, device, [lens[1], lens[0]], &links)?.into(),
            })
        };
        ranks.agree(on_device())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Copies the owners' values to `layer`, and runs `meanwhile` as they travel. That must send nothing. Collective.
    pub fn fetch(&self, vector: &Vector, layer: &mut Vector, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let mut exchange = lock(&self.exchange);
        exchange.send_to_ghosts(vector, &mut || {
            let mut values = lock(&self.owned.values);
            self.owned.in_vector.copy(Way::Gather, &mut values, vector)?;
            self.owned.in_layer.copy(Way::Scatter, layer, &values)?;
            meanwhile()
        })?;
        exchange.unpack_ghosts(layer)
    }

    /// The layer of `vector`, in a new one. Collective.
    pub fn of(&self, vector: &Vector) -> Result<Vector> {
        let mut layer = Vector::zeros(vector.device(), self.len)?;
        self.fetch(vector, &mut layer, &mut || Ok(()))?;
        Ok(layer)
    }

    /// For each of its entries, the place in this rank's vector if this rank's cells have it.
    pub fn own_entries(&self) -> Result<Vec<Option<usize>>> {
        let mut entries = memory::filled(self.len, None)?;
        for (&in_layer, &in_vector) in self.own.in_layer.places().iter().zip(self.own.in_vector.places()) {
            entries[in_layer as usize] = Some(in_vector as usize);
        }
        Ok(entries)
    }

    /// Adds the entries of this rank's cells to its vector, where some may be ghosts.
    pub fn add_own(&self, layer: &Vector, vector: &mut Vector) -> Result<()> {
        self.own.add(layer, vector)
    }

    /// The layer of the vector that has only the entries `kept` and this [`halo`](Halo::of_entries), and which entries of
    /// this layer it has. Collective.
    pub fn of_entries(&self, kept: &[usize], halo: &Halo, device: &Device) -> Result<(Self, Vec<usize>)> {
        let (rank, size) = (halo.ranks().rank(), halo.ranks().size());
        let mut names = memory::filled(self.vector_len, -1.0)?;
        kept.iter().enumerate().for_each(|(index, &fine)| names[fine] = (index * size + rank) as f64);
        let (names, own) = (self.of(&Vector::from_slice(&device.in_double(), &names)?)?.to_vec()?, self.own_entries()?);
        let places = memory::collect((0..self.len).filter(|&place| names[place] >= 0.0))?;
        let entry = |&place: &usize| {
            let name = names[place] as usize;
            (
                Unknown { rank: name % size, index: name / size },
                own[place].and_then(|fine| kept.binary_search(&fine).ok()),
            )
        };
        Ok((Self::new(halo, device, &memory::collect(places.iter().map(entry))?)?, places))
    }

    /// Adds every entry to its owner's. Collective.
    pub fn add_to_owners(&self, layer: &Vector, vector: &mut Vector) -> Result<()> {
        let mut exchange = lock(&self.exchange);
        exchange.pack_ghosts(layer)?;
        exchange.add_to_owners(vector, &mut |vector| self.owned.add(layer, vector))
    }
}
