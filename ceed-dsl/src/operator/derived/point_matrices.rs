//! The symmetric part of the matrix at each point, for an operator in the values and gradients of one Lagrange field.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Evaluation, Role};

use crate::form::{Assembly, Field, Pointwise, Sampling};
use crate::operator::fused::Fused;
use crate::{Basis, Restriction, Result, Strides, Vector};

/// More would make a low-order-refined matrix far larger than its operator.
const MAX_COMPONENTS: usize = 3;

/// A row or a column of the matrix at a point.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Real {
    pub comp: usize,
    /// 0 for the value, and `1 + k` for the derivative along reference axis `k`.
    pub entry: usize,
}

pub(super) struct PointMatrices<'a> {
    part: &'a Fused,
    pub restriction: &'a Restriction,
    pub basis: &'a Basis,
    /// The entries that the function can have, without their mirror images.
    pub pairs: Vec<[Real; 2]>,
    /// The place among those of each entry `[input][output]`.
    places: Vec<usize>,
}

impl<'a> PointMatrices<'a> {
    /// None unless all inputs and outputs are that one field, on cells whose rule has positive weights.
    pub fn of(part: &'a Fused) -> Option<Self> {
        let form = part.form();
        let (_, first) = form.with_role(Role::Input).next()?;
        let (restriction, basis) = (first.restriction.as_ref()?, &first.basis.as_ref()?.basis);
        let is_plain =
            restriction.offsets().is_some() && restriction.orients_no_nodes() && restriction.rotations().is_none();
        let has_weights = matches!(form.sampling, Sampling::Rule(_)) && basis.rule().weights().iter().all(|&w| w > 0.0);
        let has_lattice = basis.has_lobatto_nodes() && basis.degree() > Some(0);
        if !(is_plain && has_weights && has_lattice && restriction.num_comp() <= MAX_COMPONENTS) {
            return None;
        }
        let mut reals = [Vec::new(), Vec::new()];
        for field in form.fields.iter().filter(|field| field.is_active()) {
            if !field.restriction.as_ref()?.same_as(restriction) || field.basis.as_ref()?.basis.nodes() != basis.nodes()
            {
                return None;
            }
            for (evaluation, entries) in field.evaluations() {
                let first = [Evaluation::Interp, Evaluation::Grad].iter().position(|known| known == evaluation)?;
                for comp in 0..field.num_comp {
                    let own = (first..first + entries.len()).map(|entry| Real { comp, entry });
                    reals[usize::from(field.role == Role::Output)].extend(own);
                }
            }
        }
        let (mut pairs, mut places) = (Vec::new(), Vec::new());
        for (&a, &b) in reals[0].iter().flat_map(|input| reals[1].iter().map(move |output| (input, output))) {
            let pair = if a < b { [a, b] } else { [b, a] };
            places.push(pairs.iter().position(|known| *known == pair).unwrap_or(pairs.len()));
            pairs.extend((!pairs.contains(&pair)).then_some(pair));
        }
        Some(Self { part, restriction, basis, pairs, places })
    }

    /// Whether the function can have an entry between two derivatives.
    pub fn has_diffusion(&self) -> bool {
        self.pairs.iter().any(|[a, b]| a.entry > 0 && b.entry > 0)
    }

    /// `[elem][point][pair]`, each the sum of an entry and its mirror image, if that is another.
    pub fn at_points(&self) -> Result<Vector> {
        self.sum_into(Field::at_points("symmetric", Role::Output, self.pairs.len()), &Some)
    }

    /// For each element, the sum over its points and components of the entries between two derivatives. They are
    /// `[elem][6]` in Voigt order, with twice the entries off the diagonal.
    pub fn diffusion_of_cells(&self) -> Result<Vector> {
        let (num_elem, strides) = (self.restriction.num_elem(), Strides { node: 1, comp: 1, elem: 6 });
        let cells = Restriction::strided(num_elem, 1, 6, strides, 6 * num_elem)?;
        let constant = Basis::lagrange(0, self.basis.rule())?;
        let sums = Field::restricted("diffusion", Role::Output, &cells).through(&constant, &[Evaluation::Interp])?;
        self.sum_into(sums, &|place| {
            let [a, b] = self.pairs[place];
            (a.comp == b.comp && a.entry > 0).then(|| if a == b { a.entry - 1 } else { 8 - a.entry - b.entry })
        })
    }

    fn sum_into(&self, field: Field, target: &dyn Fn(usize) -> Option<usize>) -> Result<Vector> {
        let targets = self.places.iter().map(|&place| target(place)).collect();
        let pointwise = Arc::new(Pointwise::Entries { matrix: self.part.columns()?, targets });
        self.part.derive(&field.name.clone(), vec![field], Assembly::None, pointwise)?.evaluate()
    }
}
