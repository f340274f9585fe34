//! The order of a vector's entries in memory, which its user never sees.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// As on the host.
    Plain,
    /// `[elem][point][comp]` on the host, and in memory the order in which an operator reads it.
    ///
    /// On the CPU that is `[batch][point][comp][lane]`, the last batch being only as wide as its
    /// elements. So it is on a GPU if the points are [few](is_batched_on_gpu), and otherwise
    /// `[elem][point % L][comp][point / L]`, with `L` the [`line_length`].
    Points { num_elem: usize, num_points: usize, num_comp: usize },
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
