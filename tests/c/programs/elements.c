// Parameters of each type, and the program's own rules, tables, orientations and facets.

#include "support.h"

void test_parameters(void) {
  const int64_t strides[] = {0, 1, 6}, types[] = {-7, 8}, too_large[] = {0, INT64_C(1) << 31};
  const double scale = 3, matrix[] = {1, 2, 3, 4}, lambdas[] = {5, 6};
  double v[6];
  sample_restriction *rows;
  sample_operator *op;
  OK(sample_restriction_create_strided(1, 1, 6, ALL(strides), 6, &rows));
  OK(sample_echo_create(device, &op));
  OK(sample_echo_set_rows(op, rows));
  OK(sample_echo_set_scale(op, HOST, &scale, 1));
  OK(sample_echo_set_matrix(op, matrix));
  OK(sample_echo_set_layers_u03bb(op, lambdas));
  OK(sample_echo_set_layers_type(op, types));
  OK(sample_echo_set_pair_0(op, INT64_C(1) << 40));
  OK(sample_echo_set_pair_1(op, 1));
  OK(sample_echo_set_model(op, SAMPLE_ECHO_MODEL_CONSTANT));
  OK(sample_echo_set_brittle_0(op, 1));
  FAILS(sample_operator_set_up(op), PANIC, "Rust panicked: the parameter broke");
  OK(sample_echo_set_brittle_0(op, 0));
  FAILS(sample_echo_set_layers_type(op, too_large), ARGUMENT, "`layers.type` takes -2147483648 to 2147483647");
  FAILS(sample_echo_set_pair_0(op, -1), ARGUMENT, "was given -1");
  FAILS(sample_echo_set_pair_1(op, 2), ARGUMENT, "takes 0 to 1");
  FAILS(sample_echo_set_model(op, 3), ARGUMENT, "takes 0 to 2");
  OK(sample_operator_apply(op, HOST, NULL, 0, ALL(v)));
  CHECK(v[0] == 2 && v[1] == 6 && v[2] == -7 && v[3] == pow(2, 40) && v[4] == 1 && v[5] == 1);

  // Only the chosen variant needs its members.
  OK(sample_echo_set_model(op, SAMPLE_ECHO_MODEL_CAPPED));
  FAILS(sample_operator_set_up(op), MISSING, "`model.Capped.slope`");
  OK(sample_echo_set_model_Capped_slope(op, 10));
  OK(sample_echo_set_model_Capped_cap(op, SAMPLE_ECHO_MODEL_CAPPED_CAP_NONE));
  OK(sample_operator_apply(op, HOST, NULL, 0, ALL(v)));
  CHECK(v[5] == 30);
  OK(sample_echo_set_model_Capped_cap(op, SAMPLE_ECHO_MODEL_CAPPED_CAP_SOME));
  OK(sample_echo_set_model_Capped_cap_Some_0(op, 20));
  OK(sample_echo_set_brittle_0(op, 1));
  FAILS(sample_operator_apply(op, HOST, NULL, 0, ALL(v)), PANIC, "broke");
  OK(sample_echo_set_brittle_0(op, 0));
  OK(sample_operator_apply(op, HOST, NULL, 0, ALL(v)));
  CHECK(v[5] == 20);
  OK(sample_operator_destroy(&op));
  OK(sample_restriction_destroy(&rows));
}

// Linear functions from tables, on a copy of the library's rule.
static sample_basis *linear_from_tables(void) {
  const double weights[] = {5 / 9.0, 8 / 9.0, 5 / 9.0};
  double points[3], values[6], slopes[6], nodes[2];
  int64_t count;
  sample_rule *gauss, *own;
  sample_basis *basis;
  OK(sample_rule_create(SAMPLE_TOPOLOGY_LINE, SAMPLE_QUADRATURE_ORDER, 5, &gauss));
  OK(sample_rule_get_num_points(gauss, &count));
  CHECK(count == 3);
  OK(sample_rule_get_points(gauss, ALL(points)));
  OK(sample_basis_create(gauss, SAMPLE_FAMILY_LAGRANGE, 1, &basis));
  OK(sample_basis_get_nodes(basis, ALL(nodes)));
  OK(sample_basis_destroy(&basis));
  for (int k = 0; k < 6; k++) values[k] = (1 + nodes[k % 2] * points[k / 2]) / 2, slopes[k] = nodes[k % 2] / 2;
  OK(sample_rule_create_from_points(SAMPLE_TOPOLOGY_LINE, ALL(points), ALL(weights), &own));
  OK(sample_basis_create_from_tables(own, SAMPLE_FAMILY_LAGRANGE, ALL(values), ALL(slopes), &basis));
  OK(sample_basis_get_num_nodes(basis, &count));
  CHECK(count == 2);
  OK(sample_rule_destroy(&gauss));
  OK(sample_rule_destroy(&own));
  return basis;
}

// The unknowns lie after one other, and the last has its sign turned.
static void test_orientations(void) {
  const int32_t offsets[] = {0, 1, 1, 2, 2, 3};
  const int8_t signs[] = {1, 1, 1, 1, 1, -1}, tridiagonal[] = {0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, -1, 0};
  const double u[] = {9, U[0], U[1], U[2], -U[3]};
  double v[1 + NODES], expected[NODES], matrix[NODES][NODES];
  sample_basis *basis = linear_from_tables();
  sample_restriction *plain, *turned, *dofs;
  sample_operator *op = reaction(1);
  reference(X, RHO, 1, U, expected, matrix);
  OK(sample_restriction_create(2, 1, NODES, SAMPLE_COMPONENTS_BLOCKED, ALL(offsets), &plain));
  OK(sample_reaction_set_shape(op, basis));
  OK(sample_reaction_set_map(op, basis));
  for (int way = 0; way < 2; way++) {
    OK(way ? sample_restriction_create_curl_oriented(plain, ALL(tridiagonal), &turned)
           : sample_restriction_create_oriented(plain, ALL(signs), &turned));
    OK(sample_restriction_create_within(turned, 1, 1 + NODES, &dofs));
    OK(sample_reaction_set_dofs(op, dofs));
    OK(sample_operator_apply(op, HOST, ALL(u), ALL(v)));
    CHECK(v[0] == 0);
    for (int i = 0; i < NODES; i++) CLOSE(v[1 + i], (i == 3 ? -1 : 1) * expected[i]);
    OK(sample_restriction_destroy(&turned));
    OK(sample_restriction_destroy(&dofs));
  }
  OK(sample_operator_destroy(&op));
  OK(sample_restriction_destroy(&plain));
  OK(sample_basis_destroy(&basis));
}

static void test_facets(void) {
  const int32_t shared[] = {0, 1, 1, 2, 2, 3}, apart[] = {0, 1, 2, 3, 4, 5}, first[] = {0, 1, 1, 0}, second[] = {1, 1, 2, 0};
  const double u[] = {0, 5, 3, 1, 8, 0}, expected[] = {0, 2, -2, -7, 0, 0};
  double v[6];
  sample_rule *rule;
  sample_basis *shape;
  sample_restriction *nodes, *dofs;
  sample_operator *op;
  OK(sample_rule_create(SAMPLE_TOPOLOGY_LINE, SAMPLE_QUADRATURE_LOBATTO, 2, &rule));
  OK(sample_basis_create(rule, SAMPLE_FAMILY_LAGRANGE, 1, &shape));
  OK(sample_restriction_create(2, 1, NODES, SAMPLE_COMPONENTS_BLOCKED, ALL(shared), &nodes));
  OK(sample_restriction_create(2, 1, 6, SAMPLE_COMPONENTS_BLOCKED, ALL(apart), &dofs));
  OK(sample_jump_create(device, &op));
  OK(sample_jump_set_dofs(op, dofs));
  OK(sample_jump_set_nodes(op, nodes));
  OK(sample_jump_set_shape(op, shape));
  OK(sample_jump_set_x(op, HOST, ALL(X)));
  FAILS(sample_operator_add_facets(op, SAMPLE_FACET_INTERIOR, 1, first, 3), LENGTH, "needs 4");
  OK(sample_operator_add_facets(op, SAMPLE_FACET_INTERIOR, 1, ALL(first)));
  OK(sample_operator_add_facets(op, SAMPLE_FACET_INTERFACE, 1, ALL(second)));
  OK(sample_operator_apply(op, HOST, ALL(u), ALL(v)));
  for (int i = 0; i < 6; i++) CLOSE(v[i], expected[i]);
  FAILS(sample_operator_add_facets(op, SAMPLE_FACET_BOUNDARY, 1, first, 2), OPERATOR, "cannot change");
  OK(sample_operator_destroy(&op));
  OK(sample_restriction_destroy(&nodes));
  OK(sample_restriction_destroy(&dofs));
  OK(sample_basis_destroy(&shape));
  OK(sample_rule_destroy(&rule));
}

void test_elements(void) {
  test_orientations();
  test_facets();
}
