//! The constants that describe a whole kernel to the templates.

use ceed_dsl_codegen::signature::Role;

use super::table::table;
use crate::backend::vector::{GPU_BATCH, is_batched_on_gpu, line_length};
use crate::engine::gpu::config::KernelConfig;
use crate::engine::gpu::method::Method;
use crate::engine::gpu::scatter::{EVectorLayout, Scatter};
use crate::engine::gpu::threads::{ElementThreads, Parallelism};
use crate::form::{Assembly, Form, num_reals};

pub(super) fn emit(form: &Form, config: &KernelConfig) -> String {
    let threads = config.threads;
    let points = form.points_per_elem().unwrap_or(1);
    let reads = form.read_slots();
    let weight = reads.iter().find(|slot| slot.field.is_none());
    let has_rule = form.points_per_elem().is_some();
    let unroll = |count: usize| if config.unrolls { count } else { 1 };
    let most_groups = form.fields.iter().map(|field| field.num_comp.max(field.num_entries())).max();
    let assembly = match form.assembly {
        Assembly::None => "NONE",
        Assembly::Matrix | Assembly::OwnColumns => "MATRIX",
        Assembly::Diagonal => "DIAGONAL",
        Assembly::BlockDiagonal => "BLOCK_DIAGONAL",
    };
    let scatter = match config.scatter {
        Scatter::Atomic { .. } => "ATOMIC",
        Scatter::Exclusive => "EXCLUSIVE",
        Scatter::Pairs { .. } => "PAIRS",
        Scatter::EVector => "E_VECTOR",
    };
    let mut text = format!(
        "constexpr int DIM = {dim}, NUM_POINTS = {points}, LINE = {line}, EXTENT = {extent}, STORED_LINE = {stored}, STORED_BATCH = {batch};
constexpr bool INTERLEAVES_ELEMS = {interleaves}, ROUNDS_HOLD_BARRIERS = {barriers}, ZEROES_IN_LAUNCH = {zeroes};
constexpr int THREADS_PER_ELEM = {per_elem}, POINT_THREADS = {at_points}, SHARED_PER_ELEM = {shared};
constexpr int ELEMS_PER_BLOCK = {elems}, MIN_BLOCKS = {blocks}, POINT_UNROLL = {point_unroll}, GROUP_UNROLL = {group_unroll};
constexpr int ELEMS_PER_THREAD = {per_thread}, BLOCK_THREADS = {block_threads};
constexpr bool IS_TILED = {is_tiled}, WARPS_KEEP_STEP = {keeps_step}, UNROLLS = {unrolls};
constexpr bool DEALS_LINES = {deals}, GATHERS_IN_ROWS = {in_rows}, OUTPUT_HAS_BARRIER = {output_has_barrier}, PREFETCHES_OFFSETS = {prefetches};
constexpr int NUM_READS = {num_reads}, NUM_WRITES = {num_writes}, WEIGHT_REAL = {weight};
constexpr Assembly ASSEMBLY = Assembly::{assembly};
constexpr Scatter SCATTER = Scatter::{scatter};
constexpr int NUM_COLUMNS = {columns}, NUM_ROWS = {rows}, E_VECTOR_PER_ITEM = {per_item};
",
        dim = form.dim(),
        line = threads.line,
        extent = threads.extent,
        stored = line_length(points),
        batch = if is_batched_on_gpu(points) { GPU_BATCH } else { 1 },
        interleaves = threads.interleaves_elements,
        barriers = !has_rule && threads.parallelism == Parallelism::Cooperative,
        zeroes = config.scatter.zeroes_in_launch(),
        per_elem = threads.count,
        at_points = threads.at_points,
        shared = config.shared_per_elem,
        elems = config.elems_per_block,
        blocks = config.min_blocks,
        unrolls = config.unrolls,
        deals = config.lines.are_dealt,
        prefetches = config.prefetches_offsets,
        in_rows = config.lines.are_gathered_in_rows,
        output_has_barrier = threads.count > 1
            && form.dim() > 1
            && form.with_role(Role::Output).all(|(id, _)| config.fields[id].method == Method::Collocated),
        per_thread = threads.elems_per_thread(),
        block_threads = threads.in_block(config.elems_per_block),
        is_tiled = threads.tiling().is_some(),
        keeps_step = threads.tiling().is_some_and(|tiling| tiling.keeps_step),
        point_unroll = unroll(threads.line),
        group_unroll = unroll(most_groups.unwrap_or(1)),
        num_reads = num_reals(&reads),
        num_writes = num_reals(&form.write_slots()),
        weight = weight.map_or(-1, |slot| slot.first_real as isize),
        columns = form.num_columns(),
        rows = form.unknowns_of(Role::Output),
        per_item = EVectorLayout { form, threads }.item_len(),
    );
    if has_rule {
        let line = form.line_rule().filter(|_| threads.parallelism == Parallelism::Cooperative);
        text += &format!("constexpr bool IS_TENSOR_RULE = {};\n", line.is_some());
        text += &table("Scalar LINE_POINTS", line.map_or(&[0.0], |line| &line.points[..]), threads.line);
        text += &table("Scalar LINE_WEIGHTS", line.map_or(&[0.0], |line| &line.weights[..]), threads.line);
    }
    text + &facets(form, threads)
}

/// What the points know of a cell's facets. Inside a cell there are none.
fn facets(form: &Form, threads: ElementThreads) -> String {
    let (num_facets, num_frames) = form.facets().map_or((0, 0), |on| (on.num_facets(), form.geometries().count()));
    let of_facet = |facet: usize| {
        let traces = form.facets().into_iter().flat_map(move |on| [(Some(&on.own), facet), (on.outer.as_ref(), 0)]);
        let covectors = traces.take(num_frames).filter_map(|(trace, facet)| Some(trace?.covector(facet)));
        covectors.flat_map(|covector| covector.into_iter().take(form.dim()))
    };
    let covectors: Vec<_> = (0..num_facets).flat_map(of_facet).collect();
    let per_facet = num_frames * form.dim();
    let by_facet = form.facets().filter(|_| threads.parallelism == Parallelism::ByFacet);
    let line = by_facet.and_then(|on| on.own.rule.as_ref()?.line()).map_or(&[0.0][..], |line| &line.points);
    // A cell has few facets on a boundary, and most inside.
    let skips = by_facet.is_some_and(|on| on.outer.is_none());
    format!(
        "constexpr int NUM_FACETS = {num_facets}, COVECTOR_REALS = {per_facet}, FACET_LINE = {};
constexpr bool ROUNDS_ARE_FACETS = {}, SKIPS_FACETS = {skips};
",
        line.len(),
        by_facet.is_some()
    ) + &table("Scalar FACET_POINTS", line, line.len())
        + &table("Scalar COVECTORS", if covectors.is_empty() { &[0.0] } else { &covectors }, per_facet)
}
