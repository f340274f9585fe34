//! What affine cells spare an operator: the Jacobian at all but one point, and often some of the points.

use ceed_dsl_codegen::signature::Role;

use super::fields::Fields;
use crate::mesh::Mesh;
use crate::{Basis, Elements, Quadrature, Result, Rule, Topology};

impl Fields<'_> {
    /// Gives the affine shapes of `[field][shape]` a map that says so, and the smallest rule with the same result.
    /// `may_move` says that the coordinates are the user's, which keep only a simplex affine.
    pub(super) fn simplify_affine(
        &self,
        of_fields: &mut [Option<Vec<Elements>>],
        quadrature: Quadrature,
        may_move: bool,
    ) -> Result<()> {
        let (mesh, maps) = (self.first().1.mesh(), of_fields.iter().flatten().next().cloned().unwrap_or_default());
        for (shape, any) in maps.iter().enumerate().filter(|_| mesh.geometry_degree() == 1) {
            let (given, topology) = (any.map.rule(), any.map.rule().topology());
            let is_affine = match topology {
                Topology::Line | Topology::Triangle | Topology::Tet => true,
                Topology::Quad | Topology::Hex => !may_move && are_parallelepipeds(mesh, any),
                _ => false,
            };
            if !is_affine {
                continue;
            }
            let order = self.least_order(topology).filter(|&order| order < quadrature.order());
            let lower = order.map(|order| Rule::of_order(topology, order)).transpose()?;
            let lower = lower.filter(|rule| rule.num_points() < given.num_points());
            let map = Basis::affine_map(lower.as_ref().unwrap_or(given))?;
            for (space, elements) in self.spaces.iter().zip(&mut *of_fields) {
                let Some((space, elements)) = space.zip(elements.as_mut()) else { continue };
                elements[shape].map = map.clone();
                if let Some(rule) = &lower {
                    elements[shape].shape = space.family.basis(space.degree(), rule)?;
                }
            }
        }
        Ok(())
    }

    /// None if the rule is the user's, or if a field has values at its points.
    fn least_order(&self, topology: Topology) -> Option<usize> {
        let mut fields = self.signature.fields.iter().zip(self.spaces);
        let follow_rule = fields.all(|(field, space)| match space {
            Some(space) => field.role != Role::Store && !space.is_quadrature_chosen,
            None => field.role == Role::Geometry,
        });
        let degree = follow_rule.then(|| self.degree_of_integrand(topology))??;
        // Sum factorisation is fastest with as many points as nodes.
        let for_nodes = self.on_spaces().filter(|_| topology.is_tensor()).map(|(_, space)| 2 * space.degree());
        Some(for_nodes.fold(degree, usize::max))
    }
}

/// Whether each vertex is where the edges from the first one put it, but for the rounding of the coordinates.
fn are_parallelepipeds(mesh: &Mesh, elements: &Elements) -> bool {
    const ROUNDING: f64 = 8.0 * f64::EPSILON;
    let (coordinates, space_dim) = (mesh.coordinates(), mesh.space_dim());
    elements.nodes.offsets().unwrap_or_default().chunks(elements.nodes.elem_size()).all(|vertices| {
        (0..space_dim).all(|axis| {
            let x = |corner: usize| coordinates[vertices[corner] as usize * space_dim + axis];
            // The corners count in binary, so these four are those of a face.
            [3, 5, 6, 7_usize].into_iter().filter(|&corner| corner < vertices.len()).all(|corner| {
                let (rest, edge) = (corner & (corner - 1), 1 << corner.trailing_zeros());
                let [a, b, c, d] = [corner, rest, edge, 0].map(x);
                ((a - b) - (c - d)).abs() <= ROUNDING * a.abs().max(b.abs()).max(c.abs()).max(d.abs())
            })
        })
    })
}
