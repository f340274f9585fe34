//! Restrictions: where each element finds its unknowns in a vector.

mod extent;
mod layout;
mod orientation;
mod picks;
mod rotations;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

pub(crate) use layout::{Addressing, Orientation};
pub use layout::{Components, Strides};
pub(crate) use picks::Pick;
pub(crate) use rotations::Rotations;

use crate::error::{RestrictionError, Result};
use crate::{memory, sort};

/// The longest vector of reals that an address space can hold.
const MAX_LEN: usize = isize::MAX as usize / size_of::<f64>();
/// As many as offsets can name.
const MAX_NODES: u64 = 1 << u32::BITS;

/// Runs some number of tasks, on any threads.
type ForEach<'a> = &'a dyn Fn(usize, &(dyn Fn(usize) + Sync));

/// The map from the unknowns of a whole mesh, an L-vector, to those of each element. Cloning
/// shares the offsets.
///
/// ```
/// use ceed_dsl::{Components, Restriction};
///
/// // Two intervals that share node 1, with two components at each node.
/// let dofs = Restriction::from_offsets(2, 2, 3, Components::Interleaved, &[0, 1, 1, 2])?;
/// assert_eq!(dofs.l_size(), 6);
/// assert_eq!(dofs.index(1, 0, 1), 3);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Restriction(Arc<Handle>);

struct Handle {
    id: u64,
    map: Map,
    has_repeated_index: OnceLock<bool>,
    keeps_nodes_apart: OnceLock<bool>,
    is_of_facets: OnceLock<bool>,
}

#[derive(Clone, PartialEq, Eq)]
struct Map {
    num_elem: usize,
    elem_size: usize,
    num_comp: usize,
    l_size: usize,
    addressing: Addressing,
    offsets: Option<Arc<Vec<u32>>>,
    transform: Option<Transform>,
}

impl Map {
    fn of_nodes(
        elem_size: usize,
        num_comp: usize,
        num_nodes: usize,
        components: Components,
        offsets: Arc<Vec<u32>>,
    ) -> Result<Self> {
        let l_size = addressable("`num_nodes` times `num_comp`", num_nodes.checked_mul(num_comp))?;
        addressable("number of values", offsets.len().checked_mul(num_comp))?;
        let (node_stride, comp_stride) = match components {
            Components::Blocked if num_comp > 1 => (1, num_nodes),
            // With one component the two orders are the same, and must compare so.
            _ => (num_comp, 1),
        };
        Ok(Self {
            num_elem: offsets.len() / elem_size,
            elem_size,
            num_comp,
            l_size,
            addressing: Addressing { start: 0, node_stride, comp_stride, elem_stride: 0, num_nodes },
            offsets: Some(offsets),
            transform: None,
        })
    }
}

#[derive(Clone, PartialEq, Eq)]
enum Transform {
    Signs(Arc<Vec<i8>>),
    Tridiagonal(Arc<Vec<i8>>),
    Rotations(Rotations),
}

impl Restriction {
    /// A field of `num_comp` components at each of `num_nodes` nodes. `offsets[e][i]` is the
    /// number of node `i` of element `e`, not multiplied by anything.
    ///
    /// A node may be in no element, or twice in one. There are at most 2³² nodes.
    pub fn from_offsets(
        elem_size: usize,
        num_comp: usize,
        num_nodes: usize,
        components: Components,
        offsets: &[u32],
    ) -> Result<Self> {
        check_element(elem_size, num_comp)?;
        let len = offsets.len();
        if !len.is_multiple_of(elem_size) {
            return Err(RestrictionError::PartialElement { len, elem_size }.into());
        }
        if let Some(place) = offsets.iter().position(|&offset| offset as usize >= num_nodes) {
            return Err(RestrictionError::Offset {
                elem: place / elem_size,
                node: place % elem_size,
                offset: offsets[place],
                num_nodes,
            }
            .into());
        }
        let map = Map::of_nodes(elem_size, num_comp, num_nodes, components, Arc::new(memory::copied(offsets)?))?;
        if num_nodes as u64 > MAX_NODES {
            return Err(RestrictionError::TooManyNodes { num_nodes, max: MAX_NODES }.into());
        }
        Ok(Self::new(map))
    }

    /// Like [`from_offsets`](Self::from_offsets), for the library's own offsets, which it does not copy.
    pub(crate) fn of_nodes(
        elem_size: usize,
        num_comp: usize,
        num_nodes: usize,
        components: Components,
        offsets: Vec<u32>,
    ) -> Result<Self> {
        let highest = offsets.iter().fold(0, |highest, &node| node.max(highest));
        assert!(offsets.len().is_multiple_of(elem_size) && (offsets.is_empty() || (highest as usize) < num_nodes));
        Ok(Self::new(Map::of_nodes(elem_size, num_comp, num_nodes, components, offsets.into())?))
    }

    /// A field with other components at the same nodes, in a vector of its own. The offsets are
    /// shared and the orientation is kept. A strided restriction has no nodes, and is refused.
    ///
    /// If the restriction [turns vectors](crate::Space::with_vector), the other field has as many components, which
    /// turn alike, or is one scalar.
    pub fn with_components(&self, num_comp: usize, components: Components) -> Result<Self> {
        let own = &self.0.map;
        check_element(own.elem_size, num_comp)?;
        let offsets = own.offsets.clone().ok_or(RestrictionError::Strided)?;
        let map = Map::of_nodes(own.elem_size, num_comp, own.addressing.num_nodes, components, offsets)?;
        let transform = match self.rotations() {
            Some(_) if num_comp == 1 => None,
            Some(_) if num_comp != own.num_comp => return Err(RestrictionError::Rotated { num_comp }.into()),
            _ => own.transform.clone(),
        };
        Ok(Self::new(Map { transform, ..map }))
    }

    /// A field whose place in a vector of length `l_size` follows from `strides` alone.
    pub fn strided(
        num_elem: usize,
        elem_size: usize,
        num_comp: usize,
        strides: Strides,
        l_size: usize,
    ) -> Result<Self> {
        check_element(elem_size, num_comp)?;
        addressable("`l_size`", Some(l_size))?;
        addressable("number of values", num_elem.checked_mul(elem_size * num_comp))?;
        if num_elem > 0 {
            let axes = [(num_elem, strides.elem), (elem_size, strides.node), (num_comp, strides.comp)];
            let needed =
                axes.iter().try_fold(1usize, |sum, &(count, stride)| sum.checked_add((count - 1).checked_mul(stride)?));
            check_fits(addressable("last index", needed)?, l_size)?;
        }
        Ok(Self::new(Map {
            num_elem,
            elem_size,
            num_comp,
            l_size,
            addressing: Addressing {
                start: 0,
                node_stride: strides.node,
                comp_stride: strides.comp,
                elem_stride: strides.elem,
                num_nodes: num_elem * elem_size,
            },
            offsets: None,
            transform: None,
        }))
    }

    /// The same field, with its whole vector placed at `start` of a longer one. The fields of a
    /// mixed problem share a vector this way.
    pub fn within(&self, start: usize, l_size: usize) -> Result<Self> {
        addressable("`l_size`", Some(l_size))?;
        check_fits(addressable("`start`", start.checked_add(self.l_size()))?, l_size)?;
        let mut map = self.0.map.clone();
        map.addressing.start += start;
        map.l_size = l_size;
        Ok(Self::new(map))
    }

    /// The same field, with node `i` of element `e` multiplied by `signs[e][i]`, 1 or -1.
    pub fn oriented(&self, signs: &[i8]) -> Result<Self> {
        self.check_orientation("signs", signs, 1)?;
        if let Some(place) = signs.iter().position(|sign| !matches!(sign, 1 | -1)) {
            return Err(RestrictionError::Sign {
                elem: place / self.elem_size(),
                node: place % self.elem_size(),
                sign: signs[place],
            }
            .into());
        }
        Ok(self.transformed(Transform::Signs(memory::copied(signs)?.into())))
    }

    /// The same field, with each element's values multiplied by a tridiagonal matrix, as H(curl)
    /// tetrahedra above the lowest degree need.
    ///
    /// `tridiagonal[e][i]` holds the three factors of nodes `i - 1`, `i` and `i + 1`. The two that
    /// fall outside an element are ignored.
    pub fn curl_oriented(&self, tridiagonal: &[i8]) -> Result<Self> {
        self.check_orientation("tridiagonal", tridiagonal, 3)?;
        let mut rows = memory::copied(tridiagonal)?;
        for element in rows.chunks_mut(3 * self.elem_size()) {
            element[0] = 0;
            element[element.len() - 1] = 0;
        }
        Ok(self.transformed(Transform::Tridiagonal(rows.into())))
    }

    fn check_orientation(&self, array: &'static str, entries: &[i8], each: usize) -> Result<()> {
        if self.0.map.transform.is_some() {
            return Err(RestrictionError::AlreadyOriented.into());
        }
        let (len, expected) = (entries.len(), each * self.num_elem() * self.elem_size());
        if len != expected {
            return Err(RestrictionError::OrientationLength { array, len, expected }.into());
        }
        Ok(())
    }

    /// The same field on some of the elements, which must have offsets.
    pub(crate) fn of_elements(&self, elements: &[usize]) -> Result<Self> {
        fn select<T: Copy>(all: &[T], each: usize, elements: &[usize]) -> Result<Arc<Vec<T>>> {
            let mut selected = memory::with_capacity(elements.len() * each)?;
            elements.iter().for_each(|elem| selected.extend_from_slice(&all[elem * each..][..each]));
            Ok(selected.into())
        }
        let (own, size) = (&self.0.map, self.elem_size());
        let transform = match &own.transform {
            None => None,
            Some(Transform::Signs(signs)) => Some(Transform::Signs(select(signs, size, elements)?)),
            Some(Transform::Tridiagonal(rows)) => Some(Transform::Tridiagonal(select(rows, 3 * size, elements)?)),
            Some(Transform::Rotations(rotations)) => Some(Transform::Rotations(
                rotations.select(elements.iter().flat_map(|elem| elem * size..(elem + 1) * size))?,
            )),
        };
        let offsets = Some(select(self.offsets().ok_or(RestrictionError::Strided)?, size, elements)?);
        Ok(Self::new(Map { num_elem: elements.len(), offsets, transform, ..own.clone() }))
    }

    pub(crate) fn unoriented(&self) -> Self {
        Self::new(Map { transform: None, ..self.0.map.clone() })
    }

    fn transformed(&self, transform: Transform) -> Self {
        Self::new(Map { transform: Some(transform), ..self.0.map.clone() })
    }

    fn new(map: Map) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Handle {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            map,
            has_repeated_index: OnceLock::new(),
            keeps_nodes_apart: OnceLock::new(),
            is_of_facets: OnceLock::new(),
        }))
    }

    /// The number of elements.
    pub fn num_elem(&self) -> usize {
        self.0.map.num_elem
    }

    /// The number of nodes in an element.
    pub fn elem_size(&self) -> usize {
        self.0.map.elem_size
    }

    /// The number of components at a node.
    pub fn num_comp(&self) -> usize {
        self.0.map.num_comp
    }

    /// The length of the vector.
    pub fn l_size(&self) -> usize {
        self.0.map.l_size
    }

    /// The node numbers, `[e][i]`, unless the restriction is strided.
    pub fn offsets(&self) -> Option<&[u32]> {
        self.0.map.offsets.as_deref().map(Vec::as_slice)
    }

    /// The place in the vector of component `comp` at node `node` of element `elem`.
    ///
    /// # Panics
    ///
    /// If one of the three is out of range.
    #[inline]
    pub fn index(&self, elem: usize, node: usize, comp: usize) -> usize {
        let map = &self.0.map;
        assert!(elem < map.num_elem && node < map.elem_size && comp < map.num_comp);
        let node = match &map.offsets {
            Some(offsets) => offsets[elem * map.elem_size + node] as usize,
            None => node,
        };
        let at = &map.addressing;
        at.start + elem * at.elem_stride + node * at.node_stride + comp * at.comp_stride
    }

    /// A number that clones share and no other restriction ever has.
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    pub(crate) fn addressing(&self) -> Addressing {
        self.0.map.addressing
    }

    pub(crate) fn orientation(&self) -> Orientation<'_> {
        match &self.0.map.transform {
            None => Orientation::None,
            Some(Transform::Signs(signs)) => Orientation::Signs(signs),
            Some(Transform::Tridiagonal(rows)) => Orientation::Tridiagonal(rows),
            Some(Transform::Rotations(rotations)) => Orientation::Rotations(rotations),
        }
    }

    /// Whether two values of the elements lie at the same place in the vector.
    pub(crate) fn has_repeated_index(&self) -> bool {
        *self.0.has_repeated_index.get_or_init(|| match self.offsets() {
            Some(offsets) if offsets.is_sorted_by(|a, b| a < b) => false,
            Some(offsets) => has_repeat(offsets.iter().map(|&offset| offset as usize)),
            None => self.strides_overlap(),
        })
    }

    /// Whether each node of an element is one node of the vector that no other of that element is.
    pub(crate) fn keeps_nodes_apart(&self, for_each: ForEach) -> bool {
        const ELEMENTS_IN_TASK: usize = 1 << 11;
        if matches!(self.orientation(), Orientation::Tridiagonal(_)) {
            return false;
        }
        let Some(offsets) = self.offsets() else {
            return !self.has_repeated_index();
        };
        *self.0.keeps_nodes_apart.get_or_init(|| {
            let (task_len, has_repeat) = (ELEMENTS_IN_TASK.saturating_mul(self.elem_size()), AtomicBool::new(false));
            for_each(offsets.len().div_ceil(task_len), &|task| {
                let offsets = offsets.chunks(task_len).nth(task).unwrap_or_default();
                has_repeat.fetch_or(an_element_repeats_a_node(offsets, self.elem_size()), Ordering::Relaxed);
            });
            !has_repeat.into_inner()
        })
    }

    /// Records whether the elements are a mesh's facets or its cells, where that is known.
    pub(crate) fn set_is_of_facets(&self, is_of_facets: bool) {
        _ = self.0.is_of_facets.set(is_of_facets);
    }

    /// Whether elements of a lower dimension than their space are facets, and not the cells of a
    /// surface mesh. Unless that is known, they are taken for facets if they leave nodes out.
    pub(crate) fn is_of_facets(&self) -> bool {
        let leaves_nodes_out = |offsets: &[u32]| {
            let num_nodes = self.addressing().num_nodes;
            num_nodes > offsets.len() || {
                let mut is_used = vec![false; num_nodes];
                offsets.iter().for_each(|&node| is_used[node as usize] = true);
                is_used.contains(&false)
            }
        };
        *self.0.is_of_facets.get_or_init(|| self.offsets().is_some_and(leaves_nodes_out))
    }

    /// Whether the vector holds this field's nodes and nothing else.
    pub(crate) fn fills_vector(&self) -> bool {
        self.offsets().is_some() && self.addressing().num_nodes * self.num_comp() == self.l_size()
    }

    fn strides_overlap(&self) -> bool {
        let at = self.addressing();
        let mut axes =
            [(at.elem_stride, self.num_elem()), (at.node_stride, self.elem_size()), (at.comp_stride, self.num_comp())];
        sort::few_by_key(&mut axes, |&axis| axis);
        if self.num_elem() == 0 {
            return false;
        }
        // Strides that each step over all that the shorter ones reach need no search.
        let reach = axes.iter().try_fold(0, |reach, &(stride, count)| {
            (count == 1 || stride > reach).then(|| reach + stride * (count - 1))
        });
        let steps = |(stride, count): (usize, usize)| (0..count).map(move |i| i * stride);
        reach.is_none()
            && has_repeat(steps(axes[2]).flat_map(|slow| {
                steps(axes[1]).flat_map(move |middle| steps(axes[0]).map(move |fast| slow + middle + fast))
            }))
    }

    /// Whether both read the same numbers in the same way.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.id() == other.id() || self.0.map == other.0.map
    }
}

impl fmt::Debug for Restriction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Restriction")
            .field("num_elem", &self.num_elem())
            .field("elem_size", &self.elem_size())
            .field("num_comp", &self.num_comp())
            .field("l_size", &self.l_size())
            .finish_non_exhaustive()
    }
}

fn has_repeat(mut indices: impl Iterator<Item = usize>) -> bool {
    // Words of a bit set, made on demand: the indices may be few and far apart.
    let mut seen = std::collections::HashMap::<usize, u64>::new();
    indices.any(|index| {
        let (word, bit) = (seen.entry(index / 64).or_default(), 1 << (index % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    })
}

fn an_element_repeats_a_node(offsets: &[u32], elem_size: usize) -> bool {
    // A hash table of places in `offsets`, plus one. Those of earlier elements count as empty.
    let mut table = vec![0; (4 * elem_size).next_power_of_two()];
    let (shift, last) = (u64::BITS - table.len().ilog2(), table.len() - 1);
    (0..offsets.len()).step_by(elem_size).any(|first| {
        (first..first + elem_size).any(|place| {
            let mut slot = (u64::from(offsets[place]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize;
            while table[slot] > first && offsets[table[slot] - 1] != offsets[place] {
                slot = (slot + 1) & last;
            }
            std::mem::replace(&mut table[slot], place + 1) > first
        })
    })
}

fn check_element(elem_size: usize, num_comp: usize) -> Result<(), RestrictionError> {
    match (elem_size, num_comp) {
        (0, _) => Err(RestrictionError::Zero { name: "elem_size" }),
        (_, 0) => Err(RestrictionError::Zero { name: "num_comp" }),
        _ => addressable("`elem_size` times `num_comp`", elem_size.checked_mul(num_comp)).map(drop),
    }
}

fn check_fits(needed: usize, l_size: usize) -> Result<(), RestrictionError> {
    if needed > l_size {
        return Err(RestrictionError::PastEnd { needed, l_size });
    }
    Ok(())
}

fn addressable(size: &'static str, len: Option<usize>) -> Result<usize, RestrictionError> {
    len.filter(|&len| len <= MAX_LEN).ok_or(RestrictionError::Overflow { size })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_found_for_all_small_strides() {
        for code in 0..7 * 7 * 7 {
            let strides = Strides { node: code % 7, comp: code / 7 % 7, elem: code / 49 };
            for (num_elem, num_comp) in [(0, 2), (1, 1), (3, 1), (2, 2)] {
                let field = Restriction::strided(num_elem, 3, num_comp, strides, 99).unwrap();
                let count = num_elem * 3 * num_comp;
                let index = |n: usize| field.index(n / 3 / num_comp, n % 3, n / 3 % num_comp);
                let distinct: std::collections::BTreeSet<_> = (0..count).map(index).collect();
                assert_eq!(field.has_repeated_index(), distinct.len() < count, "{strides:?}");
            }
        }
    }

    #[test]
    fn restrictions_compare_by_what_they_read() {
        let field = |order, offsets: &[u32]| Restriction::from_offsets(2, 1, 3, order, offsets).unwrap();
        let plain = field(Components::Interleaved, &[0, 2]);
        assert!(plain.same_as(&field(Components::Blocked, &[0, 2])));
        assert!(!plain.same_as(&field(Components::Interleaved, &[2, 0])));
        assert!(!plain.same_as(&plain.oriented(&[1, -1]).unwrap()));
        assert!(!plain.within(0, 6).unwrap().same_as(&plain.within(3, 6).unwrap()));
        assert!(!plain.has_repeated_index());
        assert!(field(Components::Blocked, &[2, 2]).has_repeated_index());
    }
}
