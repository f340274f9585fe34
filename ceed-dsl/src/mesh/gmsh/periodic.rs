//! Reads `$Periodic`, and finds the facets of the sides that it links.

use std::collections::HashSet;

use super::contents::Contents;
use super::cursor::Cursor;
use super::model::Model;
use crate::cell;
use crate::error::Result;
use crate::mesh::Mesh;
use crate::mesh::bounds::Bounds;
use crate::mesh::geometry::padded;
use crate::mesh::limit::UNSET;
use crate::mesh::listing::{Cells, Listing};
use crate::mesh::nearby::NearbyPoints;
use crate::mesh::periodic::motion::{IDENTITY, Matrix, Point, RigidMotion};
use crate::mesh::periodic::{Link, Periodicity, TOLERANCE};
use crate::mesh::region::{Member, Region};
use crate::{memory, sort};

/// The `$Periodic` sections of a file.
#[derive(Default)]
pub(super) struct Section {
    entries: Vec<Entry>,
    /// Why one could not be read. Only joining the sides fails then.
    damage: Option<String>,
}

/// Two entities of the model, of which the slave has a copy of the master's mesh.
struct Entry {
    dim: usize,
    /// The master's tag comes first, here and in each pair of `nodes`.
    entities: [i32; 2],
    /// Older files have none.
    affine: Option<[f64; 16]>,
    nodes: Vec<[u64; 2]>,
    /// The nodes on each entity, if there are no pairs. Gmsh lists none for transfinite and extruded surfaces.
    unpaired: [Vec<u64>; 2],
}

impl Section {
    /// `counts_affine` is for version 4.1. The earlier ones mark a matrix with a word.
    pub fn read(&mut self, mut cursor: Cursor<'_>, counts_affine: bool) {
        if self.damage.is_none()
            && let Err(error) = self.read_entries(&mut cursor, counts_affine)
        {
            self.damage = Some(error.to_string());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.damage.is_none()
    }

    /// Call it while the `listing` is as it was read.
    pub fn find_unlisted_nodes(&mut self, model: &Model, listing: &Listing) -> Result<()> {
        for entry in self.entries.iter_mut().filter(|entry| entry.nodes.is_empty()) {
            let [master, slave] = entry.entities.map(|tag| model.nodes_on((entry.dim, tag), listing));
            entry.unpaired = [master?, slave?];
        }
        Ok(())
    }

    fn read_entries(&mut self, cursor: &mut Cursor<'_>, counts_affine: bool) -> Result<()> {
        if !counts_affine {
            // Gmsh writes this section as text in a binary file too.
            cursor.binary = None;
        }
        for _ in 0..cursor.count("links", 4)? {
            let dim = cursor.dimension()?;
            let [slave, master] = [cursor.int("an entity tag")?, cursor.int("an entity tag")?];
            let affine = read_affine(cursor, counts_affine)?;
            let count = cursor.count("pairs of nodes", 2)?;
            let mut nodes = memory::with_capacity(count)?;
            for _ in 0..count {
                let [slave, master] = [cursor.tag("a node tag")?, cursor.tag("a node tag")?];
                nodes.push([master, slave]);
            }
            self.entries.push(Entry { dim, entities: [master, slave], affine, nodes, unpaired: Default::default() });
        }
        cursor.end_section()
    }
}

fn read_affine(cursor: &mut Cursor<'_>, is_counted: bool) -> Result<Option<[f64; 16]>> {
    let expected = "0 or 16 entries of a matrix";
    let is_there = match is_counted {
        true => match cursor.size(expected)? {
            count @ (0 | 16) => count > 0,
            other => return Err(cursor.unexpected(expected, other)),
        },
        false => cursor.clone().word() == b"Affine" && !cursor.word().is_empty(),
    };
    let mut affine = [0.0; 16];
    for entry in affine.iter_mut().filter(|_| is_there) {
        *entry = cursor.real("an entry of a matrix")?;
    }
    Ok(is_there.then_some(affine))
}

/// A vertex with its place.
type Vertex = (u32, Point);

/// The links between facets. Those between their corners and edges follow from them.
pub(super) fn links(contents: &Contents, cells: &Cells<'_>, mesh: &Mesh) -> Result<Periodicity> {
    let Section { entries, damage } = &contents.periodic;
    if let Some(damage) = damage {
        return Ok(Periodicity::damaged(damage.clone()));
    } else if entries.is_empty() {
        return Ok(Periodicity::default());
    }
    let place = |tag: u64| contents.listing.nodes.binary_search_by_key(&tag, |node| node.0).ok();
    let vertex = |tag: u64| {
        let place = place(tag).filter(|&place| cells.vertex_of_node[place] != UNSET)?;
        Some((cells.vertex_of_node[place], padded(&contents.listing.nodes[place].1[..mesh.space_dim()])))
    };
    let lower = entries.iter().filter(|entry| entry.dim + 1 < mesh.dim());
    let rim = Rim::new(
        mesh,
        memory::collect(lower.flat_map(|entry| entry.nodes.as_flattened()).filter_map(|&tag| vertex(tag)))?,
    )?;
    let boundary = Boundary::new(mesh)?;
    let mut links = Vec::new();
    for entry in entries.iter().filter(|entry| entry.dim + 1 == mesh.dim()) {
        let ([master, slave], kind) = (entry.entities, ["points", "curves", "surfaces"][entry.dim]);
        let name = format!("the {kind} {master} and {slave}");
        let (sides, samples) = if entry.nodes.is_empty() {
            let Some(motion) = entry.motion() else {
                return Ok(Periodicity::damaged(format!("it links {name} with neither nodes nor a matrix")));
            };
            let on = |side: usize| entry.unpaired[side].iter().filter_map(|&tag| vertex(tag));
            let samples = memory::collect(on(0).map(|(_, point)| [point, motion.apply(&point)]))?;
            ([0, 1].map(|side| on(side).map(|(vertex, _)| vertex).collect()), samples)
        } else {
            let pairs = entry.nodes.iter().filter_map(|&[master, slave]| Some([vertex(master)?, vertex(slave)?]));
            let mut pairs = memory::collect(pairs)?;
            rim.complete(entry, &mut pairs)?;
            ([0, 1].map(|side| pairs.iter().map(|pair| pair[side].0).collect()), places(&pairs)?)
        };
        let [master, slave] = sides.each_ref().map(|vertices| boundary.among(mesh, vertices));
        let sides = [master?, slave?];
        if let Some(tag) = entry.nodes.as_flattened().iter().find(|&&tag| place(tag).is_none()) {
            // Gmsh also saves the links around cells that are in no physical group, but not their nodes.
            if sides.iter().all(|side| side.num_elem() == 0) {
                continue;
            }
            return Ok(Periodicity::damaged(format!("it links node {tag}, which the file does not define")));
        }
        let link = Link::new(name, sides, samples);
        links.push(link.turned_by(entry.rotation()));
    }
    Ok(Periodicity::new(links))
}

fn places(pairs: &[[Vertex; 2]]) -> Result<Vec<[Point; 2]>> {
    memory::collect(pairs.iter().map(|pair| pair.map(|(_, point)| point)))
}

impl Entry {
    /// As the file gives it, unchecked.
    fn motion(&self) -> Option<RigidMotion> {
        self.affine.map(|affine| RigidMotion { rotation: self.rotation(), shift: [affine[3], affine[7], affine[11]] })
    }

    fn rotation(&self) -> Matrix {
        self.affine.map_or(IDENTITY, |affine| std::array::from_fn(|row| padded(&affine[4 * row..][..3])))
    }
}

/// The vertices of the linked points and curves around the linked facets.
struct Rim {
    /// Sorted.
    vertices: Vec<Vertex>,
    nearby: NearbyPoints,
    space_dim: usize,
    tolerance: f64,
}

impl Rim {
    fn new(mesh: &Mesh, mut vertices: Vec<Vertex>) -> Result<Self> {
        sort::by_key(&mut vertices, |vertex| vertex.0.into())?;
        vertices.dedup_by_key(|vertex| vertex.0);
        let (points, space_dim) = (|| vertices.iter().map(|vertex| vertex.1), mesh.space_dim());
        let (nearby, tolerance) = (NearbyPoints::new(points())?, Bounds::of(points()).tolerance(TOLERANCE));
        Ok(Self { vertices, nearby, space_dim, tolerance })
    }

    /// Gmsh lists an entity's rim with it, but other programs list each node once, with the smallest entity that has
    /// it. A corner then has one master for all directions, so the missing pairs are found by their places.
    fn complete(&self, entry: &Entry, pairs: &mut Vec<[Vertex; 2]>) -> Result<()> {
        let has = |vertex: &Vertex| self.vertices.binary_search_by_key(&vertex.0, |own| own.0).is_ok();
        if self.vertices.is_empty() || pairs.as_flattened().iter().any(has) {
            return Ok(());
        }
        let likely = [entry.rotation(), IDENTITY].into_iter();
        let Some(motion) = RigidMotion::fit(&places(pairs)?, likely, self.space_dim, self.tolerance) else {
            return Ok(());
        };
        for master in &self.vertices {
            memory::reserve(pairs, 1)?;
            let slave = self.nearby.within(&motion.apply(&master.1), self.tolerance).next();
            pairs.extend(slave.map(|slave| [*master, self.vertices[slave]]));
        }
        Ok(())
    }
}

/// The facets of the boundary, sorted by their first vertex.
struct Boundary(Vec<(u32, Member)>);

impl Boundary {
    fn new(mesh: &Mesh) -> Result<Self> {
        let members = mesh.boundary.members.iter().flat_map(|members| members.iter());
        let mut facets = memory::collect(members.filter_map(|&facet| Some((corners(mesh, facet).next()?, facet))))?;
        sort::by_key(&mut facets, |facet| facet.0.into())?;
        Ok(Self(facets))
    }

    /// Those with all their corners among `vertices`.
    fn among(&self, mesh: &Mesh, vertices: &HashSet<u32>) -> Result<Region> {
        let starting_at = |&vertex: &u32| {
            self.0[self.0.partition_point(|facet| facet.0 < vertex)..].iter().take_while(move |facet| facet.0 == vertex)
        };
        let facets = vertices.iter().flat_map(starting_at).map(|&(_, facet)| facet);
        let within = facets.filter(|&facet| corners(mesh, facet).all(|vertex| vertices.contains(&vertex)));
        Ok(Region::new(&mesh.vertices, mesh.dim() - 1, memory::collect(within)?))
    }
}

fn corners(mesh: &Mesh, facet: Member) -> impl Iterator<Item = u32> {
    let block = &mesh.vertices.blocks[usize::from(facet.block)];
    let corners = cell::entities(block.topology, mesh.dim() - 1)[usize::from(facet.entity)];
    corners.iter().map(move |&corner| block.cell(facet.cell as usize)[corner])
}
