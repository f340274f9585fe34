//! The rows and columns of a matrix that belong to each element.

use std::borrow::Cow;

use crate::Restriction;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::csr::{ENTRIES_PER_TASK, take};
use crate::error::Result;
use crate::memory;

/// One part of a sum. An element's rows and columns are `[restriction][comp][node]`.
pub(crate) struct Elements {
    pub count: usize,
    pub rows: Vec<Restriction>,
    pub columns: Vec<Restriction>,
    /// A batch of them can start only at a multiple of this.
    pub step: usize,
}

impl Elements {
    pub(super) fn height(&self) -> usize {
        unknowns_in(&self.rows)
    }

    pub(super) fn width(&self) -> usize {
        unknowns_in(&self.columns)
    }

    pub(super) fn has_unknowns_of(&self, other: &Self) -> bool {
        are_alike(&self.rows, &other.rows) && are_alike(&self.columns, &other.columns)
    }
}

fn unknowns_in(fields: &[Restriction]) -> usize {
    fields.iter().map(|field| field.num_comp() * field.elem_size()).sum()
}

fn are_alike(own: &[Restriction], others: &[Restriction]) -> bool {
    own.len() == others.len() && own.iter().zip(others).all(|(own, other)| own.same_as(other))
}

/// The rows of all elements of all parts, one after another, and their columns.
pub(super) struct Unknowns<'a> {
    pub parts: &'a [Elements],
    /// For each part and after the last: its first element, and where that starts in the two lists.
    pub firsts: Vec<First>,
    pub rows: Cow<'a, [u32]>,
    /// None if they are the rows.
    pub other_columns: Option<Cow<'a, [u32]>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct First {
    pub elem: usize,
    pub row: usize,
    pub column: usize,
}

impl First {
    pub fn of_each(parts: &[Elements]) -> Vec<Self> {
        let mut firsts = vec![Self::default()];
        for part in parts {
            let Self { elem, row, column } = firsts[firsts.len() - 1];
            let (row, column) = (row + part.count * part.height(), column + part.count * part.width());
            firsts.push(Self { elem: elem + part.count, row, column });
        }
        firsts
    }
}

impl<'a> Unknowns<'a> {
    pub fn of(cpu: &Cpu, parts: &'a [Elements]) -> Result<Self> {
        let are_same = parts.iter().all(|part| are_alike(&part.rows, &part.columns));
        let other_columns = (!are_same).then(|| list(cpu, parts, |part| &part.columns)).transpose()?;
        Ok(Self { parts, firsts: First::of_each(parts), rows: list(cpu, parts, |part| &part.rows)?, other_columns })
    }

    pub fn columns(&self) -> &[u32] {
        self.other_columns.as_ref().unwrap_or(&self.rows)
    }

    pub fn num_elem(&self) -> usize {
        self.firsts[self.parts.len()].elem
    }
}

fn list<'a>(cpu: &Cpu, parts: &'a [Elements], fields: fn(&Elements) -> &[Restriction]) -> Result<Cow<'a, [u32]>> {
    if let [part] = parts
        && let [field] = fields(part)
        && let Some(offsets) = field.offsets()
        && (field.num_comp(), field.addressing().start, field.addressing().node_stride) == (1, 0, 1)
    {
        return Ok(Cow::Borrowed(offsets));
    }
    let mut list = memory::zeroed(parts.iter().map(|part| part.count * unknowns_in(fields(part))).sum())?;
    let mut rest = &mut list[..];
    for (fields, count) in parts.iter().map(|part| (fields(part), part.count)).filter(|it| !it.0.is_empty()) {
        let size = unknowns_in(fields);
        let each = ENTRIES_PER_TASK.div_ceil(size);
        cpu.for_each_item(take(&mut rest, count * size).chunks_mut(each * size).enumerate(), &|(task, mut rest)| {
            for elem in task * each..count.min((task + 1) * each) {
                for field in fields {
                    for comp in 0..field.num_comp() {
                        for (node, index) in take(&mut rest, field.elem_size()).iter_mut().enumerate() {
                            *index = field.index(elem, node, comp) as u32;
                        }
                    }
                }
            }
        });
    }
    Ok(Cow::Owned(list))
}
