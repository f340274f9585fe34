//! A transfer's matrix, which has each fine unknown's row once, where the elements compute it again and again.

use ceed_dsl_codegen::signature::Role;

use crate::backend::sparse::Csr;
use crate::operator::fused::Fused;
use crate::operator::{Composite, LinearOperator};
use crate::restriction::Orientation;
use crate::{Restriction, Result, memory};

/// What a shape function leaves at another's node is below this.
const ROUNDING: f64 = 1e-13;

/// Cells whose coarse functions are evaluated at their fine nodes by one table.
struct Cells<'a> {
    coarse: &'a Restriction,
    fine: &'a Restriction,
    /// `[fine node][coarse node]`
    table: Vec<f64>,
}

/// The matrix of the interpolation whose elements' values `up` sums, with no entries where `shares` is zero.
///
/// None unless it is on one rank and all its parts are plain tables. Sum factorisation is faster than a matrix.
pub(super) fn of(up: &Composite, shares: &[f64]) -> Result<Option<Csr>> {
    let parts: Option<Vec<_>> = up.linear_parts()?.into_iter().map(Cells::of).collect();
    let Some(parts) = parts.filter(|_| up.halo().is_none() && u32::try_from(up.input_len()).is_ok()) else {
        return Ok(None);
    };
    // For each fine unknown, the part, the element and the node with its component that last had it.
    let mut sources: Vec<[u32; 3]> = memory::zeroed(shares.len())?;
    for (part, Cells { fine, .. }) in (0..).zip(&parts) {
        for (elem, comp) in (0..fine.num_elem()).flat_map(|elem| (0..fine.num_comp()).map(move |comp| (elem, comp))) {
            for node in 0..fine.elem_size() {
                sources[fine.index(elem, node, comp)] = [part, elem as u32, (comp * fine.elem_size() + node) as u32];
            }
        }
    }
    let matrix = Csr::from_rows(&up.device().host_cpu(), [shares.len(), up.input_len()], &|index, row| {
        if shares[index] == 0.0 {
            return;
        }
        let [part, elem, unknown] = sources[index].map(|number| number as usize);
        let Cells { coarse, fine, table } = &parts[part];
        let values = &table[unknown % fine.elem_size() * coarse.elem_size()..][..coarse.elem_size()];
        for (node, &value) in values.iter().enumerate().filter(|(_, value)| value.abs() > ROUNDING) {
            row.add(coarse.index(elem, node, unknown / fine.elem_size()), value);
        }
    });
    matrix.map(Some)
}

impl<'a> Cells<'a> {
    fn of(part: &'a Fused) -> Option<Self> {
        let [input, output] = [Role::Input, Role::Output].map(|role| part.form().with_role(role).next().map(|it| it.1));
        let (input, output) =
            input.zip(output).filter(|(input, output)| input.num_entries() == 1 && output.basis.is_none())?;
        let (coarse, fine) = input.restriction.as_ref().zip(output.restriction.as_ref())?;
        let is_plain = [coarse, fine].iter().all(|restriction| restriction.orientation() == Orientation::None);
        Some(Self { coarse, fine, table: input.tabulation().filter(|_| is_plain)?.dense() })
    }
}
