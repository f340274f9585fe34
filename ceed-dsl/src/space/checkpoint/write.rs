//! Writes a checkpoint.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use super::archive::Writer;
use super::fault::{bad_argument, broadcast, share};
use super::fingerprint::KnownMesh;
use super::format::{self, Content, Description, VERSION, VERSION_KEY, key};
use super::points::{PointOrder, points_of};
use super::unknowns::{Unknowns, check_spaces};
use crate::error::{MeshError, Result};
use crate::qfunction::FieldValue;
use crate::{Mesh, Ranks, Region, Space, State, Vector, memory};

/// What a simulation needs to go on after a stop: named vectors, states and numbers, with the time and the step.
///
/// It is written as one NumPy `.npz` file, which a [`Restart`](crate::Restart) reads on any device and any number of
/// ranks. A name is any text of 1 to 255 bytes, and can be used once. Mistakes show when the checkpoint is written.
///
/// ```
/// use ceed_dsl::prelude::*;
/// use ceed_dsl::{Checkpoint, Ranks, Restart};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let (path, ranks, device) = (folder.path().join("run.npz"), Ranks::default(), Device::cpu());
/// let space = Space::new(&Mesh::unit_box(Topology::Quad, &[4, 4])?.partition(&ranks)?, 2, 1)?;
/// let u = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [x * y])?)?;
/// Checkpoint::new(0.5, 20).vector("u", &[&space], &u).number("dt", 0.025).write(&path, &ranks)?;
///
/// let restart = Restart::open(&path, &ranks)?;
/// assert_eq!((restart.time(), restart.steps(), restart.number("dt")?), (0.5, 20, 0.025));
/// assert_eq!(restart.vector("u", &[&space], &device)?.to_vec()?, u.to_vec()?);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[must_use = "a checkpoint does nothing until it is written"]
pub struct Checkpoint {
    time: f64,
    step: u64,
    entries: Vec<(String, Result<Entry>)>,
}

enum Entry {
    /// With the shape of their array.
    Numbers(Vec<u64>, Vec<f64>),
    Vector(Vec<Space>, Vector),
    /// With the members of a state.
    Points(Mesh, Region, Vector, Option<Vec<(String, usize)>>),
}

impl Checkpoint {
    /// An empty one, for the simulation at `time`, after `step` steps.
    pub fn new(time: f64, step: u64) -> Self {
        Self { time, step, entries: Vec::new() }
    }

    /// Adds a function on one space, or on all the spaces that were [joined](Space::joined), in their order.
    ///
    /// Its ghosts are ignored.
    pub fn vector(self, name: &str, spaces: &[&Space], vector: &Vector) -> Self {
        self.with(name, Ok(Entry::Vector(spaces.iter().copied().cloned().collect(), vector.clone())))
    }

    /// Adds the values that a state has now. Its operator must have been built, on this `region` of cells or facets.
    pub fn state<T: FieldValue>(self, name: &str, mesh: &Mesh, region: &Region, state: &State<T>) -> Self {
        let entry = |values| Entry::Points(mesh.clone(), region.clone(), values, Some(state.members("value")));
        self.with(name, state.vector().map(entry))
    }

    /// Adds values at the points of a `region` of cells or facets: those of a [`Store`](crate::Store), or of
    /// [`Space::at_points`].
    pub fn values_at_points(self, name: &str, mesh: &Mesh, region: &Region, values: &Vector) -> Self {
        self.with(name, Ok(Entry::Points(mesh.clone(), region.clone(), values.clone(), None)))
    }

    /// Adds a number. That of rank 0 is stored.
    pub fn number(self, name: &str, value: f64) -> Self {
        self.with(name, Ok(Entry::Numbers(Vec::new(), vec![value])))
    }

    /// Adds a list of numbers that belong to no mesh, such as a probe's readings so far. That of rank 0 is stored.
    pub fn numbers(self, name: &str, values: &[f64]) -> Self {
        self.with(name, memory::copied(values).map(|values| Entry::Numbers(vec![values.len() as u64], values)))
    }

    fn with(mut self, name: &str, entry: Result<Entry>) -> Self {
        self.entries.push((name.into(), entry));
        self
    }

    /// Writes the file, from rank 0. Collective over `ranks`, which must be those of every mesh in it.
    ///
    /// The file takes the place of an earlier one only once it is whole and on the disk.
    pub fn write(self, path: impl AsRef<Path>, ranks: &Ranks) -> Result<()> {
        self.write_to(path.as_ref(), ranks)
    }

    fn write_to(self, path: &Path, ranks: &Ranks) -> Result<()> {
        let entries = ranks.agree(checked(self.entries, ranks))?;
        let listed = entries.iter().map(|(name, entry)| key(entry.content().folder(), name) + "\n");
        let contents: String = ["time\n".into(), "step\n".into()].into_iter().chain(listed).collect();
        // Ranks that differ here would wait for each other.
        let is_alike = broadcast(ranks, contents.clone().into_bytes())? == contents.as_bytes();
        if ranks.max([f64::from(!is_alike)])? != [0.0] {
            return Err(bad_argument("the ranks must give a checkpoint the same entries, in the same order".into()));
        }

        let mut file = share(ranks, path, (ranks.rank() == 0).then(|| Writer::create(path)))?;
        if let Some(file) = &mut file {
            file.count(VERSION_KEY, VERSION);
            file.text("contents", &contents);
            file.array("time", &[], &[self.time]);
            file.count("step", self.step);
        }
        let mut last_mesh = None;
        for (name, entry) in &entries {
            entry.write(name, &mut file, &mut last_mesh)?;
        }
        share(ranks, path, file.map(Writer::finish)).map(drop)
    }
}

fn checked(entries: Vec<(String, Result<Entry>)>, ranks: &Ranks) -> Result<Vec<(String, Entry)>> {
    let mut names = HashSet::new();
    let check = |(name, entry): (String, Result<Entry>)| {
        format::check_name(&name)?;
        let (entry, what) = (entry?, format!("{name:?} in a checkpoint"));
        if !names.insert(name.clone()) {
            return Err(bad_argument(format!("a checkpoint has two entries with the name {name:?}")));
        }
        match &entry {
            Entry::Numbers(..) => {}
            Entry::Vector(spaces, vector) => {
                check_spaces(&what, spaces)?;
                format::check_ranks(&what, &spaces[0].mesh.ranks(), ranks)?;
                if vector.len() != spaces[0].num_dofs() {
                    return Err(MeshError::Length { what, len: vector.len(), num_dofs: spaces[0].num_dofs() }.into());
                }
            }
            Entry::Points(mesh, region, values, _) => {
                format::check_ranks(&what, &mesh.ranks(), ranks)?;
                points_of(&what, mesh, region, values)?;
            }
        }
        Ok((name, entry))
    };
    entries.into_iter().map(check).collect()
}

impl Entry {
    fn content(&self) -> Content {
        match self {
            Self::Numbers(..) => Content::Numbers,
            Self::Vector(..) => Content::Vector,
            Self::Points(..) => Content::Points,
        }
    }

    /// Only rank 0 has the `file`. Collective.
    fn write(&self, name: &str, file: &mut Option<Writer>, last_mesh: &mut Option<KnownMesh>) -> Result<()> {
        let (description, packed, runs) = match self {
            Self::Numbers(shape, values) => {
                file.iter_mut().for_each(|file| file.array(&key(Content::Numbers.folder(), name), shape, values));
                return Ok(());
            }
            Self::Vector(spaces, vector) => {
                let mesh = known(&spaces[0].mesh, last_mesh)?;
                let order = Unknowns::new(&mesh.cells, spaces)?;
                let description = spaces[0].mesh.ranks().agree(Description::of_vector(mesh, spaces, &order))?;
                (description, order.pack(vector)?, order.runs)
            }
            Self::Points(mesh, region, values, members) => {
                let (points, num_comp) = points_of(name, mesh, region, values)?;
                let known = known(mesh, last_mesh)?;
                let order = PointOrder::new(&known.cells, region, &points, num_comp)?;
                let description = Description::of_points(known, region.dim, &order, members.as_deref());
                (description, mesh.ranks().agree(order.pack(values))?, order.runs)
            }
        };
        file.iter_mut().for_each(|file| description.write(file, name));
        runs.gather(&description.ranks(), &packed, &mut |reals| file.iter_mut().for_each(|file| file.reals(reals)))
    }
}

/// Most checkpoints have one mesh, which is then put in order once. Collective.
fn known<'a>(mesh: &Mesh, last: &'a mut Option<KnownMesh>) -> Result<&'a KnownMesh> {
    let same = last.take().filter(|known| known.is_of(mesh));
    Ok(last.insert(same.map_or_else(|| KnownMesh::new(mesh), Ok)?))
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.entries.iter().map(|(name, _)| name).collect();
        write!(f, "Checkpoint({names:?} at time {} and step {})", self.time, self.step)
    }
}
