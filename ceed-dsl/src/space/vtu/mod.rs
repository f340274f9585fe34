//! Writes fields as a VTU file with Lagrange cells.

mod cells;
mod draft;
mod pvtu;
mod xml;

use std::path::Path;
use std::sync::Arc;

use quick_xml::escape::escape;

use super::Space;
use super::sampler::{CellMap, Sampler};
use crate::cell::{self, DofLayout};
use crate::element::Family;
use crate::error::{Error, MeshError, Result};
use crate::memory;
use crate::mesh::Mesh;
use crate::mesh::evaluate::equispaced_rule;
use crate::mesh::numbering::Numbering;
use cells::Cells;
use draft::Draft;

impl Mesh {
    /// Writes the mesh for ParaView, with fields given as name, space and values. It needs the
    /// feature `vtu`. Collective.
    ///
    /// The cells have the highest degree among the fields and the geometry, so nothing is
    /// approximated but pyramids above degree 1, which become two tetrahedra on the same nodes. In 2D a
    /// field of two components gets a third of zeros, since VTK's vectors have three.
    ///
    /// On several ranks, or if `path` ends in `.pvtu`, each rank writes a piece beside it, and the
    /// file to open is `path` with the ending `.pvtu`.
    ///
    /// Each file is written under another name in its folder and then renamed, so a write that
    /// fails leaves the old picture as it was.
    ///
    /// ```no_run
    /// # use ceed_dsl::{Mesh, Space};
    /// let mesh = Mesh::read_gmsh("plate.msh")?;
    /// let space = Space::new(&mesh, 2, 1)?;
    /// let height = space.interpolate(|[_, y, _]| [y])?;
    /// mesh.write_vtu("plate.vtu", &[("height", &space, &height)])?;
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn write_vtu(&self, path: impl AsRef<Path>, fields: &[(&str, &Space, &[f64])]) -> Result<()> {
        self.write_files(path.as_ref(), fields)
    }

    fn write_files(&self, path: &Path, fields: &[(&str, &Space, &[f64])]) -> Result<()> {
        let ranks = self.ranks();
        ranks.agree(self.check_fields(fields).map_err(Error::from))?;
        let values: Vec<_> =
            fields.iter().map(|(_, space, values)| space.with_ghosts(values)).collect::<Result<_>>()?;
        let fields: &Vec<_> =
            &fields.iter().zip(&values).map(|(field, values)| (field.0, field.1, &**values)).collect();
        if ranks.size() == 1 && path.extension() != Some("pvtu".as_ref()) {
            return self.write_piece(path, fields)?.put_in_place();
        }
        let has_cells = self.num_cells() > 0;
        let piece = has_cells.then(|| self.write_piece(&pvtu::piece_path(path, ranks.rank()), fields));
        let piece = ranks.agree(piece.transpose())?;
        let writers = ranks.all_gather(vec![has_cells.into()])?;
        let writers: Vec<_> = (0..writers.len()).filter(|&rank| writers[rank] == [1]).collect();
        let arrays: Vec<_> = fields.iter().map(|&(name, space, _)| (name, self.width_of(space))).collect();
        let path = path.with_extension("pvtu");
        let index = (ranks.rank() == 0).then(|| Draft::write(&path, &|xml| pvtu::write_index(xml, &writers, &arrays)));
        let index = ranks.agree(index.transpose())?;
        // No file is replaced until all are written, so that a failure leaves the whole old picture.
        [piece, index].into_iter().try_for_each(|draft| ranks.agree(draft.map_or(Ok(()), Draft::put_in_place)))
    }

    fn width_of(&self, space: &Space) -> usize {
        match (space.num_values(), self.space_dim()) {
            (2, 2) => 3,
            (num_comp, _) => num_comp,
        }
    }

    fn write_piece(&self, path: &Path, fields: &[(&str, &Space, &[f64])]) -> Result<Draft> {
        let degree = fields.iter().map(|(_, space, _)| space.degree()).fold(self.geometry_degree(), usize::max);
        let points = if fields.iter().all(|(_, space, _)| space.family == Family::Lagrange) {
            self.vertices.raised_to(degree)?
        } else {
            let unshared = |topology| DofLayout::unshared(cell::num_nodes(topology, degree));
            self.vertices.with_layouts(degree, &self.topologies().map(unshared).collect::<Vec<_>>())?
        };
        let cells = Cells::new(&points);
        Draft::write(path, &|xml| {
            xml.start("UnstructuredGrid", "")?;
            xml.line(&format!(r#"<Piece NumberOfPoints="{}" NumberOfCells="{}">"#, points.num_nodes, cells.len()))?;
            // ParaView colours by this one at first.
            let scalars = fields.first().map_or(String::new(), |field| format!(r#" Scalars="{}""#, escape(field.0)));
            xml.line(&format!("<PointData{scalars}>"))?;
            for &(name, space, values) in fields {
                let width = self.width_of(space);
                xml.array("Float64", name, width, bytemuck::cast_slice(&resample(space, values, &points, width)?))?;
            }
            xml.line("</PointData>\n<Points>")?;
            xml.array("Float64", "Points", 3, bytemuck::cast_slice(&self.equispaced_positions(&points)?))?;
            xml.line("</Points>\n<Cells>")?;
            cells.write(xml)?;
            xml.line("</Cells>\n</Piece>")?;
            xml.finish("UnstructuredGrid")
        })
    }

    /// Where VTK's nodes lie, which are evenly spaced.
    fn equispaced_positions(&self, points: &Numbering) -> Result<Vec<f64>> {
        let mut positions = memory::zeroed(3 * points.num_nodes)?;
        for (number, block) in points.blocks.iter().enumerate() {
            let mut map =
                CellMap::new(&self.geometry, number, &equispaced_rule(block.topology, points.degree)?, false)?;
            for (cell, points) in block.cells().enumerate() {
                map.move_to(cell);
                for (&point, position) in points.iter().zip(&map.positions) {
                    positions[3 * point as usize..][..3].copy_from_slice(position);
                }
            }
        }
        Ok(positions)
    }

    fn check_fields(&self, fields: &[(&str, &Space, &[f64])]) -> Result<(), MeshError> {
        for (index, &(name, space, values)) in fields.iter().enumerate() {
            let refuse = |reason| Err(MeshError::FieldName { name: name.into(), reason });
            if name.trim().is_empty() {
                return refuse("is blank");
            }
            if name.contains(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}')) {
                return refuse("has a character that XML cannot hold");
            }
            if fields[..index].iter().any(|field| field.0 == name) {
                return refuse("is used twice");
            }
            let what = format!("field {name:?}");
            if !Arc::ptr_eq(&space.mesh.vertices, &self.vertices) {
                return Err(MeshError::OtherMesh { what });
            }
            space.check_declared()?;
            space.check_length(&what, values)?;
        }
        Ok(())
    }
}

/// A field at VTK's nodes, padded with zeros to `width` components.
fn resample(space: &Space, vector: &[f64], points: &Numbering, width: usize) -> Result<Vec<f64>> {
    let mut resampled = memory::zeroed(points.num_nodes * width)?;
    for (number, block) in points.blocks.iter().enumerate() {
        let mut sampler = Sampler::new(space, number, &equispaced_rule(block.topology, points.degree)?, false)?;
        for (cell, points) in block.cells().enumerate() {
            sampler.sample(cell, vector);
            for (&point, values) in points.iter().zip(sampler.values.chunks(space.num_values())) {
                resampled[point as usize * width..][..values.len()].copy_from_slice(values);
            }
        }
    }
    Ok(resampled)
}
