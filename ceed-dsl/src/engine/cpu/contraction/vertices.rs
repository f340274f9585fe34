//! The gradient of a field on a hexahedron of degree 1, as one contraction.

use super::{Form, Lines, Matrix, kernel};
use crate::engine::cpu::trilinear::{Grid, Trilinear};
use crate::simd::{Simd, Wide};

impl Matrix {
    /// Its columns lie side by side. So do the three rows of each point, and it does not add to them.
    pub fn gradient_from_vertices(grid: Grid) -> Self {
        Self { rows: 3 * grid.num_points(), cols: 8, form: Form::Vertices(grid) }
    }
}

pub(super) unsafe fn apply<S: Simd>(matrix: &Matrix, lines: &Lines) {
    kernel!(|simd| {
        let Form::Vertices(grid) = &matrix.form else { return };
        let (xs, stride) = (&grid.along[0][..], lines.rows.get(3).map_or(0, |&place| place as usize));
        let mut ahead = lines.ahead;
        for &[first_read, first_written] in lines.starts {
            let function = Trilinear::new(simd, grid, lines.from.add(first_read as usize));
            let mut to = lines.to.add(first_written as usize);
            for &z in &grid.along[2] {
                for &y in &grid.along[1] {
                    ahead.turn();
                    let line = function.on_line(Wide::splat(simd, y), Wide::splat(simd, z));
                    for &x in xs {
                        let [by_x, by_y, by_z] = line.gradient(Wide::splat(simd, x));
                        by_x.write(to, 0);
                        by_y.write(to, 1);
                        by_z.write(to, 2);
                        to = to.wrapping_add(stride);
                    }
                }
            }
        }
    })
}
