//! The ways to say where a condition holds.

use std::fmt;

use crate::error::{Error, MeshError, Result};
use crate::{Mesh, Region};

/// Where a [condition](crate::DirichletBuilder) holds. It is made from a group's name, a group's tag or a
/// [`Region`].
///
/// A name or a tag is looked up as by [`Mesh::boundary_group`]. A name may also be that of a group of cells.
#[derive(Clone, Debug)]
pub struct Place(Spelling);

#[derive(Clone, Debug)]
enum Spelling {
    Group(String),
    Region(Region),
}

impl Place {
    pub(super) fn region(&self, mesh: &Mesh) -> Result<Region> {
        let name = match &self.0 {
            Spelling::Group(name) => name,
            Spelling::Region(region) => return Ok(region.clone()),
        };
        match mesh.boundary_group(name) {
            // Tags repeat from one dimension to the next, so a mistyped one must not fix a whole volume.
            Err(Error::Mesh(MeshError::UnknownGroup { .. }))
                if mesh.groups().iter().any(|group| group.name() == Some(name)) =>
            {
                mesh.cell_group(name)
            }
            found => found,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Spelling::Group(name) => write!(f, "the group {name:?}"),
            Spelling::Region(region) => write!(f, "a region of dimension {}", region.dim()),
        }
    }
}

macro_rules! from {
    ($($source:ty => |$value:ident| $spelling:expr,)*) => {$(
        impl From<$source> for Place {
            fn from($value: $source) -> Self {
                Self($spelling)
            }
        }
    )*};
}

from! {
    &str => |name| Spelling::Group(name.to_owned()),
    &String => |name| Spelling::Group(name.clone()),
    String => |name| Spelling::Group(name),
    u32 => |tag| Spelling::Group(tag.to_string()),
    &Region => |region| Spelling::Region(region.clone()),
    Region => |region| Spelling::Region(region),
}
