//! Which connections are strong: those along which an error that smoothing leaves behind changes little.

use super::unknowns::{ROWS_PER_TASK, per_row};
use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::simd::prefetch;
use crate::{Result, memory};

/// A row's negative entries are sorted into this many classes by their size. It is a prime, so that the simple ratios
/// of regular meshes do not fall between two classes, where rounding would decide.
const CLASSES: usize = 17;

/// What an entry off the diagonal is to its row.
#[derive(Clone, Copy)]
pub(super) struct Link(u8);

impl Link {
    const PEER: u8 = 1;
    const DEPENDS: u8 = 2;
    const INFLUENCES: u8 = 4;

    /// Whether both unknowns are free, and of one component. No other link is strong.
    pub fn is_peer(self) -> bool {
        self.0 & Self::PEER != 0
    }

    /// Whether the row depends strongly on the column.
    pub fn depends(self) -> bool {
        self.0 & Self::DEPENDS != 0
    }

    /// Whether the column depends strongly on the row.
    pub fn influences(self) -> bool {
        self.0 & Self::INFLUENCES != 0
    }
}

pub(super) struct Strength<'a> {
    pub matrix: &'a Csr,
    /// One for each entry.
    links: Vec<u8>,
    /// A longer row is a [hub](Self::is_hub).
    longest_row: usize,
}

impl<'a> Strength<'a> {
    /// For a symmetric matrix, whose unknowns belong to these `components`.
    pub fn new(cpu: &Cpu, matrix: &'a Csr, is_free: &[bool], components: &[u32]) -> Result<Self> {
        let len = matrix.num_rows();
        let of_row = |row: usize| if is_free[row] { threshold(matrix, components, row) } else { f64::INFINITY };
        let thresholds = per_row(cpu, len, &of_row)?;
        let mut links = memory::zeroed(matrix.columns.len())?;
        let mut rest = &mut links[..];
        let tasks = (0..len).step_by(ROWS_PER_TASK).map(|first| {
            let end = len.min(first + ROWS_PER_TASK);
            (first..end, rest.split_off_mut(..matrix.starts[end] - matrix.starts[first]).unwrap_or_default())
        });
        cpu.for_each_item(tasks, &|(rows, links)| {
            let first = matrix.starts[rows.start];
            for row in rows.filter(|&row| is_free[row]) {
                let (component, threshold) = (components[row], thresholds[row]);
                for (link, (column, entry)) in links[matrix.starts[row] - first..].iter_mut().zip(matrix.entries(row)) {
                    let is_peer = (column != row) & is_free[column] & (components[column] == component);
                    let depends = u8::from(-entry >= threshold) * Link::DEPENDS;
                    let influences = u8::from(-entry >= thresholds[column]) * Link::INFLUENCES;
                    *link = u8::from(is_peer) * (Link::PEER | depends | influences);
                }
            }
        });
        Ok(Self { matrix, links, longest_row: 64 + 8 * matrix.columns.len() / len.max(1) })
    }

    /// The column, the value and the link of each entry of a row.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64, Link)> + Clone {
        let links = &self.links[self.matrix.starts[row]..self.matrix.starts[row + 1]];
        self.matrix.entries(row).zip(links).map(|((column, entry), &link)| (column, entry, Link(link)))
    }

    /// The same without the values.
    #[inline]
    pub fn links(&self, row: usize) -> impl Iterator<Item = (usize, Link)> {
        let entries = self.matrix.starts[row]..self.matrix.starts[row + 1];
        let pairs = self.matrix.columns[entries.clone()].iter().zip(&self.links[entries]);
        pairs.map(|(&column, &link)| (column as usize, Link(link)))
    }

    /// Brings into the cache what [`links`](Self::links) will read for the `next` row, and where the `later` one starts.
    #[inline]
    pub fn prefetch(&self, next: usize, later: usize) {
        const LINE: usize = 64;
        let Csr { starts, columns, .. } = self.matrix;
        prefetch(starts.as_ptr().wrapping_add(later).cast());
        for entry in (starts[next]..starts[next + 1] + LINE / 4 - 1).step_by(LINE / 4) {
            prefetch(columns.as_ptr().wrapping_add(entry).cast());
            prefetch(self.links.as_ptr().wrapping_add(entry).cast());
        }
    }

    /// Whether the row depends strongly on any other. If not, smoothing alone serves it.
    pub fn is_dependent(&self, row: usize) -> bool {
        self.links(row).any(|(_, link)| link.depends())
    }

    /// Whether it has far more neighbours than the others, as the one unknown of an electrode has. A few of them cannot
    /// stand for it, so it goes to the next level as it is.
    #[inline]
    pub fn is_hub(&self, row: usize) -> bool {
        self.matrix.starts[row + 1] - self.matrix.starts[row] > self.longest_row
    }
}

/// The size from which a negative entry of `row` is strong.
///
/// On a stretched cell the mass matrix of the other directions spreads the strong connection over the cell's diagonals,
/// and puts as much again, with a positive sign, on the weak edges. So the positive entries first cancel the smallest
/// negative ones. Fixed neighbours count too: a row that they hold has no strong connection.
fn threshold(matrix: &Csr, components: &[u32], row: usize) -> f64 {
    /// How many classes are always weak, and how many can be. A spread entry is at most half of the true one.
    const WEAK: [usize; 2] = [5, 10];
    /// Where the negative entries come to less than this share of the diagonal, smoothing leaves no error.
    const DOMINATED: f64 = 0.1;
    let alike = matrix.entries(row).filter(|&(column, _)| components[column] == components[row]);
    let (mut diagonal, mut sum, mut sizes, mut largest) = (0.0, 0.0, 0.0, 0.0);
    for (column, entry) in alike.clone() {
        if column == row {
            diagonal = entry;
        } else {
            (sum, sizes) = (sum + entry, sizes + entry.abs());
            largest = if -entry > largest { -entry } else { largest };
        }
    }
    if -sum <= DOMINATED * diagonal || largest == 0.0 {
        return f64::INFINITY;
    }
    let (width, mut positive, mut weak) = (largest / CLASSES as f64, 0.5 * (sizes + sum), WEAK[0]);
    if positive > 0.5 * weak as f64 * width {
        let (mut classes, per_width) = ([0.0; CLASSES + 1], width.recip());
        for (_, entry) in alike.filter(|&(_, entry)| entry < 0.0) {
            classes[((-entry * per_width) as usize).min(CLASSES)] -= entry;
        }
        positive -= classes[..weak].iter().sum::<f64>();
        while weak < WEAK[1] && positive > 0.5 * classes[weak] {
            (positive, weak) = (positive - classes[weak], weak + 1);
        }
    }
    weak as f64 * width
}
