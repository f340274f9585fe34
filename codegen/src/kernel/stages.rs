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
    let Names { reads, writes, .. } = &kernel.names;
    format!(
        "{opening}  Element elem(launch, zeroer.block, shared);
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
        opening = kernel.opening(),
        read_fields = kernel.each(reads, Kernel::declaration),
        written_fields = kernel.each(writes, Kernel::declaration),
        read_stages = kernel.each(reads, Kernel::stages),
        read_points = kernel.each(reads, Kernel::at_point),
        write_points = kernel.each(writes, Kernel::at_point),
        write_stages = kernel.each(writes, Kernel::stages),
    )
}

/// The kernel for matrix units, with the same parameters. Each thread has a share in several elements, and the whole warp
/// takes a field to a tile of points, and back from each round of them.
pub fn emit_stages_in_tiles(signature: &Signature, elems_per_thread: usize) -> String {
    let kernel = Kernel { signature, names: Names::new(signature) };
    let Names { fields, reads, writes, .. } = &kernel.names;
    let listed = |item: &dyn Fn(usize) -> String| (0..elems_per_thread).map(item).collect::<Vec<_>>().join(", ");
    let mut declarations = String::new();
    for &id in reads.iter().chain(writes) {
        let (name, binding) = (&fields[id], kernel.binding(id));
        let each = listed(&|own| format!("{{elems[{own}], {{{binding}}}}}"));
        declarations += &format!("  Field_{name} own_{name}[] = {{{each}}};\n");
    }
    let aliases = |ids: &[FieldId]| -> String {
        ids.iter().map(|&id| format!(" auto &field_{0} = own_{0}[own];", fields[id])).collect()
    };
    let (read_aliases, written_aliases) = (aliases(reads), aliases(writes));
    let together = |ids: &[FieldId], indent: &str, stage: &str, place: &str| -> String {
        ids.iter().map(|&id| format!("{indent}Field_{0}::{stage}(own_{0}, {place});\n", fields[id])).collect()
    };
    format!(
        "{opening}  Element elems[] = {{{elems}}};
{declarations}
  UNROLL(own, ELEMS_PER_THREAD) {{
  Element &elem = elems[own];{read_aliases}{read_stages}  }}

  u32 faults[ELEMS_PER_THREAD] = {{}};
  UNROLL_BY(1, tile, NUM_TILES) {{
    if (WARPS_KEEP_STEP) __syncthreads();
{to_tile}    UNROLL(i, TILE_ROUNDS) {{
      if (i >= LAST_TILE_ROUNDS && tile == NUM_TILES - 1) continue;
      const int round = tile * TILE_ROUNDS + i;
      UNROLL(own, ELEMS_PER_THREAD) {{
      Element &elem = elems[own];{read_aliases}{written_aliases}
      const Point point(launch, elem, round, i);
      Scalar reads[AtLeastOne(NUM_READS)], writes[NUM_WRITES] = {{}};
{read_points}      if (WEIGHT_REAL >= 0) point.Supply(launch, elem, reads + (WEIGHT_REAL >= 0 ? WEIGHT_REAL : 0));
      ::Pointwise(faults[own], params, reads, writes);
{write_points}      }}
{from_round}    }}
  }}
  UNROLL(own, ELEMS_PER_THREAD) if (faults[own]) elems[own].Report(launch, faults[own]);
  zeroer.Wait();

  UNROLL(own, ELEMS_PER_THREAD) {{
  Element &elem = elems[own];{written_aliases}{write_stages}  }}
}}
",
        opening = kernel.opening(),
        elems = listed(&|own| format!("OwnElement(launch, zeroer.block, shared, {own})")),
        read_stages = kernel.each(reads, Kernel::stages),
        to_tile = together(reads, "    ", "ToTile", "tile"),
        read_points = kernel.each(reads, Kernel::at_point),
        write_points = kernel.each(writes, Kernel::at_point),
        from_round = together(writes, "      ", "FromRound", "round"),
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

    /// Up to where a block knows that it has elements.
    fn opening(&self) -> String {
        format!(
            "extern \"C\" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS)
{entry}({parameters}) {{
  extern __shared__ Scalar shared[];
  Zeroer zeroer(launch.zeroing);
  if (zeroer.has_chunk) return zeroer.ZeroChunk();
",
            entry = self.names.entry,
            parameters = self.parameters(),
        )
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
        format!("  Field_{0} field_{0}(elem, {{{1}}});\n", self.names.fields[id], self.binding(id))
    }

    fn binding(&self, id: FieldId) -> String {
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
        binding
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
