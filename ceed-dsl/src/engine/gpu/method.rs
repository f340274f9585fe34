//! Chooses how a field goes between its nodes and the points, from the properties of its factors.

use std::sync::Arc;

use ceed_dsl_codegen::kernel::templates;
use ceed_dsl_codegen::signature::Evaluation;

use super::threads::{ElementThreads, Parallelism};
use crate::element::Factor;
use crate::form::{Field, Form, Sampling};

/// Each is a template in `codegen/templates/stages/fields/`, whose struct has this name and `Field`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Method {
    /// The field has no basis.
    Direct,
    /// Any sum-factorised basis, term by term.
    Tensor,
    /// A sum-factorised basis of several blocks, whose terms share their contractions.
    Blockwise,
    /// Values and gradients, if the rule has enough points to differentiate on them.
    Collocated,
    /// Values and gradients that are read, if the nodes are the vertices.
    Vertex,
    /// A sum-factorised basis on the facets of a tensor cell, or of its neighbours.
    Trace,
    /// Values and gradients that are read there, if the nodes are the vertices.
    VertexTrace,
    /// Any basis, multiplied out into tables in memory.
    Dense,
    /// Any basis, multiplied out into a table for the matrix units.
    Tiled,
    /// Coordinates whose Jacobian is constant in each element.
    Affine,
    /// Any basis, multiplied out into the code of the element's one thread.
    SingleThread,
    /// Any product of polynomials, at arbitrary points.
    AtPoints,
    /// The same where it is small and written.
    PrivateSums,
}

/// More components than this at once would spill a thread's lines from its registers.
pub(super) const MAX_GROUP: usize = 4;

impl Method {
    pub fn fastest(form: &Form, field: &Field, threads: ElementThreads) -> Self {
        let Some(tabulation) = field.tabulation() else {
            return Self::Direct;
        };
        let is_written = field.role.is_written();
        match (threads.parallelism, &form.sampling) {
            (Parallelism::Tiled(_), _) => return Self::in_tiles(field),
            (Parallelism::SingleThread, _) if is_affine(field) => return Self::Affine,
            (Parallelism::SingleThread, _) => return Self::SingleThread,
            (Parallelism::PrivateSums, _) if is_written => return Self::PrivateSums,
            (Parallelism::ByFacet, _) => {
                let one = tabulation.of_one_neighbour().unwrap_or_else(|| tabulation.on_first_facet());
                let is_multilinear =
                    one.as_value_and_gradient().is_some_and(|sum| is_read_from_vertices(field, &sum.values));
                return if is_multilinear { Self::VertexTrace } else { Self::Trace };
            }
            (_, Sampling::Points(_)) => return Self::AtPoints,
            // Along a line of a tensor rule, the vertices are cheaper to share than to gather for each thread.
            _ if is_affine(field) && (form.line_rule().is_none() || form.dim() == 1) => return Self::Affine,
            (_, Sampling::Facets(_)) => return Self::Dense,
            _ if !tabulation.is_sum_factorised => return Self::Dense,
            _ => {}
        }
        let Some(sum) = tabulation.as_value_and_gradient() else {
            return if form.dim() > 1 && tabulation.blocks().len() > 1 { Self::Blockwise } else { Self::Tensor };
        };
        let points_suffice = sum.values.iter().all(|factor| factor.num_points >= factor.num_nodes);
        if is_read_from_vertices(field, &sum.values) {
            Self::Vertex
        } else if points_suffice && sum.has_gradient {
            Self::Collocated
        } else {
            Self::Tensor
        }
    }

    pub fn in_tiles(field: &Field) -> Self {
        match field.basis {
            None => Self::Direct,
            Some(_) if is_affine(field) => Self::Affine,
            Some(_) => Self::Tiled,
        }
    }

    /// The templates that it needs, its own last.
    pub fn templates(self) -> &'static [&'static str] {
        use templates::{LINES, POLYNOMIALS, TERMS};
        match self {
            Self::Direct => &[templates::DIRECT_FIELD],
            Self::Tensor => &[TERMS, LINES, templates::TENSOR_FIELD],
            Self::Blockwise => &[TERMS, LINES, templates::BLOCKWISE_FIELD],
            Self::Collocated => &[TERMS, LINES, templates::COLLOCATED_FIELD],
            Self::Vertex => &[templates::VERTEX_FIELD],
            Self::Trace => &[TERMS, LINES, templates::TRACE_FIELD],
            Self::VertexTrace => &[templates::VERTEX_TRACE_FIELD],
            Self::Dense => &[templates::DENSE_FIELD],
            Self::Tiled => &[templates::TILED_FIELD],
            Self::Affine => &[templates::AFFINE_FIELD],
            Self::SingleThread => &[templates::SINGLE_THREAD_FIELD],
            Self::AtPoints => &[TERMS, POLYNOMIALS, templates::AT_POINTS_FIELD],
            Self::PrivateSums => &[TERMS, POLYNOMIALS, templates::PRIVATE_SUMS_FIELD],
        }
    }
}

fn is_affine(field: &Field) -> bool {
    field.is_affine() && field.num_entries() > value_entries(field)
}

/// The entries of a scalar basis that are values: one or none.
pub(super) fn value_entries(field: &Field) -> usize {
    usize::from(field.evaluations()[0].0 == Evaluation::Interp)
}

/// For a field whose `values` are a product of these polynomials.
fn is_read_from_vertices(field: &Field, values: &[&Arc<Factor>]) -> bool {
    let nodes_are_vertices = values.iter().all(|factor| *factor.polynomials[0].nodes == [-1.0, 1.0]);
    nodes_are_vertices && !field.role.is_written() && field.num_comp <= MAX_GROUP
}
