//! Writes the random functions of the differential test, and those of `calculus/random.rs`.
//!
//! `CEED_DSL_SEED` at build time picks other ones.

mod abstraction;
mod expression;
mod smooth;
mod statement;

use std::env;
use std::fmt::Write;
use std::path::PathBuf;

const BATCHES: usize = 7;
const BODIES_IN_BATCH: usize = 40;
const SMOOTH_STATEMENTS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Real,
    Int,
    Size,
    Bool,
    Vector,
    /// `[i32; 3]`
    Array,
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Real => "f64",
            Self::Int => "i32",
            Self::Size => "usize",
            Self::Bool => "bool",
            Self::Vector => "SVector<3>",
            Self::Array => "[i32; 3]",
        }
    }
}

#[derive(Clone, Copy)]
struct Variable {
    name: &'static str,
    ty: Type,
    is_mutable: bool,
    /// Whether rustc knows its type already, as a method call needs.
    is_typed: bool,
}

struct Generator {
    random: fastrand::Rng,
    /// The innermost last. A later one shadows an earlier of its name.
    variables: Vec<Variable>,
    /// The number of loops around this point, which also gives their labels.
    loops: usize,
    /// Whether expressions must have no effects.
    is_pure: bool,
    /// Whether `return` would leave a closure.
    is_in_closure: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn visible(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let is_shadowed = |i: usize| self.variables[i + 1..].iter().any(|later| later.name == self.variables[i].name);
        let found: Vec<_> =
            (0..self.variables.len()).filter(|&i| !is_shadowed(i)).map(|i| self.variables[i]).filter(wanted).collect();
        self.random.choice(found)
    }

    fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let result = generate(self);
        self.variables.truncate(outer);
        result
    }

    fn pure<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let was_pure = std::mem::replace(&mut self.is_pure, true);
        let result = generate(self);
        self.is_pure = was_pure;
        result
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=CEED_DSL_SEED");
    let seed = env::var("CEED_DSL_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let random = fastrand::Rng::with_seed(seed);
    let mut generator = Generator { random, variables: Vec::new(), loops: 0, is_pure: false, is_in_closure: false };
    let mut text = String::new();
    for batch in 0..BATCHES {
        writeln!(text, "batch! {{ batch_{batch};")?;
        for body in 0..BODIES_IN_BATCH {
            writeln!(text, "{body} => body_{body}(x, y, i, j, n, p) {{\n{}}}", generator.body())?;
        }
        writeln!(text, "}}")?;
    }
    let mut smooth = "bodies! {\n".to_owned();
    for (body, statements) in smooth::bodies(&mut generator.random, SMOOTH_STATEMENTS).iter().enumerate() {
        writeln!(smooth, "{body} => body_{body}(x, v, m, s, z) {{\n{statements}    (x, v, m, s, z)\n}}")?;
    }
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    std::fs::write(folder.join("smooth_bodies.rs"), smooth + "}")?;
    Ok(std::fs::write(folder.join("bodies.rs"), text)?)
}
