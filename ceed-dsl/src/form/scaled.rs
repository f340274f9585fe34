//! A multiple of a user's function.

use std::sync::Arc;

use super::function::Function;
use super::pointwise::{Physics, Source};
use crate::Precision;
use crate::qfunction::HipQFunction;
use crate::simd::Arch;

/// The factor is a parameter, so all multiples of one function have one kernel.
struct Scaled {
    function: Arc<dyn Function>,
    factor: f64,
    /// For each argument its reals, if it is written.
    written: Vec<Option<usize>>,
}

impl Physics {
    /// The function that writes `factor` times what this one does.
    pub fn scaled_function(&self, factor: f64) -> Arc<dyn Function> {
        let written = self.arguments.iter().map(|it| matches!(it.source, Source::Write { .. }).then_some(it.len));
        Arc::new(Scaled { function: self.function.clone(), factor, written: written.collect() })
    }
}

impl Function for Scaled {
    fn is_derivative(&self) -> bool {
        self.function.is_derivative()
    }

    fn hip(&self) -> HipQFunction {
        let HipQFunction { source, params_type, argument_types } = self.function.hip();
        let (mut parameters, mut call, mut after) = (String::new(), String::new(), String::new());
        for (place, (spelling, written)) in argument_types.iter().zip(&self.written).enumerate() {
            parameters += &format!(", {spelling} &argument{place}");
            call += &format!(", argument{place}");
            after
                .extend(written.map(|len| format!("  ScaleWritten<{len}>(Scalar(params.factor), argument{place});\n")));
        }
        let source = format!(
            "namespace unscaled {{

{source}
}}  // namespace unscaled

namespace physics {{
using namespace unscaled::physics;

struct ScaledParams {{
  double factor;
  unscaled::{params_type} of_function;
}};

template <int LEN, class T> INLINE void ScaleWritten(Scalar factor, T &value) {{
  Scalar reals[LEN];
  unscaled::physics::Flatten(value, reals);
  _Pragma(\"unroll\") for (int i = 0; i < LEN; i++) reals[i] *= factor;
  unscaled::physics::Unflatten(reals, value);
}}

INLINE void qfunction(u32 &fault, const ScaledParams &params{parameters}) {{
  unscaled::physics::qfunction(fault, params.of_function{call});
{after}}}
}}  // namespace physics
"
        );
        HipQFunction { source, params_type: "physics::ScaledParams", argument_types }
    }

    fn params(&self, precision: Precision) -> Vec<u8> {
        let mut bytes = self.factor.to_le_bytes().to_vec();
        bytes.extend(self.function.params(precision));
        bytes.resize(bytes.len().next_multiple_of(size_of::<f64>()), 0);
        bytes
    }

    fn eval(&self, arch: Arch, count: usize, reads: &[&[f64]], writes: &mut [f64]) -> u32 {
        let fault = self.function.eval(arch, count, reads, writes);
        writes.iter_mut().for_each(|real| *real *= self.factor);
        fault
    }
}
