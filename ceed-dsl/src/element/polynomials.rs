//! Lagrange polynomials on an interval.

use std::sync::Arc;

/// The most nodes in one direction of a tensor product.
pub(crate) const MAX_LINE_NODES: usize = 13;

/// One derivative of each of the polynomials that are 1 at one of the `nodes` and 0 at the others.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Polynomials {
    pub nodes: Arc<[f64]>,
    /// 0 for the values.
    pub derivative: usize,
}

impl Polynomials {
    /// The number of each polynomial at `x`.
    pub fn at(&self, x: f64) -> impl Iterator<Item = f64> {
        let mut derivatives = vec![0.0; self.derivative + 1];
        self.nodes.iter().map(move |own| {
            derivatives.fill(0.0);
            derivatives[0] = 1.0;
            for other in self.nodes.iter().filter(|&other| other != own) {
                let (gap, factor) = (own - other, (x - other) / (own - other));
                for order in (1..=self.derivative).rev() {
                    derivatives[order] = derivatives[order] * factor + order as f64 * derivatives[order - 1] / gap;
                }
                derivatives[0] *= factor;
            }
            derivatives[self.derivative]
        })
    }

    /// For each node, the constant by which the product of the distances to the others becomes its polynomial.
    pub fn scales(&self) -> Vec<f64> {
        let scale = |own: &f64| {
            let others = self.nodes.iter().filter(|&other| other != own);
            others.map(|other| own - other).product::<f64>().recip()
        };
        self.nodes.iter().map(scale).collect()
    }
}
