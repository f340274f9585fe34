//! The constants of the C interface. Their values never change.
//!
//! No two kinds share a value, so an argument in the wrong place is refused.

use ceed_dsl::{Components, DeviceKind, Family, Topology};

use crate::arguments::{Argument, Item, Passing, Place, Type};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Code {
    Argument = 1,
    Handle,
    Length,
    Overlap,
    Name,
    Missing,
    Header,
    Restriction,
    Basis,
    Mesh,
    Operator,
    NotLinear,
    Device,
    OutOfMemory,
    Fault,
    Panic,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Host,
    Device,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RuleKind {
    Order,
    Gauss,
    Lobatto,
}

#[derive(Clone, Copy)]
pub enum RegionKind {
    Cells,
    Boundary,
    Interior,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FacetKind {
    Boundary,
    Interior,
    Interface,
}

pub struct Constant {
    /// Less the library's prefix.
    pub name: &'static str,
    pub value: i32,
    pub doc: &'static str,
}

/// A kind of constant: what it is for, and all of them.
pub type Kind = (&'static str, &'static [Constant]);

macro_rules! kinds {
    ($($T:ident $purpose:literal { $($name:ident = $value:literal => $variant:ident $($doc:literal)?,)* })*) => {
        pub const KINDS: &[Kind] = &[$(
            ($purpose, &[$(Constant { name: stringify!($name), value: $value, doc: concat!("" $(, $doc)?) }),*])
        ),*];

        $(impl Argument for $T {
            type Raw = i32;
            const TYPE: Type = Type(Item::I32, Passing::Value);

            unsafe fn new(raw: i32, place: Place) -> Result<Self> {
                match raw {
                    $($value => Ok(Self::$variant),)*
                    _ => {
                        let known = [$(stringify!($name)),*].map(|name| place.library.constant(name)).join(", ");
                        Err(place.refusal(&format!("is {raw}, which is none of {known}")))
                    }
                }
            }
        })*
    };
}

kinds! {
    Memory "Where a call's arrays of reals lie." {
        MEMORY_HOST = 101 => Host "The CPU works on them in place, and a GPU on copies.",
        MEMORY_DEVICE = 102 => Device "From cudaMalloc or hipMalloc. The GPU works on them in place.",
    }
    Components "Where component c of a node lies in a vector." {
        COMPONENTS_INTERLEAVED = 201 => Interleaved "At node * num_comp + c.",
        COMPONENTS_BLOCKED = 202 => Blocked "At node + c * num_nodes.",
    }
    Topology "The shapes of elements." {
        TOPOLOGY_LINE = 301 => Line,
        TOPOLOGY_QUAD = 302 => Quad,
        TOPOLOGY_HEX = 303 => Hex,
        TOPOLOGY_TRIANGLE = 304 => Triangle,
        TOPOLOGY_TET = 305 => Tet,
        TOPOLOGY_PRISM = 306 => Prism,
        TOPOLOGY_PYRAMID = 307 => Pyramid,
    }
    RuleKind "Quadrature rules, each with a number n." {
        QUADRATURE_ORDER = 401 => Order "Exact for polynomials of degree n, on any shape.",
        QUADRATURE_GAUSS = 402 => Gauss "n Gauss points in each direction.",
        QUADRATURE_LOBATTO = 403 => Lobatto "n Gauss-Lobatto points in each direction.",
    }
    Family "The families of elements." {
        FAMILY_LAGRANGE = 501 => Lagrange "H1",
        FAMILY_NEDELEC = 502 => Nedelec "H(curl)",
        FAMILY_RAVIART_THOMAS = 503 => RaviartThomas "H(div)",
        FAMILY_DISCONTINUOUS = 504 => Discontinuous "L2; for spaces only.",
    }
    RegionKind "The regions of a mesh." {
        REGION_CELLS = 601 => Cells,
        REGION_BOUNDARY = 602 => Boundary "Facets, each visited once.",
        REGION_INTERIOR_FACETS = 603 => Interior "Facets, each visited from both of its cells.",
    }
    FacetKind "How the application's own facets are visited." {
        FACET_BOUNDARY = 701 => Boundary "Once, with no neighbour.",
        FACET_INTERIOR = 702 => Interior "From both cells.",
        FACET_INTERFACE = 703 => Interface "From the first cell only, with the second as its neighbour.",
    }
    DeviceKind "The kinds of device." {
        KIND_CPU = 801 => Cpu,
        KIND_HIP = 802 => Hip,
        KIND_CUDA = 803 => Cuda,
    }
}

pub fn kind_of_device(kind: DeviceKind) -> usize {
    match kind {
        DeviceKind::Hip => 802,
        DeviceKind::Cuda => 803,
        _ => 801,
    }
}

const fn code(name: &'static str, code: Code, doc: &'static str) -> Constant {
    Constant { name, value: code as i32, doc }
}

pub const CODES: Kind = (
    "What the functions return. Later releases may add codes.",
    &[
        Constant { name: "SUCCESS", value: 0, doc: "" },
        code("ERROR_ARGUMENT", Code::Argument, "A null pointer, a negative size or an unknown constant."),
        code("ERROR_HANDLE", Code::Handle, "It is destroyed, of another type, or another library's."),
        code("ERROR_LENGTH", Code::Length, "An array has the wrong length."),
        code("ERROR_OVERLAP", Code::Overlap, "An array that is written overlaps another."),
        code("ERROR_NAME", Code::Name, "The operator has no binding of this kind and name."),
        code("ERROR_MISSING", Code::Missing, "A binding or the region has not been set."),
        code("ERROR_HEADER", Code::Header, "The header is from another build of the library."),
        code("ERROR_RESTRICTION", Code::Restriction, "Such as an offset out of range."),
        code("ERROR_BASIS", Code::Basis, "A rule or a basis is refused."),
        code("ERROR_MESH", Code::Mesh, "A mesh or a space is refused, or coordinates tangle a cell."),
        code("ERROR_OPERATOR", Code::Operator, "The bindings do not fit together, or do not allow the call."),
        code("ERROR_NOT_LINEAR", Code::NotLinear, "The call needs a linear operator."),
        code("ERROR_DEVICE", Code::Device, "The device is absent, or its driver or compiler failed."),
        code("ERROR_OUT_OF_MEMORY", Code::OutOfMemory, "On the host or the device."),
        code("ERROR_FAULT", Code::Fault, "The operator's function failed, as by an assertion."),
        code("ERROR_PANIC", Code::Panic, "Rust code panicked."),
    ],
);
