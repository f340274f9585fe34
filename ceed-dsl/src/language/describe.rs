//! Gathers a function, and the helpers and types that it uses, into HIP source.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};

use ceed_dsl_codegen::namespaces::{self, Length, Parts, Slot};
use ceed_dsl_codegen::tangent;
pub use ceed_dsl_codegen::template::Type;
use ceed_dsl_codegen::template::{self, Answers, Constant};

use super::Step;
use super::dependence::Tracked;
use super::linearity::{Flow, follow};
use crate::qfunction::{Dependence, Extents, HipQFunction, Linearity, Use};

type Describer = fn(&mut Program) -> Type;

/// Stands for a probe that a function does not use.
pub const NO_TYPE: Describer = |_| Type::named("Unit");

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
    /// Each `const` that it names, and then its assertions.
    pub constants: &'a [&'a dyn DescribeConstant],
    /// For each call, what describes the callee.
    pub callees: &'a [&'a dyn Fn(&mut Program)],
}

/// A function of the library's that differentiates a closure.
pub(super) struct Routine<'a> {
    pub name: &'static str,
    /// What the closure's scalar has beyond the caller's.
    pub slots: &'a [Slot],
    /// Its HIP statements, in terms of the closure `Inner`, its `captures`, and the other parameter `x`.
    pub body: &'static str,
    /// Whether `x` comes first, and has the type of the result. Otherwise it has that of the closure's argument.
    pub is_method: bool,
    pub steps: &'static [Step],
}

/// A [`QValue`](super::QValue) of any type.
pub trait DescribeConstant {
    fn describe(&self, program: &mut Program) -> Constant;
}

/// A function that has been added to a program.
struct Function {
    name: String,
    namespace: usize,
    source: String,
    types: Vec<Type>,
}

/// The definitions that an operator's function needs.
#[derive(Default)]
pub struct Program {
    /// In ascending order.
    tuple_lengths: Vec<usize>,
    structs: HashMap<TypeId, Type>,
    /// Each struct's definition, and what walks its members.
    struct_sources: Vec<[String; 2]>,
    /// Callees come before their callers.
    functions: Vec<Function>,
    /// One for each function.
    flows: Vec<Flow>,
    /// By type and namespace.
    instances: HashMap<(TypeId, usize), usize>,
    /// What each namespace after the first adds to which other.
    slots: Vec<(usize, Slot)>,
    /// That of the function which is being described.
    namespace: usize,
    /// The function that was described last.
    latest: usize,
    /// Whether the last call to be described was of the language's own, and so has no function.
    is_native: bool,
    /// The instances whose callees are being described.
    callers: Vec<TypeId>,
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
    pub fn linearity(self, count: usize, arguments: &[(usize, bool)], active: &[bool]) -> Linearity {
        let mut parameters = vec![Tracked::Whole(Dependence::Independent); count];
        for (&(parameter, is_written), &is_active) in arguments.iter().zip(active) {
            if is_written {
                parameters[parameter] = Tracked::Whole(Dependence::Zero);
            } else if is_active {
                parameters[parameter] = Tracked::Whole(Dependence::Linear);
            }
        }
        let (_, ends) = follow(&self.flows, self.latest, parameters);
        let verdict = |&(parameter, is_written): &(usize, bool)| is_written.then(|| ends[parameter].clone().overall());
        Linearity { arguments: arguments.iter().map(verdict).collect() }
    }

    /// The HIP text. The signature's arguments are the given ones of the operator's parameters.
    pub fn hip(self, arguments: &[usize]) -> HipQFunction {
        let types = &self.functions[self.latest].types;
        HipQFunction {
            source: self.source(None),
            params_type: "physics::Params",
            argument_types: arguments.iter().map(|&i| types[i].name.clone()).collect(),
        }
    }

    /// The HIP text of the derivative of an operator with `count` parameters.
    pub fn hip_tangent(
        self,
        count: usize,
        arguments: &[usize],
        uses: &[Use],
        argument_extents: &[Extents],
    ) -> HipQFunction {
        let types = &self.functions[self.latest].types;
        let described = |n: usize| (uses[n], &types[arguments[n]], argument_extents[n].num_reals());
        let (adapter, argument_types) = tangent::adapter(&(0..arguments.len()).map(described).collect::<Vec<_>>());
        let adapter = tangent::zip_struct("Params", count - arguments.len())
            + "
" + &adapter;
        // The plain function is there for the layout of its parameters.
        let (plain, dual) = (self.source(None), self.source(Some(&adapter)));
        HipQFunction {
            source: format!(
                "namespace plain {{

{plain}
}}  // namespace plain

{dual}"
            ),
            params_type: "plain::physics::Params",
            argument_types,
        }
    }

    /// `namespace physics`: over dual numbers if there is an `adapter` to end it with.
    fn source(&self, adapter: Option<&str>) -> String {
        let parts = Parts {
            slots: &self.slots,
            tuple_lengths: &self.tuple_lengths,
            structs: &self.struct_sources,
            helpers: self.functions[..self.latest].iter().map(|helper| (helper.namespace, &*helper.source)).collect(),
            operator: self.functions[self.latest].source.clone() + adapter.unwrap_or_default(),
        };
        parts.text(adapter.is_some())
    }

    /// Calls `describe`, which ends in [`Self::define`], unless this instance is known already.
    ///
    /// The closure's type tells instances apart, as it has the function's const generics.
    #[inline(never)]
    pub fn function<F: FnOnce(&mut Self) + 'static>(&mut self, describe: F) {
        match self.instances.get(&(TypeId::of::<F>(), self.namespace)) {
            Some(&known) => self.latest = known,
            None => {
                // Among helpers rustc finds this. Which method is called, it tells no macro.
                assert!(
                    !self.callers.contains(&TypeId::of::<F>()),
                    "a kernel has no call stack, but `{}` calls itself through other functions; write a loop",
                    std::any::type_name::<F>().replace("_in_an_impl_marked_qfunction", "").replace("::{{closure}}", "")
                );
                self.callers.push(TypeId::of::<F>());
                describe(self);
                self.callers.pop();
                self.instances.insert((TypeId::of::<F>(), self.namespace), self.latest);
            }
        }
    }

    /// Describes a call that turned out to be of the language's own.
    pub fn native(&mut self) {
        self.is_native = true;
    }

    /// Adds a function.
    pub fn define(&mut self, description: &Description) {
        let callees: Vec<Option<usize>> = (description.callees.iter())
            .map(|describe| {
                describe(self);
                (!std::mem::take(&mut self.is_native)).then_some(self.latest)
            })
            .collect();
        let answers = Answers {
            types: description.types.iter().map(|describe| describe(self)).collect(),
            constants: description.constants.iter().map(|c| c.describe(self)).collect(),
            callees: callees.iter().map(|callee| callee.map(|i| self.functions[i].name.clone())).collect(),
            name: template::unique_name(description.name, &mut self.names),
        };
        self.latest = self.functions.len();
        let bare_variants = answers.constants.iter().map(|constant| constant.is_bare_variant).collect();
        self.flows.push(Flow { steps: description.steps, callees, bare_variants });
        self.functions.push(Function {
            source: answers.fill(description.template),
            name: answers.name,
            namespace: self.namespace,
            types: answers.types,
        });
    }

    /// Adds a routine, and its closure in the namespace of that one's scalar.
    ///
    /// The types are those of the closure, of its argument, and of the routine's result.
    pub(super) fn differentiating(&mut self, routine: &Routine, types: [Describer; 3], closure: fn(&mut Self)) {
        let outer = self.namespace;
        for &slot in routine.slots {
            let known = self.slots.iter().position(|&known| known == (self.namespace, slot));
            self.slots.extend(known.is_none().then_some((self.namespace, slot)));
            self.namespace = known.map_or(self.slots.len(), |known| known + 1);
        }
        closure(self);
        let [captures, argument, result] = types.map(|describe| describe(self).name);
        let (inner, closure) =
            (template::unique_name("Differentiated", &mut self.names), &self.functions[self.latest].name);
        let alias = format!("using Inner = {}::user::{inner};", namespaces::name(self.namespace));
        self.add_text(
            namespaces::inner_closure(&inner, closure, &argument, &captures, self.length(self.latest)),
            inner,
            &[],
        );

        self.namespace = outer;
        let parameters = match routine.is_method {
            true => format!("{result} x, {captures} captures"),
            false => format!("{captures} captures, {argument} x"),
        };
        let (name, body) = (template::unique_name(routine.name, &mut self.names), routine.body);
        self.add_text(
            format!("INLINE {result} {name}(u32 &fault, {parameters}) {{\n  {alias}\n  {body}\n}}\n"),
            name,
            routine.steps,
        );
    }

    fn length(&self, function: usize) -> Length {
        let callees = self.flows[function].callees.iter().flatten();
        callees.fold(Length::of(&self.functions[function].source), |length, &callee| length.max(self.length(callee)))
    }

    fn add_text(&mut self, source: String, name: String, steps: &'static [Step]) {
        self.latest = self.functions.len();
        self.flows.push(Flow { steps, callees: Vec::new(), bare_variants: Vec::new() });
        self.functions.push(Function { name, namespace: self.namespace, source, types: Vec::new() });
    }

    /// The type of a tuple.
    pub fn tuple(&mut self, members: &[Describer]) -> Type {
        if !members.is_empty()
            && let Err(place) = self.tuple_lengths.binary_search(&members.len())
        {
            self.tuple_lengths.insert(place, members.len());
        }
        let members: Vec<_> = members.iter().map(|describe| describe(self)).collect();
        Type::tuple(&members)
    }

    /// The type of a user's struct `T`, which is defined on first use.
    pub fn structure<T: 'static>(&mut self, name: &str, members: &[(&str, Describer)]) -> Type {
        if let Some(known) = self.structs.get(&TypeId::of::<T>()) {
            return known.clone();
        }
        let members: Vec<_> =
            (members.iter()).map(|&(name, describe)| (name.to_owned(), describe(self).name)).collect();
        let name = template::unique_name(name, &mut self.names);
        let zip = tangent::zip_struct(&name, members.len());
        self.struct_sources.push([template::structure(&name, members.into_iter()), zip]);
        let ty = Type::user(&name);
        self.structs.insert(TypeId::of::<T>(), ty.clone());
        ty
    }

    /// The initialiser of a struct or a tuple.
    pub fn braces(members: &[String]) -> String {
        format!("{{{}}}", members.join(", "))
    }
}
