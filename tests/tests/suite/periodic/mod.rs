//! Periodic meshes: boxes, files, parts on several ranks, and vectors that turn.

mod boxes;
mod families;
mod files;
mod ranks;
mod rotations;

use std::f64::consts::TAU;

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

/// The message of what must fail.
#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

/// It has the period 1 in every direction, and no symmetry that would hide a facet that is joined the wrong way round.
fn wave([x, y, z]: [f64; 3]) -> [f64; 1] {
    [(TAU * x + 0.3).sin() * (TAU * y + 1.1).cos() + (TAU * (z + y) + 0.7).sin() + (TAU * (x - z)).cos()]
}

/// The interpolant of a function that is the same on the joined sides must be that of the unjoined mesh.
#[track_caller]
fn assert_same_interpolant(unjoined: &Mesh, joined: &Mesh, degree: usize, function: fn([f64; 3]) -> [f64; 1]) {
    let [expected, found] = [unjoined, joined].map(|mesh| {
        let space = Space::new(mesh, degree, 1).unwrap();
        space.l2_error(&space.interpolate(function).unwrap(), function).unwrap()
    });
    assert!((found - expected).abs() < 1e-9, "{found}, not {expected}, at degree {degree} on {joined:?}");
}

/// Bends a unit box into a sector of `angle` of a ring, with y around it.
fn sector(angle: f64) -> impl Fn([f64; 3]) -> [f64; 3] {
    move |[x, y, z]| [(1.0 + x) * (angle * y).cos(), (1.0 + x) * (angle * y).sin(), z]
}
