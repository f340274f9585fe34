//! The GPU engine: fixes a kernel's shapes, compiles it, and launches it once for each run.

mod pointwise;
mod scratch;
mod shape;
mod source;
mod upload;

use std::ffi::c_void;
use std::sync::Arc;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::kernel::Names;
use ceed_dsl_codegen::signature::Role;
use shape::KernelShape;
use upload::{LaunchArgs, RestrictionArgs, Uploads};

use crate::Result;
use crate::backend::gpu::{Gpu, Kernel, Launch, Limits, Vendor, argument};
use crate::form::{Form, MAX_FIELDS, Pointwise};

pub(crate) struct Plan {
    gpu: Gpu,
    source: String,
    kernel: Arc<Kernel>,
    launch: Launch,
    launch_args: LaunchArgs,
    /// The first input field and the first output field.
    sides: [Option<usize>; 2],
    /// The fields that have a vector of their own.
    own_vectors: Vec<usize>,
    restrictions: Vec<(u64, RestrictionArgs)>,
    tables: Vec<u64>,
    _uploads: Uploads,
}

impl Plan {
    pub fn new(
        gpu: &Gpu,
        form: &Form,
        pointwise: &Pointwise,
        kernel: Option<&str>,
    ) -> Result<Self> {
        let names = Names::new(&form.signature());
        let shape = KernelShape::new(form, pointwise, &names, gpu.limits())?;
        let source = source::complete(form, pointwise, &names, &shape, kernel);
        let kernel = gpu.compile(&source, &names.entry)?;
        let mut uploads = Uploads::new(gpu);
        let restrictions = names
            .restrictions
            .iter()
            .filter_map(|&(_, field)| form.fields[field].restriction.as_ref());
        let with_basis = form.fields.iter().filter_map(|field| field.shapes.as_ref());
        let has_own_vector =
            |&field: &usize| !matches!(form.fields[field].role, Role::Input | Role::Output);
        Ok(Self {
            gpu: gpu.clone(),
            source,
            kernel,
            launch: Launch {
                blocks: (form.num_elem * form.num_columns()).div_ceil(shape.elems_per_block),
                threads: shape.threads.per_elem * shape.elems_per_block,
                shared_bytes: shape.shared_per_elem * shape.elems_per_block * size_of::<f64>(),
            },
            launch_args: uploads.launch_args(form)?,
            sides: [Role::Input, Role::Output]
                .map(|role| form.with_role(role).next().map(|(index, _)| index)),
            own_vectors: (0..form.fields.len()).filter(has_own_vector).collect(),
            restrictions: restrictions
                .map(|restriction| uploads.restriction(restriction))
                .collect::<Result<_>>()?,
            tables: with_basis
                .map(|shapes| uploads.tables(shapes, shape.threads))
                .collect::<Result<_>>()?,
            _uploads: uploads,
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// # Safety
    /// As for [`super::Plan::run`].
    pub unsafe fn run(&self, pointwise: &Pointwise, vectors: &[u64]) -> Result<()> {
        let mut args = ArrayVec::<*mut c_void, { 4 + 4 * MAX_FIELDS }>::new();
        args.push(argument(&self.launch_args));
        args.push(pointwise.params().as_ptr().cast_mut().cast());
        args.extend(
            self.sides
                .map(|field| argument(field.map_or(&0, |field| &vectors[field]))),
        );
        args.extend(
            self.own_vectors
                .iter()
                .map(|&field| argument(&vectors[field])),
        );
        for (offsets, strides) in &self.restrictions {
            args.extend([argument(offsets), argument(strides)]);
        }
        args.extend(self.tables.iter().map(argument));
        // SAFETY: these are the parameters that `emit_stages` declares, in its order. The plan keeps
        // its uploads alive, and the caller answers for the vectors.
        unsafe { self.gpu.launch(&self.kernel, self.launch, &mut args) }
    }
}

/// The text that a CDNA card would compile.
pub(super) fn source_for_amd(
    form: &Form,
    pointwise: &Pointwise,
    kernel: Option<&str>,
) -> Result<String> {
    let limits = Limits {
        vendor: Vendor::Amd,
        warp_size: 64,
        max_threads: 1024,
        max_shared_bytes: 1 << 16,
        shared_bytes_per_multiprocessor: 1 << 16,
        multiprocessors: 1,
    };
    let names = Names::new(&form.signature());
    let shape = KernelShape::new(form, pointwise, &names, limits)?;
    Ok(source::complete(form, pointwise, &names, &shape, kernel))
}
