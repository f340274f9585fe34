//! Hands an operator's vectors to its plan.

use std::ops::Range;
use std::sync::MutexGuard;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::Role;

use super::fused::Fused;
use super::vectors::{check_points, check_vector, first_byte, layout, prepare_store};
use crate::backend::vector::Layout;
use crate::engine::{Pass, Run};
use crate::form::{Assembly, MAX_FIELDS};
use crate::{Result, Vector};

/// Where each field's vector lies, and the locks that keep the stores there.
struct Addresses<'a> {
    of_fields: ArrayVec<u64, MAX_FIELDS>,
    _stores: ArrayVec<MutexGuard<'a, Option<Vector>>, MAX_FIELDS>,
    _states: Vec<Vector>,
}

impl Fused {
    pub fn apply(&self, input: &Vector, output: &mut Vector, mut pass: Pass) -> Result<()> {
        assert_eq!(self.form().assembly, Assembly::None);
        let input = self.lay_out_input(input)?;
        if !pass.overwrites() {
            self.check_points(Role::Output, output)?;
        }
        check_vector(|| "the output".into(), output, &self.device, self.output_len())?;
        // The output comes last, so that a bad store leaves it as it was.
        let addresses = self.addresses(input.storage().address())?;
        if pass.overwrites() && self.form().result_len() < self.output_len() {
            // The other shapes of the region have the rest of the output, and add to it.
            self.clear(output)?;
            pass = Pass::Add;
        }
        // SAFETY: both vectors have the lengths that the fields index.
        output.write_in_layout(self.shared_layout(Role::Output), pass.overwrites(), |output| unsafe {
            self.run(addresses, output, &pass)
        })
    }

    pub fn applied_to(&self, input: &Vector) -> Result<Vector> {
        let mut output = Vector::unset(&self.device, self.output_len())?;
        self.apply(input, &mut output, Pass::Overwrite)?;
        Ok(output)
    }

    /// The result of an operator with no input.
    pub fn evaluate(&self) -> Result<Vector> {
        self.applied_to(&Vector::zeros(&self.device, 0)?)
    }

    /// Runs an assembly, adding to `values[start..][..len]`, where `len` is what it assembles.
    pub fn assemble(&self, values: &mut Vector, start: usize) -> Result<()> {
        let form = self.form();
        assert!(form.assembly != Assembly::None && start + form.result_len() <= values.len());
        assert!(values.device() == &self.device && values.layout() == Layout::Plain);
        let output = values.storage_mut()?.address_mut() + (start * self.device.precision().bytes()) as u64;
        // SAFETY: there is room for what is assembled, and an assembly reads no input.
        unsafe { self.run(self.addresses(0)?, output, &Pass::Add) }
    }

    /// Adds the matrices of some `elements` to the start of `values`.
    pub fn assemble_some(&self, values: &mut Vector, elements: Range<usize>) -> Result<()> {
        let form = self.form();
        assert!(form.assembles_matrices() && elements.len() * (form.result_len() / form.num_elem) <= values.len());
        assert!(values.device() == &self.device && values.layout() == Layout::Plain);
        // SAFETY: there is room for what is assembled, and an assembly reads no input.
        unsafe { self.run(self.addresses(0)?, values.storage_mut()?.address_mut(), &Pass::AddSome(elements)) }
    }

    pub fn lay_out_input(&self, input: &Vector) -> Result<Vector> {
        self.check_points(Role::Input, input)?;
        check_vector(|| "the input".into(), input, &self.device, self.input_len())?;
        input.rearranged(self.shared_layout(Role::Input))
    }

    /// Sets an output of the right length to zero, in the layout in which it is written.
    pub fn clear(&self, output: &mut Vector) -> Result<()> {
        output.fill(0.0)?;
        if !output.is_pinned() {
            output.retag(self.shared_layout(Role::Output));
        }
        Ok(())
    }

    fn check_points(&self, role: Role, vector: &Vector) -> Result<()> {
        Ok(self.form().with_role(role).try_for_each(|(_, field)| check_points(field, vector))?)
    }

    /// The layout of the vector that all fields with `role` share.
    fn shared_layout(&self, role: Role) -> Layout {
        self.form().with_role(role).next().map_or(Layout::Plain, |(_, field)| layout(self.form(), field))
    }

    /// Those of all fields but the outputs.
    fn addresses(&self, input: u64) -> Result<Addresses<'_>> {
        let mut of_fields: ArrayVec<_, _> = self.form().fields.iter().map(|_| input).collect();
        for (id, vector) in &self.data {
            of_fields[*id] = vector.storage().address();
        }
        let mut stores = ArrayVec::new();
        for (id, store) in &self.stores {
            let mut lock = store.lock();
            of_fields[*id] = prepare_store(&self.device, self.form(), *id, &mut lock)?.storage_mut()?.address_mut();
            stores.push(lock);
        }
        let mut states = Vec::new();
        for (id, state) in &self.states {
            let old = state.old_values();
            of_fields[*id] = old.storage().address();
            states.push(old);
        }
        Ok(Addresses { of_fields, _stores: stores, _states: states })
    }

    /// # Safety
    /// The input and the `output` must be as [`crate::engine::Plan::run`] demands.
    unsafe fn run(&self, mut addresses: Addresses, output: u64, pass: &Pass) -> Result<()> {
        let form = self.form();
        form.with_role(Role::Output).for_each(|(id, _)| addresses.of_fields[id] = output);
        form.fields().for_each(|(id, field)| addresses.of_fields[id] += first_byte(field, self.device.precision()));
        // SAFETY: the plan is this form's, and the data and the stores have been checked. A vector
        // that is written has storage that no other shares.
        unsafe {
            self.planned.plan().run(Run { form, pointwise: &self.pointwise, vectors: &addresses.of_fields, pass })
        }
    }
}
