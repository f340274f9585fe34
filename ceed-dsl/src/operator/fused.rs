//! A form with its pointwise map, its vectors and its plan: what every operator runs as.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::Role;

use super::bind;
use super::definition::{Bindings, Description, nonlinearity};
use super::planned::Planned;
use super::{Store, arguments};
use crate::backend::vector::Layout;
use crate::engine::{Choice, Pass, Recipe};
use crate::error::{DeviceError, OperatorError};
use crate::form::{Assembly, Columns, Field, Form, MAX_FIELDS, Pointwise};
use crate::{Device, Points, Result, Vector};

/// With the addresses of the fields, these fit the 4 KiB of a kernel's arguments.
const MAX_PARAM_BYTES: usize = 2048;

#[derive(Clone)]
pub(super) struct Fused {
    device: Device,
    planned: Arc<Planned>,
    pointwise: Arc<Pointwise>,
    /// The macro's kernel, unless the operator is a derived one.
    kernel: Option<&'static str>,
    /// The vectors of the `data` and `geometry` fields, each with its field.
    data: Vec<(usize, Vector)>,
    /// In the order in which they are locked.
    stores: Vec<(usize, Store)>,
    /// Why the result is not linear in the input, if it is not.
    nonlinearity: Option<String>,
}

impl Fused {
    /// Checks the bindings and lays out their vectors. Keeps the `previous` plan if it still serves.
    pub fn bind(
        bindings: &mut dyn Bindings,
        device: &Device,
        points: Option<&Points>,
        previous: Option<Arc<Planned>>,
    ) -> Result<Self> {
        let Description { signature, shapes, kernel, param_bytes } = bindings.describe();
        OperatorError::check_limit("bytes of parameters", param_bytes, MAX_PARAM_BYTES)?;
        let bound: Vec<_> = (0..signature.fields.len()).map(|field| bindings.bound(field)).collect();
        let form = bind::form(&signature, &shapes, &bound, points)?;

        let (mut data, mut stores) = (Vec::new(), Vec::new());
        for (index, field) in form.fields.iter().enumerate() {
            if let Some(vector) = bindings.vector_mut(index) {
                check_vector(|| format!("field `{}`", field.name), vector, device, form.len_of(field))?;
                if vector.storage().is_borrowed() && layout(&form, field) != Layout::Plain {
                    let cause = "a `data` field with no restriction, whose copy would miss later writes";
                    return Err(DeviceError::Borrowed { cause }.into());
                }
                vector.rearrange(layout(&form, field))?;
                data.push((index, vector.clone()));
            }
            stores.extend(bindings.store(index).map(|store| (index, store.clone())));
        }
        stores.sort_by_key(|(_, store)| store.identity());
        if let Some(pair) = stores.windows(2).find(|pair| pair[0].1.identity() == pair[1].1.identity()) {
            let field = form.fields[pair[1].0].name.clone();
            return Err(OperatorError::Store { field, cause: "shares its `Store` with another field" }.into());
        }

        let nonlinearity = nonlinearity(bindings, &signature);
        let pointwise = Pointwise::Physics(arguments::physics(&form, signature, &shapes, bindings.function())?);
        let planned = match previous {
            Some(previous) if form.shares_plan_with(&previous.form) => previous,
            _ => Planned::new(device, form, &pointwise, Some(kernel), None)?,
        };
        let fused = Self {
            device: device.clone(),
            nonlinearity,
            planned,
            pointwise: Arc::new(pointwise),
            kernel: Some(kernel),
            data,
            stores,
        };
        for (index, store) in &fused.stores {
            fused.prepare_store(*index, &mut store.lock())?;
        }
        Ok(fused)
    }

    /// An operator that the library makes. `data` has a vector for each field that needs one.
    pub fn derived(device: &Device, form: Form, pointwise: Arc<Pointwise>, data: Vec<Vector>) -> Result<Self> {
        let planned = Planned::new(device, form, &pointwise, None, None)?;
        Ok(Self::on_plan(device, planned, pointwise, data))
    }

    /// Like [`Self::derived`], for a form that follows from this one's, and so is planned only once.
    pub fn child(&self, form: Form, pointwise: Arc<Pointwise>, data: Vec<Vector>) -> Result<Self> {
        let planned = self.planned.child(&self.device, form, &pointwise)?;
        Ok(Self::on_plan(&self.device, planned, pointwise, data))
    }

    fn on_plan(device: &Device, planned: Arc<Planned>, pointwise: Arc<Pointwise>, data: Vec<Vector>) -> Self {
        let fields = &planned.form.fields;
        Self {
            device: device.clone(),
            data: (0..fields.len()).filter(|&index| fields[index].is_passive()).zip(data).collect(),
            planned,
            pointwise,
            kernel: None,
            stores: Vec::new(),
            nonlinearity: None,
        }
    }

    /// A child on this one's data, with `others` in place of its inputs, outputs and stores.
    pub fn derive(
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
    pub fn form_with(&self, suffix: &str, others: Vec<Field>) -> Form {
        let passive = self.form().fields.iter().filter(|field| field.is_passive());
        Form {
            name: format!("{}_{suffix}", self.form().name),
            fields: passive.cloned().chain(others).collect(),
            ..self.form().clone()
        }
    }

    pub fn data_vectors(&self) -> Vec<Vector> {
        self.data.iter().map(|(_, vector)| vector.clone()).collect()
    }

    /// The pointwise map, less what it stores.
    pub fn outputs_only(&self) -> Arc<Pointwise> {
        match self.stores.is_empty() {
            true => self.pointwise.clone(),
            false => Arc::new(Pointwise::WithoutStores(Columns::new(self.form(), &self.pointwise))),
        }
    }

    /// The same operator with a plan and stores of its own, in another launch shape if one is given.
    pub fn trial(&self, choice: Option<Choice>) -> Result<Self> {
        Ok(Self {
            planned: Planned::new(&self.device, self.form().clone(), &self.pointwise, self.kernel, choice)?,
            stores: self.stores.iter().map(|&(index, _)| (index, Store::new())).collect(),
            ..self.clone()
        })
    }

    /// What the stores hold, in the order of their fields.
    pub fn stored(&self) -> Vec<Vector> {
        let of_field = |(field, _)| self.stores.iter().find(|(index, _)| *index == field)?.1.get();
        self.form().with_role(Role::Store).filter_map(of_field).collect()
    }

    /// Parts of a sum may share a `Store` only where restrictions say which entries are whose.
    pub fn check_stores_beside(&self, other: &Self) -> Result<(), OperatorError> {
        for (index, store) in &self.stores {
            let field = &self.form().fields[*index];
            let clashes = |(index, theirs): &(usize, Store)| {
                theirs.identity() == store.identity()
                    && (field.restriction.is_none() || other.form().fields[*index].restriction.is_none())
            };
            if other.stores.iter().any(clashes) {
                let cause = "shares its `Store` with another part of a sum";
                return Err(OperatorError::Store { field: field.name.clone(), cause });
            }
        }
        Ok(())
    }

    pub fn planned(&self) -> &Arc<Planned> {
        &self.planned
    }

    pub fn recipe(&self) -> Recipe<'_> {
        Recipe { device: &self.device, form: self.form(), pointwise: &self.pointwise, kernel: self.kernel }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn form(&self) -> &Form {
        &self.planned.form
    }

    /// The vector of a `data` or `geometry` field.
    pub fn data(&self, field: usize) -> Option<&Vector> {
        self.data.iter().find(|(index, _)| *index == field).map(|(_, vector)| vector)
    }

    /// Whether the library made it, and so knows it to be linear.
    pub fn is_derived(&self) -> bool {
        self.kernel.is_none()
    }

    pub fn pointwise(&self) -> &Arc<Pointwise> {
        &self.pointwise
    }

    pub fn check_linear(&self) -> Result<(), OperatorError> {
        match &self.nonlinearity {
            None => Ok(()),
            Some(cause) => Err(OperatorError::NotLinear { operator: self.form().name.clone(), cause: cause.clone() }),
        }
    }

    pub fn input_len(&self) -> usize {
        self.side(Role::Input).0
    }

    pub fn output_len(&self) -> usize {
        self.side(Role::Output).0
    }

    /// The length and the layout of the vector that all fields with `role` share.
    fn side(&self, role: Role) -> (usize, Layout) {
        let form = self.form();
        let first = form.with_role(role).next();
        first.map_or((0, Layout::Plain), |(_, field)| (form.len_of(field), layout(form, field)))
    }

    pub fn lay_out_input(&self, input: &Vector) -> Result<Vector> {
        let (len, layout) = self.side(Role::Input);
        check_vector(|| "the input".into(), input, &self.device, len)?;
        input.rearranged(layout)
    }

    pub fn applied_to(&self, input: &Vector) -> Result<Vector> {
        let mut output = Vector::unset(&self.device, self.output_len())?;
        self.apply(input, &mut output, false)?;
        Ok(output)
    }

    /// The result of an operator with no input.
    pub fn evaluate(&self) -> Result<Vector> {
        self.applied_to(&Vector::zeros(&self.device, 0)?)
    }

    pub fn apply(&self, input: &Vector, output: &mut Vector, adds: bool) -> Result<()> {
        self.apply_to(0..self.form().num_elem, input, output, adds)
    }

    /// Applies only some `elements`, which must be as [`Pass::Add`] says, and all unless it `adds`.
    pub fn apply_to(&self, elements: Range<usize>, input: &Vector, output: &mut Vector, adds: bool) -> Result<()> {
        assert_eq!(self.form().assembly, Assembly::None);
        let (input, (len, layout)) = (self.lay_out_input(input)?, self.side(Role::Output));
        check_vector(|| "the output".into(), output, &self.device, len)?;
        if output.is_pinned() && layout != Layout::Plain {
            let mut own = output.duplicate()?;
            self.apply_to(elements, &input, &mut own, adds)?;
            return output.copy_from(&own);
        }
        let prepare = |can_overwrite: bool| {
            let pass = match (adds, can_overwrite) {
                (true, _) => output.rearrange(layout).map(|()| Pass::Add(elements)),
                (false, true) => output.storage_for_overwrite().map(|_| Pass::Overwrite),
                (false, false) => output.fill(0.0).map(|()| Pass::Add(elements)),
            }?;
            output.retag(layout);
            Ok((output.storage_mut()?.address_mut(), pass))
        };
        // SAFETY: both vectors have the lengths that the fields index.
        unsafe { self.run(input.storage().address(), prepare) }
    }

    /// Runs an assembly, adding to `values[start..][..len]`, where `len` is what it assembles.
    pub fn assemble(&self, values: &mut Vector, start: usize) -> Result<()> {
        let form = self.form();
        assert!(form.assembly != Assembly::None && start + form.result_len() <= values.len());
        assert!(values.device() == &self.device && values.layout() == Layout::Plain);
        let prepare = |_| {
            let address = values.storage_mut()?.address_mut() + (start * size_of::<f64>()) as u64;
            Ok((address, Pass::Add(0..form.num_elem)))
        };
        // SAFETY: there is room for what is assembled, and an assembly reads no input.
        unsafe { self.run(0, prepare) }
    }

    /// `prepare_output` is told whether the plan can overwrite. It comes last, so that a bad store
    /// leaves the output as it was.
    ///
    /// # Safety
    /// The addresses must be as [`crate::engine::Plan::run`] demands of the inputs and the outputs.
    unsafe fn run(&self, input: u64, prepare_output: impl FnOnce(bool) -> Result<(u64, Pass)>) -> Result<()> {
        let form = self.form();
        let mut vectors: ArrayVec<u64, MAX_FIELDS> = form.fields.iter().map(|_| input).collect();
        for (index, vector) in &self.data {
            vectors[*index] = vector.storage().address();
        }
        let mut locks = ArrayVec::<_, MAX_FIELDS>::new();
        for (index, store) in &self.stores {
            let mut lock = store.lock();
            vectors[*index] = self.prepare_store(*index, &mut lock)?.storage_mut()?.address_mut();
            locks.push(lock);
        }
        let plan = self.planned.plan();
        let (output, pass) = prepare_output(plan.can_overwrite())?;
        form.with_role(Role::Output).for_each(|(index, _)| vectors[index] = output);
        // SAFETY: the plan is this form's, and the data and the stores have been checked. A vector
        // that is written has storage that no other shares.
        unsafe { plan.run(form, &self.pointwise, &vectors, pass) }
    }

    /// Gives a store a vector of the right length and layout, unless that would lose what it holds.
    fn prepare_store<'a>(&self, index: usize, held: &'a mut Option<Vector>) -> Result<&'a mut Vector> {
        let (form, field) = (self.form(), &self.form().fields[index]);
        let len = form.len_of(field);
        // The number of arbitrary points may change, and every entry is overwritten then.
        let is_outgrown =
            |vector: &Vector| form.points_per_elem().is_none() && vector.len() != len && !vector.is_pinned();
        if held.as_ref().is_none_or(is_outgrown) {
            *held = Some(Vector::zeros(&self.device, len)?);
        }
        let vector = held.as_mut().expect("the store has just been filled");
        check_vector(|| format!("field `{}`", field.name), vector, &self.device, len)?;
        vector.rearrange(layout(form, field))?;
        Ok(vector)
    }
}

fn layout(form: &Form, field: &Field) -> Layout {
    match (&field.restriction, form.points_per_elem()) {
        (None, Some(num_points)) => Layout::Points { num_elem: form.num_elem, num_points, num_comp: field.num_comp },
        _ => Layout::Plain,
    }
}

pub(super) fn check_vector(
    what: impl Fn() -> String,
    vector: &Vector,
    device: &Device,
    expected: usize,
) -> Result<(), OperatorError> {
    if vector.device() != device {
        let (device, expected) = (vector.device().to_string(), device.to_string());
        Err(OperatorError::VectorDevice { what: what(), device, expected })
    } else if vector.len() != expected {
        Err(OperatorError::VectorLength { what: what(), len: vector.len(), expected })
    } else {
        Ok(())
    }
}
