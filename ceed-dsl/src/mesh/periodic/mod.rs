//! Periodic meshes.
//!
//! A periodic mesh keeps the vertices and the geometry of the unjoined one. Only [`Mesh::key`] changes: it gives a
//! corner, an edge or a face on a joined side the key of its [master](masters). Entities are not told apart by
//! merged vertices, so a mesh may be one cell wide.

mod masters;
pub(crate) mod motion;
mod nodes;
mod pairs;
mod sides;

use std::array::from_fn;
use std::sync::Arc;

use super::Mesh;
use super::bounds::Bounds;
use super::entities::Key;
use super::geometry::padded;
use super::limit::UNSET;
use super::region::Region;
use crate::cell::point::difference;
use crate::error::{MeshError, Result};
use crate::memory;
use masters::Masters;
pub(crate) use masters::Placement;
use motion::{IDENTITY, Matrix, Point, ROUNDING, are_close};
use sides::Sides;

/// Points match if they are this share of the mesh's size apart, about what a file in single precision leaves.
pub(super) const TOLERANCE: f64 = 1e-6;

/// Which sides of a mesh belong together.
#[derive(Clone, Default)]
pub(super) struct Periodicity {
    links: Vec<Link>,
    /// Why a file's links could not be read.
    damage: Option<String>,
    joined: Option<Arc<Joined>>,
}

/// Two parts of the boundary, of which a rigid motion should take the master to the slave.
#[derive(Clone)]
pub(super) struct Link {
    /// How a message names the two.
    name: String,
    /// The facets of the master and of the slave.
    sides: [Region; 2],
    /// Places of vertices on the master, each with that of its copy. The motion is fitted to them, so that it can
    /// follow [`Mesh::mapped`]. Every rank has the same ones.
    samples: Arc<Vec<[Point; 2]>>,
    /// The rotation to try first, since the samples may allow several.
    rotation: Matrix,
    /// The direction of a box that it closes.
    direction: Option<usize>,
    is_joined: bool,
}

/// The joined sides of one rank's part.
pub(crate) struct Joined {
    /// For each vertex, its number among those on the whole mesh's joined sides; unset for the others.
    side_vertices: Vec<u32>,
    masters: Arc<Masters>,
    /// The motions of the links that do not rotate.
    pub translations: Vec<Point>,
}

impl Mesh {
    /// The same mesh with the sides joined that its file's `$Periodic` section names, or with every direction
    /// of a box closed. Collective.
    ///
    /// A space on it has each unknown of the joined sides once, and those sides are no longer part of the
    /// [`boundary`](Self::boundary). A translation or a rotation must take one side to the other, facet by facet.
    ///
    /// ```
    /// use ceed_dsl::{Mesh, Space, Topology};
    ///
    /// let torus = Mesh::unit_box(Topology::Quad, &[4, 3])?.periodic()?;
    /// assert_eq!(Space::new(&torus, 2, 1)?.num_dofs(), 8 * 6);
    /// assert_eq!(torus.boundary().num_elem(), 0);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn periodic(&self) -> Result<Self> {
        if let Some(damage) = &self.periodicity.damage {
            return Err(MeshError::PeriodicSection { cause: damage.clone() }.into());
        } else if self.periodicity.links.is_empty() {
            return Err(MeshError::NoPeriodicSides.into());
        }
        let mut mesh = self.clone();
        mesh.periodicity.links.iter_mut().for_each(|link| link.is_joined = true);
        mesh.joined_anew()
    }

    /// Like [`periodic`](Self::periodic), for some `directions` of a box only: 0 for x, 1 for y and 2 for z.
    pub fn periodic_along(&self, directions: &[usize]) -> Result<Self> {
        let mut mesh = self.clone();
        for &direction in directions {
            let link = mesh.periodicity.links.iter_mut().find(|link| link.direction == Some(direction));
            link.ok_or(MeshError::PeriodicDirection { direction })?.is_joined = true;
        }
        mesh.joined_anew()
    }

    /// Like [`periodic`](Self::periodic), for two [groups of facets](Self::boundary_group) of any mesh. `map` takes
    /// each point of `master` to its copy on `slave`. Sides that are joined already stay so.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Topology};
    /// let quadrant = Mesh::unit_box(Topology::Quad, &[4, 4])?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    /// assert_eq!(quadrant.boundary().num_elem(), 8);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn periodic_between(&self, master: &str, slave: &str, map: impl Fn([f64; 3]) -> [f64; 3]) -> Result<Self> {
        self.with_link_between([master, slave], &|point| padded(&map(point)[..self.space_dim()]))
    }

    fn with_link_between(&self, names: [&str; 2], map: &dyn Fn(Point) -> Point) -> Result<Self> {
        let name = format!("the groups {:?} and {:?}", names[0], names[1]);
        let sides = [self.boundary_group(names[0])?, self.boundary_group(names[1])?];
        let is_on_boundary = |side: &Region| {
            let boundary = self.boundary.members();
            side.dim + 1 == self.dim() && side.members().iter().all(|facet| boundary.binary_search(facet).is_ok())
        };
        let checked = match sides.iter().all(is_on_boundary) {
            true => Ok(()),
            false => Err(mismatch(&name, "both must be facets of the boundary that are not joined yet")),
        };
        self.ranks().agree(checked)?;
        let master = Sides::gather(self, &[&sides[0]])?;
        let corners = master.facets(0).iter().flat_map(|facet| master.corners(facet));
        let samples = self.ranks().agree(memory::collect(corners.map(|corner| [corner, map(corner)])))?;
        let [origin, image] = samples.first().copied().unwrap_or_default();
        let columns: Matrix = from_fn(|k| match k < self.space_dim() {
            true => difference(&map(from_fn(|i| origin[i] + IDENTITY[k][i])), &image),
            false => IDENTITY[k],
        });
        let link = Link::new(name, sides, samples).turned_by(from_fn(|row| columns.map(|column| column[row])));
        let mut mesh = self.clone();
        mesh.periodicity.links.push(Link { is_joined: true, ..link });
        mesh.joined_anew()
    }

    /// Works out from the geometry which entities the joined links make one. A mesh that is made from another
    /// calls it once it has [its links](Periodicity::on). Collective if any is joined.
    pub(super) fn joined_anew(mut self) -> Result<Self> {
        let links: Vec<_> = self.periodicity.links.iter().filter(|link| link.is_joined).collect();
        if links.is_empty() {
            return Ok(self);
        }
        let regions: Vec<_> = links.iter().flat_map(|link| &link.sides).collect();
        let sides = Sides::gather(&self, &regions)?;
        let own = Bounds::of(self.coordinates().chunks(self.space_dim()).map(padded));
        let ([x, y, z], [i, j, k]) = (own.high, own.low.map(|low| -low));
        let [x, y, z, i, j, k] = self.ranks().max([x, y, z, i, j, k])?;
        let tolerance = Bounds { low: [-i, -j, -k], high: [x, y, z] }.tolerance(TOLERANCE);
        let join = || -> Result<_> {
            let pairs = pairs::find(&self, &links, &sides, tolerance)?;
            let masters = Masters::new(&pairs, sides.num_vertices(), self.dim())?;
            let straight = pairs.iter().filter(|link| are_close(&link.motion.rotation, &IDENTITY, ROUNDING));
            let translations = straight.map(|link| link.motion.shift).collect();
            let joined = Joined { side_vertices: sides.vertices_of(&self)?, masters: masters.into(), translations };
            let is_joined = |facet| regions.iter().any(|side| side.members().binary_search(facet).is_ok());
            let open = self.boundary.members().iter().filter(|&facet| !is_joined(facet));
            Ok((joined, Region::new(&self.vertices, self.boundary.dim, memory::collect(open.copied())?)))
        };
        let (joined, boundary) = self.ranks().agree(join())?;
        (self.periodicity.joined, self.boundary) = (Some(joined.into()), boundary);
        Ok(self)
    }

    /// None unless some sides are joined.
    pub(crate) fn joined(&self) -> Option<&Joined> {
        self.periodicity.joined.as_deref()
    }
}

impl Periodicity {
    pub fn new(links: Vec<Link>) -> Self {
        Self { links, ..Self::default() }
    }

    pub fn damaged(cause: String) -> Self {
        Self { damage: Some(cause), ..Self::default() }
    }

    /// The same links on another mesh of the same domain, which has the facets `region(side)` for a side. They
    /// take effect in [`Mesh::joined_anew`].
    pub fn on(&self, mut region: impl FnMut(&Region) -> Result<Region>) -> Result<Self> {
        let mut links = self.links.clone();
        for side in links.iter_mut().flat_map(|link| &mut link.sides) {
            *side = region(side)?;
        }
        Ok(Self { links, damage: self.damage.clone(), joined: None })
    }

    /// Those of a part, in which each vertex has its place in `numbers` if that is set.
    pub fn of_part(&self, numbers: &[u32], region: impl Fn(&Region) -> Region) -> Result<Self> {
        let mut part = self.on(|side| Ok(region(side)))?;
        if let Some(whole) = &self.joined {
            let kept = whole.side_vertices.iter().zip(numbers).filter(|&(_, &number)| number != UNSET);
            let side_vertices = memory::collect(kept.map(|(&vertex, _)| vertex))?;
            part.joined = Some(
                Joined { side_vertices, masters: whole.masters.clone(), translations: whole.translations.clone() }
                    .into(),
            );
        }
        Ok(part)
    }

    /// The same links once `map` has moved every point. They take effect in [`Mesh::joined_anew`].
    pub fn mapped(&self, map: &dyn Fn(Point) -> Point) -> Result<Self> {
        let mut mapped = self.on(|side| Ok(side.clone()))?;
        for link in &mut mapped.links {
            link.samples = memory::collect(link.samples.iter().map(|pair| pair.map(map)))?.into();
        }
        Ok(mapped)
    }
}

impl Link {
    pub fn new(name: String, sides: [Region; 2], samples: Vec<[Point; 2]>) -> Self {
        Self { name, sides, samples: samples.into(), rotation: IDENTITY, direction: None, is_joined: false }
    }

    pub fn turned_by(self, rotation: Matrix) -> Self {
        Self { rotation, ..self }
    }

    pub fn along(self, direction: usize) -> Self {
        Self { direction: Some(direction), ..self }
    }
}

impl Joined {
    /// Masters have vertices of their own in keys, since they may lie on another rank. Those are numbered on from
    /// the mesh's, in an order that all ranks agree on. This is the count of both kinds.
    pub fn num_key_vertices(&self) -> usize {
        self.side_vertices.len() + self.masters.num_vertices()
    }

    /// Whether a vertex of the mesh lies on a joined side.
    pub fn has(&self, vertex: u32) -> bool {
        self.side_vertices[vertex as usize] != UNSET
    }

    /// See [`Mesh::key`]. The two facets of a pair have one key, and differ in its side.
    #[inline]
    pub fn key(&self, cell: &[u32], corners: &[usize]) -> Key {
        let Some((master, _)) = self.master(cell, corners) else {
            return Key::new(cell, corners);
        };
        let first = self.side_vertices.len() as u32;
        Key::new(&master.map(|vertex| vertex.wrapping_add(first)), &masters::IN_ORDER[..corners.len()])
    }

    /// The ways in which entities lie to their masters.
    pub fn placements(&self) -> &[Placement] {
        self.masters.placements()
    }

    /// If an entity of a cell lies on a joined side: the vertices of its master, corner for corner, and its place among
    /// the [`placements`](Self::placements). For a facet, that has the motion between the two of a pair.
    #[inline]
    pub fn master(&self, cell: &[u32], corners: &[usize]) -> Option<([u32; 4], usize)> {
        let mut vertices = [UNSET; 4];
        for (vertex, &corner) in vertices.iter_mut().zip(corners) {
            *vertex = Some(self.side_vertices[cell[corner] as usize]).filter(|&vertex| vertex != UNSET)?;
        }
        self.masters.of(&vertices[..corners.len()])
    }
}

fn mismatch(sides: &str, cause: impl Into<String>) -> crate::Error {
    MeshError::PeriodicMismatch { sides: sides.into(), cause: cause.into() }.into()
}
