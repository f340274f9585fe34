// A field without a basis: read and written at the point itself.

template <class S> struct PointField : FieldBase<S> {
  INLINE PointField(Element &elem, const Binding<typename S::Real> &binding) : FieldBase<S>(elem, binding) {}

  INLINE void ReadPoint(Element &elem, const Point &point, double *reads) const {
    const LVec<S> &lvec = this->lvec;
    if constexpr (S::ADDRESSING == Addressing::LIBRARY) {
      UNROLL(c, S::NUM_COMP) reads[S::FIRST_REAL + c] = point.Load(lvec.vector + point.StoredAt(elem, S::NUM_COMP, c));
    } else {
      const auto node = lvec.Locate(elem, S::ELEM_SIZE == 1 ? 0 : point.q);
      UNROLL(c, S::NUM_COMP) reads[S::FIRST_REAL + c] = lvec.Get(elem, node, c);
    }
  }

  INLINE void WritePoint(const Element &elem, const Point &point, const double *writes) const {
    if (!point.exists || !elem.live) return;
    const LVec<S> &lvec = this->lvec;
    if constexpr (S::ADDRESSING == Addressing::LIBRARY) {
      UNROLL(c, S::NUM_COMP) {
        double &entry = lvec.vector[point.StoredAt(elem, S::NUM_COMP, c)];
        entry = S::IS_STORE ? writes[S::FIRST_REAL + c] : entry + writes[S::FIRST_REAL + c];
      }
    } else {
      const auto node = lvec.Locate(elem, S::ELEM_SIZE == 1 ? 0 : point.q);
      UNROLL(c, S::NUM_COMP) {
        if (S::IS_STORE) lvec.Put(elem, node, c, writes[S::FIRST_REAL + c]);
        else if (KEPT_PER_ITEM > 0 && S::ELEM_SIZE == 1) lvec.Kept(elem, elem.thread, c) += writes[S::FIRST_REAL + c];
        else lvec.Add(elem, node, c, writes[S::FIRST_REAL + c]);
      }
    }
  }
};
