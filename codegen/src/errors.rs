//! Gathers mistakes, so that independent ones are reported together.

use std::fmt::Display;

use quote::ToTokens;

/// The mistakes found so far.
#[derive(Default)]
pub struct Errors {
    found: Vec<syn::Error>,
    /// Whether rustc would report one of them again if it saw the body.
    pub body_repeats_one: bool,
}

impl Errors {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn push(&mut self, error: syn::Error) {
        self.found.extend(error);
    }

    pub fn count(&self) -> usize {
        self.found.len()
    }

    pub fn into_vec(self) -> Vec<syn::Error> {
        self.found
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let scored = candidates.into_iter().map(|c| (strsim::osa_distance(word, c.as_ref()), c));
    let (distance, best) = scored.min_by_key(|(distance, _)| *distance)?;
    (distance <= word.chars().count().div_ceil(3)).then_some(best)
}

/// "did you mean …?", or else `otherwise`.
pub fn suggest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>, otherwise: &str) -> String {
    match nearest(word, candidates) {
        Some(best) => format!("did you mean `{}`?", best.as_ref()),
        None => otherwise.to_owned(),
    }
}
