#include "tests/support/relay.h"

#include <stdio.h>

const char *relay_text(unsigned worker_count)
{
	static char text[64 * ROTA_MAX_DEVICES + 256];
	char *end = stpcpy(text, "name: relay\ninputs: [{name: x, dtype: int32, shape: [-1]}]\n"
				 "nodes:\n- {name: one, op: Const, dtype: int32, value: 1}\n"
				 "- {name: n0, op: Add, inputs: [x, one], device: CPU:0}\n");

	for (unsigned i = 1; i < worker_count; i++)
		end += sprintf(end, "- {name: n%u, op: Add, inputs: [n%u, one], device: CPU:%u}\n",
			       i, i - 1, i);
	sprintf(end, "outputs: {y: n%u}\n", worker_count - 1);
	return text;
}

const char *negation_text(const char *name, const char *device)
{
	static char text[256];

	snprintf(text, sizeof(text),
		 "name: %s\ninputs: [{name: x, dtype: int32, shape: [-1]}]\n"
		 "nodes: [{name: y, op: Neg, inputs: [x], device: %s}]\noutputs: {y: y}\n",
		 name, device);
	return text;
}

void finish_negation(struct rota_request *request, const struct rota_tensor *input)
{
	struct rota_error err;

	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));

	const struct rota_tensor *output = rota_request_output(request, 0);

	require(output->size_bytes == input->size_bytes);
	for (size_t i = 0; i < input->size_bytes / sizeof(int32_t); i++)
		require(((const int32_t *)output->data)[i] == -((const int32_t *)input->data)[i]);
	rota_request_free(request);
}

void run_negation(struct rota_model *model, size_t count)
{
	const struct rota_tensor input = counting(5, count);

	finish_negation(submit_request(model, &input), &input);
}

struct rota_tensor counting(int32_t first, size_t count)
{
	static _Thread_local int32_t numbers[10 * RELAY_LARGE];

	require(count * sizeof(int32_t) <= sizeof(numbers));
	for (size_t i = 0; i < count; i++)
		numbers[i] = first + (int32_t)i;
	return (struct rota_tensor){ numbers,
				     count * sizeof(int32_t),
				     { ROTA_INT32, 1, { (int64_t)count } } };
}

struct rota_request *submit_relay(const struct test_job *job, int32_t first, size_t count)
{
	const struct rota_tensor input = counting(first, count);

	return submit_request(job->model, &input);
}

void finish_relay(const struct test_job *job, struct rota_request *request, int32_t first,
		  size_t count)
{
	struct rota_error err;

	assert_ok(rota_request_wait(request, 0, &err));
	assert_output(request, 0, counting(first + (int32_t)job->board->device_count, count));
	rota_request_free(request);
}

void run_relays(const struct test_job *job, unsigned count)
{
	for (int32_t i = 0; i < (int32_t)count; i++) {
		const size_t size = i % 2 ? RELAY_LARGE : RELAY_SMALL;

		finish_relay(job, submit_relay(job, i, size), i, size);
	}
}
