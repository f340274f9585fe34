//! Tells a machine that has no GPU from one whose GPU is out of reach, and finds what would help.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use super::driver::Vendor;
use super::library::LoadError;
use crate::error::{DeviceError, Error, Result};

/// How far the search for a vendor's GPU got.
#[derive(Clone, Copy)]
pub(super) enum Symptom {
    NoLibrary,
    BrokenLibrary,
    /// The library works, and counts none.
    NoGpu,
}

/// The traces that a vendor's GPU leaves on Linux, and the advice of that vendor's manuals.
struct Signs {
    /// What the kernel's driver makes, below the root.
    node: &'static str,
    pci_vendor: &'static str,
    /// The environment variables that choose among the GPUs.
    filters: &'static [&'static str],
    install: &'static str,
    load_driver: &'static str,
    get_access: &'static str,
    look_further: &'static str,
}

const AMD: Signs = Signs {
    node: "dev/kfd",
    pci_vendor: "0x1002",
    filters: &["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
    install: "install ROCm 5, 6 or 7 in full, and set HIP_PATH to its folder",
    load_driver: "load the kernel module amdgpu, or give the container `--device /dev/kfd --device /dev/dri`",
    get_access: "join the group that owns it, usually `render` or `video`, and log in again",
    look_further: "check that `rocminfo` lists the card, and that you may read and write /dev/dri/renderD*",
};

const NVIDIA: Signs = Signs {
    node: "dev/nvidiactl",
    pci_vendor: "0x10de",
    filters: &["CUDA_VISIBLE_DEVICES"],
    install: "install the libraries of NVIDIA's driver, and keep the toolkit's folder `stubs` out of LD_LIBRARY_PATH",
    load_driver: "load the kernel module nvidia, or give the container `--gpus all`",
    get_access: "get the right to read and write /dev/nvidia*, usually by joining the group `video`",
    look_further: "check that `nvidia-smi` lists the card, and that you may read and write /dev/nvidia*",
};

/// The error for a GPU that was not found, with a remedy unless there just is none.
pub(super) fn absent(vendor: Vendor, symptom: Symptom, reason: impl ToString) -> Error {
    let signs = match vendor {
        Vendor::Amd => &AMD,
        Vendor::Nvidia => &NVIDIA,
    };
    let filter = signs.filters.iter().find_map(|&name| Some((name, std::env::var(name).ok()?)));
    let remedy = signs.remedy(symptom, Path::new("/"), filter);
    DeviceError::Absent { kind: vendor.kind(), reason: reason.to_string(), remedy }.into()
}

/// The error for a vendor's first library, which did not load.
pub(super) fn not_loaded(vendor: Vendor, error: LoadError) -> Error {
    let symptom = match error {
        LoadError::Missing(_) => Symptom::NoLibrary,
        LoadError::Broken { .. } => Symptom::BrokenLibrary,
    };
    absent(vendor, symptom, error)
}

/// `ordinal` as the driver takes it, if it is one of the driver's `count` GPUs.
pub(super) fn check_ordinal(vendor: Vendor, ordinal: usize, count: i32) -> Result<i32> {
    match usize::try_from(count).unwrap_or(0) {
        0 => Err(absent(vendor, Symptom::NoGpu, "the driver sees no GPU")),
        count if ordinal < count => Ok(ordinal as i32),
        count => Err(DeviceError::NoSuchOrdinal { kind: vendor.kind(), ordinal, count }.into()),
    }
}

impl Signs {
    /// `filter` is the first of `filters` that is set, and its value.
    fn remedy(&self, symptom: Symptom, root: &Path, filter: Option<(&str, String)>) -> Option<String> {
        let (node, name) = (root.join(self.node), self.node);
        // Users hide all GPUs with the first two, and Slurm does with the last.
        let is_hidden = filter.as_ref().is_some_and(|(_, value)| ["", "-1", "NoDevFiles"].contains(&value.as_str()));
        match symptom {
            Symptom::BrokenLibrary => Some(self.install.into()),
            _ if is_hidden => None,
            Symptom::NoLibrary => {
                node.exists().then(|| format!("/{name} shows that there is a GPU, so {}", self.install))
            }
            Symptom::NoGpu => match (File::options().read(true).write(true).open(node), filter) {
                (Ok(_), Some((filter, value))) => Some(format!("{filter} is {value:?}, so check that it names a GPU")),
                (Ok(_), None) => Some(self.look_further.into()),
                (Err(error), _) if error.kind() == ErrorKind::NotFound => {
                    self.has_card(root).then(|| format!("there is a card and no /{name}, so {}", self.load_driver))
                }
                (Err(error), _) => Some(format!("/{name} cannot be opened: {error}, so {}", self.get_access)),
            },
        }
    }

    /// Whether the PCI bus has one of the vendor's display controllers or accelerators.
    fn has_card(&self, root: &Path) -> bool {
        fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten().any(|device| {
            let starts =
                |file, start| fs::read_to_string(device.path().join(file)).is_ok_and(|it| it.starts_with(start));
            starts("vendor", self.pci_vendor) && (starts("class", "0x03") || starts("class", "0x12"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A root folder with these files.
    fn machine(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    fn on_the_bus(vendor: &str, class: &str) -> tempfile::TempDir {
        machine(&[("sys/bus/pci/devices/0/vendor", vendor), ("sys/bus/pci/devices/0/class", class)])
    }

    #[test]
    fn a_machine_with_no_gpu_needs_no_remedy() {
        let (sound_chip, other_card) = (on_the_bus("0x1002\n", "0x040300\n"), on_the_bus("0x8086\n", "0x030000\n"));
        for root in [machine(&[]), sound_chip, other_card] {
            for (signs, symptom) in [&AMD, &NVIDIA].map(|it| [(it, Symptom::NoLibrary), (it, Symptom::NoGpu)]).concat()
            {
                assert_eq!(signs.remedy(symptom, root.path(), None), None);
            }
        }
    }

    #[test]
    fn each_obstacle_gets_its_remedy() {
        for signs in [&AMD, &NVIDIA] {
            // Permissions do not hold back root, but a folder in the node's place does.
            let closed = machine(&[(&format!("{}/file", signs.node), "")]);
            let (open, no_driver) = (machine(&[(signs.node, "")]), on_the_bus(signs.pci_vendor, "0x120000\n"));
            let filter = |value: &str| Some(("FILTER", value.to_owned()));
            for (symptom, root, filter, words) in [
                (Symptom::BrokenLibrary, &machine(&[]), None, signs.install),
                (Symptom::NoLibrary, &open, None, signs.install),
                (Symptom::NoGpu, &closed, filter("0"), signs.get_access),
                (Symptom::NoGpu, &no_driver, None, signs.load_driver),
                (Symptom::NoGpu, &open, None, signs.look_further),
                (Symptom::NoGpu, &open, filter("7"), "FILTER is \"7\""),
            ] {
                let remedy = signs.remedy(symptom, root.path(), filter).unwrap();
                assert!(remedy.contains(words), "{remedy}");
            }
            for hidden in ["", "-1"] {
                assert_eq!(signs.remedy(Symptom::NoGpu, closed.path(), filter(hidden)), None);
            }
        }
    }
}
