//! Shape functions that are not sum-factorised, in a form that can be evaluated at any point.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::dense::combine;
use super::evaluations::Partial;
use super::shape_functions::ShapeFunctions;
use crate::Topology;

/// The most variables that a cell has.
pub(crate) const MAX_VARIABLES: usize = 6;

/// A point this near to a pyramid's apex is the apex, since rounding decides the direction in which it lies.
pub(crate) const AT_APEX: f64 = 1e-13;

/// A pyramid's variable `1 - z`. Those before it are taken as shares of it, so that no power is negative.
const WIDTH: usize = 4;

type Powers = [i32; MAX_VARIABLES];

/// Functions that are sums of products of powers of a cell's [variables](variables).
#[derive(Clone)]
pub(crate) struct Monomials {
    pub topology: Topology,
    pub powers: Vec<Powers>,
    /// `[monomial][function]`
    pub coefficients: Vec<Vec<f64>>,
}

/// The affine functions that vanish on a cell's sides, each as its gradient and its value at the origin. A pyramid
/// also has its width `1 - z`, before the last.
#[rustfmt::skip]
pub(crate) fn variables(topology: Topology) -> &'static [[f64; 4]] {
    const BOX: [[f64; 4]; 6] = [
        [-0.5, 0.0, 0.0, 0.5], [0.5, 0.0, 0.0, 0.5],
        [0.0, -0.5, 0.0, 0.5], [0.0, 0.5, 0.0, 0.5],
        [0.0, 0.0, -0.5, 0.5], [0.0, 0.0, 0.5, 0.5],
    ];
    const X: [f64; 4] = [1.0, 0.0, 0.0, 0.0];
    const Y: [f64; 4] = [0.0, 1.0, 0.0, 0.0];
    const Z: [f64; 4] = [0.0, 0.0, 1.0, 0.0];
    const REST: [f64; 4] = [-1.0, -1.0, 0.0, 1.0];
    match topology {
        Topology::Line => &[BOX[0], BOX[1]],
        Topology::Quad => &[BOX[0], BOX[1], BOX[2], BOX[3]],
        Topology::Hex => &BOX,
        Topology::Triangle => &[REST, X, Y],
        Topology::Tet => &[[-1.0, -1.0, -1.0, 1.0], X, Y, Z],
        Topology::Prism => &[REST, X, Y, BOX[4], BOX[5]],
        Topology::Pyramid => &[
            [0.5, 0.0, -0.5, 0.5], [-0.5, 0.0, -0.5, 0.5],
            [0.0, 0.5, -0.5, 0.5], [0.0, -0.5, -0.5, 0.5],
            [0.0, 0.0, -1.0, 1.0], Z,
        ],
    }
}

impl Monomials {
    /// A derivative of functions with these powers of the variables themselves, of which a pyramid's width has
    /// negative ones. None if it has no limit at the apex.
    pub(super) fn derivative(
        topology: Topology,
        mut powers: Vec<Powers>,
        mut coefficients: Vec<Vec<f64>>,
        orders: [usize; 3],
    ) -> Option<Self> {
        let zeros = vec![0.0; coefficients[0].len()];
        for direction in (0..3).flat_map(|direction| std::iter::repeat_n(direction, orders[direction])) {
            for (old, row) in std::mem::take(&mut powers).into_iter().zip(std::mem::take(&mut coefficients)) {
                for (n, variable) in variables(topology).iter().enumerate() {
                    let (factor, mut lower) = (f64::from(old[n]) * variable[direction], old);
                    if factor == 0.0 {
                        continue;
                    }
                    lower[n] -= 1;
                    let place = powers.iter().position(|known| *known == lower).unwrap_or(powers.len());
                    if place == powers.len() {
                        powers.push(lower);
                        coefficients.push(zeros.clone());
                    }
                    coefficients[place].iter_mut().zip(&row).for_each(|(sum, x)| *sum += factor * x);
                }
            }
        }
        if powers.is_empty() {
            (powers, coefficients) = (vec![[0; MAX_VARIABLES]], vec![zeros]);
        }
        if topology == Topology::Pyramid {
            powers.iter_mut().for_each(|powers| powers[WIDTH] = powers[..=WIDTH].iter().sum());
        }
        powers.iter().all(|powers| powers[WIDTH] >= 0).then_some(Self { topology, powers, coefficients })
    }

    /// The combinations of these functions that have the `weights`, `[function][combination]`.
    pub(super) fn combined(self, weights: &[Vec<f64>]) -> Self {
        let coefficients = self.coefficients.iter().map(|row| combine(weights, row.iter().copied())).collect();
        Self { coefficients, ..self }
    }

    /// The variables at a point, as the powers take them.
    pub fn variables_at(&self, [x, y, z]: [f64; 3]) -> [f64; MAX_VARIABLES] {
        let mut values = [1.0; MAX_VARIABLES];
        for (value, [a, b, c, constant]) in values.iter_mut().zip(variables(self.topology)) {
            *value = constant + a * x + b * y + c * z;
        }
        if self.topology == Topology::Pyramid {
            let width = values[WIDTH];
            values[..WIDTH].iter_mut().for_each(|side| *side = if width.abs() < AT_APEX { 0.5 } else { *side / width });
        }
        values
    }

    /// Adds `scale` times each function's value at a point to `row`.
    pub fn add_row(&self, point: [f64; 3], scale: f64, row: &mut [f64]) {
        let variables = self.variables_at(point);
        for (powers, coefficients) in self.powers.iter().zip(&self.coefficients) {
            let mut monomial = scale;
            for (variable, &power) in variables.iter().zip(powers) {
                (0..power).for_each(|_| monomial *= variable);
            }
            row.iter_mut().zip(coefficients).for_each(|(sum, coefficient)| *sum += coefficient * monomial);
        }
    }
}

/// The derivative of a block of functions that a dense table holds. Its monomials are worked out if they are asked for.
#[derive(Clone)]
pub(crate) struct Derivative {
    functions: Arc<dyn ShapeFunctions>,
    partial: Partial,
    monomials: Arc<OnceLock<Option<Monomials>>>,
}

impl Derivative {
    pub(super) fn new(functions: &Arc<dyn ShapeFunctions>, partial: Partial) -> Self {
        Self { functions: functions.clone(), partial, monomials: Arc::default() }
    }

    pub fn monomials(&self) -> Option<&Monomials> {
        self.monomials.get_or_init(|| self.functions.monomials(self.partial)).as_ref()
    }

    /// Whether both are the same derivative of one block.
    pub fn is_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.functions, &other.functions) && self == other
    }

    /// What tells it from the block's other derivatives, whose tables may be the same on a small rule.
    pub(super) fn key(&self) -> (usize, [usize; 3]) {
        (self.partial.component, self.partial.orders)
    }
}

impl PartialEq for Derivative {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl fmt::Debug for Derivative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}
