//! A zip file of NumPy arrays, which ends in a checksum of all its bytes.
//!
//! A zip's own checksums leave out its headers and its list of names.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use zip::read::ZipFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::fault::{Fault, Kind};
use super::npy::{Header, Type};
use crate::draft::Draft;
use crate::memory;

/// How the zip's comment starts. The checksum follows in hexadecimal.
const SEAL: &str = "ceed-dsl crc32 ";
const DIGITS: usize = 8;
/// Reals are converted through this many bytes at a time.
const BUFFER: usize = 1 << 14;

/// Starts the file that is to replace the one at `path`.
pub(super) fn draft(path: &Path) -> Result<(File, Draft), Fault> {
    if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return Err(Fault::writing("it is a folder, a device or a pipe"));
    }
    Draft::beside(path).map_err(Fault::writing)
}

/// Makes a new archive. A failure shows only at the end, so that other ranks need not be told at each step.
pub(super) struct Writer {
    zip: ZipWriter<Output>,
    draft: Draft,
    failure: Option<io::Error>,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self, Fault> {
        let (file, draft) = draft(path)?;
        Ok(Self { zip: ZipWriter::new(Output::new(file)), draft, failure: None })
    }

    /// Starts an array, whose data must follow.
    pub fn start(&mut self, key: &str, header: &Header) {
        // With no date, the same values make the same file.
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::default())
            .large_file(header.data_len().is_none_or(|len| len >= 1 << 31));
        let outcome = self.zip.start_file(format!("{key}.npy"), options);
        self.failure = self.failure.take().or(outcome.err().map(io::Error::from));
        self.bytes(&header.to_bytes());
    }

    pub fn reals(&mut self, reals: &[f64]) {
        for reals in reals.chunks(BUFFER / 8) {
            self.bytes(reals.iter().map(|real| real.to_le_bytes()).collect::<Vec<_>>().as_flattened());
        }
    }

    pub fn array(&mut self, key: &str, shape: &[u64], reals: &[f64]) {
        self.start(key, &Header::new(Type::Real, shape));
        self.reals(reals);
    }

    pub fn count(&mut self, key: &str, count: u64) {
        self.start(key, &Header::new(Type::Count, &[]));
        self.bytes(&count.to_le_bytes());
    }

    pub fn text(&mut self, key: &str, text: &str) {
        self.start(key, &Header::new(Type::Text(text.len() as u64), &[]));
        self.bytes(text.as_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.failure = self.failure.take().or_else(|| self.zip.write_all(bytes).err());
    }

    /// Seals the archive, and puts it in its place.
    pub fn finish(self) -> Result<(), Fault> {
        let Self { mut zip, draft, failure } = self;
        let finish = || {
            failure.map_or(Ok(()), Err)?;
            zip.set_comment(format!("{SEAL}{:DIGITS$}", ""));
            let mut file = zip.finish()?.into_file()?;
            let checksum = checksum(&file)?;
            file.write_all(checksum.as_bytes())?;
            draft.sync(&file)?;
            draft.put_in_place()
        };
        finish().map_err(Fault::writing)
    }
}

/// A file that keeps its first failure to itself. A `ZipWriter` that meets one prints it when it is dropped.
pub(super) struct Output {
    file: io::Result<BufWriter<File>>,
    position: u64,
    len: u64,
}

impl Output {
    pub fn new(file: File) -> Self {
        Self { file: Ok(BufWriter::with_capacity(BUFFER, file)), position: 0, len: 0 }
    }

    pub fn into_file(self) -> io::Result<File> {
        Ok(self.file?.into_inner()?)
    }

    fn attempt(&mut self, step: &dyn Fn(&mut BufWriter<File>) -> io::Result<()>) {
        if let Ok(Err(failure)) = self.file.as_mut().map(step) {
            self.file = Err(failure);
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(&|file| file.write_all(bytes));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(&BufWriter::flush);
        Ok(())
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.attempt(&|file| file.seek(to).map(drop));
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(step) => self.len.saturating_add_signed(step),
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}

/// That of all bytes but the last [`DIGITS`], at which the file then stands.
fn checksum(mut file: &File) -> io::Result<String> {
    let len = file.seek(SeekFrom::End(-(DIGITS as i64)))?;
    file.rewind()?;
    let (mut rest, mut hasher, mut buffer) = (file.take(len), crc32fast::Hasher::new(), vec![0; BUFFER]);
    while rest.limit() > 0 {
        let bytes = &mut buffer[..rest.limit().min(BUFFER as u64) as usize];
        rest.read_exact(bytes)?;
        hasher.update(bytes);
    }
    Ok(format!("{:0DIGITS$x}", hasher.finalize()))
}

/// An archive that was sound when it was opened.
pub(super) struct Reader {
    zip: ZipArchive<BufReader<File>>,
    len: u64,
}

/// An array, of which the data are next to be read.
pub(super) struct Array<'a> {
    pub header: Header,
    key: &'a str,
    data: ZipFile<'a, BufReader<File>>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let len = match fs::metadata(path) {
            Ok(found) if found.is_file() => found.len(),
            Ok(_) => return Err(Fault::reading("it is a folder, a device or a pipe")),
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Kind::NotFound.because("")),
            Err(error) => return Err(Fault::reading(error)),
        };
        let file = File::open(path).map_err(Fault::reading)?;
        let is_sealed = check_end(&file).map_err(Fault::reading)?.map_err(|cause| Kind::Damaged.because(cause))?;
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|error| Kind::Damaged.because(error))?;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(|error| Kind::Damaged.because(error))?;
            if entry.compression() != CompressionMethod::Stored {
                return Err(Kind::Unsupported.because("it is compressed; save its arrays again with `numpy.savez`"));
            }
        }
        let mut reader = Self { zip, len };
        for key in reader.keys().iter().filter(|_| !is_sealed) {
            let mut entry = reader.zip.by_name(&format!("{key}.npy")).map_err(|error| damage(key, error))?;
            io::copy(&mut entry, &mut io::sink()).map_err(|error| failure(key, error))?;
        }
        Ok(reader)
    }

    /// The names of the arrays.
    pub fn keys(&self) -> Vec<String> {
        self.zip.file_names().map(|name| name.strip_suffix(".npy").unwrap_or(name).to_owned()).collect()
    }

    pub fn array<'a>(&'a mut self, key: &'a str) -> Result<Array<'a>, Fault> {
        let mut data = self.zip.by_name(&format!("{key}.npy")).map_err(|error| damage(key, error))?;
        let header = Header::read(&mut data).map_err(|error| failure(key, error))?;
        let (header, header_len) = header.ok_or_else(|| damage(key, "its type or its order is not the format's"))?;
        // No size is believed that the file has no room for.
        if data.size() > self.len || header.data_len() != data.size().checked_sub(header_len) {
            return Err(damage(key, format!("its shape {:?} does not fit its size", header.shape)));
        }
        Ok(Array { header, key, data })
    }

    /// The bytes of an array of reals, of any shape.
    pub fn reals(&mut self, key: &str) -> Result<Vec<u8>, Fault> {
        self.bytes(key, |header| header.element == Type::Real)
    }

    pub fn scalar(&mut self, key: &str, element: Type) -> Result<[u8; 8], Fault> {
        let mut array = self.array(key)?.expecting(&Header::new(element, &[]))?;
        let mut bytes = [0; 8];
        array.read(&mut bytes)?;
        array.finish().map(|()| bytes)
    }

    pub fn text(&mut self, key: &str) -> Result<String, Fault> {
        let bytes = self.bytes(key, |header| matches!(header.element, Type::Text(_)) && header.shape.is_empty())?;
        String::from_utf8(bytes).map_err(|error| damage(key, error))
    }

    fn bytes(&mut self, key: &str, is_right: fn(&Header) -> bool) -> Result<Vec<u8>, Fault> {
        let mut array = self.array(key)?;
        let len = array.header.data_len().filter(|_| is_right(&array.header)).ok_or_else(|| array.is_wrong())?;
        let mut bytes = memory::zeroed(len as usize).map_err(Fault::reading)?;
        array.read(&mut bytes)?;
        array.finish().map(|()| bytes)
    }
}

impl Array<'_> {
    pub fn expecting(self, header: &Header) -> Result<Self, Fault> {
        if self.header == *header { Ok(self) } else { Err(self.is_wrong()) }
    }

    pub fn read_reals(&mut self, reals: &mut [f64]) -> Result<(), Fault> {
        self.read(bytemuck::cast_slice_mut(reals))?;
        reals.iter_mut().for_each(|real| *real = f64::from_bits(u64::from_le(real.to_bits())));
        Ok(())
    }

    /// Compares the array's checksum, in case the file was overwritten after it was opened.
    pub fn finish(mut self) -> Result<(), Fault> {
        self.data.read(&mut [0]).map(drop).map_err(|error| failure(self.key, error))
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<(), Fault> {
        self.data.read_exact(bytes).map_err(|error| failure(self.key, error))
    }

    fn is_wrong(&self) -> Fault {
        damage(self.key, "it has the wrong type or shape")
    }
}

fn damage(key: &str, cause: impl ToString) -> Fault {
    Kind::Damaged.because(format!("the array {key:?}: {}", cause.to_string()))
}

fn failure(key: &str, error: io::Error) -> Fault {
    if error.raw_os_error().is_some() { Fault::reading(error) } else { damage(key, error) }
}

/// Whether the file has a checksum, which one that NumPy saved again has not; or else what is wrong with it.
fn check_end(mut file: &File) -> io::Result<Result<bool, &'static str>> {
    const END_RECORD: u64 = 22;
    let (mut start, mut end) = (Vec::new(), Vec::new());
    file.take(4).read_to_end(&mut start)?;
    let len = file.metadata()?.len();
    file.seek(SeekFrom::Start(len.saturating_sub(END_RECORD + (SEAL.len() + DIGITS) as u64)))?;
    file.read_to_end(&mut end)?;
    let last = |count: usize| &end[end.len().saturating_sub(count)..];
    Ok(if start != b"PK\x03\x04" {
        Err(if len == 0 { "it is empty" } else { "it does not start as a zip file does" })
    } else if last(SEAL.len() + DIGITS).starts_with(SEAL.as_bytes()) {
        if checksum(file)?.as_bytes() == last(DIGITS) { Ok(true) } else { Err("its checksum is wrong") }
    } else if last(END_RECORD as usize).starts_with(b"PK\x05\x06") && last(2) == [0, 0] {
        Ok(false)
    } else {
        Err("it is cut short, or its end was changed")
    })
}
