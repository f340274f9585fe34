//! Where restrictions point, and what they refuse.

use ceed_dsl::{Components, Restriction, Strides};

const OFFSETS: [u32; 4] = [3, 0, 0, 2];

fn indices(restriction: &Restriction) -> Vec<usize> {
    let element = |e| {
        (0..restriction.num_comp())
            .flat_map(move |c| (0..restriction.elem_size()).map(move |i| restriction.index(e, i, c)))
    };
    (0..restriction.num_elem()).flat_map(element).collect()
}

#[test]
fn indices_follow_the_layout() {
    let interleaved = Restriction::from_offsets(2, 2, 5, Components::Interleaved, &OFFSETS).unwrap();
    assert_eq!(indices(&interleaved), [6, 0, 7, 1, 0, 4, 1, 5]);
    let blocked = Restriction::from_offsets(2, 2, 5, Components::Blocked, &OFFSETS).unwrap();
    assert_eq!(indices(&blocked), [3, 0, 8, 5, 0, 2, 5, 7]);
    let strided = Restriction::strided(2, 2, 2, Strides { node: 1, comp: 4, elem: 2 }, 8).unwrap();
    assert_eq!(indices(&strided), [0, 1, 4, 5, 2, 3, 6, 7]);

    let nested = blocked.within(1, 11).unwrap().within(100, 200).unwrap();
    assert_eq!((nested.index(0, 0, 1), nested.l_size()), (109, 200));
    let scalar = nested.with_components(1, Components::Interleaved).unwrap();
    assert_eq!((indices(&scalar), scalar.l_size()), (vec![3, 0, 0, 2], 5));
}

#[test]
fn zero_elements_are_fine() {
    let offsets = Restriction::from_offsets(4, 1, 0, Components::Interleaved, &[]).unwrap();
    assert_eq!(offsets.curl_oriented(&[]).unwrap().num_elem(), 0);
    let strides = Strides { node: 1, comp: 4, elem: 8 };
    assert_eq!(Restriction::strided(0, 4, 2, strides, 0).unwrap().l_size(), 0);
}

#[test]
fn bad_restrictions_are_refused_with_their_numbers() {
    let offsets = |size, comp, nodes| Restriction::from_offsets(size, comp, nodes, Components::Blocked, &OFFSETS);
    let strided = |elem, l_size| Restriction::strided(3, 2, 1, Strides { node: 1, comp: 1, elem }, l_size);
    let good = offsets(2, 1, 4).unwrap();
    crate::meshes::assert_refusals([
        (offsets(2, 1, 3).err(), "node 0 of element 0 has offset 3, but `num_nodes` is 3"),
        (offsets(3, 1, 4).err(), "4 offsets"),
        (offsets(0, 1, 4).err(), "`elem_size` must be"),
        (offsets(2, 0, 4).err(), "`num_comp` must be"),
        (offsets(2, 1 << 30, usize::MAX >> 20).err(), "too large"),
        (strided(2, 5).err(), "length 6, but `l_size` is 5"),
        (strided(usize::MAX, 5).err(), "too large"),
        (strided(2, 6).unwrap().with_components(2, Components::Blocked).err(), "strided"),
        (good.within(2, 5).err(), "length 6, but `l_size` is 5"),
        (good.within(usize::MAX, 5).err(), "too large"),
        (good.oriented(&[1, 1]).err(), "has 2 entries, but the restriction needs 4"),
        (good.oriented(&[1, -1, 1, 0]).err(), "node 1 of element 1 has sign 0"),
        (good.curl_oriented(&[0; 4]).err(), "needs 12"),
        (good.oriented(&[1; 4]).unwrap().curl_oriented(&[0; 12]).err(), "already"),
    ]);
}

#[test]
fn offsets_name_at_most_four_billion_nodes() {
    let with_nodes = |num_nodes| Restriction::from_offsets(2, 1, num_nodes, Components::Interleaved, &[0, u32::MAX]);
    assert_eq!(with_nodes(1 << 32).unwrap().index(0, 1, 0), u32::MAX as usize);
    let refusal = with_nodes((1 << 32) + 1).unwrap_err().to_string();
    assert!(refusal.contains("at most 4294967296 nodes, not 4294967297"), "{refusal}");
}
