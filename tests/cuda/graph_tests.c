/* Runs of kernels that are captured and replayed, on one device and in whole jobs. */
#include "tests/cuda/graph_tests.h"

#include <stdlib.h>

#include "device/cuda/gpu.h"
#include "tests/cuda/jobs.h"

enum {
	SIDE = 4,
	CELLS = SIDE * SIDE,
	ROUNDS = 40,
	AT_ONCE = 6,
};

static const struct rota_spec square = { ROTA_FLOAT32, 2, { SIDE, SIDE } };
static struct rota_error err;

static struct rota_kernel prepare(struct rota_device *gpu, enum rota_op op,
				  const struct rota_spec *spec)
{
	static const struct rota_op_attributes none;
	const struct rota_kernel_request request = { op, &none, { spec, spec }, spec };
	struct rota_kernel kernel;

	assert_ok(gpu->ops->prepare(gpu, &request, &kernel, &err));
	return kernel;
}

struct formula open_formula(bool is_fixed)
{
	const struct rota_spec any = { ROTA_FLOAT32, 2, { ROTA_ANY_SIZE, SIDE } };
	struct rota_device *gpu = rig_open(&rota_cuda_ops, 0);

	return (struct formula){
		.gpu = gpu,
		.add = prepare(gpu, ROTA_OP_ADD, is_fixed ? &square : &any),
		.multiply = prepare(gpu, ROTA_OP_MAT_MUL, is_fixed ? &square : &any),
		.negate = prepare(gpu, ROTA_OP_NEG, is_fixed ? &square : &any),
		.scratch = rig_gpu_tensor(gpu, &square),
	};
}

void close_formula(struct formula *formula)
{
	formula->gpu->ops->free(formula->gpu, formula->scratch.data);
	formula->gpu->ops->close(formula->gpu);
}

struct rota_tensor formula_tensor(const struct formula *formula)
{
	return rig_gpu_tensor(formula->gpu, &square);
}

static void launch(const struct rota_kernel *kernel, const struct rota_tensor *a,
		   const struct rota_tensor *b, struct rota_tensor *output)
{
	assert_ok(kernel->launch(kernel, (const struct rota_tensor *[]){ a, b }, output, &err));
}

void queue_formula(struct formula *formula, const struct rota_tensor *x, struct rota_tensor *y)
{
	launch(&formula->add, x, x, &formula->scratch);
	launch(&formula->multiply, &formula->scratch, x, y);
	launch(&formula->negate, y, NULL, y);
}

void check_formula(struct formula *formula, const struct rota_tensor *x, struct rota_tensor *y,
		   int value)
{
	struct rota_device *gpu = formula->gpu;
	float filled[CELLS];

	for (size_t i = 0; i < CELLS; i++)
		filled[i] = (float)value;
	assert_ok(gpu->ops->copy(gpu, ROTA_COPY_TO_DEVICE, x->data, filled, sizeof(filled), &err));
	queue_formula(formula, x, y);

	struct rota_tensor found = rig_download(gpu, y);

	for (size_t i = 0; i < CELLS; i++)
		require(rig_get(&found, i) == -2 * SIDE * value * value);
	free(found.data);
}

uint64_t count_replays(const struct formula *formula)
{
	return rota_cuda_gpu_of(formula->gpu)->graphs.replay_count;
}

/* The same nodes come with four choices of buffers, which no graph may confuse. */
uint64_t repeat_formula(bool is_fixed)
{
	struct formula formula = open_formula(is_fixed);
	struct rota_tensor tensors[4];

	for (size_t i = 0; i < ROTA_COUNT(tensors); i++)
		tensors[i] = formula_tensor(&formula);
	for (int i = 0; i < 4 * ROUNDS; i++)
		check_formula(&formula, &tensors[i % 2], &tensors[2 + i / 2 % 2], i);

	const uint64_t replays = count_replays(&formula);

	for (size_t i = 0; i < ROTA_COUNT(tensors); i++)
		formula.gpu->ops->free(formula.gpu, tensors[i].data);
	close_formula(&formula);
	return replays;
}

START_TEST(test_a_run_that_keeps_coming_is_replayed)
{
	ck_assert_uint_gt(repeat_formula(true), (uint64_t)3 * ROUNDS);
}
END_TEST

START_TEST(test_shapes_that_may_change_are_not_replayed)
{
	ck_assert_uint_eq(repeat_formula(false), 0);
}
END_TEST

START_TEST(test_graphs_can_be_turned_off)
{
	setenv("ROTA_CUDA_GRAPHS", "0", true);
	ck_assert_uint_eq(repeat_formula(true), 0);
}
END_TEST

START_TEST(test_memory_is_freed_behind_what_is_held)
{
	struct formula formula = open_formula(true);
	struct rota_tensor x = formula_tensor(&formula), y = formula_tensor(&formula);

	check_formula(&formula, &x, &y, 1);
	queue_formula(&formula, &x, &y);
	formula.gpu->ops->free(formula.gpu, x.data);
	formula.gpu->ops->free(formula.gpu, y.data);
	assert_ok(rig_finish(formula.gpu, &err));
	close_formula(&formula);
}
END_TEST

static const char fixed_loop[] =
	"inputs:\n"
	"- {name: count, dtype: int32, shape: []}\n"
	"- {name: x, dtype: int32, shape: [3]}\n"
	"nodes:\n"
	"- {name: n_in, op: Enter, inputs: [count], frame: f, device: CPU:1}\n"
	"- {name: v_in, op: Enter, inputs: [x], frame: f, device: GPU:0}\n"
	"- {name: n, op: Merge, inputs: [n_in, n_next]}\n"
	"- {name: v, op: Merge, inputs: [v_in, v_next]}\n"
	"- {name: zero, op: Const, dtype: int32, value: 0, inputs: [^n], "
	"device: CPU:1}\n"
	"- {name: positive, op: Less, inputs: [zero, n]}\n"
	"- {name: go, op: LoopCond, inputs: [positive]}\n"
	"- {name: n_fork, op: Switch, inputs: [n, go]}\n"
	"- {name: v_fork, op: Switch, inputs: [v, go]}\n"
	"- {name: tick, op: Identity, inputs: ['n_fork:1']}\n"
	"- {name: one, op: Const, dtype: int32, value: 1, inputs: [^tick], "
	"device: CPU:1}\n"
	"- {name: fewer, op: Sub, inputs: [tick, one]}\n"
	"- {name: a, op: Mul, inputs: ['v_fork:1', 'v_fork:1']}\n"
	"- {name: b, op: Neg, inputs: [a]}\n"
	"- {name: c, op: Add, inputs: [b, 'v_fork:1']}\n"
	"- {name: d, op: Add, inputs: [c, 'v_fork:1']}\n"
	"- {name: e, op: Sub, inputs: [d, 'v_fork:1']}\n"
	"- {name: n_next, op: NextIteration, inputs: [fewer]}\n"
	"- {name: v_next, op: NextIteration, inputs: [e]}\n"
	"- {name: result, op: Exit, inputs: ['v_fork:0']}\n"
	"outputs: {y: result}\n";

/* Their iterations mingle in the runs, and trade buffers. */
START_TEST(test_many_loops_in_flight_agree_with_the_cpu)
{
	struct twins twins = start_twins(fixed_loop);

	for (int round = 0; round < ROUNDS; round++) {
		struct rota_request *found[AT_ONCE], *expected[AT_ONCE];

		for (int i = 0; i < AT_ONCE; i++) {
			const struct rota_tensor *inputs =
				INPUTS(SCALAR(ROTA_INT32, int32_t, 1 + i), INTS(round, i, -3));

			found[i] = submit_request(twins.on_gpus.model, inputs);
			expected[i] = submit_request(twins.on_cpus.model, inputs);
		}
		for (int i = 0; i < AT_ONCE; i++) {
			assert_ok(rota_request_wait(found[i], PATIENCE_NS, &err));
			assert_ok(rota_request_wait(expected[i], PATIENCE_NS, &err));
			assert_output(found[i], 0, *rota_request_output(expected[i], 0));
			rota_request_free(found[i]);
			rota_request_free(expected[i]);
		}
	}
	finish_twins(&twins);
}
END_TEST

TCase *graph_tests(void)
{
	TCase *tests = tcase_create("graphs");

	tcase_add_test(tests, test_a_run_that_keeps_coming_is_replayed);
	tcase_add_test(tests, test_shapes_that_may_change_are_not_replayed);
	tcase_add_test(tests, test_graphs_can_be_turned_off);
	tcase_add_test(tests, test_memory_is_freed_behind_what_is_held);
	tcase_add_test(tests, test_many_loops_in_flight_agree_with_the_cpu);
	return tests;
}
