//! Random expressions, with no more parentheses than Rust needs.
//!
//! Reals are kept exactly reproducible, so that a comparison or a cast cannot magnify a difference
//! in rounding: a product that could fuse with a sum has a power of two as one factor.

use crate::Type::{self, Array, Bool, Int, Real, Size, Vector};
use crate::{Generator, Variable};

const BLOCK: u8 = 0;
const COMPARISON: u8 = 3;
const CAST: u8 = 10;
const PREFIX: u8 = 11;
const ATOM: u8 = 12;

pub struct Expression {
    pub text: String,
    precedence: u8,
    /// As for a variable.
    pub is_typed: bool,
}

fn expression(text: String, precedence: u8, is_typed: bool) -> Expression {
    Expression { text, precedence, is_typed }
}

pub fn atom(text: String) -> Expression {
    expression(text, ATOM, true)
}

impl Expression {
    fn at(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    /// The text, where a `{` would end the expression or start a statement.
    pub fn unbraced(&self) -> String {
        self.at(BLOCK + 1)
    }

    fn infix(self, sign: &str, right: Self) -> Self {
        let precedence = match sign {
            "||" => 1,
            "&&" => 2,
            "|" => 4,
            "^" => 5,
            "&" => 6,
            "<<" | ">>" => 7,
            "+" | "-" => 8,
            "*" | "/" | "%" => 9,
            _ => COMPARISON,
        };
        // After a type, `<` would open generics.
        let ends_in_type = sign.starts_with('<') && ["f64", "i32", "usize"].iter().any(|ty| self.text.ends_with(ty));
        let left = if ends_in_type {
            format!("({})", self.text)
        } else {
            self.at(precedence + u8::from(precedence == COMPARISON))
        };
        let text = format!("{left} {sign} {}", right.at(precedence + 1));
        expression(text, precedence, self.is_typed || precedence <= COMPARISON)
    }

    fn prefix(self, sign: &str) -> Self {
        expression(format!("{sign}{}", self.at(PREFIX)), PREFIX, self.is_typed)
    }

    fn method(self, ty: Type, name: &str, arguments: &[&str]) -> Self {
        atom(match self.is_typed {
            true => format!("{}.{name}({})", self.at(ATOM), arguments.join(", ")),
            false => format!("{}::{name}({})", ty.name(), [&[&*self.text], arguments].concat().join(", ")),
        })
    }
}

impl Generator {
    pub fn any_type(&mut self) -> Type {
        self.pick(&[Real, Real, Real, Int, Int, Int, Size, Size, Bool, Vector, Array])
    }

    pub fn value(&mut self, ty: Type, depth: usize) -> Expression {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        match (self.random.usize(..20), ty) {
            (0, _) => self.leaf(ty),
            (1, _) => {
                let (condition, yes, no) = (self.value(Bool, depth), self.value(ty, depth), self.value(ty, depth));
                let text = format!("if {} {{ {} }} else {{ {} }}", condition.unbraced(), yes.text, no.text);
                expression(text, BLOCK, yes.is_typed)
            }
            (2, _) => self.choice(ty, depth),
            (3 | 4, _) if !self.is_pure => self.scoped(|this| {
                let (statement, tail) = (this.statement(depth), this.value(ty, depth));
                expression(format!("{{ {statement} {} }}", tail.unbraced()), BLOCK, tail.is_typed)
            }),
            (5, _) => self.abstraction(ty, depth),
            (_, Real) => self.real(depth),
            (_, Int | Size) => self.integer(ty, depth),
            (_, Bool) => self.truth(depth),
            (_, Vector | Array) => self.aggregate(ty, depth),
        }
    }

    fn leaf(&mut self, ty: Type) -> Expression {
        if let Some(variable) = self.visible(|v| v.ty == ty).filter(|_| self.random.usize(..4) > 0) {
            return expression(variable.name.to_owned(), ATOM, variable.is_typed);
        }
        let text = self.pick::<&str>(match ty {
            Real => &[
                "0.0",
                "0.1",
                "1.5",
                "-2.5",
                "7.0",
                "1e10",
                "3f64",
                "f64::NAN",
                "f64::INFINITY",
                "std::f64::consts::PI",
            ],
            Int => &["0", "1", "3", "-7", "46_341", "0x7fff_ffff", "-2147483647", "i32::MIN", "5i32"],
            Size => &["0", "1", "2", "9", "100_000", "2_000_000_000", "5_000_000_000usize", "usize::MAX"],
            Bool => &["true", "false"],
            Vector => &["SVector::<3>::zeros()", "SVector::new([0.5, -3.0, 8.0])"],
            Array => &["[4i32, -1, 0]", "[7i32; 3]"],
        });
        let precedence = if text.starts_with('-') { PREFIX } else { ATOM };
        expression(text.to_owned(), precedence, ty == Bool || text.contains(ty.name()) || matches!(ty, Vector | Array))
    }

    fn choice(&mut self, ty: Type, depth: usize) -> Expression {
        let subject = self.value(Int, depth).infix("%", atom("5".to_owned()));
        let first = self.value(ty, depth);
        let guarded = self.scoped(|this| {
            this.variables.push(Variable { name: "k", ty: Int, is_mutable: false, is_typed: false });
            let guard = this.pure(|this| this.value(Bool, depth.min(1)));
            format!("k if {} => {}", guard.unbraced(), this.value(ty, 0).text)
        });
        let (pattern, last) = (self.pick(&["0", "1 | -2", "-3..=0", "2..", "TWO"]), self.value(ty, 0));
        let text =
            format!("match {} {{ {pattern} => {}, {guarded}, _ => {} }}", subject.text, first.unbraced(), last.text);
        expression(text, BLOCK, first.is_typed)
    }

    fn cast(&mut self, from: Type, to: Type, depth: usize) -> Expression {
        let mut value = self.value(from, depth);
        // A bare negative literal would be typed as the `usize` that it is cast to.
        if from == Int && to == Size && !value.is_typed {
            value = value.infix("+", atom("0".to_owned()));
        }
        expression(format!("{} as {}", value.at(CAST), to.name()), CAST, true)
    }

    /// An index into three items.
    pub fn index(&mut self, depth: usize) -> String {
        self.value(Size, depth).infix("%", atom("3".to_owned())).text
    }

    pub fn power_of_two(&mut self) -> Expression {
        expression(self.pick(&["0.25", "2.0", "4.0"]).to_owned(), ATOM, false)
    }

    fn real(&mut self, depth: usize) -> Expression {
        match self.random.usize(..12) {
            0..=3 => {
                let sign = self.pick(&["+", "-", "-", "/", "%"]);
                self.value(Real, depth).infix(sign, self.value(Real, depth))
            }
            4 => self.value(Real, depth).infix("*", self.power_of_two()),
            5 => self.value(Real, depth).prefix("-"),
            6 => {
                let name = self.pick(&["abs", "signum", "floor", "ceil", "round", "trunc", "fract", "sqrt", "recip"]);
                self.value(Real, depth).method(Real, name, &[])
            }
            7 => {
                // Either zero may be the smaller of 0 and -0, and adding 0 hides which.
                let (name, other) = (self.pick(&["min", "max"]), self.value(Real, depth));
                self.value(Real, depth).method(Real, name, &[&other.text]).infix("+", atom("0.0".to_owned()))
            }
            8 => {
                let product = self.value(Real, depth).infix("*", self.value(Real, depth));
                product.method(Real, "clamp", &["-1e6", "1e6"])
            }
            9 => self.pure(|this| atom(format!("{}[{}]", this.value(Vector, depth).at(ATOM), this.index(depth)))),
            _ => {
                let from = self.pick(&[Int, Size]);
                self.cast(from, Real, depth)
            }
        }
    }

    fn integer(&mut self, ty: Type, depth: usize) -> Expression {
        match self.random.usize(..14) {
            0..=4 => {
                let sign = self.pick(&["+", "-", "-", "*", "*", "&", "|", "^", "<<", ">>"]);
                self.value(ty, depth).infix(sign, self.value(ty, depth))
            }
            5 | 6 => {
                let divisor = self.value(ty, depth).infix("&", atom("14".to_owned())).infix("+", atom("2".to_owned()));
                let divisor = if ty == Int && self.random.bool() { divisor.prefix("-") } else { divisor };
                let sign = self.pick(&["/", "%"]);
                self.value(ty, depth).infix(sign, divisor)
            }
            7 => {
                let sign = if ty == Int { self.pick(&["-", "!"]) } else { "!" };
                self.value(ty, depth).prefix(sign)
            }
            8 => {
                let (name, other) = (self.pick(&["min", "max", "wrapping_mul"]), self.value(ty, depth));
                self.value(ty, depth).method(ty, name, &[&other.text])
            }
            9 if ty == Int => match self.visible(|v| v.ty == Int && v.is_mutable).filter(|_| !self.is_pure) {
                Some(target) => atom(format!("bump({}, &mut {})", self.value(Int, depth).text, target.name)),
                None => self.value(Int, depth).method(Int, "abs", &[]),
            },
            10 if ty == Int => atom(format!("{}[{}]", self.value(Array, depth).at(ATOM), self.index(depth))),
            _ => {
                let from = self.pick(&[Real, Real, Int, Size, Bool]);
                self.cast(from, ty, depth)
            }
        }
    }

    fn truth(&mut self, depth: usize) -> Expression {
        match self.random.usize(..10) {
            0..=3 => {
                let sign = self.pick(&["&&", "&&", "||", "||", "&", "|", "^", "=="]);
                self.value(Bool, depth).infix(sign, self.value(Bool, depth))
            }
            4 => self.value(Bool, depth).prefix("!"),
            5 => {
                let name = self.pick(&["is_nan", "is_finite"]);
                self.value(Real, depth).method(Real, name, &[])
            }
            _ => {
                let (ty, sign) = (self.pick(&[Real, Int, Size]), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
                self.value(ty, depth).infix(sign, self.value(ty, depth))
            }
        }
    }

    fn aggregate(&mut self, ty: Type, depth: usize) -> Expression {
        let (item, builder) = match ty {
            Vector => (Real, "SVector::<3>::from_fn"),
            _ => (Int, "std::array::from_fn::<i32, 3, _>"),
        };
        match self.random.usize(..4) {
            0 => self.scoped(|this| {
                this.variables.push(Variable { name: "k", ty: Size, is_mutable: false, is_typed: true });
                atom(format!("{builder}(|k| {})", this.pure(|this| this.value(item, depth)).text))
            }),
            1 if ty == Vector => self.value(ty, depth).infix("*", self.power_of_two()),
            // These only move, subtract and halve entries, and so are exact.
            3 if ty == Vector && self.random.bool() => {
                let matrix = format!(
                    "SMatrix::<3, 3>::from([{}])",
                    [depth, 0, 0].map(|depth| self.value(ty, depth).text).join(", ")
                );
                let (part, column) = (self.pick(&["", ".skew()", ".transpose()"]), self.index(0));
                atom(format!("{matrix}{part}.column({column})"))
            }
            2 if ty == Vector => self.value(ty, depth).infix("-", self.value(ty, depth)),
            _ => {
                let items = [depth, 0, depth.min(1)].map(|depth| self.value(item, depth).text).join(", ");
                atom(if ty == Vector { format!("SVector::from([{items}])") } else { format!("triple([{items}])") })
            }
        }
    }
}
