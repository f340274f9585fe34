//! Parts of periodic meshes. The results of one rank are the measure.

use ceed_dsl::prelude::*;
use ceed_dsl::{Ranks, Result};
use ceed_dsl_tests::on_ranks;

use super::files::bytes;
use super::{refusal, wave};
use crate::multigrid::laplacian;

/// Numbers that change if any two nodes are joined wrongly, or not at all.
fn results(mesh: &Mesh) -> Result<[f64; 4]> {
    let (space, device) = (Space::new(mesh, 4, 1)?, Device::cpu());
    let operator = if mesh.dim() == 2 { laplacian::<2>(&space, &device)? } else { laplacian::<3>(&space, &device)? };
    // It is not periodic, so the ranks must also agree on where each node lies.
    let u = space.interpolate(|x| [wave(x)[0] + x[0] * x[1] + x[2]])?;
    let error = space.l2_error(&u, wave)?;
    let result = operator.applied_to(&Vector::from_slice(&device, &u)?)?;
    let [square, facets] = mesh.ranks().sum([result.dot(&result)?, mesh.boundary().num_elem() as f64])?;
    Ok([space.halo().global_len()? as f64, facets, error, square])
}

#[track_caller]
fn assert_agree(whole: &Mesh, part: impl Fn(&Ranks) -> Result<Mesh> + Sync) {
    let expected = results(whole).unwrap();
    for found in on_ranks(3, |ranks| results(&part(&ranks).unwrap()).unwrap()) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-9 * b), "{found:?}, not {expected:?}");
    }
}

#[test]
fn three_ranks_agree_with_one_in_either_order() -> Result<()> {
    let files = ["square_v41", "cube_v41_bin", "wedge_v22"].map(|name| Mesh::from_gmsh(&bytes(name)));
    for mesh in files.into_iter().chain([Mesh::unit_box(Topology::Hex, &[1, 2, 3])]) {
        let (mesh, mut rng) = (mesh?, fastrand::Rng::with_seed(1));
        let (joined, cells) = (mesh.periodic()?, 0..mesh.num_cells());
        let scattered: Vec<_> = cells.clone().map(|_| rng.usize(..3)).collect();
        // Ranks 0 and 2 have one side each, and rank 1 has no cells.
        let halves: Vec<_> = cells.clone().map(|cell| 2 * cell / cells.len() * 2).collect();
        for owners in [scattered, halves] {
            assert_agree(&joined, |ranks| joined.part(ranks, &owners));
            assert_agree(&joined, |ranks| mesh.part(ranks, &owners)?.periodic());
        }
    }
    Ok(())
}

#[test]
fn a_box_that_no_rank_holds_whole_is_joined() -> Result<()> {
    let stretched = |[x, y, z]: [f64; 3]| [2.0 * x, y + x, z];
    for (topology, counts) in [(Topology::Tet, &[3, 1, 2][..]), (Topology::Quad, &[4, 4]), (Topology::Quad, &[2, 1])] {
        let of = |ranks: &Ranks| Mesh::unit_box_on(ranks, topology, counts);
        let by_name = |ranks: &Ranks| of(ranks)?.periodic_between("x0", "x1", |[_, y, z]| [1.0, y, z]);
        assert_agree(&of(&Ranks::default())?.periodic_along(&[0])?, by_name);
        assert_agree(&of(&Ranks::default())?.mapped(1, stretched)?.periodic()?, |ranks| {
            of(ranks)?.periodic()?.mapped(1, stretched)
        });
    }
    let flared = |[x, y, z]: [f64; 3]| [x, y * (1.0 + x), z];
    let joined = |ranks| Mesh::unit_box_on(&ranks, Topology::Quad, &[6, 2])?.periodic()?.mapped(1, flared);
    assert!(on_ranks(3, |ranks| refusal(joined(ranks))).iter().all(|message| message.contains("cannot be joined")));
    Ok(())
}
