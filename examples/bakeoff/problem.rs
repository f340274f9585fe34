//! The operators that are timed, and their rules.

use std::fmt;

use anyhow::{Context, Result};
use ceed_dsl::{Basis, Rule, Topology};

/// The problems beyond the bake-off's six.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Other {
    /// Poisson on tetrahedra, with a rule of twice the degree
    Tets,
    /// Mass at 27 random points in each cell
    PointsMass,
    /// Poisson at 27 random points in each cell
    PointsPoisson,
    /// The Jacobian that `linearize` derives of a neo-Hookean residual; its geometry is computed
    NeoHookean,
    /// Curl-curl plus mass on Nédélec elements, with BP3's rule, timed in turns with BP3
    CurlCurl,
    /// Div-div plus mass on Raviart-Thomas elements, likewise
    DivDiv,
    /// Poisson by interior penalty, cells and facets, with degree + 1 Gauss points and computed geometry, timed in
    /// turns with BP3 whose geometry is computed too
    Dg,
    /// Poisson on a space on distorted tetrahedra, with computed geometry and the rule that `on` picks
    TetsComputed,
    /// Linear elasticity, likewise, on both of the next two shapes
    Elasticity,
    /// Linear elasticity on hexahedra
    ElasticityHex,
    /// Linear elasticity on tetrahedra
    ElasticityTet,
}

impl Other {
    pub fn problems(self) -> Vec<Problem> {
        match self {
            Self::Elasticity => [Self::ElasticityHex, Self::ElasticityTet].map(Problem::Other).into(),
            _ => vec![Problem::Other(self)],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    /// BP1 to BP6.
    Bp(u8),
    Other(Other),
}

/// Lamé's parameters of the linear and the neo-Hookean solid.
pub const LAME: (f64, f64) = (1.5, 1.0);
pub const POINTS_IN_A_CELL: usize = 27;

/// What the mean of `1/h` is multiplied by in the interior penalty.
pub fn penalty(degree: usize) -> f64 {
    4.0 * (degree as f64 + 1.0).powi(2)
}

impl Problem {
    pub fn is_discontinuous(self) -> bool {
        self == Self::Other(Other::Dg)
    }

    /// Whether the library numbers its unknowns. It is then checked against its definition, and not against the peer.
    pub fn has_space(self) -> bool {
        self.is_timed_beside_bp3() || self.lagrange_cells().is_some()
    }

    pub fn is_timed_beside_bp3(self) -> bool {
        self.has_vector_elements() || self.is_discontinuous()
    }

    /// The cells of a problem on a Lagrange space, whose mesh is the library's distorted box.
    pub fn lagrange_cells(self) -> Option<Topology> {
        match self {
            Self::Other(Other::TetsComputed | Other::ElasticityTet) => Some(Topology::Tet),
            Self::Other(Other::ElasticityHex) => Some(Topology::Hex),
            _ => None,
        }
    }

    pub fn is_mass(self) -> bool {
        matches!(self, Self::Bp(1 | 2) | Self::Other(Other::PointsMass))
    }

    /// Whether the rule's points are the basis's nodes.
    pub fn is_collocated(self) -> bool {
        matches!(self, Self::Bp(5 | 6))
    }

    pub fn is_at_points(self) -> bool {
        matches!(self, Self::Other(Other::PointsMass | Other::PointsPoisson))
    }

    /// Whether each shape function is a vector.
    pub fn has_vector_elements(self) -> bool {
        matches!(self, Self::Other(Other::CurlCurl | Other::DivDiv))
    }

    pub fn num_comp(self) -> usize {
        match self {
            Self::Bp(2 | 4 | 6) | Self::Other(Other::NeoHookean | Other::ElasticityHex | Other::ElasticityTet) => 3,
            _ => 1,
        }
    }

    /// The reals that are stored at each point, by the peer at least.
    pub fn stored_len(self) -> usize {
        match self {
            Self::Other(Other::NeoHookean) => 17,
            Self::Other(Other::CurlCurl) => 6 + 6,
            Self::Other(Other::DivDiv) => 6 + 1,
            _ if self.is_discontinuous() || self.lagrange_cells().is_some() => 0,
            _ if self.is_mass() => 1,
            _ => 6,
        }
    }

    /// The rule's points in each direction. At arbitrary points libCEED goes by way of a rule, and
    /// gets the smallest that loses nothing.
    pub fn points_1d(self, degree: usize) -> usize {
        degree.saturating_add(if self.is_collocated() || self.is_at_points() || self.is_discontinuous() {
            1
        } else {
            2
        })
    }

    /// The basis of the unknowns at `degree`, on this problem's rule.
    pub fn basis(self, degree: usize) -> Result<Basis> {
        let rule = match self {
            Self::Other(Other::Tets | Other::TetsComputed | Other::ElasticityTet) => {
                Rule::simplex(3, degree.saturating_mul(2))
            }
            _ if self.is_collocated() => Rule::lobatto(3, self.points_1d(degree)),
            _ => Rule::gauss(3, self.points_1d(degree)),
        };
        let basis = rule.and_then(|rule| match self {
            Self::Other(Other::CurlCurl) => Basis::nedelec(degree, &rule),
            Self::Other(Other::DivDiv) => Basis::raviart_thomas(degree, &rule),
            _ => Basis::lagrange(degree, &rule),
        });
        basis.with_context(|| format!("--degree {degree}"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bp(number) => f.pad(&format!("BP{number}")),
            Self::Other(other) => f.pad(clap::ValueEnum::to_possible_value(other).ok_or(fmt::Error)?.get_name()),
        }
    }
}
