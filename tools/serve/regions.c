#include "tools/serve/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOT_ALLOWED "shared memory is off; rota serve turns it on with --allow-client-shm"

enum {
	MOST_REGIONS = 1024,
	MOST_NAME_BYTES = 255,
	MOST_REGISTRATION_BYTES = 4096,
};

struct registration {
	struct http_exchange exchange;
	struct server *server;
	char name[MOST_NAME_BYTES + 1];
	size_t size_bytes;
	char text[MOST_REGISTRATION_BYTES + 1];
};

static struct region *find(const struct server *server, const char *name)
{
	for (size_t i = 0; i < server->regions.count; i++)
		if (strcmp(server->regions.items[i]->name, name) == 0)
			return server->regions.items[i];
	return NULL;
}

static int check_within(uint64_t offset, uint64_t size_bytes, const char *whole,
			uint64_t whole_bytes, struct rota_error *err)
{
	if (offset <= whole_bytes && size_bytes <= whole_bytes - offset)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "%" PRIu64 " bytes at offset %" PRIu64 " are outside the %" PRIu64
			 " of '%.255s'",
			 size_bytes, offset, whole_bytes, whole);
}

int region_find_slice(const struct server *server, const struct json_value *parameters,
		      struct region_slice *out, struct rota_error *err)
{
	const char *name = NULL;
	int rc = json_get_text(parameters, "shared_memory_region", &name, err);

	if (rc || !name)
		return rc;
	if (!server->options->allow_client_shm)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, NOT_ALLOWED);

	struct region *region = find(server, name);

	if (!region)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "no region is called '%.255s'", name);
	rc = json_get_count(parameters, "shared_memory_offset", &out->offset, err);
	if (!rc)
		rc = json_get_count(parameters, "shared_memory_byte_size", &out->size_bytes, err);
	if (!rc)
		rc = check_within(out->offset, out->size_bytes, name, region->size_bytes, err);
	if (rc)
		return rc;
	region->holders++;
	out->region = region;
	return ROTA_OK;
}

void region_release(struct region *region)
{
	if (!region || --region->holders)
		return;
	if (region->fd >= 0)
		close(region->fd);
	free(region->name);
	free(region->key);
	free(region);
}

static int transfer(const struct region_slice *slice, char *data, size_t size_bytes, bool writes,
		    struct rota_error *err)
{
	const struct region *region = slice->region;

	for (size_t done = 0; done < size_bytes;) {
		const off_t offset = (off_t)(region->offset + slice->offset + done);
		const ssize_t moved =
			writes ? pwrite(region->fd, data + done, size_bytes - done, offset)
			       : pread(region->fd, data + done, size_bytes - done, offset);

		if (moved < 0)
			return rota_fail_errno(err, errno, "cannot use region '%s'", region->name);
		if (moved == 0)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "region '%s' has shrunk since it was registered",
					 region->name);
		done += (size_t)moved;
	}
	return ROTA_OK;
}

int region_read(const struct region_slice *slice, void *data, struct rota_error *err)
{
	return transfer(slice, data, slice->size_bytes, false, err);
}

int region_write(const struct region_slice *slice, const struct rota_tensor *tensor,
		 struct rota_error *err)
{
	if (tensor->size_bytes > slice->size_bytes)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "it has %zu bytes, but 'shared_memory_byte_size' is %" PRIu64,
				 tensor->size_bytes, slice->size_bytes);
	return transfer(slice, tensor->data, tensor->size_bytes, true, err);
}

/* All of them, if @name is NULL. */
static void unregister(struct server *server, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->regions.count; i++) {
		struct region *region = server->regions.items[i];

		if (name && strcmp(name, region->name) != 0)
			server->regions.items[kept++] = region;
		else
			region_release(region);
	}
	server->regions.count = kept;
}

void regions_close(struct server *server)
{
	unregister(server, NULL);
	free(server->regions.items);
}

void serve_unregister(const struct visit *visit)
{
	unregister(visit->server, visit->region);
	http_respond(visit->connection, 200, "");
}

void serve_regions(const struct visit *visit)
{
	const struct server *server = visit->server;
	FILE *stream = http_text(visit->connection);
	const char *separator = "";

	if (visit->region && !find(server, visit->region)) {
		http_refuse(visit->connection, 404, "no region is called '%.255s'", visit->region);
		return;
	}
	putc('[', stream);
	for (size_t i = 0; i < server->regions.count; i++) {
		const struct region *region = server->regions.items[i];

		if (visit->region && strcmp(visit->region, region->name) != 0)
			continue;
		fputs(separator, stream);
		json_print_text(stream, "{\"name\": ", region->name);
		json_print_text(stream, ", \"key\": ", region->key);
		fprintf(stream, ", \"offset\": %" PRIu64 ", \"byte_size\": %" PRIu64 "}",
			region->offset, region->size_bytes);
		separator = ", ";
	}
	putc(']', stream);
	http_respond(visit->connection, 200, HTTP_JSON);
}

static int open_region(struct region *region, const struct json_value *root, struct rota_error *err)
{
	const char *key = "";
	struct stat file;
	int rc = json_get_text(root, "key", &key, err);

	if (!rc)
		rc = json_get_count(root, "offset", &region->offset, err);
	if (!rc)
		rc = json_get_count(root, "byte_size", &region->size_bytes, err);
	if (rc)
		return rc;
	if (!*key || !region->size_bytes)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "a region needs a 'key' and a 'byte_size'");
	region->key = strdup(key);
	if (!region->key || !region->name)
		return rota_fail_memory(err);
	region->fd = shm_open(key, O_RDWR | O_NONBLOCK, 0);
	if (region->fd < 0 || fstat(region->fd, &file))
		return rota_fail_errno(err, errno, "cannot open the shared memory '%.255s'", key);
	return check_within(region->offset, region->size_bytes, key,
			    S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0, err);
}

static int add_region(struct server *server, const char *name, const struct json_value *root,
		      struct rota_error *err)
{
	if (find(server, name))
		return rota_fail(err, ROTA_ALREADY_EXISTS, "region '%s' is registered already",
				 name);
	if (server->regions.count == MOST_REGIONS)
		return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
				 "%d regions are registered, which is the limit", MOST_REGIONS);

	struct region *region = malloc(sizeof(*region));

	if (!region)
		return rota_fail_memory(err);
	*region = (struct region){ .name = strdup(name), .fd = -1, .holders = 1 };

	int rc = open_region(region, root, err);

	if (!rc && !rota_array_push(&server->regions, region))
		rc = rota_fail_memory(err);
	if (rc)
		region_release(region);
	return rc;
}

static struct registration *registration_of(struct http_exchange *exchange)
{
	return rota_container_of(exchange, struct registration, exchange);
}

static void take_registration(struct http_exchange *exchange, const char *data, size_t size_bytes)
{
	struct registration *registration = registration_of(exchange);

	if (size_bytes > MOST_REGISTRATION_BYTES - registration->size_bytes) {
		http_refuse(exchange->connection, 413, "a registration is at most %d bytes",
			    MOST_REGISTRATION_BYTES);
		return;
	}
	memcpy(registration->text + registration->size_bytes, data, size_bytes);
	registration->size_bytes += size_bytes;
}

static void finish_registration(struct http_exchange *exchange)
{
	struct registration *registration = registration_of(exchange);
	struct json_value *root;
	struct rota_error err;

	if (json_read(registration->text, registration->size_bytes, &root, &err) ||
	    add_region(registration->server, registration->name, root, &err))
		http_refuse(exchange->connection, 400, "%s", err.message);
	else
		http_respond(exchange->connection, 200, "");
	free(root);
}

static void free_registration(struct http_exchange *exchange)
{
	free(registration_of(exchange));
}

void serve_register(const struct visit *visit)
{
	static const struct http_events events = {
		.body = take_registration,
		.body_ended = finish_registration,
		.ended = free_registration,
	};
	struct registration *registration = NULL;

	if (!visit->server->options->allow_client_shm)
		http_refuse(visit->connection, 403, NOT_ALLOWED);
	else if (strlen(visit->region) > MOST_NAME_BYTES)
		http_refuse(visit->connection, 400, "a region's name is at most %d bytes",
			    MOST_NAME_BYTES);
	else if (!(registration = calloc(1, sizeof(*registration))))
		http_refuse(visit->connection, 503, "out of memory");
	if (!registration)
		return;
	registration->exchange.events = &events;
	registration->server = visit->server;
	snprintf(registration->name, sizeof(registration->name), "%s", visit->region);
	http_attach(visit->connection, &registration->exchange);
}
