//! Loads hypre, and checks that it was built for the types and the MPI that it is called with.

use std::ffi::{OsString, c_int, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use mpi::ffi::{self, MPI_Comm};

use crate::{RanksError, Result};

/// Names the shared library, if it is not `libHYPRE` on the loader's path.
const FILE_VARIABLE: &str = "CEED_DSL_HYPRE";
/// 2.26.0, as hypre counts.
const OLDEST_VERSION: c_int = 22600;
pub(super) const PARCSR: c_int = 5555;

/// A matrix, a vector or a solver.
pub(super) type Handle = *mut c_void;
pub(super) type Destroy = unsafe extern "C" fn(Handle) -> c_int;
/// Takes a solver, its matrix, a right-hand side and a solution.
pub(super) type Solve = unsafe extern "C" fn(Handle, Handle, Handle, Handle) -> c_int;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// hypre's functions, without the prefix `HYPRE_`. Each returns a flag of all errors since it was cleared.
        #[allow(non_snake_case, reason = "they are hypre's names")]
        pub(super) struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
            /// `hypre_CAlloc`, for an array that hypre will free.
            pub allocate: unsafe extern "C" fn(usize, usize, c_int) -> *mut c_void,
        }

        impl Library {
            /// # Safety
            /// `file` must be hypre, and stay loaded.
            unsafe fn of(file: &libloading::Library) -> Result<Self, String> {
                // SAFETY: the types are those of hypre's headers.
                unsafe {
                    Ok(Self {
                        $($name: find(file, concat!("HYPRE_", stringify!($name)))?,)*
                        allocate: find(file, "hypre_CAlloc")?,
                    })
                }
            }
        }
    };
}

functions! {
    VersionNumber(*mut c_int, *mut c_int, *mut c_int, *mut c_int);
    GetError();
    ClearAllErrors();

    IJMatrixCreate(MPI_Comm, c_int, c_int, c_int, c_int, *mut Handle);
    IJMatrixDestroy(Handle);
    IJMatrixSetObjectType(Handle, c_int);
    IJMatrixSetDiagOffdSizes(Handle, *const c_int, *const c_int);
    IJMatrixInitialize(Handle);
    IJMatrixSetValues(Handle, c_int, *mut c_int, *const c_int, *const c_int, *const f64);
    IJMatrixAssemble(Handle);
    IJMatrixGetObject(Handle, *mut Handle);
    ParCSRMatrixMatvec(f64, Handle, Handle, f64, Handle);
    ParCSRMatrixMatvecT(f64, Handle, Handle, f64, Handle);

    IJVectorCreate(MPI_Comm, c_int, c_int, *mut Handle);
    IJVectorDestroy(Handle);
    IJVectorSetObjectType(Handle, c_int);
    IJVectorInitialize(Handle);
    IJVectorAssemble(Handle);
    IJVectorGetObject(Handle, *mut Handle);
    IJVectorGetLocalRange(Handle, *mut c_int, *mut c_int);
    IJVectorSetValues(Handle, c_int, *const c_int, *const f64);
    IJVectorGetValues(Handle, c_int, *const c_int, *mut f64);
    ParVectorSetConstantValues(Handle, f64);
    ParVectorInnerProd(Handle, Handle, *mut f64);

    BoomerAMGCreate(*mut Handle);
    BoomerAMGDestroy(Handle);
    BoomerAMGSetup(Handle, Handle, Handle, Handle);
    BoomerAMGSolve(Handle, Handle, Handle, Handle);
    BoomerAMGSetMaxIter(Handle, c_int);
    BoomerAMGSetTol(Handle, f64);
    BoomerAMGSetCoarsenType(Handle, c_int);
    BoomerAMGSetStrongThreshold(Handle, f64);
    BoomerAMGSetMaxCoarseSize(Handle, c_int);
    BoomerAMGSetInterpType(Handle, c_int);
    BoomerAMGSetPMaxElmts(Handle, c_int);
    BoomerAMGSetRelaxType(Handle, c_int);
    BoomerAMGSetCycleType(Handle, c_int);
    BoomerAMGSetNumFunctions(Handle, c_int);
    BoomerAMGSetDofFunc(Handle, *mut c_int);
    BoomerAMGSetNodal(Handle, c_int);
    BoomerAMGSetNodalDiag(Handle, c_int);
    BoomerAMGSetInterpVectors(Handle, c_int, *mut Handle);
    BoomerAMGSetInterpVecVariant(Handle, c_int);
    BoomerAMGSetInterpVecQMax(Handle, c_int);

    AMSCreate(*mut Handle);
    AMSDestroy(Handle);
    AMSSetup(Handle, Handle, Handle, Handle);
    AMSSolve(Handle, Handle, Handle, Handle);
    AMSSetMaxIter(Handle, c_int);
    AMSSetTol(Handle, f64);
    AMSSetPrintLevel(Handle, c_int);
    AMSSetDimension(Handle, c_int);
    AMSSetCycleType(Handle, c_int);
    AMSSetInterpolations(Handle, Handle, Handle, Handle, Handle);
    AMSSetBetaPoissonMatrix(Handle, Handle);
    AMSSetSmoothingOptions(Handle, c_int, c_int, f64, f64);
    AMSSetAlphaAMGOptions(Handle, c_int, c_int, c_int, f64, c_int, c_int);
}

/// The library, which is loaded and started at the first call. This thread must have the right to call MPI.
pub(super) fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();
    let loaded = LIBRARY.get_or_init(|| {
        let name = std::env::var_os(FILE_VARIABLE).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| libloading::library_filename("HYPRE"));
        load(&name).map_err(|cause| format!("{} {cause}; {FILE_VARIABLE} can name another file", name.display()))
    });
    loaded.as_ref().map_err(|cause| RanksError::Hypre { cause: cause.clone() }.into())
}

fn load(name: &OsString) -> Result<Library, String> {
    // SAFETY: the user has installed this file as hypre, and it is never unloaded.
    unsafe {
        let file = libloading::Library::new(name)
            .map_err(|error| format!("does not load ({})", std::error::Error::source(&error).unwrap_or(&error)))?;
        let file = Box::leak(Box::new(file));
        let library = Library::of(file)?;
        check_dependencies(file)?;
        library.check_version_and_integers()?;
        // Newer versions have renamed it. It does nothing if the application has started hypre itself.
        let start: unsafe extern "C" fn() -> c_int =
            find(file, "HYPRE_Initialize").or_else(|_| find(file, "HYPRE_Init"))?;
        start();
        library.check_vectors()?;
        Ok(library)
    }
}

/// # Safety
/// The symbol must have the type `T`.
unsafe fn find<T: Copy>(file: &libloading::Library, name: &str) -> Result<T, String> {
    // SAFETY: the caller's promise.
    unsafe { file.get::<T>(name) }.map(|symbol| *symbol).map_err(|_| format!("has no function {name}"))
}

fn check_dependencies(file: &libloading::Library) -> Result<(), String> {
    // SAFETY: this is the function's type, and it may be called at any time. It is found among the libraries that the file needs.
    let is_running = unsafe {
        let mut flag = 0;
        find::<unsafe extern "C" fn(*mut c_int) -> c_int>(file, "MPI_Initialized")
            .map_err(|_| "was built without MPI")?(&mut flag);
        flag != 0
    };
    // SAFETY: any symbol has an address.
    match (is_running, unsafe { find::<*const c_void>(file, "hypre_DeviceDataCreate") }) {
        (false, _) => Err("was built with another MPI than this program".into()),
        (_, Ok(_)) => Err("was built for a GPU, and only builds for the CPU can be used".into()),
        _ => Ok(()),
    }
}

/// hypre does not tell the sizes of its types. So these checks give it room for larger ones, and see how much it writes.
impl Library {
    fn check_version_and_integers(&self) -> Result<(), String> {
        let mut numbers = [Room([-1; 2]); 4];
        let [major, minor, patch, version] = numbers.each_mut().map(|room| room.0.as_mut_ptr());
        // SAFETY: each has room for an integer of either size.
        unsafe { (self.VersionNumber)(major, minor, patch, version) };
        match numbers[3].0 {
            [version, -1] if version >= OLDEST_VERSION => Ok(()),
            [_, -1] => {
                Err(format!("is version {}.{}, and 2.26 is the oldest that works", numbers[0].0[0], numbers[1].0[0]))
            }
            _ => Err("has 64-bit integers, and only builds with 32-bit integers can be used".into()),
        }
    }

    fn check_vectors(&self) -> Result<(), String> {
        let (mut vector, mut object, mut ends) = (Handle::default(), Handle::default(), [Room([-1; 2]); 2]);
        let [mut copy, mut square] = [Room([-1.0; 4]); 2];
        // SAFETY: MPI is running. Each pointer has room for the largest type that hypre can have been built with, and
        // a register holds a zero of any size.
        let has_small_indices = unsafe {
            let create: unsafe extern "C" fn(MPI_Comm, isize, isize, *mut Handle) -> c_int =
                std::mem::transmute(self.IJVectorCreate);
            create(ffi::RSMPI_COMM_SELF, 0, 0, &mut vector);
            (self.IJVectorGetLocalRange)(vector, ends[0].0.as_mut_ptr(), ends[1].0.as_mut_ptr());
            (self.IJVectorSetObjectType)(vector, PARCSR);
            (self.IJVectorInitialize)(vector);
            (self.IJVectorSetValues)(vector, 1, null(), Room([3.0, 0.0, 0.0, 0.0]).0.as_ptr());
            (self.IJVectorAssemble)(vector);
            (self.IJVectorGetValues)(vector, 1, null(), copy.0.as_mut_ptr());
            (self.IJVectorGetObject)(vector, &mut object);
            (self.ParVectorInnerProd)(object, object, square.0.as_mut_ptr());
            (self.IJVectorDestroy)(vector);
            ends[0].0 == [0, -1]
        };
        match (has_small_indices, [copy.0, square.0]) {
            (false, _) => Err("has 64-bit global indices, and only builds with 32-bit integers can be used".into()),
            (_, [[3.0, -1.0, ..], [9.0, -1.0, ..]]) => Ok(()),
            _ => Err("does not compute with real numbers in double precision".into()),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Room<T>(T);
