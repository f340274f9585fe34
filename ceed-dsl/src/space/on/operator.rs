//! What `on` gives.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use ceed_dsl_codegen::signature::Signature;

use super::fields::Fields;
use super::integral::Sums;
use super::listed_facets::{self, Bound, Facet};
use crate::backend::gpu::lock;
use crate::operator::ByShape;
use crate::qfunction::{Extents, Linearity};
use crate::{Basis, Composite, Definition, Device, Halo, LinearOperator, Region, Restriction, Result, Space, Vector};

/// An operator on spaces and a region, as [`on`](super::OnSpaces::on) makes it, or on your own facets from
/// [`build_on`](super::OnFacets::build_on).
///
/// It is a [`Composite`] of one part for each shape of element, and has all the methods of one. It also
/// keeps its bindings `B`, so it can be [updated](Self::update).
///
/// ```
/// use ceed_dsl::prelude::*;
///
/// #[operator(output(v, space = s))]
/// fn load(#[position] x: SVector<2>, #[param] slope: f64, #[interp(v)] v: &mut f64) {
///     *v = slope * x[0];
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// let mesh = Mesh::unit_box(Topology::Triangle, &[2, 2])?;
/// let mut load = Load { s: Space::new(&mesh, 2, 1)?, slope: 2.0 }.on(&mesh.cells(), &Device::cpu())?;
/// assert!((load.evaluate()?.sum()? - 1.0).abs() < 1e-14);
///
/// load.update(|bindings| bindings.slope = 6.0)?;
/// assert!((load.evaluate()?.sum()? - 3.0).abs() < 1e-14);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct SpaceOperator<B> {
    bindings: B,
    space_of_field: SpaceOfField<B>,
    placed: Placed,
}

type SpaceOfField<B> = fn(&B, usize) -> Option<&Space>;

/// What does not depend on the type of the bindings, and so is compiled once.
#[derive(Clone)]
struct Placed {
    domain: Domain,
    shapes: ByShape,
    /// What an integral needs, from the first one on.
    sums: Arc<Mutex<Option<Sums>>>,
}

/// Where the operator is, with what its fields had when it was last placed there.
#[derive(Clone)]
pub(super) enum Domain {
    Region(Region, Vec<Option<Space>>),
    /// With the identities of the restrictions and the bases.
    Facets(Arc<Vec<Facet>>, Vec<[Option<u64>; 2]>),
}

impl<B: Definition> SpaceOperator<B> {
    pub(super) fn new(bindings: B, space_of_field: SpaceOfField<B>, domain: Domain, device: &Device) -> Result<Self> {
        let placed = Placed { domain, shapes: ByShape::new(device), sums: Arc::default() };
        let mut operator = Self { bindings, space_of_field, placed };
        operator.update(|_| ())?;
        Ok(operator)
    }

    /// What the operator was made from.
    pub fn bindings(&self) -> &B {
        &self.bindings
    }

    /// Changes parameters, data, coordinates or spaces, as [`Operator::update`](crate::Operator::update)
    /// does. Collective.
    pub fn update<T>(&mut self, change: impl FnOnce(&mut B) -> T) -> Result<T> {
        self.placed.shapes.release();
        let result = change(&mut self.bindings);
        let bindings = &self.bindings;
        let has_vector = |field| bindings.vector(field).is_some();
        self.placed.follow(
            &B::signature(),
            &B::argument_extents(),
            B::linearity,
            &|field| (self.space_of_field)(bindings, field),
            &|field| (bindings.restriction(field), bindings.basis(field)),
            &has_vector,
        )?;
        self.placed.shapes.bind(&mut self.bindings)?;
        Ok(result)
    }

    /// The derivative at `u` with respect to the `data` field of this name, as for
    /// [`Operator::linearize_data`](crate::Operator::linearize_data). Collective.
    pub fn linearize_data(&self, field: &str, u: &Vector) -> Result<Composite> {
        self.placed.shapes.linearize_data(&self.bindings, field, u)
    }

    /// The integral over the region, on all ranks, of what the function writes at `u` to its output's `#[interp]`.
    /// A facet that is visited from both sides counts once, with the mean of the two. Collective.
    ///
    /// The output is on a Lagrange or a discontinuous space of `C` components, which is cheapest at degree 0. The work
    /// stays on the device, and only the first call allocates there.
    ///
    /// ```
    /// use ceed_dsl::prelude::*;
    ///
    /// #[operator(input(u, space = s), output(total, space = cells))]
    /// fn outflow(#[grad(u)] du: SVector<2>, #[normal] n: SVector<2>, #[interp(total)] flux: &mut f64) {
    ///     *flux = du.dot(n);
    /// }
    ///
    /// # fn main() -> ceed_dsl::Result<()> {
    /// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Triangle, &[2, 2])?);
    /// let (s, cells) = (Space::new(&mesh, 2, 1)?, Space::discontinuous(&mesh, 0, 1)?);
    /// let u = Vector::from_slice(&device, &s.interpolate(|[x, ..]| [x * x])?)?;
    /// let [flux] = Outflow { s, cells }.on(&mesh.boundary(), &device)?.integral_at(&u)?;
    /// assert!((flux - 2.0).abs() < 1e-13);
    /// # Ok(())
    /// # }
    /// ```
    pub fn integral_at<const C: usize>(&self, u: &Vector) -> Result<[f64; C]> {
        let mut totals = [0.0; C];
        self.placed.integrate(B::signature, u, &mut totals).map(|()| totals)
    }

    /// Like [`integral_at`](Self::integral_at), for an operator with no `input` field.
    pub fn integral<const C: usize>(&self) -> Result<[f64; C]> {
        self.integral_at(&Vector::zeros(self.device(), 0)?)
    }
}

impl<B> SpaceOperator<B> {
    /// The sum of this operator as it is now and another; see [`Composite::with`].
    pub fn with(&self, more: impl Into<Composite>) -> Result<Composite> {
        Composite::from(self).with(more)
    }
}

impl Placed {
    /// Collective.
    fn integrate(&self, signature: fn() -> Signature, u: &Vector, totals: &mut [f64]) -> Result<()> {
        let (operator, mut sums) = (&self.shapes.sum, lock(&self.sums));
        let sums = match &mut *sums {
            Some(sums) => sums,
            None => sums.insert(Sums::new(&signature(), &self.domain, operator.device())?),
        };
        sums.integrate(operator, u, totals)
    }

    /// Takes the elements from the spaces or the restrictions, unless those are the same as last time. Collective.
    fn follow<'a>(
        &mut self,
        signature: &Signature,
        argument_extents: &[Extents],
        linearity: fn(&[bool]) -> Linearity,
        space: &dyn Fn(usize) -> Option<&'a Space>,
        bound: &dyn Fn(usize) -> Bound<'a>,
        has_vector: &dyn Fn(usize) -> bool,
    ) -> Result<()> {
        let (fields, device) = (0..signature.fields.len(), self.shapes.sum.device());
        match &mut self.domain {
            Domain::Region(region, last) => {
                let spaces: Vec<_> = fields.map(space).collect();
                let mut pairs = last.iter().flatten().zip(spaces.iter().flatten());
                let have_changed = f64::from(!pairs.all(|(old, new)| old.is(new)));
                let ranks = last.iter().flatten().next().map(|space| space.mesh().ranks());
                if ranks.map_or(Ok([1.0]), |ranks| ranks.max([have_changed]))? != [0.0] {
                    let fields = Fields { signature, spaces: &spaces, argument_extents, linearity };
                    self.shapes.place(fields.place(region, device, has_vector)?);
                    self.sums = Arc::default();
                    *last = spaces.into_iter().map(Option::<&Space>::cloned).collect();
                }
            }
            Domain::Facets(facets, last) => {
                let bound: Vec<_> = fields.map(bound).collect();
                let ids: Vec<_> =
                    bound.iter().map(|(dofs, shape)| [dofs.map(Restriction::id), shape.map(Basis::id)]).collect();
                if ids != *last {
                    self.shapes.place(listed_facets::place(signature, argument_extents, &bound, facets, device)?);
                    *last = ids;
                }
            }
        }
        Ok(())
    }
}

impl<B> Deref for SpaceOperator<B> {
    type Target = Composite;

    fn deref(&self) -> &Composite {
        &self.placed.shapes.sum
    }
}

impl<B> From<SpaceOperator<B>> for Composite {
    fn from(operator: SpaceOperator<B>) -> Self {
        operator.placed.shapes.sum
    }
}

impl<B> From<&SpaceOperator<B>> for Composite {
    fn from(operator: &SpaceOperator<B>) -> Self {
        Self::clone(operator)
    }
}

impl<B> LinearOperator for SpaceOperator<B> {
    fn device(&self) -> &Device {
        Composite::device(self)
    }

    fn input_len(&self) -> usize {
        Composite::input_len(self)
    }

    fn output_len(&self) -> usize {
        Composite::output_len(self)
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        Composite::apply(self, input, output)
    }

    fn check_linear(&self) -> Result<()> {
        Composite::check_linear(self)
    }

    fn halo(&self) -> Option<&Halo> {
        Composite::halo(self)
    }
}

impl<B> fmt::Debug for SpaceOperator<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.parts().collect();
        let mut fields = f.debug_struct("SpaceOperator");
        match &self.placed.domain {
            Domain::Region(region, _) => fields.field("region", region),
            Domain::Facets(facets, _) => fields.field("num_facets", &facets.len()),
        };
        fields.field("parts", &parts).finish()
    }
}
