//! Entries of other meshes, spaces, regions and rules, and mistakes in what a checkpoint is given.

use ceed_dsl::Topology::{Hex, Quad, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Checkpoint, CheckpointError, ElementBlock, Error, Ranks, Restart, Result, State};
use ceed_dsl_tests::on_ranks;

use super::{Record, assert_refused, recorded, scattered, temporary, wave, with_wave};

#[test]
fn another_mesh_or_space_is_refused_with_the_cause() -> Result<()> {
    let ((_folder, path), ranks, device) = (temporary("u.npz"), Ranks::default(), Device::cpu());
    let mesh = Mesh::unit_box(Quad, &[4, 6])?;
    with_wave(&Space::new(&mesh, 2, 1)?)?.number("dt", 0.1).numbers("list", &[]).write(&path, &ranks)?;
    let restart = Restart::open(&path, &ranks)?;
    let nudged = |[x, y, z]: [f64; 3]| [x + 1e-7 * f64::from(x == 0.5 && y == 0.5), y, z];
    for (other, cause) in [
        (Mesh::unit_box(Quad, &[4, 5])?, "it has cells = 24, and this one 20"),
        (Mesh::unit_box(Quad, &[6, 4])?, "its cells have other shapes, neighbours"),
        (Mesh::unit_box(Triangle, &[4, 3])?, "its cells have other shapes, neighbours"),
        (Mesh::unit_box(Hex, &[4, 6, 1])?, "it has coordinates = 2, and this one 3"),
        (mesh.periodic_along(&[1])?, "its cells have other shapes, neighbours or periodic sides"),
        (mesh.mapped(1, nudged)?, "its cells lie elsewhere"),
        (
            mesh.mapped(2, |[x, y, z]| [x, y + 1e-6 * (4.0 * std::f64::consts::PI * x).sin(), z])?,
            "its cells lie elsewhere",
        ),
    ] {
        let read = restart.vector("u", &[&Space::new(&other, 2, 1)?], &device);
        assert_refused(read, &format!("u.npz: \"u\" is from another mesh: {cause}"));
    }
    for (other, cause) in [
        (Space::new(&mesh, 3, 1)?, "degree = 2, and this one 3"),
        (Space::new(&mesh, 2, 1)?.complex()?, "components = 1, and this one 2"),
        (Space::nedelec(&mesh, 2)?, "family = lagrange, and this one nedelec"),
    ] {
        assert_refused(restart.vector("u", &[&other], &device), &format!("another space: it has {cause}"));
    }
    let [a, b] = Space::joined([Space::new(&mesh, 2, 1)?, Space::new(&mesh, 1, 1)?])?;
    assert_refused(restart.vector("u", &[&a, &b], &device), "spaces = 1, and this one 2");
    for spaces in [&[&a][..], &[&b, &a], &[&a, &a]] {
        assert_refused(restart.vector("u", spaces, &device), "all that were joined, in their order");
    }
    assert_refused(restart.vector("v", &[&a], &device), "nothing named \"v\"; its entries are [\"vector/u\"");
    assert_refused(restart.vector("dt", &[&a], &device), "\"dt\" is numbers, and not a vector");
    assert_refused(restart.number("u"), "is a vector on spaces, and not numbers");
    assert_refused(restart.number("list"), "a list of 0 numbers");
    assert!(restart.contains("u") && !restart.contains("U") && !restart.contains("time"));
    Ok(())
}

#[test]
fn components_that_turn_differently_are_another_space() -> Result<()> {
    let ((_folder, path), ranks, device) = (temporary("u.npz"), Ranks::default(), Device::cpu());
    let quadrant = Mesh::unit_box(Quad, &[2, 2])?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    let space = Space::new(&quadrant, 1, 2)?;
    let with = |space: &Space| {
        Ok::<_, Error>(Checkpoint::new(0.0, 0).vector("u", &[space], &Vector::zeros(&device, space.num_dofs())?))
    };
    assert_refused(with(&space)?.write(&path, &ranks), "with_vector");
    with(&space.with_vector(0..2)?)?.write(&path, &ranks)?;
    let read = Restart::open(&path, &ranks)?.vector("u", &[&space.with_scalars()], &device);
    assert_refused(read, "turning vectors = [0], and this one []");
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, QValue)]
struct Reordered {
    commits: i32,
    place: SVector<2>,
}

#[test]
fn another_region_rule_or_type_is_refused_and_the_state_stays() {
    let (_folder, path) = temporary("state.npz");
    let work = |ranks: Ranks| -> Result<()> {
        let (mesh, device) = (scattered(&Mesh::unit_box(Quad, &[3, 3])?, &ranks)?, Device::cpu());
        let [left, right] = [mesh.boundary_group("x0")?, mesh.boundary_group("x1")?];
        Checkpoint::new(0.0, 0).state("s", &mesh, &left, &recorded(&mesh, &left, &device, 2)?).write(&path, &ranks)?;
        let restart = Restart::open(&path, &ranks)?;
        for (region, cause) in
            [(&right, "region hash"), (&mesh.boundary(), "elements = 3"), (&mesh.cells(), "dimension = 1")]
        {
            let state = recorded(&mesh, region, &device, 1)?;
            let (before, outcome) = (state.values()?, restart.restore_state("s", &mesh, region, &state));
            assert!(matches!(outcome, Err(Error::Checkpoint(CheckpointError::Mismatch { .. }))));
            assert_refused(outcome, &format!("from another region: it has {cause}"));
            assert_eq!(state.values()?, before);
            assert_refused(restart.restore_state("s", &mesh, &left, &state), "another region than the one given");
        }
        let space = |rule| Space::new(&mesh, 1, 1)?.with_quadrature(rule);
        let read = |like: Vector| restart.values_at_points("s", &mesh, &left, &like);
        let zeros = |rule| space(rule)?.at_points(&left, &device, |_| [0.0; 3]);
        assert_refused(read(zeros(Quadrature::Gauss(4))?), "another rule: it has points = 9, and this one 12");
        assert_refused(read(zeros(Quadrature::Lobatto(3))?), "another rule: its points lie elsewhere");
        assert_refused(read(space(Quadrature::Gauss(3))?.at_points(&left, &device, |_| [0.0])?), "components = 3");
        assert_refused(read(Vector::zeros(&device, 18)?), "must come from `at_points`");
        let reordered = State::<Reordered>::from(zeros(Quadrature::Gauss(3))?);
        assert_refused(
            restart.restore_state("s", &mesh, &left, &reordered),
            "members = value.place:2 value.commits:1,",
        );
        assert_refused(restart.restore_state("s", &mesh, &left, &State::<Record>::default()), "state");

        // Plain values can become a state's.
        let values = read(zeros(Quadrature::Gauss(3))?)?;
        Checkpoint::new(0.0, 0).values_at_points("s", &mesh, &left, &values).write(&path, &ranks)?;
        Restart::open(&path, &ranks)?.restore_state("s", &mesh, &left, &reordered)?;
        assert_eq!(reordered.vector()?.to_vec()?, values.to_vec()?);
        Ok(())
    };
    on_ranks(2, work).into_iter().for_each(Result::unwrap);
}

#[test]
fn any_text_is_a_name() -> Result<()> {
    let ((_folder, path), ranks) = (temporary("names.npz"), Ranks::default());
    let long = "é".repeat(127);
    let names =
        ["u", "U", "u.npy", "%75", "a/b", "a%2Fb", "..", "/", "\\", "a\nb", "\0", " ", "step", "contents", "θ", &long];
    let add = |checkpoint: Checkpoint, (n, name): (u8, &str)| checkpoint.number(name, n.into());
    (0..).zip(names).fold(Checkpoint::new(0.0, 9), add).write(&path, &ranks)?;
    let restart = Restart::open(&path, &ranks)?;
    assert!((0..).zip(names).all(|(n, name)| restart.number(name).unwrap() == f64::from(n)) && restart.steps() == 9);
    Ok(())
}

#[test]
fn mistakes_are_refused_before_any_file_is_made() -> Result<()> {
    let ((folder, path), device) = (temporary("u.npz"), Device::cpu());
    let (mesh, new) = (Mesh::unit_box(Quad, &[2, 2])?, || Checkpoint::new(0.0, 0));
    let space = Space::new(&mesh, 1, 1)?;
    let (u, at_points) = (wave(&space, &device)?, space.at_points(&mesh.cells(), &device, |_| [1.0])?);
    let corners = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let blocks =
        [ElementBlock::new(Topology::Tet, &[0, 1, 2, 3]), ElementBlock::new(Topology::Line, &[0, 1]).in_group("edge")];
    let solid = Mesh::from_arrays(3, &corners, &blocks)?;
    for (checkpoint, cause) in [
        (with_wave(&space)?.number("u", 1.0), "two entries with the name \"u\""),
        (new().number("", 1.0), "1 to 255 bytes, not 0"),
        (new().number(&"x".repeat(256), 1.0), "1 to 255 bytes, not 256"),
        (new().vector("u", &[], &u), "needs a space"),
        (new().vector("u", &[&Space::new(&mesh, 2, 1)?], &u), "\"u\" in a checkpoint has 9"),
        (new().values_at_points("q", &mesh, &mesh.boundary(), &at_points), "another region"),
        (new().values_at_points("q", &solid, &mesh.cells(), &at_points), "a region of another mesh"),
        (new().values_at_points("q", &solid, &solid.boundary_group("edge")?, &at_points), "lies on edges"),
        (new().state("s", &mesh, &mesh.cells(), &State::new(0.0)), "state"),
    ] {
        assert_refused(checkpoint.write(&path, &Ranks::default()), cause);
    }
    on_ranks(2, |ranks| {
        assert_refused(with_wave(&space).unwrap().write(&path, &ranks), "lies on a mesh of Ranks(rank 0 of 1)");
        assert_refused(new().number(["a", "b"][ranks.rank()], 0.0).write(&path, &ranks), "the same entries");
        let space = Space::new(&scattered(&mesh, &ranks).unwrap(), 1, 1).unwrap();
        let short = Vector::zeros(&device, space.num_dofs() - ranks.rank()).unwrap();
        assert_refused(new().vector("u", &[&space], &short).write(&path, &ranks), "\"u\" in a checkpoint has");
    });
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    Ok(())
}
