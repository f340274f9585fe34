//! The C++ templates that kernels are made of.

macro_rules! templates {
    ($($name:ident = $path:literal;)*) => {$(
        #[doc = concat!("The text of `", $path, "`.")]
        pub const $name: &str = include_str!(concat!("../../templates/", $path));
    )*};
}

templates! {
    DIALECT = "dialect.hip";
    VOCABULARY = "stages/vocabulary.hip";
    ZEROING = "stages/scatter/zeroing.hip";
    ELEMENT = "stages/element.hip";
    RULE_POINTS = "stages/points/rule.hip";
    TILES = "stages/points/tiles.hip";
    ARBITRARY_POINTS = "stages/points/arbitrary.hip";
    POLYNOMIALS = "stages/points/polynomials.hip";
    LVEC = "stages/lvec.hip";
    GATHER = "stages/gather.hip";
    SCATTER_ADD = "stages/scatter/add.hip";
    TERMS = "stages/terms.hip";
    LINES = "stages/lines.hip";
    FIELD_BASE = "stages/fields/base.hip";
    DIRECT_FIELD = "stages/fields/direct.hip";
    TENSOR_FIELD = "stages/fields/tensor.hip";
    BLOCKWISE_FIELD = "stages/fields/blockwise.hip";
    COLLOCATED_FIELD = "stages/fields/collocated.hip";
    VERTEX_FIELD = "stages/fields/vertex.hip";
    TRACE_FIELD = "stages/fields/trace.hip";
    VERTEX_TRACE_FIELD = "stages/fields/vertex_trace.hip";
    DENSE_FIELD = "stages/fields/dense.hip";
    TILED_FIELD = "stages/fields/tiled.hip";
    AFFINE_FIELD = "stages/fields/affine.hip";
    SINGLE_THREAD_FIELD = "stages/fields/single_thread.hip";
    AT_POINTS_FIELD = "stages/fields/at_points.hip";
    PRIVATE_SUMS_FIELD = "stages/fields/private_sums.hip";
    PLAIN_UNITS = "stages/units/plain.hip";
    MMA_UNITS = "stages/units/mma.hip";
    MFMA_UNITS = "stages/units/mfma.hip";
    UNITS_TRIAL = "stages/units/trial.hip";
    FRAME = "pointwise/frame.hip";
    SECOND_ORDER = "pointwise/second_order.hip";
    COPY = "pointwise/copy.hip";
    COLUMNS = "pointwise/columns.hip";
    ENTRIES = "pointwise/entries.hip";
    TRANSPOSED = "pointwise/transposed.hip";
    ASYMMETRY = "pointwise/asymmetry.hip";
    BLOCK = "pointwise/block.hip";
    STORED = "pointwise/stored.hip";
}
