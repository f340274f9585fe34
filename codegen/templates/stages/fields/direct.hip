// A field without a basis: read and written at the point itself.

template <class S> struct DirectField : FieldBase<S> {
  INLINE DirectField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void ReadPoint(Element &elem, const Point &point, Scalar *reads) const {
    const LVec<S> &lvec = this->lvec;
    if constexpr (S::ADDRESSING == Addressing::LIBRARY) {
      UNROLL(c, S::NUM_COMP) reads[S::RealOf(c, 0)] = point.Load(lvec.vector + point.StoredAt(elem, S::NUM_COMP, c));
    } else {
      const Node node = lvec.Locate(elem, S::ELEM_SIZE == 1 ? 0 : point.q);
      UNROLL(c, S::NUM_COMP) reads[S::RealOf(c, 0)] = Gather(lvec, elem, node, c);
    }
  }

  INLINE void WritePoint(const Element &elem, const Point &point, const Scalar *writes) const {
    if (!point.exists || !elem.live) return;
    const LVec<S> &lvec = this->lvec;
    if constexpr (S::ADDRESSING == Addressing::LIBRARY) {
      UNROLL(c, S::NUM_COMP) {
        Scalar &entry = lvec.vector[point.StoredAt(elem, S::NUM_COMP, c)];
        entry = S::IS_STORE ? writes[S::RealOf(c, 0)] : entry + writes[S::RealOf(c, 0)];
      }
    } else {
      const Node node = lvec.Locate(elem, S::ELEM_SIZE == 1 ? 0 : point.q);
      UNROLL(c, S::NUM_COMP) {
        if (S::IS_STORE) lvec.vector[lvec.Index(node, c)] = writes[S::RealOf(c, 0)];
        else if (SCATTER == Scatter::E_VECTOR && S::ELEM_SIZE == 1) InEVector(lvec, elem, elem.thread, c) += writes[S::RealOf(c, 0)];
        else ScatterAdd(lvec, elem, node, c, writes[S::RealOf(c, 0)]);
      }
    }
  }
};
