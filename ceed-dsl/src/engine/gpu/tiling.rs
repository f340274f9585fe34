//! The ways of running dense tables on a card's matrix units, and which of them is the default.

use ceed_dsl_codegen::signature::Role;

use super::method::Method;
use crate::Precision;
use crate::backend::gpu::{Limits, MatrixUnits, Vendor};
use crate::engine::recipe::Recipe;
use crate::form::{Field, Form, Sampling};

/// How the warps go through the tables. Each element has four threads.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tiling {
    pub units: MatrixUnits,
    /// With two, each number of a table is loaded half as often, and a thread holds twice as much.
    pub elems_per_thread: usize,
    /// Whether a block's warps meet before each tile, so that all but one find its table in the first-level cache.
    pub keeps_step: bool,
}

/// Below this, most of each product would be padding.
const LEAST_NODES: usize = 6;
/// From here on the units beat a single thread that holds its whole element.
const LEAST_NODES_TO_GAIN: usize = 16;
/// What a thread may hold if it is to have a share in two elements by default.
const MAX_BYTES_OF_TWO: usize = 800;
/// With more, a thread would spill most of what it adds to.
const MAX_HELD_BYTES: usize = 1000;
/// The sums of `mfma` have registers of their own.
const MAX_HELD_BYTES_WITH_MFMA: usize = 1400;

impl Tiling {
    /// Whether an operator that was not tuned takes this way, where a single thread may or may not find its element easy.
    /// It is asked of each way of [`all`](Self::all) in turn, and is a fit to what was fastest on an H200.
    pub fn is_default(
        self,
        Recipe { device, form, pointwise, .. }: Recipe,
        limits: Limits,
        is_easy_alone: bool,
    ) -> bool {
        let tables = || form.fields.iter().filter(|field| field.role != Role::Geometry).filter_map(Field::tabulation);
        let is_large = self.units != MatrixUnits::Plain && tables().any(|table| table.num_nodes >= LEAST_NODES_TO_GAIN);
        let gains = (is_large || !is_easy_alone) && tables().all(|table| !table.is_sum_factorised);
        let has_room = self.elems_per_thread == 1
            || self.held_reals(form) * device.precision().bytes() <= MAX_BYTES_OF_TWO && !pointwise.differentiates();
        // NVIDIA's warps lose more by waiting for each other than they gain in the cache.
        device.options().prefers_tiles || gains && has_room && !(self.keeps_step && limits.vendor == Vendor::Nvidia)
    }

    /// The ways that are worth timing, with the likeliest first.
    pub fn all(Recipe { device, form, .. }: Recipe, limits: Limits) -> Vec<Self> {
        let is_large = |field: &Field| {
            field.tabulation().is_some_and(|table| !table.is_sum_factorised && table.num_nodes >= LEAST_NODES)
        };
        if !matches!(form.sampling, Sampling::Rule(_)) || !form.fields.iter().any(is_large) {
            return Vec::new();
        }
        let real_bytes = device.precision().bytes();
        let units = if device.precision() == Precision::F64 { limits.matrix_units } else { MatrixUnits::Plain };
        let tables = form.fields.iter().filter(|field| is_large(field));
        let table_len: usize = tables.map(|field| field.num_entries() * field.elem_size()).sum();
        // The first-level cache is about as large as the shared memory, and holds the vectors too.
        let table_bytes = table_len * form.points_per_elem().unwrap_or(0) * real_bytes;
        let steps: &[bool] =
            if table_bytes > limits.shared_bytes_per_multiprocessor / 2 { &[true, false] } else { &[false] };
        let with_elems =
            |elems_per_thread| steps.iter().map(move |&keeps_step| Self { units, elems_per_thread, keeps_step });
        let most = if units == MatrixUnits::Mfma { MAX_HELD_BYTES_WITH_MFMA } else { MAX_HELD_BYTES };
        [2, 1].into_iter().flat_map(with_elems).filter(|tiling| tiling.held_reals(form) * real_bytes <= most).collect()
    }

    /// The elements that one group of lanes takes, of which a block must have a multiple.
    pub fn elems_together(self) -> usize {
        super::units::lanes(self.units) / 4 * self.elems_per_thread
    }

    /// The reals that a thread holds while it goes through its points.
    pub fn held_reals(self, form: &Form) -> usize {
        let results = super::units::lanes(self.units) / 16;
        let held = |field: &Field| match Method::in_tiles(field) {
            Method::Direct => 0,
            Method::Affine => field.num_unknowns(),
            _ if field.role.is_written() => field.num_comp * field.elem_size().div_ceil(4).next_multiple_of(results),
            _ => field.num_comp * field.elem_size().div_ceil(4) + results * field.num_reals(),
        };
        self.elems_per_thread * form.fields.iter().map(held).sum::<usize>()
    }
}
