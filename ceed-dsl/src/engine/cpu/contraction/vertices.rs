//! The gradient of a trilinear function, straight from the vertices of a hexahedron.
//!
//! Each derivative is constant along its own direction and linear along the others. So a point takes two multiply-adds,
//! and nothing is stored between the directions.

use super::{Form, Lines, Matrix, kernel};
use crate::simd::{Simd, Wide};

/// The points, by the value there of the second vertex's function of each direction.
#[derive(Clone)]
pub(super) struct Grid {
    along: [Vec<f64>; 3],
    /// Those functions' derivative.
    slope: f64,
}

impl Matrix {
    /// Its rows are `[point][derivative]`, and a point's three lie side by side. It does not add to them.
    pub fn gradient_from_vertices(along: [Vec<f64>; 3], slope: f64) -> Self {
        let rows = 3 * along.iter().map(Vec::len).product::<usize>();
        Self { rows, cols: 8, form: Form::Vertices(Grid { along, slope }) }
    }
}

pub(super) unsafe fn apply<S: Simd>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::Vertices(Grid { along: [xs, ys, zs], slope }) = &matrix.form else { return };
        let (xs, ys, slope) = (&xs[..], &ys[..], Wide::splat(simd, *slope));
        let stride = lines.rows.get(3).map_or(0, |&place| place as usize);
        for &[first_read, first_written] in lines.starts {
            // The coefficients of 1, x, y, xy, z, xz, yz and xyz.
            let mut c = [slope; 8];
            for (value, &col) in c.iter_mut().zip(&lines.cols[..8]) {
                *value = slope * Wide::read(simd, lines.from.add((first_read + col) as usize), 0);
            }
            c = [c[0], c[1] - c[0], c[2], c[3] - c[2], c[4], c[5] - c[4], c[6], c[7] - c[6]];
            c = [c[0], c[1], c[2] - c[0], c[3] - c[1], c[4], c[5], c[6] - c[4], c[7] - c[5]];
            c = [c[0], c[1], c[2], c[3], c[4] - c[0], c[5] - c[1], c[6] - c[2], c[7] - c[3]];
            let mut to = lines.to.add(first_written as usize);
            for &z in zs {
                let z = Wide::splat(simd, z);
                let (of_x, of_y, of_xy) = (z.mul_add(c[5], c[1]), z.mul_add(c[6], c[2]), z.mul_add(c[7], c[3]));
                for &y in ys {
                    let y = Wide::splat(simd, y);
                    let (by_x, of_z, of_xz) = (y.mul_add(of_xy, of_x), y.mul_add(c[6], c[4]), y.mul_add(c[7], c[5]));
                    for &x in xs {
                        let x = Wide::splat(simd, x);
                        by_x.write(to, 0);
                        x.mul_add(of_xy, of_y).write(to, 1);
                        x.mul_add(of_xz, of_z).write(to, 2);
                        to = to.wrapping_add(stride);
                    }
                }
            }
        }
    })
}
