//! Reads a checkpoint.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::archive::Reader;
use super::fault::{Fault, Kind, broadcast, share};
use super::fingerprint::KnownMesh;
use super::format::{self, Content, Description, VERSION, VERSION_KEY, key, reals_of};
use super::npy::Type;
use super::points::{PointOrder, points_of};
use super::runs::Runs;
use super::unknowns::{Unknowns, check_spaces};
use crate::backend::gpu::lock;
use crate::error::Result;
use crate::qfunction::FieldValue;
use crate::{Device, Mesh, Ranks, Region, Space, State, Vector, memory};

/// An open [`Checkpoint`](crate::Checkpoint), from which a simulation takes its vectors, states and numbers.
///
/// An entry that is from another mesh, space, region or rule is refused with the cause. A refusal changes nothing.
pub struct Restart {
    path: PathBuf,
    ranks: Ranks,
    /// On rank 0.
    file: Mutex<Option<Reader>>,
    time: f64,
    step: u64,
    /// The keys of the entries, in their order.
    keys: Vec<String>,
    /// By their keys.
    numbers: HashMap<String, Vec<f64>>,
}

impl Restart {
    /// Opens the file on rank 0, and checks all of it for damage. Collective.
    pub fn open(path: impl AsRef<Path>, ranks: &Ranks) -> Result<Self> {
        Self::open_at(path.as_ref(), ranks)
    }

    fn open_at(path: &Path, ranks: &Ranks) -> Result<Self> {
        let mut file = share(ranks, path, (ranks.rank() == 0).then(|| Reader::open(path)))?;
        let mut from_file = |read: &dyn Fn(&mut Reader) -> Result<Vec<u8>, Fault>| {
            broadcast(ranks, share(ranks, path, file.as_mut().map(read))?.unwrap_or_default())
        };
        let contents = from_file(&|file| contents(file).map(String::into_bytes))?;
        let keys: Vec<_> = String::from_utf8_lossy(&contents).lines().skip(2).map(String::from).collect();
        let moment =
            from_file(&|file| Ok([file.scalar("time", Type::Real)?, file.scalar("step", Type::Count)?].concat()))?;
        let (time, step) = (f64::from_le_bytes(moment.as_chunks().0[0]), u64::from_le_bytes(moment.as_chunks().0[1]));
        let mut numbers = HashMap::new();
        for key in keys.iter().filter(|key| key.starts_with(Content::Numbers.folder())) {
            let bytes = from_file(&|file| file.reals(key))?;
            numbers.insert(key.clone(), ranks.agree(memory::collect(reals_of(&bytes)))?);
        }
        Ok(Self { path: path.into(), ranks: ranks.clone(), file: file.into(), time, step, keys, numbers })
    }

    /// The time of the simulation.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The number of steps that it had taken.
    pub fn steps(&self) -> u64 {
        self.step
    }

    /// Whether there is an entry of this name, of any kind.
    pub fn contains(&self, name: &str) -> bool {
        self.content_of(name).is_some()
    }

    /// The number of this name.
    pub fn number(&self, name: &str) -> Result<f64> {
        match self.numbers(name)? {
            &[number] => Ok(number),
            list => Err(self.mismatch(format!("{name:?} is a list of {} numbers, and not one", list.len()))),
        }
    }

    /// The list of numbers of this name.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        let missing = || self.check_content(name, Content::Numbers).expect_err("all numbers were read");
        self.numbers.get(&key(Content::Numbers.folder(), name)).map(Vec::as_slice).ok_or_else(missing)
    }

    /// The function of this name, as a new vector with its ghosts filled in. Collective.
    ///
    /// `spaces` is one space, or all that were [joined](Space::joined), in their order.
    pub fn vector(&self, name: &str, spaces: &[&Space], device: &Device) -> Result<Vector> {
        let (ranks, what) = (&self.ranks, format!("{name:?} in a checkpoint"));
        let spaces: Vec<_> = spaces.iter().copied().cloned().collect();
        ranks.agree(self.check_content(name, Content::Vector).and_then(|()| {
            check_spaces(&what, &spaces)?;
            format::check_ranks(&what, &spaces[0].mesh.ranks(), ranks)
        }))?;
        let mesh = KnownMesh::new(&spaces[0].mesh)?;
        let order = Unknowns::new(&mesh.cells, &spaces)?;
        let description = ranks.agree(Description::of_vector(&mesh, &spaces, &order))?;
        let values = order.unpack(&self.read(name, &description, &order.runs)?)?;
        ranks.agree(Vector::from_slice(device, &values))
    }

    /// Overwrites the values of a state, whose operator has been built on this `region`. Collective.
    ///
    /// If a state was stored, its type must have had the same members.
    pub fn restore_state<T: FieldValue>(
        &self,
        name: &str,
        mesh: &Mesh,
        region: &Region,
        state: &State<T>,
    ) -> Result<()> {
        state.set_vector(&self.points(name, mesh, region, state.vector(), Some(&state.members("value")))?)
    }

    /// The values at points of this name, or those of a state, as a new vector. Collective.
    ///
    /// It has the device, the rule and the components of `like`, which lies at the points of `region`.
    pub fn values_at_points(&self, name: &str, mesh: &Mesh, region: &Region, like: &Vector) -> Result<Vector> {
        self.points(name, mesh, region, Ok(like.clone()), None)
    }

    fn points(
        &self,
        name: &str,
        mesh: &Mesh,
        region: &Region,
        like: Result<Vector>,
        members: Option<&[(String, usize)]>,
    ) -> Result<Vector> {
        let (ranks, what) = (&self.ranks, format!("{name:?} in a checkpoint"));
        let ((points, num_comp), like) = ranks.agree(like.and_then(|like| {
            self.check_content(name, Content::Points)?;
            format::check_ranks(&what, &mesh.ranks(), ranks)?;
            Ok((points_of(&what, mesh, region, &like)?, like))
        }))?;
        let mesh = KnownMesh::new(mesh)?;
        let order = PointOrder::new(&mesh.cells, region, &points, num_comp)?;
        let packed = self.read(name, &Description::of_points(&mesh, region.dim, &order, members), &order.runs)?;
        let plain = order.unpack(packed).and_then(|values| Vector::from_slice(like.device(), &values));
        ranks.agree(plain.and_then(|plain| plain.rearranged(like.layout())))
    }

    /// This rank's stored values of an entry that fits the `description`. Collective.
    fn read(&self, name: &str, description: &Description<'_>, runs: &Runs) -> Result<Vec<f64>> {
        let (key, mut file) = (key(description.content.folder(), name), lock(&self.file));
        let array = file.as_mut().map(|file| {
            description.check(file, name)?;
            file.array(&key)?.expecting(&description.header)
        });
        let mut array = share(&self.ranks, &self.path, array)?.map(Ok);
        let values = runs.scatter(&self.ranks, &mut |reals| {
            if let Some(Err(fault)) = array.iter_mut().flatten().next().map(|array| array.read_reals(reals)) {
                array = Some(Err(fault));
            }
        })?;
        share(&self.ranks, &self.path, array.map(|array| array?.finish()))?;
        Ok(values)
    }

    fn content_of(&self, name: &str) -> Option<Content> {
        Content::ALL.into_iter().find(|content| self.keys.contains(&key(content.folder(), name)))
    }

    fn check_content(&self, name: &str, wanted: Content) -> Result<()> {
        match self.content_of(name) {
            Some(content) if content == wanted => Ok(()),
            Some(content) => Err(self.mismatch(format!("{name:?} is {}, and not {}", content.noun(), wanted.noun()))),
            None => Err(self.mismatch(format!("it has nothing named {name:?}; its entries are {:?}", self.keys))),
        }
    }

    fn mismatch(&self, cause: String) -> crate::Error {
        Kind::Mismatch.because(cause).at(&self.path)
    }
}

/// The list of the entries, in a file of a known version that has all their arrays.
fn contents(file: &mut Reader) -> Result<String, Fault> {
    let arrays: HashSet<_> = file.keys().into_iter().collect();
    let require = |key: &str| match arrays.contains(key) {
        true => Ok(()),
        false => Err(Kind::Damaged.because(format!("it has no array {key:?}"))),
    };
    require(VERSION_KEY)?;
    let version = u64::from_le_bytes(file.scalar(VERSION_KEY, Type::Count)?);
    if version != VERSION {
        let cause =
            format!("it has version {version} of the format, and this release of ceed-dsl knows version {VERSION}");
        return Err(Kind::Unsupported.because(cause));
    }
    let (contents, mut names) = (file.text("contents")?, HashSet::new());
    if !contents.starts_with("time\nstep\n") {
        return Err(Kind::Damaged.because("its contents do not start with the time and the step"));
    }
    for key in contents.lines().skip(2) {
        let (folder, name) = key.split_once('/').unwrap_or_default();
        let content =
            Content::ALL.into_iter().find(|content| content.folder() == folder).filter(|_| names.insert(name));
        let content = content.ok_or_else(|| Kind::Damaged.because(format!("its contents list {key:?}")))?;
        require(key)?;
        for folder in ["about", "geometry", "reference"].into_iter().filter(|_| content != Content::Numbers) {
            require(&format!("{folder}/{name}"))?;
        }
    }
    Ok(contents)
}

impl fmt::Debug for Restart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Restart({:?} at time {} and step {}, from {:?})", self.keys, self.time, self.step, self.path)
    }
}
