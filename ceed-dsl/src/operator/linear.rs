//! What the solvers ask of an operator.

use crate::{Device, Halo, Result, Vector};

/// A linear map between vectors on one device. Implement it to hand the solvers one of your own.
///
/// ```
/// # use ceed_dsl::{Device, LinearOperator, Result, Vector};
/// /// `A + shift I`
/// struct Shifted<A>(A, f64);
///
/// impl<A: LinearOperator> LinearOperator for Shifted<A> {
///     fn device(&self) -> &Device { self.0.device() }
///     fn input_len(&self) -> usize { self.0.input_len() }
///     fn output_len(&self) -> usize { self.0.output_len() }
///     fn halo(&self) -> Option<&ceed_dsl::Halo> { self.0.halo() }
///
///     fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
///         self.0.apply(input, output)?;
///         output.axpy(self.1, input)?;
///         self.halo().map_or(Ok(()), |halo| halo.clear_ghosts(output))
///     }
/// }
/// ```
pub trait LinearOperator {
    /// Where its vectors are.
    fn device(&self) -> &Device;
    /// The length of the vectors that it takes.
    fn input_len(&self) -> usize;
    /// The length of the vectors that it gives.
    fn output_len(&self) -> usize;
    /// Overwrites `output` with the map of `input`.
    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()>;

    /// Fails if the map is not linear after all. Solvers ask before they start.
    fn check_linear(&self) -> Result<()> {
        Ok(())
    }

    /// How its input is spread over ranks, if it is. The solvers then sum over all of them.
    fn halo(&self) -> Option<&Halo> {
        None
    }

    /// Whether `apply` is known to multiply by one fixed matrix, with no iterative solve inside. GMRES
    /// keeps half as many vectors for a preconditioner that says so.
    fn is_fixed_matrix(&self) -> bool {
        false
    }
}

macro_rules! through {
    ($($pointer:ty),*) => {$(
        impl<A: LinearOperator + ?Sized> LinearOperator for $pointer {
            fn device(&self) -> &Device {
                A::device(self)
            }

            fn input_len(&self) -> usize {
                A::input_len(self)
            }

            fn output_len(&self) -> usize {
                A::output_len(self)
            }

            fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
                A::apply(self, input, output)
            }

            fn check_linear(&self) -> Result<()> {
                A::check_linear(self)
            }

            fn halo(&self) -> Option<&Halo> {
                A::halo(self)
            }

            fn is_fixed_matrix(&self) -> bool {
                A::is_fixed_matrix(self)
            }
        }
    )*};
}

through!(&A, &mut A, Box<A>, std::rc::Rc<A>, std::sync::Arc<A>);
