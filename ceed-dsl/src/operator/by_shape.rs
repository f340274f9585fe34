//! One definition on a region: a sum of one operator for each shape there.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Field, FieldId, Role};

use super::bind::Handedness;
use super::composite::Summand;
use super::definition::{Bindings, Bound, Description};
use super::fused::Fused;
use super::overlap::Overlap;
use super::planned::Planned;
use super::vectors::check_vector;
use super::{Composite, Definition, Operator, Store};
use crate::backend::vector::RegionPoints;
use crate::form::{Function, Share, Tangent, TangentFunction};
use crate::qfunction::Linearity;
use crate::{Basis, Device, Halo, Restriction, Result, Vector};

/// What a definition on spaces leaves for its region to bind.
pub(crate) struct Placement {
    /// `[shape][field]`; None for a field with values at the points.
    pub elements: Vec<Vec<Option<(Restriction, Basis)>>>,
    pub points: Arc<RegionPoints>,
    /// The mesh's, unless the definition has coordinates of its own.
    pub coordinates: Option<(FieldId, Vector)>,
    /// How the vector of each field is spread. Only those of inputs, outputs and data on spaces have ghosts.
    pub halos: Vec<Halo>,
    /// Those of the input and the output.
    pub active_halos: [Halo; 2],
}

#[derive(Clone)]
pub(crate) struct ByShape {
    /// It refuses to run unless the last binding succeeded.
    pub sum: Composite,
    placement: Option<Arc<Placement>>,
    overlap: Option<Overlap>,
    /// What each shape keeps from one binding to the next.
    kept: Vec<(Option<Arc<Planned>>, Option<Handedness>)>,
}

impl ByShape {
    pub fn new(device: &Device) -> Self {
        Self { sum: unbound(device), placement: None, overlap: None, kept: Vec::new() }
    }

    /// Takes these elements from the next binding on.
    pub fn place(&mut self, placement: Placement) {
        let [input, output] = &placement.active_halos;
        self.overlap = (input.ranks().size() > 1).then(|| Overlap::new(input, output));
        self.kept.resize(placement.elements.len(), (None, None));
        self.placement = Some(placement.into());
    }

    /// Lets go of the vectors, so that the bindings can be written without a copy.
    pub fn release(&mut self) {
        self.sum = unbound(self.sum.device());
    }

    /// Collective.
    pub fn bind<B: Definition>(&mut self, bindings: &mut B) -> Result<()> {
        let parts = self.bind_shapes(bindings)?;
        self.sum_up(parts, &(Arc::new(Tangent::<B, false>(bindings.clone())) as _));
        Ok(())
    }

    pub fn linearize_data<B: Definition>(&self, bindings: &B, field: &str, u: &Vector) -> Result<Composite> {
        let function = Arc::new(Tangent::<B, true>(bindings.clone())) as _;
        self.sum.linearize_data(field, u, &function, &self.placement().halos)
    }

    fn placement(&self) -> Arc<Placement> {
        self.placement.clone().expect("an operator is placed before it is bound")
    }

    fn bind_shapes(&mut self, bindings: &mut dyn Bindings) -> Result<Vec<Fused>> {
        let (placement, device) = (self.placement(), self.sum.device().clone());
        if self.overlap.is_some() {
            fill_ghosts(bindings, &placement, &device)?;
        }
        let bind_shape = |(shape, (plan, hands)): (usize, &mut (Option<Arc<Planned>>, Option<Handedness>))| {
            let mut on_shape = OnShape {
                bindings: &mut *bindings,
                elements: &placement.elements[shape],
                share: Share { points: placement.points.clone(), shape },
                coordinates: placement.coordinates.clone(),
            };
            let fused = Fused::bind(&mut on_shape, &device, None, plan.clone())?;
            *plan = Some(fused.planned.clone());
            // A mesh has checked its own coordinates.
            if placement.coordinates.is_none() {
                *hands = Handedness::of(&fused, hands.as_ref())?;
            }
            Ok(fused)
        };
        placement.active_halos[0].ranks().agree(self.kept.iter_mut().enumerate().map(bind_shape).collect())
    }

    fn sum_up(&mut self, parts: Vec<Fused>, tangent: &Arc<dyn TangentFunction>) {
        let summand = |fused: Fused| Summand { operator: fused.into(), tangent: Some(tangent.clone()) };
        self.sum = Composite { summands: parts.into_iter().map(summand).collect(), overlap: self.overlap.clone() };
    }
}

fn unbound(device: &Device) -> Composite {
    Operator { bindings: (), device: device.clone(), points: None, fused: None, handedness: None }.into()
}

/// Data on a space may be the result of an apply, whose ghosts are zero. Collective.
fn fill_ghosts(bindings: &mut dyn Bindings, placement: &Placement, device: &Device) -> Result<()> {
    let fields = bindings.describe().signature.fields;
    let is_on_space = |(_, field): &(_, &Field)| field.role == Role::Data && field.restriction.is_some();
    for (id, field) in FieldId::enumerate(&fields).filter(is_on_space) {
        let halo = &placement.halos[id];
        // The application's own memory is read in place.
        let vector = bindings.vector_mut(id).filter(|vector| !vector.storage().is_borrowed());
        let check =
            |vector: &&mut Vector| check_vector(|| format!("field `{}`", field.name), vector, device, halo.local_len());
        halo.ranks().agree(vector.as_ref().map_or(Ok(()), check).map_err(crate::Error::from))?;
        vector.map_or(Ok(()), |vector| halo.update_ghosts(vector))?;
    }
    Ok(())
}

/// The user's bindings, completed for one shape.
struct OnShape<'a> {
    bindings: &'a mut dyn Bindings,
    elements: &'a [Option<(Restriction, Basis)>],
    share: Share,
    coordinates: Option<(FieldId, Vector)>,
}

impl Bindings for OnShape<'_> {
    fn describe(&self) -> Description {
        self.bindings.describe()
    }

    fn bound(&self, field: FieldId) -> Bound<'_> {
        match &self.elements[field] {
            Some((restriction, basis)) => {
                Bound { restriction: Some(restriction), basis: Some(basis), len: None, share: None }
            }
            None => Bound { restriction: None, basis: None, len: None, share: Some(&self.share) },
        }
    }

    fn vector_mut(&mut self, field: FieldId) -> Option<&mut Vector> {
        match &mut self.coordinates {
            Some((geometry, coordinates)) if *geometry == field => Some(coordinates),
            _ => self.bindings.vector_mut(field),
        }
    }

    fn store(&self, field: FieldId) -> Option<&Store> {
        self.bindings.store(field)
    }

    fn linearity(&self, active: &[bool]) -> Linearity {
        self.bindings.linearity(active)
    }

    fn function(&self) -> Arc<dyn Function> {
        self.bindings.function()
    }
}
