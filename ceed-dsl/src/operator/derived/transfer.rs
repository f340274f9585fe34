//! Interpolation between two Lagrange spaces on the same elements.

use std::sync::Mutex;

use ceed_dsl_codegen::signature::{Evaluation, Role};

use crate::backend::gpu::lock;
use crate::error::OperatorError;
use crate::form::Field;
use crate::operator::{Composite, Operator, standalone};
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
    ///
    /// Unless the fine nodes are Gauss or Lobatto points of one degree, the two numbers of nodes may
    /// multiply to at most 2²².
    pub fn new(device: &Device, parts: &[[Space<'_>; 2]]) -> Result<Self> {
        Self::between(device, parts, None)
    }

    pub(super) fn between(device: &Device, parts: &[[Space<'_>; 2]], halos: Option<[&Halo; 2]>) -> Result<Self> {
        let mut up = Composite::sum(parts.iter().map(|&[coarse, fine]| interpolation(device, coarse, fine)))?;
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

/// Evaluates each element's coarse function at its fine nodes, and sums the results.
fn interpolation(device: &Device, (coarse, coarse_basis): Space, (fine, fine_basis): Space) -> Result<Operator> {
    let (topology, dim) = (fine_basis.rule().topology(), fine_basis.dim());
    let fits = coarse_basis.nodes().is_some()
        && coarse_basis.rule().topology() == topology
        && (coarse.num_comp(), fine.elem_size()) == (fine.num_comp(), fine_basis.num_nodes())
        && [coarse, fine].iter().all(|space| space.orientation() == Orientation::None);
    let nodes = fine_basis.nodes().filter(|_| fits).ok_or(OperatorError::TransferBases)?;
    let line = fine_basis.degree().map_or(0, |degree| degree + 1);
    let mut products = [Rule::lobatto(dim, line), Rule::gauss(dim, line)].into_iter().flatten();
    let product = products.find(|rule| rule.topology() == topology && rule.points() == nodes);
    let rule = product.clone().map_or_else(|| Rule::from_points(topology, nodes, &vec![0.0; nodes.len() / dim]), Ok)?;

    let values = |field: Field, basis: &Basis| -> Result<Field> {
        Ok(field.through(&basis.on(&rule).ok_or(OperatorError::TransferBases)??, &[Evaluation::Interp])?)
    };
    let input = values(Field::restricted("coarse", Role::Input, coarse), coarse_basis)?;
    let output = Field::restricted("fine", Role::Output, fine);
    // The fine basis is the identity there, and with it neighbouring threads write neighbouring nodes.
    let output = if product.is_some() { values(output, fine_basis)? } else { output };
    standalone::copy("interpolation", device, vec![input, output], None)
}
