//! What a stepper keeps in a checkpoint. These names are part of the stored format.

use super::control::refuse;
use super::stepper::{Method, TimeStepper};
use crate::operator::check_vector;
use crate::{Checkpoint, Restart, Result, Space};

const NEXT_SIZE: &str = "stepper.next_size";
const LAST_ERROR: &str = "stepper.last_error";
/// Each of BDF2's earlier solutions, and the step that led on from it.
const EARLIER: [[&str; 2]; 2] = [["stepper.u1", "stepper.size1"], ["stepper.u2", "stepper.size2"]];

impl TimeStepper<'_> {
    /// A checkpoint with the time, the number of steps, and what the stepper remembers of them. Add the solution and any
    /// states to it. It needs the feature `checkpoint`.
    ///
    /// `spaces` are those of the solution, as for [`Checkpoint::vector`].
    pub fn checkpoint(&self, spaces: &[&Space]) -> Checkpoint {
        let mut checkpoint = Checkpoint::new(self.time, self.steps);
        for (name, number) in [(NEXT_SIZE, self.control.next_size), (LAST_ERROR, self.control.last_error)] {
            checkpoint = number.into_iter().fold(checkpoint, |checkpoint, number| checkpoint.number(name, number));
        }
        if let Method::Implicit(method) = &self.method {
            for ([of_vector, of_size], (vector, size)) in EARLIER.into_iter().zip(&method.earlier) {
                checkpoint = checkpoint.vector(of_vector, spaces, vector).number(of_size, *size);
            }
        }
        checkpoint
    }

    /// Goes on from where a [`checkpoint`](Self::checkpoint) was made. Call it after the settings, which may differ from
    /// the earlier ones, as may the scheme. Collective. It needs the feature `checkpoint`.
    pub fn restore(&mut self, restart: &Restart, spaces: &[&Space]) -> Result<()> {
        let positive = |name| match restart.number(name)? {
            number if number > 0.0 && number.is_finite() => Ok(number),
            number => refuse(format!("the checkpoint's {name:?} must be positive and finite, and is {number}")),
        };
        let optional = |name| restart.contains(name).then(|| positive(name)).transpose();
        let (next_size, last_error) = (optional(NEXT_SIZE)?, optional(LAST_ERROR)?);
        if let Method::Implicit(method) = &mut self.method
            && method.is_bdf2
        {
            let (device, len, mut earlier) = (self.result.device(), self.result.len(), Vec::new());
            for [of_vector, of_size] in EARLIER.into_iter().take_while(|[name, _]| restart.contains(name)) {
                let vector = restart.vector(of_vector, spaces, device)?;
                let fits = check_vector(|| "a vector on these spaces".into(), &vector, device, len);
                self.problem.halo.ranks().agree(fits.map_err(crate::Error::from))?;
                earlier.push((vector, positive(of_size)?));
            }
            method.earlier = earlier;
        }
        (self.time, self.steps, self.is_starting) = (restart.time(), restart.steps(), restart.steps() == 0);
        (self.control.next_size, self.control.last_error) = (next_size, last_error);
        Ok(())
    }
}
