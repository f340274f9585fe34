//! Random uses of closures, iterators, `Option`, an enum, methods and a trait.

use crate::Type::{self, Array, Bool, Int, Real, Size};
use crate::expression::{Expression, atom};
use crate::{Generator, Variable};

impl Generator {
    /// A value that sees a further variable `k`.
    fn with_k(&mut self, of: Type, ty: Type, depth: usize) -> String {
        self.scoped(|this| {
            this.variables.push(Variable { name: "k", ty: of, is_mutable: false, is_typed: true });
            this.value(ty, depth).unbraced()
        })
    }

    /// The result and body of a closure whose parameters include `k`. No jump leaves it.
    fn closure_body(&mut self, of: Type, ty: Type, depth: usize) -> String {
        let outer = (std::mem::take(&mut self.loops), std::mem::replace(&mut self.is_in_closure, true));
        let body = self.with_k(of, ty, depth);
        (self.loops, self.is_in_closure) = outer;
        format!("-> {} {{ {body} }}", ty.name())
    }

    /// A value whose type rustc knows at once.
    fn typed(&mut self, ty: Type, depth: usize) -> String {
        let value = self.value(ty, depth);
        if value.is_typed { format!("({})", value.text) } else { format!("same::<{}>({})", ty.name(), value.text) }
    }

    pub fn abstraction(&mut self, ty: Type, depth: usize) -> Expression {
        let of = self.any_type();
        atom(match (self.random.usize(..9), ty) {
            (0, _) => {
                let (argument, body) = (self.typed(of, 0), self.closure_body(of, ty, depth));
                format!("({{ let given = {argument}; let mut f = |k: {}| {body}; f(given); f(given) }})", of.name())
            }
            (1 | 2, _) => format!("second_call({}, |k| {})", self.typed(of, 0), self.closure_body(of, ty, depth)),
            (3, _) => {
                let option = format!("{}.then_some({})", self.typed(Bool, depth), self.typed(of, 0));
                match self.random.bool() {
                    true => format!(
                        "{option}.map(|k| {}).unwrap_or({})",
                        self.closure_body(of, ty, depth),
                        self.value(ty, 0).text
                    ),
                    false => format!(
                        "(if let Some(k) = ({option}) {{ same::<{}>({}) }} else {{ {} }})",
                        ty.name(),
                        self.with_k(of, ty, depth),
                        self.value(ty, 0).text
                    ),
                }
            }
            (4, _) => {
                let subject = format!("Choice::of({}, {})", self.value(Int, depth).text, self.value(Real, 0).text);
                let arms = [self.typed(ty, 0), self.with_k(Real, ty, depth), self.with_k(Int, ty, 0)];
                let [nothing, real, int] = arms;
                format!(
                    "(match ({subject}) {{ Choice::Nothing => {nothing}, Choice::Real(k) => {real}, Choice::Both {{ int: k, .. }} => {int} }})"
                )
            }
            (5, Real) => {
                let [a, b] = [depth, 0]
                    .map(|depth| format!("Span::new({}, {})", self.value(Real, depth).text, self.value(Real, 0).text));
                format!("measure(&({} * {a} + -{b}))", self.power_of_two().text)
            }
            (5, Int) => format!("{}.size()", self.typed(Array, depth)),
            (_, Array) => format!("{}.map(|k| {})", self.typed(Array, depth), self.closure_body(Int, Int, depth)),
            _ => self.chain(ty, depth),
        })
    }

    fn chain(&mut self, ty: Type, depth: usize) -> String {
        let (mut text, of) = match self.random.bool() {
            true => (format!("{}.into_iter()", self.typed(Array, depth)), Int),
            false => (format!("({} % 3..4)", self.typed(Size, 0)), Size),
        };
        for _ in 0..self.random.usize(..3) {
            text += self.pick(&[".rev()", ".skip(1)", ".step_by(2)", ".take(2)"]);
        }
        // Two closures of a chain could not both have a variable, if one changed it.
        match self.random.usize(..4) {
            0 => text += &format!(".filter(|&k| {})", self.pure(|this| this.closure_body(of, Bool, depth))),
            1 => text += &format!(".enumerate().zip([3, 1, 2]).map(|((at, k), by)| k + at as {} * by)", of.name()),
            _ => return self.reduction(&text, of, ty, depth),
        }
        self.pure(|this| this.reduction(&text, of, ty, depth))
    }

    fn reduction(&mut self, chain: &str, of: Type, ty: Type, depth: usize) -> String {
        let body = self.closure_body(of, ty, depth);
        match (ty, self.random.bool()) {
            (Bool, is_any) => format!("{chain}.{}(|k| {body})", if is_any { "any" } else { "all" }),
            (Int, true) => format!("{chain}.map(|k| {body}).product::<i32>()"),
            (Real | Int | Size, false) => format!("{chain}.map(|k| {body}).sum::<{}>()", ty.name()),
            _ => format!("{chain}.fold({}, |_, k| {body})", self.pure(|this| this.typed(ty, 0))),
        }
    }
}
