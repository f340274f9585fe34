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
    ZEROING = "stages/zeroing.hip";
    ELEMENT = "stages/element.hip";
    RULE_POINTS = "stages/rule_points.hip";
    SCATTERED_POINTS = "stages/scattered_points.hip";
    LVEC = "stages/lvec.hip";
    LINES = "stages/lines.hip";
    POINT_FIELD = "stages/point_field.hip";
    TENSOR_FIELD = "stages/tensor_field.hip";
    COLLOCATED_FIELD = "stages/collocated_field.hip";
    VERTEX_FIELD = "stages/vertex_field.hip";
    DENSE_FIELD = "stages/dense_field.hip";
    SOLO_FIELD = "stages/solo_field.hip";
    SUMMING_FIELD = "stages/summing_field.hip";
    SCATTERED_FIELD = "stages/scattered_field.hip";
    FRAME = "pointwise/frame.hip";
    COPY = "pointwise/copy.hip";
    COLUMNS = "pointwise/columns.hip";
    ENTRIES = "pointwise/entries.hip";
    TRANSPOSED = "pointwise/transposed.hip";
    ASYMMETRY = "pointwise/asymmetry.hip";
    WITHOUT_STORES = "pointwise/without_stores.hip";
    STORED = "pointwise/stored.hip";
}
