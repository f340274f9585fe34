//! Puts a kernel's complete text together: the constants, the templates, the fields, and the kernel.

mod constants;
mod factors;
mod field;
mod pointwise;
mod table;
mod trace;

use ceed_dsl_codegen::kernel::{self, Names, templates};
use factors::Factors;

use super::config::KernelConfig;
use super::factor_lists::place_in;
use super::units;
use crate::engine::recipe::Recipe;
use crate::form::{Form, Sampling};
use crate::sort;

pub(super) fn complete(
    Recipe { device, form, pointwise, kernel }: Recipe,
    names: &Names,
    config: &KernelConfig,
) -> String {
    let kernel = kernel.filter(|_| config.threads.tiling().is_none());
    let (physics, pointwise) = pointwise::emit(pointwise, kernel.is_some());
    let stages = match config.threads.tiling() {
        Some(tiling) => kernel::emit_stages_in_tiles(&form.signature(), tiling.elems_per_thread),
        None => kernel.map_or_else(|| kernel::emit_stages(&form.signature()), str::to_owned),
    };
    let mut factors = Factors::new(form);
    let fields: String = form
        .fields()
        .map(|(id, _)| field::emit(form, id, &names.fields[id], config, device.precision(), &mut factors))
        .collect();
    let sections = [
        ("Dialect", [device.precision().scalar_definition(), templates::DIALECT, templates::VOCABULARY].join("\n")),
        ("Physics", physics),
        ("Constants", constants::emit(form, config)),
        ("Matrix units", config.threads.tiling().map(|tiling| units::source(tiling.units)).unwrap_or_default()),
        ("Stages", stage_templates(form, config).join("\n")),
        ("Fields", factors.definitions + &fields),
        ("Kernel", pointwise + &stages),
    ];
    let sections = sections.into_iter().filter(|(_, text)| !text.is_empty());
    sections.map(|(title, text)| format!("// {:=<96}\n\n{text}\n", format!("==== {title} "))).collect()
}

fn stage_templates(form: &Form, config: &KernelConfig) -> Vec<&'static str> {
    use templates::{ELEMENT, FIELD_BASE, GATHER, LVEC, SCATTER_ADD, ZEROING};
    let points = match form.sampling {
        Sampling::Points(_) => templates::ARBITRARY_POINTS,
        _ => templates::RULE_POINTS,
    };
    let mut texts = vec![ZEROING, ELEMENT, points, LVEC, GATHER, SCATTER_ADD, FIELD_BASE];
    texts.extend(config.threads.tiling().map(|_| templates::TILES));
    let mut methods: Vec<_> = config.fields.iter().map(|field| field.method).collect();
    sort::few_by_key(&mut methods, |&method| method);
    for &template in methods.into_iter().flat_map(|method| method.templates()) {
        place_in(&mut texts, template);
    }
    texts
}
