//! Estimates whether an operator is faster to apply as its matrix. It times nothing, so each run chooses alike.

use ceed_dsl_codegen::signature::Role;

use super::matrix::MAX_ENTRIES;
use crate::operator::{Composite, LinearOperator};
use crate::{DeviceKind, Result};

// Costs are in the time that a fused kernel takes for one real at one point.
const GATHER_OR_SCATTER: f64 = 2.0;
const ENTRY_ON_CPU: f64 = 1.4;
const ENTRY_ON_GPU: f64 = 5.5;
/// The entries that summing one entry of an element's matrix takes as long as.
const SUM_IN_ENTRIES: f64 = 3.0;
/// Neighbouring elements have about this many entries for each of the matrix.
const OVERLAP: f64 = 2.0;

impl Composite {
    /// Whether assembling it and applying the matrix this many times beats as many applies. Collective.
    pub(crate) fn gains_by_assembly(&self, applies: usize) -> Result<bool> {
        let entry = if self.device().kind() == DeviceKind::Cpu { ENTRY_ON_CPU } else { ENTRY_ON_GPU };
        let (applies, mut saving, mut entries) = (applies as f64, 0.0, 0.0);
        for form in self.all_parts()?.into_iter().map(|part| part.form()) {
            let [cols, rows] = [Role::Input, Role::Output].map(|role| form.unknowns_of(role) as f64);
            let reals: usize = form.fields.iter().map(|field| field.num_reals()).sum();
            let apply = (form.total_points() * reals) as f64 + GATHER_OR_SCATTER * (rows + cols) * form.num_elem as f64;
            let of_elements = rows * cols * form.num_elem as f64;
            // An assembly applies each element once for each of its columns.
            saving += (applies - cols) * apply - entry * of_elements * (SUM_IN_ENTRIES + applies / OVERLAP);
            entries += of_elements;
        }
        let own = [if entries > MAX_ENTRIES as f64 { f64::NEG_INFINITY } else { saving }];
        Ok(self.halo().map_or(Ok(own), |halo| halo.ranks().sum(own))?[0] > 0.0)
    }
}
