//! Quadrature rules.

mod facets;
mod line;
mod prism;
mod pyramid;
mod simplex;

use std::fmt;
use std::sync::Arc;

pub(crate) use line::{LineRule, lobatto_nodes};

use crate::Topology;
use crate::error::{BasisError, Result};

const MAX_LINE_POINTS: usize = 16;
const MAX_POINTS: usize = MAX_LINE_POINTS.pow(3);
const MAX_ORDER: usize = 28;

/// Quadrature points and weights on a reference element. Cloning shares them.
///
/// ```
/// let rule = ceed_dsl::Rule::gauss(2, 3)?;
/// assert_eq!(rule.num_points(), 9);
/// assert!((rule.weights().iter().sum::<f64>() - 4.0).abs() < 1e-14);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Rule(Arc<Points>);

struct Points {
    topology: Topology,
    points: Vec<f64>,
    weights: Vec<f64>,
    line: Option<LineRule>,
}

impl Rule {
    /// The Gauss-Legendre rule on `[-1, 1]^dim` with `q` points in each direction, 1 to 16.
    ///
    /// It is exact to degree `2q - 1` in each coordinate. The first direction is fastest.
    pub fn gauss(dim: usize, q: usize) -> Result<Self> {
        check_count("each direction of a Gauss rule", q, 1, MAX_LINE_POINTS)?;
        Self::product(dim, LineRule::gauss(q))
    }

    /// The Gauss-Lobatto rule on `[-1, 1]^dim` with `q` points in each direction, 2 to 16.
    ///
    /// It is exact to degree `2q - 3` in each coordinate, and its points are the nodes of the
    /// Lagrange basis of degree `q - 1`.
    pub fn lobatto(dim: usize, q: usize) -> Result<Self> {
        check_count("each direction of a Lobatto rule", q, 2, MAX_LINE_POINTS)?;
        Self::product(dim, LineRule::lobatto(q))
    }

    /// A rule on the line, the triangle or the tetrahedron that is exact to total degree `order`,
    /// at most 28. Its weights are positive and its points lie inside.
    pub fn simplex(dim: usize, order: usize) -> Result<Self> {
        check_order(order)?;
        let topology = match dim {
            1 => return Self::gauss(1, order / 2 + 1),
            2 => Topology::Triangle,
            3 => Topology::Tet,
            _ => return Err(BasisError::Dimension { dim }.into()),
        };
        let (points, weights) = simplex::quadrature(dim, order);
        Self::from_points(topology, &points, &weights)
    }

    /// A rule on the prism that is exact to degree `order` on the triangle times degree `order` along the axis,
    /// at most 28. It is the triangle's rule times a Gauss rule, and the triangle's points are fastest.
    pub fn prism(order: usize) -> Result<Self> {
        check_order(order)?;
        let (points, weights) = prism::quadrature(order);
        Self::from_points(Topology::Prism, &points, &weights)
    }

    /// A rule on the pyramid that is exact to degree `order` in each of `x / (1 - z)`, `y / (1 - z)` and `z`, at
    /// most 28. That takes in the polynomials of total degree `order`, and at order `2p` the products of the
    /// rational shape functions of degree `p`, and of their gradients.
    pub fn pyramid(order: usize) -> Result<Self> {
        check_order(order)?;
        let (points, weights) = pyramid::quadrature(order);
        Self::from_points(Topology::Pyramid, &points, &weights)
    }

    /// The rule of an order on any shape.
    pub(crate) fn of_order(topology: Topology, order: usize) -> Result<Self> {
        match topology {
            Topology::Line | Topology::Quad | Topology::Hex => Self::gauss(topology.dim(), order / 2 + 1),
            Topology::Triangle | Topology::Tet => Self::simplex(topology.dim(), order),
            Topology::Prism => Self::prism(order),
            Topology::Pyramid => Self::pyramid(order),
        }
    }

    /// A rule of your own, with `points` as `[q][k]`. It has 1 to 4096 points.
    pub fn from_points(topology: Topology, points: &[f64], weights: &[f64]) -> Result<Self> {
        check_count("a rule", weights.len(), 1, MAX_POINTS)?;
        let expected = weights.len() * topology.dim();
        if points.len() != expected {
            return Err(BasisError::Length { array: "points", shape: "[q][k]", len: points.len(), expected }.into());
        }
        BasisError::check_finite("points", points)?;
        BasisError::check_finite("weights", weights)?;
        Ok(Self(Arc::new(Points { topology, points: points.to_vec(), weights: weights.to_vec(), line: None })))
    }

    /// Points to evaluate at, `[q][k]`, with weights of zero.
    pub(crate) fn unweighted(topology: Topology, points: &[f64]) -> Result<Self> {
        Self::from_points(topology, points, &vec![0.0; points.len() / topology.dim()])
    }

    /// The same for the grid that has `points` in each direction.
    pub(crate) fn unweighted_grid(dim: usize, points: &[f64]) -> Result<Self> {
        Self::product(dim, LineRule { points: points.to_vec(), weights: vec![0.0; points.len()] })
    }

    fn product(dim: usize, line: LineRule) -> Result<Self> {
        let topology = match dim {
            1 => Topology::Line,
            2 => Topology::Quad,
            3 => Topology::Hex,
            _ => return Err(BasisError::Dimension { dim }.into()),
        };
        let weights = grid_points(&vec![&line.weights; dim]);
        Ok(Self(Arc::new(Points {
            topology,
            points: grid_points(&vec![&line.points; dim]),
            weights: weights.chunks(dim).map(|weights| weights.iter().product()).collect(),
            line: Some(line),
        })))
    }

    /// The reference element.
    pub fn topology(&self) -> Topology {
        self.0.topology
    }

    /// The number of reference coordinates.
    pub fn dim(&self) -> usize {
        self.0.topology.dim()
    }

    /// The number of points in an element.
    pub fn num_points(&self) -> usize {
        self.0.weights.len()
    }

    /// The reference coordinates, `[q][k]`.
    pub fn points(&self) -> &[f64] {
        &self.0.points
    }

    /// The weights, `[q]`.
    pub fn weights(&self) -> &[f64] {
        &self.0.weights
    }

    /// The number of the point that is nearest to `place`.
    pub(crate) fn nearest(&self, place: &[f64]) -> usize {
        let distance = |point: &[f64]| point.iter().zip(place).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let distances = self.points().chunks(self.dim()).map(distance).enumerate();
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(point, _)| point)
    }

    /// The 1D factor of a product rule.
    pub(crate) fn line(&self) -> Option<&LineRule> {
        self.0.line.as_ref()
    }

    /// Whether both have the same points and weights in the same order, to rounding.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let close = |a: &[f64], b: &[f64]| {
            let tolerance = 1e-13 * a.iter().fold(1.0, |largest, x| x.abs().max(largest));
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
        };
        self.topology() == other.topology()
            && close(self.points(), other.points())
            && close(self.weights(), other.weights())
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rule")
            .field("topology", &self.topology())
            .field("num_points", &self.num_points())
            .finish_non_exhaustive()
    }
}

/// The `[point][k]` coordinates of the product of `lines`, first direction fastest.
pub(crate) fn grid_points(lines: &[impl AsRef<[f64]>]) -> Vec<f64> {
    let lines = || lines.iter().map(AsRef::as_ref);
    let point = |index: usize| {
        lines().scan(index, |rest, line| Some(line[std::mem::replace(rest, *rest / line.len()) % line.len()]))
    };
    (0..lines().map(<[f64]>::len).product()).flat_map(point).collect()
}

fn check_order(order: usize) -> Result<(), BasisError> {
    if order > MAX_ORDER { Err(BasisError::Order { order, max: MAX_ORDER }) } else { Ok(()) }
}

fn check_count(rule: &'static str, points: usize, min: usize, max: usize) -> Result<()> {
    if (min..=max).contains(&points) {
        return Ok(());
    }
    Err(BasisError::PointCount { rule, points, min, max }.into())
}
