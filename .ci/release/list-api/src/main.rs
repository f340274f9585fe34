//! Prints what a crate's public API promises, one line each, given rustdoc's JSON file, which it rewrites.
//! A later version keeps the promise if it prints every line of the earlier one.

use std::collections::HashSet;

use anyhow::{Context, Result};
use rustdoc_types::{Attribute, Crate, Id, Impl, Item, ItemEnum, ItemSummary, StructKind, VariantKind, Visibility};

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("expected the path of rustdoc's JSON file")?;
    let docs = serde_json::from_slice(&std::fs::read(&path)?);
    let mut docs: Crate = docs.context("a newer Rust may need newer versions of public-api and rustdoc-types")?;
    forget_private_modules(&mut docs);
    std::fs::write(&path, serde_json::to_vec(&docs)?)?;
    let api = public_api::Builder::from_rustdoc_json(&path).omit_blanket_impls(true).build()?;
    let public: HashSet<_> = api.items().map(|item| item.id()).collect();
    let is_hidden_impl = |id: Id| match &docs.index[&id].inner {
        ItemEnum::Impl(Impl { trait_: Some(name), .. }) => {
            !public.contains(&name.id) && docs.paths.get(&name.id).is_none_or(is_ours)
        }
        _ => false,
    };
    for item in api.items() {
        let line = without_private_tuple(item.to_string());
        // No program can rely on a trait that it cannot name, or on the absence of one.
        if is_hidden_impl(item.id())
            || item.parent_id().is_some_and(is_hidden_impl)
            || ["impl !", "> !", "::Freeze for", "::UnsafeUnpin for"].iter().any(|mark| line.contains(mark))
        {
            continue;
        }
        println!("{line}");
        if line.contains("pub const fn ") {
            println!("{}", line.replace("pub const fn ", "pub fn "));
        }
        let item = &docs.index[&item.id()];
        if matches!(&item.inner, ItemEnum::Trait(definition) if definition.is_dyn_compatible) {
            println!("{line} works with `dyn`");
        }
        if let Some(parts) = exhaustive_parts(item, &docs) {
            let mut names: Vec<_> = parts.iter().filter_map(|id| docs.index[id].name.as_deref()).collect();
            names.sort_unstable();
            println!("{line} needs exactly {{{}}}", names.join(", "));
        }
    }
    Ok(())
}

/// No program can tell whether a struct's fields have names if all are private.
fn without_private_tuple(line: String) -> String {
    match line.strip_suffix(')').and_then(|start| start.rsplit_once('(')) {
        Some((name, fields)) if line.contains("pub struct ") && fields.split(", ").all(|field| field == "_") => {
            name.to_owned()
        }
        _ => line,
    }
}

fn is_ours(summary: &ItemSummary) -> bool {
    summary.path[0].starts_with("ceed_dsl")
}

/// Private modules may change, but rustdoc shows them: in the paths of hidden items, and wherever a
/// macro that has a module's name is imported.
fn forget_private_modules(docs: &mut Crate) {
    docs.index.retain(|_, item| !matches!(item.inner, ItemEnum::Module(_)) || item.visibility == Visibility::Public);
    for summary in docs.paths.values_mut().filter(|summary| is_ours(summary) && summary.path.len() > 2) {
        summary.path.drain(1..summary.path.len() - 1);
    }
}

/// What a `match`, a struct literal or an `impl` must name in full, so that one more would break it.
fn exhaustive_parts(item: &Item, docs: &Crate) -> Option<Vec<Id>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    match &item.inner {
        ItemEnum::Enum(definition) if !definition.has_stripped_variants => Some(definition.variants.clone()),
        ItemEnum::Struct(definition) => match &definition.kind {
            StructKind::Plain { fields, has_stripped_fields } => (!has_stripped_fields).then(|| fields.clone()),
            StructKind::Tuple(fields) => fields.iter().copied().collect(),
            StructKind::Unit => Some(Vec::new()),
        },
        ItemEnum::Variant(variant) => match &variant.kind {
            VariantKind::Struct { fields, has_stripped_fields } => (!has_stripped_fields).then(|| fields.clone()),
            VariantKind::Tuple(fields) => fields.iter().copied().collect(),
            VariantKind::Plain => Some(Vec::new()),
        },
        ItemEnum::Trait(definition) => {
            Some(definition.items.iter().copied().filter(|id| is_required(&docs.index[id])).collect())
        }
        _ => None,
    }
}

fn is_required(member: &Item) -> bool {
    match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    }
}
