// A basis at arbitrary points: its factors are evaluated at each point. A dense basis is a single x-line of nodes.

template <class S, class B> struct BlockAtPoints {
  static constexpr int C = S::NUM_COMP, PX = B::PX, PY = B::PY, PZ = B::PZ, NUM_TERMS = B::NUM_TERMS;
  static constexpr int Y_UNROLL = B::NUM_NODES <= 125 ? PY : 1, Z_UNROLL = B::NUM_NODES <= 125 ? PZ : 1;
  // What a point hands to the threads that own the nodes: its factors' rows, then each term's value.
  static constexpr int Y_AT = B::NUM_X * PX, Z_AT = Y_AT + (DIM > 1 ? B::NUM_Y * PY : 0);
  static constexpr int TERMS_AT = Z_AT + (DIM > 2 ? B::NUM_Z * PZ : 0);
  // Odd, to spread the banks.
  static constexpr int RECORD = (TERMS_AT + C * NUM_TERMS) | 1;

  // On the way back each thread has an x-line of nodes, or every SHARES-th node of the only line.
  static constexpr int SHARES = DIM > 1 && PY * PZ == 1 ? THREADS_PER_ELEM : 1, OWN = (PX + SHARES - 1) / SHARES;
  Scalar nodal[C][OWN] = {};

  INLINE static void AddToPoint(const LVec<S> &lvec, const Element &elem, const Point &point, Scalar *reads) {
    const FactorRows<B> rows(point);
    UNROLL(c, C) {
      Scalar sums[NUM_TERMS];
      UNROLL(term, NUM_TERMS) sums[term] = -0.0;
      UNROLL_BY(Z_UNROLL, z, PZ) {
        // Those that no term uses fold away.
        Scalar planes[B::NUM_X][B::NUM_Y];
        UNROLL(fx, B::NUM_X) UNROLL(fy, B::NUM_Y) planes[fx][fy] = -0.0;
        UNROLL_BY(Y_UNROLL, y, PY) {
          Scalar lines[B::NUM_X];
          UNROLL(fx, B::NUM_X) lines[fx] = -0.0;
          UNROLL(x, PX) {
            const int local = B::FIRST_NODE + (z * PY + y) * PX + x;
            const Scalar u = S::RESIDENT ? elem.shared[S::SHARED_AT + c * S::ELEM_SIZE + local]
                                         : Gather(lvec, elem, lvec.Locate(elem, local), c);
            UNROLL(fx, B::NUM_X) lines[fx] += rows.x[fx][x] * u;
          }
          UNROLL(fx, B::NUM_X) UNROLL(fy, B::NUM_Y) planes[fx][fy] += rows.y[fy][y] * lines[fx];
        }
        UNROLL(term, NUM_TERMS) sums[term] += rows.z[B::FactorOf(term, 2)][z] * planes[B::FactorOf(term, 0)][B::FactorOf(term, 1)];
      }
      UNROLL(term, NUM_TERMS) reads[S::RealOf(c, B::EntryOf(term))] += B::SignOf(term) * sums[term];
    }
  }

  // The round's points go to shared memory, and each owner of a line sums over them: no atomics.
  INLINE void AddToNodes(Element &elem, const Point &point, const Scalar *writes) {
    Scalar *const records = elem.shared + S::SHARED_AT;
    elem.Sync();
    if (point.exists) {
      Scalar *const record = records + elem.thread * RECORD;
      const FactorRows<B> rows(point);
      UNROLL(f, B::NUM_X) UNROLL(i, PX) record[f * PX + i] = rows.x[f][i];
      if (DIM > 1) UNROLL(f, B::NUM_Y) UNROLL(i, PY) record[Y_AT + f * PY + i] = rows.y[f][i];
      if (DIM > 2) UNROLL(f, B::NUM_Z) UNROLL(i, PZ) record[Z_AT + f * PZ + i] = rows.z[f][i];
      UNROLL(c, C) UNROLL(term, NUM_TERMS)
        record[TERMS_AT + c * NUM_TERMS + term] = B::SignOf(term) * writes[S::RealOf(c, B::EntryOf(term))];
    }
    elem.Sync();
    if (elem.thread < PY * PZ * SHARES) for (int n = 0; n < point.count; n++) AddRecord(elem, records + n * RECORD);
  }

  INLINE void WriteNodes(const LVec<S> &lvec, const Element &elem) const {
    if (elem.thread < PY * PZ * SHARES) UNROLL(i, OWN) if (OwnX(elem, i) < PX) {
      const Node node = lvec.Locate(elem, B::FIRST_NODE + OwnLine(elem) * PX + OwnX(elem, i));
      UNROLL(c, C) ScatterAdd(lvec, elem, node, c, nodal[c][i]);
    }
  }

private:
  INLINE static int OwnLine(const Element &elem) { return SHARES > 1 ? 0 : elem.thread; }
  INLINE static int OwnX(const Element &elem, int i) { return SHARES > 1 ? i * SHARES + elem.thread : i; }

  INLINE void AddRecord(const Element &elem, const Scalar *record) {
    UNROLL(fx, B::NUM_X) {
      Scalar sums[C];
      UNROLL(c, C) sums[c] = -0.0;
      UNROLL(term, NUM_TERMS) if (B::FactorOf(term, 0) == fx) {
        Scalar across = 1;
        if (DIM > 1) across *= record[Y_AT + B::FactorOf(term, 1) * PY + OwnLine(elem) % PY];
        if (DIM > 2) across *= record[Z_AT + B::FactorOf(term, 2) * PZ + OwnLine(elem) / PY];
        UNROLL(c, C) sums[c] += across * record[TERMS_AT + c * NUM_TERMS + term];
      }
      UNROLL(i, OWN) if (OwnX(elem, i) < PX) UNROLL(c, C) nodal[c][i] += sums[c] * record[fx * PX + OwnX(elem, i)];
    }
  }
};

template <class S, class = typename S::Blocks> struct AtPointsField;

template <class S, class... Blocks> struct AtPointsField<S, List<Blocks...>> : FieldBase<S>, BlockAtPoints<S, Blocks>... {
  INLINE AtPointsField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  // A field too large to be RESIDENT is read from its vector at every point.
  INLINE void ReadLVec(Element &elem, int) {
    if (!S::RESIDENT) return;
    for (int local = elem.thread; local < S::ELEM_SIZE; local += THREADS_PER_ELEM) {
      const Node node = this->lvec.Locate(elem, local);
      UNROLL(c, S::NUM_COMP) elem.shared[S::SHARED_AT + c * S::ELEM_SIZE + local] = Gather(this->lvec, elem, node, c);
    }
    elem.needs_barrier = true;
  }

  INLINE void ReadPoint(const Element &elem, const Point &point, Scalar *reads) const {
    UNROLL(c, S::NUM_COMP) UNROLL(entry, S::NUM_ENTRIES) reads[S::RealOf(c, entry)] = -0.0;
    (BlockAtPoints<S, Blocks>::AddToPoint(this->lvec, elem, point, reads), ...);
  }

  INLINE void WritePoint(Element &elem, const Point &point, const Scalar *writes) {
    (BlockAtPoints<S, Blocks>::AddToNodes(elem, point, writes), ...);
  }

  INLINE void WriteLVec(const Element &elem, int) const { (BlockAtPoints<S, Blocks>::WriteNodes(this->lvec, elem), ...); }
};
