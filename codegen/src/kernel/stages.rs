//! The kernel itself.

use super::Names;
use crate::signature::{Evaluation, Role, Signature};

/// The HIP text of the kernel.
///
/// The prelude defines the launch shape, `Params`, `Pointwise`, and `Field_…` for each field.
/// The kernel's parameters are the launch, the `#[param]` values, the input and the output; then
/// the vector of each other field; the offsets and strides of each restriction; and the tables of
/// each field that has a basis.
pub fn emit_stages(signature: &Signature) -> String {
    let kernel = Kernel { signature, names: Names::new(signature) };
    let Names { entry, reads, writes, .. } = &kernel.names;
    format!(
        "extern \"C\" __global__ void __launch_bounds__(THREADS_PER_ELEM * ELEMS_PER_BLOCK, MIN_BLOCKS)
{entry}({parameters}) {{
  extern __shared__ double shared[];
  Zeroer zeroer(launch.zeroing);
  if (zeroer.has_chunk) return zeroer.ZeroChunk();
  Element elem(launch, zeroer.block, shared);
{read_fields}{written_fields}{read_stages}
  u32 fault = 0;
  elem.BeginPoints();
  const int rounds = Point::Rounds(launch, elem);
  UNROLL_BY(POINT_UNROLL, round, rounds) {{
    const Point point(launch, elem, round);
    double reads[AtLeastOne(NUM_READS)], writes[NUM_WRITES] = {{}};
    if (point.exists) {{
{read_points}      if (WEIGHT_REAL >= 0) reads[WEIGHT_REAL >= 0 ? WEIGHT_REAL : 0] = point.Weight(launch, elem);
      ::Pointwise(fault, params, reads, writes);
    }}
{write_points}  }}
  if (fault) atomicOr(launch.fault, fault);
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
    fn each(&self, fields: &[usize], text: fn(&Self, usize) -> String) -> String {
        fields.iter().map(|&field| text(self, field)).collect()
    }

    fn parameters(&self) -> String {
        let mut lines = vec![
            "const Launch launch, const Params params".to_owned(),
            "const double *__restrict__ input, double *__restrict__ output".to_owned(),
        ];
        for (field, name) in self.signature.fields.iter().zip(&self.names.fields) {
            match field.role {
                Role::Input | Role::Output => {}
                Role::Store => lines.push(format!("double *__restrict__ vector_{name}")),
                Role::Data | Role::Geometry => {
                    lines.push(format!("const double *__restrict__ vector_{name}"));
                }
            }
        }
        for (name, _) in &self.names.restrictions {
            lines.push(format!("const u32 *__restrict__ offsets_{name}, const RestrictionArgs restriction_{name}"));
        }
        for (field, name) in self.signature.fields.iter().zip(&self.names.fields) {
            if field.basis.is_some() {
                lines.push(format!("const double *__restrict__ tables_{name}"));
            }
        }
        lines.join(",\n    ")
    }

    fn declaration(&self, index: usize) -> String {
        let fields = &self.signature.fields;
        let (field, name) = (&fields[index], &self.names.fields[index]);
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

    fn at_point(&self, index: usize) -> String {
        let name = &self.names.fields[index];
        if self.signature.fields[index].role.is_written() {
            format!("    field_{name}.WritePoint(elem, point, writes);\n")
        } else {
            format!("      field_{name}.ReadPoint(elem, point, reads);\n")
        }
    }

    /// A field's way to the points or back. Its components take turns if they do not fit at once.
    fn stages(&self, index: usize) -> String {
        let (field, name) = (&self.signature.fields[index], &self.names.fields[index]);
        if field.basis.is_none() {
            return String::new();
        }
        let mut stages: Vec<String> = ["Interp"].into_iter().chain(self.derivative(index)).map(String::from).collect();
        if field.role.is_written() {
            stages = stages.iter().rev().map(|s| format!("{s}Transpose")).collect();
            stages.push("WriteLVec".into());
        } else {
            stages.insert(0, "ReadLVec".into());
        }
        let calls: String = stages.iter().map(|stage| format!("    field_{name}.{stage}(elem, turn);\n")).collect();
        format!("\n  UNROLL_BY(TURN_UNROLL, turn, Field_{name}::TURNS) {{\n{calls}  }}\n")
    }

    fn derivative(&self, index: usize) -> Option<&'static str> {
        if self.signature.fields[index].role == Role::Geometry {
            return Some("Grad");
        }
        let arguments = self.signature.arguments.iter();
        arguments.filter(|argument| argument.field == Some(index)).find_map(|argument| match argument.evaluation {
            Evaluation::Grad => Some("Grad"),
            Evaluation::Div => Some("Div"),
            Evaluation::Curl => Some("Curl"),
            _ => None,
        })
    }
}
