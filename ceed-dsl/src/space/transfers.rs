//! Operators from one space of a mesh into another: interpolation, and the discrete derivatives.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Evaluation;

use super::Space;
use crate::element::Family::{Density, Discontinuous, Lagrange, Nedelec, RaviartThomas};
use crate::error::{MeshError, Result};
use crate::{Device, Rule, Transfer, Vector, memory};

/// These need no geometry, so they hold on curved cells and on a mesh that moves. On a rank's part of a
/// mesh they are collective, and distributed.
impl Space {
    /// The interpolation into another degree of the same family, which is exact if that is no lower.
    ///
    /// Lagrange and discontinuous spaces also go into each other. Where the function jumps, a
    /// continuous space takes the mean of the cells' values.
    pub fn transfer(&self, into: &Self, device: &Device) -> Result<Transfer> {
        let are_plain = [self, into].iter().all(|space| matches!(space.family, Lagrange | Discontinuous));
        let needs = "two spaces of one family with as many components";
        let fits = (are_plain || self.family == into.family) && self.num_comp == into.num_comp;
        self.evaluated_in(into, Evaluation::Interp, fits.then_some(0).ok_or(needs), device)
    }

    /// The gradient of a scalar Lagrange function, in a Nédélec space of at least its degree.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Tet, &[2, 2, 2])?);
    /// let (potentials, fields) = (Space::new(&mesh, 2, 1)?, Space::nedelec(&mesh, 2)?);
    /// let potential = Vector::from_slice(&device, &potentials.interpolate(|[x, y, _]| [x * y])?)?;
    /// let field = potentials.gradient(&fields, &device)?.applied_to(&potential)?;
    /// assert!(fields.l2_error(&field.to_vec()?, |[x, y, _]| [y, x, 0.0])? < 1e-13);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn gradient(&self, into: &Self, device: &Device) -> Result<Transfer> {
        let least = match (self.family, self.num_comp, into.family) {
            (Lagrange, 1, Nedelec) => Ok(self.degree()),
            _ => Err("a scalar Lagrange space and a Nédélec space"),
        };
        self.evaluated_in(into, Evaluation::Grad, least, device)
    }

    /// The curl of a Nédélec function. In 3D it lies in a Raviart-Thomas space of at least its degree, and
    /// in 2D in a [density](Self::density) of at least one degree less.
    ///
    /// In 2D a scalar Lagrange function has a curl too, `(∂u/∂y, -∂u/∂x)`, in a Raviart-Thomas space.
    pub fn curl(&self, into: &Self, device: &Device) -> Result<Transfer> {
        let least = match (self.mesh.dim(), self.family, self.num_comp, into.family) {
            (3, Nedelec, _, RaviartThomas) | (2, Lagrange, 1, RaviartThomas) => Ok(self.degree()),
            (2, Nedelec, _, Density) => Ok(self.degree() - 1),
            (3, ..) => Err("a Nédélec space and a Raviart-Thomas space"),
            _ => Err("a Nédélec space and `Space::density`, or a scalar Lagrange and a Raviart-Thomas space"),
        };
        self.evaluated_in(into, Evaluation::Curl, least, device)
    }

    /// The divergence of a Raviart-Thomas function, in a [density](Self::density) of at least one degree less.
    pub fn divergence(&self, into: &Self, device: &Device) -> Result<Transfer> {
        let least = match (self.family, into.family) {
            (RaviartThomas, Density) => Ok(self.degree() - 1),
            _ => Err("a Raviart-Thomas space and `Space::density`"),
        };
        self.evaluated_in(into, Evaluation::Div, least, device)
    }

    /// `least` is the lowest degree that `into` may have, or else the spaces that the evaluation needs.
    fn evaluated_in(
        &self,
        into: &Self,
        evaluation: Evaluation,
        least: Result<usize, &'static str>,
        device: &Device,
    ) -> Result<Transfer> {
        self.check_declared().and(into.check_declared())?;
        let refuse = |needs: String| MeshError::Transfer { from: self.in_words(), into: into.in_words(), needs };
        let least = least.map_err(|needs| refuse(needs.into()))?;
        if into.degree() < least {
            return Err(refuse(format!("the second to have at least degree {least}")).into());
        } else if !Arc::ptr_eq(&self.mesh.vertices, &into.mesh.vertices) {
            return Err(MeshError::OtherMesh { what: "the second space".into() }.into());
        }
        let (mut bases, mut counts) = (Vec::new(), memory::zeroed(into.num_dofs())?);
        for block in &into.nodes.blocks {
            let rule = Rule::unweighted(block.topology, &[0.0; 3][..self.mesh.dim()])?;
            bases.push([self.family.basis(self.degree(), &rule)?, into.family.basis(into.degree(), &rule)?]);
            for first in block.offsets().iter().map(|&node| into.start + node as usize * into.num_comp) {
                counts[first..][..into.num_comp].iter_mut().for_each(|count: &mut f64| *count += 1.0);
            }
        }
        let mut counts = Vector::from_slice(device, &counts)?;
        into.halo.sum_to_owners(&mut counts)?;
        let blocks = self.nodes.blocks.iter().zip(&into.nodes.blocks).zip(&bases);
        let parts: Vec<_> =
            blocks.map(|((from, to), [own, other])| [(&from.restriction, own), (&to.restriction, other)]).collect();
        Transfer::of_evaluation(&parts, evaluation, self.degree(), [&self.halo, &into.halo], counts)
    }

    pub(super) fn in_words(&self) -> String {
        let components = if self.num_comp == 1 { String::new() } else { format!(" with {} components", self.num_comp) };
        format!("a {} space of degree {}{components}", self.family, self.degree())
    }
}
