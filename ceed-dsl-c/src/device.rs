//! Devices.

use std::io::Write;

use ceed_dsl::Device;
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::arguments::{Size, Stream};
use crate::constants::kind_of_device;
use crate::error::Result;
use crate::handles::{Handle, New};

/// A program in C cannot install a logger, and would miss the library's warnings.
struct Warnings;

impl Log for Warnings {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let _ = writeln!(std::io::stderr(), "ceed-dsl: warning: {}", record.args());
        }
    }

    fn flush(&self) {}
}

fn show_warnings() {
    if log::set_logger(&Warnings).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

pub fn device_create(name: String, device: New<Device>) -> Result {
    show_warnings();
    device.set(name.parse()?)
}

pub fn device_create_cpu(num_threads: usize, device: New<Device>) -> Result {
    show_warnings();
    device.set(Device::cpu_with_threads(num_threads)?)
}

pub fn device_create_on_stream(gpu: Handle<Device>, stream: Stream, device: New<Device>) -> Result {
    // SAFETY: the header passes these conditions on to the application.
    device.set(unsafe { gpu.with_stream(stream.0) }?)
}

pub fn device_create_deterministic(original: Handle<Device>, device: New<Device>) -> Result {
    device.set(original.deterministic())
}

pub fn device_get_kind(device: Handle<Device>, kind: Size) -> Result {
    kind.set(kind_of_device(device.kind()))
}

pub fn device_synchronize(device: Handle<Device>) -> Result {
    Ok(device.synchronize()?)
}
