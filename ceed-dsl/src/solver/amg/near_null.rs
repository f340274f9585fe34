//! The errors that smoothing leaves on the finest level: the constants of each component, a solid's rotations, and the
//! user's own.

use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::operator::{NodalField, NodeLayout};
use crate::{Result, Vector, memory};

/// The near-null vectors of a level, and the nodes that its unknowns make up.
pub(super) struct NearNull {
    /// The node of each unknown.
    pub nodes: Vec<u32>,
    /// The field of each node. No aggregate has nodes of two fields, so all fields share the vectors.
    pub fields: Vec<u32>,
    /// `[unknown][vector]`
    pub values: Vec<f64>,
    pub num_vectors: usize,
    /// The constants come first.
    pub num_constants: usize,
}

/// A number for each component of each field, at each of `len` unknowns. Those of no field have 0.
pub(super) fn components(layout: &NodeLayout, len: usize) -> Result<Vec<u32>> {
    let (mut components, mut next) = (memory::zeroed(len)?, 1);
    if matches!(&layout.fields[..], [only] if only.num_comp == 1 && only.num_nodes() == len) {
        return Ok(components);
    }
    for field in layout.fields.iter().rev() {
        for comp in 0..field.num_comp {
            (0..field.num_nodes()).for_each(|node| components[field.entry(node, comp)] = next);
            next += 1;
        }
    }
    Ok(components)
}

/// Components of a field that are a displacement.
pub(super) struct Displacement<'a> {
    field: &'a NodalField,
    first_comp: usize,
    /// Whether the solid turns where a Jacobian's state has moved it, as at finite strains, or where it was.
    pub is_deformed: bool,
}

/// The displacements among the fields of `matrix`, to which no conditions have been applied.
pub(super) fn displacements<'a>(cpu: &Cpu, matrix: &Csr, layout: &'a NodeLayout) -> Result<Vec<Displacement<'a>>> {
    /// An operator that cannot tell a rotation from a shear has 1, and a solid 0 but for its mass or its periodic sides.
    const MOST_RESISTANCE: f64 = 0.8;
    let mut found = Vec::new();
    for field in layout.fields.iter().filter(|field| field.dim > 0) {
        let mut best = (MOST_RESISTANCE, None);
        let states = (!field.state.is_empty()).then_some((0, true));
        for (first_comp, is_deformed) in (0..=field.num_comp - field.dim).map(|first| (first, false)).chain(states) {
            let candidate = Displacement { field, first_comp, is_deformed };
            let resistance = candidate.resistance_to_rotation(cpu, matrix)?;
            if resistance < best.0 {
                best = (resistance, Some(candidate));
            }
        }
        found.extend(best.1);
    }
    Ok(found)
}

impl Displacement<'_> {
    /// The pairs of axes that a rotation can mix.
    fn planes(&self) -> &'static [[usize; 2]] {
        if self.field.dim == 2 { &[[0, 1]] } else { &[[0, 1], [1, 2], [2, 0]] }
    }

    fn coordinate(&self, node: usize, axis: usize) -> f64 {
        let at = node * self.field.dim + axis;
        self.field.places[at] + if self.is_deformed { self.field.state[at] } else { 0.0 }
    }

    fn entry(&self, node: usize, axis: usize) -> usize {
        self.field.entry(node, self.first_comp + axis)
    }

    /// The forces that a rotation about each node puts on it, as a share of those of a shear. Most are zero either way,
    /// so it is the surface that tells the two apart.
    fn resistance_to_rotation(&self, cpu: &Cpu, matrix: &Csr) -> Result<f64> {
        let (dim, num_nodes) = (self.field.dim, self.field.num_nodes());
        let mut owners = memory::filled(matrix.num_rows(), None)?;
        for (node, axis) in (0..num_nodes).flat_map(|node| (0..dim).map(move |axis| (node, axis))) {
            owners[self.entry(node, axis)] = Some((node as u32, axis as u8));
        }
        // The forces of the rotations and of the shears, as shares of what they would be if nothing cancelled.
        let forces = |node: usize| {
            let (mut squares, mut uncancelled) = ([0.0; 2], f64::MIN_POSITIVE);
            for row in (0..dim).map(|axis| self.entry(node, axis)) {
                // The force of each entry of a displacement's gradient.
                let mut moments = [[0.0; 3]; 3];
                for (owner, entry) in matrix.entries(row).filter_map(|(column, entry)| Some((owners[column]?, entry))) {
                    for (axis, moment) in moments[usize::from(owner.1)][..dim].iter_mut().enumerate() {
                        let force = entry * (self.coordinate(owner.0 as usize, axis) - self.coordinate(node, axis));
                        (*moment, uncancelled) = (*moment + force, uncancelled + force.abs());
                    }
                }
                for &[a, b] in self.planes() {
                    squares[0] += (moments[a][b] - moments[b][a]).powi(2);
                    squares[1] += (moments[a][b] + moments[b][a]).powi(2);
                }
            }
            squares.map(|square: f64| square.sqrt() / uncancelled)
        };
        // Even in the plane, this many nodes have a hundred on the surface.
        let count = num_nodes.min(32 * num_nodes.isqrt());
        // Multiples of the golden ratio fall in step with no numbering.
        let sample = |n: usize| match count == num_nodes {
            true => n,
            false => ((n as f64 * 0.618_033_988_749_895).fract() * num_nodes as f64) as usize,
        };
        let mut samples = memory::zeroed::<[f64; 2]>(count)?;
        cpu.for_each_item(samples.iter_mut().enumerate(), &|(n, own)| *own = forces(sample(n)));
        let add = |sums: [f64; 2], &[rotation, shear]: &[f64; 2]| [sums[0] + rotation.min(shear), sums[1] + shear];
        let [rotations, shears] = samples.iter().fold([0.0; 2], add);
        Ok(rotations / shears)
    }
}

impl NearNull {
    pub fn new(layout: &NodeLayout, len: usize, displacements: &[Displacement], given: &[Vector]) -> Result<Self> {
        const NONE: u32 = u32::MAX;
        let num_constants = layout.fields.iter().map(|field| field.num_comp).fold(1, usize::max);
        let num_rotations = displacements.iter().map(|it| it.planes().len()).fold(0, usize::max);
        let num_vectors = num_constants + num_rotations + given.len();
        let mut values = memory::zeroed(len.saturating_mul(num_vectors))?;
        let (mut nodes, mut fields) = (memory::filled(len, NONE)?, Vec::new());
        for (number, field) in (1..).zip(layout.fields.iter()) {
            memory::reserve(&mut fields, field.num_nodes())?;
            for node in 0..field.num_nodes() {
                for (comp, entry) in (0..field.num_comp).map(|comp| (comp, field.entry(node, comp))) {
                    if nodes[entry] == NONE {
                        (nodes[entry], values[entry * num_vectors + comp]) = (fields.len() as u32, 1.0);
                    }
                }
                fields.push(number);
            }
        }
        for (entry, node) in nodes.iter_mut().enumerate().filter(|(_, node)| **node == NONE) {
            (*node, values[entry * num_vectors]) = (fields.len() as u32, 1.0);
            memory::reserve(&mut fields, 1)?;
            fields.push(0);
        }
        for displacement in displacements {
            // About a far origin, a rotation would hardly differ from a translation.
            let arm = |node, axis| displacement.coordinate(node, axis) - displacement.coordinate(0, axis);
            for node in 0..displacement.field.num_nodes() {
                for (vector, &[a, b]) in (num_constants..).zip(displacement.planes()) {
                    values[displacement.entry(node, a) * num_vectors + vector] = -arm(node, b);
                    values[displacement.entry(node, b) * num_vectors + vector] = arm(node, a);
                }
            }
        }
        for (vector, given) in (num_constants + num_rotations..).zip(given) {
            let size = given.norm()?.max(f64::MIN_POSITIVE);
            values.chunks_mut(num_vectors).zip(given.to_vec()?).for_each(|(row, value)| row[vector] = value / size);
        }
        Ok(Self { nodes, fields, values, num_vectors, num_constants })
    }

    /// The vectors' values at one unknown.
    pub fn at(&self, unknown: usize) -> &[f64] {
        &self.values[unknown * self.num_vectors..][..self.num_vectors]
    }
}
