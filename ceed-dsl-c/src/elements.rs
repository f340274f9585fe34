//! Rules, bases and restrictions.

use ceed_dsl::{Basis, Components, Family, Restriction, Rule, Strides, Topology};

use crate::arguments::Size;
use crate::arrays::{Input, Output};
use crate::constants::{Code, RuleKind};
use crate::error::{Error, Result};
use crate::handles::{Handle, New};

pub fn rule_create(topology: Topology, quadrature: RuleKind, n: usize, rule: New<Rule>) -> Result {
    let dim = topology.dim();
    rule.set(match (quadrature, topology) {
        (RuleKind::Order, _) if topology.is_tensor() => Rule::gauss(dim, n / 2 + 1),
        (RuleKind::Order, Topology::Prism) => Rule::prism(n),
        (RuleKind::Order, Topology::Pyramid) => Rule::pyramid(n),
        (RuleKind::Order, _) => Rule::simplex(dim, n),
        (RuleKind::Gauss, _) if topology.is_tensor() => Rule::gauss(dim, n),
        (RuleKind::Lobatto, _) if topology.is_tensor() => Rule::lobatto(dim, n),
        _ => return Err(Code::Basis.because(format!("a {topology} has no Gauss or Lobatto rule; give an order"))),
    }?)
}

pub fn rule_create_from_points(topology: Topology, points: Input<f64>, weights: Input<f64>, rule: New<Rule>) -> Result {
    points.check_len(weights.len() * topology.dim())?;
    rule.set(Rule::from_points(topology, points.entries(), weights.entries())?)
}

pub fn rule_get_num_points(rule: Handle<Rule>, num_points: Size) -> Result {
    num_points.set(rule.num_points())
}

pub fn rule_get_points(rule: Handle<Rule>, points: Output<f64>) -> Result {
    points.fill(rule.points().iter().copied())
}

fn not_a_basis() -> Error {
    Code::Basis.because("a discontinuous field has a Lagrange basis, and a restriction that shares no nodes")
}

pub fn basis_create(rule: Handle<Rule>, family: Family, degree: usize, basis: New<Basis>) -> Result {
    basis.set(match family {
        Family::Lagrange => Basis::lagrange(degree, &rule),
        Family::Nedelec => Basis::nedelec(degree, &rule),
        Family::RaviartThomas => Basis::raviart_thomas(degree, &rule),
        _ => return Err(not_a_basis()),
    }?)
}

pub fn basis_create_from_tables(
    rule: Handle<Rule>,
    family: Family,
    values: Input<f64>,
    derivatives: Input<f64>,
    basis: New<Basis>,
) -> Result {
    let from_tables = match family {
        Family::Lagrange => Basis::h1_from_tables,
        Family::Nedelec => Basis::hcurl_from_tables,
        Family::RaviartThomas => Basis::hdiv_from_tables,
        _ => return Err(not_a_basis()),
    };
    basis.set(from_tables(&rule, values.entries(), derivatives.entries())?)
}

pub fn basis_get_num_nodes(basis: Handle<Basis>, num_nodes: Size) -> Result {
    num_nodes.set(basis.num_nodes())
}

pub fn basis_get_nodes(basis: Handle<Basis>, nodes: Output<f64>) -> Result {
    let own = basis.nodes().ok_or_else(|| Code::Basis.because("only a built-in Lagrange basis lists its nodes"))?;
    nodes.fill(own.iter().copied())
}

pub fn restriction_create(
    elem_size: usize,
    num_comp: usize,
    num_nodes: usize,
    components: Components,
    offsets: Input<i32>,
    restriction: New<Restriction>,
) -> Result {
    let offsets = offsets.indices(Code::Restriction)?;
    restriction.set(Restriction::from_offsets(elem_size, num_comp, num_nodes, components, &offsets)?)
}

pub fn restriction_create_strided(
    num_elem: usize,
    elem_size: usize,
    num_comp: usize,
    strides: Input<i64>,
    l_size: usize,
    restriction: New<Restriction>,
) -> Result {
    strides.check_len(3)?;
    let [Ok(node), Ok(comp), Ok(elem)] = [0, 1, 2].map(|i| usize::try_from(strides.entries()[i])) else {
        return Err(Code::Restriction.because("a stride is negative"));
    };
    restriction.set(Restriction::strided(num_elem, elem_size, num_comp, Strides { node, comp, elem }, l_size)?)
}

pub fn restriction_create_within(
    original: Handle<Restriction>,
    start: usize,
    l_size: usize,
    restriction: New<Restriction>,
) -> Result {
    restriction.set(original.within(start, l_size)?)
}

pub fn restriction_create_oriented(
    original: Handle<Restriction>,
    signs: Input<i8>,
    restriction: New<Restriction>,
) -> Result {
    signs.check_len(original.num_elem().saturating_mul(original.elem_size()))?;
    restriction.set(original.oriented(signs.entries())?)
}

pub fn restriction_create_curl_oriented(
    original: Handle<Restriction>,
    tridiagonal: Input<i8>,
    restriction: New<Restriction>,
) -> Result {
    tridiagonal.check_len(original.num_elem().saturating_mul(original.elem_size()).saturating_mul(3))?;
    restriction.set(original.curl_oriented(tridiagonal.entries())?)
}
