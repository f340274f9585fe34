//! How cells fit together: hanging nodes, slits, tetrahedra of either hand, and facets on no cell.

use std::collections::HashMap;

use ceed_dsl::Topology::{self, Hex, Quad, Tet, Triangle};
use ceed_dsl::{Mesh, Space};
use ceed_dsl_tests::warnings_of;

use super::{assert_near, assert_refusals, assert_solves_between_walls, file, integrals, parse, read};

type Point = [f64; 3];

/// The cells of a unit box that starts at `x`, each by its corners in Gmsh's order.
fn block(shape: Topology, counts: [usize; 3], x: f64) -> Vec<Vec<Point>> {
    let mesh = Mesh::unit_box(shape, &counts[..shape.dim()]).unwrap();
    let nodes = Space::new(&mesh, 1, 1).unwrap().cells().unwrap().nodes;
    let order = if shape.is_tensor() { &[0, 1, 3, 2, 4, 5, 7, 6][..] } else { &[0, 1, 2, 3] };
    let corner = |cell, i| {
        let along = |k| if k < shape.dim() { mesh.coordinates()[nodes.index(cell, i, k)] } else { 0.0 };
        [x + along(0), along(1), along(2)]
    };
    (0..nodes.num_elem()).map(|cell| order[..nodes.elem_size()].iter().map(|&i| corner(cell, i)).collect()).collect()
}

/// Two unit boxes that touch at `x = 1`, as a file.
#[derive(Clone, Copy)]
struct Pair {
    sides: [(Topology, [usize; 3]); 2],
    /// Whether the boxes have one node at a place where both have any.
    is_joined: fn(Point) -> bool,
    is_quadratic: bool,
    map: fn(Point) -> Point,
}

impl Pair {
    fn new(shape: Topology, left: [usize; 3], right: [usize; 3]) -> Self {
        Self { sides: [(shape, left), (shape, right)], is_joined: |_| true, is_quadratic: false, map: |x| x }
    }

    fn read(self) -> ceed_dsl::Result<Mesh> {
        let (mut tags, mut nodes, mut elements) = (HashMap::new(), Vec::new(), Vec::new());
        for (side, (shape, counts)) in self.sides.into_iter().enumerate() {
            // The types of orders 1 and 2, and the ends of each edge.
            let (types, edges) = match shape {
                Triangle => ([2, 9], "01 12 20"),
                Quad => ([3, 16], "01 12 23 30"),
                Tet => ([4, 11], "01 12 20 30 32 31"),
                _ => ([5, 17], "01 03 04 12 15 23 26 37 45 47 56 67"),
            };
            for corners in block(shape, counts, side as f64) {
                let middle = |edge: &str| {
                    std::array::from_fn(|k| edge.bytes().map(|end| corners[usize::from(end - b'0')][k] / 2.0).sum())
                };
                let middles = edges.split(' ').filter(|_| self.is_quadratic).map(middle);
                let mut element = format!("{} 1", types[usize::from(self.is_quadratic)]);
                for point in corners.iter().copied().chain(middles) {
                    let place = (point.map(|x| (x * 1e6).round() as i64), (!(self.is_joined)(point)).then_some(side));
                    let tag = tags.entry(place).or_insert_with(|| {
                        nodes.push((self.map)(point).map(|x| x.to_string()).join(" "));
                        nodes.len()
                    });
                    element += &format!(" {tag}");
                }
                elements.push(element);
            }
        }
        parse(&file(&nodes, &elements))
    }
}

const SHAPES: [Topology; 4] = [Triangle, Quad, Tet, Hex];

/// Maps that keep facets flat or bilinear: sheared, tiny and far away, flattened both ways, twisted,
/// and rounded to five decimals. The first and the fifth make a surface of a plane.
const MAPS: [fn(Point) -> Point; 6] = [
    |[x, y, z]| [x + 0.7 * y - 0.2 * z, y + 0.4 * z, z + 0.3 * x],
    |[x, y, z]| [5e3 + 1e-3 * (x + 0.3 * y), 7e3 + 1e-3 * y, 1e-3 * z],
    |[x, y, z]| [1e-6 * x, y, z],
    |[x, y, z]| [x, 1e-6 * y, z],
    |[x, y, z]| [x, y, z + 0.3 * (x - 1.0).abs()],
    |[x, y, z]| [x + y / 7.0 + z / 9.0, y, z].map(|x| (x * 1e5).round() / 1e5),
];

fn bent([x, y, z]: Point) -> Point {
    [(1.0 + x) * (0.8 * y).cos(), (1.0 + x) * (0.8 * y).sin(), z * (1.0 + 0.2 * y * y)]
}

#[test]
fn a_hanging_node_is_refused_with_its_place() {
    let nodes = ["0 0 0", "2 0 0", "2 1 0", "0 1 0", "3 0 0", "3 0.5 0", "2 0.5 0", "3 1 0"];
    let error = parse(&file(&nodes, &["3 1 1 2 3 4", "3 1 2 5 6 7", "3 1 7 6 8 3"])).err();
    let text = "node 7 at [2.0, 0.5] is a hanging node: it is a corner of cell 2, but lies within a side of cell 1";
    // A face cut in three about its centre has no node on its edges.
    let nodes = ["0 0 0", "3 0 0", "0 3 0", "0 0 -1", "0 0 1", "1 1 0"];
    let inside = parse(&file(&nodes, &["4 1 1 3 2 4", "4 1 1 2 6 5", "4 1 2 3 6 5", "4 1 3 1 6 5"])).err();
    assert_refusals([(error, text), (inside, "node 6 at [1.0, 1.0, 0.0] is a hanging node")]);
}

#[test]
fn hanging_nodes_are_found_on_every_shape_of_cell() {
    let mut pairs = vec![
        Pair::new(Hex, [1, 1, 1], [1, 2, 1]),
        Pair::new(Hex, [1, 2, 2], [1, 2, 6]),
        Pair { sides: [(Quad, [1; 3]), (Triangle, [2; 3])], ..Pair::new(Quad, [1; 3], [1; 3]) },
        Pair { sides: [(Triangle, [1; 3]), (Quad, [2; 3])], ..Pair::new(Quad, [1; 3], [1; 3]) },
    ];
    for shape in SHAPES {
        pairs.extend([([1; 3], [2; 3]), ([1, 3, 3], [1; 3]), ([2; 3], [1, 8, 8])].map(|(a, b)| Pair::new(shape, a, b)));
    }
    for pair in pairs {
        let curved = Pair { is_quadratic: true, map: bent, ..pair };
        for (index, pair) in [pair, curved].into_iter().chain(MAPS.map(|map| Pair { map, ..pair })).enumerate() {
            let message = pair.read().map_or_else(|error| error.to_string(), |_| "no error".into());
            assert!(message.contains("is a hanging node"), "{:?}, map {index}: {message}", pair.sides);
        }
    }
    let twisted = Pair { map: |[x, y, z]| [x + 0.4 * y * z, y, z], ..Pair::new(Hex, [1; 3], [3; 3]) };
    assert_refusals([(twisted.read().err(), "is a hanging node")]);
}

#[test]
fn joined_cells_and_slits_with_nodes_of_their_own_are_read() {
    let joins: [fn(Point) -> bool; 3] = [|_| false, |[_, y, _]| y == 0.0, |[_, y, _]| y == 0.0 || y == 1.0];
    for shape in SHAPES {
        let mut pairs = vec![Pair::new(shape, [1; 3], [1; 3]), Pair::new(shape, [2; 3], [2; 3])];
        // A slit that is open all round, at one end or at neither, whose sides match or do not.
        for is_joined in joins {
            let counts = [[2, 2, 2], [1, 3, 2], [1, 4, 2]];
            pairs.extend(counts.map(|right| Pair { is_joined, ..Pair::new(shape, [2; 3], right) }));
        }
        for (case, pair) in pairs.into_iter().enumerate() {
            let mesh = pair.read().unwrap();
            assert_near(integrals(&mesh, &mesh.cells()).measure, 2.0, 1e-12, shape);
            let curved = Pair { is_quadratic: true, map: bent, ..pair };
            for (index, pair) in [curved].into_iter().chain(MAPS.map(|map| Pair { map, ..pair })).enumerate() {
                pair.read().unwrap_or_else(|error| panic!("{shape}, case {case}, map {index}: {error}"));
            }
        }
    }
}

#[test]
fn a_narrow_hole_is_no_hanging_node() {
    let nodes = ["0 0 0", "2 0 0", "2 1 0", "0 1 0", "3 0 0", "3 0.5 0", "2.001 0.5 0", "3 1 0"];
    let mesh = parse(&file(&nodes, &["3 1 1 2 3 4", "3 1 2 5 6 7", "3 1 7 6 8 3"])).unwrap();
    assert_eq!(mesh.boundary().num_elem(), 10);
}

#[test]
fn the_slits_of_gmshs_crack_plugin_have_two_sides() {
    for (name, measure) in [("crack_2d_v41", 4.0 + 2.0 * 0.6), ("crack_3d_v41", 6.0 + 2.0 * 0.36)] {
        let mesh = read(&format!("forms/{name}"));
        let boundary = integrals(&mesh, &mesh.boundary()).measure;
        assert_near(boundary, measure, 1e-11, name);
    }
}

/// A cube of 162 tetrahedra with its ends along `z` in group 2, whose corners are listed by rising
/// tag. The node `moved` goes to `to`, and `more` are further nodes and elements.
fn cube_of_either_hand(moved: Option<(usize, &str)>, more_nodes: &[&str], more: &[&str]) -> ceed_dsl::Result<Mesh> {
    let tag = |point: &Point| 1 + (3.0 * (point[0] + 4.0 * point[1] + 16.0 * point[2])).round() as usize;
    let place = |n: usize| [n % 4, n / 4 % 4, n / 16].map(|steps| (steps as f64 / 3.0).to_string()).join(" ");
    let mut nodes: Vec<_> = (0..64).map(place).chain(more_nodes.iter().map(|&node| node.into())).collect();
    if let Some((node, to)) = moved {
        nodes[node - 1] = to.into();
    }
    let mut elements: Vec<String> = more.iter().map(|&element| element.into()).collect();
    for mut corners in block(Tet, [3; 3], 0.0) {
        corners.sort_by_key(tag);
        let listed = |z: Option<f64>| -> Vec<_> {
            corners.iter().filter(|x| z.is_none_or(|z| x[2] == z)).map(|x| tag(x).to_string()).collect()
        };
        elements.push(format!("4 1 {}", listed(None).join(" ")));
        let ends = [0.0, 1.0].map(|z| listed(Some(z)));
        elements.extend(ends.iter().filter(|end| end.len() == 3).map(|end| format!("2 2 {}", end.join(" "))));
    }
    parse(&file(&nodes, &elements))
}

#[test]
fn tetrahedra_of_either_hand_are_read_unless_they_overlap() {
    let mesh = cube_of_either_hand(None, &[], &[]).unwrap();
    assert_solves_between_walls(&mesh, 2);
    assert_near(integrals(&mesh, &mesh.boundary()).flux, 3.0, 1e-12, "the flux");

    let with_cell = |nodes: [&str; 4]| cube_of_either_hand(None, &nodes, &["4 1 65 66 67 68"]);
    let resting_on_top = with_cell(["0.1 0.1 1", "0.1 0.9 1", "0.9 0.1 1", "0.5 0.5 2"]).unwrap();
    assert_eq!(resting_on_top.num_cells(), 163);
    assert_refusals([
        (cube_of_either_hand(Some((22, "0.8 0.4 0.35")), &[], &[]).err(), "overlap"),
        (cube_of_either_hand(Some((1, "0.4 0.3 0.2")), &[], &[]).err(), "overlap"),
        (with_cell(["0.4 0.4 0.4", "0.4 0.6 0.4", "0.6 0.4 0.4", "0.4 0.4 0.6"]).err(), "overlap"),
        (with_cell(["0.1 0.1 1.1", "0.1 0.9 1.1", "0.9 0.1 1.1", "0.5 0.4 0.9"]).err(), "overlap"),
    ]);
}

#[test]
fn a_facet_on_no_cell_fails_only_its_own_group() {
    let (mesh, warnings) =
        warnings_of(|| cube_of_either_hand(None, &["5 5 5"], &["2 3 1 4 64", "2 4 1 2 65"]).unwrap());
    assert_solves_between_walls(&mesh, 2);
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert_refusals([
        (mesh.boundary_group("3").err(), "element 1 of group tag 3 lies on no cell"),
        (mesh.boundary_group("4").err(), "element 2 of group tag 4 lies on no cell"),
    ]);
}
