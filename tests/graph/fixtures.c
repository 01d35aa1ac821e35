#include "tests/graph/fixtures.h"

#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "topology/device_id.h"

static const struct rota_plan *map_plan(int fd)
{
	void *plan = NULL;

	ck_assert(!rota_segment_map_whole(fd, ROTA_PLAN_MAGIC, ROTA_PLAN_VERSION, false, &plan));
	close(fd);
	return plan;
}

int compile_text(const char *text, size_t size_bytes, const struct rota_compile_options *options,
		 const struct rota_plan **out, struct rota_error *err)
{
	struct rota_graph *graph;
	int fd;
	int rc = rota_graph_parse("g.yaml", text, size_bytes, 0, &graph, err);

	if (rc)
		return rc;
	rc = rota_plan_compile(graph, options, &fd, err);
	rota_graph_free(graph);
	if (!rc && out)
		*out = map_plan(fd);
	else if (!rc)
		close(fd);
	return rc;
}

const struct rota_plan *plan_of(const char *text)
{
	const struct rota_plan *plan = NULL;
	struct rota_error err;

	assert_ok(compile_text(text, strlen(text), NULL, &plan, &err));
	return plan;
}

const struct rota_plan *plan_of_graph(const struct rota_graph *graph)
{
	struct rota_error err;
	int fd;

	assert_ok(rota_plan_compile(graph, NULL, &fd, &err));
	return map_plan(fd);
}

void assert_refused(const char *text, const char *message)
{
	struct rota_error err;

	assert_fails(compile_text(text, strlen(text), NULL, NULL, &err), ROTA_INVALID_ARGUMENT,
		     message);
	ck_assert_str_eq(err.message, message);
	ck_assert_int_eq(compile_text(text, strlen(text), NULL, NULL, NULL), ROTA_INVALID_ARGUMENT);
}

void assert_same_plan(const struct rota_plan *a, const struct rota_plan *b)
{
	ck_assert_uint_eq(a->header.size_bytes, b->header.size_bytes);
	ck_assert(!memcmp((const char *)a, (const char *)b, a->header.size_bytes));
}

struct found_node node_at(const struct rota_plan *plan, uint32_t partition, uint32_t number)
{
	const struct rota_plan_partition *part = rota_plan_partition(plan, partition);
	const struct rota_plan_node *nodes = rota_plan_items(plan, part->nodes);
	const struct rota_plan_detail *details = rota_plan_items(plan, part->details);
	const struct rota_plan_edge *edges = rota_plan_items(plan, part->edges);
	const uint32_t *pending = rota_plan_items(plan, part->pending);

	return (struct found_node){
		.partition = part,
		.node = &nodes[number],
		.detail = &details[number],
		.edges = &edges[nodes[number].first_edge],
		.number = number,
		.pending = pending[number],
	};
}

static bool described_by(const struct rota_plan *plan, struct found_node found, const char *part)
{
	struct rota_device_id device = rota_partition_device(found.partition);
	char text[320];

	snprintf(text, sizeof(text), "%s %s %s", rota_device_text(device).text,
		 rota_ops[found.node->op].name, rota_plan_text(plan, found.detail->name));
	return strstr(text, part);
}

static unsigned search(const struct rota_plan *plan, const char *part, struct found_node *last)
{
	unsigned count = 0;

	for (uint32_t partition = 0; partition < plan->partitions.count; partition++) {
		for (uint32_t i = 0; i < rota_plan_partition(plan, partition)->nodes.count; i++) {
			if (described_by(plan, node_at(plan, partition, i), part)) {
				*last = node_at(plan, partition, i);
				count++;
			}
		}
	}
	return count;
}

unsigned count_nodes(const struct rota_plan *plan, const char *part)
{
	struct found_node last;

	return search(plan, part, &last);
}

struct found_node find_node(const struct rota_plan *plan, const char *part)
{
	struct found_node found = { 0 };
	unsigned count = search(plan, part, &found);

	ck_assert_msg(count == 1, "%u nodes match '%s'", count, part);
	return found;
}

struct rota_tensor find_constant(const struct rota_plan *plan, const char *part)
{
	const struct rota_plan_constant *constants = rota_plan_items(plan, plan->constants);
	const struct rota_plan_node *node = find_node(plan, part).node;
	const struct rota_plan_constant *constant;

	ck_assert_int_eq(node->op, ROTA_OP_CONST);
	constant = &constants[node->constant.index];
	ck_assert_uint_eq(constant->offset % 64, 0);
	ck_assert_uint_le(constant->offset + constant->size_bytes, plan->header.size_bytes);
	return (struct rota_tensor){ (char *)plan + constant->offset, constant->size_bytes,
				     *rota_plan_spec(plan, node->spec) };
}

void assert_tensor_is(struct rota_tensor tensor, const char *spec, const void *data,
		      size_t size_bytes)
{
	struct rota_spec_text found = rota_spec_text(&tensor.spec);

	ck_assert_str_eq(found.text, spec);
	ck_assert_uint_eq(tensor.size_bytes, size_bytes);
	ck_assert_mem_eq(tensor.data, data, size_bytes);
}

static void append(struct bytes *bytes, const void *data, size_t size_bytes)
{
	ck_assert_uint_le(bytes->size + size_bytes, sizeof(bytes->data));
	memcpy(bytes->data + bytes->size, data, size_bytes);
	bytes->size += size_bytes;
}

static void append_header(struct bytes *bytes, size_t length_bytes, const char *header)
{
	uint64_t length = htole64(strlen(header));

	append(bytes, &length, length_bytes);
	append(bytes, header, strlen(header));
}

struct bytes npy_bytes(unsigned version, const char *header, const void *data, size_t size_bytes)
{
	struct bytes bytes = { 8, "\x93NUMPY" };

	bytes.data[6] = (char)version;
	append_header(&bytes, version == 1 ? 2 : 4, header);
	append(&bytes, data, size_bytes);
	return bytes;
}

struct bytes safetensors_bytes(const char *header, const void *data, size_t size_bytes)
{
	struct bytes bytes = { 0 };

	append_header(&bytes, 8, header);
	append(&bytes, data, size_bytes);
	return bytes;
}

struct scratch_file scratch_file(struct bytes bytes)
{
	struct scratch_file file = { .fd = memfd_create("scratch", MFD_CLOEXEC) };

	ck_assert(write(file.fd, bytes.data, bytes.size) == (ssize_t)bytes.size);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}
