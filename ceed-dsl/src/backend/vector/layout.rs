//! The order of a vector's entries in memory, which its user never sees.

use std::ops::Range;
use std::sync::Arc;

use crate::Rule;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// As on the host.
    Plain,
    /// `[elem][point][comp]` on the host, and in memory the order in which an operator reads it.
    ///
    /// On the CPU that is `[batch][point][comp][lane]`, the last batch being only as wide as its
    /// elements. So it is on a GPU if the points are [few](is_batched_on_gpu), and otherwise
    /// `[elem][point % L][comp][point / L]`, with `L` the [`line_length`].
    Points { num_elem: usize, num_points: usize, num_comp: usize },
    /// The shapes of a region one after another, each as in `Points`.
    Region { points: Arc<RegionPoints>, num_comp: usize },
    /// Values at a region's points that stay as on the host, since operators on facets reach them by restrictions.
    Visits { points: Arc<RegionPoints>, num_comp: usize },
}

/// The quadrature points of a region.
#[derive(Debug)]
pub(crate) struct RegionPoints {
    /// Equal for the same elements of the same mesh.
    pub region: [u64; 2],
    /// The number of elements of each shape, and their rule.
    pub shapes: Vec<(usize, Rule)>,
}

impl RegionPoints {
    /// The number of points in the shapes before this one.
    pub fn before(&self, shape: usize) -> usize {
        self.shapes[..shape].iter().map(|(num_elem, rule)| num_elem * rule.num_points()).sum()
    }

    pub fn total(&self) -> usize {
        self.before(self.shapes.len())
    }

    /// The shapes that have elements.
    pub fn present(&self) -> impl Iterator<Item = &(usize, Rule)> {
        self.shapes.iter().filter(|(num_elem, _)| *num_elem > 0)
    }
}

impl PartialEq for RegionPoints {
    fn eq(&self, other: &Self) -> bool {
        self.region == other.region
            && self.total() == other.total()
            && self.present().zip(other.present()).all(|(a, b)| a.0 == b.0 && a.1.same_as(&b.1))
    }
}

// With this, two `Arc`s of the same points are equal by their address alone.
impl Eq for RegionPoints {}

/// The entries that belong to elements of one shape.
pub(super) struct Stretch {
    pub entries: Range<usize>,
    pub num_points: usize,
    pub num_comp: usize,
}

impl Layout {
    pub fn region_points(&self) -> Option<&Arc<RegionPoints>> {
        if let Self::Region { points, .. } | Self::Visits { points, .. } = self { Some(points) } else { None }
    }

    /// Whether it is an order of `len` entries.
    pub(super) fn fits(&self, len: usize) -> bool {
        match self {
            Self::Plain => true,
            Self::Points { num_elem, num_points, num_comp } => {
                num_elem.checked_mul(*num_points).and_then(|n| n.checked_mul(*num_comp)) == Some(len)
            }
            Self::Region { points, num_comp } | Self::Visits { points, num_comp } => {
                points.total().checked_mul(*num_comp) == Some(len)
            }
        }
    }

    /// The parts that are each permuted within themselves.
    pub(super) fn stretches(&self) -> Vec<Stretch> {
        let (shapes, num_comp) = match self {
            Self::Plain | Self::Visits { .. } => return Vec::new(),
            Self::Points { num_elem, num_points, num_comp } => (vec![(*num_elem, *num_points)], *num_comp),
            Self::Region { points, num_comp } => {
                (points.present().map(|(num_elem, rule)| (*num_elem, rule.num_points())).collect(), *num_comp)
            }
        };
        let mut end = 0;
        let stretch = |(num_elem, num_points): (usize, usize)| {
            let start = end;
            end += num_elem * num_points * num_comp;
            Stretch { entries: start..end, num_points, num_comp }
        };
        shapes.into_iter().map(stretch).collect()
    }
}

/// The elements in a batch on a GPU.
pub(crate) const GPU_BATCH: usize = 32;

/// Whether elements are so small that neighbouring threads of a GPU take neighbouring elements.
pub(crate) fn is_batched_on_gpu(num_points: usize) -> bool {
    num_points <= 32
}

/// How many points of an element one GPU thread holds. It divides `num_points`.
pub(crate) fn line_length(num_points: usize) -> usize {
    let cube_root = (num_points as f64).cbrt().round() as usize;
    let square_root = num_points.isqrt();
    match num_points {
        0 => 1,
        _ if cube_root.checked_pow(3) == Some(num_points) => cube_root,
        _ if square_root * square_root == num_points => square_root,
        _ => 1,
    }
}

/// Which way a vector is permuted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Toward {
    Plain,
    Points,
}
