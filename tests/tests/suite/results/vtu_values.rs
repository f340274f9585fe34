//! Values for each cell, and at quadrature points, in pictures.

use std::path::Path;

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{ElementBlock, Picture, Precision, Result, State};
use ceed_dsl_tests::{Call, StandIn, devices, on_ranks};

use super::{arrays, assert_close, bent, scattered};
use crate::meshes::vtu::{assert_found, position, samples_of};
use crate::meshes::{assert_refusals, read};

#[derive(Clone, Copy, QValue)]
struct Point {
    position: SVector<3>,
    stress: SymMatrix<3>,
}

/// Each entry tells its row and column, and is a polynomial of degree 2.
fn stress([x, y, z]: [f64; 3]) -> SymMatrix<3> {
    SymMatrix::from_fn(|r, c| (10 * r + c) as f64 + x * x - y * z + x * y)
}

fn in_vtk_order(s: SymMatrix<3>) -> [f64; 6] {
    [s[0][0], s[1][1], s[2][2], s[0][1], s[1][2], s[0][2]]
}

fn points_of(mesh: &Mesh, region: &ceed_dsl::Region, order: usize, device: &Device) -> Result<Vector> {
    let space = Space::new(mesh, 1, 1)?.with_quadrature(Quadrature::Order(order))?;
    space.values_at_points(region, device, |x| Point { position: SVector::new(x), stress: stress(x) })
}

#[test]
fn a_projection_keeps_polynomials_on_every_shape_device_and_rank() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stress.pvtu");
    let write = |mesh: &Mesh, device: &Device| {
        let degree = 2 * mesh.geometry_degree();
        let points = points_of(mesh, &mesh.cells(), 2 * degree, device)?;
        Picture::new(mesh).projection("stress", &mesh.cells(), &points, degree, |at: Point| at.stress).write(&path)
    };
    let check = |mesh: &Mesh| {
        let found = arrays(&path);
        assert_eq!(found["stress"].len(), 2 * found["Points"].len());
        for (&x, shown) in found["Points"].as_chunks().0.iter().zip(found["stress"].chunks(6)) {
            assert_close(shown, &in_vtk_order(stress(x)), 1e-10, mesh);
        }
    };
    let boxes =
        [Line, Quad, Triangle, Hex, Tet, Prism, Pyramid].map(|shape| Mesh::distorted_box(shape, 1, 27).unwrap());
    let curved = [Quad, Triangle].map(|shape| bent(&Mesh::unit_box(shape, &[2, 2]).unwrap()));
    for mesh in boxes.iter().chain(&curved) {
        write(mesh, &Device::cpu()).map(|()| check(mesh))?;
    }
    for mesh in [read("generated/plate_mixed_o1"), read("generated/cube_pyramid_tet_o1")] {
        devices().iter().try_for_each(|device| write(&mesh, device).map(|()| check(&mesh)))?;
        on_ranks(3, |ranks| write(&scattered(&mesh, &ranks), &Device::cpu()).unwrap());
        check(&mesh);
    }
    Ok(())
}

#[test]
fn a_long_vector_is_read_in_runs_in_either_precision() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, singles) = (folder.path().join("x.vtu"), Device::cpu().with_precision(Precision::F32));
    // A GPU lays out 4 points in a cell in one way, and 36 in another. Each vector has a little over a megabyte.
    for (order, side) in [(3, 61), (11, 21)] {
        let mesh = Mesh::unit_box(Quad, &[side; 2])?;
        let centres = Space::discontinuous(&mesh, 0, 3)?.interpolate(|x| x)?;
        for device in devices().iter().chain([&singles]) {
            let points = points_of(&mesh, &mesh.cells(), order, device)?;
            Picture::new(&mesh).cell_means("x", &mesh.cells(), &points, |at: Point| at.position).write(&path)?;
            assert_close(&arrays(&path)["x"], &centres, 1e-6, (device, order));
        }
    }
    Ok(())
}

/// A trapezoid, whose centroid is not the mean of its corners, under a triangle.
fn house() -> Mesh {
    let corners = [[0.0, 0.0], [4.0, 0.0], [2.0, 3.0], [0.0, 3.0], [1.0, 6.0]];
    let blocks = [
        ElementBlock::new(Quad, &[0, 1, 2, 3]).in_group("walls"),
        ElementBlock::new(Triangle, &[3, 2, 4]).in_group("attic"),
    ];
    Mesh::from_arrays(2, corners.as_flattened(), &blocks).unwrap()
}

#[operator(input(u, space = s), state(peak), store(strain))]
fn record(
    #[position] x: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[value(peak)] peak: &mut SVector<2>,
    #[value(strain)] strain: &mut SymMatrix<2>,
) {
    (*peak, *strain) = (x, du.sym());
}

#[test]
fn means_are_by_volume_and_tensors_are_in_the_order_of_vtk() -> Result<()> {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), house());
    let (path, cells, s) = (folder.path().join("house.vtu"), mesh.cells(), Space::new(&mesh, 1, 2)?);
    for device in devices() {
        let u = Vector::from_slice(&device, &s.interpolate(|[x, y, _]| [x + 6.0 * y, 2.0 * y])?)?;
        let (peak, strain) = (State::new(SVector::zeros()), Store::new());
        Record { s: s.clone(), peak: peak.clone(), strain: strain.clone() }.on(&cells, &device)?.commit(&u)?;
        let (peak, strain, attic) = (peak.vector()?, strain.get().unwrap(), mesh.cell_group("attic")?);
        let in_attic = points_of(&mesh, &attic, 2, &device)?;
        let constants = Space::discontinuous(&mesh, 0, 1)?;
        let gradients = [SMatrix::from([[1.0, 2.0], [3.0, 4.0]]), SMatrix::identity()];
        Picture::new(&mesh)
            .cell_means("centre", &cells, &peak, |x: SVector<2>| x)
            .cell_means("strain", &cells, &strain, |strain: SymMatrix<2>| strain)
            .cell_means("height", &attic, &in_attic, |at: Point| at.position[1])
            .cell_values("gradient", &gradients)
            .cell_values("number", &[7_i32, 9])
            .cell_groups("material")
            .field("error", &constants, &Vector::from_slice(&device, &[0.5, 0.25])?)
            .write(&path)?;
        let found = arrays(&path);
        let expect = |name: &str, expected: &[f64]| assert_close(&found[name], expected, 1e-13, (name, &device));
        expect("centre", &[14.0 / 9.0, 4.0 / 3.0, 0.0, 1.0, 4.0, 0.0]);
        expect("strain", &[1.0, 2.0, 0.0, 3.0, 0.0, 0.0].repeat(2));
        expect(
            "gradient",
            &[[1, 2, 0, 3, 4, 0, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0, 0, 0]].map(|m| m.map(f64::from)).concat(),
        );
        expect("number", &[7.0, 9.0]);
        expect("material", &[1.0, 2.0]);
        expect("error", &[0.5, 0.25]);
        assert!(found["height"][0].is_nan() && (found["height"][1] - 4.0).abs() < 1e-13);
        // The cells still share their points.
        assert_eq!(found["Points"].len(), 3 * 5);
    }
    Ok(())
}

#[test]
fn a_projection_that_is_not_exact_keeps_the_integral() -> Result<()> {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), house());
    let (path, walls) = (folder.path().join("house.vtu"), mesh.cell_group("walls")?);
    let points = points_of(&mesh, &walls, 6, &Device::cpu())?;
    Picture::new(&mesh).projection("y", &walls, &points, 1, |at: Point| at.position[1].powi(3)).write(&path)?;
    // The bilinear functions integrate to 5/2 at the bottom and to 2 at the top, and y³ to 48.6.
    let found = arrays(&path);
    let weighted = |n: usize| found["y"][n] * if found["Points"][3 * n + 1] < 1.0 { 2.5 } else { 2.0 };
    assert_close(&[(0..4).map(weighted).sum()], &[48.6], 1e-12, "the integral");
    Ok(())
}

#[test]
fn values_that_do_not_fit_are_refused_on_every_rank_and_leave_the_old_picture() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), Mesh::unit_box(Triangle, &[2, 2]).unwrap());
    let path = folder.path().join("u.pvtu");
    let check = |mesh: &Mesh| -> Result<()> {
        let (device, cells, boundary) = (Device::cpu(), mesh.cells(), mesh.boundary());
        let ranks = vec![mesh.ranks().rank() as f64; mesh.num_cells()];
        Picture::new(mesh).cell_values("rank", &ranks).write(&path)?;
        let before = arrays(&path);
        let (points, on_boundary) = (points_of(mesh, &cells, 2, &device)?, points_of(mesh, &boundary, 2, &device)?);
        let (plain, none) = (Vector::from_slice(&device, &points.to_vec()?)?, cells.without(&cells)?);
        let refusal = |picture: Picture| picture.write(&path).err();
        let shown = |region, values, degree| {
            refusal(Picture::new(mesh).projection("s", region, values, degree, |at: Point| at.stress))
        };
        assert_refusals([
            (shown(&cells, &points, 2), "3 points in a triangle are too few for degree 2"),
            (shown(&cells, &points, usize::MAX), "the highest degree on a triangle is 8"),
            (shown(&cells, &plain, 0), "does not know its quadrature points"),
            (shown(&none, &points, 0), "another region"),
            (shown(&cells, &on_boundary, 0), "another region"),
            (shown(&boundary, &on_boundary, 0), "a picture shows cells"),
            (shown(&house().cells(), &points, 0), "another mesh"),
            (refusal(Picture::new(mesh).cell_means("s", &cells, &points, |x: f64| x)), "has 9 reals at each point"),
            (refusal(Picture::new(mesh).cell_means("s", &cells, &points, |at: Point| at)), "add each member"),
            (refusal(Picture::new(mesh).cell_values("s", &[1.0])), "has 1 values for"),
            (refusal(Picture::new(mesh).cell_values("s", &ranks).cell_groups("s")), "is used twice"),
            (refusal(Picture::new(mesh).cell_groups("a\nb")), "XML cannot hold"),
        ]);
        assert_eq!(arrays(&path), before);
        Ok(())
    };
    check(&whole).unwrap();
    on_ranks(3, |ranks| check(&scattered(&whole, &ranks)).unwrap());
    assert_eq!(arrays(&path)["rank"], [[0.0; 4], [2.0; 4]].concat());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn a_failure_of_one_ranks_card_stops_all_and_leaks_nothing() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), house());
    on_ranks(2, |ranks| {
        let (card, mesh) = (StandIn::new(), scattered(&whole, &ranks));
        let points = points_of(&mesh, &mesh.cells(), 2, &card.device()).unwrap();
        let picture = Picture::new(&mesh).cell_means("x", &mesh.cells(), &points, |at: Point| at.position[0]);
        for call in [Call::Allocation, Call::Launch, Call::Download] {
            if ranks.rank() == 1 {
                card.fail(call, 0);
            }
            assert!(picture.write(folder.path().join("x.vtu")).is_err(), "{call:?}");
            picture.write(folder.path().join("x.vtu")).unwrap();
        }
        drop(picture);
        drop(points);
        assert_eq!(card.close(), 0);
    });
    assert_close(&arrays(&folder.path().join("x.pvtu"))["x"], &[14.0 / 9.0, 1.0], 1e-13, "the centres");
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk, meshio and numpy packages"]
fn vtk_and_meshio_find_the_values_of_cells_and_points() {
    const NAME: &str = "\"/><Piece a='&amp;";
    fn write(mesh: &Mesh, path: &Path) -> Result<()> {
        let (cells, points) = (mesh.cells(), points_of(mesh, &mesh.cells(), 4, &Device::cpu())?);
        let layers = Space::discontinuous(mesh, 0, 1)?.interpolate(|[x, ..]| [(2.0 * x).floor()])?;
        let picture = Picture::new(mesh).projection("stress", &cells, &points, 2, |at: Point| at.stress);
        picture.cell_values(NAME, &layers).write(path)
    }
    let folder = tempfile::tempdir().unwrap();
    for (shape, num_ranks, name) in [(Hex, 1, "u.vtu"), (Pyramid, 1, "u.vtu"), (Triangle, 3, "u.pvtu")] {
        let (mesh, path) = (Mesh::unit_box(shape, &[2, 1, 1][..shape.dim()]).unwrap(), folder.path().join(name));
        on_ranks(num_ranks, |ranks| write(&scattered(&mesh, &ranks), &path).unwrap());
        let samples = samples_of(&path);
        assert!(samples.len() >= 4 * mesh.num_cells());
        for (number, sample) in samples.iter().enumerate() {
            assert_found(sample, "stress", &in_vtk_order(stress(position(sample))), shape);
            // VTK's come first, and lie inside the cells.
            if 2 * number < samples.len() {
                assert_found(sample, NAME, &[(2.0 * position(sample)[0]).floor()], shape);
            }
        }
    }
}
