//! Puts a kernel's complete text together: the shapes, the templates that they need, the kernel.

use std::collections::BTreeSet;

use ceed_dsl_codegen::kernel::{self, Names, templates};
use ceed_dsl_codegen::signature::Role;

use super::pointwise;
use super::scratch::Kind;
use super::shape::{KernelShape, Sums};
use super::team::Work;
use crate::backend::vector::{GPU_BATCH, is_batched_on_gpu, line_length};
use crate::basis::TensorTables;
use crate::form::{Assembly, Form, Pointwise, Sampling, Shapes, node_scales, num_reals};
use crate::restriction::Orientation;

pub(super) fn complete(
    form: &Form,
    pointwise: &Pointwise,
    names: &Names,
    shape: &KernelShape,
    kernel: Option<&str>,
) -> String {
    let (physics, pointwise) = pointwise::emit(pointwise, kernel.is_some());
    let stages = kernel.map_or_else(|| kernel::emit_stages(&form.signature()), str::to_owned);
    let fields = (0..form.fields.len()).map(|index| field(form, index, &names.fields[index], shape));
    let sections = [
        ("Dialect", [templates::DIALECT, templates::VOCABULARY].join("\n")),
        ("Physics", physics),
        ("Shapes", constants(form, shape) + &fields.collect::<String>()),
        ("Stages", stage_templates(form, shape).join("\n")),
        ("Kernel", field_types(names, shape) + &pointwise + &stages),
    ];
    let sections = sections.into_iter().filter(|(_, text)| !text.is_empty());
    sections.map(|(title, text)| format!("// {:=<96}\n\n{text}\n", format!("==== {title} "))).collect()
}

/// A table that the compiler reads as it compiles, with `per_line` numbers on each line.
pub(super) fn table<T: std::fmt::Debug>(declaration: &str, values: &[T], per_line: usize) -> String {
    // `Debug` writes the shortest digits that read back as the same real.
    let line = |line: &[T]| format!("   {}\n", line.iter().map(|x| format!(" {x:?},")).collect::<String>());
    let lines: String = values.chunks(per_line.max(1)).map(line).collect();
    format!("__device__ constexpr {declaration}[] = {{\n{lines}}};\n")
}

fn constants(form: &Form, shape: &KernelShape) -> String {
    let team = shape.team;
    let points = form.points_per_elem().unwrap_or(1);
    let reads = form.read_slots();
    let weight = reads.iter().find(|slot| slot.field.is_none());
    let is_scattered = form.points_per_elem().is_none();
    let unroll = |count: usize| if shape.unrolls { count } else { 1 };
    let most_turns = form.fields.iter().map(|field| field.num_comp.max(field.num_terms())).max();
    let assembly = match form.assembly {
        Assembly::None => "NONE",
        Assembly::Matrix => "MATRIX",
        Assembly::Diagonal => "DIAGONAL",
        Assembly::BlockDiagonal => "BLOCK_DIAGONAL",
    };
    let mut text = format!(
        "constexpr int DIM = {dim}, NUM_POINTS = {points}, LINE = {line}, EXTENT = {extent}, STORED_LINE = {stored}, STORED_BATCH = {batch};
constexpr bool IS_ACROSS = {is_across}, CAN_ZERO = {can_zero}, IS_PAIRED = {is_paired}, ROUNDS_HOLD_BARRIERS = {barriers};
constexpr int THREADS_PER_ELEM = {per_elem}, POINT_THREADS = {at_points}, SHARED_PER_ELEM = {shared};
constexpr int ELEMS_PER_BLOCK = {elems}, MIN_BLOCKS = {blocks}, POINT_UNROLL = {point_unroll}, TURN_UNROLL = {turn_unroll};
constexpr int NUM_READS = {num_reads}, NUM_WRITES = {num_writes}, WEIGHT_REAL = {weight};
constexpr Assembly ASSEMBLY = Assembly::{assembly};
constexpr int NUM_COLUMNS = {columns}, NUM_ROWS = {rows}, KEPT_PER_ITEM = {kept};
",
        dim = form.dim(),
        line = team.line,
        stored = line_length(points),
        batch = if is_batched_on_gpu(points) { GPU_BATCH } else { 1 },
        is_across = team.is_across,
        can_zero = shape.sums == Sums::Zeroing,
        is_paired = shape.is_paired,
        barriers = is_scattered && team.work == Work::Shared,
        kept = shape.first_kept(form, form.fields.len()),
        extent = team.extent,
        per_elem = team.size,
        at_points = team.at_points,
        shared = shape.shared_per_elem,
        elems = shape.elems_per_block,
        blocks = shape.min_blocks,
        point_unroll = unroll(team.line),
        turn_unroll = unroll(most_turns.unwrap_or(1)),
        num_reads = num_reals(&reads),
        num_writes = num_reals(&form.write_slots()),
        weight = weight.map_or(-1, |slot| slot.first_real as isize),
        columns = form.num_columns(),
        rows = form.unknowns_of(Role::Output),
    );
    if !is_scattered {
        let line = form.line_rule().filter(|_| team.work != Work::Solo);
        text += &format!("constexpr bool IS_TENSOR_RULE = {};\n", line.is_some());
        text += &table("double LINE_POINTS", line.map_or(&[0.0], |line| &line.points[..]), team.line);
        text += &table("double LINE_WEIGHTS", line.map_or(&[0.0], |line| &line.weights[..]), team.line);
    }
    let mut collocated = form.fields.iter().zip(&shape.fields).filter(|(_, shape)| shape.kind == Kind::Collocated);
    if let Some(tables) = collocated.find_map(|(field, _)| field.shapes.as_ref()?.tensor()) {
        text += &table("double LINE_DERIVATIVE", &tables.collocated_grad, tables.q);
    }
    text
}

fn field(form: &Form, index: usize, name: &str, kernel: &KernelShape) -> String {
    let (field, shape) = (&form.fields[index], kernel.fields[index]);
    let slots = [form.read_slots(), form.write_slots()].concat();
    let first_real = slots.iter().find(|slot| slot.field == Some(index)).map_or(0, |slot| slot.first_real);
    let (addressing, node_stride) = match &field.restriction {
        None => ("LIBRARY", 1),
        Some(restriction) if restriction.offsets().is_none() => ("STRIDED", 1),
        Some(restriction) => ("OFFSETS", restriction.addressing().node_stride),
    };
    let orientation = match field.orientation() {
        Orientation::None => "NONE",
        Orientation::Signs(_) => "SIGNS",
        Orientation::Tridiagonal(_) => "TRIDIAGONAL",
    };
    let (basis, members) = match field.shapes.as_ref().map(|shapes| (shapes, shapes.tensor())) {
        Some((shapes, _)) if shape.kind == Kind::Solo => whole_basis(name, shapes),
        Some((shapes, Some(tables))) => tensor_basis(form, name, shapes, tables, shape.kind),
        _ => Default::default(),
    };
    format!(
        "{basis}
struct Shape_{name} {{
  using Real = {constness}double;
  static constexpr bool IS_INPUT = {is_input}, IS_STORE = {is_store}, RESIDENT = {is_resident}, LOCATES_EARLY = {is_early};
  static constexpr Addressing ADDRESSING = Addressing::{addressing};
  static constexpr Orientation ORIENTATION = Orientation::{orientation};
  static constexpr int NUM_COMP = {num_comp}, ELEM_SIZE = {elem_size}, NODE_STRIDE = {node_stride}, FIRST_UNKNOWN = {first_unknown};
  static constexpr int NUM_TERMS = {num_terms}, VALUE_TERMS = {value_terms}, FIRST_REAL = {first_real};
  static constexpr int GROUP = {group}, SHARED_AT = {shared_at}, FIRST_KEPT = {first_kept}, KEPT_SLOTS = {kept_slots};
{members}}};
",
        constness = if field.role.is_written() { "" } else { "const " },
        is_input = field.role == Role::Input,
        is_store = field.role == Role::Store,
        is_resident = shape.is_resident,
        is_early = field.role == Role::Output && kernel.is_paired && kernel.has_input,
        num_comp = field.num_comp,
        elem_size = field.elem_size(),
        first_unknown = form.first_unknown(index),
        num_terms = field.num_terms(),
        value_terms = field.value_terms(),
        group = shape.group,
        shared_at = shape.shared_at,
        first_kept = kernel.first_kept(form, index),
        kept_slots = kernel.kept_slots(field),
    )
}

/// Every shape function at every point, and the member of the field's shape that reads it.
fn whole_basis(name: &str, shapes: &Shapes) -> (String, String) {
    let terms: Vec<_> = (0..shapes.terms.len()).flat_map(|term| shapes.whole_table(term)).collect();
    (
        "\n".to_owned() + &table(&format!("double SHAPES_{name}"), &terms, shapes.basis.num_nodes()),
        format!(
            "  INLINE static double Shape(int term, int q, int node) {{ return SHAPES_{name}[(term * NUM_POINTS + q) * ELEM_SIZE + node]; }}\n"
        ),
    )
}

/// The definitions that a field's tensor basis needs, and its members of the field's shape.
fn tensor_basis(form: &Form, name: &str, shapes: &Shapes, tables: &TensorTables, kind: Kind) -> (String, String) {
    let p = tables.p;
    let (data, accessors) = match kind {
        Kind::Vertex => return Default::default(),
        Kind::Scattered | Kind::Summing => (
            table(&format!("double NODES_{name}"), &[tables.nodes.clone(), node_scales(&tables.nodes)].concat(), p),
            format!(
                "  INLINE static double Node(int i) {{ return NODES_{name}[i]; }}
  INLINE static double NodeScale(int i) {{ return NODES_{name}[P + i]; }}"
            ),
        ),
        _ => {
            let used = if kind == Kind::Collocated || shapes.terms.iter().all(|term| term.row + term.partner_row == 0) {
                1
            } else {
                shapes.num_factors()
            };
            let factors: Vec<_> = (0..used).flat_map(|factor| shapes.factor_table(tables, factor)).collect();
            (
                table(&format!("double FACTORS_{name}"), &factors, p),
                format!(
                    "  static constexpr bool IS_COLLOCATED = {};
  INLINE static double Factor(int factor, int q, int p) {{ return FACTORS_{name}[(factor * LINE + q) * P + p]; }}",
                    tables.is_collocated
                ),
            )
        }
    };
    let of_term = |term| {
        let factors: Vec<_> = (0..form.dim()).map(|k| shapes.factor_of(term, k).to_string()).collect();
        format!("{{{}}}", factors.join(", "))
    };
    let factors_of_terms: Vec<_> = (0..shapes.terms.len()).map(of_term).collect();
    let basis = format!(
        "\n{data}struct Basis_{name} {{\n  static constexpr int P = {p}, NUM_FACTORS = {};\n{accessors}\n}};\n",
        shapes.num_factors()
    );
    let members = format!(
        "  using Basis = Basis_{name};
  INLINE static constexpr int FactorOf(int term, int direction) {{
    constexpr int DERIVATIVES[NUM_TERMS][3] = {{{}}};
    return DERIVATIVES[term][direction];
  }}
",
        factors_of_terms.join(", ")
    );
    (basis, members)
}

fn stage_templates(form: &Form, shape: &KernelShape) -> Vec<&'static str> {
    let kinds: BTreeSet<_> = shape.fields.iter().map(|field| field.kind).collect();
    let points = match form.sampling {
        Sampling::Points(_) => templates::SCATTERED_POINTS,
        _ => templates::RULE_POINTS,
    };
    let mut texts = vec![templates::ZEROING, templates::ELEMENT, points, templates::LVEC];
    if kinds.contains(&Kind::Tensor) || kinds.contains(&Kind::Collocated) {
        texts.push(templates::LINES);
    }
    texts.extend(kinds.into_iter().map(|kind| match kind {
        Kind::Point => templates::POINT_FIELD,
        Kind::Tensor => templates::TENSOR_FIELD,
        Kind::Collocated => templates::COLLOCATED_FIELD,
        Kind::Vertex => templates::VERTEX_FIELD,
        Kind::Dense => templates::DENSE_FIELD,
        Kind::Solo => templates::SOLO_FIELD,
        Kind::Scattered => templates::SCATTERED_FIELD,
        Kind::Summing => templates::SUMMING_FIELD,
    }));
    texts
}

fn field_types(names: &Names, shape: &KernelShape) -> String {
    let fields = names.fields.iter().zip(&shape.fields);
    let lines = fields.map(|(name, field)| format!("using Field_{name} = {:?}Field<Shape_{name}>;\n", field.kind));
    lines.collect::<String>() + "\n"
}
