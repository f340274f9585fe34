//! Runs a form at arbitrary points, with one point of an element in each SIMD lane.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use std::ops::Range;

use ceed_dsl_codegen::signature::Role;

use super::Run;
use super::lvec::LVec;
use super::pointwise::{Evaluator, Reads, scratch_reals};
use crate::Points;
use crate::backend::cpu::Cpu;
use crate::form::{Field, Form, Pointwise, Sampling, Shapes, Slot, Visit, node_scales, num_reals};
use crate::simd::{MAX_LANES, Simd, Wide, with_simd};

const MAX_NODES: usize = 13;

/// The arena holds the reads, the writes and the pointwise map's scratch of one register of points,
/// then each field's unknowns: plain reals where it is read, and a sum for each lane where written.
pub(super) struct Scattered {
    evaluator: Evaluator,
    read_slots: Vec<Slot>,
    num_reads: usize,
    num_writes: usize,
    scratch_reals: usize,
    fields: Vec<FieldPlan>,
}

struct FieldPlan {
    first_real: usize,
    unknowns: Range<usize>,
    node_scales: Vec<f64>,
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
}

impl Scattered {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise) -> Self {
        let (read_slots, write_slots) = (form.read_slots(), form.write_slots());
        let mut end = 0;
        let plan = |(index, field): (usize, &Field)| {
            let slot = read_slots.iter().chain(&write_slots).find(|slot| slot.field == Some(index));
            let start = end;
            end += field.num_unknowns() * if field.role.is_written() { cpu.lanes() } else { 1 };
            let tables = field.shapes.as_ref().and_then(Shapes::tensor);
            FieldPlan {
                first_real: slot.map_or(0, |slot| slot.first_real),
                unknowns: start..end,
                node_scales: tables.map_or(Vec::new(), |tables| node_scales(&tables.nodes)),
            }
        };
        Self {
            evaluator: Evaluator { arch: cpu.arch(), lanes: cpu.lanes(), count: 1 },
            fields: form.fields.iter().enumerate().map(plan).collect(),
            num_reads: num_reals(&read_slots),
            num_writes: num_reals(&write_slots),
            scratch_reals: scratch_reals(pointwise),
            read_slots,
        }
    }

    fn point_len(&self) -> usize {
        (self.num_reads + self.num_writes + self.scratch_reals) * self.evaluator.lanes
    }

    pub fn arena_len(&self) -> usize {
        self.point_len() + self.fields.last().map_or(0, |field| field.unknowns.end)
    }

    /// Returns the fault bits.
    ///
    /// # Safety
    /// As for [`super::super::Plan::run`].
    pub unsafe fn run(&self, run: Run, elements: Range<usize>, arena: &mut [f64]) -> u32 {
        let Sampling::Points(points) = &run.form.sampling else {
            return 0;
        };
        let (point, unknowns) = arena.split_at_mut(self.point_len());
        let lanes = self.evaluator.lanes;
        let restricted = |is_written: bool| {
            let fields = self.fields.iter().enumerate();
            let fields = fields.filter(move |&(index, _)| run.form.fields[index].role.is_written() == is_written);
            fields.filter_map(move |(index, plan)| Some((LVec::new(run, index)?, plan.unknowns.clone())))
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
        let (writes, scratch) = rest.split_at_mut(self.num_writes * lanes);
        let fields = || run.form.fields.iter().zip(&self.fields).enumerate();
        // SAFETY: a field without a restriction has `num_comp` reals for each point.
        let entry = |index: usize, lane, comp| unsafe {
            run.vector(index).add(group.id(lane) * run.form.fields[index].num_comp + comp)
        };

        for (index, (field, plan)) in fields().filter(|(_, (field, _))| !field.role.is_written()) {
            let (reals, nodal) =
                (&mut reads[plan.first_real * lanes..][..field.num_reals() * lanes], &unknowns[plan.unknowns.clone()]);
            if let Some(shapes) = &field.shapes {
                with_simd!(arch, |simd| Factors::new(simd, shapes, plan, group).evaluate(field, shapes, nodal, reals));
                continue;
            }
            for (n, real) in reals.iter_mut().enumerate() {
                *real = if nodal.is_empty() {
                    // SAFETY: as above.
                    unsafe { *entry(index, n % lanes, n / lanes) }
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

        for (index, (field, plan)) in fields().filter(|(_, (field, _))| field.role.is_written()) {
            let (reals, sums) =
                (&writes[plan.first_real * lanes..][..field.num_reals() * lanes], &mut unknowns[plan.unknowns.clone()]);
            if let Some(shapes) = &field.shapes {
                with_simd!(arch, |simd| Factors::new(simd, shapes, plan, group).integrate(field, shapes, reals, sums));
            } else if field.restriction.is_some() {
                sums.iter_mut().zip(reals).for_each(|(sum, real)| *sum += real);
            } else {
                for (n, real) in reals.iter().enumerate().filter(|(n, _)| n % lanes < group.ids.len()) {
                    // SAFETY: as above, and no other task has this point.
                    let entry = unsafe { &mut *entry(index, n % lanes, n / lanes) };
                    *entry = if field.role == Role::Store { *real } else { *entry + real };
                }
            }
        }
        faults
    }
}

/// The 1D factors of a tensor basis at a group of points: `[direction][factor][node]`.
struct Factors<S: Simd> {
    simd: S,
    at: [[[Wide<S>; MAX_NODES]; 3]; 3],
    extents: [usize; 3],
}

impl<S: Simd> Factors<S> {
    /// Products from the left and from the right need no division, so a point may be a node.
    #[inline(always)]
    fn new(simd: S, shapes: &Shapes, plan: &FieldPlan, group: &Group) -> Self {
        let (zero, one) = (Wide::splat(simd, 0.0), Wide::splat(simd, 1.0));
        let nodes = shapes.tensor().map_or(&[][..], |tables| &tables.nodes);
        let mut factors = Self { simd, at: [[[one; MAX_NODES]; 3]; 3], extents: [1; 3] };
        let dim = group.points.dim();
        for k in 0..dim {
            let mut coords = [0.0; MAX_LANES];
            for lane in 0..S::LANES {
                coords[lane] = group.points.coords()[group.id(lane) * dim + k];
            }
            let x = Wide::load(simd, &coords, 0);
            let [values, slopes, squares] = &mut factors.at[k];
            let (mut product, mut slope) = (one, zero);
            for i in 0..nodes.len() {
                let (scale, distance) = (Wide::splat(simd, plan.node_scales[i]), x - Wide::splat(simd, nodes[i]));
                (values[i], slopes[i]) = (product * scale, slope * scale);
                (product, slope) = (product * distance, slope.mul_add(distance, product));
            }
            (product, slope) = (one, zero);
            for i in (0..nodes.len()).rev() {
                let (b, g) = (values[i] * product, slopes[i].mul_add(product, values[i] * slope));
                (values[i], slopes[i], squares[i]) =
                    if shapes.partner.is_some() { (b * b, b * g, g * g) } else { (b, g, zero) };
                let distance = x - Wide::splat(simd, nodes[i]);
                (product, slope) = (product * distance, slope.mul_add(distance, product));
            }
            factors.extents[k] = nodes.len();
        }
        factors
    }

    #[inline(always)]
    fn of_term(&self, shapes: &Shapes, term: usize, direction: usize) -> &[Wide<S>] {
        &self.at[direction][shapes.factor_of(term, direction)][..self.extents[direction]]
    }

    #[inline(always)]
    fn evaluate(&self, field: &Field, shapes: &Shapes, nodal: &[f64], reals: &mut [f64]) {
        let zero = Wide::splat(self.simd, 0.0);
        for term in 0..shapes.terms.len() {
            let (xs, ys, zs) =
                (self.of_term(shapes, term, 0), self.of_term(shapes, term, 1), self.of_term(shapes, term, 2));
            let mut lines = nodal.chunks_exact(xs.len());
            for comp in 0..field.num_comp {
                let mut sum = zero;
                for &z in zs {
                    let mut plane = zero;
                    for (&y, line) in ys.iter().zip(&mut lines) {
                        let mut along = zero;
                        for (&x, &unknown) in xs.iter().zip(line) {
                            along = x.mul_add(Wide::splat(self.simd, unknown), along);
                        }
                        plane = y.mul_add(along, plane);
                    }
                    sum = z.mul_add(plane, sum);
                }
                sum.store(reals, field.real_of(comp, term));
            }
        }
    }

    #[inline(always)]
    fn integrate(&self, field: &Field, shapes: &Shapes, reals: &[f64], sums: &mut [f64]) {
        for term in 0..shapes.terms.len() {
            let (xs, ys, zs) =
                (self.of_term(shapes, term, 0), self.of_term(shapes, term, 1), self.of_term(shapes, term, 2));
            let mut registers = sums.chunks_exact_mut(S::LANES);
            for comp in 0..field.num_comp {
                let value = Wide::load(self.simd, reals, field.real_of(comp, term));
                for &z in zs {
                    for &y in ys {
                        let across = value * z * y;
                        for (&x, sum) in xs.iter().zip(&mut registers) {
                            x.mul_add(across, Wide::load(self.simd, sum, 0)).store(sum, 0);
                        }
                    }
                }
            }
        }
    }
}
