//! Makes hypre's matrices and vectors, and frees them.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null;

use mpi::ffi::MPI_Comm;

use super::library::{Destroy, Handle, Library, PARCSR, library};
use crate::backend::sparse::Csr;
use crate::{Ranks, RanksError, Result, memory};

/// Owns objects of hypre, and frees the newest first.
pub(super) struct Objects {
    ranks: Ranks,
    owned: Vec<(Handle, Destroy)>,
}

/// The right to call hypre. Whatever makes an object is collective.
pub(super) struct Session<'a> {
    pub hypre: &'static Library,
    communicator: MPI_Comm,
    owned: &'a mut Vec<(Handle, Destroy)>,
}

/// This rank's stretch of a vector of hypre's.
#[derive(Clone, Copy)]
pub(super) struct ParVector {
    interface: Handle,
    pub object: Handle,
    len: usize,
}

impl Objects {
    /// Fails on all ranks if any cannot load hypre. Collective.
    pub fn new(ranks: &Ranks) -> Result<Self> {
        let mut objects = Self { ranks: ranks.clone(), owned: Vec::new() };
        ranks.agree(objects.session(&mut |_| Ok(())))?;
        Ok(objects)
    }

    /// Runs `work`, which must make no call on the ranks, and fails if hypre has reported an error meanwhile.
    pub fn session(&mut self, work: &mut dyn FnMut(&mut Session<'_>) -> Result<()>) -> Result<()> {
        self.ranks.with_communicator(&mut |communicator| {
            let hypre = library()?;
            // SAFETY: these take no arguments, and only touch the flag.
            let flag = unsafe {
                (hypre.ClearAllErrors)();
                work(&mut Session { hypre, communicator, owned: &mut self.owned })?;
                (hypre.GetError)()
            };
            match flag {
                0 => Ok(()),
                _ => Err(RanksError::Hypre { cause: format!("it reported the error code {flag}") }.into()),
            }
        })
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // A solver frees a communicator of its own, so where MPI cannot be called, all of this is left to the system.
        _ = self.session(&mut |session| {
            while let Some((object, destroy)) = session.owned.pop() {
                // SAFETY: whatever refers to the object was made later, and is gone.
                unsafe { destroy(object) };
            }
            Ok(())
        });
    }
}

impl Session<'_> {
    /// The new object that `create` writes to its argument.
    pub fn own(&mut self, destroy: Destroy, create: &dyn Fn(*mut Handle) -> c_int) -> Result<Handle> {
        let mut object = Handle::default();
        create(&mut object);
        if object.is_null() {
            return Err(RanksError::Hypre { cause: "it could not make a matrix, a vector or a solver".into() }.into());
        }
        self.owned.push((object, destroy));
        Ok(object)
    }

    /// The matrix of which this rank has the `rows`, and takes the entries `columns` of a vector.
    pub fn matrix(&mut self, matrix: &Csr, rows: Range<usize>, columns: Range<usize>) -> Result<Handle> {
        assert!(matrix.num_rows() == rows.len() && c_int::try_from(matrix.num_cols.max(matrix.values.len())).is_ok());
        let [mut near, mut far, mut lens] = [(); 3].map(|()| Vec::new());
        [&mut near, &mut far, &mut lens].into_iter().try_for_each(|sizes| memory::reserve(sizes, rows.len()))?;
        for row in 0..rows.len() {
            let all = matrix.row(row).0;
            let count = all.iter().filter(|&&column| columns.contains(&(column as usize))).count();
            near.push(count as c_int);
            far.push((all.len() - count) as c_int);
            lens.push(all.len() as c_int);
        }
        let numbers = memory::collect(rows.clone().map(|row| row as c_int))?;
        let (hypre, communicator, [first, last], [left, right]) =
            (self.hypre, self.communicator, ends(rows), ends(columns));
        let mut object = Handle::default();
        // SAFETY: each array has an item for each row or for each entry, and the columns fit an `int`.
        unsafe {
            let create = |new| (hypre.IJMatrixCreate)(communicator, first, last, left, right, new);
            let (interface, len) = (self.own(hypre.IJMatrixDestroy, &create)?, lens.len() as c_int);
            (hypre.IJMatrixSetObjectType)(interface, PARCSR);
            (hypre.IJMatrixSetDiagOffdSizes)(interface, near.as_ptr(), far.as_ptr());
            (hypre.IJMatrixInitialize)(interface);
            let (columns, values) = (matrix.columns.as_ptr().cast(), matrix.values.as_ptr());
            (hypre.IJMatrixSetValues)(interface, len, lens.as_mut_ptr(), numbers.as_ptr(), columns, values);
            (hypre.IJMatrixAssemble)(interface);
            (hypre.IJMatrixGetObject)(interface, &mut object);
        }
        Ok(object)
    }

    /// A vector of zeros, of which this rank has these `entries`.
    pub fn vector(&mut self, entries: Range<usize>) -> Result<ParVector> {
        let (hypre, communicator, len, [first, last]) = (self.hypre, self.communicator, entries.len(), ends(entries));
        let mut object = Handle::default();
        // SAFETY: they are hypre's steps to make a vector.
        unsafe {
            let interface =
                self.own(hypre.IJVectorDestroy, &|new| (hypre.IJVectorCreate)(communicator, first, last, new))?;
            (hypre.IJVectorSetObjectType)(interface, PARCSR);
            (hypre.IJVectorInitialize)(interface);
            (hypre.IJVectorAssemble)(interface);
            (hypre.IJVectorGetObject)(interface, &mut object);
            Ok(ParVector { interface, object, len })
        }
    }

    /// # Safety
    /// The vector must belong to the objects of this session.
    pub unsafe fn write(&self, vector: ParVector, values: &[f64]) {
        // SAFETY: the caller's promise. With no indices, hypre takes this rank's entries in order.
        unsafe {
            (self.hypre.IJVectorSetValues)(vector.interface, vector.len as c_int, null(), values[..vector.len].as_ptr())
        };
    }

    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn read(&self, vector: ParVector, values: &mut [f64]) {
        let values = values[..vector.len].as_mut_ptr();
        // SAFETY: as there.
        unsafe { (self.hypre.IJVectorGetValues)(vector.interface, vector.len as c_int, null(), values) };
    }
}

/// The first and the last.
fn ends(range: Range<usize>) -> [c_int; 2] {
    [range.start as c_int, range.end as c_int - 1]
}
