//! What an operator says of itself.

use std::fmt;

use ceed_dsl_codegen::signature::Role;

use super::Operator;
use crate::form::{Field, Form, Sampling};
use crate::{KernelDescription, Restriction, Result};

/// An operator's fields, sizes and costs. It prints as a short table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The name of the operator's function, with a suffix if it is derived from that.
    pub name: String,
    /// The device, as it prints.
    pub device: String,
    /// The number of elements.
    pub num_elem: usize,
    /// The points in all elements together.
    pub num_points: usize,
    /// In the order of the header.
    pub fields: Vec<FieldDescription>,
    /// What an apply moves if each vector and each array of offsets or points crosses memory once.
    pub bytes_moved: usize,
    /// None on the CPU.
    pub kernel: Option<KernelDescription>,
}

/// One field of an operator.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldDescription {
    /// Its name in the header, followed by `, outer` for the neighbours' values.
    pub name: String,
    /// Its keyword in the header, such as `input`.
    pub role: &'static str,
    /// The number of components.
    pub num_comp: usize,
    /// The nodes in an element, if it has a restriction.
    pub elem_size: Option<usize>,
    /// The reals that it has at a point: its components times their values and derivatives.
    pub reals_at_point: usize,
    /// The length of its vector.
    pub len: usize,
}

impl<B> Operator<B> {
    /// The operator's fields, sizes, launch configuration, registers, shared memory and traffic.
    pub fn describe(&self) -> Result<Description> {
        let fused = self.fused()?;
        let (form, real_bytes) = (fused.form(), self.precision().bytes());
        let field = |field: &Field| FieldDescription {
            name: if field.is_outer { format!("{}, outer", field.name) } else { field.name.clone() },
            role: match field.role {
                Role::Input => "input",
                Role::Output => "output",
                Role::Data => "data",
                Role::Store => "store",
                Role::Geometry => "geometry",
            },
            num_comp: field.num_comp,
            elem_size: field.restriction.as_ref().map(Restriction::elem_size),
            reals_at_point: field.num_reals(),
            len: form.vector_len(field),
        };
        Ok(Description {
            name: form.name.clone(),
            device: self.device.to_string(),
            num_elem: form.num_elem,
            num_points: form.total_points(),
            fields: form.fields.iter().map(field).collect(),
            bytes_moved: (fused.input_len() + fused.output_len()) * real_bytes + passive_bytes(form, real_bytes),
            kernel: fused.planned.plan().describe()?,
        })
    }
}

/// All that an apply reads or writes, but for the input and the output.
fn passive_bytes(form: &Form, real_bytes: usize) -> usize {
    let (mut bytes, mut counted) = (0, Vec::new());
    for field in &form.fields {
        if !field.is_active() && !field.is_outer {
            bytes += form.len_of(field) * if field.role == Role::Geometry { size_of::<f64>() } else { real_bytes };
        }
        let offsets = field.restriction.as_ref().and_then(Restriction::offsets).unwrap_or_default();
        if !counted.contains(&offsets.as_ptr()) {
            counted.push(offsets.as_ptr());
            bytes += size_of_val(offsets);
        }
    }
    if let Sampling::Points(points) = &form.sampling {
        let weights = points.weights().filter(|_| form.reads_weight).unwrap_or_default();
        bytes += size_of_val(points.starts())
            + size_of_val(points.ids())
            + (points.coords().len() + weights.len()) * real_bytes;
    }
    bytes
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, device, num_elem, num_points, bytes_moved, .. } = self;
        writeln!(f, "{name} on {device}")?;
        writeln!(f, "  {num_elem} elements, {num_points} points, at least {bytes_moved} bytes moved")?;
        write!(f, "  role      field        components   nodes  at a point      length")?;
        for FieldDescription { name, role, num_comp, elem_size, reals_at_point, len } in &self.fields {
            let nodes = elem_size.map_or("-".to_owned(), |size| size.to_string());
            write!(f, "\n  {role:9} {name:12} {num_comp:10} {nodes:>7} {reals_at_point:11} {len:11}")?;
        }
        let Some(kernel) = &self.kernel else {
            return Ok(());
        };
        write!(
            f,
            "\n  {} blocks of {} elements with {} threads each, {} registers, {} bytes spilled, {} bytes shared",
            kernel.blocks,
            kernel.elements_per_block,
            kernel.threads_per_element,
            kernel.registers,
            kernel.spilled_bytes,
            kernel.shared_bytes
        )
    }
}
