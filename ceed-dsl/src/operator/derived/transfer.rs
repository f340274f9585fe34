//! Interpolation of a function, or of its derivative, in another space on the same elements.

use std::fmt;
use std::sync::Mutex;

use ceed_dsl_codegen::signature::{Evaluation, Role};

use super::transfer_matrix;
use crate::backend::gpu::lock;
use crate::backend::sparse::DeviceCsr;
use crate::error::OperatorError;
use crate::form::{Field, FieldBasis};
use crate::operator::{Composite, LinearOperator, Operator, standalone};
use crate::{Basis, Device, DeviceKind, Halo, Indices, Precision, Restriction, Result, Rule, Vector};

/// A restriction with its basis.
type Space<'a> = (&'a Restriction, &'a Basis);

/// The interpolation `T` of a coarse function in a fine space, and its transpose.
///
/// [`Space::transfer`](crate::Space::transfer) makes one, and so do the discrete derivatives, such as
/// [`Space::gradient`](crate::Space::gradient). For those, "coarse" is the space that they start from.
pub struct Transfer {
    /// Each element's values, summed; and the transpose.
    up: Composite,
    down: Composite,
    /// One over the number of elements at each fine unknown.
    shares: Vector,
    fine_work: Mutex<Vector>,
    /// `T` and its transpose, where multigrid has found them faster.
    matrices: Option<[DeviceCsr; 2]>,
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
        let is_nodal = |(restriction, basis): &Space| basis.nodes().is_some() && restriction.orients_no_nodes();
        if !parts.iter().flatten().all(is_nodal) {
            return Err(OperatorError::TransferBases.into());
        }
        let sum = |of: fn(&Restriction) -> Restriction| -> Result<Composite> {
            let part = |&[(coarse, coarse_basis), (fine, fine_basis)]: &[Space; 2]| {
                at_nodes(device, [(&of(coarse), coarse_basis), (&of(fine), fine_basis)], Evaluation::Interp)
            };
            let up = Composite::sum(parts.iter().map(part))?;
            Ok(match halos {
                Some([coarse, fine]) => up.between(coarse, fine),
                None => up,
            })
        };
        let up = sum(Restriction::clone)?;
        // The coarse shape functions sum to one, but a rotation would turn those ones.
        let is_rotated = parts.iter().flatten().any(|(restriction, _)| restriction.rotations().is_some());
        let unturned = if is_rotated { sum(Restriction::unoriented)? } else { up.clone() };
        let mut ones = Vector::zeros(device, up.input_len())?;
        ones.fill(1.0)?;
        let counts = unturned.applied_to(&ones)?;
        Self::of_sums(up, counts)
    }

    /// The interpolation of an `evaluation` of functions of `degree`. `counts` has the number of elements at
    /// each fine unknown. The curl of a scalar is its gradient, turned clockwise.
    pub(crate) fn of_evaluation(
        parts: &[[Space<'_>; 2]],
        evaluation: Evaluation,
        degree: usize,
        [coarse, fine]: [&Halo; 2],
        counts: Vector,
    ) -> Result<Self> {
        let part = |&part: &[Space; 2]| match part[1].1.nodes() {
            Some(_) => at_nodes(counts.device(), part, evaluation),
            None => in_vector_dofs(counts.device(), part, evaluation, degree),
        };
        Self::of_sums(Composite::sum(parts.iter().map(part))?.between(coarse, fine), counts)
    }

    fn of_sums(up: Composite, mut shares: Vector) -> Result<Self> {
        shares.reciprocal()?;
        let fine_work = Mutex::new(Vector::unset(up.device(), up.output_len())?);
        Ok(Self { down: up.transpose()?, fine_work, up, shares, matrices: None })
    }

    /// `T coarse`, in a new vector.
    pub fn applied_to(&self, coarse: &Vector) -> Result<Vector> {
        let mut fine = Vector::zeros(self.up.device(), self.up.output_len())?;
        self.prolong(coarse, &mut fine)?;
        Ok(fine)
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

/// Multigrid's steps, each with one pass over the fine vectors.
impl Transfer {
    /// Leaves the `fixed` fine unknowns out from now on, and gets ready for many cycles.
    pub(crate) fn prepare_for_cycles(&mut self, fixed: Option<&Indices>) -> Result<()> {
        fixed.map_or(Ok(()), |fixed| self.shares.fill_at(fixed, 0.0))?;
        let device = self.up.device();
        // A GPU would wait longer for the host to make the matrices than a solve saves by them.
        if device.kind() == DeviceKind::Cpu
            && let Some(matrix) = transfer_matrix::of(&self.up, self.shares.storage().host())?
        {
            let matrix = DeviceCsr::new(device, matrix)?;
            self.matrices = Some([matrix.clone(), matrix.transpose()?]);
        }
        Ok(())
    }

    /// The same for vectors in `precision`, with no matrices.
    pub(crate) fn to_precision(&self, precision: Precision) -> Result<Self> {
        let (up, down) = (self.up.to_precision(precision)?, self.down.to_precision(precision)?);
        let fine_work = Mutex::new(Vector::unset(up.device(), up.output_len())?);
        Ok(Self { up, down, shares: self.shares.to_precision(precision)?, fine_work, matrices: None })
    }

    /// `coarse = Tᵀ (rhs - operator x)`
    pub(crate) fn restrict_residual(
        &self,
        operator: &dyn LinearOperator,
        [rhs, x]: [&Vector; 2],
        coarse: &mut Vector,
    ) -> Result<()> {
        let mut residual = lock(&self.fine_work);
        operator.apply(x, &mut residual)?;
        if let Some([_, transpose]) = &self.matrices {
            residual.axpby(1.0, rhs, -1.0)?;
            return transpose.multiply(&residual, coarse);
        }
        residual.weigh_difference(&self.shares, rhs)?;
        self.down.apply(&residual, coarse)
    }

    /// `fine += T coarse`
    pub(crate) fn prolong_add(&self, coarse: &Vector, fine: &mut Vector) -> Result<()> {
        if let Some([matrix, _]) = &self.matrices {
            return matrix.multiply_add(coarse, fine);
        }
        let mut sums = lock(&self.fine_work);
        self.up.apply(coarse, &mut sums)?;
        fine.add_product(&self.shares, &sums)
    }
}

impl fmt::Debug for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transfer").field(&self.up).finish()
    }
}

impl LinearOperator for Transfer {
    fn device(&self) -> &Device {
        self.up.device()
    }

    fn input_len(&self) -> usize {
        self.up.input_len()
    }

    fn output_len(&self) -> usize {
        self.up.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.prolong(input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.up.halo()
    }
}

/// Evaluates each element's coarse function at its fine nodes, and sums the results.
fn at_nodes(device: &Device, spaces: [Space; 2], evaluation: Evaluation) -> Result<Operator> {
    let [(coarse, coarse_basis), (fine, fine_basis)] = spaces;
    let (topology, dim) = (fine_basis.rule().topology(), fine_basis.dim());
    let fits = coarse_basis.rule().topology() == topology
        && (coarse.num_comp(), fine.elem_size()) == (fine.num_comp(), fine_basis.num_nodes());
    let nodes = fine_basis.nodes().filter(|_| fits).ok_or(OperatorError::TransferBases)?;
    let line = fine_basis.degree().map_or(0, |degree| degree + 1);
    let mut products = [Rule::lobatto(dim, line), Rule::gauss(dim, line)].into_iter().flatten();
    let product = products.find(|rule| rule.topology() == topology && rule.points() == nodes);
    let rule = product.clone().map_or_else(|| Rule::unweighted(topology, nodes), Ok)?;

    let input = Field::restricted("coarse", Role::Input, coarse).through(&on(coarse_basis, &rule)?, &[evaluation])?;
    let mut output = Field::restricted("fine", Role::Output, fine);
    // The fine basis is the identity there, and with it neighbouring threads write neighbouring nodes.
    if product.is_some() {
        output = output.through(&on(fine_basis, &rule)?, &[Evaluation::Interp])?;
    }
    standalone::copy("interpolation", device, vec![input, output], None)
}

/// The same for a fine space of vectors. Its unknowns lie on no grid, so the coarse function is evaluated
/// at the Lagrange nodes of its `degree`, which determine it, and goes from there to the unknowns.
fn in_vector_dofs(device: &Device, spaces: [Space; 2], evaluation: Evaluation, degree: usize) -> Result<Operator> {
    let [(coarse, coarse_basis), (fine, fine_basis)] = spaces;
    let (lagrange, topology) = (Basis::lagrange(degree, fine_basis.rule())?, fine_basis.rule().topology());
    let rule = if topology.is_tensor() {
        Rule::lobatto(topology.dim(), degree + 1)?
    } else {
        Rule::unweighted(topology, lagrange.nodes().unwrap_or_default())?
    };
    let (fine_basis, mut evaluation) = (on(fine_basis, &rule)?, evaluation);
    let mut dual = fine_basis.dual(&lagrange)?;
    if evaluation == Evaluation::Curl && coarse_basis.nodes().is_some() {
        evaluation = Evaluation::Grad;
        dual.terms.reverse();
        (dual.terms[0].entry, dual.terms[0].sign, dual.terms[1].entry) = (0, -1, 1);
    }
    let input = Field::restricted("coarse", Role::Input, coarse).through(&on(coarse_basis, &rule)?, &[evaluation])?;
    let basis = Some(FieldBasis::of_values(&fine_basis, dual));
    let output = Field { basis, ..Field::restricted("fine", Role::Output, &fine.dual()?) };
    standalone::copy("interpolation", device, vec![input, output], None)
}

fn on(basis: &Basis, rule: &Rule) -> Result<Basis> {
    basis.on(rule).ok_or(OperatorError::TransferBases)?
}
