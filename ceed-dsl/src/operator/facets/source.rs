//! Where the values of a field on facets come from.

use std::sync::Arc;

use super::Visits;
use crate::backend::vector::RegionPoints;
use crate::form::Share;
use crate::restriction::Rotations;
use crate::{Basis, Halo, Ranks, Restriction, Result};

pub(crate) struct Source {
    /// One for each block of cells, or for values at the points one for each number of a facet's corners.
    pub restrictions: Vec<Restriction>,
    pub values: Values,
    /// How its vector is spread.
    pub halo: Halo,
}

pub(crate) enum Values {
    /// Through a basis for each block. The matrices are what the visits' rotations do to the components.
    Unknowns {
        bases: Vec<Basis>,
        rotations: Option<Rotations>,
    },
    /// One for each cell.
    OfCells,
    AtPoints(Share),
}

impl Source {
    pub fn at_points(visits: &Visits, points: &Arc<RegionPoints>, num_comp: usize, ranks: &Ranks) -> Result<Self> {
        Ok(Self {
            restrictions: visits.point_restrictions(num_comp)?,
            values: Values::AtPoints(Share { points: points.clone(), shape: 0 }),
            halo: Halo::without_ghosts(ranks, points.total() * num_comp),
        })
    }

    pub(super) fn num_comp(&self) -> usize {
        self.restrictions[0].num_comp()
    }

    pub(super) fn basis(&self, block: usize) -> Option<&Basis> {
        match &self.values {
            Values::Unknowns { bases, .. } => Some(&bases[block]),
            _ => None,
        }
    }

    pub(super) fn share(&self) -> Option<&Share> {
        match &self.values {
            Values::AtPoints(share) => Some(share),
            _ => None,
        }
    }

    /// That which has the values for facets with `num_corners` in the cells of `block`.
    pub(super) fn restriction(&self, block: usize, num_corners: usize) -> &Restriction {
        &self.restrictions[if self.share().is_some() { num_corners - 1 } else { block }]
    }
}
