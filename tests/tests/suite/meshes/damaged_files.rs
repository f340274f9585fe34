//! Files that are written another way, wrong or damaged.

use ceed_dsl::{Mesh, Space};
use ceed_dsl_tests::data_path;

use super::{assert_near, assert_refusals, assert_solves_between_walls, file, integrals, parse};

const SQUARE: [&str; 4] = ["0 0 0", "1 0 0", "1 1 0", "0 1 0"];

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(data_path(&format!("meshes/generated/{name}.msh"))).unwrap()
}

#[test]
fn unusable_cells_are_named() {
    let square = |extra: &[&str], elements: &[&str]| parse(&file(&[&SQUARE, extra].concat(), elements)).err();
    let cube = ["0 0 1", "1 0 1", "1 1 1", "0 1 1", "0 0 2"];
    let curved = ["0.5 0 0", "1 0.5 0", "0.5 0.5 0", "0.5 1 0", "0 0.5 0", "0.45 0.55 0"];
    assert_refusals([
        (square(&[], &["3 0 1 2 4 3"]), "cell 1 is tangled"),
        (square(&["0.2 0.2 0"], &["3 0 1 2 5 4"]), "cell 1 is tangled"),
        (square(&[], &["2 0 1 2 3", "3 0 1 3 4 4"]), "cell 2 is degenerate"),
        (square(&["2 0 0"], &["2 0 1 2 5"]), "cell 1 is degenerate"),
        (square(&["1e300 1e300 0"], &["2 0 1 2 5"]), "cell 1 is degenerate"),
        (square(&[], &["2 0 1 2 3", "2 0 2 1 4"]), "overlap"),
        (square(&[], &["2 0 1 2 9"]), "element 1 uses node 9"),
        (parse(&file(&["0 0 0", "1 0 0", "0.5 0 0"], &["1 0 1 2", "1 0 2 3"])).err(), "overlap"),
        (square(&[], &["15 0 1"]), "no 2D or 3D cells"),
        (square(&curved, &["9 0 1 2 3 5 6 7", "9 0 1 3 4 10 8 9"]), "does not conform"),
        (square(&cube, &["5 0 1 2 3 4 5 6 7 8", "4 0 5 6 8 9"]), "tetrahedron cannot meet a hexahedron"),
        (square(&[], &["20 0 1 2 3"]), "line 13: Gmsh element type 20 (incomplete"),
        (square(&[], &[]), "no 2D or 3D cells"),
    ]);
}

#[test]
fn unreadable_files_are_named_with_the_line() {
    let good = file(&SQUARE, &["3 0 1 2 3 4"]);
    let edited = |from, to| parse(&good.replacen(from, to, 1)).err();
    let plate = String::from_utf8(bytes("plate_quad_o1")).unwrap();
    assert_refusals([
        (parse("\n").err(), "the file is empty"),
        (parse("solid part\nfacet normal").err(), "starts with \"solid part\""),
        (parse("$NOD\n4\n").err(), "not a Gmsh mesh"),
        (Mesh::read_gmsh("meshes/absent.msh").err(), "cannot read meshes/absent.msh"),
        (edited("2.2", "3"), "version \"3\" is not supported"),
        (edited("$Elements", "Elements"), "line 14, in $Nodes: expected the start of the next section"),
        (edited("2 1 0 0", "2 1,0 0 0"), "line 7, in $Nodes: expected a coordinate, found \"1,0\""),
        (edited("2 1 0 0", "2 nan 0 0"), "line 7, in $Nodes: expected a finite coordinate"),
        (edited("2 1 0 0", "1 1 0 0"), "node 1 is defined twice"),
        (edited("$Nodes\n4", "$Nodes\n3"), "line 9, in $Nodes: expected $EndNodes"),
        (edited("$Nodes\n4", "$Nodes\n999999999999999"), "line 5 announces 999999999999999 nodes"),
        (edited("$Elements\n1", "$Elements\n18446744073709551615"), "announces 18446744073709551615 elements"),
        (parse(&plate.replace("11 142 1 142", "11 141 1 142")).err(), "announces 141 entries, but its blocks hold 142"),
        (parse(&(good.clone() + "$NodeData\n1\n")).err(), "ends inside $NodeData"),
    ]);
}

#[test]
fn a_file_gives_the_same_mesh_however_it_was_saved() {
    let text = String::from_utf8(bytes("plate_quad_o1_names")).unwrap();
    let clean = parse(&text).unwrap();
    let forms = [
        format!("\u{feff}{text}"),
        text.trim_end().into(),
        text.replace('\n', " \t\r\n\r\n"),
        text.replace('\n', "\r"),
        format!("$Comments\nsee $Nodes\n$EndComments\n{text}"),
        text.repeat(2),
        format!("Made by hand, for $5\n$Id: plate.msh $\n{text}That is all."),
        text.replace("$EndNodes", "$EndNodes # 142\nThe $Elements come next.\n1 2 3"),
        text.replace("gauche\"", "gauche\" fixed"),
        text.replace("gauche\"", "gauche\"\t\"fixed\" at 0"),
    ];
    for form in forms {
        let mesh = parse(&form).unwrap();
        assert_eq!(mesh.coordinates(), clean.coordinates());
        assert_eq!(mesh.num_cells(), 115);
        assert_eq!(mesh.boundary_group("côté gauche").unwrap().num_elem(), 8);
    }
}

#[test]
fn text_between_binary_sections_is_passed_over() {
    let mut binary = bytes("plate_quad_o1_v41_bin");
    let at = binary.windows(9).position(|window| window == b"$Elements").unwrap();
    binary.splice(at..at, *b"The elements come next.\n");
    assert_eq!(Mesh::from_gmsh(&binary).unwrap().num_cells(), 115);
}

#[test]
fn a_name_may_hold_quotes() {
    let text = String::from_utf8(bytes("plate_quad_o1_names")).unwrap();
    for name in ["6\" pipe", "the \"left\" side", "gap of 6\""] {
        for after in ["", " fixed"] {
            let mesh = parse(&text.replace("\"côté gauche\"", &format!("\"{name}\"{after}"))).unwrap();
            assert_eq!(mesh.boundary_group(name).unwrap().num_elem(), 8);
        }
    }
}

#[test]
fn noise_in_z_leaves_a_plane_and_a_shallow_shell_stays_a_surface() {
    let square = |level: f64, amplitude: f64| {
        let node = |n: i32| {
            format!("{} {} {}", f64::from(n % 3) / 2.0, f64::from(n / 3) / 2.0, level + amplitude * f64::from(n).sin())
        };
        let elements =
            ["3 1 1 2 5 4", "3 1 2 3 6 5", "3 1 4 7 8 5", "3 1 5 6 9 8", "1 2 1 2", "1 2 2 3", "1 2 7 8", "1 2 8 9"];
        parse(&file(&(0..9).map(node).collect::<Vec<_>>(), &elements)).unwrap()
    };
    for (level, amplitude) in [(0.0, 1e-11), (0.0, 3e-8), (-4e9, 1e-6)] {
        let mesh = square(level, amplitude);
        assert_eq!(mesh.space_dim(), 2, "noise of {amplitude}");
        assert_solves_between_walls(&mesh, 1);
    }
    assert_eq!(square(0.0, 1e-6).space_dim(), 3);
}

#[test]
fn binary_files_of_either_byte_order_and_word_size_are_read() {
    for (is_big_endian, size_len) in [(true, 8), (false, 4), (true, 4)] {
        let number = |value: u64, len: usize| match is_big_endian {
            true => value.to_be_bytes()[8 - len..].to_vec(),
            false => value.to_le_bytes()[..len].to_vec(),
        };
        let numbers = |values: &[u64], len| values.iter().flat_map(|&value| number(value, len)).collect::<Vec<_>>();
        let coordinates = [0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, 5.0, 0.0].map(f64::to_bits);
        let bytes = [
            format!("$MeshFormat\n4.1 1 {size_len}\n").into_bytes(),
            number(1, 4),
            b"\n$EndMeshFormat\n$Nodes\n".to_vec(),
            numbers(&[1, 3, 1, 3], size_len),
            numbers(&[2, 1, 0], 4),
            numbers(&[3, 1, 2, 3], size_len),
            numbers(&coordinates, 8),
            b"\n$EndNodes\n$Elements\n".to_vec(),
            numbers(&[1, 1, 1, 1], size_len),
            numbers(&[2, 1, 2], 4),
            numbers(&[1, 1, 1, 2, 3], size_len),
            b"\n$EndElements\n".to_vec(),
        ];
        let mesh = Mesh::from_gmsh(&bytes.concat()).unwrap();
        assert_near(integrals(&mesh, &mesh.cells()).measure, 7.5, 1e-14, "area");
    }
}

#[test]
fn odd_but_sound_cells_are_read() {
    let cases: [(&[&str], &str, usize, f64); 10] = [
        (&["0 0 0", "1 0 0", "2 0 0", "1 1 0"], "3 0 1 2 3 4", 2, 1.0),
        (&["0 0 7", "1e-9 0 7", "0 1e-9 7"], "2 0 1 2 3", 2, 0.5e-18),
        (&["0 0 0", "1e6 0 0", "0 1e-2 0"], "2 0 1 2 3", 2, 5e3),
        (&["0 0 0", "1 0 0", "0 0 1"], "2 0 1 2 3", 3, 0.5),
        (&["0 0 0", "1e8 0 0", "0 0 1"], "2 0 1 2 3", 3, 5e7),
        (&["0 0 0", "1e6 0 0", "5e5 1e-2 0"], "2 0 1 2 3", 2, 5e3),
        (&["3 5 7", "1 5.00000000001 7"], "1 0 1 2", 1, 2.0),
        (&["0 0 0", "3 4 0"], "1 0 1 2", 2, 5.0),
        (&["0 0 0", "0 0 2"], "1 0 1 2", 3, 2.0),
        (&["0 0 0", "1 0 0", "0 1 0", "0 0 -6"], "4 0 1 2 3 4", 3, 1.0),
    ];
    for (nodes, element, space_dim, measure) in cases {
        let mesh = parse(&file(nodes, &[element])).unwrap();
        assert_eq!(mesh.space_dim(), space_dim);
        assert_near(integrals(&mesh, &mesh.cells()).measure, measure, 1e-12, nodes[1]);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for name in ["plate_quad_o1", "plate_quad_o1_v41_bin", "plate_quad_o1_v22", "plate_quad_o1_v22_bin"] {
        let whole = bytes(name);
        for len in (0..whole.len() - 1).rev().step_by(23) {
            assert!(Mesh::from_gmsh(&whole[..len]).is_err(), "{name} cut to {len} bytes");
        }
    }
}

/// Every mutant is refused in one line, or is a mesh on which the divergence theorem holds.
#[test]
fn mutated_files_are_refused_or_sound() {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let words: [&[u8]; 8] = [b"0", b"-1", b" ", b"\n", b"1e308", b"4294967296", b"$EndNodes", &[0xff; 8]];
    let names = [
        "plate_mixed_o1",
        "plate_quad_o1_parametric_bin",
        "plate_quad_o1_partitioned",
        "plate_quad_o1_overlap_v22",
        "plate_quad_o1_v22_bin",
        "plate_tri_o2",
        "cube_tet_o1",
        "../forms/arc_v41",
        "../forms/cube_v40",
        "../forms/square_ghosts_v41_bin_1",
    ];
    let (mut read, mut refused) = (0, 0);
    for name in names {
        let original = bytes(name);
        for round in 0..200 {
            let mut mutant = original.clone();
            // Half of the changes go to the start of the file, where the headers are.
            let at = below(if round % 2 == 0 { 1500 } else { mutant.len() - 64 });
            match below(5) {
                0 => mutant[at] ^= 1 << below(8),
                1 => mutant[at] = b'0' + below(10) as u8,
                2 => drop(mutant.drain(at..at + 1 + below(60))),
                3 => drop(mutant.splice(at..at, original[at..at + below(60)].to_vec())),
                _ => drop(mutant.splice(at..at + below(9), words[below(8)].to_vec())),
            }
            match Mesh::from_gmsh(&mutant) {
                Err(error) => {
                    assert!(!error.to_string().contains(char::is_control), "{name}, round {round}: {error}");
                    refused += 1;
                }
                Ok(mesh) => {
                    assert!(Space::new(&mesh, 2, 1).unwrap().num_dofs() > mesh.num_cells());
                    if mesh.dim() == mesh.space_dim() && mesh.dim() > 1 {
                        let expected = mesh.dim() as f64 * integrals(&mesh, &mesh.cells()).measure;
                        let flux = integrals(&mesh, &mesh.boundary()).flux;
                        assert_near(flux, expected, 1e-6, format!("{name}, round {round}"));
                    }
                    read += 1;
                }
            }
        }
    }
    assert!(read > 50 && refused > 700, "{read} read, {refused} refused");
}
