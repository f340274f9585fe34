//! Collects the blocks of a preconditioner, checks them and makes them.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use super::{Block, BlockPreconditioner, Origin, Shape, refusal, signs};
use crate::operator::check_range;
use crate::solver::checks::{check_part, check_square};
use crate::solver::dirichlet::Dirichlet;
use crate::solver::free_dofs::FreeDofs;
use crate::solver::preconditioner::Preconditioner;
use crate::solver::report::Stopwatch;
use crate::{Composite, LinearOperator, Result, Vector};

type Make<'a> = Box<dyn FnOnce(&Composite, &Dirichlet) -> Result<Box<dyn Preconditioner + Send + Sync>> + 'a>;

/// The blocks of a [`BlockPreconditioner`], in the order in which they are eliminated. Together they must cover the
/// system's vector. Each is the [range](crate::Space::range) of a joined space, or of several in a row.
#[must_use = "nothing is made until `build` is called"]
pub struct BlockBuilder<'a> {
    shape: Shape,
    system: Composite,
    conditions: Option<&'a Dirichlet>,
    blocks: Vec<(Range<usize>, Source, Make<'a>)>,
}

enum Source {
    DiagonalBlock,
    OtherOperator(Composite),
    WholeSystem,
}

impl<'a> BlockBuilder<'a> {
    pub(super) fn new(shape: Shape, system: Composite, conditions: Option<&'a Dirichlet>) -> Self {
        Self { shape, system, conditions, blocks: Vec::new() }
    }

    /// Adds a block whose preconditioner `make` makes from the system's own [block](Composite::block) on `range`, and
    /// the [conditions](Dirichlet::block) there. A negative block is negated first.
    pub fn block<P: Preconditioner + Send + Sync + 'static>(
        self,
        range: Range<usize>,
        make: impl FnOnce(&Composite, &Dirichlet) -> Result<P> + 'a,
    ) -> Self {
        self.add(range, Source::DiagonalBlock, make)
    }

    /// The same with the block of another operator on the joined spaces, such as a pressure's mass.
    pub fn block_of<P: Preconditioner + Send + Sync + 'static>(
        self,
        operator: impl Into<Composite>,
        range: Range<usize>,
        make: impl FnOnce(&Composite, &Dirichlet) -> Result<P> + 'a,
    ) -> Self {
        self.add(range, Source::OtherOperator(operator.into()), make)
    }

    /// Adds a block whose preconditioner `make` makes from the whole system and all conditions. That preconditioner
    /// takes the block's short vectors, and its `refresh` is given the whole system.
    pub fn schur_complement<P: Preconditioner + Send + Sync + 'static>(
        self,
        range: Range<usize>,
        make: impl FnOnce(&Composite, &Dirichlet) -> Result<P> + 'a,
    ) -> Self {
        self.add(range, Source::WholeSystem, make)
    }

    fn add<P: Preconditioner + Send + Sync + 'static>(
        mut self,
        range: Range<usize>,
        source: Source,
        make: impl FnOnce(&Composite, &Dirichlet) -> Result<P> + 'a,
    ) -> Self {
        self.blocks.push((range, source, Box::new(|operator, conditions| Ok(Box::new(make(operator, conditions)?)))));
        self
    }

    /// Makes the blocks' preconditioners, and finds their signs. Collective.
    ///
    /// It warns through `log` of one that is far too large or too small.
    pub fn build(self) -> Result<BlockPreconditioner> {
        let Self { shape, system, conditions, blocks: wanted } = self;
        let (device, len) = (system.device().clone(), system.input_len());
        let watch = Stopwatch::start(&device)?;
        check_square(&system)?;
        FreeDofs::new(&system, conditions).check_ranks()?;
        let conditions = conditions.map_or_else(|| Dirichlet::zero(&device, len, &[]), Dirichlet::homogeneous)?;
        conditions.check(&system)?;
        let ranks = system.halo().map(|halo| halo.ranks().clone()).unwrap_or_default();
        ranks.agree(check_cover(wanted.iter().map(|(range, ..)| range.clone()).collect(), len))?;

        let (mut blocks, mut work) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (number, (range, source, make)) in wanted.into_iter().enumerate() {
            let (own, halo) = (conditions.block(range.clone())?, system.halo().map(|halo| halo.of_range(&range)));
            let (inverse, origin) = match source {
                Source::WholeSystem => (make(&system, &conditions)?, Origin::WholeSystem),
                Source::DiagonalBlock => {
                    let Some((block, is_negated)) = signs::positive_block(&system, &range, &own)? else {
                        return refusal(format!(
                            "the system is zero in block {number}, as at a saddle point; write an operator that is \
                             like its Schur complement, such as the pressure's mass over the viscosity, and give it \
                             to `block_of`"
                        ));
                    };
                    (make(&block, &own)?, Origin::DiagonalBlock { is_negated })
                }
                Source::OtherOperator(other) => {
                    for len in [other.input_len(), other.output_len()] {
                        ranks.agree(check_part(&system, "the operator of `block_of`", other.device(), len))?;
                    }
                    let Some((block, _)) = signs::positive_block(&other, &range, &own)? else {
                        return refusal(format!("the operator that was given for block {number} is zero there"));
                    };
                    (make(&block, &own)?, Origin::OtherOperator)
                }
            };
            ranks.agree(check_inverse(number, &*inverse, range.len(), &system))?;
            for vectors in &mut work {
                vectors.push(Vector::zeros(&device, range.len())?);
            }
            let (halo, couplings) = (halo.transpose()?, Vec::new());
            blocks.push(Block { range, conditions: own, halo, origin, inverse, is_negated: false, couplings });
        }
        let mut all = BlockPreconditioner { shape, system, blocks, work: work.into(), setup: Duration::ZERO };
        all.couple()?;
        signs::choose(&mut all)?;
        all.setup = watch.elapsed()?;
        Ok(all)
    }
}

fn check_cover(ranges: Vec<Range<usize>>, len: usize) -> Result<()> {
    for (number, range) in ranges.iter().enumerate() {
        check_range(range, len)?;
        let overlaps = |other: &Range<usize>| other.start.max(range.start) < other.end.min(range.end);
        if let Some(earlier) = ranges[..number].iter().position(overlaps) {
            return refusal(format!(
                "blocks {earlier} and {number} have the entries {:?} and {range:?}, which overlap",
                ranges[earlier]
            ));
        }
    }
    let is_left_out = |&index: &usize| index < len && !ranges.iter().any(|range| range.contains(&index));
    let Some(start) = [0].into_iter().chain(ranges.iter().map(|range| range.end)).find(is_left_out) else {
        return Ok(());
    };
    let end = ranges.iter().map(|range| range.start).filter(|&next| next > start).fold(len, usize::min);
    refusal(format!("no block has the entries {:?}; each of the joined spaces needs one", start..end))
}

fn check_inverse(number: usize, inverse: &dyn LinearOperator, len: usize, system: &Composite) -> Result<()> {
    check_square(inverse)?;
    let (found, device, expected) = (inverse.input_len(), inverse.device(), system.device());
    if (found, device) == (len, expected) {
        return Ok(());
    }
    refusal(format!(
        "block {number} has {len} entries on {expected}, and its preconditioner takes {found} on {device}; make it \
         for the block's own vectors"
    ))
}

impl fmt::Debug for BlockBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges: Vec<_> = self.blocks.iter().map(|(range, ..)| range).collect();
        f.debug_tuple("BlockBuilder").field(&self.shape).field(&ranges).finish()
    }
}
