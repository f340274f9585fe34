//! Assertions and panics in a body.

use ceed_dsl_codegen::template::Constant;

use super::describe::DescribeConstant;
use super::{Context, Program, Real, Type};
pub use crate::error::Assertion;
use crate::qfunction::fault;

impl<S: Real> Context<'_, S> {
    /// Raises the fault of an assertion, unless there has been one: plain Rust would not have come this far.
    #[inline(always)]
    pub fn fail(self, assertion: &Assertion) {
        let earlier = self.shared.fault.get();
        self.shared.fault.set(if earlier == 0 { fault::ASSERTION | assertion.code() } else { earlier });
    }
}

/// Every function is described before it runs, so its messages are known by the time that it fails.
impl DescribeConstant for Assertion {
    fn describe(&self, _: &mut Program) -> Constant {
        self.register();
        let initializer = format!("{:#x}u", fault::ASSERTION | self.code());
        Constant { ty: Type::named("u32"), initializer, is_bare_variant: false }
    }
}

/// How the crate of a body is built.
pub struct Build<const DEBUG_ASSERTIONS: bool>;

impl<const DEBUG_ASSERTIONS: bool> Build<DEBUG_ASSERTIONS> {
    /// Whether `debug_assert!` is checked.
    pub const DEBUG_ASSERTIONS: bool = DEBUG_ASSERTIONS;
}
