//! Hexahedra of each usual size at every SIMD width. The CPU has other loops, chunks and shared arrays for each.

use ceed_dsl::prelude::*;

use super::{assert_close, dense};

/// A whole batch of the widest registers, and one with spare lanes.
const ELEMENTS: usize = 9;

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape), data(factors))]
fn of_values<const C: usize>(
    #[interp(u)] u: SVector<C>,
    #[value(factors)] factor: f64,
    #[interp(v)] v: &mut SVector<C>,
) {
    *v = factor * u;
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape), data(factors))]
fn of_gradients<const C: usize>(
    #[grad(u)] du: SMatrix<C, 3>,
    #[value(factors)] factor: f64,
    #[grad(v)] dv: &mut SMatrix<C, 3>,
) {
    *dv = factor * du;
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape), data(factors))]
fn of_both<const C: usize>(
    #[interp(u)] u: SVector<C>,
    #[grad(u)] du: SMatrix<C, 3>,
    #[value(factors)] factor: f64,
    #[interp(v)] v: &mut SVector<C>,
    #[grad(v)] dv: &mut SMatrix<C, 3>,
) {
    *v = factor * u;
    *dv = factor * du;
}

type Table = Vec<Vec<f64>>;

/// The Lagrange polynomials and their derivatives, `[point][node]`.
fn tables(nodes: &[f64], points: &[f64]) -> [Table; 2] {
    let others = |own: usize| (0..nodes.len()).filter(move |&other| other != own);
    let product = |x: f64, own: usize, left_out: usize| {
        others(own).filter(|&n| n != left_out).map(|n| (x - nodes[n]) / (nodes[own] - nodes[n])).product::<f64>()
    };
    let slope = |x, own| others(own).map(|n| product(x, own, n) / (nodes[own] - nodes[n])).sum();
    let table =
        |at: &dyn Fn(f64, usize) -> f64| points.iter().map(|&x| (0..nodes.len()).map(|n| at(x, n)).collect()).collect();
    [table(&|x, own| product(x, own, own)), table(&slope)]
}

/// Each table acts on the fastest direction, and makes it the slowest.
fn contract(tables: [&Table; 3], mut values: Vec<f64>) -> Vec<f64> {
    for table in tables {
        let dot = |row: &[f64], line: &[f64]| row.iter().zip(line).map(|(a, b)| a * b).sum();
        values = table.iter().flat_map(|row| values.chunks(row.len()).map(|line| dot(row, line))).collect();
    }
    values
}

fn check<const C: usize>(degree: usize, rule: Rule, points: &[f64]) -> ceed_dsl::Result<()> {
    let (line, shape) = (degree + 1, Basis::lagrange(degree, &rule)?);
    let (size, row) = (line.pow(3), ELEMENTS * degree + 1);
    let offsets =
        Vec::from_iter((0..ELEMENTS * size).map(|n| (n / size * degree + n % line + n % size / line * row) as u32));
    let num_nodes = row * line * line;
    let dofs = Restriction::from_offsets(size, C, num_nodes, Components::Blocked, &offsets)?;
    let [u, factors] = [C * num_nodes, ELEMENTS * rule.num_points()]
        .map(|len| Vec::from_iter((0..len).map(|n| (n as f64).powi(2).cos())));

    let forward = tables(&dense::lobatto(line), points);
    let transposed = |table: &Table| Vec::from_iter((0..line).map(|node| table.iter().map(|row| row[node]).collect()));
    let backward = forward.each_ref().map(transposed);
    let [mut of_values, mut of_gradients] = [(); 2].map(|_| vec![0.0; u.len()]);
    for (nodes, factors) in offsets.chunks(size).zip(factors.chunks(rule.num_points())) {
        // The last of these directions stands for the values.
        for (first, direction) in (0..4 * C).map(|n| (n / 4 * num_nodes, n % 4)) {
            let which = [0, 1, 2].map(|axis| usize::from(axis == direction));
            let at_points =
                contract(which.map(|n| &forward[n]), nodes.iter().map(|&node| u[first + node as usize]).collect());
            let sums =
                contract(which.map(|n| &backward[n]), at_points.iter().zip(factors).map(|(a, b)| a * b).collect());
            let expected = if direction == 3 { &mut of_values } else { &mut of_gradients };
            nodes.iter().zip(sums).for_each(|(&node, sum)| expected[first + node as usize] += sum);
        }
    }
    let of_both = Vec::from_iter(of_values.iter().zip(&of_gradients).map(|(a, b)| a + b));

    for device in Device::cpu_simd_levels(1)? {
        let (u, factors) = (Vector::from_slice(&device, &u)?, Vector::from_slice(&device, &factors)?);
        macro_rules! compare {
            ($($operator:ident: $expected:ident),*) => {$(
                let operator = $operator::<C> { dofs: dofs.clone(), shape: shape.clone(), factors: factors.clone() };
                let what = format!("{}, {C} components of degree {degree} at {points:?} on {device}", stringify!($expected));
                assert_close(&operator.build(&device)?.applied_to(&u)?.to_vec()?, &$expected, &what);
            )*};
        }
        compare!(OfValues: of_values, OfGradients: of_gradients, OfBoth: of_both);
    }
    Ok(())
}

#[test]
fn each_degree_and_rule_gives_the_sums_of_its_definition() -> ceed_dsl::Result<()> {
    for degree in 1..=9 {
        let gauss = (degree..=degree + 3).map(|count| (Rule::gauss(3, count), dense::gauss(count)));
        for (rule, points) in gauss.chain([(Rule::lobatto(3, degree + 1), dense::lobatto(degree + 1))]) {
            let rule = rule?;
            check::<1>(degree, rule.clone(), &points)?;
            check::<4>(degree, rule, &points)?;
        }
    }
    Ok(())
}
