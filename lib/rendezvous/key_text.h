/* The text of a key: "source;incarnation;destination;name;frame:iteration". */
#ifndef ROTA_RENDEZVOUS_KEY_TEXT_H
#define ROTA_RENDEZVOUS_KEY_TEXT_H

#include <rota/rendezvous.h>

#include "topology/device_name.h"

/* The last two fields only have to be there. */
struct rota_parsed_key {
	struct rota_device_name source;
	uint64_t incarnation;
	struct rota_device_name destination;
};

/* Returns ROTA_INVALID_ARGUMENT naming the bad field. */
int rota_key_parse(const char *text, struct rota_parsed_key *out, struct rota_error *err);

#endif
