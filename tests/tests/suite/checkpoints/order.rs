//! The stored order follows the mesh as the user gave it, and nothing else.

use std::fs;

use ceed_dsl::Topology::{Line, Quad, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Checkpoint, Ranks, Restart, Result};
use ceed_dsl_tests::{data_path, on_ranks};

use super::{check_wave, scattered, temporary, with_wave};

/// Whether a file has these reals side by side.
fn has_reals(file: &[u8], reals: &[f64]) -> bool {
    let bytes: Vec<_> = reals.iter().flat_map(|real| real.to_le_bytes()).collect();
    file.windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn cells_of_a_file_come_by_their_tags_and_bring_their_new_nodes() -> Result<()> {
    let text = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n\
        $Nodes\n5\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n5 2 0 0\n$EndNodes\n\
        $Elements\n3\n30 2 0 1 2 4\n10 2 0 5 3 2\n20 2 0 3 2 4\n$EndElements\n";
    let ((_folder, path), mesh) = (temporary("u.npz"), Mesh::from_gmsh(text.as_bytes())?);
    let [nodal, broken] = [Space::new(&mesh, 1, 1)?, Space::discontinuous(&mesh, 0, 1)?];
    let u = Vector::from_slice(&Device::cpu(), &nodal.interpolate(|[x, y, _]| [10.0 * x + y + 1.0])?)?;
    let thirds = Vector::from_slice(&Device::cpu(), &broken.interpolate(|[x, ..]| [(3.0 * x).round()])?)?;
    Checkpoint::new(0.0, 0)
        .vector("u", &[&nodal], &u)
        .vector("x", &[&broken], &thirds)
        .write(&path, &Ranks::default())?;
    let file = fs::read(path).unwrap();
    assert!(has_reals(&file, &[21.0, 12.0, 11.0, 2.0, 1.0]) && has_reals(&file, &[4.0, 2.0, 1.0]));
    Ok(())
}

#[test]
fn every_form_of_a_gmsh_file_is_one_mesh() -> Result<()> {
    let (_folder, path) = temporary("u.npz");
    let forms: [&[&str]; 5] = [
        &["generated/cube_hex_o1", "generated/cube_hex_o1_v22", "generated/cube_hex_o1_v41_bin"],
        &["generated/plate_quad_o1_v41_bin", "generated/plate_quad_o1", "generated/plate_quad_o1_v22_crlf"],
        &["generated/plate_quad_o1_overlap", "generated/plate_quad_o1_overlap_v22", "generated/plate_quad_o1_saveall"],
        &["forms/square_v41_bin", "forms/square_v22", "forms/square_v40", "forms/square_meshio_v40_bin"],
        &["forms/roof_v41", "forms/roof_v22"],
    ];
    for names in forms {
        let space = |name: &str| Space::new(&Mesh::read_gmsh(data_path(&format!("meshes/{name}.msh")))?, 2, 1);
        with_wave(&space(names[0])?)?.write(&path, &Ranks::default())?;
        for name in &names[1..] {
            check_wave(&Restart::open(&path, &Ranks::default())?, &space(name)?).expect(name);
        }
    }
    Ok(())
}

#[test]
fn a_mesh_is_known_through_rounding_however_far_it_lies() -> Result<()> {
    let (_folder, path) = temporary("u.npz");
    for (scale, shift) in [(1.0, 0.0), (1e-9, 0.0), (100.0, 5e6)] {
        let space = |noise: f64| {
            let moved = |x: f64| (scale * x + shift) * (1.0 + noise * (1e3 * x).sin());
            Space::new(&Mesh::distorted_box(Triangle, 1, 1500)?.mapped(1, |x| x.map(moved))?, 1, 1)
        };
        with_wave(&space(0.0)?)?.write(&path, &Ranks::default())?;
        Restart::open(&path, &Ranks::default())?.vector("u", &[&space(2e-15)?], &Device::cpu())?;
    }
    Ok(())
}

#[test]
fn arrays_longer_than_one_message_keep_every_bit() {
    let (_folder, path) = temporary("long.npz");
    let bits = |cell: usize, comp: usize| (cell as u64 * 9001 + comp as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // Any pattern, NaNs among them, known from the cell's place.
    let vector = |ranks: &Ranks| -> Result<_> {
        let space = Space::discontinuous(&scattered(&Mesh::unit_box(Line, &[40])?, ranks)?, 0, 7001)?;
        let of_cell = |x: f64| (0..7001).map(move |comp| f64::from_bits(bits((40.0 * x) as usize, comp) | 1 << 51));
        Ok((space.positions()?.into_iter().flat_map(of_cell).collect::<Vec<_>>(), space))
    };
    on_ranks(3, |ranks| {
        let (values, space) = vector(&ranks).unwrap();
        let u = Vector::from_slice(&Device::cpu(), &values).unwrap();
        Checkpoint::new(0.0, 0).vector("u", &[&space], &u).write(&path, &ranks).unwrap();
    });
    on_ranks(2, |ranks| {
        let (values, space) = vector(&ranks).unwrap();
        let found = Restart::open(&path, &ranks).unwrap().vector("u", &[&space], &Device::cpu()).unwrap();
        assert!(found.to_vec().unwrap().into_iter().map(f64::to_bits).eq(values.into_iter().map(f64::to_bits)));
    });
}

#[test]
fn a_box_is_one_mesh_however_it_is_shared_out() -> Result<()> {
    let (_folder, path) = temporary("u.npz");
    let refined = |mesh: Result<Mesh>| Space::new(&mesh?.refined()?.refined()?, 3, 1);
    on_ranks(5, |ranks| with_wave(&refined(Mesh::unit_box_on(&ranks, Quad, &[3, 2]))?)?.write(&path, &ranks))
        .into_iter()
        .collect::<Result<()>>()?;
    let whole = refined(Mesh::unit_box(Quad, &[3, 2]))?;
    let read = |ranks: Ranks| {
        check_wave(&Restart::open(&path, &ranks)?, &Space::new(&scattered(whole.mesh(), &ranks)?, 3, 1)?)
    };
    on_ranks(2, read).into_iter().collect()
}
