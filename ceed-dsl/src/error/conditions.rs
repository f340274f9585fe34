//! Why conditions on the unknowns were refused.

/// Why [`Dirichlet`](crate::Dirichlet) conditions could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message names its fields")]
pub enum ConditionsError {
    /// A condition would do nothing.
    #[error(
        "the space has no unknowns on {place}; a Nédélec space has none on points, a Raviart-Thomas space none below \
         facets, and a discontinuous space none on facets, so it takes its conditions through terms of the weak form"
    )]
    #[non_exhaustive]
    NoUnknowns { place: String },
    /// A function gave NaN or an infinity.
    #[error("the function for {place} gives {value}, which is not finite")]
    #[non_exhaustive]
    NotFinite { place: String, value: f64 },
    /// One set of conditions is for one vector.
    #[error("the conditions are on spaces with different vectors; join them first with `Space::joined`")]
    #[non_exhaustive]
    NotJoined,
    /// A tie has a factor or a constant that is NaN or an infinity.
    #[error("the tie of unknown {index} has the number {value}, which is not finite")]
    #[non_exhaustive]
    TieNotFinite { index: usize, value: f64 },
    /// A tie names an entry past the end of another rank's vector.
    #[error("a tie names unknown {index} of rank {rank}, whose vector is not that long")]
    #[non_exhaustive]
    NoSuchUnknown { index: usize, rank: usize },
    /// Following the ties from an unknown leads back to it.
    #[error("the ties form a cycle: unknown {unknown} depends on itself")]
    #[non_exhaustive]
    Cycle { unknown: String },
    /// No vector satisfies all the ties and fixed values.
    #[error(
        "the conditions contradict each other by {gap:.2e} at unknown {unknown}: it is tied to unknowns that other \
         conditions hold at other values"
    )]
    #[non_exhaustive]
    Contradiction { unknown: String, gap: f64 },
    /// Constraints name unknowns by their ranks, so they must be made for the ranks that solve with them.
    #[error(
        "the constraints were made for {made_for} ranks, and are used with {used_with}; make them with \
         `Dirichlet::tied_across` or `Dirichlet::on`, and give them an operator that is distributed alike"
    )]
    #[non_exhaustive]
    OtherRanks { made_for: usize, used_with: usize },
    /// A normal component cannot be given here.
    #[error("{place} cannot be a slip wall or have a normal value: {cause}")]
    #[non_exhaustive]
    Wall { place: String, cause: String },
    /// The angle that tells edges from curves is out of range.
    #[error("the feature angle must lie between 0 and π/2 radians, and is {angle}")]
    #[non_exhaustive]
    FeatureAngle { angle: f64 },
}
