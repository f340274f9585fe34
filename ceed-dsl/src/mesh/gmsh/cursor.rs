//! Reads the numbers and markers of a file, and says where it went wrong.

use std::str::FromStr;

use crate::error::{Error, FilePlace, MeshError, Result};

/// How a binary file stores its numbers.
#[derive(Clone, Copy)]
pub(super) struct Binary {
    pub is_big_endian: bool,
    /// The bytes in a count, and in the tag of a node or an element.
    pub size_len: usize,
    pub tag_len: usize,
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    /// Where the last thing read began.
    mark: usize,
    pub section: String,
    pub binary: Option<Binary>,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, mark: 0, section: String::new(), binary: None }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    pub fn place(&self) -> FilePlace {
        match self.binary {
            Some(_) => FilePlace::Byte(self.mark),
            None => FilePlace::Line(1 + self.bytes[..self.mark].iter().filter(|&&byte| byte == b'\n').count()),
        }
    }

    fn truncated(&self) -> Error {
        MeshError::Truncated { place: self.place(), section: self.section.clone() }.into()
    }

    /// The error for having read `found` in the place of `expected`.
    pub fn unexpected(&self, expected: &str, found: impl ToString) -> Error {
        // The last word of a cut file is cut too, and not what is wrong with it.
        if self.rest().is_empty() {
            return self.truncated();
        }
        MeshError::Syntax {
            place: self.place(),
            section: self.section.clone(),
            expected: expected.into(),
            found: found.to_string(),
        }
        .into()
    }

    /// The next run of bytes between white space, which is empty at the end of the file.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let rest = self.rest().trim_ascii_start();
        let len = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        self.mark = self.bytes.len() - rest.len();
        self.at = self.mark + len;
        &rest[..len]
    }

    /// The rest of the line, without white space around it.
    pub fn line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let len = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).map_or(rest.len(), |end| end + 1);
        self.mark = self.at;
        self.at += len;
        rest[..len].trim_ascii()
    }

    /// Whether only white space is left on this line.
    pub fn is_at_line_end(&self) -> bool {
        self.rest().iter().find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(u8::is_ascii_whitespace)
    }

    /// A number that is text in binary files too.
    #[inline]
    pub fn text<T: FromStr>(&mut self, expected: &str) -> Result<T> {
        let word = self.word();
        let number = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        number.ok_or_else(|| self.unexpected(expected, excerpt(word)))
    }

    /// The next bytes of a binary file, least significant first.
    #[inline]
    pub fn raw<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.mark = self.at;
        let mut bytes = *self.rest().first_chunk().ok_or_else(|| self.truncated())?;
        self.at += N;
        if self.binary.is_some_and(|binary| binary.is_big_endian) {
            bytes.reverse();
        }
        Ok(bytes)
    }

    #[inline]
    pub fn int(&mut self, expected: &str) -> Result<i32> {
        match self.binary {
            Some(_) => self.raw().map(i32::from_le_bytes),
            None => self.text(expected),
        }
    }

    pub fn size(&mut self, expected: &str) -> Result<u64> {
        self.unsigned(self.binary.map(|binary| binary.size_len), expected)
    }

    /// The tag of a node or an element.
    #[inline]
    pub fn tag(&mut self, expected: &str) -> Result<u64> {
        self.unsigned(self.binary.map(|binary| binary.tag_len), expected)
    }

    #[inline]
    fn unsigned(&mut self, len: Option<usize>, expected: &str) -> Result<u64> {
        match len {
            Some(4) => self.raw().map(u32::from_le_bytes).map(u64::from),
            Some(_) => self.raw().map(u64::from_le_bytes),
            None => self.text(expected),
        }
    }

    #[inline]
    pub fn real(&mut self, expected: &str) -> Result<f64> {
        match self.binary {
            Some(_) => self.raw().map(f64::from_le_bytes),
            None => self.text(expected),
        }
    }

    pub fn point(&mut self) -> Result<[f64; 3]> {
        let mut point = [0.0; 3];
        for x in &mut point {
            *x = self.real("a coordinate")?;
            if !x.is_finite() {
                return Err(self.unexpected("a finite coordinate", *x));
            }
        }
        Ok(point)
    }

    pub fn dimension(&mut self) -> Result<usize> {
        let expected = "a dimension from 0 to 3";
        match self.int(expected)? {
            dim @ 0..=3 => Ok(dim as usize),
            other => Err(self.unexpected(expected, other)),
        }
    }

    /// A count of items that have at least `numbers_each` numbers.
    pub fn count(&mut self, items: &'static str, numbers_each: usize) -> Result<usize> {
        let count = self.size("a count")?;
        self.fitting(count, items, numbers_each)
    }

    /// Like [`count`](Self::count), on a line that is text in binary files too.
    pub fn count_line(&mut self, items: &'static str, numbers_each: usize) -> Result<usize> {
        let count = self.text("a count")?;
        let count = self.fitting(count, items, numbers_each)?;
        if self.binary.is_some() {
            self.line();
        }
        Ok(count)
    }

    /// Refuses a count that the rest of the file cannot hold, so that it is safe to allocate for.
    pub fn fitting(&self, count: u64, items: &'static str, numbers_each: usize) -> Result<usize> {
        let bytes = self.rest().len();
        // The shortest number is a digit and a space.
        if count > (bytes / (2 * numbers_each)) as u64 {
            let (place, section) = (self.place(), self.section.clone());
            return Err(MeshError::Count { place, section, count, items, bytes }.into());
        }
        Ok(count as usize)
    }

    pub fn end_section(&mut self) -> Result<()> {
        let (marker, word) = (format!("$End{}", self.section), self.word());
        if word != marker.as_bytes() {
            return Err(self.unexpected(&marker, excerpt(word)));
        }
        Ok(())
    }

    /// Moves up to the section's end marker, and gives what lay before it.
    pub fn skip_section(&mut self) -> Result<&'a [u8]> {
        let marker = format!("$End{}", self.section);
        let distance = self.rest().windows(marker.len()).position(|window| window == marker.as_bytes());
        self.mark = self.bytes.len();
        let skipped = &self.rest()[..distance.ok_or_else(|| self.truncated())?];
        self.at += skipped.len();
        Ok(skipped)
    }
}

/// Enough of some bytes to recognise them by in a message.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(40)]).into_owned()
}
