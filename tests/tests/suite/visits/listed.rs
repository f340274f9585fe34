//! Facets that the user lists.

use ceed_dsl::prelude::*;
use ceed_dsl::{Facet, Nodes, Result, Strides};

use crate::meshes::assert_refusals;

/// The jump of `u`, and the neighbour's material at the points.
#[operator(
    geometry(x, restriction = nodes, basis = map),
    input(u, restriction = dofs, basis = shape),
    data(k, restriction = cells),
    output(found)
)]
fn probe(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[value(k, outer)] k: f64,
    #[side] side: f64,
    #[value(found)] found: &mut [f64; 3],
) {
    *found = [u - u_outer, k, side];
}

/// Three unit squares in a row, each turned another way.
const SQUARES: [u32; 12] = [0, 1, 4, 5, 2, 6, 1, 5, 7, 6, 3, 2];

/// The functions are quadratic in one direction and linear in the other, so only half of a square's symmetries keep them.
fn squares() -> Result<(Probe, Vector)> {
    let (device, rule) = (Device::cpu(), Rule::gauss(2, 2)?);
    let x: Vec<_> = (0..8).flat_map(|vertex| [f64::from(vertex % 4), f64::from(vertex / 4)]).collect();
    let shape = Basis::tensor_product(&[Nodes::Lobatto { degree: 2 }, Nodes::Lobatto { degree: 1 }], &rule)?;
    let u = SQUARES.chunks(2).flat_map(|ends| {
        let [a, b] = [0, 1].map(|end| x[2 * ends[end] as usize] + 3.0 * x[2 * ends[end] as usize + 1]);
        [a, (a + b) / 2.0, b]
    });
    let probe = Probe {
        x: Vector::from_slice(&device, &x)?,
        nodes: Restriction::from_offsets(4, 2, 8, Components::Interleaved, &SQUARES)?,
        map: Basis::lagrange(1, &rule)?,
        dofs: Restriction::strided(3, 6, 1, Strides { node: 1, comp: 1, elem: 6 }, 18)?,
        shape,
        k: Vector::from_slice(&device, &[10.0, 20.0, 30.0])?,
        cells: Restriction::strided(3, 1, 1, Strides { node: 0, comp: 0, elem: 1 }, 3)?,
    };
    Ok((probe, Vector::from_slice(&device, &u.collect::<Vec<_>>())?))
}

#[test]
fn visits_come_in_the_order_of_the_list() {
    let (bindings, u) = squares().unwrap();
    let facets = [Facet::interface((2, &[3, 1]), (1, &[0, 1])), Facet::interior((1, &[3, 2]), (0, &[3, 1]))];
    let mut probe = bindings.build_on(&Device::cpu(), &facets).unwrap();
    let check = |probe: &Composite, materials: [f64; 3]| {
        let expected = materials.into_iter().zip([1.0, 1.0, -1.0]).flat_map(|(k, side)| [0.0, k, side].repeat(2));
        let found = probe.applied_to(&u).unwrap().to_vec().unwrap();
        assert!(found.len() == 18 && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13), "{found:?}");
    };
    check(&probe, [20.0, 10.0, 20.0]);
    let reversed = Restriction::from_offsets(1, 1, 3, Components::Blocked, &[2, 1, 0]).unwrap();
    probe.update(|bindings| bindings.cells = reversed).unwrap();
    check(&probe, [20.0, 30.0, 20.0]);
}

#[test]
fn mistakes_in_the_list_are_refused() {
    let (bindings, _) = squares().unwrap();
    let refusal = |facets: &[Facet]| bindings.clone().build_on(&Device::cpu(), facets).err();
    let good = Facet::interior((1, &[3, 2]), (0, &[3, 1]));
    let [cells, dofs] = [bindings.dofs.clone(), bindings.cells.clone()];
    assert_refusals([
        (refusal(&[good, Facet::interior((3, &[0, 1]), (1, &[0, 1]))]), "facet 1 names cell 3, but there are 3"),
        (refusal(&[Facet::interior((0, &[0, 3]), (1, &[0, 1]))]), "no facet of a quadrilateral"),
        (refusal(&[Facet::interior((0, &[0, 1]), (0, &[0, 1]))]), "do not match"),
        (refusal(&[good, good]), "listed twice"),
        (refusal(&[good, Facet::boundary(0, &[0, 2])]), "says `outer`"),
        (Probe { cells, ..bindings.clone() }.build_on(&Device::cpu(), &[good]).err(), "one node for each cell"),
        (Probe { dofs, ..bindings.clone() }.build_on(&Device::cpu(), &[good]).err(), "its basis has 6 nodes"),
    ]);
}
