//! Fields that hold structs, and states that an operator reads and replaces.

use ceed_dsl::State;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{data_path, devices, on_ranks};

#[derive(Clone, Copy, Debug, PartialEq, QValue)]
struct Count {
    steps: i32,
    is_used: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, QValue)]
struct History {
    stiffness: SymMatrix<2>,
    count: Count,
    total: f64,
}

const FRESH: History =
    History { stiffness: SymMatrix::identity(), count: Count { steps: -1, is_used: false }, total: 1.0 };

/// Linear in `u`, with coefficients that each step changes. A `table` index past 1 is a fault.
#[operator(input(u, space = s), output(v, space = s), state(history))]
fn ageing(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[value(history)] history: &mut History,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    (*v, *dv) = (history.total * u, history.stiffness * du);
    history.stiffness *= 2.0;
    history.total += [1.0, 1.0][(u / 100.0) as usize] * u;
    history.count = Count { steps: history.count.steps + 1, is_used: true };
}

/// What `ageing` is after `steps` commits of `u = x`.
#[operator(input(u, space = s), output(v, space = s))]
fn aged(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[position] x: SVector<2>,
    #[param] steps: i32,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    (*v, *dv) = ((1.0 + steps as f64 * x[0]) * u, 2f64.powi(steps) * du);
}

fn plate() -> Mesh {
    Mesh::from_gmsh(&std::fs::read(data_path("meshes/generated/plate_mixed_o1.msh")).unwrap()).unwrap()
}

fn interpolate(space: &Space, device: &Device, function: impl Fn([f64; 3]) -> f64) -> Vector {
    Vector::from_slice(device, &space.interpolate(|x| [function(x)]).unwrap()).unwrap()
}

#[track_caller]
fn assert_same(found: ceed_dsl::Result<Vector>, expected: &Vector) {
    let mut difference = found.unwrap();
    difference.axpy(-1.0, expected).unwrap();
    assert!(difference.norm().unwrap() <= 1e-11 * expected.norm().unwrap(), "{:?}", difference.norm());
}

#[track_caller]
fn assert_refused<T>(result: ceed_dsl::Result<T>, words: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message}");
}

fn check_commits(mesh: &Mesh, device: &Device) {
    let s = Space::new(mesh, 2, 1).unwrap();
    let (cells, history) = (mesh.cells(), State::new(FRESH));
    let (x, u) = (interpolate(&s, device, |[x, ..]| x), interpolate(&s, device, |[x, y, _]| x * y + 1.0));
    let after = |steps| Aged { s: s.clone(), steps }.on(&cells, device).unwrap();
    let ageing = Ageing { s: s.clone(), history: history.clone() }.on(&cells, device).unwrap();
    let (sum, first_jacobian) = (ageing.with(after(0)).unwrap(), ageing.linearize(&u).unwrap());

    for steps in 0..3 {
        let expected = after(steps).applied_to(&u).unwrap();
        (0..2).for_each(|_| assert_same(ageing.applied_to(&u), &expected));
        assert_same(ageing.linearize(&x).unwrap().applied_to(&u), &expected);
        assert_same(sum.applied_to(&u), &after(steps).with(after(0)).unwrap().applied_to(&u).unwrap());
        if steps == 1 { sum.commit(&x) } else { ageing.commit(&x) }.unwrap();
    }
    assert_same(first_jacobian.applied_to(&u), &after(0).applied_to(&u).unwrap());

    let places = s.at_points(&cells, device, |[x, ..]| [x]).unwrap().to_vec().unwrap();
    assert_eq!(history.values().unwrap().len(), places.len());
    for (found, x) in history.values().unwrap().into_iter().zip(places) {
        assert_eq!((found.stiffness, found.count), (8.0 * SymMatrix::identity(), Count { steps: 2, is_used: true }));
        assert!((found.total - 1.0 - 3.0 * x).abs() < 1e-12);
    }

    // Only some cells, and so only some ranks, have a fault.
    let (before, too_large) =
        (history.values().unwrap(), interpolate(&s, device, |[x, ..]| 500.0 * f64::from(x < 0.05)));
    assert_refused(ageing.commit(&too_large), "index");
    assert_refused(ageing.commit(&interpolate(&s, device, |[x, ..]| (x - 0.05).sqrt())), "not all finite");
    assert_eq!(history.values().unwrap(), before);
    assert_same(sum.applied_to(&u), &after(3).with(after(0)).unwrap().applied_to(&u).unwrap());
}

#[test]
fn applies_see_the_last_commit_and_a_failed_one_changes_nothing() {
    devices().iter().for_each(|device| check_commits(&plate(), device));
}

fn on_parts(work: impl Fn(&Mesh, &Device) + Sync) {
    let whole = plate();
    let owners: Vec<_> = (0..whole.num_cells()).map(|cell| 3 * cell / whole.num_cells()).collect();
    on_ranks(4, |ranks| work(&whole.part(&ranks, &owners).unwrap(), &Device::cpu_with_threads(1).unwrap()));
}

#[test]
fn ranks_commit_together() {
    on_parts(check_commits);
}

#[test]
fn matrices_and_multigrid_take_the_committed_values() {
    let (device, mesh) = (Device::cpu(), plate());
    let (s, history) = (Space::new(&mesh, 3, 1).unwrap(), State::new(FRESH));
    let (x, u) = (interpolate(&s, &device, |[x, ..]| x), interpolate(&s, &device, |[x, y, _]| x * y + 1.0));
    let ageing = Ageing { s: s.clone(), history: history.clone() }.on(&mesh.cells(), &device).unwrap();
    let mut multigrid = Multigrid::new(&ageing, None).unwrap();
    (0..4).for_each(|_| ageing.commit(&x).unwrap());
    let saved = history.vector().unwrap();

    let aged = Aged { s, steps: 4 }.on(&mesh.cells(), &device).unwrap();
    let load = aged.applied_to(&u).unwrap();
    let mut product = u.clone();
    assert_same(ageing.assemble().unwrap().apply(&u, &mut product).map(|()| product), &load);
    assert_same(ageing.transpose().unwrap().applied_to(&u), &load);
    assert_same(ageing.diagonal(), &aged.diagonal().unwrap());
    ceed_dsl::Preconditioner::refresh(&mut multigrid, &ageing).unwrap();
    let mut solution = Vector::zeros(&device, u.len()).unwrap();
    let done = Cg::new(&ageing).preconditioner(&multigrid).tolerance(1e-13).solve(&load, &mut solution).unwrap();
    assert!(done.iterations < 30, "{done:?}");
    assert_same(Ok(solution), &u);

    ageing.commit(&u).unwrap();
    history.set_vector(&Vector::from_slice(&device, &saved.to_vec().unwrap()).unwrap()).unwrap();
    assert_same(ageing.applied_to(&u), &load);
}

/// A penalty that grows by the squares of the jumps that it has seen.
#[operator(input(u, space = s), output(v, space = s), state(penalty))]
fn cohesion(
    #[interp(u)] u: f64,
    #[interp(u, outer)] outer: f64,
    #[value(penalty)] penalty: &mut f64,
    #[interp(v)] v: &mut f64,
) {
    *penalty += (u - outer).powi(2);
    *v = *penalty * (u - outer);
}

fn check_facets(mesh: &Mesh, device: &Device) {
    let s = Space::discontinuous(mesh, 0, 1).unwrap();
    let facets = mesh.interior_facets();
    let (u, penalty) = (interpolate(&s, device, |[x, y, _]| 9.0 * x + 4.0 * y), State::new(0.0));
    let cohesion = Cohesion { s, penalty: penalty.clone() }.on(&facets, device).unwrap();
    // This is the cube of the jump, and its slope along `u` three times that. Each commit adds one of them to both.
    let cube = cohesion.applied_to(&u).unwrap();
    for steps in [1.0, 2.0] {
        cohesion.commit(&u).unwrap();
        let times = |factor: f64| {
            Vector::from_values(device, &cube.to_vec().unwrap().iter().map(|x| factor * x).collect::<Vec<_>>())
        };
        assert_same(cohesion.applied_to(&u), &times(1.0 + steps).unwrap());
        assert_same(cohesion.linearize(&u).unwrap().applied_to(&u), &times(3.0 + steps).unwrap());
    }
    assert!(penalty.values().unwrap().iter().all(|&penalty| penalty > 0.0));
}

#[test]
fn facets_have_states_also_between_ranks() {
    devices().iter().for_each(|device| check_facets(&plate(), device));
    on_parts(check_facets);
}

#[derive(Clone, Copy, Debug, PartialEq, QValue)]
struct Flow {
    density: f64,
    momentum: SVector<2>,
}

#[operator(input(u, restriction = dofs, basis = shape), state(sum), data(count))]
fn accumulate(#[interp(u)] flow: Flow, #[value(count)] count: Count, #[value(sum)] sum: &mut Flow) {
    sum.density += count.steps as f64 * flow.density;
    sum.momentum += flow.momentum;
}

#[test]
fn bindings_by_hand_have_structs_and_states() {
    let shape = Basis::lagrange(1, &Rule::gauss(1, 1).unwrap()).unwrap();
    let dofs = Restriction::from_offsets(2, 3, 3, Components::Interleaved, &[0, 1, 1, 2]).unwrap();
    let flow = |density, x, y| Flow { density, momentum: SVector::new([x, y]) };
    for device in devices() {
        let u = Vector::from_values(&device, &[flow(1.0, 0.0, 2.0), flow(3.0, 2.0, 2.0), flow(5.0, 0.0, 4.0)]).unwrap();
        let count = Vector::from_values(&device, &[1, 10].map(|steps| Count { steps, is_used: true })).unwrap();
        let sum = State::from(Vector::from_values(&device, &[flow(0.0, 0.0, 0.0), flow(1.0, 1.0, 1.0)]).unwrap());
        let operator =
            Accumulate { dofs: dofs.clone(), shape: shape.clone(), count, sum: sum.clone() }.build(&device).unwrap();
        operator.commit(&u).unwrap();
        assert_eq!(sum.values().unwrap(), [flow(2.0, 1.0, 2.0), flow(41.0, 2.0, 4.0)]);
        sum.set_values(&[flow(1.0, 2.0, 3.0); 2]).unwrap();
        operator.commit(&u).unwrap();
        assert_eq!(sum.values().unwrap(), [flow(3.0, 3.0, 5.0), flow(41.0, 3.0, 6.0)]);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, QValue)]
enum Contact {
    Open,
    Stuck(f64),
    Sliding { from: f64, steps: usize },
}

#[operator(input(u, restriction = dofs), state(contact))]
fn touch(#[value(u)] u: f64, #[value(contact)] contact: &mut (Contact, Option<f64>)) {
    contact.0 = match contact.0 {
        Contact::Open if u > 0.0 => Contact::Stuck(u),
        Contact::Stuck(from) if u > from => Contact::Sliding { from, steps: 1 },
        Contact::Sliding { from, steps } => Contact::Sliding { from, steps: steps + 1 },
        same => same,
    };
    contact.1 = contact.1.or((u > 2.5).then_some(u));
}

#[test]
fn a_state_can_hold_enums_also_in_single_precision() {
    let dofs = Restriction::from_offsets(1, 1, 3, Components::Blocked, &[0, 1, 2]).unwrap();
    for device in devices().into_iter().flat_map(|device| [device.with_precision(ceed_dsl::Precision::F32), device]) {
        let contact = State::new((Contact::Open, None));
        let touch = Touch { dofs: dofs.clone(), contact: contact.clone() }.build(&device).unwrap();
        for u in [[-1.0, 2.0, 1.0], [-1.0, 1.0, 3.0], [-1.0, 1.0, 4.0]] {
            touch.commit(&Vector::from_slice(&device, &u).unwrap()).unwrap();
        }
        let sliding = Contact::Sliding { from: 1.0, steps: 2 };
        assert_eq!(
            contact.values().unwrap(),
            [(Contact::Open, None), (Contact::Stuck(2.0), None), (sliding, Some(3.0))]
        );
    }
}

#[test]
fn members_have_names() {
    let names = [("h.stiffness", 3), ("h.count.steps", 1), ("h.count.is_used", 1), ("h.total", 1)];
    assert_eq!(State::new(FRESH).members("h"), names.map(|(name, len)| (name.to_owned(), len)));
}

#[test]
fn mistakes_are_refused() {
    #[operator(input(u, space = s), output(v, space = s))]
    fn counted(#[interp(u)] u: Count, #[interp(v)] v: &mut Count) {
        *v = u;
    }
    let (device, mesh) = (Device::cpu(), plate());
    let (s, history, cells) = (Space::new(&mesh, 1, 1).unwrap(), State::new(FRESH), mesh.cells());
    let ageing =
        |s: &Space, history: &State<History>| Ageing { s: s.clone(), history: history.clone() }.on(&cells, &device);
    assert_refused(history.values(), "no values yet");
    let first = ageing(&s, &history).unwrap();
    assert_refused(first.with(&first), "shares its");
    assert_refused(ageing(&Space::new(&mesh, 3, 1).unwrap(), &history), "rule");
    assert_refused(history.set_values(&[FRESH]), "has length");
    assert_refused(history.vector().unwrap().to_values::<[f64; 1009]>(), "whole values");
    let u = interpolate(&s, &device, |_| 1.0);
    assert_refused(Aged { s: s.clone(), steps: 0 }.on(&cells, &device).unwrap().commit(&u), "no `state`");
    assert_refused(
        Counted { s: Space::new(&mesh, 1, 2).unwrap() }.on(&cells, &device),
        "an integer, a `bool` or an enum",
    );

    let varying = s.values_at_points(&cells, &device, |[x, ..]| History {
        total: 1.0 + x,
        stiffness: 2.0 * FRESH.stiffness,
        ..FRESH
    });
    let expected = Aged { s: s.clone(), steps: 1 }.on(&cells, &device).unwrap().applied_to(&u).unwrap();
    assert_same(ageing(&s, &varying.unwrap().into()).unwrap().applied_to(&u), &expected);
}
