//! A checkpoint is written whole or not at all, from any device.

use std::fs;

use ceed_dsl::prelude::*;
use ceed_dsl::{Checkpoint, CheckpointError, Error, MatrixMarket, Ranks, Restart, Result, State};
use ceed_dsl_tests::{Call, StandIn, devices, on_ranks};

use super::{
    Record, Recording, assert_close, assert_refused, is_under, recorded, scattered, temporary, wave, with_wave,
};

#[test]
fn a_full_disk_leaves_the_old_file_and_tells_all_ranks() {
    // That is 16 or 32 kB, by the shell.
    if !is_under("-f 32") {
        return;
    }
    let (folder, path) = temporary("u.npz");
    let write = |degree: usize, as_text: bool| {
        on_ranks(2, |ranks| {
            let space = Space::new(&Mesh::unit_box_on(&ranks, Topology::Quad, &[8, 8])?, degree, 1)?;
            match as_text {
                true => MatrixMarket::on(&[&space])?.write_solution(&path, &wave(&space, &Device::cpu())?),
                false => with_wave(&space)?.write(&path, &ranks),
            }
        })
    };
    for as_text in [false, true] {
        write(1, as_text).into_iter().for_each(Result::unwrap);
        let before = fs::read(&path).unwrap();
        for outcome in write(12, as_text) {
            assert!(matches!(outcome, Err(Error::Checkpoint(CheckpointError::Io { .. }))));
            assert_refused(outcome, "u.npz: it cannot be written: File too large");
        }
        assert_eq!((fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()), (before, 1));
    }
}

#[test]
fn a_path_that_takes_no_file_is_refused() {
    let (folder, path) = temporary("absent/u.npz");
    on_ranks(2, |ranks| {
        assert_refused(Checkpoint::new(0.0, 0).write(&path, &ranks), "No such file");
        assert_refused(Checkpoint::new(0.0, 0).write(folder.path(), &ranks), "it is a folder");
    });
}

#[test]
fn a_reader_sees_only_whole_checkpoints_while_they_are_replaced() {
    let ((_folder, path), ranks) = (temporary("u.npz"), Ranks::default());
    let write = |step: u64| Checkpoint::new(0.0, step).numbers("x", &[step as f64; 9000]).write(&path, &ranks).unwrap();
    write(0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..10).for_each(write));
        while !writer.is_finished() {
            let restart = Restart::open(&path, &ranks).unwrap();
            assert_eq!(restart.numbers("x").unwrap(), [restart.steps() as f64; 9000]);
        }
    });
}

#[test]
fn a_state_goes_on_as_if_there_had_been_no_stop_on_another_device() -> Result<()> {
    let ((_folder, path), mesh) = (temporary("state.npz"), Mesh::distorted_box(Topology::Quad, 1, 50)?);
    for device in devices() {
        for (writer, reader) in [(&device, &Device::cpu()), (&Device::cpu(), &device)] {
            let write = |ranks: Ranks| {
                let mesh = scattered(&mesh, &ranks)?;
                let state = recorded(&mesh, &mesh.cells(), writer, 2)?;
                Checkpoint::new(0.0, 2).state("s", &mesh, &mesh.cells(), &state).write(&path, &ranks)
            };
            on_ranks(2, write).into_iter().collect::<Result<()>>()?;
            let (s, record) = (Space::new(&mesh, 1, 1)?, State::default());
            let ones = Vector::from_slice(reader, &vec![1.0; s.num_dofs()])?;
            let operator = Recording { s, record: record.clone() }.on(&mesh.cells(), reader)?;
            Restart::open(&path, &Ranks::default())?.restore_state("s", &mesh, &mesh.cells(), &record)?;
            operator.commit(&ones)?;
            assert_close("the state", &record.vector()?, &recorded(&mesh, &mesh.cells(), &Device::cpu(), 3)?.vector()?);
        }
    }
    Ok(())
}

#[test]
fn a_failure_of_one_ranks_device_stops_all_and_changes_nothing() {
    let (_folder, path) = temporary("u.npz");
    let work = |ranks: Ranks, call: Call, after: usize| -> Result<bool> {
        let (card, mesh) = (StandIn::new(), Mesh::unit_box_on(&ranks, Topology::Quad, &[2, 2])?);
        let (device, space, cells) = (card.device(), Space::new(&mesh, 1, 1)?, mesh.cells());
        let at_points = |x: f64| space.at_points(&cells, &device, |_| [x, x, 0.0]).map(State::<Record>::from);
        let (u, saved, state) = (wave(&space, &device)?, at_points(1.0)?, at_points(0.0)?);
        let cycle = || {
            Checkpoint::new(0.0, 0)
                .vector("u", &[&space], &u)
                .state("s", &mesh, &cells, &saved)
                .write(&path, &ranks)?;
            let restart = Restart::open(&path, &ranks)?;
            let found = restart.vector("u", &[&space], &device)?;
            restart.restore_state("s", &mesh, &cells, &state).map(|()| found)
        };
        if ranks.rank() == 1 {
            card.fail(call, after);
        }
        let has_failed = cycle().is_err();
        if has_failed {
            assert!(state.values()?.iter().all(|record| *record == Record::default()));
            assert_close("u", &cycle()?, &u);
            assert_eq!(state.values()?, saved.values()?);
        }
        drop((u, saved, state, space, cells, mesh, device));
        assert_eq!(card.close(), 0);
        Ok(has_failed)
    };
    for call in [Call::Allocation, Call::Launch, Call::Download] {
        let fails = |&after: &usize| {
            let failed = on_ranks(2, |ranks| work(ranks, call, after).unwrap());
            assert_eq!(failed[0], failed[1]);
            failed[0]
        };
        assert!((0..).take_while(fails).count() >= 2, "{call:?}");
    }
}
