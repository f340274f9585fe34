//! Kernels that deal a block's lines out among its threads.

use ceed_dsl::{Result, Vector};
use ceed_dsl_tests::replay::operator;

use super::cases::{Sampling, Setup};
use super::{assert_close, dense};

/// With values alone, with derivatives on the points, and with nodes that are the points; each in the default block and in
/// the largest.
#[test]
fn they_give_the_dense_results() -> Result<()> {
    let setups = [
        Setup { num_comp: 2, ..Setup::new("mass", 3, 3, Sampling::Gauss(6)) },
        Setup::new("poisson", 3, 3, Sampling::Gauss(5)),
        Setup::new("poisson", 3, 4, Sampling::Lobatto(5)),
    ];
    for setup in setups.map(|setup| Setup { num_elem: 4, geometry_degree: 1, ..setup }) {
        let case = setup.case(6);
        let expected = &dense::arrays(&case)["apply"];
        for device in ceed_dsl_tests::devices() {
            let default = operator(&case, &case.parts[0], "u", &device).unwrap();
            let Some(kernel) = default.describe()?.kernel else { continue };
            let most = 256 / kernel.threads_per_element;
            for elems in [kernel.elements_per_block, most] {
                let dealt = default.alternatives_labelled(&format!("dealt lines; {elems} elements"))?;
                let found = dealt[0].applied_to(&Vector::from_slice(&device, &case.inputs["u"])?)?.to_vec()?;
                assert_close(&found, expected, &format!("{setup:?} with {elems} elements"));
            }
        }
    }
    Ok(())
}
