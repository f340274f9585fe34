//! The terms of a distributed sum that read other ranks' cells.

use std::sync::{Arc, Mutex};

use ceed_dsl_codegen::signature::Role;

use super::{Composite, LinearOperator};
use crate::backend::gpu::lock;
use crate::error::OperatorError;
use crate::parallel::Layer;
use crate::{Result, Vector};

/// `Lᵀ A L`: an operator of this rank alone, between layers of the input and the output.
#[derive(Clone)]
pub(super) struct Across<A = Composite> {
    pub operator: A,
    /// None where there is no such field.
    pub input: Option<Arc<Layer>>,
    pub output: Option<Arc<Layer>>,
    /// Whether results belong to the neighbours' unknowns too, as those of a transpose do.
    writes_outer: bool,
    /// The layers of the input and the output.
    buffers: Arc<Mutex<[Vector; 2]>>,
}

impl Across {
    pub fn new(operator: Composite, input: Option<Arc<Layer>>, output: Option<Arc<Layer>>) -> Result<Self> {
        let [from, to] =
            [&input, &output].map(|it| Vector::zeros(operator.device(), it.as_ref().map_or(0, |it| it.len())));
        let writes_outer =
            operator.summands[0].operator.fused()?.form().with_role(Role::Output).any(|(_, v)| v.is_outer);
        Ok(Self { operator, input, output, writes_outer, buffers: Arc::new([from?, to?].into()) })
    }

    /// The layer of an input, in a new vector. Collective.
    pub fn layer_of(&self, input: &Vector) -> Result<Vector> {
        self.input.as_ref().map_or_else(|| Vector::zeros(input.device(), 0), |layer| layer.of(input))
    }
}

impl<A> Across<A> {
    /// The one layer of the input and the output. It has all entries of the diagonal among those of this rank's cells.
    pub fn square_layer(&self) -> Result<&Layer, OperatorError> {
        let layers = self.input.as_ref().zip(self.output.as_ref()).filter(|(input, output)| Arc::ptr_eq(input, output));
        Ok(layers.ok_or(OperatorError::AcrossRanks { what: "diagonal or coarse level between two spaces" })?.0)
    }

    /// Another operator that reads and writes the same unknowns.
    pub fn with<B>(&self, operator: B) -> Across<B> {
        let Self { input, output, writes_outer, buffers, .. } = self;
        Across {
            operator,
            input: input.clone(),
            output: output.clone(),
            writes_outer: *writes_outer,
            buffers: buffers.clone(),
        }
    }
}

/// Adds all `terms` of `input` to `output`, some of it to ghosts. `meanwhile` runs as the first layer travels, and must
/// send nothing. Collective.
pub(super) fn add<A: LinearOperator>(
    terms: &[Across<A>],
    input: &Vector,
    output: &mut Vector,
    meanwhile: &mut dyn FnMut(&mut Vector) -> Result<()>,
) -> Result<()> {
    let mut meanwhile = Some(meanwhile);
    let mut run_once = |output: &mut Vector| meanwhile.take().map_or(Ok(()), |work| work(output));
    for term in terms {
        let [from, to] = &mut *lock(&term.buffers);
        if let Some(layer) = &term.input {
            layer.fetch(input, from, &mut || run_once(output))?;
        }
        term.operator.apply(from, to)?;
        match &term.output {
            Some(layer) if term.writes_outer => layer.add_to_owners(to, output)?,
            Some(layer) => layer.add_own(to, output)?,
            None => {}
        }
    }
    run_once(output)
}
