//! The HIP text of a pointwise map.

use ceed_dsl_codegen::kernel::{self, Names, templates};

use super::table::{listed, table};
use crate::form::{Columns, Differentiated, Frame, Physics, Pointwise, SYMMETRY_TOLERANCE, Source, num_reals};

/// The user's physics, and the definitions of `Params` and `Pointwise` around it.
///
/// Where the macro has emitted the kernel, that holds `Pointwise` already.
pub(super) fn emit(pointwise: &Pointwise, is_in_kernel: bool) -> (String, String) {
    let mut physics = String::new();
    let map = definitions(pointwise, is_in_kernel, &mut physics);
    (physics, map + "\n")
}

fn definitions(pointwise: &Pointwise, is_in_kernel: bool, physics: &mut String) -> String {
    match pointwise {
        Pointwise::Physics(function) => {
            let text = arguments(function, physics);
            let places = 0..function.arguments.len();
            let last: Vec<_> = places.filter(|&place| function.arguments[place].differentiated.is_some()).collect();
            if is_in_kernel { text } else { text + "\n" + &kernel::emit_pointwise(&function.signature, &last) }
        }
        Pointwise::Copy => templates::COPY.to_owned(),
        Pointwise::Entries { matrix, targets } => {
            let targets: Vec<_> = targets.iter().map(|target| target.map_or(-1, |n| n as isize)).collect();
            columns(matrix, physics) + &table("int TARGETS", &targets, matrix.num_outputs) + templates::ENTRIES
        }
        Pointwise::Block { matrix, inputs, writes, is_negated } => {
            let (mut reads, mut places) = (Vec::new(), 0..);
            let passive = matrix.passive.iter().map(|slot| (slot, &true));
            for (slot, &is_kept) in passive.chain(matrix.inputs.iter().zip(inputs)) {
                reads.extend((0..slot.len).filter_map(|_| if is_kept { places.next() } else { Some(-1_isize) }));
            }
            let writes: Vec<_> = writes.iter().flat_map(|slot| slot.first_real..slot.first_real + slot.len).collect();
            let (count, sign) = (writes.len(), if *is_negated { -1.0 } else { 1.0 });
            columns(matrix, physics)
                + &format!("constexpr int NUM_KEPT = {count};\nconstexpr Scalar SIGN = {sign:?};\n")
                + &table("int READS", &reads, reads.len())
                + &table("int WRITES", &writes, count)
                + templates::BLOCK
        }
        Pointwise::Transposed(matrix) => columns(matrix, physics) + templates::TRANSPOSED,
        Pointwise::Asymmetry(matrix) => {
            let single = SYMMETRY_TOLERANCE / f64::EPSILON * f64::from(f32::EPSILON);
            let tolerance =
                format!("constexpr Scalar SYMMETRY_TOLERANCE = IS_SINGLE ? {single:?} : {SYMMETRY_TOLERANCE:?};\n");
            columns(matrix, physics) + &tolerance + templates::ASYMMETRY
        }
        Pointwise::Stored { sources, num_inputs } => {
            let (num_stored, num_outputs) =
                (sources.iter().max().map_or(0, |last| last + 1), sources.len() / num_inputs);
            format!(
                "constexpr int NUM_STORED = {num_stored}, NUM_INPUTS = {num_inputs}, NUM_OUTPUTS = {num_outputs};\n"
            ) + &table("int SOURCES", sources, num_outputs)
                + templates::STORED
        }
    }
}

fn columns(matrix: &Columns, physics: &mut String) -> String {
    format!(
        "namespace inner {{\n\nconstexpr int NUM_WRITES = {writes};\n\n{inner}\n}}  // namespace inner

constexpr int NUM_PASSIVE = {passive}, NUM_INPUTS = {inputs}, NUM_OUTPUTS = {outputs}, NUM_INNER_WRITES = {writes};
constexpr int COLUMN_UNROLL = {unroll};

{COLUMNS}
",
        inner = definitions(&matrix.map, false, physics),
        passive = num_reals(&matrix.passive),
        unroll = if matrix.map.differentiates() { 1 } else { matrix.num_inputs },
        inputs = matrix.num_inputs,
        outputs = matrix.num_outputs,
        writes = matrix.num_writes,
        COLUMNS = templates::COLUMNS,
    )
}

/// What `emit_pointwise` expects of the prelude.
fn arguments(function: &Physics, physics: &mut String) -> String {
    let names = Names::new(&function.signature).arguments;
    let hip = function.function.hip();
    let params = hip.params_type;
    let types =
        names.iter().zip(&hip.argument_types).map(|(name, spelling)| format!("using Type_{name} = {spelling};\n"));
    *physics = format!(
        "{}\nnamespace types {{\nusing namespace physics;\n{}}}  // namespace types\n",
        hip.source,
        types.collect::<String>()
    );

    let weight = function.weight.map_or(0, |(_, real)| real);
    let physical = |frame: &Frame| {
        let Frame { space_dim, dim, jacobian: (_, jacobian), weight_is_volume, covector, .. } = frame;
        let covector = covector.map_or(-1, |(_, real)| real as isize);
        format!("PhysicalFrame<{space_dim}, {dim}, {jacobian}, {weight}, {weight_is_volume}, {covector}>")
    };
    let frames = match &function.frames[..] {
        [] => vec![format!("ReferenceFrame<{weight}>")],
        frames => frames.iter().map(physical).collect(),
    };
    let second_order = |(frame, name): (&Frame, &String)| {
        Some(format!("SecondOrderFrame<{name}, {}, {}, {}>", frame.space_dim, frame.dim, frame.hessian?.1))
    };
    let second_order: Vec<_> = function.frames.iter().zip(&frames).map(second_order).collect();
    let all: Vec<_> = frames.iter().chain(second_order.iter().flatten()).collect();
    let measure = function.frames.first().map_or(0.0, |frame| frame.measure);
    let mut text = format!(
        "constexpr Scalar CELL_MEASURE = {measure:?};\n\n{}{}\nusing Params = {params};\nusing Frames = FrameList<{}>;\n",
        templates::FRAME,
        if all.len() > frames.len() { templates::SECOND_ORDER } else { "" },
        listed(&all)
    );
    for (name, argument) in names.iter().zip(&function.arguments) {
        let frame = argument.differentiated.and_then(|_| second_order[argument.frame].as_ref());
        text += &format!("using Frame_{name} = {};\n", frame.unwrap_or(&frames[argument.frame]));
        let (slot, is_weighted) = match argument.source {
            Source::Read { slot, .. } => (slot, false),
            Source::Write { slot, is_weighted } => (slot, is_weighted),
            Source::Weight | Source::Normal | Source::Size | Source::Side { .. } => continue,
        };
        let map = format!("{:?}", argument.map).to_uppercase();
        let (first, comps, width) = (slot.first_real, slot.len / slot.num_entries, slot.num_entries);
        let flags = listed([is_weighted, argument.is_projected]);
        let mut spelling = format!("Argument<{first}, {comps}, {width}, Map::{map}, {flags}>");
        if let Some(Differentiated { first_real, is_symmetric, is_shared, .. }) = argument.differentiated {
            spelling = format!("GradientOf<{spelling}, {first_real}, {is_symmetric}, {is_shared}>");
        }
        text += &format!("using Argument_{name} = {spelling};\n");
    }
    text
}
