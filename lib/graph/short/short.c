#include "graph/short/short.h"

#include <stdlib.h>

#include <rota/job.h>

#include "base/scalar.h"
#include "graph/short/lowering.h"

int rota_short_refuse_workers(struct rota_loader *loader)
{
	return rota_loader_refuse(
		loader, loader->document.items.items->line,
		"a count of workers was given, but this graph has no 'workers' for "
		"it to replace");
}

static int read_workers(struct rota_syntax *syntax, const struct rota_item *item, unsigned chosen)
{
	struct rota_loader *loader = syntax->loader;
	const char *text;
	int rc;

	if (!rota_item_present(item))
		return chosen ? rota_short_refuse_workers(loader) : ROTA_OK;
	rc = rota_loader_text(loader, item, "workers", &text);
	if (rc)
		return rc;
	if (rota_scalar_parse(text, ROTA_UINT32, &syntax->workers, NULL) || !syntax->workers ||
	    syntax->workers > ROTA_MAX_DEVICES)
		return rota_loader_refuse(
			loader, item->line,
			"workers: expected a whole number from 1 to %d, found '%.100s'",
			ROTA_MAX_DEVICES, text);
	if (chosen > ROTA_MAX_DEVICES)
		return rota_loader_refuse(loader, item->line,
					  "%u workers were asked for; the limit is %d", chosen,
					  ROTA_MAX_DEVICES);
	if (chosen)
		syntax->workers = chosen;
	return ROTA_OK;
}

static int read_syntax(struct rota_syntax *syntax, const struct rota_item *const *fields,
		       unsigned workers)
{
	int rc = read_workers(syntax, fields[ROTA_TOP_WORKERS], workers);

	if (!rc)
		rc = rota_loader_assignment(syntax->loader, fields[ROTA_TOP_ASSIGNMENT],
					    syntax->workers);
	if (!rc && rota_item_present(fields[ROTA_TOP_WEIGHTS]))
		rc = rota_loader_text(syntax->loader, fields[ROTA_TOP_WEIGHTS], "weights",
				      &syntax->weights);
	if (!rc)
		rc = rota_syntax_read(syntax, fields);
	if (rc)
		return rc;
	syntax->blamed = ROTA_GRAPH_NONE;
	if (syntax->workers && syntax->worker_places[ROTA_DEVICE_CPU] == ROTA_PLACE_OPEN &&
	    syntax->worker_places[ROTA_DEVICE_GPU] == ROTA_PLACE_OPEN)
		return rota_loader_refuse(syntax->loader, fields[ROTA_TOP_WORKERS]->line,
					  "'workers' counts the devices of 'devices: CPU' or "
					  "'devices: GPU', and this graph has neither");
	return rota_syntax_resolve(syntax);
}

static int lower(struct rota_syntax *syntax)
{
	static int (*const passes[])(struct rota_lowering * lowering) = {
		rota_lower_reserve_names,
		rota_lower_terms,
		rota_lower_check_shards,
		rota_lower_type_literals,
	};
	struct rota_lowering lowering = {
		.syntax = syntax,
		.graph = syntax->loader->graph,
		.err = syntax->loader->err,
	};
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < ROTA_COUNT(passes); i++)
		rc = passes[i](&lowering);
	rota_intern_free(&lowering.names);
	free(lowering.clashes.items);
	rota_intern_free(&lowering.keys);
	free(lowering.named.items);
	free(lowering.queue.items);
	free(lowering.inputs.items);
	free(lowering.literals.items);
	free(lowering.assumptions.items);
	free(lowering.picks.items);
	return rc;
}

int rota_short_load(struct rota_loader *loader, const struct rota_item *const *fields,
		    unsigned workers)
{
	struct rota_syntax syntax = { .loader = loader, .blamed = ROTA_GRAPH_NONE };
	int rc = read_syntax(&syntax, fields, workers);

	if (!rc)
		rc = lower(&syntax);
	if (rc && syntax.blamed != ROTA_GRAPH_NONE)
		rota_graph_blame(ROTA_OP_IDENTITY, rota_syntax_text(&syntax, syntax.blamed), rc,
				 loader->err);
	free(syntax.terms.items);
	free(syntax.outputs.items);
	rota_intern_free(&syntax.texts);
	rota_intern_free(&syntax.member_keys);
	free(syntax.members.items);
	free(syntax.places.items);
	free(syntax.devices.items);
	return rc;
}
