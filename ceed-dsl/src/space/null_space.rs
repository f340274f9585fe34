//! The usual null spaces, from a space.

use super::Space;
use crate::mesh::geometry::padded;
use crate::{Device, Family, NullSpace, Result, SolverError, Vector, memory};

impl NullSpace {
    /// The constant functions of a space, one for each of its values, as for a pure Neumann problem or the pressure of
    /// an enclosed flow. They are zero on the other [joined](Space::joined) spaces. Collective.
    pub fn constants(space: &Space, device: &Device) -> Result<Self> {
        let constant = |one: usize| {
            let function = |_, values: &mut [f64]| (0..values.len()).for_each(|k| values[k] = f64::from(k == one));
            Vector::from_slice(device, &space.interpolate_values(&function)?)
        };
        let vectors: Result<Vec<_>> = (0..space.num_values()).map(constant).collect();
        Self::new(&space.mesh.ranks().agree(vectors)?, space.halo())
    }

    /// The translations and the small rotations of a displacement that nothing holds. It has a component for each of
    /// the mesh's coordinates. Collective.
    pub fn rigid_body_modes(space: &Space, device: &Device) -> Result<Self> {
        let (dim, ranks) = (space.mesh.space_dim(), space.mesh.ranks());
        if space.num_values() != dim || space.family == Family::Density {
            let cause = format!("a rigid body in {dim}D has {dim} components, and the space {}", space.num_values());
            return Err(SolverError::NullSpace { cause }.into());
        }
        // About a distant origin, a rotation is all but a translation.
        let positions = ranks.agree(space.positions())?;
        let mut sums = [0.0, 0.0, 0.0, (positions.len() / dim) as f64];
        positions.chunks(dim).for_each(|x| sums.iter_mut().zip(padded(x)).for_each(|(sum, x)| *sum += x));
        let sums = ranks.sum(sums)?;
        let rotation = |[from, to]: [usize; 2]| {
            let function = |x: [f64; 3], values: &mut [f64]| {
                values.fill(0.0);
                (values[from], values[to]) = (sums[to] / sums[3] - x[to], x[from] - sums[from] / sums[3]);
            };
            Vector::from_slice(device, &space.interpolate_values(&function)?)
        };
        let planes = [[0, 1], [1, 2], [2, 0]].into_iter().take(dim * (dim - 1) / 2);
        let rotations = ranks.agree(planes.map(rotation).collect::<Result<Vec<_>>>())?;
        let all = memory::collect(Self::constants(space, device)?.vectors().iter().cloned().chain(rotations))?;
        Self::new(&all, space.halo())
    }
}
