//! Dirichlet conditions by group, by component and from a function.

mod place;

use std::fmt;

pub use place::Place;

use super::Space;
use crate::error::{ConditionsError, Result};
use crate::mesh::geometry::padded;
use crate::{Device, Dirichlet, Region, memory};

/// The unknowns of a space on a region, and their values. Collective.
type Values<'a> = dyn Fn(&Space, &Region) -> Result<(Vec<usize>, Vec<f64>)> + 'a;

/// Gathers the conditions that [`Dirichlet::on`] starts. Nothing is evaluated, and no mistake is reported, until
/// [`build`](Self::build).
#[must_use = "there are no conditions until `build` is called"]
pub struct DirichletBuilder<'a> {
    /// The last one takes the next condition.
    spaces: Vec<Space>,
    conditions: Vec<Condition<'a>>,
}

struct Condition<'a> {
    space: usize,
    place: Place,
    values: Box<Values<'a>>,
}

impl Dirichlet {
    /// Starts a set of conditions on the unknowns of `space`.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// # let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?);
    /// let space = Space::new(&mesh, 2, 2)?;
    /// let supports = Dirichlet::on(&space)
    ///     .fix("x0", |[_, y, _]| [0.0, 0.1 * y])
    ///     .fix_component("x1", 0, |_| 0.2)
    ///     .build(&device)?;
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn on<'a>(space: &Space) -> DirichletBuilder<'a> {
        DirichletBuilder { spaces: vec![space.clone()], conditions: Vec::new() }
    }
}

impl<'a> DirichletBuilder<'a> {
    /// Fixes the unknowns at `place` as [`Space::interpolate`] would set them from `function`. Where two places
    /// meet, the later call decides.
    pub fn fix<const C: usize>(self, place: impl Into<Place>, function: impl Fn([f64; 3]) -> [f64; C] + 'a) -> Self {
        let values = move |space: &Space, region: &Region| {
            let (indices, all) = (space.dofs_on(region)?, space.interpolate(&function)?);
            let values = memory::collect(indices.iter().map(|&index| all[index]))?;
            Ok((indices, values))
        };
        self.with(place.into(), Box::new(values))
    }

    /// Fixes the component `comp` at `place`, and leaves the others as they are.
    pub fn fix_component(self, place: impl Into<Place>, comp: usize, function: impl Fn([f64; 3]) -> f64 + 'a) -> Self {
        let values = move |space: &Space, region: &Region| {
            let (indices, positions) = (space.component_dofs_on(region, comp)?, space.positions()?);
            let dim = space.mesh().space_dim();
            let at = |index: &usize| function(padded(&positions[index / space.num_comp() * dim..][..dim]));
            let values = memory::collect(indices.iter().map(at))?;
            Ok((indices, values))
        };
        self.with(place.into(), Box::new(values))
    }

    fn with(mut self, place: Place, values: Box<Values<'a>>) -> Self {
        self.conditions.push(Condition { space: self.spaces.len() - 1, place, values });
        self
    }

    /// The conditions, on `device`. Collective, and if it fails on one rank it fails on all.
    pub fn build(&self, device: &Device) -> Result<Dirichlet> {
        let ranks = self.spaces[0].mesh().ranks();
        let (mut all_indices, mut all_values) = (Vec::new(), Vec::new());
        for Condition { space, place, values } in &self.conditions {
            let space = &self.spaces[*space];
            let region = ranks.agree(place.region(space.mesh()))?;
            let (indices, values) = ranks.agree(values(space, &region))?;
            let [num_elem, num_dofs] = ranks.sum([region.num_elem(), indices.len()].map(|count| count as f64))?;
            if num_elem > 0.0 && num_dofs == 0.0 {
                return Err(ConditionsError::NoUnknowns { place: place.to_string() }.into());
            }
            let append = || -> Result<()> {
                if let Some(&value) = values.iter().find(|value| !value.is_finite()) {
                    return Err(ConditionsError::NotFinite { place: place.to_string(), value }.into());
                }
                memory::reserve(&mut all_indices, indices.len())?;
                memory::reserve(&mut all_values, values.len())?;
                all_indices.extend(indices);
                all_values.extend(values);
                Ok(())
            };
            ranks.agree(append())?;
        }
        ranks.agree(Dirichlet::new(device, self.spaces[0].num_dofs(), &all_indices, &all_values))
    }
}

impl fmt::Debug for DirichletBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places: Vec<_> = self.conditions.iter().map(|condition| &condition.place).collect();
        f.debug_struct("DirichletBuilder").field("places", &places).finish_non_exhaustive()
    }
}
