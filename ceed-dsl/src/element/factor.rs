//! One table of points by nodes, and what is known of it.

use super::polynomials::Polynomials;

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
    /// What it tabulates the product of, so that it can be evaluated at other points. Empty if that is not known.
    pub polynomials: Vec<Polynomials>,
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
        Self { num_points, num_nodes, entries, symmetry, is_identity, polynomials: Vec::new() }
    }

    pub fn of_polynomials(polynomials: Polynomials, points: &[f64]) -> Self {
        let mut entries: Vec<_> = points.iter().flat_map(|&x| polynomials.at(x)).collect();
        let is_centred = |line: &[f64]| line.iter().zip(line.iter().rev()).all(|(x, mirror)| *x == -mirror);
        // The mean with the mirror image makes the symmetry exact.
        if is_centred(points) && is_centred(&polynomials.nodes) {
            let sign = [1.0, -1.0][polynomials.derivative % 2];
            entries =
                entries.iter().zip(entries.iter().rev()).map(|(entry, mirror)| (entry + sign * mirror) / 2.0).collect();
        }
        Self { polynomials: vec![polynomials], ..Self::from_entries(points.len(), entries) }
    }

    /// The product, entry by entry, with a table of the same size. The order of the two does not matter.
    pub fn times(&self, other: &Self) -> Self {
        let entries = self.entries.iter().zip(&other.entries).map(|(a, b)| a * b).collect();
        let mut polynomials = [&self.polynomials[..], &other.polynomials].concat();
        polynomials.sort_by_key(|polynomials| polynomials.derivative);
        if self.polynomials.is_empty() || other.polynomials.is_empty() {
            polynomials.clear();
        }
        Self { polynomials, ..Self::from_entries(self.num_points, entries) }
    }

    pub fn at(&self, point: usize, node: usize) -> f64 {
        self.entries[point * self.num_nodes + node]
    }
}
