//! C++ names for Rust identifiers.

use syn::ext::IdentExt;

use crate::template::SUPPORT;

/// Keywords, the words of the emitted code, and what compilers and C libraries define as macros.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    char8_t char16_t char32_t class co_await co_return co_yield compl concept const const_cast \
    consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum \
    explicit export extern false float for friend goto if inline int long mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof union \
    unsigned using virtual void volatile wchar_t while xor xor_eq \
    fault params qfunction physics plain user i32 u32 usize Params \
    linux unix i386 errno stdin stdout stderr assert offsetof alloca major minor makedev \
    math_errhandling issubnormal setjmp sigsetjmp va_arg va_copy va_end va_start";

/// The prefixes of members that the C library's signal and file headers define as macros.
const MACRO_PREFIXES: [&str; 5] = ["sa_", "si_", "sigev_", "st_", "hip_"];

const GREEK: &str = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi \
    omicron pi rho varsigma sigma tau upsilon phi chi psi omega";

/// A legal name that resembles `name`. Different names may give the same one.
pub fn legal(name: &str) -> String {
    let spelled: String = name.chars().map(spell).collect();
    let words: Vec<_> = spelled.split('_').filter(|word| !word.is_empty()).collect();
    let mut legal = words.join("_");
    if !legal.starts_with(|c: char| c.is_ascii_alphabetic()) {
        legal.insert(0, 'x');
    }
    if !is_free(&legal) {
        legal.push('_');
    }
    legal
}

/// The name of a struct's member, which must be told from its siblings without seeing them.
pub fn member(member: &syn::Member) -> String {
    let name = match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(position) => return format!("_{}", position.index),
    };
    let legal = legal(&name);
    let stem = legal.trim_end_matches('_');
    if stem == name {
        return legal;
    }
    let checksum = name.chars().fold(0u16, |sum, c| sum.wrapping_mul(31).wrapping_add(c as u16));
    format!("{stem}_{checksum:x}_")
}

/// The member of a translated enum that holds a variant's field.
pub fn variant_field(variant: &syn::Ident, field: &syn::Member) -> syn::Ident {
    let (name, span) = match field {
        syn::Member::Named(name) => (name.unraw().to_string(), name.span()),
        syn::Member::Unnamed(position) => (position.index.to_string(), position.span),
    };
    syn::Ident::new(&format!("{}_{name}", variant.unraw()), span)
}

/// What tells a variant from the others. A pattern shows only its name, so the number comes from that.
pub fn variant_number(variant: &syn::Ident) -> i32 {
    let sum =
        variant.unraw().to_string().bytes().fold(0u32, |sum, byte| sum.wrapping_mul(131).wrapping_add(byte.into()));
    // A field holds it as a real, so it is a remainder by the last prime that `f32` counts up to.
    (sum % 16_777_213) as i32
}

/// NVRTC takes only ASCII identifiers.
fn spell(letter: char) -> String {
    let greek = |first: char| GREEK.split(' ').nth(letter as usize - first as usize).unwrap_or("x");
    match letter {
        _ if letter.is_ascii() => letter.to_string(),
        'α'..='ω' => greek('α').to_owned(),
        'Α'..='Ω' => camel_case(greek('Α')),
        _ => format!("u{:x}", u32::from(letter)),
    }
}

/// Macros are in capitals or mixed case, so only names that are plainly neither are kept.
fn is_free(name: &str) -> bool {
    if RESERVED.split(' ').any(|word| word == name) {
        return false;
    }
    if name.len() == 1 || !name.contains(|c: char| c.is_ascii_uppercase()) {
        return !MACRO_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    }
    let mut letters = name.chars();
    let is_camel_case = letters.next().is_some_and(|c| c.is_ascii_uppercase())
        && letters.next().is_some_and(|c| c.is_ascii_lowercase())
        && !name.contains('_');
    let mut support = SUPPORT.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    is_camel_case && !name.starts_with("Tuple") && !support.any(|word| word == name)
}

/// `mass_setup` gives `MassSetup`.
pub fn camel_case(name: &str) -> String {
    let words = name.split('_').flat_map(|word| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters)
    });
    words.collect()
}
