//! J2 plasticity, with a stored state and a local Newton iteration.

use ceed_dsl::FieldValue;
use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::materials::{J2, Lame, Plastic, hardening, radial_return};
use ceed_dsl_language_tests::rows;

use crate::scattered;

const STEEL: J2 = J2 { elastic: Lame { λ: 110.0, μ: 80.0 }, yield_stress: [0.45, 0.7], rate: 170.0, max_steps: 30 };
const POINTS: usize = 37;

#[operator(
    input(u, restriction = gradients),
    output(v, restriction = stresses),
    data(old_strain),
    data(old_equivalent),
    store(new_strain),
    store(new_equivalent),
)]
fn plasticity(
    #[value(u)] du: SMatrix<3, 3>,
    #[value(old_strain)] strain: SymMatrix<3>,
    #[value(old_equivalent)] equivalent: f64,
    #[param] material: J2,
    #[value(v)] stress: &mut SymMatrix<3>,
    #[value(new_strain)] new_strain: &mut SymMatrix<3>,
    #[value(new_equivalent)] new_equivalent: &mut f64,
) {
    let mut state = Plastic { strain, equivalent };
    *stress = radial_return(&material, du.sym(), &mut state);
    *new_strain = state.strain;
    *new_equivalent = state.equivalent;
}

fn assert_close<T: FieldValue>(found: &Vector, expected: impl Iterator<Item = T>, what: &str) {
    let mut flat = vec![0.0; POINTS * T::LEN];
    for (value, flat) in expected.zip(flat.chunks_mut(T::LEN)) {
        value.to_flat(|k, real| flat[k] = real);
    }
    let (device, found) = (found.device(), found.to_vec().unwrap());
    assert_eq!(found.len(), flat.len());
    let scale = flat.iter().fold(0.0, |max: f64, x| max.max(x.abs()));
    for (found, expected) in found.into_iter().zip(flat) {
        assert!((found - expected).abs() <= 1e-12 * scale, "on {device}, {what} is {found}, not {expected}");
    }
}

/// Advances one point with the plain function, and checks it against the yield condition.
fn advance(du: SMatrix<3, 3>, state: &mut Plastic<3>) -> (SymMatrix<3>, bool) {
    let (old, mut stress) = (*state, SymMatrix::zeros());
    plasticity(du, old.strain, old.equivalent, STEEL, &mut stress, &mut state.strain, &mut state.equivalent);
    let mises = (1.5 * (stress.norm_squared() - stress.trace().powi(2) / 3.0)).sqrt();
    let excess = mises - hardening(&STEEL, state.equivalent).0;
    let has_flowed = state.equivalent > old.equivalent;
    assert!(if has_flowed { excess.abs() < 1e-12 } else { excess < 1e-12 });
    (stress, has_flowed)
}

#[test]
fn a_load_cycle_matches_the_plain_function() {
    for device in ceed_dsl_tests::devices() {
        let (new_strain, new_equivalent) = (Store::new(), Store::new());
        let bindings = Plasticity {
            gradients: rows(POINTS, 9),
            stresses: rows(POINTS, 6),
            old_strain: Vector::zeros(&device, POINTS * 6).unwrap(),
            old_equivalent: Vector::zeros(&device, POINTS).unwrap(),
            new_strain: new_strain.clone(),
            new_equivalent: new_equivalent.clone(),
            material: STEEL,
        };
        let mut operator = bindings.build(&device).unwrap();
        let mut states = [Plastic { strain: SymMatrix::zeros(), equivalent: 0.0 }; POINTS];
        let mut flowing = Vec::new();
        for load in [0.0005, 0.0015, 0.01, 0.009, -0.008] {
            let gradients: Vec<[f64; 9]> =
                scattered(POINTS).iter().map(|row: &[f64; 9]| row.map(|x| load * x)).collect();
            let stress = operator.applied_to(&Vector::from_slice(&device, gradients.as_flattened()).unwrap()).unwrap();
            let (strain, equivalent) = (new_strain.get().unwrap(), new_equivalent.get().unwrap());

            let points = gradients.iter().zip(&mut states);
            let expected: Vec<_> = points.map(|(du, state)| advance(SMatrix::from_flat(|k| du[k]), state)).collect();
            flowing.push(expected.iter().filter(|point| point.1).count());
            assert_close(&stress, expected.iter().map(|point| point.0), "the stress");
            assert_close(&strain, states.iter().map(|state| state.strain), "the plastic strain");
            assert_close(&equivalent, states.iter().map(|state| state.equivalent), "the equivalent strain");

            operator.update(|bound| (bound.old_strain, bound.old_equivalent) = (strain, equivalent)).unwrap();
        }
        // Elastic, partly plastic, plastic, unloading, and yielding in reverse.
        assert!(matches!(flowing[..], [0, 1..POINTS, POINTS, 0, POINTS]), "{flowing:?}");
    }
}
