//! Evaluates a pointwise map on a chunk of points.

use arrayvec::ArrayVec;

use super::frame::{GEOMETRY_REALS, Geometry, maps_only_gradients};
use super::second_order::SecondOrder;
use super::transform::Transform;
use super::trilinear::Grid;
use crate::element::Map;
use crate::form::{
    Columns, Frame, MAX_FIELDS, MAX_GEOMETRIES, MAX_SLOTS, Physics, PhysicsArgument, Pointwise, SYMMETRY_TOLERANCE,
    Source,
};
use crate::simd::{Arch, Simd, Wide, with_simd};

/// One `[point][real][lane]` array for each slot or argument.
pub(super) type Reads<'a> = ArrayVec<&'a [f64], MAX_SLOTS>;

/// The reals at each point that [`Evaluator::eval`] needs to work in.
pub(super) fn scratch_reals(pointwise: &Pointwise) -> usize {
    let for_columns =
        |matrix: &Columns, kept| matrix.num_inputs + kept * matrix.num_writes + scratch_reals(&matrix.map);
    match pointwise {
        Pointwise::Physics(physics) => {
            let copies = |argument: &PhysicsArgument| argument.len * (1 + usize::from(argument.is_projected));
            physics.frames.len() * GEOMETRY_REALS + physics.arguments.iter().map(copies).sum::<usize>()
        }
        Pointwise::Entries { matrix, .. } | Pointwise::Transposed(matrix) | Pointwise::Block { matrix, .. } => {
            for_columns(matrix, 1)
        }
        Pointwise::Asymmetry(matrix) => for_columns(matrix, 1 + matrix.num_inputs),
        Pointwise::Copy | Pointwise::Stored { .. } => 0,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub arch: Arch,
    pub lanes: usize,
    /// The points in a chunk.
    pub count: usize,
    /// The consecutive points that share a Jacobian, and all that comes of it but the weight.
    pub points_per_jacobian: usize,
    /// With one, the Jacobian's slot has the vertices of each batch of hexahedra in its place.
    pub grid: Option<&'a Grid>,
}

impl Evaluator<'_> {
    /// Fills `writes[point][real][lane]`, and returns the fault bits.
    pub fn eval(self, pointwise: &Pointwise, reads: &[&[f64]], writes: &mut [f64], mut scratch: &mut [f64]) -> u32 {
        let lanes = self.lanes;
        let point_len = writes.len() / self.count;
        match pointwise {
            Pointwise::Physics(physics) => self.physics(physics, reads, writes, scratch),
            Pointwise::Copy => {
                let mut first = 0;
                for read in reads {
                    let len = read.len() / self.count;
                    self.copy(len, (read, len), (&mut writes[first..], point_len));
                    first += len;
                }
                0
            }
            Pointwise::Entries { matrix, targets } => {
                writes.fill(0.0);
                self.for_each_column(matrix, reads, scratch, |input, column| {
                    let targets = &targets[input * matrix.num_outputs..][..matrix.num_outputs];
                    for (writes, column) in writes.chunks_mut(point_len).zip(column.chunks(matrix.num_writes * lanes)) {
                        for (target, entry) in targets.iter().zip(column.chunks(lanes)) {
                            let Some(target) = target else { continue };
                            writes[target * lanes..].iter_mut().zip(entry).for_each(|(sum, x)| *sum += x);
                        }
                    }
                })
            }
            Pointwise::Block { matrix, inputs, writes: kept, is_negated } => {
                let dropped = matrix.inputs.iter().zip(inputs).filter(|(_, is_kept)| !**is_kept);
                let zeros = self.take(&mut scratch, dropped.map(|(slot, _)| slot.len).max().unwrap_or(0));
                zeros.fill(0.0);
                let (passive, given) = reads.split_at(matrix.passive.len());
                let (mut all_reads, mut given): (Reads, _) = (passive.iter().copied().collect(), given.iter().copied());
                all_reads.extend(matrix.inputs.iter().zip(inputs).filter_map(|(slot, &is_kept)| {
                    if is_kept { given.next() } else { Some(&zeros[..slot.len * self.count * lanes]) }
                }));
                let all = self.take(&mut scratch, matrix.num_writes);
                let (faults, mut first) = (self.eval(&matrix.map, &all_reads, all, scratch), 0);
                for slot in kept {
                    let from = (&all[slot.first_real * lanes..], matrix.num_writes * lanes);
                    self.copy(slot.len * lanes, from, (&mut writes[first..], point_len));
                    first += slot.len * lanes;
                }
                if *is_negated {
                    writes.iter_mut().for_each(|value| *value = -*value);
                }
                faults
            }
            Pointwise::Transposed(matrix) => self.for_each_column(matrix, reads, scratch, |input, column| {
                let (factors, to) = (&reads[matrix.passive.len()..], &mut writes[input * lanes..]);
                with_simd!(self.arch, |simd| dot_column(simd, self.count, column, factors, to, matrix.num_inputs));
            }),
            Pointwise::Asymmetry(matrix) => self.asymmetry(matrix, reads, writes, scratch),
            Pointwise::Stored { sources, .. } => {
                with_simd!(self.arch, |simd| apply_stored(simd, self.count, sources, reads, writes));
                0
            }
        }
    }

    /// The same, a few points at a time. With two geometries, a whole facet's scratch would leave the first-level cache.
    pub fn eval_in_pieces(
        self,
        pointwise: &Pointwise,
        reads: &[&[f64]],
        writes: &mut [f64],
        scratch: &mut [f64],
    ) -> u32 {
        const MOST_POINTS: usize = 16;
        if self.count <= MOST_POINTS {
            return self.eval(pointwise, reads, writes, scratch);
        }
        let (most, write_len) = (self.count.div_ceil(self.count.div_ceil(MOST_POINTS)), writes.len() / self.count);
        let lens: ArrayVec<_, MAX_SLOTS> = reads.iter().map(|read| read.len() / self.count).collect();
        let mut faults = 0;
        for (piece, writes) in writes.chunks_mut(most * write_len).enumerate() {
            let count = most.min(self.count - piece * most);
            let reads: Reads =
                reads.iter().zip(&lens).map(|(read, len)| &read[piece * most * len..][..count * len]).collect();
            faults |= Self { count, ..self }.eval(pointwise, &reads, writes, scratch);
        }
        faults
    }

    /// Takes room for `reals` at each point from the front of `scratch`.
    fn take<'a>(self, scratch: &mut &'a mut [f64], reals: usize) -> &'a mut [f64] {
        take(scratch, reals * self.count * self.lanes)
    }

    /// Copies `len` numbers for each point, between arrays that have the given strides.
    fn copy(self, len: usize, from: (&[f64], usize), to: (&mut [f64], usize)) {
        for (from, to) in from.0.chunks(from.1).zip(to.0.chunks_mut(to.1)) {
            to[..len].copy_from_slice(&from[..len]);
        }
    }

    fn physics(self, physics: &Physics, reads: &[&[f64]], writes: &mut [f64], mut scratch: &mut [f64]) -> u32 {
        let reference_weights = physics.weight.map_or(&[][..], |(index, _)| reads[index]);
        let mut geometries = ArrayVec::<_, MAX_GEOMETRIES>::new();
        let shared = self.points_per_jacobian;
        for (place, &frame) in physics.frames.iter().enumerate() {
            let jacobians = reads[frame.jacobian.0];
            geometries.push(self.geometry(physics, place, frame, &mut scratch));
            let covectors = frame.covector.map_or(&[][..], |(index, _)| reads[index]);
            match self.grid {
                Some(grid) => geometries[place].fill_from_vertices(self.arch, grid, jacobians, reference_weights),
                None => geometries[place].fill(self.arch, frame, jacobians, reference_weights, covectors),
            }
        }
        let matrix = |place: usize, map| geometries.get(place)?.matrix(physics.frames[place], map);
        let weights = geometries.first().map_or(reference_weights, |geometry| geometry.weight);
        let project = |place: usize, len: usize, from: (&[f64], usize), to: &mut [f64]| {
            let (matrices, rows, strides) =
                (&*geometries[place].projection, physics.frames[place].space_dim, (from.1, len));
            let num_vectors = len / rows;
            Transform { matrices, shared, is_transposed: false, rows, cols: rows, weights: &[], num_vectors, strides }
                .apply(self.arch, from.0, to);
        };

        let second_order = |argument: &PhysicsArgument, slot| {
            let (vector, frame) = argument.differentiated.zip(physics.frames.get(argument.frame).copied())?;
            let (geometry, hessians) = (&geometries[argument.frame], reads[frame.hessian?.0]);
            Some(SecondOrder { frame, geometry, hessians, map: argument.map, slot, vector })
        };

        let mut arguments = Reads::new();
        let (mut num_written, mut is_direct) = (0, true);
        for argument @ &PhysicsArgument { source, map, frame, is_projected, len, .. } in &physics.arguments {
            match (source, matrix(frame, map)) {
                (Source::Read { index, .. }, None) | (Source::Side { index }, _) => arguments.push(reads[index]),
                (Source::Read { index, slot }, Some((matrices, rows, cols))) => {
                    let mapped = self.take(&mut scratch, len);
                    let (num_vectors, strides) = (len / rows, (slot.len, len));
                    let [weights, _] = geometries[frame].factors(map);
                    let transform =
                        Transform { matrices, shared, is_transposed: false, rows, cols, weights, num_vectors, strides };
                    match second_order(argument, slot) {
                        None => transform.apply(self.arch, reads[index], mapped),
                        Some(map) => map.read(self.arch, reads[index], reads[map.vector.index], mapped),
                    }
                    arguments.push(mapped);
                }
                (Source::Weight, _) => arguments.push(weights),
                (Source::Normal, _) => arguments.extend(geometries.get(frame).map(|geometry| &*geometry.normal)),
                (Source::Size, _) => arguments.extend(geometries.get(frame).map(|geometry| &*geometry.size)),
                (Source::Write { slot, is_weighted }, _) => {
                    is_direct &= !is_weighted && slot.first_real == num_written;
                    num_written += len;
                    continue;
                }
            }
            if let Some(whole) = arguments.last_mut().filter(|_| is_projected) {
                let projected = self.take(&mut scratch, len);
                project(frame, len, (*whole, len), projected);
                *whole = projected;
            }
        }
        if is_direct {
            return physics.function.eval(self.arch, self.count, &arguments, writes);
        }

        let written = self.take(&mut scratch, num_written);
        let faults = physics.function.eval(self.arch, self.count, &arguments, written);
        let (mut rest, lanes) = (&*written, self.lanes);
        let num_writes = writes.len() / (self.count * lanes);
        // These add to what other arguments write.
        let mut last = ArrayVec::<_, MAX_FIELDS>::new();
        for argument @ &PhysicsArgument { source, map, frame, is_projected, len, .. } in &physics.arguments {
            let Source::Write { slot, is_weighted } = source else {
                continue;
            };
            let (mut from, mut strides) = (rest, (num_written, num_writes));
            if is_projected {
                let projected = self.take(&mut scratch, len);
                project(frame, len, (from, num_written), projected);
                (from, strides.0) = (projected, len);
            }
            let to = &mut writes[slot.first_real * lanes..];
            if argument.differentiated.is_some() {
                last.push((argument, slot, (from, strides.0)));
            } else if is_weighted {
                let ((matrices, cols, rows), shared, weights) = match matrix(frame, map) {
                    Some(matrix) if frame == 0 => (matrix, shared, geometries[0].factors(map)[1]),
                    Some(matrix) => (matrix, shared, weights),
                    None => ((weights, 1, 1), 1, &[][..]),
                };
                let num_vectors = len / cols;
                Transform { matrices, shared, is_transposed: true, rows, cols, weights, num_vectors, strides }
                    .apply(self.arch, from, to);
            } else {
                self.copy(len * lanes, (from, strides.0 * lanes), (to, strides.1 * lanes));
            }
            rest = &rest[len * lanes..];
        }
        for &(argument, slot, from) in &last {
            second_order(argument, slot).expect("it has a geometry").write(self.arch, from, weights, writes);
        }
        faults
    }

    /// Room for the parts of the geometry at `place` that the arguments need.
    fn geometry<'a>(self, physics: &Physics, place: usize, frame: Frame, scratch: &mut &'a mut [f64]) -> Geometry<'a> {
        let [mut covariant, mut contravariant, mut has_normal, mut has_size, mut projects] = [false; 5];
        let mut divides = frame.covector.is_some();
        for argument in physics.arguments.iter().filter(|argument| argument.frame == place) {
            covariant |= argument.map == Map::Covariant;
            contravariant |= argument.map == Map::Contravariant;
            has_normal |= matches!(argument.source, Source::Normal);
            has_size |= matches!(argument.source, Source::Size);
            projects |= argument.is_projected;
            divides |= has_normal || argument.map != Map::Identity;
        }
        let has_weight = physics.weight.is_some() && place == 0;
        let registers = self.count / self.points_per_jacobian * self.lanes;
        let mut take_if = |is_needed, reals: usize| take(scratch, if is_needed { reals * registers } else { 0 });
        Geometry {
            points_per_jacobian: self.points_per_jacobian,
            covariant: take_if(covariant || frame.hessian.is_some(), frame.space_dim * frame.dim),
            contravariant: take_if(contravariant, frame.space_dim * frame.dim),
            inverse_det: take_if(divides, 1),
            weight: take_if(has_weight, self.points_per_jacobian),
            weight_over_det: take_if(self.points_per_jacobian == 1 && maps_only_gradients(physics, place), 1),
            normal: take_if(has_normal, frame.space_dim),
            size: take_if(has_size, 1),
            projection: take_if(projects, frame.space_dim.pow(2)),
        }
    }

    /// Hands `each` the map's writes for one unit input after another.
    fn for_each_column(
        self,
        matrix: &Columns,
        reads: &[&[f64]],
        mut scratch: &mut [f64],
        mut each: impl FnMut(usize, &[f64]),
    ) -> u32 {
        let (units, column) = (self.take(&mut scratch, matrix.num_inputs), self.take(&mut scratch, matrix.num_writes));
        let (lanes, reals) = (self.lanes, self.count * self.lanes);
        units.fill(0.0);
        let (mut input, mut faults) = (0, 0);
        for slot in &matrix.inputs {
            let slot_range = input * reals..(input + slot.len) * reals;
            for real in 0..slot.len {
                let set = |units: &mut [f64], value| {
                    for point in units[slot_range.clone()].chunks_mut(slot.len * lanes) {
                        point[real * lanes..][..lanes].fill(value);
                    }
                };
                set(units, 1.0);
                let mut all: Reads = reads[..matrix.passive.len()].iter().copied().collect();
                let mut rest = &*units;
                all.extend(matrix.inputs.iter().filter_map(|slot| rest.split_off(..slot.len * reals)));
                faults |= self.eval(&matrix.map, &all, column, scratch);
                drop(all);
                set(units, 0.0);
                each(input, column);
                input += 1;
            }
        }
        faults
    }

    fn asymmetry(self, matrix: &Columns, reads: &[&[f64]], writes: &mut [f64], mut scratch: &mut [f64]) -> u32 {
        let (size, lanes) = (matrix.num_inputs, self.lanes);
        let columns = self.take(&mut scratch, size * matrix.num_writes);
        let faults = self.for_each_column(matrix, reads, scratch, |input, column| {
            columns[input * column.len()..][..column.len()].copy_from_slice(column);
        });
        for (n, excess) in writes.iter_mut().enumerate() {
            let at = |r: usize, c: usize| {
                columns[((r * self.count + n / lanes) * matrix.num_writes + c) * lanes + n % lanes]
            };
            let gap = |r, c| {
                let scale = at(r, c).abs() + (at(r, r) * at(c, c)).abs().sqrt();
                (at(r, c) - at(c, r)).abs() - SYMMETRY_TOLERANCE * scale
            };
            let gaps = (0..size).flat_map(|r| (0..r).map(move |c| gap(r, c)));
            *excess = gaps.map(|gap| gap + gap.abs()).sum();
        }
        faults
    }
}

#[inline(always)]
fn take<'a>(scratch: &mut &'a mut [f64], len: usize) -> &'a mut [f64] {
    let (taken, rest) = std::mem::take(scratch).split_at_mut(len);
    *scratch = rest;
    taken
}

/// At each point, the sum over a column's entries times the reals of `factors`.
#[inline(always)]
fn dot_column<S: Simd>(simd: S, count: usize, column: &[f64], factors: &[&[f64]], to: &mut [f64], stride: usize) {
    let registers = count * S::LANES;
    let column_len = column.len() / registers;
    for point in 0..count {
        let (mut sum, mut entry) = (Wide::splat(simd, 0.0), point * column_len);
        for slot in factors {
            let len = slot.len() / registers;
            for real in 0..len {
                sum = Wide::load(simd, column, entry + real).mul_add(Wide::load(simd, slot, point * len + real), sum);
            }
            entry += len;
        }
        sum.store(to, point * stride);
    }
}

/// The first of `reads` is the matrix, and the others are the inputs.
#[inline(always)]
fn apply_stored<S: Simd>(simd: S, count: usize, sources: &[usize], reads: &[&[f64]], writes: &mut [f64]) {
    let registers = count * S::LANES;
    let (matrices, num_stored, num_outputs) = (reads[0], reads[0].len() / registers, writes.len() / registers);
    let mut rows = sources.chunks_exact(num_outputs);
    writes.fill(0.0);
    for slot in &reads[1..] {
        let len = slot.len() / registers;
        for (real, row) in (0..len).zip(&mut rows) {
            for point in 0..count {
                let input = Wide::load(simd, slot, point * len + real);
                for (output, source) in row.iter().enumerate() {
                    let at = point * num_outputs + output;
                    let entry = Wide::load(simd, matrices, point * num_stored + source);
                    entry.mul_add(input, Wide::load(simd, writes, at)).store(writes, at);
                }
            }
        }
    }
}
