//! What an operator does at one point, as a map from a form's read reals to its written ones.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Role, Signature};

use super::Form;
use super::function::Function;
use super::slots::{Slot, num_reals};
use crate::Precision;
use crate::element::Map;
use crate::qfunction::Extents;

/// How far two entries may differ, relative to their size, in a matrix that counts as symmetric.
pub(crate) const SYMMETRY_TOLERANCE: f64 = 64.0 * f64::EPSILON;

pub(crate) enum Pointwise {
    /// The user's function.
    Physics(Physics),
    /// The reads, unchanged.
    Copy,
    /// Sums each entry `[input][output]` of a matrix into the write that `targets` names for it.
    Entries { matrix: Columns, targets: Vec<Option<usize>> },
    /// Applies a block of a matrix, or its negative: from the input slots that are marked, to the `writes`.
    Block { matrix: Columns, inputs: Vec<bool>, writes: Vec<Slot>, is_negated: bool },
    /// Applies the transpose of a matrix.
    Transposed(Columns),
    /// Writes zero where a matrix is symmetric, and otherwise something else.
    Asymmetry(Columns),
    /// Applies a matrix whose entry `[input][output]` is the read that `sources` names.
    Stored { sources: Vec<usize>, num_inputs: usize },
}

/// A linear map, whose matrix is found by evaluating it on unit inputs.
pub(crate) struct Columns {
    pub map: Arc<Pointwise>,
    /// The map's read slots: the passive ones, and then those of the inputs.
    pub passive: Vec<Slot>,
    pub inputs: Vec<Slot>,
    pub num_inputs: usize,
    pub num_outputs: usize,
    /// The outputs and the stores.
    pub num_writes: usize,
}

impl Columns {
    pub fn new(form: &Form, map: &Arc<Pointwise>) -> Self {
        let is_input = |slot: &Slot| slot.field.is_some_and(|f| form.fields[f].role == Role::Input);
        let (inputs, passive) = form.read_slots().into_iter().partition(is_input);
        Self {
            map: map.clone(),
            passive,
            inputs,
            num_inputs: form.reals_of(Role::Input),
            num_outputs: form.reals_of(Role::Output),
            num_writes: num_reals(&form.write_slots()),
        }
    }
}

impl Pointwise {
    /// Whether it runs a function on dual numbers, each copy of which takes seconds to compile.
    pub fn differentiates(&self) -> bool {
        self.physics().is_some_and(|physics| physics.function.is_derivative())
    }

    /// Whether it runs the function once at each point, and not once for each column of its matrix.
    pub fn is_applied_once(&self) -> bool {
        match self {
            Self::Physics(_) | Self::Stored { .. } | Self::Copy => true,
            Self::Block { matrix, .. } => matrix.map.is_applied_once(),
            Self::Entries { .. } | Self::Transposed(_) | Self::Asymmetry(_) => false,
        }
    }

    pub fn reads_side(&self) -> bool {
        let is_side = |argument: &PhysicsArgument| matches!(argument.source, Source::Side { .. });
        self.physics().is_some_and(|physics| physics.arguments.iter().any(is_side))
    }

    /// The bytes of the kernel's `Params`.
    pub fn params(&self, precision: Precision) -> &[u8] {
        // An empty C++ struct has one byte.
        self.physics()
            .map_or(&[0], |physics| if precision == Precision::F32 { &physics.single_params } else { &physics.params })
    }

    /// Whether the function has a `while` or a `loop`, whose end may depend on the precision.
    pub fn has_open_loop(&self) -> bool {
        self.physics().is_some_and(|physics| physics.function.hip().source.contains("MayRepeat(fault)"))
    }

    /// Whether the function decomposes a matrix or seeks a root. A copy of it for each point would take long to compile,
    /// and gain nothing.
    pub fn is_long(&self) -> bool {
        let has_any = |source: String| ["Spectrum<", "Root<Inner"].iter().any(|call| source.contains(call));
        self.physics().is_some_and(|physics| has_any(physics.function.hip().source))
    }

    pub fn physics(&self) -> Option<&Physics> {
        match self {
            Self::Physics(physics) => Some(physics),
            Self::Entries { matrix, .. }
            | Self::Transposed(matrix)
            | Self::Asymmetry(matrix)
            | Self::Block { matrix, .. } => matrix.map.physics(),
            Self::Copy | Self::Stored { .. } => None,
        }
    }
}

/// A qfunction, with the way from a form's slots to its arguments.
pub(crate) struct Physics {
    pub signature: Signature,
    pub argument_extents: Vec<Extents>,
    pub function: Arc<dyn Function>,
    pub params: Vec<u8>,
    /// The same in `f32`.
    pub single_params: Vec<u8>,
    pub arguments: Vec<PhysicsArgument>,
    /// One for each of the form's geometries.
    pub frames: Vec<Frame>,
    /// The place of the weight among the read slots, and among the reals.
    pub weight: Option<(usize, usize)>,
}

/// One geometry of an operator that works in physical space.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub space_dim: usize,
    pub dim: usize,
    /// The place of `J` among the read slots, and among the reals.
    pub jacobian: (usize, usize),
    /// That of the second derivatives of the coordinates, if an argument needs them.
    pub hessian: Option<(usize, usize)>,
    pub weight_is_volume: bool,
    /// On facets, the place of the reference covector.
    pub covector: Option<(usize, usize)>,
    /// The measure of the reference cell.
    pub measure: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct PhysicsArgument {
    pub source: Source,
    pub map: Map,
    /// If the argument is the gradient of a vector that `map` maps, that vector.
    pub differentiated: Option<Differentiated>,
    /// The place among the frames of the one that `map` uses.
    pub frame: usize,
    /// Whether each of its vectors in physical space is projected onto the facet.
    pub is_projected: bool,
    /// The argument's reals, as the function sees it.
    pub len: usize,
}

/// Another slot of an argument's field: the gradient beside a Hessian, or the values beside a gradient.
#[derive(Clone, Copy)]
pub(crate) struct Differentiated {
    /// Its place among the slots, and among the reals.
    pub index: usize,
    pub first_real: usize,
    /// Whether its gradient is symmetric, and so in Voigt order.
    pub is_symmetric: bool,
    /// Whether it has an argument of its own.
    pub is_shared: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Read {
        index: usize,
        slot: Slot,
    },
    Write {
        slot: Slot,
        is_weighted: bool,
    },
    Weight,
    Normal,
    Size,
    /// The place of the side among the read slots.
    Side {
        index: usize,
    },
}
