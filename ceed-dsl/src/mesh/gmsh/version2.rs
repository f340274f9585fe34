//! The sections of MSH 2.2.

use super::contents::Contents;
use super::cursor::Cursor;
use super::element_type;
use crate::mesh::listing::{Batch, ElementType, Physical};
use crate::{Result, memory};

/// `$Nodes` or `$ParametricNodes`.
pub(super) fn read_nodes(cursor: &mut Cursor<'_>, contents: &mut Contents) -> Result<()> {
    let is_parametric = cursor.section == "ParametricNodes";
    let count = cursor.count_line("nodes", 4)?;
    memory::reserve(&mut contents.listing.nodes, count)?;
    for _ in 0..count {
        contents.listing.nodes.push((cursor.tag("a node tag")?, cursor.point()?));
        if is_parametric {
            let dim = cursor.dimension()?;
            cursor.int("an entity tag")?;
            // A node inside a volume has none.
            for _ in 0..dim % 3 {
                cursor.real("a parametric coordinate")?;
            }
        }
    }
    Ok(())
}

pub(super) fn read_elements(cursor: &mut Cursor<'_>, contents: &mut Contents) -> Result<()> {
    let mut left = cursor.count_line("elements", 2)?;
    while left > 0 {
        if cursor.binary.is_none() {
            let tag = cursor.tag("an element tag")?;
            let kind = element_type::read(cursor)?;
            let num_labels = cursor.count("tags", 1)?;
            read_element(cursor, contents, tag, kind, num_labels)?;
            left -= 1;
            continue;
        }
        let kind = element_type::read(cursor)?;
        let count = cursor.count("elements", 1 + kind.num_nodes)?;
        left = left.checked_sub(count).ok_or_else(|| cursor.unexpected(&format!("at most {left} elements"), count))?;
        let num_labels = cursor.count("tags", 1)?;
        for _ in 0..count {
            let tag = cursor.tag("an element tag")?;
            read_element(cursor, contents, tag, kind, num_labels)?;
        }
    }
    Ok(())
}

/// The first label is the physical group, or 0 for none. The others are the entity and partitions.
fn read_element(
    cursor: &mut Cursor<'_>,
    contents: &mut Contents,
    tag: u64,
    kind: ElementType,
    num_labels: usize,
) -> Result<()> {
    let (mut group, mut entity) = (None, 0);
    for label in 0..num_labels {
        let value = cursor.int("a tag")?;
        if label == 0 && value != 0 {
            // In this version Gmsh lists a reversed element's nodes in their new order.
            group = Some(Physical { tag: value.unsigned_abs(), is_reversed: false });
        } else if label == 1 {
            entity = value;
        }
    }
    // An element of several groups is written once for each, so their batches take turns.
    let batches = &mut contents.listing.batches;
    let mut recent = (0..batches.len()).rev().take(8);
    let place = recent.find(|&n| batches[n].kind == kind && batches[n].groups == group.as_slice());
    let place = place.unwrap_or_else(|| {
        batches.push(Batch::new(kind, group.as_slice().to_vec()));
        batches.len() - 1
    });
    if kind.dim() < 3 {
        contents.model.add_element((kind.dim(), entity), place, batches[place].tags.len())?;
    }
    batches[place].read_element(tag, cursor)
}
