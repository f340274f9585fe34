//! Inside an application: its memory, its stream, and what operators say of themselves.

use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceError, DeviceKind, Result};
use ceed_dsl_tests::{Call, StandIn, devices};

use crate::device::device_error;
use crate::multigrid::{laplacian, random};
use crate::operators::assert_close;
use crate::operators::mesh::{POINTS, from_fn, unit_mass};

/// A vector in memory that `owner` stands in for the application to keep.
fn borrow(owner: &mut Vector) -> Vector {
    // SAFETY: each test keeps its owners, and reads them only between calls.
    unsafe { Vector::from_raw_parts(&owner.device().clone(), owner.as_mut_ptr().unwrap(), owner.len()).unwrap() }
}

#[test]
fn solvers_write_the_application_s_memory() -> Result<()> {
    let space = Space::new(&Mesh::unit_box(Topology::Line, &[9])?, 2, 1)?;
    let line = space.interpolate(|[x, ..]| [1.0 + 2.0 * x])?;
    for device in devices() {
        let (operator, ends) = (laplacian::<1>(&space, &device)?, Dirichlet::new(&device, 19, &[0, 18], &[1.0, 3.0])?);
        let (zero, multigrid) = (Vector::zeros(&device, 19)?, Multigrid::new(&operator, &ends)?);
        type Solver<'a> = &'a dyn Fn(&mut Vector) -> Result<()>;
        let solvers: [Solver; 3] = [
            &|x| {
                Cg::new(&operator)
                    .dirichlet(&ends)
                    .preconditioner(&multigrid)
                    .tolerance(1e-14)
                    .solve(&zero, x)
                    .map(drop)
            },
            &|x| Gmres::new(&operator).dirichlet(&ends).tolerance(1e-14).solve(&zero, x).map(drop),
            &|x| Newton::new(&operator).dirichlet(&ends).tolerance(1e-14).solve(x).map(drop),
        ];
        for solve in solvers {
            let mut owner = Vector::zeros(&device, 19)?;
            solve(&mut borrow(&mut owner))?;
            assert_close(&owner.to_vec()?, &line, "the owner's memory");
        }
    }
    Ok(())
}

#[test]
fn an_apply_on_borrowed_memory_copies_and_frees_nothing() -> Result<()> {
    let card = StandIn::new();
    let operator = unit_mass(&card.device(), 4, 4 * POINTS).build(&card.device())?;
    let (mut u, mut v) = (from_fn(&card.device(), 9, |_| 1.0), Vector::zeros(&card.device(), 9)?);
    let counts = || (card.count(Call::Allocation), card.count(Call::Download), card.live_resources());
    let before = counts();
    let mut output = borrow(&mut v);
    operator.apply(&borrow(&mut u), &mut output)?;
    assert_eq!(output.as_ptr(), v.as_ptr());
    drop(output);
    assert_eq!(counts(), before);
    assert!((v.sum()? - 8.0).abs() < 1e-13);
    Ok(())
}

#[test]
fn borrowed_memory_stays_in_order_and_clones_stay_values() -> Result<()> {
    for device in devices() {
        let values = from_fn(&device, 12, |n| n);
        let laid_out = values.in_point_layout([3, 2, 2])?;
        assert_eq!(laid_out.as_ptr(), None);
        let mut owner = Vector::zeros(&device, 12)?;
        let mut borrowed = borrow(&mut owner);
        borrowed.copy_from(&laid_out)?;
        let copy = borrowed.clone().in_point_layout([3, 2, 2])?;
        borrowed.set_product(&laid_out, &copy)?;
        assert_eq!(owner.to_vec()?, from_fn(&device, 12, |n| n * n).to_vec()?);

        let mut clone = borrowed.clone();
        assert!(matches!(device_error(borrowed.fill(1.0)), DeviceError::Borrowed { .. }));
        clone.scale(2.0)?;
        borrowed.axpy(1.0, &clone)?;
        let mut last = borrowed.clone();
        drop(borrowed);
        last.fill(-1.0)?;
        assert_eq!(owner.to_vec()?, from_fn(&device, 12, |n| 3.0 * n * n).to_vec()?);

        let shape = Basis::lagrange(1, &Rule::gauss(1, 4)?)?;
        let interp = shape.interp(&device, ceed_dsl::Batch::Elements(3), 1)?;
        let nodal = random(&device, 6);
        interp.apply(&nodal, &mut borrow(&mut owner))?;
        assert_eq!(owner.to_vec()?, interp.applied_to(&nodal)?.to_vec()?);
    }
    Ok(())
}

#[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
fn square(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
    *v = u * u;
}

#[test]
fn a_jacobian_does_not_follow_the_application_s_later_writes() -> Result<()> {
    for device in devices() {
        let dofs = Restriction::from_offsets(1, 1, 2, Components::Interleaved, &[0, 1])?;
        let mut owner = Vector::from_slice(&device, &[1.0, 2.0])?;
        let jacobian = Square { dofs }.build(&device)?.linearize(&borrow(&mut owner))?;
        owner.fill(1.0)?;
        assert_eq!(jacobian.applied_to(&owner)?.to_vec()?, [2.0, 4.0]);
    }
    Ok(())
}

#[test]
fn borrowed_data_is_read_in_place_or_refused() -> Result<()> {
    for device in devices() {
        let mut bindings = unit_mass(&device, 4, 4 * POINTS);
        let (mut x, mut density) = (bindings.x.clone(), bindings.density.clone());
        bindings.x = borrow(&mut x);
        let mut operator = bindings.build(&device)?;
        x.scale(3.0)?;
        assert!((operator.applied_to(&from_fn(&device, 9, |_| 1.0))?.sum()? - 24.0).abs() < 1e-12);

        let refusal = device_error(operator.update(|bindings| bindings.density = borrow(&mut density).clone()));
        assert!(refusal.to_string().contains("`data` field with no restriction"), "{refusal}");

        Jacobi::new(borrow(&mut x))?;
        Jacobi::point_block(borrow(&mut x), 1, Components::Blocked)?;
        assert_eq!(x.to_vec()?, [0.0, 6.0, 12.0, 18.0, 24.0]);
    }
    Ok(())
}

#[test]
fn bad_pointers_and_a_stream_on_the_cpu_are_refused() {
    let (device, mut reals) = (Device::cpu(), [0.0; 2]);
    let start = reals.as_mut_ptr();
    // SAFETY: nothing is read through a pointer that is refused, or that has no entries.
    unsafe {
        for (pointer, len) in [(std::ptr::null_mut(), 1), (start.byte_add(1), 1), (start, usize::MAX / 8)] {
            assert!(matches!(
                device_error(Vector::from_raw_parts(&device, pointer, len)),
                DeviceError::BadPointer { .. }
            ));
        }
        assert_eq!(Vector::from_raw_parts(&device, std::ptr::null_mut(), 0).unwrap().sum().unwrap(), 0.0);
        assert!(matches!(device_error(device.with_stream(start.cast())), DeviceError::NoStreams));
    }
}

fn solve_on(device: &Device) -> Result<f64> {
    let operator = unit_mass(device, 4, 4 * POINTS).build(device)?;
    let mut x = Vector::zeros(device, 9)?;
    Cg::new(&operator).solve(&operator.applied_to(&from_fn(device, 9, |n| n))?, &mut x)?;
    Ok(x.to_vec()?.iter().sum())
}

#[test]
fn all_work_goes_to_the_application_s_stream() -> Result<()> {
    let (card, stream) = (StandIn::new(), std::ptr::without_provenance_mut(0x57));
    let elsewhere = Vector::zeros(&card.device(), 9)?;
    card.allow_only_stream(stream);
    // SAFETY: the stand-in only compares streams.
    let device = unsafe { card.device().with_stream(stream)? };
    assert!((solve_on(&device)? - 36.0).abs() < 1e-8);
    assert!(elsewhere.to_vec().is_err());
    let error = device_error(Vector::zeros(&device, 9)?.axpy(1.0, &elsewhere));
    assert!(matches!(error, DeviceError::DeviceMismatch { .. }) && error.to_string().contains("on stream 0x57"));
    Ok(())
}

#[test]
fn another_library_s_current_device_is_left_as_it_was() -> Result<()> {
    let (_first, card) = (StandIn::new(), StandIn::new());
    assert_ne!(card.device().ordinal(), Some(0));
    // SAFETY: these are the stand-in's functions.
    unsafe {
        let hip = libloading::Library::new(card.library_path()).unwrap();
        let set = hip.get::<unsafe extern "C" fn(i32) -> i32>("hipSetDevice").unwrap();
        let get = hip.get::<unsafe extern "C" fn(*mut i32) -> i32>("hipGetDevice").unwrap();
        let mut current = -1;
        assert_eq!(set(0), 0);
        assert!((solve_on(&card.device())? - 36.0).abs() < 1e-8);
        assert_eq!((get(&mut current), current), (0, 0));
    }
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn a_real_cuda_stream_and_another_current_context_work() -> Result<()> {
    use std::ffi::c_void;
    use std::ptr::null_mut;
    type Handle = *mut c_void;
    const NON_BLOCKING: u32 = 1;
    let first = Device::cuda(0)?;
    // SAFETY: these are the driver's functions, and the stream and both contexts are never destroyed.
    unsafe {
        let cuda = libloading::Library::new("libcuda.so.1").unwrap();
        let retain = cuda.get::<unsafe extern "C" fn(*mut Handle, i32) -> i32>("cuDevicePrimaryCtxRetain").unwrap();
        let set = cuda.get::<unsafe extern "C" fn(Handle) -> i32>("cuCtxSetCurrent").unwrap();
        let get = cuda.get::<unsafe extern "C" fn(*mut Handle) -> i32>("cuCtxGetCurrent").unwrap();
        let create = cuda.get::<unsafe extern "C" fn(*mut Handle, u32, i32) -> i32>("cuCtxCreate_v2").unwrap();
        let create_stream = cuda.get::<unsafe extern "C" fn(*mut Handle, u32) -> i32>("cuStreamCreate").unwrap();
        let [mut primary, mut stream, mut other, mut current] = [null_mut(); 4];
        assert_eq!(
            [retain(&mut primary, 0), set(primary), create_stream(&mut stream, NON_BLOCKING), create(&mut other, 0, 0)],
            [0; 4]
        );
        assert!((solve_on(&first.with_stream(stream)?)? - 36.0).abs() < 1e-8);
        assert_eq!((get(&mut current), current), (0, other));
    }
    Ok(())
}

#[test]
fn an_operator_describes_itself() -> Result<()> {
    for device in devices() {
        let description = unit_mass(&device, 100, 100 * POINTS).build(&device)?.describe()?;
        let fields: Vec<_> =
            description.fields.iter().map(|field| (field.role, &*field.name, field.elem_size, field.len)).collect();
        let expected = [
            ("input", "u", Some(3), 201),
            ("output", "v", Some(3), 201),
            ("data", "density", None, 300),
            ("store", "seen", None, 300),
            ("geometry", "x", Some(2), 101),
        ];
        assert_eq!((&*description.name, description.num_points, &fields[..]), ("weighted", 300, &expected[..]));
        assert_eq!(description.bytes_moved, 8 * (2 * 201 + 2 * 300 + 101) + 4 * (300 + 200));
        assert_eq!(description.kernel.is_some(), device.kind() != DeviceKind::Cpu);
        if let Some(kernel) = &description.kernel {
            assert_eq!(kernel.blocks, 100usize.div_ceil(kernel.elements_per_block));
            assert!(kernel.registers > 0 || device.to_string().contains("stand-in"));
            assert!(description.to_string().contains(&format!("{} registers", kernel.registers)));
        }
    }
    Ok(())
}
