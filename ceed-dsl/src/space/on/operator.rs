//! What `on` gives.

use std::fmt;
use std::ops::Deref;

use ceed_dsl_codegen::signature::Signature;

use super::OnSpaces;
use super::fields::Fields;
use crate::operator::ByShape;
use crate::qfunction::Extents;
use crate::{Composite, Device, Halo, LinearOperator, Region, Result, Space, Vector};

/// An operator on spaces and a region, as [`on`](OnSpaces::on) makes it.
///
/// It is a [`Composite`] of one part for each shape of element, and has all the methods of one. It also
/// keeps its bindings `B`, so it can be [updated](Self::update).
///
/// ```
/// use ceed_dsl::prelude::*;
///
/// #[operator(output(v, space = s))]
/// fn load(#[position] x: SVector<2>, #[param] slope: f64, #[interp(v)] v: &mut f64) {
///     *v = slope * x[0];
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// let mesh = Mesh::unit_box(Topology::Triangle, &[2, 2])?;
/// let mut load = Load { s: Space::new(&mesh, 2, 1)?, slope: 2.0 }.on(&mesh.cells(), &Device::cpu())?;
/// assert!((load.evaluate()?.sum()? - 1.0).abs() < 1e-14);
///
/// load.update(|bindings| bindings.slope = 6.0)?;
/// assert!((load.evaluate()?.sum()? - 3.0).abs() < 1e-14);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct SpaceOperator<B> {
    bindings: B,
    placed: Placed,
}

/// What does not depend on the type of the bindings, and so is compiled once.
#[derive(Clone)]
struct Placed {
    region: Region,
    /// The space of each field, as they were when the shapes were placed.
    spaces: Vec<Option<Space>>,
    shapes: ByShape,
}

impl<B: OnSpaces> SpaceOperator<B> {
    pub(super) fn new(bindings: B, region: &Region, device: &Device) -> Result<Self> {
        let placed = Placed { region: region.clone(), spaces: Vec::new(), shapes: ByShape::new(device) };
        let mut operator = Self { bindings, placed };
        operator.update(|_| ())?;
        Ok(operator)
    }

    /// What the operator was made from.
    pub fn bindings(&self) -> &B {
        &self.bindings
    }

    /// Changes parameters, data, coordinates or spaces, as [`Operator::update`](crate::Operator::update)
    /// does. Collective.
    pub fn update<T>(&mut self, change: impl FnOnce(&mut B) -> T) -> Result<T> {
        self.placed.shapes.release();
        let result = change(&mut self.bindings);
        let bindings = &self.bindings;
        let has_vector = |field| bindings.vector(field).is_some();
        self.placed.follow(
            &B::signature(),
            &B::argument_extents(),
            &|field| bindings.space_of_field(field),
            &has_vector,
        )?;
        self.placed.shapes.bind(&mut self.bindings)?;
        Ok(result)
    }

    /// The derivative at `u` with respect to the `data` field of this name, as for
    /// [`Operator::linearize_data`](crate::Operator::linearize_data). Collective.
    pub fn linearize_data(&self, field: &str, u: &Vector) -> Result<Composite> {
        self.placed.shapes.linearize_data(&self.bindings, field, u)
    }
}

impl<B> SpaceOperator<B> {
    /// The sum of this operator as it is now and another; see [`Composite::with`].
    pub fn with(&self, more: impl Into<Composite>) -> Result<Composite> {
        Composite::from(self).with(more)
    }
}

impl Placed {
    /// Takes the region's elements from the spaces, unless they are the same as last time. Collective.
    fn follow<'a>(
        &mut self,
        signature: &Signature,
        argument_extents: &[Extents],
        space: &dyn Fn(usize) -> Option<&'a Space>,
        has_vector: &dyn Fn(usize) -> bool,
    ) -> Result<()> {
        let spaces: Vec<_> = (0..signature.fields.len()).map(space).collect();
        let mut pairs = self.spaces.iter().flatten().zip(spaces.iter().flatten());
        let have_changed = f64::from(!pairs.all(|(old, new)| old.is(new)));
        let ranks = self.spaces.iter().flatten().next().map(|space| space.mesh().ranks());
        if ranks.map_or(Ok([1.0]), |ranks| ranks.max([have_changed]))? != [0.0] {
            let fields = Fields { signature, spaces: &spaces, argument_extents };
            self.shapes.place(fields.place(&self.region, self.shapes.sum.device(), has_vector)?);
            self.spaces = spaces.into_iter().map(Option::<&Space>::cloned).collect();
        }
        Ok(())
    }
}

impl<B> Deref for SpaceOperator<B> {
    type Target = Composite;

    fn deref(&self) -> &Composite {
        &self.placed.shapes.sum
    }
}

impl<B> From<SpaceOperator<B>> for Composite {
    fn from(operator: SpaceOperator<B>) -> Self {
        operator.placed.shapes.sum
    }
}

impl<B> From<&SpaceOperator<B>> for Composite {
    fn from(operator: &SpaceOperator<B>) -> Self {
        Self::clone(operator)
    }
}

impl<B> LinearOperator for SpaceOperator<B> {
    fn device(&self) -> &Device {
        Composite::device(self)
    }

    fn input_len(&self) -> usize {
        Composite::input_len(self)
    }

    fn output_len(&self) -> usize {
        Composite::output_len(self)
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        Composite::apply(self, input, output)
    }

    fn check_linear(&self) -> Result<()> {
        Composite::check_linear(self)
    }

    fn halo(&self) -> Option<&Halo> {
        Composite::halo(self)
    }
}

impl<B> fmt::Debug for SpaceOperator<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.parts().collect();
        f.debug_struct("SpaceOperator").field("region", &self.placed.region).field("parts", &parts).finish()
    }
}
