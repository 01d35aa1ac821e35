/*
 * The short form of the graph file. It is read into terms (syntax.h), which are lowered to the
 * nodes of an ordinary graph (lowering.h). The compiler sees no difference.
 */
#ifndef ROTA_GRAPH_SHORT_SHORT_H
#define ROTA_GRAPH_SHORT_SHORT_H

#include "graph/loader.h"

/*
 * Adds the nodes and outputs to the loader's graph, which has its inputs. @fields has the value of
 * each enum rota_top_key. @workers replaces the file's count, unless it is 0.
 */
int rota_short_load(struct rota_loader *loader, const struct rota_item *const *fields,
		    unsigned workers);

/* Fails because a count of workers was given for a file that has none. */
int rota_short_refuse_workers(struct rota_loader *loader);

#endif
