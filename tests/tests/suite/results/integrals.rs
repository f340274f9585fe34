//! Integrals of closures, against exact values and the theorems of Gauss and Stokes.

use std::f64::consts::PI;

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{ElementBlock, QuadraturePoint, Result};
use ceed_dsl_tests::on_ranks;

use super::{assert_close, bent, scattered};
use crate::meshes::{assert_refusals, read};

const SHAPES: [Topology; 7] = [Line, Quad, Triangle, Hex, Tet, Prism, Pyramid];

fn on_one_and_three_ranks(mesh: &Mesh, work: impl Fn(&Mesh) -> Result<()> + Sync) {
    work(mesh).unwrap();
    on_ranks(3, |ranks| work(&scattered(mesh, &ranks)).unwrap());
}

#[test]
fn polynomials_have_their_exact_integrals_on_cells_and_sides() {
    for shape in SHAPES {
        let dim = shape.dim();
        on_one_and_three_ranks(&Mesh::distorted_box(shape, 1, 3_usize.pow(dim as u32)).unwrap(), |mesh| {
            let function = |at: &QuadraturePoint| {
                let [x, y, z] = at.position();
                [1.0, x * x * (1.0 + y + z)]
            };
            let (order, across) = (Quadrature::Order(6), 0.5 * (dim + 1) as f64);
            assert_close(&mesh.integrate(&mesh.cells(), order, function)?, &[1.0, across / 3.0], 1e-13, shape);
            assert_close(&mesh.integrate(&mesh.boundary_group("x1")?, order, function)?, &[1.0, across], 1e-13, shape);
            Ok(())
        });
    }
}

#[test]
fn the_divergence_theorem_holds_on_curved_and_mixed_meshes() {
    let boxes = SHAPES.map(|shape| bent(&Mesh::unit_box(shape, &[2, 1, 1][..shape.dim()]).unwrap()));
    for mesh in boxes.into_iter().chain([read("generated/plate_mixed_o1"), read("generated/plate_quad_o3")]) {
        on_one_and_three_ranks(&mesh, |mesh| {
            let space = Space::new(mesh, 2, 1)?.with_quadrature(Quadrature::Order(9))?;
            let mut u = Vector::from_slice(&Device::cpu(), &space.interpolate(|[x, y, z]| [(x + 2.0 * y - z).sin()])?)?;
            // As in the result of an operator.
            space.halo().clear_ghosts(&mut u)?;
            let u = u.to_vec()?;
            let inside = space.integrate(&mesh.cells(), &u, |at| [0, 1, 2].map(|k| at.gradient(0)[k]))?;
            let around = space.integrate(&mesh.boundary(), &u, |at| [0, 1, 2].map(|k| at.value(0) * at.normal()[k]))?;
            assert!(SVector::new(inside).norm() > 0.01);
            assert_close(&inside, &around, 1e-12, mesh);
            Ok(())
        });
    }
}

#[test]
fn vector_fields_have_their_divergence_and_curl() {
    fn check<const D: usize>(mesh: &Mesh) -> Result<()> {
        let field = |[x, y, z]: [f64; 3]| std::array::from_fn::<_, D, _>(|k| [x * y - z, (x + z).exp(), x * z + y][k]);
        let value = |at: &QuadraturePoint| SVector::<3>::from_fn(|k| if k < D { at.value(k) } else { 0.0 });
        let (cells, boundary, vectors) = (mesh.cells(), mesh.boundary(), Space::new(mesh, 2, D)?);
        for space in [&vectors, &Space::raviart_thomas(mesh, 2)?] {
            let u = space.interpolate(field)?;
            let outflow = space.integrate(&boundary, &u, |at| [value(at).dot(at.normal())])?;
            assert_close(&space.integrate(&cells, &u, |at| [at.divergence()])?, &outflow, 1e-12, space);
        }
        for space in [&vectors, &Space::nedelec(mesh, 2)?] {
            let u = space.interpolate(field)?;
            let around = space.integrate(&boundary, &u, |at| [0, 1, 2].map(|k| at.normal().cross(value(at))[k]))?;
            assert!(around[2] > 0.1);
            assert_close(&space.integrate(&cells, &u, |at| [0, 1, 2].map(|k| at.curl()[k]))?, &around, 1e-12, space);
        }
        Ok(())
    }
    for shape in [Quad, Triangle, Hex, Tet, Prism] {
        let mesh = bent(&Mesh::unit_box(shape, &[2, 1, 1][..shape.dim()]).unwrap());
        (if shape.dim() == 2 { check::<2>(&mesh) } else { check::<3>(&mesh) }).unwrap();
    }
}

#[test]
fn each_interior_facet_counts_once() {
    let measure = |mesh: &Mesh, region| mesh.integrate(&region, Quadrature::Order(0), |_| [1.0]);
    for (shape, expected) in [(Line, 2.0), (Quad, 3.0), (Hex, 3.0), (Triangle, 3.0 + 13.0_f64.sqrt())] {
        on_one_and_three_ranks(&Mesh::unit_box(shape, &[3, 2, 1][..shape.dim()]).unwrap(), |mesh| {
            assert_close(&measure(mesh, mesh.interior_facets())?, &[expected], 1e-13, shape);
            Ok(())
        });
    }
    let torus = Mesh::unit_box(Quad, &[3, 2]).unwrap().periodic().unwrap();
    assert_close(&measure(&torus, torus.interior_facets()).unwrap(), &[5.0], 1e-13, "torus");

    on_one_and_three_ranks(&read("generated/two_squares_opposite"), |mesh| {
        let step = Space::discontinuous(mesh, 0, 1)?;
        let u = step.interpolate(|[x, ..]| [if x < 1.0 { 2.0 } else { 6.0 }])?;
        let over = |region| step.integrate(&region, &u, |at| [at.value(0), at.normal()[0]]);
        assert_close(&over(mesh.interior_group("interface")?)?, &[4.0, 0.0], 1e-13, "both sides");
        assert_close(&over(mesh.interface("ccw", "cw")?)?, &[2.0, 1.0], 1e-13, "from the left");
        assert_close(&over(mesh.interface("cw", "ccw")?)?, &[6.0, -1.0], 1e-13, "from the right");
        assert_close(&step.integrate(&mesh.cell_group("cw")?, &u, |at| [at.value(0)])?, &[6.0], 1e-13, "a group");
        Ok(())
    });
}

#[test]
fn surfaces_curves_edges_and_points_are_regions_too() -> Result<()> {
    let outward = |at: &QuadraturePoint| [1.0, at.normal().dot(SVector::new(at.position()))];
    let sphere = read("generated/sphere_surface_tri_o2");
    let [area, flux] = sphere.integrate(&sphere.cells(), Quadrature::Order(6), outward)?;
    let radius = sphere.coordinates()[..3].iter().map(|x| x * x).sum::<f64>().sqrt();
    assert_close(&[area / radius.powi(2), flux / radius.powi(3)], &[4.0 * PI; 2], 0.02, "sphere");

    let around = [ElementBlock::new(Line, &[0, 1, 1, 2, 2, 0])];
    let outline = Mesh::from_arrays(2, &[0.0, 0.0, 3.0, 0.0, 0.0, 4.0], &around)?;
    assert_close(&outline.integrate(&outline.cells(), Quadrature::Order(1), outward)?, &[12.0, 12.0], 1e-13, "outline");

    let corners = [[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, -1.0]];
    let blocks = [
        ElementBlock::new(Tet, &[0, 1, 2, 3, 0, 2, 1, 4]),
        ElementBlock::new(Line, &[1, 2]).in_group("edge"),
        ElementBlock::points(&[1, 2, 3]).in_group("tips"),
    ];
    on_one_and_three_ranks(&Mesh::from_arrays(3, corners.as_flattened(), &blocks)?, |mesh| {
        let space = Space::new(mesh, 2, 1)?;
        let u = space.interpolate(|[x, ..]| [x * x])?;
        let over = |name| space.integrate(&mesh.boundary_group(name)?, &u, |at| [1.0, at.value(0), at.gradient(0)[0]]);
        assert_close(&over("edge")?, &[5.0, 15.0, 15.0], 1e-12, "edge");
        assert_close(&over("tips")?, &[3.0, 9.0, 6.0], 1e-12, "tips");
        Ok(())
    });
    Ok(())
}

#[test]
fn what_a_point_lacks_is_an_error_on_every_rank() {
    let whole = Mesh::unit_box(Quad, &[2, 2]).unwrap();
    on_one_and_three_ranks(&whole, |mesh| {
        let (cells, order, scalars) = (mesh.cells(), Quadrature::Order(1), Space::new(mesh, 1, 1)?);
        let [u, e] = [&scalars, &Space::nedelec(mesh, 1)?].map(|space| (space.clone(), vec![0.0; space.num_dofs()]));
        let of = |(space, values): &(Space, Vec<f64>), read: fn(&QuadraturePoint) -> f64| {
            space.integrate(&cells, values, |at| [read(at).max(0.0)]).err()
        };
        let elsewhere = Mesh::unit_box(Quad, &[2, 2])?.cells();
        let short = &u.1[usize::from(mesh.ranks().rank() == 0)..];
        assert_refusals([
            (of(&u, |at| at.normal()[0]), "has no normal"),
            (of(&u, |at| at.value(1)), "no component 1 in a field of 1"),
            (of(&u, |at| at.gradient(1)[0]), "no component 1"),
            (of(&u, |at| at.divergence()), "no vector in 2"),
            (of(&e, |at| at.gradient(0)[0]), "integrate an operator"),
            (mesh.integrate(&cells, order, |at| [at.value(0)]).err(), "only `Space::integrate`"),
            (mesh.integrate(&elsewhere, order, |_| [1.0]).err(), "another mesh"),
            (mesh.integrate(&cells, Quadrature::Order(usize::MAX), |_| [1.0]).err(), "1 to 16 points"),
            (scalars.integrate(&cells, short, |_| [1.0]).err(), "values, but the space has"),
        ]);
        Ok(())
    });
}
