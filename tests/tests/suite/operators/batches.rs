//! The CPU's groups of batches, and the unknowns that it moves in pairs, at every SIMD width.

use ceed_dsl::prelude::*;

use super::cases::{Functions, Numbering, Sampling, Setup};
use super::{assert_close, assert_replays, dense};

/// Enough elements for a whole group, a shorter one, and a batch with spare lanes.
#[test]
fn small_elements_go_through_in_groups() {
    let tables = |physics, count, points| Setup {
        basis: Functions::Tables(count),
        ..Setup::new(physics, 3, 0, Sampling::Explicit(points))
    };
    let setups = [
        Setup::new("advection_diffusion_reaction", 1, 2, Sampling::Gauss(3)),
        Setup { numbering: Numbering::Signs, ..Setup::new("poisson", 2, 1, Sampling::Gauss(2)) },
        Setup { num_comp: 2, is_blocked: true, ..Setup::new("mass", 2, 1, Sampling::Lobatto(2)) },
        Setup { numbering: Numbering::Periodic, ..Setup::new("poisson", 3, 1, Sampling::Gauss(2)) },
        Setup { numbering: Numbering::Strided, ..tables("poisson", 4, 1) },
        tables("advection_diffusion_reaction", 5, 3),
    ];
    for (seed, setup) in (0..).zip(setups) {
        let arrays = &["apply", "apply_transpose", "diagonal"];
        let case = Setup { num_elem: 115, geometry_degree: 1, arrays, ..setup.clone() }.case(seed);
        let expected = dense::arrays(&case);
        for device in Device::cpu_simd_levels(1).unwrap() {
            assert_replays(&case, &device, &expected, &format!("{setup:?}"));
        }
    }
}

#[operator(input(u, restriction = dofs), output(v, restriction = dofs), data(factors))]
fn scaled<const C: usize>(#[value(u)] u: SVector<C>, #[value(factors)] factor: f64, #[value(v)] v: &mut SVector<C>) {
    *v = factor * u;
}

/// Each element of a chain shares its first node with the one before. One may have a gap among its nodes, and then
/// the vector also has nodes that no element reaches.
fn check_chain<const C: usize>(size: usize, layout: Components, has_gap: bool) -> ceed_dsl::Result<()> {
    const ELEMENTS: usize = 75;
    let mut offsets: Vec<_> = (0..ELEMENTS * size).map(|n| (n / size * (size - 1) + n % size) as u32).collect();
    if has_gap {
        offsets[70 * size - 1] = 0;
        offsets[30 * size..].iter_mut().for_each(|offset| *offset += 40);
    }
    let num_nodes = ELEMENTS * (size - 1) + if has_gap { 90 } else { 1 };
    let dofs = Restriction::from_offsets(size, C, num_nodes, layout, &offsets)?;
    let [u, factors] = [C * num_nodes, offsets.len()].map(|len| Vec::from_iter((0..len).map(|n| (n as f64).cos())));
    let mut expected = vec![0.0; u.len()];
    for ((&node, factor), comp) in offsets.iter().zip(&factors).flat_map(|it| (0..C).map(move |comp| (it, comp))) {
        let entry =
            if layout == Components::Blocked { comp * num_nodes + node as usize } else { node as usize * C + comp };
        expected[entry] += factor * u[entry];
    }
    for device in Device::cpu_simd_levels(1)? {
        let operator =
            Scaled::<C> { dofs: dofs.clone(), factors: Vector::from_slice(&device, &factors)? }.build(&device)?;
        // What the output held must not show, although it is zeroed only as the elements reach it.
        let mut found = Vector::from_slice(&device, &vec![f64::NAN; u.len()])?;
        operator.apply(&Vector::from_slice(&device, &u)?, &mut found)?;
        assert_close(&found.to_vec()?, &expected, &format!("{size} nodes of {C} components, {layout:?}, on {device}"));
    }
    Ok(())
}

#[test]
fn neighbouring_unknowns_move_in_pairs() -> ceed_dsl::Result<()> {
    for size in [2, 3, 4, 7, 24] {
        for (layout, has_gap) in
            [Components::Blocked, Components::Interleaved].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            check_chain::<3>(size, layout, has_gap)?;
            check_chain::<4>(size, layout, has_gap)?;
        }
    }
    Ok(())
}

#[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
fn root(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
    assert!(u >= 0.0, "no root");
    *v = u.sqrt();
}

#[test]
fn an_assertion_names_its_element_within_a_group() -> ceed_dsl::Result<()> {
    let dofs = Restriction::from_offsets(1, 1, 200, Components::Blocked, &Vec::from_iter(0..200))?;
    for device in Device::cpu_simd_levels(1)? {
        let u = Vector::from_slice(&device, &Vec::from_iter((0..200).map(|n| if n % 50 == 43 { -1.0 } else { 1.0 })))?;
        let message = Root { dofs: dofs.clone() }.build(&device)?.applied_to(&u).unwrap_err().to_string();
        assert!(message.contains("element 43"), "{message}");
    }
    Ok(())
}
