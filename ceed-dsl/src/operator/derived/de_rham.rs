//! An operator on a Nédélec or Raviart-Thomas space, taken to a lower degree or to the space of its potentials.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Evaluation, Role};

use crate::form::{Assembly, Field, FieldBasis, Form, Pointwise};
use crate::operator::fused::Fused;
use crate::operator::{Composite, Operator};
use crate::{Family, Halo, Restriction, Result, SolverError, Topology, Vector, memory};

/// The unknowns of a space on all cells of a mesh.
#[derive(Clone)]
pub(crate) struct CellUnknowns {
    pub family: Family,
    pub degree: usize,
    /// Spaces on one mesh have the same cells in the same order.
    pub shapes: Vec<(Topology, Restriction)>,
    pub halo: Halo,
}

impl CellUnknowns {
    pub fn has(&self, shape: Topology) -> bool {
        self.shapes.iter().any(|(topology, _)| *topology == shape)
    }
}

impl Composite {
    /// `Tᵀ A T` for the transfer `T` from the `coarse` space into the operator's `own`, with the same rule and data.
    /// Collective.
    pub(crate) fn on_lower_degree(&self, own: &CellUnknowns, coarse: &CellUnknowns) -> Result<Self> {
        let lower = |part: &Fused| {
            let restriction = same_cells(part, own, coarse)?;
            let mut fields = part.form().active_fields()?;
            for field in &mut fields {
                let fine = field.basis.as_ref().expect("a space has a basis");
                let basis = coarse.family.basis(coarse.degree, fine.basis.rule())?;
                (field.basis, field.restriction) =
                    (Some(fine.with_basis(&field.name, &basis)?), Some(restriction.clone()));
            }
            let suffix = format!("degree_{}", coarse.degree);
            Ok(Some(part.derive(&suffix, fields, Assembly::None, part.outputs_only())?.into()))
        };
        self.part_by_part(coarse, &lower)
    }

    /// Whether a part reads values and writes values. It fails unless all fields are on the `own` space, and take only
    /// values and the space's derivative. Collective.
    pub(crate) fn has_mass_term(&self, own: &CellUnknowns) -> Result<bool> {
        let on_this_rank = || -> Result<_> {
            let parts = self.linear_parts()?;
            parts.iter().try_for_each(|part| same_cells(part, own, own).map(drop))?;
            Ok(parts.iter().any(|part| has_values(part.form())))
        };
        own.halo.ranks().agree(on_this_rank())
    }

    /// `Dᵀ A D` for the derivative `D` from the `potentials` into the operator's `own` space, if there is
    /// [a mass term](Self::has_mass_term). Collective.
    ///
    /// It stores the mass term's coefficient at each point. The other terms vanish on the range of `D`, and are left out,
    /// since their rounding errors would swamp a small mass.
    ///
    /// An element whose mass is below the `floors` of its unknowns, if there are any, counts as having none.
    pub(crate) fn on_potentials(&self, spaces: &[CellUnknowns; 2], floors: Option<&[f64]>) -> Result<Self> {
        self.part_by_part(&spaces[1], &|part| mass_on_potentials(part, spaces, floors))
    }

    fn part_by_part(&self, space: &CellUnknowns, derive: &dyn Fn(&Fused) -> Result<Option<Operator>>) -> Result<Self> {
        let on_this_rank = || {
            let parts = self.linear_parts()?.into_iter().filter_map(|part| derive(part).transpose());
            Self::sum(parts)?.distributed(&space.halo)
        };
        space.halo.ranks().agree(on_this_rank())
    }
}

fn mass_on_potentials(
    part: &Fused,
    [own, potentials]: &[CellUnknowns; 2],
    floors: Option<&[f64]>,
) -> Result<Option<Operator>> {
    let form = part.form();
    if !has_values(form) {
        return Ok(None);
    }
    let restriction = same_cells(part, own, potentials)?;
    let [inputs, outputs] = [Role::Input, Role::Output].map(|role| values_of(form, role));
    let dim = form.dim();
    // The curl of a scalar is its gradient, turned clockwise.
    let is_turned = own.family == Family::RaviartThomas && dim == 2;
    let entries = |name: &str, is_negative: bool| -> Result<Vector> {
        let matrix = part.columns()?;
        let mut targets = vec![None; matrix.num_inputs * matrix.num_outputs];
        for (&(read, a), &(write, b)) in
            inputs.iter().flat_map(|input| outputs.iter().map(move |output| (input, output)))
        {
            let place = if is_turned { in_triangle(1 - a, 1 - b) } else { in_triangle(a, b) };
            let is_taken = a <= b && is_negative == (is_turned && a != b);
            targets[read * matrix.num_outputs + write] = is_taken.then_some(place);
        }
        let fields = vec![Field::at_points(name, Role::Output, dim * (dim + 1) / 2)];
        part.derive(name, fields, Assembly::None, Arc::new(Pointwise::Entries { matrix, targets }))?.evaluate()
    };
    let mut stored = entries("mass", false)?;
    if is_turned {
        stored.axpy(-1.0, &entries("turned_mass", true)?)?;
    }
    if floors.is_some() || form.facets().is_some() {
        let mut on_host = stored.to_vec()?;
        clear_of_rounding(form, &mut on_host, floors);
        stored.copy_from_slice(&on_host)?;
    }

    let rule = space_basis(form)?.basis.rule();
    let basis = potentials.family.basis(potentials.degree, rule)?;
    let derivative = [basis.sobolev().derivative()];
    let field = |name: &str, role| -> Result<Field> {
        let basis = match form.facets() {
            Some(facets) => FieldBasis::on_facets(name, &basis, &derivative, facets, false)?,
            None => FieldBasis::new(name, &basis, &derivative)?,
        };
        let restriction_name = "potentials".to_owned();
        Ok(Field { basis: Some(basis), restriction_name, ..Field::restricted(name, role, &restriction) })
    };
    let data = Field::at_points("matrix", Role::Data, dim * (dim + 1) / 2);
    let fields = vec![field("u", Role::Input)?, field("v", Role::Output)?, data];
    let derived = Form { name: "potentials".to_owned(), fields, reads_weight: false, ..form.clone() };
    let sources = (0..dim * dim).map(|n| in_triangle(n / dim, n % dim)).collect();
    Ok(Some(part.child(derived, Arc::new(Pointwise::Stored { sources, num_inputs: dim }), vec![stored])?.into()))
}

/// The place of an entry of a symmetric matrix.
fn in_triangle(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) + 1) / 2 + a.min(b)
}

/// Keeps the `matrices` at the points of a form from giving any potential an energy that is only rounding.
fn clear_of_rounding(form: &Form, matrices: &mut [f64], floors: Option<&[f64]>) {
    /// A term on facets may see only the tangential or the normal part. The rest gets this share of it.
    const UNSEEN: f64 = 1e-6;
    let (dim, unknowns) = (form.dim(), form.with_role(Role::Input).find_map(|(_, field)| field.restriction.as_ref()));
    let (size, unknowns) = (dim * (dim + 1) / 2, unknowns.expect("an input has a restriction"));
    for (elem, matrices) in matrices.chunks_mut(size * form.points_per_elem().unwrap_or(1)).enumerate() {
        let mut mass = 0.0;
        for matrix in matrices.chunks_mut(size) {
            let trace: f64 = (0..dim).map(|k| matrix[in_triangle(k, k)]).sum();
            if form.facets().is_some() {
                (0..dim).for_each(|k| matrix[in_triangle(k, k)] += UNSEEN * trace);
            }
            mass += trace;
        }
        let is_below =
            |floors: &[f64]| (0..unknowns.elem_size()).all(|n| mass.abs() < floors[unknowns.index(elem, n, 0)]);
        if floors.is_some_and(is_below) {
            matrices.fill(0.0);
        }
    }
}

fn has_values(form: &Form) -> bool {
    [Role::Input, Role::Output].into_iter().all(|role| !values_of(form, role).is_empty())
}

/// The reals at a point that are values of the fields with `role`, each with its direction.
fn values_of(form: &Form, role: Role) -> Vec<(usize, usize)> {
    let mut values = Vec::new();
    for (id, field) in form.with_role(role) {
        for (_, entries) in field.evaluations().iter().filter(|(evaluation, _)| *evaluation == Evaluation::Interp) {
            values.extend(entries.clone().map(|entry| (form.first_real(id) + entry, entry - entries.start)));
        }
    }
    values
}

fn refusal(field: &Field, cause: &str) -> crate::Error {
    SolverError::Auxiliary { cause: format!("field `{}` {cause}", field.name) }.into()
}

fn space_basis(form: &Form) -> Result<&FieldBasis> {
    let field = form.fields.iter().find(|field| field.is_active()).expect("a linear operator has an input");
    field.basis.as_ref().ok_or_else(|| refusal(field, NOT_ON_SPACE))
}

const NOT_ON_SPACE: &str = "is not on the space that was given; of a mixed problem, give the operator's `block`";

/// The restriction of the `other` space on the cells of a part, whose fields must all be on its `own`.
fn same_cells(part: &Fused, own: &CellUnknowns, other: &CellUnknowns) -> Result<Restriction> {
    let (fields, basis) = (part.form().active_fields()?, &space_basis(part.form())?.basis);
    let restriction = fields[0].restriction.as_ref().expect("an active field has one");
    for field in &fields {
        let used = field.basis.as_ref().filter(|used| used.basis.sobolev() == own.family.sobolev());
        let is_natural = |(evaluation, _): &(Evaluation, _)| {
            [Evaluation::Interp, own.family.sobolev().derivative()].contains(evaluation)
        };
        if field.is_outer {
            return Err(refusal(field, "reads the neighbouring cell; build the preconditioner without that term"));
        } else if used.is_none() || !field.restriction.as_ref().is_some_and(|its| its.same_as(restriction)) {
            return Err(refusal(field, NOT_ON_SPACE));
        } else if !field.evaluations().iter().all(is_natural) {
            return Err(refusal(field, "takes a gradient, and may take only values and their curl or divergence"));
        }
    }
    let absent = || refusal(&fields[0], NOT_ON_SPACE);
    let shape = own.shapes.iter().position(|(topology, _)| *topology == basis.rule().topology()).ok_or_else(absent)?;
    let (all, of_other) = (&own.shapes[shape].1, &other.shapes[shape].1);
    if restriction.addressing() != all.addressing() || restriction.elem_size() != all.elem_size() {
        Err(absent())
    } else if restriction.offsets() == all.offsets() {
        Ok(of_other.clone())
    } else {
        of_other.of_elements(&find_cells(restriction, all)?.ok_or_else(absent)?)
    }
}

/// The place among `all` of each element of `some`. None if one is not there.
fn find_cells(some: &Restriction, all: &Restriction) -> Result<Option<Vec<usize>>> {
    const NONE: usize = usize::MAX;
    let (size, offsets) = (all.elem_size(), all.offsets().unwrap_or_default());
    // Lists of the cells that start with each unknown.
    let (mut heads, mut next) =
        (memory::filled(all.addressing().num_nodes, NONE)?, memory::with_capacity(all.num_elem())?);
    for (cell, unknowns) in offsets.chunks(size).enumerate() {
        next.push(std::mem::replace(&mut heads[unknowns[0] as usize], cell));
    }
    let find = |unknowns: &[u32]| {
        let listed = |cell: usize| (cell != NONE).then_some(cell);
        let mut candidates = std::iter::successors(listed(heads[unknowns[0] as usize]), |&cell| listed(next[cell]));
        candidates.find(|cell| offsets[cell * size..][..size] == *unknowns)
    };
    let cells = memory::collect(some.offsets().unwrap_or_default().chunks(size).map_while(find))?;
    Ok((cells.len() == some.num_elem()).then_some(cells))
}
