//! Integrals of a closure over a region, on the host.

mod entity;
mod point;

use std::sync::{Arc, OnceLock};

pub use point::QuadraturePoint;

use super::sampler::{CellMap, Sampler};
use super::{Quadrature, Space};
use crate::backend::cpu::for_each_on_current_pool;
use crate::error::{Error, MeshError, Result};
use crate::{Family, Mesh, Region, cell, memory};
use entity::EntityRule;

/// The cells that one task adds up. Being fixed, it gives one sum for any number of threads.
const CELLS_IN_A_TASK: usize = 256;

impl Mesh {
    /// The integral of a function of the position and the normal over a region, on all ranks. Collective.
    ///
    /// A facet that is visited from both sides counts once, with the mean of the two. Over a group of points it is a sum.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// let mesh = Mesh::unit_box(Topology::Tet, &[2, 2, 2])?;
    /// let [area, moment] = mesh.integrate(&mesh.boundary(), Quadrature::Order(1), |at| [1.0, at.position()[0]])?;
    /// assert!((area - 6.0).abs() < 1e-13 && (moment - 3.0).abs() < 1e-13);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn integrate<const C: usize>(
        &self,
        region: &Region,
        quadrature: Quadrature,
        function: impl Fn(&QuadraturePoint<'_>) -> [f64; C] + Sync,
    ) -> Result<[f64; C]> {
        let function = &|point: &QuadraturePoint<'_>, values: &mut [f64]| values.copy_from_slice(&function(point));
        let mut totals = [0.0; C];
        Integral { mesh: self, region, quadrature, function }.sum(None, &mut totals).map(|()| totals)
    }
}

impl Space {
    /// Like [`Mesh::integrate`], for a function that also reads a vector of this space and its derivatives. Collective.
    ///
    /// The rule is the one that [`with_quadrature`](Self::with_quadrature) gave, or else that of
    /// [`l2_error`](Self::l2_error). It runs on the host; [`SpaceOperator::integral_at`](crate::SpaceOperator::integral_at)
    /// runs on any device, and reads any number of fields.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// let mesh = Mesh::unit_box(Topology::Quad, &[2, 2])?;
    /// let space = Space::new(&mesh, 2, 1)?;
    /// let u = space.interpolate(|[x, y, _]| [x * x + y * y])?;
    /// let [flux] = space.integrate(&mesh.boundary(), &u, |at| [at.gradient(0).dot(at.normal())])?;
    /// assert!((flux - 4.0).abs() < 1e-13);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn integrate<const C: usize>(
        &self,
        region: &Region,
        values: &[f64],
        function: impl Fn(&QuadraturePoint<'_>) -> [f64; C] + Sync,
    ) -> Result<[f64; C]> {
        let function = &|point: &QuadraturePoint<'_>, values: &mut [f64]| values.copy_from_slice(&function(point));
        let quadrature = if self.is_quadrature_chosen { self.quadrature } else { self.fine_quadrature() };
        let field = Field { space: self, vector: values, with_derivative: self.family != Family::Density };
        let mut totals = [0.0; C];
        Integral { mesh: &self.mesh, region, quadrature, function }.sum(Some(field), &mut totals).map(|()| totals)
    }

    /// It integrates the square of a function of the space exactly, on curved cells too.
    pub(super) fn fine_quadrature(&self) -> Quadrature {
        Quadrature::at_most(2 * self.degree() + 1 + self.mesh.dim() * self.mesh.geometry_degree())
    }
}

pub(super) struct Integral<'a> {
    pub mesh: &'a Mesh,
    pub region: &'a Region,
    pub quadrature: Quadrature,
    pub function: &'a (dyn Fn(&QuadraturePoint<'_>, &mut [f64]) + Sync),
}

/// A function of a space, which the integrand reads.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub space: &'a Space,
    pub vector: &'a [f64],
    pub with_derivative: bool,
}

impl Integral<'_> {
    /// Adds this rank's part to `totals`, and sums those over the ranks. Collective.
    pub fn sum(&self, field: Option<Field<'_>>, totals: &mut [f64]) -> Result<()> {
        let ranks = self.mesh.ranks();
        ranks.agree(self.check(field).map_err(Error::from))?;
        let vector = field.map(|field| field.space.with_ghosts(field.vector)).transpose()?;
        let field = field.zip(vector.as_deref()).map(|(field, vector)| Field { vector, ..field });
        let mut on_this_rank = || -> Result<()> {
            for (block, topology) in self.mesh.topologies().enumerate() {
                for entity in 0..cell::entities(topology, self.region.dim).len().max(1) {
                    let cells = self.region.cells_of(block, entity)?;
                    if !cells.is_empty() {
                        let rule = EntityRule::new(topology, self.region.dim, entity, self.quadrature)?;
                        self.add(block, &cells, &rule, field, totals)?;
                    }
                }
            }
            Ok(())
        };
        ranks.agree(on_this_rank())?;
        ranks.sum_in_place(totals)
    }

    fn check(&self, field: Option<Field<'_>>) -> Result<(), MeshError> {
        if !Arc::ptr_eq(&self.region.vertices, &self.mesh.vertices) {
            return Err(MeshError::OtherMesh { what: "the region".into() });
        }
        let Some(Field { space, vector, .. }) = field else {
            return Ok(());
        };
        space.check_declared()?;
        space.check_length("the vector", vector)
    }

    /// Adds the integrals over one entity of each of some `cells` in a block.
    fn add(
        &self,
        block: usize,
        cells: &[usize],
        rule: &EntityRule,
        field: Option<Field<'_>>,
        totals: &mut [f64],
    ) -> Result<()> {
        let samples = Samples::new(self.mesh, block, rule, field)?;
        let (num_comp, mistake) = (totals.len(), OnceLock::new());
        let task = |cells: &[usize]| {
            let (mut samples, mut values, mut sums) = (samples.clone(), vec![0.0; num_comp], vec![0.0; num_comp]);
            for &cell in cells {
                samples.move_to(cell);
                for number in 0..rule.points.num_points() {
                    (self.function)(&QuadraturePoint { samples: &samples, number, mistake: &mistake }, &mut values);
                    let weight = rule.weight(number, samples.cell().jacobians[number]);
                    sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += weight * value);
                }
            }
            sums
        };
        let sums = memory::filled(cells.len().div_ceil(CELLS_IN_A_TASK), OnceLock::new())?;
        for_each_on_current_pool(0..sums.len(), &|n| {
            sums[n].get_or_init(|| task(&cells[n * CELLS_IN_A_TASK..cells.len().min((n + 1) * CELLS_IN_A_TASK)]));
        });
        let share = if self.region.is_two_sided { 0.5 } else { 1.0 };
        for (comp, total) in totals.iter_mut().enumerate() {
            *total += share * sums.iter().filter_map(OnceLock::get).map(|sums| sums[comp]).sum::<f64>();
        }
        mistake.into_inner().map_or(Ok(()), |cause| Err(MeshError::Integral { cause }.into()))
    }
}

/// The geometry and the field at the points of one cell. Each thread has a clone.
#[derive(Clone)]
struct Samples<'a> {
    mesh: &'a Mesh,
    rule: &'a EntityRule,
    field: Option<Field<'a>>,
    /// Only if there is no field, whose sampler has one.
    map: Option<CellMap<'a>>,
    values: Option<Sampler<'a>>,
    derivative: Option<Sampler<'a>>,
}

impl<'a> Samples<'a> {
    fn new(mesh: &'a Mesh, block: usize, rule: &'a EntityRule, field: Option<Field<'a>>) -> Result<Self> {
        let (points, differentiated) = (&rule.points, field.filter(|field| field.with_derivative));
        Ok(Self {
            map: field.is_none().then(|| CellMap::new(&mesh.geometry, block, points, true)).transpose()?,
            values: field.map(|field| Sampler::new(field.space, block, points, true)).transpose()?,
            derivative: differentiated.map(|field| Sampler::derivative(field.space, block, points)).transpose()?,
            mesh,
            rule,
            field,
        })
    }

    fn move_to(&mut self, cell: usize) {
        let Some(Field { vector, .. }) = self.field else {
            return self.map.iter_mut().for_each(|map| map.move_to(cell));
        };
        self.values.iter_mut().chain(&mut self.derivative).for_each(|sampler| sampler.sample(cell, vector));
    }

    fn cell(&self) -> &CellMap<'a> {
        self.values.as_ref().map(|sampler| &sampler.cell).or(self.map.as_ref()).expect("there is one or the other")
    }
}
