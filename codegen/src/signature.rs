//! What an operator's header and parameters declare, as plain data.

use std::ops::{Index, IndexMut};

/// An operator's fields, and how its function reads and writes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The function's name, without `r#`.
    pub name: String,
    /// The fields, in the header's order.
    pub fields: Vec<Field>,
    /// The function's parameters in order, less those marked `#[param]`.
    pub arguments: Vec<Argument>,
}

/// A field's place among its operator's fields. It indexes any list that has one item for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldId(pub usize);

impl FieldId {
    /// The items of a list that has one for each field, with their fields.
    pub fn enumerate<T>(list: &[T]) -> impl DoubleEndedIterator<Item = (Self, &T)> + Clone {
        list.iter().enumerate().map(|(place, item)| (Self(place), item))
    }
}

macro_rules! index_by_field {
    ($($list:ty),*) => {$(
        impl<T> Index<FieldId> for $list {
            type Output = T;

            #[inline]
            fn index(&self, field: FieldId) -> &T {
                &self[field.0]
            }
        }

        impl<T> IndexMut<FieldId> for $list {
            #[inline]
            fn index_mut(&mut self, field: FieldId) -> &mut T {
                &mut self[field.0]
            }
        }
    )*};
}

index_by_field!([T], Vec<T>);

/// One entry of the header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The field's name, without `r#`.
    pub name: String,
    /// Which vector it belongs to.
    pub role: Role,
    /// The name of its restriction.
    pub restriction: Option<String>,
    /// The name of its basis.
    pub basis: Option<String>,
}

/// Which vector a field is read from or written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Read from the vector given to `apply`.
    Input,
    /// Summed into the result.
    Output,
    /// Read from a vector of its own.
    Data,
    /// Written to a vector of its own.
    Store,
    /// The coordinates.
    Geometry,
}

impl Role {
    /// Whether the function writes fields of this role.
    pub fn is_written(self) -> bool {
        matches!(self, Self::Output | Self::Store)
    }
}

/// One parameter of the function that varies from point to point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The parameter's name, without `r#`; any short label if it is a pattern.
    pub name: String,
    /// Its attribute.
    pub evaluation: Evaluation,
    /// None for the weight, the normal, the size and the side.
    pub field: Option<FieldId>,
    /// Whether it says `tangential`.
    pub is_tangential: bool,
    /// Whether it says `outer`, and so belongs to the cell on the other side of a facet.
    pub is_outer: bool,
}

/// A parameter's attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluation {
    /// `#[interp(f)]`
    Interp,
    /// `#[grad(f)]` or `#[grad(f, tangential)]`
    Grad,
    /// `#[div(f)]`
    Div,
    /// `#[curl(f)]`
    Curl,
    /// `#[hessian(f)]`
    Hessian,
    /// `#[value(f)]`
    Value,
    /// `#[weight]`
    Weight,
    /// `#[normal]`
    Normal,
    /// `#[size]`
    Size,
    /// `#[side]`
    Side,
}

impl Evaluation {
    /// In the order of their discriminants, which is also that of a field's reals and of its stages.
    pub const ALL: [Self; 10] = [
        Self::Interp,
        Self::Grad,
        Self::Div,
        Self::Curl,
        Self::Hessian,
        Self::Value,
        Self::Weight,
        Self::Normal,
        Self::Size,
        Self::Side,
    ];

    /// Whether its attribute names a field.
    pub fn has_field(self) -> bool {
        !matches!(self, Self::Weight | Self::Normal | Self::Size | Self::Side)
    }

    /// The attribute that spells it.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Interp => "interp",
            Self::Grad => "grad",
            Self::Div => "div",
            Self::Curl => "curl",
            Self::Hessian => "hessian",
            Self::Value => "value",
            Self::Weight => "weight",
            Self::Normal => "normal",
            Self::Size => "size",
            Self::Side => "side",
        }
    }
}

impl Signature {
    /// Whether the function writes `argument`.
    pub fn writes(&self, argument: &Argument) -> bool {
        argument.field.is_some_and(|field| self.fields[field].role.is_written())
    }

    /// Whether a field is a `store`, or has the old values of a `state`, which are data with the name of a store.
    pub fn is_stored(&self, field: FieldId) -> bool {
        self.with_role(Role::Store).any(|store| self.fields[store].name == self.fields[field].name)
    }

    /// The fields with this role.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = FieldId> {
        FieldId::enumerate(&self.fields).filter(move |(_, field)| field.role == role).map(|(id, _)| id)
    }

    /// How the function evaluates a field, in the order of [`Evaluation::ALL`]. A geometry always has its gradient.
    pub fn evaluations(&self, field: FieldId) -> Vec<Evaluation> {
        let is_used = |&evaluation: &Evaluation| {
            (evaluation, self.fields[field].role) == (Evaluation::Grad, Role::Geometry)
                || self
                    .arguments
                    .iter()
                    .any(|argument| (argument.field, argument.evaluation) == (Some(field), evaluation))
        };
        Evaluation::ALL.into_iter().filter(is_used).collect()
    }
}
