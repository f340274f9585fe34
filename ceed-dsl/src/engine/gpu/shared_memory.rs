//! Shares out an element's shared memory among its fields.
//!
//! The fields that are read build a stack: each works above what earlier ones left there for the
//! qfunction. The written fields take the same memory down in the opposite order. Where that does
//! not fit, the earliest fields give up their place, and their components go through one at a time.

use ceed_dsl_codegen::kernel::Names;
use ceed_dsl_codegen::signature::FieldId;

use super::facet_memory;
use super::factor_lists::{FactorLists, place_in};
use super::method::{MAX_GROUP, Method};
use super::threads::{ElementThreads, Parallelism};
use crate::element::Tabulation;
use crate::error::OperatorError;
use crate::form::{Field, Form};

/// How one field goes between its nodes and the points.
#[derive(Clone, Copy)]
pub(super) struct FieldStages {
    pub method: Method,
    /// How many components go through the stages at once.
    pub group: usize,
    /// Whether the field stays in shared memory while the qfunction runs.
    pub is_resident: bool,
    /// Whether all its blocks of nodes go through the stages at once.
    pub blocks_go_together: bool,
    pub shared_at: usize,
}

pub(super) struct SharedMemory {
    pub threads: ElementThreads,
    pub fields: Vec<FieldStages>,
    /// In reals.
    pub len: usize,
}

impl SharedMemory {
    pub fn new(
        form: &Form,
        names: &Names,
        threads: ElementThreads,
        budget: usize,
        real_bytes: usize,
    ) -> Result<Self, OperatorError> {
        if threads.parallelism == Parallelism::ByFacet {
            let with_tables = || Self::new(form, names, ElementThreads::cooperative(form), budget, real_bytes);
            return facet_memory::share_out(form, threads, budget).map_or_else(with_tables, Ok);
        }
        let fields = form.fields.iter().map(|field| FieldStages::fastest(form, field, threads)).collect();
        let mut memory = Self { threads, fields, len: 0 };
        let writes: Vec<_> = names.writes.iter().rev().copied().collect();
        loop {
            let apart = memory.total_apart_len(form);
            let sides = [&names.reads, &writes].map(|order| (memory.stack(form, order), order));
            let (len, order) = sides[0].max(sides[1]);
            memory.len = len + apart;
            if memory.len <= budget {
                memory.place_apart(form, len);
                return Ok(memory);
            }
            if !order.iter().chain(&names.reads).any(|&id| memory.shrink(form, id, false))
                && !order.iter().chain(&names.reads).any(|&id| memory.shrink(form, id, true))
            {
                let bytes = |reals| reals * real_bytes;
                return Err(OperatorError::SharedMemory { bytes: bytes(memory.len), max: bytes(budget) });
            }
        }
    }

    /// Stacks the fields in `order`, and returns the most memory in use at any time.
    fn stack(&mut self, form: &Form, order: &[FieldId]) -> usize {
        let (mut top, mut most) = (0, 0);
        for &id in order {
            let len = self.stacked_len(form, id);
            let stages = &mut self.fields[id];
            stages.shared_at = top;
            most = most.max(top + len);
            if stages.method == Method::Collocated && stages.is_resident {
                top += len;
            }
        }
        most
    }

    fn stacked_len(&self, form: &Form, id: FieldId) -> usize {
        let (field, stages, dim) = (&form.fields[id], self.fields[id], form.dim());
        let extent = self.threads.extent;
        let cube = if dim > 1 { (extent | 1) * extent.pow(dim as u32 - 1) } else { 0 };
        match (stages.method, field.role.is_written()) {
            (Method::Direct | Method::Vertex | Method::Tiled | Method::Affine | Method::SingleThread, _) => 0,
            (Method::AtPoints, false) => 0,
            (Method::Trace | Method::VertexTrace, _) => unreachable!("these have memory by facet"),
            (Method::PrivateSums, _) => self.threads.count * (field.num_unknowns() | 1),
            (Method::Tensor, _) => stages.group * cube,
            (Method::Blockwise, _) => num_cubes(field, stages.blocks_go_together) * cube,
            (Method::Collocated, _) => stages.group * (dim - 1) * cube,
            (Method::Dense, false) => stages.group * field.elem_size(),
            (Method::Dense, true) => stages.group * form.points_per_elem().unwrap_or(0),
            (Method::AtPoints, true) => self.threads.at_points * record_len(field, dim),
        }
    }

    /// The unknowns that a field keeps outside the stack, because all threads read them at points.
    fn apart_len(&self, form: &Form, id: FieldId) -> usize {
        let stages = self.fields[id];
        let is_apart = matches!(stages.method, Method::Vertex | Method::AtPoints) && stages.is_resident;
        if is_apart { form.fields[id].num_unknowns() } else { 0 }
    }

    fn total_apart_len(&self, form: &Form) -> usize {
        form.fields().map(|(id, _)| self.apart_len(form, id)).sum()
    }

    fn place_apart(&mut self, form: &Form, mut at: usize) {
        for (id, _) in form.fields() {
            let len = self.apart_len(form, id);
            if len > 0 {
                self.fields[id].shared_at = at;
                at += len;
            }
        }
    }

    /// Makes a field use less memory, if it can. The last resort costs arithmetic as well.
    fn shrink(&mut self, form: &Form, id: FieldId, is_last_resort: bool) -> bool {
        let is_written = form.fields[id].role.is_written();
        let stages = &mut self.fields[id];
        match stages.method {
            Method::Tensor | Method::Collocated | Method::Dense if stages.group > 1 || stages.is_resident => {
                (stages.group, stages.is_resident) = (1, false);
            }
            Method::Blockwise if stages.blocks_go_together => stages.blocks_go_together = false,
            Method::AtPoints if stages.is_resident => stages.is_resident = false,
            Method::AtPoints if is_last_resort && is_written && self.threads.at_points > 1 => {
                self.threads.at_points /= 2
            }
            Method::Collocated | Method::Blockwise if is_last_resort => stages.method = Method::Tensor,
            _ => return false,
        }
        true
    }
}

impl FieldStages {
    fn fastest(form: &Form, field: &Field, threads: ElementThreads) -> Self {
        let method = Method::fastest(form, field, threads);
        let is_one_at_a_time = method == Method::Blockwise
            || matches!(method, Method::Tensor | Method::Collocated | Method::Dense) && field.num_comp > MAX_GROUP;
        Self {
            method,
            group: if is_one_at_a_time { 1 } else { field.num_comp },
            is_resident: match method {
                Method::Collocated => !is_one_at_a_time,
                Method::Vertex | Method::AtPoints => !field.role.is_written(),
                Method::Direct
                | Method::Tensor
                | Method::Blockwise
                | Method::Trace
                | Method::VertexTrace
                | Method::Dense
                | Method::Tiled
                | Method::Affine
                | Method::SingleThread
                | Method::PrivateSums => false,
            },
            blocks_go_together: method == Method::Blockwise,
            shared_at: 0,
        }
    }
}

/// The cubes of `blockwise.hip`: in a block, terms whose factors differ only along x share one.
fn num_cubes(field: &Field, blocks_go_together: bool) -> usize {
    let of_block = |terms: &Vec<_>| {
        let mut cubes = Vec::new();
        for &(_, [_, y, z]) in &FactorLists::new(terms).terms {
            place_in(&mut cubes, (y, z));
        }
        cubes.len()
    };
    let blocks = field.tabulation().map(Tabulation::blocks).unwrap_or_default();
    let counts = blocks.iter().map(of_block);
    if blocks_go_together { counts.sum() } else { counts.max().unwrap_or(0) }
}

/// What each arbitrary point leaves in shared memory for a written field: the largest `RECORD` of `at_points.hip`.
fn record_len(field: &Field, dim: usize) -> usize {
    let of_block = |terms: &Vec<_>| {
        let block = FactorLists::new(terms);
        let rows: usize = block.factors.iter().flatten().map(|factor| factor.num_nodes).sum();
        let units = dim - block.factors.len();
        (rows + units + field.num_comp * block.terms.len()) | 1
    };
    field.tabulation().and_then(|tabulation| tabulation.blocks().iter().map(of_block).max()).unwrap_or(0)
}
