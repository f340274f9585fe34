//! Kernels in which a thread takes lines of other elements than its own.

use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceKind, Result};
use ceed_dsl_tests::devices;
use ceed_dsl_tests::replay::operator;

use super::cases::{Sampling, Setup};
use super::{assert_close, dense};
use crate::multigrid::random;

/// With values alone, with derivatives on the points, and with nodes that are the points; each in the default block the
/// other way, and dealt out in the largest.
#[test]
fn dealt_lines_give_the_dense_results() -> Result<()> {
    let setups = [
        Setup { num_comp: 2, ..Setup::new("mass", 3, 3, Sampling::Gauss(6)) },
        Setup::new("poisson", 3, 3, Sampling::Gauss(5)),
        Setup::new("poisson", 3, 4, Sampling::Lobatto(5)),
    ];
    for setup in setups.map(|setup| Setup { num_elem: 4, geometry_degree: 1, ..setup }) {
        let case = setup.case(6);
        let expected = &dense::arrays(&case)["apply"];
        for device in devices() {
            let default = operator(&case, &case.parts[0], "u", &device).unwrap();
            let Some(kernel) = default.describe()?.kernel else { continue };
            let (elems, most) = (kernel.elements_per_block, 256 / kernel.threads_per_element);
            for label in [format!("cooperative; {elems} elements"), format!("dealt lines; {most} elements")] {
                let other = default.alternatives_labelled(&label)?;
                let found = other[0].applied_to(&Vector::from_slice(&device, &case.inputs["u"])?)?.to_vec()?;
                assert_close(&found, expected, &format!("{setup:?} as {label}"));
            }
        }
    }
    Ok(())
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn helmholtz(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 3>,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 3>,
) {
    (*v, *dv) = (u, du);
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn mass(#[interp(u)] u: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = u;
}

/// Eleven elements along x, which fill no last block. The third comes last. If `is_cracked`, the second has the last node of
/// a line that it shares to itself.
fn numbered_along_x(degree: usize, is_cracked: bool) -> Result<Restriction> {
    let (line, row) = (degree + 1, 11 * degree + 1);
    let node = |n: usize| (n / line.pow(3) * degree + n % line + n % line.pow(3) / line * row) as u32;
    let mut offsets: Vec<_> = (0..11 * line.pow(3)).map(node).collect();
    offsets[2 * line.pow(3)..].rotate_left(line.pow(3));
    if is_cracked {
        offsets[line.pow(3) + degree * line * line] = (row * line * line) as u32;
    }
    Restriction::from_offsets(line.pow(3), 2, row * line * line + 1, Components::Blocked, &offsets)
}

#[test]
fn rows_of_nodes_across_elements_give_the_results_of_the_cpu() -> Result<()> {
    for (degree, rule, has_gradient, is_cracked) in [
        (2, Rule::gauss(3, 4)?, true, false),
        (4, Rule::lobatto(3, 5)?, true, false),
        // Here neighbouring threads take neighbouring elements at the points.
        (2, Rule::lobatto(3, 3)?, true, false),
        (2, Rule::gauss(3, 3)?, false, false),
        (3, Rule::gauss(3, 5)?, false, false),
        (3, Rule::gauss(3, 5)?, false, true),
    ] {
        let (dofs, shape) = (numbered_along_x(degree, is_cracked)?, Basis::lagrange(degree, &rule)?);
        let apply = |device: &Device| -> Result<_> {
            let (dofs, shape, u) = (dofs.clone(), shape.clone(), random(device, dofs.l_size()));
            let operator: Composite = match has_gradient {
                true => Helmholtz { dofs, shape }.build(device)?.into(),
                false => Mass { dofs, shape }.build(device)?.into(),
            };
            let source = operator.parts().next().unwrap().source()?;
            if device.kind() != DeviceKind::Cpu {
                assert!(source.contains("GATHERS_IN_ROWS = true"));
                assert_eq!(source.contains("SUMS_SHARED_LINES = true"), !is_cracked && !device.is_deterministic());
            }
            operator.applied_to(&u)?.to_vec()
        };
        let expected = apply(&Device::cpu())?;
        for device in devices().iter().flat_map(|device| [device.clone(), device.deterministic()]) {
            assert_close(&apply(&device)?, &expected, &format!("degree {degree} on {device}"));
        }
    }
    Ok(())
}
