//! Writes the library's header to the file that its argument names.

fn main() -> std::io::Result<()> {
    conduction::LIBRARY.write_header(std::env::args_os().nth(1).unwrap_or("conduction.h".into()))
}
