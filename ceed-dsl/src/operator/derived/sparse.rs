//! An operator's matrix, summed and kept on the device.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::matrix::by_columns;
use crate::backend::sparse::{Assembler, Csr, DeviceCsr, Elements};
use crate::engine::RANGE_STEP;
use crate::error::OperatorError;
use crate::form::Assembly;
use crate::operator::across::{self, Across};
use crate::operator::fused::Fused;
use crate::operator::{Composite, Distributed, LinearOperator, Operator};
use crate::{Device, DeviceKind, Halo, Result, Vector};

/// An assembled matrix on a device. At degree 1 it is applied faster than its operator. Clones are cheap.
#[derive(Clone)]
pub struct SparseMatrix {
    own: DeviceCsr,
    /// None if it was not assembled from elements.
    assembler: Option<Arc<Assembler>>,
    /// None on one rank.
    distributed: Option<Arc<Distributed<DeviceCsr>>>,
    across: Vec<Across<Self>>,
}

#[cfg(feature = "hypre")]
type TermVisitor<'a> = dyn FnMut(&Csr, &[f64], &[f64]) -> Result<()> + 'a;

#[cfg(feature = "checkpoint")]
type LabelledCsr<'a> = (Cow<'a, Csr>, [Cow<'a, [Vec<f64>]>; 2]);

impl<B> Operator<B> {
    /// The operator's matrix. It is computed and summed on the device, a batch of elements at a time.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        assemble(&[self.linear()?])
    }
}

impl Composite {
    /// See [`Operator::assemble`]. The matrix of a distributed sum is distributed too.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        let within = assemble(&self.linear_parts_within_rank()?)?;
        let Some(halos) = &self.overlap else {
            return Ok(within);
        };
        let across = self.across.iter().map(|term| Ok(term.with(term.operator.assemble()?)));
        Ok(SparseMatrix { across: across.collect::<Result<_>>()?, ..within.between(&halos.input, &halos.output)? })
    }
}

impl From<DeviceCsr> for SparseMatrix {
    fn from(own: DeviceCsr) -> Self {
        Self { own, assembler: None, distributed: None, across: Vec::new() }
    }
}

impl SparseMatrix {
    /// The diagonal of a square matrix. If that is distributed, the call is collective.
    pub fn diagonal(&self) -> Result<Vector> {
        let (output_len, input_len) = self.own.shape();
        if input_len != output_len {
            return Err(OperatorError::NotSquare { input_len, output_len }.into());
        }
        let mut diagonal = self.own.diagonal()?;
        for term in &self.across {
            term.square_layer()?.add_own(&term.operator.diagonal()?, &mut diagonal)?;
        }
        self.halo().map_or(Ok(()), |halo| halo.sum_to_owners(&mut diagonal))?;
        Ok(diagonal)
    }

    /// The entries that this rank stores. They include the zeros between unknowns that share an element.
    pub fn num_entries(&self) -> usize {
        self.own.num_entries() + self.across.iter().map(|term| term.operator.num_entries()).sum::<usize>()
    }

    /// Takes the values of `operator`, and keeps the pattern. Clones keep the old values.
    ///
    /// The operator's parts must have the restrictions of those that were assembled, in the same order, as each
    /// Jacobian of one residual has.
    pub fn refresh(&mut self, operator: &Composite) -> Result<()> {
        self.device().check_same("refresh", operator.device())?;
        let parts = operator.linear_parts_within_rank()?;
        let elements = elements_of(&parts)?;
        let has_halos = operator.overlap.is_some() == self.distributed.is_some();
        let assembler = self.assembler.clone().filter(|it| it.fits(&elements) && has_halos);
        let assembler =
            assembler.filter(|_| operator.across.len() == self.across.len()).ok_or(OperatorError::OtherPattern)?;
        let across = self.across.iter().zip(&operator.across).map(|(old, term)| {
            let mut matrix = old.operator.clone();
            matrix.refresh(&term.operator)?;
            Ok(term.with(matrix))
        });
        let across = across.collect::<Result<_>>()?;
        let own = assembler.assemble_again(&self.own, &elements, &element_matrices(&parts)?)?;
        let within = Self { own, assembler: Some(assembler), distributed: None, across };
        *self = match &operator.overlap {
            Some(halos) => within.between(&halos.input, &halos.output)?,
            None => within,
        };
        Ok(())
    }

    /// The sum over all ranks of their own matrices, between vectors that are spread as the halos say.
    pub(crate) fn between(self, input: &Halo, output: &Halo) -> Result<Self> {
        let distributed = (input.ranks().size() > 1).then(|| Distributed::between(self.own.clone(), input, output));
        Ok(Self { distributed: distributed.transpose()?.map(Arc::new), ..self })
    }

    /// This rank's own entries, unsummed and with its ghosts, and without the terms on facets between ranks.
    pub(crate) fn own(&self) -> &DeviceCsr {
        &self.own
    }

    /// Visits the matrices that this rank adds to a square sum, with the entries of `labels` at their rows and at their
    /// columns. Those are the owners' entries. Collective.
    #[cfg(feature = "hypre")]
    pub(crate) fn for_each_term(&self, mut labels: Vector, visit: &mut TermVisitor<'_>) -> Result<()> {
        self.halo().map_or(Ok(()), |halo| halo.update_ghosts(&mut labels))?;
        let own = labels.to_vec()?;
        visit(&*self.own.to_host()?, &own, &own)?;
        for term in &self.across {
            if let (Some(output), Some(input)) = (&term.output, &term.input) {
                visit(&*term.operator.own.to_host()?, &output.of(&labels)?.to_vec()?, &input.of(&labels)?.to_vec()?)?;
            }
        }
        Ok(())
    }

    /// The number of ranks that it is spread over.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn num_ranks(&self) -> usize {
        self.distributed.as_ref().map_or(1, |distributed| distributed.ranks().size())
    }

    /// The matrices that this rank adds to the sum, each with the `labels` of its rows and of its columns. Those are
    /// some vectors like an output and some like an input, with their ghosts. Collective.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn terms<'a>(&'a self, labels: [&'a [Vec<f64>]; 2]) -> Result<Vec<LabelledCsr<'a>>> {
        let ranks = self.distributed.as_ref().map(|distributed| distributed.ranks().clone()).unwrap_or_default();
        let mut terms = vec![(ranks.agree(self.own.to_host())?, labels.map(Cow::Borrowed))];
        for term in &self.across {
            let (Some(output), Some(input)) = (&term.output, &term.input) else { continue };
            let of_layer = |layer: &crate::parallel::Layer, labels: &[Vec<f64>]| {
                let fetch = |label: &Vec<f64>| {
                    let label = ranks.agree(Vector::from_slice(self.device(), label))?;
                    ranks.agree(layer.of(&label)?.to_vec())
                };
                labels.iter().map(fetch).collect::<Result<Vec<_>>>().map(Cow::Owned)
            };
            let labels = [of_layer(output, labels[0])?, of_layer(input, labels[1])?];
            terms.push((ranks.agree(term.operator.own.to_host())?, labels));
        }
        Ok(terms)
    }

    /// [`own`](Self::own) on the host, which is refused if that leaves terms out.
    pub(crate) fn to_csr(&self) -> Result<Cow<'_, Csr>> {
        if !self.across.is_empty() {
            return Err(OperatorError::AcrossRanks { what: "list of one rank's entries" }.into());
        }
        self.own.to_host()
    }
}

/// The matrix of the sum of one or more parts.
fn assemble(parts: &[&Fused]) -> Result<SparseMatrix> {
    parts[0].device.check_double("a sparse matrix")?;
    let (shape, elements) = ([parts[0].output_len(), parts[0].input_len()], elements_of(parts)?);
    let (assembler, own) = Assembler::assemble(&parts[0].device, shape, elements, &element_matrices(parts)?)?;
    Ok(SparseMatrix { assembler: Some(assembler.into()), ..own.into() })
}

fn elements_of(parts: &[&Fused]) -> Result<Vec<Elements>> {
    let elements = |part: &&Fused| {
        let (form, fields) = (part.form(), part.form().active_fields()?);
        let of = |role| fields.iter().filter(|it| it.role == role).filter_map(|it| it.restriction.clone()).collect();
        let on_gpu = part.device.kind() != DeviceKind::Cpu;
        let is_whole = on_gpu && part.device.is_deterministic() && !form.keeps_results_apart();
        let step = if is_whole { form.num_elem } else { RANGE_STEP };
        Ok(Elements { count: form.num_elem, rows: of(Role::Output), columns: of(Role::Input), step })
    };
    parts.iter().map(elements).collect()
}

fn element_matrices(parts: &[&Fused]) -> Result<impl Fn(usize, Range<usize>, &mut Vector) -> Result<()> + use<>> {
    let parts = parts.iter().map(|part| by_columns(part, Assembly::Matrix)).collect::<Result<Vec<_>>>()?;
    Ok(move |part: usize, elements, values: &mut Vector| parts[part].assemble_some(values, elements))
}

impl LinearOperator for DeviceCsr {
    fn device(&self) -> &Device {
        self.device()
    }

    fn input_len(&self) -> usize {
        self.shape().1
    }

    fn output_len(&self) -> usize {
        self.shape().0
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.multiply(input, output)
    }
}

impl LinearOperator for SparseMatrix {
    fn device(&self) -> &Device {
        self.own.device()
    }

    fn input_len(&self) -> usize {
        self.own.input_len()
    }

    fn output_len(&self) -> usize {
        self.own.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let Some(distributed) = &self.distributed else {
            return self.own.multiply(input, output);
        };
        distributed.apply_adding(input, output, &|output| across::add(&self.across, input, output, &mut |_| Ok(())))
    }

    fn halo(&self) -> Option<&Halo> {
        self.distributed.as_ref()?.halo()
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols) = (self.output_len(), self.input_len());
        write!(f, "SparseMatrix({rows} by {cols} on {})", self.device())
    }
}
