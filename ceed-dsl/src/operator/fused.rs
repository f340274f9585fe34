//! A form with its pointwise map, its vectors and its plan: what every operator runs as.

use std::sync::Arc;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::{Argument, Role, Signature};

use super::bind::{self, check_limit};
use super::definition::{Bindings, Description};
use super::{Store, arguments};
use crate::backend::vector::{Layout, Storage};
use crate::engine::Plan;
use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form, MAX_FIELDS, Pointwise};
use crate::qfunction::Dependence;
use crate::{Device, Points, Result, Vector};

/// With the addresses of the fields, these fit the 4 KiB of a kernel's arguments.
const MAX_PARAM_BYTES: usize = 2048;

#[derive(Clone)]
pub(super) struct Fused {
    device: Device,
    planned: Planned,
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

#[derive(Clone)]
pub(super) struct Planned {
    form: Arc<Form>,
    plan: Arc<Plan>,
}

impl Fused {
    /// Checks the bindings and lays out their vectors. Keeps the `previous` plan if it still serves.
    pub fn bind(
        bindings: &mut dyn Bindings,
        device: &Device,
        points: Option<&Points>,
        previous: Option<Planned>,
    ) -> Result<Self> {
        let Description {
            signature,
            shapes,
            kernel,
            param_bytes,
        } = bindings.describe();
        check_limit("bytes of parameters", param_bytes, MAX_PARAM_BYTES)?;
        let bound: Vec<_> = (0..signature.fields.len())
            .map(|field| bindings.bound(field))
            .collect();
        let form = bind::form(&signature, &shapes, &bound, points)?;
        let nonlinearity = nonlinearity(bindings, &signature);
        let mut physics = arguments::physics(&form, signature, &shapes, bindings.function())?;

        let (mut data, mut stores) = (Vec::new(), Vec::new());
        for (index, field) in form.fields.iter().enumerate() {
            if let Some(vector) = bindings.vector_mut(index) {
                check_vector(
                    || format!("field `{}`", field.name),
                    vector,
                    device,
                    form.len_of(field),
                )?;
                *vector = vector.rearranged(layout(&form, field))?;
                data.push((index, vector.clone()));
            }
            stores.extend(bindings.store(index).map(|store| (index, store.clone())));
        }
        // The first clone holds the vectors as they were before they were laid out.
        physics.function = bindings.function();
        stores.sort_by_key(|(_, store)| store.identity());
        if let Some(pair) = stores
            .windows(2)
            .find(|pair| pair[0].1.identity() == pair[1].1.identity())
        {
            let field = form.fields[pair[1].0].name.clone();
            return Err(OperatorError::Store {
                field,
                cause: "shares its `Store` with another field",
            }
            .into());
        }

        let pointwise = Pointwise::Physics(physics);
        let plan = match previous {
            Some(previous) if form.shares_plan_with(&previous.form) => previous.plan,
            _ => Arc::new(Plan::new(device, &form, &pointwise, Some(kernel))?),
        };
        let fused = Self {
            device: device.clone(),
            nonlinearity,
            planned: Planned {
                form: Arc::new(form),
                plan,
            },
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
    pub fn derived(
        device: &Device,
        form: Form,
        pointwise: Arc<Pointwise>,
        data: impl IntoIterator<Item = Vector>,
    ) -> Result<Self> {
        check_limit("fields", form.fields.len(), MAX_FIELDS)?;
        bind::check_reals(&form.fields)?;
        let passive = form
            .fields
            .iter()
            .enumerate()
            .filter(|(_, field)| field.is_passive());
        let data: Vec<_> = passive.map(|(index, _)| index).zip(data).collect();
        let plan = Arc::new(Plan::new(device, &form, &pointwise, None)?);
        let planned = Planned {
            form: Arc::new(form),
            plan,
        };
        Ok(Self {
            device: device.clone(),
            planned,
            pointwise,
            kernel: None,
            data,
            stores: Vec::new(),
            nonlinearity: None,
        })
    }

    /// An operator on this one's data, with `others` in place of its inputs, outputs and stores.
    pub fn derive(
        &self,
        suffix: &str,
        others: Vec<Field>,
        assembly: Assembly,
        pointwise: Arc<Pointwise>,
    ) -> Result<Self> {
        let passive = self
            .form()
            .fields
            .iter()
            .filter(|field| field.is_passive())
            .cloned();
        let form = Form {
            name: format!("{}_{suffix}", self.form().name),
            fields: passive.chain(others).collect(),
            assembly,
            ..self.form().clone()
        };
        Self::derived(
            &self.device,
            form,
            pointwise,
            self.data.iter().map(|(_, vector)| vector.clone()),
        )
    }

    pub fn into_planned(self) -> Planned {
        self.planned
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn form(&self) -> &Form {
        &self.planned.form
    }

    /// The vector of a `data` or `geometry` field.
    pub fn data(&self, field: usize) -> Option<&Vector> {
        self.data
            .iter()
            .find(|(index, _)| *index == field)
            .map(|(_, vector)| vector)
    }

    /// Whether the library made it, and so knows it to be linear.
    pub fn is_derived(&self) -> bool {
        self.kernel.is_none()
    }

    pub fn pointwise(&self) -> &Arc<Pointwise> {
        &self.pointwise
    }

    pub fn source(&self) -> Result<String> {
        self.planned
            .plan
            .source(self.form(), &self.pointwise, self.kernel)
    }

    pub fn check_linear(&self) -> Result<(), OperatorError> {
        match &self.nonlinearity {
            None => Ok(()),
            Some(cause) => Err(OperatorError::NotLinear {
                operator: self.form().name.clone(),
                cause: cause.clone(),
            }),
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
        first.map_or((0, Layout::Plain), |(_, field)| {
            (form.len_of(field), layout(form, field))
        })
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

    pub fn apply(&self, input: &Vector, output: &mut Vector, adds: bool) -> Result<()> {
        assert_eq!(self.form().assembly, Assembly::None);
        let (input, (output_len, output_layout)) =
            (self.lay_out_input(input)?, self.side(Role::Output));
        check_vector(|| "the output".into(), output, &self.device, output_len)?;
        // SAFETY: both vectors have the lengths that the fields index.
        unsafe {
            self.run(address(&input), || {
                if !adds {
                    output.fill(0.0)?;
                    output.retag(output_layout);
                } else if output.layout() != output_layout {
                    *output = output.rearranged(output_layout)?;
                }
                address_mut(output)
            })
        }
    }

    /// Runs an assembly, adding to `values[start..][..len]`, where `len` is what it assembles.
    pub fn assemble(&self, values: &mut Vector, start: usize) -> Result<()> {
        let form = self.form();
        let len = match form.assembly {
            Assembly::Matrix => form.num_elem * form.num_columns() * form.unknowns_of(Role::Output),
            Assembly::Diagonal => self.output_len(),
            Assembly::BlockDiagonal => form
                .with_role(Role::Output)
                .find_map(|(_, field)| field.point_blocks_len())
                .unwrap_or(0),
            Assembly::None => unreachable!("the operator is no assembly"),
        };
        assert!(
            values.device() == &self.device
                && values.layout() == Layout::Plain
                && start + len <= values.len()
        );
        // SAFETY: there is room for what is assembled, and an assembly reads no input.
        unsafe {
            self.run(0, || {
                Ok(address_mut(values)? + (start * size_of::<f64>()) as u64)
            })
        }
    }

    /// The output is asked for last, so that a bad store leaves it as it was.
    ///
    /// # Safety
    /// The addresses must be as [`Plan::run`] demands of the inputs and the outputs.
    unsafe fn run(&self, input: u64, output: impl FnOnce() -> Result<u64>) -> Result<()> {
        let form = self.form();
        let mut vectors: ArrayVec<u64, MAX_FIELDS> = form.fields.iter().map(|_| input).collect();
        for (index, vector) in &self.data {
            vectors[*index] = address(vector);
        }
        let mut locks = ArrayVec::<_, MAX_FIELDS>::new();
        for (index, store) in &self.stores {
            let mut lock = store.lock();
            vectors[*index] = address_mut(self.prepare_store(*index, &mut lock)?)?;
            locks.push(lock);
        }
        let output = output()?;
        form.with_role(Role::Output)
            .for_each(|(index, _)| vectors[index] = output);
        // SAFETY: the plan is this form's, and the data and the stores have been checked. A vector
        // that is written has storage that no other shares.
        unsafe { self.planned.plan.run(form, &self.pointwise, &vectors) }
    }

    /// Gives a store a vector of the right length and layout, unless that would lose what it holds.
    fn prepare_store<'a>(
        &self,
        index: usize,
        held: &'a mut Option<Vector>,
    ) -> Result<&'a mut Vector> {
        let (form, field) = (self.form(), &self.form().fields[index]);
        let len = form.len_of(field);
        // The number of arbitrary points may change, and every entry is overwritten then.
        let is_outgrown = |vector: &Vector| form.points_per_elem().is_none() && vector.len() != len;
        let vector = match held {
            Some(vector) if !is_outgrown(vector) => vector.clone(),
            _ => Vector::zeros(&self.device, len)?,
        };
        check_vector(
            || format!("field `{}`", field.name),
            &vector,
            &self.device,
            len,
        )?;
        Ok(held.insert(vector.rearranged(layout(form, field))?))
    }
}

fn nonlinearity(bindings: &dyn Bindings, signature: &Signature) -> Option<String> {
    for (role, keyword) in [(Role::Input, "input"), (Role::Output, "output")] {
        if signature.fields.iter().all(|field| field.role != role) {
            return Some(format!("it has no `{keyword}` field"));
        }
    }
    let has_role = |argument: &Argument, role| {
        argument
            .field
            .is_some_and(|field| signature.fields[field].role == role)
    };
    let active: Vec<_> = signature
        .arguments
        .iter()
        .map(|argument| has_role(argument, Role::Input))
        .collect();
    let arguments = signature
        .arguments
        .iter()
        .zip(bindings.linearity(&active).arguments);
    let mut outputs = arguments.filter(|(argument, _)| has_role(argument, Role::Output));
    outputs.find_map(|(Argument { name, .. }, dependence)| match dependence? {
        Dependence::Zero | Dependence::Linear => None,
        Dependence::Independent => Some(format!(
            "`{name}` is a term that does not depend on the input"
        )),
        Dependence::NotLinear(cause) => Some(format!("in `{name}`, {cause}")),
    })
}

fn layout(form: &Form, field: &Field) -> Layout {
    match (&field.restriction, form.points_per_elem()) {
        (None, Some(num_points)) => Layout::Points {
            num_elem: form.num_elem,
            num_points,
            num_comp: field.num_comp,
        },
        _ => Layout::Plain,
    }
}

fn check_vector(
    what: impl Fn() -> String,
    vector: &Vector,
    device: &Device,
    expected: usize,
) -> Result<(), OperatorError> {
    if vector.device() != device {
        let (device, expected) = (vector.device().to_string(), device.to_string());
        Err(OperatorError::VectorDevice {
            what: what(),
            device,
            expected,
        })
    } else if vector.len() != expected {
        Err(OperatorError::VectorLength {
            what: what(),
            len: vector.len(),
            expected,
        })
    } else {
        Ok(())
    }
}

fn address(vector: &Vector) -> u64 {
    match vector.storage() {
        Storage::Host(reals) => reals.as_ptr().expose_provenance() as u64,
        Storage::Gpu(buffer) => buffer.address(),
    }
}

fn address_mut(vector: &mut Vector) -> Result<u64> {
    Ok(match vector.storage_mut()? {
        Storage::Host(reals) => reals.as_mut_ptr().expose_provenance() as u64,
        Storage::Gpu(buffer) => buffer.address(),
    })
}
