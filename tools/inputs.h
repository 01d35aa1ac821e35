/* A graph's inputs, as --input NAME=JSON and --input NAME=@FILE.npy give them. */
#ifndef ROTA_TOOLS_INPUTS_H
#define ROTA_TOOLS_INPUTS_H

#include <rota/client.h>

struct rota_input {
	const char *name;
	const char *value;
};

/* A zeroed one is empty; free() its items. */
struct rota_inputs {
	struct rota_input *items;
	size_t count;
	size_t capacity;
};

/* Splits @argument in place and keeps it, or says why not. Returns an exit status. */
int rota_inputs_add(struct rota_inputs *inputs, char *argument);

/* The text that was given for @name, or NULL. */
const char *rota_inputs_find(const struct rota_inputs *inputs, const char *name);

/* Refuses an input that @signature does not have. */
int rota_inputs_check_names(const struct rota_inputs *inputs,
			    const struct rota_signature *signature, struct rota_error *err);

/* The tensor that was given for @port. The caller frees @out->data. */
int rota_inputs_read(const struct rota_inputs *inputs, const struct rota_port *port,
		     struct rota_tensor *out, struct rota_error *err);

#endif
