//! Turns a field's sum of terms into a list of contractions between blocks of a thread's arena.
//!
//! An element's points are visited in chunks, so that the numbers in flight stay in the first-level
//! cache: planes of a hexahedron, facets, or all points of anything smaller. Terms share the contractions
//! that they have in common. A written field runs the same list backwards.

mod traces;

use std::collections::HashSet;
use std::sync::Arc;

use super::contraction::{Lines, Matrix, Stream};
use crate::element::{Factor, Tabulation, Term};
use crate::facet_rule::FacetSampling;
use crate::form::Field;
use crate::simd::Arch;

/// Hands out the arena, in registers.
#[derive(Default)]
pub(super) struct Arena {
    pub len: usize,
}

impl Arena {
    pub fn reserve(&mut self, len: usize) -> usize {
        self.len += len;
        self.len - len
    }
}

#[derive(Clone, Copy)]
pub(super) struct Chunks {
    pub count: usize,
    pub points: usize,
}

/// Where one real of all points of a chunk lies in the arena.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub at: usize,
    pub stride: usize,
}

/// A three-dimensional array in the arena.
#[derive(Clone, Copy)]
struct Array {
    at: usize,
    /// How far it moves from one chunk to the next.
    advance: usize,
    strides: [usize; 3],
    /// The components use some of the same memory, one after another.
    comp: usize,
}

pub(super) struct Step {
    /// One for all chunks, or one for each.
    matrices: Arc<[Matrix]>,
    lines: Lines,
    from: Array,
    to: Array,
}

impl Step {
    /// # Safety
    /// `arena` must have `lanes` reals for each register that was reserved, and `lanes` be `arch`'s.
    #[inline]
    pub unsafe fn run(&self, arch: Arch, lanes: usize, arena: *mut f64, chunk: usize, stream: &mut Stream) {
        let matrix = self.matrices.get(chunk).unwrap_or(&self.matrices[0]);
        // SAFETY: `Steps::new` has checked that the step stays inside what was reserved.
        unsafe {
            let start = |array: &Array| arena.add((array.at + chunk * array.advance) * lanes);
            matrix.apply(arch, &self.lines, start(&self.from), start(&self.to), stream);
        }
    }

    pub fn num_lines(&self) -> usize {
        self.lines.inner * self.lines.outer
    }

    fn end(&self, chunks: usize) -> usize {
        let (matrix, lines) = (&self.matrices[0], &self.lines);
        let end = |array: &Array, strides: [usize; 3], along: usize| {
            let last =
                [along, lines.inner, lines.outer].into_iter().zip(strides).map(|(count, stride)| (count - 1) * stride);
            array.at + (chunks - 1) * array.advance + last.sum::<usize>() + 1
        };
        end(&self.from, lines.from, matrix.cols).max(end(&self.to, lines.to, matrix.rows))
    }
}

/// A restricted field's way between its nodes and the points.
pub(super) struct Steps {
    /// Where `[comp][node]` lies in the arena.
    pub nodal: usize,
    /// The nodes of one component there.
    pub num_nodes: usize,
    /// Whether each facet has nodes of its own, which take that place in turn.
    pub is_per_facet: bool,
    /// Whether a written field's steps only add to the nodes.
    pub nodes_start_at_zero: bool,
    /// Before the first chunk of a field that is read, or after the last of one that is written.
    pub whole: Vec<Step>,
    each_chunk: Vec<Step>,
    /// In its place, where the chunks are facets that differ in their steps.
    of_facets: Vec<Vec<Step>>,
}

impl Steps {
    /// `column` says where a component's entry lies, and must already be reserved.
    pub fn new(field: &Field, chunks: Chunks, arena: &mut Arena, column: impl Fn(usize, usize) -> Column) -> Self {
        let nodal = arena.reserve(field.num_unknowns());
        let factorised = field.tabulation().filter(|tabulation| tabulation.is_sum_factorised);
        // Contractions along a direction reach each node of their block once, and so can overwrite it.
        let reached = factorised.map_or(0, |sum| sum.blocks().iter().map(|terms| terms[0].num_nodes()).sum());
        let nodes_start_at_zero = reached < field.elem_size();
        let steps = Self::empty(nodal, field.elem_size(), false, nodes_start_at_zero);
        let mut builder = Builder { field, chunks, column: &column, steps };
        match (factorised, field.tabulation()) {
            (Some(tabulation), _) => builder.by_direction(tabulation, arena),
            (None, Some(tabulation)) => tabulation.terms.iter().for_each(|term| builder.by_table(term)),
            (None, None) => builder.without_basis(),
        }
        let steps = builder.finish();
        assert!(steps.whole.iter().all(|step| step.end(1) <= arena.len));
        assert!(steps.each_chunk.iter().all(|step| step.end(chunks.count) <= arena.len));
        steps
    }

    /// The same where the chunks are the `facets`. Any of them may be skipped.
    pub fn on_facets(
        field: &Field,
        facets: &FacetSampling,
        arena: &mut Arena,
        column: impl Fn(usize, usize) -> Column,
    ) -> Self {
        let chunks = Chunks { count: 1, points: facets.own.points_per_facet() };
        let is_per_facet =
            if field.basis.is_some() { field.is_outer } else { field.elem_size() == facets.num_points() };
        let num_nodes = field.elem_size() / if is_per_facet { facets.num_facets() } else { 1 };
        let nodal = arena.reserve(field.num_comp * num_nodes);
        let empty = || Self::empty(nodal, num_nodes, is_per_facet, true);
        let (trace, first_free) = (facets.outer.as_ref().filter(|_| field.is_outer).unwrap_or(&facets.own), arena.len);
        let of_facet = |facet: usize| {
            // All facets work in the same memory.
            let mut scratch = Arena { len: first_free };
            let mut builder = Builder { field, chunks, column: &column, steps: empty() };
            match field.tabulation() {
                Some(tabulation) => builder.on_facet(tabulation, trace, facet, &mut scratch),
                None => builder.straight(&[Matrix::identity(chunks.points)].into(), 0, 0, usize::from(is_per_facet), 0),
            }
            let steps = builder.finish().each_chunk;
            assert!(steps.iter().all(|step| step.end(1) <= scratch.len));
            arena.len = arena.len.max(scratch.len);
            steps
        };
        let mut of_facets: Vec<_> = (0..if is_per_facet { 1 } else { facets.num_facets() }).map(of_facet).collect();
        if is_per_facet { Self { each_chunk: of_facets.remove(0), ..empty() } } else { Self { of_facets, ..empty() } }
    }

    fn empty(nodal: usize, num_nodes: usize, is_per_facet: bool, nodes_start_at_zero: bool) -> Self {
        let (whole, each_chunk, of_facets) = Default::default();
        Self { nodal, num_nodes, is_per_facet, nodes_start_at_zero, whole, each_chunk, of_facets }
    }

    pub fn of_chunk(&self, chunk: usize) -> &[Step] {
        self.of_facets.get(chunk).unwrap_or(&self.each_chunk)
    }
}

struct Builder<'a> {
    field: &'a Field,
    chunks: Chunks,
    column: &'a dyn Fn(usize, usize) -> Column,
    steps: Steps,
}

/// One factor of a term, as it is applied.
#[derive(Clone, Copy, PartialEq)]
struct Contraction<'a> {
    direction: usize,
    factor: &'a Factor,
    sign: i8,
}

/// A block of nodes, after the first of a term's contractions.
type Partway<'a> = (usize, Vec<Contraction<'a>>);

impl Builder<'_> {
    /// The matrix of a table of points by nodes, or for a written field its transpose.
    fn matrix(&self, points: usize, nodes: usize, symmetry: Option<i8>, at: impl Fn(usize, usize) -> f64) -> Matrix {
        match self.field.role.is_written() {
            true => Matrix::new(nodes, points, symmetry, |node, point| at(point, node)),
            false => Matrix::new(points, nodes, symmetry, at),
        }
    }

    fn nodes(&self, comp: usize, first_node: usize, advance: usize, strides: [usize; 3]) -> Array {
        Array { at: self.steps.nodal + comp * self.steps.num_nodes + first_node, advance, strides, comp }
    }

    /// An entry at the points of a chunk, which are a grid with `line` of them in each direction.
    fn points(&self, comp: usize, entry: usize, line: usize) -> Array {
        let Column { at, stride } = (self.column)(comp, entry);
        Array { at, advance: 0, strides: [stride, stride * line, stride * line * line], comp }
    }

    /// A step between `nodes` and `points` along `direction`, where both have `extents` otherwise.
    fn step(
        &self,
        matrices: Arc<[Matrix]>,
        direction: usize,
        extents: [usize; 3],
        nodes: Array,
        points: Array,
    ) -> Step {
        let (from, to) = if self.field.role.is_written() { (points, nodes) } else { (nodes, points) };
        let axes = [[0, 1, 2], [1, 0, 2], [2, 0, 1]][direction];
        let lines = Lines {
            inner: extents[axes[1]],
            outer: extents[axes[2]],
            from: axes.map(|axis| from.strides[axis]),
            to: axes.map(|axis| to.strides[axis]),
            adds: false,
        };
        Step { matrices, lines, from, to }
    }

    /// One step for each component, straight between the nodes and an entry.
    fn straight(&mut self, matrices: &Arc<[Matrix]>, first_node: usize, entry: usize, stride: usize, advance: usize) {
        for comp in 0..self.field.num_comp {
            let (nodes, points) = (self.nodes(comp, first_node, advance, [stride, 0, 0]), self.points(comp, entry, 0));
            let step = self.step(matrices.clone(), 0, [1; 3], nodes, points);
            self.steps.each_chunk.push(step);
        }
    }

    fn without_basis(&mut self) {
        // All points may share an element's one value.
        let (stride, points) = (usize::from(self.field.elem_size() > 1), self.chunks.points);
        self.straight(&[Matrix::identity(points)].into(), 0, 0, stride, stride * points);
    }

    fn by_table(&mut self, term: &Term) {
        let (points, nodes) = (self.chunks.points, term.num_nodes());
        let of_chunk = |rows: &[f64]| self.matrix(points, nodes, None, |point, node| rows[point * nodes + node]);
        self.straight(&term.table().chunks(points * nodes).map(of_chunk).collect(), term.first_node, term.entry, 1, 0);
    }

    /// The slowest direction comes first. On a hexahedron it is contracted once for all chunks.
    fn by_direction(&mut self, tabulation: &Tabulation, arena: &mut Arena) {
        let (dim, q) = (tabulation.terms[0].factors.len(), tabulation.terms[0].factors[0].num_points);
        let planes = self.chunks.points / q.pow(dim.min(2) as u32);
        let mut matrices: Vec<(Contraction, Arc<[Matrix]>)> = Vec::new();
        // What lives only within a chunk uses the same memory for each component.
        let mut chunk_memory: Vec<(Partway, usize)> = Vec::new();
        for comp in 0..self.field.num_comp {
            let mut done: Vec<(Partway, Array)> = Vec::new();
            for term in &tabulation.terms {
                let [px, py, _] = term.extents();
                let path = contractions(term);
                let (mut array, mut extents) =
                    (self.nodes(comp, term.first_node, planes * px * py, [1, px, px * py]), [px, py, planes]);
                let (target, mut has_arrived) = (self.points(comp, term.entry, q), false);
                for (n, &contraction) in path.iter().enumerate() {
                    let (direction, partway) = (contraction.direction, (term.first_node, path[..=n].to_vec()));
                    extents[direction] = if direction == 2 { planes } else { q };
                    if let Some(&(_, shared)) = done.iter().find(|(known, _)| *known == partway) {
                        array = shared;
                        continue;
                    }
                    has_arrived = direction < 2 && n + 1 == path.len();
                    let next = if has_arrived {
                        target
                    } else if direction == 2 {
                        Array {
                            at: arena.reserve(q * px * py),
                            advance: planes * px * py,
                            strides: [1, px, px * py],
                            comp,
                        }
                    } else {
                        let at = found_or(&mut chunk_memory, partway.clone(), || arena.reserve(planes * q * px));
                        Array { at, advance: 0, strides: [1, px, px * q], comp }
                    };
                    let matrix = found_or(&mut matrices, contraction, || [self.matrix_of(contraction)].into());
                    let step = self.step(matrix, direction, extents, array, next);
                    if direction == 2 { &mut self.steps.whole } else { &mut self.steps.each_chunk }.push(step);
                    if !has_arrived {
                        done.push((partway, next));
                    }
                    array = next;
                }
                if !has_arrived {
                    let copy = self.step([Matrix::identity(q)].into(), 0, extents, array, target);
                    self.steps.each_chunk.push(copy);
                }
            }
        }
    }

    fn matrix_of(&self, Contraction { factor, sign, .. }: Contraction) -> Matrix {
        let entry = |point, node| f64::from(sign) * factor.at(point, node);
        self.matrix(factor.num_points, factor.num_nodes, factor.symmetry.sign(), entry)
    }

    /// The first step to reach an array fills it, and the others add to it.
    fn finish(self) -> Steps {
        let (mut steps, is_written) = (self.steps, self.field.role.is_written());
        if is_written {
            steps.each_chunk.reverse();
        }
        let nodes = steps.nodal..steps.nodal + self.field.num_comp * steps.num_nodes;
        let mut filled = HashSet::new();
        for step in steps.each_chunk.iter_mut().chain(&mut steps.whole) {
            let is_zeroed = steps.nodes_start_at_zero && nodes.contains(&step.to.at);
            step.lines.adds = !filled.insert((step.to.at, step.to.comp)) || is_zeroed;
        }
        steps
    }
}

/// The factors that take arithmetic, from the slowest direction on. The fastest one carries the term's sign.
fn contractions(term: &Term) -> Vec<Contraction<'_>> {
    let all = term.factors.iter().enumerate().rev();
    let all = all.map(|(direction, factor)| Contraction {
        direction,
        factor,
        sign: if direction == 0 { term.sign } else { 1 },
    });
    all.filter(|contraction| !contraction.factor.is_identity || contraction.sign != 1).collect()
}

/// The value of `key` in a short list, which `make` gives the first time.
fn found_or<K: PartialEq, V: Clone>(list: &mut Vec<(K, V)>, key: K, make: impl FnOnce() -> V) -> V {
    let place = list.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
        list.push((key, make()));
        list.len() - 1
    });
    list[place].1.clone()
}
