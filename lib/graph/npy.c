#include "graph/npy.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "graph/printable.h"

#define MAGIC "\x93NUMPY"
#define ZIP_MAGIC "PK\3\4"

enum {
	MAX_HEADER_BYTES = 10000, /* NumPy's own limit */
};

struct header {
	struct rota_spec spec;
	bool big_endian;
	bool fortran_order;
};

static int read_exactly(FILE *file, void *out, size_t size_bytes, struct rota_error *err)
{
	if (fread(out, 1, size_bytes, file) == size_bytes)
		return ROTA_OK;
	if (ferror(file))
		return rota_fail_errno(err, errno, "read");
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the file is cut short");
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

/* The header is a Python dict with three keys. Returns the text from @key's value on, or "". */
static const char *find_value(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	if (!at)
		return "";
	at += strlen(key);
	if (*at != '\'' && *at != '"')
		return "";
	at = skip_spaces(at + 1);
	return *at == ':' ? skip_spaces(at + 1) : "";
}

static int parse_descr(const char *text, struct header *header, struct rota_error *err)
{
	static const char *const codes[ROTA_DTYPE_END] = {
		[ROTA_BOOL] = "b1",    [ROTA_INT8] = "i1",    [ROTA_INT16] = "i2",
		[ROTA_INT32] = "i4",   [ROTA_INT64] = "i8",   [ROTA_UINT8] = "u1",
		[ROTA_UINT16] = "u2",  [ROTA_UINT32] = "u4",  [ROTA_UINT64] = "u8",
		[ROTA_FLOAT16] = "f2", [ROTA_FLOAT32] = "f4", [ROTA_FLOAT64] = "f8",
	};
	char descr[32];

	if (sscanf(text, "%*1['\"]%31[^'\"]", descr) != 1)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the header names no simple type; records are not supported");
	if (descr[1] == 'O')
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "it holds pickled Python objects; save an array of numbers");
	header->big_endian = descr[0] == '>';
	header->spec.dtype = (enum rota_dtype)rota_name_index(descr + 1, codes, ROTA_DTYPE_END);
	if (!strchr("<>|=", descr[0]) || !rota_dtype_valid(header->spec.dtype))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the type '%s' is not supported; use bool, an integer or a float",
				 descr);
	return ROTA_OK;
}

/* A tuple: "()", "(3,)" or "(2, 3)". */
static bool parse_shape(const char *text, struct rota_spec *spec)
{
	if (*text != '(')
		return false;
	for (text = skip_spaces(text + 1); *text != ')';) {
		char *end;

		if (spec->rank == ROTA_MAX_RANK || *text < '0' || *text > '9')
			return false;
		errno = 0;
		spec->dims[spec->rank++] = strtoll(text, &end, 10);
		text = skip_spaces(end + (*end == 'L')); /* as Python 2 wrote it */
		if (errno || (*text != ',' && *text != ')'))
			return false;
		text = skip_spaces(text + (*text == ','));
	}
	return true;
}

static int parse_header(const char *text, struct header *header, struct rota_error *err)
{
	const char *order = find_value(text, "fortran_order");
	int rc = parse_descr(find_value(text, "descr"), header, err);

	if (rc)
		return rc;
	header->fortran_order = !strncmp(order, "True", 4);
	if (!header->fortran_order && strncmp(order, "False", 5) != 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the header has no fortran_order");
	if (!parse_shape(find_value(text, "shape"), &header->spec))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the header's shape is not a tuple of at most %d sizes",
				 ROTA_MAX_RANK);
	return ROTA_OK;
}

static int read_header(FILE *file, struct header *header, struct rota_error *err)
{
	char text[MAX_HEADER_BYTES + 1];
	unsigned char start[8]; /* the magic, then the major and minor version */
	uint32_t length = 0;
	int rc = read_exactly(file, start, sizeof(start), err);

	if (rc)
		return rc;
	if (!memcmp(start, ZIP_MAGIC, strlen(ZIP_MAGIC)))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "a zip archive, such as .npz; save one array with numpy.save()");
	if (memcmp(start, MAGIC, strlen(MAGIC)) != 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "not a .npy file");
	if (start[6] < 1 || start[6] > 3)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 ".npy version %u is not supported; 1 to 3 are", start[6]);
	rc = read_exactly(file, &length, start[6] == 1 ? 2 : 4, err);
	if (rc)
		return rc;
	length = le32toh(length);
	if (length > MAX_HEADER_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the header has %u bytes; the limit is %d", length,
				 MAX_HEADER_BYTES);
	rc = read_exactly(file, text, length, err);
	text[length] = '\0';
	return rc ? rc : parse_header(text, header, err);
}

static void swap_bytes(const struct rota_tensor *tensor)
{
	size_t width = rota_dtype_sizes[tensor->spec.dtype];

	for (size_t at = 0; at < tensor->size_bytes; at += width) {
		char *element = (char *)tensor->data + at;

		for (size_t i = 0; i < width / 2; i++) {
			char low = element[i];

			element[i] = element[width - 1 - i];
			element[width - 1 - i] = low;
		}
	}
}

static int make_row_major(struct rota_tensor *tensor, struct rota_error *err)
{
	const struct rota_spec *spec = &tensor->spec;
	size_t width = rota_dtype_sizes[spec->dtype];
	char *out = malloc(tensor->size_bytes + 1);

	if (!out)
		return rota_fail_memory(err);
	for (size_t to = 0; to * width < tensor->size_bytes; to++) {
		size_t rest = to;
		size_t from = 0;

		for (uint32_t i = spec->rank; i--; rest /= (size_t)spec->dims[i])
			from = from * (size_t)spec->dims[i] + rest % (size_t)spec->dims[i];
		memcpy(out + to * width, (const char *)tensor->data + from * width, width);
	}
	free(tensor->data);
	tensor->data = out;
	return ROTA_OK;
}

static int read_array(FILE *file, struct rota_tensor *tensor, struct rota_error *err)
{
	struct header header = { 0 };
	struct stat status;
	int rc = read_header(file, &header, err);

	if (!rc)
		rc = rota_spec_check(&header.spec, &tensor->size_bytes, err);
	if (rc)
		return rc;
	if (!fstat(fileno(file), &status) && S_ISREG(status.st_mode) &&
	    tensor->size_bytes > (size_t)status.st_size)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the file is cut short: %s takes %zu bytes",
				 rota_spec_text(&header.spec).text, tensor->size_bytes);
	tensor->spec = header.spec;
	tensor->data = malloc(tensor->size_bytes + 1);
	if (!tensor->data)
		return rota_fail_memory(err);
	rc = read_exactly(file, tensor->data, tensor->size_bytes, err);
	if (rc)
		return rc;
	if (header.big_endian)
		swap_bytes(tensor);
	rota_tensor_tidy_bools(tensor);
	return header.fortran_order ? make_row_major(tensor, err) : ROTA_OK;
}

int rota_npy_read(const char *path, struct rota_tensor *out, struct rota_error *err)
{
	struct rota_tensor tensor = { 0 };
	FILE *file = fopen(path, "rbe");
	int rc;

	if (!file)
		return rota_fail_errno(err, errno, "%s", path);
	rc = read_array(file, &tensor, err);
	fclose(file);
	if (rc) {
		free(tensor.data);
		rota_error_prefix(err, "%s: ", path);
		rota_error_make_printable(err);
		return rc;
	}
	*out = tensor;
	return ROTA_OK;
}
