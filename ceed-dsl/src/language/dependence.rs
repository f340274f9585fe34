//! What is known of how a value, and each of its parts, depends on the input.

use std::collections::BTreeMap;

use ceed_dsl_codegen::flow::Algebra;

use crate::qfunction::Dependence::{self, Independent, Linear, NotLinear, Zero};

impl Dependence {
    pub(super) fn varies(&self) -> bool {
        matches!(self, Linear | NotLinear(_))
    }

    /// That of a sum of the two, or of something that may be either.
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (known @ NotLinear(_), _) | (_, known @ NotLinear(_)) | (known, Zero) | (Zero, known) => known,
            (Linear, Linear) => Linear,
            (Independent, Independent) => Independent,
            _ => NotLinear("it has a term that does not depend on the input".to_owned()),
        }
    }

    fn times(self, other: Self) -> Self {
        match (self, other) {
            (Zero, _) | (_, Zero) => Zero,
            (known @ NotLinear(_), _) | (_, known @ NotLinear(_)) | (known, Independent) | (Independent, known) => {
                known
            }
            (Linear, Linear) => NotLinear("it multiplies two values that depend on the input".to_owned()),
        }
    }

    pub(super) fn of(algebra: Algebra, name: &str, operands: Vec<Self>) -> Self {
        match (algebra, &operands[..]) {
            (Algebra::Sum, _) => operands.into_iter().fold(Zero, Self::join),
            (Algebra::Product, _) => operands.into_iter().fold(Independent, Self::times),
            (Algebra::MulAdd, [a, b, c]) => a.clone().times(b.clone()).join(c.clone()),
            (Algebra::Quotient, [a, b]) if !b.varies() => a.clone(),
            (Algebra::Quotient, _) => NotLinear("it divides by a value that depends on the input".to_owned()),
            (Algebra::LeftQuotient, [a, b]) => Self::of(Algebra::Quotient, name, vec![b.clone(), a.clone()]),
            (Algebra::Selection, [whole, index]) if !index.varies() => whole.clone(),
            (Algebra::Update, [whole, indices @ .., entry]) if !indices.iter().any(Self::varies) => {
                whole.clone().join(entry.clone())
            }
            _ => match operands.into_iter().find(Self::varies) {
                None => Independent,
                Some(Linear) => NotLinear(format!("it applies `{name}` to a value that depends on the input")),
                Some(known) => known,
            },
        }
    }
}

/// The dependence of a value, kept apart for the parts that were named by a literal.
#[derive(Clone, PartialEq)]
pub enum Tracked {
    Whole(Dependence),
    Split { parts: BTreeMap<String, Tracked>, others: Box<Tracked> },
}

/// A step into a value: a member or a literal index, or else a computed index.
pub type Key = Option<&'static str>;

impl Tracked {
    pub fn split(named: impl IntoIterator<Item = (String, Self)>, others: Self) -> Self {
        // `collect` would compile a sort for each caller.
        let mut parts = BTreeMap::new();
        parts.extend(named);
        Self::Split { parts, others: Box::new(others) }
    }

    fn into_split(self) -> (BTreeMap<String, Self>, Self) {
        match self {
            Self::Whole(_) => (BTreeMap::new(), self),
            Self::Split { parts, others } => (parts, *others),
        }
    }

    pub fn overall(self) -> Dependence {
        match self {
            Self::Whole(dependence) => dependence,
            Self::Split { .. } => self.get(None).overall(),
        }
    }

    /// That of something that may be either.
    pub fn join(self, other: Self) -> Self {
        if let (Self::Whole(a), Self::Whole(b)) = (&self, &other) {
            return Self::Whole(a.clone().join(b.clone()));
        }
        let ((ours, our_others), (theirs, their_others)) = (self.into_split(), other.into_split());
        let parts = ours.keys().chain(theirs.keys()).map(|key| {
            let (a, b) = (ours.get(key).unwrap_or(&our_others), theirs.get(key).unwrap_or(&their_others));
            (key.clone(), a.clone().join(b.clone()))
        });
        Self::split(parts, our_others.clone().join(their_others.clone()))
    }

    pub fn get(self, key: Key) -> Self {
        let (mut parts, others) = self.into_split();
        match key {
            Some(key) => parts.remove(key).unwrap_or(others),
            None => parts.into_values().fold(others, Self::join),
        }
    }

    /// The value with `new` at `path`. Past a computed index, each item may also stay as it was.
    pub fn with(self, path: &[Key], new: &Self) -> Self {
        let Some((key, deeper)) = path.split_first() else {
            return new.clone();
        };
        let (mut parts, others) = self.into_split();
        if let Some(key) = *key {
            let old = parts.remove(key).unwrap_or_else(|| others.clone());
            parts.insert(key.to_owned(), old.with(deeper, new));
            return Self::Split { parts, others: Box::new(others) };
        }
        let perhaps = |old: Self| old.clone().join(old.with(deeper, new));
        Self::split(parts.into_iter().map(|(key, old)| (key, perhaps(old))), perhaps(others))
    }
}
