// The arguments of a function's derivative, as the stages hand them over: plain reals.

template <int N> struct Plain {
  double reals[N];
};

template <int N> INLINE int Unflatten(const double *reals, Plain<N> &x) { UNROLL(i, N) x.reals[i] = reals[i]; return N; }
template <int N> INLINE int Flatten(const Plain<N> &x, double *reals) { UNROLL(i, N) reals[i] = x.reals[i]; return N; }
template <class T, int N> INLINE T Lift(const Plain<N> &x) { T lifted; Unflatten(x.reals, lifted); return lifted; }
