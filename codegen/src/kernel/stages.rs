//! The kernel itself.

use super::Names;
use crate::signature::{Evaluation, FieldId, Role, Signature};

/// The HIP text of the kernel.
///
/// The prelude defines the constants of the launch, `Params`, `Pointwise`, and `Field_…` for each field.
/// The kernel's parameters are the launch, the `#[param]` values, the input and the output; then
/// the vector of each other field; the offsets and strides of each restriction; and the tables of
/// each field that has a basis.
pub fn emit_stages(signature: &Signature) -> String {
    let kernel = Kernel { signature, names: Names::new(signature) };
    let Names { entry, reads, writes, .. } = &kernel.names;
    format!(
        "extern \"C\" __global__ void __launch_bounds__(THREADS_PER_ELEM * ELEMS_PER_BLOCK, MIN_BLOCKS)
{entry}({parameters}) {{
  extern __shared__ Scalar shared[];
  Zeroer zeroer(launch.zeroing);
  if (zeroer.has_chunk) return zeroer.ZeroChunk();
  Element elem(launch, zeroer.block, shared);
{read_fields}{written_fields}{read_stages}
  u32 fault = 0;
  elem.BeginPoints();
  const int rounds = Point::Rounds(launch, elem);
  UNROLL_BY(POINT_UNROLL, round, rounds) {{
    const Point point(launch, elem, round);
    Scalar reads[AtLeastOne(NUM_READS)], writes[NUM_WRITES] = {{}};
    if (point.exists) {{
{read_points}      if (WEIGHT_REAL >= 0) point.Supply(launch, elem, reads + (WEIGHT_REAL >= 0 ? WEIGHT_REAL : 0));
      ::Pointwise(fault, params, reads, writes);
    }}
{write_points}  }}
  if (fault) elem.Report(launch, fault);
  zeroer.Wait();
{write_stages}}}
",
        parameters = kernel.parameters(),
        read_fields = kernel.each(reads, Kernel::declaration),
        written_fields = kernel.each(writes, Kernel::declaration),
        read_stages = kernel.each(reads, Kernel::stages),
        read_points = kernel.each(reads, Kernel::at_point),
        write_points = kernel.each(writes, Kernel::at_point),
        write_stages = kernel.each(writes, Kernel::stages),
    )
}

struct Kernel<'a> {
    signature: &'a Signature,
    names: Names,
}

impl Kernel<'_> {
    fn each(&self, fields: &[FieldId], text: fn(&Self, FieldId) -> String) -> String {
        fields.iter().map(|&field| text(self, field)).collect()
    }

    fn parameters(&self) -> String {
        let mut lines = vec![
            "const Launch launch, const Params params".to_owned(),
            "const Scalar *__restrict__ input, Scalar *__restrict__ output".to_owned(),
        ];
        for (field, name) in self.signature.fields.iter().zip(&self.names.fields) {
            match field.role {
                Role::Input | Role::Output => {}
                Role::Store => lines.push(format!("Scalar *__restrict__ vector_{name}")),
                Role::Data => lines.push(format!("const Scalar *__restrict__ vector_{name}")),
                // Coordinates are doubles in either precision.
                Role::Geometry => lines.push(format!("const double *__restrict__ vector_{name}")),
            }
        }
        for (name, _) in &self.names.restrictions {
            lines.push(format!("const u32 *__restrict__ offsets_{name}, const RestrictionArgs restriction_{name}"));
        }
        for (field, name) in self.signature.fields.iter().zip(&self.names.fields) {
            if field.basis.is_some() {
                lines.push(format!("const Scalar *__restrict__ tables_{name}"));
            }
        }
        lines.join(",\n    ")
    }

    fn declaration(&self, id: FieldId) -> String {
        let fields = &self.signature.fields;
        let (field, name) = (&fields[id], &self.names.fields[id]);
        let mut binding = match field.role {
            Role::Input => "input".to_owned(),
            Role::Output => "output".to_owned(),
            _ => format!("vector_{name}"),
        };
        for (name, first) in &self.names.restrictions {
            if fields[*first].restriction == field.restriction {
                binding += &format!(", offsets_{name}, restriction_{name}");
            }
        }
        if field.basis.is_some() {
            binding += &format!(", tables_{name}");
        }
        format!("  Field_{name} field_{name}(elem, {{{binding}}});\n")
    }

    fn at_point(&self, id: FieldId) -> String {
        let name = &self.names.fields[id];
        if self.signature.fields[id].role.is_written() {
            format!("    field_{name}.WritePoint(elem, point, writes);\n")
        } else {
            format!("      field_{name}.ReadPoint(elem, point, reads);\n")
        }
    }

    /// A field's way to the points or back, for one group of its components after another.
    fn stages(&self, id: FieldId) -> String {
        let (field, name) = (&self.signature.fields[id], &self.names.fields[id]);
        if field.basis.is_none() {
            return String::new();
        }
        // Derivatives may start from the interpolated values, so that stage is always there.
        let derivatives = self.signature.evaluations(id).into_iter().filter(|&used| used != Evaluation::Interp);
        let evaluations = [Evaluation::Interp].into_iter().chain(derivatives);
        let stages: Vec<_> = match field.role.is_written() {
            true => evaluations.rev().map(|used| stage_name(used, true)).chain(["WriteLVec".into()]).collect(),
            false => ["ReadLVec".into()].into_iter().chain(evaluations.map(|used| stage_name(used, false))).collect(),
        };
        let calls: String = stages.iter().map(|stage| format!("    field_{name}.{stage}(elem, group);\n")).collect();
        format!("\n  UNROLL_BY(GROUP_UNROLL, group, Field_{name}::NUM_GROUPS) {{\n{calls}  }}\n")
    }
}

/// The method of a field that does an evaluation, or its transpose.
pub fn stage_name(evaluation: Evaluation, is_transposed: bool) -> String {
    format!("{evaluation:?}{}", if is_transposed { "Transpose" } else { "" })
}
