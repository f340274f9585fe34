//! Arbitrary points inside elements.

use std::fmt;
use std::sync::Arc;

use crate::error::{PointsError, Result};
use crate::memory;

/// Points at arbitrary places in elements of one shape, to use in place of a rule.
/// [`Locations::points`](crate::Locations::points) makes them from physical coordinates.
///
/// A point's number is its place in the arrays given to [`Points::new`]. Fields without a
/// restriction are `[point][comp]` by that number, so they follow a point to another element.
///
/// ```
/// # use ceed_dsl::Points;
/// // Three points in a mesh of four quadrilaterals: two in the last, one in the first.
/// let points = Points::new(2, 4, &[3, 0, 3], &[0.1, -0.5, 0.0, 0.0, 0.9, 0.9])?
///     .with_volumes(&[0.02, 0.01, 0.02])?;
/// assert_eq!(points.len(), 3);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Points {
    places: Arc<Places>,
    weights: Option<Arc<Vec<f64>>>,
    weights_are_volumes: bool,
}

struct Places {
    dim: usize,
    starts: Vec<u32>,
    ids: Vec<u32>,
    coords: Vec<f64>,
}

impl Points {
    /// Point `p` lies in element `elements[p]`, at the reference coordinates `coords[p][k]`.
    ///
    /// An element may hold any number of points, including none. Outside the
    /// [reference element](crate::Topology) the shape functions are extrapolated.
    pub fn new(dim: usize, num_elem: usize, elements: &[u32], coords: &[f64]) -> Result<Self> {
        if !(1..=3).contains(&dim) {
            return Err(PointsError::Dimension { dim }.into());
        }
        for (what, count) in [("points", elements.len()), ("elements", num_elem)] {
            let max = i32::MAX as usize;
            if count > max {
                return Err(PointsError::TooMany { what, count, max }.into());
            }
        }
        check_array("coords", coords, elements.len(), dim)?;
        if let Some(point) = elements.iter().position(|&e| e as usize >= num_elem) {
            let elem = elements[point];
            return Err(PointsError::Element { point, elem, num_elem }.into());
        }
        let mut starts: Vec<u32> = memory::zeroed(num_elem + 1)?;
        for &elem in elements {
            starts[elem as usize] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        // Filling each element from its end turns the ends into starts.
        let mut ids = memory::zeroed(elements.len())?;
        for (id, &elem) in elements.iter().enumerate().rev() {
            starts[elem as usize] -= 1;
            ids[starts[elem as usize] as usize] = id as u32;
        }
        let coords = memory::copied(coords)?;
        Ok(Self { places: Arc::new(Places { dim, starts, ids, coords }), weights: None, weights_are_volumes: false })
    }

    /// Gives each point a weight in reference space, which `geometry` multiplies by `|det J|`.
    pub fn with_weights(self, weights: &[f64]) -> Result<Self> {
        self.weighted("weights", weights, false)
    }

    /// Gives each point its physical volume, which is used as it stands.
    pub fn with_volumes(self, volumes: &[f64]) -> Result<Self> {
        self.weighted("volumes", volumes, true)
    }

    fn weighted(self, array: &'static str, values: &[f64], are_volumes: bool) -> Result<Self> {
        check_array(array, values, self.len(), 1)?;
        Ok(Self {
            places: self.places,
            weights: Some(memory::copied(values)?.into()),
            weights_are_volumes: are_volumes,
        })
    }

    /// The dimension of the elements.
    pub fn dim(&self) -> usize {
        self.places.dim
    }

    /// The number of elements, with or without points.
    pub fn num_elem(&self) -> usize {
        self.places.starts.len() - 1
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.places.ids.len()
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Element `e` holds the points `ids()[starts()[e]..starts()[e + 1]]`.
    pub(crate) fn starts(&self) -> &[u32] {
        &self.places.starts
    }

    pub(crate) fn ids(&self) -> &[u32] {
        &self.places.ids
    }

    pub(crate) fn coords(&self) -> &[f64] {
        &self.places.coords
    }

    pub(crate) fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    pub(crate) fn weights_are_volumes(&self) -> bool {
        self.weights_are_volumes
    }

    /// Whether both are clones of one value.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.places, &other.places)
            && self.weights().map(<[f64]>::as_ptr) == other.weights().map(<[f64]>::as_ptr)
    }
}

impl fmt::Debug for Points {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Points")
            .field("dim", &self.dim())
            .field("num_elem", &self.num_elem())
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

pub(crate) fn check_array(array: &'static str, values: &[f64], points: usize, each: usize) -> Result<()> {
    let (len, expected) = (values.len(), points * each);
    if len != expected {
        return Err(PointsError::Length { array, len, points, expected }.into());
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(place) => Err(PointsError::NotFinite { array, point: place / each, value: values[place] }.into()),
        None => Ok(()),
    }
}
