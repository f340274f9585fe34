//! Turns a field's sum of terms into a list of contractions between blocks of a thread's arena.
//!
//! An element's points are visited in chunks, so that the numbers in flight stay in the first-level
//! cache: planes of a hexahedron, facets, or all points of anything smaller. Terms share the contractions
//! that they have in common. A written field runs the same list backwards.

mod arena;
mod collocated;
mod cubes;
mod products;
mod sweep;
mod traces;

use std::ops::Range;
use std::sync::Arc;

pub(super) use arena::Arena;
use ceed_dsl_codegen::signature::Evaluation;
pub(super) use sweep::Sweep;

use super::contraction::Matrix;
use super::prefetch::Pace;
use super::trilinear;
use crate::element::{Tabulation, Term};
use crate::facet_rule::FacetSampling;
use crate::form::Field;
use crate::rule::LineRule;

#[derive(Clone, Copy)]
pub(super) struct Chunks {
    pub count: usize,
    pub points: usize,
}

/// What the steps give of a field's gradient. All but a geometry's is at the points.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gradient {
    AtPoints,
    /// One for the whole element.
    Constant,
    /// Nothing: the frame takes the vertices of a hexahedron in its place, and never stores the Jacobian.
    LeftToFrame,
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

/// A grid of lines. Strides count registers: along a line, then between inner and outer neighbours.
#[derive(Clone, Copy)]
struct Grid {
    inner: usize,
    outer: usize,
    from: [usize; 3],
    to: [usize; 3],
}

struct Step {
    /// One for all chunks, or one for each.
    matrices: Arc<[Matrix]>,
    grid: Grid,
    from: Array,
    to: Array,
    /// The places of the columns and of the rows, where those are not evenly spaced.
    listed: [Option<Vec<usize>>; 2],
    /// Whether the result is added to what is there.
    adds: bool,
    /// Whether each line's result takes its own place.
    is_in_place: bool,
}

impl Step {
    fn new(matrices: Arc<[Matrix]>, grid: Grid, from: Array, to: Array) -> Self {
        Self { matrices, grid, from, to, listed: [None, None], adds: false, is_in_place: false }
    }

    /// Those of the columns and of the rows, from the start of a line.
    fn places(&self) -> [Vec<usize>; 2] {
        let even = [(self.matrices[0].cols, self.grid.from[0]), (self.matrices[0].rows, self.grid.to[0])];
        [0, 1].map(|side| {
            self.listed[side].clone().unwrap_or_else(|| (0..even[side].0).map(|n| n * even[side].1).collect())
        })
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
    pub whole: Vec<Sweep>,
    /// One list for all chunks, or one for each of the facets that differ in their steps.
    of_chunks: Vec<Vec<Sweep>>,
}

impl Steps {
    /// `column` says where a component's entry lies, and must already be reserved. `rule` is that of one direction.
    pub fn new(
        field: &Field,
        rule: Option<&LineRule>,
        chunks: Chunks,
        gradient: Gradient,
        arena: &mut Arena,
        column: &dyn Fn(usize, usize) -> Column,
    ) -> Self {
        let mut builder = Builder::new(field, chunks, column, 0, field.elem_size());
        let on_rule = field.tabulation().zip(rule).filter(|_| gradient == Gradient::AtPoints);
        let collocated = on_rule.and_then(|(sum, rule)| Some((collocated::values(sum, rule)?, rule)));
        builder.nodal = builder.reserve_nodes(arena, collocated.is_none());
        let (nodal, mut rest) = (builder.nodal, field.tabulation().cloned());
        let is_in_cubes = on_rule.is_some_and(|(sum, rule)| builder.in_cubes(sum, rule, arena));
        if let Some(rest) = rest.as_mut().filter(|_| !is_in_cubes) {
            builder.take_gradient(rest, gradient);
        }
        // A step that reaches each node of its block once can overwrite it.
        let reached = match &rest {
            _ if is_in_cubes => field.elem_size(),
            Some(sum) if sum.terms.is_empty() => 0,
            Some(sum) if sum.is_sum_factorised => {
                match collocated {
                    Some((values, rule)) => builder.collocated(sum, &values, rule, arena),
                    None => builder.by_direction(sum, arena),
                }
                sum.blocks().iter().map(|terms| terms[0].num_nodes()).sum()
            }
            Some(sum) => {
                for (_, entries) in field.evaluations().iter().filter(|it| sum.terms_of(it.1.start).count() > 0) {
                    builder.each_chunk.extend(builder.by_table(sum, entries.clone(), chunks));
                }
                if chunks.count == 1 { field.elem_size() } else { 0 }
            }
            None => {
                builder.without_basis();
                0
            }
        };
        let nodes_start_at_zero = reached < field.elem_size();
        let [whole, each_chunk] = builder.finish(nodes_start_at_zero, arena);
        let (num_nodes, of_chunks) = (field.elem_size(), vec![each_chunk]);
        Self { nodal, num_nodes, is_per_facet: false, nodes_start_at_zero, whole, of_chunks }
    }

    /// The same where the chunks are the `facets`. Any of them may be skipped.
    pub fn on_facets(
        field: &Field,
        facets: &FacetSampling,
        arena: &mut Arena,
        column: &dyn Fn(usize, usize) -> Column,
    ) -> Self {
        let chunks = Chunks { count: 1, points: facets.own.points_per_facet() };
        let is_per_facet =
            if field.basis.is_some() { field.is_outer } else { field.elem_size() == facets.num_points() };
        let num_nodes = field.elem_size() / if is_per_facet { facets.num_facets() } else { 1 };
        let nodal = arena.reserve(field.num_comp * num_nodes);
        let trace = facets.outer.as_ref().filter(|_| field.is_outer).unwrap_or(&facets.own);
        let of_facet = |facet: usize| {
            let mut builder = Builder::new(field, chunks, column, nodal, num_nodes);
            match field.tabulation() {
                Some(tabulation) => builder.on_facet(tabulation, trace, facet, arena),
                None => builder.straight(&[Matrix::identity(chunks.points)].into(), 0, 0, usize::from(is_per_facet), 0),
            }
            let [_, sweeps] = builder.finish(true, arena);
            sweeps
        };
        let of_chunks = (0..if is_per_facet { 1 } else { facets.num_facets() }).map(of_facet).collect();
        Self { nodal, num_nodes, is_per_facet, nodes_start_at_zero: true, whole: Vec::new(), of_chunks }
    }

    #[inline(always)]
    pub fn of_chunk(&self, chunk: usize) -> &[Sweep] {
        self.of_chunks.get(chunk).unwrap_or(&self.of_chunks[0])
    }

    /// The [cost](Sweep::cost) of an element with this many chunks.
    pub fn cost(&self, chunks: usize) -> usize {
        (0..chunks).flat_map(|chunk| self.of_chunk(chunk)).chain(&self.whole).map(Sweep::cost).sum()
    }

    pub fn set_pace(&mut self, pace: &mut Pace, chunks: usize) {
        let times = chunks / self.of_chunks.len();
        self.of_chunks.iter_mut().flatten().for_each(|sweep| sweep.set_pace(pace, times));
        self.whole.iter_mut().for_each(|sweep| sweep.set_pace(pace, 1));
    }
}

struct Builder<'a> {
    field: &'a Field,
    chunks: Chunks,
    column: &'a dyn Fn(usize, usize) -> Column,
    nodal: usize,
    num_nodes: usize,
    /// Whether the nodes have room to become the result of the first term's first contraction.
    starts_in_place: bool,
    /// Both in the order in which a field is read.
    whole: Vec<Step>,
    each_chunk: Vec<Step>,
}

impl<'a> Builder<'a> {
    fn new(
        field: &'a Field,
        chunks: Chunks,
        column: &'a dyn Fn(usize, usize) -> Column,
        nodal: usize,
        num_nodes: usize,
    ) -> Self {
        Self {
            field,
            chunks,
            column,
            nodal,
            num_nodes,
            starts_in_place: false,
            whole: Vec::new(),
            each_chunk: Vec::new(),
        }
    }

    /// The matrix of a table of points by nodes, or for a written field its transpose.
    fn matrix(&self, points: usize, nodes: usize, symmetry: Option<i8>, at: &dyn Fn(usize, usize) -> f64) -> Matrix {
        match self.field.role.is_written() {
            true => Matrix::new(nodes, points, symmetry, &|node, point| at(point, node)),
            false => Matrix::new(points, nodes, symmetry, at),
        }
    }

    fn nodes(&self, comp: usize, first_node: usize, advance: usize, strides: [usize; 3]) -> Array {
        Array { at: self.nodal + comp * self.num_nodes + first_node, advance, strides, comp }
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
        let grid = Grid {
            inner: extents[axes[1]],
            outer: extents[axes[2]],
            from: axes.map(|axis| from.strides[axis]),
            to: axes.map(|axis| to.strides[axis]),
        };
        Step::new(matrices, grid, from, to)
    }

    /// One step for each component, straight between the nodes and an entry.
    fn straight(&mut self, matrices: &Arc<[Matrix]>, first_node: usize, entry: usize, stride: usize, advance: usize) {
        for comp in 0..self.field.num_comp {
            let (nodes, points) = (self.nodes(comp, first_node, advance, [stride, 0, 0]), self.points(comp, entry, 0));
            let step = self.step(matrices.clone(), 0, [1; 3], nodes, points);
            self.each_chunk.push(step);
        }
    }

    fn without_basis(&mut self) {
        // All points may share an element's one value.
        let (stride, points) = (usize::from(self.field.elem_size() > 1), self.chunks.points);
        self.straight(&[Matrix::identity(points)].into(), 0, 0, stride, stride * points);
    }

    fn by_term(&mut self, term: &Term) {
        let (table, nodes) = (term.table(), term.num_nodes());
        let matrix = self.matrix(self.chunks.points, nodes, None, &|point, node| table[point * nodes + node]);
        self.straight(&[matrix].into(), term.first_node, term.entry, 1, 0);
    }

    /// One table from all nodes to the entries of an evaluation, at the first points of the rule.
    fn by_table(&self, tabulation: &Tabulation, entries: Range<usize>, chunks: Chunks) -> Vec<Step> {
        let (table, width) = (tabulation.dense(), entries.len());
        let of_chunk = |chunk: usize| {
            self.matrix(chunks.points * width, self.num_nodes, None, &|row, node| {
                let point = chunk * chunks.points + row / width;
                table[((entries.start + row % width) * tabulation.num_points + point) * self.num_nodes + node]
            })
        };
        self.at_entries(
            &(0..chunks.count).map(of_chunk).collect(),
            &|comp| self.nodes(comp, 0, 0, [1, 0, 0]),
            entries.clone(),
            chunks.points,
        )
    }

    /// A step for each component, between all its `nodes` and `[point][entry]` of one evaluation.
    fn at_entries(
        &self,
        matrices: &Arc<[Matrix]>,
        nodes: &dyn Fn(usize) -> Array,
        entries: Range<usize>,
        points: usize,
    ) -> Vec<Step> {
        let of_comp = |comp: usize| {
            let (nodes, first) = (nodes(comp), self.points(comp, entries.start, 0));
            let place = |row: usize| row / entries.len() * first.strides[0] + row % entries.len();
            let mut step = self.step(matrices.clone(), 0, [1; 3], nodes, first);
            step.listed[usize::from(!self.field.role.is_written())] =
                Some((0..points * entries.len()).map(place).collect());
            step
        };
        (0..self.field.num_comp).map(of_comp).collect()
    }

    /// Takes the gradient out of a field's terms, if it is constant or can come straight from the vertices.
    fn take_gradient(&mut self, tabulation: &mut Tabulation, gradient: Gradient) {
        let Some((_, entries)) = self.field.evaluations().iter().find(|used| used.0 == Evaluation::Grad) else {
            return;
        };
        let grids = trilinear::Grid::of_chunks(tabulation, self.chunks.count).filter(|_| !self.field.role.is_written());
        match (gradient, grids) {
            (Gradient::AtPoints, None) => return,
            (Gradient::AtPoints, Some(grids)) => {
                let matrices = grids.into_iter().map(Matrix::gradient_from_vertices).collect();
                self.each_chunk = self.at_entries(
                    &matrices,
                    &|comp| self.nodes(comp, 0, 0, [1, 0, 0]),
                    entries.clone(),
                    self.chunks.points,
                );
            }
            (Gradient::Constant, _) => {
                self.whole = self.by_table(tabulation, entries.clone(), Chunks { count: 1, points: 1 });
            }
            (Gradient::LeftToFrame, _) => {}
        }
        tabulation.terms.retain(|term| !entries.contains(&term.entry));
    }

    /// The first step to reach an array fills it, and the others add to it.
    fn finish(mut self, nodes_start_at_zero: bool, arena: &mut Arena) -> [Vec<Sweep>; 2] {
        if self.field.role.is_written() {
            self.each_chunk.reverse();
            self.whole.reverse();
        }
        let (nodes, mut filled) = (self.nodal..self.nodal + self.field.num_comp * self.num_nodes, Vec::new());
        for step in self.each_chunk.iter_mut().chain(&mut self.whole) {
            let array = (step.to.at, step.to.comp);
            step.adds =
                (filled.contains(&array) && !step.is_in_place) || (nodes_start_at_zero && nodes.contains(&step.to.at));
            filled.push(array);
        }
        arena.release();
        [Sweep::of_steps(&self.whole, arena, 1), Sweep::of_steps(&self.each_chunk, arena, self.chunks.count)]
    }
}

/// The value of `key` in a short list, which `make` gives the first time.
fn found_or<K: PartialEq, V: Clone>(list: &mut Vec<(K, V)>, key: K, make: impl FnOnce() -> V) -> V {
    let place = list.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
        list.push((key, make()));
        list.len() - 1
    });
    list[place].1.clone()
}
