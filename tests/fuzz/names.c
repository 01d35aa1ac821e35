/* Device names and rendezvous keys. What is accepted must survive being written and read again. */
#include <stdlib.h>
#include <string.h>

#include "rendezvous/key_text.h"
#include "tests/fuzz/fuzz.h"

static bool have_same_text(const struct rota_device_name *a, const struct rota_device_name *b)
{
	return strcmp(rota_device_name_text(a).text, rota_device_name_text(b).text) == 0;
}

static void check_name(const struct rota_device_name *name)
{
	const struct rota_device_name_text written = rota_device_name_text(name);
	struct rota_device_name again, merged = rota_this_host;
	struct rota_device_id id;
	struct rota_error err;

	fuzz_require_ok(rota_device_name_parse(written.text, strlen(written.text), &again, &err));
	fuzz_require(have_same_text(name, &again) && rota_device_name_matches(&again, name));
	if (fuzz_accepted(rota_device_name_merge(&merged, name, &err), &err))
		fuzz_require(rota_device_name_matches(name, &merged));
	if (fuzz_accepted(rota_device_name_resolve(name, &id, &err), &err))
		fuzz_require(rota_device_name_same_address_space(&merged, &rota_this_host));
}

bool fuzz_device_name(const char *data, size_t size_bytes)
{
	struct rota_device_name name;
	struct rota_error err;

	if (!fuzz_accepted(rota_device_name_parse(data, size_bytes, &name, &err), &err) &&
	    !fuzz_accepted(rota_device_name_parse_local(data, size_bytes, &name, &err), &err))
		return false;
	check_name(&name);
	return true;
}

static void check_key(const struct rota_parsed_key *key)
{
	const struct rota_device_name_text source = rota_device_name_text(&key->source);
	const struct rota_device_name_text destination = rota_device_name_text(&key->destination);
	const struct rota_key_parts parts = { *source.text ? source.text : "/",
					      key->incarnation,
					      *destination.text ? destination.text : "/",
					      "name",
					      0,
					      0 };
	char text[ROTA_MAX_KEY_BYTES];
	struct rota_parsed_key again;
	struct rota_error err;

	rota_key_format(text, sizeof(text), &parts);
	fuzz_require_ok(rota_key_parse(text, &again, &err));
	fuzz_require(again.incarnation == key->incarnation);
	fuzz_require(have_same_text(&again.source, &key->source));
	fuzz_require(have_same_text(&again.destination, &key->destination));
}

bool fuzz_key(const char *data, size_t size_bytes)
{
	char *text = fuzz_text(data, size_bytes);
	struct rota_parsed_key key;
	struct rota_error err;
	const bool accepted = fuzz_accepted(rota_key_parse(text, &key, &err), &err);

	if (accepted)
		check_key(&key);
	free(text);
	return accepted;
}
