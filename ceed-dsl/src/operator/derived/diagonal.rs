//! The diagonal and the point-block diagonal.
//!
//! A diagonal entry is the integral of the pointwise matrix against the product of one shape
//! function with itself. Those products form a basis of their own, a sum of terms again, with
//! the same blocks, so the diagonal is an operator with no input that writes through that basis.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::matrix::by_columns;
use crate::engine::Pass;
use crate::error::OperatorError;
use crate::form::{Assembly, Field, FieldBasis, Form, Pointwise, Sampling};
use crate::operator::across::Across;
use crate::operator::fused::Fused;
use crate::operator::{Composite, LinearOperator, Operator};
use crate::{Halo, Indices, Restriction, Result, Vector, memory};

#[derive(Clone, Copy, PartialEq)]
enum Part {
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

impl Composite {
    /// See [`Operator::diagonal`].
    pub fn diagonal(&self) -> Result<Vector> {
        let mut diagonal = sum(&self.linear_parts_within_rank()?, Part::Diagonal)?;
        for term in &self.across {
            term.square_layer()?.add_own(&term.operator.diagonal()?, &mut diagonal)?;
        }
        self.halo().map_or(Ok(()), |halo| halo.sum_to_owners(&mut diagonal))?;
        Ok(diagonal)
    }

    /// See [`Operator::point_block_diagonal`].
    pub fn point_block_diagonal(&self) -> Result<Vector> {
        let parts = self.linear_parts_within_rank()?;
        let mut blocks = sum(&parts, Part::PointBlocks)?;
        self.across.iter().try_for_each(|term| add_blocks_across(term, parts[0], &mut blocks))?;
        self.halo().map_or(Ok(()), |halo| sum_blocks_to_owners(parts[0], halo, &mut blocks))?;
        Ok(blocks)
    }
}

/// An input and an output that meet on the diagonal, each node only with itself.
struct Coupling {
    input: FieldId,
    output: FieldId,
    products: FieldBasis,
    /// The entry of `products` for each pair of entries, `[input's][output's]`.
    places: Vec<Option<usize>>,
}

/// That part of the matrix of the sum of one or more operators.
fn sum(operators: &[&Fused], part: Part) -> Result<Vector> {
    check_square(operators[0])?;
    let device = &operators[0].device;
    let fields = operators.iter().map(|fused| fused.form().active_fields());
    let fields = fields.collect::<Result<Vec<_>, _>>()?;
    let len = match part {
        Part::Diagonal => operators[0].output_len(),
        Part::PointBlocks => point_blocks_len(&fields)?,
    };
    let (nothing, mut result) = (Vector::zeros(device, 0)?, None);
    let or_zeros = |result: Option<Vector>| result.map_or_else(|| Vector::zeros(device, len), Ok);
    for fused in operators {
        let mut couplings = couplings(fused);
        let is_rotated = |coupling: &mut Coupling| {
            let output = fused.form().fields[coupling.output].restriction.as_ref();
            part == Part::Diagonal && output.is_some_and(|output| output.rotations().is_some())
        };
        for coupling in couplings.iter_mut().flat_map(|couplings| couplings.extract_if(.., is_rotated)) {
            let mut sum = or_zeros(result)?;
            add_diagonal_of_blocks(fused, coupling, &mut sum)?;
            result = Some(sum);
        }
        match (couplings, &mut result) {
            (Some(couplings), _) if couplings.is_empty() => {}
            // Overwriting spares a GPU the zeros, and a deterministic one a copy as well.
            (Some(couplings), None) => result = Some(by_products(fused, couplings, part)?.applied_to(&nothing)?),
            (Some(couplings), Some(sum)) => by_products(fused, couplings, part)?.apply(&nothing, sum, Pass::Add)?,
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

/// Where a node's components are turned, each entry of its diagonal depends on its whole point block.
fn add_diagonal_of_blocks(fused: &Fused, coupling: Coupling, sum: &mut Vector) -> Result<()> {
    let nodes = fused.form().fields[coupling.output].restriction.as_ref().expect("a coupling has restrictions");
    let (device, size) = (&fused.device, nodes.num_comp());
    let blocks = by_products(fused, vec![coupling], Part::PointBlocks)?.applied_to(&Vector::zeros(device, 0)?)?;
    let places = memory::collect((0..blocks.len() / size).map(|row| row * size + row % size))?;
    let diagonal = blocks.gather(&Indices::new(device, blocks.len(), &places)?)?;
    sum.scatter_add(&Indices::new(device, sum.len(), &entries_of_rows(nodes)?)?, &diagonal)
}

/// Where in the vector each row of the point blocks lies.
fn entries_of_rows(nodes: &Restriction) -> Result<Vec<usize>> {
    let (at, size) = (nodes.addressing(), nodes.num_comp());
    let rows = 0..at.num_nodes * size;
    memory::collect(rows.map(|row| at.start + row / size * at.node_stride + row % size * at.comp_stride))
}

pub(super) fn check_square(fused: &Fused) -> Result<(), OperatorError> {
    let (input_len, output_len) = (fused.input_len(), fused.output_len());
    if input_len != output_len {
        return Err(OperatorError::NotSquare { input_len, output_len });
    }
    Ok(())
}

/// Adds the point blocks of a term across ranks to those of a part `within` the rank.
fn add_blocks_across(term: &Across, within: &Fused, blocks: &mut Vector) -> Result<()> {
    let (own, of_layer) = (term.square_layer()?.own_entries()?, term.operator.point_block_diagonal()?);
    let [from, to] = [term.operator.linear_parts()?[0], within].map(nodes_of_blocks);
    let (size, mut places) = (to.num_comp(), [Vec::new(), Vec::new()]);
    // The components of a space are interleaved, so a row of the blocks is an entry of the space.
    for (row, entry) in entries_of_rows(from)?.into_iter().enumerate() {
        for (places, row) in
            places.iter_mut().zip(own[entry].into_iter().flat_map(|own| [row, own - to.addressing().start]))
        {
            places.extend(row * size..(row + 1) * size);
        }
    }
    let values = of_layer.gather(&Indices::new(&within.device, of_layer.len(), &places[0])?)?;
    blocks.scatter_add(&Indices::new(&within.device, blocks.len(), &places[1])?, &values)
}

fn nodes_of_blocks(fused: &Fused) -> &Restriction {
    let nodes = fused.form().with_role(Role::Output).find_map(|(_, field)| field.restriction.as_ref());
    nodes.expect("point blocks have a restriction")
}

/// Sums the ranks' point blocks, one column at a time, since a column has the shape of a vector.
fn sum_blocks_to_owners(fused: &Fused, halo: &Halo, blocks: &mut Vector) -> Result<()> {
    let nodes = nodes_of_blocks(fused);
    let (device, size) = (&fused.device, nodes.num_comp());
    let rows = 0..nodes.addressing().num_nodes * size;
    let entries = Indices::new(device, halo.local_len(), &entries_of_rows(nodes)?)?;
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
        let own = fields.iter().find(|field| !field.is_outer);
        let is_on_own_nodes = |field: &Field| field.is_outer || own.is_some_and(|own| same_restriction(field, own));
        let fits = |field: &Field| first.is_some() && placement(field) == first && is_on_own_nodes(field);
        if let Some(field) = fields.iter().find(|field| !fits(field)) {
            return Err(OperatorError::NoPointBlocks { field: field.name.clone() });
        }
    }
    Ok(first.map_or(0, |(_, len)| len))
}

fn same_restriction(a: &Field, b: &Field) -> bool {
    a.restriction.as_ref().zip(b.restriction.as_ref()).is_some_and(|(a, b)| a.same_as(b))
}

/// None if a node meets others than itself on the diagonal, or two bases have no products.
fn couplings(fused: &Fused) -> Option<Vec<Coupling>> {
    let (form, cpu, mut couplings) = (fused.form(), fused.device.host_cpu(), Vec::new());
    for (i, input) in form.with_role(Role::Input) {
        for (o, output) in form.with_role(Role::Output) {
            let (reads, writes) = (input.restriction.as_ref()?.extent(), output.restriction.as_ref()?.extent());
            if reads.end <= writes.start || writes.end <= reads.start || are_in_different_cells(form, input, output) {
                continue;
            }
            if !(same_restriction(input, output)
                && input.restriction.as_ref()?.keeps_nodes_apart(&|count, work| cpu.for_each(0..count, work)))
            {
                return None;
            }
            let (products, places) = input.basis.as_ref()?.products(output.basis.as_ref()?)?;
            couplings.push(Coupling { input: i, output: o, products, places });
        }
    }
    Some(couplings)
}

/// Whether one field is a cell's own and the other its neighbours', with no unknown in common.
fn are_in_different_cells(form: &Form, a: &Field, b: &Field) -> bool {
    let [own, outer] = if a.is_outer { [b, a] } else { [a, b] }.map(|field| field.restriction.as_ref());
    let (Sampling::Facets(facets), Some(own), Some(outer)) = (&form.sampling, own, outer) else {
        return false;
    };
    let (Some(own_nodes), Some(outer_nodes)) = (own.offsets(), outer.offsets()) else {
        return false;
    };
    let is_apart = |(elem, (own_nodes, neighbours)): (usize, (&[u32], &[u32]))| {
        // A discontinuous space gives each cell a run of numbers, so the ends of that run suffice.
        let run = own_nodes.iter().fold([u32::MAX, 0], |[low, high], &node| [low.min(node), high.max(node)]);
        let mut neighbours = neighbours.chunks(outer.elem_size() / facets.num_facets()).enumerate();
        neighbours.all(|(facet, nodes)| {
            facets.side(elem, facet) == 0 || nodes.iter().all(|&node| node < run[0] || node > run[1])
        })
    };
    a.is_outer != b.is_outer
        && own.addressing() == outer.addressing()
        && own_nodes.chunks(own.elem_size()).zip(outer_nodes.chunks(outer.elem_size())).enumerate().all(is_apart)
}

/// The operator with no input whose result is the `part` that `couplings` make up.
fn by_products(fused: &Fused, couplings: Vec<Coupling>, part: Part) -> Result<Fused> {
    let (form, matrix) = (fused.form(), fused.columns()?);
    let mut targets = vec![None; matrix.num_inputs * matrix.num_outputs];
    let (mut fields, mut first_target) = (Vec::new(), 0);
    for Coupling { input: i, output: o, products, places } in couplings {
        let (input, output) = (&form.fields[i], &form.fields[o]);
        let mut field = match part {
            Part::Diagonal => output.clone(),
            Part::PointBlocks => point_blocks(output)?,
        };
        field.basis = Some(products);
        let num_comp = input.num_comp;
        for (row, col) in grid(num_comp, num_comp).filter(|&(row, col)| row == col || part == Part::PointBlocks) {
            let comp = if part == Part::Diagonal { row } else { row * num_comp + col };
            for ((a, b), place) in grid(input.num_entries(), output.num_entries()).zip(&places) {
                let (read, write) =
                    (form.first_real(i) + input.real_of(col, a), form.first_real(o) + output.real_of(row, b));
                targets[read * matrix.num_outputs + write] =
                    place.map(|entry| first_target + field.real_of(comp, entry));
            }
        }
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

/// The field whose components are the entries of `field`'s blocks.
fn point_blocks(field: &Field) -> Result<Field> {
    let nodes = field.restriction.as_ref().ok_or_else(|| OperatorError::NoPointBlocks { field: field.name.clone() })?;
    let blocks = nodes.of_point_blocks()?;
    Ok(Field::restricted(&field.name, Role::Output, &blocks))
}
