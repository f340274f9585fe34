//! Dirichlet conditions and constraints by group, by component and from a function.

mod build;
mod facets;
mod normals;
mod place;

use std::fmt;

use num_complex::Complex64;
pub use place::Place;

use super::Space;
use crate::error::Result;
use crate::{Dirichlet, Region, memory};

/// Between the 30° of a coarse polygon, and the 45° of a chamfer.
const FEATURE_ANGLE: f64 = 40.0_f64.to_radians();

/// The unknowns of a space on a region, and their values. Collective.
type Values<'a> = dyn Fn(&Space, &Region) -> Result<(Vec<usize>, Vec<f64>)> + 'a;

/// Gathers the conditions that [`Dirichlet::on`] starts. Nothing is evaluated, and no mistake is reported, until
/// [`build`](Self::build).
#[must_use = "there are no conditions until `build` is called"]
pub struct DirichletBuilder<'a> {
    /// The last one takes the next condition.
    spaces: Vec<Space>,
    conditions: Vec<Condition<'a>>,
    feature_angle: f64,
}

struct Condition<'a> {
    space: Space,
    place: Place,
    demand: Demand<'a>,
}

enum Demand<'a> {
    Values(Box<Values<'a>>),
    NormalValue(Box<dyn Fn([f64; 3]) -> f64 + 'a>),
    OneValue { comp: usize },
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
        DirichletBuilder { spaces: vec![space.clone()], conditions: Vec::new(), feature_angle: FEATURE_ANGLE }
    }
}

impl<'a> DirichletBuilder<'a> {
    /// Fixes the unknowns at `place` as [`Space::interpolate`] would set them from `function`, which is called
    /// only there. Where two places meet, the later call decides.
    ///
    /// On facets, that fixes the tangential part of the function's vector in a Nédélec space, and its normal part in a
    /// Raviart-Thomas space.
    pub fn fix<const C: usize>(self, place: impl Into<Place>, function: impl Fn([f64; 3]) -> [f64; C] + 'a) -> Self {
        let values = move |space: &Space, region: &Region| {
            space.check_values(C)?;
            space.interpolate_on(region, &|x, values| values.copy_from_slice(&function(x)))
        };
        self.with(place.into(), Demand::Values(Box::new(values)))
    }

    /// Like [`fix`](Self::fix), on a [complex](Space::complex) space.
    pub fn fix_complex<const C: usize>(
        self,
        place: impl Into<Place>,
        function: impl Fn([f64; 3]) -> [Complex64; C] + 'a,
    ) -> Self {
        let values = move |space: &Space, region: &Region| {
            space.check_complex_values(C)?;
            space.interpolate_on(region, &|x, reals| space.split(&function(x), reals))
        };
        self.with(place.into(), Demand::Values(Box::new(values)))
    }

    /// Fixes the component `comp` at `place`, and leaves the others as they are.
    pub fn fix_component(self, place: impl Into<Place>, comp: usize, function: impl Fn([f64; 3]) -> f64 + 'a) -> Self {
        let values = move |space: &Space, region: &Region| {
            let own = space.component_dofs_on(region, comp)?;
            let (indices, values) = space.interpolate_on(region, &|x, values| values[comp] = function(x))?;
            let own_values = indices.iter().zip(values).filter(|(index, _)| own.binary_search(index).is_ok());
            let values = memory::collect(own_values.map(|(_, value)| value))?;
            Ok((own, values))
        };
        self.with(place.into(), Demand::Values(Box::new(values)))
    }

    /// Makes `place` a slip wall: the space's vector has no normal component there, and its tangential ones are free.
    ///
    /// Where walls meet at an [edge](Self::feature_angle), each of their conditions holds. Fixed values go before
    /// them, whatever the order of the calls.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// # let device = Device::cpu();
    /// let channel = Mesh::unit_box(Topology::Quad, &[4, 2])?.mapped(2, |[x, y, _]| [x, y + 0.2 * x * x, 0.0])?;
    /// let velocity = Space::new(&channel, 2, 2)?;
    /// let walls = Dirichlet::on(&velocity).fix("x0", |_| [1.0, 0.0]).slip("y0").slip("y1").build(&device)?;
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn slip(self, place: impl Into<Place>) -> Self {
        self.fix_normal(place, |_| 0.0)
    }

    /// Like [`slip`](Self::slip), with the value of `function` for the component along the outward normal. If two
    /// places have a facet in common, the later call decides.
    pub fn fix_normal(self, place: impl Into<Place>, function: impl Fn([f64; 3]) -> f64 + 'a) -> Self {
        self.with(place.into(), Demand::NormalValue(Box::new(function)))
    }

    /// Facets of slip walls whose normals differ by more than this angle, in radians, meet at an edge. Others are
    /// parts of one curved wall. It is 40° by default, and less than 90°.
    pub fn feature_angle(self, radians: f64) -> Self {
        Self { feature_angle: radians, ..self }
    }

    /// Ties the component `comp` to one unknown value all over `place`, as on a floating electrode or under a rigid
    /// plate. The equations of those unknowns are summed, so their loads act together.
    pub fn tie(self, place: impl Into<Place>, comp: usize) -> Self {
        self.with(place.into(), Demand::OneValue { comp })
    }

    /// The conditions that follow are on `space`, which was [joined](Space::joined) with the first one.
    pub fn on(mut self, space: &Space) -> Self {
        self.spaces.push(space.clone());
        self
    }

    fn with(mut self, place: Place, demand: Demand<'a>) -> Self {
        self.conditions.push(Condition { space: self.spaces[self.spaces.len() - 1].clone(), place, demand });
        self
    }
}

impl fmt::Debug for DirichletBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places: Vec<_> = self.conditions.iter().map(|condition| &condition.place).collect();
        f.debug_struct("DirichletBuilder").field("places", &places).finish_non_exhaustive()
    }
}
