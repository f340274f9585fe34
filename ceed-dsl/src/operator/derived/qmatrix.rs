//! A linear operator's matrix at each point, and the operator that applies it from memory.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use crate::form::{Assembly, Columns, Field, Form, Pointwise};
use crate::operator::fused::Fused;
use crate::operator::{Composite, Operator};
use crate::{Result, Vector};

impl<B> Operator<B> {
    /// The matrix that the function applies at each point, as `[elem][point][in][out]`.
    ///
    /// It maps reference space to reference space, so it includes the weight and the geometry. `in`
    /// runs over the `input` fields in the header's order and `out` over the `output` fields. Each
    /// field has its values `[comp][direction]`, if the function uses them, and then its derivatives
    /// `[comp][direction]`. At arbitrary points the result is `[point][in][out]`.
    pub fn assemble_qfunction(&self) -> Result<Vector> {
        let fused = self.linear()?;
        let matrix = fused.columns()?;
        let len = matrix.num_inputs * matrix.num_outputs;
        entries(fused, matrix, (0..len).map(Some).collect())
    }

    /// An operator that applies the [assembled qfunction](Self::assemble_qfunction) from memory.
    ///
    /// That trades the function's arithmetic and data for one matrix at each point, of which a
    /// symmetric one stores a triangle. It writes no `store` fields.
    pub fn precompute(&self) -> Result<Operator> {
        let fused = self.linear()?;
        let matrix = fused.columns()?;
        let (num_inputs, num_outputs) = (matrix.num_inputs, matrix.num_outputs);
        let is_symmetric = num_inputs == num_outputs && num_inputs > 1 && is_symmetric(fused)?;
        let pairs = (0..num_inputs).flat_map(|input| (0..num_outputs).map(move |output| (input, output)));
        let source = |(input, output): (usize, usize)| match (input.max(output), input.min(output)) {
            (row, col) if is_symmetric => row * (row + 1) / 2 + col,
            _ => input * num_outputs + output,
        };
        let sources: Vec<_> = pairs.clone().map(source).collect();
        let target = |(input, output)| (input <= output || !is_symmetric).then(|| source((input, output)));
        let stored = entries(fused, matrix, pairs.map(target).collect())?;

        let original = fused.form();
        let active = original.fields.iter().filter(|field| field.is_active());
        let num_stored = sources.iter().max().map_or(0, |last| last + 1);
        let form = Form {
            name: format!("{}_precomputed", original.name),
            fields: active.cloned().chain([Field::at_points("matrix", Role::Data, num_stored)]).collect(),
            reads_weight: false,
            ..original.clone()
        };
        let pointwise = Arc::new(Pointwise::Stored { sources, num_inputs });
        Ok(fused.child(form, pointwise, vec![stored])?.placed_like(fused)?.into())
    }
}

impl Composite {
    /// The sum of the parts, each [precomputed](Operator::precompute).
    pub fn precompute(&self) -> Result<Self> {
        Self::of(self.parts().map(Operator::precompute), self.overlap.clone())?
            .with_across(self, |term| Ok(term.with(term.operator.precompute()?)))
    }
}

fn entries(fused: &Fused, matrix: Columns, targets: Vec<Option<usize>>) -> Result<Vector> {
    let len = targets.iter().flatten().max().map_or(0, |last| last + 1);
    at_each_point(fused, "matrix", len, Pointwise::Entries { matrix, targets })
}

fn is_symmetric(fused: &Fused) -> Result<bool> {
    Ok(at_each_point(fused, "asymmetry", 1, Pointwise::Asymmetry(fused.columns()?))?.sum()? == 0.0)
}

fn at_each_point(fused: &Fused, name: &str, len: usize, pointwise: Pointwise) -> Result<Vector> {
    let fields = vec![Field::at_points(name, Role::Output, len)];
    fused.derive(name, fields, Assembly::None, Arc::new(pointwise))?.evaluate()
}
