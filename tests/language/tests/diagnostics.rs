//! Each file in `ui` holds mistakes, and beside it is what the compiler says of them.
//!
//! `TRYBUILD=overwrite` writes the messages anew.

#[test]
fn mistakes_get_their_messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
