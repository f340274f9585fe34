//! Branches, loops and the order of evaluation.

use ceed_dsl::prelude::*;

use crate::counting;

const FIVE: i32 = 5;

agrees!(match_takes_the_first_arm_that_fits, counting(), |u: [f64; 1]| -> [f64; 4] {
    let n = u[0] as i32;
    let by_value = match n {
        i32::MIN..-2 => 1.0,
        0 | 2 => 2.0,
        FIVE => 3.0,
        small @ 1..=4 if small % 2 == 1 => small as f64 + 0.5,
        other => -other as f64,
    };
    let by_truth = match n > 3 {
        true => 1.0,
        false => 2.0,
    };
    let by_pair = match (n % 3, n < 0) {
        (0, false) => 1.0,
        (_, true) => 2.0,
        (k, _) if k > 1 => 3.0,
        _ => return [9.0; 4],
    };
    let by_chain = if n < 0 {
        1.0
    } else if n < 4 {
        2.0
    } else {
        3.0
    };
    [by_value, by_truth, by_pair, by_chain]
});

agrees!(for_walks_ranges_and_arrays, counting(), |u: [f64; 1]| -> [f64; 6] {
    let n = u[0] as i32;
    let mut digits = [0.0; 6];
    let mut end = n;
    #[allow(clippy::mut_range_bound)]
    for i in -1..end {
        end -= 1;
        digits[0] = 3.0 * digits[0] + i as f64;
    }
    for i in (1..=n).rev().step_by(3) {
        digits[1] = 10.0 * digits[1] + i as f64;
    }
    for i in (1..n).step_by(3).rev() {
        digits[2] = 10.0 * digits[2] + i as f64;
    }
    for i in i32::MAX - 1..=i32::MAX {
        digits[3] += (i + end) as f64;
    }
    for mut i in 0..3 {
        i *= n;
        digits[4] += i as f64;
    }
    for (weight, point) in [(0.5, 1.0), (0.25, u[0])] {
        digits[5] += weight * point;
    }
    digits
});

agrees!(jumps_reach_their_labels, counting(), |u: [f64; 1]| -> [f64; 4] {
    let n = u[0] as i32;
    let mut sum = 0;
    'rows: for r in 0..5 {
        let mut c = 0;
        while c < 5 {
            c += 1;
            match r * c - n {
                0 => continue 'rows,
                3 => break 'rows,
                -1 => continue,
                -2 => break,
                _ => sum += r + c,
            }
        }
        let bonus = 100;
        sum += bonus;
    }
    let mut root = 1.0;
    let steps = {
        let mut steps = 0;
        loop {
            let residual = root * root - (u[0] + 4.0);
            if f64::abs(residual) < 1e-6 {
                break steps;
            }
            root -= residual / (2.0 * root);
            steps += 1;
        }
    };
    let sign = 'sign: {
        if n < 0 {
            break 'sign -1.0;
        }
        1.0
    };
    [sum as f64, root, steps as f64, sign]
});

#[qfunction]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter
}

agrees!(effects_happen_in_rusts_order, counting(), |u: [f64; 1]| -> [f64; 8] {
    let mut k = 0;
    let mut seen = [0; 8];
    seen[0] = k + 10 * next(&mut k) + 100 * k;
    seen[next(&mut k) - 2] += 7;
    seen[next(&mut k) - 3] = next(&mut k) + seen[0];
    let taken = u[0] > 2.0 && next(&mut k) > 0 || u[0] < 0.0 && next(&mut k) > 9;
    seen[3] = k + taken as usize;
    k += next(&mut k);
    seen[4] = k;
    seen[5] = seen[{
        seen[6] = 42;
        6
    }];
    while next(&mut k) % 5 != 0 {
        seen[7] += 1;
    }
    std::array::from_fn(|i| {
        if i == 1 {
            return u[0];
        }
        (seen[i] + next(&mut k)) as f64
    })
});

#[test]
fn an_output_starts_at_zero_and_survives_an_early_return() {
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn early(#[value(u)] [x]: [f64; 1], #[value(v)] v: &mut [f64; 2]) {
        v[0] += x;
        if x > 2.0 {
            return;
        }
        v[1] = 1.0;
    }

    crate::compare(&counting(), early, |from, to| Early { from, to });
}
