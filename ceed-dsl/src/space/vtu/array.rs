//! One named array of a picture: where its values come from, and their order in VTK.

use std::borrow::Cow;
use std::sync::Arc;

use super::stored::Stored;
use crate::error::{Error, MeshError, Result};
use crate::mesh::evaluate::equispaced_rule;
use crate::mesh::numbering::Numbering;
use crate::qfunction::Extents;
use crate::space::sampler::Sampler;
use crate::{Family, Mesh, Rule, Space, Vector, memory};

pub(super) struct Array<'a> {
    pub name: String,
    /// For each of VTK's components, which real of a value it is; none for a zero.
    pub columns: Vec<Option<usize>>,
    extents: Extents,
    source: Source<'a>,
}

pub(super) enum Source<'a> {
    Field(&'a Space, Unknowns<'a>),
    Cells { len: usize, of_cell: Box<OfCell<'a>> },
    Groups,
    Stored(Stored<'a>),
}

/// Writes the reals of a cell's value.
type OfCell<'a> = dyn Fn(usize, &mut [f64]) + 'a;

#[derive(Clone, Copy)]
pub(super) enum Unknowns<'a> {
    OnHost(&'a [f64]),
    OnDevice(&'a Vector),
}

impl<'a> Array<'a> {
    pub fn new(name: &str, extents: Extents, mesh: &Mesh, source: Source<'a>) -> Self {
        Self { name: name.into(), columns: columns(extents, mesh.space_dim()), extents, source }
    }

    pub fn of_field(name: &str, space: &'a Space, unknowns: Unknowns<'a>) -> Self {
        Self::new(name, Extents::Vector(space.num_values()), space.mesh(), Source::Field(space, unknowns))
    }

    /// The degree that shows it. At 0 it has one value for each cell.
    pub fn degree(&self) -> usize {
        match &self.source {
            Source::Field(space, _) if space.family == Family::Density => space.degree().max(1),
            Source::Field(space, _) => space.degree(),
            Source::Stored(stored) => stored.degree,
            Source::Cells { .. } | Source::Groups => 0,
        }
    }

    pub fn is_continuous(&self) -> bool {
        matches!(self.source, Source::Field(space, _) if space.family == Family::Lagrange)
    }

    pub fn check(&self, mesh: &Mesh) -> Result<(), MeshError> {
        let refusal = |cause| MeshError::Picture { name: self.name.clone(), cause };
        match (&self.source, self.extents) {
            (_, Extents::Record { len: 2.., .. }) => {
                Err(refusal("its values are structs or tuples; add each member under a name of its own".into()))
            }
            _ if self.columns.is_empty() => Err(refusal("its values have no components".into())),
            (Source::Field(space, unknowns), _) => {
                let (what, num_dofs) = (format!("field {:?}", self.name), space.num_dofs());
                if !Arc::ptr_eq(&space.mesh.vertices, &mesh.vertices) {
                    return Err(MeshError::OtherMesh { what });
                }
                space.check_declared()?;
                let len = match unknowns {
                    Unknowns::OnHost(values) => values.len(),
                    Unknowns::OnDevice(vector) => vector.len(),
                };
                if len == num_dofs { Ok(()) } else { Err(MeshError::Length { what, len, num_dofs }) }
            }
            (Source::Cells { len, .. }, _) if *len != mesh.num_cells() => {
                Err(refusal(format!("it has {len} values for {} cells", mesh.num_cells())))
            }
            (Source::Stored(stored), _) => stored.check(mesh).map_err(refusal),
            _ => Ok(()),
        }
    }

    /// A field's vector, on the host and with its ghosts. Collective.
    pub fn fetch(&self, mesh: &Mesh) -> Result<Cow<'a, [f64]>> {
        match &self.source {
            Source::Field(space, Unknowns::OnHost(values)) => space.with_ghosts(values),
            Source::Field(space, Unknowns::OnDevice(vector)) => {
                let values = mesh.ranks().agree(vector.to_vec())?;
                Ok(if mesh.part.is_some() { space.with_ghosts(&values)?.into_owned() } else { values }.into())
            }
            _ => Ok(Cow::Borrowed(&[])),
        }
    }

    /// VTK's components at each of the `points`, or at degree 0 in each cell, from what was [fetched](Self::fetch).
    pub fn tabulate(&self, mesh: &Mesh, points: &Numbering, fetched: &[f64]) -> Result<Vec<f64>> {
        let (width, num_reals, is_of_cells) = (self.columns.len(), self.extents.num_reals(), self.degree() == 0);
        let (len, degree) = if is_of_cells { (mesh.num_cells(), 0) } else { (points.num_nodes, points.degree) };
        let blank = if matches!(self.source, Source::Stored(_)) { f64::NAN } else { 0.0 };
        let mut table = memory::filled(len * width, blank)?;
        let mut put = |row: usize, reals: &[f64]| {
            for (entry, column) in table[row * width..].iter_mut().zip(&self.columns) {
                *entry = column.map_or(0.0, |column| reals[column]);
            }
        };
        let mut first = 0;
        for (number, block) in points.blocks.iter().enumerate() {
            let mut put_cell = |cell: usize, values: &[f64]| match is_of_cells {
                true => put(first + cell, values),
                false => (block.cell(cell).iter().zip(values.chunks(num_reals)))
                    .for_each(|(&point, reals)| put(point as usize, reals)),
            };
            let nodes = match degree {
                0 => Rule::of_order(block.topology, 0)?,
                _ => equispaced_rule(block.topology, degree)?,
            };
            match &self.source {
                Source::Field(space, _) => {
                    let mut sampler = Sampler::new(space, number, &nodes, false)?;
                    for cell in 0..block.len() {
                        sampler.sample(cell, fetched);
                        put_cell(cell, &sampler.values);
                    }
                }
                Source::Cells { of_cell, .. } => {
                    let mut reals = vec![0.0; num_reals];
                    for cell in 0..block.len() {
                        of_cell(first + cell, &mut reals);
                        put_cell(cell, &reals);
                    }
                }
                Source::Groups => {
                    for group in mesh.groups().iter().rev().filter(|group| group.dim() == mesh.dim()) {
                        for cell in group.region()?.cells_of(number, 0)? {
                            put_cell(cell, &[f64::from(group.tag())]);
                        }
                    }
                }
                Source::Stored(stored) => {
                    let refusal = |cause| Error::from(MeshError::Picture { name: self.name.clone(), cause });
                    stored.project(mesh, number, &nodes, &mut put_cell, &refusal)?;
                }
            }
            first += block.len();
        }
        Ok(table)
    }
}

/// VTK's vectors and tensors are those of three dimensions.
fn columns(extents: Extents, space_dim: usize) -> Vec<Option<usize>> {
    match extents {
        Extents::Vector(2) if space_dim == 2 => vec![Some(0), Some(1), None],
        Extents::Matrix(2, 2) => vec![Some(0), Some(1), None, Some(2), Some(3), None, None, None, None],
        Extents::Symmetric { count, dim: dim @ (2 | 3) } => {
            // From Voigt's order to `xx yy zz xy yz xz`.
            let of_one = match dim {
                2 => [Some(0), Some(1), None, Some(2), None, None],
                _ => [0, 1, 2, 5, 3, 4].map(Some),
            };
            let len = dim * (dim + 1) / 2;
            (0..6 * count).map(|n| of_one[n % 6].map(|real| n / 6 * len + real)).collect()
        }
        _ => (0..extents.num_reals()).map(Some).collect(),
    }
}
