//! What an integrand sees at one point.

use std::fmt;
use std::sync::OnceLock;

use super::Samples;
use super::entity::Entity;
use crate::element::Map;
use crate::{Family, SVector};

/// A point of an integral, as the closure of [`Mesh::integrate`](crate::Mesh::integrate) or
/// [`Space::integrate`](crate::Space::integrate) gets it.
///
/// Vectors have three entries, with zeros in the directions that the mesh lacks. Asking for what is not there, such as
/// the normal inside a solid, gives NaN and makes the integral an error that says so.
pub struct QuadraturePoint<'a> {
    pub(super) samples: &'a Samples<'a>,
    pub(super) number: usize,
    pub(super) mistake: &'a OnceLock<String>,
}

impl QuadraturePoint<'_> {
    /// Where the point is.
    pub fn position(&self) -> [f64; 3] {
        self.samples.cell().positions[self.number]
    }

    /// On a facet, the unit normal out of the cell that visits it. In a cell of a surface, or of a curve in the plane,
    /// the cell's own.
    pub fn normal(&self) -> SVector<3> {
        let (dim, space_dim) = (self.samples.mesh.dim(), self.samples.mesh.space_dim());
        match self.samples.rule.entity {
            Entity::Facet(covector) => self.direction(covector),
            Entity::Cell if (dim, space_dim) == (2, 3) => self.direction([0.0, 0.0, 1.0]),
            Entity::Cell if (dim, space_dim) == (1, 2) => {
                let tangent = self.direction([1.0, 0.0, 0.0]);
                SVector::new([tangent[1], -tangent[0], 0.0])
            }
            _ => self.lacks(format_args!("the region has no normal")),
        }
    }

    /// A component of the field. Those of a Nédélec or a Raviart-Thomas field lie along the axes.
    pub fn value(&self, comp: usize) -> f64 {
        self.values().get(comp).copied().unwrap_or_else(|| self.lacks_component(comp)[0])
    }

    /// The gradient of a component of a Lagrange or a discontinuous field. On a facet it is the cell's whole gradient.
    pub fn gradient(&self, comp: usize) -> SVector<3> {
        match self.family() {
            None | Some(Family::Lagrange | Family::Discontinuous) => self.derivative(comp),
            Some(family) => self.lacks(format_args!(
                "a closure does not get that derivative of a {family} field; integrate an operator instead"
            )),
        }
    }

    /// The divergence of a Raviart-Thomas field, or of one with a component for each coordinate.
    pub fn divergence(&self) -> f64 {
        match self.family() {
            Some(Family::RaviartThomas) => self.derivative(0)[0],
            _ => (self.gradients().iter().enumerate()).map(|(k, gradient)| gradient[k]).sum(),
        }
    }

    /// The curl of a Nédélec field, or of one with a component for each coordinate. In the plane it points along `z`.
    pub fn curl(&self) -> SVector<3> {
        match self.family() {
            Some(Family::Nedelec) if self.samples.mesh.dim() == 3 => self.derivative(0),
            Some(Family::Nedelec) => self.derivative(0)[0] * self.direction([0.0, 0.0, 1.0]),
            _ => {
                let [u, v, w] = self.gradients();
                SVector::new([w[1] - v[2], u[2] - w[0], v[0] - u[1]])
            }
        }
    }

    /// All the field's components; none if there is no field.
    pub(in crate::space) fn values(&self) -> &[f64] {
        let of_field = self.samples.field.zip(self.samples.values.as_ref());
        of_field.map_or(&[], |(field, sampler)| {
            let len = field.space.num_values();
            &sampler.values[self.number * len..][..len]
        })
    }

    fn family(&self) -> Option<Family> {
        self.samples.field.map(|field| field.space.family)
    }

    fn derivative(&self, comp: usize) -> SVector<3> {
        match self.samples.field.zip(self.samples.derivative.as_ref()) {
            Some((field, sampler)) if comp < field.space.num_comp => {
                SVector::from_fn(|k| sampler.values[3 * (self.number * field.space.num_comp + comp) + k])
            }
            _ => self.lacks_component(comp),
        }
    }

    /// Those of a vector's components.
    fn gradients(&self) -> [SVector<3>; 3] {
        let (num_values, space_dim) = (self.values().len(), self.samples.mesh.space_dim());
        if num_values != space_dim && self.family().is_some() {
            return [self.lacks(format_args!("{num_values} component(s) are no vector in {space_dim} dimension(s)"));
                3];
        }
        [0, 1, 2].map(|k| if k < space_dim { self.gradient(k) } else { SVector::zeros() })
    }

    /// The unit vector along the gradient of the function that has this gradient on the reference cell.
    fn direction(&self, covector: [f64; 3]) -> SVector<3> {
        SVector::new(self.samples.cell().jacobians[self.number].to_physical(Map::Covariant, covector)).normalize()
    }

    fn lacks_component(&self, comp: usize) -> SVector<3> {
        match self.values().len() {
            0 => self.lacks(format_args!("the function reads a field, which only `Space::integrate` has")),
            len => self.lacks(format_args!("there is no component {comp} in a field of {len}")),
        }
    }

    fn lacks(&self, cause: fmt::Arguments<'_>) -> SVector<3> {
        self.mistake.get_or_init(|| cause.to_string());
        SVector::new([f64::NAN; 3])
    }
}

impl fmt::Debug for QuadraturePoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QuadraturePoint").field("position", &self.position()).field("values", &self.values()).finish()
    }
}
