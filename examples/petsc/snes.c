// Solves -div((1 + beta u^2) grad u) = f on the unit square with PETSc's SNES, where u = 0 on the boundary.
//
// The mesh, its numbering, its partition and the exchange between ranks are this program's and PETSc's. The library
// computes the residual and the Jacobian of one rank's cells. docs/c.md says how to build it.

#include <petscsnes.h>

#include "conduction.h"

static const char help[] = "A nonlinear diffusion problem, with a matrix-free Jacobian from ceed-dsl.\n"
                           "  -cells <n>      cells along each side\n"
                           "  -degree <p>     of the elements\n"
                           "  -beta <b>       how fast the conductivity grows\n"
                           "  -device <name>  cpu, cuda or hip\n"
                           "  -assemble       precondition with the assembled matrix, and not with Jacobi\n"
                           "  -output <file>  write x, y and u of each unknown\n";

// Turns the library's errors into PETSc's.
#define Call(call) PetscCheck((call) == CONDUCTION_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", conduction_error_message())

// Each rank has a strip of rows of cells. A local vector has all nodes of the strip. A global one has only those
// inside the square, so the boundary's entries of `local_in` keep their value, which is zero.
typedef struct {
  PetscInt cells, degree;
  PetscInt first_row, num_rows;
  PetscInt num_local;
  PetscReal *ticks;  // where the nodes lie along either side
  ISLocalToGlobalMapping to_global;
  VecScatter halo;
  Vec local_in, local_out;
  conduction_operator *residual, *jacobian;
  int64_t num_entries;  // of the assembled matrix; -1 until its pattern is known
} Problem;

// The cells grow from one side to the other.
static PetscReal Vertex(const Problem *p, PetscInt i) {
  const PetscReal t = (PetscReal)i / p->cells;
  return t * (2 + t) / 3;
}

// The restriction of the strip's nodes at some degree, numbered row by row.
static PetscErrorCode CreateRestriction(const Problem *p, PetscInt degree, PetscInt num_comp,
                                        conduction_restriction **restriction) {
  const PetscInt width = p->cells * degree + 1, elem_size = (degree + 1) * (degree + 1);
  const PetscInt len = p->num_rows * p->cells * elem_size;
  int32_t *offsets;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(len, &offsets));
  for (PetscInt k = 0; k < len; k++) {
    const PetscInt cell = k / elem_size, node = k % elem_size;
    offsets[k] = (cell / p->cells * degree + node / (degree + 1)) * width + cell % p->cells * degree + node % (degree + 1);
  }
  Call(conduction_restriction_create(elem_size, num_comp, width * (p->num_rows * degree + 1),
                                     CONDUCTION_COMPONENTS_INTERLEAVED, offsets, len, restriction));
  PetscCall(PetscFree(offsets));
  PetscFunctionReturn(0);
}

// Places the nodes along a side as the basis has them in a cell.
static PetscErrorCode FindTicks(Problem *p, conduction_basis *shape) {
  const PetscInt len = 2 * (p->degree + 1) * (p->degree + 1);
  double *nodes;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(len, &nodes));
  Call(conduction_basis_get_nodes(shape, nodes, len));
  PetscCall(PetscMalloc1(p->cells * p->degree + 1, &p->ticks));
  for (PetscInt i = 0; i <= p->cells * p->degree; i++) {
    const PetscReal start = Vertex(p, i / p->degree), end = Vertex(p, i / p->degree + 1);
    p->ticks[i] = start + (end - start) * (nodes[2 * (i % p->degree)] + 1) / 2;
  }
  PetscCall(PetscFree(nodes));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateResidual(Problem *p, const char *device_name, double beta) {
  const PetscInt num_vertices = (p->cells + 1) * (p->num_rows + 1);
  conduction_device *device;
  conduction_rule *rule;
  conduction_basis *shape, *map;
  conduction_restriction *dofs, *nodes;
  double *x;

  PetscFunctionBeginUser;
  // Each core has a rank of its own, so the library should start no threads.
  Call(strcmp(device_name, "cpu") ? conduction_device_create(device_name, &device) : conduction_device_create_cpu(1, &device));
  Call(conduction_rule_create(CONDUCTION_TOPOLOGY_QUAD, CONDUCTION_QUADRATURE_GAUSS, p->degree + 2, &rule));
  Call(conduction_basis_create(rule, CONDUCTION_FAMILY_LAGRANGE, p->degree, &shape));
  Call(conduction_basis_create(rule, CONDUCTION_FAMILY_LAGRANGE, 1, &map));
  PetscCall(CreateRestriction(p, p->degree, 1, &dofs));
  PetscCall(CreateRestriction(p, 1, 2, &nodes));
  PetscCall(FindTicks(p, shape));
  PetscCall(PetscMalloc1(2 * num_vertices, &x));
  for (PetscInt k = 0; k < num_vertices; k++) {
    x[2 * k] = Vertex(p, k % (p->cells + 1));
    x[2 * k + 1] = Vertex(p, p->first_row + k / (p->cells + 1));
  }

  Call(conduction_residual_create(device, &p->residual));
  Call(conduction_residual_set_dofs(p->residual, dofs));
  Call(conduction_residual_set_shape(p->residual, shape));
  Call(conduction_residual_set_nodes(p->residual, nodes));
  Call(conduction_residual_set_map(p->residual, map));
  Call(conduction_residual_set_x(p->residual, CONDUCTION_MEMORY_HOST, x, 2 * num_vertices));
  Call(conduction_residual_set_beta(p->residual, beta));
  Call(conduction_operator_set_up(p->residual));

  // The operator keeps what it needs.
  PetscCall(PetscFree(x));
  Call(conduction_restriction_destroy(&dofs));
  Call(conduction_restriction_destroy(&nodes));
  Call(conduction_basis_destroy(&shape));
  Call(conduction_basis_destroy(&map));
  Call(conduction_rule_destroy(&rule));
  Call(conduction_device_destroy(&device));
  PetscFunctionReturn(0);
}

// Makes the global vector `u`, and the exchange with the local ones. A rank owns the bottom row of its strip's nodes.
static PetscErrorCode CreateHalo(Problem *p, Vec *u) {
  const PetscInt width = p->cells * p->degree + 1, inner = width - 2, bottom = p->first_row * p->degree;
  PetscInt *numbers, *local, *global, num_free = 0;
  IS from, to;

  PetscFunctionBeginUser;
  p->num_local = width * (p->num_rows * p->degree + 1);
  PetscCall(PetscMalloc3(p->num_local, &numbers, p->num_local, &local, p->num_local, &global));
  for (PetscInt k = 0; k < p->num_local; k++) {
    const PetscInt i = k % width - 1, j = bottom + k / width - 1;
    // PETSc drops the entries of a matrix that have a negative index.
    numbers[k] = i < 0 || j < 0 || i == inner || j == inner ? -1 : j * inner + i;
    if (numbers[k] >= 0) local[num_free] = k, global[num_free++] = numbers[k];
  }
  const PetscInt owned_rows = PetscMax(p->num_rows * p->degree - (bottom == 0), 0);
  PetscCall(VecCreateMPI(PETSC_COMM_WORLD, owned_rows * inner, inner * inner, u));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, p->num_local, &p->local_in));
  PetscCall(VecDuplicate(p->local_in, &p->local_out));
  PetscCall(VecZeroEntries(p->local_in));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, num_free, global, PETSC_COPY_VALUES, &from));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, num_free, local, PETSC_COPY_VALUES, &to));
  PetscCall(VecScatterCreate(*u, from, p->local_in, to, &p->halo));
  PetscCall(ISLocalToGlobalMappingCreate(PETSC_COMM_SELF, 1, p->num_local, numbers, PETSC_COPY_VALUES, &p->to_global));
  PetscCall(ISDestroy(&from));
  PetscCall(ISDestroy(&to));
  PetscCall(PetscFree3(numbers, local, global));
  PetscFunctionReturn(0);
}

static PetscErrorCode GatherInput(Problem *p, Vec global) {
  PetscFunctionBeginUser;
  PetscCall(VecScatterBegin(p->halo, global, p->local_in, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(p->halo, global, p->local_in, INSERT_VALUES, SCATTER_FORWARD));
  PetscFunctionReturn(0);
}

static PetscErrorCode SumOutput(Problem *p, Vec global) {
  PetscFunctionBeginUser;
  PetscCall(VecZeroEntries(global));
  PetscCall(VecScatterBegin(p->halo, p->local_out, global, ADD_VALUES, SCATTER_REVERSE));
  PetscCall(VecScatterEnd(p->halo, p->local_out, global, ADD_VALUES, SCATTER_REVERSE));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(Problem *p, conduction_operator *op, Vec x, Vec y) {
  const PetscScalar *input;
  PetscScalar *output;

  PetscFunctionBeginUser;
  PetscCall(GatherInput(p, x));
  PetscCall(VecGetArrayRead(p->local_in, &input));
  PetscCall(VecGetArrayWrite(p->local_out, &output));
  Call(conduction_operator_apply(op, CONDUCTION_MEMORY_HOST, input, p->num_local, output, p->num_local));
  PetscCall(VecRestoreArrayRead(p->local_in, &input));
  PetscCall(VecRestoreArrayWrite(p->local_out, &output));
  PetscCall(SumOutput(p, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode FormResidual(SNES snes, Vec u, Vec f, void *context) {
  Problem *p = context;

  PetscFunctionBeginUser;
  PetscCall(Apply(p, p->residual, u, f));
  PetscFunctionReturn(0);
}

static PetscErrorCode ShellMult(Mat shell, Vec x, Vec y) {
  Problem *p;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &p));
  PetscCall(Apply(p, p->jacobian, x, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode ShellGetDiagonal(Mat shell, Vec diagonal) {
  Problem *p;
  PetscScalar *local;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &p));
  PetscCall(VecGetArrayWrite(p->local_out, &local));
  Call(conduction_operator_get_diagonal(p->jacobian, CONDUCTION_MEMORY_HOST, local, p->num_local));
  PetscCall(VecRestoreArrayWrite(p->local_out, &local));
  PetscCall(SumOutput(p, diagonal));
  PetscFunctionReturn(0);
}

// All Jacobians have one pattern, so it is given once.
static PetscErrorCode SetPattern(Problem *p, Mat matrix) {
  PetscInt *rows, *cols;

  PetscFunctionBeginUser;
  Call(conduction_operator_get_coo_len(p->jacobian, &p->num_entries));
  PetscCall(PetscMalloc2(p->num_entries, &rows, p->num_entries, &cols));
#ifdef PETSC_USE_64BIT_INDICES
  Call(conduction_operator_get_coo_pattern_64(p->jacobian, rows, p->num_entries, cols, p->num_entries));
#else
  Call(conduction_operator_get_coo_pattern_32(p->jacobian, rows, p->num_entries, cols, p->num_entries));
#endif
  PetscCall(ISLocalToGlobalMappingApply(p->to_global, p->num_entries, rows, rows));
  PetscCall(ISLocalToGlobalMappingApply(p->to_global, p->num_entries, cols, cols));
  PetscCall(MatSetPreallocationCOO(matrix, p->num_entries, rows, cols));
  PetscCall(PetscFree2(rows, cols));
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(Problem *p, Mat matrix) {
  PetscScalar *values;

  PetscFunctionBeginUser;
  if (p->num_entries < 0) PetscCall(SetPattern(p, matrix));
  PetscCall(PetscMalloc1(p->num_entries, &values));
  Call(conduction_operator_get_coo_values(p->jacobian, CONDUCTION_MEMORY_HOST, values, p->num_entries));
  PetscCall(MatSetValuesCOO(matrix, values, INSERT_VALUES));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(0);
}

static PetscErrorCode FormJacobian(SNES snes, Vec u, Mat shell, Mat preconditioner, void *context) {
  Problem *p = context;
  const PetscScalar *local;

  PetscFunctionBeginUser;
  PetscCall(GatherInput(p, u));
  PetscCall(VecGetArrayRead(p->local_in, &local));
  Call(conduction_operator_destroy(&p->jacobian));
  Call(conduction_operator_create_jacobian(p->residual, CONDUCTION_MEMORY_HOST, local, p->num_local, &p->jacobian));
  PetscCall(VecRestoreArrayRead(p->local_in, &local));
  // This tells the preconditioner that the shell has changed.
  PetscCall(MatAssemblyBegin(shell, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(shell, MAT_FINAL_ASSEMBLY));
  if (preconditioner != shell) PetscCall(Assemble(p, preconditioner));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(Problem *p, PetscBool assembles, Vec u) {
  PetscInt num_owned, newton_steps, linear_steps;
  Mat shell, assembled = NULL;
  SNES snes;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(u, &num_owned));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, num_owned, num_owned, PETSC_DETERMINE, PETSC_DETERMINE, p, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))ShellMult));
  PetscCall(MatShellSetOperation(shell, MATOP_GET_DIAGONAL, (void (*)(void))ShellGetDiagonal));
  if (assembles) {
    PetscCall(MatCreate(PETSC_COMM_WORLD, &assembled));
    PetscCall(MatSetSizes(assembled, num_owned, num_owned, PETSC_DETERMINE, PETSC_DETERMINE));
    PetscCall(MatSetType(assembled, MATAIJ));
  }
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetFunction(snes, NULL, FormResidual, p));
  PetscCall(SNESSetJacobian(snes, shell, assembles ? assembled : shell, FormJacobian, p));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, assembles ? PCGAMG : PCJACOBI));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(VecZeroEntries(u));
  PetscCall(SNESSolve(snes, NULL, u));

  PetscCall(SNESGetIterationNumber(snes, &newton_steps));
  PetscCall(SNESGetLinearSolveIterations(snes, &linear_steps));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Newton steps: %" PetscInt_FMT "\nlinear iterations: %" PetscInt_FMT "\n",
                        newton_steps, linear_steps));
  PetscCall(SNESDestroy(&snes));
  PetscCall(MatDestroy(&shell));
  PetscCall(MatDestroy(&assembled));
  PetscFunctionReturn(0);
}

// Prints the largest error at a node, and writes the solution if `path` is not empty.
static PetscErrorCode Report(const Problem *p, Vec u, const char *path) {
  const PetscInt inner = p->cells * p->degree - 1;
  const PetscScalar *values;
  PetscReal error = 0;
  PetscInt start, end;
  FILE *file = NULL;

  PetscFunctionBeginUser;
  if (*path) PetscCall(PetscFOpen(PETSC_COMM_WORLD, path, "w", &file));
  PetscCall(VecGetOwnershipRange(u, &start, &end));
  PetscCall(VecGetArrayRead(u, &values));
  for (PetscInt k = start; k < end; k++) {
    const double x = p->ticks[k % inner + 1], y = p->ticks[k / inner + 1], value = values[k - start];
    error = PetscMax(error, fabs(value - sin(PETSC_PI * x) * sin(PETSC_PI * y)));
    if (*path) PetscCall(PetscSynchronizedFPrintf(PETSC_COMM_WORLD, file, "%.16e %.16e %.16e\n", x, y, value));
  }
  PetscCall(VecRestoreArrayRead(u, &values));
  if (*path) PetscCall(PetscSynchronizedFlush(PETSC_COMM_WORLD, file));
  if (*path) PetscCall(PetscFClose(PETSC_COMM_WORLD, file));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPIU_REAL, MPIU_MAX, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "largest error at a node: %.3e\n", (double)error));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  Problem p = {.cells = 16, .degree = 3, .num_entries = -1};
  char device[64] = "cpu", output[PETSC_MAX_PATH_LEN] = "";
  PetscBool assembles = PETSC_FALSE;
  PetscReal beta = 2;
  PetscMPIInt rank, size;
  Vec u;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cells", &p.cells, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &p.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-beta", &beta, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-assemble", &assembles, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-device", device, sizeof device, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-output", output, sizeof output, NULL));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  const double num_offsets = pow((double)p.cells * (p.degree + 1.0), 2);
  PetscCheck(p.cells >= PetscMax(size, 2) && p.degree >= 1 && num_offsets < INT32_MAX, PETSC_COMM_WORLD,
             PETSC_ERR_ARG_OUTOFRANGE,
             "-degree must be at least 1, and -cells at least 2 and the number of ranks, with (cells * (degree + 1))^2 below 2^31");
  p.first_row = p.cells * rank / size;
  p.num_rows = p.cells * (rank + 1) / size - p.first_row;

  PetscCall(CreateResidual(&p, device, beta));
  PetscCall(CreateHalo(&p, &u));
  PetscCall(Solve(&p, assembles, u));
  PetscCall(Report(&p, u, output));

  Call(conduction_operator_destroy(&p.jacobian));
  Call(conduction_operator_destroy(&p.residual));
  PetscCall(PetscFree(p.ticks));
  PetscCall(ISLocalToGlobalMappingDestroy(&p.to_global));
  PetscCall(VecScatterDestroy(&p.halo));
  PetscCall(VecDestroy(&p.local_in));
  PetscCall(VecDestroy(&p.local_out));
  PetscCall(VecDestroy(&u));
  PetscCall(PetscFinalize());
  return 0;
}
