//! Nédélec and Raviart-Thomas spaces, whose unknowns have directions that the two sides must agree on.

use ceed_dsl::prelude::*;
use ceed_dsl::{Ranks, Result};
use ceed_dsl_tests::on_ranks;

use super::files::bytes;
use super::rotations::field;
use super::wave;

type Family = fn(&Mesh, usize) -> Result<Space>;
const FAMILIES: [Family; 2] = [Space::nedelec, Space::raviart_thomas];

fn waves([x, y, z]: [f64; 3]) -> [f64; 3] {
    [[x, y, z], [y, z, x], [z, x, y]].map(|point| wave(point)[0])
}

/// The error of the interpolant, once each ghost has its owner's value.
fn error<const D: usize>(space: &Space, field: &(dyn Fn([f64; 3]) -> [f64; 3] + Sync)) -> Result<f64> {
    let field = |x| -> [f64; D] { std::array::from_fn(|k| field(x)[k]) };
    let mut values = Vector::from_slice(&Device::cpu(), &space.interpolate(field)?)?;
    space.halo().update_ghosts(&mut values)?;
    space.l2_error(&values.to_vec()?, field)
}

#[test]
fn a_box_of_one_cube_has_the_unknowns_of_a_torus() -> Result<()> {
    // The edges and the facets of one cube that are left when its opposite sides are one.
    let shapes = [
        (Topology::Quad, [2, 2]),
        (Topology::Triangle, [3, 3]),
        (Topology::Hex, [3, 3]),
        (Topology::Tet, [7, 12]),
        (Topology::Prism, [4, 5]),
    ];
    for (topology, counts) in shapes {
        let unjoined = Mesh::unit_box(topology, &[1; 3][..topology.dim()])?;
        let error = if topology.dim() == 2 { error::<2> } else { error::<3> };
        for (family, count) in FAMILIES.into_iter().zip(counts) {
            assert_eq!(family(&unjoined.periodic()?, 1)?.num_dofs(), count, "on {topology} cells");
            let (expected, found) =
                (error(&family(&unjoined, 3)?, &waves)?, error(&family(&unjoined.periodic()?, 3)?, &waves)?);
            assert!((found - expected).abs() < 1e-10, "{found}, not {expected}, on {topology} cells");
        }
    }
    Ok(())
}

#[test]
fn both_families_cross_translations_and_rotations_on_any_ranks() -> Result<()> {
    let sixfold = field(6, 0.4);
    for (name, field) in [("cube_v41_bin", &waves as &(dyn Fn(_) -> _ + Sync)), ("wedge_v22", &sixfold)] {
        let unjoined = Mesh::from_gmsh(&bytes(name))?;
        let joined = unjoined.periodic()?;
        for family in FAMILIES {
            let (whole, expected) = (family(&joined, 3)?, error::<3>(&family(&unjoined, 3)?, field)?);
            let of_part = |ranks: Ranks| -> Result<_> {
                let owners: Vec<_> = (0..joined.num_cells()).map(|cell| cell % ranks.size()).collect();
                let space = family(&joined.part(&ranks, &owners)?, 3)?;
                Ok((space.halo().global_len()?, error::<3>(&space, field)?))
            };
            for result in [1, 3].into_iter().flat_map(|size| on_ranks(size, of_part)) {
                let (len, found) = result?;
                assert_eq!(len, whole.num_dofs() as u64);
                assert!((found - expected).abs() < 1e-9, "{found}, not {expected}, on {name}");
            }
        }
    }
    Ok(())
}
