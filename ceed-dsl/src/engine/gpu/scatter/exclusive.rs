//! Finds out whether each entry of the output has at most one term, so that its thread can write it plainly.

use ceed_dsl_codegen::signature::Role;

use crate::Restriction;
use crate::form::{Assembly, Field, Form, Sampling};
use crate::sort;

/// Whether no two results of a launch go to the same entry.
pub(super) fn has_one_term_each(form: &Form) -> bool {
    // Any restriction is like that on a single element, which should not get a kernel of its own for it.
    if form.assembly != Assembly::None || form.num_elem < 2 {
        return false;
    }
    let outputs = form.with_role(Role::Output).map(|(_, field)| unrepeated(field).map(first_and_last_index));
    let Some(mut spans) = outputs.collect::<Option<Vec<_>>>().filter(|spans| !spans.is_empty()) else {
        return false;
    };
    sort::few_by_key(&mut spans, |&span| span);
    spans.is_sorted_by(|(_, last), (first, _)| last < first)
}

/// Whether the results, which go to different entries, leave none out.
pub(super) fn covers_output(form: &Form) -> bool {
    let writes_all = |(_, field): (_, &Field)| match field.tabulation() {
        Some(sum) => sum.blocks().iter().map(|terms| terms[0].num_nodes()).sum::<usize>() == sum.num_nodes,
        // Elsewhere some points do not exist.
        None => matches!(form.sampling, Sampling::Rule(_) | Sampling::Count(_)),
    };
    form.num_elem * form.unknowns_of(Role::Output) == form.result_len() && form.with_role(Role::Output).all(writes_all)
}

/// The field's restriction, if it takes each result to one entry of its own.
fn unrepeated(field: &Field) -> Option<&Restriction> {
    field.restriction.as_ref().filter(|output| field.keeps_results_apart() && !output.has_repeated_index())
}

fn first_and_last_index(output: &Restriction) -> (usize, usize) {
    let (at, last_comp) = (output.addressing(), output.num_comp() - 1);
    let last = match output.offsets() {
        Some(_) => at.start + (at.num_nodes - 1) * at.node_stride + last_comp * at.comp_stride,
        None => output.index(output.num_elem() - 1, output.elem_size() - 1, last_comp),
    };
    (at.start, last)
}
