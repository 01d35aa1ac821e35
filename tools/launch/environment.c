#include "tools/launch/environment.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

static void add_place(const struct launch_options *options, unsigned local_rank,
		      struct launch_words *out)
{
	const unsigned rank = launch_first_rank(options) + local_rank;
	const unsigned world_size = options->node_count * options->rank_count;

	launch_words_add(out, "RANK=%u", rank);
	launch_words_add(out, "WORLD_SIZE=%u", world_size);
	launch_words_add(out, "LOCAL_RANK=%u",
			 options->flags.values[FLAG_VIRTUAL_LOCAL_RANK] ? 0 : local_rank);
	launch_words_add(out, "LOCAL_WORLD_SIZE=%u", options->rank_count);
	launch_words_add(out, "GROUP_RANK=%u", options->node_rank);
	launch_words_add(out, "GROUP_WORLD_SIZE=%u", options->node_count);
	launch_words_add(out, "ROLE_NAME=%s", options->flags.values[FLAG_ROLE]);
	launch_words_add(out, "ROLE_RANK=%u", rank);
	launch_words_add(out, "ROLE_WORLD_SIZE=%u", world_size);
}

static void add_run(const struct launch_options *options, const struct launch_circumstances *now,
		    struct launch_words *out)
{
	launch_words_add(out, "ROTA_JOB=%s", now->job);
	if (options->hosts.count > 1)
		launch_words_add(out, "ROTA_HOSTS=%u", options->hosts.count);
	launch_words_add(out, "MASTER_ADDR=%s", options->master_address);
	launch_words_add(out, "MASTER_PORT=%u", now->master_port);
	launch_words_add(out, "TORCHELASTIC_RESTART_COUNT=%u", now->restart_count);
	launch_words_add(out, "TORCHELASTIC_MAX_RESTARTS=%u", options->max_restarts);
	launch_words_add(out, "TORCHELASTIC_RUN_ID=%s", options->run_id);
	/* So that rank 0 serves PyTorch's store, and the launcher need not. */
	launch_words_add(out, "TORCHELASTIC_USE_AGENT_STORE=False");
	launch_words_add(out, "TORCHELASTIC_ERROR_FILE=%s%s", now->log_folder,
			 *now->log_folder ? "/error.json" : "");
	launch_words_add(out, "TORCHELASTIC_SIGNALS_TO_HANDLE=%s",
			 options->flags.values[FLAG_SIGNALS_TO_HANDLE]);
	if (!getenv("TORCH_NCCL_ASYNC_ERROR_HANDLING"))
		launch_words_add(out, "TORCH_NCCL_ASYNC_ERROR_HANDLING=1");
	if (!getenv("OMP_NUM_THREADS") && options->rank_count > 1)
		launch_words_add(out, "OMP_NUM_THREADS=1");
}

static int add_own_gpu(unsigned local_rank, struct launch_words *out, struct rota_error *err)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *own = visible;

	if (!visible) {
		launch_words_add(out, "CUDA_VISIBLE_DEVICES=%u", local_rank);
		return ROTA_OK;
	}
	for (unsigned i = 0; i < local_rank; i++, own++)
		if (!(own = strchr(own, ',')))
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "--virtual-local-rank finds no GPU for local rank %u in "
					 "CUDA_VISIBLE_DEVICES=%s",
					 local_rank, visible);
	own += strspn(own, " ");
	launch_words_add(out, "CUDA_VISIBLE_DEVICES=%.*s", (int)strcspn(own, ", "), own);
	return ROTA_OK;
}

static void inherit_the_rest(struct launch_words *out)
{
	const size_t own_count = out->list.count;

	for (char **variable = environ; *variable; variable++) {
		const size_t name_bytes = strcspn(*variable, "=") + 1;
		size_t i = 0;

		while (i < own_count && strncmp(out->list.items[i], *variable, name_bytes) != 0)
			i++;
		if (i == own_count)
			launch_words_add(out, "%s", *variable);
	}
}

int launch_environment_make(const struct launch_options *options,
			    const struct launch_circumstances *circumstances,
			    struct launch_words *out, struct rota_error *err)
{
	add_place(options, circumstances->local_rank, out);
	add_run(options, circumstances, out);
	if (options->flags.values[FLAG_VIRTUAL_LOCAL_RANK] &&
	    add_own_gpu(circumstances->local_rank, out, err))
		return ROTA_INVALID_ARGUMENT;
	inherit_the_rest(out);
	return out->is_short ? rota_fail_memory(err) : ROTA_OK;
}
