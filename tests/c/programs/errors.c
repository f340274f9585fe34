// Mistakes that a program can make, and a second library beside the first.

#include "conduction.h"
#include "support.h"

static void test_arguments(void) {
  const int32_t past[] = {0, 4}, negative[] = {0, -1};
  const int32_t layout = SAMPLE_COMPONENTS_BLOCKED;
  sample_restriction *restriction = NULL;
  sample_device *other = NULL;
  sample_rule *rule = NULL;
  FAILS(sample_device_create(NULL, &other), ARGUMENT, "sample_device_create: `name` is a null pointer");
  FAILS(sample_device_create("cpu", NULL), ARGUMENT, "`device` is a null pointer");
  FAILS(sample_device_create("\xff", &other), ARGUMENT, "not UTF-8");
  FAILS(sample_device_create("abacus", &other), DEVICE, "abacus");
  FAILS(sample_device_create_cpu(0, &other), DEVICE, "1 to 1024");
  FAILS(sample_device_synchronize(NULL), ARGUMENT, "`device` is a null handle");
  FAILS(sample_restriction_create(2, 1, 4, layout, ALL(past), &restriction), RESTRICTION, "4");
  FAILS(sample_restriction_create(2, 1, 4, layout, ALL(negative), &restriction), RESTRICTION, "`offsets[1]` is -1");
  FAILS(sample_restriction_create(2, 1, 5, layout, past, 1, &restriction), RESTRICTION, "");
  FAILS(sample_restriction_create(2, 1, 5, layout, NULL, 2, &restriction), ARGUMENT, "`offsets` is a null pointer");
  FAILS(sample_restriction_create(2, 1, 5, layout, past, -2, &restriction), LENGTH, "`offsets` has length -2");
  FAILS(sample_restriction_create(2, 1, 5, layout, past, INT64_MAX, &restriction), LENGTH, "`offsets`");
  FAILS(sample_restriction_create(2, -1, 5, layout, ALL(past), &restriction), ARGUMENT, "`num_comp` is -1");
  FAILS(sample_restriction_create(2, INT64_MAX, INT64_MAX, layout, ALL(past), &restriction), RESTRICTION, "");
  FAILS(sample_restriction_create(2, 1, 5, HOST, ALL(past), &restriction), ARGUMENT, "SAMPLE_COMPONENTS_BLOCKED");
  FAILS(sample_rule_create(SAMPLE_TOPOLOGY_HEX, SAMPLE_QUADRATURE_ORDER, INT64_MAX, &rule), BASIS, "16");
  FAILS(sample_rule_create(SAMPLE_TOPOLOGY_TET, SAMPLE_QUADRATURE_LOBATTO, 2, &rule), BASIS, "give an order");
  CHECK(!restriction && !other && !rule);
}

static void test_handles(void) {
  conduction_device *foreign;
  conduction_operator *residual;
  sample_operator *op = reaction(1), *stale = op;
  OK(conduction_device_create_cpu(1, &foreign));
  OK(conduction_residual_create(foreign, &residual));
  CHECK(conduction_operator_set_up(residual) == CONDUCTION_ERROR_MISSING);
  CHECK(strstr(conduction_error_message(), "conduction_operator_set_up: the binding `dofs`") != NULL);
  FAILS(sample_device_synchronize((sample_device *)foreign), HANDLE, "no handle of this library");
  FAILS(sample_device_synchronize((sample_device *)op), HANDLE, "is of type `operator`, and not `device`");
  OK(sample_operator_destroy(&op));
  OK(sample_operator_destroy(&op));
  FAILS(sample_operator_set_up(stale), HANDLE, "`op` has been destroyed");
  FAILS(sample_operator_destroy(&stale), HANDLE, "destroyed");
  FAILS(sample_operator_destroy(NULL), ARGUMENT, "null pointer");
  OK(conduction_device_destroy(&foreign));
  OK(conduction_operator_destroy(&residual));
}

static void test_bindings(void) {
  const double turned[NODES] = {0, 1, 0.5, 3.5}, negative[CELLS] = {1, -1, 1};
  const int64_t one = 1;
  double both[2 * NODES] = {0}, v[NODES], expected[NODES], matrix[NODES][NODES];
  sample_operator *op = NULL;
  FAILS(sample_operator_create(device, "reaction", SAMPLE_REACTION_CHECKSUM + 1, &op), HEADER, "write the header");
  FAILS(sample_operator_create(device, "advection", 0, &op), HEADER, "no operator `advection`, but `reaction`");

  op = incomplete_reaction();
  FAILS(sample_operator_apply(op, HOST, ALL(U), ALL(v)), MISSING, "`rho` has not been set");
  OK(sample_reaction_set_rho(op, HOST, RHO, 2));
  OK(sample_reaction_set_x(op, HOST, ALL(X)));
  FAILS(sample_operator_set_up(op), MISSING, "`c` has not been set");
  OK(sample_reaction_set_c(op, 1));
  FAILS(sample_operator_set_up(op), LENGTH, "`rho` has length 2, but needs 3");
  OK(sample_reaction_set_rho(op, HOST, ALL(RHO)));
  FAILS(sample_operator_set_reals(op, "kappa", U, 1), NAME, "no real parameter `kappa`; it has `c`, `drift`");
  FAILS(sample_operator_set_integers(op, "c", &one, 1), NAME, "no integer parameter `c`");
  FAILS(sample_operator_set_reals(op, "c", U, 2), LENGTH, "needs 1");
  FAILS(sample_operator_set_vector(op, "dofs", HOST, ALL(U)), NAME, "no vector `dofs`");

  FAILS(sample_operator_apply(op, HOST, U, 3, ALL(v)), LENGTH, "`input` has length 3, but needs 4");
  FAILS(sample_operator_apply(op, HOST, ALL(U), v, 5), LENGTH, "`output` has length 5");
  FAILS(sample_operator_apply(op, HOST, ALL(U), NULL, NODES), ARGUMENT, "`output` is a null pointer");
  FAILS(sample_operator_apply(op, HOST, ALL(v), ALL(v)), OVERLAP, "`output` overlaps `input`");
  FAILS(sample_operator_apply_add(op, HOST, both, NODES, both + NODES - 1, NODES), OVERLAP, "overlaps");
  OK(sample_operator_apply(op, HOST, both, NODES, both + NODES, NODES));
  FAILS(sample_operator_get_diagonal(op, HOST, ALL(v)), NOT_LINEAR, "not linear");
  FAILS(sample_operator_commit(op, HOST, ALL(U)), OPERATOR, "state");
  if (own_memory == HOST) FAILS(sample_operator_apply(op, SAMPLE_MEMORY_DEVICE, ALL(U), ALL(v)), ARGUMENT, "the CPU");

  // After a failed update it refuses to run, and does not go on with the old values.
  OK(sample_reaction_set_x(op, HOST, ALL(turned)));
  for (int i = 0; i < 2; i++) FAILS(sample_operator_apply(op, HOST, ALL(U), ALL(v)), MESH, "");
  OK(sample_reaction_set_x(op, HOST, ALL(X)));
  OK(sample_reaction_set_rho(op, HOST, ALL(negative)));
  FAILS(sample_operator_apply(op, HOST, ALL(U), ALL(v)), FAULT, "the density must be positive");
  OK(sample_reaction_set_rho(op, HOST, ALL(RHO)));
  OK(sample_operator_apply(op, HOST, ALL(U), ALL(v)));
  reference(X, RHO, 1, U, expected, matrix);
  for (int i = 0; i < NODES; i++) CLOSE(v[i], expected[i]);
  OK(sample_operator_destroy(&op));
}

void test_errors(void) {
  test_arguments();
  test_handles();
  test_bindings();
}
