// The neo-Hookean Jacobian for libCEED, with all that does not depend on the input worked out ahead.
// A gradient is [direction][component][point]. LAMBDA and MU are defined before this text.

#ifndef CEED_QFUNCTION
#define CEED_QFUNCTION(name) int name
#define CEED_QFUNCTION_HELPER static inline
typedef int CeedInt;
typedef double CeedScalar;
#include <math.h>
#endif

#define EACH(i) for (int i = 0; i < 3; i++)
#define SYM(a, b) ((a) == (b) ? (a) : 2 + (a) + (b))

// Returns the determinant.
CEED_QFUNCTION_HELPER CeedScalar Invert(CeedScalar m[3][3], CeedScalar inverse[3][3]) {
  EACH(r) EACH(c) {
    inverse[r][c] = m[(c + 1) % 3][(r + 1) % 3] * m[(c + 2) % 3][(r + 2) % 3] - m[(c + 1) % 3][(r + 2) % 3] * m[(c + 2) % 3][(r + 1) % 3];
  }
  const CeedScalar det = m[0][0] * inverse[0][0] + m[0][1] * inverse[1][0] + m[0][2] * inverse[2][0];
  EACH(r) EACH(c) inverse[r][c] /= det;
  return det;
}

CEED_QFUNCTION_HELPER void Multiply(CeedScalar a[3][3], CeedScalar b[3][3], CeedScalar product[3][3]) {
  EACH(r) EACH(c) product[r][c] = a[r][0] * b[0][c] + a[r][1] * b[1][c] + a[r][2] * b[2][c];
}

// Stores the metric times mu (6), the inverse G of the deformed Jacobian (9), and two factors.
CEED_QFUNCTION(NeoHookeanSetup)(void *context, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  for (CeedInt q = 0; q < Q; q++) {
    CeedScalar j[3][3], deformed[3][3], k[3][3], g[3][3];
    EACH(c) EACH(d) {
      j[c][d] = in[0][(d * 3 + c) * Q + q];
      deformed[c][d] = j[c][d] + in[2][(d * 3 + c) * Q + q];
    }
    const CeedScalar det = Invert(j, k), w = in[1][q] * det, volume_ratio = Invert(deformed, g) / det;
    EACH(a) EACH(b) {
      out[0][SYM(a, b) * Q + q] = MU * w * (k[a][0] * k[b][0] + k[a][1] * k[b][1] + k[a][2] * k[b][2]);
      out[0][(6 + a * 3 + b) * Q + q] = g[a][b];
    }
    out[0][15 * Q + q] = w * (MU - LAMBDA * log(volume_ratio));
    out[0][16 * Q + q] = w * LAMBDA;
  }
  return 0;
}

CEED_QFUNCTION(NeoHookeanApply)(void *context, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  for (CeedInt q = 0; q < Q; q++) {
    CeedScalar du[3][3], metric[3][3], g[3][3], du_metric[3][3], du_g[3][3], g_du_g[3][3];
    EACH(a) EACH(b) {
      du[a][b] = in[0][(b * 3 + a) * Q + q];
      metric[a][b] = in[1][SYM(a, b) * Q + q];
      g[a][b] = in[1][(6 + a * 3 + b) * Q + q];
    }
    Multiply(du, metric, du_metric);
    Multiply(du, g, du_g);
    Multiply(g, du_g, g_du_g);
    const CeedScalar shear = in[1][15 * Q + q], bulk = in[1][16 * Q + q] * (du_g[0][0] + du_g[1][1] + du_g[2][2]);
    EACH(c) EACH(d) out[0][(d * 3 + c) * Q + q] = du_metric[c][d] + shear * g_du_g[d][c] + bulk * g[d][c];
  }
  return 0;
}
