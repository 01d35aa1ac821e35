/* A plug-in for tests. Its option 'does' says which of several stages it is. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rota/stage.h>

#include "tests/stage/panel.h"

struct stage {
	const struct rota_stage_config *config;
	int (*run)(struct stage *stage, struct rota_batch *batch, struct rota_error *err);
	struct panel *panel;
	const struct rota_tensor *kept;
	const struct rota_stage_calls *calls;
};

static int fail(struct rota_error *err, int code, const char *message)
{
	err->code = code;
	snprintf(err->message, sizeof(err->message), "%s", message);
	return code;
}

static size_t count_of(const struct rota_tensor *tensor)
{
	return tensor->size_bytes / sizeof(int32_t);
}

static int32_t first_of(const struct rota_row *row)
{
	return count_of(row->inputs[0]) ? *(const int32_t *)row->inputs[0]->data : 0;
}

static void wait_at_gate(struct panel *panel, const struct rota_row *row)
{
	if (first_of(row) != HOLD && first_of(row) != HOLD_IF_WANTED)
		return;
	panel->held++;
	while (!panel->is_open && (first_of(row) == HOLD || !rota_row_is_abandoned(row)))
		usleep(200);
}

static void begin(const struct stage *stage, const struct rota_batch *batch)
{
	const struct rota_row *first = batch->rows[0];
	const int at = stage->config->rank ? PANEL_LOG : stage->panel->logged++;

	if (at < PANEL_LOG) {
		stage->panel->firsts[at] = first_of(first);
		stage->panel->sizes[at] = stage->config->stacks
						  ? (int32_t)first->inputs[0]->spec.dims[0]
						  : (int32_t)batch->row_count;
	}
	wait_at_gate(stage->panel, first);
}

static int double_row(struct rota_row *row, struct rota_error *err)
{
	const struct rota_tensor *x = row->inputs[0];
	struct rota_spec spec = x->spec;

	if (first_of(row) == NO_OUTPUT)
		return ROTA_OK;
	spec.rank += first_of(row) == WRONG_SHAPE;

	int rc = rota_row_output(row, 0, &spec, 0, err);

	for (size_t i = 0; !rc && i < count_of(x); i++) {
		const int32_t value = ((const int32_t *)x->data)[i];

		((int32_t *)row->outputs[0]->data)[i] = 2 * value;
		if (value == UNLUCKY)
			rc = fail(err, ROTA_INVALID_ARGUMENT, "that number is unlucky");
	}
	return rc;
}

static int double_rows(struct rota_batch *batch)
{
	struct rota_error cause;

	for (unsigned i = 0; i < batch->row_count; i++)
		if (double_row(batch->rows[i], &cause))
			rota_row_fail(batch->rows[i], &cause);
	return ROTA_OK;
}

static int run_double(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	begin(stage, batch);
	return batch->row_count == 1 ? double_row(batch->rows[0], err) : double_rows(batch);
}

/* The sum and the difference of two inputs, into outputs that are there already. */
static int run_butterfly(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	const struct rota_row *row = batch->rows[0];
	const int32_t *a = row->inputs[0]->data, *b = row->inputs[1]->data;

	begin(stage, batch);
	if (!row->outputs[0] || !row->outputs[1])
		return fail(err, ROTA_INTERNAL, "no outputs were made for it");
	for (size_t i = 0; i < count_of(row->inputs[0]); i++) {
		((int32_t *)row->outputs[0]->data)[i] = a[i] + b[i];
		((int64_t *)row->outputs[1]->data)[i] = a[i] - b[i];
	}
	return ROTA_OK;
}

/* The sum of all that the request has brought so far, each times its iteration plus one. */
static int run_total(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	begin(stage, batch);
	for (unsigned i = 0; i < batch->row_count; i++) {
		struct rota_row *row = batch->rows[i];

		if (!*row->state) {
			*row->state = calloc(1, sizeof(int32_t));
			stage->panel->states++;
		}
		*(int32_t *)*row->state += first_of(row) * (int32_t)(row->iteration + 1);
		*(int32_t *)row->outputs[0]->data = *(int32_t *)*row->state;
		if (first_of(row) == UNLUCKY && fail(err, ROTA_ABORTED, "that number is unlucky"))
			rota_row_fail(row, err);
	}
	return ROTA_OK;
}

static int run_echo(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	struct rota_row *row = batch->rows[0];
	const struct rota_tensor *x = row->inputs[0];
	int rc = rota_row_output(row, 0, &x->spec, x->size_bytes, err);

	(void)stage;
	if (!rc)
		memcpy(row->outputs[0]->data, x->data, x->size_bytes);
	return rc;
}

/* The input of the call before. */
static int run_lag(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	struct rota_row *row = batch->rows[0];
	const struct rota_tensor *last = stage->kept ? stage->kept : row->inputs[0];
	int rc = rota_row_output(row, 0, &last->spec, 0, err);

	if (!rc)
		memcpy(row->outputs[0]->data, last->data, last->size_bytes);
	rota_stage_release(row->calls, stage->kept);
	stage->kept = first_of(row) ? rota_row_keep(row, row->inputs[0]) : NULL;
	return rc;
}

static int run_rank(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	(void)err;
	*(int32_t *)batch->rows[0]->outputs[0]->data =
		(int32_t)(10 * stage->config->size + stage->config->rank);
	return ROTA_OK;
}

static int run_pid(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	(void)err;
	begin(stage, batch);
	*(int32_t *)batch->rows[0]->outputs[0]->data = getpid();
	return ROTA_OK;
}

/* It reads no data on a device. */
static int run_sum(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	const bool obeys = !stage->config->on_device && stage->config->rank == 1;
	int rc = ROTA_OK;

	if (!stage->config->on_device)
		begin(stage, batch);
	for (unsigned i = 0; !rc && i < batch->row_count; i++) {
		struct rota_row *row = batch->rows[i];
		struct rota_collective sum = { ROTA_ALL_REDUCE, row->inputs[0]->data,
					       .count = count_of(row->inputs[0]),
					       .dtype = ROTA_INT32 };

		if (obeys && first_of(row) == UNLUCKY)
			return fail(err, ROTA_ABORTED, "that number is unlucky");
		sum.count -= obeys && first_of(row) == ODD_COUNT;
		rc = rota_row_output(row, 0, &row->inputs[0]->spec, 0, err);
		sum.out = rc ? NULL : row->outputs[0]->data;
		if (!rc)
			rc = rota_batch_collective(batch, &sum, err);
	}
	stage->panel->wrongly_blamed += rc && !strstr(err->message, "CPU:1");
	return rc;
}

static void *wake_later(void *item)
{
	struct rota_batch *batch = item;

	wait_at_gate(batch->context, batch->rows[0]);
	rota_batch_wake(batch);
	return NULL;
}

static int run_later(struct stage *stage, struct rota_batch *batch, struct rota_error *err)
{
	pthread_t thread;

	batch->context = stage->panel;
	if (pthread_create(&thread, NULL, wake_later, batch))
		return fail(err, ROTA_RESOURCE_EXHAUSTED, "no thread");
	pthread_detach(thread);
	return ROTA_STAGE_LATER;
}

static int resume(void *stage, struct rota_batch *batch, struct rota_error *err)
{
	(void)stage;
	return double_row(batch->rows[0], err);
}

static const char *job_of(const struct rota_stage_config *config)
{
	for (unsigned i = 0; i < config->option_count; i++)
		if (!strcmp(config->options[i].key, "does"))
			return config->options[i].value;
	return "";
}

static int describe(const struct rota_stage_config *config, struct rota_stage_ports *ports,
		    struct rota_error *err)
{
	const struct rota_spec pairs = { ROTA_INT32, 2, { ROTA_ANY_SIZE, 2 } };
	const struct rota_spec wide_pairs = { ROTA_INT64, 2, { ROTA_ANY_SIZE, 2 } };

	if (strcmp(job_of(config), "butterfly") != 0)
		return ROTA_OK;
	return ports->add_input(ports, "a", &pairs, err) ||
	       ports->add_output(ports, "sum", &pairs, err) ||
	       ports->add_input(ports, "b", &pairs, err) ||
	       ports->add_output(ports, "difference", &wide_pairs, err);
}

static int create(const struct rota_stage_config *config, void **out, struct rota_error *err)
{
	static const struct {
		const char *name;
		__typeof__(run_sum) *run;
	} jobs[] = {
		{ "double", run_double }, { "butterfly", run_butterfly },
		{ "total", run_total },	  { "echo", run_echo },
		{ "lag", run_lag },	  { "rank", run_rank },
		{ "pid", run_pid },	  { "sum", run_sum },
		{ "later", run_later },
	};
	struct stage stage = { .config = config };

	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		if (!strcmp(jobs[i].name, job_of(config)))
			stage.run = jobs[i].run;
	if (!stage.run)
		return fail(err, ROTA_INVALID_ARGUMENT, "it does no such thing");

	const char *path = getenv("STAGE_PANEL");
	const int fd = path ? open(path, O_RDWR) : -1;

	if (fd < 0)
		return fail(err, ROTA_INTERNAL, "no panel");
	stage.panel = mmap(NULL, sizeof(struct panel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	*out = malloc(sizeof(stage));
	if (!*out || stage.panel == MAP_FAILED)
		return fail(err, ROTA_RESOURCE_EXHAUSTED, "no memory");
	stage.panel->stages++;
	*(struct stage *)*out = stage;
	return ROTA_OK;
}

static int run(void *item, struct rota_batch *batch, struct rota_error *err)
{
	struct stage *stage = item;

	stage->calls = batch->calls;
	return stage->run(stage, batch, err);
}

static void forget(void *stage, void *state)
{
	((struct stage *)stage)->panel->states--;
	free(state);
}

static void destroy(void *item)
{
	struct stage *stage = item;

	if (stage->kept)
		rota_stage_release(stage->calls, stage->kept);
	stage->panel->stages--;
	free(stage);
}

const struct rota_stage_ops rota_stage = { ROTA_STAGE_ABI, describe, create, run,
					   resume,	   forget,   destroy };
