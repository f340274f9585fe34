//! On several ranks of MPI the levels are hypre's. This tells it what the unknowns are.

use super::{Problem, near_null};
use crate::operator::NodalField;
use crate::solver::hypre::{Components, Hypre, boomer_amg};
use crate::{Halo, LinearOperator, Result, memory};

/// Collective.
pub(super) fn levels(problem: &Problem, halo: &Halo) -> Result<Hypre> {
    let (ranks, fields, len) = (halo.ranks(), &problem.nodes.fields, halo.local_len());
    let solid = ranks.agree(solid(problem, halo))?;
    // A rank may have no unknowns, or too few to tell.
    let [is_solid, is_deformed, is_other, dim, count] = ranks.max([
        solid.as_ref().is_some_and(|solid| solid.turns).into(),
        solid.as_ref().is_some_and(|solid| solid.is_deformed).into(),
        (solid.is_none() && len > 0).into(),
        solid.as_ref().map_or(0, |solid| solid.field.dim) as f64,
        fields.iter().map(|field| field.num_comp).sum::<usize>() as f64,
    ])?;
    let set_up = |components| boomer_amg(&problem.matrix, halo, problem.conditions.as_ref(), components);
    if is_solid > is_other {
        let (dim, field) = (dim as usize, solid.map(|solid| solid.field));
        let order = memory::collect((0..len).filter_map(|n| Some(field?.entry(n / dim, n % dim))))?;
        let rotations = rotations(halo, field, dim, is_deformed > 0.0)?;
        return set_up(&Components::Solid { dim, order: &order, rotations: &rotations });
    }
    if count <= 1.0 {
        return set_up(&Components::One);
    }
    let mut of_entries = near_null::components(&problem.nodes, len)?;
    of_entries.iter_mut().for_each(|component| *component = component.saturating_sub(1));
    set_up(&Components::Several { count: count as usize, of_entries: &of_entries })
}

/// A field that hypre could take as a displacement.
struct Solid<'a> {
    field: &'a NodalField,
    /// Whether this rank's matrix lets it rotate freely.
    turns: bool,
    is_deformed: bool,
}

fn solid<'a>(problem: &'a Problem, halo: &Halo) -> Result<Option<Solid<'a>>> {
    let len = halo.local_len();
    let [field] = &problem.nodes.fields[..] else {
        return Ok(None);
    };
    if field.dim != field.num_comp || field.dim * field.num_nodes() != len {
        return Ok(None);
    }
    let mut is_ghost = memory::zeroed::<bool>(len)?;
    halo.ghosts().for_each(|place| is_ghost[place] = true);
    let is_split =
        |node| (1..field.dim).any(|axis| is_ghost[field.entry(node, axis)] != is_ghost[field.entry(node, 0)]);
    if (0..field.num_nodes()).any(is_split) {
        return Ok(None);
    }
    let (cpu, matrix) = (problem.matrix.device().host_cpu(), problem.matrix.own().to_host()?);
    let found = near_null::displacements(&cpu, &matrix, &problem.nodes)?.pop();
    Ok(Some(Solid { field, turns: found.is_some(), is_deformed: found.is_some_and(|found| found.is_deformed) }))
}

/// About the centre of all nodes, since about a far point they would hardly differ from translations. Collective.
fn rotations(halo: &Halo, field: Option<&NodalField>, dim: usize, is_deformed: bool) -> Result<Vec<Vec<f64>>> {
    let mut positions = memory::copied(field.map_or(&[][..], |field| &field.places))?;
    if let Some(field) = field.filter(|_| is_deformed) {
        positions.iter_mut().zip(&field.state).for_each(|(position, displacement)| *position += displacement);
    }
    let mut sums = [0.0, 0.0, 0.0, (positions.len() / dim) as f64];
    positions.iter().enumerate().for_each(|(n, position)| sums[n % dim] += position);
    let sums = halo.ranks().sum(sums)?;
    let mut rotations = Vec::new();
    for &[a, b] in &[[0, 1], [1, 2], [2, 0]][..dim * (dim - 1) / 2] {
        let mut rotation = memory::zeroed(halo.local_len())?;
        for (node, position) in positions.chunks(dim).enumerate() {
            let (field, arm) = (field.expect("it has positions"), |axis: usize| position[axis] - sums[axis] / sums[3]);
            (rotation[field.entry(node, a)], rotation[field.entry(node, b)]) = (-arm(b), arm(a));
        }
        rotations.push(rotation);
    }
    Ok(rotations)
}
