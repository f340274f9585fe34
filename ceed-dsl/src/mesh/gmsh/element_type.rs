//! The numbers of Gmsh's element types.

use super::cursor::Cursor;
use crate::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use crate::error::{MeshError, Result};
use crate::mesh::listing::{ElementType, MAX_ORDER};

const POINT: i32 = 15;

/// The type numbers of orders 1 to 8.
const COMPLETE: [(Topology, [i32; MAX_ORDER]); 7] = [
    (Line, [1, 8, 26, 27, 28, 62, 63, 64]),
    (Triangle, [2, 9, 21, 23, 25, 42, 43, 44]),
    (Quad, [3, 10, 36, 37, 38, 47, 48, 49]),
    (Tet, [4, 11, 29, 30, 31, 71, 72, 73]),
    (Hex, [5, 12, 92, 93, 94, 95, 96, 97]),
    (Prism, [6, 13, 90, 91, 106, 107, 108, 109]),
    (Pyramid, [7, 14, 118, 119, 120, 121, 122, 123]),
];

/// Reads a type's number.
pub(super) fn read(cursor: &mut Cursor<'_>) -> Result<ElementType> {
    let code = cursor.int("an element type")?;
    Ok(from_code(code).ok_or_else(|| MeshError::ElementType {
        place: cursor.place(),
        code,
        name: match code {
            45 | 46 | 50 | 51 | 65 | 66 | 74 | 75 | 98 | 110 | 124 => "order above 8",
            20 | 22 | 24 | 32 | 33 | 39..=41 | 52..=61 | 79..=83 | 99..=105 | 111..=117 | 125..=131 | 137 => {
                "incomplete, of order above 2"
            }
            140 => "trihedron",
            _ => "unknown",
        },
    })?)
}

fn from_code(code: i32) -> Option<ElementType> {
    match code {
        POINT => Some(ElementType::POINT),
        16 => ElementType::incomplete(Quad),
        17 => ElementType::incomplete(Hex),
        18 => ElementType::incomplete(Prism),
        19 => ElementType::incomplete(Pyramid),
        _ => COMPLETE.iter().find_map(|&(topology, codes)| {
            Some(ElementType::complete(topology, 1 + codes.iter().position(|&known| known == code)?))
        }),
    }
}
