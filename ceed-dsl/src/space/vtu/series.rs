//! Pictures at several times, and the PVD file that lists them.
//!
//! The list is replaced in one step, after the picture that it adds. No file that it names is ever written to.

use std::path::{Path, PathBuf};
use std::{fs, io};

use quick_xml::Reader;
use quick_xml::escape::escape;
use quick_xml::events::{BytesStart, Event};

use super::Picture;
use super::draft::Draft;
use super::xml::{self, Xml};
use crate::Ranks;
use crate::error::{Error, MeshError, Result};

/// About a million entries.
const MAX_BYTES: u64 = 1 << 26;

/// [`Picture`]s at rising times, listed in a `.pvd` file that ParaView plays as an animation. It needs the feature `vtu`.
///
/// The pictures of `heat.pvd` lie beside it, as `heat_000000.vtu` and so on, or in pieces on several ranks. Whenever the
/// program is killed, the list is valid and all the files that it names are whole.
///
/// ```no_run
/// # use ceed_dsl::prelude::*;
/// use ceed_dsl::{Picture, TimeSeries};
///
/// # fn run(mesh: &Mesh, space: &Space, u: &Vector) -> ceed_dsl::Result<()> {
/// let mut series = TimeSeries::create("heat.pvd", &mesh.ranks())?;
/// for step in 0..10 {
///     series.write(0.1 * f64::from(step), &Picture::new(mesh).field("temperature", space, u))?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct TimeSeries {
    /// Absolute, since the program may change its folder.
    path: PathBuf,
    stem: String,
    ranks: Ranks,
    /// The same on all ranks.
    entries: Vec<Entry>,
    /// That of the next picture, which no entry has.
    number: u64,
}

#[derive(Clone, Debug)]
struct Entry {
    time: f64,
    /// Relative to the list.
    file: String,
}

impl TimeSeries {
    /// Starts a series with no entries, in place of any that is at `path`. The `ranks` are those of the pictures' mesh.
    /// Collective.
    pub fn create(path: impl AsRef<Path>, ranks: &Ranks) -> Result<Self> {
        Self::open(path.as_ref(), ranks, None)
    }

    /// Continues a series after a restart, on any number of ranks. Collective.
    ///
    /// It keeps the entries up to and at `time`, exactly, and drops the later ones, whose files new pictures will replace.
    /// If there is no file at `path`, it starts one. A file that is no such list is refused, and left as it is.
    pub fn resume(path: impl AsRef<Path>, ranks: &Ranks, time: f64) -> Result<Self> {
        Self::open(path.as_ref(), ranks, Some(time))
    }

    /// Writes a picture, and then adds it to the list. If that fails, the series is as it was. Collective.
    ///
    /// A picture at the time of the last entry takes its place, and an earlier one is refused.
    pub fn write(&mut self, time: f64, picture: &Picture<'_>) -> Result<()> {
        self.ranks.agree(self.check(time, &picture.mesh.ranks()))?;
        let file = format!("{}_{:06}.{}", self.stem, self.number, if self.ranks.size() > 1 { "pvtu" } else { "vtu" });
        picture.write_files(&self.path.with_file_name(&file))?;
        let (kept, entry) = (self.entries.partition_point(|entry| entry.time < time), Entry { time, file });
        self.write_list(&self.entries[..kept], Some(&entry))?;
        self.entries.truncate(kept);
        self.entries.push(entry);
        self.number += 1;
        Ok(())
    }

    /// The times of the entries.
    pub fn times(&self) -> Vec<f64> {
        self.entries.iter().map(|entry| entry.time).collect()
    }

    fn open(path: &Path, ranks: &Ranks, until: Option<f64>) -> Result<Self> {
        let mut series = ranks.agree(Self::empty(path, ranks))?;
        if let Some(time) = until {
            ranks.agree(if time.is_nan() { Err(series.refusal("cannot be resumed at NaN".into())) } else { Ok(()) })?;
            let unreadable = |cause| series.refusal(format!("cannot be resumed: {cause}"));
            // The other ranks' machines may not see the latest list yet.
            let text = ranks.agree(if ranks.rank() == 0 { read(path).map_err(unreadable) } else { Ok(None) })?;
            if let Some(text) = broadcast(ranks, text)? {
                series.entries = entries(&text).map_err(unreadable)?;
                series.entries.retain(|entry| entry.time <= time);
            }
        }
        let number = |entry: &Entry| {
            let digits = entry.file.rsplit_once('_')?.1.split('.').next()?;
            digits.parse::<u32>().ok().map(|number| u64::from(number) + 1)
        };
        series.number = series.entries.iter().filter_map(number).max().unwrap_or(0);
        series.write_list(&series.entries, None).map(|()| series)
    }

    fn empty(path: &Path, ranks: &Ranks) -> Result<Self> {
        let refusal = |cause: &str| MeshError::TimeSeries { path: path.into(), cause: cause.into() };
        if path.extension() != Some("pvd".as_ref()) {
            return Err(refusal("needs a name that ends in .pvd").into());
        }
        let stem = path.file_stem().and_then(|stem| stem.to_str()).filter(|stem| xml::can_hold(stem));
        let stem = stem.ok_or_else(|| refusal("has a character in its name that XML cannot hold"))?.into();
        let path = std::path::absolute(path).map_err(|cause| xml::cannot_write(path, cause))?;
        Ok(Self { path, stem, ranks: ranks.clone(), entries: Vec::new(), number: 0 })
    }

    fn check(&self, time: f64, of_picture: &Ranks) -> Result<()> {
        let cause = match self.entries.last() {
            _ if !time.is_finite() => format!("cannot have a picture at the time {time}"),
            Some(last) if time < last.time => {
                format!("has reached the time {}, and cannot go back to {time}", last.time)
            }
            _ if of_picture.size() != self.ranks.size() => {
                format!("is on {} rank(s), but the picture's mesh is on {}", self.ranks.size(), of_picture.size())
            }
            _ => return Ok(()),
        };
        Err(self.refusal(cause))
    }

    fn refusal(&self, cause: String) -> Error {
        MeshError::TimeSeries { path: self.path.clone(), cause }.into()
    }

    /// Collective.
    fn write_list(&self, entries: &[Entry], more: Option<&Entry>) -> Result<()> {
        let contents = |xml: &mut Xml<'_>| {
            xml.start("Collection", "")?;
            for Entry { time, file } in entries.iter().chain(more) {
                // The shortest digits that read back as the same time.
                xml.line(&format!(r#"<DataSet timestep="{time:?}" part="0" file="{}"/>"#, escape(file)))?;
            }
            xml.finish("Collection")
        };
        let write = || Draft::write(&self.path, &contents)?.put_in_place();
        self.ranks.agree(if self.ranks.rank() == 0 { write() } else { Ok(()) })
    }
}

/// None if there is no file.
fn read(path: &Path) -> Result<Option<String>, String> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(file) if !file.is_file() => Err("it is no plain file".into()),
        Ok(file) if file.len() > MAX_BYTES => Err(format!("it has more than {MAX_BYTES} bytes")),
        _ => fs::read_to_string(path).map(Some).map_err(|error| error.to_string()),
    }
}

/// The text of rank 0. Collective.
fn broadcast(ranks: &Ranks, text: Option<String>) -> Result<Option<String>> {
    let mut words = Vec::new();
    if let Some(text) = text {
        words = crate::memory::zeroed(1 + text.len().div_ceil(8))?;
        words[0] = text.len() as u64;
        bytemuck::cast_slice_mut(&mut words[1..])[..text.len()].copy_from_slice(text.as_bytes());
    }
    let text =
        |(&len, rest): (&u64, &[u64])| String::from_utf8_lossy(&bytemuck::cast_slice(rest)[..len as usize]).into();
    Ok(ranks.all_gather(words)?[0].split_first().map(text))
}

fn entries(text: &str) -> Result<Vec<Entry>, String> {
    let (mut reader, mut entries, mut is_whole) = (Reader::from_str(text), Vec::<Entry>::new(), false);
    loop {
        match reader.read_event().map_err(|error| error.to_string())? {
            Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() == b"DataSet" => {
                let (time, file) = (attribute(&tag, "timestep")?, attribute(&tag, "file")?);
                let number = time.trim().parse().ok().filter(|time: &f64| time.is_finite());
                let time = number.ok_or_else(|| format!("{time:?} is no time"))?;
                if entries.last().is_some_and(|last| time <= last.time) {
                    return Err(format!("its times do not rise at {time}"));
                }
                entries.push(Entry { time, file });
            }
            Event::End(tag) if tag.name().as_ref() == b"Collection" => is_whole = true,
            Event::Empty(tag) if tag.name().as_ref() == b"Collection" => is_whole = true,
            Event::Eof if is_whole => return Ok(entries),
            Event::Eof => return Err("it is cut off, or has no VTK collection".into()),
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Result<String, String> {
    let found = tag.try_get_attribute(name).map_err(|error| error.to_string())?;
    let value = found.ok_or_else(|| format!("an entry has no `{name}`"))?.unescape_value();
    value.map(Into::into).map_err(|error| error.to_string())
}
