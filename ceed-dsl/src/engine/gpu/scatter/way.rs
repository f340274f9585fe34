//! Which way an operator sums into its output, and why.

use ceed_dsl_codegen::signature::Role;

use super::exclusive;
use super::pairs::Pairs;
use crate::backend::gpu::Limits;
use crate::engine::gpu::threads::{ElementThreads, Parallelism};
use crate::engine::recipe::Recipe;
use crate::form::Assembly;

/// How the results of the elements that share a node come together.
///
/// `zeroes_in_launch` means that the kernel has the code to [zero](super::zeroing) what it adds to. It
/// uses that code only for an output that is too large for the cache.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine::gpu) enum Scatter {
    /// No entry has two terms, as in a discontinuous space, so each is written [plainly](exclusive), on any device.
    Exclusive,
    /// Each element adds to the output atomically. This is the default, but the order of the terms, and so the
    /// last bits of a sum, can differ from run to run.
    Atomic { zeroes_in_launch: bool },
    /// For a deterministic device. Each element adds atomically to a place that gets no more than two terms,
    /// whose order cannot matter. A second launch sums each node's [pairs](super::pairs).
    Pairs { zeroes_in_launch: bool },
    /// For a deterministic device, where results do not go to nodes one for one: a strided, tridiagonal or
    /// rotated restriction, or a diagonal by columns. Each result is written to an [E-vector](super::e_vector), which a second
    /// launch sums in a fixed order. It takes the most memory and time.
    EVector,
}

impl Scatter {
    pub fn choose(recipe: Recipe, threads: ElementThreads, limits: Limits, flips_zeroing: bool) -> Self {
        let zeroes_in_launch = can_zero(recipe, limits) && gains_by_zeroing(recipe, threads) != flips_zeroing;
        let has_restriction = recipe.form.with_role(Role::Output).any(|(_, field)| field.restriction.is_some());
        let has_no_sums = recipe.form.assembles_matrices() && recipe.form.keeps_results_apart();
        if exclusive::has_one_term_each(recipe.form) {
            Self::Exclusive
        } else if Pairs::are_needed(recipe) {
            Self::Pairs { zeroes_in_launch }
        } else if recipe.device.is_deterministic() && has_restriction && !has_no_sums {
            Self::EVector
        } else {
            Self::Atomic { zeroes_in_launch }
        }
    }

    pub fn has_pairs(self) -> bool {
        matches!(self, Self::Pairs { .. })
    }

    pub fn zeroes_in_launch(self) -> bool {
        matches!(self, Self::Atomic { zeroes_in_launch: true } | Self::Pairs { zeroes_in_launch: true })
    }
}

fn can_zero(Recipe { device, form, .. }: Recipe, limits: Limits) -> bool {
    let outputs = || form.with_role(Role::Output);
    // A field with no basis is written before the kernel has waited for the zeros.
    let is_written_last = outputs().count() == 1 && outputs().all(|(_, field)| field.basis.is_some());
    limits.cache_bytes > 0 && !device.options().zeroes_separately && form.assembly == Assembly::None && is_written_last
}

/// A kernel that computes its coefficients has bandwidth to spare, and loses by the barrier, unless it is
/// light and has many pairs to write.
fn gains_by_zeroing(Recipe { device, form, pointwise, .. }: Recipe, threads: ElementThreads) -> bool {
    let is_light = form.points_per_elem().is_some() && !pointwise.differentiates();
    let has_components = form.with_role(Role::Output).any(|(_, field)| field.num_comp > 1);
    let has_many_pairs =
        threads.parallelism == Parallelism::SingleThread || !threads.interleaves_elements && has_components;
    form.only_streams() || device.is_deterministic() && is_light && has_many_pairs
}
