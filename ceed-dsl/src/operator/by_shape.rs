//! One definition on a region: a sum of one operator for each shape of element there.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Field, FieldId, Role, Signature};

use super::across::Across;
use super::bind::Handedness;
use super::composite::Summand;
use super::definition::{Bindings, Bound, Description};
use super::fused::Fused;
use super::overlap::Overlap;
use super::planned::Planned;
use super::vectors::check_vector;
use super::{Composite, Definition, Operator, StateVectors, Store};
use crate::error::DeviceError;
use crate::facet_rule::FacetSampling;
use crate::form::{Function, Share, Tangent, TangentFunction};
use crate::parallel::Layer;
use crate::qfunction::Linearity;
use crate::{Basis, Device, Halo, Ranks, Restriction, Result, Vector};

/// What a definition leaves for its region to bind.
pub(crate) struct Placement {
    pub(super) parts: Vec<PlacedPart>,
    /// Some on all ranks or on none.
    pub(super) across: Option<Layered>,
    /// The mesh's, unless the definition has coordinates of its own.
    pub(super) coordinates: Option<(FieldId, Vector)>,
    /// How the vector of each field is spread. Only those of inputs, outputs and data on spaces have ghosts.
    pub(super) halos: Vec<Halo>,
    /// The first input and the first output.
    pub(super) active: [Option<FieldId>; 2],
}

/// The elements of one kernel.
pub(crate) struct PlacedPart {
    /// One for each field.
    pub own: Vec<FieldElements>,
    /// On facets, the neighbours of the fields that are read from those.
    pub outer: Vec<Option<FieldElements>>,
    pub facets: Option<Arc<FacetSampling>>,
}

pub(crate) struct FieldElements {
    pub restriction: Option<Restriction>,
    pub basis: Option<Basis>,
    pub share: Option<Share>,
}

/// The parts that read other ranks' cells.
pub(super) struct Layered {
    pub parts: Vec<PlacedPart>,
    /// What they have in place of each field's vector. Stores have none.
    pub layers: Vec<Option<Arc<Layer>>>,
}

impl Placement {
    pub fn new(
        signature: &Signature,
        parts: Vec<PlacedPart>,
        coordinates: Option<(FieldId, Vector)>,
        halos: Vec<Halo>,
    ) -> Self {
        let active = [Role::Input, Role::Output].map(|role| signature.with_role(role).next());
        Self { parts, across: None, coordinates, halos, active }
    }

    fn ranks(&self) -> &Ranks {
        self.halos[0].ranks()
    }
}

/// What a part keeps from one binding to the next.
type Kept = (Option<Arc<Planned>>, Option<Handedness>);

#[derive(Clone)]
pub(crate) struct ByShape {
    /// It refuses to run unless the last binding succeeded.
    pub sum: Composite,
    placement: Option<Arc<Placement>>,
    overlap: Option<Overlap>,
    /// For the parts within the rank, and for those across ranks.
    kept: [Vec<Kept>; 2],
}

impl ByShape {
    pub fn new(device: &Device) -> Self {
        Self { sum: unbound(device), placement: None, overlap: None, kept: Default::default() }
    }

    /// Takes these elements from the next binding on.
    pub fn place(&mut self, placement: Placement) {
        let nothing = Halo::without_ghosts(placement.ranks(), 0);
        let [input, output] = placement.active.map(|id| id.map_or(&nothing, |id| &placement.halos[id]));
        self.overlap = (placement.ranks().size() > 1).then(|| Overlap::new(input, output));
        self.kept[0].resize(placement.parts.len(), (None, None));
        self.kept[1].resize(placement.across.as_ref().map_or(0, |across| across.parts.len()), (None, None));
        self.placement = Some(placement.into());
    }

    /// Lets go of the vectors, so that the bindings can be written without a copy.
    pub fn release(&mut self) {
        self.sum = unbound(self.sum.device());
    }

    /// Collective.
    pub fn bind<B: Definition>(&mut self, bindings: &mut B) -> Result<()> {
        let tangent = Arc::new(Tangent::<B, false>(bindings.clone())) as _;
        self.bind_all(bindings, &tangent)
    }

    pub fn linearize_data<B: Definition>(&self, bindings: &B, field: &str, u: &Vector) -> Result<Composite> {
        let (function, placement) = (Arc::new(Tangent::<B, true>(bindings.clone())) as _, self.placement());
        let layers = placement.across.as_ref().map_or(&[][..], |across| &across.layers);
        self.sum.linearize_data(field, u, &function, &placement.halos, layers)
    }

    fn placement(&self) -> Arc<Placement> {
        self.placement.clone().expect("an operator is placed before it is bound")
    }

    fn bind_all(&mut self, bindings: &mut dyn Bindings, tangent: &Arc<dyn TangentFunction>) -> Result<()> {
        let (placement, device) = (self.placement(), self.sum.device().clone());
        if self.overlap.is_some() {
            fill_ghosts(bindings, &placement, &device)?;
        }
        let bind = |bindings: &mut dyn Bindings,
                    parts: &[PlacedPart],
                    kept: &mut [Kept],
                    vectors: &mut [(FieldId, Vector)]| {
            let bind_part = |(part, (plan, hands)): (&PlacedPart, &mut Kept)| {
                let fused = Fused::bind(&mut OnShape { bindings, part, vectors }, &device, None, plan.clone())?;
                *plan = Some(fused.planned.clone());
                // A mesh has checked its own coordinates.
                if placement.coordinates.is_none() {
                    *hands = Handedness::of(&fused, hands.as_ref())?;
                }
                Ok(Summand { operator: fused.into(), tangent: Some(tangent.clone()) })
            };
            let summands = placement.ranks().agree(parts.iter().zip(kept).map(bind_part).collect::<Result<_>>())?;
            Ok::<_, crate::Error>(Composite { summands, overlap: None, across: Vec::new() })
        };
        let mut sum =
            bind(bindings, &placement.parts, &mut self.kept[0], placement.coordinates.clone().as_mut_slice())?;
        if let Some(Layered { parts, layers }) = &placement.across {
            let mut vectors = layers_of_data(sum.summands[0].operator.fused()?, layers, placement.ranks())?;
            let [input, output] = placement.active.map(|id| layers[id?].clone());
            sum.across.push(Across::new(bind(bindings, parts, &mut self.kept[1], &mut vectors)?, input, output)?);
        }
        self.sum = Composite { overlap: self.overlap.clone(), ..sum };
        Ok(())
    }
}

/// The layers of the data and the coordinates that a part within the rank has been given. Collective.
fn layers_of_data(within: &Fused, layers: &[Option<Arc<Layer>>], ranks: &Ranks) -> Result<Vec<(FieldId, Vector)>> {
    let cause = "data of an operator that reads `outer` across ranks, whose copies would miss later writes";
    let is_borrowed = within.data.iter().any(|(_, vector)| vector.storage().is_borrowed());
    ranks.agree(if is_borrowed { Err(crate::Error::from(DeviceError::Borrowed { cause })) } else { Ok(()) })?;
    let with_layers = within.data.iter().filter_map(|(id, vector)| Some((*id, layers.get(id.0)?.as_ref()?, vector)));
    with_layers.map(|(id, layer, vector)| Ok((id, layer.of(vector)?))).collect()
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

/// The user's bindings, completed for one part.
struct OnShape<'a> {
    bindings: &'a mut dyn Bindings,
    part: &'a PlacedPart,
    /// They take the place of the bindings' own.
    vectors: &'a mut [(FieldId, Vector)],
}

impl FieldElements {
    fn bound(&self) -> Bound<'_> {
        Bound {
            restriction: self.restriction.as_ref(),
            basis: self.basis.as_ref(),
            len: None,
            share: self.share.as_ref(),
        }
    }
}

impl Bindings for OnShape<'_> {
    fn describe(&self) -> Description {
        self.bindings.describe()
    }

    fn bound(&self, field: FieldId) -> Bound<'_> {
        self.part.own[field].bound()
    }

    fn facets(&self) -> Option<&Arc<FacetSampling>> {
        self.part.facets.as_ref()
    }

    fn bound_outer(&self, field: FieldId) -> Option<Bound<'_>> {
        Some(self.part.outer.get(field.0)?.as_ref()?.bound())
    }

    fn vector_mut(&mut self, field: FieldId) -> Option<&mut Vector> {
        match self.vectors.iter_mut().find(|(id, _)| *id == field) {
            Some((_, vector)) => Some(vector),
            None => self.bindings.vector_mut(field),
        }
    }

    fn store(&self, field: FieldId) -> Option<&Store> {
        self.bindings.store(field)
    }

    fn state(&self, field: FieldId) -> Option<&StateVectors> {
        self.bindings.state(field)
    }

    fn linearity(&self, active: &[bool]) -> Linearity {
        self.bindings.linearity(active)
    }

    fn function(&self) -> Arc<dyn Function> {
        self.bindings.function()
    }
}
