//! Chooses each field's stages, and shares out an element's shared memory among them.
//!
//! The fields that are read build a stack: each works above what earlier ones left there for the
//! qfunction. The written fields take the same memory down in the opposite order. Where that does
//! not fit, the earliest fields give up their place and their components take turns.

use ceed_dsl_codegen::kernel::Names;

use super::team::{Team, Work};
use crate::error::OperatorError;
use crate::form::{Field, Form, Sampling};

/// The template that serves a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Point,
    Tensor,
    Collocated,
    Vertex,
    Dense,
    Solo,
    Scattered,
    Summing,
}

#[derive(Clone, Copy)]
pub(super) struct FieldShape {
    pub kind: Kind,
    /// How many components go through the stages at once.
    pub group: usize,
    /// Whether the field stays in shared memory while the qfunction runs.
    pub is_resident: bool,
    pub shared_at: usize,
}

pub(super) struct Scratch {
    pub team: Team,
    pub fields: Vec<FieldShape>,
    /// In reals.
    pub len: usize,
}

/// More components than this at once would spill a thread's lines from its registers.
const MAX_GROUP: usize = 4;

impl Scratch {
    pub fn new(form: &Form, names: &Names, team: Team, budget: usize) -> Result<Self, OperatorError> {
        let fields = form.fields.iter().map(|field| FieldShape::fastest(form, field, team)).collect();
        let mut scratch = Self { team, fields, len: 0 };
        let writes: Vec<_> = names.writes.iter().rev().copied().collect();
        loop {
            let apart = scratch.total_apart_len(form);
            let sides = [&names.reads, &writes].map(|order| (scratch.stack(form, order), order));
            let (len, order) = sides[0].max(sides[1]);
            scratch.len = len + apart;
            if scratch.len <= budget {
                scratch.place_apart(form, len);
                return Ok(scratch);
            }
            if !order.iter().chain(&names.reads).any(|&index| scratch.shrink(form, index, false))
                && !order.iter().chain(&names.reads).any(|&index| scratch.shrink(form, index, true))
            {
                let bytes = |reals| reals * size_of::<f64>();
                return Err(OperatorError::SharedMemory { bytes: bytes(scratch.len), max: bytes(budget) });
            }
        }
    }

    /// Stacks the fields in `order`, and returns the most memory in use at any time.
    fn stack(&mut self, form: &Form, order: &[usize]) -> usize {
        let (mut top, mut most) = (0, 0);
        for &index in order {
            let len = self.stacked_len(form, index);
            let shape = &mut self.fields[index];
            shape.shared_at = top;
            most = most.max(top + len);
            if shape.kind == Kind::Collocated && shape.is_resident {
                top += len;
            }
        }
        most
    }

    fn stacked_len(&self, form: &Form, index: usize) -> usize {
        let (field, shape, dim) = (&form.fields[index], self.fields[index], form.dim());
        let extent = self.team.extent;
        let cube = if dim > 1 { (extent | 1) * extent.pow(dim as u32 - 1) } else { 0 };
        match (shape.kind, field.role.is_written()) {
            (Kind::Point | Kind::Vertex | Kind::Solo, _) | (Kind::Scattered, false) => 0,
            (Kind::Summing, _) => self.team.size * (field.num_unknowns() | 1),
            (Kind::Tensor, _) => shape.group * cube,
            (Kind::Collocated, _) => shape.group * (dim - 1) * cube,
            (Kind::Dense, false) => shape.group * field.elem_size(),
            (Kind::Dense, true) => shape.group * form.points_per_elem().unwrap_or(0),
            (Kind::Scattered, true) => {
                let factors =
                    field.shapes.as_ref().and_then(|shapes| Some(dim * shapes.num_factors() * shapes.tensor()?.p));
                self.team.at_points * ((factors.unwrap_or(0) + field.num_reals()) | 1)
            }
        }
    }

    /// The unknowns that a field keeps outside the stack, because all threads read them at points.
    fn apart_len(&self, form: &Form, index: usize) -> usize {
        let shape = self.fields[index];
        let is_apart = matches!(shape.kind, Kind::Vertex | Kind::Scattered) && shape.is_resident;
        if is_apart { form.fields[index].num_unknowns() } else { 0 }
    }

    fn total_apart_len(&self, form: &Form) -> usize {
        (0..self.fields.len()).map(|index| self.apart_len(form, index)).sum()
    }

    fn place_apart(&mut self, form: &Form, mut at: usize) {
        for index in 0..self.fields.len() {
            let len = self.apart_len(form, index);
            if len > 0 {
                self.fields[index].shared_at = at;
                at += len;
            }
        }
    }

    /// Makes a field use less memory, if it can. The last resort costs arithmetic as well.
    fn shrink(&mut self, form: &Form, index: usize, is_last_resort: bool) -> bool {
        let is_written = form.fields[index].role.is_written();
        let shape = &mut self.fields[index];
        match shape.kind {
            Kind::Tensor | Kind::Collocated | Kind::Dense if shape.group > 1 || shape.is_resident => {
                (shape.group, shape.is_resident) = (1, false);
            }
            Kind::Scattered if shape.is_resident => shape.is_resident = false,
            Kind::Scattered if is_last_resort && is_written && self.team.at_points > 1 => self.team.at_points /= 2,
            Kind::Collocated if is_last_resort => shape.kind = Kind::Tensor,
            _ => return false,
        }
        true
    }
}

impl FieldShape {
    fn fastest(form: &Form, field: &Field, team: Team) -> Self {
        let kind = kind(form, field, team);
        let takes_turns = matches!(kind, Kind::Tensor | Kind::Collocated | Kind::Dense) && field.num_comp > MAX_GROUP;
        Self {
            kind,
            group: if takes_turns { 1 } else { field.num_comp },
            is_resident: match kind {
                Kind::Collocated => !takes_turns,
                Kind::Vertex | Kind::Scattered => !field.role.is_written(),
                Kind::Point | Kind::Tensor | Kind::Dense | Kind::Solo | Kind::Summing => false,
            },
            shared_at: 0,
        }
    }
}

fn kind(form: &Form, field: &Field, team: Team) -> Kind {
    let Some(shapes) = &field.shapes else {
        return Kind::Point;
    };
    match team.work {
        Work::Solo => return Kind::Solo,
        Work::Summing if field.role.is_written() => return Kind::Summing,
        Work::Summing | Work::Shared => {}
    }
    let Some(tables) = shapes.tensor() else {
        return Kind::Dense;
    };
    let is_small_read = !field.role.is_written() && field.num_comp <= MAX_GROUP;
    if matches!(form.sampling, Sampling::Points(_)) {
        Kind::Scattered
    } else if form.dim() == 1 {
        Kind::Tensor
    } else if tables.p == 2 && is_small_read {
        Kind::Vertex
    } else if tables.q >= tables.p && shapes.derivative().is_some() {
        Kind::Collocated
    } else {
        Kind::Tensor
    }
}
