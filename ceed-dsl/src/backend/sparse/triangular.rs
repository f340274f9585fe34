//! Solves with the two triangles of an LU factorisation, on all threads or on a GPU.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::backend::gpu::{Buffer, Gpu, Launch, argument, lock};
use crate::backend::vector::{Layout, check_len};
use crate::backend::{Backend, Device, Vector};
use crate::error::Result;
use crate::memory;

const SOURCE: &str = concat!(include_str!("common.hip"), include_str!("triangular.hip"));

// As in the source.
const LANES: usize = 16;
const ROWS: usize = 8;
const IDLE: [u64; 2] = [0, (u32::MAX as u64) << 32];

/// The order in which unknowns are eliminated. They fall into blocks, and those into stages. No entry of the factors
/// joins two blocks of one stage, so those can be worked on at once.
pub(crate) struct Schedule {
    /// The unknown of each row.
    pub unknowns: Vec<u32>,
    /// Where each block's rows start, and then the end.
    pub blocks: Vec<usize>,
    /// Where each stage's blocks start, and then the end.
    pub stages: Vec<usize>,
}

impl Schedule {
    pub fn rows(&self, blocks: Range<usize>) -> Range<usize> {
        self.blocks[blocks.start]..self.blocks[blocks.end]
    }

    /// The blocks of each stage.
    pub fn stages(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        self.stages.windows(2).map(|ends| ends[0]..ends[1])
    }
}

/// Where `L` and `U` have entries, in compressed rows, with rows and columns in the order of the schedule. `L` has ones
/// on its diagonal, and the place of the diagonal holds the reciprocal of `U`'s.
pub(crate) struct FactorPattern {
    pub schedule: Schedule,
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub diagonals: Vec<usize>,
}

impl FactorPattern {
    pub fn lower(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.diagonals[row]
    }

    pub fn upper(&self, row: usize) -> Range<usize> {
        self.diagonals[row] + 1..self.starts[row + 1]
    }

    /// The sweeps stay inside their arrays, and clear of each other, only if this holds.
    fn is_valid(&self) -> Result<bool> {
        let (schedule, len) = (&self.schedule, self.diagonals.len());
        let mut is_listed = memory::filled(len, false)?;
        schedule.unknowns.iter().for_each(|&unknown| is_listed[unknown as usize] = true);
        let spans = |starts: &[usize], end| starts.is_sorted() && starts[0] == 0 && starts.last() == Some(&end);
        let is_apart = |stage: Range<usize>, block: Range<usize>| {
            block.clone().all(|row| {
                let mut columns = self.columns[self.starts[row]..self.starts[row + 1]].iter().map(|&it| it as usize);
                self.columns[self.lower(row)].iter().all(|&column| (column as usize) < row)
                    && self.columns[self.upper(row)].iter().all(|&column| column as usize > row)
                    && columns.all(|column| column < len && (block.contains(&column) || !stage.contains(&column)))
            })
        };
        Ok(schedule.unknowns.len() == len
            && !is_listed.contains(&false)
            && spans(&schedule.blocks, len)
            && spans(&schedule.stages, schedule.blocks.len() - 1)
            && schedule.stages().all(|stage| {
                stage.clone().all(|block| is_apart(schedule.rows(stage.clone()), schedule.rows(block..block + 1)))
            }))
    }
}

/// `(L U)⁻¹` on a device.
pub(crate) struct TriangularSolver {
    device: Device,
    pattern: FactorPattern,
    /// Those of the CPU device.
    values: Vec<f64>,
    /// The host's solution in the order of the rows.
    work: Mutex<Vec<f64>>,
    gpu: Option<OnGpu>,
}

struct OnGpu {
    /// As unknowns.
    columns: Buffer,
    values: Buffer,
    /// For each triangle, where each block's steps start, and the tasks of the steps.
    sweeps: [[Buffer; 2]; 2],
}

impl TriangularSolver {
    /// It has no values yet.
    pub fn new(device: &Device, pattern: FactorPattern) -> Result<Self> {
        assert!(pattern.is_valid()?);
        let gpu = match device.backend() {
            Backend::Cpu(_) => None,
            Backend::Gpu(gpu) => {
                let mut columns = memory::copied(&pattern.columns)?;
                columns.iter_mut().for_each(|column| *column = pattern.schedule.unknowns[*column as usize]);
                let sweeps = [upload_steps(gpu, &pattern, true)?, upload_steps(gpu, &pattern, false)?];
                let values = gpu.alloc(columns.len() * size_of::<f64>())?;
                Some(OnGpu { columns: gpu.upload(&columns)?, values, sweeps })
            }
        };
        let work = Mutex::new(memory::zeroed(pattern.diagonals.len())?);
        Ok(Self { device: device.clone(), pattern, values: Vec::new(), work, gpu })
    }

    pub fn pattern(&self) -> &FactorPattern {
        &self.pattern
    }

    pub fn set_values(&mut self, values: Vec<f64>) -> Result<()> {
        assert_eq!(values.len(), self.pattern.columns.len());
        match &self.gpu {
            Some(on_gpu) => on_gpu.values.write(bytemuck::cast_slice(&values))?,
            None => self.values = values,
        }
        Ok(())
    }

    /// `x = (L U)⁻¹ rhs`
    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        for vector in [rhs, &*x] {
            self.device.check_same("apply", vector.device())?;
            check_len("apply", self.pattern.diagonals.len(), vector.len())?;
        }
        let rhs = rhs.rearranged(Layout::Plain)?;
        x.storage_for_overwrite()?;
        x.retag(Layout::Plain);
        let (rhs, x) = (rhs.storage(), x.storage_mut()?);
        let (Backend::Gpu(gpu), Some(on_gpu)) = (self.device.backend(), &self.gpu) else {
            self.solve_on_host(&self.values, rhs.host(), x.host_mut());
            return Ok(());
        };
        let (kernel, schedule) = (gpu.built_in(SOURCE, "triangular_sweep")?, &self.pattern.schedule);
        let sweep = |blocks: Range<usize>, [steps, tasks]: &[Buffer; 2], rhs: u64| {
            let steps = steps.address() + (blocks.start * size_of::<u64>()) as u64;
            let args = [steps, tasks.address(), on_gpu.columns.address(), on_gpu.values.address(), rhs, x.address()];
            let shape =
                Launch { blocks: blocks.len(), threads: ROWS * LANES, shared_bytes: ROWS * LANES * size_of::<f64>() };
            // SAFETY: the tasks come from a valid pattern, and the vectors have its length.
            unsafe { gpu.launch(&kernel, shape, &mut [argument(&args)]) }
        };
        schedule.stages().try_for_each(|blocks| sweep(blocks, &on_gpu.sweeps[0], rhs.address()))?;
        schedule.stages().rev().try_for_each(|blocks| sweep(blocks, &on_gpu.sweeps[1], 0))
    }

    /// The same with other `values`, whatever the device.
    pub fn solve_on_host(&self, values: &[f64], rhs: &[f64], x: &mut [f64]) {
        let (cpu, pattern, mut work) = (self.device.host_cpu(), &self.pattern, lock(&self.work));
        let schedule = &pattern.schedule;
        assert!(values.len() == pattern.columns.len() && x.len() == work.len());
        let shared = [work.as_mut_ptr(), x.as_mut_ptr()].map(AtomicPtr::new);
        let pointers = || shared.each_ref().map(|pointer| pointer.load(Ordering::Relaxed));
        let forward = |block: usize| {
            let [work, _] = pointers();
            for row in schedule.rows(block..block + 1) {
                let (entries, rhs) = (pattern.lower(row), rhs[schedule.unknowns[row] as usize]);
                // SAFETY: in a valid pattern, no other block of this stage touches the row or writes its columns.
                unsafe { *work.add(row) = rhs - dot(&pattern.columns[entries.clone()], &values[entries], work) };
            }
        };
        let backward = |block: usize| {
            let [work, x] = pointers();
            for row in schedule.rows(block..block + 1).rev() {
                let (entries, reciprocal) = (pattern.upper(row), values[pattern.diagonals[row]]);
                // SAFETY: the same, and each unknown has one row.
                unsafe {
                    let sum = dot(&pattern.columns[entries.clone()], &values[entries], work);
                    *work.add(row) = (*work.add(row) - sum) * reciprocal;
                    *x.add(schedule.unknowns[row] as usize) = *work.add(row);
                }
            }
        };
        schedule.stages().for_each(|blocks| cpu.for_each(blocks, &forward));
        schedule.stages().rev().for_each(|blocks| cpu.for_each(blocks, &backward));
    }
}

/// # Safety
/// `x` must be readable at each column.
#[inline]
unsafe fn dot(columns: &[u32], values: &[f64], x: *const f64) -> f64 {
    // SAFETY: the caller's promise.
    let term = |column: u32, value: f64| value * unsafe { *x.add(column as usize) };
    let ((columns, last_columns), (values, last_values)) = (columns.as_chunks::<4>(), values.as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (columns, values) in columns.iter().zip(values) {
        for lane in 0..4 {
            lanes[lane] += term(columns[lane], values[lane]);
        }
    }
    let sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    last_columns.iter().zip(last_values).fold(sum, |sum, (&column, &value)| sum + term(column, value))
}

/// Puts each row of a triangle into the first step of its block that has room and follows those of its columns.
fn upload_steps(gpu: &Gpu, pattern: &FactorPattern, is_lower: bool) -> Result<[Buffer; 2]> {
    let schedule = &pattern.schedule;
    let (mut starts, mut tasks) = (vec![0u64], Vec::<[u64; 2]>::new());
    let mut step_of = memory::zeroed::<usize>(pattern.diagonals.len())?;
    for block in 0..schedule.blocks.len() - 1 {
        let (rows, first_task) = (schedule.rows(block..block + 1), tasks.len());
        for n in 0..rows.len() {
            let row = if is_lower { rows.start + n } else { rows.end - 1 - n };
            let entries = if is_lower { pattern.lower(row) } else { pattern.upper(row) };
            let read = pattern.columns[entries.clone()].iter().map(|&column| column as usize);
            let earliest = read.filter(|column| rows.contains(column)).map(|column| (step_of[column] + 1) * ROWS).max();
            let mut places = earliest.unwrap_or(first_task)..tasks.len();
            let place = places.find(|&place| tasks[place] == IDLE).unwrap_or(tasks.len());
            if place == tasks.len() {
                memory::reserve(&mut tasks, ROWS)?;
                tasks.extend([IDLE; ROWS]);
            }
            tasks[place] = [entries.start as u64, entries.len() as u64 | u64::from(schedule.unknowns[row]) << 32];
            step_of[row] = place / ROWS;
        }
        starts.push((tasks.len() / ROWS) as u64);
    }
    Ok([gpu.upload(&starts)?, gpu.upload(tasks.as_flattened())?])
}
