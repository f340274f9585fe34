//! The diagonal and the point-block diagonal.
//!
//! A diagonal entry is the integral of the pointwise matrix against the product of one shape
//! function with itself. Those products form a basis of their own, a tensor product again if the
//! field's is one, so the diagonal is an operator with no input that writes through that basis.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::matrix::{active_fields, by_columns};
use super::qmatrix::columns;
use super::{Fused, Operator};
use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form, Pointwise, Shapes, Term};
use crate::{Components, Halo, Indices, Restriction, Result, Vector, memory};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Diagonal,
    PointBlocks,
}

impl<B> Operator<B> {
    /// The diagonal of the operator's matrix.
    pub fn diagonal(&self) -> Result<Vector> {
        sum(&[self.linear()?], Part::Diagonal)
    }

    /// The blocks that couple the components of each node, as `[node][row][column]`.
    ///
    /// All inputs and outputs must have one restriction by offsets, in either layout.
    pub fn point_block_diagonal(&self) -> Result<Vector> {
        sum(&[self.linear()?], Part::PointBlocks)
    }
}

/// That part of the matrix of the sum of one or more operators.
pub(super) fn sum(operators: &[&Fused], part: Part) -> Result<Vector> {
    check_square(operators[0])?;
    let device = operators[0].device();
    let fields = operators.iter().map(|fused| active_fields(fused.form()));
    let fields = fields.collect::<Result<Vec<_>, _>>()?;
    let len = match part {
        Part::Diagonal => operators[0].output_len(),
        Part::PointBlocks => point_blocks_len(&fields)?,
    };
    let (nothing, mut result) = (Vector::zeros(device, 0)?, None);
    let or_zeros = |result: Option<Vector>| result.map_or_else(|| Vector::zeros(device, len), Ok);
    for fused in operators {
        match (coupled_pairs(fused.form()), &mut result) {
            (Some(pairs), _) if pairs.is_empty() => {}
            // Overwriting spares a GPU the zeros, and a deterministic one a copy as well.
            (Some(pairs), None) => result = Some(by_products(fused, &pairs, part)?.applied_to(&nothing)?),
            (Some(pairs), Some(sum)) => by_products(fused, &pairs, part)?.apply(&nothing, sum, true)?,
            (None, _) => {
                let assembly = if part == Part::Diagonal { Assembly::Diagonal } else { Assembly::BlockDiagonal };
                let mut sum = or_zeros(result)?;
                by_columns(fused, assembly)?.assemble(&mut sum, 0)?;
                result = Some(sum);
            }
        }
    }
    or_zeros(result)
}

pub(super) fn check_square(fused: &Fused) -> Result<(), OperatorError> {
    let (input_len, output_len) = (fused.input_len(), fused.output_len());
    if input_len != output_len {
        return Err(OperatorError::NotSquare { input_len, output_len });
    }
    Ok(())
}

/// Sums the ranks' point blocks, one column at a time, since a column has the shape of a vector.
pub(super) fn sum_blocks_to_owners(fused: &Fused, halo: &Halo, blocks: &mut Vector) -> Result<()> {
    let nodes = fused.form().with_role(Role::Output).find_map(|(_, field)| field.restriction.as_ref());
    let nodes = nodes.expect("point blocks have a restriction");
    let (device, at, size) = (fused.device(), nodes.addressing(), nodes.num_comp());
    let rows = 0..at.num_nodes * size;
    let entries =
        memory::collect(rows.clone().map(|row| at.start + row / size * at.node_stride + row % size * at.comp_stride))?;
    let entries = Indices::new(device, halo.local_len(), &entries)?;
    let mut vector = Vector::zeros(device, halo.local_len())?;
    for column in 0..size {
        let places = memory::collect(rows.clone().map(|row| row * size + column))?;
        let places = Indices::new(device, blocks.len(), &places)?;
        vector.scatter(&entries, &blocks.gather(&places)?)?;
        halo.sum_to_owners(&mut vector)?;
        blocks.scatter(&places, &vector.gather(&entries)?)?;
    }
    Ok(())
}

fn point_blocks_len(operators: &[Vec<Field>]) -> Result<usize, OperatorError> {
    let placement = |field: &Field| Some((field.restriction.as_ref()?.addressing(), field.point_blocks_len()?));
    let first = operators.iter().flatten().next().and_then(placement);
    for fields in operators {
        let fits = |field: &Field| first.is_some() && placement(field) == first && same_restriction(field, &fields[0]);
        if let Some(field) = fields.iter().find(|field| !fits(field)) {
            return Err(OperatorError::NoPointBlocks { field: field.name.clone() });
        }
    }
    Ok(first.map_or(0, |(_, len)| len))
}

fn same_restriction(a: &Field, b: &Field) -> bool {
    a.restriction.as_ref().zip(b.restriction.as_ref()).is_some_and(|(a, b)| a.same_as(b))
}

/// The inputs and outputs that meet on the diagonal, if each meets there only node with same node.
fn coupled_pairs(form: &Form) -> Option<Vec<(usize, usize)>> {
    let mut pairs = Vec::new();
    for (i, input) in form.with_role(Role::Input) {
        for (o, output) in form.with_role(Role::Output) {
            let (reads, writes) = (span(input.restriction.as_ref()?), span(output.restriction.as_ref()?));
            if reads.1 < writes.0 || writes.1 < reads.0 {
                continue;
            }
            let (left, right) = (input.shapes.as_ref()?, output.shapes.as_ref()?);
            let has_products = left.tensor().is_some() == right.tensor().is_some();
            if !(has_products && same_restriction(input, output) && input.restriction.as_ref()?.keeps_nodes_apart()) {
                return None;
            }
            pairs.push((i, o));
        }
    }
    Some(pairs)
}

/// The first and the last index that a restriction may reach.
fn span(restriction: &Restriction) -> (usize, usize) {
    let at = restriction.addressing();
    let nodes = if restriction.offsets().is_some() { at.num_nodes } else { restriction.elem_size() };
    let axes =
        [(restriction.num_elem(), at.elem_stride), (nodes, at.node_stride), (restriction.num_comp(), at.comp_stride)];
    let reach = axes.into_iter().map(|(count, stride)| count.saturating_sub(1).saturating_mul(stride));
    (at.start, reach.fold(at.start, usize::saturating_add))
}

/// The operator with no input whose result is the `part` that `pairs` make up.
fn by_products(fused: &Fused, pairs: &[(usize, usize)], part: Part) -> Result<Fused> {
    let form = fused.form();
    let matrix = columns(fused)?;
    let mut targets = vec![None; matrix.num_inputs * matrix.num_outputs];
    let (mut fields, mut first_target) = (Vec::new(), 0);
    for &(i, o) in pairs {
        let (input, output) = (&form.fields[i], &form.fields[o]);
        let (Some(left), Some(right)) = (&input.shapes, &output.shapes) else {
            continue;
        };
        let (shapes, term_of) = products(left, right);
        let mut field = match part {
            Part::Diagonal => output.clone(),
            Part::PointBlocks => point_blocks(output)?,
        };
        let (num_comp, num_terms) = (input.num_comp, shapes.terms.len());
        for (row, col) in grid(num_comp, num_comp).filter(|&(row, col)| row == col || part == Part::PointBlocks) {
            let comp = if part == Part::Diagonal { row } else { row * num_comp + col };
            for ((a, b), term) in grid(left.terms.len(), right.terms.len()).zip(&term_of) {
                let (read, write) =
                    (form.first_real(i) + input.real_of(col, a), form.first_real(o) + output.real_of(row, b));
                targets[read * matrix.num_outputs + write] = Some(first_target + comp * num_terms + term);
            }
        }
        field.shapes = Some(shapes);
        first_target += field.num_reals();
        fields.push(field);
    }
    fused.derive(
        if part == Part::Diagonal { "diagonal" } else { "blocks" },
        fields,
        Assembly::None,
        Arc::new(Pointwise::Entries { matrix, targets }),
    )
}

fn grid(rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..cols).map(move |col| (row, col)))
}

/// The products of two sets of terms, and which of them each pair `[left][right]` is.
fn products(left: &Shapes, right: &Shapes) -> (Shapes, Vec<usize>) {
    // Tensor bases on one restriction and one rule are equal, so the order of a pair is immaterial.
    let commutes = left.tensor().is_some() || left.basis.id() == right.basis.id();
    let mut terms = Vec::new();
    let place = |(a, b): (usize, usize)| {
        let (a, b) = (left.terms[a].row, right.terms[b].row);
        let (row, partner_row) = if commutes { (a.min(b), a.max(b)) } else { (a, b) };
        let term = Term { row, partner_row };
        terms.iter().position(|&known| known == term).unwrap_or_else(|| {
            terms.push(term);
            terms.len() - 1
        })
    };
    let term_of = grid(left.terms.len(), right.terms.len()).map(place).collect();
    let (basis, partner) = (left.basis.clone(), Some(right.basis.clone()));
    (Shapes { basis, partner, value_terms: terms.len(), terms }, term_of)
}

/// The field whose components are the entries of `field`'s blocks.
fn point_blocks(field: &Field) -> Result<Field> {
    let nodes = field.restriction.as_ref().ok_or_else(|| OperatorError::NoPointBlocks { field: field.name.clone() })?;
    let blocks = nodes.with_components(field.num_comp.pow(2), Components::Interleaved)?;
    Ok(Field::restricted(&field.name, Role::Output, &blocks))
}
