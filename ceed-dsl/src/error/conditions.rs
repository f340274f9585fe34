//! Why conditions on the unknowns were refused.

/// Why [`Dirichlet`](crate::Dirichlet) conditions could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message names its fields")]
pub enum ConditionsError {
    /// A condition would do nothing.
    #[error(
        "the space has no unknowns on {place}; a discontinuous space has none on facets, and takes its conditions \
         through terms of the weak form"
    )]
    #[non_exhaustive]
    NoUnknowns { place: String },
    /// A function gave NaN or an infinity.
    #[error("the function for {place} gives {value}, which is not finite")]
    #[non_exhaustive]
    NotFinite { place: String, value: f64 },
    /// One set of conditions is for one vector.
    #[error("the conditions are on spaces with different vectors; join them first with `Space::joined`")]
    NotJoined,
}
