#include "tests/flow/steps.h"

struct rota_request *prepare_step(const struct test_job *job, int32_t n, bool p)
{
	const struct rota_tensor inputs[] = { SCALAR(ROTA_INT32, int32_t, n),
					      SCALAR(ROTA_BOOL, bool, p) };

	return prepare_request(job->model, inputs);
}

struct rota_request *submit_step(const struct test_job *job, int32_t n, bool p)
{
	struct rota_request *request = prepare_step(job, n, p);
	struct rota_error err;

	assert_ok(rota_request_submit(request, &err));
	return request;
}

static int32_t number_in(const struct rota_tensor *tensor)
{
	if (!tensor || tensor->spec.dtype != ROTA_INT32 || tensor->spec.rank)
		ck_abort_msg("there is no int32 scalar");
	return *(const int32_t *)tensor->data;
}

int32_t result_of(const struct test_job *job, int32_t n, bool p)
{
	struct rota_request *request = submit_step(job, n, p);
	struct rota_error err;

	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));

	const int32_t result = number_in(rota_request_output(request, 0));

	rota_request_free(request);
	return result;
}

void assert_step_fails(const struct test_job *job, int32_t n, bool p, const char *part)
{
	struct rota_request *request = submit_step(job, n, p);
	struct rota_error err;

	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_INVALID_ARGUMENT, part);
	rota_request_free(request);
}

int32_t next_emitted(struct rota_request *request)
{
	struct rota_emission emission;
	struct rota_error err;

	assert_ok(rota_request_next(request, PATIENCE_NS, &emission, &err));

	const int32_t value = number_in(emission.tensor);

	rota_tensor_release(emission.tensor);
	return value;
}

void finish_step(struct rota_request *request)
{
	struct rota_emission emission;
	struct rota_error err;

	assert_ok(rota_request_next(request, PATIENCE_NS, &emission, &err));
	ck_assert_ptr_null(emission.tensor);
	rota_request_free(request);
}
