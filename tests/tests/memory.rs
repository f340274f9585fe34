//! Failures and repetition must leak nothing. This is a program of its own, since it counts all
//! that the process allocates; so it has one test.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering};

use ceed_dsl::prelude::*;
use ceed_dsl::{
    DeviceError, Error, MeshTransfer, Outside, Picture, PointLocator, Result, Scheme, TimeSeries, TimeStepper,
};
use ceed_dsl_tests::{Call, StandIn};

struct Counting;

static BYTES: AtomicIsize = AtomicIsize::new(0);
static PEAK_BYTES: AtomicIsize = AtomicIsize::new(0);

/// How many more arrays can be allocated before one fails; all, if it is negative.
static ARRAYS_LEFT: AtomicIsize = AtomicIsize::new(-1);
/// No array can take the process past this.
static MOST_BYTES: AtomicIsize = AtomicIsize::new(isize::MAX);
/// What is smaller than this does not grow with the problem.
const ARRAY_BYTES: usize = 30_000;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let fits = BYTES.load(Ordering::Relaxed) + layout.size() as isize <= MOST_BYTES.load(Ordering::Relaxed);
        if layout.size() >= ARRAY_BYTES && (ARRAYS_LEFT.fetch_sub(1, Ordering::Relaxed) == 0 || !fits) {
            return std::ptr::null_mut();
        }
        let before = BYTES.fetch_add(layout.size() as isize, Ordering::Relaxed);
        PEAK_BYTES.fetch_max(before + layout.size() as isize, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size() as isize, Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(density),
    store(seen),
    geometry(x, restriction = nodes, basis = map),
)]
fn cubic(#[interp(u)] u: f64, #[value(density)] density: f64, #[value(seen)] seen: &mut f64, #[interp(v)] v: &mut f64) {
    *seen = u;
    *v = density * (u + u * u * u);
}

/// The coordinates, the density and `u`, on two elements of degree 2.
const INPUTS: [&[f64]; 3] = [&[0.0, 0.5, 1.0], &[1.0; 8], &[1.0; 5]];

fn inputs(device: &Device) -> [Vector; 3] {
    INPUTS.map(|values| Vector::from_slice(device, values).unwrap())
}

fn build(device: &Device, [x, density, _]: &[Vector; 3]) -> Result<Operator<Cubic>> {
    let Elements { dofs, shape, nodes, map, .. } = Space::new(&Mesh::unit_box(Topology::Line, &[2])?, 2, 1)?.cells()?;
    Cubic { dofs, shape, nodes, map, x: x.clone(), density: density.clone(), seen: Store::new() }.build(device)
}

/// Uses every kind of plan. Each part of the result is known.
fn work(device: &Device, inputs: &[Vector; 3]) -> Result<f64> {
    let (operator, u) = (build(device, inputs)?, &inputs[2]);
    let jacobian = operator.linearize(u)?;
    let mut x = Vector::zeros(device, 5)?;
    jacobian.precompute()?.transpose()?.assemble()?.apply(u, &mut x)?;
    let ordered = build(&device.deterministic(), inputs)?.linearize(u)?;
    let (coarse, _) = Composite::from(&ordered).coarsen()?.unwrap();
    let jacobi = Jacobi::new(jacobian.diagonal()?)?;
    Cg::new(&jacobian).jacobi(&jacobi).tolerance(1e-3).solve(&x.clone(), &mut x)?;
    // Both of these come to 5.
    let mut y = Vector::zeros(device, 5)?;
    Gmres::new(&jacobian).tolerance(1e-6).solve(&jacobian.applied_to(u)?, &mut y)?;
    let mut bindings = operator.bindings().clone();
    bindings.density = Vector::from_slice(device, &[1.0])?;
    bindings.seen = Store::new();
    let point = Points::new(1, 2, &[1], &[0.3])?.with_volumes(&[2.5])?;
    let nothing = y.sum()? - bindings.build_at(device, &point)?.applied_to(u)?.sum()?;
    Ok(nothing + operator.applied_to(u)?.sum()? + x.sum()? + coarse.matrix_values()?.sum()?)
}

fn each_call_fails_in_turn(call: Call) {
    for after in 0.. {
        let card = StandIn::new();
        let (device, vectors) = (card.device(), inputs(&card.device()));
        let failing = card.count(call) + after;
        card.fail(call, after);
        let outcome = work(&device, &vectors);
        if card.count(call) <= failing {
            assert!(after > 5 && outcome.is_ok(), "{call:?} after {after}");
            return;
        }
        let is_typed = matches!(
            (&outcome, call),
            (Err(Error::Device(DeviceError::OutOfMemory { .. })), Call::Allocation)
                | (Err(Error::Device(DeviceError::Compile { .. })), Call::Compile)
                | (Err(Error::Device(DeviceError::Driver { .. })), Call::Launch | Call::Download)
        );
        assert!(is_typed, "{call:?} after {after}: {outcome:?}");
        assert_eq!(card.last_error(), 0);
        assert_eq!(vectors.each_ref().map(|vector| vector.to_vec().unwrap()), INPUTS);
        assert!((work(&device, &vectors).unwrap() - (2.0 + 5.0 + 4.0)).abs() < 1e-2);
        drop((device, vectors));
        assert_eq!(card.close(), 0, "{call:?} after {after} leaks");
    }
}

fn set_up_multigrid() -> Result<Multigrid> {
    const CELLS: usize = 8000;
    let (device, mesh) = (Device::cpu_with_threads(1)?, Mesh::unit_box(Topology::Line, &[CELLS])?);
    let space = Space::new(&mesh, 2, 1)?;
    let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
    let (x, mut density) = (Vector::from_slice(&device, mesh.coordinates())?, Vector::zeros(&device, 4 * CELLS)?);
    density.fill(1.0)?;
    let operator = Cubic { dofs, shape, nodes, map, x, density, seen: Store::new() }.build(&device)?;
    let jacobian = operator.linearize(&Vector::zeros(&device, space.num_dofs())?)?;
    let conditions = Dirichlet::zero(&device, space.num_dofs(), &space.dofs_on(&mesh.cells())?[..CELLS])?;
    Multigrid::new(&jacobian, &conditions)
}

fn copy_arrays() -> Result<()> {
    const LEN: usize = 40_000;
    static ZEROS: [u32; LEN] = [0; LEN];
    static REALS: [f64; LEN] = [0.0; LEN];
    static SIGNS: [i8; 3 * LEN] = [1; 3 * LEN];
    let restriction = Restriction::from_offsets(1, 1, 1, Components::Blocked, &ZEROS)?;
    restriction.oriented(&SIGNS[..LEN])?;
    restriction.curl_oriented(&SIGNS)?;
    Points::new(1, LEN, &ZEROS, &REALS)?.with_weights(&REALS).map(drop)
}

/// One that is not checked would abort the test.
fn each_array_on_the_host_fails_in_turn(work: fn() -> Result<()>, least: isize) {
    for after in 0.. {
        ARRAYS_LEFT.store(after, Ordering::Relaxed);
        let outcome = work();
        if ARRAYS_LEFT.swap(-1, Ordering::Relaxed) >= 0 {
            return assert!(after >= least && outcome.is_ok(), "after {after}: {outcome:?}");
        }
        assert!(matches!(outcome, Err(Error::Device(DeviceError::OutOfMemory { .. }))), "{outcome:?}");
    }
}

/// For work that looks for room and then leaves the allocating to other code. It gets ever more, until it succeeds.
fn is_done_or_refused_in_any_memory(work: &dyn Fn() -> Result<()>) {
    for room in (0..).step_by(100_000) {
        MOST_BYTES.store(BYTES.load(Ordering::Relaxed) + room, Ordering::Relaxed);
        let outcome = work();
        MOST_BYTES.store(isize::MAX, Ordering::Relaxed);
        match outcome {
            Ok(()) => return assert!(room > 0),
            Err(error) => assert!(matches!(error, Error::Device(DeviceError::OutOfMemory { .. })), "{error}"),
        }
    }
}

fn a_picture_is_written_or_refused_in_any_memory(degree: usize, num_comp: usize) {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), Mesh::unit_box(Topology::Quad, &[100 / degree; 2]).unwrap());
    let space = Space::new(&mesh, degree, num_comp).unwrap();
    let values = vec![0.1; space.num_dofs()];
    is_done_or_refused_in_any_memory(&|| mesh.write_vtu(folder.path().join("x.vtu"), &[("x", &space, &values)]));
}

fn points_are_located_or_refused_in_any_memory() -> Result<()> {
    let (device, mesh) = (Device::cpu_with_threads(1)?, Mesh::unit_box(Topology::Quad, &[70, 70])?);
    let (from, into) = (Space::new(&mesh, 1, 1)?, Space::new(&Mesh::unit_box(Topology::Triangle, &[40, 40])?, 2, 1)?);
    let (locator, loads) = (PointLocator::new(&mesh)?, vec![1.0; into.num_dofs()]);
    let points = into.positions()?.as_chunks::<2>().0.to_vec();
    is_done_or_refused_in_any_memory(&|| MeshTransfer::new(&from, &into, &locator, Outside::Refuse, &device).map(drop));
    is_done_or_refused_in_any_memory(&|| {
        from.probes(&points, &device)?.add_loads(&loads, &mut Vector::zeros(&device, from.num_dofs())?)
    });
    Ok(())
}

/// The most that `work` has allocated at one time.
fn room_for(work: &dyn Fn() -> Result<()>) -> isize {
    let start = BYTES.load(Ordering::Relaxed);
    PEAK_BYTES.store(start, Ordering::Relaxed);
    work().unwrap();
    PEAK_BYTES.load(Ordering::Relaxed) - start
}

fn a_picture_takes_the_memory_of_one_array() -> Result<()> {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), Mesh::unit_box(Topology::Quad, &[40, 40])?);
    let (path, space) = (folder.path().join("x.vtu"), Space::new(&mesh, 3, 3)?);
    let u = Vector::zeros(&Device::cpu_with_threads(1)?, space.num_dofs())?;
    let picture = |count| (0..count).fold(Picture::new(&mesh), |picture, n| picture.field(&format!("{n}"), &space, &u));
    let [one, many] = [1, 8].map(|count| room_for(&|| picture(count).write(&path)));
    // The vector on the host, the array, and the numbers of the points.
    let array = (space.num_dofs() * size_of::<f64>()) as isize;
    assert!(one < 3 * array && many < one + array / 20, "{one} and {many} bytes for arrays of {array}");

    let points = space.at_points(&mesh.cells(), u.device(), |_| [0.0; 50])?;
    let means = Picture::new(&mesh).cell_means("first", &mesh.cells(), &points, |all: [f64; 50]| all[0]);
    let (room, stored) = (room_for(&|| means.write(&path)), (points.len() * size_of::<f64>()) as isize);
    assert!(room < stored / 4, "{room} bytes to show values of {stored}");
    Ok(())
}

fn show_and_integrate() -> Result<()> {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), Mesh::unit_box(Topology::Line, &[8000])?);
    let (cells, space) = (mesh.cells(), Space::new(&mesh, 1, 1)?);
    let points = space.at_points(&cells, &Device::cpu_with_threads(1)?, |[x, ..]| [x])?;
    space.integrate(&cells, mesh.coordinates(), |at| [at.value(0)])?;
    let picture = Picture::new(&mesh).cell_groups("group").projection("x", &cells, &points, 1, |x: f64| x);
    TimeSeries::create(folder.path().join("x.pvd"), &mesh.ranks())?.write(0.0, &picture)
}

fn save_and_restart() -> Result<()> {
    let (folder, ranks, device) =
        (tempfile::tempdir().unwrap(), ceed_dsl::Ranks::default(), Device::cpu_with_threads(1)?);
    let (path, mesh) = (folder.path().join("u.npz"), Mesh::unit_box(Topology::Line, &[4000])?);
    let (space, cells) = (Space::new(&mesh, 1, 1)?, mesh.cells());
    let (u, q) = (Vector::zeros(&device, space.num_dofs())?, space.at_points(&cells, &device, |x| x)?);
    let checkpoint = ceed_dsl::Checkpoint::new(0.0, 0).vector("u", &[&space], &u);
    checkpoint.values_at_points("q", &mesh, &cells, &q).write(&path, &ranks)?;
    let restart = ceed_dsl::Restart::open(&path, &ranks)?;
    restart.values_at_points("q", &mesh, &cells, &q)?;
    ceed_dsl::MatrixMarket::on(&[&space])?.write_solution(&path, &restart.vector("u", &[&space], &device)?)
}

#[operator(input(u, space = s), output(v, space = s))]
fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

/// Takes steps of `u' + u = 0` with moving end values, and gives the number of arrays that the last one allocated.
fn take_steps(scheme: Scheme, count: usize) -> Result<isize> {
    let (device, mesh) = (Device::cpu_with_threads(1)?, Mesh::unit_box(Topology::Line, &[4000])?);
    let s = Space::new(&mesh, 1, 1)?;
    let (mass, mut u) = (Mass { s: s.clone() }.on(&mesh.cells(), &device)?, Vector::zeros(&device, s.num_dofs())?);
    let mut stepper = TimeStepper::new(scheme, &mass, |_| Ok(&mass))?
        .dirichlet_at(|t| Dirichlet::on(&s).fix(mesh.boundary(), |_| [(-t).exp()]).build(&device))
        .tolerances(1e-2, 1e-2)
        .step_size(0.1)
        .max_step_size(0.1);
    u.fill(1.0)?;
    let mut before = 0;
    for _ in 0..count {
        before = ARRAYS_LEFT.load(Ordering::Relaxed);
        stepper.step(&mut u, 1.0)?;
    }
    Ok(before - ARRAYS_LEFT.load(Ordering::Relaxed))
}

fn cycles_do_not_grow(device: &Device, on_device: impl Fn() -> usize) {
    let cycles = |count: usize| {
        for _ in 0..count {
            let vectors = inputs(device);
            let total = build(device, &vectors).unwrap().applied_to(&vectors[2]).unwrap().sum().unwrap();
            assert!((total - 2.0).abs() < 1e-13);
        }
        (BYTES.load(Ordering::Relaxed), on_device())
    };
    assert_eq!(cycles(10), cycles(10_000), "on {device}");
}

#[test]
fn nothing_leaks_after_any_failure_or_in_ten_thousand_cycles() {
    for call in [Call::Allocation, Call::Compile, Call::Launch, Call::Download] {
        each_call_fails_in_turn(call);
    }
    each_array_on_the_host_fails_in_turn(|| set_up_multigrid().map(drop), 20);
    each_array_on_the_host_fails_in_turn(copy_arrays, 7);
    for (degree, num_comp) in [(1, 1), (1, 9), (4, 1), (4, 20)] {
        a_picture_is_written_or_refused_in_any_memory(degree, num_comp);
    }
    a_picture_takes_the_memory_of_one_array().unwrap();
    each_array_on_the_host_fails_in_turn(show_and_integrate, 10);
    each_array_on_the_host_fails_in_turn(save_and_restart, 30);
    points_are_located_or_refused_in_any_memory().unwrap();
    for scheme in [Scheme::Ssp3, Scheme::Sdirk2, Scheme::Bdf2] {
        is_done_or_refused_in_any_memory(&|| take_steps(scheme, 1).map(drop));
        let [first, sixth] = [1, 6].map(|count| take_steps(scheme, count).unwrap());
        assert!(first > 0 && sixth == 0, "{scheme:?} allocates {first} arrays, and then {sixth}");
    }
    let card = StandIn::new();
    cycles_do_not_grow(&card.device(), || card.live_resources());
    cycles_do_not_grow(&Device::cpu_with_threads(1).unwrap(), || 0);
}
