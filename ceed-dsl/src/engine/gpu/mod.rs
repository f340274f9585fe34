//! The GPU engine: configures a kernel for a form, writes and compiles it, and launches it once for each run.

mod arguments;
mod block_size;
mod config;
mod facet_memory;
mod factor_lists;
mod layers;
mod lines;
mod method;
mod offsets;
mod registers;
mod scatter;
mod shared_memory;
mod source;
mod threads;
mod tiling;
mod tuning;
mod units;
mod upload;

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use arguments::{LaunchArgs, RestrictionArgs};
use arrayvec::ArrayVec;
use ceed_dsl_codegen::kernel::Names;
use ceed_dsl_codegen::signature::Role;
use config::KernelConfig;
pub(crate) use config::Tuning;
use method::Method;
use scatter::{Pairs, Sums};
pub(crate) use tuning::TUNING_ROUNDS;
use upload::Uploads;

use super::recipe::{Recipe, Run};
use crate::backend::gpu::{Gpu, Kernel, Launch, Limits, MatrixUnits, argument, lock};
use crate::form::MAX_FIELDS;
use crate::{Precision, Result};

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
    /// Whether the card's matrix units multiply by the bases' tables.
    pub uses_matrix_units: bool,
}

pub(crate) struct Plan {
    gpu: Gpu,
    precision: Precision,
    config: KernelConfig,
    source: String,
    kernel: Arc<Kernel>,
    num_items: usize,
    launch_args: LaunchArgs,
    restrictions: Vec<(u64, RestrictionArgs)>,
    tables: Vec<u64>,
    /// The calls of one run share its memory, so those of another thread must not come between them.
    sums: Mutex<Sums>,
    _uploads: Uploads,
}

/// A kernel that spills more than this was given too few registers for its qfunction.
const TOLERABLE_SPILL_BYTES: usize = 256;

impl Plan {
    pub fn new(gpu: &Gpu, recipe: Recipe, tuning: Option<Tuning>) -> Result<Self> {
        let (pairs, form_of_pairs) = Pairs::if_needed(gpu, recipe)?.unzip();
        let recipe = form_of_pairs.as_ref().map_or(recipe, |form| Recipe { form, kernel: None, ..recipe });
        let (form, names) = (recipe.form, Names::new(&recipe.form.signature()));
        let (mut config, mut source, mut kernel) = compile(gpu, gpu.limits(), recipe, &names, tuning)?;
        if !config.threads.tiling().map_or(Ok(true), |tiling| units::pass_trial(gpu, tiling.units))? {
            log::warn!(
                "the matrix units of {gpu} gave a wrong product in a trial and are not used: please report this card"
            );
            let limits = Limits { matrix_units: MatrixUnits::Plain, ..gpu.limits() };
            (config, source, kernel) = compile(gpu, limits, recipe, &names, tuning)?;
        }

        let precision = recipe.device.precision();
        let mut uploads = Uploads::new(gpu, precision);
        let mut restrictions = Vec::new();
        for &(_, field) in &names.restrictions {
            if let Some(restriction) = &form.fields[field].restriction {
                let (offsets, mut args) = uploads.restriction(restriction, config.offsets[field])?;
                pairs.iter().for_each(|pairs| pairs.place(field, &mut args));
                restrictions.push((offsets, args));
            }
        }
        let with_basis =
            form.fields().filter_map(|(id, field)| Some((field, field.tabulation()?, config.fields[id].method)));
        let tables = with_basis.map(|(field, tabulation, method)| match config.threads.tiling() {
            Some(tiling) if method == Method::Tiled => {
                uploads.reals(&units::table(tabulation, tiling.units, field.role.is_written()))
            }
            _ => uploads.tables(tabulation, method, config.threads),
        });
        Ok(Self {
            gpu: gpu.clone(),
            precision,
            kernel,
            source,
            num_items: form.num_elem * form.num_columns(),
            restrictions,
            tables: tables.collect::<Result<_>>()?,
            launch_args: uploads.launch_args(form)?,
            sums: Mutex::new(Sums::new(gpu, recipe, config.scatter, config.blocks(), pairs)?),
            config,
            _uploads: uploads,
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn describe(&self) -> Result<KernelDescription> {
        let (usage, launch) = (self.kernel.usage()?, self.launch(self.num_items));
        Ok(KernelDescription {
            threads_per_element: self.config.threads.count,
            elements_per_block: self.config.elems_per_block,
            blocks: launch.blocks,
            registers: usage.registers,
            spilled_bytes: usage.local_bytes,
            shared_bytes: launch.shared_bytes,
            zeroes_output: lock(&self.sums).are_zeroed_in_launch(),
            uses_matrix_units: self.config.threads.tiling().is_some_and(|tiling| tiling.units != MatrixUnits::Plain),
        })
    }

    pub fn label(&self) -> String {
        self.config.label()
    }

    pub fn alternatives(&self, recipe: Recipe, round: usize) -> Vec<(String, Tuning)> {
        tuning::alternatives(recipe, self.gpu.limits(), &self.config, round)
    }

    pub fn remember(&self, recipe: Recipe) -> Result<()> {
        let names = Names::new(&recipe.form.signature());
        let (_, untuned) = generate(recipe, &names, self.gpu.limits(), Tuning::default())?;
        self.gpu.remember_tuning(&untuned, &self.config.tuning.to_bytes());
        Ok(())
    }

    fn launch(&self, num_items: usize) -> Launch {
        let KernelConfig { threads, elems_per_block, shared_per_elem, .. } = self.config;
        Launch {
            blocks: num_items.div_ceil(elems_per_block),
            threads: threads.in_block(elems_per_block),
            shared_bytes: shared_per_elem * elems_per_block * self.precision.bytes(),
        }
    }

    /// # Safety
    /// As for [`super::Plan::run`], and the run's elements must be among the form's.
    pub unsafe fn run(&self, run: Run) -> Result<()> {
        let (form, elements, input) = (run.form, run.elements(), run.shared_vector(Role::Input));
        let mut sums = lock(&self.sums);
        // SAFETY: the caller's promise.
        let target = unsafe { sums.begin(&self.gpu, run, self.precision)? };

        let mut launch = self.launch(elements.len() * form.num_columns());
        launch.blocks += target.zeroing_blocks;
        let (first_elem, end_elem) = (elements.start as u64, elements.end as u64);
        let (zeroing, overwrites) = (target.zeroing, target.is_overwritten.into());
        let launch_args = LaunchArgs { first_elem, end_elem, overwrites, zeroing, ..self.launch_args };
        // The kernel counts the element matrices from the form's first.
        let skipped = usize::from(form.assembles_matrices()) * elements.start * form.num_columns();
        let output =
            target.address.wrapping_sub((skipped * form.unknowns_of(Role::Output) * self.precision.bytes()) as u64);
        let mut args = ArrayVec::<*mut c_void, { 4 + 4 * MAX_FIELDS }>::new();
        args.push(argument(&launch_args));
        args.push(run.pointwise.params(self.precision).as_ptr().cast_mut().cast());
        args.extend([argument(&input), argument(&output)]);
        let own = form.fields.iter().zip(run.vectors).filter(|(field, _)| !field.is_active());
        args.extend(own.map(|(_, vector)| argument(vector)));
        for (offsets, strides) in &self.restrictions {
            args.extend([argument(offsets), argument(strides)]);
        }
        args.extend(self.tables.iter().map(argument));
        // SAFETY: these are the parameters that `emit_stages` declares, in its order. The plan keeps
        // its uploads alive, and the caller answers for the vectors.
        unsafe {
            self.gpu.launch(&self.kernel, launch, &mut args)?;
            sums.finish(&self.gpu, run, target)
        }
    }
}

/// The kernel of `tuning`; or else of the one that was remembered; or else the default.
fn compile(
    gpu: &Gpu,
    limits: Limits,
    recipe: Recipe,
    names: &Names,
    tuning: Option<Tuning>,
) -> Result<(KernelConfig, String, Arc<Kernel>)> {
    let (mut config, mut source) = generate(recipe, names, limits, tuning.unwrap_or_default())?;
    // A deterministic result must not depend on what happened to be tuned.
    if tuning.is_none()
        && !recipe.device.is_deterministic()
        && let Some(tuned) = gpu.tuning(&source).and_then(|bytes| Tuning::from_bytes(&bytes))
    {
        log::debug!("`{}` was tuned: {tuned:?}", names.entry);
        return compile(gpu, limits, recipe, names, Some(tuned));
    }
    let mut kernel = gpu.compile(&source, &names.entry)?;
    if let Some(roomier) = config.with_more_registers()
        && tuning.is_none()
        && config.has_tight_registers()
        && kernel.usage()?.local_bytes > 0
    {
        (config, source, kernel) = compile(gpu, limits, recipe, names, Some(roomier))?;
    }
    match config.with_more_registers() {
        Some(roomier) if tuning.is_none() && kernel.usage()?.local_bytes > TOLERABLE_SPILL_BYTES => {
            compile(gpu, limits, recipe, names, Some(roomier))
        }
        _ => Ok((config, source, kernel)),
    }
}

fn generate(recipe: Recipe, names: &Names, limits: Limits, tuning: Tuning) -> Result<(KernelConfig, String)> {
    let config = KernelConfig::new(recipe, names, limits, tuning)?;
    let source = source::complete(recipe, names, &config);
    Ok((config, source))
}

/// The text that a CDNA card would compile.
pub(super) fn source_for_amd(recipe: Recipe) -> Result<String> {
    let names = Names::new(&recipe.form.signature());
    Ok(generate(recipe, &names, Limits::typical("gfx942"), Tuning::default())?.1)
}

/// The label and the text of the default kernel of an architecture, and then of each that tuning would try.
pub(crate) fn sources_for(recipe: Recipe, architecture: &str) -> Result<Vec<(String, String)>> {
    let (names, limits) = (Names::new(&recipe.form.signature()), Limits::typical(architecture));
    let (default, source) = generate(recipe, &names, limits, Tuning::default())?;
    let mut sources = vec![(default.label(), source)];
    for (label, tuning) in (0..TUNING_ROUNDS).flat_map(|round| tuning::alternatives(recipe, limits, &default, round)) {
        sources.push((label, generate(recipe, &names, limits, tuning)?.1));
    }
    Ok(sources)
}
