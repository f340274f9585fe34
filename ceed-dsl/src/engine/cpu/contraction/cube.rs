//! All three directions of a small hexahedron in one call. Its lines are too short to pay for a list of their places.

use std::mem::MaybeUninit;

use super::even_odd::Table;
use super::line::Line;
use super::{Form, Kernel, Lines, Matrix, Share, kernel};
use crate::simd::{Repeated, Simd, Wide, opaque};

/// The most points in a direction.
pub(in crate::engine::cpu) const MAX_CUBE_POINTS: usize = 5;

/// What a table of one direction does to a cube of values that lie side by side.
#[derive(Clone)]
pub(super) struct Cube {
    table: Vec<Repeated>,
    points: usize,
    is_gradient: bool,
    is_transposed: bool,
}

impl Matrix {
    /// `at` is a symmetric table of `points` by one node less, or for a gradient a skew one of points by points. The
    /// three entries of a gradient lie side by side. It does not add to its result.
    pub fn cube(points: usize, is_gradient: bool, is_transposed: bool, at: &dyn Fn(usize, usize) -> f64) -> Self {
        let (nodes, entries, symmetry) = if is_gradient { (points, 3, -1.0) } else { (points - 1, 1, 1.0) };
        assert!(nodes >= 2 && points <= MAX_CUBE_POINTS);
        let (at_points, at_nodes) = (entries * points.pow(3), nodes.pow(3));
        let (rows, cols, table) = match is_transposed {
            true => (at_nodes, at_points, super::even_odd::folded(nodes, points, symmetry, &|r, c| at(c, r))),
            false => (at_points, at_nodes, super::even_odd::folded(points, nodes, symmetry, at)),
        };
        Self { rows, cols, form: Form::Cube(Cube { table, points, is_gradient, is_transposed }) }
    }
}

impl Cube {
    /// Those of one cube.
    pub fn turns(&self) -> usize {
        if self.is_gradient { 3 * self.points } else { 3 * self.points - 1 }
    }

    /// About its instructions.
    pub fn cost(&self) -> usize {
        let nodes = self.points - usize::from(!self.is_gradient);
        3 * self.points * nodes * (self.points * nodes / 2 + self.points + 2 * nodes)
    }

    pub fn kernel<S: Simd>(&self) -> Kernel {
        macro_rules! select {
            ($($nodes:literal $points:literal $is_odd:literal;)*) => {
                match (self.points, self.is_gradient, self.is_transposed) {
                    $(($points, false, false) => interpolate::<S, $nodes, $points, false>,
                    ($points, false, true) => interpolate::<S, $points, $nodes, true>,
                    ($points, true, false) => differentiate::<S, $points, $is_odd, false>,
                    ($points, true, true) => differentiate::<S, $points, $is_odd, true>,)*
                    (2, true, false) => differentiate::<S, 2, false, false>,
                    (2, true, true) => differentiate::<S, 2, false, true>,
                    _ => unreachable!("`cube` has checked the size"),
                }
            };
        }
        if const { S::IS_FALLBACK } {
            unreachable!("cubes are for loops of fixed length")
        } else {
            select!(2 3 true; 3 4 false; 4 5 true;)
        }
    }
}

/// An array with its strides: along a line, to the next line, and to the next plane of lines.
type Grid = (*mut f64, [usize; 3]);

#[inline(always)]
fn along(direction: usize, start: *mut f64, stride: usize, [x, y]: [usize; 2]) -> Grid {
    let (by_x, by_y, by_z) = (stride, stride * x, stride * x * y);
    (
        start,
        if direction == 0 {
            [by_x, by_y, by_z]
        } else if direction == 1 {
            [by_y, by_x, by_z]
        } else {
            [by_z, by_x, by_y]
        },
    )
}

/// # Safety
/// The grids must have these planes of lines, and the share a turn for each plane.
#[inline(always)]
unsafe fn pass<S: Simd, const ROWS: usize, const COLS: usize, const SKEW: bool>(
    table: &Table<S, ROWS, COLS, SKEW>,
    [lines, planes]: [usize; 2],
    [(mut from, read), (mut to, written)]: [Grid; 2],
    adds: bool,
    ahead: &mut Share,
) {
    let mut left = planes;
    while left > 0 {
        // SAFETY: the caller's promise.
        unsafe {
            ahead.turn();
            for line in 0..lines {
                let from = Line::new(from.add(line * read[1]), read[0]);
                table.apply(from, Line::new(to.add(line * written[1]), written[0]), adds);
            }
        }
        (from, to, left) = (from.wrapping_add(read[2]), to.wrapping_add(written[2]), opaque(left - 1));
    }
}

/// From a cube of `FROM` values in each direction to one of `TO`.
unsafe fn interpolate<S: Simd, const FROM: usize, const TO: usize, const IS_TRANSPOSED: bool>(
    matrix: &Matrix,
    lines: &Lines,
) {
    kernel!(|simd| {
        let Form::Cube(cube) = &matrix.form else { return };
        let Lines { starts, from, to, strides, mut ahead, .. } = *lines;
        let (table, one) = (&Table::<S, TO, FROM, false>::new(simd, &cube.table, 1.0), S::LANES);
        let mut room = MaybeUninit::<[[Wide<S>; MAX_CUBE_POINTS.pow(3)]; 2]>::uninit();
        let first = room.as_mut_ptr().cast::<f64>();
        let second = first.add(FROM * FROM * TO * one);
        for &[read, written] in starts {
            let (from, to, ahead) = (from.add(read as usize).cast_mut(), to.add(written as usize), &mut ahead);
            // The points have a stride that is not known here, and are taken in their order.
            if IS_TRANSPOSED {
                pass(
                    table,
                    [FROM, FROM],
                    [along(0, from, strides[0], [FROM, FROM]), along(0, first, one, [TO, FROM])],
                    false,
                    ahead,
                );
                pass(
                    table,
                    [TO, FROM],
                    [along(1, first, one, [TO, FROM]), along(1, second, one, [TO, TO])],
                    false,
                    ahead,
                );
                pass(table, [TO, TO], [along(2, second, one, [TO, TO]), along(2, to, one, [TO, TO])], false, ahead);
            } else {
                pass(
                    table,
                    [FROM, FROM],
                    [along(2, from, one, [FROM, FROM]), along(2, first, one, [FROM, FROM])],
                    false,
                    ahead,
                );
                pass(
                    table,
                    [FROM, TO],
                    [along(1, first, one, [FROM, FROM]), along(1, second, one, [FROM, TO])],
                    false,
                    ahead,
                );
                pass(
                    table,
                    [TO, TO],
                    [along(0, second, one, [FROM, TO]), along(0, to, strides[1], [TO, TO])],
                    false,
                    ahead,
                );
            }
        }
    })
}

/// Between a cube of values and their gradients at the same points.
unsafe fn differentiate<S: Simd, const POINTS: usize, const IS_ODD: bool, const IS_TRANSPOSED: bool>(
    matrix: &Matrix,
    lines: &Lines,
) {
    kernel!(|simd| {
        let Form::Cube(cube) = &matrix.form else { return };
        let Lines { starts, cols, rows, from, to, mut ahead, .. } = *lines;
        let (table, size) = (&Table::<S, POINTS, POINTS, IS_ODD>::new(simd, &cube.table, -1.0), [POINTS; 2]);
        let stride = if IS_TRANSPOSED { cols[3] } else { rows[3] } as usize;
        for &[read, written] in starts {
            let (from, to) = (from.add(read as usize).cast_mut(), to.add(written as usize));
            macro_rules! in_direction {
                ($($direction:literal)*) => {$(
                    let grids = match IS_TRANSPOSED {
                        true => [along($direction, from.add($direction * S::LANES), stride, size), along($direction, to, S::LANES, size)],
                        false => [along($direction, from, S::LANES, size), along($direction, to.add($direction * S::LANES), stride, size)],
                    };
                    pass(table, size, grids, IS_TRANSPOSED && $direction > 0, &mut ahead);
                )*};
            }
            in_direction!(0 1 2);
        }
    })
}
