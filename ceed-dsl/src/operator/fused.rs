//! A form with its pointwise map, its vectors and its plan: what every operator runs as.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::planned::Planned;
use super::state::StateVectors;
use super::store::Store;
use crate::engine::Recipe;
use crate::error::OperatorError;
use crate::form::{Field, Form, Pointwise};
use crate::{Device, Result, Vector};

#[derive(Clone)]
pub(super) struct Fused {
    pub device: Device,
    pub planned: Arc<Planned>,
    pub pointwise: Arc<Pointwise>,
    /// The macro's kernel, unless the operator is a derived one.
    pub kernel: Option<&'static str>,
    /// The vectors of the `data` and `geometry` fields, each with its field.
    pub data: Vec<(FieldId, Vector)>,
    /// The data fields that have the old values of a state, and so are not among `data`.
    pub states: Vec<(FieldId, StateVectors)>,
    /// In the order in which they are locked.
    pub stores: Vec<(FieldId, Store)>,
    /// Why the result is not linear in the input, if it is not.
    pub nonlinearity: Option<String>,
    /// The geometry and the coordinates that went into stored matrices. They still say where the nodes lie.
    pub precomputed_geometry: Option<Arc<(Field, Vector)>>,
}

impl Fused {
    /// An operator that the library makes. `data` has a vector for each field that needs one.
    pub fn new(device: &Device, form: Form, pointwise: Arc<Pointwise>, data: Vec<Vector>) -> Result<Self> {
        let planned = Planned::new(device, form, &pointwise, None, None)?;
        Ok(Self::on_plan(device, planned, pointwise, data))
    }

    pub fn on_plan(device: &Device, planned: Arc<Planned>, pointwise: Arc<Pointwise>, data: Vec<Vector>) -> Self {
        let passive = planned.form.fields().filter(|(_, field)| field.is_passive()).map(|(id, _)| id);
        let data = passive.zip(data).collect();
        Self {
            device: device.clone(),
            data,
            planned,
            pointwise,
            kernel: None,
            states: Vec::new(),
            stores: Vec::new(),
            nonlinearity: None,
            precomputed_geometry: None,
        }
    }

    pub fn recipe(&self) -> Recipe<'_> {
        Recipe::new(&self.device, self.form(), &self.pointwise, self.kernel)
    }

    pub fn form(&self) -> &Form {
        &self.planned.form
    }

    /// The vector of a `data` or `geometry` field.
    pub fn data_of(&self, field: FieldId) -> Option<&Vector> {
        self.data.iter().find(|(id, _)| *id == field).map(|(_, vector)| vector)
    }

    /// Like [`Self::data_of`], also for the old values of a state as they are now.
    pub fn current_data_of(&self, field: FieldId) -> Option<Vector> {
        let state = || self.states.iter().find(|(id, _)| *id == field).map(|(_, state)| state.old_values());
        self.data_of(field).cloned().or_else(state)
    }

    /// Whether the library made it, and so knows it to be linear.
    pub fn is_derived(&self) -> bool {
        self.kernel.is_none()
    }

    pub fn check_linear(&self) -> Result<(), OperatorError> {
        match &self.nonlinearity {
            None => Ok(()),
            Some(cause) => Err(OperatorError::NotLinear { operator: self.form().name.clone(), cause: cause.clone() }),
        }
    }

    pub fn input_len(&self) -> usize {
        self.form().shared_len(Role::Input)
    }

    pub fn output_len(&self) -> usize {
        self.form().shared_len(Role::Output)
    }
}
