//! The Schur complement of a mixed Poisson problem, with a sparse inverse of the flux's mass, as a matrix.
//!
//! That inverse is `T D⁻¹ Tᵀ`, so the matrix is a sum over the columns of `B T`. The rank that owns a column gathers all of
//! it and adds its term. That rank's matrix thus has further ghosts, for the rows that only its neighbours had.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use super::condensed::CondensedJacobi;
use super::{BlockBuilder, BlockPreconditioner, Shape, refusal, signs};
use crate::backend::gpu::lock;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::operator::NodeLayout;
use crate::parallel::{Owners, Unknown};
use crate::solver::dirichlet::Dirichlet;
use crate::solver::preconditioner::Preconditioner;
use crate::solver::report::{Report, Stopwatch};
use crate::{Amg, Composite, Device, Halo, LinearOperator, Result, SparseMatrix, Vector, memory};

/// An entry of `Bᵀ` that is this much smaller than the largest of its row is a zero that rounding has spoilt. On
/// hexahedra most are.
const ROUNDING: f64 = 1e-12;

impl BlockPreconditioner {
    /// An approximate block factorisation of a saddle point `[A Bᵀ; B -C]` whose `A` is a mass matrix, as that of Darcy's
    /// equations is. The [ranges](crate::Space::range) of the `flux` and of the scalar `pressure` cover its vector.
    /// Collective.
    ///
    /// It takes the diagonal `D` for `A`, and [`Amg`] on the matrix `C + B D⁻¹ Bᵀ` for the Schur complement. On cells other
    /// than quadrilaterals and hexahedra, it first changes to a basis of the flux that is more nearly orthogonal.
    pub fn mixed_poisson<'a>(
        system: impl Into<Composite>,
        conditions: impl Into<Option<&'a Dirichlet>>,
        flux: Range<usize>,
        pressure: Range<usize>,
    ) -> Result<Self> {
        of_mixed_poisson(system.into(), conditions.into(), [flux, pressure])
    }
}

fn of_mixed_poisson(
    system: Composite,
    conditions: Option<&Dirichlet>,
    ranges: [Range<usize>; 2],
) -> Result<BlockPreconditioner> {
    let (of_flux, [flux, pressure]) = (OnceCell::new(), ranges.clone());
    BlockBuilder::new(Shape::Full, system, conditions)
        .block(flux, |mass, conditions| {
            CondensedJacobi::new(mass, conditions).map(|it| of_flux.get_or_init(|| it).clone())
        })
        .schur_complement(pressure, |system, conditions| {
            SchurAmg::new(system, conditions, ranges, of_flux.get().expect("blocks are made in their order"))
        })
        .build()
}

struct SchurAmg {
    conditions: Dirichlet,
    /// Those of the flux and of the pressure.
    ranges: [Range<usize>; 2],
    halo: Option<Halo>,
    amg: Amg,
    /// On several ranks, an input and an output with the matrix's further ghosts.
    longer: Option<Mutex<[Vector; 2]>>,
    setup: Duration,
}

impl SchurAmg {
    /// Collective.
    fn new(
        system: &Composite,
        conditions: &Dirichlet,
        ranges: [Range<usize>; 2],
        of_flux: &CondensedJacobi,
    ) -> Result<Self> {
        let watch = Stopwatch::start(system.device())?;
        let halo = system.halo().map(|halo| halo.of_range(&ranges[1])).transpose()?;
        let matrix = assemble(system, &conditions.block(ranges[1].clone())?, &ranges, of_flux)?;
        let zeros = || Vector::zeros(system.device(), matrix.input_len());
        let longer = if halo.is_some() { Some(Mutex::new([zeros()?, zeros()?])) } else { None };
        let mut amg = Amg::of_matrix(matrix, None, &NodeLayout::scalar())?;
        // With one cycle the iterations grow with the mesh.
        amg.cycle_twice()?;
        Ok(Self { conditions: conditions.clone(), ranges, halo, amg, longer, setup: watch.elapsed()? })
    }
}

/// Its rows and columns are empty at the pressures that `conditions` fix. Collective.
fn assemble(
    system: &Composite,
    conditions: &Dirichlet,
    [flux, pressure]: &[Range<usize>; 2],
    of_flux: &CondensedJacobi,
) -> Result<SparseMatrix> {
    let (device, cpu) = (system.device(), system.device().host_cpu());
    let mut is_free = memory::filled(pressure.len(), true)?;
    conditions.indices().places().iter().for_each(|&index| is_free[index as usize] = false);
    let with_free_columns = |block: &Composite| {
        let assembled = block.assemble()?;
        let all = assembled.to_csr()?;
        Csr::from_rows(&cpu, [all.num_rows(), all.num_cols], &|row, kept| {
            let least = ROUNDING * all.entries(row).fold(0.0, |largest, (_, value)| value.abs().max(largest));
            let counts = |&(column, value): &(usize, f64)| is_free[column] && value.abs() > least;
            all.entries(row).filter(counts).for_each(|(column, value)| kept.push(column, value));
        })
    };
    // An assembly goes column by column, and `Bᵀ` has fewer than `B`.
    let Some(gradient) = system.signed_block(flux, pressure, false)? else {
        return refusal("the system does not couple the pressure to the flux".into());
    };
    let own_block =
        signs::positive_block(system, pressure, conditions)?.map(|it| with_free_columns(&it.0)).transpose()?;
    let mut columns = with_free_columns(&gradient)?;
    if let Some(basis) = &of_flux.basis {
        columns = basis.transposed.to_host()?.product(&cpu, &columns)?;
    }
    let gather =
        |whole: &Halo| gather_columns(&mut columns, [&whole.of_range(flux)?, &whole.of_range(pressure)?], device);
    let halo = system.halo().map(gather).transpose()?;
    let rows = columns.transpose(&cpu)?;

    let weights = of_flux.weights.to_vec()?;
    let matrix = Csr::from_rows(&cpu, [rows.num_rows(); 2], &|row, sums| {
        for (middle, factor) in rows.entries(row).filter(|&(middle, _)| weights[middle] != 0.0) {
            let ((indices, values), factor) = (columns.row(middle), factor * weights[middle]);
            sums.add_all(indices, &|n| factor * values[n]);
        }
        if let Some(block) = own_block.as_ref().filter(|_| is_free.get(row) == Some(&true)) {
            block.entries(row).for_each(|(column, value)| sums.add(column, value));
        }
    })?;
    let matrix = SparseMatrix::from(DeviceCsr::new(device, matrix)?);
    halo.map_or(Ok(matrix.clone()), |halo| matrix.between(&halo, &halo))
}

/// Moves the rows of `columns` that are ghosts of the `flux` to their owners. Returns the halo of the `pressure` with the
/// ghosts that those bring along, which come last. Collective.
fn gather_columns(columns: &mut Csr, [flux, pressure]: [&Halo; 2], device: &Device) -> Result<Halo> {
    let (ranks, size) = (flux.ranks(), flux.ranks().size());
    let (flux_owners, pressure_owners) = (Owners::new(flux)?, Owners::new(pressure)?);
    let number = |place: usize| {
        let Unknown { rank, index } = pressure_owners.of(place);
        (index * size + rank) as u64
    };
    let messages = flux.ghosts().flat_map(|ghost| {
        let Unknown { rank, index } = flux_owners.of(ghost);
        columns.entries(ghost).map(move |(place, value)| (rank, [index as u64, number(place), value.to_bits()]))
    });
    let received: Vec<[u64; 3]> = ranks.deliver(messages)?;

    let mut numbers = memory::collect((0..pressure.local_len()).map(number))?;
    let mut ghosts: HashMap<_, _> = pressure.ghosts().map(|place| (numbers[place], place)).collect();
    let mut more: HashMap<usize, Vec<(usize, f64)>> = HashMap::new();
    for [column, number, value] in received {
        let place = match (number as usize % size, number as usize / size) {
            (rank, index) if rank == ranks.rank() => index,
            _ => *ghosts.entry(number).or_insert_with(|| {
                numbers.push(number);
                numbers.len() - 1
            }),
        };
        more.entry(column as usize).or_default().push((place, f64::from_bits(value)));
    }
    *columns = Csr::from_rows(&device.host_cpu(), [columns.num_rows(), numbers.len()], &|column, sums| {
        if flux_owners.of(column).rank == ranks.rank() {
            let all = columns.entries(column).chain(more.get(&column).into_iter().flatten().copied());
            all.for_each(|(place, value)| sums.add(place, value));
        }
    })?;
    let owners = numbers.iter().map(|&number| number as usize % size).enumerate();
    Halo::with_ghosts(ranks, &numbers, &memory::collect(owners.filter(|&(_, owner)| owner != ranks.rank()))?)
}

impl LinearOperator for SchurAmg {
    fn device(&self) -> &Device {
        self.amg.device()
    }

    fn input_len(&self) -> usize {
        self.ranges[1].len()
    }

    fn output_len(&self) -> usize {
        self.ranges[1].len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let Some(longer) = &self.longer else {
            return self.amg.apply(input, output);
        };
        let [rhs, solution] = &mut *lock(longer);
        rhs.copy_range(0, input, 0..self.ranges[1].len())?;
        self.amg.apply(rhs, solution)?;
        output.copy_range(0, solution, 0..self.ranges[1].len())
    }

    fn halo(&self) -> Option<&Halo> {
        self.halo.as_ref()
    }

    fn is_fixed_matrix(&self) -> bool {
        self.amg.is_fixed_matrix()
    }
}

/// The matrix's pattern depends on its numbers, so a refresh makes the levels anew.
impl Preconditioner for SchurAmg {
    fn refresh(&mut self, system: &Composite) -> Result<()> {
        let (flux, conditions) = (&self.ranges[0], self.conditions.block(self.ranges[0].clone())?);
        let Some((mass, _)) = signs::positive_block(system, flux, &conditions)? else {
            return refusal("the flux's block has become zero".into());
        };
        *self = Self::new(system, &self.conditions, self.ranges.clone(), &CondensedJacobi::new(&mass, &conditions)?)?;
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        Ok(Report::of("Schur complement", self, self.setup)?.with_part(self.amg.report()?))
    }
}
