// A tensor basis at arbitrary points: the 1D Lagrange polynomials are evaluated at each point.

template <class S> struct ScatteredField : FieldBase<S> {
  using Basis = typename S::Basis;
  static constexpr int P = Basis::P, C = S::NUM_COMP, N = S::ELEM_SIZE, NUM_FACTORS = Basis::NUM_FACTORS;
  static constexpr int PY = DIM > 1 ? P : 1, PZ = DIM > 2 ? P : 1, LINE_UNROLL = N <= 125 ? P : 1;
  // What a point hands to the threads that own the nodes. Odd, to spread the banks.
  static constexpr int FACTOR_REALS = DIM * NUM_FACTORS * P, RECORD = (FACTOR_REALS + C * S::NUM_TERMS) | 1;

  // This thread's x-line of nodes, on the way back.
  double nodal[C][P] = {};

  INLINE ScatteredField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  // A field too large to be RESIDENT is read from its vector at every point.
  INLINE void ReadLVec(Element &elem, int) {
    if (!S::RESIDENT) return;
    for (int local = elem.thread; local < N; local += THREADS_PER_ELEM) {
      const auto node = this->lvec.Locate(elem, local);
      UNROLL(c, C) elem.shared[S::SHARED_AT + c * N + local] = this->lvec.Get(elem, node, c);
    }
    elem.needs_barrier = true;
  }

  // All of the basis's work happens at the points.
  INLINE void Interp(Element &, int) {}
  INLINE void Grad(Element &, int) {}
  INLINE void GradTranspose(Element &, int) {}
  INLINE void InterpTranspose(Element &, int) {}

  INLINE void ReadPoint(Element &elem, const Point &point, double *reads) const {
    double factors[3][NUM_FACTORS][P];
    FactorsAt<Basis>(point, factors);
    UNROLL(c, C) {
      double sums[4] = {-0.0, -0.0, -0.0, -0.0};
      UNROLL_BY(LINE_UNROLL, z, PZ) {
        double plane[3] = {-0.0, -0.0, -0.0};
        UNROLL_BY(LINE_UNROLL, y, PY) {
          double value = -0.0, slope = -0.0;
          UNROLL(x, P) {
            const int local = (z * PY + y) * P + x;
            const double u = S::RESIDENT ? elem.shared[S::SHARED_AT + c * N + local]
                                         : this->lvec.Get(elem, this->lvec.Locate(elem, local), c);
            value += factors[0][0][x] * u;
            slope += factors[0][1][x] * u;
          }
          plane[0] += factors[1][0][y] * value;
          plane[1] += factors[1][0][y] * slope;
          plane[2] += factors[1][1][y] * value;
        }
        UNROLL(k, 3) sums[k] += factors[2][0][z] * plane[k];
        sums[3] += factors[2][1][z] * plane[0];
      }
      UNROLL(term, S::NUM_TERMS) reads[RealOf<S>(c, term)] = sums[term + 1 - S::VALUE_TERMS];
    }
  }

  // The round's points go to shared memory, and each owner of a line sums over them: no atomics.
  INLINE void WritePoint(Element &elem, const Point &point, const double *writes) {
    double *const records = elem.shared + S::SHARED_AT;
    elem.Sync();
    if (point.exists) {
      double *const record = records + elem.thread * RECORD;
      UNROLL(k, DIM) {
        double factors[NUM_FACTORS][P];
        FactorsAt<Basis>(point.coords[k], factors);
        UNROLL(f, NUM_FACTORS) UNROLL(i, P) record[(k * NUM_FACTORS + f) * P + i] = factors[f][i];
      }
      UNROLL(c, C) UNROLL(term, S::NUM_TERMS) record[FACTOR_REALS + c * S::NUM_TERMS + term] = writes[RealOf<S>(c, term)];
    }
    elem.Sync();
    if (elem.thread < PY * PZ) for (int n = 0; n < point.count; n++) AddRecord(elem, records + n * RECORD);
  }

  INLINE void WriteLVec(const Element &elem, int) {
    if (elem.thread < PY * PZ) UNROLL(x, P) {
      const auto node = this->lvec.Locate(elem, elem.thread * P + x);
      UNROLL(c, C) this->lvec.Add(elem, node, c, nodal[c][x]);
    }
  }

private:
  INLINE void AddRecord(const Element &elem, const double *record) {
    const int own[3] = {0, elem.thread % P, elem.thread / P};
    UNROLL(f, NUM_FACTORS) {
      double sums[C];
      UNROLL(c, C) sums[c] = -0.0;
      bool is_used = false;
      UNROLL(term, S::NUM_TERMS) if (S::FactorOf(term, 0) == f) {
        double across = 1;
        UNROLL(k, DIM) if (k > 0) across *= record[(k * NUM_FACTORS + S::FactorOf(term, k)) * P + own[k]];
        UNROLL(c, C) sums[c] += across * record[FACTOR_REALS + c * S::NUM_TERMS + term];
        is_used = true;
      }
      if (is_used) UNROLL(x, P) UNROLL(c, C) nodal[c][x] += sums[c] * record[f * P + x];
    }
  }
};
