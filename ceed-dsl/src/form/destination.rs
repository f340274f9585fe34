//! Where in the vectors an element's unknowns and results belong.

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::{Assembly, Form};
use crate::Restriction;

/// One pass through an element: the only one, or one column of an assembly.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub elem: usize,
    pub column: usize,
}

impl Form {
    /// Where an element's unknowns lie in the vector of `role`, in the order of its matrix.
    pub fn indices(&self, role: Role, elem: usize) -> impl Iterator<Item = usize> {
        let restrictions = self.with_role(role).filter_map(|(_, field)| field.restriction.as_ref());
        restrictions.flat_map(move |restriction| {
            let size = restriction.elem_size();
            (0..size * restriction.num_comp())
                .map(move |unknown| restriction.index(elem, unknown % size, unknown / size))
        })
    }

    /// Where a visit's result for a node and a component of an output `field` goes, if anywhere.
    pub fn destination<'a>(
        &'a self,
        field: FieldId,
        restriction: &'a Restriction,
        visit: Visit,
    ) -> impl Fn(usize, usize) -> Option<usize> + 'a {
        let (size, num_comp) = (restriction.elem_size(), restriction.num_comp());
        let first_row = (visit.elem * self.num_columns() + visit.column) * self.unknowns_of(Role::Output)
            + self.first_unknown(field);
        let column = self.with_role(Role::Input).find_map(|(id, field)| {
            let local = visit.column.checked_sub(self.first_unknown(id)).filter(|&n| n < field.num_unknowns())?;
            let (node, comp) = (local % field.elem_size(), local / field.elem_size());
            let index = |comp: usize| Some(field.restriction.as_ref()?.index(visit.elem, node, comp));
            Some((index(comp)?, index(0)?, comp))
        });
        move |node, comp| match self.assembly {
            Assembly::None => Some(restriction.index(visit.elem, node, comp)),
            Assembly::Matrix | Assembly::OwnColumns => Some(first_row + comp * size + node),
            Assembly::Diagonal => {
                column.map(|(index, ..)| index).filter(|&index| index == restriction.index(visit.elem, node, comp))
            }
            Assembly::BlockDiagonal => {
                // The column may be a neighbour's, so its node is known by its first entry.
                let (_, column_start, column_comp) = column?;
                let block = restriction.offsets()?[visit.elem * size + node] as usize;
                (restriction.index(visit.elem, node, 0) == column_start)
                    .then(|| (block * num_comp + comp) * num_comp + column_comp)
            }
        }
    }

    pub fn assembles_matrices(&self) -> bool {
        matches!(self.assembly, Assembly::Matrix | Assembly::OwnColumns)
    }

    /// Whether each entry of an element's matrix is one result of a visit, and not a sum of several.
    pub fn keeps_results_apart(&self) -> bool {
        self.with_role(Role::Output).all(|(_, field)| field.keeps_results_apart())
    }

    /// The length of what a run writes to its outputs.
    pub fn result_len(&self) -> usize {
        let Some((_, first)) = self.with_role(Role::Output).next() else {
            return 0;
        };
        match self.assembly {
            Assembly::None | Assembly::Diagonal => self.len_of(first),
            Assembly::Matrix | Assembly::OwnColumns => {
                self.num_elem * self.num_columns() * self.unknowns_of(Role::Output)
            }
            Assembly::BlockDiagonal => first.point_blocks_len().unwrap_or(0),
        }
    }
}
