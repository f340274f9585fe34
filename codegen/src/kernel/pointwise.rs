//! The function that takes a point's reals in reference space through the qfunction.

use super::Names;
use crate::signature::Signature;

/// The HIP text of `Pointwise`.
///
/// The prelude defines `Frames`, and for each argument `types::Type_…`, `Argument_…` and the `Frame_…` that maps it.
/// The arguments at the places `last` are written after the others, so that they can add to them.
pub fn emit_pointwise(signature: &Signature, last: &[usize]) -> String {
    let names = Names::new(signature);
    let (mut before, mut after, mut call) = (String::new(), [String::new(), String::new()], String::new());
    for (place, (argument, name)) in signature.arguments.iter().zip(&names.arguments).enumerate() {
        let (value, flat) = (format!("arg_{name}"), format!("flat_{name}"));
        let frame = format!("frames.Get<Frame_{name}>()");
        call += &format!(", {value}");
        before += &format!("  types::Type_{name} {value}{{}};\n");
        if signature.writes(argument) {
            after[usize::from(last.contains(&place))] += &format!(
                "  Frame_{name}::Flat<Argument_{name}> {flat};\n  \
                 physics::Flatten({value}, {flat}.at);\n  \
                 {frame}.Write<Argument_{name}>({flat}, writes);\n"
            );
        } else if !argument.evaluation.has_field() {
            before += &format!("  physics::Unflatten({frame}.{:?}().at, {value});\n", argument.evaluation);
        } else {
            before += &format!("  physics::Unflatten({frame}.Read<Argument_{name}>().at, {value});\n");
        }
    }
    let after = after.concat();
    format!(
        "INLINE void Pointwise(u32 &fault, const Params &params, const Scalar *reads, Scalar *writes) {{\n  \
         const Frames frames(reads);\n\
         {before}  physics::qfunction(fault, params{call});\n\
         {after}}}\n"
    )
}
