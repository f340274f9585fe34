//! Why an operator cannot be built, applied or assembled.

use std::ops::Range;

/// Why an operator could not be built, applied or assembled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its members are")]
pub enum OperatorError {
    #[error("field `{field}` has {num_elem} elements, but {other} has {expected}")]
    #[non_exhaustive]
    ElementCount { field: String, num_elem: usize, other: String, expected: usize },
    #[error("the restriction of field `{field}` has `elem_size` {elem_size}, but its basis has {num_nodes} nodes")]
    #[non_exhaustive]
    ElemSize { field: String, elem_size: usize, num_nodes: usize },
    #[error(
        "field `{field}` has no basis, so its restriction needs `elem_size` 1 or one node for each of \
         the {num_points} points, not {elem_size}"
    )]
    #[non_exhaustive]
    PointCount { field: String, elem_size: usize, num_points: usize },
    #[error(
        "the bases of fields `{field}` and `{other}` have different rules, of {num_points} and \
         {other_points} points; build both on one `Rule`"
    )]
    #[non_exhaustive]
    RuleMismatch { field: String, num_points: usize, other: String, other_points: usize },
    #[error(
        "field `{field}` indexes a vector of length {len}, but field `{other}` one of length {expected}; place both with `Restriction::within`"
    )]
    #[non_exhaustive]
    SharedLength { field: String, len: usize, other: String, expected: usize },
    #[error("fields `{field}` and `{other}` share a vector, so each needs a restriction")]
    #[non_exhaustive]
    SharedLayout { field: String, other: String },
    #[error(
        "inputs `{field}` and `{other}` have equal restrictions and bases, so they would read the same numbers; place each with `Restriction::within`"
    )]
    #[non_exhaustive]
    SameInput { field: String, other: String },
    #[error("the vector of {what} has length {len}, but needs {expected}")]
    #[non_exhaustive]
    VectorLength { what: String, len: usize, expected: usize },
    #[error("the vector of {what} is on {device}, but the operator is on {expected}")]
    #[non_exhaustive]
    VectorDevice { what: String, device: String, expected: String },
    #[error("the vector of {what} is in {found}, but needs {expected}: convert it with `to_precision`")]
    #[non_exhaustive]
    VectorPrecision { what: String, found: crate::Precision, expected: crate::Precision },
    #[error(
        "parameter `{argument}` is {found}, but field `{field}` has {num_comp} component(s) and so \
         gives {expected}"
    )]
    #[non_exhaustive]
    ArgumentType { argument: String, found: String, field: String, num_comp: usize, expected: String },
    #[error(
        "parameter `{argument}` has an integer, a `bool` or an enum in it, which only the `#[value]` of a `data`, `store` or `state` \
         field can hold"
    )]
    #[non_exhaustive]
    DiscreteMember { argument: String },
    #[error(
        "parameter `{argument}` is complex, but field `{field}` has {num_comp} real component(s), and a complex one takes \
         two; put it on `space.complex()?`"
    )]
    #[non_exhaustive]
    NotComplex { argument: String, field: String, num_comp: usize },
    #[error("the state `{field}` was left as it was, since its new values are not all finite")]
    #[non_exhaustive]
    StateNotFinite { field: String },
    #[error("operator `{operator}` has no `state` field to commit")]
    #[non_exhaustive]
    NoState { operator: String },
    #[error("the state has no values yet, since no operator has said where its points are")]
    #[non_exhaustive]
    UnboundState,
    #[error("parameter `{argument}` is {found}, but the weight, the size and the side are each an `f64`")]
    #[non_exhaustive]
    WeightType { argument: String, found: String },
    #[error("field `{field}` has {family} basis, which has no `#[{evaluation}]`")]
    #[non_exhaustive]
    Evaluation { field: String, family: &'static str, evaluation: &'static str },
    #[error("geometry `{field}` has {space_dim} component(s), but elements of dimension {dim} need {dim} to 3")]
    #[non_exhaustive]
    GeometryComponents { field: String, space_dim: usize, dim: usize },
    #[error("`#[normal]` needs a boundary, but the elements have dimension {dim} in a space of {space_dim}")]
    #[non_exhaustive]
    NoNormal { dim: usize, space_dim: usize },
    #[error(
        "the operator needs weights, which come from a basis's rule, `Points::with_weights` or `Points::with_volumes`"
    )]
    NoWeights,
    #[error("store `{field}` {cause}, so what it would hold is not defined")]
    #[non_exhaustive]
    Store { field: String, cause: &'static str },
    #[error("field `{field}` cannot be used at points: {cause}")]
    #[non_exhaustive]
    AtPoints { field: String, cause: String },
    #[error("nothing says how many points the operator has; give a field a restriction")]
    Unsized,
    #[error("{count} {what} are more than the limit of {max}")]
    #[non_exhaustive]
    Limit { what: String, count: u128, max: u128 },
    #[error("the operator needs {bytes} bytes of shared memory for one element, but the device has {max}")]
    #[non_exhaustive]
    SharedMemory { bytes: usize, max: usize },
    #[error("the last update of the operator failed; correct its bindings with another")]
    FailedUpdate,
    #[error("operator `{operator}` is not linear: {cause}; use `linearize` for its Jacobian")]
    #[non_exhaustive]
    NotLinear { operator: String, cause: String },
    #[error("operator `{operator}` has no `{role}` field, and so no Jacobian")]
    #[non_exhaustive]
    NoJacobian { operator: String, role: &'static str },
    #[error("a snapshot of operator `{operator}` has no Jacobian; put the operator itself in the composite")]
    #[non_exhaustive]
    SnapshotJacobian { operator: String },
    #[error("the operator has no `data` field `{field}`; it has [{known}]")]
    #[non_exhaustive]
    UnknownData { field: String, known: String },
    #[error("the operator maps {input_len} numbers to {output_len}, so it has no diagonal and no coarser level")]
    #[non_exhaustive]
    NotSquare { input_len: usize, output_len: usize },
    #[error(
        "a point-block diagonal needs one restriction by offsets for all inputs and outputs, which field `{field}` does not have"
    )]
    #[non_exhaustive]
    NoPointBlocks { field: String },
    #[error(
        "the cells of operator `{operator}` share unknowns, so it has no element blocks; those need discontinuous spaces"
    )]
    #[non_exhaustive]
    NoElementBlocks { operator: String },
    #[error("field `{field}` needs a restriction for the operator to be assembled or distributed")]
    #[non_exhaustive]
    NoRestriction { field: String },
    #[error("field `{field}` has no coarser space: {cause}")]
    #[non_exhaustive]
    NoCoarseSpace { field: String, cause: &'static str },
    #[error(
        "a transfer needs Lagrange bases that fit their restrictions, with one shape of element, one number of components and no orientation"
    )]
    TransferBases,
    #[error("the spaces of fields `{field}` and `{other}` are on different meshes")]
    #[non_exhaustive]
    Meshes { field: String, other: String },
    #[error("the region is of another mesh than the space of field `{field}`")]
    #[non_exhaustive]
    RegionOfOtherMesh { field: String },
    #[error(
        "the {role}s `{field}` and `{other}` share one vector, but their spaces do not; give them one space, or \
         spaces from one call of `Space::joined`"
    )]
    #[non_exhaustive]
    NotJoined { role: &'static str, field: String, other: String },
    #[error(
        "the inputs `{field}` and `{other}` are on the same space, so they would read the same numbers; give each \
         its own of `Space::joined`, or declare one as `data`"
    )]
    #[non_exhaustive]
    SameSpace { field: String, other: String },
    #[error(
        "`with_quadrature` gave the space of field `{field}` the rule {quadrature}, and that of field `{other}` \
         {other_quadrature}, but an operator has one rule"
    )]
    #[non_exhaustive]
    Quadratures { field: String, quadrature: String, other: String, other_quadrature: String },
    #[error("the values of field `{field}` are at the points of another region than the operator's")]
    #[non_exhaustive]
    OtherRegion { field: String },
    #[error(
        "the values of field `{field}` are at the points of another rule, with {num_points} in an element where the \
         operator's has {expected}; make both with spaces that have the same `with_quadrature`"
    )]
    #[non_exhaustive]
    OtherRule { field: String, num_points: usize, expected: usize },
    #[error("parameter `{argument}` asks for {wanted}, which is not known on a cell's edges{advice}")]
    #[non_exhaustive]
    NeedsCell { argument: String, wanted: String, advice: String },
    #[error(
        "parameter `{argument}` says `outer`, but only interior facets have a neighbour; cells and boundaries have none"
    )]
    #[non_exhaustive]
    NoNeighbour { argument: String },
    #[error("parameter `{argument}` asks for `#[side]`, which only an operator on the facets of cells has")]
    #[non_exhaustive]
    NoSide { argument: String },
    #[error("an operator on facets needs the coordinates; declare `geometry(x, restriction = …, basis = …)`")]
    #[non_exhaustive]
    FacetsWithoutGeometry,
    #[error("field `{field}` cannot be used on facets: {cause}")]
    #[non_exhaustive]
    OnFacets { field: String, cause: String },
    #[error(
        "parameter `{argument}` is a gradient on surface elements, where it has no part along `#[normal]`; write \
         `#[grad({field}, tangential)]` if that is what you mean, or put the operator on the facets of cells"
    )]
    #[non_exhaustive]
    GradientBesideNormal { argument: String, field: String },
    #[error("parameter `{argument}` needs the second derivatives of the coordinates, but {cause}")]
    #[non_exhaustive]
    NoSecondDerivatives { argument: String, cause: &'static str },
    #[error(
        "parameter `{argument}` is the gradient of an H(div) or H(curl) field on a surface, which has only `#[div]` \
         or `#[curl]`"
    )]
    #[non_exhaustive]
    VectorGradientOnSurface { argument: String },
    #[error("no part of the operator takes the entries {columns:?} of its input to the entries {rows:?} of its output")]
    #[non_exhaustive]
    NoBlock { rows: Range<usize>, columns: Range<usize> },
    #[error("the block's range {range:?} does not lie in a vector of length {len}")]
    #[non_exhaustive]
    BlockRange { range: Range<usize>, len: usize },
    #[error("a block takes whole fields, and its range has only some of the entries {extent:?} of field `{field}`")]
    #[non_exhaustive]
    BlockCutsField { field: String, extent: Range<usize> },
    #[error("a sum needs at least one operator")]
    NoParts,
    #[error("a part of a composite has {what} {found}, but the others have {expected}")]
    #[non_exhaustive]
    Part { what: &'static str, found: String, expected: String },
    #[error(
        "the coordinates `{field}` tangle the mesh: the Jacobian changes sign within {count} element(s), first in \
         element {elem}; a program that untangles meshes can use `Device::allowing_tangled_cells`"
    )]
    #[non_exhaustive]
    Tangled { field: String, elem: usize, count: usize },
    #[error(
        "the coordinates `{field}` fold the mesh: they turn {count} of {num_elem} elements over, first element \
         {elem}; a program that untangles meshes can use `Device::allowing_tangled_cells`"
    )]
    #[non_exhaustive]
    TurnedOver { field: String, elem: usize, count: usize, num_elem: usize },
    #[error("the operator cannot be put on these facets: {cause}")]
    #[non_exhaustive]
    Facets { cause: String },
    #[error(
        "an operator that reads `outer` across ranks has no {what}, since its neighbours' unknowns have no place in \
         this rank's vectors"
    )]
    #[non_exhaustive]
    AcrossRanks { what: &'static str },
    #[error(
        "the matrix cannot be refreshed from an operator with other parts or restrictions than it was assembled from"
    )]
    #[non_exhaustive]
    OtherPattern,
}

impl OperatorError {
    /// Fails with [`Self::Limit`] if there are more than `max` of `what`.
    pub(crate) fn check_limit(what: &str, count: usize, max: usize) -> Result<(), Self> {
        if count <= max {
            return Ok(());
        }
        Err(Self::Limit { what: what.to_owned(), count: count as u128, max: max as u128 })
    }
}
