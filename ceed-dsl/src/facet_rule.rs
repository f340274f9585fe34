//! Quadrature on the facets of cells.
//!
//! An element is a cell with all its facets of one shape, and its points are `[facet][point]`.

use crate::cell::{self, Topology};
use crate::rule::Rule;

/// Where an operator on facets is evaluated, in cells of one shape.
pub(crate) struct FacetSampling {
    /// The cell's facets. On tensor cells, facet `2d + s` is side `s` of direction `d`.
    pub own: Trace,
    /// The neighbours' shape and the one facet, with its corners in matching order, through which each is seen.
    pub outer: Option<Trace>,
    /// `[elem][facet]`: 1 or -1 for a visit, which is `#[side]`, and 0 for a facet that is left out.
    pub sides: Vec<i8>,
}

/// One rule on some facets of a reference cell.
#[derive(Clone)]
pub(crate) struct Trace {
    pub cell: Topology,
    /// The corners of each facet, whose order gives the rule its axes.
    pub facets: Vec<Vec<usize>>,
    /// None in 1D, where a facet is a point.
    pub rule: Option<Rule>,
}

impl FacetSampling {
    pub fn num_facets(&self) -> usize {
        self.own.facets.len()
    }

    /// The points of an element, on all its facets.
    pub fn num_points(&self) -> usize {
        self.num_facets() * self.own.points_per_facet()
    }

    pub fn side(&self, elem: usize, facet: usize) -> i8 {
        self.sides[elem * self.num_facets() + facet]
    }

    /// The [weights](Trace::weights) of an element, `[facet][point]`.
    pub fn weights(&self) -> Vec<f64> {
        (0..self.num_facets()).flat_map(|facet| self.own.weights(facet)).collect()
    }
}

impl Trace {
    pub fn points_per_facet(&self) -> usize {
        self.rule.as_ref().map_or(1, Rule::num_points)
    }

    /// The direction across a facet of a tensor cell, and its side, if the facet's axes are the other directions in
    /// ascending order. The points are then a grid in the cell's own directions.
    pub fn direction_and_side(&self, facet: usize) -> Option<(usize, usize)> {
        let is_grid = self.cell.is_tensor() && self.rule.as_ref().is_none_or(|rule| rule.line().is_some());
        let corners = Some(&self.facets[facet]).filter(|corners| is_grid && corners.is_sorted())?;
        let side = |direction: usize| (corners[0] >> direction) & 1;
        let direction = (0..self.cell.dim()).find(|&d| corners.iter().all(|corner| (corner >> d) & 1 == side(d)))?;
        Some((direction, side(direction)))
    }

    /// The cell's reference coordinates of a facet's points, `[q][k]`.
    pub fn points(&self, facet: usize) -> Vec<f64> {
        let (origin, axes) = self.axes(facet);
        let Some(rule) = &self.rule else {
            return vec![origin[0]];
        };
        let point = |local: &[f64]| {
            let at = [0, 1, 2].map(|k| origin[k] + axes.iter().zip(local).map(|(axis, x)| axis[k] * x).sum::<f64>());
            at.into_iter().take(self.cell.dim())
        };
        rule.points().chunks(rule.dim()).flat_map(point).collect()
    }

    /// `ν = -∇λ`, where the affine function `λ` is 0 on the facet and at most 1 in the cell.
    ///
    /// With `m = J⁻ᵀν`, the outward normal is `m / |m|` and the cell's height over the facet is `1 / |m|`.
    pub fn covector(&self, facet: usize) -> [f64; 3] {
        let (normal, height) = self.normal_and_height(facet);
        normal.map(|entry| 0.0 - entry / height)
    }

    /// The weights that `|det J| |m|` takes to physical space, with the `m` of [`Self::covector`].
    pub fn weights(&self, facet: usize) -> Vec<f64> {
        let (_, height) = self.normal_and_height(facet);
        self.rule.as_ref().map_or(&[1.0][..], Rule::weights).iter().map(|weight| weight * height.abs()).collect()
    }

    /// The product of the facet's axes, and its signed extent over the cell.
    fn normal_and_height(&self, facet: usize) -> ([f64; 3], f64) {
        let (origin, axes) = self.axes(facet);
        let normal = match axes[..] {
            [] => [1.0, 0.0, 0.0],
            [a] => [a[1], -a[0], 0.0],
            [a, b, ..] => [(1, 2), (2, 0), (0, 1)].map(|(k, l)| a[k] * b[l] - a[l] * b[k]),
        };
        let heights = self.corners().into_iter().map(|x| (0..3).map(|k| normal[k] * (x[k] - origin[k])).sum::<f64>());
        (normal, heights.max_by(|a, b| a.abs().total_cmp(&b.abs())).expect("a cell has corners"))
    }

    /// The affine map from the reference facet into the cell: its value at zero, and its derivatives.
    fn axes(&self, facet: usize) -> ([f64; 3], Vec<[f64; 3]>) {
        let all = self.corners();
        let corners: Vec<_> = self.facets[facet].iter().map(|&corner| all[corner]).collect();
        // Lines and quadrilaterals run from -1 to 1.
        let (scale, shift) = if corners.len() == 3 { (1.0, 0.0) } else { (0.5, 1.0) };
        let ends = corners[1..].iter().take(self.cell.dim() - 1);
        let axes: Vec<_> = ends.map(|end| [0, 1, 2].map(|k| scale * (end[k] - corners[0][k]))).collect();
        ([0, 1, 2].map(|k| corners[0][k] + shift * axes.iter().map(|axis| axis[k]).sum::<f64>()), axes)
    }

    fn corners(&self) -> Vec<[f64; 3]> {
        let padded = |x: &[f64]| [0, 1, 2].map(|k| x.get(k).copied().unwrap_or(0.0));
        cell::equispaced(self.cell, 1).chunks(self.cell.dim()).map(padded).collect()
    }
}
