//! Cells whose Jacobian a GPU works out once.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

use super::assert_close;

#[operator(input(u, space = s), output(v, space = s))]
fn graded<const D: usize>(#[grad(u)] du: SVector<D>, #[position] x: SVector<D>, #[grad(v)] dv: &mut SVector<D>) {
    *dv = x[0] * du;
}

/// The energy of `u = y + 2z` is `5 ∫ x`. The sheared box has the volume 2, and its centre is at `x = 1.25`.
#[test]
fn each_division_of_the_work_gives_an_exact_energy() -> Result<()> {
    for (shape, degree, mark) in [
        (Topology::Hex, 1, "Field_coordinates : AffineField"),
        (Topology::Hex, 3, "IS_AFFINE = true"),
        (Topology::Tet, 4, "Field_coordinates : AffineField"),
    ] {
        let shear = |[x, y, z]: [f64; 3]| [2.0 * x + 0.2 * y + 0.3 * z, y + 0.4 * z, z];
        let s = Space::new(&Mesh::unit_box(shape, &[2, 1, 2])?.mapped(1, shear)?, degree, 1)?;
        for device in ceed_dsl_tests::devices() {
            let operator = Graded::<3> { s: s.clone() }.on(&s.mesh().cells(), &device)?;
            let part = operator.parts().next().unwrap();
            assert!(part.sources_for("sm_90")?[0].1.contains(mark), "{shape} of degree {degree}");
            let u = Vector::from_slice(&device, &s.interpolate(|[_, y, z]| [y + 2.0 * z])?)?;
            assert_close(&[operator.applied_to(&u)?.dot(&u)?], &[12.5], &format!("{shape} of degree {degree}"));
        }
    }
    Ok(())
}
