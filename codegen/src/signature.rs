//! What an operator's header and parameters declare, as plain data.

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
    /// Its place in [`Signature::fields`]; none for the weight and the normal.
    pub field: Option<usize>,
    /// Whether it says `tangential`.
    pub is_tangential: bool,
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
    /// `#[value(f)]`
    Value,
    /// `#[weight]`
    Weight,
    /// `#[normal]`
    Normal,
}

impl Signature {
    /// Whether the function writes `argument`.
    pub fn writes(&self, argument: &Argument) -> bool {
        argument.field.is_some_and(|field| self.fields[field].role.is_written())
    }

    /// The place of the `geometry` field.
    pub fn geometry(&self) -> Option<usize> {
        self.fields.iter().position(|f| f.role == Role::Geometry)
    }
}
