//! Takes values at quadrature points to the cells or the nodes of a picture.

use std::sync::Arc;

use super::projection::Projection;
use crate::error::{Error, Result};
use crate::space::sampler::CellMap;
use crate::{Mesh, Region, Rule, Vector};

pub(super) struct Stored<'a> {
    pub region: Region,
    pub values: &'a Vector,
    /// Of the polynomial in each cell.
    pub degree: usize,
    /// The reals at a point, and those that `show` makes of them.
    pub num_stored: usize,
    pub num_shown: usize,
    pub show: Box<Show<'a>>,
}

type Show<'a> = dyn Fn(&[f64], &mut [f64]) + 'a;

impl Stored<'_> {
    pub fn check(&self, mesh: &Mesh) -> Result<(), String> {
        if !Arc::ptr_eq(&self.region.vertices, &mesh.vertices) {
            return Err("the region is of another mesh".into());
        } else if self.region.dim != mesh.dim() {
            return Err("a picture shows cells, and the region has none".into());
        } else if let Some(shape) = mesh.topologies().find(|shape| self.degree > shape.max_degree()) {
            return Err(format!("the highest degree on a {shape} is {}, not {}", shape.max_degree(), self.degree));
        }
        let layout = self.values.layout();
        let Some(points) = layout.region_points() else {
            return Err("the vector does not know its quadrature points; take it from a `Store` or a `State` of an \
                        operator on spaces, or from `Space::at_points`"
                .into());
        };
        if points.region != self.region.identity() {
            return Err("the values are at the points of another region".into());
        } else if points.total() * self.num_stored != self.values.len() {
            let (found, taken) = (self.values.len() / points.total(), self.num_stored);
            return Err(format!(
                "the vector has {found} reals at each point, but the function takes a type of {taken}"
            ));
        }
        Ok(())
    }

    /// Gives `put` each of the region's cells in a block, with the values `[node][real]` at its `nodes`.
    pub fn project(
        &self,
        mesh: &Mesh,
        block: usize,
        nodes: &Rule,
        put: &mut dyn FnMut(usize, &[f64]),
        refusal: &dyn Fn(String) -> Error,
    ) -> Result<()> {
        let layout = self.values.layout();
        let (points, topology) = (layout.region_points().expect("the vector was checked"), nodes.topology());
        let Some(shape) = points.shapes.iter().position(|(len, rule)| *len > 0 && rule.topology() == topology) else {
            return Ok(());
        };
        let (rule, degree) = (&points.shapes[shape].1, self.degree);
        let num_points = rule.num_points();
        let too_few = || refusal(format!("{num_points} points in a {topology} are too few for degree {degree}"));
        let mut projection = Projection::new(rule, degree, nodes)?.ok_or_else(too_few)?;
        let mut map = CellMap::new(&mesh.geometry, block, rule, true)?;

        let cells = self.region.cells_of(block, 0)?;
        let (mut shown, mut volumes) = (vec![0.0; num_points * self.num_shown], vec![0.0; num_points]);
        let mut at_nodes = vec![0.0; nodes.num_points() * self.num_shown];
        self.values.for_each_element(shape, &mut |elem, stored| {
            for (stored, shown) in stored.chunks(self.num_stored).zip(shown.chunks_mut(self.num_shown)) {
                (self.show)(stored, shown);
            }
            map.move_to(cells[elem]);
            for ((volume, weight), jacobian) in volumes.iter_mut().zip(rule.weights()).zip(&map.jacobians) {
                *volume = weight * jacobian.det().abs();
            }
            projection.apply(&volumes, &shown, &mut at_nodes);
            put(cells[elem], &at_nodes);
        })
    }
}
