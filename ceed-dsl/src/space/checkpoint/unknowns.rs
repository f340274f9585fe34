//! The stored order of a vector on spaces.
//!
//! An unknown is stored by the first cell that has it, as that cell's element has it. So the file knows nothing of
//! how ranks number the unknowns, or of which way they take an edge or a face to run.

use super::cells::Cells;
use super::fault::bad_argument;
use super::runs::Runs;
use crate::error::Result;
use crate::{Halo, Space, Vector, memory};

/// What a rank offers for an entry that another decides.
pub(super) const UNKNOWN: u64 = u64::MAX;

/// Places among a rank's packed values, each with a factor.
type Terms = [(usize, f64)];

pub(super) struct Unknowns {
    parts: Vec<Part>,
    pub runs: Runs,
}

struct Part {
    space: Space,
    /// The nodes that this rank stores, in their order: the block, the cell, and the node of its element.
    nodes: Vec<(u8, u32, u16)>,
}

/// Refuses spaces that do not make up one whole vector.
pub(super) fn check_spaces(what: &str, spaces: &[Space]) -> Result<()> {
    let Some(first) = spaces.first() else {
        return Err(bad_argument(format!("{what} needs a space")));
    };
    let follows = |end: usize, space: &Space| {
        (space.shares_vector_with(first) && space.range().start == end).then_some(space.range().end)
    };
    if spaces.iter().try_fold(0, follows) != Some(first.num_dofs()) {
        return Err(bad_argument(format!("{what} needs one space, or all that were joined, in their order")));
    }
    Ok(spaces.iter().try_for_each(Space::check_declared)?)
}

impl Unknowns {
    /// For [checked](check_spaces) spaces. Collective.
    pub fn new(cells: &Cells, spaces: &[Space]) -> Result<Self> {
        let (mut parts, mut runs) = (Vec::new(), Runs::default());
        for space in spaces {
            let (part, of_nodes) = Part::new(cells, space)?;
            cells.mesh.ranks().agree(runs.append(&of_nodes, space.num_comp))?;
            parts.push(part);
        }
        Ok(Self { parts, runs })
    }

    pub fn halo(&self) -> &Halo {
        self.parts[0].space.halo()
    }

    /// This rank's stored values of a function. Collective.
    pub fn pack(&self, vector: &Vector) -> Result<Vec<f64>> {
        let values = self.with_ghosts(vector)?;
        let mut packed = self.halo().ranks().agree(memory::with_capacity(self.runs.own_len()))?;
        for Part { space, nodes } in &self.parts {
            for &(block, cell, node) in nodes {
                let (dofs, cell) = (&space.nodes.blocks[usize::from(block)].restriction, cell as usize);
                let row = |comp| dofs.row(cell, node.into(), comp).map(|(n, c, x)| x * values[dofs.index(cell, n, c)]);
                packed.extend((0..space.num_comp).map(|comp| row(comp).reduce(|a, b| a + b).unwrap_or(0.0)));
            }
        }
        Ok(packed)
    }

    /// This rank's stored values of integrals against the shape functions, which turn by the transpose. Collective.
    pub fn pack_integrals(&self, vector: &Vector) -> Result<Vec<f64>> {
        let values = self.with_ghosts(vector)?;
        let mut packed = self.halo().ranks().agree(memory::zeroed::<f64>(self.runs.own_len()))?;
        self.for_each_entry(&mut |index, terms| {
            terms.iter().for_each(|&(place, x)| packed[place] += x * values[index])
        });
        Ok(packed)
    }

    /// The vector, with its ghosts, of a function's [`pack`](Self::pack)ed values. Collective.
    pub fn unpack(&self, packed: &[f64]) -> Result<Vec<f64>> {
        let mut bits = self.halo().ranks().agree(memory::filled(self.halo().local_len(), UNKNOWN))?;
        self.for_each_entry(&mut |index, terms| {
            let products = terms.iter().map(|&(place, x)| x * packed[place]);
            bits[index] = products.reduce(|a, b| a + b).unwrap_or(0.0).to_bits();
        });
        self.halo().least_on_host(&mut bits)?;
        Ok(bytemuck::allocation::cast_vec(bits))
    }

    /// Visits each entry of the vector that this rank stores, with the terms that make it up.
    pub fn for_each_entry(&self, visit: &mut dyn FnMut(usize, &Terms)) {
        let (mut first, mut terms) = (0, Vec::new());
        for Part { space, nodes } in &self.parts {
            for &(block, cell, node) in nodes {
                let dofs = &space.nodes.blocks[usize::from(block)].restriction;
                let (cell, node, num_comp) = (cell as usize, usize::from(node), space.num_comp);
                for comp in 0..num_comp {
                    // Two nodes that mix lie at one point, and so are stored side by side.
                    let term = |(n, c, x)| (first + n * num_comp + c - node * num_comp, x);
                    terms.clear();
                    terms.extend(dofs.inverse_row(cell, node, comp).map(term));
                    visit(dofs.index(cell, node, comp), &terms);
                }
                first += num_comp;
            }
        }
    }

    /// The owners' values. Collective.
    fn with_ghosts(&self, vector: &Vector) -> Result<Vec<f64>> {
        let mut values = self.halo().ranks().agree(vector.to_vec())?;
        let bits = bytemuck::cast_slice_mut(&mut values);
        self.halo().ghosts().for_each(|ghost| bits[ghost] = UNKNOWN);
        self.halo().least_on_host(bits)?;
        Ok(values)
    }
}

impl Part {
    /// With the stretches of its nodes. Collective.
    fn new(cells: &Cells, space: &Space) -> Result<(Self, Runs)> {
        let (ranks, blocks) = (cells.mesh.ranks(), &space.nodes.blocks);
        let key = |number: u64, node: u16| number << u16::BITS | u64::from(node);
        let on_this_rank = || -> Result<_> {
            let halo = space.halo.of_entries(&memory::collect(space.range().step_by(space.num_comp))?);
            Ok((halo, memory::filled(space.num_nodes(), UNKNOWN)?, memory::with_capacity(space.num_nodes())?))
        };
        let (halo, mut firsts, mut nodes) = ranks.agree(on_this_rank())?;
        for cell in cells.iter() {
            for (node, &shared) in (0..).zip(blocks[cell.block].cell(cell.index)) {
                firsts[shared as usize] = firsts[shared as usize].min(key(cell.number, node));
            }
        }
        halo.least_on_host(&mut firsts)?;
        let runs = cells.runs(&mut |cell| {
            let (all, before) = ((0..).zip(blocks[cell.block].cell(cell.index)), nodes.len());
            let own = all.filter(|&(node, &shared)| firsts[shared as usize] == key(cell.number, node));
            nodes.extend(own.map(|(node, _)| (cell.block as u8, cell.index as u32, node)));
            Ok(nodes.len() - before)
        })?;
        Ok((Self { space: space.clone(), nodes }, runs))
    }
}
