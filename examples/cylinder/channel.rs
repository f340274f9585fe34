//! The mesh of the channel: rings of curved quadrilaterals around the disc, within a grid of rectangles.

use std::collections::HashMap;

use ceed_dsl::{ElementBlock, Mesh, Result, Topology};

pub const HEIGHT: f64 = 0.41;
const LENGTH: f64 = 2.2;
const CENTRE: f64 = 0.2;
const RADIUS: f64 = 0.05;
/// Half the side of the square that the rings fill.
const REACH: f64 = 0.12;

type Point = [f64; 2];

/// The channel, with the groups `inlet`, `walls` and `cylinder`, and curved cells of `degree`. The square has
/// `2 * fineness` cells along each side, so the disc has vertices at its front and its back.
pub fn mesh(fineness: usize, degree: usize) -> Result<Mesh> {
    let cells = [rings(fineness), rectangles(fineness)].concat();
    let (mut numbers, mut coordinates) = (HashMap::new(), Vec::new());
    let mut number = |point: Point| {
        *numbers.entry(point.map(|x| (x * 1e9).round() as i64)).or_insert_with(|| {
            coordinates.extend(point);
            coordinates.len() / 2 - 1
        })
    };
    let corners: Vec<_> = cells.iter().flatten().copied().map(&mut number).collect();
    let mut edges_where = |distance: fn(Point) -> f64| -> Vec<_> {
        let edges = cells.iter().flat_map(|cell| (0..4).map(|n| [cell[n], cell[(n + 1) % 4]]));
        edges.filter(|ends| ends.iter().all(|&end| distance(end).abs() < 1e-9)).flatten().map(&mut number).collect()
    };
    let inlet = edges_where(|[x, _]| x);
    let walls = edges_where(|[_, y]| y * (HEIGHT - y));
    let hole = edges_where(|point| half_side(point) - RADIUS);
    let blocks = [
        ElementBlock::new(Topology::Quad, &corners),
        ElementBlock::new(Topology::Line, &inlet).in_group("inlet"),
        ElementBlock::new(Topology::Line, &walls).in_group("walls"),
        ElementBlock::new(Topology::Line, &hole).in_group("cylinder"),
    ];
    Mesh::from_arrays(2, &coordinates, &blocks)?.mapped(degree, rounded)
}

/// Half the side of the square around the centre that a point lies on.
fn half_side([x, y]: Point) -> f64 {
    (x - CENTRE).abs().max((y - CENTRE).abs())
}

/// Makes the square hole round, and the squares around it less and less so.
fn rounded([x, y, _]: [f64; 3]) -> [f64; 3] {
    let (square, dx, dy) = (half_side([x, y]), x - CENTRE, y - CENTRE);
    let roundness = ((REACH - square) / (REACH - RADIUS)).max(0.0);
    let scale = 1.0 + roundness * (square / dx.hypot(dy) - 1.0);
    [CENTRE + scale * dx, CENTRE + scale * dy, 0.0]
}

/// The ends of `count` intervals, of which the last is about `growth` times as long as the first.
fn graded(from: f64, to: f64, count: usize, growth: f64) -> Vec<f64> {
    let share = |n: usize| match growth {
        1.0 => n as f64 / count as f64,
        _ => (growth.powf(n as f64 / count as f64) - 1.0) / (growth - 1.0),
    };
    (0..=count).map(|n| from + (to - from) * share(n)).collect()
}

fn grid(first: &[f64], second: &[f64]) -> Vec<[Point; 4]> {
    let cell = |a: &[f64], b: &[f64]| [[a[0], b[0]], [a[1], b[0]], [a[1], b[1]], [a[0], b[1]]];
    first.windows(2).flat_map(|a| second.windows(2).map(move |b| cell(a, b))).collect()
}

fn rings(fineness: usize) -> Vec<[Point; 4]> {
    let quarter = grid(&graded(RADIUS, REACH, 2 * fineness, 6.0), &graded(-1.0, 1.0, 2 * fineness, 1.0));
    let place = |[cos, sin]: Point, [out, along]: Point| {
        [CENTRE + out * (cos - sin * along), CENTRE + out * (sin + cos * along)]
    };
    let sides = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]];
    sides.into_iter().flat_map(|side| quarter.iter().map(move |cell| cell.map(|corner| place(side, corner)))).collect()
}

fn rectangles(fineness: usize) -> Vec<[Point; 4]> {
    let (low, high, few) = (CENTRE - REACH, CENTRE + REACH, fineness.div_ceil(2));
    let ends =
        |last: Vec<f64>| [&graded(0.0, low, few, 1.0), &graded(low, high, 2 * fineness, 1.0)[1..], &last[1..]].concat();
    let mut cells = grid(&ends(graded(high, LENGTH, 4 * fineness, 12.0)), &ends(graded(high, HEIGHT, few, 1.0)));
    cells.retain(|[first, _, last, _]| half_side([0, 1].map(|k| (first[k] + last[k]) / 2.0)) > REACH);
    cells
}
