//! Numbers as C++.

/// A table that the compiler reads as it compiles, with `per_line` numbers on each line.
pub(super) fn table<T: std::fmt::Debug>(declaration: &str, values: &[T], per_line: usize) -> String {
    // `Debug` writes the shortest digits that read back as the same real.
    let line = |line: &[T]| format!("   {}\n", line.iter().map(|x| format!(" {x:?},")).collect::<String>());
    let lines: String = values.chunks(per_line.max(1)).map(line).collect();
    format!("__device__ constexpr {declaration}[] = {{\n{lines}}};\n")
}

/// The items with commas between them.
pub(super) fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
