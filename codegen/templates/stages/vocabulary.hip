// The choices by which the constants below describe an operator.

enum class Addressing { OFFSETS, CONSECUTIVE, PATTERNS, STRIDED, LIBRARY };
enum class Orientation { NONE, SIGNS, TRIDIAGONAL, ROTATIONS };
enum class Assembly { NONE, MATRIX, DIAGONAL, BLOCK_DIAGONAL };
enum class Scatter { EXCLUSIVE, ATOMIC, PAIRS, E_VECTOR };

// How an argument goes from reference to physical space.
enum class Map {
  IDENTITY,
  COVARIANT,      // gradients and H(curl) values: the transposed inverse of J
  CONTRAVARIANT,  // H(div) values and curls in 3D: J over its determinant
  DENSITY,        // divergences and curls in 2D: one over the determinant
};
