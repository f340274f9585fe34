//! A field's sum of terms at arbitrary points, with one point in each SIMD lane.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use std::ops::Range;

use crate::element::{Derivative, Factor, MAX_LINE_NODES, MAX_VARIABLES, Monomials, Polynomials, Tabulation};
use crate::form::Field;
use crate::simd::{MAX_LANES, Simd, Wide};

/// The values, and the first and second derivatives.
const MAX_ORDERS: usize = 3;

/// The rows of the factors at the points lie in a scratch array, counted in registers. Its first is 1.
pub(super) struct TermsAtPoints {
    lines: Vec<Line>,
    dense: Vec<DenseRow>,
    /// Rows that are the product of two others: the three starts, and their length.
    products: Vec<[usize; 4]>,
    terms: Vec<TermRows>,
    pub scratch_len: usize,
}

/// The polynomials on one set of nodes in one direction. Their rows are `[derivative][node]`.
struct Line {
    direction: usize,
    /// With the highest derivative that is needed, or at least the first.
    polynomials: Polynomials,
    scales: Vec<f64>,
    at: usize,
}

/// One derivative of all functions of a cell that has no factor for each direction. Its monomials follow its row.
struct DenseRow {
    derivative: Derivative,
    at: usize,
}

struct TermRows {
    first_node: usize,
    /// The place of its entry among the field's reals, for each component.
    reals: Vec<usize>,
    sign: f64,
    rows: [Range<usize>; 3],
}

impl TermsAtPoints {
    /// Every factor must have its polynomials.
    pub fn new(field: &Field, tabulation: &Tabulation) -> Self {
        let mut plan =
            Self { lines: Vec::new(), dense: Vec::new(), products: Vec::new(), terms: Vec::new(), scratch_len: 1 };
        for term in &tabulation.terms {
            let rows = [0, 1, 2].map(|k| term.factors.get(k).map_or(0..1, |factor| plan.row(k, factor)));
            let reals = (0..field.num_comp).map(|comp| field.real_of(comp, term.entry)).collect();
            plan.terms.push(TermRows { first_node: term.first_node, reals, sign: term.sign.into(), rows });
        }
        plan
    }

    fn row(&mut self, direction: usize, factor: &Factor) -> Range<usize> {
        let len = factor.num_nodes;
        let mut starts: Vec<_> =
            factor.polynomials.iter().map(|polynomials| self.line(direction, polynomials)).collect();
        starts.extend(factor.derivatives.iter().map(|derivative| self.dense_row(derivative, len)));
        let multiply = |left, right| match self.products.iter().find(|known| known[1..] == [left, right, len]) {
            Some(known) => known[0],
            None => {
                self.products.push([self.scratch_len, left, right, len]);
                self.scratch_len += len;
                self.scratch_len - len
            }
        };
        let start = starts.into_iter().reduce(multiply).expect("binding has checked that there are polynomials");
        start..start + len
    }

    fn line(&mut self, direction: usize, polynomials: &Polynomials) -> usize {
        let Polynomials { nodes, derivative } = polynomials;
        assert!(*derivative < MAX_ORDERS);
        let is_same = |line: &Line| line.direction == direction && line.polynomials.nodes == *nodes;
        let place = self.lines.iter().position(is_same).unwrap_or_else(|| {
            let (at, scales) = (self.scratch_len, polynomials.scales());
            self.scratch_len += MAX_ORDERS * nodes.len();
            self.lines.push(Line {
                direction,
                polynomials: Polynomials { nodes: nodes.clone(), derivative: 1 },
                scales,
                at,
            });
            self.lines.len() - 1
        });
        let line = &mut self.lines[place];
        line.polynomials.derivative = line.polynomials.derivative.max(*derivative);
        line.at + derivative * nodes.len()
    }

    fn dense_row(&mut self, derivative: &Derivative, len: usize) -> usize {
        // A diagonal may multiply the functions of two bases.
        if let Some(known) = self.dense.iter().find(|known| known.derivative.is_like(derivative)) {
            return known.at;
        }
        let (at, derivative) = (self.scratch_len, derivative.clone());
        let row = DenseRow { derivative, at };
        self.scratch_len += len + row.monomials().powers.len();
        self.dense.push(row);
        at
    }

    /// Works out the rows at the points whose reference coordinates are `[direction][lane]`.
    #[inline(always)]
    pub fn tabulate<S: Simd>(&self, simd: S, coords: &[f64], rows: &mut [f64]) {
        Wide::splat(simd, 1.0).store(rows, 0);
        for line in &self.lines {
            let (x, rows) = (Wide::load(simd, coords, line.direction), &mut rows[line.at * S::LANES..]);
            match line.polynomials.derivative {
                1 => line.tabulate::<S, 2>(simd, x, rows),
                _ => line.tabulate::<S, MAX_ORDERS>(simd, x, rows),
            }
        }
        for row in &self.dense {
            row.tabulate(simd, coords, &mut rows[row.at * S::LANES..]);
        }
        for &[at, left, right, len] in &self.products {
            for i in 0..len {
                (Wide::load(simd, rows, left + i) * Wide::load(simd, rows, right + i)).store(rows, at + i);
            }
        }
    }

    /// Fills the field's `reals[real][lane]` from the element's `nodal[comp][node]`.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&self, simd: S, rows: &[f64], nodal: &[f64], reals: &mut [f64]) {
        let zero = Wide::splat(simd, 0.0);
        reals.fill(0.0);
        for term in &self.terms {
            let (xs, ys, zs) = (term.row::<S>(rows, 0), term.row::<S>(rows, 1), term.row::<S>(rows, 2));
            for (&real, nodal) in term.reals.iter().zip(nodal.chunks_exact(nodal.len() / term.reals.len())) {
                let (mut lines, mut sum) = (nodal[term.first_node..].chunks_exact(xs.len()), zero);
                for z in zs.clone() {
                    let mut plane = zero;
                    for (y, line) in ys.clone().zip(&mut lines) {
                        let mut along = zero;
                        for (x, &unknown) in xs.clone().zip(line) {
                            along = Wide::load(simd, x, 0).mul_add(Wide::splat(simd, unknown), along);
                        }
                        plane = Wide::load(simd, y, 0).mul_add(along, plane);
                    }
                    sum = Wide::load(simd, z, 0).mul_add(plane, sum);
                }
                sum.mul_add(Wide::splat(simd, term.sign), Wide::load(simd, reals, real)).store(reals, real);
            }
        }
    }

    /// Adds the transpose to `sums[comp][node][lane]`.
    #[inline(always)]
    pub fn integrate<S: Simd>(&self, simd: S, rows: &[f64], reals: &[f64], sums: &mut [f64]) {
        let comp_len = sums.len() / self.terms[0].reals.len();
        for term in &self.terms {
            let (xs, ys, zs) = (term.row::<S>(rows, 0), term.row::<S>(rows, 1), term.row::<S>(rows, 2));
            for (&real, sums) in term.reals.iter().zip(sums.chunks_exact_mut(comp_len)) {
                let mut registers = sums[term.first_node * S::LANES..].chunks_exact_mut(S::LANES);
                let value = Wide::splat(simd, term.sign) * Wide::load(simd, reals, real);
                for z in zs.clone() {
                    for y in ys.clone() {
                        let across = value * Wide::load(simd, z, 0) * Wide::load(simd, y, 0);
                        for (x, sum) in xs.clone().zip(&mut registers) {
                            Wide::load(simd, x, 0).mul_add(across, Wide::load(simd, sum, 0)).store(sum, 0);
                        }
                    }
                }
            }
        }
    }
}

impl TermRows {
    #[inline(always)]
    fn row<'a, S: Simd>(&self, rows: &'a [f64], direction: usize) -> std::slice::ChunksExact<'a, f64> {
        let Range { start, end } = self.rows[direction];
        rows[start * S::LANES..end * S::LANES].chunks_exact(S::LANES)
    }
}

impl DenseRow {
    fn monomials(&self) -> &Monomials {
        self.derivative.monomials().expect("binding has checked that there are polynomials")
    }

    /// `[variable][lane]`
    fn variables(&self, coords: &[f64], lanes: usize) -> [f64; MAX_VARIABLES * MAX_LANES] {
        let (monomials, mut variables) = (self.monomials(), [0.0; MAX_VARIABLES * MAX_LANES]);
        for lane in 0..lanes {
            let at_point = monomials.variables_at([0, 1, 2].map(|k| coords[k * lanes + lane]));
            (0..MAX_VARIABLES).for_each(|n| variables[n * lanes + lane] = at_point[n]);
        }
        variables
    }

    #[inline(always)]
    fn tabulate<S: Simd>(&self, simd: S, coords: &[f64], rows: &mut [f64]) {
        let (Monomials { powers, coefficients, .. }, variables) = (self.monomials(), self.variables(coords, S::LANES));
        let (row, monomials) = rows.split_at_mut(coefficients[0].len() * S::LANES);
        for m in 0..powers.len() {
            let mut monomial = Wide::splat(simd, 1.0);
            for n in 0..MAX_VARIABLES {
                for _ in 0..powers[m][n] {
                    monomial = monomial * Wide::load(simd, &variables, n);
                }
            }
            monomial.store(monomials, m);
        }
        for i in 0..coefficients[0].len() {
            let mut sum = Wide::splat(simd, 0.0);
            for m in 0..coefficients.len() {
                sum = Wide::load(simd, monomials, m).mul_add(Wide::splat(simd, coefficients[m][i]), sum);
            }
            sum.store(row, i);
        }
    }
}

impl Line {
    /// A polynomial is the product of the distances to the nodes on its left and on its right. Both are
    /// kept as Taylor coefficients at `x`, which needs no division, so a point may be a node.
    #[inline(always)]
    fn tabulate<S: Simd, const ORDERS: usize>(&self, simd: S, x: Wide<S>, rows: &mut [f64]) {
        let (zero, nodes) = (Wide::splat(simd, 0.0), &*self.polynomials.nodes);
        let mut one = [zero; ORDERS];
        one[0] = Wide::splat(simd, 1.0);
        let (mut lefts, mut product) = ([one; MAX_LINE_NODES], one);
        for i in 0..nodes.len() {
            lefts[i] = product;
            multiply(&mut product, x - Wide::splat(simd, nodes[i]));
        }
        product = one;
        for i in (0..nodes.len()).rev() {
            let mut scale = self.scales[i];
            for order in 0..ORDERS {
                let mut sum = lefts[i][0] * product[order];
                for k in 1..order + 1 {
                    sum = lefts[i][k].mul_add(product[order - k], sum);
                }
                (sum * Wide::splat(simd, scale)).store(rows, order * nodes.len() + i);
                scale *= (order + 1) as f64;
            }
            multiply(&mut product, x - Wide::splat(simd, nodes[i]));
        }
    }
}

/// Multiplies Taylor coefficients by those of the distance to a node.
#[inline(always)]
fn multiply<S: Simd, const ORDERS: usize>(coefficients: &mut [Wide<S>; ORDERS], distance: Wide<S>) {
    for k in (1..ORDERS).rev() {
        coefficients[k] = coefficients[k].mul_add(distance, coefficients[k - 1]);
    }
    coefficients[0] = coefficients[0] * distance;
}
