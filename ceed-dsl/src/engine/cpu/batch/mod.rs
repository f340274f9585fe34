//! Runs a form on a rule or on facets, with one element in each SIMD lane.

mod ahead;
mod matrices;
mod run;
mod sizes;

use ceed_dsl_codegen::signature::{Evaluation, FieldId, Role};
use matrices::PointMatrices;
use sizes::Sizes;

use super::pointwise::{Evaluator, scratch_reals};
use super::restricted::Restricted;
use super::steps::{Arena, Chunks, Column, Gradient, Steps};
use super::trilinear::Grid;
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::facet_rule::{FacetSampling, Trace};
use crate::form::{Assembly, Form, Pointwise, Slot, num_reals};

/// The arena holds the writes, the pointwise map's scratch, the reads and then the fields' own arrays.
pub(super) struct Batches {
    /// For one batch.
    evaluator: Evaluator<'static>,
    /// One for each chunk, if the frame takes the vertices in place of the Jacobian.
    grids: Vec<Grid>,
    chunks: Chunks,
    /// The most that go through the steps together. With several there is one chunk.
    batches: usize,
    num_writes: usize,
    scratch_reals: usize,
    reads: Vec<ReadSlot>,
    /// The written fields that have the library's layout.
    direct_writes: Vec<Slot>,
    read_fields: Vec<Restricted>,
    written_fields: Vec<Restricted>,
    /// The fields that are read where they lie, each with its reals in an element.
    streamed: Vec<(FieldId, usize)>,
    /// Where the sides lie, if the function reads them.
    sides: Option<usize>,
    /// On facets, the numbers of each read that comes from the rule.
    of_facets: Vec<Vec<f64>>,
    /// With these, the inputs are not among the fields that are read.
    matrices: Option<PointMatrices>,
    /// The place among the written fields of the one output, if there is only one.
    lone_output: Option<usize>,
    arena_len: usize,
}

struct ReadSlot {
    slot: Slot,
    at: usize,
    /// The registers of one batch in one chunk.
    len: usize,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    Steps,
    /// The library's layout is the pointwise map's, so a full batch is read where it lies.
    Vector(FieldId),
    /// The weights or the covectors, which the arena holds for all chunks.
    Rule,
    Sides,
}

impl Batches {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise) -> Result<Self> {
        let Sizes { chunks, batches, jacobian } = Sizes::new(form, pointwise, cpu.lanes());
        let write_slots = form.write_slots();
        let (num_writes, scratch_reals) = (num_reals(&write_slots), scratch_reals(pointwise));
        let mut arena = Arena::new(cpu.arch(), batches);
        arena.reserve(chunks.points * num_writes);
        arena.reserve(chunks.points * scratch_reals);
        let is_direct = |field: FieldId| form.fields[field].restriction.is_none();
        let gradient =
            |field: FieldId| if form.fields[field].role == Role::Geometry { jacobian } else { Gradient::AtPoints };
        let read_slot = |slot: Slot| {
            let (origin, points, count) = match slot.field {
                None if slot.evaluation == Evaluation::Side => (Origin::Sides, chunks.points, 1),
                None => (Origin::Rule, chunks.points, chunks.count),
                Some(field) if is_direct(field) => (Origin::Vector(field), chunks.points, 1),
                Some(field) if gradient(field) != Gradient::AtPoints && slot.evaluation == Evaluation::Grad => {
                    (Origin::Steps, 1, 1)
                }
                Some(_) => (Origin::Steps, chunks.points, 1),
            };
            ReadSlot { slot, at: arena.reserve(count * points * slot.len), len: points * slot.len, origin }
        };
        let mut reads: Vec<_> = form.read_slots().into_iter().map(read_slot).collect();
        let places: Vec<_> = (reads.iter().map(|read| (read.slot, read.at, read.slot.len)))
            .chain(write_slots.iter().map(|&slot| (slot, slot.first_real, num_writes)))
            .collect();
        let matrices = PointMatrices::new(form, &mut arena);
        let mut restricted = |id: FieldId| {
            let column = |comp: usize, entry: usize| {
                let mut places = places.iter().rev();
                let (slot, at, stride) = places
                    .find(|(slot, ..)| slot.field == Some(id) && slot.first_entry <= entry)
                    .expect("each entry of a field has a slot");
                Column { at: at + comp * slot.num_entries + entry - slot.first_entry, stride: *stride }
            };
            let steps = match form.facets() {
                Some(facets) => Steps::on_facets(&form.fields[id], facets, &mut arena, &column),
                None => Steps::new(&form.fields[id], form.line_rule(), chunks, gradient(id), &mut arena, &column),
            };
            Restricted::new(form, id, steps)
        };
        let (mut read_fields, mut written_fields) = (Vec::new(), Vec::new());
        // Those that are read come first, since the others take over their memory.
        for (fields, is_written) in [(&mut read_fields, false), (&mut written_fields, true)] {
            for (id, field) in
                form.fields().filter(|&(id, field)| !is_direct(id) && field.role.is_written() == is_written)
            {
                if field.role != Role::Input || matrices.is_none() {
                    fields.push(restricted(id)?);
                }
            }
        }
        let mut grids = Vec::new();
        if let Some(geometry) = read_fields.iter().find(|field| gradient(field.id) == Gradient::LeftToFrame) {
            let (field, slot) = (&form.fields[geometry.id], (Some(geometry.id), Evaluation::Grad));
            for read in reads.iter_mut().filter(|read| (read.slot.field, read.slot.evaluation) == slot) {
                (read.at, read.len) = (geometry.steps.nodal, field.num_unknowns());
            }
            grids = field.tabulation().and_then(|it| Grid::of_chunks(it, chunks.count)).expect("it is trilinear");
        }
        let streamed = |read: &ReadSlot| match read.origin {
            Origin::Vector(field) if form.assembly == Assembly::None => Some((field, read.len * chunks.count)),
            _ => None,
        };
        let points_per_jacobian = if jacobian == Gradient::Constant { chunks.points } else { 1 };
        let mut plan = Self {
            sides: reads
                .iter()
                .find(|read| matches!(read.origin, Origin::Sides) && pointwise.reads_side())
                .map(|read| read.at),
            streamed: reads.iter().filter_map(streamed).collect(),
            evaluator: Evaluator {
                arch: cpu.arch(),
                lanes: cpu.lanes(),
                count: chunks.points,
                points_per_jacobian,
                grid: None,
            },
            grids,
            chunks,
            batches,
            num_writes,
            scratch_reals,
            reads,
            direct_writes: write_slots.into_iter().filter(|slot| slot.field.is_some_and(is_direct)).collect(),
            read_fields,
            written_fields,
            of_facets: form.facets().map_or_else(Vec::new, |facets| weights_and_covectors(facets)),
            matrices,
            lone_output: None,
            arena_len: arena.len * cpu.lanes(),
        };
        plan.plan_ahead(form)?;
        Ok(plan)
    }

    pub fn arena_len(&self) -> usize {
        self.arena_len
    }
}

/// The weights and then each side's covectors, `[facet][point][k]`.
fn weights_and_covectors(facets: &FacetSampling) -> Vec<Vec<f64>> {
    let (count, dim) = (facets.own.points_per_facet(), facets.own.cell.dim());
    let covectors = |trace: &Trace| {
        // The neighbours' trace has one facet for all.
        let of_facet = |facet: usize| trace.covector(facet % trace.facets.len())[..dim].repeat(count);
        (0..facets.num_facets()).flat_map(of_facet).collect()
    };
    [facets.weights(), covectors(&facets.own)].into_iter().chain(facets.outer.as_ref().map(covectors)).collect()
}
