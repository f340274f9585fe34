//! The procedural macros of `ceed-dsl`. Use them through that crate.
