// A mesh from arrays, its spaces, and the tie to the program's numbering.

#include "support.h"

// A square, and a roof on it that is listed clockwise. At degree 2 they have 12 nodes.
static const double VERTICES[] = {0, 0, 1, 0, 1, 1, 0, 1, 0.5, 2};
static const int32_t SQUARE[] = {0, 1, 2, 3}, ROOF[] = {2, 3, 4}, FLOOR[] = {0, 1};
enum { DOFS = 12 };

static sample_mesh *house(void) {
  sample_mesh *mesh;
  OK(sample_mesh_create(2, ALL(VERTICES), &mesh));
  OK(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_QUAD, 4, ALL(SQUARE), NULL));
  OK(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_TRIANGLE, 3, ALL(ROOF), "roof"));
  OK(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_LINE, 2, ALL(FLOOR), "floor"));
  OK(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_LINE, 2, NULL, 0, "on another rank"));
  return mesh;
}

static double integral(sample_mesh *mesh, sample_space *space, int32_t region, const char *group, const double *u) {
  double v[DOFS], sum = 0;
  sample_operator *op;
  OK(sample_mass_create(device, &op));
  OK(sample_mass_set_s(op, space));
  OK(sample_mass_set_density(op, 1));
  FAILS(sample_operator_set_up(op), MISSING, "no region");
  FAILS(sample_operator_set_region(op, mesh, SAMPLE_REGION_BOUNDARY, "flor"), MESH, "floor");
  OK(sample_operator_set_region(op, mesh, region, group));
  OK(sample_operator_apply(op, HOST, u, DOFS, ALL(v)));
  FAILS(sample_operator_set_region(op, mesh, region, group), OPERATOR, "cannot change");
  OK(sample_operator_destroy(&op));
  for (int i = 0; i < DOFS; i++) sum += v[i];
  return sum;
}

// The program numbers a node after its place, which the result can then be checked against.
static int64_t number_at(const double *x) { return (INT64_C(1) << 40) * (int64_t)round(4 * x[0]) - (int64_t)round(4 * x[1]); }

static void test_numbering(sample_space *space, const double *positions) {
  double listed[] = {0, 0, 0.5, 0, 1, 0, 0, 0.5, 0.5, 0.5, 1, 0.5, 0, 1, 0.5, 1, 1, 1,
                     0.5, 2, 0.25, 1.5, 0.75, 1.5, 1, 1, 0.5, 1, 0, 1};
  int64_t theirs[15], numbers[DOFS];
  for (int i = 0; i < LEN(theirs); i++) theirs[i] = number_at(listed + 2 * i);
  OK(sample_space_match_nodes(space, ALL(theirs), ALL(listed), ALL(numbers)));
  for (int i = 0; i < DOFS; i++) CHECK(numbers[i] == number_at(positions + 2 * i));
  FAILS(sample_space_match_nodes(space, theirs, 14, ALL(listed), ALL(numbers)), LENGTH, "needs 15");
  theirs[13] = 77;
  FAILS(sample_space_match_nodes(space, ALL(theirs), ALL(listed), ALL(numbers)), MESH, "is number 77 in cell 1");
  listed[2] = 0.499;
  FAILS(sample_space_match_nodes(space, ALL(theirs), ALL(listed), ALL(numbers)), MESH, "cell 0 has no node at");
  listed[2] = NAN;
  FAILS(sample_space_match_nodes(space, ALL(theirs), ALL(listed), ALL(numbers)), MESH, "cell 0 has no node at");
}

static void test_states(sample_mesh *mesh, sample_space *space) {
  const double levels[] = {4, 3}, saved[] = {10};
  double u[DOFS], peak[1], gap[1];
  int64_t len;
  sample_operator *op;
  OK(sample_space_set_quadrature(space, SAMPLE_QUADRATURE_ORDER, 1));
  OK(sample_record_create(device, &op));
  OK(sample_record_set_s(op, space));
  OK(sample_operator_set_region(op, mesh, SAMPLE_REGION_CELLS, "roof"));
  FAILS(sample_operator_set_up(op), MISSING, "`peak.initial`");
  OK(sample_record_set_peak_initial(op, 1));
  OK(sample_operator_get_vector_len(op, "peak", &len));
  CHECK(len == 1);
  for (int step = 0; step < 2; step++) {
    for (int i = 0; i < DOFS; i++) u[i] = levels[step];
    OK(sample_operator_commit(op, HOST, ALL(u)));
  }
  OK(sample_record_get_peak(op, HOST, ALL(peak)));
  OK(sample_record_get_gap(op, HOST, ALL(gap)));
  CLOSE(peak[0], 4.0);
  CLOSE(gap[0], 1.0);
  FAILS(sample_record_set_peak_initial(op, 2), OPERATOR, "cannot change");

  // Restored values are taken once, and not again at the next update.
  OK(sample_record_set_peak(op, HOST, ALL(saved)));
  OK(sample_operator_apply(op, HOST, ALL(u), NULL, 0));
  OK(sample_record_get_gap(op, HOST, ALL(gap)));
  CLOSE(gap[0], 7.0);
  for (int i = 0; i < DOFS; i++) u[i] = 12;
  OK(sample_operator_commit(op, HOST, ALL(u)));
  OK(sample_operator_set_up(op));
  OK(sample_record_get_peak(op, HOST, ALL(peak)));
  CLOSE(peak[0], 12.0);
  OK(sample_operator_destroy(&op));
}

static void test_joining(sample_mesh *mesh) {
  sample_space *spaces[2], *twice[2];
  int64_t num_nodes, first, num_dofs;
  FAILS(sample_space_create(mesh, SAMPLE_FAMILY_NEDELEC, 1, 2, spaces), MESH, "one component");
  FAILS(sample_space_create(mesh, SAMPLE_FAMILY_LAGRANGE, INT64_MAX, 1, spaces), MESH, "degree");
  OK(sample_space_create(mesh, SAMPLE_FAMILY_RAVIART_THOMAS, 1, 1, spaces));
  OK(sample_space_create(mesh, SAMPLE_FAMILY_DISCONTINUOUS, 0, 3, spaces + 1));
  twice[0] = twice[1] = spaces[0];
  FAILS(sample_space_join(ALL(twice)), MESH, "twice");
  OK(sample_space_join(ALL(spaces)));
  OK(sample_space_get_sizes(spaces[1], &num_nodes, &first, &num_dofs));
  CHECK(num_nodes == 2 && first == 6 && num_dofs == 12);
  for (int i = 0; i < 2; i++) OK(sample_space_destroy(spaces + i));
}

void test_spaces(void) {
  const int32_t past[] = {0, 1, 5};
  double positions[2 * DOFS], u[DOFS];
  int32_t marks[DOFS] = {0};
  sample_mesh *mesh = house();
  sample_space *space;
  OK(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_TRIANGLE, 3, ALL(past), ""));
  FAILS(sample_space_create(mesh, SAMPLE_FAMILY_LAGRANGE, 2, 1, &space), MESH, "uses node 5");
  OK(sample_mesh_destroy(&mesh));

  mesh = house();
  OK(sample_space_create(mesh, SAMPLE_FAMILY_LAGRANGE, 2, 1, &space));
  FAILS(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_LINE, 2, ALL(FLOOR), "late"), MESH, "in use");
  OK(sample_space_get_positions(space, ALL(positions)));
  OK(sample_space_mark_dofs(space, SAMPLE_REGION_BOUNDARY, "floor", ALL(marks)));
  OK(sample_space_mark_dofs(space, SAMPLE_REGION_BOUNDARY, "on another rank", ALL(marks)));
  for (int i = 0; i < DOFS; i++) {
    CHECK(marks[i] == (fabs(positions[2 * i + 1]) < 1e-12));
    u[i] = positions[2 * i] + positions[2 * i + 1];
  }
  CLOSE(integral(mesh, space, SAMPLE_REGION_CELLS, NULL, u), 1 + (0.5 + 4 / 3.0) / 2);
  CLOSE(integral(mesh, space, SAMPLE_REGION_BOUNDARY, "floor", u), 0.5);
  CLOSE(integral(mesh, space, SAMPLE_REGION_INTERIOR_FACETS, "", u), 2 * 1.5);
  CHECK(integral(mesh, space, SAMPLE_REGION_BOUNDARY, "on another rank", u) == 0);
  test_numbering(space, positions);
  test_states(mesh, space);
  test_joining(mesh);
  OK(sample_mesh_destroy(&mesh));
  OK(sample_space_destroy(&space));
}
