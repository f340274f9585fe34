//! Refuses coordinates that tangle the mesh.
//!
//! Kernels weigh by `|det J|`, so that cells of either hand are valid, and would count a fold twice.
//! The check is two small operators of its own. It runs when the coordinates are bound, so an apply
//! pays nothing for it.

use ceed_dsl_codegen::signature::Evaluation;

use crate::backend::Options;
use crate::error::OperatorError;
use crate::form::Field;
use crate::operator::fused::Fused;
use crate::operator::store::Store;
use crate::{Basis, Device, Restriction, Result, Rule, SMatrix, Strides, Vector, cell, operator};

/// The smaller of a cell's positive and negative parts may be this share of the larger. At a straight
/// corner or a collapsed edge `det J` is zero, with either sign from rounding.
const ROUNDING: f64 = 1e-9;

/// The hand of each cell at the last coordinates that passed.
#[derive(Clone)]
pub(in crate::operator) struct Handedness {
    nodes: Restriction,
    basis: Basis,
    /// See [`Vector::revision`].
    revision: Option<u64>,
    /// 1 or -1; 0 for a cell that has never had a volume.
    hands: Vector,
}

#[operator(data(x, restriction = nodes, basis = map), output(parts, restriction = cells))]
fn signed_parts<const D: usize>(#[grad(x)] jacobian: SMatrix<D, D>, #[value(parts)] parts: &mut [f64; 2]) {
    let det = jacobian.det();
    *parts = [det.max(0.0), (-det).max(0.0)];
}

/// `change` is NaN for a tangled cell, -1 for one that has turned over, and 1 for one that has not.
#[operator(data(parts, restriction = cells), data(before), store(hand), store(change))]
fn cell_hands(
    #[value(parts)] parts: [f64; 2],
    #[value(before)] before: f64,
    #[value(hand)] hand: &mut f64,
    #[value(change)] change: &mut f64,
) {
    let [positive, negative] = parts;
    let now = if positive.min(negative) > ROUNDING * positive.max(negative) {
        f64::NAN
    } else if positive > negative {
        1.0
    } else if negative > positive {
        -1.0
    } else {
        before
    };
    *hand = now;
    *change = now * before;
}

impl Handedness {
    /// Checks an operator's coordinates, on their own and against the `last` ones of the same cells.
    pub fn of(fused: &Fused, last: Option<&Self>) -> Result<Option<Self>> {
        let geometry = fused.form().geometries().next();
        match geometry.and_then(|(id, field)| Some((field, fused.data_of(id)?))) {
            Some((geometry, x)) if !fused.device.options().allows_tangled_cells => Self::check(geometry, x, last),
            _ => Ok(None),
        }
    }

    /// None for a curve or a surface in a larger space, whose Jacobian has no sign.
    fn check(geometry: &Field, x: &Vector, last: Option<&Self>) -> Result<Option<Self>> {
        let (Some(nodes), Some(used)) = (&geometry.restriction, &geometry.basis) else {
            return Ok(None);
        };
        let (basis, revision) = (&used.basis, x.revision());
        if nodes.num_comp() != basis.dim() {
            return Ok(None);
        }
        let last = last.filter(|last| last.nodes.same_as(nodes));
        if last.is_some_and(|last| revision.is_some() && last.revision == revision && last.basis.id() == basis.id()) {
            return Ok(last.cloned());
        }
        let (device, num_elem) = (x.device().with_options(Options::default()), nodes.num_elem());
        let cells = Restriction::strided(num_elem, 1, 2, Strides { node: 0, comp: 1, elem: 2 }, 2 * num_elem)?;
        let parts = sum_signed_parts(&device, nodes.clone(), at_samples(basis)?, cells.clone(), x.clone())?;

        let before = last.map_or_else(|| Vector::zeros(&device, num_elem), |last| Ok(last.hands.clone()))?;
        let mut verdict = CellHands { parts, cells, before, hand: Store::new(), change: Store::new() };
        Fused::bind(&mut verdict, &device, None, None)?.evaluate()?;
        let [hands, change] = [verdict.hand, verdict.change].map(|store| store.get().expect("binding fills a store"));
        if change.sum()?.abs() != change.dot(&change)? {
            return Err(refusal(geometry.name.clone(), &change.to_vec()?).into());
        }
        Ok(Some(Self { nodes: nodes.clone(), basis: basis.clone(), revision, hands }))
    }
}

fn sum_signed_parts(device: &Device, nodes: Restriction, map: Basis, cells: Restriction, x: Vector) -> Result<Vector> {
    let parts = match map.dim() {
        1 => Fused::bind(&mut SignedParts::<1> { nodes, map, x, cells }, device, None, None),
        2 => Fused::bind(&mut SignedParts::<2> { nodes, map, x, cells }, device, None, None),
        _ => Fused::bind(&mut SignedParts::<3> { nodes, map, x, cells }, device, None, None),
    };
    parts?.evaluate()
}

/// The same functions on a grid that takes in the corners, where a fold starts. Of a user's tables,
/// nothing is known but at their own points.
fn at_samples(basis: &Basis) -> Result<Basis> {
    let (topology, dim) = (basis.rule().topology(), basis.dim());
    // That of the Lagrange element with as many nodes, or more if the nodes of one direction say so.
    let has_as_many = |&degree: &usize| cell::num_nodes(topology, degree) >= basis.num_nodes();
    let degree = (0..topology.max_degree()).find(has_as_many).unwrap_or(topology.max_degree());
    let lines = basis.tabulation(Evaluation::Grad).filter(|gradient| gradient.is_sum_factorised);
    let degree = lines.iter().flat_map(|sum| sum.factors()).map(|line| line.num_nodes - 1).fold(degree, usize::max);
    let steps = (2 * degree).min(8).max(degree + 1);
    let rule = match degree {
        _ if topology.is_tensor() => Rule::lobatto(dim, (steps + 1).min(16))?,
        0 | 1 if topology.is_simplex() => Rule::simplex(dim, 0)?,
        _ => {
            let finer = Basis::lagrange(steps.min(topology.max_degree()), &Rule::of_order(topology, 0)?)?;
            Rule::from_points(topology, finer.nodes().unwrap_or_default(), &vec![0.0; finer.num_nodes()])?
        }
    };
    Ok(basis.on(&rule).and_then(Result::ok).unwrap_or_else(|| basis.clone()))
}

fn refusal(field: String, change: &[f64]) -> OperatorError {
    let cells_where = |test: fn(f64) -> bool| {
        let mut found = (0..change.len()).filter(move |&elem| test(change[elem]));
        found.next().map(|elem| (elem, 1 + found.count()))
    };
    match cells_where(f64::is_nan) {
        Some((elem, count)) => OperatorError::Tangled { field, elem, count },
        None => {
            let (elem, count) = cells_where(|change| change < 0.0).unwrap_or_default();
            OperatorError::TurnedOver { field, elem, count, num_elem: change.len() }
        }
    }
}
