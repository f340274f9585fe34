//! Exports a crate's [`ceed_dsl`] operators to C, C++ and Fortran.
//!
//! Build the crate as a `cdylib` or a `staticlib`, and name its operators in [`export!`]. The [`Library`] that this
//! defines writes the header, which documents each function. `docs/c.md` in the repository is the manual.

#![allow(missing_docs, reason = "the functions that the macros call are documented in `functions.rs`, for C")]

mod arguments;
mod arrays;
mod constants;
mod device;
mod elements;
mod error;
mod functions;
mod handles;
mod library;
mod mesh;
mod operator;
mod space;
mod text;

pub use library::Library;

/// Defines the C functions of a library, and `pub static LIBRARY`, which [writes its header](Library::write_header).
///
/// The first name starts every name in C, so libraries that differ in it can be in one program. Each operator
/// then has a name for C, and the struct that `#[operator]` made, with its generics filled in.
///
/// ```
/// use ceed_dsl::prelude::*;
///
/// /// The weak form of -div(kappa grad u).
/// #[operator(input(u, space = s), output(v, space = s))]
/// fn diffusion<const D: usize>(#[grad(u)] du: SVector<D>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<D>) {
///     *dv = kappa * du;
/// }
///
/// ceed_dsl_c::export!(heat: plate = Diffusion<2>, solid = Diffusion<3>);
///
/// # fn main() -> std::io::Result<()> {
/// # let path = std::env::temp_dir().join(format!("heat-{}.h", std::process::id()));
/// LIBRARY.write_header(&path)?;
/// assert!(std::fs::read_to_string(&path)?.contains("heat_solid_set_kappa(heat_operator *op, double value)"));
/// # std::fs::remove_file(path)
/// # }
/// ```
#[macro_export]
macro_rules! export {
    ($prefix:ident: $($name:ident = $operator:ty),+ $(,)?) => {
        /// This crate's interface for C.
        pub static LIBRARY: $crate::Library =
            $crate::Library::__new(::core::stringify!($prefix), $crate::__functions!($prefix), || {
                #[allow(unused_imports)]
                use $crate::__private::NotOnSpaces as _;
                ::std::vec![$($crate::__private::Exported::of::<$operator, _>(
                    ::core::stringify!($name),
                    <$crate::__private::On<$operator>>::ON,
                )),+]
            });
    };
}

/// What the macros' output refers to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use ceed_dsl::{Basis, Components, Device, Family, Restriction, Rule, Topology};

    pub use crate::arguments::{Argument, Function, Place, Size, Stream};
    pub use crate::arrays::{Input, Output};
    pub use crate::constants::{FacetKind, Memory, RegionKind, RuleKind};
    pub use crate::device::*;
    pub use crate::elements::*;
    pub use crate::error::{error_message, guard};
    pub use crate::handles::{Handle, Handles, New, Old, destroy};
    pub use crate::library::Library;
    pub use crate::mesh::*;
    pub use crate::operator::*;
    pub use crate::space::*;
}
