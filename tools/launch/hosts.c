#include "tools/launch/hosts.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "net/pmix.h"

static int take_leaders(const struct rota_hosts *hosts, void *value, size_t size_bytes,
			struct rota_error *err)
{
	void *all = calloc(hosts->count, size_bytes);
	int rc = all ? hosts->gather(hosts->context, value, all, size_bytes, err)
		     : rota_fail_memory(err);

	if (!rc)
		memcpy(value, all, size_bytes);
	free(all);
	return rc;
}

static int share_names(struct launch_options *options, struct rota_error *err)
{
	struct {
		char address[sizeof(options->master_address)];
		char run_id[sizeof(options->run_id)];
	} names = { 0 };

	memcpy(names.run_id, options->run_id, sizeof(names.run_id));
	/* The default would be each host's own loopback. */
	if (strcmp(options->master_address, "127.0.0.1") == 0)
		gethostname(names.address, sizeof(names.address));
	else
		memcpy(names.address, options->master_address, sizeof(names.address));

	int rc = take_leaders(&options->hosts, &names, sizeof(names), err);

	memcpy(options->master_address, names.address, sizeof(names.address) - 1);
	memcpy(options->run_id, names.run_id, sizeof(names.run_id) - 1);
	return rc;
}

int launch_hosts_find(struct launch_options *options, struct rota_error *err)
{
	options->hosts.count = 1;
	if (options->node_count > 1 || options->flags.values[FLAG_STANDALONE] ||
	    !rota_pmix_is_present())
		return ROTA_OK;

	int rc = rota_pmix_open(&options->hosts, err);

	if (rc || options->hosts.count == 1)
		return rc;
	options->node_count = options->hosts.count;
	options->node_rank = options->hosts.index;
	if ((uint64_t)options->node_count * options->rank_count > ROTA_MAX_DEVICES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%u hosts of %u ranks are more than the limit of %d ranks; with "
				 "--nnodes and --node-rank, each host is a job of its own",
				 options->node_count, options->rank_count, ROTA_MAX_DEVICES);
	return share_names(options, err);
}

int launch_hosts_share_port(const struct launch_options *options, unsigned *port,
			    struct rota_error *err)
{
	return options->hosts.count > 1 ? take_leaders(&options->hosts, port, sizeof(*port), err)
					: ROTA_OK;
}
