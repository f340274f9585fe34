// What the parts of the test program share.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sample.h"

#define LEN(array) ((int64_t)(sizeof(array) / sizeof *(array)))
// An array on the host, as the two arguments that a function takes for it.
#define ALL(array) array, LEN(array)
#define HOST SAMPLE_MEMORY_HOST

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == SAMPLE_SUCCESS)
#define FAILS(call, code, words) CHECK((call) == SAMPLE_ERROR_##code && strstr(sample_error_message(), words))
#define CLOSE(a, b) CHECK(fabs((a) - (b)) <= 1e-12 * (1 + fabs(b)))

void check(int holds, const char *text, const char *file, int line);

// The device under test, on a stream of the program's own if it is a GPU.
extern sample_device *device;
// The MEMORY constant for its arrays.
extern int32_t own_memory;

void open_device(const char *name, const char *stand_in);
void close_device(void);

// Arrays in either kind of memory.
double *allocate(int32_t memory, const double *values, int64_t len);
void upload(int32_t memory, double *array, const double *values, int64_t len);
void download(int32_t memory, const double *array, double *values, int64_t len);
void release(int32_t memory, double *array);

// These are null but on the stand-in. `call` is 0 for an allocation, 2 for a launch and 3 for a copy to the host.
extern void (*stand_in_fail)(size_t card, size_t call, size_t after);
extern size_t (*stand_in_count)(size_t card, size_t call);

// The operator `reaction` on three linear elements.
enum { CELLS = 3, NODES = 4 };
extern const double X[NODES], RHO[CELLS], U[NODES];
// It has all bindings but `rho`, `x` and `c`.
sample_operator *incomplete_reaction(void);
sample_operator *reaction(double c);
// Its residual and its Jacobian, by a quadrature of the program's own.
void reference(const double *x, const double *rho, double c, const double *u, double *v, double (*jacobian)[NODES]);

void test_memory(int32_t memory);
void test_failures_of_the_card(void);
void test_parameters(void);
void test_elements(void);
void test_spaces(void);
void test_errors(void);
