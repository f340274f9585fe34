//! Preconditioning by the diagonal, or by the blocks on it.

use std::time::Duration;

use super::free_dofs::FreeDofs;
use super::preconditioner::{Preconditioner, check_refresh};
use super::report::{Report, Stopwatch};
use crate::backend::vector::BlockProduct;
use crate::{Components, Composite, Device, ElementBlockDiagonal, LinearOperator, Result, Vector};

/// Divides by an operator's diagonal, its point blocks or its element blocks. Where that is zero, so is the result.
///
/// Ghosts and unknowns of no element need that. A solve that fails because a free unknown has a zero on
/// the diagonal names the unknown in its error.
#[derive(Clone, Debug)]
pub struct Jacobi {
    inverse: Inverse,
    /// Of the last refresh. Before that the caller has done the work.
    setup: Duration,
}

#[derive(Clone, Debug)]
enum Inverse {
    Diagonal(Vector),
    /// With the blocks' size, and the order of the vectors that they multiply.
    PointBlocks(Vector, usize, Components),
    ElementBlocks(BlockProduct),
}

impl Jacobi {
    /// The preconditioner for an operator with this diagonal.
    pub fn new(diagonal: Vector) -> Result<Self> {
        let mut diagonal = diagonal.into_owned()?;
        diagonal.reciprocal()?;
        Ok(Self { inverse: Inverse::Diagonal(diagonal), setup: Duration::ZERO })
    }

    /// The preconditioner for an operator with this
    /// [point-block diagonal](crate::Operator::point_block_diagonal), on `num_comp` components in
    /// the order `components`. A [`Space`](crate::Space) has them interleaved.
    pub fn point_block(blocks: Vector, num_comp: usize, components: Components) -> Result<Self> {
        let mut blocks = blocks.into_owned()?;
        blocks.invert_blocks(num_comp)?;
        Ok(Self { inverse: Inverse::PointBlocks(blocks, num_comp, components), setup: Duration::ZERO })
    }

    /// The preconditioner for an operator on discontinuous spaces with this
    /// [element-block diagonal](crate::Composite::element_block_diagonal).
    pub fn element_block(blocks: ElementBlockDiagonal) -> Result<Self> {
        Ok(Self { inverse: Inverse::ElementBlocks(blocks.matrix.into_inverse()?), setup: Duration::ZERO })
    }

    /// The preconditioner with these [`weights`](Self::weights).
    pub(super) fn of_weights(weights: Vector) -> Self {
        Self { inverse: Inverse::Diagonal(weights), setup: Duration::ZERO }
    }

    /// The factor of each entry, unless there are blocks. Solvers fuse it into their own passes.
    pub(super) fn weights(&self) -> Option<&Vector> {
        if let Inverse::Diagonal(weights) = &self.inverse { Some(weights) } else { None }
    }

    /// Sets the factors of the fixed unknowns and the ghosts to zero, unless there are blocks.
    pub(super) fn keep(&mut self, free: FreeDofs) -> Result<()> {
        if let Inverse::Diagonal(weights) = &mut self.inverse { free.keep(weights) } else { Ok(()) }
    }
}

/// A refresh takes the same kind of diagonal or blocks. Where the new diagonal is zero, the old entry stays, as it must
/// after [`replace_zeros`](Vector::replace_zeros).
impl Preconditioner for Jacobi {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        let watch = Stopwatch::start(operator.device())?;
        let fresh = match &self.inverse {
            Inverse::Diagonal(old) => {
                let mut weights = operator.diagonal()?;
                weights.reciprocal()?;
                let mut at_zeros = weights.clone();
                at_zeros.replace_zeros(1.0)?;
                at_zeros.axpy(-1.0, &weights)?;
                weights.add_product(&at_zeros, old)?;
                Inverse::Diagonal(weights)
            }
            Inverse::PointBlocks(_, size, components) => {
                Self::point_block(operator.point_block_diagonal()?, *size, *components)?.inverse
            }
            Inverse::ElementBlocks(_) => Self::element_block(operator.element_block_diagonal()?)?.inverse,
        };
        let fresh = Self { inverse: fresh, setup: watch.elapsed()? };
        check_refresh(&fresh, operator)?;
        *self = fresh;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let name = match self.inverse {
            Inverse::Diagonal(_) => "Jacobi",
            Inverse::PointBlocks(..) => "point-block Jacobi",
            Inverse::ElementBlocks(_) => "element-block Jacobi",
        };
        Report::of(name, self, self.setup)
    }
}

impl LinearOperator for Jacobi {
    fn device(&self) -> &Device {
        match &self.inverse {
            Inverse::Diagonal(entries) | Inverse::PointBlocks(entries, ..) => entries.device(),
            Inverse::ElementBlocks(blocks) => &blocks.device,
        }
    }

    fn input_len(&self) -> usize {
        match &self.inverse {
            Inverse::Diagonal(entries) => entries.len(),
            Inverse::PointBlocks(entries, size, _) => entries.len() / size,
            Inverse::ElementBlocks(blocks) => blocks.len,
        }
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        match &self.inverse {
            Inverse::Diagonal(weights) => output.set_product(weights, input),
            Inverse::PointBlocks(blocks, size, components) => {
                output.set_block_product(blocks, *size, *components, input)
            }
            Inverse::ElementBlocks(blocks) => blocks.multiply(input, output),
        }
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}
