//! Makes cases of any size, with random numbers in them.

use ceed_dsl_tests::replay::schema::{Basis, Case, Part, Points, Restriction, Space};
use fastrand::Rng;
use serde::de::IgnoredAny;

use super::dense;

pub const EVERYTHING: &[&str] =
    &["apply", "apply_transpose", "diagonal", "point_block_diagonal", "matrix_rows", "matrix_cols", "matrix_values"];

#[derive(Clone, Debug)]
pub struct Setup {
    pub physics: &'static str,
    pub dim: usize,
    pub space_dim: usize,
    pub num_comp: usize,
    pub num_elem: usize,
    pub basis: Functions,
    pub geometry_degree: usize,
    pub rule: Sampling,
    pub numbering: Numbering,
    pub is_blocked: bool,
    pub arrays: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Functions {
    Degree(usize),
    /// That many, with random tables.
    Tables(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sampling {
    Gauss(usize),
    Lobatto(usize),
    /// That many in all, in no product.
    Explicit(usize),
    /// That many in each element.
    Arbitrary(Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbering {
    Shuffled,
    /// A node may occur twice in one element.
    Periodic,
    Signs,
    Tridiagonal,
    Strided,
}

impl Setup {
    pub fn new(physics: &'static str, dim: usize, degree: usize, rule: Sampling) -> Self {
        Self {
            physics,
            dim,
            space_dim: dim,
            num_comp: 1,
            num_elem: if let Sampling::Arbitrary(counts) = &rule { counts.len() } else { 3 },
            basis: Functions::Degree(degree),
            geometry_degree: 2,
            rule,
            numbering: Numbering::Shuffled,
            is_blocked: false,
            arrays: EVERYTHING,
        }
    }

    pub fn case(&self, seed: u64) -> Case {
        let mut maker = Maker { setup: self, rng: Rng::with_seed(seed) };
        let mut case = Case { schema: 1, kind: "operator".into(), ..Case::default() };
        let (mut part, x) = maker.geometry();
        let basis = maker.basis(self.basis, &part);
        let mut len = maker.add_space(&mut part, "u", basis, self.num_comp);
        if self.physics == "stokes" {
            let basis = maker.basis(Functions::Degree(1), &part);
            len += maker.add_space(&mut part, "p", basis, 1);
        }
        let (d, c) = (self.space_dim, self.num_comp);
        let params = [
            ("K", d * d),
            ("B", d * d),
            ("c", d),
            ("b0", d),
            ("R", c * c),
            ("mu", 1),
            ("lambda", 1),
            ("alpha", 1),
            ("beta", 1),
        ];
        case.physics.name = self.physics.into();
        case.physics.params = params.map(|(name, len)| (name.into(), maker.reals(len))).into();
        case.inputs = [("x".into(), x), ("u".into(), maker.reals(len))].into();
        let has_blocks = self.physics != "stokes" && self.numbering != Numbering::Strided;
        let arrays = self.arrays.iter().filter(|&&name| has_blocks || name != "point_block_diagonal");
        case.expected = arrays.map(|&name| (name.into(), IgnoredAny)).collect();
        case.parts.push(part);
        case
    }
}

pub fn reals(rng: &mut Rng, len: usize) -> Vec<f64> {
    (0..len).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

struct Maker<'a> {
    setup: &'a Setup,
    rng: Rng,
}

impl Maker<'_> {
    fn reals(&mut self, len: usize) -> Vec<f64> {
        reals(&mut self.rng, len)
    }

    fn tensor(&self, degree: usize) -> Basis {
        let (quadrature, q) = match self.setup.rule {
            Sampling::Gauss(q) => ("gauss", q),
            Sampling::Lobatto(q) => ("lobatto", q),
            _ => ("gauss", 1),
        };
        let (dim, topology) = (self.setup.dim, ["line", "quad", "hex"][self.setup.dim - 1].into());
        Basis {
            family: "h1".into(),
            topology,
            dim,
            tensor: true,
            degree,
            q,
            quadrature: quadrature.into(),
            ..Basis::default()
        }
    }

    /// A part with only its geometry: elements that are each the reference one, distorted.
    fn geometry(&mut self) -> (Part, Vec<f64>) {
        let Setup { dim, space_dim, num_elem, geometry_degree, .. } = *self.setup;
        let mut part = Part { num_elem, ..Part::default() };
        let (mut basis, mut nodes) =
            (self.tensor(geometry_degree), dense::grid(&dense::lobatto(geometry_degree + 1), dim));
        match &self.setup.rule {
            &Sampling::Explicit(count) => {
                // The shape functions are the reference coordinates, and one random function more.
                (basis.tensor, basis.points, basis.weights) = (false, self.reals(count * dim), self.reals(count));
                nodes = (0..=dim).map(|node| (0..dim).map(|k| f64::from(k == node)).collect()).collect();
                basis.interp = self.reals(count * (dim + 1));
                basis.derivative = self.reals(dim * count * (dim + 1));
                for (n, entry) in basis.derivative.iter_mut().enumerate().filter(|(n, _)| n % (dim + 1) < dim) {
                    *entry = f64::from(n % (dim + 1) == n / (dim + 1) / count);
                }
            }
            Sampling::Arbitrary(counts) => {
                let num_points = counts.iter().sum();
                let mut ids: Vec<_> = (0..num_points).collect();
                self.rng.shuffle(&mut ids);
                let starts = (0..=num_elem).map(|elem| counts[..elem].iter().sum()).collect();
                let (coords, weights) = (self.reals(num_points * dim), Some(self.reals(num_points)));
                part.points = Some(Points { num_points, starts, ids, coords, weights });
            }
            _ => {}
        }
        let (elem_size, wobble) = (nodes.len(), 0.15 / (geometry_degree * geometry_degree) as f64);
        let places = nodes
            .iter()
            .cycle()
            .take(num_elem * elem_size)
            .flat_map(|node| (0..space_dim).map(|a| node.get(a).copied().unwrap_or(0.3 * node[0])));
        let x: Vec<_> = places.map(|place| place + wobble * (2.0 * self.rng.f64() - 1.0)).collect();
        let num_nodes = num_elem * elem_size;
        let restriction = Restriction {
            kind: "offsets".into(),
            elem_size,
            l_size: x.len(),
            node_stride: space_dim,
            comp_stride: 1,
            num_nodes,
            offsets: (0..num_nodes as u32).collect(),
            ..Restriction::default()
        };
        part.spaces
            .insert("x".into(), Space { components: space_dim, basis: Some(basis), restriction: Some(restriction) });
        (part, x)
    }

    /// A basis, and its number of nodes.
    fn basis(&mut self, functions: Functions, part: &Part) -> (Basis, usize) {
        let dim = self.setup.dim;
        let size = match functions {
            Functions::Degree(degree) if !matches!(self.setup.rule, Sampling::Explicit(_)) => {
                return (self.tensor(degree), (degree + 1).pow(dim as u32));
            }
            Functions::Degree(size) | Functions::Tables(size) => size,
        };
        let (family, values, slopes) = match self.setup.physics {
            "hdiv_mass_divdiv" => ("hdiv", dim, 1),
            "hcurl_mass_curlcurl" => ("hcurl", dim, 2 * dim - 3),
            _ => ("h1", 1, dim),
        };
        let (points, weights): (Vec<_>, Vec<_>) = dense::rule(part, 0).into_iter().unzip();
        let (interp, derivative) =
            (self.reals(values * weights.len() * size), self.reals(slopes * weights.len() * size));
        (
            Basis {
                family: family.into(),
                tensor: false,
                points: points.concat(),
                weights,
                interp,
                derivative,
                ..self.tensor(0)
            },
            size,
        )
    }

    /// Returns the length of the space's vector.
    fn add_space(
        &mut self,
        part: &mut Part,
        name: &str,
        (basis, elem_size): (Basis, usize),
        components: usize,
    ) -> usize {
        let (numbering, entries) = (self.setup.numbering, part.num_elem * elem_size);
        // Elements share many nodes, and the last two are in none.
        let used = if numbering == Numbering::Strided { entries } else { elem_size + entries / 3 };
        let num_nodes = used + 2;
        let (node_stride, comp_stride) = if self.setup.is_blocked { (1, num_nodes) } else { (components, 1) };
        let (mut offsets, mut pool) = (Vec::new(), (0..used as u32).collect::<Vec<_>>());
        for _ in 0..part.num_elem {
            (0..elem_size).for_each(|n| pool.swap(n, self.rng.usize(n..used)));
            offsets.extend(&pool[..elem_size]);
            // A line whose two ends are one node has no gradient, and so nothing to compare.
            if numbering == Numbering::Periodic && elem_size > 2 {
                *offsets.last_mut().unwrap() = pool[0];
            }
        }
        let kind = match numbering {
            Numbering::Shuffled | Numbering::Periodic => "offsets",
            Numbering::Signs => "oriented",
            Numbering::Tridiagonal => "tridiagonal",
            Numbering::Strided => "strided",
        };
        let restriction = Restriction {
            kind: kind.into(),
            elem_size,
            l_size: num_nodes * components,
            node_stride,
            comp_stride,
            elem_stride: elem_size * node_stride,
            num_nodes,
            offsets,
            signs: (0..entries).map(|_| 2 * self.rng.i8(0..2) - 1).collect(),
            tridiagonal: (0..3 * entries).map(|_| self.rng.i8(-2..=2)).collect(),
        };
        part.spaces.insert(name.into(), Space { components, basis: Some(basis), restriction: Some(restriction) });
        num_nodes * components
    }
}
