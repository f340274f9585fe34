//! Prints what a crate's public API promises, one line each, given rustdoc's JSON file.
//! A later version keeps the promise if it prints every line of the earlier one.

use anyhow::{Context, Result};
use rustdoc_types::{Attribute, Crate, Id, Item, ItemEnum, StructKind, VariantKind};

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("expected the path of rustdoc's JSON file")?;
    let api = public_api::Builder::from_rustdoc_json(&path).omit_blanket_impls(true).build();
    let api = api.context("a newer Rust may need a newer version of the crate public-api")?;
    let docs: Crate = serde_json::from_slice(&std::fs::read(&path)?)?;
    for item in api.items() {
        let line = item.to_string();
        // Stable Rust cannot name these traits.
        if ["impl !", "> !", "::Freeze for", "::UnsafeUnpin for"].iter().any(|mark| line.contains(mark)) {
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
