//! The distance between a vector of a space and a function of position, on the host.

use super::Space;
use super::integral::{Field, Integral, QuadraturePoint};
use crate::error::Result;

impl Space {
    /// The L2 norm over the mesh of the difference between a vector of this space and `exact`. Collective.
    ///
    /// It has a rule of its own, since the error can vanish at the points of a coarse one.
    pub fn l2_error<const C: usize>(&self, values: &[f64], exact: impl Fn([f64; 3]) -> [f64; C] + Sync) -> Result<f64> {
        self.check_values(C)?;
        let square = |x, values: &[f64]| exact(x).iter().zip(values).map(|(a, b)| (a - b) * (a - b)).sum();
        self.integral(values, &square).map(f64::sqrt)
    }

    /// Of a function of the position and of the vector's values there.
    pub(super) fn integral(&self, vector: &[f64], function: &(dyn Fn([f64; 3], &[f64]) -> f64 + Sync)) -> Result<f64> {
        let (region, mut total) = (&self.mesh.cells(), [0.0]);
        let function =
            &|point: &QuadraturePoint<'_>, value: &mut [f64]| value[0] = function(point.position(), point.values());
        let integral = Integral { mesh: &self.mesh, region, quadrature: self.fine_quadrature(), function };
        integral.sum(Some(Field { space: self, vector, with_derivative: false }), &mut total).map(|()| total[0])
    }
}
