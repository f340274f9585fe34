//! Writes matrices and vectors as Matrix Market files.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::archive::{self, Output};
use super::cells::Cells;
use super::fault::{Fault, bad_argument, share};
use super::runs::{Runs, to_first};
use super::unknowns::{UNKNOWN, Unknowns, check_spaces};
use crate::backend::sparse::Csr;
use crate::draft::Draft;
use crate::error::{MeshError, Result};
use crate::{LinearOperator, Ranks, Space, SparseMatrix, Vector, memory, sort};

/// About as many entries pass through rank 0 at a time.
const CHUNK: f64 = (1 << 17) as f64;

/// Writes a linear system as Matrix Market files, which SciPy, MATLAB, Julia and PETSc read.
///
/// The unknowns come in the order of a [`Checkpoint`](crate::Checkpoint), which is the same for any number of ranks.
/// Rank 0 writes each file, whole or not at all, with digits enough to give back every bit.
///
/// ```
/// use ceed_dsl::MatrixMarket;
/// use ceed_dsl::prelude::*;
///
/// #[operator(input(u, space = s), output(v, space = s))]
/// fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
///     *v = u;
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("mass.mtx");
/// let mesh = Mesh::unit_box(Topology::Quad, &[4, 4])?;
/// let space = Space::new(&mesh, 2, 1)?;
/// let mass = Mass { s: space.clone() }.on(&mesh.cells(), &Device::cpu())?;
/// MatrixMarket::on(&[&space])?.write_matrix(path, &mass.assemble()?)?;
/// # Ok(())
/// # }
/// ```
pub struct MatrixMarket {
    ranks: Ranks,
    /// Those of the rows, and those of the columns if they differ. None for the vectors' own order.
    orders: Vec<Unknowns>,
}

impl MatrixMarket {
    /// For a square system on one space, or on all that were [joined](Space::joined), in their order. Collective.
    pub fn on(spaces: &[&Space]) -> Result<Self> {
        Self::of(&[spaces])
    }

    /// For a matrix whose `rows` belong to the test functions of an operator's output, and whose `columns` belong to
    /// its input. Collective.
    pub fn between(rows: &[&Space], columns: &[&Space]) -> Result<Self> {
        Self::of(&[rows, columns])
    }

    /// For matrices and vectors of one rank alone, in the order that they have, as with restrictions of your own.
    pub fn serial() -> Self {
        Self { ranks: Ranks::default(), orders: Vec::new() }
    }

    fn of(sides: &[&[&Space]]) -> Result<Self> {
        let ranks = sides.concat().first().map(|space| space.mesh.ranks()).unwrap_or_default();
        let order = |spaces: &&[&Space]| {
            let spaces: Vec<_> = spaces.iter().copied().cloned().collect();
            ranks.agree(check_spaces("a Matrix Market file", &spaces))?;
            Unknowns::new(&Cells::new(&spaces[0].mesh)?, &spaces)
        };
        Ok(Self { orders: sides.iter().map(order).collect::<Result<_>>()?, ranks })
    }

    /// Writes the sum of all ranks' entries, row by row, as a `coordinate real general` matrix. Collective.
    pub fn write_matrix(&self, path: impl AsRef<Path>, matrix: &SparseMatrix) -> Result<()> {
        self.matrix_to(path.as_ref(), matrix)
    }

    /// Writes a vector that the matrix applies to, as an `array real general` of one column. Collective.
    pub fn write_solution(&self, path: impl AsRef<Path>, solution: &Vector) -> Result<()> {
        self.vector_to(path.as_ref(), solution, self.orders.last(), Unknowns::pack)
    }

    /// Writes a load, a residual or another result of an operator likewise. Collective.
    pub fn write_right_hand_side(&self, path: impl AsRef<Path>, load: &Vector) -> Result<()> {
        self.vector_to(path.as_ref(), load, self.orders.first(), Unknowns::pack_integrals)
    }

    fn vector_to(
        &self,
        path: &Path,
        vector: &Vector,
        order: Option<&Unknowns>,
        pack: fn(&Unknowns, &Vector) -> Result<Vec<f64>>,
    ) -> Result<()> {
        self.ranks.agree(check_len("the vector", vector.len(), order))?;
        let whole = Runs { own: std::iter::once(0..vector.len() as u64).collect(), total: vector.len() as u64 };
        let runs = order.map_or(&whole, |order| &order.runs);
        let packed = order.map_or_else(|| vector.to_vec(), |order| pack(order, vector))?;
        let mut file = self.create(path, "array")?;
        file.line(format_args!("{} 1", runs.total));
        runs.gather(&self.ranks, &packed, &mut |reals| reals.iter().for_each(|x| file.line(format_args!("{x:e}"))))?;
        self.finish(path, file, "")
    }

    fn matrix_to(&self, path: &Path, matrix: &SparseMatrix) -> Result<()> {
        let (ranks, lens) = (&self.ranks, [matrix.output_len(), matrix.input_len()]);
        let orders = [self.orders.first(), self.orders.last()];
        let check = || match matrix.num_ranks() {
            size if size != ranks.size() => {
                Err(bad_argument(format!("the matrix is spread over {size} ranks, but its file over {}", ranks.size())))
            }
            _ => check_len("the matrix's output", lens[0], orders[0]).and(check_len(
                "the matrix's input",
                lens[1],
                orders[1],
            )),
        };
        ranks.agree(check())?;
        let [num_rows, num_cols] = [0, 1].map(|k| orders[k].map_or(lens[k] as u64, |order| order.runs.total));
        let labels = [labels(orders[0], lens[0])?, labels(orders[1], lens[1])?];
        let terms = matrix.terms([&labels[0], &labels[1]])?;
        let rows = ranks.agree(rows(&terms))?;
        let [num_entries] = ranks.sum([matrix.num_entries() as f64])?;
        let step = (CHUNK * num_rows as f64 / num_entries.max(1.0)).max(1.0) as u64;

        let mut file = self.create(path, "coordinate")?;
        // The count is known only at the end.
        let sizes = |count: u64| format!("{num_rows} {num_cols} {count:<20}");
        file.line(format_args!("{}", sizes(0)));
        let (mut rest, mut count) = (&rows[..], 0);
        for end in (1..=num_rows.div_ceil(step)).map(|n| n * step) {
            let rows = rest.split_off(..rest.partition_point(|row| row.stored < end)).unwrap_or_default();
            let lists = to_first(ranks, ranks.agree(entries(&terms, rows))?)?;
            let mut all =
                ranks.agree(memory::collect(lists.iter().flat_map(|list| list.as_chunks::<3>().0).copied()))?;
            all.sort_unstable();
            for alike in all.chunk_by(|a, b| a[..2] == b[..2]) {
                let value: f64 = alike.iter().map(|entry| f64::from_bits(entry[2])).sum();
                file.line(format_args!("{} {} {value:e}", alike[0][0] + 1, alike[0][1] + 1));
                count += 1;
            }
        }
        self.finish(path, file, &sizes(count))
    }

    /// Collective.
    fn create(&self, path: &Path, format: &str) -> Result<Text> {
        let file = share(&self.ranks, path, (self.ranks.rank() == 0).then(|| archive::draft(path)))?;
        let banner = format!("%%MatrixMarket matrix {format} real general");
        let mut text = Text { file: file.map(|(file, draft)| (Output::new(file), draft)), sizes_at: banner.len() + 1 };
        text.line(format_args!("{banner}"));
        Ok(text)
    }

    /// Writes `sizes` over the start of the second line, and puts the file in its place. Collective.
    fn finish(&self, path: &Path, text: Text, sizes: &str) -> Result<()> {
        let finish = |(mut output, draft): (Output, Draft)| -> io::Result<()> {
            output.seek(SeekFrom::Start(text.sizes_at as u64))?;
            output.write_all(sizes.as_bytes())?;
            draft.sync(&output.into_file()?)?;
            draft.put_in_place()
        };
        share(&self.ranks, path, text.file.map(|file| finish(file).map_err(Fault::writing))).map(drop)
    }
}

struct Text {
    /// On rank 0.
    file: Option<(Output, Draft)>,
    sizes_at: usize,
}

impl Text {
    fn line(&mut self, line: fmt::Arguments<'_>) {
        // An `Output` reports its failure at the end.
        let _ = self.file.as_mut().map(|(output, _)| writeln!(output, "{line}"));
    }
}

fn check_len(what: &str, len: usize, order: Option<&Unknowns>) -> Result<()> {
    match order.map(|order| order.halo().local_len()) {
        Some(num_dofs) if len != num_dofs => Err(MeshError::Length { what: what.into(), len, num_dofs }.into()),
        _ => Ok(()),
    }
}

/// Each entry of a vector is a sum of up to three stored values, and nearly always of one. For each term, these
/// are the places of those values and then their factors, which are 0 where an entry has fewer. Collective.
fn labels(order: Option<&Unknowns>, len: usize) -> Result<Vec<Vec<f64>>> {
    let Some(order) = order else {
        return Ok(vec![memory::collect((0..len).map(|index| index as f64))?, memory::filled(len, 1.0)?]);
    };
    let (ranks, mut most) = (order.halo().ranks(), 1);
    order.for_each_entry(&mut |_, terms| most = most.max(terms.len()));
    let places = ranks.agree(memory::collect(order.runs.places()))?;
    let label = |n: usize| {
        let mut bits = ranks.agree(memory::filled(len, UNKNOWN))?;
        order.for_each_entry(&mut |index, terms| {
            bits[index] = terms.get(n / 2).map_or(0.0, |&(place, x)| [places[place] as f64, x][n % 2]).to_bits();
        });
        order.halo().least_on_host(&mut bits)?;
        Ok(bytemuck::allocation::cast_vec(bits))
    };
    (0..2 * ranks.max([most as f64])?[0] as usize).map(label).collect()
}

/// The places and factors that [`labels`] give an entry.
fn stored(labels: &[Vec<f64>], index: usize) -> impl Iterator<Item = (u64, f64)> {
    labels.chunks(2).map(move |pair| (pair[0][index] as u64, pair[1][index])).filter(|&(_, factor)| factor != 0.0)
}

/// One of a rank's matrices, with the [`labels`] of its rows and of its columns.
type Term<'a> = (Cow<'a, Csr>, [Cow<'a, [Vec<f64>]>; 2]);

/// A row of one of this rank's terms, which goes into a row of the file.
#[derive(Clone)]
struct Row {
    stored: u64,
    factor: f64,
    term: u32,
    own: u32,
}

/// In the order of the file.
fn rows(terms: &[Term<'_>]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (term, (matrix, [labels, _])) in (0..).zip(terms) {
        for own in 0..matrix.num_rows() as u32 {
            memory::reserve(&mut rows, labels.len())?;
            rows.extend(stored(labels, own as usize).map(|(stored, factor)| Row { stored, factor, term, own }));
        }
    }
    sort::by_key(&mut rows, |row| row.stored)?;
    Ok(rows)
}

/// The row, the column and the bits of each.
fn entries(terms: &[Term<'_>], rows: &[Row]) -> Result<Vec<u64>> {
    let mut entries = Vec::new();
    for row in rows {
        let (matrix, [_, columns]) = &terms[row.term as usize];
        for (own, value) in matrix.entries(row.own as usize) {
            for (column, factor) in stored(columns, own) {
                memory::reserve(&mut entries, 3)?;
                entries.extend([row.stored, column, (row.factor * value * factor).to_bits()]);
            }
        }
    }
    Ok(entries)
}

impl fmt::Debug for MatrixMarket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lens: Vec<_> = self.orders.iter().map(|order| order.runs.total).collect();
        write!(f, "MatrixMarket({lens:?} unknowns, {:?})", self.ranks)
    }
}
