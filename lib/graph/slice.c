#include "graph/slice.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/spec.h"

/* Returns what follows the bound and the spaces around it. */
static const char *scan_bound(const char *text, int64_t absent, int64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoll(text, &end, 10);
	if (errno)
		return text;
	if (end == text)
		*out = absent;
	return end + strspn(end, " ");
}

int rota_slice_extend(struct rota_slice *slice, const char *text, struct rota_error *err)
{
	for (const char *at = text;; at++) {
		if (slice->rank == ROTA_MAX_RANK)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "more dimensions than the limit of %d", ROTA_MAX_RANK);
		at = scan_bound(at, 0, &slice->starts[slice->rank]);
		if (*at != ':')
			break;
		at = scan_bound(at + 1, ROTA_SLICE_END, &slice->stops[slice->rank++]);
		if (!*at)
			return ROTA_OK;
		if (*at != ',')
			break;
	}
	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "expected start:stop, such as \"0:8\", \"-8:\" or \":\"; found '%.100s'",
			 text);
}

static int64_t shard_start(int64_t size, uint32_t shard, uint32_t count)
{
	return size / count * shard + ROTA_LESSER(size % count, shard);
}

static int take_shard(const struct rota_slice *slice, struct rota_spec *part, int64_t *starts,
		      struct rota_error *err)
{
	int64_t axis = slice->shard_axis + (int64_t)(slice->shard_axis < 0 ? part->rank : 0);
	int64_t first;

	if (axis < 0 || axis >= part->rank)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "shard: %s has no axis %d",
				 rota_spec_text(part).text, slice->shard_axis);
	first = shard_start(part->dims[axis], slice->shard, slice->shard_count);
	starts[axis] += first;
	part->dims[axis] =
		shard_start(part->dims[axis], slice->shard + 1, slice->shard_count) - first;
	return ROTA_OK;
}

int rota_slice_apply(const struct rota_slice *slice, const struct rota_spec *whole,
		     struct rota_spec *part, int64_t *starts, struct rota_error *err)
{
	if (slice->rank > whole->rank)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the slice has %u dimension%s, but the tensor is %s", slice->rank,
				 slice->rank == 1 ? "" : "s", rota_spec_text(whole).text);
	*part = *whole;
	memset(starts, 0, ROTA_MAX_RANK * sizeof(*starts));
	for (uint32_t i = 0; i < slice->rank; i++) {
		int64_t size = whole->dims[i];
		int64_t start = slice->starts[i];
		int64_t stop = slice->stops[i] == ROTA_SLICE_END ? size : slice->stops[i];
		int64_t first = start < 0 ? start + size : start;
		int64_t end = stop < 0 ? stop + size : stop;

		/* NumPy would clamp these, and so hide a wrongly cut shard. */
		if (first < 0 || first > end || end > size)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "the slice %" PRId64 ":%" PRId64
					 " does not fit dimension %u of %s",
					 start, stop, i, rota_spec_text(whole).text);
		starts[i] = first;
		part->dims[i] = end - first;
	}
	return slice->shard_count ? take_shard(slice, part, starts, err) : ROTA_OK;
}
