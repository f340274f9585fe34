//! Shares out a mesh's cells with METIS.

use metis::Idx;

use super::Mesh;
use crate::Ranks;
use crate::error::{MeshError, Result};
use crate::memory;

impl Mesh {
    /// This rank's [part](Self::part) of a mesh that every rank has whole, as METIS cuts it.
    /// Collective. Without the feature `mpi` there is one rank, and it gets all the cells.
    pub fn partition(&self, ranks: &Ranks) -> Result<Self> {
        let owners = match ranks.rank() {
            0 => self.owners(ranks.size()),
            _ => memory::zeroed(self.num_cells()),
        };
        let mut owners = ranks.agree(owners)?;
        // A message that is longer than a rank expects would end the job with no word of why.
        let counts = ranks.all_gather(vec![owners.len() as u64])?;
        if counts.iter().any(|count| *count != counts[0]) {
            let cause = "the ranks do not all have the same mesh".into();
            return Err(MeshError::Partition { cause }.into());
        }
        ranks.broadcast(&mut owners)?;
        let owners = memory::collect(owners.into_iter().map(|owner| owner as usize));
        ranks.agree(owners.and_then(|owners| self.part(ranks, &owners)))
    }

    fn owners(&self, num_parts: usize) -> Result<Vec<u32>> {
        let num_cells = self.num_cells();
        // METIS fails on one part, and complains where it cannot fill them all.
        if num_parts == 1 || num_cells < 4 * num_parts {
            return memory::collect((0..num_cells).map(|cell| (cell * num_parts / num_cells) as u32));
        }
        let failed = |cause: &dyn ToString| MeshError::Partition { cause: cause.to_string() };
        let len: usize = self.vertices.blocks.iter().map(|block| block.offsets().len()).sum();
        // Each cell has an entry for each neighbour too, and it counts them in 32 bits.
        Idx::try_from(len).map_err(|_| failed(&"the mesh has more than 2³¹ - 1 corners of cells"))?;
        let (mut starts, mut corners) = (memory::with_capacity(num_cells + 1)?, memory::with_capacity(len)?);
        starts.push(0);
        for cell in self.vertices.blocks.iter().flat_map(|block| block.cells()) {
            corners.extend(cell.iter().map(|&vertex| vertex as Idx));
            starts.push(corners.len() as Idx);
        }
        let mut neighbours =
            metis::mesh_to_dual(&starts, &corners, self.dim() as Idx).map_err(|error| failed(&error))?;
        let (starts, neighbours) = neighbours.as_mut();
        let graph = metis::Graph::new(1, num_parts as Idx, starts, neighbours).map_err(|error| failed(&error))?;
        let mut owners = memory::filled(num_cells, 0)?;
        graph.part_recursive(&mut owners).map_err(|error| failed(&error))?;
        memory::collect(owners.into_iter().map(|owner| owner as u32))
    }
}
