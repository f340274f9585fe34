//! One space of an operator on its way to a coarser one.

use super::injection;
use super::kept_entries::{KeptEntries, Marks};
use crate::backend::cpu::Cpu;
use crate::error::OperatorError;
use crate::form::Field;
use crate::operator::fused::Fused;
use crate::{Basis, Components, Restriction, Result, memory};

/// The cells that one thread takes at a time.
const CELLS_IN_TASK: usize = 1 << 11;

/// A space that some input or output has.
pub(super) struct FineSpace<'a> {
    pub name: &'a str,
    pub restriction: &'a Restriction,
    pub basis: &'a Basis,
    pub degree: usize,
    /// Whether each element holds its neighbours, one after another.
    pub is_outer: bool,
}

/// A fine space, with the node of it that each coarse node is [injected](super::injection) into.
pub(super) struct Injected<'a> {
    pub fine: FineSpace<'a>,
    degree: usize,
    candidates: Vec<Vec<usize>>,
    /// `[cell][coarse node]`
    pub nodes: Vec<u32>,
}

pub(super) struct CoarseSpace<'a> {
    pub fine: FineSpace<'a>,
    pub restriction: Restriction,
    pub degree: usize,
}

impl<'a> FineSpace<'a> {
    /// Those of the `parts`, each once.
    pub fn all(parts: &[&'a Fused]) -> Result<Vec<Self>> {
        let mut spaces: Vec<Self> = Vec::new();
        for field in parts.iter().flat_map(|part| &part.form().fields).filter(|field| field.is_active()) {
            if !spaces.iter().any(|space| space.serves(field)) {
                spaces.push(Self::new(field)?);
            }
        }
        Ok(spaces)
    }

    pub fn new(field: &'a Field) -> Result<Self, OperatorError> {
        let restriction = field.restriction.as_ref().filter(|r| r.offsets().is_some() && r.orients_no_nodes());
        let basis = field.basis.as_ref().map(|used| &used.basis).filter(|basis| basis.has_symmetric_lattice());
        let basis = basis.and_then(|basis| Some((basis, basis.degree()?)));
        let (restriction, (basis, degree)) = restriction.zip(basis).ok_or(OperatorError::NoCoarseSpace {
            field: field.name.clone(),
            cause: "only Lagrange and discontinuous spaces have one, so precondition a Nédélec or Raviart-Thomas space by `AuxiliarySpace`; by hand, it needs a basis from `Basis::lagrange`, and offsets with no orientation",
        })?;
        Ok(Self { name: &field.name, restriction, basis, degree, is_outer: field.is_outer })
    }

    pub fn serves(&self, field: &Field) -> bool {
        let element = |basis: &Basis| (basis.rule().topology(), basis.degree(), basis.has_lobatto_nodes());
        field.restriction.as_ref().is_some_and(|other| other.same_as(self.restriction))
            && field.basis.as_ref().is_some_and(|used| element(&used.basis) == element(self.basis))
    }

    /// The nodes, `[cell][node]`.
    pub fn offsets(&self) -> &'a [u32] {
        self.restriction.offsets().unwrap_or_default()
    }

    /// Gives the entry of a node's component.
    pub fn entries(&self) -> impl Fn(u32, usize) -> usize + Copy + use<> {
        let at = self.restriction.addressing();
        move |node, comp| at.start + node as usize * at.node_stride + comp * at.comp_stride
    }

    /// Of the candidates for a node of this coarse `degree`, it takes the one whose first entry has the lowest `order`.
    pub fn inject(self, cpu: &Cpu, degree: usize, order: &(dyn Fn(usize) -> u64 + Sync)) -> Result<Injected<'a>> {
        let candidates = injection::candidates(self.basis.rule().topology(), self.degree, degree);
        let (size, entry) = (self.basis.num_nodes(), self.entries());
        let mut nodes = memory::zeroed(self.offsets().len() / size * candidates.len())?;
        let tasks = nodes.chunks_mut(CELLS_IN_TASK * candidates.len()).zip(self.offsets().chunks(CELLS_IN_TASK * size));
        cpu.for_each_item(tasks, &|(coarse, fine)| {
            for (coarse, fine) in coarse.chunks_mut(candidates.len()).zip(fine.chunks(size)) {
                for (node, candidates) in coarse.iter_mut().zip(&candidates) {
                    *node = match candidates[..] {
                        [only] => fine[only],
                        _ => candidates.iter().map(|&i| fine[i]).min_by_key(|&node| order(entry(node, 0))).unwrap_or(0),
                    };
                }
            }
        });
        Ok(Injected { fine: self, degree, candidates, nodes })
    }
}

impl<'a> Injected<'a> {
    fn task_len(&self) -> usize {
        CELLS_IN_TASK * self.candidates.len()
    }

    pub fn mark(&self, cpu: &Cpu, marks: &Marks) {
        let (entry, num_comp) = (self.fine.entries(), self.fine.restriction.num_comp());
        cpu.for_each_item(self.nodes.chunks(self.task_len()), &|nodes| {
            (0..num_comp).for_each(|comp| nodes.iter().for_each(|&node| marks.mark(entry(node, comp))));
        });
    }

    /// The space in the vector that has the entries `kept`, among which are all that it is injected into.
    pub fn into_coarse(self, cpu: &Cpu, kept: &KeptEntries) -> Result<CoarseSpace<'a>> {
        let task_len = self.task_len();
        let Self { fine, degree, candidates, mut nodes } = self;
        let (at, num_comp, entry) = (fine.restriction.addressing(), fine.restriction.num_comp(), fine.entries());
        let (start, end) = (kept.place(at.start), kept.place(at.start + at.num_nodes * num_comp));
        let (num_nodes, is_interleaved) = ((end - start) / num_comp, at.node_stride == num_comp);
        let components = if is_interleaved { Components::Interleaved } else { Components::Blocked };
        // Each node's components must lie as they will be looked for.
        let [node_step, comp_step] = if is_interleaved { [num_comp, 1] } else { [1, num_nodes] };
        let is_whole = |node: usize| {
            let first = kept.list[start + node * node_step];
            (first - at.start).is_multiple_of(at.node_stride)
                && (1..num_comp)
                    .all(|c| kept.list[start + node * node_step + c * comp_step] == first + c * at.comp_stride)
        };
        if num_comp > 1 && !(num_nodes * num_comp == end - start && (0..num_nodes).all(is_whole)) {
            let (field, cause) = (fine.name.to_owned(), "another field has some of its components at other nodes");
            return Err(OperatorError::NoCoarseSpace { field, cause }.into());
        }
        cpu.for_each_item(nodes.chunks_mut(task_len), &|nodes| {
            for node in nodes {
                let place = kept.place(entry(*node, 0)) - start;
                *node = if node_step == 1 { place } else { place / node_step } as u32;
            }
        });
        let size = fine.basis.num_nodes();
        let elem_size = fine.restriction.elem_size() / size * candidates.len();
        let mut coarse = Restriction::of_nodes(elem_size, num_comp, num_nodes, components, nodes)?;
        if let Some(rotations) = fine.restriction.rotations() {
            let firsts = (0..fine.offsets().len()).step_by(size);
            let places = firsts.flat_map(|first| candidates.iter().map(move |nodes| first + nodes[0]));
            coarse = coarse.rotated(rotations.select(places)?);
        }
        Ok(CoarseSpace { restriction: coarse.within(start, kept.list.len())?, degree, fine })
    }
}
