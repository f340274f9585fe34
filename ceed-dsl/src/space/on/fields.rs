//! Checks the spaces of an operator's fields against each other, and takes a region's elements from them.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Argument, Evaluation, Field, FieldId, Role, Signature};

use super::point_values::region_points;
use crate::error::OperatorError;
use crate::form::Share;
use crate::operator::{FieldElements, PlacedPart, Placement};
use crate::qfunction::{Extents, Linearity};
use crate::{Device, Elements, Halo, Quadrature, Region, Result, Space};

/// An operator's fields, with the space of each that has one. At least one has.
pub(super) struct Fields<'a> {
    pub signature: &'a Signature,
    pub spaces: &'a [Option<&'a Space>],
    pub argument_extents: &'a [Extents],
    /// See [`crate::qfunction::QFunction::linearity`].
    pub linearity: fn(&[bool]) -> Linearity,
}

impl Fields<'_> {
    /// `has_vector` says which fields the user binds a vector to. Collective.
    pub fn place(&self, region: &Region, device: &Device, has_vector: &dyn Fn(usize) -> bool) -> Result<Placement> {
        let (mesh, fields) = (self.first().1.mesh(), &self.signature.fields);
        let geometry = self.signature.with_role(Role::Geometry).next().expect("spaces come with a geometry");
        let on_this_rank = || -> Result<_> {
            self.check_meshes(region)?;
            self.check_shared_vector(Role::Input, "input")?;
            self.check_shared_vector(Role::Output, "output")?;
            let upload = || mesh.geometry.on_devices.on(device, mesh.coordinates()).map(|x| (geometry, x));
            Ok((self.quadrature()?, (!has_vector(geometry.0)).then(upload).transpose()?))
        };
        let (quadrature, coordinates) = mesh.ranks().agree(on_this_rank())?;
        if self.needs_cells(region, quadrature) {
            return self.place_on_facets(region, quadrature, device, coordinates);
        }
        self.check_derivatives(region)?;
        let of_fields = mesh.ranks().agree(self.elements(region, quadrature).and_then(|mut of_fields| {
            self.simplify_affine(&mut of_fields, quadrature, coordinates.is_none()).map(|()| of_fields)
        }))?;

        let any = of_fields.iter().flatten().next().expect("a field has a space");
        let points = region_points(region, any.iter().map(|elements| (&elements.nodes, elements.map.rule().clone())));
        let on_shape = |shape: usize| {
            let of_field = |(field, elements): (&Field, &Option<Vec<Elements>>)| {
                let (restriction, basis) = match (field.role, elements) {
                    (Role::Geometry, _) => Some((any[shape].nodes.clone(), any[shape].map.clone())),
                    (Role::Store, _) | (_, None) => None,
                    (_, Some(own)) => Some((own[shape].dofs.clone(), own[shape].shape.clone())),
                }
                .unzip();
                FieldElements {
                    share: basis.is_none().then(|| Share { points: points.clone(), shape }),
                    restriction,
                    basis,
                }
            };
            PlacedPart { own: fields.iter().zip(&of_fields).map(of_field).collect(), outer: Vec::new(), facets: None }
        };
        let halo = |(id, space): (FieldId, &Option<&Space>)| match space {
            Some(space) => space.halo().clone(),
            None => Halo::without_ghosts(
                &mesh.ranks(),
                points.total() * reals_at_point(self.signature, self.argument_extents, id),
            ),
        };
        let halos = FieldId::enumerate(self.spaces).map(halo).collect();
        Ok(Placement::new(self.signature, (0..any.len()).map(on_shape).collect(), coordinates, halos))
    }

    pub(super) fn on_spaces(&self) -> impl Iterator<Item = (&Field, &Space)> + Clone {
        self.signature.fields.iter().zip(self.spaces).filter_map(|(field, space)| Some((field, (*space)?)))
    }

    pub(super) fn first(&self) -> (&Field, &Space) {
        self.on_spaces().next().expect("a field has a space")
    }

    fn check_meshes(&self, region: &Region) -> Result<(), OperatorError> {
        let (first, own) = self.first();
        // A mapped mesh has the cells of its original, and other coordinates.
        let is_elsewhere = |(_, space): &(_, &Space)| {
            let [a, b] = [space.mesh(), own.mesh()];
            !Arc::ptr_eq(&a.geometry, &b.geometry) || !Arc::ptr_eq(&a.vertices, &b.vertices)
        };
        if let Some((field, _)) = self.on_spaces().find(is_elsewhere) {
            return Err(OperatorError::Meshes { field: field.name.clone(), other: first.name.clone() });
        }
        own.check_mesh(region).map_err(|_| OperatorError::RegionOfOtherMesh { field: first.name.clone() })
    }

    fn check_shared_vector(&self, role: Role, keyword: &'static str) -> Result<(), OperatorError> {
        let ids: Vec<FieldId> = self.signature.with_role(role).collect();
        for (&id, &earlier) in ids.iter().enumerate().flat_map(|(n, id)| ids[..n].iter().map(move |other| (id, other)))
        {
            let [field, other] = [id, earlier].map(|id| self.signature.fields[id].name.clone());
            match self.spaces[id].zip(self.spaces[earlier]) {
                Some((a, b)) if a.shares_vector_with(b) => {
                    if role == Role::Input && a.range() == b.range() && !a.range().is_empty() {
                        return Err(OperatorError::SameSpace { field, other });
                    }
                }
                _ => return Err(OperatorError::NotJoined { role: keyword, field, other }),
            }
        }
        Ok(())
    }

    /// The elements of a region of edges lie in the edges, and know no derivative across them.
    fn check_derivatives(&self, region: &Region) -> Result<(), OperatorError> {
        let is_whole_derivative = |argument: &&Argument| {
            matches!(argument.evaluation, Evaluation::Grad | Evaluation::Hessian) && !argument.is_tangential
        };
        let derivative = self.signature.arguments.iter().find(is_whole_derivative);
        let Some(argument) = derivative.filter(|_| region.dim() < self.first().1.mesh().dim()) else {
            return Ok(());
        };
        let Field { name, role, .. } = &self.signature.fields[argument.field.expect("a derivative has a field")];
        let (wanted, advice) = match role {
            _ if argument.evaluation == Evaluation::Hessian => (format!("the Hessian of `{name}`"), String::new()),
            Role::Geometry => ("the cell's Jacobian".to_owned(), String::new()),
            _ => (
                format!("the whole gradient of `{name}`"),
                format!("; `#[grad({name}, tangential)]` is its part along them"),
            ),
        };
        Err(OperatorError::NeedsCell { argument: argument.name.clone(), wanted, advice })
    }

    /// The rule that the user chose, or else the highest of the spaces' own.
    fn quadrature(&self) -> Result<Quadrature, OperatorError> {
        let mut chosen = self.on_spaces().filter(|(_, space)| space.is_quadrature_chosen);
        let Some((first, own)) = chosen.next() else {
            let defaults = self.on_spaces().map(|(_, space)| space.quadrature);
            return Ok(defaults.max_by_key(|quadrature| quadrature.order()).expect("a field has a space"));
        };
        match chosen.find(|(_, space)| !space.quadrature.agrees_with(own.quadrature, own.mesh().topologies())) {
            None => Ok(own.quadrature),
            Some((field, space)) => Err(OperatorError::Quadratures {
                field: field.name.clone(),
                quadrature: format!("{:?}", space.quadrature),
                other: first.name.clone(),
                other_quadrature: format!("{:?}", own.quadrature),
            }),
        }
    }

    /// `[field][shape]`. Fields on one space get one restriction, which is one argument of their kernel.
    fn elements(&self, region: &Region, quadrature: Quadrature) -> Result<Vec<Option<Vec<Elements>>>> {
        let mut all: Vec<Option<Vec<Elements>>> = Vec::new();
        for space in self.spaces {
            let earlier =
                self.spaces[..all.len()].iter().position(|other| other.zip(*space).is_some_and(|(a, b)| a.is(b)));
            all.push(match (space, earlier) {
                (None, _) => None,
                (_, Some(earlier)) => all[earlier].clone(),
                (Some(space), None) => Some(space.with_quadrature(quadrature)?.elements_or_empty(region)?),
            });
        }
        Ok(all)
    }
}

/// Of a field with no space.
pub(super) fn reals_at_point(signature: &Signature, argument_extents: &[Extents], id: FieldId) -> usize {
    let mut arguments = signature.arguments.iter().zip(argument_extents);
    arguments.find(|(argument, _)| argument.field == Some(id)).map_or(0, |(_, extents)| extents.num_reals())
}

impl Space {
    /// Whether both give an operator the same elements.
    pub(super) fn is(&self, other: &Self) -> bool {
        let restrictions =
            |space: &Self| space.nodes.blocks.iter().map(|block| block.restriction.id()).collect::<Vec<_>>();
        let rule = |space: &Self| (space.quadrature, space.is_quadrature_chosen);
        restrictions(self) == restrictions(other) && rule(self) == rule(other) && self.vectors == other.vectors
    }
}
