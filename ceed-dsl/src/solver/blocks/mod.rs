//! Block-diagonal and block-triangular preconditioners over joined spaces.

mod builder;
mod condensed;
mod mixed_poisson;
mod signs;
mod sparse_inverse;

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

pub use builder::BlockBuilder;

use super::checks::check_part;
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::{Report, Stopwatch};
use crate::backend::gpu::lock;
use crate::{Composite, Device, Halo, LinearOperator, Result, SolverError, Vector};

/// An approximate inverse of a system on [joined](crate::Space::joined) spaces, from one of each space's block.
///
/// Each block's preconditioner stands for the inverse of its Schur complement: the system's diagonal block, less
/// what eliminating the blocks before it takes away. Its sign does not matter, since `build` finds the right one.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # use ceed_dsl::BlockPreconditioner;
/// # fn solve(stokes: &Composite, mass: &Composite, [velocity, pressure]: &[Space; 2], walls: &Dirichlet, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let blocks = BlockPreconditioner::triangular(stokes, walls)
///     .block(velocity.range(), |viscous, walls| Multigrid::new(viscous, walls))
///     .block_of(mass, pressure.range(), |mass, _| Jacobi::new(mass.diagonal()?))
///     .build()?;
/// Gmres::new(stokes).dirichlet(walls).preconditioner(&blocks).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
pub struct BlockPreconditioner {
    shape: Shape,
    system: Composite,
    blocks: Vec<Block>,
    /// The right-hand side and the solution of each block.
    work: Mutex<[Vec<Vector>; 2]>,
    setup: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Diagonal,
    Triangular,
    /// Both triangles, as in a block LDU factorisation. It preconditions each block but the last twice.
    Full,
}

struct Block {
    range: Range<usize>,
    conditions: Dirichlet,
    halo: Option<Halo>,
    origin: Origin,
    inverse: Box<dyn Preconditioner + Send + Sync>,
    /// Whether the result of `inverse` is negated.
    is_negated: bool,
    /// The negatives of the system's blocks in this row, each with the block that is its column.
    couplings: Vec<(usize, Composite)>,
}

/// What a block's preconditioner was made from, and so is refreshed with.
#[derive(Clone, Copy)]
enum Origin {
    DiagonalBlock { is_negated: bool },
    OtherOperator,
    WholeSystem,
}

impl BlockPreconditioner {
    /// Treats the blocks apart. If their preconditioners are symmetric and definite, it suits [`Minres`](crate::Minres).
    pub fn diagonal<'a>(
        system: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
    ) -> BlockBuilder<'a> {
        BlockBuilder::new(Shape::Diagonal, system.into(), conditions.into())
    }

    /// Goes from the last block to the first, and takes what the later ones have found to the right-hand side. It is
    /// for [`Gmres`](crate::Gmres), and about halves the iterations.
    pub fn triangular<'a>(
        system: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
    ) -> BlockBuilder<'a> {
        BlockBuilder::new(Shape::Triangular, system.into(), conditions.into())
    }

    /// Takes the blocks off the diagonal from the system.
    fn couple(&mut self) -> Result<()> {
        for row in 0..self.blocks.len() {
            let mut couplings = Vec::new();
            let is_used = |column| match self.shape {
                Shape::Diagonal => false,
                Shape::Triangular => column > row,
                Shape::Full => column != row,
            };
            for (column, other) in self.blocks.iter().enumerate().filter(|&(column, _)| is_used(column)) {
                let coupling = self.system.signed_block(&self.blocks[row].range, &other.range, true)?;
                couplings.extend(coupling.map(|coupling| (column, coupling)));
            }
            self.blocks[row].couplings = couplings;
        }
        Ok(())
    }

    /// Applies the preconditioner of the first `count` blocks, and leaves the rest of `output` as it is.
    fn apply_first(&self, count: usize, input: &Vector, output: &mut Vector) -> Result<()> {
        let [residuals, solutions] = &mut *lock(&self.work);
        for (row, block) in self.blocks[..count].iter().enumerate() {
            residuals[row].copy_range(0, input, block.range.clone())?;
            block.subtract_couplings(0..row, solutions, &mut residuals[row])?;
            if self.shape == Shape::Full && row + 1 < count {
                block.solve(&mut residuals[row], &mut solutions[row])?;
            }
        }
        for (row, block) in self.blocks[..count].iter().enumerate().rev() {
            block.subtract_couplings(row + 1..count, solutions, &mut residuals[row])?;
            block.solve(&mut residuals[row], &mut solutions[row])?;
            output.copy_range(block.range.start, &solutions[row], 0..block.range.len())?;
        }
        Ok(())
    }
}

impl Block {
    fn free(&self) -> FreeDofs<'_> {
        FreeDofs::of_halo(self.halo.as_ref(), Some(&self.conditions))
    }

    fn subtract_couplings(&self, columns: Range<usize>, solutions: &[Vector], residual: &mut Vector) -> Result<()> {
        let mut couplings = self.couplings.iter().filter(|(column, _)| columns.contains(column));
        couplings.try_for_each(|(column, negated)| negated.apply_add(&solutions[*column], residual))
    }

    /// `inverse` need not know the conditions, as a `Jacobi` does not.
    fn solve(&self, residual: &mut Vector, solution: &mut Vector) -> Result<()> {
        let free = self.free();
        free.constrain_result(residual)?;
        free.clear_ghosts(residual)?;
        self.inverse.apply(residual, solution)?;
        free.constrain_step(solution)?;
        free.clear_ghosts(solution)?;
        if self.is_negated { solution.scale(-1.0) } else { Ok(()) }
    }
}

fn refusal<T>(cause: String) -> Result<T> {
    Err(SolverError::Blocks { cause }.into())
}

impl LinearOperator for BlockPreconditioner {
    fn device(&self) -> &Device {
        self.system.device()
    }

    fn input_len(&self) -> usize {
        self.system.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        check_part(self, "the input", input.device(), input.len())?;
        check_part(self, "the output", output.device(), output.len())?;
        self.apply_first(self.blocks.len(), input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.system.halo()
    }

    fn is_fixed_matrix(&self) -> bool {
        self.blocks.iter().all(|block| block.inverse.is_fixed_matrix())
    }
}

/// A refresh reaches every block but those that were taken from [another operator](BlockBuilder::block_of).
impl Preconditioner for BlockPreconditioner {
    fn refresh(&mut self, system: &Composite) -> Result<()> {
        check_refresh(self, system)?;
        self.system.check_same_terms(system)?;
        let watch = Stopwatch::start(system.device())?;
        for Block { range, origin, inverse, .. } in &mut self.blocks {
            match *origin {
                Origin::DiagonalBlock { is_negated } => {
                    system.signed_block(range, range, is_negated)?.map_or(Ok(()), |block| inverse.refresh(&block))?;
                }
                Origin::WholeSystem => inverse.refresh(system)?,
                Origin::OtherOperator => {}
            }
        }
        self.system = system.clone();
        self.couple()?;
        self.setup = watch.elapsed()?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let name = match self.shape {
            Shape::Diagonal => "block diagonal",
            Shape::Triangular => "block triangular",
            Shape::Full => "block LDU",
        };
        let mut report = Report::of(name, self, self.setup)?;
        for (number, block) in self.blocks.iter().enumerate() {
            let part = block.inverse.report()?;
            report.parts.push(Report { name: format!("block {number}: {}", part.name), ..part });
        }
        Ok(report)
    }
}

impl fmt::Debug for BlockPreconditioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges: Vec<_> = self.blocks.iter().map(|block| &block.range).collect();
        f.debug_tuple("BlockPreconditioner").field(&self.shape).field(&ranges).finish()
    }
}
