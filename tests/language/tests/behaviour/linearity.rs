//! The static verdict on whether what an operator writes is linear in its input.

use ceed_dsl::__private::Dependence::{self, Independent, Linear, NotLinear, Zero};
use ceed_dsl::__private::QFunction;
use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::materials::{J2, Lame, Plastic, hooke, radial_return};

/// The verdict on a body that reads the input `u` and the data `k`, and writes `v`.
macro_rules! verdict {
    (|$u:ident, $k:ident, $v:ident| $body:block) => {{
        #[operator(input(u), data(k), output(v))]
        #[allow(unused_variables)]
        fn judged(#[value(u)] $u: SVector<2>, #[value(k)] $k: f64, #[value(v)] $v: &mut SVector<2>) $body

        Judged::linearity(&[true, false, false]).arguments.remove(2).unwrap()
    }};
}

fn because(reason: &str) -> Dependence {
    NotLinear(reason.to_owned())
}

const AFFINE: &str = "it has a term that does not depend on the input";
const BRANCH: &str = "it branches on the input";
const PRODUCT: &str = "it multiplies two values that depend on the input";

#[derive(Clone, Copy, QValue)]
struct Flux {
    speed: f64,
    value: SVector<2>,
}

#[qfunction]
fn split(u: SVector<2>, k: f64) -> (f64, Flux) {
    (k.exp(), Flux { speed: k * k, value: -u })
}

#[qfunction]
fn add_to(sum: &mut SVector<2>, term: SVector<2>) {
    *sum += term;
}

#[qfunction]
fn upwind(speed: f64, value: f64) -> f64 {
    if speed > 0.0 {
        return value;
    }
    0.0
}

#[test]
fn sums_and_passive_factors_are_linear() {
    assert_eq!(verdict!(|u, k, v| { *v = k.sin() * u / (1.0 + k) - u }), Linear);
    assert_eq!(verdict!(|u, k, v| { v[0] = u[1].mul_add(k, u.dot([k, 1.0].into())) + 0.0 }), Linear);
    assert_eq!(verdict!(|u, k, v| { *v = if k > 0.0 { u } else { SVector::zeros() } }), Linear);
    assert_eq!(verdict!(|u, k, v| { v[0] = upwind(k, u[0]) }), Linear);
    let accumulated = verdict!(|u, k, v| {
        let mut sum = 0.0;
        for i in 0..k as usize {
            sum += u[i % 2] * i as f64;
            v[1] -= sum;
        }
        add_to(v, u);
    });
    assert_eq!(accumulated, Linear);
}

#[test]
fn parts_of_tuples_structs_and_arrays_are_judged_apart() {
    let mixed = verdict!(|u, k, v| {
        let (scale, flux) = split(u, k);
        let [a, b] = [k, u[0]];
        let pairs = [(k, u[0]), (2.0, u[1])];
        *v = scale * flux.speed * flux.value;
        for (weight, value) in pairs {
            v[0] += weight * value + a * b;
        }
    });
    assert_eq!(mixed, Linear);
    assert_eq!(verdict!(|u, k, v| { *v = [u[0], k].into() }), because(AFFINE));
}

#[test]
fn helpers_of_another_crate_are_followed() {
    let elastic = verdict!(|u, k, v| {
        *v = hooke(&Lame { λ: k, μ: 1.0 }, u.outer(SVector::from([1.0, k])).sym())[0];
    });
    assert_eq!(elastic, Linear);
    let plastic = verdict!(|u, k, v| {
        let material = J2 { elastic: Lame { λ: k, μ: k }, yield_stress: [k; 2], rate: k, max_steps: 9 };
        let mut state = Plastic { strain: SymMatrix::zeros(), equivalent: 0.0 };
        *v = radial_return(&material, u.outer(SVector::from([1.0, k])).sym(), &mut state)[0];
    });
    assert_eq!(plastic, because(BRANCH));
}

#[test]
fn what_ignores_the_input_is_zero_or_independent() {
    assert_eq!(verdict!(|u, k, v| {}), Zero);
    assert_eq!(verdict!(|u, k, v| { v[0] = k.cos() * u[0].powi(2) * 0.0 }), Zero);
    assert_eq!(verdict!(|u, k, v| { v[1] = k }), Independent);
    let overwritten = verdict!(|u, k, v| {
        *v = u * u[0];
        *v = [k; 2].into();
    });
    assert_eq!(overwritten, Independent);
}

#[test]
fn affine_terms_and_other_functions_are_not_linear() {
    assert_eq!(verdict!(|u, k, v| { v[0] = u[0] + k }), because(AFFINE));
    assert_eq!(verdict!(|u, k, v| { v[0] = if k > 0.0 { u[0] } else { 1.0 } }), because(AFFINE));
    assert_eq!(verdict!(|u, k, v| { *v = (u.outer(SVector::from([k; 2])) + SMatrix::identity())[0] }), because(AFFINE));
    assert_eq!(verdict!(|u, k, v| { v[0] = u.dot(u) }), because(PRODUCT));
    assert_eq!(verdict!(|u, k, v| { v[0] = k / u[0] }), because("it divides by a value that depends on the input"));
    assert_eq!(
        verdict!(|u, k, v| { v[0] = u[0].abs() }),
        because("it applies `abs` to a value that depends on the input")
    );
    assert_eq!(
        verdict!(|u, k, v| { v[0] = u[0] as i32 as f64 }),
        because("it applies `as` to a value that depends on the input")
    );
    assert_eq!(verdict!(|u, k, v| { v[u[0] as usize] = u[1] }), because("it indexes by the input"));
    let in_a_later_round = verdict!(|u, k, v| {
        let (mut a, mut b) = (0.0, 0.0);
        for _ in 0..3 {
            v[0] = a * u[0];
            (a, b) = (b, u[1]);
        }
    });
    assert_eq!(in_a_later_round, because(PRODUCT));
    let through_a_reference = verdict!(|u, k, v| {
        *v = u;
        let first = &mut v[0];
        *first += 1.0;
    });
    assert_eq!(through_a_reference, because(AFFINE));
}

#[test]
fn branches_on_the_input_are_not_linear() {
    assert_eq!(verdict!(|u, k, v| { v[0] = upwind(u[0], u[0]) }), because(BRANCH));
    assert_eq!(verdict!(|u, k, v| { *v = if u[0] > 0.0 { u } else { -u } }), because(BRANCH));
    let after_a_return = verdict!(|u, k, v| {
        if u[0] > 0.0 {
            return;
        }
        add_to(v, u);
    });
    assert_eq!(after_a_return, because(BRANCH));
    let counted = verdict!(|u, k, v| {
        for _ in 0..4 {
            *v += u;
            if u[0] > k {
                break;
            }
        }
    });
    assert_eq!(counted, because(BRANCH));
}

#[test]
fn a_store_that_branches_leaves_the_output_linear() {
    #[operator(input(u), store(peak), output(v))]
    fn watched(#[param] k: f64, #[value(u)] u: f64, #[value(peak)] peak: &mut f64, #[value(v)] v: &mut f64) {
        *peak = u;
        while *peak > 1.0 {
            *peak /= 2.0;
        }
        *v = k * u;
    }

    assert_eq!(Watched::linearity(&[true, false, false]).arguments, [None, Some(because(BRANCH)), Some(Linear)]);
}

#[qfunction]
impl Flux {
    fn scaled(&self) -> SVector<2> {
        self.speed * self.value
    }

    /// The language's `norm` is not linear.
    fn norm(self) -> f64 {
        self.value[0]
    }

    /// The language's `trace` is linear.
    fn trace(self) -> f64 {
        self.value.norm()
    }

    fn square(&mut self) {
        self.value *= self.value[0];
    }
}

/// The language's `+` is linear.
#[qfunction]
#[allow(clippy::suspicious_arithmetic_impl)]
impl std::ops::Add for Flux {
    type Output = SVector<2>;

    fn add(self, other: Self) -> SVector<2> {
        self.value[0] * other.value
    }
}

#[qfunction]
fn applied(mut f: impl FnMut(f64) -> f64, x: f64) -> f64 {
    f(x)
}

#[derive(Clone, Copy, QValue)]
enum Source {
    Off,
    On(f64),
}

#[test]
fn methods_and_operators_are_followed() {
    assert_eq!(verdict!(|u, k, v| { *v = split(u, k).1.scaled() }), Linear);
    assert_eq!(verdict!(|u, k, v| { v[0] = split(u, k).1.norm() + split(u, k).1.value.dot([k; 2].into()) }), Linear);
    assert!(matches!(verdict!(|u, k, v| { v[0] = split(u, k).1.trace() }), NotLinear(_)));
    assert_eq!(verdict!(|u, k, v| { *v = split(u, k).1 + split(u, k).1 }), because(PRODUCT));
    let changed = verdict!(|u, k, v| {
        let mut flux = split(u, k).1;
        flux.square();
        *v = flux.value;
    });
    assert_eq!(changed, because(PRODUCT));
}

#[test]
fn closures_and_iterators_are_followed() {
    assert_eq!(verdict!(|u, k, v| { v[0] = applied(|x| k * x, u[0]) + applied(|x| u[1] * x, k) }), Linear);
    assert_eq!(verdict!(|u, k, v| { v[0] = applied(|x| u[1] * x, u[0]) }), because(PRODUCT));
    let captured = verdict!(|u, k, v| {
        let change = |x| {
            v[0] = x + k;
            x
        };
        applied(change, u[0]);
    });
    assert_eq!(captured, because(AFFINE));
    assert_eq!(
        verdict!(|u, k, v| { v[0] = [u[0], u[1]].map(|x| k * x).iter().zip([k; 2]).map(|(x, y)| x * y).sum() }),
        Linear
    );
    assert_eq!(verdict!(|u, k, v| { v[0] = (0..2).map(|i| u[i]).filter(|x| *x > 0.0).sum() }), because(BRANCH));
}

#[test]
fn a_variant_is_judged_apart_from_its_fields() {
    assert_eq!(verdict!(|u, k, v| { v[0] = (k > 0.0).then_some(u[0]).map(|x| k * x).unwrap_or(0.0) }), Linear);
    assert_eq!(verdict!(|u, k, v| { v[0] = (u[0] > 0.0).then_some(u[0]).map_or(0.0, |x| k * x) }), because(BRANCH));
    let chosen = verdict!(|u, k, v| {
        assert!(u[0].is_finite());
        v[0] = match if k > 0.0 { Source::On(u[0]) } else { Source::Off } {
            Source::Off => 0.0,
            Source::On(x) => x,
        }
    });
    assert_eq!(chosen, Linear);
}
