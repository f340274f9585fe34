//! Writes a function as HIP, with holes for what only rustc knows.

use std::collections::{HashMap, HashSet};

use syn::ext::IdentExt;

use super::names;
use crate::builtins::{self as op, Builtin, Spelling};
use crate::ir::{
    Callee, Expr, Function, Label, LocalId, ProbeId, Routine, Stmt, Storage, all_statements, any_statement,
};
use crate::template::{Bound, Hole, structure, unique_name};

/// A helper, a method or a closure.
pub fn helper(function: &Function, routine: &Routine) -> String {
    let mut writer = Writer::new(function);
    let parameters: String = routine.parameters.iter().map(|&local| format!(", {}", writer.declare(local))).collect();
    let result = routine.result.map_or("Unit".to_owned(), |probe| Hole::Type(probe).to_string());
    writer.open(format!("INLINE {result} {}(u32 &fault{parameters})", Hole::Name));
    writer.body(routine, true)
}

/// An operator's `Params` and `qfunction`. `params` are the parameters marked `#[param]`.
pub fn operator(function: &Function, params: &[LocalId]) -> String {
    let mut writer = Writer::new(function);
    let declared: Vec<_> = (0..function.parameter_count).map(|local| writer.declare(local)).collect();
    let members = params.iter().map(|&local| (writer.names[&local].clone(), Hole::Type(local).to_string()));
    writer.text = structure("Params", members) + "\n";
    let arguments = declared.iter().enumerate().filter(|(local, _)| !params.contains(local));
    let arguments: String = arguments.map(|(_, argument)| format!(", {argument}")).collect();
    writer.open(format!("INLINE void qfunction(u32 &fault, const Params &params{arguments})"));
    for local in params {
        writer.line(format!("{} = params.{};", declared[*local], writer.names[local]));
    }
    writer.body(&function.routine(), false)
}

/// How tightly an expression binds in C++.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Select,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

struct Writer<'a> {
    function: &'a Function,
    text: String,
    depth: usize,
    returns_value: bool,
    names: HashMap<LocalId, String>,
    constants: HashMap<usize, String>,
    /// The names that are visible. A new local never hides one, so it may be initialised from it.
    taken: HashSet<String>,
    bounds: HashMap<LocalId, Bound>,
    innermost_loop: Option<Label>,
    /// The targets of the `goto`s so far.
    jumps: HashSet<String>,
}

impl<'a> Writer<'a> {
    fn new(function: &'a Function) -> Self {
        Self {
            function,
            text: String::new(),
            depth: 0,
            returns_value: false,
            names: HashMap::new(),
            constants: HashMap::new(),
            taken: HashSet::new(),
            bounds: HashMap::new(),
            innermost_loop: None,
            jumps: HashSet::new(),
        }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    fn body(mut self, routine: &Routine, returns_value: bool) -> String {
        self.returns_value = returns_value;
        for (i, constant) in self.function.constants.iter().enumerate().filter(|(i, _)| routine.uses_constant(*i)) {
            let last = constant.path.path.segments.last().map(|last| last.ident.unraw().to_string());
            let name = unique_name(&names::legal(&last.unwrap_or_default()), &mut self.taken);
            self.line(format!("const {} {name} = {};", Hole::ConstantType(i), Hole::ConstantValue(i)));
            self.constants.insert(i, name);
        }
        match routine.body {
            [body @ .., Stmt::Return(..)] if !returns_value => self.block(body),
            body @ [.., Stmt::Return(..)] => self.block(body),
            body => {
                self.block(body);
                // A fault can end a loop that Rust takes for endless.
                self.line(if returns_value { "return {};" } else { "return;" });
            }
        }
        self.close();
        self.text
    }

    fn name(&mut self, local: LocalId) -> String {
        let wanted = self.function.locals[local].name.as_deref().map_or("tmp".to_owned(), names::legal);
        let name = unique_name(&wanted, &mut self.taken);
        self.names.insert(local, name.clone());
        name
    }

    fn declare(&mut self, local: LocalId) -> String {
        let name = self.name(local);
        let local = &self.function.locals[local];
        let ty = Hole::Type(local.probe);
        match local.storage {
            Storage::Constant => format!("const {ty} {name}"),
            Storage::Deferred | Storage::Mutable => format!("{ty} {name}"),
            Storage::Reference => format!("{ty} &{name}"),
        }
    }

    fn block(&mut self, block: &[Stmt]) {
        let outer = self.taken.clone();
        block.iter().for_each(|statement| self.statement(statement));
        self.taken = outer;
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Let(local, value) | Stmt::Alias(local, value) => {
                if let (Expr::Local(counter), Storage::Constant) =
                    (untyped(value), self.function.locals[*local].storage)
                    && let Some(&bound) = self.bounds.get(counter)
                {
                    self.bounds.insert(*local, bound);
                }
                let value = match untyped(value) {
                    Expr::Blank(_) => "{}".to_owned(),
                    value => self.whole(value),
                };
                let declaration = self.declare(*local);
                self.line(format!("{declaration} = {value};"));
            }
            Stmt::Assign(place, value) => self.assign(place, value),
            Stmt::Evaluate(call @ Expr::Call(..)) => self.line(self.whole(call) + ";"),
            Stmt::Evaluate(value) => self.line(format!("(void){};", self.operand(value, Precedence::Atom))),
            Stmt::If(condition, yes, no) => {
                self.open(format!("if ({})", self.whole(condition)));
                self.branches(yes, no);
            }
            Stmt::For { label, counter, range, bound, body } => {
                self.counted_loop(*label, *counter, range, *bound, body)
            }
            Stmt::Loop(label, condition, body) => {
                let condition = condition.as_ref().map(|c| format!(" && {}", self.operand(c, Precedence::And)));
                self.repeat(format!("while (MayRepeat(fault){})", condition.unwrap_or_default()), *label, body);
            }
            Stmt::Block(label, body) => {
                self.open("");
                self.block(body);
                self.close();
                self.land(format!("done_{label}"));
            }
            Stmt::Break(label) if self.innermost_loop == Some(*label) => self.line("break;"),
            Stmt::Continue(label) if self.innermost_loop == Some(*label) => self.line("continue;"),
            Stmt::Break(label) => self.jump(format!("done_{label}")),
            Stmt::Continue(label) => self.jump(format!("next_{label}")),
            Stmt::Return(value, _) if self.returns_value => self.line(format!("return {};", self.whole(value))),
            Stmt::Return(..) => self.line("return;"),
            // The kernel holds a number for the message, and never its text.
            Stmt::Fail(assertion) => {
                self.line(format!("Fail(fault, {});", Hole::ConstantValue(self.function.constants.len() + assertion)))
            }
            Stmt::Confirm(_) | Stmt::Literal(..) | Stmt::Define(..) => {}
        }
    }

    fn assign(&mut self, place: &Expr, value: &Expr) {
        let place = self.whole(place);
        self.line(match value {
            Expr::Apply {
                builtin: Builtin { spelling: Spelling::Infix(sign @ ("+" | "-" | "*")), .. },
                operands,
                ..
            } if self.whole(&operands[0]) == place => {
                format!("{place} {sign}= {};", self.whole(&operands[1]))
            }
            _ => format!("{place} = {};", self.whole(value)),
        });
    }

    fn branches(&mut self, yes: &[Stmt], no: &[Stmt]) {
        self.block(yes);
        match no {
            [] => self.close(),
            [Stmt::If(condition, yes, no)] => {
                self.depth -= 1;
                self.open(format!("}} else if ({})", self.whole(condition)));
                self.branches(yes, no);
            }
            _ => {
                self.depth -= 1;
                self.open("} else");
                self.block(no);
                self.close();
            }
        }
    }

    fn counted_loop(&mut self, label: Label, counter: LocalId, range: &[Expr; 2], bound: Bound, body: &[Stmt]) {
        let (start, end) = (self.whole(&range[0]), self.operand(&range[1], Precedence::Sum));
        let name = self.name(counter);
        self.bounds.insert(counter, bound);
        let guard = if bound == Bound::Unknown { " && !fault" } else { "" };
        // Arrays stay in registers only if every index is known after unrolling.
        let mut derived = vec![counter];
        for statement in all_statements(body) {
            if let Stmt::Let(local, value) = statement
                && is_position(value, &derived)
            {
                derived.push(*local);
            }
        }
        let is_index =
            any_statement(body, &|s| s.expressions().iter().any(|e| derived.iter().any(|&local| e.indexes_by(local))));
        if is_index && bound != Bound::Unknown {
            self.line("#pragma unroll");
        }
        let ty = Hole::Type(self.function.locals[counter].probe);
        self.repeat(format!("for ({ty} {name} = {start}; {name} < {end}{guard}; ++{name})"), label, body);
        self.taken.remove(&name);
    }

    fn repeat(&mut self, head: String, label: Label, body: &[Stmt]) {
        let outer = self.innermost_loop.replace(label);
        self.open(head);
        let continues = |s: &Stmt| matches!(s, Stmt::Continue(target) if *target == label);
        let has_inner_continue = any_statement(
            body,
            &|s| matches!(s, Stmt::For { body, .. } | Stmt::Loop(_, _, body) if any_statement(body, &continues)),
        );
        if has_inner_continue {
            // A `goto` must not pass a declaration that is still in scope at its target.
            self.open("");
            self.block(body);
            self.close();
            self.land(format!("next_{label}"));
        } else {
            self.block(body);
        }
        self.close();
        self.land(format!("done_{label}"));
        self.innermost_loop = outer;
    }

    fn jump(&mut self, target: String) {
        self.line(format!("goto {target};"));
        self.jumps.insert(target);
    }

    fn land(&mut self, target: String) {
        if self.jumps.contains(&target) {
            self.line(format!("{target}:;"));
        }
    }

    fn whole(&self, expr: &Expr) -> String {
        self.expr(expr).0
    }

    /// The expression, in parentheses if it binds less tightly than `needed`.
    fn operand(&self, expr: &Expr, needed: Precedence) -> String {
        match self.expr(expr) {
            (text, precedence) if precedence < needed => format!("({text})"),
            (text, _) => text,
        }
    }

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.whole(expr)).collect::<Vec<_>>().join(", ")
    }

    fn expr(&self, expr: &Expr) -> (String, Precedence) {
        use Precedence::{And, Atom, Comparison, Or, Select};
        let atom = match expr {
            Expr::Unit => "Unit{}".to_owned(),
            Expr::Bool(truth) => truth.to_string(),
            Expr::Real(value) => format!("Scalar({value:?})"),
            Expr::Integer(probe, value, _) => Hole::Integer(*probe, &value.to_string()).to_string(),
            Expr::Blank(probe) => format!("{}{{}}", Hole::Type(*probe)),
            Expr::Local(local) => self.names.get(local).cloned().unwrap_or_default(),
            Expr::Constant(constant) => self.constants[constant].clone(),
            Expr::Tuple(probe, members) => {
                format!("{}{{{}}}", Hole::Type(*probe), self.list(members))
            }
            Expr::Array(probe, items) => {
                format!("{}{{{{{}}}}}", Hole::Type(*probe), self.list(items))
            }
            Expr::Member(whole, member) => {
                format!("{}.{}", self.operand(whole, Atom), names::member(member))
            }
            Expr::Index { probe, array, index, .. } => {
                format!("{}[{}]", self.operand(array, Atom), self.index(*probe, index))
            }
            Expr::Typed(_, inner) | Expr::Borrow(inner) | Expr::Closure(_, inner) | Expr::Captures(inner) => {
                return self.expr(inner);
            }
            Expr::Helper(_) => "Unit{}".to_owned(),
            Expr::Variant(value) => format!("Variant({}, 0)", self.whole(value)),
            Expr::Overloaded(callee, applied) => {
                let (text, precedence) = self.expr(applied);
                return (format!("{}{text}{}", Hole::OpenOverload(*callee), Hole::CloseOverload), precedence);
            }
            Expr::Argument(argument) => {
                let (text, precedence) = self.expr(argument);
                return (format!("{}{text}{}", Hole::OpenArgument, Hole::CloseArgument), precedence);
            }
            Expr::Apply { builtin, probe, operands, .. } => return self.apply(builtin, probe.unwrap_or(0), operands),
            Expr::And(pair) => return (self.infix(&pair[..], "&&", And, Comparison), And),
            Expr::Or(pair) => {
                // Compilers warn about an `&&` inside `||` without parentheses.
                let left = if matches!(pair[0], Expr::Or(_)) { Or } else { Comparison };
                return (self.infix(&pair[..], "||", left, Comparison), Or);
            }
            Expr::Select(parts) => {
                let [condition, yes, no] = &**parts;
                let text = format!("{} ? {} : {}", self.operand(condition, Or), self.operand(yes, Or), self.whole(no));
                return (text, Select);
            }
            Expr::Call(callee, arguments) => {
                let mut texts: Vec<_> =
                    arguments.iter().map(|argument| format!(", {}", self.whole(argument))).collect();
                if let (Callee::Parameter(_), Some(Expr::Borrow(closure))) =
                    (&self.function.callees[*callee], arguments.last())
                    && let Expr::Local(closure) = **closure
                {
                    texts.pop();
                    texts.push(Hole::Captures(self.function.locals[closure].probe, &self.names[&closure]).to_string());
                }
                format!("{}(fault{})", Hole::Callee(*callee), texts.concat())
            }
        };
        (atom, Atom)
    }

    fn infix(&self, pair: &[Expr], sign: &str, left: Precedence, right: Precedence) -> String {
        format!("{} {sign} {}", self.operand(&pair[0], left), self.operand(&pair[1], right))
    }

    fn index(&self, array: ProbeId, index: &Expr) -> String {
        let (text, bound) = match index {
            Expr::Integer(_, value @ 0..=0x7fff_ffff, _) => (value.to_string(), Bound::Literal(*value as usize + 1)),
            Expr::Local(local) => (self.whole(index), self.bounds.get(local).copied().unwrap_or(Bound::Unknown)),
            _ => (self.whole(index), Bound::Unknown),
        };
        format!("{}{text}{}", Hole::OpenCheck(array, bound), Hole::CloseCheck(array, bound))
    }

    fn apply(&self, builtin: &Builtin, probe: ProbeId, operands: &[Expr]) -> (String, Precedence) {
        use Precedence::{Atom, Comparison, Prefix, Product, Sum};
        let name = names::camel_case(builtin.name);
        let choose = |integer, other| Hole::IfInteger(probe, integer, other);
        match builtin.spelling {
            Spelling::Infix(sign @ ("+" | "-")) => (self.infix(operands, sign, Sum, Product), Sum),
            Spelling::Infix(sign @ "*") => (self.infix(operands, sign, Product, Prefix), Product),
            Spelling::Infix(sign) => (self.infix(operands, sign, Sum, Sum), Comparison),
            Spelling::Negate => (format!("-{}", self.operand(&operands[0], Atom)), Prefix),
            Spelling::Not => (format!("{}{}", choose("~", "!"), self.operand(&operands[0], Atom)), Prefix),
            Spelling::Divide => {
                let (a, b) = (self.operand(&operands[0], Product), self.operand(&operands[1], Prefix));
                (format!("{}{a}{}{b}{}", choose("Divide(fault, ", ""), choose(", ", " / "), choose(")", "")), Product)
            }
            Spelling::Call | Spelling::Length => (format!("{name}({})", self.list(operands)), Atom),
            Spelling::Faulting => (format!("{name}(fault, {})", self.list(operands)), Atom),
            Spelling::Spectral => (format!("{name}({}{})", Hole::FaultIfSymmetric(probe), self.list(operands)), Atom),
            Spelling::SinCos => (format!("{name}<{}>({})", Hole::Type(probe), self.list(operands)), Atom),
            Spelling::Make(name) => {
                let made = self.whole(&operands[0]);
                (format!("{name}<{}>({})", made.trim_end_matches("{}"), self.list(&operands[1..])), Atom)
            }
        }
    }
}

/// Whether the value is computed from one of the counters, as the positions of an iterator's adapters are.
fn is_position(value: &Expr, counters: &[LocalId]) -> bool {
    match untyped(value) {
        Expr::Local(local) => counters.contains(local),
        Expr::Apply { builtin: op::ADD | op::SUB | op::MUL | op::ADVANCE, operands, .. } => {
            operands.iter().any(|operand| is_position(operand, counters))
        }
        _ => false,
    }
}

fn untyped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Typed(_, inner) => untyped(inner),
        _ => expr,
    }
}
