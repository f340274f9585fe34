//! Chooses a kernel's team, how many elements a block takes, its registers, and what to unroll.

use ceed_dsl_codegen::kernel::Names;
use ceed_dsl_codegen::signature::Role;

use super::pairs::Pairs;
use super::scratch::{FieldShape, Kind, Scratch};
use super::team::{Team, Work};
use crate::Result;
use crate::backend::gpu::{Limits, Vendor};
use crate::engine::Recipe;
use crate::form::{Assembly, Field, Form, Pointwise};

/// What tuning varies. A zero leaves the matter to the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Choice {
    /// A place in [`Team::all`].
    pub team: u16,
    pub elems_per_block: u16,
    /// The most that a thread of an NVIDIA card may take.
    pub registers: u16,
    /// Whether to go against the default in zeroing the output within the launch.
    pub flips_zeroing: bool,
}

/// How the elements' results come together in the output.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sums {
    Atomic,
    /// Atomically, in an output that the kernel can zero itself.
    Zeroing,
    /// Each is kept, and a second launch sums them in a fixed order.
    Kept,
}

pub(super) struct KernelShape {
    /// With the defaults filled in.
    pub choice: Choice,
    pub team: Team,
    pub fields: Vec<FieldShape>,
    /// In reals.
    pub shared_per_elem: usize,
    pub elems_per_block: usize,
    /// The second of the launch bounds: blocks on a multiprocessor, or on AMD waves on a SIMD unit.
    pub min_blocks: usize,
    /// Whether unrolling a thread's points and turns pays.
    pub unrolls: bool,
    pub sums: Sums,
    /// Whether the outputs' offsets name [`Pairs`].
    pub is_paired: bool,
    /// Whether a solo thread computes its coefficients and has pairs, which leaves no registers to spare.
    pub is_crowded: bool,
    pub has_input: bool,
}

const MAX_BLOCK_THREADS: usize = 256;
/// Small blocks wait least at their barriers.
const BLOCK_THREADS: usize = 64;
/// A team up to this size that only streams may be through its element before the zeros come.
const QUICK_TEAM: usize = 16;
const REGISTERS_PER_MULTIPROCESSOR: usize = 1 << 16;
const MAX_BLOCKS_PER_MULTIPROCESSOR: usize = 32;
/// Beyond this many reals held in a thread, they go to its stack whatever the code looks like.
const MAX_UNROLLED_REALS: usize = 140;
/// The longest straight code for a solo thread, in table entries times components.
const MAX_UNROLLED_PRODUCTS: usize = 6000;

impl KernelShape {
    pub fn new(recipe: Recipe, names: &Names, limits: Limits, choice: Choice) -> Result<Self> {
        let (form, budget) = (recipe.form, limits.max_shared_bytes / size_of::<f64>());
        let teams = Team::all(form, limits.vendor);
        let wanted = *teams.get(usize::from(choice.team)).unwrap_or(&teams[0]);
        let Scratch { team, fields, len } = Scratch::new(form, names, wanted, budget)?;
        let most = (budget / (len + BANKS)).min(MAX_BLOCK_THREADS / team.size).max(1);
        let is_paired = recipe.device.is_deterministic() && Pairs::suit(form);
        let sums = sums(recipe, team, limits, choice);
        let is_crowded = is_paired && team.work == Work::Solo && !only_streams(form);
        let is_quick = team.size <= QUICK_TEAM && only_streams(form);
        let wanted_threads = match sums {
            // Twice the threads zero a chunk in half the time.
            Sums::Zeroing if is_quick && (is_paired || !form.has_input()) => 2 * BLOCK_THREADS,
            // A lone warp waits for no other.
            _ if is_crowded => limits.warp_size,
            _ => BLOCK_THREADS,
        };
        let elems_per_block = match choice.elems_per_block {
            0 => default_elems_per_block(team, wanted_threads, most, limits.warp_size),
            elems => most.min(elems.into()),
        };
        let shared_per_elem = spread_over_banks(len, team, elems_per_block);
        let held = held_reals(form, &fields, team);
        let registers = match (choice.registers, default_registers(form, &fields, team, held)) {
            (0, 168) if is_crowded => 256,
            (0, default) => default,
            (registers, _) => registers.into(),
        };
        let min_blocks = match limits.vendor {
            Vendor::Amd => 1,
            Vendor::Nvidia => {
                let threads = (team.size * elems_per_block).next_multiple_of(limits.warp_size);
                // The driver keeps a kibibyte of each block's shared memory.
                let bytes = shared_per_elem * elems_per_block * size_of::<f64>() + 1024;
                (REGISTERS_PER_MULTIPROCESSOR / (threads * registers))
                    .min(limits.shared_bytes_per_multiprocessor / bytes)
                    .clamp(1, MAX_BLOCKS_PER_MULTIPROCESSOR)
            }
        };
        Ok(Self {
            choice: Choice { elems_per_block: elems_per_block as u16, registers: registers as u16, ..choice },
            team,
            fields,
            shared_per_elem,
            elems_per_block,
            min_blocks,
            unrolls: unrolls(recipe, team, held),
            sums,
            is_paired,
            is_crowded,
            has_input: form.has_input(),
        })
    }

    pub fn block_threads(&self) -> usize {
        self.team.size * self.elems_per_block
    }

    /// The same shape with the next registers that make a real difference, unless it has all.
    pub fn with_more_registers(&self) -> Option<Choice> {
        let registers = [168, 256].into_iter().find(|&more| more > self.choice.registers)?;
        (self.unrolls && self.min_blocks > 1).then_some(Choice { registers, ..self.choice })
    }

    /// The results that are kept of each component of `field`. Where all points add to one value,
    /// each thread keeps its own sum.
    pub fn kept_slots(&self, field: &Field) -> usize {
        match (self.sums, field.role, &field.shapes, field.elem_size()) {
            (Sums::Kept, Role::Output, None, 1) => self.team.at_points,
            (Sums::Kept, Role::Output, _, size) => size,
            _ => 0,
        }
    }

    /// The results that are kept of the fields before this one.
    pub fn first_kept(&self, form: &Form, field: usize) -> usize {
        let before = form.fields[..field].iter();
        before.map(|field| field.num_comp * self.kept_slots(field)).sum()
    }
}

fn sums(Recipe { device, form, pointwise, .. }: Recipe, team: Team, limits: Limits, choice: Choice) -> Sums {
    let outputs = || form.with_role(Role::Output).map(|(_, field)| field);
    if device.is_deterministic() && !Pairs::suit(form) && outputs().any(|field| field.restriction.is_some()) {
        return Sums::Kept;
    }
    // A field with no basis is written before the kernel has waited for the zeros.
    let is_written_last = outputs().count() == 1 && outputs().all(|field| field.shapes.is_some());
    let may_zero = limits.cache_bytes > 0 && !device.options().zeroes_separately;
    let can_zero = may_zero && form.assembly == Assembly::None && is_written_last;
    // A kernel that computes its coefficients has bandwidth to spare, and loses by the barrier,
    // unless it is light and has many pairs to write.
    let is_light = form.points_per_elem().is_some() && !pointwise.differentiates();
    let has_many_pairs = team.work == Work::Solo || !team.is_across && outputs().any(|field| field.num_comp > 1);
    let gains = only_streams(form) || device.is_deterministic() && is_light && has_many_pairs;
    if can_zero && gains != choice.flips_zeroing { Sums::Zeroing } else { Sums::Atomic }
}

/// Whether the kernel reads its coefficients at the points of a rule, and computes none from a basis.
fn only_streams(form: &Form) -> bool {
    form.points_per_elem().is_some() && !form.fields.iter().any(|field| field.is_passive() && field.shapes.is_some())
}

fn unrolls(Recipe { form, pointwise, .. }: Recipe, team: Team, held: usize) -> bool {
    let is_applied = form.assembly == Assembly::None
        && matches!(pointwise, Pointwise::Physics(_) | Pointwise::Stored { .. } | Pointwise::Copy);
    if team.work == Work::Solo {
        let products = form.fields.iter().map(|field| field.num_reals() * field.elem_size());
        return is_applied
            && !pointwise.differentiates()
            && team.line * products.sum::<usize>() <= MAX_UNROLLED_PRODUCTS;
    }
    // Only a Jacobian that is applied again and again repays the compiling of a copy for each point.
    held <= MAX_UNROLLED_REALS && (is_applied || !pointwise.differentiates())
}

const BANKS: usize = 16;

/// Pads an element's memory so that neighbouring threads meet different banks.
fn spread_over_banks(len: usize, team: Team, elems_per_block: usize) -> usize {
    if len == 0 || elems_per_block == 1 {
        return len;
    }
    let wanted = match team.is_across {
        true => (BANKS / elems_per_block).max(1),
        // The next element's x-lines carry on this one's pattern.
        false => team.size * (team.extent | 1) % BANKS,
    };
    len + (wanted + BANKS - len % BANKS) % BANKS
}

/// The elements that make a block of about `wanted_threads` with nearly full warps.
fn default_elems_per_block(team: Team, wanted_threads: usize, most: usize, warp_size: usize) -> usize {
    if team.is_across {
        let wanted = (wanted_threads / team.size).next_power_of_two().max(BANKS);
        return wanted.min(1 << most.ilog2());
    }
    let score = |elems: &usize| {
        let threads = elems * team.size;
        // Three warps that are nearly full do better than twice as many that are fuller.
        let enough = if team.size > 3 * warp_size { 75 } else { 84 };
        let filled = 100 * threads / threads.next_multiple_of(warp_size);
        (filled.min(enough), std::cmp::Reverse(threads.abs_diff(wanted_threads)))
    };
    (1..=most).max_by_key(score).unwrap_or(1)
}

/// The reals that a thread holds while it goes through its points.
fn held_reals(form: &Form, shapes: &[FieldShape], team: Team) -> usize {
    let on_side = |is_written: bool| {
        let fields = form.fields.iter().zip(shapes);
        let fields = fields.filter(|(field, _)| field.role.is_written() == is_written);
        let held = |(field, shape): (&Field, &FieldShape)| match shape.kind {
            Kind::Point | Kind::Scattered => 0,
            Kind::Solo | Kind::Summing => field.num_unknowns(),
            Kind::Vertex => field.num_comp * 2 * form.dim(),
            Kind::Collocated if shape.is_resident => field.num_comp * (field.num_terms() + 1 - form.dim()) * team.line,
            Kind::Collocated | Kind::Tensor | Kind::Dense => field.num_reals() * team.line,
        };
        fields.map(held).sum::<usize>()
    };
    match team.work {
        // What is written at a point takes the place of what was read there.
        Work::Shared => on_side(false).max(on_side(true)),
        Work::Solo | Work::Summing => on_side(false) + on_side(true),
    }
}

/// A fit to what was fastest on an H100, for the bake-off's operators and for hyperelasticity.
fn default_registers(form: &Form, shapes: &[FieldShape], team: Team, held: usize) -> usize {
    if team.work != Work::Shared || form.line_rule().is_none() {
        let estimate = 2 * (held + form.fields.iter().map(Field::num_reals).sum::<usize>()) + 32;
        return [128, 168].into_iter().find(|&cap| estimate <= cap).unwrap_or(256);
    }
    // What comes from the vertices is cheap to spill.
    let from_vertices = form.fields.iter().zip(shapes).filter(|(_, shape)| shape.kind == Kind::Vertex);
    let from_vertices: usize = from_vertices.map(|(field, _)| field.num_comp * 2 * form.dim()).sum();
    let estimate = 50 + 5 * team.line + 3 * held.saturating_sub(from_vertices);
    [80, 96, 128, 168, 256].into_iter().min_by_key(|cap: &usize| cap.abs_diff(estimate)).unwrap_or(256)
}
