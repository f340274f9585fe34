//! What would panic in plain Rust is an error on every device, and never a hang.

use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceError, Error, Fault};
use ceed_dsl_language_tests::rows;
use ceed_dsl_tests::devices;

#[qfunction]
fn poke<const N: usize>(items: &mut [f64; N], at: usize) {
    items[at] = 1.0;
}

/// The input is a case and its operand. An operand of 1 is harmless in every case.
#[operator(input(u, restriction = from), output(v, restriction = to))]
fn risky<const D: usize>(#[value(u)] u: [f64; 2], #[value(v)] v: &mut f64) {
    let (x, int, size) = (u[1], u[1] as i32, u[1] as usize);
    let mut items = [2.0; D];
    *v = 1.0;
    match u[0] as i32 {
        0 => *v = items[size],
        1 => poke(&mut items, size),
        2 => *v = SMatrix::<3, D>::zeros()[2][size],
        3 if x != 1.0 => *v = SVector::<D>::zeros()[2],
        4 => *v = (7 / int) as f64,
        5 => *v = (7 % size) as f64,
        6 => *v = 0.5f64.clamp(0.0, x),
        7 => *v = 3.clamp(0, int) as f64,
        8 => {
            for _ in (0..3).step_by(size) {
                *v += 1.0;
            }
        }
        // Plain Rust leaves these two loops by the panic alone.
        9 => {
            let mut k = 0;
            while items[k] != x + 1.0 {
                k += 1;
            }
        }
        10 => {
            for k in 0..size - 1 {
                *v += items[k];
            }
        }
        11 => {
            for k in 0..3 {
                if x != 1.0 {
                    items[k] = 0.0;
                }
            }
        }
        _ => {}
    }
}

const CASES: [(f64, f64, Fault); 14] = [
    (0.0, 2.0, Fault::Index),
    (0.0, 1e15, Fault::Index),
    (1.0, 1e9, Fault::Index),
    (2.0, 2.0, Fault::Index),
    (3.0, 0.0, Fault::Index),
    (4.0, 0.0, Fault::Division),
    (5.0, 0.0, Fault::Division),
    (6.0, -1.0, Fault::Clamp),
    (6.0, f64::NAN, Fault::Clamp),
    (7.0, -1.0, Fault::Clamp),
    (8.0, 0.0, Fault::Division),
    (9.0, 0.0, Fault::Index),
    (10.0, 0.0, Fault::Index),
    (11.0, 0.0, Fault::Index),
];

#[test]
fn each_case_panics_in_plain_rust() {
    for (case, operand, _) in CASES {
        risky::<2>([case, 1.0], &mut 0.0);
        let outcome = std::panic::catch_unwind(|| risky::<2>([case, operand], &mut 0.0));
        assert!(outcome.is_err(), "case {case} with {operand}");
    }
}

#[test]
fn a_fault_at_one_point_is_reported_once() {
    const POINTS: usize = 11;
    for device in devices() {
        let operator = Risky::<2> { from: rows(POINTS, 2), to: rows(POINTS, 1) }.build(&device).unwrap();
        let run = |inputs: [[f64; 2]; POINTS]| {
            operator.applied_to(&Vector::from_slice(&device, inputs.as_flattened())?)?.to_vec()
        };
        for (place, (case, operand, fault)) in CASES.into_iter().enumerate() {
            let harmless = [[case, 1.0]; POINTS];
            let mut inputs = harmless;
            inputs[place % POINTS][1] = operand;
            let outcome = run(inputs);
            assert!(
                matches!(&outcome, Err(Error::Device(DeviceError::Fault { faults, .. })) if *faults == [fault]),
                "on {device}, case {case} with {operand} gives {outcome:?}"
            );

            let mut expected = 0.0;
            risky::<2>([case, 1.0], &mut expected);
            assert_eq!(run(harmless).unwrap(), [expected; POINTS], "on {device}, case {case}");
        }
    }
}

/// The input picks what fails. A negative one is harmless.
#[operator(input(u, restriction = from), output(v, restriction = to))]
fn asserting(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
    let case = u as i32;
    assert!(case != 1);
    assert!(case != 2, "a \"quote\", $name$, */ and {u} stay\n text");
    debug_assert!(case != 3, "only in a debug build");
    assert_ne!(case, 4);
    let half = match case {
        5 => unreachable!(),
        6 => panic!("case {}", 6),
        7 | 8 => None,
        _ => Some(0.5),
    };
    *v = if case == 7 { half.unwrap() } else { half.expect("no half") } * u;
    loop {
        assert!(case < 9, "this ends the loop");
        if case < 0 {
            break;
        }
    }
}

#[test]
fn an_assertion_reports_its_message_and_its_element() {
    const POINTS: usize = 37;
    let messages = [
        "assertion failed: case != 1",
        "a \"quote\", $name$, */ and {u} stay\n text",
        "only in a debug build",
        "assertion failed: case != 4",
        "`unreachable!` was reached",
        "case {}",
        "called `unwrap` on `None`",
        "no half",
        "this ends the loop",
    ];
    for device in devices() {
        let operator = Asserting { from: rows(POINTS, 1), to: rows(POINTS, 1) }.build(&device).unwrap();
        let run = |inputs: [f64; POINTS]| operator.applied_to(&Vector::from_slice(&device, &inputs)?)?.to_vec();
        let failed = |inputs| match run(inputs) {
            Err(Error::Device(DeviceError::Fault { faults, assertion, .. })) if faults == [Fault::Assertion] => {
                assertion.unwrap()
            }
            other => panic!("on {device}, {inputs:?} gives {other:?}"),
        };
        let cases = || (1..).zip(messages).filter(|&(case, _)| case != 3 || cfg!(debug_assertions));
        let mut all = [-2.0; POINTS];
        for (case, message) in cases() {
            let mut inputs = [-2.0; POINTS];
            (inputs[4 * case], all[case]) = (case as f64, case as f64);
            let failed = failed(inputs);
            assert_eq!((failed.message().as_str(), failed.element()), (message, 4 * case), "on {device}");
            assert!(failed.to_string().contains("faults.rs:"), "{failed}");
        }
        // Of several, one is reported whole.
        let one = failed(all);
        assert_eq!(one.message(), messages[one.element() - 1], "on {device}");
        assert_eq!(run([-2.0; POINTS]).unwrap(), [-1.0; POINTS]);
    }
}

/// The CPU runs small cells in groups of batches, and on the matrix units a thread has several cells.
#[test]
fn the_element_is_found_however_cells_are_grouped() -> ceed_dsl::Result<()> {
    #[operator(input(u, space = s), output(v, space = s))]
    fn positive(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
        assert!(u > 0.0);
        *v = u;
    }

    let mesh = Mesh::unit_box(Topology::Tet, &[3, 3, 3])?;
    let s = Space::discontinuous(&mesh, 2, 1)?;
    for device in devices().iter().flat_map(|device| [device.clone(), device.preferring_tiles()]) {
        let operator = Positive { s: s.clone() }.on(&mesh.cells(), &device)?;
        for cell in [3, 29, 161] {
            let u: Vec<_> = (0..s.num_dofs()).map(|dof| if dof / 10 == cell { -1.0 } else { 1.0 }).collect();
            match operator.applied_to(&Vector::from_slice(&device, &u)?).and_then(|v| v.to_vec()) {
                Err(Error::Device(DeviceError::Fault { assertion: Some(failed), .. })) => {
                    assert_eq!(failed.element(), cell, "on {device}");
                }
                other => panic!("on {device}, cell {cell} gives {other:?}"),
            }
        }
    }
    Ok(())
}
