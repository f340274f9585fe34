//! `on` against the same operator with restrictions and bases of its own.

use ceed_dsl::prelude::*;
use ceed_dsl_tests::{Call, StandIn, devices};

use super::{assert_close, assert_refused, assert_same, interpolate, mixed};

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(coordinates, restriction = nodes, basis = map),
)]
fn diffusion(#[grad(u)] du: SVector<2>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<2>) {
    *dv = kappa * du;
}

fn by_hand(space: &Space, coordinates: &Vector) -> Composite {
    let build = |Elements { dofs, shape, nodes, map, .. }| {
        Diffusion { dofs, shape, nodes, map, coordinates: coordinates.clone(), kappa: 2.0 }.build(coordinates.device())
    };
    Composite::sum(space.elements(&space.mesh().cells()).unwrap().into_iter().map(build)).unwrap()
}

/// On the rule and the kind of cells that leave `on` nothing to simplify.
fn general_space() -> Space {
    let mesh = mixed().mapped(1, |[x, y, z]| [x + x * (1.0 - x) * y * (1.0 - y), y, z]).unwrap();
    let space = Space::new(&mesh, 2, 1).unwrap();
    space.with_quadrature(space.quadrature()).unwrap()
}

#[test]
fn the_kernels_and_the_results_are_the_same() {
    let space = general_space();
    for device in devices() {
        let long = by_hand(&space, &Vector::from_slice(&device, space.mesh().coordinates()).unwrap());
        let short = super::Diffusion { dofs: space.clone(), kappa: 2.0 }.on(&space.mesh().cells(), &device).unwrap();
        let sources = |sum: &Composite| sum.parts().map(|part| part.source().unwrap()).collect::<Vec<_>>();
        assert_eq!(sources(&short).len(), 2);
        assert!(sources(&short) == sources(&long));

        let u = interpolate(&space, &device, |[x, y, _]| x * y);
        let found = short.applied_to(&u).unwrap();
        assert_same(&found, &long.applied_to(&u).unwrap());
        assert_close(found.dot(&u).unwrap(), 4.0 / 3.0);
    }
}

#[test]
fn a_gpu_gets_the_same_calls_and_one_copy_of_the_mesh() {
    let (stand_in, space) = (StandIn::new(), general_space());
    let (device, mesh) = (stand_in.device(), space.mesh());
    let calls_of = |work: &mut dyn FnMut()| {
        let counts =
            || [Call::Launch, Call::Allocation, Call::Download, Call::Compile].map(|call| stand_in.count(call));
        let before = counts();
        work();
        std::array::from_fn::<_, 4, _>(|n| counts()[n] - before[n])
    };
    let on = |region| super::Diffusion { dofs: space.clone(), kappa: 2.0 }.on(&region, &device).unwrap();
    let mut short = on(mesh.cells());
    let trusting = device.clone().allowing_tangled_cells();
    let long = by_hand(&space, &Vector::from_slice(&trusting, mesh.coordinates()).unwrap());
    let (u, mut v) = (interpolate(&space, &device, |[x, ..]| x), Vector::zeros(&device, space.num_dofs()).unwrap());
    let expected = calls_of(&mut || long.apply(&u, &mut v).unwrap());
    assert_eq!(calls_of(&mut || short.apply(&u, &mut v).unwrap()), expected);
    assert_eq!(calls_of(&mut || short.update(|bindings| bindings.kappa = 3.0).unwrap()), [0; 4]);

    // Beside an operator on the same cells, each part uploads only its weights and tables. So it does by hand.
    let x = Vector::from_slice(&trusting, mesh.coordinates()).unwrap();
    let uploads = calls_of(&mut || drop(by_hand(&space, &x)));
    let _first = Composite::from(on(mesh.cell_group("1").unwrap()));
    assert_eq!(calls_of(&mut || drop(on(mesh.cells()))), uploads);
    assert_eq!(calls_of(&mut || drop(on(mesh.cell_group("1").unwrap()))), uploads);
}

/// `∫ v x`, and `∫ v` from the Jacobian: the reference square has the area 4.
#[operator(output(v, space = s), geometry(x))]
fn moments(#[position] x: SVector<2>, #[jacobian] j: SMatrix<2, 2>, #[interp(v)] v: &mut SVector<2>) {
    *v = SVector::from([x[0], 4.0 * j.det()]);
}

mod with_restrictions {
    use ceed_dsl::prelude::*;

    /// Its names were free before they were attributes.
    #[operator(output(position, restriction = space, basis = on), geometry(jacobian, restriction = nodes, basis = map))]
    pub fn moments(
        #[position] x: SVector<2>,
        #[jacobian] space: SMatrix<2, 2>,
        #[interp(position)] v: &mut SVector<2>,
    ) {
        *v = SVector::from([x[0], 4.0 * space.det()]);
    }

    pub trait OnSpaces: Sized {
        fn on(self, device: &Device) -> Vector;
    }

    impl OnSpaces for Moments {
        fn on(self, device: &Device) -> Vector {
            self.build(device).unwrap().evaluate().unwrap()
        }
    }
}

#[test]
fn a_mesh_moves_with_coordinates_of_the_users() {
    use with_restrictions::*;

    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2]).unwrap());
    let space = Space::new(&mesh, 1, 2).unwrap();
    let moved = |map: fn(f64) -> f64| {
        Vector::from_slice(&device, &mesh.coordinates().iter().copied().map(map).collect::<Vec<_>>()).unwrap()
    };
    let sums = |vector: Vector| {
        let values = vector.to_vec().unwrap();
        [0, 1].map(|comp| values.iter().skip(comp).step_by(2).sum::<f64>())
    };
    let mut moments = self::Moments { s: space.clone(), x: moved(|x| x) }.on(&mesh.cells(), &device).unwrap();
    sums(moments.evaluate().unwrap()).into_iter().zip([0.5, 0.25]).for_each(|(a, b)| assert_close(a, b));
    moments.update(|bindings| bindings.x = moved(|x| 2.0 * x)).unwrap();
    sums(moments.evaluate().unwrap()).into_iter().zip([4.0, 4.0]).for_each(|(a, b)| assert_close(a, b));

    let Elements { dofs, shape, nodes, map, .. } = space.cells().unwrap();
    let long = with_restrictions::Moments { space: dofs, on: shape, nodes, map, jacobian: moved(|x| 2.0 * x) };
    assert_same(&moments.evaluate().unwrap(), &long.on(&device));

    assert_refused(moments.update(|bindings| bindings.x = moved(|x| (x - 0.4).abs())), "the coordinates `x` fold");
    assert_refused(moments.evaluate(), "the last update");
    moments.update(|bindings| bindings.x = moved(|x| x)).unwrap();
    assert_close(moments.evaluate().unwrap().sum().unwrap(), 0.75);
}
