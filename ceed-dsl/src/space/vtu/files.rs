//! Writes a picture's files. The ranks go through the arrays together, since each array's ghosts travel first.

use std::path::Path;

use quick_xml::escape::escape;

use super::array::Array;
use super::cells::Cells;
use super::draft::Draft;
use super::xml::{Xml, array_attributes};
use super::{Picture, pvtu};
use crate::cell::{self, DofLayout};
use crate::error::{Error, MeshError, Result};
use crate::memory;
use crate::mesh::evaluate::equispaced_rule;
use crate::mesh::numbering::Numbering;
use crate::space::sampler::CellMap;

/// The arrays at the points, or those in the cells.
pub(super) struct Section<'a> {
    pub tag: &'static str,
    pub arrays: Vec<&'a Array<'a>>,
}

impl Picture<'_> {
    pub(super) fn write_files(&self, path: &Path) -> Result<()> {
        let ranks = self.mesh.ranks();
        ranks.agree(self.check().map_err(Error::from))?;
        if ranks.size() == 1 && path.extension() != Some("pvtu".as_ref()) {
            return self.write_piece(Some(path))?.map_or(Ok(()), Draft::put_in_place);
        }
        let has_cells = self.mesh.num_cells() > 0;
        let piece = self.write_piece(has_cells.then(|| pvtu::piece_path(path, ranks.rank())).as_deref())?;
        let writers = ranks.all_gather(vec![has_cells.into()])?;
        let writers: Vec<_> = (0..writers.len()).filter(|&rank| writers[rank] == [1]).collect();
        let write_index = |xml: &mut Xml<'_>| pvtu::write_index(xml, &writers, &self.sections());
        let index = (ranks.rank() == 0).then(|| Draft::write(&path.with_extension("pvtu"), &write_index));
        let index = ranks.agree(index.transpose())?;
        // No file is replaced until all are written, so that a failure leaves the whole old picture.
        [piece, index].into_iter().try_for_each(|draft| ranks.agree(draft.map_or(Ok(()), Draft::put_in_place)))
    }

    fn check(&self) -> Result<(), MeshError> {
        for (index, array) in self.arrays.iter().enumerate() {
            let refuse = |reason| Err(MeshError::FieldName { name: array.name.clone(), reason });
            if array.name.trim().is_empty() {
                return refuse("is blank");
            } else if !super::xml::can_hold(&array.name) {
                return refuse("has a character that XML cannot hold");
            } else if self.arrays[..index].iter().any(|earlier| earlier.name == array.name) {
                return refuse("is used twice");
            }
            array.check(self.mesh)?;
        }
        Ok(())
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let (in_cells, at_points): (Vec<_>, _) = self.arrays.iter().partition(|array| array.degree() == 0);
        let mut sections = vec![Section { tag: "PointData", arrays: at_points }];
        sections.extend((!in_cells.is_empty()).then_some(Section { tag: "CellData", arrays: in_cells }));
        sections
    }

    /// Cells share their points unless an array jumps between them.
    fn points(&self) -> Result<Numbering> {
        let mesh = self.mesh;
        let degree = self.arrays.iter().map(Array::degree).fold(mesh.geometry_degree(), usize::max);
        if self.arrays.iter().all(|array| array.degree() == 0 || array.is_continuous()) {
            return mesh.vertices.raised_to(degree);
        }
        let unshared = |topology| DofLayout::unshared(cell::num_nodes(topology, degree));
        mesh.vertices.with_layouts(degree, &mesh.topologies().map(unshared).collect::<Vec<_>>())
    }

    /// A rank that has no `path` only sends its values to the others. Collective.
    fn write_piece(&self, path: Option<&Path>) -> Result<Option<Draft>> {
        let ranks = self.mesh.ranks();
        let points = &ranks.agree(self.points())?;
        let cells = Cells::new(points);
        let mut draft = ranks.agree(path.map(Draft::open).transpose())?;
        let mut write = |part: &dyn Fn(&mut Xml<'_>) -> Result<()>| {
            ranks.agree(draft.as_mut().map_or(Ok(()), |draft| part(&mut draft.xml())))
        };
        write(&|xml| {
            xml.start("UnstructuredGrid", "")?;
            xml.line(&format!(r#"<Piece NumberOfPoints="{}" NumberOfCells="{}">"#, points.num_nodes, cells.len()))
        })?;
        for Section { tag, arrays } in self.sections() {
            // ParaView colours by this one at first.
            let scalars =
                arrays.first().map_or(String::new(), |first| format!(r#" Scalars="{}""#, escape(&first.name)));
            write(&|xml| xml.line(&format!("<{tag}{scalars}>")))?;
            for array in arrays {
                let fetched = array.fetch(self.mesh)?;
                write(&|xml| write_array(xml, array, &array.tabulate(self.mesh, points, &fetched)?, &cells))?;
            }
            write(&|xml| xml.line(&format!("</{tag}>")))?;
        }
        write(&|xml| {
            xml.line("<Points>")?;
            xml.reals("Points", 3, &self.positions(points)?)?;
            xml.line("</Points>\n<Cells>")?;
            cells.write(xml)?;
            xml.line("</Cells>\n</Piece>")?;
            xml.finish("UnstructuredGrid")
        })?;
        ranks.agree(draft.as_mut().map_or(Ok(()), Draft::finish)).map(|()| draft)
    }

    /// Where VTK's nodes lie, which are evenly spaced.
    fn positions(&self, points: &Numbering) -> Result<Vec<f64>> {
        let mut positions = memory::zeroed(3 * points.num_nodes)?;
        for (number, block) in points.blocks.iter().enumerate() {
            let nodes = equispaced_rule(block.topology, points.degree)?;
            let mut map = CellMap::new(&self.mesh.geometry, number, &nodes, false)?;
            for (cell, points) in block.cells().enumerate() {
                map.move_to(cell);
                for (&point, position) in points.iter().zip(&map.positions) {
                    positions[3 * point as usize..][..3].copy_from_slice(position);
                }
            }
        }
        Ok(positions)
    }
}

fn write_array(xml: &mut Xml<'_>, array: &Array<'_>, table: &[f64], cells: &Cells<'_>) -> Result<()> {
    let width = array.columns.len();
    if array.degree() > 0 {
        return xml.reals(&array.name, width, table);
    }
    xml.array(&array_attributes("Float64", &array.name, width), cells.len() * width * size_of::<f64>(), &|bytes| {
        for (row, count) in table.chunks(width).zip(cells.counts()) {
            (0..count).try_for_each(|_| bytes.write_all(bytemuck::cast_slice(row)))?;
        }
        Ok(())
    })
}
