//! The block of an operator between two ranges of its vectors, as an operator on those ranges alone.
//!
//! Its parts have only the fields that lie in the ranges. The user's function gets zeros for the other inputs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form};
use crate::operator::across::Across;
use crate::operator::fused::Fused;
use crate::operator::overlap::Overlap;
use crate::operator::{Composite, LinearOperator};
use crate::parallel::Layer;
use crate::{Halo, Ranks, Restriction, Result, memory};

impl Composite {
    /// The block of a linear operator that takes the entries `columns` of its input to the entries `rows` of its
    /// output. Each is the [range](crate::Space::range) of a joined space, or of several in a row. Collective.
    ///
    /// The block works on vectors that hold only those entries, and evaluates only their fields.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// # fn split(stokes: &Composite, velocity: &Space, pressure: &Space, walls: &Dirichlet) -> ceed_dsl::Result<()> {
    /// let viscous = stokes.block(velocity.range(), velocity.range())?;
    /// let multigrid = Multigrid::new(&viscous, &walls.block(velocity.range())?)?;
    /// let divergence = stokes.block(pressure.range(), velocity.range())?.assemble()?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Result<Self> {
        let absent = || OperatorError::NoBlock { rows: rows.clone(), columns: columns.clone() }.into();
        self.signed_block(&rows, &columns, false)?.ok_or_else(absent)
    }

    /// The block or its negative. None if no part has fields in both ranges.
    pub(crate) fn signed_block(
        &self,
        rows: &Range<usize>,
        columns: &Range<usize>,
        is_negated: bool,
    ) -> Result<Option<Self>> {
        let ranks = self.halo().map(|halo| halo.ranks().clone()).unwrap_or_default();
        let checked = check_range(rows, self.output_len()).and_then(|()| check_range(columns, self.input_len()));
        ranks.agree(checked)?;
        let kept = [Kept::Range(columns), Kept::Range(rows)];
        let Some(mut block) = block_of_parts(&self.linear_parts_within_rank()?, kept, is_negated, &ranks)? else {
            return Ok(None);
        };
        let Some(whole) = &self.overlap else {
            return Ok(Some(block));
        };
        let halos = [whole.input.of_range(columns)?, whole.output.of_range(rows)?];
        let is_square = ranks.max([f64::from(rows != columns)])? == [0.0];
        for term in &self.across {
            block.across.extend(block_across(term, [columns, rows], &halos, is_square, is_negated)?);
        }
        Ok(Some(Self { overlap: Some(Overlap::new(&halos[0], &halos[1])), ..block }))
    }
}

pub(crate) fn check_range(range: &Range<usize>, len: usize) -> Result<()> {
    if range.start <= range.end && range.end <= len {
        return Ok(());
    }
    Err(OperatorError::BlockRange { range: range.clone(), len }.into())
}

/// The entries of a vector that a block has.
#[derive(Clone, Copy)]
enum Kept<'a> {
    Range(&'a Range<usize>),
    Ascending(&'a [usize]),
}

impl Kept<'_> {
    fn count_before(self, index: usize) -> usize {
        match self {
            Self::Range(range) => index.clamp(range.start, range.end) - range.start,
            Self::Ascending(entries) => entries.partition_point(|&entry| entry < index),
        }
    }

    /// Whether the block has the field. None if the field has no entries on this rank.
    fn holds(self, field: &Field) -> Result<Option<bool>> {
        let extent = restriction_of(field)?.extent();
        match self.count_before(extent.end) - self.count_before(extent.start) {
            _ if extent.is_empty() => Ok(None),
            0 => Ok(Some(false)),
            count if count == extent.len() => Ok(Some(true)),
            _ => Err(OperatorError::BlockCutsField { field: field.name.clone(), extent }.into()),
        }
    }
}

fn restriction_of(field: &Field) -> Result<&Restriction> {
    Ok(field.restriction.as_ref().ok_or_else(|| OperatorError::NoRestriction { field: field.name.clone() })?)
}

/// `kept` is for the input and the output. Collective.
fn block_of_parts(parts: &[&Fused], kept: [Kept; 2], is_negated: bool, ranks: &Ranks) -> Result<Option<Composite>> {
    let kept_for = |field: &Field| kept[usize::from(field.role == Role::Output)];
    // A rank with no cells cannot tell where its fields lie, and goes by what the others say of their names.
    let verdict = |form: &Form, field: &Field, is_held: bool| {
        let mut hasher = DefaultHasher::new();
        (&form.name, &field.name, field.role == Role::Output, is_held).hash(&mut hasher);
        hasher.finish()
    };
    let own_verdicts = || -> Result<_> {
        let mut verdicts = Vec::new();
        for form in parts.iter().map(|part| part.form()) {
            for field in form.fields.iter().filter(|field| field.is_active()) {
                verdicts.extend(kept_for(field).holds(field)?.map(|is_held| verdict(form, field, is_held)));
            }
        }
        Ok(verdicts)
    };
    let verdicts = ranks.all_gather(ranks.agree(own_verdicts())?)?.concat();

    // Fields that share a restriction go on sharing one.
    let mut moved: Vec<(u64, Restriction)> = Vec::new();
    let mut block_of = |part: &Fused| -> Result<_> {
        let (form, mut fields) = (part.form(), Vec::new());
        let mut is_held = vec![false; form.fields.len()];
        for (id, field) in form.fields().filter(|(_, field)| field.is_active()) {
            let (kept, whole) = (kept_for(field), restriction_of(field)?);
            let is_said = |is_held| verdicts.contains(&verdict(form, field, is_held));
            is_held[id.0] = kept.holds(field)?.unwrap_or_else(|| is_said(true) || !is_said(false));
            if is_held[id.0] {
                let short = whole.moved_to(kept.count_before(whole.extent().start), kept.count_before(whole.l_size()));
                let known = moved.iter().find(|(id, known)| *id == whole.id() && known.same_as(&short));
                let short = known.map_or(short, |(_, known)| known.clone());
                moved.push((whole.id(), short.clone()));
                fields.push(Field { restriction: Some(short), ..field.clone() });
            }
        }
        if [Role::Input, Role::Output].iter().any(|&role| fields.iter().all(|field| field.role != role)) {
            return Ok(None);
        }
        let pointwise = part.block_of_pointwise(&|field| is_held[field.0], is_negated);
        let suffix = if is_negated { "negated_block" } else { "block" };
        Ok(Some(part.derive(suffix, fields, Assembly::None, pointwise)?))
    };
    let blocks: Result<Vec<_>> = parts.iter().filter_map(|part| block_of(part).transpose()).collect();
    let blocks = ranks.agree(blocks)?;
    (!blocks.is_empty()).then(|| Composite::of(blocks.into_iter().map(|block| Ok(block.into())), None)).transpose()
}

/// The `ranges` and their `halos` are those of the input and the output. Collective.
fn block_across(
    term: &Across,
    ranges: [&Range<usize>; 2],
    halos: &[Halo; 2],
    is_square: bool,
    is_negated: bool,
) -> Result<Option<Across>> {
    let Some((input, output)) = term.input.as_ref().zip(term.output.as_ref()) else {
        return Err(OperatorError::AcrossRanks { what: "block" }.into());
    };
    let shorten = |layer: &Layer, side: usize| -> Result<_> {
        let entries = memory::collect(ranges[side].clone())?;
        let (layer, places) = layer.of_entries(&entries, &halos[side], term.operator.device())?;
        Ok((Arc::new(layer), places))
    };
    let from = shorten(input, 0)?;
    let to = if is_square && Arc::ptr_eq(input, output) { from.clone() } else { shorten(output, 1)? };
    let kept = [Kept::Ascending(&from.1), Kept::Ascending(&to.1)];
    let block = block_of_parts(&term.operator.linear_parts()?, kept, is_negated, halos[0].ranks())?;
    block.map(|block| Across::new(block, Some(from.0), Some(to.0))).transpose()
}
