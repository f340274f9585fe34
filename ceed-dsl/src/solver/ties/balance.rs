//! Keeps the flux through a wall exact where the normals at its nodes are not along `∫ φ n`.
//!
//! A tangential vector at such a node lets a little flux through. For a smooth field, the sum of that over the wall is
//! as small as the error of interpolation. Moving all those nodes along their normals by one distance cancels it.

use std::collections::HashMap;

use super::equation::{Equation, Kind};
use super::factors::{Factors, OuterProduct};
use super::projection::Projection;
use crate::parallel::Unknown;
use crate::{Device, Halo, Indices, Result, Vector, memory};

/// A node of this rank whose equation is for the component along `normal`.
#[derive(Clone, Debug)]
pub(crate) struct LeakyNode {
    /// Which of the vector fields it is of. Each has a balance of its own.
    pub field: usize,
    /// The place of each component, with its entries of the unit normal and of `∫ φ n`.
    pub components: Vec<(usize, f64, f64)>,
}

/// It follows the projection onto the equations, and the two together are again a projection, since the first takes
/// what this one adds to zero.
pub(super) struct Balance {
    shift: Projection,
    /// The fixed unknowns that it reads.
    fixed: Indices,
}

impl Balance {
    /// `equations` are all that bear on this rank. None if no rank has any of `nodes`. Collective.
    pub fn new(
        device: &Device,
        halo: &Halo,
        nodes: &[LeakyNode],
        equations: &[Equation],
        is_fixed: impl Fn(usize) -> bool,
    ) -> Result<Option<Self>> {
        let (ranks, len) = (halo.ranks(), halo.local_len());
        let [num_fields] = ranks.max([nodes.iter().map(|node| node.field + 1).max().unwrap_or(0) as f64])?;
        if num_fields == 0.0 {
            return Ok(None);
        }
        let (mut uses, own) = (HashMap::<_, usize>::new(), |index| Unknown { rank: ranks.rank(), index });
        for unknown in equations.iter().filter(|equation| equation.kind != Kind::Fixed).flat_map(Equation::unknowns) {
            *uses.entry(unknown).or_default() += 1;
        }
        let mut factors = Factors::default();
        for field in 0..num_fields as usize {
            let (mut column, mut row, mut flux_of_shift) = (Vec::new(), Vec::new(), 0.0);
            for LeakyNode { components, .. } in nodes.iter().filter(|node| node.field == field) {
                let weight: f64 = components.iter().map(|(_, normal, flux)| normal * flux).sum();
                memory::reserve(&mut row, components.len())?;
                row.extend(components.iter().map(|&(index, normal, flux)| (own(index), flux - weight * normal)));
                // Only a node that no other condition holds can move.
                let free = || components.iter().filter(|&&(index, normal, _)| normal != 0.0 && !is_fixed(index));
                let mobility: f64 = free().map(|(_, normal, _)| normal * normal).sum();
                if mobility > 0.25 && free().all(|&(index, ..)| uses.get(&own(index)) == Some(&1)) {
                    memory::reserve(&mut column, components.len())?;
                    column.extend(free().map(|&(index, normal, _)| (own(index), normal / mobility)));
                    flux_of_shift += free().map(|(_, normal, flux)| normal * flux / mobility).sum::<f64>();
                }
            }
            let [flux_of_shift, largest_leak] =
                [ranks.sum([flux_of_shift])?, ranks.max([row.iter().fold(0.0, |most, term| term.1.abs().max(most))])?]
                    .map(|[value]| value);
            // Otherwise too little of the wall can move.
            if flux_of_shift > largest_leak {
                column.iter_mut().for_each(|(_, entry)| *entry /= -flux_of_shift);
                factors.products.push(OuterProduct { number: Some(field as u64), column, row });
            }
        }
        let shift = Projection::new(device, ranks, len, &factors)?;
        let read = nodes.iter().flat_map(|node| &node.components).map(|&(index, ..)| index);
        let mut fixed = memory::collect(read.filter(|&index| is_fixed(index)))?;
        fixed.sort_unstable();
        fixed.dedup();
        Ok(Some(Self { shift, fixed: ranks.agree(Indices::new(device, len, &fixed))? }))
    }

    /// Collective.
    pub fn apply(&self, vector: &mut Vector) -> Result<()> {
        self.shift.apply(vector)
    }

    /// Collective.
    pub fn apply_transpose(&self, residual: &mut Vector) -> Result<()> {
        self.shift.apply_transpose(residual)?;
        residual.fill_at(&self.fixed, 0.0)
    }
}
