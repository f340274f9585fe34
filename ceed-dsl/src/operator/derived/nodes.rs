//! Which entries of an operator's vector make up a node, and where the nodes lie.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Evaluation, Role};

use crate::element::Sobolev;
use crate::form::Field;
use crate::operator::Composite;
use crate::operator::fused::Fused;
use crate::restriction::Addressing;
use crate::{Restriction, Result, Rule, Vector, memory};

/// The fields of a vector. Entries that none of them has are one more scalar field. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeLayout {
    /// Those with the most components come first. An entry that several have belongs to the first.
    pub fields: Arc<Vec<NodalField>>,
}

#[derive(Clone, Debug)]
pub(crate) struct NodalField {
    at: Addressing,
    /// The nodes from one multiple of `at.elem_stride` to the next.
    elem_size: usize,
    pub num_comp: usize,
    /// The number of coordinates, or 0 if the nodes have no places. Only a field that could be a displacement gets any.
    pub dim: usize,
    /// `[node][dim]`
    pub places: Vec<f64>,
    /// For a Jacobian, the first `dim` components of the state that it was taken at, `[node][dim]`. Else empty.
    pub state: Vec<f64>,
}

impl NodeLayout {
    pub fn scalar() -> Self {
        Self::default()
    }

    /// One field, `[node][component]`, whose nodes have no places.
    pub fn interleaved(num_nodes: usize, num_comp: usize) -> Self {
        let at = Addressing { start: 0, node_stride: num_comp, comp_stride: 1, elem_stride: 0, num_nodes };
        Self { fields: vec![NodalField::new(at, usize::MAX, num_comp)].into() }
    }
}

impl NodalField {
    fn new(at: Addressing, elem_size: usize, num_comp: usize) -> Self {
        Self { at, elem_size, num_comp, dim: 0, places: Vec::new(), state: Vec::new() }
    }

    fn of(restriction: &Restriction) -> Self {
        let elem_size = if restriction.offsets().is_some() { usize::MAX } else { restriction.elem_size() };
        Self::new(restriction.addressing(), elem_size, restriction.num_comp())
    }

    fn is(&self, other: &Self) -> bool {
        (self.at, self.elem_size, self.num_comp) == (other.at, other.elem_size, other.num_comp)
    }

    pub fn num_nodes(&self) -> usize {
        self.at.num_nodes
    }

    /// The place of a node's component in the vector.
    pub fn entry(&self, node: usize, comp: usize) -> usize {
        let (elem, node) =
            if node < self.elem_size { (0, node) } else { (node / self.elem_size, node % self.elem_size) };
        self.at.start + elem * self.at.elem_stride + node * self.at.node_stride + comp * self.at.comp_stride
    }

    /// Gives places to the nodes that `input` of `part` has.
    fn locate(&mut self, part: &Fused, input: &Field) -> Result<()> {
        let Some((geometry, coordinates)) = part.geometry(input.geometry) else {
            return Ok(());
        };
        let dim = geometry.num_comp;
        if !(2..=self.num_comp.min(3)).contains(&dim) || ![0, dim].contains(&self.dim) {
            return Ok(());
        }
        self.dim = dim;
        interpolate(geometry, coordinates, input, dim, &mut self.places)?;
        if self.places.is_empty() {
            self.dim = 0;
        }
        // A Jacobian keeps the input `u` as data, and takes `du`.
        let is_state = |field: &Field| input.name.strip_prefix('d') == Some(&field.name) && !field.is_outer;
        let mut data = part.data.iter().map(|(id, values)| (&part.form().fields[*id], values));
        match data.find(|(field, _)| is_state(field) && field.num_comp == self.num_comp) {
            Some((state, values)) => interpolate(state, values, input, dim, &mut self.state),
            None => Ok(()),
        }
    }
}

impl Composite {
    /// The layout of the input.
    pub(crate) fn node_layout(&self) -> Result<NodeLayout> {
        let mut fields: Vec<NodalField> = Vec::new();
        for part in self.linear_parts_within_rank()? {
            for (_, input) in part.form().with_role(Role::Input).filter(|(_, input)| !input.is_outer) {
                let Some(field) = input.restriction.as_ref().map(NodalField::of) else {
                    continue;
                };
                let place = fields.iter().position(|known| known.is(&field)).unwrap_or(fields.len());
                if place == fields.len() {
                    let before = fields.partition_point(|known| known.num_comp >= field.num_comp);
                    fields.insert(before, field);
                    fields[before].locate(part, input)?;
                } else {
                    fields[place].locate(part, input)?;
                }
            }
        }
        Ok(NodeLayout { fields: fields.into() })
    }
}

impl Fused {
    /// One of the form's geometries with its coordinates, or else the one that was precomputed away.
    fn geometry(&self, number: usize) -> Option<(&Field, &Vector)> {
        match self.form().geometries().nth(number) {
            Some((id, field)) => Some((field, self.data_of(id)?)),
            None => self.precomputed_geometry.as_deref().map(|(field, coordinates)| (field, coordinates)),
        }
    }

    /// This operator, whose nodes lie in the cells of `original` even if it reads no coordinates itself.
    pub(super) fn placed_like(self, original: &Self) -> Result<Self> {
        let has_vectors = self.form().with_role(Role::Input).any(|(_, input)| input.num_comp > 1);
        let Some((field, coordinates)) = original.geometry(0).filter(|_| has_vectors && self.geometry(0).is_none())
        else {
            return Ok(self);
        };
        Ok(Self { precomputed_geometry: Some(Arc::new((field.clone(), coordinates.clone().into_owned()?))), ..self })
    }
}

/// Writes the first `dim` components of `source` at each node of `target` to `nodal`, which is `[node][dim]` or still
/// empty. It does nothing unless both are scalar elements on the same cells, and those of `target` have nodes.
fn interpolate(source: &Field, values: &Vector, target: &Field, dim: usize, nodal: &mut Vec<f64>) -> Result<()> {
    let [Some((from, source)), Some((to, target))] =
        [source, target].map(|field| Some((field.restriction.as_ref()?, &field.basis.as_ref()?.basis)))
    else {
        return Ok(());
    };
    let shape = source.rule().topology();
    let is_alike = from.num_elem() == to.num_elem() && shape == target.rule().topology();
    let Some(points) = target.nodes().filter(|_| is_alike && source.sobolev() == Sobolev::H1) else {
        return Ok(());
    };
    // A basis that has no table at these points, such as one from the user's tables, leaves the nodes without places.
    let Some(Ok(at_nodes)) = source.on(&Rule::unweighted(shape, points)?) else {
        return Ok(());
    };
    let Some(table) = at_nodes.tabulation(Evaluation::Interp).map(|values| values.dense()) else {
        return Ok(());
    };
    let (values, num_nodes) = (values.to_vec()?, to.addressing().num_nodes);
    if nodal.is_empty() {
        *nodal = memory::zeroed(num_nodes * dim)?;
    }
    let mut is_done = memory::zeroed::<bool>(num_nodes)?;
    for elem in 0..to.num_elem() {
        for (local, factors) in table.chunks(source.num_nodes()).enumerate() {
            let place = elem * to.elem_size() + local;
            let node = to.offsets().map_or(place, |offsets| offsets[place] as usize);
            if !std::mem::replace(&mut is_done[node], true) {
                for (comp, sum) in nodal[node * dim..][..dim].iter_mut().enumerate() {
                    let terms = factors.iter().enumerate().filter(|(_, factor)| **factor != 0.0);
                    *sum = terms.map(|(n, factor)| factor * values[from.index(elem, n, comp)]).sum();
                }
            }
        }
    }
    Ok(())
}
