//! A smooth function that serves as the known solution on any mesh.

use ceed_dsl::prelude::*;

/// The plane wave `sin(k·x + phase)`, with about one period across the mesh.
#[derive(Clone, Copy)]
pub struct Wave<const D: usize> {
    /// The wave vector.
    pub k: SVector<D>,
    /// The phase at the origin.
    pub phase: f64,
}

#[operator(output(v, space = s))]
fn load<const D: usize>(
    #[position] x: SVector<D>,
    #[param] k: SVector<D>,
    #[param] phase: f64,
    #[param] constant: f64,
    #[param] amplitude: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = constant + amplitude * (k.dot(x) + phase).sin();
}

impl<const D: usize> Wave<D> {
    /// Fits the wave to a mesh, whatever its units and wherever it lies.
    pub fn across(mesh: &Mesh) -> anyhow::Result<Self> {
        let (mut low, mut size) = ([0.0; D], 0.0);
        for (k, low) in low.iter_mut().enumerate() {
            let (least, greatest) =
                crate::extremes(&mesh.ranks(), mesh.coordinates().iter().copied().skip(k).step_by(D))?;
            (*low, size) = (least, f64::max(size, greatest - least));
        }
        let k = SVector::from(std::array::from_fn(|k| (4.0 - k as f64) / size));
        Ok(Self { k, phase: 1.0 - k.dot(low.into()) })
    }

    /// The value at a point, as a field of one component.
    pub fn at(&self, x: [f64; 3]) -> [f64; 1] {
        [((0..D).map(|k| self.k[k] * x[k]).sum::<f64>() + self.phase).sin()]
    }

    /// The vector of `∫ v (constant + amplitude × wave)`.
    pub fn load(&self, space: &Space, device: &Device, constant: f64, amplitude: f64) -> anyhow::Result<Vector> {
        let Self { k, phase } = *self;
        let load = Load::<D> { s: space.clone(), k, phase, constant, amplitude };
        Ok(load.on(&space.mesh().cells(), device)?.evaluate()?)
    }
}
