// The values and gradient of a multilinear field whose nodes are the vertices, such as straight-sided
// geometry, where it is only read. Each thread works out its own line from them, with no contraction.
// On a parallelepiped the gradient is the same all along the line, so the compiler inverts it only once.

template <class S> struct VertexField : FieldBase<S> {
  static constexpr int NUM_VERTICES = 1 << DIM, C = S::NUM_COMP;

  // Along this thread's line, the value and each derivative across it are `middle + slope * x`.
  struct Affine {
    Scalar middle, slope;
    INLINE Scalar At(Scalar x) const { return middle + slope * x; }
  } along[C][DIM];

  INLINE VertexField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  // A thread takes one component, and leaves the coefficients of its polynomial: those of 1, x, y, xy, z and so on.
  INLINE void ReadLVec(Element &elem, int) {
    UNROLL(pass, (C + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      const int comp = pass * THREADS_PER_ELEM + elem.thread;
      if (comp >= C) break;
      Scalar terms[NUM_VERTICES];
      UNROLL(n, NUM_VERTICES) terms[n] = Gather(this->lvec, elem, this->lvec.Locate(elem, n), comp);
      UNROLL(k, DIM) UNROLL(n, NUM_VERTICES) if (n >> k & 1) {
        const Scalar low = terms[n ^ 1 << k], high = terms[n];
        terms[n ^ 1 << k] = high + low, terms[n] = high - low;
      }
      UNROLL(n, NUM_VERTICES) elem.shared[S::SHARED_AT + n * C + comp] = terms[n] * (Scalar(1) / NUM_VERTICES);
    }
    elem.needs_barrier = true;
  }

  // The work waits for the first point, so that it holds no registers during other fields' stages.
  INLINE void ReadPoint(const Element &elem, const Point &point, Scalar *reads) {
#ifdef __AMDGCN__
    // Left alone, AMD's scheduler works on all points of a discontinuous cell at once, and spills on RDNA.
    if (SCATTER == Scatter::EXCLUSIVE) __builtin_amdgcn_sched_barrier(0);
#endif
    if (point.i == 0) UNROLL(c, C) FindLine(elem, elem.shared + S::SHARED_AT + c, along[c]);
    const Scalar x = LINE_POINTS[point.i];
    UNROLL(c, C) {
      if (S::VALUE_ENTRIES) reads[S::RealOf(c, 0)] = along[c][0].At(x);
      if (S::NUM_ENTRIES > S::VALUE_ENTRIES)
        UNROLL(k, DIM) reads[S::RealOf(c, S::VALUE_ENTRIES + k)] = k == 0 ? along[c][0].slope : S::IS_AFFINE ? along[c][k].middle : along[c][k].At(x);
    }
  }

private:
  INLINE static void FindLine(const Element &elem, const Scalar *terms, Affine *line) {
    const Scalar y = LINE_POINTS[elem.thread % LINE], z = LINE_POINTS[elem.thread / LINE];
    Scalar across[3][2];
    UNROLL(x, 2) {
      Affine along_y = {terms[x * C], terms[(x + 2) * C]};
      if constexpr (DIM == 3) {
        const Affine times_z = {terms[(x + 4) * C], terms[(x + 6) * C]};
        along_y = {along_y.middle + times_z.middle * z, along_y.slope + times_z.slope * z};
        across[2][x] = times_z.At(y);
      }
      across[0][x] = along_y.At(y);
      across[1][x] = along_y.slope;
    }
    UNROLL(k, DIM) line[k] = {across[k][0], across[k][1]};
  }
};
