//! The header of an array in NumPy's `.npy` format.

use std::io::{self, Read};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_LEN: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Real,
    Count,
    /// Of this many bytes.
    Text(u64),
}

#[derive(Clone, PartialEq)]
pub(super) struct Header {
    pub element: Type,
    pub shape: Vec<u64>,
}

impl Header {
    pub fn new(element: Type, shape: &[u64]) -> Self {
        Self { element, shape: shape.to_vec() }
    }

    /// The bytes that follow the header, if those can be counted.
    pub fn data_len(&self) -> Option<u64> {
        let size = if let Type::Text(len) = self.element { len } else { 8 };
        self.shape.iter().try_fold(size, |len, &extent| len.checked_mul(extent))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let element = match self.element {
            Type::Real => "<f8".into(),
            Type::Count => "<u8".into(),
            Type::Text(len) => format!("|S{len}"),
        };
        let shape: String = self.shape.iter().map(|extent| format!("{extent},")).collect();
        let text = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape}), }}");
        // The data start at a multiple of 64 bytes, of which the first 10 come before the text.
        let width = (text.len() + 11).next_multiple_of(64) - 11;
        [MAGIC, &[1, 0], &(width as u16 + 1).to_le_bytes(), format!("{text:width$}\n").as_bytes()].concat()
    }

    /// The header and its length in bytes. None if it is not that of an array that a checkpoint may have.
    pub fn read(file: &mut dyn Read) -> io::Result<Option<(Self, u64)>> {
        let (mut start, mut len) = ([0; 8], [0; 4]);
        file.read_exact(&mut start)?;
        let width = match start.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            _ => return Ok(None),
        };
        file.read_exact(&mut len[..width])?;
        let len = u32::from_le_bytes(len) as usize;
        if len > MAX_LEN {
            return Ok(None);
        }
        let mut text = vec![0; len];
        file.read_exact(&mut text)?;
        Ok(str::from_utf8(&text).ok().and_then(Self::parse).map(|header| (header, (8 + width + len) as u64)))
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.replace(' ', "");
        let between = |start: &str, end: char| Some(text.split_once(start)?.1.split_once(end)?.0);
        let element = match between("'descr':'", '\'')? {
            "<f8" => Type::Real,
            "<u8" => Type::Count,
            other => Type::Text(other.strip_prefix("|S")?.parse().ok()?),
        };
        let shape = between("'shape':(", ')')?.split_terminator(',').map(|extent| extent.parse().ok());
        text.contains("'fortran_order':False").then_some(Self { element, shape: shape.collect::<Option<_>>()? })
    }
}
