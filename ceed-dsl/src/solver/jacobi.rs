//! Preconditioning by the diagonal, or by the blocks on it.

use crate::{Components, Device, LinearOperator, Result, Vector};

/// Divides by an operator's diagonal or its point blocks. Where that is zero, so is the result.
///
/// Ghosts and unknowns of no element need that. A solve that fails because a free unknown has a zero on
/// the diagonal names the unknown in its error.
#[derive(Clone, Debug)]
pub struct Jacobi {
    inverse: Vector,
    /// The blocks' size, and the order of the vectors that they multiply.
    blocks: Option<(usize, Components)>,
}

impl Jacobi {
    /// The preconditioner for an operator with this diagonal.
    pub fn new(diagonal: Vector) -> Result<Self> {
        let mut diagonal = diagonal.into_owned()?;
        diagonal.reciprocal()?;
        Ok(Self { inverse: diagonal, blocks: None })
    }

    /// The preconditioner for an operator with this
    /// [point-block diagonal](crate::Operator::point_block_diagonal), on `num_comp` components in
    /// the order `components`. A [`Space`](crate::Space) has them interleaved.
    pub fn point_block(blocks: Vector, num_comp: usize, components: Components) -> Result<Self> {
        let mut blocks = blocks.into_owned()?;
        blocks.invert_blocks(num_comp)?;
        Ok(Self { inverse: blocks, blocks: Some((num_comp, components)) })
    }

    /// The factor of each entry, unless there are blocks. Solvers fuse it into their own passes.
    pub(super) fn weights(&self) -> Option<&Vector> {
        self.blocks.is_none().then_some(&self.inverse)
    }
}

impl LinearOperator for Jacobi {
    fn device(&self) -> &Device {
        self.inverse.device()
    }

    fn input_len(&self) -> usize {
        self.inverse.len() / self.blocks.map_or(1, |(size, _)| size)
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        match self.blocks {
            None => output.set_product(&self.inverse, input),
            Some((size, components)) => output.set_block_product(&self.inverse, size, components, input),
        }
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}
