//! The HIP text of a function's derivative: the same text over dual numbers, behind an adapter.

use crate::template::{TANGENT, Type};

/// What a derivative does with one of the function's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It is read, and held fixed.
    Fixed,
    /// It is read, and its tangent follows after all other arguments.
    Varied,
    /// Its tangent is written in its place.
    Output,
    /// It is written, and dropped.
    Store,
}

/// The overload of `Zip` for a struct with `len` members.
pub fn zip_struct(name: &str, len: usize) -> String {
    zip("", name, len)
}

/// The overload of `Zip` for the tuples of this length.
pub fn zip_tuple(len: usize) -> String {
    let members: Vec<_> = (0..len).map(|i| format!("T{i}")).collect();
    let generics: String = members.iter().map(|member| format!("class {member}, ")).collect();
    zip(&generics, &format!("Tuple{len}<{}>", members.join(", ")), len)
}

fn zip(generics: &str, name: &str, len: usize) -> String {
    let names = |side: &str| (0..len).map(|i| format!("{side}{i}")).collect::<Vec<_>>().join(", ");
    let mut body: String = (0..len).map(|i| format!("  Zip(to{i}, from{i}, edit);\n")).collect();
    if len > 0 {
        body = format!("  auto &[{}] = to;\n  const auto &[{}] = from;\n{body}", names("to"), names("from"));
    }
    format!(
        "template <{generics}class From, class Edit> INLINE void Zip({name} &to, const From &from, Edit &edit) {{\n{body}}}\n"
    )
}

/// The `qfunction` over plain reals, and the types of its arguments.
///
/// Each of `arguments` has its type over dual numbers, and its number of reals.
pub fn adapter(arguments: &[(Use, &Type, usize)]) -> (String, Vec<String>) {
    let (mut first, mut last) = (Vec::new(), Vec::new());
    let (mut before, mut call, mut after) = (String::new(), String::new(), String::new());
    for (i, &(usage, Type { name: ty, .. }, len)) in arguments.iter().enumerate() {
        let plain = format!("Plain<{len}>");
        let start = match usage {
            Use::Fixed => format!(" = Lift<{ty}>(value{i})"),
            Use::Varied => format!(" = WithTangent(Lift<{ty}>(value{i}), Lift<{ty}>(tangent{i}))"),
            Use::Output | Use::Store => "{}".to_owned(),
        };
        before += &format!("  {ty} dual{i}{start};\n");
        call += &format!(", dual{i}");
        match usage {
            Use::Fixed | Use::Varied => first.push((plain.clone(), format!("value{i}"))),
            Use::Output => {
                first.push((plain.clone(), format!("&tangent{i}")));
                after += &format!("  Flatten(TangentOf(dual{i}), tangent{i}.reals);\n");
            }
            Use::Store => {}
        }
        last.extend((usage == Use::Varied).then(|| (plain, format!("tangent{i}"))));
    }
    first.append(&mut last);
    let parameters: String = first.iter().map(|(ty, name)| format!(", {ty} {name}")).collect();
    let text = format!(
        "{}\nINLINE void qfunction(u32 &fault, const plain::physics::Params &params{parameters}) {{\n\
         {before}  qfunction(fault, Constant<Params>(params){call});\n{after}}}\n",
        TANGENT,
    );
    (text, first.into_iter().map(|(ty, _)| ty).collect())
}
