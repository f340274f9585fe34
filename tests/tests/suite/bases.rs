//! Rules and bases against closed forms.

use ceed_dsl::{Basis, Rule, Topology};

fn factorial(n: usize) -> f64 {
    (1..=n).map(|k| k as f64).product()
}

fn monomial(powers: &[usize], point: &[f64]) -> f64 {
    point.iter().zip(powers).map(|(x, &power)| x.powi(power as i32)).product()
}

fn integrate(rule: &Rule, powers: &[usize]) -> f64 {
    let points = rule.points().chunks(rule.dim());
    points.zip(rule.weights()).map(|(point, weight)| weight * monomial(powers, point)).sum()
}

#[test]
fn line_rules_are_exact_to_their_order_and_symmetric() {
    let gauss = (1..=16).map(|q| (Rule::gauss(1, q).unwrap(), 2 * q - 1));
    let lobatto = (2..=16).map(|q| (Rule::lobatto(1, q).unwrap(), 2 * q - 3));
    for (rule, order) in gauss.chain(lobatto) {
        for power in 0..=order {
            let exact = if power % 2 == 0 { 2.0 / (power + 1) as f64 } else { 0.0 };
            assert!((integrate(&rule, &[power]) - exact).abs() < 4e-15, "{rule:?}, x^{power}");
        }
        assert!(rule.points().is_sorted());
        assert!(rule.points().iter().copied().eq(rule.points().iter().rev().map(|x| -x)));
        assert!(rule.weights().iter().eq(rule.weights().iter().rev()));
    }
}

#[test]
fn product_rules_have_the_first_direction_fastest() {
    let rule = Rule::lobatto(3, 3).unwrap();
    assert_eq!(rule.points()[3 * 11..][..3], [1.0, -1.0, 0.0]);
    assert!((rule.weights()[11] - 4.0 / 27.0).abs() < 1e-15);
}

#[test]
fn simplex_rules_are_exact_to_their_order_with_inner_points() {
    for (dim, order) in [2, 3].into_iter().flat_map(|dim| (0..=28).map(move |order| (dim, order))) {
        let rule = Rule::simplex(dim, order).unwrap();
        assert!(rule.weights().iter().all(|&weight| weight > 0.0));
        assert!(rule.points().iter().all(|&x| x > 0.0));
        assert!(rule.points().chunks(dim).all(|point| point.iter().sum::<f64>() < 1.0));
        for first in 0..=order {
            let rest = order - first;
            let powers = if dim == 2 { vec![first, rest] } else { vec![rest / 2, rest - rest / 2, first] };
            let exact = powers.iter().map(|&power| factorial(power)).product::<f64>() / factorial(order + dim);
            assert!((integrate(&rule, &powers) / exact - 1.0).abs() < 1e-11, "{rule:?}, {powers:?}");
        }
    }
}

/// The tables take a polynomial's values at the nodes to its values and gradients at the points.
fn assert_reproduces_polynomials(basis: &Basis, degree: usize, points: &[f64], dim: usize, nodes: &[f64]) {
    let slopes = &[0.5, -0.3, 0.2][..dim];
    let linear = |x: &[f64]| 0.4 + x.iter().zip(slopes).map(|(x, slope)| x * slope).sum::<f64>();
    let nodal: Vec<_> = nodes.chunks(dim).map(|x| linear(x).powi(degree as i32)).collect();
    let apply =
        |table: &[f64], row: usize| -> f64 { table[row * nodal.len()..].iter().zip(&nodal).map(|(a, b)| a * b).sum() };
    for (q, x) in points.chunks(dim).enumerate() {
        let value = linear(x).powi(degree as i32);
        assert!((apply(basis.value_table(), q) - value).abs() < 1e-12, "{basis:?}");
        for (k, slope) in slopes.iter().enumerate() {
            let derivative = degree as f64 * slope * linear(x).powi(degree.max(1) as i32 - 1);
            let got = apply(basis.derivative_table(), k * points.len() / dim + q);
            assert!((got - derivative).abs() < 1e-11, "{basis:?}");
        }
    }
}

#[test]
fn tensor_tables_reproduce_polynomials_and_are_symmetric() {
    for (degree, q) in (0..=12).flat_map(|degree| (2..=16).map(move |q| (degree, q))) {
        for rule in [Rule::gauss(1, q).unwrap(), Rule::lobatto(1, q).unwrap()] {
            let basis = Basis::lagrange(degree, &rule).unwrap();
            assert!(basis.is_tensor());
            assert_reproduces_polynomials(&basis, degree, rule.points(), 1, basis.nodes().unwrap());
            let (values, slopes) = (basis.value_table(), basis.derivative_table());
            assert!(values.iter().eq(values.iter().rev()));
            assert!(slopes.iter().copied().eq(slopes.iter().rev().map(|x| -x)));
        }
    }
}

#[test]
fn dense_tables_reproduce_polynomials() {
    use Topology::{Hex, Line, Quad, Tet, Triangle};
    for topology in [Line, Quad, Hex, Triangle, Tet] {
        let dim = topology.dim();
        let points = &[0.1, 0.2, 0.3, 0.0, 0.9, 0.05, 0.33, 0.6, 0.01][..3 * dim];
        let rule = Rule::from_points(topology, points, &[1.0; 3]).unwrap();
        for degree in 0..=topology.max_degree() {
            let basis = Basis::lagrange(degree, &rule).unwrap();
            assert_eq!(basis.num_nodes() * dim, basis.nodes().unwrap().len());
            assert_reproduces_polynomials(&basis, degree, points, dim, basis.nodes().unwrap());
        }
    }
}

#[test]
fn simplex_nodes_are_lobatto_nodes_on_an_edge_and_well_conditioned() {
    let lobatto = Rule::lobatto(1, 9).unwrap();
    // Evenly spaced nodes have Lebesgue constants of 24 and 40 at this degree.
    for (dim, bound) in [(2, 6.0), (3, 13.0)] {
        let basis = Basis::lagrange(8, &Rule::simplex(dim, 16).unwrap()).unwrap();
        for (node, x) in basis.nodes().unwrap().chunks(dim).zip(lobatto.points()) {
            assert!((2.0 * node[0] - 1.0 - x).abs() < 1e-15);
        }
        for row in basis.value_table().chunks(basis.num_nodes()) {
            assert!(row.iter().map(|value| value.abs()).sum::<f64>() < bound);
        }
    }
}

#[test]
fn tables_give_the_number_of_shape_functions() {
    let (triangle, tet) = (Rule::simplex(2, 2).unwrap(), Rule::simplex(3, 1).unwrap());
    let num_nodes = |basis: ceed_dsl::Result<Basis>| basis.unwrap().num_nodes();
    assert_eq!(num_nodes(Basis::h1_from_tables(&triangle, &[0.0; 12], &[0.0; 24])), 4);
    assert_eq!(num_nodes(Basis::hdiv_from_tables(&triangle, &[0.0; 18], &[0.0; 9])), 3);
    assert_eq!(num_nodes(Basis::hcurl_from_tables(&triangle, &[0.0; 18], &[0.0; 9])), 3);
    assert_eq!(num_nodes(Basis::hcurl_from_tables(&tet, &[0.0; 18], &[0.0; 18])), 6);
}

#[test]
fn bad_rules_and_bases_are_refused_with_their_numbers() {
    let (line, triangle) = (Rule::gauss(1, 1).unwrap(), Rule::simplex(2, 2).unwrap());
    let scattered = Rule::from_points(Topology::Hex, &[0.0; 6000], &[1.0; 2000]).unwrap();
    let cases = [
        (Rule::gauss(4, 2).err(), "dimensions, not 4"),
        (Rule::gauss(2, 0).err(), "1 to 16 points, not 0"),
        (Rule::gauss(3, usize::MAX).err(), "1 to 16 points"),
        (Rule::lobatto(1, 1).err(), "2 to 16 points, not 1"),
        (Rule::simplex(3, 29).err(), "order 28, not 29"),
        (Rule::from_points(Topology::Quad, &[0.0; 3], &[1.0; 2]).err(), "has 3 entries"),
        (Rule::from_points(Topology::Line, &[0.0], &[f64::NAN]).err(), "entry 0 of `weights` is NaN"),
        (Basis::lagrange(1000, &line).err(), "at most 12, not 1000"),
        (Basis::lagrange(9, &triangle).err(), "triangle is at most 8, not 9"),
        (Basis::lagrange(12, &scattered).err(), "2197 nodes times 2000 points"),
        (Basis::h1_from_tables(&triangle, &[0.0; 4], &[]).err(), "has 4 entries"),
        (Basis::h1_from_tables(&triangle, &[0.0; 3], &[0.0; 3]).err(), "`grad` has 3 entries"),
        (Basis::h1_from_tables(&line, &[1.0], &[f64::INFINITY]).err(), "`grad` is inf"),
        (Basis::hdiv_from_tables(&line, &[1.0], &[1.0]).err(), "on a line"),
    ];
    crate::meshes::assert_refusals(cases);
}
