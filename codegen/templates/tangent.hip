// The arguments of a function's derivative, as the stages hand them over: plain reals.

template <int N> struct Plain {
  Scalar reals[N];
};

template <int N> INLINE int Unflatten(const Scalar *reals, Plain<N> &x) { UNROLL(i, N) x.reals[i] = reals[i]; return N; }
template <int N> INLINE int Flatten(const Plain<N> &x, Scalar *reals) { UNROLL(i, N) reals[i] = x.reals[i]; return N; }
template <class T, int N> INLINE T Lift(const Plain<N> &x) { T lifted; Unflatten(x.reals, lifted); return lifted; }
