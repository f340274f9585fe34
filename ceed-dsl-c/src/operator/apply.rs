//! Applying, deriving and assembling.

use ceed_dsl::{Composite, Vector};

use super::Operator;
use crate::arguments::Size;
use crate::arrays::{Input, Output};
use crate::constants::{Code, Memory};
use crate::error::Result;
use crate::handles::{Handle, New, lock};

pub fn operator_get_sizes(op: Handle<Operator>, input_len: Size, output_len: Size) -> Result {
    let ready = op.ready()?;
    input_len.set(ready.sum.input_len())?;
    output_len.set(ready.sum.output_len())
}

pub fn operator_apply(op: Handle<Operator>, memory: Memory, input: Input<f64>, output: Output<f64>) -> Result {
    apply(&op, memory, &input, output, false)
}

pub fn operator_apply_add(op: Handle<Operator>, memory: Memory, input: Input<f64>, output: Output<f64>) -> Result {
    apply(&op, memory, &input, output, true)
}

fn apply(op: &Operator, memory: Memory, input: &Input<f64>, mut output: Output<f64>, adds: bool) -> Result {
    let ready = op.ready()?;
    let (sum, device, apply) =
        (&ready.sum, ready.sum.device(), if adds { Composite::apply_add } else { Composite::apply });
    input.check_len(sum.input_len())?;
    output.check_len(sum.output_len())?;
    output.check_apart("input", &input.addresses())?;
    ready.check_apart(&output)?;
    if let Some(mut output) = output.in_place(memory, device)? {
        return Ok(apply(sum, &input.on(memory, device)?, &mut output)?);
    }
    let mut copies = lock(&op.copies);
    let (u, v) = match copies.take().filter(|(u, v)| (u.len(), v.len()) == (input.len(), output.len())) {
        Some(kept) => copies.insert(kept),
        None => copies.insert((Vector::zeros(device, input.len())?, Vector::zeros(device, output.len())?)),
    };
    u.copy_from_slice(input.entries())?;
    if adds {
        v.copy_from_slice(output.entries_mut())?;
    }
    apply(sum, u, v)?;
    output.receive(memory, v)
}

pub fn operator_commit(op: Handle<Operator>, memory: Memory, input: Input<f64>) -> Result {
    let sum = &op.ready()?.sum;
    input.check_len(sum.input_len())?;
    Ok(sum.commit(&input.on(memory, sum.device())?)?)
}

pub fn operator_create_jacobian(
    op: Handle<Operator>,
    memory: Memory,
    input: Input<f64>,
    jacobian: New<Operator>,
) -> Result {
    let ready = op.ready()?;
    input.check_len(ready.sum.input_len())?;
    jacobian.set(Operator::derived(ready.sum.linearize(&input.on(memory, ready.sum.device())?)?, &ready))
}

pub fn operator_create_transpose(op: Handle<Operator>, transpose: New<Operator>) -> Result {
    let ready = op.ready()?;
    transpose.set(Operator::derived(ready.sum.transpose()?, &ready))
}

fn assemble(
    op: &Operator,
    memory: Memory,
    output: Output<f64>,
    of: fn(&Composite) -> ceed_dsl::Result<Vector>,
) -> Result {
    let ready = op.ready()?;
    ready.check_apart(&output)?;
    output.receive(memory, &of(&ready.sum)?)
}

pub fn operator_get_diagonal(op: Handle<Operator>, memory: Memory, diagonal: Output<f64>) -> Result {
    assemble(&op, memory, diagonal, Composite::diagonal)
}

pub fn operator_get_point_block_diagonal(op: Handle<Operator>, memory: Memory, blocks: Output<f64>) -> Result {
    assemble(&op, memory, blocks, Composite::point_block_diagonal)
}

pub fn operator_get_coo_values(op: Handle<Operator>, memory: Memory, values: Output<f64>) -> Result {
    assemble(&op, memory, values, Composite::matrix_values)
}

pub fn operator_get_coo_len(op: Handle<Operator>, len: Size) -> Result {
    len.set(op.ready()?.sum.matrix_pattern()?.rows().len())
}

pub fn operator_get_coo_pattern<T: TryFrom<usize> + Default>(
    op: Handle<Operator>,
    rows: Output<T>,
    cols: Output<T>,
) -> Result {
    rows.check_apart("cols", &cols.addresses())?;
    let pattern = op.ready()?.sum.matrix_pattern()?;
    let (num_rows, num_cols) = pattern.shape();
    if T::try_from(num_rows.max(num_cols)).is_err() {
        return Err(Code::Length.because(format!("a matrix of {num_rows} by {num_cols} needs indices of 64 bits")));
    }
    cols.check_len(pattern.cols().len())?;
    let narrow = |&index: &usize| T::try_from(index).unwrap_or_default();
    rows.fill(pattern.rows().iter().map(narrow))?;
    cols.fill(pattern.cols().iter().map(narrow))
}
