//! Operators: built from what the user binds, applied, and assembled.

mod across;
mod apply;
mod bind;
mod by_shape;
mod composite;
mod definition;
mod derived;
mod describe;
mod distributed;
mod facets;
mod fused;
mod kept_overlap;
mod linear;
mod overlap;
mod planned;
mod precision;
mod standalone;
mod state;
mod store;
mod tune;
mod vectors;

use std::fmt;
use std::sync::Arc;

use bind::Handedness;
pub(crate) use by_shape::{ByShape, FieldElements, PlacedPart, Placement};
pub use composite::Composite;
pub use definition::Definition;
pub(crate) use derived::CellUnknowns;
pub(crate) use derived::check_range;
pub(crate) use derived::{Coarsening, Rules};
pub use derived::{ElementBlockDiagonal, MatrixPattern, SparseMatrix, Transfer};
pub(crate) use derived::{NodalField, NodeLayout};
pub use describe::{Description, FieldDescription};
pub use distributed::Distributed;
pub(crate) use facets::{FacetFields, Source, Values, Visits};
use fused::Fused;
pub(crate) use kept_overlap::KeptOverlap;
pub use linear::LinearOperator;
pub(crate) use precision::Conversions;
pub use standalone::Batch;
pub use state::{State, StateVectors};
pub use store::Store;
pub(crate) use vectors::check_vector;

use crate::engine::Pass;
use crate::error::OperatorError;
use crate::form::{Tangent, TangentFunction};
use crate::{Device, Points, Result, Vector};

/// An operator on a device, ready to apply.
///
/// `B` is the struct that `#[operator]` generates, whose `build` makes one of these. Operators that
/// the library derives, such as a transpose, have no bindings, and are snapshots: later changes to
/// the original do not reach them. Clones are cheap, and share only their [`Store`]s and [`State`]s.
///
/// ```
/// use ceed_dsl::prelude::*;
///
/// #[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
/// fn mass(#[interp(u)] u: f64, #[weight] w: f64, #[param] density: f64, #[interp(v)] v: &mut f64) {
///     *v = density * w * u;
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// // One linear element, from -1 to 1.
/// let (device, shape) = (Device::cpu(), Basis::lagrange(1, &Rule::gauss(1, 2)?)?);
/// let dofs = Restriction::from_offsets(2, 1, 2, Components::Blocked, &[0, 1])?;
/// let mut mass = Mass { dofs, shape, density: 1.0 }.build(&device)?;
///
/// let (u, mut v) = (Vector::from_slice(&device, &[1.0, 1.0])?, Vector::zeros(&device, 2)?);
/// mass.apply(&u, &mut v)?;
/// assert!((v.sum()? - 2.0).abs() < 1e-14);
///
/// mass.update(|bindings| bindings.density = 3.0)?;
/// assert!((mass.diagonal()?.sum()? - 4.0).abs() < 1e-14);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Operator<B = ()> {
    bindings: B,
    device: Device,
    points: Option<Points>,
    /// None after an update that failed.
    fused: Option<Fused>,
    /// It outlasts an update that fails.
    handedness: Option<Handedness>,
}

impl<B: Definition> Operator<B> {
    #[doc(hidden)]
    pub fn new(bindings: B, device: &Device) -> Result<Self> {
        Self::build(bindings, device, None)
    }

    #[doc(hidden)]
    pub fn at_points(bindings: B, device: &Device, points: &Points) -> Result<Self> {
        Self::build(bindings, device, Some(points.clone()))
    }

    fn build(bindings: B, device: &Device, points: Option<Points>) -> Result<Self> {
        let mut operator = Self { bindings, device: device.clone(), points, fused: None, handedness: None };
        operator.update(|_| ())?;
        bind::warn_of_gradients_on_facets(operator.fused()?.form(), &B::signature());
        Ok(operator)
    }

    /// What the operator was built from.
    pub fn bindings(&self) -> &B {
        &self.bindings
    }

    /// Changes parameters, data vectors or any other binding, and checks them as `build` does.
    ///
    /// Only a new basis, number of components or kind of restriction compiles anything. If the check fails, the bindings stay as `change`
    /// left them, and the operator refuses to run until another update corrects them.
    ///
    /// New coordinates are refused if they tangle a cell, or turn some cells over and not others. That
    /// check waits for the device.
    pub fn update<T>(&mut self, change: impl FnOnce(&mut B) -> T) -> Result<T> {
        // Letting go of the vectors first saves `change` from copying those that it writes.
        let previous = self.fused.take().map(|fused| fused.planned);
        let result = change(&mut self.bindings);
        let fused = Fused::bind(&mut self.bindings, &self.device, self.points.as_ref(), previous)?;
        self.handedness = Handedness::of(&fused, self.handedness.as_ref())?;
        self.fused = Some(fused);
        Ok(result)
    }

    /// Evaluates at `points` from now on. Moving, adding or removing points compiles nothing.
    pub fn set_points(&mut self, points: &Points) -> Result<()> {
        self.update_at(points, |_| ())
    }

    /// [`set_points`](Self::set_points) and [`update`](Self::update) at once, for when the number of
    /// points changes and their data must change with it.
    pub fn update_at<T>(&mut self, points: &Points, change: impl FnOnce(&mut B) -> T) -> Result<T> {
        self.points = Some(points.clone());
        self.update(change)
    }

    /// The function on dual numbers, for tangents of its inputs.
    fn input_tangent(&self) -> Arc<dyn TangentFunction> {
        Arc::new(Tangent::<B, false>(self.bindings.clone()))
    }
}

impl<B> Operator<B> {
    /// Where the operator and its vectors are.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The length of the input; 0 if there is no `input` field.
    pub fn input_len(&self) -> usize {
        self.fused.as_ref().map_or(0, Fused::input_len)
    }

    /// The length of the output; 0 if there is no `output` field.
    pub fn output_len(&self) -> usize {
        self.fused.as_ref().map_or(0, Fused::output_len)
    }

    /// `output = A(input)`, and overwrites the `store` fields.
    ///
    /// On a GPU this returns without waiting, and a fault in the function is reported by the next
    /// call that waits. It allocates nothing, unless a clone shares a vector that it writes, or
    /// an input with no restriction is not yet [laid out](Self::lay_out_input).
    pub fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.fused()?.apply(input, output, Pass::Overwrite)
    }

    /// `output += A(input)`, and overwrites the `store` fields.
    pub fn apply_add(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.fused()?.apply(input, output, Pass::Add)
    }

    /// `A(input)`, in a new vector.
    pub fn applied_to(&self, input: &Vector) -> Result<Vector> {
        self.fused()?.applied_to(input)
    }

    /// The result of an operator that has no `input` field, such as a right-hand side.
    pub fn evaluate(&self) -> Result<Vector> {
        self.applied_to(&Vector::zeros(&self.device, 0)?)
    }

    /// The same values, in the order in which the operator reads them.
    ///
    /// For an `input` with no restriction, this saves each apply from rearranging a plain vector.
    pub fn lay_out_input(&self, input: &Vector) -> Result<Vector> {
        self.fused()?.lay_out_input(input)
    }

    /// The complete text that is compiled. On the CPU, the text that an AMD card would compile.
    pub fn source(&self) -> Result<String> {
        let fused = self.fused()?;
        fused.planned.plan().source(fused.recipe())
    }

    /// The same operator as it is now, without its bindings, and so without its Jacobian.
    pub fn snapshot(&self) -> Result<Operator> {
        Ok(self.fused()?.clone().into())
    }

    fn has_input(&self) -> bool {
        self.fused.as_ref().is_some_and(|fused| fused.form().has_input())
    }

    fn fused(&self) -> Result<&Fused> {
        Ok(self.fused.as_ref().ok_or(OperatorError::FailedUpdate)?)
    }

    /// Fails unless the result is linear in the input.
    fn linear(&self) -> Result<&Fused> {
        let fused = self.fused()?;
        fused.check_linear()?;
        Ok(fused)
    }
}

impl From<Fused> for Operator {
    fn from(fused: Fused) -> Self {
        Self { bindings: (), device: fused.device.clone(), points: None, fused: Some(fused), handedness: None }
    }
}

impl<B> LinearOperator for Operator<B> {
    fn device(&self) -> &Device {
        self.device()
    }

    fn input_len(&self) -> usize {
        self.input_len()
    }

    fn output_len(&self) -> usize {
        self.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.apply(input, output)
    }

    fn check_linear(&self) -> Result<()> {
        self.linear().map(drop)
    }
}

impl<B> fmt::Debug for Operator<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operator")
            .field("name", &self.fused.as_ref().map_or("", |fused| &fused.form().name))
            .field("device", &self.device)
            .field("input_len", &self.input_len())
            .field("output_len", &self.output_len())
            .finish_non_exhaustive()
    }
}
