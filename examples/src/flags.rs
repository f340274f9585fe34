//! The flags of every program that solves a problem.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use ceed_dsl::{Device, DeviceKind, Mesh, Ranks, Space, Topology};
use clap::builder::RangedU64ValueParser;

use crate::{Job, JobFlags};

/// Where to run.
#[derive(clap::Args, Debug)]
#[command(about = None, long_about = None)]
pub struct DeviceFlags {
    /// Where to run; `auto` is what CEED_DSL_DEVICE names, or else HIP, CUDA or the CPU
    #[arg(long, default_value = "auto", value_parser = ["auto", "cpu", "hip", "cuda"])]
    device: String,

    /// The number of CPU threads [default: one for each core, shared among a machine's ranks]
    #[arg(long, value_name = "N", value_parser = from_1_to(1024))]
    threads: Option<usize>,

    /// The reals in a CPU's SIMD register: 8 for AVX-512, 4 for AVX2, or 2 [default: the most that it has]
    #[arg(long, value_name = "N", requires = "threads")]
    lanes: Option<usize>,
}

impl DeviceFlags {
    /// Opens the device, gives work on the host the same number of threads, and from then on prints
    /// the library's warnings, or what `RUST_LOG` asks for. Call it once.
    pub fn open(&self) -> Result<Device> {
        self.open_for(&Ranks::default())
    }

    pub(crate) fn open_for(&self, ranks: &Ranks) -> Result<Device> {
        env_logger::try_init_from_env(env_logger::Env::new().default_filter_or("warn"))?;
        let device = ranks.device(&self.device)?;
        let device = match (device.kind(), self.threads, self.lanes) {
            (DeviceKind::Cpu, Some(threads), None) => Device::cpu_with_threads(threads)?,
            (DeviceKind::Cpu, Some(threads), Some(lanes)) => {
                let has_them = |device: &Device| device.to_string().ends_with(&format!(" {lanes} lanes)"));
                let found = Device::cpu_simd_levels(threads)?.into_iter().find(has_them);
                found.ok_or_else(|| {
                    anyhow!("--lanes is {lanes}, and this CPU has no SIMD register of that many reals")
                })?
            }
            _ => device,
        };
        // Zero is rayon's default. Left to start later, the pool would panic if it could not.
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0));
        pool.build_global().map_err(|error| anyhow!("cannot start the threads: {error}"))?;
        Ok(device)
    }
}

/// Where to solve, on which mesh, and what to put out.
#[derive(clap::Args, Debug)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// Where to run
    #[command(flatten)]
    pub job: JobFlags,

    /// The polynomial degree: 1 to 12, or 1 to 8 on triangles, tetrahedra, prisms and pyramids
    #[arg(long, value_name = "P", default_value_t = 3, value_parser = from_1_to(12))]
    pub degree: usize,

    /// A Gmsh file (2.2, 4.0 or 4.1, text or binary) in place of the box
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dim", "dofs", "simplices"])]
    mesh: Option<PathBuf>,

    /// Join the sides that the file's $Periodic section names
    #[arg(long, requires = "mesh")]
    pub periodic: bool,

    /// The dimension of the box, which is the unit cube with distorted cells
    #[arg(long, value_name = "D", default_value_t = 3, value_parser = from_1_to(3))]
    pub dim: usize,

    /// About how many unknowns the box has, such as 2e6 [default: 1e3 in 1D, 3e4 in 2D, 1e5 in 3D]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,

    /// Cut the box into triangles or tetrahedra
    #[arg(long)]
    simplices: bool,

    /// Write the solution for ParaView; on several ranks as FILE.pvtu, with a piece for each
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    pub output: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl Flags {
    /// Reads the mesh, or makes a box for a problem with about this many unknowns at each node of a Lagrange space.
    pub fn mesh(&self, job: &Job, unknowns_at_node: usize) -> Result<Mesh> {
        if let Some(path) = &self.mesh {
            return job.read_mesh(path, self.periodic);
        }
        let (topology, dofs) = self.cell_and_dofs();
        Ok(Mesh::distorted_box_on(&job.ranks, topology, self.degree, dofs / unknowns_at_node)?)
    }

    /// Whether the mesh is read from a file.
    pub fn has_mesh_file(&self) -> bool {
        self.mesh.is_some()
    }

    /// Like [`mesh`](Self::mesh), for a scalar discontinuous space.
    pub fn discontinuous_mesh(&self, job: &Job) -> Result<Mesh> {
        if self.mesh.is_some() {
            return self.mesh(job, 1);
        }
        let vertices = self.cubes_along_side(1).saturating_add(1).saturating_pow(self.dim as u32);
        Ok(Mesh::distorted_box_on(&job.ranks, self.cell_and_dofs().0, 1, vertices)?)
    }

    /// Reads the mesh and joins its periodic sides, or makes a periodic box with curved cells for a
    /// discontinuous space of `num_comp` components.
    pub fn periodic_mesh(&self, job: &Job, num_comp: usize) -> Result<Mesh> {
        if let Some(path) = &self.mesh {
            return job.read_mesh(path, true);
        }
        let counts = vec![self.cubes_along_side(num_comp); self.dim];
        let wave = |x: f64| (std::f64::consts::TAU * x).sin();
        let wavy = |x: [f64; 3]| std::array::from_fn(|k| x[k] + 0.02 * wave(x[k]) * wave(x[(k + 1) % self.dim]));
        let mesh = Mesh::unit_box_on(&job.ranks, self.cell_and_dofs().0, &counts)?;
        Ok(job.ranks.agree(mesh.mapped(self.degree.min(2), wavy))?.periodic()?)
    }

    fn cell_and_dofs(&self) -> (Topology, usize) {
        let (topology, dofs) = match (self.dim, self.simplices) {
            (1, _) => (Topology::Line, 1_000),
            (2, false) => (Topology::Quad, 30_000),
            (2, true) => (Topology::Triangle, 30_000),
            (_, false) => (Topology::Hex, 100_000),
            (_, true) => (Topology::Tet, 100_000),
        };
        (topology, self.dofs.unwrap_or(dofs))
    }

    /// For about as many discontinuous unknowns as were asked for. A cube is cut into `dim!` simplices.
    fn cubes_along_side(&self, num_comp: usize) -> usize {
        let in_cube: usize = (0..self.dim).map(|k| self.degree + 1 + if self.simplices { k } else { 0 }).product();
        let cubes = self.cell_and_dofs().1 as f64 / (num_comp * in_cube) as f64;
        (cubes.powf(1.0 / self.dim as f64).round() as usize).max(1)
    }

    /// Reads or makes the mesh, and numbers a Lagrange space on it.
    pub fn space(&self, job: &Job, num_comp: usize) -> Result<Space> {
        Ok(Space::new(&self.mesh(job, num_comp)?, self.degree, num_comp)?)
    }
}

fn from_1_to(max: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=max)
}

/// Takes `1e6` too. A count past the integers saturates, and the mesh refuses it.
pub fn parse_count(text: &str) -> Result<usize, &'static str> {
    let count = text.parse::<f64>().ok().filter(|count| (1.0..f64::INFINITY).contains(count));
    count.map(|count| count as usize).ok_or("expected a number of at least 1")
}

/// Catches a wrong path before the solve, and keeps a slip from overwriting the mesh.
pub fn parse_output(text: &str) -> Result<PathBuf, String> {
    parse_path(text, &["vtu", "pvtu"])
}

/// The same for a file with one of these endings.
pub fn parse_path(text: &str, endings: &[&str]) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    if !path.extension().is_some_and(|found| endings.iter().any(|ending| found.eq_ignore_ascii_case(ending))) {
        return Err(format!("the name must end in .{}", endings.join(" or .")));
    }
    if !path.with_file_name(".").is_dir() {
        return Err("its folder does not exist".into());
    }
    Ok(path)
}

/// Takes any finite number.
pub fn parse_real(text: &str) -> Result<f64, String> {
    let value = text.trim().parse::<f64>().ok().filter(|value| value.is_finite());
    value.ok_or_else(|| format!("{text:?} is not a finite number, such as -1.5 or 2e3"))
}

/// Takes a finite number above zero.
pub fn parse_positive(text: &str) -> Result<f64, String> {
    parse_real(text).and_then(|value| if value > 0.0 { Ok(value) } else { Err("it must be positive".into()) })
}

/// Reads `f32` or `f64`.
pub fn parse_precision(text: &str) -> Result<ceed_dsl::Precision, String> {
    let all = [ceed_dsl::Precision::F32, ceed_dsl::Precision::F64];
    all.into_iter().find(|precision| precision.to_string() == text).ok_or_else(|| "use f32 or f64".to_owned())
}
