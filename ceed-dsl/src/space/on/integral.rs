//! The integral of what an operator writes. The shape functions of its output sum to 1, so that is the sum of the result.

use ceed_dsl_codegen::signature::{Evaluation, Role, Signature};

use super::operator::Domain;
use crate::error::{Error, MeshError, Result};
use crate::operator::check_vector;
use crate::{Composite, Device, Family, Indices, Ranks, Space, Vector, memory};

/// Room on the device for an operator's result, and for its sums by component.
pub(super) struct Sums {
    ranks: Ranks,
    /// A half where each facet is visited twice.
    share: f64,
    result: Vector,
    /// Where each component lies in the result; none if that is all of it.
    components: Vec<Indices>,
    gathered: Vector,
}

impl Sums {
    /// Collective.
    pub fn new(signature: &Signature, domain: &Domain, device: &Device) -> Result<Self> {
        let Domain::Region(region, spaces) = domain else {
            return Err(refusal("the operator is not on spaces".into()));
        };
        let space = output_space(signature, spaces).map_err(refusal)?;
        let (ranks, len, num_comp) = (space.mesh().ranks(), space.num_dofs(), space.num_comp());
        let allocate = || {
            let is_whole = num_comp == 1 && !space.is_joined;
            let component =
                |comp| Indices::new(device, len, &memory::collect(space.range().skip(comp).step_by(num_comp))?);
            let components = (0..if is_whole { 0 } else { num_comp }).map(component).collect::<Result<Vec<_>>>()?;
            if space.nodes.blocks.iter().any(|block| block.restriction.rotations().is_some()) {
                return Err(refusal("a periodic rotation turns the output; put it on a discontinuous space".into()));
            }
            Ok(Self {
                ranks: ranks.clone(),
                share: if region.is_two_sided { 0.5 } else { 1.0 },
                result: Vector::zeros(device, len)?,
                gathered: Vector::zeros(device, components.first().map_or(0, Indices::len))?,
                components,
            })
        };
        ranks.agree(allocate())
    }

    /// Collective.
    pub fn integrate(&mut self, operator: &Composite, u: &Vector, totals: &mut [f64]) -> Result<()> {
        let (given, num_comp) = (totals.len(), self.components.len().max(1));
        if given != num_comp {
            return Err(refusal(format!("the output has {num_comp} component(s), and the result takes {given}")));
        }
        self.ranks.agree(
            check_vector(|| "the input".into(), u, operator.device(), operator.input_len()).map_err(Error::from),
        )?;
        // Other ranks may be waiting for this one's messages, so they cannot agree on a failure here.
        operator.apply(u, &mut self.result)?;
        let mut on_this_rank = || -> Result<()> {
            // The ghosts of a result are zero.
            for (comp, total) in totals.iter_mut().enumerate() {
                let values = match self.components.get(comp) {
                    Some(places) => self.gathered.gather_from(&self.result, places).map(|()| &self.gathered)?,
                    None => &self.result,
                };
                *total = self.share * values.sum()?;
            }
            Ok(())
        };
        let outcome = on_this_rank();
        self.ranks.agree(outcome)?;
        self.ranks.sum_in_place(totals)
    }
}

fn output_space<'a>(signature: &Signature, spaces: &'a [Option<Space>]) -> Result<&'a Space, String> {
    let outputs: Vec<_> = signature.with_role(Role::Output).collect();
    let [id] = outputs[..] else {
        return Err(format!("the operator needs one output, and has {}", outputs.len()));
    };
    let name = &signature.fields[id].name;
    let mut arguments = signature.arguments.iter();
    match &spaces[id] {
        Some(space) if matches!(space.family, Family::Lagrange | Family::Discontinuous) => {
            match arguments.any(|argument| argument.field == Some(id) && argument.evaluation == Evaluation::Interp) {
                true => Ok(space),
                false => Err(format!("the function has no `#[interp({name})]`, which is what is integrated")),
            }
        }
        _ => Err(format!(
            "the output `{name}` needs a Lagrange or a discontinuous space, such as `Space::discontinuous(&mesh, 0, 1)`"
        )),
    }
}

fn refusal(cause: String) -> Error {
    MeshError::Integral { cause }.into()
}
