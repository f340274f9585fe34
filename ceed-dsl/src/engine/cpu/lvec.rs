//! Restrictions: between a field's vector and the unknowns of one element.

use std::ops::Range;

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::mask::Mask;
use crate::Restriction;
use crate::engine::recipe::Run;
use crate::form::{Assembly, Field, Form, Visit};
use crate::restriction::{Orientation, Rotations};

/// A restricted field in one run.
pub(super) struct LVec<'a> {
    form: &'a Form,
    id: FieldId,
    field: &'a Field,
    restriction: &'a Restriction,
    vector: *mut f64,
    /// The run's first element, whose matrix comes first.
    first_elem: usize,
    /// Those of an element's nodes that `nodal` holds.
    nodes: Range<usize>,
    /// The lanes that count, if not all do.
    mask: Option<Mask>,
}

impl<'a> LVec<'a> {
    pub fn new(run: Run<'a>, id: FieldId) -> Option<Self> {
        let field = &run.form.fields[id];
        let restriction = field.restriction.as_ref()?;
        Some(Self {
            form: run.form,
            id,
            field,
            restriction,
            vector: run.host_vector(id),
            first_elem: run.elements().start,
            nodes: 0..field.elem_size(),
            mask: None,
        })
    }

    pub fn of_nodes(self, nodes: Range<usize>) -> Self {
        assert!(nodes.end <= self.field.elem_size());
        Self { nodes, ..self }
    }

    pub fn in_lanes(self, mask: Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    fn lanes<'v>(&self, visits: &'v [Visit]) -> impl Iterator<Item = (usize, Visit)> + 'v {
        let mask = self.mask;
        visits.iter().copied().enumerate().filter(move |&(lane, _)| mask.is_none_or(|mask| mask.has(lane)))
    }

    /// Fills `nodal[comp][node][lane]` from one visit for each lane.
    ///
    /// # Safety
    /// The run's vector must be as [`crate::engine::Plan::run`] demands.
    pub unsafe fn gather(&self, visits: &[Visit], nodal: &mut [f64]) {
        let (lanes, size, count) = (visits.len(), self.restriction.elem_size(), self.nodes.len());
        assert_eq!(nodal.len(), self.field.num_comp * count * lanes);
        let is_unit = self.field.role == Role::Input && self.form.assembly != Assembly::None;
        if self.is_plain(is_unit) {
            // SAFETY: the caller's promise, and `nodal` has the length just checked.
            unsafe {
                self.for_each_entry(visits, lanes, nodal.as_mut_ptr(), |entry, nodal, sign| *nodal = sign * *entry)
            };
            return self.mix(visits, lanes, nodal, false);
        }
        let first = self.form.first_unknown(self.id);
        for (n, nodal) in nodal.iter_mut().enumerate() {
            let (visit, node, comp) = (visits[n % lanes], self.nodes.start + n / lanes % count, n / lanes / count);
            let term = |(node, comp, coefficient): (usize, usize, f64)| {
                if is_unit {
                    return if first + comp * size + node == visit.column { coefficient } else { 0.0 };
                }
                // SAFETY: a restriction's indices lie within its vector.
                coefficient * unsafe { *self.vector.add(self.restriction.index(visit.elem, node, comp)) }
            };
            *nodal = self.field.row(visit.elem, node, comp).map(term).sum();
        }
    }

    /// Adds the first lanes of `nodal[comp][node][lane]` to the vector, or stores them.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these elements' entries.
    pub unsafe fn scatter(&self, visits: &[Visit], lanes: usize, nodal: &mut [f64]) {
        assert!(visits.len() <= lanes && nodal.len() == self.field.num_comp * self.nodes.len() * lanes);
        if self.field.role == Role::Store {
            let start = nodal.as_mut_ptr();
            // SAFETY: the caller's promise, and `nodal` has the length just checked.
            return unsafe { self.for_each_entry(visits, lanes, start, |entry, nodal, _| *entry = *nodal) };
        } else if self.form.assembles_matrices() {
            // SAFETY: the caller's promise.
            return unsafe { self.add_to_matrices(visits, lanes, nodal, None) };
        } else if self.is_plain(self.form.assembly != Assembly::None) {
            self.mix(visits, lanes, nodal, true);
            let start = nodal.as_mut_ptr();
            // SAFETY: as above.
            return unsafe { self.for_each_entry(visits, lanes, start, |entry, nodal, sign| *entry += sign * *nodal) };
        }
        let count = self.nodes.len();
        for (lane, visit) in self.lanes(visits) {
            let place = self.form.destination(self.id, self.restriction, visit);
            for unknown in 0..self.field.num_comp * count {
                for (node, comp, coefficient) in
                    self.field.row(visit.elem, self.nodes.start + unknown % count, unknown / count)
                {
                    if let Some(at) = place(node, comp) {
                        // SAFETY: the vector has room for what is assembled.
                        unsafe { *self.vector.add(at) += coefficient * nodal[unknown * lanes + lane] };
                    }
                }
            }
        }
    }

    /// Adds the first lanes of `nodal[comp][node][lane]` to each visit's column of its element's matrix. Or else they
    /// are the results of one shape function of an `input`, which is given with its field's first column and its own
    /// place after that, and the field's orientation says which columns they belong to.
    ///
    /// # Safety
    /// As for `scatter`.
    pub unsafe fn add_to_matrices(
        &self,
        visits: &[Visit],
        lanes: usize,
        nodal: &mut [f64],
        input: Option<(&Field, usize, usize)>,
    ) {
        self.mix(visits, lanes, nodal, true);
        let (size, count) = (self.field.elem_size(), self.nodes.len());
        let (width, height) = (self.form.num_columns(), self.form.unknowns_of(Role::Output));
        let first_row = self.form.first_unknown(self.id) + self.nodes.start;
        for (lane, visit) in self.lanes(visits) {
            if let Orientation::Signs(signs) = self.field.orientation() {
                let signs = signs[visit.elem * size..][self.nodes.clone()].iter().cycle();
                nodal[lane..].iter_mut().step_by(lanes).zip(signs).for_each(|(x, &sign)| *x *= f64::from(sign));
            }
            let add = |column: usize, factor: f64| {
                assert!(column < width);
                let start = ((visit.elem - self.first_elem) * width + column) * height + first_row;
                for comp in 0..self.field.num_comp {
                    // SAFETY: the vector has room for the run's matrices, and no other thread has this element.
                    let entries =
                        unsafe { std::slice::from_raw_parts_mut(self.vector.add(start + comp * size), count) };
                    let results = &nodal[comp * count * lanes + lane..];
                    entries.iter_mut().enumerate().for_each(|(node, entry)| *entry += factor * results[node * lanes]);
                }
            };
            match input {
                None => add(visit.column, 1.0),
                Some((input, first, own)) if input.orientation() == Orientation::None => add(first + own, 1.0),
                Some((input, first, own)) => {
                    let (size, elem) = (input.elem_size(), visit.elem);
                    input
                        .row(elem, own % size, own / size)
                        .for_each(|(node, comp, x)| add(first + comp * size + node, x));
                }
            }
        }
    }

    fn is_plain(&self, is_assembling: bool) -> bool {
        !is_assembling && (!matches!(self.field.orientation(), Orientation::Signs(_)) || self.signs().is_some())
    }

    /// Applies the orientations that mix an element's values, or their transposes, to `nodal`.
    fn mix(&self, visits: &[Visit], lanes: usize, nodal: &mut [f64], is_transposed: bool) {
        match self.field.orientation() {
            Orientation::None | Orientation::Signs(_) => {}
            Orientation::Tridiagonal(rows) => self.mix_neighbours(rows, visits, lanes, nodal, is_transposed),
            Orientation::Rotations(rotations) => self.rotate(rotations, visits, lanes, nodal, is_transposed),
        }
    }

    fn mix_neighbours(&self, rows: &[i8], visits: &[Visit], lanes: usize, nodal: &mut [f64], is_transposed: bool) {
        let (size, count) = (self.restriction.elem_size(), self.nodes.len());
        // A value that is not finite must not reach the nodes that do not depend on it.
        let term = |factor: i8, x: f64| if factor == 0 { 0.0 } else { f64::from(factor) * x };
        for nodal in nodal.chunks_mut(count * lanes) {
            for (lane, visit) in visits.iter().enumerate() {
                let (rows, mut previous) = (&rows.as_chunks::<3>().0[visit.elem * size..][self.nodes.clone()], 0.0);
                for (node, &[mut low, middle, mut high]) in rows.iter().enumerate() {
                    let (own, next) = (nodal[node * lanes + lane], nodal.get((node + 1) * lanes + lane));
                    if is_transposed {
                        low = node.checked_sub(1).map_or(0, |above| rows[above][2]);
                        high = rows.get(node + 1).map_or(0, |below| below[0]);
                    }
                    nodal[node * lanes + lane] =
                        term(low, previous) + term(middle, own) + term(high, next.copied().unwrap_or(0.0));
                    previous = own;
                }
            }
        }
    }

    /// Only a few nodes have a rotation.
    fn rotate(&self, rotations: &Rotations, visits: &[Visit], lanes: usize, nodal: &mut [f64], is_transposed: bool) {
        let (size, num_comp, mut old) = (self.nodes.len(), self.field.num_comp, Vec::new());
        let (row_step, column_step) = if is_transposed { (1, num_comp) } else { (num_comp, 1) };
        for (lane, visit) in visits.iter().enumerate() {
            let indices = &rotations.indices[visit.elem * self.restriction.elem_size()..][self.nodes.clone()];
            // Unlike a search, this is a few vector instructions.
            if indices.iter().fold(0, |any, index| any | index) == 0 {
                continue;
            }
            for (node, &index) in indices.iter().enumerate().filter(|&(_, &index)| index != 0) {
                let (matrix, place) = (rotations.matrix(index), |comp: usize| (comp * size + node) * lanes + lane);
                old.clear();
                old.extend((0..num_comp).map(|comp| nodal[place(comp)]));
                for row in 0..num_comp {
                    let terms =
                        (0..num_comp).map(|column| (matrix[row * row_step + column * column_step], old[column]));
                    nodal[place(row)] = terms.filter(|&(factor, _)| factor != 0.0).map(|(factor, x)| factor * x).sum();
                }
            }
        }
    }

    /// Those that go with the restriction's offsets.
    fn signs(&self) -> Option<&[i8]> {
        match self.field.orientation() {
            Orientation::Signs(signs) if self.restriction.offsets().is_some() => Some(signs),
            _ => None,
        }
    }

    /// Pairs each entry of the vector with its place in `nodal[comp][node][lane]`, and its sign.
    ///
    /// # Safety
    /// The vector must have the restriction's length, and `nodal` room for `lanes` elements.
    #[inline(always)]
    unsafe fn for_each_entry(
        &self,
        visits: &[Visit],
        lanes: usize,
        nodal: *mut f64,
        pair: impl Fn(*mut f64, *mut f64, f64),
    ) {
        let (at, size, signs) = (self.restriction.addressing(), self.nodes.len(), self.signs());
        for comp in 0..self.field.num_comp {
            for (lane, visit) in self.lanes(visits) {
                assert!(visit.elem < self.restriction.num_elem());
                let first = visit.elem * self.restriction.elem_size() + self.nodes.start;
                // SAFETY: a restriction's indices lie within its vector.
                unsafe {
                    let entries = self.vector.add(at.start + comp * at.comp_stride + visit.elem * at.elem_stride);
                    let nodal = nodal.add(comp * size * lanes + lane);
                    if let (Some(offsets), Some(signs)) = (self.restriction.offsets(), signs) {
                        let own = offsets[first..][..size].iter().zip(&signs[first..]);
                        for (node, (&offset, &sign)) in own.enumerate() {
                            pair(entries.add(offset as usize * at.node_stride), nodal.add(node * lanes), sign.into());
                        }
                    } else if let Some(offsets) = self.restriction.offsets() {
                        for (node, &offset) in offsets[first..][..size].iter().enumerate() {
                            pair(entries.add(offset as usize * at.node_stride), nodal.add(node * lanes), 1.0);
                        }
                    } else {
                        for node in 0..size {
                            pair(entries.add((self.nodes.start + node) * at.node_stride), nodal.add(node * lanes), 1.0);
                        }
                    }
                }
            }
        }
    }
}
