//! Puts an operator's spaces on the facets of a mesh's cells.

use ceed_dsl_codegen::signature::{Argument, Evaluation, FieldId, Role};

use super::fields::{Fields, reals_at_point};
use crate::cell::Visit;
use crate::error::MeshError;
use crate::mesh::neighbours::Neighbours;
use crate::mesh::numbering::Numbering;
use crate::mesh::periodic::motion::Matrix;
use crate::operator::{FacetFields, Placement, Source, Values, Visits};
use crate::restriction::Rotations;
use crate::{Device, Family, Halo, Quadrature, Region, Result, Space, Topology, Vector, memory};

impl Fields<'_> {
    /// Whether a region's elements are taken as facets of cells. Surface elements cost less, and give the same for
    /// the values of Lagrange functions.
    pub(super) fn needs_cells(&self, region: &Region, quadrature: Quadrature) -> bool {
        let mesh = self.first().1.mesh();
        let lies_in_facet = |argument: &Argument| match argument.evaluation {
            _ if argument.is_outer => false,
            Evaluation::Interp | Evaluation::Value | Evaluation::Weight => true,
            Evaluation::Grad => argument.is_tangential,
            Evaluation::Normal => mesh.dim() == mesh.space_dim(),
            _ => false,
        };
        let triangles = quadrature.rule(Topology::Triangle).ok().filter(|_| region.dim() == 2);
        let is_surface_enough = region.dim() > 0
            && self.on_spaces().all(|(_, space)| space.family == Family::Lagrange)
            && self.signature.arguments.iter().all(lies_in_facet)
            && triangles.is_none_or(|rule| rule.symmetric().is_ok_and(|symmetric| symmetric.same_as(&rule)));
        region.dim() + 1 == mesh.dim() && !is_surface_enough
    }

    /// Collective.
    pub(super) fn place_on_facets(
        &self,
        region: &Region,
        quadrature: Quadrature,
        device: &Device,
        coordinates: Option<(FieldId, Vector)>,
    ) -> Result<Placement> {
        let (mesh, arguments) = (self.first().1.mesh(), &self.signature.arguments);
        let needs_sides = region.is_two_sided && arguments.iter().any(|it| it.evaluation == Evaluation::Side);
        let needs_neighbours = needs_sides || arguments.iter().any(|argument| argument.is_outer);
        let neighbours = needs_neighbours.then(|| Neighbours::new(mesh, &|_| false)).transpose()?;
        let on_this_rank = || -> Result<_> {
            let alone = region.members().iter().map(|&own| Visit { own, side: 1, outer: None });
            let (list, rotations) = match neighbours {
                Some(neighbours) => neighbours.visits(region, needs_sides)?,
                None => (memory::collect(alone)?, Vec::new()),
            };
            let topologies: Vec<_> = mesh.topologies().collect();
            let visits = Visits {
                rules: Visits::rules(&topologies, &|shape| quadrature.rule(shape))?,
                topologies,
                list,
                is_two_sided: region.is_two_sided,
                is_embedded: mesh.dim() < mesh.space_dim(),
                given_order: None,
            };
            Ok((self.sources(region, quadrature, &visits, &rotations)?, visits))
        };
        let ((sources, source_of), visits) = mesh.ranks().agree(on_this_rank())?;
        FacetFields { signature: self.signature, visits: &visits, sources, source_of }.place(
            &mesh.ranks(),
            device,
            coordinates,
        )
    }

    /// The distinct sources, and the place among them of each field's.
    fn sources(
        &self,
        region: &Region,
        quadrature: Quadrature,
        visits: &Visits,
        rotations: &[Matrix],
    ) -> Result<(Vec<Source>, Vec<usize>)> {
        let mesh = self.first().1.mesh();
        let source = |nodes: &Numbering, family: Family, rotations, halo| -> Result<_> {
            let bases = mesh.topologies().map(|topology| family.basis(nodes.degree, &quadrature.rule(topology)?));
            let values = Values::Unknowns { bases: bases.collect::<Result<_>>()?, rotations };
            Ok(Source {
                restrictions: nodes.blocks.iter().map(|block| block.restriction.clone()).collect(),
                values,
                halo,
            })
        };
        let (mut sources, mut source_of, mut points) = (Vec::new(), Vec::<usize>::new(), None);
        for (id, field) in FieldId::enumerate(&self.signature.fields) {
            let space_of = |id: FieldId| self.spaces[id].filter(|_| self.signature.fields[id].role != Role::Store);
            let is_same = |other: usize| space_of(FieldId(other)).zip(space_of(id)).is_some_and(|(a, b)| a.is(b));
            let earlier = (0..id.0).find(|&other| is_same(other));
            source_of.push(earlier.map_or(sources.len(), |earlier| source_of[earlier]));
            sources.push(match space_of(id) {
                _ if earlier.is_some() => continue,
                _ if field.role == Role::Geometry => {
                    let dim = mesh.space_dim();
                    let entries = rotations.iter().flat_map(|matrix| matrix[..dim].iter().flat_map(|row| &row[..dim]));
                    let rotations = (rotations.len() > 1).then(|| Rotations::new(dim, entries.copied().collect()));
                    let halo = Halo::without_ghosts(&mesh.ranks(), mesh.coordinates().len());
                    source(&mesh.geometry.nodes, Family::Lagrange, rotations, halo)?
                }
                Some(space) => {
                    space.check_declared()?;
                    source(&space.nodes, space.family, self.rotations_of(space, rotations)?, space.halo.clone())?
                }
                None => {
                    let points = match &points {
                        Some(points) => points,
                        None => &*points.insert(visits.points(region.identity())?),
                    };
                    Source::at_points(
                        visits,
                        points,
                        reals_at_point(self.signature, self.argument_extents, id),
                        &mesh.ranks(),
                    )?
                }
            });
        }
        Ok((sources, source_of))
    }

    /// What periodic `rotations` do to the components of a space. A Piola map turns the functions of a vector element.
    fn rotations_of(&self, space: &Space, rotations: &[Matrix]) -> Result<Option<Rotations>, MeshError> {
        let is_read = |id: FieldId| self.spaces[id].is_some_and(|own| own.is(space));
        let is_outer = self.signature.arguments.iter().any(|it| it.is_outer && it.field.is_some_and(is_read));
        if rotations.len() <= 1 || space.num_comp == 1 || !is_outer {
            return Ok(None);
        } else if space.vectors.is_none() {
            return Err(MeshError::UndeclaredComponents { num_comp: space.num_comp });
        }
        let entries = rotations.iter().flat_map(|matrix| space.of_components(matrix));
        Ok((!space.vectors().is_empty()).then(|| Rotations::new(space.num_comp, entries.collect())))
    }
}
