//! A field's layers as the types of `trace.hip`.

use super::factors::Factors;
use super::table::listed;
use crate::element::Term;
use crate::engine::gpu::facet_memory::{num_end_layers, num_shared_layers};
use crate::engine::gpu::layers::{Across, Along, Layers};
use crate::engine::gpu::shared_memory::FieldStages;

/// Members of the field's description.
pub(super) fn emit(layers: &Layers, stages: FieldStages, factors: &mut Factors) -> String {
    let names: Vec<_> = layers.factors.iter().map(|factor| factors.name(factor)).collect();
    let list = |items: Vec<String>| {
        format!("List<{}>", items.iter().map(|item| format!("\n      {item}")).collect::<Vec<_>>().join(","))
    };
    let across = |Across { direction, block, first_node, extents, ends }: &Across| {
        let ends = ends.iter().map(|&(facet, factor, layer)| format!("End<{facet}, {}, {layer}>", names[factor]));
        format!("Across<{direction}, {block}, {first_node}, {}, {}>", listed(extents), listed(ends))
    };
    let along = |Along { layer, num_lines, targets }: &Along| {
        let targets = targets.iter().map(|&(factor, layer)| format!("Target<{}, {layer}>", names[factor]));
        format!("Along<{layer}, {num_lines}, {}>", listed(targets))
    };
    let [first, second] = layers.axes.each_ref().map(|axis| list(axis.iter().map(along).collect()));
    let of_facet = |terms: &[(Term, usize)]| {
        listed(
            terms
                .iter()
                .map(|(term, layer)| format!("FacetTerm<{}, {layer}, {}, {}>", term.facet, term.entry, term.sign)),
        )
    };
    format!(
        "  static constexpr int NUM_BLOCKS = {blocks}, NUM_LAYERS = {count}, NUM_SHARED_LAYERS = {shared}, NUM_END_LAYERS = {ends};
  static constexpr bool AXES_ARE_INDEPENDENT = {independent};
  using Lines = {lines};
  using FirstAxis = {first};
  using SecondAxis = {second};
  using Terms = {terms};
",
        blocks = layers.num_blocks,
        count = layers.count,
        shared = num_shared_layers(layers, stages),
        ends = num_end_layers(layers, stages),
        independent = layers.axes_are_independent(),
        lines = list(layers.lines.iter().map(across).collect()),
        terms = list(layers.terms.chunk_by(|a, b| a.0.facet == b.0.facet).map(of_facet).collect()),
    )
}
