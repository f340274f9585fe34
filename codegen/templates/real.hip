// A function's reals where nothing is differentiated. `dual.hip` takes this file's place otherwise.

using Real = Scalar;

template <class T> INLINE T Detach(T x) { return x; }
template <class T> INLINE bool HasTangent(T) { return false; }
template <class T> INLINE T TangentOf(T) { return T{}; }
template <class T> INLINE T WithTangent(T x, T) { return x; }
