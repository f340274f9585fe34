// Applies, updates and assemblies on the program's arrays, against a quadrature of its own.

#include "support.h"

const double X[NODES] = {0, 1, 3, 3.5}, RHO[CELLS] = {1, 2, 5}, U[NODES] = {1, -2, 0.5, 3};
static const double DRIFT = 0.7, W[NODES] = {0.3, 1, -1, 2};

sample_operator *incomplete_reaction(void) {
  const int32_t offsets[] = {0, 1, 1, 2, 2, 3};
  const int64_t strides[] = {0, 0, 1};
  sample_rule *rule;
  sample_basis *shape;
  sample_restriction *dofs, *cells;
  sample_operator *op;
  OK(sample_rule_create(SAMPLE_TOPOLOGY_LINE, SAMPLE_QUADRATURE_GAUSS, 3, &rule));
  OK(sample_basis_create(rule, SAMPLE_FAMILY_LAGRANGE, 1, &shape));
  OK(sample_restriction_create(2, 1, NODES, SAMPLE_COMPONENTS_INTERLEAVED, ALL(offsets), &dofs));
  OK(sample_restriction_create_strided(CELLS, 1, 1, ALL(strides), CELLS, &cells));
  OK(sample_reaction_create(device, &op));
  OK(sample_reaction_set_dofs(op, dofs));
  OK(sample_reaction_set_nodes(op, dofs));
  OK(sample_reaction_set_cells(op, cells));
  OK(sample_reaction_set_shape(op, shape));
  OK(sample_reaction_set_map(op, shape));
  OK(sample_reaction_set_drift(op, DRIFT));
  OK(sample_rule_destroy(&rule));
  OK(sample_basis_destroy(&shape));
  OK(sample_restriction_destroy(&dofs));
  OK(sample_restriction_destroy(&cells));
  return op;
}

sample_operator *reaction(double c) {
  sample_operator *op = incomplete_reaction();
  OK(sample_reaction_set_rho(op, HOST, ALL(RHO)));
  OK(sample_reaction_set_x(op, HOST, ALL(X)));
  OK(sample_reaction_set_c(op, c));
  return op;
}

void reference(const double *x, const double *rho, double c, const double *u, double *v, double (*jacobian)[NODES]) {
  memset(v, 0, NODES * sizeof *v);
  memset(jacobian, 0, NODES * sizeof *jacobian);
  for (int e = 0; e < CELLS; e++) {
    for (int q = -1; q <= 1; q++) {
      const double h = x[e + 1] - x[e], t = (1 + q * sqrt(0.6)) / 2, weight = h * (q ? 5 : 8) / 18;
      const double shape[] = {1 - t, t}, slope[] = {-1 / h, 1 / h}, value = (1 - t) * u[e] + t * u[e + 1];
      for (int i = 0; i < 2; i++) {
        v[e + i] += weight * shape[i] * (rho[e] * value + c * pow(value, 3) + DRIFT * (u[e + 1] - u[e]) / h);
        for (int j = 0; j < 2; j++) {
          jacobian[e + i][e + j] += weight * shape[i] * ((rho[e] + 3 * c * value * value) * shape[j] + DRIFT * slope[j]);
        }
      }
    }
  }
}

static void expect(int32_t memory, const double *array, double factor, const double *expected, int64_t len) {
  double values[NODES];
  download(memory, array, values, len);
  for (int i = 0; i < len; i++) CLOSE(values[i], factor * expected[i]);
}

static void test_assembly(int32_t memory, sample_operator *jacobian, double (*matrix)[NODES]) {
  enum { ENTRIES = 4 * CELLS };
  int32_t rows[ENTRIES], cols[ENTRIES];
  int64_t len, wide_rows[ENTRIES], wide_cols[ENTRIES];
  double values[ENTRIES], diagonal[NODES], sum[NODES][NODES] = {{0}}, *array = allocate(memory, NULL, ENTRIES);
  for (int i = 0; i < NODES; i++) diagonal[i] = matrix[i][i];
  OK(sample_operator_get_diagonal(jacobian, memory, array, NODES));
  expect(memory, array, 1, ALL(diagonal));

  OK(sample_operator_get_coo_len(jacobian, &len));
  CHECK(len == ENTRIES);
  OK(sample_operator_get_coo_pattern_32(jacobian, ALL(rows), ALL(cols)));
  OK(sample_operator_get_coo_pattern_64(jacobian, ALL(wide_rows), ALL(wide_cols)));
  OK(sample_operator_get_coo_values(jacobian, memory, array, ENTRIES));
  download(memory, array, ALL(values));
  for (int k = 0; k < ENTRIES; k++) {
    CHECK(rows[k] == wide_rows[k] && cols[k] == wide_cols[k]);
    sum[rows[k]][cols[k]] += values[k];
  }
  for (int i = 0; i < NODES; i++) expect(HOST, sum[i], 1, matrix[i], NODES);
  FAILS(sample_operator_get_coo_pattern_32(jacobian, ALL(rows), ALL(rows)), OVERLAP, "`rows` overlaps `cols`");
  FAILS(sample_operator_get_coo_pattern_32(jacobian, ALL(rows), cols, 5), LENGTH, "`cols` has length 5, but needs 12");
  FAILS(sample_operator_get_coo_values(jacobian, memory, array, 5), LENGTH, "needs 12");

  if (!stand_in_fail) {
    double *w = allocate(memory, ALL(W)), product[NODES] = {0};
    sample_operator *transpose;
    OK(sample_operator_get_point_block_diagonal(jacobian, memory, array, NODES));
    expect(memory, array, 1, ALL(diagonal));
    for (int k = 0; k < NODES * NODES; k++) product[k % NODES] += matrix[k / NODES][k % NODES] * W[k / NODES];
    OK(sample_operator_create_transpose(jacobian, &transpose));
    OK(sample_operator_apply(transpose, memory, w, NODES, array, NODES));
    expect(memory, array, 1, ALL(product));
    OK(sample_operator_destroy(&transpose));
    release(memory, w);
  }
  release(memory, array);
}

static void test_borrowing(int32_t memory, sample_operator *op, const double *u, double *v) {
  const double later[CELLS] = {4, 3, 2};
  double expected[NODES], matrix[NODES][NODES], *rho = allocate(memory, ALL(U));
  sample_operator *jacobian;
  if (memory != own_memory) {
    FAILS(sample_reaction_borrow_rho(op, memory, rho, CELLS), ARGUMENT, "cannot borrow the host's memory");
  } else {
    OK(sample_reaction_borrow_rho(op, memory, rho, CELLS));
    OK(sample_operator_set_up(op));
    upload(memory, rho, ALL(later));
    reference(X, later, 2, U, expected, matrix);
    OK(sample_operator_apply(op, memory, u, NODES, v, NODES));
    expect(memory, v, 1, ALL(expected));
    OK(sample_operator_create_jacobian(op, memory, u, NODES, &jacobian));
    FAILS(sample_operator_apply(op, memory, u, NODES, rho, NODES), OVERLAP, "`output` overlaps `rho`");
    FAILS(sample_operator_get_diagonal(jacobian, memory, rho, NODES), OVERLAP, "`diagonal` overlaps `rho`");
    OK(sample_operator_destroy(&jacobian));
    // Once it is replaced, the array is the program's again.
    OK(sample_reaction_set_rho(op, HOST, ALL(later)));
    OK(sample_operator_apply(op, memory, u, NODES, rho, NODES));
    expect(memory, rho, 1, ALL(expected));
  }
  release(memory, rho);
}

void test_memory(int32_t memory) {
  double *u = allocate(memory, ALL(U)), *v = allocate(memory, NULL, NODES), *rho = allocate(memory, ALL(RHO));
  double expected[NODES], other[NODES], product[NODES] = {0}, matrix[NODES][NODES], unused[NODES][NODES];
  sample_operator *op = reaction(1), *second = reaction(0), *jacobian, *sum;
  int64_t input_len, output_len;

  // A vector that is set is a copy.
  OK(sample_reaction_set_rho(op, memory, rho, CELLS));
  upload(memory, rho, U, CELLS);
  OK(sample_operator_get_vector(op, "rho", memory, rho, CELLS));
  expect(memory, rho, 1, ALL(RHO));

  OK(sample_operator_get_sizes(op, &input_len, &output_len));
  CHECK(input_len == NODES && output_len == NODES);
  reference(X, RHO, 1, U, expected, matrix);
  OK(sample_operator_apply(op, memory, u, NODES, v, NODES));
  expect(memory, v, 1, ALL(expected));
  const size_t allocations = stand_in_count ? stand_in_count(0, 0) : 0, waits = stand_in_count ? stand_in_count(0, 3) : 0;
  OK(sample_operator_apply_add(op, memory, u, NODES, v, NODES));
  if (stand_in_count) CHECK(stand_in_count(0, 0) == allocations && (memory == HOST || stand_in_count(0, 3) == waits));
  expect(memory, v, 2, ALL(expected));

  // A sum follows an update, and a Jacobian does not.
  OK(sample_operator_create_sum(op, second, &sum));
  OK(sample_operator_destroy(&second));
  OK(sample_operator_create_jacobian(op, memory, u, NODES, &jacobian));
  OK(sample_reaction_set_c(op, 2));
  reference(X, RHO, 2, U, expected, unused);
  reference(X, RHO, 0, U, other, unused);
  for (int i = 0; i < NODES; i++) expected[i] += other[i];
  OK(sample_operator_apply(sum, memory, u, NODES, v, NODES));
  expect(memory, v, 1, ALL(expected));
  FAILS(sample_reaction_set_c(sum, 3), NAME, "has no bindings");

  upload(memory, u, ALL(W));
  for (int k = 0; k < NODES * NODES; k++) product[k / NODES] += matrix[k / NODES][k % NODES] * W[k % NODES];
  OK(sample_operator_apply(jacobian, memory, u, NODES, v, NODES));
  expect(memory, v, 1, ALL(product));
  test_assembly(memory, jacobian, matrix);
  upload(memory, u, ALL(U));
  test_borrowing(memory, op, u, v);

  OK(sample_operator_destroy(&op));
  OK(sample_operator_destroy(&sum));
  OK(sample_operator_destroy(&jacobian));
  release(memory, u);
  release(memory, v);
  release(memory, rho);
}

// Stops at the first error.
static int32_t newton_step(sample_operator *op, sample_operator **jacobian, double *v, double *diagonal) {
  int32_t code = sample_operator_destroy(jacobian);
  if (!code) code = sample_reaction_set_x(op, HOST, ALL(X));
  if (!code) code = sample_operator_apply(op, HOST, ALL(U), v, NODES);
  if (!code) code = sample_operator_create_jacobian(op, HOST, ALL(U), jacobian);
  return code ? code : sample_operator_get_diagonal(*jacobian, HOST, diagonal, NODES);
}

// Fails each allocation, launch and copy in turn. `close_device` looks for what was leaked.
void test_failures_of_the_card(void) {
  const size_t calls[] = {0, 2, 3};
  double expected[NODES], matrix[NODES][NODES], v[NODES], diagonal[NODES];
  reference(X, RHO, 1, U, expected, matrix);
  for (int n = 0; n < LEN(calls); n++) {
    int32_t code = -1;
    for (size_t after = 0; code != SAMPLE_SUCCESS; after++) {
      sample_operator *op = reaction(1), *jacobian = NULL;
      stand_in_fail(0, calls[n], after);
      code = newton_step(op, &jacobian, v, diagonal);
      stand_in_fail(0, calls[n], 1000000000);
      CHECK(code == (n ? SAMPLE_ERROR_DEVICE : SAMPLE_ERROR_OUT_OF_MEMORY) || (code == SAMPLE_SUCCESS && after > 2));
      OK(newton_step(op, &jacobian, v, diagonal));
      expect(HOST, v, 1, ALL(expected));
      for (int i = 0; i < NODES; i++) CLOSE(diagonal[i], matrix[i][i]);
      OK(sample_operator_destroy(&op));
      OK(sample_operator_destroy(&jacobian));
    }
  }
}
