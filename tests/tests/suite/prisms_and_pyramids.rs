//! The rules and the Lagrange bases of prisms and pyramids, against closed forms.

use ceed_dsl::Topology::{Prism, Pyramid};
use ceed_dsl::{Basis, Rule, Topology};

use crate::meshes::{assert_near, assert_refusals};

fn factorial(n: usize) -> f64 {
    (1..=n).map(|k| k as f64).product()
}

/// The integral of `xᵃ (1 - x)ᵇ` over `[0, 1]`.
fn beta(a: usize, b: usize) -> f64 {
    factorial(a) * factorial(b) / factorial(a + b + 1)
}

fn integrate(rule: &Rule, function: impl Fn(f64, f64, f64) -> f64) -> f64 {
    rule.points().chunks(3).zip(rule.weights()).map(|(x, weight)| weight * function(x[0], x[1], x[2])).sum()
}

fn at_points(topology: Topology, degree: usize, points: &[f64]) -> Basis {
    Basis::lagrange(degree, &Rule::from_points(topology, points, &vec![0.0; points.len() / 3]).unwrap()).unwrap()
}

#[test]
fn rules_are_exact_to_their_order() {
    for order in 0..=28 {
        let (prism, pyramid) = (Rule::prism(order).unwrap(), Rule::pyramid(order).unwrap());
        let whole = |x: f64| ((1.0 + x) / 2.0).powi(order as i32);
        let length = 2.0 / (order + 1) as f64;
        for first in 0..=order {
            let (a, b) = (first as i32, (order - first) as i32);
            let on_triangle = beta(first, order - first) / (order + 2) as f64;
            let got = integrate(&prism, |x, y, z| x.powi(a) * y.powi(b) * whole(z));
            assert_near(got, on_triangle * length, 1e-11, format!("prism, order {order}"));
            let got = integrate(&pyramid, |x, y, z| {
                whole(x / (1.0 - z)) * whole(y / (1.0 - z)) * z.powi(a) * (1.0 - z).powi(b)
            });
            assert_near(
                got,
                length * length * beta(first, order - first + 2),
                1e-11,
                format!("pyramid, order {order}"),
            );
        }
        assert!(prism.weights().iter().chain(pyramid.weights()).all(|&weight| weight > 0.0));
    }
    assert_refusals([(Rule::prism(29).err(), "up to order 28"), (Rule::pyramid(usize::MAX).err(), "up to order 28")]);
}

/// The powers of functions that span the space of a degree.
fn powers(topology: Topology, degree: i32) -> Vec<[i32; 3]> {
    let all = (0..=degree).flat_map(|i| (0..=degree).flat_map(move |j| (0..=degree).map(move |k| [i, j, k])));
    all.filter(|&[i, j, k]| if topology == Prism { i + j } else { i.max(j) + k } <= degree).collect()
}

/// `xⁱ yʲ zᵏ`, on a pyramid over `1 - z` to the smaller of `i` and `j`, and then its gradient.
fn monomial(topology: Topology, [i, j, k]: [i32; 3], point: &[f64]) -> [f64; 4] {
    let (x, y, z) = (point[0], point[1], point[2]);
    let m = if topology == Pyramid { i.min(j) } else { 0 };
    let slope = |x: f64, n: i32| if n == 0 { 0.0 } else { f64::from(n) * x.powi(n - 1) };
    let (along, along_slope) =
        (z.powi(k) / (1.0 - z).powi(m), slope(z, k) / (1.0 - z).powi(m) - z.powi(k) * slope(1.0 - z, -m));
    let across = x.powi(i) * y.powi(j);
    [across * along, slope(x, i) * y.powi(j) * along, x.powi(i) * slope(y, j) * along, across * along_slope]
}

#[test]
fn bases_reproduce_their_whole_spaces() {
    for (topology, rule) in [(Prism, Rule::prism(4).unwrap()), (Pyramid, Rule::pyramid(4).unwrap())] {
        for degree in 0..=topology.max_degree() {
            let (basis, powers) = (Basis::lagrange(degree, &rule).unwrap(), powers(topology, degree as i32));
            assert_eq!(basis.num_nodes(), powers.len());
            let tables = [basis.value_table(), basis.derivative_table()].concat();
            for powers in powers {
                // At the apex a rational function tends to 0.
                let value = |node: &[f64]| Some(monomial(topology, powers, node)[0]).filter(|x| x.is_finite());
                let nodal: Vec<_> = basis.nodes().unwrap().chunks(3).map(|node| value(node).unwrap_or(0.0)).collect();
                for (n, row) in tables.chunks(nodal.len()).enumerate() {
                    let (entry, q) = (n / rule.num_points(), n % rule.num_points());
                    let got: f64 = row.iter().zip(&nodal).map(|(a, b)| a * b).sum();
                    let expected = monomial(topology, powers, &rule.points()[3 * q..])[entry];
                    assert!((got - expected).abs() < 1e-11, "{basis:?}, {powers:?}: {got} is not {expected}");
                }
            }
        }
    }
}

#[test]
fn pyramids_interpolate_stably_and_have_gradients_at_the_apex() {
    let samples = Rule::pyramid(16).unwrap();
    for degree in 1..=Pyramid.max_degree() {
        let basis = Basis::lagrange(degree, &samples).unwrap();
        let sums = basis.value_table().chunks(basis.num_nodes()).map(|row| row.iter().map(|x| x.abs()).sum());
        let lebesgue_constant = sums.fold(0.0, f64::max);
        assert!(lebesgue_constant < 3.0 * degree as f64, "degree {degree}: {lebesgue_constant}");

        let [apex, below] = [1.0, 1.0 - 1e-10].map(|z| at_points(Pyramid, degree, &[0.0, 0.0, z]));
        let mut gradients = apex.derivative_table().iter().zip(below.derivative_table());
        assert!(gradients.all(|(a, b)| (a - b).abs() < 1e-6), "degree {degree}");
    }
}
