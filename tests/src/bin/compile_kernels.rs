//! Puts HIP sources through the real compilers, which need no GPU.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ceed_dsl::Device;
use clap::Parser;

/// The shared memory that a block has on an AMD card.
const MAX_SHARED_BYTES: usize = 64 << 10;

/// Compiles HIP sources as ceed-dsl would, with hiprtc or NVRTC, and prints what each kernel uses.
///
/// With CEED_DSL_SAVE_KERNELS set to a folder, the tests leave every source that they compile
/// there, with the shapes that its kernels were launched in.
#[derive(Parser)]
struct Flags {
    /// `.hip` files, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// AMD architectures such as gfx942, or NVIDIA ones such as sm_90
    #[arg(long, value_delimiter = ',', default_value = "gfx90a,gfx942,gfx1100")]
    arch: Vec<String>,
    /// Fails if a kernel spills vector registers
    #[arg(long)]
    no_spills: bool,
}

/// What a compiler says of one kernel.
#[derive(Debug, Default, PartialEq)]
struct Usage {
    registers: usize,
    /// Vector registers on AMD, and bytes stored on NVIDIA.
    spills: usize,
    stack_bytes: usize,
    shared_bytes: usize,
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    let files = source_files(&flags.paths)?;
    ensure!(!files.is_empty(), "there is no .hip file in {:?}", flags.paths);
    let mut failures = 0;
    for architecture in &flags.arch {
        // A missing compiler is one failure, not one for each file.
        Device::cross_compile(architecture, "extern \"C\" __global__ void empty() {}")?;
        for file in &files {
            if let Err(error) = check(architecture, file, flags.no_spills) {
                eprintln!("FAILED {architecture} {}: {error:#}", file.display());
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} compiles failed");
    println!("{} sources compiled for {}", files.len(), flags.arch.join(", "));
    Ok(())
}

fn source_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_file() {
            files.push(path.clone());
            continue;
        }
        for entry in fs::read_dir(path).with_context(|| path.display().to_string())? {
            files.extend(Some(entry?.path()).filter(|file| file.extension() == Some("hip".as_ref())));
        }
    }
    files.sort();
    Ok(files)
}

fn check(architecture: &str, file: &Path, no_spills: bool) -> Result<()> {
    let (source, stem) = (fs::read_to_string(file)?, file.file_stem().unwrap_or_default().to_string_lossy());
    if let Some(instruction) = foreign_instruction(architecture, &source) {
        println!("{architecture:7} {stem:32} is for cards that have {instruction}");
        return Ok(());
    }
    let log = Device::cross_compile(architecture, &source)?;
    let kernels = usages(&log);
    ensure!(!kernels.is_empty(), "the log names no kernel:\n{log}");
    // A source that was never launched has no such file.
    let launches = fs::read_to_string(file.with_extension("launches")).unwrap_or_default();
    for (name, usage) in kernels {
        let (threads, dynamic_bytes) = largest_launch(&launches, name);
        let shared = usage.shared_bytes + dynamic_bytes;
        let Usage { registers, spills, stack_bytes, .. } = usage;
        println!(
            "{architecture:7} {stem:32} {name:32} registers {registers:3}  spills {spills:4}  \
             stack {stack_bytes:5}  shared {shared:5}  threads {threads:4}"
        );
        ensure!(
            shared <= MAX_SHARED_BYTES,
            "`{name}` has {shared} bytes of shared memory, and the limit is {MAX_SHARED_BYTES}"
        );
        ensure!(!no_spills || spills == 0, "`{name}` spills");
    }
    Ok(())
}

/// A matrix instruction of the source that the library would not give to such a card.
fn foreign_instruction(architecture: &str, source: &str) -> Option<&'static str> {
    let capability = architecture.strip_prefix("sm_").and_then(|number| number.parse().ok()).unwrap_or(0);
    let has_mfma = ["gfx90a", "gfx94", "gfx95"].iter().any(|name| architecture.starts_with(name));
    let instructions = [
        ("mfma", "__builtin_amdgcn_mfma", has_mfma),
        ("mma", "mma.sync", capability >= 80),
        ("mma with 16 rows", "MMA_HAS_16_ROWS = true", capability >= 90),
    ];
    instructions.into_iter().find(|&(_, mark, has_it)| !has_it && source.contains(mark)).map(|(name, ..)| name)
}

/// The threads and dynamic shared memory of `kernel`, from lines of its name and those two.
fn largest_launch(launches: &str, kernel: &str) -> (usize, usize) {
    let shape = |line: &str| {
        let (threads, bytes) = line.strip_prefix(kernel)?.strip_prefix(' ')?.split_once(' ')?;
        Some((threads.parse().ok()?, bytes.parse().ok()?))
    };
    let shapes = launches.lines().filter_map(shape);
    shapes.max_by_key(|&(_, bytes)| bytes).unwrap_or_default()
}

/// Reads the remarks of hiprtc, or those of NVRTC's assembler.
fn usages(log: &str) -> BTreeMap<&str, Usage> {
    let mut kernels = BTreeMap::<_, Usage>::new();
    let mut kernel = None;
    for line in log.lines() {
        let word_after = |label| line.split_once(label)?.1.split([' ', '\'']).next();
        let word_before = |label| line.split_once(label)?.0.rsplit(' ').next();
        kernel = word_after("Function Name: ").or(word_after("entry function '")).or(kernel);
        let Some(kernel) = kernel else { continue };
        let usage = kernels.entry(kernel).or_default();
        for (total, amd, nvidia) in [
            (&mut usage.registers, " VGPRs: ", " registers"),
            (&mut usage.spills, "VGPRs Spill: ", " bytes spill stores"),
            (&mut usage.stack_bytes, "[bytes/lane]: ", " bytes stack frame"),
            (&mut usage.shared_bytes, "[bytes/block]: ", " bytes smem"),
        ] {
            let word = word_after(amd).or(word_before(nvidia));
            *total += word.and_then(|word| word.parse().ok()).unwrap_or(0);
        }
    }
    kernels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_compilers_remarks_are_read() {
        let amd = "k.hip:1:1: remark: Function Name: mass [-Rpass]
            k.hip:1:1: remark:     SGPRs: 20 [-Rpass]
            k.hip:1:1: remark:     VGPRs: 40 [-Rpass]
            k.hip:1:1: remark:     ScratchSize [bytes/lane]: 16 [-Rpass]
            k.hip:1:1: remark:     VGPRs Spill: 8 [-Rpass]
            k.hip:1:1: remark:     LDS Size [bytes/block]: 512 [-Rpass]";
        let nvidia = "ptxas info    : Compiling entry function 'mass' for 'sm_90'
            16 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads
            ptxas info    : Used 40 registers, used 1 barriers, 512 bytes smem";
        let usage = Usage { registers: 40, spills: 8, stack_bytes: 16, shared_bytes: 512 };
        let expected = BTreeMap::from([("mass", usage)]);
        assert_eq!(usages(amd), expected);
        assert_eq!(usages(nvidia), expected);
    }

    #[test]
    fn the_launch_with_most_shared_memory_counts() {
        let launches = "mass 64 100\nmass_setup 128 900\nmass 32 200\n";
        assert_eq!(largest_launch(launches, "mass"), (32, 200));
    }
}
