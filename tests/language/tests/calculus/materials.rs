//! Materials as their users write them, against their closed forms and against differences.

use ceed_dsl::prelude::*;
use ceed_dsl::{gradient, local_solve};

use crate::{assert_close, check, pointwise, scattered};

type Strain = SymMatrix<3>;

#[qfunction]
fn strain([xx, yy, zz, yz, xz, xy]: [f64; 6]) -> Strain {
    SMatrix::new([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]).sym()
}

#[qfunction]
fn voigt(s: Strain) -> [f64; 6] {
    [(0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)].map(|(r, c)| s[r][c])
}

#[qfunction]
trait Material {
    type State: Default;

    fn update(&self, strain: Strain, state: &mut Self::State) -> Strain;

    /// The stress after half of the strain, and then all of it.
    fn in_two_steps(&self, strain: Strain) -> Strain {
        let mut state = Self::State::default();
        [0.5, 1.0].iter().fold(Strain::zeros(), |_, share| self.update(share * strain, &mut state))
    }
}

#[derive(Clone, Copy, QValue)]
struct DruckerPrager {
    bulk: f64,
    shear: f64,
    friction: f64,
}

#[derive(Clone, Copy, Default, QValue)]
struct Plastic {
    strain: Strain,
    flow: f64,
}

#[derive(Clone, Copy, QValue)]
enum Return {
    Cone(f64),
    Apex { flow: f64 },
}

#[qfunction]
impl DruckerPrager {
    fn cohesion(flow: f64) -> f64 {
        0.5 - 0.2 * (-flow).exp()
    }

    fn mapping(&self, pressure: f64, q: f64, old: f64) -> Option<Return> {
        let &Self { bulk, shear, friction } = self;
        let excess =
            |flow: f64, q: f64| q + friction * (pressure - bulk * friction * flow) - Self::cohesion(old + flow);
        (excess(0.0, q) > 0.0).then_some(())?;
        Some(match local_solve(|flow| excess(flow, q - shear * flow), 0.0) {
            flow if shear * flow < q => Return::Cone(flow),
            _ => Return::Apex { flow: local_solve(|flow| excess(flow, 0.0), 0.0) },
        })
    }
}

#[qfunction]
impl Material for DruckerPrager {
    type State = Plastic;

    fn update(&self, strain: Strain, state: &mut Plastic) -> Strain {
        let hooke = |e: Strain| 2.0 * self.shear * e.dev() + self.bulk * e.trace() * Strain::identity();
        let trial = hooke(strain - state.strain);
        let q = (0.5 * trial.dev().norm_squared()).sqrt();
        let Some(mapping) = self.mapping(trial.trace() / 3.0, q, state.flow) else {
            return trial;
        };
        let (flow, share) = match mapping {
            Return::Cone(flow) => (flow, self.shear * flow / q),
            Return::Apex { flow } => (flow, 1.0),
        };
        state.strain += share * (strain - state.strain).dev() + flow * self.friction / 3.0 * Strain::identity();
        state.flow += flow;
        hooke(strain - state.strain)
    }
}

#[derive(Clone, Copy, QValue)]
struct Prony {
    /// The modulus and the relaxation time of each arm, in steps.
    arms: [(f64, f64); 3],
}

#[qfunction]
impl Material for Prony {
    type State = [Strain; 3];

    fn update(&self, strain: Strain, viscous: &mut [Strain; 3]) -> Strain {
        for (creep, &(_, time)) in viscous.iter_mut().zip(&self.arms) {
            *creep += -(-1.0 / time).exp_m1() * (strain.dev() - *creep);
        }
        let arms = self
            .arms
            .iter()
            .zip(viscous.iter())
            .map(|((modulus, _), creep)| modulus * (strain.dev() - creep))
            .sum::<Strain>();
        strain + arms
    }
}

/// Mazars' damage, which grows with the tensile part of the strain.
#[derive(Clone, Copy, QValue)]
struct Damaged<M> {
    intact: M,
    threshold: f64,
}

#[qfunction]
impl<M: Material> Material for Damaged<M> {
    type State = (M::State, Option<f64>);

    fn update(&self, strain: Strain, (inner, greatest): &mut Self::State) -> Strain {
        let tension = strain.eigenvalues().map(|x| x.max(0.0)).norm();
        let reached = greatest.unwrap_or(self.threshold).max(tension);
        *greatest = Some(reached);
        (self.threshold - reached).exp() * self.intact.update(strain, inner)
    }
}

#[test]
fn materials_with_a_history_have_their_tangents() {
    const SOIL: DruckerPrager = DruckerPrager { bulk: 3.0, shear: 1.0, friction: 0.6 };
    const POLYMER: Prony = Prony { arms: [(1.0, 0.5), (0.7, 2.0), (0.2, 9.0)] };

    #[qfunction]
    fn stresses(u: [f64; 6]) -> [f64; 12] {
        let damaged = Damaged { intact: POLYMER, threshold: 0.2 };
        let both = [SOIL.in_two_steps(strain(u)), damaged.in_two_steps(strain(u))].map(voigt);
        std::array::from_fn(|k| both[k / 6][k % 6])
    }
    pointwise!(Pointwise = stresses, 6, 12);

    let (at_rest, swollen, sheared) = ([0.0; 6], [0.5, 0.5, 0.5, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.8]);
    for (u, is_apex) in [(swollen, true), (sheared, false)] {
        let mut state = Plastic::default();
        let stress = SOIL.update(strain(u), &mut state);
        let q = (0.5 * stress.dev().norm_squared()).sqrt();
        assert_close([q + 0.2 * stress.trace()], [DruckerPrager::cohesion(state.flow)], 1e-14, u);
        assert_eq!(q < 1e-14, is_apex);
    }
    let relaxed = POLYMER.arms.map(|(modulus, time)| modulus * 0.4 * ((-2.0 / time).exp() + (-1.0 / time).exp()));
    assert_close([POLYMER.in_two_steps(strain(sheared))[0][1]], [0.8 + relaxed.iter().sum::<f64>()], 1e-15, "creep");

    let at = [&[at_rest, swollen], &scattered::<6>(12)[..]].concat();
    check(&at, stresses, 1e-8, |from, to| Pointwise { from, to });
}

#[test]
fn dispersed_fibres_carry_only_tension() {
    const FIBRES: [SVector<2>; 2] = [SVector::new([0.8, 0.6]), SVector::new([0.8, -0.6])];

    /// By Gasser, Ogden and Holzapfel.
    #[qfunction]
    fn stress([xx, yy, xy]: [f64; 3]) -> [f64; 3] {
        let energy = |c: SymMatrix<2>| {
            let strains = FIBRES.map(|a| 0.1 * c.trace() + 0.8 * a.dot(c * a) - 1.0);
            strains.into_iter().filter(|&e| e > 0.0).map(|e| (2.0 * e * e).exp_m1()).sum::<f64>()
        };
        let s = gradient(energy, SymMatrix::identity() + 0.4 * SMatrix::new([[xx, xy], [xy, yy]]).sym());
        [s[0][0], s[1][1], s[0][1]]
    }
    pointwise!(Pointwise = stress, 3, 3);

    let at = scattered::<3>(8);
    for &[xx, yy, xy] in &at {
        let structures = FIBRES.map(|a| 0.1 * SMatrix::identity() + 0.8 * a.outer(a));
        let terms = structures.iter().map(|&h| {
            let e = 0.4 * h.ddot(SMatrix::new([[xx, xy], [xy, yy]])).max(0.0);
            4.0 * e * (2.0 * e * e).exp() * h
        });
        let s: SMatrix<2, 2> = terms.sum();
        assert_close(stress([xx, yy, xy]), [s[0][0], s[1][1], s[0][1]], 1e-14, [xx, yy, xy]);
    }
    check(&at, stress, 1e-9, |from, to| Pointwise { from, to });
}
