//! Which cards multiply small matrices of doubles in hardware.

/// A card's instructions for that. Each kind is a template in `codegen/templates/stages/units/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixUnits {
    /// It has none, and ordinary arithmetic does their work.
    Plain,
    /// NVIDIA's `mma` with 8 rows.
    Mma8,
    /// That with 16 rows too.
    Mma16,
    /// AMD's `mfma`.
    Mfma,
}

impl MatrixUnits {
    /// For an architecture such as `sm_90`, `compute_80` or `gfx90a:xnack-`.
    pub(crate) fn of(architecture: &str) -> Self {
        let capability = architecture.split_once('_').and_then(|(_, number)| number.parse().ok());
        match capability {
            Some(90_u32..) => Self::Mma16,
            Some(80..) => Self::Mma8,
            _ if ["gfx90a", "gfx94", "gfx95"].iter().any(|name| architecture.starts_with(name)) => Self::Mfma,
            _ => Self::Plain,
        }
    }
}
