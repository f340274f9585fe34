//! Turns the conditions that were gathered into fixed values and equations.
//!
//! Each step that one rank could fail alone is agreed on before the next collective one.

use std::collections::HashSet;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;
use std::sync::Arc;

use super::facets::{FacetNode, facet_nodes};
use super::{Condition, Demand, DirichletBuilder, normals};
use crate::error::{ConditionsError, Result};
use crate::mesh::region::Member;
use crate::parallel::{Owners, Unknown};
use crate::solver::{Constraints, Equation, Kind};
use crate::{Device, Dirichlet, Family, Ranks, Region, memory};

impl DirichletBuilder<'_> {
    /// The conditions, on `device`. Collective, and if it fails on one rank it fails on all.
    pub fn build(&self, device: &Device) -> Result<Dirichlet> {
        let (halo, ranks) = (self.spaces[0].halo(), &self.spaces[0].mesh().ranks());
        let regions = ranks.agree(self.regions())?;
        let (mut indices, mut values) = (Vec::new(), Vec::new());
        for (condition, region) in self.conditions.iter().zip(&regions) {
            if let Demand::Values(values_on) = &condition.demand {
                let (more_indices, more_values) = ranks.agree(values_on(&condition.space, region))?;
                condition.check_has_unknowns(ranks, region, more_indices.len())?;
                let checked = condition.check_finite(more_values.iter().copied());
                ranks.agree(checked.and(append(&mut indices, more_indices)).and(append(&mut values, more_values)))?;
            }
        }
        let fixed = ranks.agree(Dirichlet::new(device, halo.local_len(), &indices, &values))?;

        let (owners, mut constraints, mut nodes) = (Owners::new(halo)?, Constraints::default(), Vec::new());
        let mut taken = HashSet::new();
        // Backwards, since the last condition on a facet counts.
        for (condition, region) in self.conditions.iter().zip(&regions).rev() {
            match &condition.demand {
                Demand::Values(_) => {}
                Demand::OneValue { comp } => {
                    let more = condition.ties(ranks, region, *comp, &owners);
                    ranks.agree(more.and_then(|more| append(&mut constraints.equations, more)))?;
                }
                Demand::NormalValue(function) => {
                    let field = self.spaces.iter().take_while(|space| space.range() != condition.space.range()).count();
                    let more = condition.wall_nodes(region, field, function, &owners, &mut taken);
                    ranks.agree(more.and_then(|more| append(&mut nodes, more)))?;
                }
            }
        }
        let dim = self.spaces[0].mesh().dim();
        ranks.agree(normals::add_equations(&mut constraints, ranks, &nodes, dim, self.feature_angle))?;
        fixed.with_constraints(halo, constraints)
    }

    /// The region of each condition, after the checks that need no other rank.
    fn regions(&self) -> Result<Vec<Region>> {
        if !self.spaces.iter().all(|space| space.shares_vector_with(&self.spaces[0])) {
            return Err(ConditionsError::NotJoined.into());
        } else if !(self.feature_angle > 0.0 && self.feature_angle < FRAC_PI_2) {
            return Err(ConditionsError::FeatureAngle { angle: self.feature_angle }.into());
        }
        let region = |Condition { space, place, .. }: &Condition| {
            let region = place.region(space.mesh())?;
            space.check_mesh(&region)?;
            Ok(region)
        };
        self.conditions.iter().map(region).collect()
    }
}

fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) -> Result<()> {
    memory::reserve(all, more.len()).map(|()| all.append(&mut more))
}

impl Condition<'_> {
    /// Collective.
    fn check_has_unknowns(&self, ranks: &Ranks, region: &Region, count: usize) -> Result<()> {
        match ranks.sum([region.num_elem(), count].map(|count| count as f64))? {
            [num_elem, 0.0] if num_elem > 0.0 => {
                Err(ConditionsError::NoUnknowns { place: self.place.to_string() }.into())
            }
            _ => Ok(()),
        }
    }

    fn check_finite(&self, mut values: impl Iterator<Item = f64>) -> Result<()> {
        match values.find(|value| !value.is_finite()) {
            Some(value) => Err(ConditionsError::NotFinite { place: self.place.to_string(), value }.into()),
            None => Ok(()),
        }
    }

    /// Makes each unknown that this rank owns there equal to the first one of all. Collective.
    fn ties(&self, ranks: &Ranks, region: &Region, comp: usize, owners: &Owners) -> Result<Vec<Equation>> {
        let indices = ranks.agree(self.space.component_dofs_on(region, comp))?;
        self.check_has_unknowns(ranks, region, indices.len())?;
        // Across a half turn, equal unknowns would be opposite values.
        self.space.check_factors(region, comp, |factor| factor == 1.0)?;
        let own = || indices.iter().map(|&index| owners.of(index)).filter(|unknown| unknown.rank == ranks.rank());
        let firsts = ranks.all_gather(own().take(1).map(|unknown| unknown.index as u64).collect())?;
        let first_of = |(rank, list): (usize, &Vec<u64>)| Some(Unknown { rank, index: *list.first()? as usize });
        let Some(first) = firsts.iter().enumerate().find_map(first_of) else {
            return Ok(Vec::new());
        };
        let tie = |unknown| Equation { kind: Kind::Exact, terms: vec![(unknown, 1.0), (first, -1.0)], value: 0.0 };
        memory::collect(own().filter(|&unknown| unknown != first).map(tie))
    }

    /// Those of the facets that are not yet `taken` for this `field`.
    fn wall_nodes(
        &self,
        region: &Region,
        field: usize,
        function: &dyn Fn([f64; 3]) -> f64,
        owners: &Owners,
        taken: &mut HashSet<(usize, u8, u32, u8)>,
    ) -> Result<Vec<FacetNode>> {
        let comps =
            self.vector_on(region).map_err(|cause| ConditionsError::Wall { place: self.place.to_string(), cause })?;
        let is_new = |&Member { block, cell, entity }: &Member| taken.insert((field, block, cell, entity));
        let members =
            memory::collect(region.members.iter().flat_map(|members| members.iter()).copied().filter(is_new))?;
        let region = Region { members: Some(Arc::new(members)), ..region.clone() };
        let nodes = facet_nodes(&self.space, &region, field, comps, owners, function)?;
        self.check_finite(nodes.iter().map(|node| node.value))?;
        Ok(nodes)
    }

    /// The components of the vector that has a normal part on `region`, or why there is none.
    fn vector_on(&self, region: &Region) -> Result<Range<usize>, String> {
        let (space, dim) = (&self.space, self.space.mesh().dim());
        if space.family() != Family::Lagrange {
            let hint = "in a Raviart-Thomas space, `fix` gives the normal part";
            return Err(format!("that needs a Lagrange space, and this one is {}; {hint}", space.family()));
        } else if dim < 2 || dim != space.mesh().space_dim() {
            return Err("that needs a 2D mesh in the plane or a 3D mesh".into());
        } else if region.dim() + 1 != dim {
            return Err(format!("it has dimension {}, and only facets have a normal", region.dim()));
        }
        match space.vectors() {
            [comps] => Ok(comps.clone()),
            [] if space.vectors.is_some() => Err("that needs a vector, and `with_scalars` says there is none".into()),
            [] if space.num_comp() == dim => Ok(0..dim),
            [] => Err(format!(
                "the space has {} components, and a vector needs {dim}; `with_vector` declares one among others",
                space.num_comp()
            )),
            _ => Err("the space has several vectors; give each a space of its own, and join those".into()),
        }
    }
}
