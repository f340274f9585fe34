//! Spares a sum that is put together again and again the search for its elements that touch no ghost.

use std::sync::Arc;

use super::Composite;
use super::overlap::Overlap;
use super::planned::Planned;

/// That of the last sum, with the plans of its parts.
#[derive(Default)]
pub(crate) struct KeptOverlap(Option<(Overlap, Vec<Arc<Planned>>)>);

impl KeptOverlap {
    /// `sum`, with what the last one has worked out if they have the same elements.
    pub fn share_with(&mut self, mut sum: Composite) -> Composite {
        let Some(overlap) = &sum.overlap else {
            return sum;
        };
        let plans: Vec<_> = sum.parts().filter_map(|part| Some(part.fused.as_ref()?.planned.clone())).collect();
        match &self.0 {
            Some((kept, known))
                if kept.input.is(&overlap.input)
                    && kept.output.is(&overlap.output)
                    && known.iter().map(Arc::as_ptr).eq(plans.iter().map(Arc::as_ptr)) =>
            {
                sum.overlap = Some(kept.clone());
            }
            _ => self.0 = Some((overlap.clone(), plans)),
        }
        sum
    }
}
