//! Random statements and bodies. Every loop ends after a few rounds.

use crate::Type::{self, Array, Bool, Int, Real, Size, Vector};
use crate::{Generator, Variable};

/// Few, so that they shadow each other, and mostly awkward in C++.
const NAMES: [&str; 10] = ["a", "b", "new", "double", "λ", "lambda", "tmp", "fault", "r#if", "threadIdx"];

const SMOOTH_FUNCTIONS: [&str; 9] = ["sin", "cos", "atan", "tanh", "exp_m1", "ln_1p", "cbrt", "exp", "ln"];

impl Generator {
    pub fn body(&mut self) -> String {
        let parameters = [("x", Real), ("y", Real), ("i", Int), ("j", Int), ("n", Size), ("p", Bool)];
        self.variables =
            Vec::from(parameters.map(|(name, ty)| Variable { name, ty, is_mutable: true, is_typed: true }));
        let statements: String = (0..self.random.usize(3..6)).map(|_| format!("    {}\n", self.statement(2))).collect();
        let exact = [Real, Int, Size, Bool].map(|ty| self.value(ty, 2).text).join(", ");
        let (function, argument) = (self.pick(&SMOOTH_FUNCTIONS), self.value(Real, 1).text);
        // The parameters show what the statements did, even where the other results miss it.
        format!("{statements}    ({exact}, f64::{function}({argument}), state(x, y, i, j, n, p))\n")
    }

    pub fn statement(&mut self, depth: usize) -> String {
        match (self.random.usize(..15), depth.checked_sub(1)) {
            (0..=2, _) => self.declaration(depth),
            (3, _) => self.destructuring(depth),
            (4 | 5, Some(depth)) => {
                let (condition, yes) = (self.value(Bool, depth + 1).unbraced(), self.block(depth));
                match self.random.bool() {
                    true => format!("if {condition} {{ {yes} }}"),
                    false => format!("if {condition} {{ {yes} }} else {{ {} }}", self.block(depth)),
                }
            }
            (6..=8, Some(depth)) => self.repetition(depth),
            (9, Some(_)) if !self.is_in_closure && self.random.usize(..3) == 0 => {
                format!("if {} {{ return (x, i, n, p, y, state(x, y, j, i, n, p)); }}", self.value(Bool, 1).unbraced())
            }
            (4..=8, None) if self.loops > 0 => self.jump(),
            _ => self.assignment(depth),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        self.scoped(|this| [this.statement(depth), this.assignment(depth)].join(" "))
    }

    fn declare(&mut self, name: &'static str, ty: Type, is_typed: bool) -> String {
        let is_mutable = self.random.bool();
        self.variables.push(Variable { name, ty, is_mutable, is_typed });
        format!("{}{name}", if is_mutable { "mut " } else { "" })
    }

    fn declaration(&mut self, depth: usize) -> String {
        let (ty, name) = (self.any_type(), self.pick(&NAMES));
        let value = self.value(ty, depth);
        match self.random.usize(..3) {
            0 => format!("let {}: {} = {};", self.declare(name, ty, true), ty.name(), value.text),
            _ => format!("let {} = {};", self.declare(name, ty, value.is_typed), value.text),
        }
    }

    fn destructuring(&mut self, depth: usize) -> String {
        let start = self.random.usize(1..NAMES.len());
        let (first, second) = (NAMES[start - 1], NAMES[start]);
        if self.random.bool() {
            let array = self.value(Array, depth).text;
            return format!(
                "let [{}, _, {}] = {array};",
                self.declare(first, Int, true),
                self.declare(second, Int, true)
            );
        }
        let types = [self.any_type(), self.any_type()];
        let [a, b] = types.map(|ty| self.value(ty, depth));
        let names = [self.declare(first, types[0], a.is_typed), self.declare(second, types[1], b.is_typed)];
        format!("let ({}) = ({}, {});", names.join(", "), a.text, b.text)
    }

    fn assignment(&mut self, depth: usize) -> String {
        let Variable { name, ty, .. } = self.visible(|v| v.is_mutable).expect("the parameters are mutable");
        let signs: &[&str] = match ty {
            Real => &["=", "+=", "-=", "/="],
            Int | Size => &["=", "+=", "-=", "*=", "^=", "<<="],
            Bool => &["=", "^=", "|="],
            Vector => {
                return self.pure(|this| format!("{name}[{}] -= {};", this.index(1), this.value(Real, depth).text));
            }
            Array if self.random.bool() => {
                let by = self.value(Int, depth).text;
                return format!(
                    "{{ let by: i32 = {by}; for (at, item) in {name}.iter_mut().enumerate() {{ *item ^= by << at; }} }}"
                );
            }
            Array => {
                return format!("{name}[{}] = {};", self.index(depth), self.value(Int, depth).text);
            }
        };
        format!("{name} {} {};", self.pick(signs), self.value(ty, depth + 1).text)
    }

    fn jump(&mut self) -> String {
        let (word, target) = (self.pick(&["break", "continue"]), self.random.usize(..self.loops));
        let label = if target + 1 == self.loops { String::new() } else { format!(" 'loop{target}") };
        format!("if {} {{ {word}{label}; }}", self.value(Bool, 1).unbraced())
    }

    fn repetition(&mut self, depth: usize) -> String {
        let (label, rounds) = (format!("'loop{}", self.loops), format!("rounds{}", self.loops));
        let (ty, name) = (self.pick(&[Int, Size]), self.pick(&NAMES));
        let kind = self.random.usize(..6);
        let [start, end] = [0, 1].map(|depth| format!("({}) % 4", self.value(ty, depth).text));
        let condition = self.pure(|this| this.value(Bool, 1)).text;
        self.scoped(|this| {
            if kind < 4 {
                this.variables.push(Variable { name, ty, is_mutable: false, is_typed: false });
            }
            this.loops += 1;
            let body = this.block(depth);
            this.loops -= 1;
            match kind {
                0 => format!("{label}: for {name} in {start}..{end} {{ {body} }}"),
                1 => format!("{label}: for {name} in 0..3 {{ {body} }}"),
                2 => format!("{label}: for {name} in ({start}..={end}).rev() {{ {body} }}"),
                3 => format!("{label}: for {name} in ({start}..6).step_by(2).rev() {{ {body} }}"),
                4 => format!(
                    "let mut {rounds} = 0; {label}: while {rounds} < 3 && ({condition}) {{ {rounds} += 1; {body} }}"
                ),
                _ => format!(
                    "let mut {rounds} = 0; {label}: loop {{ {rounds} += 1; if {rounds} > 2 {{ break; }} {body} }}"
                ),
            }
        })
    }
}
