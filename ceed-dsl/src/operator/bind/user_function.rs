//! Puts a user's function together with its form, its vectors and its plan.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::{arguments, form, outer};
use crate::backend::vector::Layout;
use crate::error::{DeviceError, OperatorError};
use crate::form::{Form, Pointwise};
use crate::operator::definition::{Bindings, Description, nonlinearity};
use crate::operator::fused::Fused;
use crate::operator::planned::Planned;
use crate::operator::store::Store;
use crate::operator::vectors::{check_points, check_vector, layout, prepare_store};
use crate::{Device, Points, Precision, Result, Vector, sort};

/// With the addresses of the fields, these fit the 4 KiB of a kernel's arguments.
const MAX_PARAM_BYTES: usize = 2048;

impl Fused {
    /// Checks the bindings and lays out their vectors. Keeps the `previous` plan if it still serves.
    pub fn bind(
        bindings: &mut dyn Bindings,
        device: &Device,
        points: Option<&Points>,
        previous: Option<Arc<Planned>>,
    ) -> Result<Self> {
        let Description { mut signature, argument_extents, kernel, param_bytes } = bindings.describe();
        OperatorError::check_limit("bytes of parameters", param_bytes, MAX_PARAM_BYTES)?;
        let outer = outer::add_fields(&mut signature, bindings)?;
        let form = form::of_signature(&signature, &argument_extents, bindings, &outer, points)?;
        let (data, stores) = (data(bindings, &form, &outer, device)?, stores(bindings, &form)?);

        let nonlinearity = nonlinearity(bindings, &signature);
        let pointwise =
            Pointwise::Physics(arguments::physics(&form, signature, &argument_extents, bindings.function())?);
        let planned = match previous {
            Some(previous) if form.shares_plan_with(&previous.form) => previous,
            _ => Planned::new(device, form, &pointwise, Some(kernel), None)?,
        };
        let states: Vec<_> =
            planned.form.fields().filter_map(|(id, _)| Some((id, bindings.state(id)?.clone()))).collect();
        states.iter().try_for_each(|(id, state)| state.bind(device, &planned.form, *id))?;
        for (id, store) in &stores {
            prepare_store(device, &planned.form, *id, &mut store.lock())?;
        }
        let (device, pointwise) = (device.clone(), Arc::new(pointwise));
        Ok(Self {
            device,
            planned,
            pointwise,
            kernel: Some(kernel),
            data,
            states,
            stores,
            nonlinearity,
            precomputed_geometry: None,
        })
    }
}

/// `outer` has the header's field for each outer one.
fn data(
    bindings: &mut dyn Bindings,
    form: &Form,
    outer: &[FieldId],
    device: &Device,
) -> Result<Vec<(FieldId, Vector)>> {
    let mut data = Vec::new();
    for (id, field) in form.fields() {
        let vector = match id.0.checked_sub(form.fields.len() - outer.len()) {
            Some(place) => bindings.outer_vector_mut(outer[place]),
            None => bindings.vector_mut(id),
        };
        let Some(vector) = vector else {
            continue;
        };
        check_points(field, vector)?;
        // Coordinates in `f32` would have few digits left for a cell's shape.
        let (kind, device) = if field.role == Role::Geometry && device.precision() == Precision::F32 {
            ("the coordinates", &device.in_double())
        } else {
            ("field", device)
        };
        check_vector(|| format!("{kind} `{}`", field.name), vector, device, form.vector_len(field))?;
        if vector.storage().is_borrowed() && layout(form, field) != Layout::Plain {
            let cause = "a `data` field with no restriction, whose copy would miss later writes";
            return Err(DeviceError::Borrowed { cause }.into());
        }
        vector.rearrange(layout(form, field))?;
        data.push((id, vector.clone()));
    }
    Ok(data)
}

fn stores(bindings: &dyn Bindings, form: &Form) -> Result<Vec<(FieldId, Store)>> {
    let mut stores: Vec<_> = form.fields().filter_map(|(id, _)| Some((id, bindings.store(id)?.clone()))).collect();
    sort::few_by_key(&mut stores, |(_, store)| store.identity());
    if let Some(pair) = stores.windows(2).find(|pair| pair[0].1.identity() == pair[1].1.identity()) {
        let field = form.fields[pair[1].0].name.clone();
        return Err(OperatorError::Store { field, cause: "shares its `Store` with another field" }.into());
    }
    Ok(stores)
}
