// Factors at arbitrary points: each gives its Row, the value of each of its functions. `at` has the coordinates
// from its own direction on.

// A derivative of the Lagrange polynomials on `Nodes`. Each is the product of the distances to the nodes on its left
// and on its right. Both are kept as Taylor coefficients at x, which needs no division, so x may be a node.
template <class Nodes, int DERIVATIVE> struct Polynomials {
  static constexpr int COLS = Nodes::COUNT, ORDERS = DERIVATIVE + 1;

  INLINE static void Row(const Scalar *at, Scalar *row) {
    const Scalar x = *at;
    Scalar lefts[COLS][ORDERS], left[ORDERS] = {1}, right[ORDERS] = {1};
    UNROLL(i, COLS) {
      UNROLL(k, ORDERS) lefts[i][k] = left[k] * Nodes::Scale(i);
      Multiply(left, i, x - Nodes::At(i));
    }
    UNROLL(n, COLS) {
      const int i = COLS - 1 - n;
      row[i] = -0.0;
      UNROLL(k, ORDERS) if (k <= i && DERIVATIVE - k <= n) row[i] += lefts[i][k] * right[DERIVATIVE - k];
      UNROLL(k, DERIVATIVE) row[i] *= k + 1;
      Multiply(right, n, x - Nodes::At(i));
    }
  }

private:
  // Knowing the `degree` so far spares the products with zero and one, which the compiler may not drop.
  INLINE static void Multiply(Scalar (&coefficients)[ORDERS], int degree, Scalar distance) {
    UNROLL(n, DERIVATIVE) {
      const int k = DERIVATIVE - n;
      coefficients[k] = k > degree ? coefficients[k - 1] : coefficients[k] * distance + coefficients[k - 1];
    }
    coefficients[0] *= distance;
  }
};

// The one factor of a cell that is no tensor product: sums of monomials in affine functions of all coordinates.
// A pyramid takes its first four variables as shares of the fifth, its width.
template <class Monomials> struct SumsOf {
  static constexpr int COLS = Monomials::COLS, V = Monomials::NUM_VARIABLES;
  static constexpr int MONOMIAL_UNROLL = Monomials::COUNT * COLS <= 400 ? Monomials::COUNT : 1;

  INLINE static void Row(const Scalar *at, Scalar *row) {
    Scalar variables[V];
    UNROLL(n, V) {
      variables[n] = Monomials::At(4 * n + 3);
      UNROLL(k, DIM) if (Monomials::At(4 * n + k) != 0) variables[n] += Monomials::At(4 * n + k) * at[k];
    }
    if constexpr (Monomials::IS_PYRAMID) {
      const Scalar width = variables[4], rounding = sizeof(Scalar) == 4 ? Scalar(1e-6) : Scalar(1e-13);
      UNROLL(n, 4) variables[n] = -rounding < width && width < rounding ? Scalar(0.5) : variables[n] / width;
    }
    UNROLL(i, COLS) row[i] = -0.0;
    UNROLL_BY(MONOMIAL_UNROLL, m, Monomials::COUNT) {
      const int first = 4 * V + m * (V + COLS);
      Scalar monomial = 1;
      UNROLL(n, V) for (int power = int(Monomials::At(first + n)); power > 0; power--) monomial *= variables[n];
      UNROLL(i, COLS) row[i] += Monomials::At(first + V + i) * monomial;
    }
  }
};

// Each function times the same one of another factor, for a diagonal.
template <class Left, class Right> struct Product {
  static constexpr int COLS = Left::COLS;

  INLINE static void Row(const Scalar *at, Scalar *row) {
    Scalar right[COLS];
    Left::Row(at, row);
    Right::Row(at, right);
    UNROLL(i, COLS) row[i] *= right[i];
  }
};

// The rows of all factors of a block at one point. The compiler finds what they have in common.
template <class B> struct FactorRows {
  Scalar x[B::NUM_X][B::PX], y[B::NUM_Y][B::PY], z[B::NUM_Z][B::PZ];

  INLINE explicit FactorRows(const Point &point) {
    Fill(typename B::template Factors<0>(), point.coords, x);
    Fill(typename B::template Factors<1>(), point.coords + 1 % DIM, y);
    Fill(typename B::template Factors<2>(), point.coords + 2 % DIM, z);
  }

private:
  template <class... Factors, int COLS> INLINE static void Fill(List<Factors...>, const Scalar *at, Scalar (*rows)[COLS]) {
    (Factors::Row(at, *rows++), ...);
  }
};
