//! Makes an operator on the data of another.

use std::sync::Arc;

use ceed_dsl_codegen::signature::FieldId;

use crate::error::OperatorError;
use crate::form::{Assembly, Columns, Field, Form, MAX_REALS, Pointwise, Slot};
use crate::operator::fused::Fused;
use crate::{Result, Vector};

impl Fused {
    /// Like [`Self::new`], for a form that follows from this one's, and so is planned only once.
    pub(super) fn child(&self, form: Form, pointwise: Arc<Pointwise>, data: Vec<Vector>) -> Result<Self> {
        let planned = self.planned.child(&self.device, form, &pointwise)?;
        Ok(Self::on_plan(&self.device, planned, pointwise, data))
    }

    /// A child on this one's data, with `others` in place of its inputs, outputs and stores.
    pub(super) fn derive(
        &self,
        suffix: &str,
        others: Vec<Field>,
        assembly: Assembly,
        pointwise: Arc<Pointwise>,
    ) -> Result<Self> {
        let form = Form { assembly, ..self.form_with(suffix, others) };
        self.child(form, pointwise, self.data_vectors())
    }

    /// This form with `others` in place of its inputs, outputs and stores.
    pub(super) fn form_with(&self, suffix: &str, others: Vec<Field>) -> Form {
        let passive = self.form().fields.iter().filter(|field| field.is_passive());
        Form {
            name: format!("{}_{suffix}", self.form().name),
            fields: passive.cloned().chain(others).collect(),
            ..self.form().clone()
        }
    }

    pub(super) fn data_vectors(&self) -> Vec<Vector> {
        self.form().fields().filter_map(|(id, _)| self.current_data_of(id)).collect()
    }

    /// The pointwise map, less what it stores.
    pub(super) fn outputs_only(&self) -> Arc<Pointwise> {
        self.block_of_pointwise(&|_| true, false)
    }

    /// The pointwise map from the inputs that `is_kept` names to the outputs that it names, or its negative.
    pub(super) fn block_of_pointwise(&self, is_kept: &dyn Fn(FieldId) -> bool, is_negated: bool) -> Arc<Pointwise> {
        let (form, matrix) = (self.form(), Columns::new(self.form(), &self.pointwise));
        let keeps = |slot: &Slot| slot.field.is_some_and(|id| form.fields[id].is_active() && is_kept(id));
        let inputs: Vec<_> = matrix.inputs.iter().map(keeps).collect();
        let writes: Vec<_> = form.write_slots().into_iter().filter(keeps).collect();
        if !is_negated && !inputs.contains(&false) && writes.len() == form.write_slots().len() {
            return self.pointwise.clone();
        }
        Arc::new(Pointwise::Block { matrix, inputs, writes, is_negated })
    }

    /// The pointwise map as a matrix.
    pub(super) fn columns(&self) -> Result<Columns> {
        let matrix = Columns::new(self.form(), &self.pointwise);
        OperatorError::check_limit(
            "entries in the matrix at a point",
            matrix.num_inputs * matrix.num_outputs,
            MAX_REALS,
        )?;
        Ok(matrix)
    }
}
