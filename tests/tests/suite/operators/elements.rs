//! Sum-factorised elements, against the same elements as dense tables that are worked out here.

use ceed_dsl::prelude::*;
use ceed_dsl::{Batch, Nodes, Result, Transfer};
use ceed_dsl_tests::devices;
use fastrand::Rng;

use super::assert_close;
use super::cases::reals;
use super::dense::{gauss, lobatto};

#[derive(Clone, Copy, Debug)]
enum Element<'a> {
    Product(&'a [Nodes<'a>]),
    Nedelec(usize),
    RaviartThomas(usize),
}

/// A shape function: its only component, and in each direction its nodes and its own among them.
struct Function {
    component: usize,
    lines: Vec<(Vec<f64>, f64)>,
}

impl Function {
    /// A component at `point`, differentiated along `direction` if there is one.
    fn at(&self, point: &[f64], component: usize, direction: Option<usize>) -> f64 {
        let along = |(k, (nodes, own)): (usize, &(Vec<f64>, f64))| -> f64 {
            let others = || nodes.iter().filter(|&node| node != own);
            let without = |skipped: f64| -> f64 {
                others().filter(|&&node| node != skipped).map(|node| (point[k] - node) / (own - node)).product()
            };
            match direction == Some(k) {
                true => others().map(|&node| without(node) / (own - node)).sum(),
                false => without(f64::NAN),
            }
        };
        f64::from(component == self.component) * self.lines.iter().enumerate().map(along).product::<f64>()
    }
}

impl Element<'_> {
    fn basis(self, rule: &Rule) -> Result<Basis> {
        match self {
            Self::Product(nodes) => Basis::tensor_product(nodes, rule),
            Self::Nedelec(degree) => Basis::nedelec(degree, rule),
            Self::RaviartThomas(degree) => Basis::raviart_thomas(degree, rule),
        }
    }

    fn functions(self, dim: usize) -> Vec<Function> {
        let line = |component: usize, k: usize| match self {
            Self::Product(nodes) => match nodes[k] {
                Nodes::Lobatto { degree } => lobatto(degree + 1),
                Nodes::Gauss { degree } => gauss(degree + 1),
                Nodes::At(nodes) => nodes.to_vec(),
                _ => unreachable!("these are all the kinds of nodes"),
            },
            Self::Nedelec(degree) if k == component => gauss(degree),
            Self::RaviartThomas(degree) if k != component => gauss(degree),
            Self::Nedelec(degree) | Self::RaviartThomas(degree) => lobatto(degree + 1),
        };
        let of_component = |component: usize| {
            let grid = (0..dim).fold(vec![Vec::new()], |faster, k| {
                let nodes = line(component, k);
                let with = |&own: &f64| {
                    faster.iter().map(|lines| [&lines[..], &[(nodes.clone(), own)]].concat()).collect::<Vec<_>>()
                };
                nodes.iter().flat_map(with).collect()
            });
            grid.into_iter().map(move |lines| Function { component, lines })
        };
        (0..if let Self::Product(_) = self { 1 } else { dim }).flat_map(of_component).collect()
    }

    fn as_tables(self, rule: &Rule) -> Result<Basis> {
        let (dim, functions) = (rule.dim(), self.functions(rule.dim()));
        let table = |entries: usize, entry: &dyn Fn(usize, &Function, &[f64]) -> f64| -> Vec<f64> {
            let rows = (0..entries).flat_map(|k| rule.points().chunks(dim).map(move |point| (k, point)));
            rows.flat_map(|(k, point)| functions.iter().map(move |function| entry(k, function, point))).collect()
        };
        let values = |entries| table(entries, &|k, f, x| f.at(x, k, None));
        let rotation = |f: &Function, x: &[f64], a: usize, b: usize| f.at(x, b, Some(a)) - f.at(x, a, Some(b));
        match self {
            Self::Product(_) => Basis::h1_from_tables(rule, &values(1), &table(dim, &|k, f, x| f.at(x, 0, Some(k)))),
            Self::RaviartThomas(_) => Basis::hdiv_from_tables(
                rule,
                &values(dim),
                &table(1, &|_, f, x| f.at(x, f.component, Some(f.component))),
            ),
            Self::Nedelec(_) if dim == 2 => {
                Basis::hcurl_from_tables(rule, &values(2), &table(1, &|_, f, x| rotation(f, x, 0, 1)))
            }
            Self::Nedelec(_) => Basis::hcurl_from_tables(
                rule,
                &values(3),
                &table(3, &|k, f, x| rotation(f, x, (k + 1) % 3, (k + 2) % 3)),
            ),
        }
    }
}

// Each couples its values with its derivative, and none is symmetric.

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn of_gradient<const D: usize>(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, D>,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, D>,
) {
    *v = u;
    v[0] += du[1][D - 1];
    *dv = du;
    dv[1][0] += 0.3 * u[1];
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn of_divergence<const D: usize>(
    #[interp(u)] u: SVector<D>,
    #[div(u)] div_u: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[div(v)] div_v: &mut f64,
) {
    *v = u;
    v[1] += 0.3 * div_u;
    *div_v = div_u - 0.7 * u[0];
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn of_curl<const D: usize, const C: usize>(
    #[interp(u)] u: SVector<D>,
    #[curl(u)] curl_u: SVector<C>,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<C>,
) {
    *v = u;
    v[1] += 0.3 * curl_u[0];
    *curl_v = curl_u;
    curl_v[C - 1] -= 0.7 * u[0];
}

/// On distorted cells that share their nodes at random, with random signs.
fn operator(element: Element, shape: Basis, device: &Device, points: Option<&Points>) -> Result<Operator> {
    let (dim, size, mut rng) = (shape.dim(), shape.num_nodes(), Rng::with_seed(1));
    let mesh = Mesh::unit_box(shape.rule().topology(), &[3, 1, 1][..dim])?;
    let Elements { nodes, .. } = Space::new(&mesh, 1, 1)?.cells()?;
    let moved = mesh.coordinates().iter().map(|x| x + 0.05 * rng.f64()).collect::<Vec<_>>();
    let (map, x) = (Basis::lagrange(1, shape.rule())?, Vector::from_slice(device, &moved)?);

    let mut pool: Vec<_> = (0..2 * size as u32).collect();
    let offsets = [(); 3].map(|()| {
        rng.shuffle(&mut pool);
        pool[..size].to_vec()
    });
    let signs: Vec<_> = (0..3 * size).map(|_| 2 * rng.i8(0..2) - 1).collect();
    let num_comp = if let Element::Product(_) = element { 2 } else { 1 };
    let dofs = Restriction::from_offsets(size, num_comp, 2 * size, Components::Blocked, &offsets.concat())?
        .oriented(&signs)?;
    macro_rules! built {
        ($name:ident<$($size:literal),*>) => {{
            let bindings = $name::<$($size),*> { dofs, shape, nodes, map, x };
            match points {
                Some(points) => bindings.build_at(device, points)?.snapshot(),
                None => bindings.build(device)?.snapshot(),
            }
        }};
    }
    match (element, dim) {
        (Element::Product(_), 1) => built!(OfGradient<1>),
        (Element::Product(_), 2) => built!(OfGradient<2>),
        (Element::Product(_), _) => built!(OfGradient<3>),
        (Element::RaviartThomas(_), 2) => built!(OfDivergence<2>),
        (Element::RaviartThomas(_), _) => built!(OfDivergence<3>),
        (Element::Nedelec(_), 2) => built!(OfCurl<2, 1>),
        (Element::Nedelec(_), _) => built!(OfCurl<3, 3>),
    }
}

/// An apply and the diagonal; on the CPU, which compiles nothing, also the transpose and the matrix.
fn results(operator: &Operator) -> Result<Vec<Vec<f64>>> {
    let u = Vector::from_slice(operator.device(), &reals(&mut Rng::with_seed(2), operator.input_len()))?;
    let mut results = vec![operator.applied_to(&u)?, operator.diagonal()?];
    if operator.device().ordinal().is_none() {
        results.extend([operator.transpose()?.applied_to(&u)?, operator.point_block_diagonal()?]);
        results.extend((operator.input_len() < 400).then(|| operator.matrix_values()).transpose()?);
    }
    results.iter().map(Vector::to_vec).collect()
}

fn assert_agree(found: &Operator, tables: &Operator, what: &str) -> Result<()> {
    let (found_results, expected) = (results(found)?, results(tables)?);
    for (n, (got, expected)) in found_results.iter().zip(&expected).enumerate() {
        assert_close(got, expected, &format!("result {n} of {what} on {}", found.device()));
    }
    Ok(())
}

fn assert_matches_tables(element: Element, rule: &Rule, devices: &[Device]) -> Result<()> {
    let (basis, tables) = (element.basis(rule)?, element.as_tables(rule)?);
    if !basis.is_tensor() {
        assert_close(basis.value_table(), tables.value_table(), "the values");
        assert_close(basis.derivative_table(), tables.derivative_table(), "the derivatives");
    }
    let tables = operator(element, tables, &Device::cpu(), None)?;
    let what = format!("{element:?} on {rule:?}");
    devices.iter().try_for_each(|device| assert_agree(&operator(element, basis.clone(), device, None)?, &tables, &what))
}

const fn closed(degree: usize) -> Nodes<'static> {
    Nodes::Lobatto { degree }
}

const fn open(degree: usize) -> Nodes<'static> {
    Nodes::Gauss { degree }
}

const LOPSIDED: Nodes = Nodes::At(&[-1.0, -0.2, 0.7]);

#[test]
fn each_direction_has_its_own_degree_and_nodes() -> Result<()> {
    let cases: [(&[Nodes], Rule); 8] = [
        (&[LOPSIDED], Rule::gauss(1, 3)?),
        (&[closed(4), open(0)], Rule::gauss(2, 6)?),
        (&[closed(1), open(2), closed(3)], Rule::gauss(3, 4)?),
        // More nodes than points, and no symmetry.
        (&[open(4), LOPSIDED, closed(1)], Rule::gauss(3, 4)?),
        // The points are the nodes: in all directions, and in some.
        (&[open(3); 3], Rule::gauss(3, 4)?),
        (&[closed(3), open(1), closed(3)], Rule::lobatto(3, 4)?),
        // Two nodes that are the vertices, and two that are not.
        (&[closed(1); 3], Rule::gauss(3, 4)?),
        (&[closed(1), open(1), closed(1)], Rule::gauss(3, 4)?),
    ];
    cases.iter().try_for_each(|(nodes, rule)| assert_matches_tables(Element::Product(nodes), rule, &devices()))
}

#[test]
fn nedelec_and_raviart_thomas_elements_match_their_tables() -> Result<()> {
    // On the last two rules, some factors are the identity.
    let cases = [(1, Rule::gauss(3, 2)?), (4, Rule::gauss(2, 6)?), (2, Rule::lobatto(3, 3)?), (4, Rule::gauss(3, 4)?)];
    for (degree, rule) in cases {
        assert_matches_tables(Element::Nedelec(degree), &rule, &devices())?;
        assert_matches_tables(Element::RaviartThomas(degree), &rule, &devices())?;
    }
    Ok(())
}

/// On a GPU with 64 KiB of shared memory the blocks then go one after another, and on the last rule the terms too.
#[test]
fn vector_elements_match_their_tables_on_rules_that_fill_shared_memory() -> Result<()> {
    for points in [11, 15] {
        let rule = Rule::gauss(3, points)?;
        let element = Element::Nedelec(2);
        let applied = |shape: Basis, device: &Device| -> Result<_> {
            let operator = operator(element, shape, device, None)?;
            let u = Vector::from_slice(device, &reals(&mut Rng::with_seed(2), operator.input_len()))?;
            operator.applied_to(&u)?.to_vec()
        };
        let expected = applied(element.as_tables(&rule)?, &Device::cpu())?;
        for device in devices() {
            assert_close(&applied(element.basis(&rule)?, &device)?, &expected, &format!("{rule:?} on {device}"));
        }
    }
    Ok(())
}

/// The CPU compiles nothing, so it can afford many more.
#[test]
fn elements_of_many_degrees_match_their_tables_on_many_rules() -> Result<()> {
    let (cpu, mut rng) = ([Device::cpu()], Rng::with_seed(3));
    for (dim, degree) in [(2, 1), (2, 2), (2, 5), (2, 12), (3, 1), (3, 2), (3, 3)] {
        let topology = [Topology::Quad, Topology::Hex][dim - 2];
        let anywhere = Rule::from_points(topology, &reals(&mut rng, 7 * dim), &reals(&mut rng, 7))?;
        for rule in
            [Rule::gauss(dim, degree)?, Rule::gauss(dim, degree + 2)?, Rule::lobatto(dim, degree + 1)?, anywhere]
        {
            let mut nodes = [closed(degree), open(degree - 1), LOPSIDED];
            rng.shuffle(&mut nodes);
            for element in [Element::Product(&nodes[..dim]), Element::Nedelec(degree), Element::RaviartThomas(degree)] {
                assert_matches_tables(element, &rule, &cpu)?;
            }
        }
    }
    Ok(())
}

#[test]
fn elements_are_evaluated_at_arbitrary_points() -> Result<()> {
    let uneven = [open(2), closed(3), LOPSIDED];
    for (element, dim) in [(Element::Product(&uneven), 3), (Element::Nedelec(2), 3), (Element::RaviartThomas(2), 2)] {
        let mut rng = Rng::with_seed(4);
        let (coords, weights) = (reals(&mut rng, 37 * dim), reals(&mut rng, 37));
        let rule = Rule::from_points([Topology::Quad, Topology::Hex][dim - 2], &coords, &weights)?;
        let tables = operator(element, element.as_tables(&rule)?, &Device::cpu(), None)?;

        let cells: Vec<_> = (0..3 * 37).map(|point| point / 37).collect();
        let points = Points::new(dim, 3, &cells, &coords.repeat(3))?.with_weights(&weights.repeat(3))?;
        for device in devices() {
            let found = operator(element, element.basis(&Rule::gauss(dim, 1)?)?, &device, Some(&points))?;
            assert_agree(&found, &tables, &format!("{element:?} at points"))?;
        }
    }
    Ok(())
}

/// More components than go through a kernel's stages at once.
#[test]
fn a_basis_on_its_own_takes_many_components() -> Result<()> {
    let (element, rule) = (Element::Nedelec(3), Rule::gauss(3, 4)?);
    let there_and_back = |basis: Basis, device: &Device| -> Result<Vec<f64>> {
        let curl = basis.curl(device, Batch::Elements(2), 5)?;
        let u = Vector::from_slice(device, &reals(&mut Rng::with_seed(5), curl.input_len()))?;
        curl.transpose()?.applied_to(&curl.applied_to(&u)?)?.to_vec()
    };
    let expected = there_and_back(element.as_tables(&rule)?, &Device::cpu())?;
    for device in devices() {
        assert_close(&there_and_back(element.basis(&rule)?, &device)?, &expected, &format!("the curl on {device}"));
    }
    Ok(())
}

#[test]
fn a_transfer_interpolates_between_any_nodes() -> Result<()> {
    let (rule, f) = (Rule::gauss(2, 2)?, |x: &[f64]| 1.0 + x[0] * x[0] * x[1] - x[1]);
    let space = |nodes: &[Nodes]| -> Result<_> {
        let basis = Basis::tensor_product(nodes, &rule)?;
        let (size, values) = (basis.num_nodes(), basis.nodes().unwrap().chunks(2).map(f).collect::<Vec<_>>());
        let offsets: Vec<_> = (0..size as u32).collect();
        Ok((Restriction::from_offsets(size, 1, size, Components::Blocked, &offsets)?, basis, values))
    };
    let coarse = space(&[LOPSIDED, open(1)])?;
    for fine in [space(&[open(3); 2])?, space(&[closed(2), open(4)])?] {
        for device in devices() {
            let transfer = Transfer::new(&device, &[[(&coarse.0, &coarse.1), (&fine.0, &fine.1)]])?;
            let mut found = Vector::zeros(&device, fine.2.len())?;
            transfer.prolong(&Vector::from_slice(&device, &coarse.2)?, &mut found)?;
            assert_close(&found.to_vec()?, &fine.2, "the interpolant");
        }
    }
    Ok(())
}

#[test]
fn elements_that_do_not_exist_are_refused() -> Result<()> {
    let (line, square, triangle) = (Rule::gauss(1, 2)?, Rule::gauss(2, 2)?, Rule::simplex(2, 2)?);
    let refusals = [
        (Basis::nedelec(0, &square), "the lowest degree of a Nédélec basis is 1, not 0"),
        (Basis::nedelec(13, &square), "at most 12, not 13"),
        (Basis::nedelec(1, &line), "no Nédélec basis on a line"),
        (Basis::raviart_thomas(1, &line), "no Raviart-Thomas basis on a line"),
        (Basis::raviart_thomas(1, &Rule::pyramid(2)?), "no Raviart-Thomas basis on a pyramid"),
        (Basis::tensor_product(&[open(1); 2], &triangle), "no tensor-product basis on a triangle"),
        (Basis::tensor_product(&[open(1); 3], &square), "`nodes` has 3 entries"),
        (Basis::tensor_product(&[open(usize::MAX)], &line), "at most 12"),
        (Basis::tensor_product(&[Nodes::At(&[])], &line), "one or more ascending numbers"),
        (Basis::tensor_product(&[Nodes::At(&[0.5, 0.5])], &line), "not [0.5, 0.5]"),
        (Basis::tensor_product(&[Nodes::At(&[f64::NAN])], &line), "from -1 to 1"),
    ];
    for (made, cause) in refusals {
        let refusal = made.unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    // The coarse nodes are found by where Lobatto or Gauss nodes lie.
    let uneven = [Nodes::At(&[-1.0, 0.3, 1.0]); 2];
    let (map, shape) = (Basis::lagrange(1, &square)?, Basis::tensor_product(&uneven, &square)?);
    let dofs = Restriction::from_offsets(9, 2, 9, Components::Blocked, &[0, 1, 2, 3, 4, 5, 6, 7, 8])?;
    let nodes = Restriction::from_offsets(4, 2, 4, Components::Interleaved, &[0, 1, 2, 3])?;
    let x = Vector::from_slice(&Device::cpu(), map.nodes().unwrap())?;
    let sum = Composite::from(OfGradient::<2> { dofs, shape, nodes, map, x }.build(&Device::cpu())?);
    assert!(sum.coarsen().unwrap_err().to_string().contains("from `Basis::lagrange`"));
    Ok(())
}
