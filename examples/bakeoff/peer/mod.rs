//! The same cases in an installed libCEED, with the qfunctions of its gallery where it has them.

mod api;
mod qfunctions;

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, bail, ensure};
use api::{Api, COPY_VALUES, MEM_HOST, Owned};
use ceed_dsl::{Device, DeviceKind};

use crate::case::Case;
use ceed_dsl_examples::{Work, median_seconds};

/// All but the reference and debugging ones. The first four are not in every build.
const CPU_BACKENDS: [&str; 6] = [
    "/cpu/self/xsmm/blocked",
    "/cpu/self/xsmm/serial",
    "/cpu/self/avx/blocked",
    "/cpu/self/avx/serial",
    "/cpu/self/opt/blocked",
    "/cpu/self/opt/serial",
];

macro_rules! call {
    ($backend:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: each handle is live and of the parameter's type, and each array has the length
        // that is passed with it.
        unsafe { $backend.api.check($backend.ceed.0, ($backend.api.$name)($($argument),*)) }
    };
}

/// Calls a constructor, whose last parameter receives the object.
macro_rules! create {
    ($backend:expr, $name:ident($($argument:expr),*), $destroy:ident) => {{
        let mut handle = null_mut();
        call!($backend, $name($backend.ceed.0, $($argument,)* &mut handle))
            .map(|()| Owned(handle, $backend.api.$destroy))
    }};
}

// It comes after the macros that it uses.
mod operators;

/// libCEED on one device.
pub struct Peer {
    backends: Vec<Backend>,
    device: Device,
}

impl Peer {
    /// Makes libCEED return its errors, where it would abort.
    ///
    /// # Safety
    /// No other thread may be running.
    pub unsafe fn prepare_environment() {
        // SAFETY: the caller's promise.
        unsafe { std::env::set_var("CEED_ERROR_HANDLER", "store") };
    }

    pub fn open(path: &Path, device: &Device) -> Result<Self> {
        // SAFETY: the user says that this is libCEED, and a file without its symbols is refused.
        let api = unsafe { Api::load(path)? };
        let backends = match (device.kind(), device.ordinal()) {
            (DeviceKind::Cpu, _) => {
                let opened = CPU_BACKENDS.map(|name| Backend::open(api, name, ""));
                opened.into_iter().flatten().collect()
            }
            (kind, ordinal) => {
                let options = format!(":device_id={}", ordinal.unwrap_or(0));
                vec![Backend::open(api, &format!("/gpu/{kind}/gen"), &options)?]
            }
        };
        ensure!(!backends.is_empty(), "{} has no optimised CPU backend", path.display());
        Ok(Self { backends, device: device.clone() })
    }

    /// The case's operator on the backend that applies it fastest, after its first apply.
    pub fn fastest(&self, case: &Case) -> Result<PeerOperator<'_>> {
        let mut best = None;
        for backend in self.contenders(case)? {
            let operator = backend.build(case)?;
            let seconds = median_seconds(&self.device, 3, &mut [&mut || operator.apply()])?[0];
            if self.device.kind() != DeviceKind::Cpu && operator.has_fallen_back()? {
                bail!("{} could not run its fused kernel, and took another backend", backend.name);
            }
            if best.as_ref().is_none_or(|&(least, _)| seconds < least) {
                best = Some((seconds, operator));
            }
        }
        Ok(best.expect("`open` found a backend").1)
    }

    /// The backends that are nearly the fastest on a smaller mesh. Building all of them on a large one takes minutes.
    fn contenders(&self, case: &Case) -> Result<Vec<&Backend>> {
        const POINTS: usize = 400_000;
        const MARGIN: f64 = 1.12;
        let shrinking = case.num_elem * case.num_points() / POINTS;
        if self.backends.len() == 1 || shrinking < 2 {
            return Ok(self.backends.iter().collect());
        }
        let small = Case::new(case.problem, case.degree, case.dofs() / shrinking)?;
        let operators = self.backends.iter().map(|backend| backend.build(&small)).collect::<Result<Vec<_>>>()?;
        let mut applies: Vec<_> = operators.iter().map(|operator| || operator.apply()).collect();
        let mut works: Vec<_> = applies.iter_mut().map(|apply| apply as Work<'_>).collect();
        let seconds = median_seconds(&self.device, 3, &mut works)?;
        let limit = MARGIN * seconds.iter().copied().fold(f64::INFINITY, f64::min);
        Ok(self.backends.iter().zip(seconds).filter(|&(_, own)| own <= limit).map(|(backend, _)| backend).collect())
    }
}

struct Backend {
    api: &'static Api,
    ceed: Owned,
    name: String,
}

impl Backend {
    fn open(api: &'static Api, name: &str, options: &str) -> Result<Self> {
        let (resource, mut ceed) = (CString::new(format!("{name}{options}"))?, null_mut());
        // SAFETY: the call leaves null or a `Ceed`. One that failed to start is only half made, and
        // is not destroyed.
        unsafe {
            let status = (api.CeedInit)(resource.as_ptr(), &mut ceed);
            api.check(ceed, status)?;
        }
        let backend = Self { api, ceed: Owned(ceed, api.CeedDestroy), name: name.into() };

        let mut chosen = null();
        call!(backend, CeedGetResource(ceed, &mut chosen))?;
        // SAFETY: it is a C string inside the `Ceed`.
        let chosen = unsafe { CStr::from_ptr(chosen) }.to_string_lossy();
        ensure!(chosen.split(':').next() == Some(name), "libCEED took {chosen} for {name}");
        Ok(backend)
    }

    fn vector(&self, len: usize) -> Result<Owned> {
        create!(self, CeedVectorCreate(len as isize), CeedVectorDestroy)
    }

    fn upload(&self, values: &[f64]) -> Result<Owned> {
        let vector = self.vector(values.len())?;
        call!(self, CeedVectorSetArray(vector.0, MEM_HOST, COPY_VALUES, values.as_ptr()))?;
        Ok(vector)
    }

    fn apply(&self, operator: &Owned, input: &Owned, output: &Owned) -> Result<()> {
        let now = self.api.CEED_REQUEST_IMMEDIATE;
        call!(self, CeedOperatorApply(operator.0, input.0, output.0, now))
    }
}

/// An operator with its input and output, which stay on the device between applies.
pub struct PeerOperator<'a> {
    backend: &'a Backend,
    operator: Owned,
    input: Owned,
    output: Owned,
    len: usize,
    _qfunctions: Option<qfunctions::QFunctions>,
}

impl PeerOperator<'_> {
    pub fn backend(&self) -> &str {
        &self.backend.name
    }

    /// On a GPU this goes to the default stream, as our work does, so `Device::synchronize` waits
    /// for it.
    pub fn apply(&self) -> Result<()> {
        self.backend.apply(&self.operator, &self.input, &self.output)
    }

    pub fn output(&self) -> Result<Vec<f64>> {
        let mut array = null();
        call!(self.backend, CeedVectorGetArrayRead(self.output.0, MEM_HOST, &mut array))?;
        // SAFETY: the array has the vector's length until it is restored.
        let values = unsafe { std::slice::from_raw_parts(array, self.len) }.to_vec();
        call!(self.backend, CeedVectorRestoreArrayRead(self.output.0, &mut array))?;
        Ok(values)
    }

    /// Whether a `gen` backend gave up on its kernel, which libCEED has no call to ask.
    ///
    /// The backend's data starts with that flag. In releases that never fall back, it starts with
    /// the dimension, 3.
    fn has_fallen_back(&self) -> Result<bool> {
        let mut data = null();
        call!(self.backend, CeedOperatorGetData(self.operator.0, &mut data))?;
        // SAFETY: it is null or points to a live, initialised C struct.
        Ok(unsafe { data.as_ref() } == Some(&1))
    }
}
