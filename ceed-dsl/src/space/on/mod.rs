//! Operators whose fields are on spaces.

mod affine;
mod degree;
mod facets;
mod fields;
mod integral;
mod listed_facets;
mod operator;
mod point_values;

use std::convert::Infallible;

pub use listed_facets::{Facet, OnFacets};
use operator::Domain;
pub use operator::SpaceOperator;

use crate::{Definition, Device, Region, Result, Space};

/// Gives `on` to the struct of an operator whose header has `space = …`.
///
/// The [prelude](crate::prelude) brings the method into scope, and not this trait's name.
pub trait OnSpaces: Definition {
    /// The space that a field names.
    #[doc(hidden)]
    fn space_of_field(&self, field: usize) -> Option<&Space>;

    /// Checks the bindings, and compiles the operator for each shape of element in `region`. On a rank's
    /// [part](crate::Mesh::part) of a mesh it is collective, and the result is distributed.
    ///
    /// The rule is the one that [`Space::with_quadrature`] gave any of the spaces, or else the highest of
    /// their own. On affine cells it is a smaller one if that is sure to give the same result.
    ///
    /// # Errors
    /// If the spaces are on different meshes or have conflicting rules, if the inputs or the outputs are on
    /// spaces that share no vector, or if a vector does not fit its field.
    fn on(self, region: &Region, device: &Device) -> Result<SpaceOperator<Self>> {
        SpaceOperator::new(self, Self::space_of_field, Domain::Region(region.clone(), Vec::new()), device)
    }
}

/// No type has it, so that `build` on an operator on spaces gets this advice.
#[diagnostic::on_unimplemented(
    message = "an operator whose fields are on spaces needs a region",
    label = "write `.on(&mesh.cells(), &device)` in place of `.build(&device)`"
)]
pub trait BuildsWithoutRegion {
    /// Cannot be called.
    fn never(self) -> Infallible;
}
