//! The arrays of a checkpoint, as `docs/checkpoints.md` lists them.
//!
//! Files of this version must open in every later release. `tests/checkpoints/` keeps one.

use std::fmt::Write;

use super::archive::{Reader, Writer};
use super::fault::{Fault, Kind, bad_argument};
use super::fingerprint::{KnownMesh, shape_code};
use super::npy::{Header, Type};
use super::points::PointOrder;
use super::unknowns::Unknowns;
use crate::error::Result;
use crate::{Family, Ranks, Space, sort};

pub(super) const VERSION: u64 = 1;
pub(super) const VERSION_KEY: &str = "ceed_dsl_checkpoint";
const MAX_NAME: usize = 255;

/// What an entry holds, which is the first part of its key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Numbers,
    Vector,
    Points,
}

impl Content {
    pub const ALL: [Self; 3] = [Self::Numbers, Self::Vector, Self::Points];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Numbers => "numbers",
            Self::Vector => "vector",
            Self::Points => "points",
        }
    }

    /// For a message.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Numbers => "numbers",
            Self::Vector => "a vector on spaces",
            Self::Points => "values at points",
        }
    }
}

/// The key of one of an entry's arrays. What a path, a zip or NumPy could take for anything but a name is escaped.
pub(super) fn key(folder: &str, name: &str) -> String {
    name.bytes().fold(format!("{folder}/"), |mut key, byte| {
        let is_plain = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let _ = if is_plain { write!(key, "{}", char::from(byte)) } else { write!(key, "%{byte:02X}") };
        key
    })
}

pub(super) fn check_name(name: &str) -> Result<()> {
    match name.len() {
        1..=MAX_NAME => Ok(()),
        len => Err(bad_argument(format!("a name in a checkpoint has 1 to {MAX_NAME} bytes, not {len}"))),
    }
}

/// Refuses a mesh that other ranks hold than those that share the file.
pub(super) fn check_ranks(what: &str, of_mesh: &Ranks, ranks: &Ranks) -> Result<()> {
    if (of_mesh.rank(), of_mesh.size()) == (ranks.rank(), ranks.size()) {
        return Ok(());
    }
    Err(bad_argument(format!("{what} lies on a mesh of {of_mesh:?}, but the checkpoint has {ranks:?}")))
}

/// What an entry's values lie on. A reader makes its own, and compares.
pub(super) struct Description<'a> {
    pub content: Content,
    mesh: &'a KnownMesh,
    /// After those of the mesh: what the line tells apart, its key and its value.
    lines: Vec<(&'static str, &'static str, String)>,
    /// The element's unknowns or the rule's points, row by row.
    reference: Vec<f64>,
    /// That of the values.
    pub header: Header,
}

impl<'a> Description<'a> {
    pub fn of_vector(mesh: &'a KnownMesh, spaces: &[Space], order: &Unknowns) -> Result<Self> {
        let (mut lines, mut reference) = (vec![("space", "spaces", spaces.len().to_string())], Vec::new());
        for space in spaces {
            let family = match space.family {
                Family::Lagrange => "lagrange",
                Family::Nedelec => "nedelec",
                Family::RaviartThomas => "raviart-thomas",
                Family::Discontinuous => "discontinuous",
                Family::Density => "density",
            };
            let turned = space.vectors().iter().filter(|_| space.rotating_sides().is_some());
            let mut turned: Vec<_> = turned.map(|comps| comps.start).collect();
            turned.sort_unstable();
            lines.extend([
                ("space", "family", family.into()),
                ("space", "degree", space.degree().to_string()),
                ("space", "components", space.num_comp.to_string()),
                ("space", "turning vectors", format!("{turned:?}")),
            ]);
            let mut blocks: Vec<_> = space.mesh.topologies().map(shape_code).enumerate().collect();
            sort::few_by_key(&mut blocks, |&(_, code)| code);
            for (block, code) in blocks {
                for dof in space.dofs_of(block)?.0 {
                    reference.extend([code as f64].into_iter().chain(dof.point).chain(dof.direction));
                }
            }
        }
        lines.push(("space", "length", order.runs.total.to_string()));
        let header = Header::new(Type::Real, &[order.runs.total]);
        Ok(Self { content: Content::Vector, mesh, lines, reference, header })
    }

    /// `members` are those of a state.
    pub fn of_points(mesh: &'a KnownMesh, dim: usize, order: &PointOrder, members: Option<&[(String, usize)]>) -> Self {
        let num_points = order.runs.total / order.num_comp.max(1) as u64;
        let mut lines = vec![
            ("region", "dimension", dim.to_string()),
            ("region", "elements", order.num_elem.to_string()),
            ("region", "region hash", format!("{:016x}", order.hash)),
            ("rule", "points", num_points.to_string()),
            ("type of value", "components", order.num_comp.to_string()),
        ];
        let member = |(name, len): &(String, usize)| format!("{name}:{len}");
        let members = members.map(|members| members.iter().map(member).collect::<Vec<_>>().join(" "));
        lines.extend(members.map(|members| ("type of value", "members", members)));
        let header = Header::new(Type::Real, &[num_points, order.num_comp as u64]);
        Self { content: Content::Points, mesh, lines, reference: order.rules.clone(), header }
    }

    pub fn ranks(&self) -> Ranks {
        self.mesh.cells.mesh.ranks()
    }

    fn all_lines(&self) -> impl Iterator<Item = (&'static str, &'static str, String)> {
        let KnownMesh { cells, connectivity, .. } = self.mesh;
        let of_mesh = [
            ("mesh", "cells", cells.count().to_string()),
            ("mesh", "coordinates", cells.mesh.space_dim().to_string()),
            ("mesh", "connectivity hash", format!("{connectivity:016x}")),
        ];
        of_mesh.into_iter().chain(self.lines.iter().cloned())
    }

    /// Writes all but the values, and starts their array.
    pub fn write(&self, file: &mut Writer, name: &str) {
        let about: String = self.all_lines().map(|(_, key, value)| format!("{key} = {value}\n")).collect();
        file.text(&key("about", name), &about);
        file.array(&key("geometry", name), &[self.mesh.sums.len() as u64], &self.mesh.sums);
        let width = if self.content == Content::Vector { 7 } else { 4 };
        file.array(&key("reference", name), &[self.reference.len() as u64 / width, width], &self.reference);
        file.start(&key(self.content.folder(), name), &self.header);
    }

    pub fn check(&self, file: &mut Reader, name: &str) -> Result<(), Fault> {
        let other = |what: &str, how: &str| Kind::Mismatch.because(format!("{name:?} is from another {what}: {how}"));
        let about = file.text(&key("about", name))?;
        let mut stored = about.lines().map(|line| line.split_once(" = "));
        for (what, key, value) in self.all_lines() {
            match stored.next() {
                Some(Some(line)) if line == (key, &value) => {}
                Some(Some((stored_key, _))) if stored_key == key && key == "connectivity hash" => {
                    return Err(other(
                        what,
                        "its cells have other shapes, neighbours or periodic sides, or another order",
                    ));
                }
                Some(Some((stored_key, stored))) if stored_key == key => {
                    return Err(other(what, &format!("it has {key} = {stored}, and this one {value}")));
                }
                // Values that were no state's may become one's.
                None if key == "members" => {}
                _ => return Err(Kind::Damaged.because(format!("the description of {name:?} lacks its {key}"))),
            }
        }
        if !are_close(&file.reals(&key("geometry", name))?, &self.mesh.sums, self.mesh.tolerance) {
            Err(other("mesh", "its cells lie elsewhere"))
        } else if !are_close(&file.reals(&key("reference", name))?, &self.reference, 1e-10) {
            Err(other(if self.content == Content::Vector { "space" } else { "rule" }, "its points lie elsewhere"))
        } else {
            Ok(())
        }
    }
}

pub(super) fn reals_of(bytes: &[u8]) -> impl ExactSizeIterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes))
}

fn are_close(stored: &[u8], own: &[f64], tolerance: f64) -> bool {
    reals_of(stored).len() == own.len() && reals_of(stored).zip(own).all(|(a, b)| (a - b).abs() <= tolerance)
}
