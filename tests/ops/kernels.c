#include "tests/ops/kernels.h"

static struct rota_device *device;

static struct rota_cpu *cpu(void)
{
	return rota_container_of(device, struct rota_cpu, device);
}

void add_level_test(Suite *suite, const TTest *test)
{
	TCase *tcase = tcase_create(test->name);

	tcase_add_checked_fixture(tcase, NULL, close_cpu);
	tcase_add_loop_test(tcase, test, 0, (int)rota_loops_best()->level + 1);
	suite_add_tcase(suite, tcase);
}

void open_cpu(enum rota_vector_level level, unsigned core_count)
{
	struct rota_device_config config = { .core_count = core_count };
	struct rota_error err;

	close_cpu();
	assert_ok(rota_cpu_ops.open(&config, &device, &err));
	cpu()->loops = rota_loops_at(level);
}

void close_cpu(void)
{
	if (device)
		rota_cpu_ops.close(device);
	device = NULL;
}

static void *keep(size_t size_bytes)
{
	void *memory = rota_cpu_keep(cpu(), size_bytes);

	if (!memory)
		ck_abort_msg("out of memory");
	return memory;
}

struct rota_tensor *new_tensor(struct rota_spec spec)
{
	struct rota_tensor *tensor = keep(sizeof(*tensor));
	size_t element_bytes = rota_dtype_sizes[spec.dtype];
	size_t skew_bytes = random_below(4) * element_bytes;

	tensor->spec = spec;
	tensor->size_bytes = rota_spec_count(&spec) * element_bytes;
	tensor->data = (char *)keep(skew_bytes + tensor->size_bytes) + skew_bytes;
	memset(tensor->data, 0xff, tensor->size_bytes);
	return tensor;
}

struct rota_tensor *random_tensor(struct rota_spec spec)
{
	struct rota_tensor *tensor = new_tensor(spec);

	for (size_t i = 0; i < rota_spec_count(&spec); i++)
		set_element(spec.dtype, tensor->data, i, random_value(spec.dtype));
	return tensor;
}

struct rota_tensor *uniform_tensor(struct rota_spec spec, long double low, long double high)
{
	struct rota_tensor *tensor = new_tensor(spec);

	for (size_t i = 0; i < rota_spec_count(&spec); i++)
		set_element(spec.dtype, tensor->data, i, random_between(low, high));
	return tensor;
}

long double element_of(const struct rota_tensor *tensor, size_t index)
{
	return get_element(tensor->spec.dtype, tensor->data, index);
}

static int prepare(struct call *call, struct rota_error *err)
{
	const struct rota_op_def *def = &rota_ops[call->op];
	struct rota_spec inputs[ROTA_OP_MAX_INPUTS];
	struct rota_spec output;
	struct rota_kernel_request request = {
		.op = call->op,
		.attributes = &call->attributes,
		.output = &output,
	};
	int rc;

	for (unsigned i = 0; i < def->input_count; i++) {
		inputs[i] = call->inputs[i]->spec;
		for (uint32_t axis = 0; call->any_size && axis < inputs[i].rank; axis++)
			inputs[i].dims[axis] = ROTA_ANY_SIZE;
		request.inputs[i] = &inputs[i];
	}
	rc = def->infer(&call->attributes, request.inputs, &output, err);
	return rc ? rc : rota_cpu_ops.prepare(device, &request, &call->kernel, err);
}

int run_call(struct call *call, struct rota_error *err)
{
	const struct rota_op_def *def = &rota_ops[call->op];
	const struct rota_tensor *inputs[ROTA_OP_MAX_INPUTS];
	const struct rota_spec *specs[ROTA_OP_MAX_INPUTS];
	struct rota_spec spec;
	size_t victim = random_below(def->input_count);
	int rc = prepare(call, err);

	for (unsigned i = 0; i < def->input_count; i++) {
		inputs[i] = call->inputs[i];
		specs[i] = &inputs[i]->spec;
	}
	if (!rc)
		rc = def->infer(&call->attributes, specs, &spec, err);
	if (rc)
		return rc;
	call->output = new_tensor(spec);
	if (call->in_place && def->in_place &&
	    rota_spec_matches(&spec, &call->inputs[victim]->spec)) {
		memcpy(call->output->data, call->inputs[victim]->data, call->output->size_bytes);
		inputs[victim] = call->output;
	}
	return call->kernel.launch(&call->kernel, inputs, call->output, err);
}
