//! Computes the arrays that a reference case names, with the public API alone.

mod objects;
mod operators;
pub mod physics;
pub mod schema;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use ceed_dsl::{Basis, Batch, Composite, Device, Operator, Transfer, Vector};
pub use operators::operator;
use schema::{Arrays, Case, Part};

/// The arrays that `case.expected` names.
pub fn replay(case: &Case, device: &Device) -> Result<Arrays> {
    let replay = Replay { case, device, part: case.first_part()? };
    let compute = |name: &str| match case.kind.as_str() {
        "operator" | "points_operator" => replay.operator(name),
        "basis" => replay.basis(name),
        "points_basis" => replay.points_basis(name),
        "restriction" => replay.restriction(name),
        "transfer" => replay.transfer(name),
        "tables" => replay.tables(name),
        other => bail!("`{other}` is no kind of case"),
    };
    let array = |name: &String| Ok((name.clone(), compute(name).with_context(|| format!("cannot compute `{name}`"))?));
    case.expected.keys().map(array).collect()
}

struct Replay<'a> {
    case: &'a Case,
    device: &'a Device,
    /// The first part, which most kinds have alone.
    part: &'a Part,
}

impl Replay<'_> {
    fn input(&self, name: &str) -> Result<Vector> {
        Ok(Vector::from_slice(self.device, self.case.input(name)?)?)
    }

    fn unknown(&self, name: &str) -> anyhow::Error {
        anyhow::anyhow!("a case of kind `{}` has no array `{name}`", self.case.kind)
    }

    fn sum_of_parts(&self, space: &str) -> Result<Composite> {
        let build = |part| operators::operator(self.case, part, space, self.device);
        let first = Composite::from(build(self.part)?);
        self.case.parts[1..].iter().try_fold(first, |sum, part| Ok(sum.with(build(part)?)?))
    }

    fn operator(&self, name: &str) -> Result<Vec<f64>> {
        let operator = self.sum_of_parts("u")?;
        let result = match name {
            "apply" => operator.applied_to(&self.input("u")?)?,
            "apply_transpose" => operator.transpose()?.applied_to(&self.input("u")?)?,
            "diagonal" => operator.diagonal()?,
            "point_block_diagonal" => operator.point_block_diagonal()?,
            "qfunction" => return self.for_each_part(|part| self.qfunction(part)),
            "matrix_rows" | "matrix_cols" | "matrix_values" => {
                let (pattern, mut summed) = (operator.matrix_pattern()?, BTreeMap::new());
                for (place, value) in pattern.rows().iter().zip(pattern.cols()).zip(operator.matrix_values()?.to_vec()?)
                {
                    *summed.entry(place).or_insert(0.0) += value;
                }
                let pick = |((&row, &col), value)| match name {
                    "matrix_rows" => row as f64,
                    "matrix_cols" => col as f64,
                    _ => value,
                };
                return Ok(summed.into_iter().map(pick).collect());
            }
            _ => return Err(self.unknown(name)),
        };
        Ok(result.to_vec()?)
    }

    fn for_each_part(&self, array: impl Fn(&Part) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        Ok(self.case.parts.iter().map(array).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The schema has `[e][in][out][q]`, with a gradient's direction slower than its component.
    fn qfunction(&self, part: &Part) -> Result<Vec<f64>> {
        ensure!(part.points.is_none(), "the schema has no layout for it at arbitrary points");
        let (basis, num_comp) = (objects::basis(part, "u")?, part.space("u")?.components);
        let (dim, num_points) = (basis.dim(), basis.rule().num_points());
        let matrices = operators::operator(self.case, part, "u", self.device)?.assemble_qfunction()?.to_vec()?;
        let size = matrices.len().checked_div(part.num_elem * num_points).unwrap_or(0).isqrt();
        let mut ours: Vec<_> = (0..size).collect();
        let first_gradient = match self.case.physics.name.as_str() {
            "advection_diffusion_reaction" => num_comp,
            _ => 0,
        };
        if let Some(gradient) = ours.get_mut(first_gradient..first_gradient + num_comp * dim) {
            gradient
                .iter_mut()
                .enumerate()
                .for_each(|(n, at)| *at = first_gradient + n % num_comp * dim + n / num_comp);
        }
        let entry = |n: usize| {
            let (q, output, input, elem) =
                (n % num_points, n / num_points % size, n / num_points / size % size, n / num_points / size / size);
            matrices[((elem * num_points + q) * size + ours[input]) * size + ours[output]]
        };
        Ok((0..matrices.len()).map(entry).collect())
    }

    /// The operator that an array's name starts with, and the input that its transpose takes.
    fn stage(&self, name: &str, basis: &Basis, batch: Batch) -> Result<(Operator, Option<&[f64]>)> {
        let (stage, input): (fn(&Basis, &Device, Batch, usize) -> _, _) = match name.trim_end_matches("_transpose") {
            "interp" => (Basis::interp, "values"),
            "grad" => (Basis::grad, "grads"),
            _ => return Err(self.unknown(name)),
        };
        let input = name.ends_with("_transpose").then(|| self.case.input(input)).transpose()?;
        Ok((stage(basis, self.device, batch, self.part.space("u")?.components)?, input))
    }

    fn basis(&self, name: &str) -> Result<Vec<f64>> {
        let (basis, num_elem) = (objects::basis(self.part, "u")?, self.part.num_elem);
        if name == "weights" {
            return Ok(basis.weights(self.device, 1)?.to_vec()?);
        }
        let (stage, at_points) = self.stage(name, &basis, Batch::Elements(num_elem))?;
        let (num_points, num_comp) = (basis.rule().num_points(), self.part.space("u")?.components);
        let width = stage.output_len() / (num_elem * num_points * num_comp).max(1);
        Ok(match at_points {
            None => reverse_axes(&stage.applied_to(&self.input("e")?)?.to_vec()?, [num_points, num_comp, width])?,
            Some(values) => {
                let values = Vector::from_slice(self.device, &reverse_axes(values, [width, num_comp, num_points])?)?;
                stage.transpose()?.applied_to(&values)?.to_vec()?
            }
        })
    }

    fn points_basis(&self, name: &str) -> Result<Vec<f64>> {
        let points = objects::points(self.part)?.context("the case has no points")?;
        let (basis, restriction) = (objects::basis(self.part, "u")?, objects::restriction(self.part, "u")?);
        let (stage, at_points) = self.stage(name, &basis, Batch::Points(&points))?;
        let (gather, num_comp) = (restriction.gather(self.device)?, restriction.num_comp());
        let width = stage.output_len() / (points.len() * num_comp).max(1);
        Ok(match at_points {
            None => reverse_axes(
                &stage.applied_to(&gather.applied_to(&self.input("u")?)?)?.to_vec()?,
                [1, num_comp, width],
            )?,
            Some(values) => {
                let values = Vector::from_slice(self.device, &reverse_axes(values, [1, width, num_comp])?)?;
                gather.transpose()?.applied_to(&stage.transpose()?.applied_to(&values)?)?.to_vec()?
            }
        })
    }

    fn restriction(&self, name: &str) -> Result<Vec<f64>> {
        let gather = objects::restriction(self.part, "u")?.gather(self.device)?;
        let result = match name {
            "gather" => gather.applied_to(&self.input("u")?)?,
            "scatter" => gather.transpose()?.applied_to(&self.input("e")?)?,
            _ => return Err(self.unknown(name)),
        };
        Ok(result.to_vec()?)
    }

    fn transfer(&self, name: &str) -> Result<Vec<f64>> {
        let mut spaces = Vec::new();
        for part in &self.case.parts {
            let space = |key| Ok::<_, anyhow::Error>((objects::restriction(part, key)?, objects::basis(part, key)?));
            spaces.push([space("coarse")?, space("u")?]);
        }
        let parts: Vec<_> =
            spaces.iter().map(|pair| pair.each_ref().map(|(restriction, basis)| (restriction, basis))).collect();
        let transfer = Transfer::new(self.device, &parts)?;
        let [coarse, fine] = parts[0].map(|(restriction, _)| Vector::zeros(self.device, restriction.l_size()));
        let (coarse, fine) = (&mut coarse?, &mut fine?);
        let result = match name {
            "multiplicity" => {
                for [_, (restriction, _)] in parts {
                    fine.axpy(1.0, &restriction.multiplicity(self.device)?)?;
                }
                fine
            }
            "prolong" => transfer.prolong(&self.input("coarse")?, fine).map(|()| fine)?,
            "restrict" => transfer.restrict(&self.input("u")?, coarse).map(|()| coarse)?,
            "coarse_apply" => self.sum_of_parts("coarse")?.apply(&self.input("coarse")?, coarse).map(|()| coarse)?,
            _ => return Err(self.unknown(name)),
        };
        Ok(result.to_vec()?)
    }

    fn tables(&self, name: &str) -> Result<Vec<f64>> {
        self.for_each_part(|part| {
            let basis = objects::basis(part, "u")?;
            let table = match name {
                "nodes" => basis.nodes().context("a basis from tables has no nodes")?,
                "points" => basis.rule().points(),
                "weights" => basis.rule().weights(),
                "interp" => basis.value_table(),
                "grad" => basis.derivative_table(),
                _ => return Err(self.unknown(name)),
            };
            Ok(table.to_vec())
        })
    }
}

/// Turns each block `[a][b][c]` of `values` into `[c][b][a]`.
fn reverse_axes(values: &[f64], [a, b, c]: [usize; 3]) -> Result<Vec<f64>> {
    let len = a * b * c;
    ensure!(values.len().is_multiple_of(len), "{} numbers are no whole blocks of {len}", values.len());
    let entry = |n: usize| values[n / len * len + (n % a * b + n / a % b) * c + n / a / b % c];
    Ok((0..values.len()).map(entry).collect())
}
