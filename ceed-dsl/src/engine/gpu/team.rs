//! The ways in which threads can share one element.

use crate::backend::gpu::Vendor;
use crate::backend::vector::{is_batched_on_gpu, line_length};
use crate::form::{Field, Form, Sampling};

/// The threads of one element.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Team {
    pub work: Work,
    pub size: usize,
    /// How many of them take points.
    pub at_points: usize,
    /// How many points of a rule each of those takes.
    pub line: usize,
    /// The longest line of nodes or points on a tensor rule.
    pub extent: usize,
    /// Whether neighbouring threads take neighbouring elements, and not parts of the same one.
    pub is_across: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    /// Each thread has some of the nodes and some of the points.
    Shared,
    /// One thread has them all.
    Solo,
    /// At arbitrary points, each thread sums for all the nodes.
    Summing,
}

const MAX_TEAM: usize = 256;
/// The unknowns up to which one thread beats lines of a tensor basis, and the most that it holds.
const EASY_SOLO_UNKNOWNS: usize = 48;
const MAX_SOLO_UNKNOWNS: usize = 100;
/// AMD's compiler spills with as many as NVIDIA's finds easy.
const EASY_SOLO_UNKNOWNS_ON_AMD: usize = 16;
const MAX_SUMMED_UNKNOWNS: usize = 36;

impl Team {
    /// The teams that can take `form`, with the one that is usually fastest first.
    pub fn all(form: &Form, vendor: Vendor) -> Vec<Self> {
        let shared = Self::shared(form);
        let unknowns = |keep: fn(&Field) -> bool| -> usize {
            let with_basis = form.fields.iter().filter(|field| field.shapes.is_some() && keep(field));
            with_basis.map(Field::num_unknowns).sum()
        };
        let Some(points) = form.points_per_elem() else {
            let summing = |size| Self { work: Work::Summing, size, at_points: size, ..shared };
            let sizes: &[usize] = match (unknowns(|field| field.role.is_written()), form.dim()) {
                (..=MAX_SUMMED_UNKNOWNS, 3) => &[4, 8, 16],
                (..=MAX_SUMMED_UNKNOWNS, _) => &[4, 2, 8],
                _ => &[],
            };
            return sizes.iter().copied().map(summing).chain([shared]).collect();
        };
        let mut teams = vec![shared];
        if (2..=64).contains(&shared.size) {
            teams.push(Self { is_across: !shared.is_across, ..shared });
        }
        let held = unknowns(|_| true);
        if is_batched_on_gpu(points) && shared.size > 1 && held <= MAX_SOLO_UNKNOWNS {
            let solo = Self { work: Work::Solo, size: 1, at_points: 1, line: points, extent: 1, is_across: true };
            let easy = match vendor {
                Vendor::Amd => EASY_SOLO_UNKNOWNS_ON_AMD,
                Vendor::Nvidia => EASY_SOLO_UNKNOWNS,
            };
            teams.insert(usize::from(held > easy && form.line_rule().is_some()), solo);
        }
        teams
    }

    fn shared(form: &Form) -> Self {
        let nodes = |field: &Field| Some(field.shapes.as_ref()?.tensor()?.p);
        let most_nodes = form.fields.iter().filter_map(nodes).max().unwrap_or(1);
        let lines = |extent: usize| extent.pow(form.dim().saturating_sub(1) as u32);
        let is_across = form.points_per_elem().is_some_and(is_batched_on_gpu);
        let team =
            |size, at_points, line, extent| Self { work: Work::Shared, size, at_points, line, extent, is_across };
        if let Sampling::Points(points) = &form.sampling {
            let at_points = [4, 16, 32][points.dim() - 1];
            return team(at_points.max(lines(most_nodes)), at_points, 1, 1);
        }
        if let Some(line) = form.line_rule().map(|line| line.points.len()) {
            let extent = line.max(most_nodes);
            return team(lines(extent), lines(line), line, extent);
        }
        let points = form.points_per_elem().unwrap_or(1);
        let line = match is_across {
            true => points.div_ceil(8),
            false => line_length(points).min(16).max(points.div_ceil(MAX_TEAM)),
        };
        let at_points = points.div_ceil(line);
        // Few points must not leave a thread with more nodes than its registers hold.
        let most_nodes = form.fields.iter().map(Field::elem_size).max().unwrap_or(1);
        team(at_points.max(most_nodes.div_ceil(32)).min(MAX_TEAM), at_points, line, 1)
    }
}
