#include "graph/safetensors.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/spec.h"

#define METADATA "__metadata__"
#define LFS_POINTER                                                                   \
	"version " /* how the file begins that Git LFS leaves in place of a large one \
		    */

struct rota_safetensors {
	const char *path;
	int fd;
	struct stat status;
	uint64_t data_offset;
	struct json_object *header;
};

static const char *const dtype_names[ROTA_DTYPE_END] = {
	[ROTA_BOOL] = "BOOL",	[ROTA_INT8] = "I8",	  [ROTA_INT16] = "I16",
	[ROTA_INT32] = "I32",	[ROTA_INT64] = "I64",	  [ROTA_UINT8] = "U8",
	[ROTA_UINT16] = "U16",	[ROTA_UINT32] = "U32",	  [ROTA_UINT64] = "U64",
	[ROTA_FLOAT16] = "F16", [ROTA_BFLOAT16] = "BF16", [ROTA_FLOAT32] = "F32",
	[ROTA_FLOAT64] = "F64",
};

/* Not through a mapping, where a file that shrinks would raise SIGBUS. */
static int read_exactly(int fd, char *out, uint64_t size_bytes, uint64_t offset,
			struct rota_error *err)
{
	for (uint64_t done = 0; done < size_bytes;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, out + done, size_bytes - done, (off_t)(offset + done)));

		if (got < 0)
			return rota_fail_errno(err, errno, "read");
		if (!got)
			return rota_fail(err, ROTA_INVALID_ARGUMENT, "the file is cut short");
		done += (uint64_t)got;
	}
	return ROTA_OK;
}

static int parse_header(struct rota_safetensors *file, const char *text, uint64_t size_bytes,
			struct rota_error *err)
{
	struct json_tokener *tokener = json_tokener_new();
	enum json_tokener_error problem;

	if (!tokener)
		return rota_fail_memory(err);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	file->header = json_tokener_parse_ex(tokener, text, (int)size_bytes);
	problem = json_tokener_get_error(tokener);
	json_tokener_free(tokener);
	if (json_object_is_type(file->header, json_type_object))
		return ROTA_OK;
	if (problem == json_tokener_continue)
		problem = json_tokener_error_parse_eof;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the header is not a JSON object%s%s",
			 problem ? ": " : "", problem ? json_tokener_error_desc(problem) : "");
}

static int read_header(struct rota_safetensors *file, struct rota_error *err)
{
	uint64_t size_bytes = 0;
	char *text;
	int rc;

	if (!S_ISREG(file->status.st_mode))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "not a regular file");
	rc = read_exactly(file->fd, (char *)&size_bytes, sizeof(size_bytes), 0, err);
	if (rc)
		return rc;
	if (!memcmp(&size_bytes, LFS_POINTER, sizeof(size_bytes)))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "a Git LFS pointer, not the weights; run 'git lfs pull'");
	size_bytes = le64toh(size_bytes);
	file->data_offset = sizeof(size_bytes) + size_bytes;
	if (size_bytes > ROTA_SAFETENSORS_MAX_HEADER_BYTES ||
	    file->data_offset > (uint64_t)file->status.st_size)
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"not a whole safetensors file: it has %jd bytes, and claims a header "
			"of %" PRIu64,
			(intmax_t)file->status.st_size, size_bytes);
	text = calloc(1, size_bytes + 1);
	if (!text)
		return rota_fail_memory(err);
	rc = read_exactly(file->fd, text, size_bytes, sizeof(size_bytes), err);
	if (!rc)
		rc = parse_header(file, text, size_bytes, err);
	free(text);
	return rc;
}

int rota_safetensors_open(const char *path, struct rota_safetensors **out, struct rota_error *err)
{
	struct rota_safetensors *file = calloc(1, sizeof(*file));
	int rc;

	if (!file)
		return rota_fail_memory(err);
	file->path = path;
	/* Without O_NONBLOCK, a FIFO would hang here before it could be refused. */
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &file->status))
		rc = rota_fail_errno(err, errno, "cannot open");
	else
		rc = read_header(file, err);
	if (rc) {
		rota_error_prefix(err, "%.400s: ", path);
		rota_safetensors_close(file);
		return rc;
	}
	*out = file;
	return ROTA_OK;
}

void rota_safetensors_close(struct rota_safetensors *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	json_object_put(file->header);
	free(file);
}

static int fail_missing(const struct rota_safetensors *file, const char *tensor,
			struct rota_error *err)
{
	struct json_object_iterator end = json_object_iter_end(file->header);
	struct rota_nearest search = { .word = tensor };

	for (struct json_object_iterator at = json_object_iter_begin(file->header);
	     !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
		if (strcmp(json_object_iter_peek_name(&at), METADATA) != 0)
			rota_nearest_consider(&search, json_object_iter_peek_name(&at));
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%.400s has no tensor '%.200s'%s", file->path,
			 tensor, rota_nearest_hint(&search).text);
}

/* Reads a list of at most @most sizes, and returns how many it has; or -1. */
static int read_sizes(const struct json_object *entry, const char *key, int64_t *out, size_t most)
{
	struct json_object *list = json_object_object_get(entry, key);
	size_t count;

	if (!json_object_is_type(list, json_type_array))
		return -1;
	count = json_object_array_length(list);
	if (count > most)
		return -1;
	for (size_t i = 0; i < count; i++) {
		struct json_object *size = json_object_array_get_idx(list, i);

		out[i] = json_object_get_int64(size);
		if (!json_object_is_type(size, json_type_int) || out[i] < 0)
			return -1;
	}
	return (int)count;
}

static int read_spec(const struct json_object *entry, struct rota_spec *spec,
		     struct rota_error *err)
{
	struct json_object *dtype = json_object_object_get(entry, "dtype");
	int rank = read_sizes(entry, "shape", spec->dims, ROTA_MAX_RANK);

	if (!json_object_is_type(dtype, json_type_string))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "it has no dtype");
	spec->dtype = (enum rota_dtype)rota_name_index(json_object_get_string(dtype), dtype_names,
						       ROTA_DTYPE_END);
	if (!rota_dtype_valid(spec->dtype))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "its dtype, %.32s, is not supported",
				 json_object_get_string(dtype));
	if (rank < 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "its shape is not a list of at most %d sizes", ROTA_MAX_RANK);
	spec->rank = (uint32_t)rank;
	return ROTA_OK;
}

static int read_entry(const struct rota_safetensors *file, const struct json_object *entry,
		      struct rota_spec *spec, uint64_t *offset, struct rota_error *err)
{
	uint64_t data_bytes = (uint64_t)file->status.st_size - file->data_offset;
	int64_t range[2] = { 0 };
	size_t size_bytes = 0;
	int rc = read_spec(entry, spec, err);

	if (!rc)
		rc = rota_spec_check(spec, &size_bytes, err);
	if (rc)
		return rc;
	if (read_sizes(entry, "data_offsets", range, 2) != 2 ||
	    range[1] - range[0] != (int64_t)size_bytes)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "its data_offsets do not span the %zu bytes of %s", size_bytes,
				 rota_spec_text(spec).text);
	if ((uint64_t)range[1] > data_bytes)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the file is cut short: it has %" PRIu64
				 " bytes of data, and the tensor ends at %" PRId64,
				 data_bytes, range[1]);
	*offset = file->data_offset + (uint64_t)range[0];
	return ROTA_OK;
}

int rota_safetensors_find(const struct rota_safetensors *file, const char *tensor,
			  const struct rota_slice *bounds, struct rota_safetensors_slice *out,
			  struct rota_error *err)
{
	struct rota_spec whole = { 0 };
	int64_t starts[ROTA_MAX_RANK];
	struct json_object *entry;
	uint64_t stride;
	int rc;

	if (!json_object_object_get_ex(file->header, tensor, &entry) || !strcmp(tensor, METADATA))
		return fail_missing(file, tensor, err);
	*out = (struct rota_safetensors_slice){ .file_device = file->status.st_dev,
						.file_inode = file->status.st_ino };
	rc = read_entry(file, entry, &whole, &out->offset, err);
	if (!rc)
		rc = rota_slice_apply(bounds, &whole, &out->spec, starts, err);
	if (rc) {
		rota_error_prefix(err, "%.400s: tensor '%.200s': ", file->path, tensor);
		return rc;
	}
	stride = rota_dtype_sizes[whole.dtype];
	out->size_bytes = rota_spec_count(&out->spec) * stride;
	for (uint32_t i = whole.rank; i--; stride *= (uint64_t)whole.dims[i]) {
		out->strides_bytes[i] = stride;
		out->offset += (uint64_t)starts[i] * stride;
	}
	return ROTA_OK;
}

int rota_safetensors_read(const struct rota_safetensors *file,
			  const struct rota_safetensors_slice *slice, void *out,
			  struct rota_error *err)
{
	const int64_t *dims = slice->spec.dims;
	uint64_t run_bytes = rota_dtype_sizes[slice->spec.dtype];
	uint32_t outer_rank = slice->spec.rank;

	/* A run is as many trailing dimensions as lie together in the file. */
	while (outer_rank && slice->strides_bytes[outer_rank - 1] == run_bytes)
		run_bytes *= (uint64_t)dims[--outer_rank];
	for (uint64_t run = 0; run * run_bytes < slice->size_bytes; run++) {
		uint64_t offset = slice->offset;
		uint64_t rest = run;
		int rc;

		for (uint32_t i = outer_rank; i--; rest /= (uint64_t)dims[i])
			offset += rest % (uint64_t)dims[i] * slice->strides_bytes[i];
		rc = read_exactly(file->fd, (char *)out + run * run_bytes, run_bytes, offset, err);
		if (rc) {
			rota_error_prefix(err, "%.400s: ", file->path);
			return rc;
		}
	}
	return ROTA_OK;
}
