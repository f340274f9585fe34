//! The files of `tests/reference`, whose README defines each member.

#![allow(missing_docs, reason = "the schema is documented with the files")]

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// Flat arrays by name.
pub type Arrays = BTreeMap<String, Vec<f64>>;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Case {
    pub schema: u32,
    pub kind: String,
    pub physics: Physics,
    pub parts: Vec<Part>,
    #[serde(default)]
    pub inputs: Arrays,
    /// Only the names are kept, so that no result can depend on the values.
    pub expected: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Physics {
    pub name: String,
    #[serde(default)]
    pub params: Arrays,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Part {
    pub num_elem: usize,
    pub spaces: BTreeMap<String, Space>,
    pub points: Option<Points>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Space {
    pub components: usize,
    pub basis: Option<Basis>,
    pub restriction: Option<Restriction>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Basis {
    pub family: String,
    pub topology: String,
    pub dim: usize,
    pub tensor: bool,
    pub degree: usize,
    #[serde(rename = "Q")]
    pub q: usize,
    pub quadrature: String,
    pub points: Vec<f64>,
    pub weights: Vec<f64>,
    pub interp: Vec<f64>,
    #[serde(alias = "grad", alias = "div", alias = "curl")]
    pub derivative: Vec<f64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Restriction {
    #[serde(rename = "type")]
    pub kind: String,
    pub elem_size: usize,
    pub l_size: usize,
    pub node_stride: usize,
    pub comp_stride: usize,
    pub elem_stride: usize,
    pub num_nodes: usize,
    pub offsets: Vec<u32>,
    pub signs: Vec<i8>,
    pub tridiagonal: Vec<i8>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Points {
    pub num_points: usize,
    pub starts: Vec<usize>,
    pub ids: Vec<usize>,
    pub coords: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        let context = || format!("cannot read {}", path.display());
        let text = std::fs::read_to_string(path).with_context(context)?;
        let case: Self = serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(context)?;
        ensure!(case.schema == 1, "{} has schema {}, not 1", path.display(), case.schema);
        Ok(case)
    }

    pub fn input(&self, name: &str) -> Result<&[f64]> {
        Ok(self.inputs.get(name).with_context(|| format!("the case has no input `{name}`"))?)
    }

    pub fn first_part(&self) -> Result<&Part> {
        self.parts.first().context("the case has no parts")
    }
}

impl Physics {
    pub fn param(&self, name: &str, len: usize) -> Result<&[f64]> {
        let values = self.params.get(name).with_context(|| format!("the physics has no parameter `{name}`"))?;
        ensure!(values.len() == len, "parameter `{name}` has {} numbers, not {len}", values.len());
        Ok(values)
    }

    pub fn scalar(&self, name: &str) -> Result<f64> {
        Ok(self.param(name, 1)?[0])
    }
}

impl Part {
    pub fn space(&self, name: &str) -> Result<&Space> {
        self.spaces.get(name).with_context(|| format!("the case has no space `{name}`"))
    }
}

impl Space {
    pub fn basis(&self) -> Result<&Basis> {
        self.basis.as_ref().context("a space of the case has no basis")
    }

    pub fn restriction(&self) -> Result<&Restriction> {
        self.restriction.as_ref().context("a space of the case has no restriction")
    }
}
