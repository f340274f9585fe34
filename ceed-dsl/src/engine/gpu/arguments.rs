//! The structs among a kernel's arguments, laid out as the templates declare them.

/// The kernel's `Launch`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct LaunchArgs {
    pub num_elem: u64,
    pub first_elem: u64,
    pub end_elem: u64,
    pub fault: u64,
    pub weights: u64,
    pub sides: u64,
    pub point_starts: u64,
    pub point_ids: u64,
    pub point_coords: u64,
    pub overwrites: u64,
    pub zeroing: ZeroingArgs,
}

/// The kernel's `RestrictionArgs`.
#[repr(C)]
pub(super) struct RestrictionArgs {
    pub start: u64,
    pub comp_stride: u64,
    pub orientation: u64,
    pub extras_or_rotations: u64,
    pub node_stride_or_first_extra: u64,
    pub elem_stride_or_extras_comp_stride: u64,
}

impl RestrictionArgs {
    /// Sends what lies from `first` on to the extra pairs at `address`. Only offsets have any.
    pub fn set_extras(&mut self, address: u64, first: u64, comp_stride: u64) {
        self.extras_or_rotations = address;
        self.node_stride_or_first_extra = first;
        self.elem_stride_or_extras_comp_stride = comp_stride;
    }
}

/// The kernel's `Zeroing`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct ZeroingArgs {
    pub vector: u64,
    pub done: u64,
    pub claims: u64,
    pub segment_len: u64,
    pub extras: u64,
    pub pieces: u64,
    pub extras_segment_len: u64,
    pub segments: u32,
    pub chunk_len: u32,
    pub lead: u32,
    pub period_shift: u32,
    pub group_shift: u32,
    pub reach: u32,
    pub window: u32,
}
