//! A small library of materials.

use ceed_dsl::prelude::*;

/// Isotropic elasticity.
#[derive(Clone, Copy, QValue)]
pub struct Lame {
    /// The first parameter.
    pub λ: f64,
    /// The shear modulus.
    pub μ: f64,
}

/// Von Mises plasticity, whose yield stress saturates exponentially.
#[derive(Clone, Copy, QValue)]
pub struct J2 {
    /// The elastic response.
    pub elastic: Lame,
    /// The yield stress at first, and at saturation.
    pub yield_stress: [f64; 2],
    /// How fast it saturates.
    pub rate: f64,
    /// The limit on Newton steps.
    pub max_steps: usize,
}

/// What a point remembers.
#[derive(Clone, Copy, QValue)]
pub struct Plastic<const D: usize> {
    /// The plastic strain.
    pub strain: SymMatrix<D>,
    /// The equivalent plastic strain.
    pub equivalent: f64,
}

/// The stress of a small strain.
#[qfunction]
pub fn hooke<const D: usize>(material: &Lame, strain: SymMatrix<D>) -> SymMatrix<D> {
    material.λ * strain.trace() * SymMatrix::identity() + 2.0 * material.μ * strain
}

#[qfunction]
fn deviator<const D: usize>(a: SymMatrix<D>) -> SymMatrix<D> {
    a - a.trace() / D as f64 * SymMatrix::identity()
}

/// The yield stress and its slope.
#[qfunction]
pub fn hardening(material: &J2, equivalent: f64) -> (f64, f64) {
    let [first, last] = material.yield_stress;
    let gap = (last - first) * (-material.rate * equivalent).exp();
    (last - gap, material.rate * gap)
}

/// The stress by radial return, which also advances the state.
#[qfunction]
pub fn radial_return<const D: usize>(material: &J2, strain: SymMatrix<D>, state: &mut Plastic<D>) -> SymMatrix<D> {
    let trial = hooke(&material.elastic, strain - state.strain);
    let mises = (1.5 * deviator(trial).norm_squared()).sqrt();
    if mises <= hardening(material, state.equivalent).0 {
        return trial;
    }
    let Lame { μ, .. } = material.elastic;
    let (mut flow, mut steps) = (0.0, 0);
    loop {
        let (limit, slope) = hardening(material, state.equivalent + flow);
        let excess = mises - 3.0 * μ * flow - limit;
        if excess.abs() < 1e-14 * limit || steps == material.max_steps {
            break;
        }
        flow += excess / (3.0 * μ + slope);
        steps += 1;
    }
    let increment = 1.5 * flow / mises * deviator(trial);
    state.strain += increment;
    state.equivalent += flow;
    trial - 2.0 * μ * increment
}

/// A plane material with a history.
#[qfunction]
pub trait Material {
    /// The mass of a unit volume.
    const DENSITY: f64 = 1.0;
    /// What it remembers.
    type State;

    /// The state before any load.
    fn virgin() -> Self::State;
    /// The stress, which changes the state.
    fn stress(&self, strain: SymMatrix<2>, state: &mut Self::State) -> SymMatrix<2>;

    /// The mean compression under a first load.
    fn pressure(&self, strain: SymMatrix<2>) -> f64 {
        -0.5 * self.stress(strain, &mut Self::virgin()).trace()
    }
}

/// Hooke's law.
#[derive(Clone, Copy, QValue)]
pub struct Elastic {
    /// Its moduli.
    pub moduli: Lame,
}

#[qfunction]
impl Material for Elastic {
    type State = ();

    fn virgin() {}

    fn stress(&self, strain: SymMatrix<2>, _: &mut ()) -> SymMatrix<2> {
        hooke(&self.moduli, strain)
    }
}

/// Two materials under one strain.
#[derive(Clone, Copy, QValue)]
pub struct Parallel<A, B> {
    /// One.
    pub first: A,
    /// The other.
    pub second: B,
}

#[qfunction]
impl<A: Material, B: Material> Material for Parallel<A, B> {
    const DENSITY: f64 = A::DENSITY + B::DENSITY;
    type State = (A::State, B::State);

    fn virgin() -> Self::State {
        (A::virgin(), B::virgin())
    }

    fn stress(&self, strain: SymMatrix<2>, (first, second): &mut Self::State) -> SymMatrix<2> {
        self.first.stress(strain, first) + self.second.stress(strain, second)
    }
}
