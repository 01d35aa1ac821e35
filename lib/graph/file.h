/* The graph file. */
#ifndef ROTA_GRAPH_FILE_H
#define ROTA_GRAPH_FILE_H

#include <rota/graph.h>

/* rota_graph_load(), given the contents of the file at @path. */
int rota_graph_parse(const char *path, const char *text, size_t size_bytes, struct rota_graph **out,
		     struct rota_error *err);

#endif
