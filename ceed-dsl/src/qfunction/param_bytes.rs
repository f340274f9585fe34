//! The bytes of a kernel's `Params`.

use crate::Precision;

/// A C++ object that is being written, with its reals in one precision.
pub struct ParamBytes {
    bytes: Vec<u8>,
    /// Where the member that is being written starts.
    at: usize,
    precision: Precision,
}

impl ParamBytes {
    /// What `write` makes of `len` zeros.
    pub(crate) fn of(len: usize, precision: Precision, write: &dyn Fn(&mut Self)) -> Vec<u8> {
        let mut object = Self { bytes: vec![0; len], at: 0, precision };
        write(&mut object);
        object.bytes
    }

    pub(crate) fn precision(&self) -> Precision {
        self.precision
    }

    pub(crate) fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.at..][..bytes.len()].copy_from_slice(bytes);
    }

    pub(crate) fn put_real(&mut self, real: f64) {
        match self.precision {
            Precision::F32 => self.put(&(real as f32).to_le_bytes()),
            Precision::F64 => self.put(&real.to_le_bytes()),
        }
    }

    /// Writes a member that starts `offset` bytes into the present one.
    pub(crate) fn member(&mut self, offset: usize, write: &dyn Fn(&mut Self)) {
        self.at += offset;
        write(self);
        self.at -= offset;
    }
}
