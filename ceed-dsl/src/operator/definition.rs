//! What `#[operator]` says about an operator, beside its function.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Argument, FieldId, Role, Signature};

use super::state::StateVectors;
use super::store::Store;
use crate::facet_rule::FacetSampling;
use crate::form::{Function, Share};
use crate::qfunction::{Dependence, Extents, Linearity, QFunction};
use crate::{Basis, Restriction, Vector};

/// The struct that `#[operator]` generates. Name it in bounds; only the macro may implement it.
///
/// # Safety
/// The kernel, the signature and the bindings must agree as the macro makes them.
pub unsafe trait Definition: QFunction + Clone + 'static {
    /// The fused kernel, less the prelude that describes its fields.
    #[doc(hidden)]
    const KERNEL: &'static str;

    /// The header and the parameters.
    #[doc(hidden)]
    fn signature() -> Signature;
    /// The restriction that a field names. A `field` is a place in [`Signature::fields`].
    #[doc(hidden)]
    fn restriction(&self, field: usize) -> Option<&Restriction>;
    /// The basis that a field names.
    #[doc(hidden)]
    fn basis(&self, field: usize) -> Option<&Basis>;
    /// The vector of a `data` or `geometry` field.
    #[doc(hidden)]
    fn vector(&self, field: usize) -> Option<&Vector>;
    /// The vector of a `data` or `geometry` field.
    #[doc(hidden)]
    fn vector_mut(&mut self, field: usize) -> Option<&mut Vector>;
    /// The vector of a `store` field.
    #[doc(hidden)]
    fn store(&self, field: usize) -> Option<&Store>;
    /// The `state` whose old values a field has.
    #[doc(hidden)]
    fn old_values(&self, _field: usize) -> Option<&StateVectors> {
        None
    }
}

/// A [`Definition`] of any type, so that a user's crate compiles as little as possible for each.
pub(super) trait Bindings {
    fn describe(&self) -> Description;
    fn bound(&self, field: FieldId) -> Bound<'_>;
    fn vector_mut(&mut self, field: FieldId) -> Option<&mut Vector>;
    fn store(&self, field: FieldId) -> Option<&Store>;
    fn state(&self, field: FieldId) -> Option<&StateVectors>;
    fn linearity(&self, active: &[bool]) -> Linearity;
    /// A copy of the function, with its parameters as they are now.
    fn function(&self) -> Arc<dyn Function>;

    /// The facets on which the operator is evaluated. [`Self::bound`] then gives the cells' restrictions, with
    /// their bases on any rule; a field without a basis has one node for each point of all facets.
    fn facets(&self) -> Option<&Arc<FacetSampling>> {
        None
    }

    /// The neighbours' restriction and basis for a field of the header, with one neighbour's nodes for each facet.
    /// It is asked for the fields that an argument reads with `outer`, and may be for the geometry.
    fn bound_outer(&self, _field: FieldId) -> Option<Bound<'_>> {
        None
    }

    /// The vector that [`Self::bound_outer`] indexes for a `data` or `geometry` field.
    fn outer_vector_mut(&mut self, field: FieldId) -> Option<&mut Vector> {
        self.vector_mut(field)
    }
}

/// What the user bound to one field.
pub(super) struct Bound<'a> {
    pub restriction: Option<&'a Restriction>,
    pub basis: Option<&'a Basis>,
    /// The length of a data field's vector.
    pub len: Option<usize>,
    pub share: Option<&'a Share>,
}

/// What a definition's type alone decides.
pub(super) struct Description {
    pub signature: Signature,
    pub argument_extents: Vec<Extents>,
    pub kernel: &'static str,
    pub param_bytes: usize,
}

impl<B: Definition> Bindings for B {
    fn describe(&self) -> Description {
        Description {
            signature: B::signature(),
            argument_extents: B::argument_extents(),
            kernel: B::KERNEL,
            param_bytes: B::PARAM_BYTES,
        }
    }

    fn bound(&self, field: FieldId) -> Bound<'_> {
        Bound {
            restriction: self.restriction(field.0),
            basis: self.basis(field.0),
            len: self.vector(field.0).map(Vector::len).or_else(|| self.old_values(field.0)?.len()),
            share: None,
        }
    }

    fn vector_mut(&mut self, field: FieldId) -> Option<&mut Vector> {
        Definition::vector_mut(self, field.0)
    }

    fn store(&self, field: FieldId) -> Option<&Store> {
        Definition::store(self, field.0)
    }

    fn state(&self, field: FieldId) -> Option<&StateVectors> {
        self.old_values(field.0)
    }

    fn linearity(&self, active: &[bool]) -> Linearity {
        <B as QFunction>::linearity(active)
    }

    fn function(&self) -> Arc<dyn Function> {
        Arc::new(self.clone())
    }
}

/// Why the result is not linear in the input, if it is not.
pub(super) fn nonlinearity(bindings: &dyn Bindings, signature: &Signature) -> Option<String> {
    for (role, keyword) in [(Role::Input, "input"), (Role::Output, "output")] {
        if signature.fields.iter().all(|field| field.role != role) {
            return Some(format!("it has no `{keyword}` field"));
        }
    }
    let has_role = |argument: &Argument, role| argument.field.is_some_and(|field| signature.fields[field].role == role);
    let active: Vec<_> = signature.arguments.iter().map(|argument| has_role(argument, Role::Input)).collect();
    let arguments = signature.arguments.iter().zip(bindings.linearity(&active).arguments);
    let mut outputs = arguments.filter(|(argument, _)| has_role(argument, Role::Output));
    outputs.find_map(|(Argument { name, .. }, dependence)| match dependence? {
        Dependence::Zero | Dependence::Linear => None,
        Dependence::Independent => Some(format!("`{name}` is a term that does not depend on the input")),
        Dependence::NotLinear(cause) => Some(format!("in `{name}`, {cause}")),
    })
}
