//! From what the user binds to an operator that can run, with every check on the way.

mod arguments;
mod form;
mod outer;
mod second_order;
mod tangling;
mod user_function;

pub(super) use arguments::{physics, warn_of_gradients_on_facets};
pub(super) use form::checked;
pub(super) use outer::outer_fields;
pub(super) use tangling::Handedness;
