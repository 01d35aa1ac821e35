/* Keys: found by their whole text, and numbered for the rings. */
#include <search.h>
#include <stdlib.h>

#include "rendezvous/key_text.h"
#include "rendezvous/rendezvous.h"

enum {
	SHOWN_KEY_BYTES = 400
};

void rota_key_blame(const char *text, struct rota_error *err)
{
	rota_error_prefix(err, "key '%.*s': ", SHOWN_KEY_BYTES, text);
}

void rota_rendezvous_init(struct rota_rendezvous *rendezvous, struct rota_endpoint *endpoint)
{
	rendezvous->endpoint = endpoint;
	rota_list_init(&rendezvous->finished);
	rota_list_init(&rendezvous->keys);
	rota_list_init(&rendezvous->cancellations);
}

void rota_rendezvous_deinit(struct rota_rendezvous *rendezvous)
{
	tdestroy(rendezvous->keys_by_text, free);
	rota_list_for_each(place, &rendezvous->cancellations)
		free(rota_container_of(place, struct rota_cancellation, place));
	for (unsigned i = 0; i < ROTA_MAX_DEVICES; i++)
		free(rendezvous->peers[i].keys.items);
	free(rendezvous->spare_numbers.items);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct rota_key *)a)->text, ((const struct rota_key *)b)->text);
}

static int find_rank(const struct rota_board *board, const char *role,
		     const struct rota_device_name *name, uint32_t *out, struct rota_error *err)
{
	struct rota_device_id device;
	int rc = rota_device_name_resolve(name, &device, err);

	if (!rc && (*out = rota_board_find(board, device)) == board->device_count)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "%s is no rank of this job, whose ranks are CPU:0 to CPU:%u",
			       rota_device_text(device).text, board->device_count - 1);
	if (rc)
		rota_error_prefix(err, "%s: ", role);
	return rc;
}

static int add_key(struct rota_rendezvous *rendezvous, struct rota_key model, struct rota_key **out,
		   struct rota_error *err)
{
	const struct rota_endpoint *endpoint = rendezvous->endpoint;
	struct rota_parsed_key parsed;
	int rc = rota_key_parse(model.text, &parsed, err);

	if (!rc)
		rc = find_rank(endpoint->board, "source", &parsed.source, &model.source, err);
	if (!rc)
		rc = find_rank(endpoint->board, "destination", &parsed.destination,
			       &model.destination, err);
	if (rc)
		return rc;

	size_t text_bytes = strlen(model.text) + 1;
	struct rota_key *key = malloc(sizeof(*key) + text_bytes);

	if (key) {
		*key = model;
		key->text = memcpy(key + 1, model.text, text_bytes);
	}
	if (!key || !tsearch(key, &rendezvous->keys_by_text, compare_keys)) {
		free(key);
		return rota_fail_memory(err);
	}
	if (key->source == endpoint->self.seat)
		key->outward = endpoint->by_seat[key->destination];
	rota_list_init(&key->receipts);
	rota_list_append(&rendezvous->keys, &key->place);
	*out = key;
	return ROTA_OK;
}

int rota_rendezvous_key(struct rota_rendezvous *rendezvous, const char *text, struct rota_key **out,
			struct rota_error *err)
{
	const struct rota_key model = { rendezvous, .number = ROTA_KEY_UNDEFINED, .text = text };
	struct rota_key **found = tfind(&model, &rendezvous->keys_by_text, compare_keys);
	int rc = ROTA_OK;

	if (found)
		*out = *found;
	else
		rc = add_key(rendezvous, model, out, err);
	if (rc)
		rota_key_blame(text, err);
	else
		(*out)->references++;
	return rc;
}

void rota_key_collect(struct rota_key *key)
{
	struct rota_rendezvous *rendezvous = key->rendezvous;

	if (key->references || key->messages.first)
		return;
	/* If there is no room to note it, the number just goes unused. */
	if (key->number != ROTA_KEY_UNDEFINED)
		(void)rota_array_push(&rendezvous->spare_numbers, key->number);
	tdelete(key, &rendezvous->keys_by_text, compare_keys);
	rota_list_remove(&key->place);
	free(key);
}

int rota_key_define(struct rota_key *key, struct rota_error *err)
{
	struct rota_rendezvous *rendezvous = key->rendezvous;
	size_t spare_count = rendezvous->spare_numbers.count;
	const struct rota_envelope envelope = {
		.kind = ROTA_MESSAGE_DEFINE_KEY,
		.target = spare_count ? rendezvous->spare_numbers.items[spare_count - 1]
				      : rendezvous->numbers_used,
	};
	const struct rota_tensor text = { (void *)key->text,
					  strlen(key->text),
					  { .dtype = ROTA_BYTES } };

	if (envelope.target == ROTA_MAX_SENDING_KEYS)
		return rota_fail(
			err, ROTA_RESOURCE_EXHAUSTED,
			"this rank has sent on %d keys that are still open, which is the limit",
			ROTA_MAX_SENDING_KEYS);

	int rc = rota_link_send_copy(key->outward, &envelope, &text, err);

	if (rc)
		return rc;
	key->number = envelope.target;
	if (spare_count)
		rendezvous->spare_numbers.count--;
	else
		rendezvous->numbers_used++;
	return ROTA_OK;
}

int rota_rendezvous_learn_key(struct rota_rendezvous *rendezvous, const struct rota_link *from,
			      struct rota_value *definition, struct rota_error *err)
{
	struct rota_rendezvous_peer *peer = &rendezvous->peers[from->peer.seat];
	const uint32_t number = definition->envelope.target;
	size_t length = ROTA_LESSER(definition->tensor.size_bytes, ROTA_MAX_KEY_BYTES);
	char text[ROTA_MAX_KEY_BYTES + 1];
	struct rota_key *key;

	memcpy(text, definition->tensor.data, length);
	text[length] = '\0';
	rota_value_drop(definition);
	if (number >= ROTA_MAX_SENDING_KEYS)
		return rota_fail(err, ROTA_INTERNAL, "a key's number is out of range");
	while (peer->keys.count <= number)
		if (!rota_array_push(&peer->keys, NULL))
			return rota_fail_memory(err);

	int rc = rota_rendezvous_key(rendezvous, text, &key, err);

	if (rc)
		return rc;
	if (peer->keys.items[number])
		rota_key_drop(peer->keys.items[number]);
	peer->keys.items[number] = key;
	return ROTA_OK;
}
