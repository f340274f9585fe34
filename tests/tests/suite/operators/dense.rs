//! A case's matrix, entry by entry from its definition, with nothing of the library.

#![allow(clippy::needless_range_loop, reason = "the indices are those of the formulas")]

use std::collections::BTreeMap;

use ceed_dsl_tests::replay::schema::{Arrays, Basis, Case, Part, Physics, Restriction};

/// A function at a point, in physical space: its value, its derivative, and a pressure.
#[derive(Clone, Copy, Default)]
struct Jet {
    value: [f64; 4],
    /// The gradient; or, in the first row, the divergence or the curl.
    slope: [[f64; 3]; 4],
    pressure: f64,
}

impl Jet {
    fn dot(&self, other: &Self) -> f64 {
        dot(&self.value, &other.value)
            + dot(self.slope.as_flattened(), other.slope.as_flattened())
            + self.pressure * other.pressure
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Every array of an `operator` case that follows from its matrix.
pub fn arrays(case: &Case) -> Arrays {
    let mut matrix = BTreeMap::new();
    for part in &case.parts {
        (0..part.num_elem).for_each(|elem| add_element(case, part, elem, &mut matrix));
    }
    let (u, space) = (&case.inputs["u"], &case.parts[0].spaces["u"]);
    let (nodes, num_comp) = (space.restriction.as_ref().unwrap(), space.components);
    let [mut apply, mut transposed, mut diagonal] = [(); 3].map(|()| vec![0.0; u.len()]);
    for (&(row, col), value) in &matrix {
        apply[row] += value * u[col];
        transposed[col] += value * u[row];
        diagonal[row] += if row == col { *value } else { 0.0 };
    }
    let block_entry = |n: usize| {
        let at = |comp| n / num_comp / num_comp * nodes.node_stride + comp % num_comp * nodes.comp_stride;
        matrix.get(&(at(n / num_comp), at(n))).copied().unwrap_or(0.0)
    };
    let arrays = [
        ("apply", apply),
        ("apply_transpose", transposed),
        ("diagonal", diagonal),
        ("point_block_diagonal", (0..nodes.num_nodes * num_comp * num_comp).map(block_entry).collect()),
        ("matrix_rows", matrix.keys().map(|&(row, _)| row as f64).collect()),
        ("matrix_cols", matrix.keys().map(|&(_, col)| col as f64).collect()),
        ("matrix_values", matrix.values().copied().collect()),
    ];
    arrays.into_iter().map(|(name, values)| (name.to_owned(), values)).collect()
}

fn add_element(case: &Case, part: &Part, elem: usize, matrix: &mut BTreeMap<(usize, usize), f64>) {
    let (mut unknowns, mut start) = (Vec::new(), 0);
    for name in ["u", "p"].into_iter().filter(|&name| part.spaces.contains_key(name)) {
        let restriction = part.spaces[name].restriction.as_ref().unwrap();
        for n in 0..part.spaces[name].components * restriction.elem_size {
            let entries = entries(restriction, elem, n % restriction.elem_size, n / restriction.elem_size);
            unknowns.push(entries.into_iter().map(|(index, factor)| (start + index, factor)).collect::<Vec<_>>());
        }
        start += restriction.l_size;
    }
    let mut local = vec![vec![0.0; unknowns.len()]; unknowns.len()];
    for (q, (point, weight)) in rule(part, elem).into_iter().enumerate() {
        let geometry = Geometry::new(case, part, elem, q, &point);
        let jets = geometry.jets(part, q, &point);
        for (col, trial) in jets.iter().enumerate() {
            let flux = flux(&case.physics, trial, &geometry.x, part.spaces["u"].components);
            for (row, test) in jets.iter().enumerate() {
                local[row][col] += weight * geometry.measure * flux.dot(test);
            }
        }
    }
    for (rows, local) in unknowns.iter().zip(local) {
        for (cols, value) in unknowns.iter().zip(local) {
            for (&(row, left), &(col, right)) in rows.iter().flat_map(|row| cols.iter().map(move |col| (row, col))) {
                *matrix.entry((row, col)).or_default() += left * value * right;
            }
        }
    }
}

/// The entries of the L-vector that make up one unknown of an element, with their factors.
fn entries(r: &Restriction, elem: usize, node: usize, comp: usize) -> Vec<(usize, f64)> {
    let at = elem * r.elem_size + node;
    let index = |at: usize| r.offsets[at] as usize * r.node_stride + comp * r.comp_stride;
    match r.kind.as_str() {
        "strided" => vec![(elem * r.elem_stride + node * r.node_stride + comp * r.comp_stride, 1.0)],
        "offsets" => vec![(index(at), 1.0)],
        "oriented" => vec![(index(at), r.signs[at].into())],
        _ => (0..3)
            .filter(|k| (1..=r.elem_size).contains(&(node + k)))
            .map(|k| (index(at + k - 1), r.tridiagonal[3 * at + k].into()))
            .collect(),
    }
}

/// The points and weights of an element.
pub fn rule(part: &Part, elem: usize) -> Vec<(Vec<f64>, f64)> {
    let basis = part.spaces["x"].basis.as_ref().unwrap();
    let dim = basis.dim;
    if let Some(points) = &part.points {
        let point = |&id: &usize| (points.coords[id * dim..][..dim].to_vec(), points.weights.as_ref().unwrap()[id]);
        return points.ids[points.starts[elem]..points.starts[elem + 1]].iter().map(point).collect();
    } else if !basis.tensor {
        return basis.points.chunks(dim).map(<[f64]>::to_vec).zip(basis.weights.iter().copied()).collect();
    }
    let (n, is_gauss) = (basis.q, basis.quadrature == "gauss");
    let line = if is_gauss { gauss(n) } else { lobatto(n) };
    let weight = |x: f64| match is_gauss {
        true => 2.0 / ((1.0 - x * x) * legendre(n, x).1.powi(2)),
        false => 2.0 / ((n * (n - 1)) as f64 * legendre(n - 1, x).0.powi(2)),
    };
    grid(&line, dim).into_iter().map(|point| (point.clone(), point.into_iter().map(weight).product())).collect()
}

/// The product of `dim` copies of `line`, first direction fastest.
pub fn grid<T: Copy>(line: &[T], dim: usize) -> Vec<Vec<T>> {
    let point = |n: usize| (0..dim as u32).map(|k| line[n / line.len().pow(k) % line.len()]).collect();
    (0..line.len().pow(dim as u32)).map(point).collect()
}

pub fn gauss(n: usize) -> Vec<f64> {
    roots(|x| legendre(n, x).0)
}

pub fn lobatto(n: usize) -> Vec<f64> {
    match n {
        1 => vec![0.0],
        _ => [vec![-1.0], roots(|x| legendre(n - 1, x).1), vec![1.0]].concat(),
    }
}

/// The Legendre polynomial and its slope.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut before, mut value, mut slope) = (0.0, 1.0, 0.0);
    for k in (0..n).map(|k| k as f64) {
        slope = (k + 1.0) * value + x * slope;
        (before, value) = (value, ((2.0 * k + 1.0) * x * value - k * before) / (k + 1.0));
    }
    (value, slope)
}

/// By bisection, from an odd number of cells so that no root lies on an edge.
fn roots(f: impl Fn(f64) -> f64) -> Vec<f64> {
    let cells = (0..201).map(|n| (f64::from(n) / 100.5 - 1.0, f64::from(n + 1) / 100.5 - 1.0));
    let bisect = |(mut low, mut high): (f64, f64)| {
        for _ in 0..60 {
            let middle = (low + high) / 2.0;
            *if (f(middle) < 0.0) == (f(low) < 0.0) { &mut low } else { &mut high } = middle;
        }
        low
    };
    cells.filter(|&(low, high)| f(low) * f(high) < 0.0).map(bisect).collect()
}

/// The reference value and derivative of each shape function at point `q`.
fn shapes(basis: &Basis, q: usize, point: &[f64]) -> Vec<(Vec<f64>, Vec<f64>)> {
    if !basis.tensor {
        let (num_points, width) = (basis.weights.len(), if basis.family == "h1" { 1 } else { basis.dim });
        let size = basis.interp.len() / num_points / width;
        let rows = |table: &[f64], i: usize| table.chunks(num_points * size).map(|rows| rows[q * size + i]).collect();
        return (0..size).map(|i| (rows(&basis.interp, i), rows(&basis.derivative, i))).collect();
    }
    let nodes = lobatto(basis.degree + 1);
    let shape = |node: Vec<f64>| {
        let others = |k: usize| nodes.iter().copied().filter(|&other| other != node[k]).collect::<Vec<_>>();
        let without = |k: usize, skipped: f64| {
            others(k).into_iter().filter(|&x| x != skipped).map(|x| (point[k] - x) / (node[k] - x)).product::<f64>()
        };
        let values: Vec<_> = (0..basis.dim).map(|k| without(k, f64::NAN)).collect();
        let slope = |k: usize| {
            let across: f64 = (0..basis.dim).filter(|&l| l != k).map(|l| values[l]).product();
            across * others(k).into_iter().map(|x| without(k, x) / (node[k] - x)).sum::<f64>()
        };
        (vec![values.iter().product()], (0..basis.dim).map(slope).collect())
    };
    grid(&nodes, basis.dim).into_iter().map(shape).collect()
}

struct Geometry {
    x: Vec<f64>,
    /// The columns of `J`, and the rows of its pseudo-inverse.
    tangents: Vec<[f64; 3]>,
    duals: Vec<[f64; 3]>,
    measure: f64,
}

impl Geometry {
    fn new(case: &Case, part: &Part, elem: usize, q: usize, point: &[f64]) -> Self {
        let (space, dim) = (&part.spaces["x"], point.len());
        let (mut x, mut tangents) = (vec![0.0; space.components], vec![[0.0; 3]; dim]);
        for (node, (value, slope)) in shapes(space.basis.as_ref().unwrap(), q, point).into_iter().enumerate() {
            for a in 0..space.components {
                let coordinate = case.inputs["x"][entries(space.restriction.as_ref().unwrap(), elem, node, a)[0].0];
                x[a] += value[0] * coordinate;
                (0..dim).for_each(|k| tangents[k][a] += slope[k] * coordinate);
            }
        }
        // Gauss-Jordan on (JᵀJ | Jᵀ).
        let mut metric: Vec<Vec<f64>> = tangents.iter().map(|a| tangents.iter().map(|b| dot(a, b)).collect()).collect();
        let (mut duals, mut det) = (tangents.clone(), 1.0);
        for k in 0..dim {
            let pivot = metric[k][k];
            det *= pivot;
            metric[k].iter_mut().chain(&mut duals[k]).for_each(|entry| *entry /= pivot);
            for l in (0..dim).filter(|&l| l != k) {
                let factor = metric[l][k];
                (0..dim).for_each(|m| metric[l][m] -= factor * metric[k][m]);
                (0..3).for_each(|a| duals[l][a] -= factor * duals[k][a]);
            }
        }
        Self { x, tangents, duals, measure: det.sqrt() }
    }

    /// Each unknown's shape function, in the order of the element's matrix.
    fn jets(&self, part: &Part, q: usize, point: &[f64]) -> Vec<Jet> {
        let combine = |vectors: &[[f64; 3]], factors: &[f64]| {
            [0, 1, 2].map(|a| vectors.iter().zip(factors).map(|(v, f)| v[a] * f).sum::<f64>())
        };
        let contravariant = |v: &[f64]| combine(&self.tangents, v).map(|x| x / self.measure);
        let basis = part.spaces["u"].basis.as_ref().unwrap();
        let (functions, mut jets) = (shapes(basis, q, point), Vec::new());
        for comp in 0..part.spaces["u"].components {
            for (value, slope) in &functions {
                let mut jet = Jet::default();
                match basis.family.as_str() {
                    "h1" => (jet.value[comp], jet.slope[comp]) = (value[0], combine(&self.duals, slope)),
                    "hdiv" => jet.value[..3].copy_from_slice(&contravariant(value)),
                    _ => jet.value[..3].copy_from_slice(&combine(&self.duals, value)),
                }
                if basis.family != "h1" {
                    jet.slope[0] =
                        if slope.len() == 3 { contravariant(slope) } else { [slope[0] / self.measure, 0.0, 0.0] };
                }
                jets.push(jet);
            }
        }
        let pressures = part.spaces.get("p").map_or(Vec::new(), |p| shapes(p.basis.as_ref().unwrap(), q, point));
        jets.extend(pressures.into_iter().map(|(value, _)| Jet { pressure: value[0], ..Jet::default() }));
        jets
    }
}

/// What the test function's jet is multiplied by.
fn flux(physics: &Physics, u: &Jet, x: &[f64], num_comp: usize) -> Jet {
    let param = |name: &str| &physics.params[name];
    let (dim, mut flux) = (x.len(), Jet::default());
    let divergence: f64 = (0..dim).map(|a| u.slope[a][a]).sum();
    match physics.name.as_str() {
        "mass" | "surface_mass" => flux.value = u.value,
        "poisson" => flux.slope = u.slope,
        "advection_diffusion_reaction" => {
            for m in 0..num_comp {
                flux.value[m] = dot(&param("R")[m * num_comp..][..num_comp], &u.value);
                for a in 0..dim {
                    flux.slope[m][a] = dot(&param("K")[a * dim..][..dim], &u.slope[m]) + param("c")[a] * u.value[m];
                    flux.value[m] += (param("b0")[a] + dot(&param("B")[a * dim..], x)) * u.slope[m][a];
                }
            }
        }
        "linear_elasticity" | "stokes" => {
            let is_stokes = physics.name == "stokes";
            for a in 0..dim {
                (0..dim).for_each(|b| flux.slope[a][b] = param("mu")[0] * (u.slope[a][b] + u.slope[b][a]));
                flux.slope[a][a] += if is_stokes { -u.pressure } else { param("lambda")[0] * divergence };
            }
            flux.pressure = -divergence;
        }
        "hdiv_mass_divdiv" | "hcurl_mass_curlcurl" => {
            flux.value = u.value.map(|x| param("alpha")[0] * x);
            flux.slope[0] = u.slope[0].map(|x| param("beta")[0] * x);
        }
        other => panic!("no dense form of {other}"),
    }
    flux
}
