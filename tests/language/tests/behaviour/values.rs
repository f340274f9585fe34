//! Bindings, patterns, structs and parameters.

use ceed_dsl::prelude::*;

use crate::{compare, scattered};

#[derive(Clone, Copy, QValue)]
struct Segment<const D: usize> {
    ends: [SVector<D>; 2],
    weight: f64,
}

type Plane = SVector<2>;

agrees!(bindings_and_patterns, scattered(5), |u: [f64; 3]| -> [f64; 8] {
    let [first, ..] = u;
    let first = first + 1.0;
    let (mut a, (mut b, [_, c])): (f64, (_, [f64; 2])) = (first, (u[1], [0.0, u[2]]));
    (a, b) = (b, a);
    [b, _] = [b * 2.0, a];
    #[allow(clippy::needless_late_init)]
    let late;
    if a > 0.0 {
        let a = a * 3.0;
        late = a;
    } else {
        late = -1.0;
    }
    let mut pair = (1.0, (2.0, 3.0));
    let inner = &mut pair.1;
    inner.0 += a;
    let (_, last) = inner;
    *last *= c;
    let shared = &pair;
    let [p, q] = std::array::from_fn(|k| u[k] - late);
    let origin: Plane = Plane::zeros();
    [a, b, c, late, shared.1.0, shared.1.1, p * q, origin[1]]
});

agrees!(structs_are_values, scattered(5), |u: [f64; 3]| -> [f64; 3] {
    let weight = u[2];
    let mut segment = Segment { weight, ends: [SVector::zeros(), SVector::from([u[0], u[1]])] };
    let copy = Segment { weight: 2.0, ..segment };
    segment.ends[0][1] = 5.0;
    let Segment { ends: [start, end], weight: scale } = segment;
    let solid = Segment::<3> { ends: [u.into(); 2], weight: scale };
    [(end - start).norm() * scale, copy.ends[0][1] + copy.weight, solid.ends[1][2]]
});

/// Its C++ twin has padding between its members and after them.
#[derive(Clone, Copy, QValue)]
struct Mixed {
    flag: bool,
    count: i32,
    segment: Segment<2>,
    pairs: [(i32, bool); 3],
    nothing: (),
    size: usize,
    last: bool,
}

#[operator(name = Settings, input(u, restriction = from), output(v, restriction = to))]
fn with_settings<const FLIP: bool, const SHIFT: i32>(
    #[param] on: bool,
    #[value(u)] u: [f64; 1],
    #[param] mixed: [Mixed; 2],
    #[param] mut small: i32,
    #[value(v)] v: &mut [f64; 8],
    #[param] stress: SymMatrix<2>,
) {
    let m = mixed[(u[0] > 0.0) as usize];
    let () = m.nothing;
    small += SHIFT;
    *v = [
        (on ^ FLIP) as i32 as f64,
        (m.flag as i32 + 2 * m.last as i32 + 4 * m.pairs[1].1 as i32) as f64,
        m.count as f64,
        m.segment.ends[1][0] * m.segment.weight,
        m.pairs[2].0 as f64,
        m.size as f64,
        small as f64,
        stress[1][0],
    ];
}

#[test]
fn parameters_of_every_type_reach_the_device() {
    let mixed = [1, 2].map(|k| Mixed {
        flag: k == 1,
        count: -k,
        segment: Segment { ends: [SVector::zeros(), [0.5, 3.0].into()], weight: k.into() },
        pairs: [(1, false), (2, k == 2), (30 * k, false)],
        nothing: (),
        size: 1 << (40 + k),
        last: true,
    });
    let stress = SMatrix::from([[1.0, 2.0], [3.0, 4.0]]).sym();
    compare(
        &[[-1.0], [1.0]],
        |u, v| with_settings::<false, -3>(true, u, mixed, 7, v, stress),
        |from, to| Settings::<false, -3> { from, to, on: true, mixed, small: 7, stress },
    );
}
