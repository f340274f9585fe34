//! C++ compilers may drop a loop that has no side effect, and so end one that never ends in Rust.

use ceed_dsl::prelude::*;

/// It ends for some inputs only, and no result is used. The array is in private memory for as long as the loop exists.
#[operator(input(u, restriction = entries), output(v, restriction = entries))]
fn wander(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
    let next: [f64; 100] = std::array::from_fn(|place| u * place as f64);
    let mut place = 1;
    while place != 0 {
        place = next[place % 100] as usize;
    }
    *v = u;
}

#[test]
#[ignore = "set HIP_PATH to a ROCm with hiprtc"]
fn hiprtc_keeps_a_loop_that_may_never_end() -> ceed_dsl::Result<()> {
    let entries = Restriction::from_offsets(1, 1, 1, Components::Interleaved, &[0])?;
    let source = Wander { entries }.build(&Device::cpu())?.source()?;
    let has_loop = |source: &str| {
        let log = Device::cross_compile("gfx942", source).unwrap();
        let mut sizes = log.lines().filter_map(|line| line.split_once("ScratchSize [bytes/lane]: "));
        sizes.any(|(_, size)| !size.starts_with('0'))
    };
    assert!(has_loop(&source));
    assert!(!has_loop(&source.replace("MayRepeat(fault)", "!fault")), "this loop would stay without our help");
    Ok(())
}
