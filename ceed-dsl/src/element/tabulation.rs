//! An evaluation of an element at the points of a rule, as a sum of terms.

use std::sync::Arc;

use super::factor::Factor;
use super::polynomials::MAX_LINE_NODES;
use crate::sort;

/// What a basis gives at each point: `num_entries` numbers for each component of a field.
///
/// The gradient on a hexahedron has three entries of one term each. The curl of a Nédélec element there
/// has three of two terms each.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tabulation {
    /// In a trace, those of all facets together.
    pub num_points: usize,
    /// The facets of a trace, which share its points equally. 1 inside a cell.
    pub num_facets: usize,
    pub num_nodes: usize,
    pub num_entries: usize,
    /// In the order of their entries. Each entry has at least one for each facet.
    pub terms: Vec<Term>,
    /// Whether each term has one factor for each direction of a product rule. In a trace those are the cell's
    /// directions, and the factor across the facet has one row.
    pub is_sum_factorised: bool,
}

/// A product of factors, from a block of the element's nodes to one entry at the points.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Term {
    /// Where the block starts. It is a grid with one axis for each factor, the first one fastest.
    pub first_node: usize,
    pub entry: usize,
    /// The facet whose points it gives. 0 inside a cell.
    pub facet: usize,
    /// 1 or -1; or 0 in an entry that vanishes.
    pub sign: i8,
    pub factors: Vec<Arc<Factor>>,
}

/// The most common sum of terms: the values of a product of 1D polynomials, its gradient, or both in that order.
pub(crate) struct ValueAndGradient<'a> {
    pub has_gradient: bool,
    /// The factor of the values in each direction.
    pub values: Vec<&'a Arc<Factor>>,
}

impl Term {
    /// The block's nodes along each axis; 1 along those that it lacks.
    pub fn extents(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.factors.get(axis).map_or(1, |factor| factor.num_nodes))
    }

    pub fn num_nodes(&self) -> usize {
        self.extents().iter().product()
    }

    /// The product multiplied out, with its sign: `[point][node of the block]`.
    pub fn table(&self) -> Vec<f64> {
        let (mut table, mut width) = (vec![f64::from(self.sign)], 1);
        for factor in &self.factors {
            let mut wider = Vec::with_capacity(table.len() * factor.entries.len());
            for slow in factor.entries.chunks(factor.num_nodes) {
                for fast in table.chunks(width) {
                    wider.extend(slow.iter().flat_map(|slow| fast.iter().map(move |fast| fast * slow)));
                }
            }
            (table, width) = (wider, width * factor.num_nodes);
        }
        table
    }
}

impl Tabulation {
    /// Puts the entries of `more` after these.
    pub fn append(&mut self, more: &Self) {
        let first = self.num_entries;
        self.terms.extend(more.terms.iter().map(|term| Term { entry: first + term.entry, ..term.clone() }));
        self.num_entries += more.num_entries;
    }

    pub fn terms_of(&self, entry: usize) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(move |term| term.entry == entry)
    }

    /// The terms of each block, in the order of the nodes.
    pub fn blocks(&self) -> Vec<Vec<&Term>> {
        let mut terms: Vec<_> = self.terms.iter().collect();
        sort::few_by_key(&mut terms, |term| term.first_node);
        terms.chunk_by(|a, b| a.first_node == b.first_node).map(<[_]>::to_vec).collect()
    }

    pub fn factors(&self) -> impl Iterator<Item = &Arc<Factor>> {
        self.terms.iter().flat_map(|term| &term.factors)
    }

    /// Every shape function at every point: `[entry][point][node]`.
    pub fn dense(&self) -> Vec<f64> {
        let len = self.num_points * self.num_nodes;
        let mut dense = vec![0.0; self.num_entries * len];
        for term in &self.terms {
            let rows = dense[term.entry * len + term.facet * (len / self.num_facets)..].chunks_mut(self.num_nodes);
            for (row, part) in rows.zip(term.table().chunks(term.num_nodes())) {
                row[term.first_node..].iter_mut().zip(part).for_each(|(sum, x)| *sum += x);
            }
        }
        dense
    }

    /// Whether it can be evaluated at points other than the rule's.
    pub fn has_polynomials(&self) -> bool {
        self.factors().all(|factor| match &factor.derivatives[..] {
            _ if self.is_sum_factorised => !factor.polynomials.is_empty(),
            derivatives => !derivatives.is_empty() && derivatives.iter().all(|it| it.monomials().is_some()),
        })
    }

    /// Makes `table` every shape function at one point, `[entry][node]`. It must be a basis's own, and
    /// [have polynomials](Self::has_polynomials).
    pub fn at_point(&self, point: [f64; 3], table: &mut Vec<f64>) {
        table.clear();
        table.resize(self.num_entries * self.num_nodes, 0.0);
        for term in &self.terms {
            let (row, sign) = (&mut table[term.entry * self.num_nodes + term.first_node..], f64::from(term.sign));
            if let [derivative] = &term.factors[0].derivatives[..] {
                derivative.monomials().expect("it has polynomials").add_row(point, sign, row);
                continue;
            }
            let mut lines = [[1.0; MAX_LINE_NODES]; 3];
            for ((line, factor), x) in lines.iter_mut().zip(&term.factors).zip(point) {
                line.iter_mut().zip(factor.polynomials[0].at(x)).for_each(|(to, value)| *to = value);
            }
            let [nx, ny, nz] = term.extents();
            for (n, row) in row.chunks_mut(nx).take(ny * nz).enumerate() {
                let across = sign * lines[1][n % ny] * lines[2][n / ny];
                row.iter_mut().zip(lines[0]).for_each(|(sum, along)| *sum += across * along);
            }
        }
    }

    /// None unless the terms are those of [`ValueAndGradient`], in two or three dimensions.
    pub fn as_value_and_gradient(&self) -> Option<ValueAndGradient<'_>> {
        let dim = Some(self.terms[0].factors.len()).filter(|&dim| dim > 1 && self.is_sum_factorised)?;
        let has_gradient = self.num_entries >= dim;
        let num_values = self.num_entries - if has_gradient { dim } else { 0 };
        let is_derivative = |factor: &Factor, order: usize| matches!(&factor.polynomials[..], [polynomials] if polynomials.derivative == order);
        let fits = |(n, term): (usize, &Term)| {
            let mut factors = term.factors.iter().enumerate();
            (term.entry, term.sign, term.num_nodes()) == (n, 1, self.num_nodes)
                && factors.all(|(direction, factor)| is_derivative(factor, usize::from(n == num_values + direction)))
        };
        if num_values > 1 || !self.terms.iter().enumerate().all(fits) {
            return None;
        }
        let along = |direction: usize| self.terms.iter().map(move |term| &term.factors[direction]);
        let values = (0..dim).map(|direction| along(direction).find(|factor| is_derivative(factor, 0)));
        Some(ValueAndGradient { has_gradient, values: values.collect::<Option<_>>()? })
    }

    /// The products of each shape function with the same one of `other`, as a diagonal needs them.
    ///
    /// Also gives the entry of the product for each pair of entries, `[own][other's]`. Equal products share
    /// one, and those that vanish have none. None if the two do not have the same blocks.
    pub fn products(&self, other: &Self) -> Option<(Self, Vec<Option<usize>>)> {
        let outline = |of: &Self| {
            let blocks = of.blocks().into_iter().map(|terms| (terms[0].first_node, terms[0].extents()));
            (of.is_sum_factorised, blocks.collect::<Vec<_>>())
        };
        if outline(self) != outline(other) {
            return None;
        }
        let (mut sums, mut places) = (Vec::<Vec<Term>>::new(), Vec::new());
        for (own, theirs) in (0..self.num_entries).flat_map(|own| (0..other.num_entries).map(move |n| (own, n))) {
            let pairs = self.terms_of(own).flat_map(|a| other.terms_of(theirs).map(move |b| (a, b)));
            let product = |(a, b): (&Term, &Term)| {
                let factors = a.factors.iter().zip(&b.factors).map(|(a, b)| Arc::new(a.times(b)));
                Term { entry: 0, sign: a.sign * b.sign, factors: factors.collect(), ..*a }
            };
            let sum: Vec<_> =
                pairs.filter(|(a, b)| (a.facet, a.first_node) == (b.facet, b.first_node)).map(product).collect();
            let place = sums.iter().position(|known| *known == sum).unwrap_or(sums.len());
            places.push((!sum.is_empty()).then_some(place));
            if place == sums.len() && !sum.is_empty() {
                sums.push(sum);
            }
        }
        let num_entries = sums.len();
        let numbered = |(entry, sum): (usize, Vec<Term>)| sum.into_iter().map(move |term| Term { entry, ..term });
        Some((Self { num_entries, terms: sums.into_iter().enumerate().flat_map(numbered).collect(), ..*self }, places))
    }
}
