//! One field's description for the templates, and its type in the kernel.

use ceed_dsl_codegen::kernel::stage_name;
use ceed_dsl_codegen::signature::{Evaluation, FieldId, Role};

use super::factors::Factors;
use super::table::{listed, table};
use super::trace;
use crate::Precision;
use crate::element::{Factor, Polynomials, Tabulation, Term};
use crate::engine::gpu::config::KernelConfig;
use crate::engine::gpu::layers::Layers;
use crate::engine::gpu::method::{self, Method};
use crate::engine::gpu::offsets::Offsets;
use crate::engine::gpu::scatter::EVectorLayout;
use crate::engine::gpu::shared_memory::FieldStages;
use crate::form::{Field, Form};
use crate::restriction::Orientation;

pub(super) fn emit(
    form: &Form,
    id: FieldId,
    name: &str,
    config: &KernelConfig,
    precision: Precision,
    factors: &mut Factors,
) -> String {
    let (field, stages) = (&form.fields[id], config.fields[id]);
    let with_offsets = field.restriction.as_ref().filter(|restriction| restriction.offsets().is_some());
    let node_stride = with_offsets.map_or(1, |restriction| restriction.addressing().node_stride);
    let (addressing, runs) = match config.offsets[id] {
        _ if field.restriction.is_none() => ("LIBRARY", 1),
        _ if with_offsets.is_none() => ("STRIDED", 1),
        Offsets::Listed => ("OFFSETS", 1),
        Offsets::Consecutive => ("CONSECUTIVE", 1),
        Offsets::Patterns { runs } => ("PATTERNS", runs),
    };
    let orientation = match field.orientation() {
        Orientation::None => "NONE",
        Orientation::Signs(_) => "SIGNS",
        Orientation::Tridiagonal(_) => "TRIDIAGONAL",
        Orientation::Rotations(_) => "ROTATIONS",
    };
    let (tables, basis) =
        field.tabulation().map(|sum| basis(form, field, name, sum, stages, factors)).unwrap_or_default();
    let (first_real, entries) = (form.first_slot_real(id), 0..field.num_entries());
    let e_vector = EVectorLayout { form, threads: config.threads };
    let is_relative = precision == Precision::F32 && is_taken_from_first_node(field);
    let has_values = field.evaluations()[0].0 == Evaluation::Interp;
    let read_point = match is_relative && has_values {
        true => format!(
            "  INLINE void ReadPoint(Element &elem, const Point &point, Scalar *reads) {{
    {:?}Field::ReadPoint(elem, point, reads);
    AddFirstNode(lvec, elem, point, reads);
  }}\n",
            stages.method
        ),
        false => String::new(),
    };
    format!(
        "{tables}struct Description_{name} {{
  using Entry = {entry};
  using Real = {constness}Entry;
  static constexpr bool IS_RELATIVE = {is_relative}, SUMS_SHARED_LINES = {sums_shared_lines};
  static constexpr bool IS_INPUT = {is_input}, IS_STORE = {is_store}, IS_WRITTEN = {is_written}, RESIDENT = {is_resident}, LOCATES_EARLY = {is_early};
  static constexpr Addressing ADDRESSING = Addressing::{addressing};
  static constexpr Orientation ORIENTATION = Orientation::{orientation};
  static constexpr int NUM_COMP = {num_comp}, ELEM_SIZE = {elem_size}, NODE_STRIDE = {node_stride}, FIRST_UNKNOWN = {first_unknown};
  static constexpr int NUM_ENTRIES = {num_entries}, GROUP = {group}, SHARED_AT = {shared_at}, NUM_RUNS = {runs}, NUM_PARTS = {parts};
  static constexpr int E_VECTOR_AT = {e_vector_at}, E_VECTOR_SLOTS = {e_vector_slots};
  INLINE static constexpr int RealOf(int comp, int entry) {{
    constexpr int FIRST[] = {{{firsts}}}, STEP[] = {{{steps}}};
    return FIRST[entry] + comp * STEP[entry];
  }}
{basis}}};

struct Field_{name} : {method:?}Field<Description_{name}> {{
  INLINE Field_{name}(Element &elem, const Binding<{constness}{entry}> &binding) : {method:?}Field(elem, binding) {{}}
{named_stages}{read_point}}};

",
        constness = if field.role.is_written() { "" } else { "const " },
        entry = if field.role == Role::Geometry { "double" } else { "Scalar" },
        sums_shared_lines = config.lines.are_summed_if_shared && field.role == Role::Output,
        is_input = field.role == Role::Input,
        is_store = field.role == Role::Store,
        is_written = field.role.is_written(),
        parts = field.tabulation().map_or(1, Tabulation::num_parts),
        is_resident = stages.is_resident,
        is_early = field.role == Role::Output && config.scatter.has_pairs() && form.has_input(),
        num_comp = field.num_comp,
        elem_size = field.elem_size(),
        first_unknown = form.first_unknown(id),
        num_entries = field.num_entries(),
        group = stages.group,
        shared_at = stages.shared_at,
        e_vector_at = e_vector.start(id),
        e_vector_slots = e_vector.slots(field),
        firsts = listed(entries.clone().map(|entry| first_real + field.real_of(0, entry))),
        steps = listed(entries.map(|entry| field.real_of(1, entry) - field.real_of(0, entry))),
        method = stages.method,
        named_stages = named_stages(field),
    )
}

/// Whether the field is coordinates whose shape functions sum to one, so that any origin gives the same derivatives.
fn is_taken_from_first_node(field: &Field) -> bool {
    field.role == Role::Geometry && field.basis.as_ref().is_some_and(|used| used.basis.nodes().is_some())
}

/// What `method` needs to know of a basis: definitions, and members of the field's description.
fn basis(
    form: &Form,
    field: &Field,
    name: &str,
    tabulation: &Tabulation,
    stages: FieldStages,
    factors: &mut Factors,
) -> (String, String) {
    let value_entries = |has_gradient: bool| {
        let count = tabulation.num_entries - if has_gradient { form.dim() } else { 0 };
        format!("  static constexpr int VALUE_ENTRIES = {count};\n")
    };
    let members = match (stages.method, tabulation.as_value_and_gradient(), form.line_rule()) {
        (Method::Direct | Method::Dense | Method::Tiled, ..) => String::new(),
        (Method::Affine, ..) => return affine(name, tabulation, method::value_entries(field)),
        (Method::SingleThread, ..) => {
            let reader = format!(
                "  INLINE static Scalar Table(int entry, int q, int node) {{ return TABLE_{name}[(entry * NUM_POINTS + q) * ELEM_SIZE + node]; }}\n"
            );
            return (table(&format!("Scalar TABLE_{name}"), &tabulation.dense(), tabulation.num_nodes), reader);
        }
        (Method::Trace, ..) => trace::emit(&Layers::new(tabulation).expect("it has layers"), stages, factors),
        (Method::VertexTrace, ..) => value_entries(tabulation.num_entries >= form.dim()),
        (Method::Vertex, Some(sum), _) => {
            value_entries(sum.has_gradient) + &format!("  static constexpr bool IS_AFFINE = {};\n", field.is_affine())
        }
        (Method::Collocated, Some(sum), Some(line)) => {
            let values =
                Term { first_node: 0, entry: 0, facet: 0, sign: 1, factors: sum.values.into_iter().cloned().collect() };
            let on_points = Polynomials { nodes: line.points[..].into(), derivative: 1 };
            let derivative = factors.name(&Factor::of_polynomials(on_points, &line.points));
            value_entries(true)
                + &factors.blocks(&[vec![&values]])
                + &format!("  using PointDerivative = {derivative};\n")
        }
        (Method::Vertex | Method::Collocated, ..) => {
            unreachable!("these are chosen for values and gradients on a rule")
        }
        (Method::Blockwise, ..) => {
            let together = stages.blocks_go_together;
            factors.blocks(&tabulation.blocks())
                + &format!("  static constexpr bool BLOCKS_GO_TOGETHER = {together};\n")
        }
        (Method::Tensor | Method::AtPoints | Method::PrivateSums, ..) => factors.blocks(&tabulation.blocks()),
    };
    (String::new(), members)
}

/// For `affine.hip`: the values at all points, and then the derivatives at the first.
fn affine(name: &str, tabulation: &Tabulation, value_entries: usize) -> (String, String) {
    let (dense, nodes) = (tabulation.dense(), tabulation.num_nodes);
    let (values, derivatives) = dense.split_at(value_entries * tabulation.num_points * nodes);
    let mut numbers = values.to_vec();
    derivatives.chunks(tabulation.num_points * nodes).for_each(|entry| numbers.extend(&entry[..nodes]));
    let members = format!(
        "  static constexpr int VALUE_ENTRIES = {value_entries};
  INLINE static Scalar Value(int q, int node) {{ return TABLE_{name}[q * ELEM_SIZE + node]; }}
  INLINE static Scalar Derivative(int k, int node) {{ return Value(VALUE_ENTRIES * NUM_POINTS + k, node); }}
"
    );
    (table(&format!("Scalar TABLE_{name}"), &numbers, nodes), members)
}

/// The kernel calls each evaluation by its name, and the templates know it only as a range of entries.
fn named_stages(field: &Field) -> String {
    let Some(basis) = &field.basis else {
        return String::new();
    };
    let no_values = [(Evaluation::Interp, 0..0)];
    let missing = no_values.iter().filter(|_| basis.evaluations[0].0 != Evaluation::Interp);
    let (is_written, method) = if field.role.is_written() { (true, "Integrate") } else { (false, "Evaluate") };
    let stage = |(evaluation, entries): &(Evaluation, std::ops::Range<usize>)| {
        let (name, first, end) = (stage_name(*evaluation, is_written), entries.start, entries.end);
        format!("  INLINE void {name}(Element &elem, int group) {{ {method}<{first}, {end}>(elem, group); }}\n")
    };
    missing.chain(&basis.evaluations).map(stage).collect()
}
