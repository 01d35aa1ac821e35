/* Runs one op on the CPU device as the executor does. All of it lasts until the test ends. */
#ifndef ROTA_TESTS_OPS_KERNELS_H
#define ROTA_TESTS_OPS_KERNELS_H

#include "base/compiler.h"
#include "device/cpu/cpu.h"
#include "tests/ops/reference.h"
#include "tests/support/suite.h"

struct call {
	enum rota_op op;
	struct rota_op_attributes attributes;
	struct rota_tensor *inputs[ROTA_OP_MAX_INPUTS];
	bool any_size; /* prepare it as if no dimension were known */
	bool in_place; /* overwrite an input, if one has the output's spec */
	/* Results. */
	struct rota_kernel kernel;
	struct rota_tensor *output;
};

/* Adds a case that runs @test once for each vector level that this CPU has, as _i. */
void add_level_test(Suite *suite, const TTest *test);

/* Opens the device for this test. */
void open_cpu(enum rota_vector_level level, unsigned core_count);
void close_cpu(void);

/* Filled with ones' bits, which are NaN. Nothing follows the data, so ASan sees overruns. */
struct rota_tensor *new_tensor(struct rota_spec spec);
struct rota_tensor *random_tensor(struct rota_spec spec);
struct rota_tensor *uniform_tensor(struct rota_spec spec, long double low, long double high);
long double element_of(const struct rota_tensor *tensor, size_t index);

/* Infers, prepares and launches. The inputs are left as they were, even in place. */
int run_call(struct call *call, struct rota_error *err);

#endif
