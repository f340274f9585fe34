//! Runs a form at arbitrary points, with one point of an element in each SIMD lane.

use std::ops::Range;

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::lvec::LVec;
use super::pointwise::{Evaluator, Reads, scratch_reals};
use super::terms_at_points::TermsAtPoints;
use crate::Points;
use crate::backend::cpu::Cpu;
use crate::engine::recipe::Run;
use crate::form::{Field, Form, Pointwise, Sampling, Slot, Visit, num_reals};
use crate::qfunction::locate_failure;
use crate::simd::{MAX_LANES, with_simd};

/// The arena holds the reads, the writes, the pointwise map's scratch and the factors' rows of one register of points,
/// then each field's unknowns: plain reals where it is read, and a sum for each lane where written.
pub(super) struct AtPoints {
    evaluator: Evaluator<'static>,
    read_slots: Vec<Slot>,
    num_reads: usize,
    num_writes: usize,
    scratch_reals: usize,
    num_rows: usize,
    fields: Vec<FieldPlan>,
}

struct FieldPlan {
    first_real: usize,
    unknowns: Range<usize>,
    terms: Option<TermsAtPoints>,
}

/// The points of an element that are in the lanes. Spare lanes repeat the last.
struct Group<'a> {
    points: &'a Points,
    ids: &'a [u32],
}

impl Group<'_> {
    fn id(&self, lane: usize) -> usize {
        self.ids[lane.min(self.ids.len() - 1)] as usize
    }

    /// `[direction][lane]`
    fn coords(&self, lanes: usize) -> [f64; 3 * MAX_LANES] {
        let (dim, mut coords) = (self.points.dim(), [0.0; 3 * MAX_LANES]);
        for lane in 0..lanes {
            let point = &self.points.coords()[self.id(lane) * dim..][..dim];
            point.iter().enumerate().for_each(|(k, &x)| coords[k * lanes + lane] = x);
        }
        coords
    }
}

impl AtPoints {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise) -> Self {
        let (read_slots, write_slots) = (form.read_slots(), form.write_slots());
        let mut end = 0;
        let plan = |(id, field): (FieldId, &Field)| {
            let start = end;
            end += field.num_unknowns() * if field.role.is_written() { cpu.lanes() } else { 1 };
            let terms = field.tabulation().map(|tabulation| TermsAtPoints::new(field, tabulation));
            FieldPlan { first_real: form.first_slot_real(id), unknowns: start..end, terms }
        };
        let fields: Vec<_> = form.fields().map(plan).collect();
        Self {
            evaluator: Evaluator { arch: cpu.arch(), lanes: cpu.lanes(), count: 1, points_per_jacobian: 1, grid: None },
            num_rows: fields.iter().filter_map(|plan| Some(plan.terms.as_ref()?.scratch_len)).max().unwrap_or(0),
            fields,
            num_reads: num_reals(&read_slots),
            num_writes: num_reals(&write_slots),
            scratch_reals: scratch_reals(pointwise),
            read_slots,
        }
    }

    fn point_len(&self) -> usize {
        (self.num_reads + self.num_writes + self.scratch_reals + self.num_rows) * self.evaluator.lanes
    }

    pub fn arena_len(&self) -> usize {
        self.point_len() + self.fields.last().map_or(0, |field| field.unknowns.end)
    }

    /// Returns the fault bits.
    ///
    /// # Safety
    /// As for [`crate::engine::Plan::run`].
    pub unsafe fn run(&self, run: Run, elements: Range<usize>, arena: &mut [f64]) -> u32 {
        let Sampling::Points(points) = &run.form.sampling else {
            return 0;
        };
        let (point, unknowns) = arena.split_at_mut(self.point_len());
        let lanes = self.evaluator.lanes;
        let restricted = |is_written: bool| {
            let fields = FieldId::enumerate(&self.fields);
            let fields = fields.filter(move |&(id, _)| run.form.fields[id].role.is_written() == is_written);
            fields.filter_map(move |(id, plan)| Some((LVec::new(run, id)?, plan.unknowns.clone())))
        };
        let mut faults = 0;
        for elem in elements {
            let ids = &points.ids()[points.starts()[elem] as usize..points.starts()[elem + 1] as usize];
            for column in (0..run.form.num_columns()).filter(|_| !ids.is_empty()) {
                let visit = [Visit { elem, column }];
                for (lvec, range) in restricted(false) {
                    // SAFETY: the caller's promise.
                    unsafe { lvec.gather(&visit, &mut unknowns[range]) };
                }
                restricted(true).for_each(|(_, range)| unknowns[range].fill(0.0));
                for ids in ids.chunks(lanes) {
                    // SAFETY: the caller's promise.
                    faults |= unsafe { self.run_group(run, &Group { points, ids }, point, unknowns) };
                    locate_failure(faults, &|_| elem);
                }
                for (lvec, range) in restricted(true) {
                    let sums = &mut unknowns[range];
                    sums.chunks_mut(lanes).for_each(|register| register[0] = register.iter().sum());
                    // SAFETY: the caller's promise.
                    unsafe { lvec.scatter(&visit, lanes, sums) };
                }
            }
        }
        faults
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_group(&self, run: Run, group: &Group, point: &mut [f64], unknowns: &mut [f64]) -> u32 {
        let Evaluator { arch, lanes, .. } = self.evaluator;
        let (reads, rest) = point.split_at_mut(self.num_reads * lanes);
        let (writes, rest) = rest.split_at_mut(self.num_writes * lanes);
        let (scratch, rows) = rest.split_at_mut(self.scratch_reals * lanes);
        let fields = || run.form.fields().map(|(id, field)| (id, (field, &self.fields[id])));
        let coords = group.coords(lanes);
        // SAFETY: a field without a restriction has `num_comp` reals for each point.
        let entry = |id: FieldId, lane, comp| unsafe {
            run.host_vector(id).add(group.id(lane) * run.form.fields[id].num_comp + comp)
        };

        for (id, (field, plan)) in fields().filter(|(_, (field, _))| !field.role.is_written()) {
            let (reals, nodal) =
                (&mut reads[plan.first_real * lanes..][..field.num_reals() * lanes], &unknowns[plan.unknowns.clone()]);
            if let Some(terms) = &plan.terms {
                let rows = &mut *rows;
                with_simd!(arch, |simd| {
                    terms.tabulate(simd, &coords, rows);
                    terms.evaluate(simd, rows, nodal, reals);
                });
                continue;
            }
            for (n, real) in reals.iter_mut().enumerate() {
                *real = if nodal.is_empty() {
                    // SAFETY: as above.
                    unsafe { *entry(id, n % lanes, n / lanes) }
                } else {
                    nodal[n / lanes]
                };
            }
        }
        if let (Some(slot), Some(weights)) =
            (self.read_slots.iter().find(|slot| slot.field.is_none()), group.points.weights())
        {
            (0..lanes).for_each(|lane| reads[slot.first_real * lanes + lane] = weights[group.id(lane)]);
        }

        let slots: Reads =
            self.read_slots.iter().map(|slot| &reads[slot.first_real * lanes..][..slot.len * lanes]).collect();
        let faults = self.evaluator.eval(run.pointwise, &slots, writes, scratch);
        writes.chunks_mut(lanes).for_each(|register| register[group.ids.len()..].fill(0.0));

        for (id, (field, plan)) in fields().filter(|(_, (field, _))| field.role.is_written()) {
            let (reals, sums) =
                (&writes[plan.first_real * lanes..][..field.num_reals() * lanes], &mut unknowns[plan.unknowns.clone()]);
            if let Some(terms) = &plan.terms {
                let rows = &mut *rows;
                with_simd!(arch, |simd| {
                    terms.tabulate(simd, &coords, rows);
                    terms.integrate(simd, rows, reals, sums);
                });
            } else if field.restriction.is_some() {
                sums.iter_mut().zip(reals).for_each(|(sum, real)| *sum += real);
            } else {
                for (n, real) in reals.iter().enumerate().filter(|(n, _)| n % lanes < group.ids.len()) {
                    // SAFETY: as above, and no other task has this point.
                    let entry = unsafe { &mut *entry(id, n % lanes, n / lanes) };
                    *entry = if field.role == Role::Store { *real } else { *entry + real };
                }
            }
        }
        faults
    }
}
