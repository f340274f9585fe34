//! What is at a stated limit works, and what is past it is refused.

use ceed_dsl::prelude::*;
use ceed_dsl::{Batch, Strides};
use ceed_dsl_tests::replay::physics::Mass;
use ceed_dsl_tests::{Call, StandIn, devices};

use super::assert_close;
use super::bad_input::{assert_refused, strided};
use super::mesh::{Lines, from_fn, lines};

#[test]
fn a_matrix_of_more_than_two_billion_entries_is_refused_before_any_allocation() {
    let rule = Rule::gauss(3, 2).unwrap();
    let (shape, map) = (Basis::lagrange(12, &rule).unwrap(), Basis::lagrange(1, &rule).unwrap());
    let nodes = Restriction::strided(500, 8, 3, Strides { node: 3, comp: 1, elem: 0 }, 24).unwrap();
    let card = StandIn::new();
    let x = from_fn(&card.device(), 24, |n| n);
    let mass = Mass::<1> { dofs: strided(500, 2197, 0), shape, nodes, map, x }.build(&card.device()).unwrap();
    let before = card.count(Call::Allocation);
    assert_refused(mass.matrix_pattern(), &["2413404500 matrix entries", "2147483647"]);
    assert_refused(mass.matrix_values(), &["2413404500 matrix entries"]);
    assert_eq!(card.count(Call::Allocation), before);
}

#[test]
fn sizes_past_the_limits_are_refused() {
    #[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
    fn lookup(#[value(u)] u: f64, #[param] table: [f64; 257], #[value(v)] v: &mut f64) {
        *v = table[0] * u;
    }
    let device = Device::cpu();
    assert_refused(
        Lookup { dofs: strided(1, 1, 1), table: [0.0; 257] }.build(&device),
        &["2056 bytes of parameters", "2048"],
    );
    let basis = lines(&device, 1).shape;
    assert_refused(basis.interp(&device, Batch::Elements(1), 5000), &["numbers at a point", "4096"]);
    assert_refused(basis.interp(&device, Batch::Elements(1 << 40), 1), &["1099511627776 elements"]);
    let wide = basis.interp(&device, Batch::Elements(1), 100).unwrap();
    assert_refused(wide.precompute(), &["10000 entries in the matrix at a point"]);
    assert_refused(strided(1, 5000, 1).gather(&device), &["5000 points"]);

    let (card, rule) = (StandIn::new(), Rule::from_points(Topology::Line, &[0.0], &[2.0]).unwrap());
    let many_nodes = Basis::h1_from_tables(&rule, &[1.0; 9000], &[0.0; 9000]).unwrap();
    assert_refused(many_nodes.interp(&card.device(), Batch::Elements(1), 1), &["shared memory", "65536"]);
}

/// `u` times the sum of the data and of the table's last entry. Every field has bindings of its own,
/// and the table is as long as it may be, so the kernel has the most arguments that it can have.
macro_rules! with_data {
    ($device:expr, $(($field:ident $dofs:ident $shape:ident))*) => {{
        #[operator(
            input(u, restriction = from, basis = trial),
            output(v, restriction = to, basis = test),
            $(data($field, restriction = $dofs, basis = $shape),)*
            geometry(x, restriction = nodes, basis = map),
        )]
        fn many(
            #[interp(u)] u: f64,
            $(#[interp($field)] $field: f64,)*
            #[param] table: [f64; 256],
            #[interp(v)] v: &mut f64,
        ) {
            *v = u * ($($field +)* table[255]);
        }
        let Lines { dofs, shape, nodes, map, x } = lines($device, 2);
        Many {
            $($field: from_fn($device, 5, |_| 1.0), $dofs: dofs.clone(), $shape: shape.clone(),)*
            from: dofs.clone(),
            to: dofs,
            trial: shape.clone(),
            test: shape,
            nodes,
            map,
            x,
            table: [9.0; 256],
        }
        .build($device)
    }};
}

macro_rules! with_24_fields {
    ($device:expr $(, $more:tt)?) => {
        with_data!($device,
            (aa aa_dofs aa_shape) (bb bb_dofs bb_shape) (cc cc_dofs cc_shape) (dd dd_dofs dd_shape)
            (ee ee_dofs ee_shape) (ff ff_dofs ff_shape) (gg gg_dofs gg_shape) (hh hh_dofs hh_shape)
            (ii ii_dofs ii_shape) (jj jj_dofs jj_shape) (kk kk_dofs kk_shape) (ll ll_dofs ll_shape)
            (mm mm_dofs mm_shape) (nn nn_dofs nn_shape) (oo oo_dofs oo_shape) (pp pp_dofs pp_shape)
            (qq qq_dofs qq_shape) (rr rr_dofs rr_shape) (ss ss_dofs ss_shape) (tt tt_dofs tt_shape)
            (uu uu_dofs uu_shape) $($more)?
        )
    };
}

#[test]
fn the_most_fields_and_parameters_fit_one_launch() -> ceed_dsl::Result<()> {
    for device in devices().into_iter().flat_map(|device| [device.deterministic(), device]) {
        let (operator, ones) = (with_24_fields!(&device)?, from_fn(&device, 5, |_| 1.0));
        // Simpson's weights, times 21 + 9.
        assert_close(&operator.applied_to(&ones)?.to_vec()?, &[10.0, 40.0, 20.0, 40.0, 10.0], "the apply");
        assert_close(&operator.diagonal()?.to_vec()?, &[8.0, 32.0, 16.0, 32.0, 8.0], "the diagonal");
        // The Jacobian has the state as a field besides.
        assert_refused(operator.linearize(&ones), &["25 fields", "24"]);
    }
    assert_refused(with_24_fields!(&Device::cpu(), (zz zz_dofs zz_shape)), &["25 fields", "24"]);
    Ok(())
}
