//! The element-block diagonal: the block of each cell's unknowns with themselves.
//!
//! Each part assembles its element matrices, and the entries whose row and column are one cell's are added up.

use ceed_dsl_codegen::signature::Role;

use super::diagonal::check_square;
use super::matrix::{MAX_ENTRIES, by_columns};
use crate::backend::vector::BlockMatrix;
use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form};
use crate::operator::fused::Fused;
use crate::operator::{Composite, LinearOperator, Operator};
use crate::{Result, Vector, memory, sort};

/// The blocks of a matrix that couple each cell's unknowns with each other, from
/// [`element_block_diagonal`](Composite::element_block_diagonal). [`Jacobi::element_block`](crate::Jacobi::element_block)
/// inverts them.
#[derive(Clone, Debug)]
pub struct ElementBlockDiagonal {
    /// Those of one block after another.
    unknowns: Vec<usize>,
    sizes: Vec<usize>,
    pub(crate) matrix: BlockMatrix,
}

impl ElementBlockDiagonal {
    /// The unknowns of each block, ascending. The blocks of one size come together.
    pub fn unknowns(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        let mut rest = &self.unknowns[..];
        self.sizes.iter().map(move |&size| rest.split_off(..size).expect("the sizes add up"))
    }

    /// Copies the entries to the host, as `[block][column][row]`.
    pub fn to_vec(&self) -> Result<Vec<f64>> {
        self.matrix.to_vec()
    }
}

impl<B> Operator<B> {
    /// See [`Composite::element_block_diagonal`].
    pub fn element_block_diagonal(&self) -> Result<ElementBlockDiagonal> {
        sum(&[Part { fused: self.linear()?, entries: None }], &mut std::iter::empty())
    }
}

impl Composite {
    /// The block of each cell's unknowns with themselves, with all components, all joined spaces and the terms on the
    /// cell's facets in it. Each rank gets those of its own cells. Collective.
    ///
    /// # Errors
    /// If cells share unknowns, as those of a continuous space do.
    pub fn element_block_diagonal(&self) -> Result<ElementBlockDiagonal> {
        let on_this_rank = || {
            let layers =
                self.across.iter().map(|term| term.square_layer()?.own_entries()).collect::<Result<Vec<_>>>()?;
            let within = self.linear_parts_within_rank()?.into_iter();
            let mut parts: Vec<_> = within.map(|fused| Part { fused, entries: None }).collect();
            for (term, entries) in self.across.iter().zip(&layers) {
                let across = term.operator.linear_parts()?.into_iter();
                parts.extend(across.map(|fused| Part { fused, entries: Some(entries) }));
            }
            sum(&parts, &mut self.halo().into_iter().flat_map(|halo| halo.ghosts()))
        };
        self.halo().map_or_else(on_this_rank, |halo| halo.ranks().agree(on_this_rank()))
    }
}

struct Part<'a> {
    fused: &'a Fused,
    /// For a part across ranks, the entry of this rank's vector that each of its own is a copy of, if any.
    entries: Option<&'a [Option<usize>]>,
}

impl Part<'_> {
    /// The entry of the vector for each of an element's unknowns in `field`. Those of a facet that is left out have none.
    fn unknowns<'a>(&'a self, field: &'a Field, elem: usize) -> impl Iterator<Item = Option<usize>> + 'a {
        let (nodes, size) = (field.restriction.as_ref(), field.elem_size());
        let facets = self.fused.form().facets().filter(|_| field.is_outer);
        (0..field.num_unknowns()).map(move |unknown| {
            let (node, comp) = (unknown % size, unknown / size);
            let is_left_out = facets.is_some_and(|all| all.sides[(elem * size + node) * all.num_facets() / size] == 0);
            let index = nodes.filter(|_| !is_left_out)?.index(elem, node, comp);
            self.entries.map_or(Some(index), |entries| entries[index])
        })
    }

    /// The unknowns of the element's own cell, some perhaps twice.
    fn own_unknowns(&self, elem: usize) -> impl Iterator<Item = usize> {
        let own = self.fused.form().fields.iter().filter(|field| field.is_active() && !field.is_outer);
        own.flat_map(move |field| self.unknowns(field, elem)).flatten()
    }
}

/// Which unknowns make up each block.
struct Blocks {
    unknowns: Vec<usize>,
    sizes: Vec<usize>,
    /// Where each block's entries start.
    starts: Vec<usize>,
    /// For each entry of the vector, its block and its place in that.
    places: Vec<Option<(u32, u32)>>,
}

fn sum(parts: &[Part], ghosts: &mut dyn Iterator<Item = usize>) -> Result<ElementBlockDiagonal> {
    check_square(parts[0].fused)?;
    parts.iter().try_for_each(|part| part.fused.form().active_fields().map(drop))?;
    let (device, len) = (&parts[0].fused.device, parts[0].fused.input_len());
    let blocks = Blocks::of(parts, len)?;
    if ghosts.filter(|&ghost| blocks.places[ghost].is_some()).count() > 0 {
        return Err(shared(parts[0].fused.form()).into());
    }
    let mut matrix = BlockMatrix::new(device, len, &blocks.unknowns, &blocks.sizes)?;
    parts.iter().try_for_each(|part| blocks.add(part, &mut matrix))?;
    Ok(ElementBlockDiagonal { unknowns: blocks.unknowns, sizes: blocks.sizes, matrix })
}

fn shared(form: &Form) -> OperatorError {
    OperatorError::NoElementBlocks { operator: form.name.clone() }
}

impl Blocks {
    /// Unknowns belong together if any element has both, since one part may have only some of a cell's spaces.
    fn of(parts: &[Part], len: usize) -> Result<Self> {
        // Each unknown of an element leads by ever smaller ones to the first of its block.
        let mut leads = memory::filled(len, None)?;
        let first_of = |leads: &[Option<usize>], index: usize| {
            std::iter::successors(Some(index), |&index| leads[index].filter(|&lead| lead < index))
                .last()
                .unwrap_or(index)
        };
        for part in parts {
            let (form, mut elements) = (part.fused.form(), memory::filled(len, None)?);
            for elem in 0..form.num_elem {
                if part.own_unknowns(elem).any(|index| *elements[index].get_or_insert(elem) != elem) {
                    return Err(shared(form).into());
                }
                let first = part.own_unknowns(elem).map(|index| first_of(&leads, index)).min();
                for index in part.own_unknowns(elem) {
                    let so_far = first_of(&leads, index);
                    (leads[so_far], leads[index]) = (first, first);
                }
            }
        }
        let with_first = |index: usize| leads[index].map(|_| (first_of(&leads, index), index));
        let mut members = memory::collect((0..len).filter_map(with_first))?;
        sort::by_key(&mut members, |member| member.0 as u64)?;
        let mut blocks = memory::collect(members.chunk_by(|a, b| a.0 == b.0))?;
        sort::by_key(&mut blocks, |block| u64::MAX - block.len() as u64)?;
        let sizes = memory::collect(blocks.iter().map(|block| block.len()))?;
        let squares = sizes.iter().map(|size| size.saturating_mul(*size));
        OperatorError::check_limit(
            "entries of element blocks",
            squares.clone().fold(0, usize::saturating_add),
            MAX_ENTRIES,
        )?;
        let starts = memory::collect(squares.scan(0, |next, square| Some(std::mem::replace(next, *next + square))))?;
        let (mut unknowns, mut places) = (memory::with_capacity(members.len())?, memory::filled(len, None)?);
        for (block, members) in (0..).zip(blocks) {
            for (place, &(_, index)) in (0..).zip(members) {
                places[index] = Some((block, place));
                unknowns.push(index);
            }
        }
        Ok(Self { unknowns, sizes, starts, places })
    }

    fn add(&self, part: &Part, matrix: &mut BlockMatrix) -> Result<()> {
        let form = part.fused.form();
        if form.num_elem * form.unknowns_of(Role::Input) * form.unknowns_of(Role::Output) == 0 {
            return Ok(());
        }
        // Only across a periodic side can a cell be its own neighbour.
        let meets_itself = |field: &Field| {
            (0..form.num_elem).any(|elem| self.places_of(part, field, elem).any(|place| place.is_some()))
        };
        let needs_outer = form.with_role(Role::Input).any(|(_, field)| field.is_outer && meets_itself(field));
        let columns = by_columns(part.fused, if needs_outer { Assembly::Matrix } else { Assembly::OwnColumns })?;
        OperatorError::check_limit("matrix entries", columns.form().result_len(), MAX_ENTRIES)?;
        let mut values = Vector::zeros(&columns.device, columns.form().result_len())?;
        columns.assemble(&mut values, 0)?;

        let shape = [form.unknowns_of(Role::Output), columns.form().num_columns()];
        let row_sets = self.distinct_places(part, Role::Output, shape[0], |_, row| row)?;
        let column_place = |block: usize, column: usize| self.starts[block] + column * self.sizes[block];
        for columns in self.distinct_places(part, Role::Input, shape[1], column_place)? {
            row_sets.iter().try_for_each(|rows| matrix.add(&values, shape, rows, &columns))?;
        }
        Ok(())
    }

    /// The block and the place of each unknown that an element has in `field`, if that block is the element's own.
    fn places_of<'a>(
        &'a self,
        part: &'a Part,
        field: &'a Field,
        elem: usize,
    ) -> impl Iterator<Item = Option<(usize, usize)>> + 'a {
        let own = part.own_unknowns(elem).next().and_then(|index| self.places[index]).map(|(block, _)| block);
        part.unknowns(field, elem).map(move |index| {
            let (block, place) = self.places[index?].filter(|&(block, _)| Some(block) == own)?;
            Some((block as usize, place as usize))
        })
    }

    /// What the first `count` unknowns of `role` add to an entry's place, `[elem][unknown]`, or -1. An unknown that
    /// an element has again goes to a further list, so that a GPU's threads never add to one place at once.
    fn distinct_places(
        &self,
        part: &Part,
        role: Role,
        count: usize,
        offset: impl Fn(usize, usize) -> usize,
    ) -> Result<Vec<Vec<f64>>> {
        let (form, mut lists) = (part.fused.form(), Vec::new());
        let mut repeats = vec![0; self.sizes.first().copied().unwrap_or(0)];
        for elem in 0..form.num_elem {
            repeats.fill(0);
            let places = form.with_role(role).flat_map(|(_, field)| self.places_of(part, field, elem));
            for (unknown, (block, place)) in places.take(count).enumerate().filter_map(|(n, place)| Some((n, place?))) {
                if repeats[place] == lists.len() {
                    lists.push(memory::filled(form.num_elem * count, -1.0)?);
                }
                lists[repeats[place]][elem * count + unknown] = offset(block, place) as f64;
                repeats[place] += 1;
            }
        }
        Ok(lists)
    }
}
