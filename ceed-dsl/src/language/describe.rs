//! Gathers a function, and the helpers and types that it uses, into HIP source.

use std::any::TypeId;
use std::collections::{BTreeSet, HashMap, HashSet};

pub use ceed_dsl_codegen::template::Type;
use ceed_dsl_codegen::template::{self, Answers, Constant};

use super::{Local, QValue};
use crate::qfunction::HipQFunction;

type Describer = fn(&mut Program) -> Type;

/// One instance of a function: its text, and what only rustc knows about it.
pub struct Description<'a> {
    /// The C++ name that it would like.
    pub name: &'static str,
    /// Its HIP text, with holes.
    pub template: &'static str,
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
    instances: HashMap<TypeId, usize>,
    /// The function that was described last.
    latest: usize,
    names: HashSet<String>,
}

impl Program {
    /// The program of an operator, whose arguments are the given ones of its parameters.
    pub fn hip(describe: impl FnOnce(&mut Self), arguments: &[usize]) -> HipQFunction {
        let mut program = Self::default();
        describe(&mut program);
        let operator = program.functions.pop().expect("the operator was described");
        let tuples = program
            .tuple_lengths
            .iter()
            .map(|&len| template::tuple(len));
        let helpers = program.functions.into_iter().map(|helper| helper.source);
        let user = program.struct_sources.into_iter().chain(helpers);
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
