//! The ways in which threads can share one element.

use ceed_dsl_codegen::signature::Role;

use super::layers::Layers;
use super::tiling::Tiling;
use crate::backend::gpu::{Limits, Vendor};
use crate::backend::vector::{is_batched_on_gpu, line_length};
use crate::element::Term;
use crate::engine::recipe::Recipe;
use crate::form::{Field, Form, Sampling};

/// The threads of one element.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ElementThreads {
    pub parallelism: Parallelism,
    pub count: usize,
    /// How many of them take points.
    pub at_points: usize,
    /// How many points of a rule each of those takes.
    pub line: usize,
    /// The longest line of nodes or points on a tensor rule.
    pub extent: usize,
    /// Whether neighbouring threads take neighbouring elements, and not parts of the same one.
    pub interleaves_elements: bool,
}

/// How the work of one element is divided.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parallelism {
    /// Each thread has some of the nodes and some of the points. This takes any element.
    Cooperative,
    /// One thread has them all, and needs no barrier. This is for small elements.
    SingleThread,
    /// Each thread has some arbitrary points, and sums of its own for all the nodes of a small element.
    PrivateSums,
    /// On the facets of a quadrilateral or a hexahedron, each thread has one point of every facet.
    ByFacet,
    /// Four threads have every fourth node and point, and the matrix units multiply by the tables of several elements at once.
    Tiled(Tiling),
}

const MAX_THREADS: usize = 256;
/// The unknowns up to which one thread beats lines of a tensor basis, and the most that it holds.
const EASY_UNKNOWNS_FOR_ONE: usize = 48;
const MAX_UNKNOWNS_FOR_ONE: usize = 100;
/// AMD's compiler spills with as many as NVIDIA's finds easy.
const EASY_UNKNOWNS_FOR_ONE_ON_AMD: usize = 16;
/// The products with dense tables up to which one thread's unrolled code compiles quickly, and does not spill.
const EASY_PRODUCTS_FOR_ONE: usize = 4096;
const MAX_PRIVATE_SUMS: usize = 36;

impl ElementThreads {
    /// Those that can take the form, with the one that is usually fastest first.
    pub fn all(recipe: Recipe, limits: Limits) -> Vec<Self> {
        let form = recipe.form;
        let cooperative = Self::cooperative(form);
        let unknowns = |keep: fn(&Field) -> bool| -> usize {
            let with_basis = form.fields.iter().filter(|field| field.basis.is_some() && keep(field));
            with_basis.map(Field::num_unknowns).sum()
        };
        let Some(points) = form.points_per_elem() else {
            let private =
                |count| Self { parallelism: Parallelism::PrivateSums, count, at_points: count, ..cooperative };
            let counts: &[usize] = match (unknowns(|field| field.role.is_written()), form.dim()) {
                (..=MAX_PRIVATE_SUMS, 3) => &[4, 8, 16],
                (..=MAX_PRIVATE_SUMS, _) => &[4, 2, 8],
                _ => &[],
            };
            return counts.iter().copied().map(private).chain([cooperative]).collect();
        };
        let first = Self::by_facet(form).unwrap_or(cooperative);
        let mut all = vec![first];
        if (2..=64).contains(&first.count) {
            all.push(Self { interleaves_elements: !first.interleaves_elements, ..first });
        }
        let held = unknowns(|_| true);
        // Even alone, a cooperative thread would read a dense table from memory.
        let is_dense = form.fields.iter().filter_map(Field::tabulation).any(|table| !table.is_sum_factorised);
        if is_batched_on_gpu(points) && (cooperative.count > 1 || is_dense) && held <= MAX_UNKNOWNS_FOR_ONE {
            let parallelism = Parallelism::SingleThread;
            let single =
                Self { parallelism, count: 1, at_points: 1, line: points, extent: 1, interleaves_elements: true };
            let easy = match limits.vendor {
                Vendor::Amd => EASY_UNKNOWNS_FOR_ONE_ON_AMD,
                Vendor::Nvidia => EASY_UNKNOWNS_FOR_ONE,
            };
            let is_factorised = form.line_rule().is_some() || first.parallelism == Parallelism::ByFacet;
            let solution = form.fields.iter().filter(|field| field.role != Role::Geometry && field.basis.is_some());
            let products: usize = solution.map(|field| points * field.num_entries() * field.num_unknowns()).sum();
            let is_easy = if is_factorised { held <= easy } else { products <= EASY_PRODUCTS_FOR_ONE };
            all.insert(usize::from(!is_easy), single);
        }
        let tiled = |tiling| Self {
            parallelism: Parallelism::Tiled(tiling),
            count: 4,
            at_points: 4,
            line: points.div_ceil(4),
            extent: 1,
            interleaves_elements: false,
        };
        all.extend(Tiling::all(recipe, limits).into_iter().map(tiled));
        let is_easy_alone = all[0].parallelism == Parallelism::SingleThread;
        let is_default = |tiling: Tiling| tiling.is_default(recipe, limits, is_easy_alone);
        if let Some(place) = all.iter().position(|threads| threads.tiling().is_some_and(is_default)) {
            all[..=place].rotate_right(1);
        }
        all
    }

    pub fn tiling(self) -> Option<Tiling> {
        match self.parallelism {
            Parallelism::Tiled(tiling) => Some(tiling),
            _ => None,
        }
    }

    /// The elements in which each thread has a share.
    pub fn elems_per_thread(self) -> usize {
        self.tiling().map_or(1, |tiling| tiling.elems_per_thread)
    }

    /// The threads of a block of `elems` elements.
    pub fn in_block(self, elems: usize) -> usize {
        self.count * elems / self.elems_per_thread()
    }

    fn by_facet(form: &Form) -> Option<Self> {
        let (facets, dim) = (form.facets()?, form.dim());
        let line = facets.own.rule.as_ref()?.line()?.points.len();
        let is_in_order = facets.num_facets() == 2 * dim
            && (0..2 * dim).all(|facet| facets.own.direction_and_side(facet) == Some((facet / 2, facet % 2)))
            && facets.outer.as_ref().is_none_or(|outer| outer.direction_and_side(0) == Some((dim - 1, 0)));
        let traces = || form.fields.iter().filter_map(Field::tabulation);
        let extent = traces().flat_map(|trace| &trace.terms).flat_map(Term::extents).fold(line, usize::max);
        let lines = |extent: usize| extent.pow(dim as u32 - 1);
        (is_in_order && traces().all(|trace| Layers::new(trace).is_some())).then(|| Self {
            parallelism: Parallelism::ByFacet,
            count: lines(extent),
            at_points: lines(line),
            line: 2 * dim,
            extent,
            interleaves_elements: false,
        })
    }

    pub fn cooperative(form: &Form) -> Self {
        let factorised = form.fields.iter().filter_map(Field::tabulation).filter(|sum| sum.is_sum_factorised);
        let blocks = factorised.flat_map(|tabulation| &tabulation.terms).map(Term::extents);
        let interleaves_elements = form.points_per_elem().is_some_and(is_batched_on_gpu);
        let threads = |count, at_points, line, extent| Self {
            parallelism: Parallelism::Cooperative,
            count,
            at_points,
            line,
            extent,
            interleaves_elements,
        };
        if let Sampling::Points(points) = &form.sampling {
            // On the way back, the threads share out the nodes of a dense basis. Its points' records are long.
            let dense = form.fields.iter().filter_map(Field::tabulation).filter(|sum| !sum.is_sum_factorised);
            if let Some(nodes) = dense.map(|sum| sum.num_nodes).max() {
                return threads(nodes.div_ceil(8).next_power_of_two().max(8), 8, 1, 1);
            }
            // On the way back, each x-line of nodes has a thread.
            let at_points = [4, 16, 32][points.dim() - 1];
            return threads(blocks.map(|[_, y, z]| y * z).fold(at_points, usize::max), at_points, 1, 1);
        }
        if let Some(line) = form.line_rule().map(|line| line.points.len()) {
            let extent = blocks.flatten().fold(line, usize::max);
            let lines = |extent: usize| extent.pow(form.dim() as u32 - 1);
            return threads(lines(extent), lines(line), line, extent);
        }
        let points = form.points_per_elem().unwrap_or(1);
        let line = match interleaves_elements {
            true => points.div_ceil(8),
            false => line_length(points).min(16).max(points.div_ceil(MAX_THREADS)),
        };
        let at_points = points.div_ceil(line);
        // Few points must not leave a thread with more nodes than its registers hold.
        let most_nodes = form.fields.iter().map(Field::elem_size).max().unwrap_or(1);
        threads(at_points.max(most_nodes.div_ceil(32)).min(MAX_THREADS), at_points, line, 1)
    }
}
