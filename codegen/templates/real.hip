// A function's reals where nothing is differentiated. `dual.hip` takes this file's place otherwise.

using Real = Scalar;

template <class T> INLINE T Detach(T x) { return x; }
template <class T> INLINE T Before(T x, usize) { return x; }
template <class T> INLINE bool HasTangent(T, usize = 0) { return false; }
template <class T> INLINE T TangentOf(T, usize = 0) { return T{}; }
template <class T> INLINE T WithTangent(T x, T, usize = 0) { return x; }
INLINE usize NumSlots(Real) { return 0; }
