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

  INLINE void ReadLVec(Element &elem, int) {
    UNROLL(pass, (C * NUM_VERTICES + THREADS_PER_ELEM - 1) / THREADS_PER_ELEM) {
      const int n = pass * THREADS_PER_ELEM + elem.thread;
      if (n < C * NUM_VERTICES)
        elem.shared[S::SHARED_AT + n] = Gather(this->lvec, elem, this->lvec.Locate(elem, n % NUM_VERTICES), n / NUM_VERTICES);
    }
    elem.needs_barrier = true;
  }

  // The work waits for the first point, so that it holds no registers during other fields' stages.
  INLINE void ReadPoint(const Element &elem, const Point &point, Scalar *reads) {
#ifdef __AMDGCN__
    // Left alone, AMD's scheduler works on all points of a discontinuous cell at once, and spills on RDNA.
    if (SCATTER == Scatter::EXCLUSIVE) __builtin_amdgcn_sched_barrier(0);
#endif
    if (point.i == 0) UNROLL(c, C) FindLine(elem, elem.shared + S::SHARED_AT + c * NUM_VERTICES, along[c]);
    const Scalar x = LINE_POINTS[point.i];
    UNROLL(c, C) {
      if (S::VALUE_ENTRIES) reads[S::RealOf(c, 0)] = along[c][0].At(x);
      if (S::NUM_ENTRIES > S::VALUE_ENTRIES)
        UNROLL(k, DIM) reads[S::RealOf(c, S::VALUE_ENTRIES + k)] = k == 0 ? along[c][0].slope : S::IS_AFFINE ? along[c][k].middle : along[c][k].At(x);
    }
  }

private:
  INLINE static Affine Through(Scalar low, Scalar high) { return {Scalar(0.5) * (high + low), Scalar(0.5) * (high - low)}; }

  INLINE static void FindLine(const Element &elem, const Scalar *vertices, Affine *line) {
    const Scalar y = LINE_POINTS[elem.thread % LINE], z = LINE_POINTS[elem.thread / LINE];
    Scalar ends[3][2];
    UNROLL(x, 2) {
      if constexpr (DIM == 2) {
        const Affine edge = Through(vertices[x], vertices[x + 2]);
        ends[0][x] = edge.At(y);
        ends[1][x] = edge.slope;
      } else {
        const Affine front = Through(vertices[x], vertices[x + 4]), back = Through(vertices[x + 2], vertices[x + 6]);
        const Affine face = Through(front.At(z), back.At(z));
        ends[0][x] = face.At(y);
        ends[1][x] = face.slope;
        ends[2][x] = Through(front.slope, back.slope).At(y);
      }
    }
    UNROLL(k, DIM) line[k] = Through(ends[k][0], ends[k][1]);
  }
};
