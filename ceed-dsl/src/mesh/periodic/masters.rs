//! Follows the links from each corner, edge and face of the joined sides to its master: the one of its copies that
//! stands for them all. A box's corner reaches its master through one link for each direction.

use std::array::from_fn;
use std::collections::HashMap;

use super::mismatch;
use super::motion::{self, Matrix, Point, RigidMotion};
use super::pairs::FacetPairs;
use crate::cell;
use crate::cell::point::{cross, distance};
use crate::error::Result;
use crate::memory;
use crate::mesh::entities::{EntityMap, Key};
use crate::mesh::limit::UNSET;

/// The corners of an entity that is given by its vertices alone.
pub(super) const IN_ORDER: [usize; 4] = [0, 1, 2, 3];

/// A rotation by less is noise in the coordinates, and two axes that differ by less are one.
const LEAST_ANGLE: f64 = 1e-4;

/// How an entity lies to its master.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Placement {
    /// From the master to the entity.
    pub motion: RigidMotion,
    /// Set on the axis of a rotation. Such an entity is its own copy, so its vectors lie along this unit vector, as the
    /// master sees it. Where two axes cross it is zero.
    pub axis: Option<Point>,
}

impl Placement {
    /// What makes a vector on the entity of the unknowns of its master.
    pub fn of_vectors(&self) -> Matrix {
        self.spread().map_or(self.motion.rotation, |spread| motion::product(&self.motion.rotation, &spread))
    }

    /// On an axis, what makes the master's vector of its unknowns. The one that counts is the vector's signed length,
    /// in the place of the axis' largest component. The others have no equations at all, which solvers allow.
    pub fn spread(&self) -> Option<Matrix> {
        let axis = self.axis?;
        let largest = (0..3).find(|&k| axis.iter().all(|x| axis[k].abs() + LEAST_ANGLE >= x.abs()))?;
        Some(axis.map(|x| from_fn(|k| if k == largest { x * axis[k].signum() } else { 0.0 })))
    }
}

/// The same on every rank. Vertices are numbered among those of the joined sides.
pub(super) struct Masters {
    num_vertices: usize,
    places: EntityMap<u32>,
    entities: Vec<Entity>,
    placements: Vec<Placement>,
}

#[derive(Clone, Copy)]
struct Entity {
    /// In the order of its key.
    vertices: [u32; 4],
    /// The copy that is next on the way to the master, or the entity itself at the end of that way.
    next: u32,
    /// The vertices of `next` that belong to its own.
    images: [u32; 4],
    /// How it lies to `next`.
    placement: u32,
}

/// The way from an entity to its master.
#[derive(Clone, Copy)]
struct Way {
    master: usize,
    /// Those of the master, in the order in which the entity's were given.
    vertices: [u32; 4],
    /// From the master to the entity.
    motion: RigidMotion,
}

impl Masters {
    pub fn new(links: &[FacetPairs<'_>], num_vertices: usize, dim: usize) -> Result<Self> {
        let placements = vec![Placement { motion: RigidMotion::NONE, axis: None }];
        let mut masters =
            Self { num_vertices, places: EntityMap::new(num_vertices)?, entities: Vec::new(), placements };
        for_each_pair(links, |link, [master, slave]| masters.unite(link, master, slave))?;

        let mut axes = HashMap::<usize, Point>::new();
        for_each_pair(links, |link, [master, slave]| {
            let (from, to) = (masters.way_from(master)?, masters.way_from(slave)?);
            if let Some(axis) = motion::axis(&between(&from, &link.motion, &to).rotation, LEAST_ANGLE) {
                let known = axes.entry(from.master).or_insert(axis);
                if distance(&cross(known, &axis), &[0.0; 3]) > LEAST_ANGLE {
                    *known = [0.0; 3];
                }
            }
            Ok(())
        })?;

        let mut copies = memory::filled(masters.entities.len(), 0u8)?;
        let mut entities = memory::copied(&masters.entities)?;
        for entity in &mut entities {
            let own = entity.vertices;
            let own = &own[..own.iter().filter(|&&vertex| vertex != UNSET).count()];
            let Way { master, vertices, motion } = masters.way_from(own)?;
            let placement = masters.placement(Placement { motion, axis: axes.get(&master).copied() });
            *entity = Entity { next: master as u32, images: vertices, placement, ..*entity };
            if own.len() >= dim {
                copies[master] += 1;
                if copies[master] > 2 {
                    return Err(mismatch("the periodic sides", "a facet is linked to more than one other"));
                }
            }
        }
        Ok(Self { entities, ..masters })
    }

    pub fn num_vertices(&self) -> usize {
        self.num_vertices
    }

    pub fn placements(&self) -> &[Placement] {
        &self.placements
    }

    /// The master's vertices that belong to an entity's, and its placement. None if it lies on no joined facet.
    pub fn of(&self, vertices: &[u32]) -> Option<([u32; 4], usize)> {
        let entity = &self.entities[*self.places.get(key(vertices))? as usize];
        Some((entity.images_of(&padded(vertices)), entity.placement as usize))
    }

    /// Makes the master of `slave` a copy of that of `master`.
    fn unite(&mut self, link: &FacetPairs<'_>, master: &[u32], slave: &[u32]) -> Result<()> {
        let (from, to) = (self.way_from(master)?, self.way_from(slave)?);
        if from.master != to.master {
            let placement = self.placement(Placement { motion: between(&from, &link.motion, &to), axis: None });
            let entity = &mut self.entities[to.master];
            let given = Entity { vertices: to.vertices, images: from.vertices, ..*entity };
            (entity.next, entity.images) = (from.master as u32, given.images_of(&entity.vertices));
            entity.placement = placement;
        } else if from.vertices != to.vertices {
            let cause = "an edge or a face would be its own copy, turned round; give the mesh a vertex on the axis";
            return Err(mismatch(link.name, cause));
        }
        Ok(())
    }

    /// An entity that is new is its own master.
    fn way_from(&mut self, vertices: &[u32]) -> Result<Way> {
        let (key, end) = (key(vertices), self.entities.len() as u32);
        let mut place = *self.places.get_or_insert(key, end)?;
        if place == end {
            memory::reserve(&mut self.entities, 1)?;
            self.entities.push(Entity { vertices: key.vertices, next: end, images: key.vertices, placement: 0 });
        }
        let (mut vertices, mut motion) = (padded(vertices), RigidMotion::NONE);
        loop {
            let entity = &self.entities[place as usize];
            if entity.next == place {
                return Ok(Way { master: place as usize, vertices, motion });
            }
            motion = motion.after(&self.placements[entity.placement as usize].motion);
            (place, vertices) = (entity.next, entity.images_of(&vertices));
        }
    }

    fn placement(&mut self, placement: Placement) -> u32 {
        let known = self.placements.iter().rposition(|known| *known == placement);
        known.unwrap_or_else(|| {
            self.placements.push(placement);
            self.placements.len() - 1
        }) as u32
    }
}

impl Entity {
    fn images_of(&self, vertices: &[u32; 4]) -> [u32; 4] {
        vertices.map(|vertex| self.vertices.iter().position(|&own| own == vertex).map_or(UNSET, |k| self.images[k]))
    }
}

/// The motion from the master of `from` to that of `to`, where `link` takes the one entity to the other.
fn between(from: &Way, link: &RigidMotion, to: &Way) -> RigidMotion {
    to.motion.inverse().after(link).after(&from.motion)
}

/// Visits each corner, edge and face of a link's master with its copy, once for each facet that it lies on.
fn for_each_pair(
    links: &[FacetPairs<'_>],
    mut visit: impl FnMut(&FacetPairs<'_>, [&[u32]; 2]) -> Result<()>,
) -> Result<()> {
    for (link, pair) in links.iter().flat_map(|link| link.pairs.iter().map(move |pair| (link, pair))) {
        let facet = &IN_ORDER[..pair.num_corners];
        let shape = cell::entity_shape(facet);
        let rim = shape.into_iter().flat_map(|shape| (0..shape.dim()).flat_map(move |dim| cell::entities(shape, dim)));
        for corners in rim.copied().chain([facet]) {
            let vertices: [[u32; 4]; 2] =
                pair.vertices.map(|all| from_fn(|k| corners.get(k).map_or(UNSET, |&c| all[c])));
            visit(link, vertices.each_ref().map(|vertices| &vertices[..corners.len()]))?;
        }
    }
    Ok(())
}

fn key(vertices: &[u32]) -> Key {
    Key::new(vertices, &IN_ORDER[..vertices.len()])
}

fn padded(vertices: &[u32]) -> [u32; 4] {
    from_fn(|k| vertices.get(k).copied().unwrap_or(UNSET))
}
