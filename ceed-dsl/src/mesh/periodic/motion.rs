//! Rigid motions, and the one that takes some points to others.

use std::array::from_fn;

use crate::cell::point::{cross, difference, distance, dot};

pub(crate) type Point = [f64; 3];
/// `[row][column]`
pub(crate) type Matrix = [[f64; 3]; 3];

pub(crate) const IDENTITY: Matrix = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// Two matrices whose entries differ by less are one, up to rounding.
pub(crate) const ROUNDING: f64 = 1e-12;

/// `x ↦ rotation x + shift`
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct RigidMotion {
    pub rotation: Matrix,
    pub shift: Point,
}

impl RigidMotion {
    pub const NONE: Self = Self { rotation: IDENTITY, shift: [0.0; 3] };

    pub fn apply(&self, point: &Point) -> Point {
        from_fn(|k| dot(&self.rotation[k], point) + self.shift[k])
    }

    pub fn after(&self, first: &Self) -> Self {
        Self { rotation: product(&self.rotation, &first.rotation), shift: self.apply(&first.shift) }
    }

    pub fn inverse(&self) -> Self {
        let rotation = transpose(&self.rotation);
        Self { rotation, shift: rotation.map(|row| -dot(&row, &self.shift)) }
    }

    /// The motion that takes the first point of each pair to within `tolerance` of the second. It has the first
    /// of the `likely` rotations that will do, or else the only one that the points allow.
    pub(in crate::mesh) fn fit(
        pairs: &[[Point; 2]],
        likely: impl Iterator<Item = Matrix>,
        space_dim: usize,
        tolerance: f64,
    ) -> Option<Self> {
        let [from, to] = *pairs.first()?;
        let with_rotation = |rotation: Matrix| Self { rotation, shift: from_fn(|k| to[k] - dot(&rotation[k], &from)) };
        let rotations = likely.chain(rotation_between(pairs, space_dim, tolerance));
        let mut motions = rotations.filter(|rotation| is_rotation(rotation, space_dim)).map(with_rotation);
        motions.find(|motion| pairs.iter().all(|[from, to]| distance(&motion.apply(from), to) <= tolerance))
    }
}

/// Spans a frame with the pairs that lie farthest apart, and turns the first points' frame into the second points'.
fn rotation_between(pairs: &[[Point; 2]], space_dim: usize, tolerance: f64) -> Option<Matrix> {
    let farthest = |part: &dyn Fn(usize, Point) -> Point| {
        let parts = pairs.iter().map(|pair| [0, 1].map(|side| part(side, difference(&pair[side], &pairs[0][side]))));
        let longest = parts.max_by(|[a, _], [b, _]| dot(a, a).total_cmp(&dot(b, b)))?;
        longest.iter().all(|step| dot(step, step).sqrt() > tolerance).then(|| longest.map(normalized))
    };
    let along = farthest(&|_, step| step)?;
    let normal = if space_dim == 3 { farthest(&|side, step| cross(&along[side], &step))? } else { [IDENTITY[2]; 2] };
    let [from, to] = [0, 1].map(|side| {
        let across = normalized(cross(&along[side], &normal[side]));
        [along[side], cross(&across, &along[side]), across]
    });
    Some(product(&transpose(&to), &from))
}

/// Whether it is a rotation that leaves alone the coordinates that the mesh lacks.
fn is_rotation(matrix: &Matrix, space_dim: usize) -> bool {
    are_close(&product(matrix, &transpose(matrix)), &IDENTITY, ROUNDING)
        && dot(&matrix[0], &cross(&matrix[1], &matrix[2])) > 0.0
        && (space_dim..3).all(|k| distance(&matrix[k], &IDENTITY[k]) <= ROUNDING)
}

/// The direction that a rotation keeps, unless it keeps all to within `tolerance`.
pub(super) fn axis(rotation: &Matrix, tolerance: f64) -> Option<Point> {
    let rows: Matrix = from_fn(|k| difference(&rotation[k], &IDENTITY[k]));
    let normals = (0..3).map(|k| cross(&rows[k], &rows[(k + 1) % 3]));
    let longest = normals.max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)))?;
    (!are_close(rotation, &IDENTITY, tolerance)).then(|| normalized(longest))
}

pub(crate) fn are_close(a: &Matrix, b: &Matrix, tolerance: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| distance(a, b) <= tolerance)
}

pub(super) fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let columns = transpose(b);
    a.map(|row| columns.map(|column| dot(&row, &column)))
}

fn transpose(matrix: &Matrix) -> Matrix {
    from_fn(|column| matrix.map(|row| row[column]))
}

fn normalized(direction: Point) -> Point {
    let length = dot(&direction, &direction).sqrt();
    direction.map(|x| x / length)
}
