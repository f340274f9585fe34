//! A form with its plan, and the plans of the operators that have been derived from it.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use crate::backend::gpu::lock;
use crate::engine::{Plan, Recipe, Tuning};
use crate::form::{Assembly, Field, Form, Pointwise, check_size};
use crate::{Device, Precision, Result};

pub(super) struct Planned {
    pub form: Form,
    /// Tuning replaces it.
    plan: RwLock<Plan>,
    /// Each Newton step asks for the same Jacobian and the same diagonal again.
    children: Mutex<Vec<Arc<Planned>>>,
    /// The same form in the other precision, once that has been asked for.
    converted: Mutex<Option<Arc<Planned>>>,
}

impl Planned {
    pub fn new(
        device: &Device,
        form: Form,
        pointwise: &Pointwise,
        kernel: Option<&str>,
        tuning: Option<Tuning>,
    ) -> Result<Arc<Self>> {
        check_size(&form.fields)?;
        if device.precision() == Precision::F32 && kernel.is_some() && pointwise.has_open_loop() {
            log::warn!(
                "`{}` has a `while` or a `loop` and is built in f32; on a GPU it never ends if it waits for an error \
                 below about 1e-6 of its numbers",
                form.name
            );
        }
        let recipe = Recipe::new(device, &form, pointwise, kernel);
        Ok(Arc::new(Self {
            plan: RwLock::new(Plan::new(recipe, tuning)?),
            form,
            children: Mutex::default(),
            converted: Mutex::default(),
        }))
    }

    /// The plan of a form that its name and its fields' names, sizes and places tell from its siblings.
    pub fn child(&self, device: &Device, form: Form, pointwise: &Pointwise) -> Result<Arc<Self>> {
        // An assembly by columns takes far longer than its planning, and its plan can be large.
        if form.assembly != Assembly::None {
            return Self::new(device, form, pointwise, None, None);
        }
        fn outline(field: &Field) -> (&str, usize, Option<[usize; 2]>) {
            let place = field.restriction.as_ref().map(|nodes| [nodes.addressing().start, nodes.l_size()]);
            (&field.name, field.num_comp, place)
        }
        let is_same = |known: &&Arc<Self>| {
            known.form.name == form.name && known.form.fields.iter().map(outline).eq(form.fields.iter().map(outline))
        };
        let mut children = lock(&self.children);
        if let Some(known) = children.iter().find(is_same) {
            return Ok(known.clone());
        }
        let child = Self::new(device, form, pointwise, None, None)?;
        children.push(child.clone());
        Ok(child)
    }

    /// The plan of this form on `device`, which differs from this plan's only by its precision.
    pub fn in_other_precision(
        &self,
        device: &Device,
        pointwise: &Pointwise,
        kernel: Option<&str>,
    ) -> Result<Arc<Self>> {
        let known = &mut *lock(&self.converted);
        Ok(match known {
            Some(known) => known.clone(),
            None => known.insert(Self::new(device, self.form.clone(), pointwise, kernel, None)?).clone(),
        })
    }

    pub fn plan(&self) -> RwLockReadGuard<'_, Plan> {
        self.plan.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Trades plans with another of the same form, which no other thread has.
    pub fn swap_plans(&self, other: &Self) {
        let [mut own, mut other] =
            [self, other].map(|planned| planned.plan.write().unwrap_or_else(PoisonError::into_inner));
        std::mem::swap(&mut *own, &mut *other);
    }
}
