//! Preconditioning by the diagonal, or by the blocks on it.

use crate::backend::vector::BlockProduct;
use crate::{Components, Device, ElementBlockDiagonal, LinearOperator, Result, Vector};

/// Divides by an operator's diagonal, its point blocks or its element blocks. Where that is zero, so is the result.
///
/// Ghosts and unknowns of no element need that. A solve that fails because a free unknown has a zero on
/// the diagonal names the unknown in its error.
#[derive(Clone, Debug)]
pub struct Jacobi {
    inverse: Inverse,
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
        Ok(Self { inverse: Inverse::Diagonal(diagonal) })
    }

    /// The preconditioner for an operator with this
    /// [point-block diagonal](crate::Operator::point_block_diagonal), on `num_comp` components in
    /// the order `components`. A [`Space`](crate::Space) has them interleaved.
    pub fn point_block(blocks: Vector, num_comp: usize, components: Components) -> Result<Self> {
        let mut blocks = blocks.into_owned()?;
        blocks.invert_blocks(num_comp)?;
        Ok(Self { inverse: Inverse::PointBlocks(blocks, num_comp, components) })
    }

    /// The preconditioner for an operator on discontinuous spaces with this
    /// [element-block diagonal](crate::Composite::element_block_diagonal).
    pub fn element_block(blocks: ElementBlockDiagonal) -> Result<Self> {
        Ok(Self { inverse: Inverse::ElementBlocks(blocks.matrix.into_inverse()?) })
    }

    /// The factor of each entry, unless there are blocks. Solvers fuse it into their own passes.
    pub(super) fn weights(&self) -> Option<&Vector> {
        if let Inverse::Diagonal(weights) = &self.inverse { Some(weights) } else { None }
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
