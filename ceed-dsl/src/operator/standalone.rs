//! A restriction or a basis on its own, as an operator.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Evaluation, Role};

use super::fused::Fused;
use super::{Operator, bind};
use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form, MAX_ELEMENTS, Pointwise, Sampling};
use crate::{Basis, Device, Points, Restriction, Result, Strides, Vector};

/// The elements over which a basis is applied on its own.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Batch<'a> {
    /// This many elements, at the points of the basis's rule.
    Elements(usize),
    /// The elements of these points, at the points. On a line, a quadrilateral or a hexahedron the basis must be
    /// sum-factorised.
    Points(&'a Points),
}

impl Restriction {
    /// The operator from an L-vector to its E-vector `[elem][comp][node]`.
    ///
    /// Its [`transpose`](Operator::transpose) sums an E-vector into an L-vector.
    pub fn gather(&self, device: &Device) -> Result<Operator> {
        let elements = e_vector(self.num_elem(), self.elem_size(), self.num_comp())?;
        let input = Field::restricted("l_vector", Role::Input, self);
        copy("gather", device, vec![input, Field::restricted("e_vector", Role::Output, &elements)], None)
    }

    /// How many nodes of elements refer to each entry of the L-vector, whatever their orientation.
    pub fn multiplicity(&self, device: &Device) -> Result<Vector> {
        let mut ones = Vector::zeros(device, self.num_elem() * self.elem_size() * self.num_comp())?;
        ones.fill(1.0)?;
        self.unoriented().gather(device)?.transpose()?.applied_to(&ones)
    }
}

/// Each of these is the operator from an E-vector `[elem][comp][node]` to reference-space results
/// `[elem][point][comp][direction]`, or `[point][comp][direction]` at arbitrary points. Its
/// [`transpose`](Operator::transpose) goes back, with no weights, in `apply` or `apply_add`.
impl Basis {
    /// The values.
    pub fn interp(&self, device: &Device, batch: Batch, num_comp: usize) -> Result<Operator> {
        self.operator(Evaluation::Interp, device, batch, num_comp)
    }

    /// The gradients. An H(div) or H(curl) basis has one for each direction of its vectors.
    pub fn grad(&self, device: &Device, batch: Batch, num_comp: usize) -> Result<Operator> {
        self.operator(Evaluation::Grad, device, batch, num_comp)
    }

    /// The second derivatives of an H1 basis, in the order of a [`SymMatrix`](crate::SymMatrix).
    pub fn hessian(&self, device: &Device, batch: Batch, num_comp: usize) -> Result<Operator> {
        self.operator(Evaluation::Hessian, device, batch, num_comp)
    }

    /// The divergences of an H(div) basis.
    pub fn div(&self, device: &Device, batch: Batch, num_comp: usize) -> Result<Operator> {
        self.operator(Evaluation::Div, device, batch, num_comp)
    }

    /// The curls of an H(curl) basis.
    pub fn curl(&self, device: &Device, batch: Batch, num_comp: usize) -> Result<Operator> {
        self.operator(Evaluation::Curl, device, batch, num_comp)
    }

    fn operator(&self, evaluation: Evaluation, device: &Device, batch: Batch, num_comp: usize) -> Result<Operator> {
        let (num_elem, points) = match batch {
            Batch::Elements(count) => (count, None),
            Batch::Points(points) => (points.num_elem(), Some(points)),
        };
        let input = Field::restricted("e_vector", Role::Input, &e_vector(num_elem, self.num_nodes(), num_comp)?);
        let input = input.through(self, &[evaluation])?;
        let output = Field::at_points("q_vector", Role::Output, num_comp.saturating_mul(input.num_entries()));
        copy("basis", device, vec![input, output], points)
    }
}

impl Basis {
    /// The weights of the rule in each of `num_elem` elements, `[elem][point]`.
    pub fn weights(&self, device: &Device, num_elem: usize) -> Result<Vector> {
        OperatorError::check_limit("elements", num_elem, MAX_ELEMENTS)?;
        let form = Form {
            name: "weights".to_owned(),
            fields: vec![Field::at_points("q_vector", Role::Output, 1)],
            num_elem,
            sampling: Sampling::Rule(self.rule().clone()),
            reads_weight: true,
            assembly: Assembly::None,
        };
        Fused::new(device, form, Arc::new(Pointwise::Copy), Vec::new())?.evaluate()
    }
}

fn e_vector(num_elem: usize, elem_size: usize, num_comp: usize) -> Result<Restriction> {
    let elem = elem_size.saturating_mul(num_comp);
    let strides = Strides { node: 1, comp: elem_size, elem };
    Restriction::strided(num_elem, elem_size, num_comp, strides, elem.saturating_mul(num_elem))
}

pub(super) fn copy(name: &str, device: &Device, fields: Vec<Field>, points: Option<&Points>) -> Result<Operator> {
    let form = bind::checked(name, fields, points, None, false)?;
    Ok(Fused::new(device, form, Arc::new(Pointwise::Copy), Vec::new())?.into())
}
