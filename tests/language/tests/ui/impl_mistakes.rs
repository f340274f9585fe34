use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
struct Direction {
    x: f64,
}

#[qfunction]
impl Direction {
    fn normalize(&mut self) {
        self.x = self.x.signum();
    }

    fn len(&self) -> f64 {
        self.x
    }

    fn halved(self) -> f64 {
        if self.x < 1.0 { self.x } else { self.halved() }
    }

    fn misspelt(self) -> f64 {
        self.y.sqrt() * 2.0
    }
}

#[qfunction]
impl PartialEq for Direction {
    fn eq(&self, other: &Self) -> bool {
        self.x == other.x
    }
}

fn main() {}
