//! Estimates what a thread holds, and from that its registers and whether its loops unroll.

use super::lines::Lines;
use super::method::Method;
use super::shared_memory::FieldStages;
use super::threads::{ElementThreads, Parallelism};
use crate::backend::gpu::{Limits, Vendor};
use crate::engine::recipe::Recipe;
use crate::form::{Assembly, Field, Form};

/// The smallest kernels gain by so few registers, which let more blocks wait for memory at once, but only if nothing spills.
pub(super) const TIGHT: usize = 48;
const REGISTERS_PER_MULTIPROCESSOR: usize = 1 << 16;
const MAX_BLOCKS_PER_MULTIPROCESSOR: usize = 32;
/// Beyond this many reals held in a thread, they go to its stack whatever the code looks like.
const MAX_UNROLLED_REALS: usize = 140;
/// The longest straight code for an element's single thread, in table entries times components.
const MAX_UNROLLED_PRODUCTS: usize = 6000;

/// The reals that a thread holds while it goes through its points.
fn held_reals(form: &Form, stages: &[FieldStages], threads: ElementThreads) -> usize {
    let on_side = |is_written: bool| {
        let fields = form.fields.iter().zip(stages).filter(|(field, _)| field.role.is_written() == is_written);
        let held = |(field, stages): (&Field, &FieldStages)| match stages.method {
            Method::Direct | Method::AtPoints | Method::VertexTrace => 0,
            Method::Trace if stages.is_resident => threads.line,
            Method::SingleThread | Method::PrivateSums | Method::Affine => field.num_unknowns(),
            Method::Vertex => field.num_comp * 2 * form.dim(),
            Method::Collocated if stages.is_resident => {
                field.num_comp * (field.num_entries() + 1 - form.dim()) * threads.line
            }
            Method::Collocated | Method::Blockwise | Method::Tensor | Method::Trace | Method::Dense | Method::Tiled => {
                field.num_reals() * threads.line
            }
        };
        fields.map(held).sum::<usize>()
    };
    match threads.parallelism {
        // What is written at a point takes the place of what was read there.
        Parallelism::Cooperative | Parallelism::ByFacet => on_side(false).max(on_side(true)),
        Parallelism::SingleThread | Parallelism::PrivateSums => on_side(false) + on_side(true),
        Parallelism::Tiled(tiling) => tiling.held_reals(form),
    }
}

/// A fit to what was fastest on an H100 and an H200, for the bake-off's operators and for hyperelasticity.
pub(super) fn default_registers(
    Recipe { device, form, pointwise, .. }: Recipe,
    stages: &[FieldStages],
    threads: ElementThreads,
) -> usize {
    // The fits count pairs of registers, and two reals of single precision share one.
    let pairs = |reals: usize| (reals * device.precision().bytes()).div_ceil(size_of::<f64>());
    let held = pairs(held_reals(form, stages, threads));
    if let Some(tiling) = threads.tiling() {
        // A fit to what NVRTC needs for Poisson and elasticity. Given more, it only loads the table further ahead.
        let varying = form.fields.iter().zip(stages).filter(|(_, stages)| stages.method != Method::Affine);
        let at_point: usize = varying.map(|(field, _)| field.num_reals()).sum();
        let estimate = 2 * held + tiling.elems_per_thread * (2 * pairs(at_point) + 10);
        return [80, 96, 128, 168].into_iter().find(|&cap| estimate <= cap).unwrap_or(256);
    }
    if threads.parallelism != Parallelism::Cooperative || form.line_rule().is_none() {
        let estimate = 2 * (held + pairs(form.fields.iter().map(Field::num_reals).sum())) + 32;
        if threads.parallelism == Parallelism::SingleThread && form.only_streams() && estimate < 76 {
            return 96;
        }
        return [128, 168].into_iter().find(|&cap| estimate < cap).unwrap_or(256);
    }
    // What comes from the vertices is cheap to spill.
    let from_vertices = form.fields.iter().zip(stages).filter(|(_, stages)| stages.method == Method::Vertex);
    let from_vertices: usize = from_vertices.map(|(field, _)| field.num_comp * 2 * form.dim()).sum();
    let held = held.saturating_sub(pairs(from_vertices));
    let (line, has) = (pairs(threads.line), |method| stages.iter().any(|stages| stages.method == method));
    let has_long_lines = Lines::can_be_chosen(form, stages, threads) && Lines::can_be_dealt(threads);
    let tight = (24 + 2 * held).next_multiple_of(8);
    if has_long_lines && !has(Method::Collocated) && form.only_streams() && threads.line == 4 && tight <= TIGHT {
        return tight;
    }
    let estimate = match (has_long_lines, has(Method::Collocated), form.only_streams()) {
        // A fit for curl-curl and div-div. Computed geometry needs room for two Piola maps.
        (.., true) if has(Method::Blockwise) => (24 + 4 * held).max(80),
        _ if has(Method::Blockwise) => 80 + 3 * held,
        (true, true, true) => 10 + 6 * line + 4 * held,
        (true, false, true) => (56 + 2 * held).max(96),
        (true, true, false) if held == line && !pointwise.differentiates() => (34 + 7 * line).max(80),
        _ => (50 + 5 * line + 3 * held).max(80),
    };
    [64, 80, 96, 128, 168, 256].into_iter().min_by_key(|cap: &usize| cap.abs_diff(estimate)).unwrap_or(256)
}

/// Whether it pays to unroll a thread's loops over its points and its groups of components.
pub(super) fn unrolls(Recipe { form, pointwise, .. }: Recipe, stages: &[FieldStages], threads: ElementThreads) -> bool {
    if pointwise.is_long() && threads.tiling().is_none() {
        return false;
    }
    let is_applied = form.assembly == Assembly::None && pointwise.is_applied_once();
    if threads.parallelism == Parallelism::SingleThread {
        let products = form.fields.iter().map(|field| field.num_reals() * field.elem_size());
        return is_applied
            && !pointwise.differentiates()
            && threads.line * products.sum::<usize>() <= MAX_UNROLLED_PRODUCTS;
    }
    // Only a Jacobian that is applied again and again repays the compiling of a copy for each point.
    held_reals(form, stages, threads) <= MAX_UNROLLED_REALS && (is_applied || !pointwise.differentiates())
}

/// The second of the launch bounds, which is how a kernel asks for at most so many `registers`.
pub(super) fn min_blocks(limits: Limits, block_threads: usize, shared_bytes: usize, registers: usize) -> usize {
    match limits.vendor {
        Vendor::Amd => 1,
        // The driver keeps a kibibyte of each block's shared memory.
        Vendor::Nvidia => (REGISTERS_PER_MULTIPROCESSOR
            / (block_threads.next_multiple_of(limits.warp_size) * registers))
            .min(limits.shared_bytes_per_multiprocessor / (shared_bytes + 1024))
            .clamp(1, MAX_BLOCKS_PER_MULTIPROCESSOR),
    }
}
