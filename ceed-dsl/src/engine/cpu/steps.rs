//! Turns a field's basis into a list of contractions between blocks of a thread's arena.
//!
//! An element's points are visited in chunks, so that the numbers in flight stay in the first-level
//! cache: planes of a hexahedron, or all points of anything smaller. Terms share the contractions
//! that they have in common. A written field runs the same list backwards.

use std::collections::HashMap;
use std::sync::Arc;

use super::contraction::{Lines, Matrix, Stream};
use crate::basis::TensorTables;
use crate::form::{Field, Shapes};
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
struct Block {
    at: usize,
    /// How far it moves from one chunk to the next.
    advance: usize,
    strides: [usize; 3],
    /// Tells apart the blocks that use the same memory in turn.
    id: usize,
}

pub(super) struct Step {
    /// One for all chunks, or one for each.
    matrices: Arc<[Matrix]>,
    lines: Lines,
    from: Block,
    to: Block,
}

impl Step {
    /// # Safety
    /// `arena` must have `lanes` reals for each register that was reserved, and `lanes` be `arch`'s.
    #[inline]
    pub unsafe fn run(&self, arch: Arch, lanes: usize, arena: *mut f64, chunk: usize, stream: &mut Stream) {
        let matrix = self.matrices.get(chunk).unwrap_or(&self.matrices[0]);
        // SAFETY: `Steps::new` has checked that the step stays inside what was reserved.
        unsafe {
            let start = |block: &Block| arena.add((block.at + chunk * block.advance) * lanes);
            matrix.apply(arch, &self.lines, start(&self.from), start(&self.to), stream);
        }
    }

    pub fn num_lines(&self) -> usize {
        self.lines.inner * self.lines.outer
    }

    fn end(&self, chunks: usize) -> usize {
        let (matrix, lines) = (&self.matrices[0], &self.lines);
        let end = |block: &Block, strides: [usize; 3], along: usize| {
            let last =
                [along, lines.inner, lines.outer].into_iter().zip(strides).map(|(count, stride)| (count - 1) * stride);
            block.at + (chunks - 1) * block.advance + last.sum::<usize>() + 1
        };
        end(&self.from, lines.from, matrix.cols).max(end(&self.to, lines.to, matrix.rows))
    }
}

/// A restricted field's way between its nodes and the points.
pub(super) struct Steps {
    /// Where `[comp][node]` lies in the arena.
    pub nodal: usize,
    /// Whether a written field's steps only add to the nodes.
    pub nodes_start_at_zero: bool,
    /// Before the first chunk of a field that is read, or after the last of one that is written.
    pub whole: Vec<Step>,
    pub each_chunk: Vec<Step>,
}

impl Steps {
    /// `column` says where a component's term lies, and must already be reserved.
    pub fn new(field: &Field, chunks: Chunks, arena: &mut Arena, column: impl Fn(usize, usize) -> Column) -> Self {
        let nodal = arena.reserve(field.num_unknowns());
        let tensor = field.shapes.as_ref().and_then(|shapes| Some((shapes, shapes.tensor()?)));
        let mut builder = Builder {
            is_written: field.role.is_written(),
            chunks,
            blocks: 0,
            steps: Self { nodal, nodes_start_at_zero: tensor.is_none(), whole: Vec::new(), each_chunk: Vec::new() },
        };
        match tensor {
            Some((shapes, tables)) => builder.tensor(field, shapes, tables, arena, column),
            None => builder.direct(field, column),
        }
        let steps = builder.finish();
        assert!(steps.whole.iter().all(|step| step.end(1) <= arena.len));
        assert!(steps.each_chunk.iter().all(|step| step.end(chunks.count) <= arena.len));
        steps
    }
}

struct Builder {
    is_written: bool,
    chunks: Chunks,
    blocks: usize,
    steps: Steps,
}

impl Builder {
    fn block(&mut self, at: usize, advance: usize, strides: [usize; 3]) -> Block {
        self.blocks += 1;
        Block { at, advance, strides, id: self.blocks }
    }

    /// The matrix that `make` builds from a table of points by nodes, or from its transpose.
    fn oriented(
        &self,
        points: usize,
        nodes: usize,
        table: &[f64],
        make: impl Fn(usize, usize, &dyn Fn(usize, usize) -> f64) -> Matrix,
    ) -> Matrix {
        if self.is_written {
            make(nodes, points, &|node, point| table[point * nodes + node])
        } else {
            make(points, nodes, &|point, node| table[point * nodes + node])
        }
    }

    /// A step between `nodes` and `points` along `direction`, where both have `extents` otherwise.
    fn step(
        &self,
        matrices: &Arc<[Matrix]>,
        direction: usize,
        extents: [usize; 3],
        nodes: Block,
        points: Block,
    ) -> Step {
        let (from, to) = if self.is_written { (points, nodes) } else { (nodes, points) };
        let axes = [[0, 1, 2], [1, 0, 2], [2, 0, 1]][direction];
        let lines = Lines {
            inner: extents[axes[1]],
            outer: extents[axes[2]],
            from: axes.map(|axis| from.strides[axis]),
            to: axes.map(|axis| to.strides[axis]),
            adds: self.is_written && self.steps.nodes_start_at_zero,
        };
        Step { matrices: matrices.clone(), lines, from, to }
    }

    /// Full tables, or no basis: one step for each term.
    fn direct(&mut self, field: &Field, column: impl Fn(usize, usize) -> Column) {
        let (nodes, points) = (field.elem_size(), self.chunks.points);
        for term in 0..field.num_terms() {
            let (matrices, stride, advance): (Arc<[Matrix]>, _, _) = match &field.shapes {
                Some(shapes) => {
                    let dense = |rows: &[f64]| self.oriented(points, nodes, rows, |r, c, at| Matrix::dense(r, c, at));
                    (shapes.whole_table(term).chunks(points * nodes).map(dense).collect(), 1, 0)
                }
                // All points share an element's one value.
                None if nodes == 1 => ([Matrix::identity(points)].into(), 0, 0),
                None => ([Matrix::identity(points)].into(), 1, points),
            };
            for comp in 0..field.num_comp {
                let nodal = self.block(self.steps.nodal + comp * nodes, advance, [stride, 0, 0]);
                let Column { at, stride } = column(comp, term);
                let target = self.block(at, 0, [stride, 0, 0]);
                let step = self.step(&matrices, 0, [1; 3], nodal, target);
                self.steps.each_chunk.push(step);
            }
        }
    }

    fn tensor(
        &mut self,
        field: &Field,
        shapes: &Shapes,
        tables: &TensorTables,
        arena: &mut Arena,
        column: impl Fn(usize, usize) -> Column,
    ) {
        let (p, q, dim) = (tables.p, tables.q, shapes.basis.dim());
        let planes = self.chunks.points / q.pow(dim.min(2) as u32);
        let extents = |size| [0, 1, 2].map(|direction| if direction < dim { size } else { 1 });
        let factor = |factor: usize| -> Arc<[Matrix]> {
            let (table, symmetry) = (shapes.factor_table(tables, factor), [1.0, -1.0][factor % 2]);
            [self.oriented(q, p, &table, |r, c, at| Matrix::symmetric(r, c, symmetry, at))].into()
        };
        let factors: Vec<_> = (0..shapes.num_factors()).map(factor).collect();
        let identity = [Matrix::identity(q)].into();
        // What lives only within a chunk uses the same memory for each component.
        let mut chunk_memory = HashMap::new();
        for comp in 0..field.num_comp {
            let nodal = self.block(self.steps.nodal + comp * field.elem_size(), planes * p * p, [1, p, p * p]);
            let mut done: HashMap<Vec<(usize, usize)>, Block> = HashMap::new();
            for term in 0..shapes.terms.len() {
                let Column { at, stride } = column(comp, term);
                let target = self.block(at, 0, [stride, stride * q, stride * q * q]);
                let path = (0..dim).rev().map(|direction| (direction, shapes.factor_of(term, direction)));
                let path: Vec<_> = path.filter(|&(_, factor)| factor > 0 || !tables.is_collocated).collect();
                let (mut block, mut extents) = (nodal, extents(p));
                extents[2] = planes;
                for (n, &(direction, factor)) in path.iter().enumerate() {
                    extents[direction] = if direction == 2 { planes } else { q };
                    let key = path[..=n].to_vec();
                    if let Some(&shared) = done.get(&key) {
                        block = shared;
                        continue;
                    }
                    let next = if direction == 2 {
                        self.block(arena.reserve(q * p * p), planes * p * p, [1, p, p * p])
                    } else if n + 1 == path.len() {
                        target
                    } else {
                        let at = chunk_memory.entry(key.clone()).or_insert_with(|| arena.reserve(planes * q * p));
                        self.block(*at, 0, [1, p, p * q])
                    };
                    let step = self.step(&factors[factor], direction, extents, block, next);
                    if direction == 2 { &mut self.steps.whole } else { &mut self.steps.each_chunk }.push(step);
                    if next.id != target.id {
                        done.insert(key, next);
                    }
                    block = next;
                }
                if block.id != target.id {
                    let step = self.step(&identity, 0, extents, block, target);
                    self.steps.each_chunk.push(step);
                }
            }
        }
    }

    /// Going backwards, the first step to reach a block fills it, and the others add to it.
    fn finish(self) -> Steps {
        let mut steps = self.steps;
        if self.is_written {
            steps.each_chunk.reverse();
            let mut filled = vec![false; self.blocks + 1];
            for step in steps.each_chunk.iter_mut().chain(&mut steps.whole) {
                step.lines.adds |= std::mem::replace(&mut filled[step.to.id], true);
            }
        }
        steps
    }
}
