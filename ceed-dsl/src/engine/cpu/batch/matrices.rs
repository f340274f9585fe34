//! Element matrices from the matrix at each point.
//!
//! Applying an element to each unit vector would work out the geometry and run the function again for every column. Here
//! that is done once for each real of the input. A column is then that matrix times one shape function, taken through
//! the outputs' steps.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::Batches;
use crate::engine::cpu::lvec::LVec;
use crate::engine::cpu::mask::Mask;
use crate::engine::cpu::prefetch::Ahead;
use crate::engine::cpu::restricted::Group;
use crate::engine::cpu::steps::{Arena, Chunks};
use crate::engine::recipe::Run;
use crate::form::{Assembly, Field, Form};
use crate::simd::{Simd, Wide, with_simd};

/// The most numbers in an input's table.
const MAX_TABLE: usize = 1 << 20;
/// The same for the matrices at all points of an element, which each lane of each thread has.
const MAX_MATRICES: usize = 1 << 17;

pub(super) struct PointMatrices {
    /// Where `[input][chunk][point][output]` lies in the arena.
    at: usize,
    inputs: Vec<Input>,
}

struct Input {
    field: FieldId,
    /// `[node][chunk][point][entry]`
    table: Vec<f64>,
    /// `[comp][entry]`, as places among the reals of all inputs.
    reals: Vec<usize>,
}

impl PointMatrices {
    /// None if the form does not assemble matrices, or they cannot be had in this way.
    pub fn new(form: &Form, arena: &mut Arena) -> Option<Self> {
        let num_points = form.points_per_elem()?;
        let len = form.reals_of(Role::Input) * form.reals_of(Role::Output) * num_points;
        let writes_own_nodes = form.with_role(Role::Output).all(|(_, field)| !field.is_outer && field.basis.is_some());
        if !form.assembles_matrices() || !writes_own_nodes || len > MAX_MATRICES {
            return None;
        }
        let input = |(id, field): (FieldId, &Field)| {
            let (size, num_entries) = (field.elem_size(), field.num_entries());
            let dense = field.tabulation().filter(|_| size * num_points * num_entries <= MAX_TABLE)?.dense();
            let at = |n: usize| {
                dense[(n % num_entries * num_points + n / num_entries % num_points) * size
                    + n / num_entries / num_points]
            };
            let real = |n: usize| form.first_real(id) + field.real_of(n / num_entries, n % num_entries);
            Some(Input {
                field: id,
                table: (0..dense.len()).map(at).collect(),
                reals: (0..field.num_reals()).map(real).collect(),
            })
        };
        let inputs =
            form.with_role(Role::Input).filter(|(_, field)| !field.is_outer || form.assembly == Assembly::Matrix);
        Some(Self { inputs: inputs.map(input).collect::<Option<_>>()?, at: arena.reserve(len) })
    }
}

impl Batches {
    /// Adds the matrices of a batch to the output, and returns the fault bits.
    ///
    /// # Safety
    /// As for `run`.
    pub(super) unsafe fn assemble_batch(
        &self,
        matrices: &PointMatrices,
        run: &Run,
        group: &Group,
        arena: &mut [f64],
    ) -> u32 {
        let (Chunks { count, points }, arch, lanes) = (self.chunks, self.evaluator.arch, self.evaluator.lanes);
        let (ahead, chunk_len) = (&mut Ahead::default(), points * self.num_writes * lanes);
        // The chunks that are not left out. There are no more than the points in a direction, or a cell's facets.
        let (mut faults, mut present, visits) = (0, 0u32, group.visits(0));
        // SAFETY: the caller's promise.
        unsafe { self.read_whole(run, group, arena, ahead) };
        for chunk in 0..count {
            // SAFETY: the caller's promise.
            let Some(mask) = (unsafe { self.read_chunk(run, group, chunk, arena, ahead) }) else {
                continue;
            };
            present |= 1 << chunk;
            // SAFETY: the caller's promise.
            faults |= unsafe { self.find_matrices(matrices, run, group, chunk, mask, arena) };
        }

        for Input { field, table, reals } in &matrices.inputs {
            let (input, first_column) = (&run.form.fields[*field], run.form.first_unknown(*field));
            let (num_entries, size) = (input.num_entries(), input.elem_size());
            for column in 0..input.num_unknowns() {
                let reals = &reals[column / size * num_entries..][..num_entries];
                self.start_writes(group, arena);
                for chunk in 0..count {
                    let function =
                        &table[(column % size * count + chunk) * points * num_entries..][..points * num_entries];
                    // A shape function is zero on most facets, above all a neighbour's.
                    let vanishes = run.form.facets().is_some() && function.iter().all(|&entry| entry == 0.0);
                    if vanishes || present >> chunk & 1 == 0 {
                        continue;
                    }
                    let (writes, rest) = arena.split_at_mut(chunk_len);
                    let at_points = &rest[matrices.at * lanes + chunk * chunk_len - chunk_len..];
                    with_simd!(arch, |simd| multiply(simd, writes, (at_points, count * chunk_len), reals, function));
                    for output in &self.written_fields {
                        self.run_sweeps(output.steps.of_chunk(chunk), group, chunk, arena, ahead);
                    }
                }
                for output in &self.written_fields {
                    self.run_sweeps(&output.steps.whole, group, 0, arena, ahead);
                    let lvec = LVec::new(*run, output.id).expect("an output of an assembly has a restriction");
                    let column = Some((input, first_column, column));
                    // SAFETY: the caller's promise.
                    unsafe { lvec.add_to_matrices(&visits[..group.live], lanes, output.nodal(arena, group), column) };
                }
            }
        }
        faults
    }

    /// Runs the pointwise map on one unit input after another, and keeps what it writes.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn find_matrices(
        &self,
        matrices: &PointMatrices,
        run: &Run,
        group: &Group,
        chunk: usize,
        mask: Mask,
        arena: &mut [f64],
    ) -> u32 {
        let (Chunks { count, points }, arch, lanes) = (self.chunks, self.evaluator.arch, self.evaluator.lanes);
        let is_input = |field: FieldId| run.form.fields[field].role == Role::Input;
        let inputs = self.reads.iter().filter(|read| read.slot.field.is_some_and(is_input));
        // The inputs have no steps, so their reads stay zero but for the one real that is set here.
        inputs.clone().for_each(|read| arena[read.at * lanes..][..points * read.slot.len * lanes].fill(0.0));
        let len = points * self.num_writes * lanes;
        let (mut faults, mut to) = (0, matrices.at * lanes + chunk * len);
        for read in inputs {
            for real in 0..read.slot.len {
                let set = |arena: &mut [f64], value| {
                    let (reals, stride) = (&mut arena[(read.at + real) * lanes..], read.slot.len);
                    with_simd!(arch, |simd| for point in 0..points {
                        Wide::splat(simd, value).store(reals, point * stride);
                    });
                };
                set(arena, 1.0);
                // SAFETY: the caller's promise.
                faults |= unsafe { self.run_chunk(run, group, chunk, mask, arena) };
                set(arena, 0.0);
                arena.copy_within(..len, to);
                to += count * len;
            }
        }
        faults
    }
}

/// Sets `writes[point][output]` to the sum of `function[point][entry]` times the matrix's row `reals[entry]`.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    writes: &mut [f64],
    (matrices, stride): (&[f64], usize),
    reals: &[usize],
    function: &[f64],
) {
    /// The entries that are summed in a register, as many as a gradient has.
    const AT_ONCE: usize = 3;
    let (num_entries, points) = (reals.len(), function.len() / reals.len());
    let (num_outputs, len, writes) = (writes.len() / (points * S::LANES), writes.len(), writes.as_mut_ptr());
    for first in (0..num_entries).step_by(AT_ONCE) {
        let count = AT_ONCE.min(num_entries - first);
        let row = |k: usize| matrices[reals[first + k.min(count - 1)] * stride..][..len].as_ptr();
        let rows = [row(0), row(1), row(2)];
        for point in 0..points {
            let mut factors = [Wide::splat(simd, 0.0); AT_ONCE];
            for k in 0..AT_ONCE {
                factors[k] = Wide::splat(simd, if k < count { function[point * num_entries + first + k] } else { 0.0 });
            }
            for n in point * num_outputs..(point + 1) * num_outputs {
                // SAFETY: the writes and each row have a register for each output at each point.
                unsafe {
                    let mut sum = if first == 0 { Wide::splat(simd, 0.0) } else { Wide::read(simd, writes, n) };
                    for k in 0..AT_ONCE {
                        sum = factors[k].mul_add(Wide::read(simd, rows[k], n), sum);
                    }
                    sum.write(writes, n);
                }
            }
        }
    }
}
