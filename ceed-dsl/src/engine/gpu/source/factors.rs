//! A sum of terms as the types of `terms.hip`, and the definitions of the factors in it.

use super::table::{listed, table};
use crate::Topology;
use crate::element::{self, Derivative, Factor, Monomials, Polynomials, Term};
use crate::engine::gpu::factor_lists::{FactorLists, place_in};
use crate::form::Form;

/// A kernel's factors. All its fields share them.
pub(super) struct Factors {
    /// Whether the points are arbitrary, so that the kernel evaluates polynomials and has no tables.
    are_polynomials: bool,
    /// The numbers of each table or set of nodes that has been defined, with its width.
    known: Vec<(usize, Vec<f64>)>,
    pub definitions: String,
}

impl Factors {
    pub fn new(form: &Form) -> Self {
        Self { are_polynomials: form.points_per_elem().is_none(), known: Vec::new(), definitions: String::new() }
    }

    /// The member `Blocks` of a field's description, from the terms of each block.
    pub fn blocks(&mut self, blocks: &[Vec<&Term>]) -> String {
        let blocks: Vec<_> = blocks.iter().map(|terms| self.block(&FactorLists::new(terms))).collect();
        format!("  using Blocks = List<\n      {}>;\n", blocks.join(",\n      "))
    }

    fn block(&mut self, block: &FactorLists) -> String {
        let lists = [0, 1, 2].map(|direction| match block.factors.get(direction) {
            Some(factors) => format!("List<{}>", listed(factors.iter().map(|factor| self.name(factor)))),
            None => "List<Unit>".to_owned(),
        });
        let terms =
            block.terms.iter().map(|(term, places)| format!("Term<{}, {}, {}>", term.entry, term.sign, listed(places)));
        format!("Block<{}, {},\n            {}>", block.first_node, listed(lists), listed(terms))
    }

    /// The type of a factor, which is defined if it is new.
    pub fn name(&mut self, factor: &Factor) -> String {
        if self.are_polynomials {
            let mut each: Vec<_> = factor.polynomials.iter().map(|polynomials| self.polynomials(polynomials)).collect();
            each.extend(factor.derivatives.iter().map(|derivative| self.monomials(derivative)));
            return each.into_iter().reduce(|left, right| format!("Product<{left}, {right}>")).unwrap_or_default();
        }
        let Factor { num_points, num_nodes, is_identity, .. } = factor;
        let symmetry = factor.symmetry.sign().unwrap_or(0);
        let place = self.define(*num_nodes, factor.entries.clone(), |n| {
            format!(
                "struct Factor_{n} {{
  static constexpr int ROWS = {num_points}, COLS = {num_nodes}, SYMMETRY = {symmetry};
  static constexpr bool IS_IDENTITY = {is_identity};
  INLINE static constexpr Scalar At(int row, int col) {{ return NUMBERS_{n}[row * COLS + col]; }}
}};"
            )
        });
        format!("Factor_{place}")
    }

    fn polynomials(&mut self, polynomials: &Polynomials) -> String {
        let count = polynomials.nodes.len();
        let place = self.define(count, [&polynomials.nodes[..], &polynomials.scales()].concat(), |n| {
            format!(
                "struct Nodes_{n} {{
  static constexpr int COUNT = {count};
  INLINE static Scalar At(int i) {{ return NUMBERS_{n}[i]; }}
  INLINE static Scalar Scale(int i) {{ return NUMBERS_{n}[COUNT + i]; }}
}};"
            )
        });
        format!("Polynomials<Nodes_{place}, {}>", polynomials.derivative)
    }

    /// The numbers are those of the variables, and then the powers and the coefficients of each monomial.
    fn monomials(&mut self, derivative: &Derivative) -> String {
        let Monomials { topology, powers, coefficients } = derivative.monomials().expect("binding has checked it");
        let (variables, is_pyramid) = (element::variables(*topology), *topology == Topology::Pyramid);
        let (count, cols, num_variables) = (powers.len(), coefficients[0].len(), variables.len());
        let mut numbers = variables.as_flattened().to_vec();
        for (powers, coefficients) in powers.iter().zip(coefficients) {
            numbers.extend(powers[..num_variables].iter().map(|&power| f64::from(power)));
            numbers.extend_from_slice(coefficients);
        }
        let place = self.define(num_variables + cols, numbers, |n| {
            format!(
                "struct Monomials_{n} {{
  static constexpr int COUNT = {count}, COLS = {cols}, NUM_VARIABLES = {num_variables};
  static constexpr bool IS_PYRAMID = {is_pyramid};
  INLINE static Scalar At(int place) {{ return NUMBERS_{n}[place]; }}
}};"
            )
        });
        format!("SumsOf<Monomials_{place}>")
    }

    /// The place of these numbers. The first time, they are written with the struct that `reader` makes for them.
    fn define(&mut self, width: usize, numbers: Vec<f64>, reader: impl Fn(usize) -> String) -> usize {
        let num_known = self.known.len();
        let place = place_in(&mut self.known, (width, numbers));
        if place == num_known {
            let numbers = table(&format!("Scalar NUMBERS_{place}"), &self.known[place].1, width);
            self.definitions += &format!("{numbers}{}\n\n", reader(place));
        }
        place
    }
}
