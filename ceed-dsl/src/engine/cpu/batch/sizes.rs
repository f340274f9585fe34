//! How much goes through the steps at a time: enough to pay for the calls, and little enough for the first-level cache.

use ceed_dsl_codegen::signature::Role;

use crate::engine::cpu::contraction::LINES_AT_ONCE;
use crate::engine::cpu::frame::maps_only_gradients;
use crate::engine::cpu::steps::{Chunks, Gradient};
use crate::engine::cpu::trilinear::Grid;
use crate::form::{Assembly, Field, Form, Pointwise, Source};

/// The most that several planes of a hexahedron may take at their points, and be one chunk.
const CHUNK_BYTES: usize = 32 << 10;
/// The same for all its planes, where one would have too few points to pay for its calls.
const SMALL_WHOLE_ELEMENT_BYTES: usize = 64 << 10;
/// The same in an operator without a geometry.
const UNMAPPED_ELEMENT_BYTES: usize = 84 << 10;
/// The same where even a plane takes more than [`LARGE_PLANE_BYTES`], and would leave the first-level cache too.
const LARGE_UNMAPPED_ELEMENT_BYTES: usize = 272 << 10;
const LARGE_PLANE_BYTES: usize = 26 << 10;
/// The most that the batches of a group take together.
const GROUP_BYTES: usize = 48 << 10;
/// The same for batches that share the loads of a dense table, which pays even from the second-level cache.
const DENSE_GROUP_BYTES: usize = 192 << 10;
const MAX_BATCHES: usize = 12;

pub(super) struct Sizes {
    pub chunks: Chunks,
    /// Those in a group.
    pub batches: usize,
    pub jacobian: Gradient,
}

impl Sizes {
    pub fn new(form: &Form, pointwise: &Pointwise, lanes: usize) -> Self {
        if let Some(facets) = form.facets() {
            let chunks = Chunks { count: facets.num_facets(), points: facets.own.points_per_facet() };
            return Self { chunks, batches: 1, jacobian: Gradient::AtPoints };
        }
        let (points, jacobian) = (form.points_per_elem().unwrap_or(1), jacobian(form, pointwise));
        // A Jacobian has an inverse beside it, and other fields a copy in physical space.
        let copies = 1 + form.geometries().count();
        let of_field = |field: &Field| match (field.role, jacobian) {
            (Role::Geometry, Gradient::Constant) => copies * field.num_reals(),
            (Role::Geometry, Gradient::LeftToFrame) => points * field.num_reals(),
            _ => points * copies * field.num_reals(),
        };
        let register = lanes * size_of::<f64>();
        let at_points = form.fields.iter().map(of_field).sum::<usize>() * register;
        let planes = form.line_rule().filter(|_| form.dim() == 3).map_or(1, |line| line.points.len());
        // A geometry's passes over the points need the first-level cache more than the contractions do.
        let most = match (copies > 1, at_points / planes > LARGE_PLANE_BYTES) {
            (true, _) if planes < 5 => SMALL_WHOLE_ELEMENT_BYTES,
            (true, _) => CHUNK_BYTES,
            (false, false) => UNMAPPED_ELEMENT_BYTES,
            (false, true) => LARGE_UNMAPPED_ELEMENT_BYTES,
        };
        let fits = |count: &usize| planes.is_multiple_of(*count) && at_points / count <= CHUNK_BYTES;
        let count = if at_points > most && planes > 2 { (2..planes).find(fits).unwrap_or(planes) } else { 1 };

        let bytes = at_points + 2 * form.fields.iter().map(Field::num_unknowns).sum::<usize>() * register;
        let is_dense = |field: &Field| field.is_active() && field.tabulation().is_some_and(|it| !it.is_sum_factorised);
        let fitting = (GROUP_BYTES / bytes.max(1)).clamp(1, MAX_BATCHES);
        let batches = match form.fields.iter().any(is_dense) {
            _ if count > 1 || form.assembly != Assembly::None => 1,
            true if LINES_AT_ONCE * bytes <= DENSE_GROUP_BYTES => (fitting / LINES_AT_ONCE).max(1) * LINES_AT_ONCE,
            _ => fitting,
        };
        Self { chunks: Chunks { count, points: points / count }, batches, jacobian }
    }
}

/// A function that asks for the Jacobian, or for what comes of it, reads that at each point.
fn jacobian(form: &Form, pointwise: &Pointwise) -> Gradient {
    let ((_, geometry), physics) = match (form.geometries().next(), pointwise.physics()) {
        (Some(geometry), Some(physics)) if physics.frames.len() == 1 => (geometry, physics),
        _ => return Gradient::AtPoints,
    };
    let is_read = physics.arguments.iter().any(|argument| match argument.source {
        Source::Read { index, .. } => index == physics.frames[0].jacobian.0,
        Source::Normal | Source::Size => true,
        _ => false,
    });
    let is_trilinear = geometry.tabulation().is_some_and(|tabulation| Grid::of_chunks(tabulation, 1).is_some());
    if is_read || form.is_second_order() {
        Gradient::AtPoints
    } else if geometry.is_affine() {
        Gradient::Constant
    } else if is_trilinear && maps_only_gradients(physics, 0) {
        Gradient::LeftToFrame
    } else {
        Gradient::AtPoints
    }
}
