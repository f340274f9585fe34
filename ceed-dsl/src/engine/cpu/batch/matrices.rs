//! Element matrices from the matrix at each point.
//!
//! Applying an element to each unit vector would work out the geometry and run the function again for every column. Here
//! that is done once for each real of the input. A column is then that matrix times one shape function, taken through
//! the outputs' steps.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::{Batches, Place, Streams};
use crate::engine::cpu::lvec::LVec;
use crate::engine::cpu::steps::{Arena, Chunks};
use crate::engine::recipe::Run;
use crate::form::{Assembly, Field, Form, Visit};
use crate::simd::{Simd, Wide, with_simd};

/// The most numbers in an input's table, and in the matrices at all points of an element.
const MAX_NUMBERS: usize = 1 << 20;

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
        let writes_outer = form.with_role(Role::Output).any(|(_, field)| field.is_outer || field.basis.is_none());
        if !form.assembles_matrices() || writes_outer || len > MAX_NUMBERS {
            return None;
        }
        let input = |(id, field): (FieldId, &Field)| {
            let (size, num_entries) = (field.elem_size(), field.num_entries());
            let dense = field.tabulation().filter(|_| size * num_points * num_entries <= MAX_NUMBERS)?.dense();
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
        run: Run,
        visits: &[Visit],
        live: usize,
        arena: &mut [f64],
    ) -> u32 {
        let (Chunks { count, points }, arch, lanes) = (self.chunks, self.evaluator.arch, self.evaluator.lanes);
        let (streams, chunk_len) = (&mut Streams::new(), points * self.num_writes * lanes);
        // The chunks that are not left out. There are no more than the points in a direction, or a cell's facets.
        let (mut faults, mut present) = (0, 0u32);
        // SAFETY: the caller's promise.
        unsafe { self.read_whole(run, visits, arena, streams) };
        for chunk in 0..count {
            // SAFETY: the caller's promise.
            let Some(mask) = (unsafe { self.read_chunk(run, visits, chunk, arena, streams) }) else {
                continue;
            };
            present |= 1 << chunk;
            let is_input = |field: FieldId| run.form.fields[field].role == Role::Input;
            let inputs = self.reads.iter().filter(|read| read.slot.field.is_some_and(is_input));
            // The inputs have no steps, so their reads stay zero but for the one real that is set here.
            inputs.clone().for_each(|read| arena[read.at * lanes..][..points * read.slot.len * lanes].fill(0.0));
            for (input, (read, real)) in inputs.flat_map(|read| (0..read.slot.len).map(move |n| (read, n))).enumerate()
            {
                let set = |arena: &mut [f64], value| {
                    let (reals, stride) = (&mut arena[(read.at + real) * lanes..], read.slot.len);
                    with_simd!(arch, |simd| for point in 0..points {
                        Wide::splat(simd, value).store(reals, point * stride);
                    });
                };
                set(arena, 1.0);
                // SAFETY: the caller's promise.
                faults |= unsafe { self.run_chunk(run, Place { first: visits[0].elem, live, chunk }, mask, arena) };
                arena.copy_within(..chunk_len, matrices.at * lanes + (input * count + chunk) * chunk_len);
                set(arena, 0.0);
            }
        }

        for Input { field, table, reals } in &matrices.inputs {
            let (input, first_column) = (&run.form.fields[*field], run.form.first_unknown(*field));
            let num_entries = input.num_entries();
            let nodes = || table.chunks(count * points * num_entries);
            for (column, (reals, of_node)) in
                reals.chunks(num_entries).flat_map(|it| nodes().map(move |node| (it, node))).enumerate()
            {
                self.start_writes(arena);
                for (chunk, function) in of_node.chunks(points * num_entries).enumerate() {
                    // A shape function is zero on most facets, above all a neighbour's.
                    let vanishes = run.form.facets().is_some() && function.iter().all(|&entry| entry == 0.0);
                    if vanishes || present >> chunk & 1 == 0 {
                        continue;
                    }
                    let (writes, rest) = arena.split_at_mut(chunk_len);
                    let at_points = &rest[matrices.at * lanes + chunk * chunk_len - chunk_len..];
                    with_simd!(arch, |simd| multiply(simd, writes, (at_points, count * chunk_len), reals, function));
                    self.written_fields
                        .iter()
                        .for_each(|it| self.run_steps(it.steps.of_chunk(chunk), arena, chunk, streams));
                }
                for output in &self.written_fields {
                    self.run_steps(&output.steps.whole, arena, 0, streams);
                    let lvec = LVec::new(run, output.id).expect("an output of an assembly has a restriction");
                    let column = Some((input, first_column, column));
                    // SAFETY: the caller's promise.
                    unsafe { lvec.add_to_matrices(&visits[..live], lanes, output.nodal(arena, lanes), column) };
                }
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
        let rows = [0, 1, 2].map(|k| matrices[reals[first + k % count] * stride..][..len].as_ptr());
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
