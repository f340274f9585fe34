//! One table of points by nodes, and what is known of it.

use super::monomials::Derivative;
use super::polynomials::Polynomials;
use crate::sort;

/// A table that takes values at nodes to values at points: in one direction, or in the whole element.
///
/// The engines choose their fast paths by its properties, which are read off its entries.
#[derive(Debug, PartialEq)]
pub(crate) struct Factor {
    pub num_points: usize,
    pub num_nodes: usize,
    /// `[point][node]`
    pub entries: Vec<f64>,
    pub symmetry: Symmetry,
    pub is_identity: bool,
    /// The Lagrange polynomials whose product it tabulates, so that it can be evaluated at other points. Empty
    /// for any other functions.
    pub polynomials: Vec<Polynomials>,
    /// The same for the table of a whole element.
    pub derivatives: Vec<Derivative>,
}

/// What reversing both the points and the nodes does to a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symmetry {
    /// It stays as it is.
    Symmetric,
    /// It changes its sign.
    Skew,
    None,
}

impl Symmetry {
    /// What the table is multiplied by.
    pub fn sign(self) -> Option<i8> {
        match self {
            Self::Symmetric => Some(1),
            Self::Skew => Some(-1),
            Self::None => None,
        }
    }
}

impl Factor {
    pub fn from_entries(num_points: usize, entries: Vec<f64>) -> Self {
        let num_nodes = entries.len() / num_points;
        let mirrors =
            |sign: f64| entries.iter().zip(entries.iter().rev()).all(|(entry, mirror)| *entry == sign * mirror);
        let symmetry =
            [(1.0, Symmetry::Symmetric), (-1.0, Symmetry::Skew)].into_iter().find(|(sign, _)| mirrors(*sign));
        let is_identity = num_points == num_nodes
            && entries.iter().enumerate().all(|(n, &entry)| entry == f64::from(n / num_nodes == n % num_nodes));
        let symmetry = symmetry.map_or(Symmetry::None, |(_, symmetry)| symmetry);
        Self { num_points, num_nodes, entries, symmetry, is_identity, polynomials: Vec::new(), derivatives: Vec::new() }
    }

    /// The table of one direction. If it has a symmetry but for rounding, that is made exact.
    pub fn of_line(num_points: usize, mut entries: Vec<f64>) -> Self {
        let rounding = 1e-13 * entries.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
        let mirrored = || entries.iter().zip(entries.iter().rev());
        let nearly_mirrors = |sign: &f64| mirrored().all(|(entry, mirror)| (entry - sign * mirror).abs() <= rounding);
        if let Some(sign) = [1.0, -1.0].into_iter().find(nearly_mirrors) {
            entries = mirrored().map(|(entry, mirror)| (entry + sign * mirror) / 2.0).collect();
        }
        Self::from_entries(num_points, entries)
    }

    pub fn of_polynomials(polynomials: Polynomials, points: &[f64]) -> Self {
        let entries = points.iter().flat_map(|&x| polynomials.at(x)).collect();
        Self { polynomials: vec![polynomials], ..Self::of_line(points.len(), entries) }
    }

    /// The product, entry by entry, with a table of the same size. The order of the two does not matter.
    pub fn times(&self, other: &Self) -> Self {
        let entries = self.entries.iter().zip(&other.entries).map(|(a, b)| a * b).collect();
        let mut polynomials = [&self.polynomials[..], &other.polynomials].concat();
        sort::few_by_key(&mut polynomials, |polynomials| polynomials.derivative);
        if self.polynomials.is_empty() || other.polynomials.is_empty() {
            polynomials.clear();
        }
        let mut derivatives = [&self.derivatives[..], &other.derivatives].concat();
        sort::few_by_key(&mut derivatives, Derivative::key);
        if self.derivatives.is_empty() || other.derivatives.is_empty() {
            derivatives.clear();
        }
        Self { polynomials, derivatives, ..Self::from_entries(self.num_points, entries) }
    }

    pub fn at(&self, point: usize, node: usize) -> f64 {
        self.entries[point * self.num_nodes + node]
    }
}
