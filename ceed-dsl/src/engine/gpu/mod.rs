//! The GPU engine: fixes a kernel's shapes, compiles it, and launches it once for each run.

mod kept;
mod layers;
mod ordered;
mod pairs;
mod pointwise;
mod scratch;
mod shape;
mod source;
mod team;
mod tuning;
mod upload;
mod zeroing;

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrayvec::ArrayVec;
use ceed_dsl_codegen::kernel::Names;
use ceed_dsl_codegen::signature::Role;
use kept::Kept;
use ordered::{Finish, Ordered};
use pairs::Pairs;
pub(crate) use shape::Choice;
use shape::{KernelShape, Sums};
pub(crate) use tuning::TUNING_ROUNDS;
use upload::{LaunchArgs, RestrictionArgs, Uploads};
use zeroing::Zeroing;

use super::Recipe;
use crate::Result;
use crate::backend::gpu::{Gpu, Kernel, Launch, Limits, Vendor, argument, lock};
use crate::form::{Form, MAX_FIELDS, Pointwise};

/// How an operator runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelDescription {
    /// The threads that share an element.
    pub threads_per_element: usize,
    /// The elements in a block.
    pub elements_per_block: usize,
    /// The blocks that have elements.
    pub blocks: usize,
    /// The registers of a thread, as the driver reports them.
    pub registers: usize,
    /// What a thread keeps in memory because its registers do not hold it.
    pub spilled_bytes: usize,
    /// The shared memory of a block.
    pub shared_bytes: usize,
    /// Whether the launch zeroes what it adds to, which saves two passes over a large output.
    pub zeroes_output: bool,
}

pub(crate) struct Plan {
    gpu: Gpu,
    shape: KernelShape,
    source: String,
    kernel: Arc<Kernel>,
    num_items: usize,
    launch_args: LaunchArgs,
    restrictions: Vec<(u64, RestrictionArgs)>,
    tables: Vec<u64>,
    zeroing: Option<Zeroing>,
    ordered: Option<Ordered>,
    /// Keeps together the calls of a run that uses the memory of either.
    turn: Mutex<()>,
    _uploads: Uploads,
}

/// A kernel that spills more than this was given too few registers for its qfunction.
const TOLERABLE_SPILL_BYTES: usize = 256;

impl Plan {
    pub fn new(gpu: &Gpu, recipe: Recipe, choice: Option<Choice>) -> Result<Self> {
        if !(recipe.device.is_deterministic() && Pairs::suit(recipe.form)) {
            return Self::of(gpu, recipe, choice, None);
        }
        let (pairs, form) = Pairs::new(gpu, recipe.form)?;
        Self::of(gpu, Recipe { form: &form, kernel: None, ..recipe }, choice, Some(pairs))
    }

    fn of(gpu: &Gpu, recipe: Recipe, choice: Option<Choice>, pairs: Option<Pairs>) -> Result<Self> {
        let (form, names) = (recipe.form, Names::new(&recipe.form.signature()));
        let (shape, source, kernel) = compile(gpu, recipe, &names, choice)?;
        let mut uploads = Uploads::new(gpu);
        let mut restrictions = Vec::new();
        for &(_, field) in &names.restrictions {
            if let Some(restriction) = &form.fields[field].restriction {
                let (offsets, mut args) = uploads.restriction(restriction)?;
                pairs.iter().for_each(|pairs| pairs.place(field, &mut args));
                restrictions.push((offsets, args));
            }
        }
        let output = form.with_role(Role::Output).find_map(|(_, field)| field.restriction.as_ref());
        let zeroing = match (shape.sums, pairs.as_ref().map(Pairs::to_zero), output) {
            (Sums::Zeroing, Some((output, extras)), _) => Zeroing::new(gpu, output, Some(extras), &shape)?,
            (Sums::Zeroing, None, Some(output)) => Zeroing::new(gpu, output, None, &shape)?,
            _ => None,
        };
        let with_basis = form.fields.iter().filter_map(|field| field.shapes.as_ref());
        Ok(Self {
            gpu: gpu.clone(),
            kernel,
            source,
            num_items: form.num_elem * form.num_columns(),
            launch_args: uploads.launch_args(form)?,
            restrictions,
            tables: with_basis.map(|shapes| uploads.tables(shapes, shape.team)).collect::<Result<_>>()?,
            zeroing,
            ordered: match shape.sums {
                Sums::Kept => Some(Ordered::Kept(Kept::new(gpu, form, &shape)?)),
                _ => pairs.map(Ordered::Pairs),
            },
            shape,
            turn: Mutex::default(),
            _uploads: uploads,
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn describe(&self) -> Result<KernelDescription> {
        let (usage, launch) = (self.kernel.usage()?, self.launch(self.num_items));
        Ok(KernelDescription {
            threads_per_element: self.shape.team.size,
            elements_per_block: self.shape.elems_per_block,
            blocks: launch.blocks,
            registers: usage.registers,
            spilled_bytes: usage.local_bytes,
            shared_bytes: launch.shared_bytes,
            zeroes_output: self.zeroing.is_some(),
        })
    }

    pub fn alternatives(&self, recipe: Recipe, round: usize) -> Vec<Choice> {
        tuning::alternatives(recipe, self.gpu.limits(), &self.shape, round)
    }

    pub fn remember(&self, recipe: Recipe) -> Result<()> {
        let names = Names::new(&recipe.form.signature());
        let (_, untuned) = generate(recipe, &names, self.gpu.limits(), Choice::default())?;
        self.gpu.remember_tuning(&untuned, &self.shape.choice.to_bytes());
        Ok(())
    }

    pub fn can_overwrite(&self) -> bool {
        self.ordered.as_ref().map_or(self.zeroing.is_some(), Ordered::can_overwrite)
    }

    fn launch(&self, num_items: usize) -> Launch {
        let shape = &self.shape;
        Launch {
            blocks: num_items.div_ceil(shape.elems_per_block),
            threads: shape.block_threads(),
            shared_bytes: shape.shared_per_elem * shape.elems_per_block * size_of::<f64>(),
        }
    }

    /// # Safety
    /// As for [`super::Plan::run`], and `elements` must be among the form's.
    pub unsafe fn run(
        &self,
        form: &Form,
        pointwise: &Pointwise,
        vectors: &[u64],
        elements: Range<usize>,
        overwrites: bool,
    ) -> Result<()> {
        let side = |role| form.with_role(role).next().map_or(0, |(index, _)| vectors[index]);
        let (input, output) = (side(Role::Input), side(Role::Output));
        let mut launch = self.launch(elements.len() * form.num_columns());
        let mut launch_args = self.launch_args;
        (launch_args.first_elem, launch_args.end_elem) = (elements.start as u64, elements.end as u64);

        let _turn = lock(&self.turn);
        assert!(self.ordered.is_none() || elements.len() == form.num_elem);
        let written =
            self.ordered.as_ref().map_or(output, |sums| sums.written(&self.gpu, overwrites.then_some(output)));
        let finish = Finish { adds: !overwrites, clears: self.zeroing.is_none() };
        match (&self.zeroing, &self.ordered) {
            (Some(zeroing), ordered) if overwrites || ordered.is_some() => {
                (launch_args.zeroing, launch.blocks) = (zeroing.start(&self.gpu, written)?, zeroing.blocks);
            }
            // SAFETY: the caller overwrites only if the plan can.
            (_, Some(ordered)) => unsafe { ordered.zero(&self.gpu, written)? },
            _ => {}
        }
        let mut args = ArrayVec::<*mut c_void, { 4 + 4 * MAX_FIELDS }>::new();
        args.push(argument(&launch_args));
        args.push(pointwise.params().as_ptr().cast_mut().cast());
        args.extend([argument(&input), argument(&written)]);
        let own = form.fields.iter().zip(vectors).filter(|(field, _)| !field.is_active());
        args.extend(own.map(|(_, vector)| argument(vector)));
        for (offsets, strides) in &self.restrictions {
            args.extend([argument(offsets), argument(strides)]);
        }
        args.extend(self.tables.iter().map(argument));
        // SAFETY: these are the parameters that `emit_stages` declares, in its order. The plan keeps
        // its uploads alive, and the caller answers for the vectors.
        unsafe {
            self.gpu.launch(&self.kernel, launch, &mut args)?;
            self.ordered.as_ref().map_or(Ok(()), |sums| sums.finish(&self.gpu, written, output, finish))
        }
    }
}

/// The kernel of `choice`; or else the one that tuning found; or else the default.
fn compile(
    gpu: &Gpu,
    recipe: Recipe,
    names: &Names,
    choice: Option<Choice>,
) -> Result<(KernelShape, String, Arc<Kernel>)> {
    let (shape, source) = generate(recipe, names, gpu.limits(), choice.unwrap_or_default())?;
    // A deterministic result must not depend on what happened to be tuned.
    if choice.is_none()
        && !recipe.device.is_deterministic()
        && let Some(tuned) = gpu.tuning(&source).and_then(|bytes| Choice::from_bytes(&bytes))
    {
        log::debug!("`{}` was tuned: {tuned:?}", names.entry);
        return compile(gpu, recipe, names, Some(tuned));
    }
    let kernel = gpu.compile(&source, &names.entry)?;
    match shape.with_more_registers() {
        Some(roomier) if choice.is_none() && kernel.usage()?.local_bytes > TOLERABLE_SPILL_BYTES => {
            compile(gpu, recipe, names, Some(roomier))
        }
        _ => Ok((shape, source, kernel)),
    }
}

fn generate(recipe: Recipe, names: &Names, limits: Limits, choice: Choice) -> Result<(KernelShape, String)> {
    let shape = KernelShape::new(recipe, names, limits, choice)?;
    let source = source::complete(recipe.form, recipe.pointwise, names, &shape, recipe.kernel);
    Ok((shape, source))
}

/// The text that a CDNA card would compile.
pub(super) fn source_for_amd(recipe: Recipe) -> Result<String> {
    let limits = Limits {
        vendor: Vendor::Amd,
        warp_size: 64,
        max_threads: 1024,
        max_shared_bytes: 1 << 16,
        shared_bytes_per_multiprocessor: 1 << 16,
        multiprocessors: 1,
        cache_bytes: 0,
    };
    let names = Names::new(&recipe.form.signature());
    Ok(generate(recipe, &names, limits, Choice::default())?.1)
}
