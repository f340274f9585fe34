//! Interpolation between two Lagrange spaces on the same elements.

use std::sync::Mutex;

use ceed_dsl_codegen::signature::Role;

use super::{Composite, stage};
use crate::backend::gpu::lock;
use crate::error::OperatorError;
use crate::form::{Field, Shapes};
use crate::restriction::Orientation;
use crate::{Basis, Device, Halo, Restriction, Result, Rule, Vector};

/// A restriction with its basis.
type Space<'a> = (&'a Restriction, &'a Basis);

/// The interpolation `T` of a coarse function at the nodes of a fine space, and its transpose.
#[derive(Debug)]
pub struct Transfer {
    /// Each element's values, summed; and the transpose.
    up: Composite,
    down: Composite,
    /// One over the number of elements at each fine unknown.
    shares: Vector,
    fine_work: Mutex<Vector>,
}

impl Transfer {
    /// Each part is a coarse and a fine space on the same elements, in that order. Their rules do
    /// not matter. The parts index the same two vectors.
    pub fn new(device: &Device, parts: &[[Space<'_>; 2]]) -> Result<Self> {
        Self::between(device, parts, None)
    }

    pub(super) fn between(device: &Device, parts: &[[Space<'_>; 2]], halos: Option<[&Halo; 2]>) -> Result<Self> {
        let interpolation = |&[(coarse, coarse_basis), (fine, fine_basis)]: &[Space; 2]| {
            let (topology, dim) = (fine_basis.rule().topology(), fine_basis.dim());
            let degrees =
                coarse_basis.degree().zip(fine_basis.degree()).filter(|_| coarse_basis.rule().topology() == topology);
            let ((coarse_degree, degree), nodes) =
                degrees.zip(fine_basis.nodes()).ok_or(OperatorError::TransferBases)?;
            let is_lobatto = topology.is_tensor() && degree > 0;
            let rule = match is_lobatto {
                true => Rule::lobatto(dim, degree + 1)?,
                false => Rule::from_points(topology, nodes, &vec![0.0; nodes.len() / dim])?,
            };
            let values = |degree| Basis::lagrange(degree, &rule).map(|basis| Shapes::new(&basis, true, false));
            let input =
                Field { shapes: Some(values(coarse_degree)?), ..Field::restricted("coarse", Role::Input, coarse) };
            // That basis is the identity, and with it neighbouring threads write neighbouring nodes.
            let output = Field {
                shapes: is_lobatto.then(|| values(degree)).transpose()?,
                ..Field::restricted("fine", Role::Output, fine)
            };
            if (coarse.num_comp(), fine.elem_size()) != (fine.num_comp(), rule.num_points())
                || [coarse, fine].iter().any(|space| space.orientation() != Orientation::None)
            {
                return Err(OperatorError::TransferBases.into());
            }
            stage::copy("interpolation", device, vec![input, output], None)
        };
        let mut up = Composite::sum(parts.iter().map(interpolation))?;
        if let Some([coarse, fine]) = halos {
            up = up.between(coarse, fine);
        }
        // The coarse shape functions sum to one.
        let mut ones = Vector::zeros(device, up.input_len())?;
        ones.fill(1.0)?;
        let mut shares = up.applied_to(&ones)?;
        shares.reciprocal()?;
        Ok(Self { down: up.transpose()?, fine_work: Mutex::new(Vector::zeros(device, up.output_len())?), up, shares })
    }

    /// The length of the coarse vectors.
    pub fn coarse_len(&self) -> usize {
        self.up.input_len()
    }

    /// `fine = T coarse`
    pub fn prolong(&self, coarse: &Vector, fine: &mut Vector) -> Result<()> {
        let mut sums = lock(&self.fine_work);
        self.up.apply(coarse, &mut sums)?;
        fine.set_product(&self.shares, &sums)
    }

    /// `coarse = Tᵀ fine`
    pub fn restrict(&self, fine: &Vector, coarse: &mut Vector) -> Result<()> {
        let mut shared = lock(&self.fine_work);
        shared.set_product(&self.shares, fine)?;
        self.down.apply(&shared, coarse)
    }
}
