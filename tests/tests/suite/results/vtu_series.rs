//! Time series, and what is left of them when a run is killed.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ceed_dsl::prelude::*;
use ceed_dsl::{Picture, Result, TimeSeries};
use ceed_dsl_tests::on_ranks;

use super::{arrays, attributes, scattered};
use crate::meshes::assert_refusals;
use crate::meshes::vtu::{assert_found, samples_of};

const CELLS: usize = 6;

fn mesh_on(ranks: &Ranks) -> Mesh {
    scattered(&Mesh::unit_box(Topology::Quad, &[CELLS, 1]).unwrap(), ranks)
}

/// A picture that has `mark` in every cell.
fn write(series: &mut TimeSeries, mesh: &Mesh, time: f64, mark: f64) -> Result<()> {
    series.write(time, &Picture::new(mesh).cell_values("mark", &vec![mark; mesh.num_cells()]))
}

/// Each entry's time and mark, if all its files are whole and of one picture.
fn listed(path: &Path) -> Vec<(f64, f64)> {
    let entry = |(time, file): (String, String)| {
        let marks = &arrays(&path.with_file_name(file))["mark"];
        assert_eq!(marks, &[marks[0]; CELLS], "at {time}");
        (time.parse().unwrap(), marks[0])
    };
    attributes(path, "timestep").into_iter().zip(attributes(path, "file")).map(entry).collect()
}

#[test]
fn a_series_goes_on_from_a_time_on_other_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a<b & c.1.pvd");
    let times = [-1e-300, 0.1 + 0.2, 1.0 / 3.0, 7e22];
    on_ranks(3, |ranks| {
        let mut series = TimeSeries::resume(&path, &ranks, 0.0).unwrap();
        times.iter().for_each(|&time| write(&mut series, &mesh_on(&ranks), time, 1.0).unwrap());
    });
    assert_eq!(listed(&path), times.map(|time| (time, 1.0)));

    // As an editor on Windows saves it.
    fs::write(&path, format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n"))).unwrap();
    let mut series = TimeSeries::resume(&path, &Ranks::default(), times[2]).unwrap();
    assert_eq!((series.times(), listed(&path).len()), (times[..3].to_vec(), 3));
    for (time, mark) in [(times[2], 2.0), (0.5, 3.0), (0.75, 4.0)] {
        write(&mut series, &mesh_on(&Ranks::default()), time, mark).unwrap();
    }
    on_ranks(2, |ranks| {
        let mut series = TimeSeries::resume(&path, &ranks, 0.6).unwrap();
        write(&mut series, &mesh_on(&ranks), 0.7, 5.0).unwrap();
        assert_eq!(series.times()[3..], [0.5, 0.7]);
    });
    assert_eq!(listed(&path), [(times[0], 1.0), (times[1], 1.0), (times[2], 2.0), (0.5, 3.0), (0.7, 5.0)]);

    TimeSeries::create(&path, &Ranks::default()).unwrap();
    assert_eq!(listed(&path), []);
    assert_eq!(TimeSeries::resume(&path, &Ranks::default(), 1.0).unwrap().times(), [0.0; 0]);
}

#[test]
fn a_killed_run_leaves_a_valid_series() {
    const IN_CHILD: &str = "CEED_DSL_TEST_SERIES";
    if let Ok(job) = std::env::var(IN_CHILD) {
        let (num_ranks, path) = job.split_once(' ').unwrap();
        on_ranks(num_ranks.parse().unwrap(), |ranks| {
            // It goes back each time, so that it writes over files that the list has just named.
            let (mesh, start) = (mesh_on(&ranks), Instant::now());
            let mut series = TimeSeries::resume(path, &ranks, 1.0).unwrap();
            while ranks.max([start.elapsed().as_secs_f64()]).unwrap()[0] < 600.0 {
                let time = series.times().len() as f64;
                (0..2).for_each(|_| write(&mut series, &mesh, time, time).unwrap());
            }
        });
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.pvd");
    for round in 0..12 {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", std::thread::current().name().unwrap()]).stdout(Stdio::null());
        let before = fs::read(&path).ok();
        let mut child = child.env(IN_CHILD, format!("{} {}", 1 + round % 3, path.display())).spawn().unwrap();
        let is_under_way = |text: Vec<u8>| String::from_utf8_lossy(&text).contains("\"2.0\"") && before != Some(text);
        while !fs::read(&path).is_ok_and(is_under_way) {
            assert!(child.try_wait().unwrap().is_none(), "the run has ended");
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(700 * round));
        child.kill().and_then(|()| child.wait()).unwrap();
        let entries = listed(&path);
        assert!(entries.len() > 2 && (0..).zip(entries).all(|(n, entry)| entry == (f64::from(n), f64::from(n))));
    }
}

#[test]
fn a_refusal_leaves_the_series_as_it_was_on_every_rank() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.pvd");
    fs::create_dir(folder.path().join("run_000001_1.vtu")).unwrap();
    on_ranks(2, |ranks| {
        let (mesh, mut series) = (mesh_on(&ranks), TimeSeries::create(&path, &ranks).unwrap());
        write(&mut series, &mesh, 1.0, 1.0).unwrap();
        assert_refusals([
            (write(&mut series, &mesh, 0.5, 2.0).err(), "cannot go back to 0.5"),
            (write(&mut series, &mesh, f64::NAN, 2.0).err(), "at the time NaN"),
            (write(&mut series, &mesh_on(&Ranks::default()), 2.0, 2.0).err(), "is on 2 rank(s)"),
            (write(&mut series, &mesh, 1.0, 2.0).err(), "cannot write"),
            (series.write(1.0, &Picture::new(&mesh).cell_groups("")).err(), "is blank"),
            (TimeSeries::resume(&path, &ranks, f64::NAN).err(), "at NaN"),
            (TimeSeries::create(path.with_extension("msh"), &ranks).err(), "ends in .pvd"),
            (TimeSeries::create(path.with_file_name("a\n.pvd"), &ranks).err(), "XML cannot hold"),
            (TimeSeries::create(path.with_file_name("absent/a.pvd"), &ranks).err(), "cannot write"),
        ]);
        assert_eq!(series.times(), [1.0]);
    });
    assert_eq!(listed(&path), [(1.0, 1.0)]);

    let good = fs::read_to_string(&path).unwrap();
    let damaged = [
        (good[..good.find("</Collection").unwrap()].to_owned(), "cut off"),
        (String::new(), "no VTK collection"),
        (good.replace("\"1.0\" part", "\"soon\" part"), "\"soon\" is no time"),
        (good.replace(" file=", " name="), "no `file`"),
        (good.replace("</Collection", "<DataSet timestep='1' file='b.vtu'/></Collection"), "do not rise"),
    ];
    for (text, cause) in damaged {
        fs::write(&path, &text).unwrap();
        on_ranks(2, |ranks| assert_refusals([(TimeSeries::resume(&path, &ranks, 0.0).err(), cause)]));
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    fs::File::create(&path).unwrap().set_len(1 << 32).unwrap();
    assert_refusals([(TimeSeries::resume(&path, &Ranks::default(), 0.0).err(), "more than")]);
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk, meshio and numpy packages"]
fn vtk_and_meshio_read_a_series_from_changing_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("\"a\" & <b>.pvd");
    for (num_ranks, time) in [(3, 0.25), (1, 0.5)] {
        on_ranks(num_ranks, |ranks| {
            write(&mut TimeSeries::resume(&path, &ranks, 1.0).unwrap(), &mesh_on(&ranks), time, 8.0 * time).unwrap();
        });
    }
    let samples = samples_of(&path);
    assert_eq!(samples.len(), 2 * 4 * CELLS);
    samples.iter().for_each(|sample| assert_found(sample, "mark", &[8.0 * sample["time"].as_f64().unwrap()], &path));
}
