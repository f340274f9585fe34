//! Chooses how many threads take an element, how many elements a block, and what to unroll.

use ceed_dsl_codegen::kernel::Names;

use super::scratch::{FieldShape, Kind, Scratch};
use crate::Result;
use crate::backend::gpu::{Limits, Vendor};
use crate::backend::vector::line_length;
use crate::form::{Assembly, Field, Form, Pointwise, Sampling};

pub(super) struct KernelShape {
    pub threads: Threads,
    pub fields: Vec<FieldShape>,
    /// In reals.
    pub shared_per_elem: usize,
    pub elems_per_block: usize,
    /// The second of the launch bounds: blocks on a multiprocessor, or on AMD waves on a SIMD unit.
    pub min_blocks: usize,
    /// Whether a thread's values fit its registers, so that unrolling its points and turns pays.
    pub unrolls: bool,
}

/// The threads of one element.
#[derive(Clone, Copy)]
pub(super) struct Threads {
    pub per_elem: usize,
    /// How many of them take points.
    pub at_points: usize,
    /// How many points of a rule each of those takes.
    pub line: usize,
    /// The longest line of nodes or points on a tensor rule.
    pub extent: usize,
}

const MAX_BLOCK_THREADS: usize = 256;
/// Small blocks wait least at their barriers.
const BLOCK_THREADS: usize = 96;
const REGISTERS_PER_MULTIPROCESSOR: usize = 1 << 16;
/// Beyond this many reals held in a thread, they go to its stack whatever the code looks like.
const MAX_UNROLLED_REALS: usize = 140;

impl KernelShape {
    pub fn new(form: &Form, pointwise: &Pointwise, names: &Names, limits: Limits) -> Result<Self> {
        let budget = limits.max_shared_bytes / size_of::<f64>();
        let Scratch {
            threads,
            fields,
            len,
        } = Scratch::new(form, names, Threads::new(form), budget)?;
        let shared_per_elem = spread_over_banks(len, threads).min(budget);
        let elems_per_block = elems_per_block(
            threads.per_elem,
            budget / shared_per_elem.max(1),
            limits.warp_size,
        );
        let held = held_reals(form, &fields, threads);
        // Only a Jacobian that is applied again and again repays the compiling of a copy for each point.
        let is_applied =
            form.assembly == Assembly::None && matches!(pointwise, Pointwise::Physics(_));
        let min_blocks = match limits.vendor {
            Vendor::Amd => 1,
            Vendor::Nvidia => {
                let block_threads =
                    (threads.per_elem * elems_per_block).next_multiple_of(limits.warp_size);
                // The driver keeps a kibibyte of each block's shared memory.
                let block_bytes = shared_per_elem * elems_per_block * size_of::<f64>() + 1024;
                let by_registers =
                    REGISTERS_PER_MULTIPROCESSOR / (block_threads * registers(form, held));
                by_registers
                    .min(limits.shared_bytes_per_multiprocessor / block_bytes)
                    .max(1)
            }
        };
        Ok(Self {
            threads,
            fields,
            shared_per_elem,
            elems_per_block,
            min_blocks,
            unrolls: held <= MAX_UNROLLED_REALS && (is_applied || !pointwise.differentiates()),
        })
    }
}

impl Threads {
    fn new(form: &Form) -> Self {
        let nodes = |field: &Field| Some(field.shapes.as_ref()?.tensor()?.p);
        let most_nodes = form.fields.iter().filter_map(nodes).max().unwrap_or(1);
        let lines = |extent: usize| extent.pow(form.dim().saturating_sub(1) as u32);
        if let Sampling::Points(points) = &form.sampling {
            let at_points = [4, 16, 32][points.dim() - 1];
            return Self {
                per_elem: at_points.max(lines(most_nodes)),
                at_points,
                line: 1,
                extent: 1,
            };
        }
        if let Some(line) = form.line_rule().map(|line| line.points.len()) {
            let extent = line.max(most_nodes);
            return Self {
                per_elem: lines(extent),
                at_points: lines(line),
                line,
                extent,
            };
        }
        let points = form.points_per_elem().unwrap_or(1);
        let line = line_length(points)
            .min(16)
            .max(points.div_ceil(MAX_BLOCK_THREADS));
        let at_points = points.div_ceil(line);
        // Few points must not leave a thread with more nodes than its registers hold.
        let most_nodes = form.fields.iter().map(Field::elem_size).max().unwrap_or(1);
        Self {
            per_elem: at_points
                .max(most_nodes.div_ceil(32))
                .min(MAX_BLOCK_THREADS),
            at_points,
            line,
            extent: 1,
        }
    }
}

/// Pads an element's memory so that its neighbour's x-lines carry on its pattern of banks.
fn spread_over_banks(len: usize, threads: Threads) -> usize {
    const BANKS: usize = 16;
    let wanted = threads.per_elem * (threads.extent | 1) % BANKS;
    if len == 0 {
        0
    } else {
        len + (wanted + BANKS - len % BANKS) % BANKS
    }
}

/// The fewest elements that make a block of useful size with nearly full warps.
fn elems_per_block(per_elem: usize, most_that_fit: usize, warp_size: usize) -> usize {
    let most = most_that_fit.min(MAX_BLOCK_THREADS / per_elem).max(1);
    let score = |elems: &usize| {
        let threads = elems * per_elem;
        let filled = 100 * threads
            / threads
                .next_multiple_of(warp_size)
                .max(BLOCK_THREADS.next_multiple_of(warp_size) / 2);
        (
            filled.min(78),
            std::cmp::Reverse(threads.abs_diff(BLOCK_THREADS)),
        )
    };
    (1..=most).max_by_key(score).unwrap_or(1)
}

/// The reals that a thread holds while it goes through its points.
fn held_reals(form: &Form, shapes: &[FieldShape], threads: Threads) -> usize {
    let on_side = |is_written: bool| {
        let fields = form
            .fields
            .iter()
            .zip(shapes)
            .filter(|(field, _)| field.role.is_written() == is_written);
        let held = |(field, shape): (&Field, &FieldShape)| match shape.kind {
            Kind::Point | Kind::Scattered => 0,
            Kind::Vertex => field.num_comp * 2 * form.dim(),
            Kind::Collocated if shape.is_resident => {
                field.num_comp * (field.num_terms() + 1 - form.dim()) * threads.line
            }
            Kind::Collocated | Kind::Tensor | Kind::Dense => field.num_reals() * threads.line,
        };
        fields.map(held).sum::<usize>()
    };
    // What is written at a point takes the place of what was read there.
    on_side(false).max(on_side(true))
}

/// The registers that a thread of an NVIDIA card may take.
fn registers(form: &Form, held: usize) -> usize {
    let at_a_point: usize = form.fields.iter().map(Field::num_reals).sum();
    let estimate = 2 * (held + at_a_point) + 32;
    [128, 168]
        .into_iter()
        .find(|&cap| estimate <= cap)
        .unwrap_or(256)
}
