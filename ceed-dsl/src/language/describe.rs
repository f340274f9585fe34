//! Gathers a function, and the helpers and types that it uses, into HIP source.

use std::any::TypeId;
use std::collections::{BTreeSet, HashMap, HashSet};

pub use ceed_dsl_codegen::template::Type;
use ceed_dsl_codegen::template::{self, Answers, Constant};

use super::dependence::Tracked;
use super::linearity::{Flow, follow};
use super::{Local, QValue, Step};
use crate::qfunction::{Dependence, HipQFunction, Linearity};

type Describer = fn(&mut Program) -> Type;

/// One instance of a function: its text, and what only rustc knows about it.
pub struct Description<'a> {
    /// The C++ name that it would like.
    pub name: &'static str,
    /// Its HIP text, with holes.
    pub template: &'static str,
    /// How values flow through it.
    pub steps: &'static [Step],
    /// The type of each probe. The parameters' come first.
    pub types: &'a [Describer],
    /// Each `const` that it names.
    pub constants: &'a [&'a dyn DescribeConstant],
    /// For each call, what describes the callee.
    pub callees: &'a [&'a dyn Fn(&mut Program)],
}

/// A [`QValue`] of any type.
pub trait DescribeConstant {
    fn describe(&self, program: &mut Program) -> Constant;
}

impl<T: QValue> DescribeConstant for T {
    fn describe(&self, program: &mut Program) -> Constant {
        Constant {
            ty: T::Lifted::<f64>::describe(program),
            initializer: self.initializer(),
        }
    }
}

/// A function that has been added to a program.
struct Function {
    name: String,
    source: String,
    types: Vec<Type>,
}

/// The definitions that an operator's function needs.
#[derive(Default)]
pub struct Program {
    tuple_lengths: BTreeSet<usize>,
    structs: HashMap<TypeId, Type>,
    struct_sources: Vec<String>,
    /// Callees come before their callers.
    functions: Vec<Function>,
    /// One for each function.
    flows: Vec<Flow>,
    instances: HashMap<TypeId, usize>,
    /// The function that was described last.
    latest: usize,
    names: HashSet<String>,
}

impl Program {
    /// The program of the operator that `describe` adds.
    pub fn of(describe: impl FnOnce(&mut Self)) -> Self {
        let mut program = Self::default();
        describe(&mut program);
        program
    }

    /// Judges an operator with `count` parameters. For each of the signature's arguments,
    /// `arguments` says which parameter it is and whether it is written.
    pub fn linearity(
        self,
        count: usize,
        arguments: &[(usize, bool)],
        active: &[bool],
    ) -> Linearity {
        let mut parameters = vec![Tracked::Whole(Dependence::Independent); count];
        for (&(parameter, is_written), &is_active) in arguments.iter().zip(active) {
            if is_written {
                parameters[parameter] = Tracked::Whole(Dependence::Zero);
            } else if is_active {
                parameters[parameter] = Tracked::Whole(Dependence::Linear);
            }
        }
        let (_, ends) = follow(&self.flows, self.latest, parameters);
        let verdict = |&(parameter, is_written): &(usize, bool)| {
            is_written.then(|| ends[parameter].clone().overall())
        };
        Linearity {
            arguments: arguments.iter().map(verdict).collect(),
        }
    }

    /// The HIP text. The signature's arguments are the given ones of the operator's parameters.
    pub fn hip(mut self, arguments: &[usize]) -> HipQFunction {
        let operator = self.functions.pop().expect("the operator was described");
        let tuples = self.tuple_lengths.iter().map(|&len| template::tuple(len));
        let helpers = self.functions.into_iter().map(|helper| helper.source);
        let user = self.struct_sources.into_iter().chain(helpers);
        HipQFunction {
            source: template::physics(
                &tuples.collect::<Vec<_>>(),
                &user.collect::<Vec<_>>(),
                &operator.source,
            ),
            argument_types: arguments
                .iter()
                .map(|&i| operator.types[i].name.clone())
                .collect(),
        }
    }

    /// Calls `describe`, which ends in [`Self::define`], unless this instance is known already.
    ///
    /// The closure's type tells instances apart, as it has the function's const generics.
    #[inline(never)]
    pub fn function<F: FnOnce(&mut Self) + 'static>(&mut self, describe: F) {
        match self.instances.get(&TypeId::of::<F>()) {
            Some(&known) => self.latest = known,
            None => {
                describe(self);
                self.instances.insert(TypeId::of::<F>(), self.latest);
            }
        }
    }

    /// Adds a function.
    pub fn define(&mut self, description: &Description) {
        let callees: Vec<usize> = (description.callees.iter())
            .map(|describe| {
                describe(self);
                self.latest
            })
            .collect();
        let answers = Answers {
            types: description
                .types
                .iter()
                .map(|describe| describe(self))
                .collect(),
            constants: description
                .constants
                .iter()
                .map(|c| c.describe(self))
                .collect(),
            callees: callees
                .iter()
                .map(|&i| self.functions[i].name.clone())
                .collect(),
            name: template::unique_name(description.name, &mut self.names),
        };
        self.latest = self.functions.len();
        self.flows.push(Flow {
            steps: description.steps,
            callees,
        });
        self.functions.push(Function {
            source: answers.fill(description.template),
            name: answers.name,
            types: answers.types,
        });
    }

    /// The type of a tuple.
    pub fn tuple(&mut self, members: &[Describer]) -> Type {
        if !members.is_empty() {
            self.tuple_lengths.insert(members.len());
        }
        let members: Vec<_> = members.iter().map(|describe| describe(self)).collect();
        Type::tuple(&members)
    }

    /// The type of a user's struct `T`, which is defined on first use.
    pub fn structure<T: 'static>(&mut self, name: &str, members: &[(&str, Describer)]) -> Type {
        if let Some(known) = self.structs.get(&TypeId::of::<T>()) {
            return known.clone();
        }
        let members: Vec<_> = (members.iter())
            .map(|&(name, describe)| (name.to_owned(), describe(self).name))
            .collect();
        let name = template::unique_name(name, &mut self.names);
        self.struct_sources
            .push(template::structure(&name, members.into_iter()));
        let ty = Type::user(&name);
        self.structs.insert(TypeId::of::<T>(), ty.clone());
        ty
    }

    /// The initialiser of a struct or a tuple.
    pub fn braces(members: &[String]) -> String {
        format!("{{{}}}", members.join(", "))
    }
}
