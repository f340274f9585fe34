//! The values of a `state` field, which an operator reads and replaces.
//!
//! To an operator a state is two fields of one name: data with the old values, and a store for the new. Unlike other data,
//! the old values are looked up at each use, so that a commit reaches every sum that the operator is part of.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ceed_dsl_codegen::signature::FieldId;

use super::fused::Fused;
use super::store::Store;
use super::vectors::{check_points, check_vector, layout};
use super::{Composite, Operator};
use crate::error::OperatorError;
use crate::form::Form;
use crate::qfunction::FieldValue;
use crate::{Device, Result, Vector, memory};

/// A `T` at each quadrature point, which an operator with a `state` field reads and replaces.
///
/// Applies and Jacobians see the values of the last [`commit`](Composite::commit). Clones share them, so keep one to
/// read them.
///
/// ```
/// use ceed_dsl::State;
/// use ceed_dsl::prelude::*;
///
/// /// The largest value so far.
/// #[operator(input(u, space = s), state(peak))]
/// fn record(#[interp(u)] u: f64, #[value(peak)] peak: &mut f64) {
///     *peak = peak.max(u);
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Line, &[1])?);
/// let peak = State::new(1.0);
/// let record = Record { s: Space::new(&mesh, 1, 1)?, peak: peak.clone() }.on(&mesh.cells(), &device)?;
/// for level in [4.0, 2.0] {
///     record.commit(&Vector::from_slice(&device, &[level, level])?)?;
/// }
/// assert!(peak.values()?.iter().all(|peak| (peak - 4.0).abs() < 1e-14));
/// # Ok(())
/// # }
/// ```
pub struct State<T> {
    #[doc(hidden)]
    pub __vectors: StateVectors,
    value: PhantomData<fn() -> T>,
}

/// A [`State`] of any type.
#[derive(Clone)]
pub struct StateVectors {
    /// Once `new` has a vector, this one keeps its length, its device and its layout, on which operators rely.
    old: Store,
    new: Store,
    /// The reals of one point, for an `old` that is empty.
    initial: Arc<[f64]>,
}

impl<T: FieldValue> State<T> {
    /// A state that starts as `initial` at every point.
    pub fn new(initial: T) -> Self {
        let mut reals = vec![0.0; T::LEN];
        initial.to_flat(|place, real| reals[place] = real);
        Self::of(Store::new(), reals)
    }

    fn of(old: Store, initial: Vec<f64>) -> Self {
        Self { __vectors: StateVectors { old, new: Store::new(), initial: initial.into() }, value: PhantomData }
    }

    /// Copies the values to the host, `[element][point]`.
    pub fn values(&self) -> Result<Vec<T>> {
        self.vector()?.to_values()
    }

    /// Overwrites the values with as many from the host.
    pub fn set_values(&self, values: &[T]) -> Result<()> {
        self.set_vector(&Vector::from_values(self.vector()?.device(), values)?)
    }

    /// The values as they are now, for the `data` field of another operator or for a checkpoint. Later commits do not
    /// change the result.
    pub fn vector(&self) -> Result<Vector> {
        Ok(self.__vectors.old.get().ok_or(OperatorError::UnboundState)?)
    }

    /// Overwrites the values with those of a vector of the same length, such as an earlier [`vector`](Self::vector).
    pub fn set_vector(&self, values: &Vector) -> Result<()> {
        self.__vectors.set(values)
    }

    /// The members of `T`, as `name.member`, each with its number of reals. A point's reals lie in that order.
    pub fn members(&self, name: &str) -> Vec<(String, usize)> {
        T::members(name)
    }
}

/// A state that starts as these values, such as those of [`Space::values_at_points`](crate::Space::values_at_points).
impl<T: FieldValue> From<Vector> for State<T> {
    fn from(values: Vector) -> Self {
        Self::of(values.into(), Vec::new())
    }
}

impl<T: FieldValue + Default> Default for State<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        Self { __vectors: self.__vectors.clone(), value: PhantomData }
    }
}

impl<T> fmt::Debug for State<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("State").field(&self.__vectors.old.get()).finish()
    }
}

impl StateVectors {
    /// Where an apply writes the new values.
    pub fn store(&self) -> &Store {
        &self.new
    }

    pub(super) fn len(&self) -> Option<usize> {
        self.old.lock().as_ref().map(Vector::len)
    }

    pub(super) fn old_values(&self) -> Vector {
        self.old.get().expect("binding has filled the state")
    }

    /// Lays the old values out for `field`, unless another operator has them at other points.
    pub(super) fn bind(&self, device: &Device, form: &Form, field: FieldId) -> Result<()> {
        let (field, is_bound) = (&form.fields[field], self.new.get().is_some());
        let (mut held, len) = (self.old.lock(), form.vector_len(field));
        let old = match held.clone() {
            Some(old) => old.into_owned()?,
            None => Vector::from_slice(device, &memory::collect(self.initial.iter().copied().cycle().take(len))?)?,
        };
        check_points(field, &old)?;
        check_vector(|| format!("the state `{}`", field.name), &old, device, len)?;
        if is_bound && old.layout() != layout(form, field) {
            return Err(OperatorError::OtherRegion { field: field.name.clone() }.into());
        }
        *held = Some(old.rearranged(layout(form, field))?);
        Ok(())
    }

    fn set(&self, values: &Vector) -> Result<()> {
        let mut held = self.old.lock();
        let old = held.as_mut().ok_or(OperatorError::UnboundState)?;
        check_vector(|| "the state's new vector".into(), values, old.device(), old.len())?;
        let points = |vector: &Vector| vector.layout().region_points().cloned();
        if points(values).zip(points(old)).is_some_and(|(given, own)| given != own) {
            return Err(OperatorError::OtherRegion { field: "state".into() }.into());
        }
        *old = values.clone().into_owned()?.rearranged(old.layout())?;
        Ok(())
    }
}

impl Vector {
    /// The reals of `values` on `device`, each laid out as in a field: structs, tensors or complex numbers.
    pub fn from_values<T: FieldValue>(device: &Device, values: &[T]) -> Result<Self> {
        let mut reals = memory::zeroed(values.len() * T::LEN)?;
        for (value, reals) in values.iter().zip(reals.chunks_mut(T::LEN)) {
            value.to_flat(|place, real| reals[place] = real);
        }
        Self::from_slice(device, &reals)
    }

    /// Copies the entries to the host as values of type `T`: the reverse of [`from_values`](Self::from_values).
    pub fn to_values<T: FieldValue>(&self) -> Result<Vec<T>> {
        check_vector(|| "a vector of whole values".into(), self, self.device(), self.len().next_multiple_of(T::LEN))?;
        memory::collect(self.to_vec()?.chunks(T::LEN).map(|reals| T::from_flat(|place| reals[place])))
    }
}

impl<B> Operator<B> {
    /// Replaces each `state` by what the function makes of it at `u`; see [`Composite::commit`].
    pub fn commit(&self, u: &Vector) -> Result<()> {
        Composite::from(self.snapshot()?).commit(u)
    }
}

impl Composite {
    /// Replaces each `state` by what the function makes of it at `u`, the converged solution of a step. Collective.
    ///
    /// It applies the parts that have a state once more, and waits for the device.
    ///
    /// # Errors
    /// If there is no state, if the function has a fault, or if a new value is not finite. All states on all ranks then
    /// stay as they were.
    pub fn commit(&self, u: &Vector) -> Result<()> {
        let parts: Vec<&Fused> = self.parts().map(Operator::fused).collect::<Result<_>>()?;
        let mut states: Vec<(&str, &StateVectors)> = Vec::new();
        for part in &parts {
            for (id, state) in &part.states {
                // The shapes of a region share one.
                if states.iter().all(|(_, known)| known.old.identity() != state.old.identity()) {
                    states.push((&part.form().fields[*id].name, state));
                }
            }
        }
        if states.is_empty() {
            return Err(OperatorError::NoState { operator: parts[0].form().name.clone() }.into());
        }
        let check = |&(name, state): &(&str, &StateVectors)| match state.new.get().map(|new| new.norm()).transpose()? {
            Some(norm) if norm.is_finite() => Ok(()),
            _ => Err(crate::Error::from(OperatorError::StateNotFinite { field: name.to_owned() })),
        };
        // All messages go first, so that a fault on one rank leaves no other waiting.
        let u = self.with_ghosts(u)?;
        let across = self.across.iter().map(|term| Ok((&term.operator, term.layer_of(&u)?)));
        let sums: Vec<_> = [Ok((self, u.clone()))].into_iter().chain(across).collect::<Result<_>>()?;
        let outcome = (sums.iter().try_for_each(|(sum, input)| sum.write_states(input)))
            .and_then(|()| states.iter().try_for_each(check));
        match &self.overlap {
            Some(overlap) => overlap.output.ranks().agree(outcome)?,
            None => outcome?,
        }
        for (_, state) in states {
            std::mem::swap(&mut *state.new.lock(), &mut *state.old.lock());
        }
        Ok(())
    }

    /// Runs this rank's parts that have a state, and drops their results.
    fn write_states(&self, input: &Vector) -> Result<()> {
        for part in self.parts().map(Operator::fused) {
            match part? {
                part if part.states.is_empty() => {}
                part if part.form().has_input() => drop(part.applied_to(input)?),
                part => drop(part.evaluate()?),
            }
        }
        Ok(())
    }
}
