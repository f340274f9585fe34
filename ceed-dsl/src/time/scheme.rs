//! The schemes, and their coefficients.

use std::f64::consts::FRAC_1_SQRT_2;

/// A method of time integration for a [`TimeStepper`](crate::TimeStepper). The digit in a name is its order.
///
/// The implicit ones damp stiff modes fully, and also serve a singular mass matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheme {
    /// Explicit, of order 1. It has no error estimate.
    ForwardEuler,
    /// Heun's explicit method in 2 stages. It is strong-stability-preserving up to the step of `ForwardEuler`.
    Ssp2,
    /// Shu and Osher's explicit method in 3 stages. It is strong-stability-preserving up to the step of `ForwardEuler`.
    Ssp3,
    /// Ketcheson's explicit method in 10 stages. It is strong-stability-preserving up to 6 steps of `ForwardEuler`.
    Ssp4,
    /// Williamson's explicit low-storage method in 3 stages.
    LowStorage3,
    /// Carpenter and Kennedy's explicit low-storage method in 5 stages.
    LowStorage4,
    /// Implicit, of order 1.
    BackwardEuler,
    /// Alexander's singly diagonally implicit Runge-Kutta method in 2 stages.
    Sdirk2,
    /// Alexander's in 3 stages.
    Sdirk3,
    /// Hairer and Wanner's in 5 stages.
    Sdirk4,
    /// Kennedy and Carpenter's, with an explicit stage before 5 implicit ones. Its stages have order 2, so it loses
    /// less of its order on stiff problems.
    Esdirk4,
    /// The backward differentiation formula with variable steps. `Sdirk3` takes the steps for which it lacks a history.
    Bdf2,
}

pub(super) enum Coefficients {
    Explicit(Explicit),
    Implicit(&'static Tableau),
    /// With the scheme that starts it.
    Bdf2(&'static Tableau),
}

impl Scheme {
    pub(super) fn coefficients(self) -> Coefficients {
        let explicit = |stages, error_order| Coefficients::Explicit(Explicit { stages, error_order });
        match self {
            Self::ForwardEuler => explicit(FORWARD_EULER, None),
            Self::Ssp2 => explicit(SSP2, Some(2)),
            Self::Ssp3 => explicit(SSP3, Some(3)),
            Self::Ssp4 => explicit(SSP4, Some(4)),
            Self::LowStorage3 => explicit(LOW_STORAGE3, Some(3)),
            Self::LowStorage4 => explicit(LOW_STORAGE4, Some(4)),
            Self::BackwardEuler => Coefficients::Implicit(&BACKWARD_EULER),
            Self::Sdirk2 => Coefficients::Implicit(&SDIRK2),
            Self::Sdirk3 => Coefficients::Implicit(&SDIRK3),
            Self::Sdirk4 => Coefficients::Implicit(&SDIRK4),
            Self::Esdirk4 => Coefficients::Implicit(&ESDIRK4),
            Self::Bdf2 => Coefficients::Bdf2(&SDIRK3),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Explicit {
    pub stages: &'static [Stage],
    /// The power of the step in the error estimate, if there is one.
    pub error_order: Option<i32>,
}

/// `r = kept r + F(x)`, and then `x = of_start u + of_saved s + (the rest of 1) x - weight h M⁻¹ r`.
///
/// This holds both Shu and Osher's convex combinations and Williamson's two registers.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub kept: f64,
    /// With zero, `F` is not evaluated.
    pub weight: f64,
    pub of_start: f64,
    pub of_saved: f64,
    /// Whether the result becomes `s`.
    pub is_saved: bool,
    /// The weight of `F` in the step, less that in the embedded one.
    pub error: f64,
}

const fn ssp(of_start: f64, weight: f64, error: f64) -> Stage {
    Stage { kept: 0.0, weight, of_start, of_saved: 0.0, is_saved: false, error }
}

const fn low_storage(kept: f64, weight: f64, error: f64) -> Stage {
    Stage { kept, ..ssp(0.0, weight, error) }
}

const FORWARD_EULER: &[Stage] = &[ssp(0.0, 1.0, 0.0)];
const SSP2: &[Stage] = &[ssp(0.0, 1.0, -0.5), ssp(0.5, 0.5, 0.5)];
const SSP3: &[Stage] = &[ssp(0.0, 1.0, -1.0 / 3.0), ssp(0.75, 0.25, -1.0 / 3.0), ssp(1.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0)];

const SSP4: &[Stage] = &[
    ssp(0.0, 1.0 / 6.0, -0.1),
    ssp(0.0, 1.0 / 6.0, 0.1),
    ssp(0.0, 1.0 / 6.0, 0.1),
    ssp(0.0, 1.0 / 6.0, -0.2),
    Stage { is_saved: true, ..ssp(0.0, 1.0 / 6.0, 0.1) },
    ssp(0.6, 0.0, 0.0),
    ssp(0.0, 1.0 / 6.0, 0.1),
    ssp(0.0, 1.0 / 6.0, -0.1),
    ssp(0.0, 1.0 / 6.0, 0.1),
    ssp(0.0, 1.0 / 6.0, -0.2),
    Stage { of_saved: 0.36, ..ssp(0.04, 0.1, 0.1) },
];

const LOW_STORAGE3: &[Stage] = &[
    low_storage(0.0, 1.0 / 3.0, 2.0 / 3.0),
    low_storage(-5.0 / 9.0, 15.0 / 16.0, -1.2),
    low_storage(-153.0 / 128.0, 8.0 / 15.0, 8.0 / 15.0),
];

/// The embedded weights are those of order 3 that leave out the second stage.
const LOW_STORAGE4: &[Stage] = &[
    low_storage(0.0, 1432997174477.0 / 9575080441755.0, -0.16033435641008223),
    low_storage(-567301805773.0 / 1357537059087.0, 5161836677717.0 / 13612068292357.0, 0.3447430423405671),
    low_storage(-2404267990393.0 / 2016746695238.0, 1720146321549.0 / 2090206949498.0, -0.24407312659416014),
    low_storage(-3550918686646.0 / 2091501179385.0, 3134564353537.0 / 4481467310338.0, 0.054651527079574436),
    low_storage(-1275806237668.0 / 842570457699.0, 2277821191437.0 / 14882151754819.0, 0.005012913584100859),
];

/// A diagonally implicit method whose last stage is its result. Column 0 is for `F` at the start of the step.
pub(super) struct Tableau {
    pub diagonal: f64,
    /// What each implicit stage has left of the diagonal.
    pub rows: &'static [&'static [f64]],
    pub embedded: &'static [f64],
    /// The power of the step in the error estimate.
    pub error_order: i32,
}

impl Tableau {
    /// The weights of the step, less the embedded ones.
    pub fn error_weights(&self) -> impl Iterator<Item = f64> {
        let weights = self.rows[self.rows.len() - 1].iter().chain([&self.diagonal]);
        weights.zip(self.embedded).map(|(weight, embedded)| weight - embedded)
    }
}

/// It is compared with the trapezoidal rule.
const BACKWARD_EULER: Tableau = Tableau { diagonal: 1.0, rows: &[&[0.0]], embedded: &[0.5, 0.5], error_order: 2 };

const SDIRK2: Tableau = Tableau {
    diagonal: 1.0 - FRAC_1_SQRT_2,
    rows: &[&[0.0], &[0.0, FRAC_1_SQRT_2]],
    embedded: &[0.0, 1.0, 0.0],
    error_order: 2,
};

const SDIRK3: Tableau = {
    /// The middle root of `6 x³ - 18 x² + 9 x - 1`.
    const G: f64 = 0.435866521508459;
    Tableau {
        diagonal: G,
        rows: &[
            &[0.0],
            &[0.0, (1.0 - G) / 2.0],
            &[0.0, -(6.0 * G * G - 16.0 * G + 1.0) / 4.0, (6.0 * G * G - 20.0 * G + 5.0) / 4.0],
        ],
        embedded: &[0.0, G / (1.0 - G), (1.0 - 2.0 * G) / (1.0 - G), 0.0],
        error_order: 3,
    }
};

const SDIRK4: Tableau = Tableau {
    diagonal: 0.25,
    rows: &[
        &[0.0],
        &[0.0, 0.5],
        &[0.0, 17.0 / 50.0, -1.0 / 25.0],
        &[0.0, 371.0 / 1360.0, -137.0 / 2720.0, 15.0 / 544.0],
        &[0.0, 25.0 / 24.0, -49.0 / 48.0, 125.0 / 16.0, -85.0 / 12.0],
    ],
    embedded: &[0.0, 59.0 / 48.0, -17.0 / 96.0, 225.0 / 32.0, -85.0 / 12.0, 0.0],
    error_order: 4,
};

const ESDIRK4: Tableau = Tableau {
    diagonal: 0.25,
    rows: &[
        &[0.25],
        &[8611.0 / 62500.0, -1743.0 / 31250.0],
        &[5012029.0 / 34652500.0, -654441.0 / 2922500.0, 174375.0 / 388108.0],
        &[15267082809.0 / 155376265600.0, -71443401.0 / 120774400.0, 730878875.0 / 902184768.0, 2285395.0 / 8070912.0],
        &[82889.0 / 524892.0, 0.0, 15625.0 / 83664.0, 69875.0 / 102672.0, -2260.0 / 8211.0],
    ],
    embedded: &[
        4586570599.0 / 29645900160.0,
        0.0,
        178811875.0 / 945068544.0,
        814220225.0 / 1159782912.0,
        -3700637.0 / 11593932.0,
        61727.0 / 225920.0,
    ],
    error_order: 4,
};
