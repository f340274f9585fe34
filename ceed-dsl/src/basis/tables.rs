//! The numbers that the backends contract with.

use super::grid_position;
use super::line::{self, LineRule};

/// A basis at the points of its rule.
pub(crate) enum Tables {
    /// The 1D factors of a tensor product, for sum factorisation.
    Tensor(TensorTables),
    /// Every shape function at every point.
    Dense(DenseTables),
}

/// Reversing `interp` leaves it exactly as it is, and reversing a derivative table negates it.
pub(crate) struct TensorTables {
    /// The nodes in one direction.
    pub p: usize,
    /// The points in one direction.
    pub q: usize,
    /// `[p]`
    pub nodes: Vec<f64>,
    /// `[q][p]`
    pub interp: Vec<f64>,
    /// `[q][p]`
    pub grad: Vec<f64>,
    /// `[q][q]`: the derivatives of the Lagrange polynomials on the points.
    pub collocated_grad: Vec<f64>,
    /// Whether `interp` is the identity.
    pub is_collocated: bool,
}

impl TensorTables {
    pub(super) fn new(nodes: Vec<f64>, rule: &LineRule) -> Self {
        let (interp, grad) = symmetric_tables(&nodes, &rule.points);
        Self {
            p: nodes.len(),
            q: rule.points.len(),
            interp,
            grad,
            collocated_grad: symmetric_tables(&rule.points, &rule.points).1,
            is_collocated: nodes == rule.points,
            nodes,
        }
    }
}

/// Values and derivatives, `[point][node]`, each averaged with its mirror image.
fn symmetric_tables(nodes: &[f64], points: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let table: Vec<_> =
        points.iter().flat_map(|&x| (0..nodes.len()).map(move |i| line::lagrange(nodes, i, x))).collect();
    table
        .iter()
        .zip(table.iter().rev())
        .map(|(entry, mirror)| ((entry.0 + mirror.0) / 2.0, (entry.1 - mirror.1) / 2.0))
        .unzip()
}

/// Which derivative a basis has, and how it maps to physical space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    H1,
    Hdiv,
    Hcurl,
}

pub(crate) struct DenseTables {
    pub family: Family,
    /// The reals in one shape function's value: 1, or the dimension.
    pub value_len: usize,
    /// `[k][q][i]`
    pub value: Vec<f64>,
    /// The reals in its gradient, divergence or curl.
    pub derivative_len: usize,
    /// `[k][q][i]`
    pub derivative: Vec<f64>,
}

impl DenseTables {
    /// Tabulates scalar functions; `evaluate` gives each one's value followed by its gradient.
    pub(super) fn h1(dim: usize, points: &[f64], evaluate: impl Fn(&[f64]) -> Vec<[f64; 4]>) -> Self {
        let jets: Vec<_> = points.chunks(dim).flat_map(evaluate).collect();
        let column = |k: usize| jets.iter().map(move |jet| jet[k]);
        Self {
            family: Family::H1,
            value_len: 1,
            value: column(0).collect(),
            derivative_len: dim,
            derivative: (1..=dim).flat_map(column).collect(),
        }
    }

    /// Tabulates products of the Lagrange polynomials on `nodes` at points that form no grid.
    pub(super) fn products(dim: usize, points: &[f64], nodes: &[f64]) -> Self {
        let p = nodes.len();
        Self::h1(dim, points, |point| {
            let factors: Vec<Vec<_>> =
                point.iter().map(|&x| (0..p).map(|i| line::lagrange(nodes, i, x)).collect()).collect();
            let product = |node| {
                let mut jet = [1.0; 4];
                for (direction, (line, i)) in factors.iter().zip(grid_position(node, p)).enumerate() {
                    let (value, slope) = line[i];
                    for (k, entry) in jet.iter_mut().enumerate() {
                        *entry *= if k == direction + 1 { slope } else { value };
                    }
                }
                jet
            };
            (0..p.pow(dim as u32)).map(product).collect()
        })
    }
}
