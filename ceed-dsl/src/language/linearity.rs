//! Follows the input through a function and its helpers, over all paths at once.

use std::collections::HashMap;

use ceed_dsl_codegen::flow::{Step, Term};

use super::dependence::{Key, Tracked};
use crate::qfunction::Dependence::{self, Independent, NotLinear, Zero};

/// What the analysis needs of one instance of a function.
pub struct Flow {
    pub steps: &'static [Step],
    /// The instance that each call goes to, or none for an operation of the language's own.
    pub callees: Vec<Option<usize>>,
    /// Whether each constant is a variant with no fields.
    pub bare_variants: Vec<bool>,
}

/// Gives the result of `flows[function]`, and what its parameters end as.
pub fn follow(flows: &[Flow], function: usize, parameters: Vec<Tracked>) -> (Tracked, Vec<Tracked>) {
    let count = parameters.len();
    let start = State::of(parameters);
    let mut run = Run { flows, flow: &flows[function], jumps: HashMap::new() };
    run.block(run.flow.steps, Some(start));
    let end = run.jumps.remove(&Jump::Return).unwrap_or_default();
    (end.get(RESULT), (0..count).map(|local| end.get(local)).collect())
}

/// The local that `return` assigns.
const RESULT: usize = usize::MAX;

#[derive(Clone, Default, PartialEq)]
struct State {
    locals: HashMap<usize, Tracked>,
    /// Whether the input decides if this point is reached.
    is_steered: bool,
}

impl State {
    fn of(parameters: Vec<Tracked>) -> Self {
        Self { locals: parameters.into_iter().enumerate().collect(), is_steered: false }
    }

    fn get(&self, local: usize) -> Tracked {
        self.locals.get(&local).cloned().unwrap_or(Tracked::Whole(Zero))
    }
}

/// The state where two paths meet. None is that of a point that is never reached.
fn meet(a: Option<State>, b: Option<State>) -> Option<State> {
    let (mut a, b) = match (a, b) {
        (Some(a), Some(b)) => (a, b),
        (a, b) => return a.or(b),
    };
    for (local, value) in b.locals {
        a.locals.insert(local, a.get(local).join(value));
    }
    a.is_steered |= b.is_steered;
    Some(a)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Jump {
    Break(usize),
    Continue(usize),
    Return,
}

/// Whether the step can jump to somewhere outside itself and the constructs labelled `inside`.
fn escapes(step: &Step, inside: &[usize]) -> bool {
    match step {
        Step::Assign(..) | Step::Evaluate(_) => false,
        Step::If(_, yes, no) => yes.iter().chain(*no).any(|step| escapes(step, inside)),
        Step::Loop(label, body) | Step::Block(label, body) => {
            let inside = [inside, &[*label]].concat();
            body.iter().any(|step| escapes(step, &inside))
        }
        Step::Break(label) | Step::Continue(label) => !inside.contains(label),
        Step::Return(_) => true,
    }
}

fn not_linear(reason: &str) -> Tracked {
    Tracked::Whole(NotLinear(reason.to_owned()))
}

const BRANCH: &str = "it branches on the input";
const INDEX: &str = "it indexes by the input";

struct Run<'a> {
    flows: &'a [Flow],
    flow: &'a Flow,
    /// The states that are on their way to each target.
    jumps: HashMap<Jump, State>,
}

impl Run<'_> {
    fn block(&mut self, steps: &[Step], state: Option<State>) -> Option<State> {
        steps.iter().try_fold(state?, |state, step| {
            let was_steered = state.is_steered;
            let mut state = self.step(step, state)?;
            // Where all paths from a branch have met again, the branch no longer matters.
            if !escapes(step, &[]) {
                state.is_steered = was_steered;
            }
            Some(state)
        })
    }

    fn step(&mut self, step: &Step, mut state: State) -> Option<State> {
        match step {
            Step::Assign(place, value) => {
                let value = self.term(value, &mut state);
                self.assign(place, value, &mut state);
                Some(state)
            }
            Step::Evaluate(call) => {
                self.term(call, &mut state);
                Some(state)
            }
            Step::If(condition, yes, no) => {
                state.is_steered |= self.overall(condition, &mut state).varies();
                meet(self.block(yes, Some(state.clone())), self.block(no, Some(state)))
            }
            Step::Loop(label, body) => {
                let mut top = Some(state);
                loop {
                    let bottom = meet(self.block(body, top.clone()), self.jumps.remove(&Jump::Continue(*label)));
                    let next = meet(top.clone(), bottom);
                    if next == top {
                        return self.jumps.remove(&Jump::Break(*label));
                    }
                    top = next;
                }
            }
            Step::Block(label, body) => meet(self.block(body, Some(state)), self.jumps.remove(&Jump::Break(*label))),
            Step::Break(label) => self.jump(Jump::Break(*label), state),
            Step::Continue(label) => self.jump(Jump::Continue(*label), state),
            Step::Return(value) => {
                let value = self.term(value, &mut state);
                self.assign(&Term::Local(RESULT), value, &mut state);
                self.jump(Jump::Return, state)
            }
        }
    }

    fn jump(&mut self, target: Jump, state: State) -> Option<State> {
        let all = meet(self.jumps.remove(&target), Some(state))?;
        self.jumps.insert(target, all);
        None
    }

    fn assign(&self, mut place: &Term, mut value: Tracked, state: &mut State) {
        let mut path: Vec<Key> = Vec::new();
        if state.is_steered {
            value = not_linear(BRANCH);
        }
        loop {
            place = match place {
                Term::Part(whole, key) => {
                    path.insert(0, Some(key));
                    whole
                }
                Term::Item([array, index]) => {
                    path.insert(0, None);
                    if self.overall(index, state).varies() {
                        value = not_linear(INDEX);
                    }
                    array
                }
                Term::Local(local) => {
                    state.locals.insert(*local, state.get(*local).with(&path, &value));
                    return;
                }
                _ => return,
            };
        }
    }

    fn overall(&self, term: &Term, state: &mut State) -> Dependence {
        self.term(term, state).overall()
    }

    fn term(&self, term: &Term, state: &mut State) -> Tracked {
        match term {
            Term::Zero => Tracked::Whole(Zero),
            Term::Constant(constant) if self.flow.bare_variants[*constant] => Tracked::Whole(Zero),
            Term::Fixed | Term::Constant(_) => Tracked::Whole(Independent),
            Term::Local(local) => state.get(*local),
            Term::Parts(parts) => {
                let parts = parts.iter().enumerate().map(|(i, part)| (i.to_string(), self.term(part, state)));
                Tracked::split(parts, Tracked::Whole(Zero))
            }
            Term::Repeat(item) => Tracked::split([], self.term(item, state)),
            Term::Part(whole, key) => self.term(whole, state).get(Some(key)),
            Term::Item([_, index]) if self.overall(index, state).varies() => not_linear(INDEX),
            Term::Item([array, _]) => self.term(array, state).get(None),
            Term::Apply(algebra, name, operands) => {
                let operands = operands.iter().map(|operand| self.overall(operand, state));
                Tracked::Whole(Dependence::of(*algebra, name, operands.collect()))
            }
            Term::Select([condition, ..]) if self.overall(condition, state).varies() => not_linear(BRANCH),
            Term::Select([_, yes, no]) => self.term(yes, state).join(self.term(no, state)),
            Term::Borrow(place) => self.term(place, state),
            Term::Call(call, arguments) | Term::Overloaded(call, _, arguments) => {
                let values: Vec<_> = arguments.iter().map(|argument| self.term(argument, state)).collect();
                let (result, ends) = match (self.flow.callees[*call], term) {
                    (Some(callee), _) => follow(self.flows, callee, values),
                    (None, Term::Overloaded(_, native, _)) => return self.term(native, &mut State::of(values)),
                    (None, _) => return not_linear("it calls a function that is not described"),
                };
                for (argument, end) in arguments.iter().zip(ends) {
                    if let Term::Borrow(place) = argument {
                        self.assign(place, end, state);
                    }
                }
                result
            }
        }
    }
}
