//! Spaces of complex functions, in which each complex component is two real ones.

use num_complex::Complex64;

use super::Space;
use crate::error::{MeshError, Result};

impl Space {
    /// The same functions with complex values. Collective.
    ///
    /// Each component becomes two, its real part and its imaginary part, so a vector has those in turn. To
    /// [join](Self::joined) complex spaces, call this first.
    ///
    /// ```
    /// # use ceed_dsl::{Complex64, Mesh, Space, Topology};
    /// let space = Space::new(&Mesh::unit_box(Topology::Quad, &[4, 4])?, 4, 1)?.complex()?;
    /// let wave = |[x, ..]: [f64; 3]| [Complex64::cis(2.0 * x)];
    /// assert!(space.l2_error_complex(&space.interpolate_complex(wave)?, wave)? < 1e-5);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn complex(&self) -> Result<Self> {
        self.check_declared()?;
        let refuse = |cause| Err(MeshError::Complex { cause }.into());
        if self.is_joined {
            return refuse("it is joined to others; make each space complex first");
        } else if !self.vectors().is_empty() && self.rotating_sides().is_some() {
            return refuse("its vectors turn across a periodic rotation");
        }
        let (quadrature, is_quadrature_chosen) = (self.quadrature, self.is_quadrature_chosen);
        let doubled = Self::of(self.family, &self.mesh, self.degree(), 2 * self.num_comp)?;
        Ok(Self { quadrature, is_quadrature_chosen, ..doubled.with_scalars() })
    }

    /// [`interpolate`](Self::interpolate) for a [complex](Self::complex) space.
    pub fn interpolate_complex<const C: usize>(
        &self,
        function: impl Fn([f64; 3]) -> [Complex64; C],
    ) -> Result<Vec<f64>> {
        self.check_complex_values(C)?;
        self.interpolate_values(&|x, reals| self.split(&function(x), reals))
    }

    /// [`l2_error`](Self::l2_error) for a [complex](Self::complex) space. Collective.
    pub fn l2_error_complex<const C: usize>(
        &self,
        values: &[f64],
        exact: impl Fn([f64; 3]) -> [Complex64; C] + Sync,
    ) -> Result<f64> {
        self.check_complex_values(C)?;
        let square = |x, reals: &[f64]| {
            let difference = |([re, im], z): ([usize; 2], Complex64)| Complex64::new(reals[re], reals[im]) - z;
            self.places_of_parts().zip(exact(x)).map(|pair| difference(pair).norm_sqr()).sum()
        };
        self.integral(values, &square).map(f64::sqrt)
    }

    pub(super) fn check_complex_values(&self, given: usize) -> Result<(), MeshError> {
        if !self.num_comp.is_multiple_of(2) {
            return Err(MeshError::NotComplex { num_comp: self.num_comp });
        } else if 2 * given != self.num_values() {
            return Err(MeshError::Components { given, num_comp: self.num_values() / 2 });
        }
        self.check_declared()
    }

    /// Writes a function's complex values as its [`num_values`](Self::num_values) reals.
    pub(super) fn split(&self, values: &[Complex64], reals: &mut [f64]) {
        for ([re, im], z) in self.places_of_parts().zip(values) {
            (reals[re], reals[im]) = (z.re, z.im);
        }
    }

    /// Where the two parts of each complex value lie among those reals.
    fn places_of_parts(&self) -> impl Iterator<Item = [usize; 2]> {
        let width = self.num_values() / self.num_comp;
        (0..).map(move |k| k + k / width * width).map(move |re| [re, re + width])
    }
}
