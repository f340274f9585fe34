//! Where in the output an element's results belong.

use ceed_dsl_codegen::signature::Role;

use super::{Assembly, Field, Form};
use crate::Restriction;
use crate::restriction::Orientation;

/// One pass through an element: the only one, or one column of an assembly.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub elem: usize,
    pub column: usize,
}

impl Field {
    /// The nodes that make up an oriented one, with their coefficients.
    pub fn row(&self, elem: usize, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let at = elem * self.elem_size() + node;
        let band = match self.orientation() {
            Orientation::None => [0, 1, 0],
            Orientation::Signs(signs) => [0, signs[at], 0],
            Orientation::Tridiagonal(rows) => rows.as_chunks().0[at],
        };
        (0..3).filter(move |&k| band[k] != 0).map(move |k| (node + k - 1, f64::from(band[k])))
    }
}

impl Form {
    /// Where a visit's result for a node and a component of an output `field` goes, if anywhere.
    pub fn destination<'a>(
        &'a self,
        field: usize,
        restriction: &'a Restriction,
        visit: Visit,
    ) -> impl Fn(usize, usize) -> Option<usize> + 'a {
        let (size, num_comp) = (restriction.elem_size(), restriction.num_comp());
        let first_row = (visit.elem * self.num_columns() + visit.column) * self.unknowns_of(Role::Output)
            + self.first_unknown(field);
        let column = self.with_role(Role::Input).find_map(|(index, field)| {
            let local = visit.column.checked_sub(self.first_unknown(index)).filter(|&n| n < field.num_unknowns())?;
            let (node, comp) = (local % field.elem_size(), local / field.elem_size());
            Some((field.restriction.as_ref()?.index(visit.elem, node, comp), node, comp))
        });
        move |node, comp| match self.assembly {
            Assembly::None => Some(restriction.index(visit.elem, node, comp)),
            Assembly::Matrix => Some(first_row + comp * size + node),
            Assembly::Diagonal => {
                column.map(|(index, ..)| index).filter(|&index| index == restriction.index(visit.elem, node, comp))
            }
            Assembly::BlockDiagonal => {
                let (_, column_node, column_comp) = column?;
                let blocks = &restriction.offsets()?[visit.elem * size..];
                (blocks[node] == blocks[column_node])
                    .then(|| (blocks[node] as usize * num_comp + comp) * num_comp + column_comp)
            }
        }
    }

    /// The length of what a run writes to its outputs.
    pub fn result_len(&self) -> usize {
        let Some((_, first)) = self.with_role(Role::Output).next() else {
            return 0;
        };
        match self.assembly {
            Assembly::None | Assembly::Diagonal => self.len_of(first),
            Assembly::Matrix => self.num_elem * self.num_columns() * self.unknowns_of(Role::Output),
            Assembly::BlockDiagonal => first.point_blocks_len().unwrap_or(0),
        }
    }
}
