#include "transport/trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "transport/endpoint.h"

void rota_tracing_stop(struct rota_tracing *tracing)
{
	rota_segment_unmap(tracing->lane, tracing->lane_bytes);
	rota_segment_unmap(tracing->head, ROTA_SHM_PAGE_BYTES);
	*tracing = (struct rota_tracing){ .name = tracing->name };
}

/* One call maps what would take a fault for every 128 events, and is over in microseconds. */
void rota_tracing_extend(struct rota_tracing *tracing)
{
	char *end = (char *)tracing->end;

	if (end == (char *)tracing->lane + tracing->lane_bytes) {
		atomic_store(&tracing->head->has_full_lane, true);
		rota_tracing_stop(tracing);
		return;
	}
	madvise(end, ROTA_SHM_PAGE_BYTES, MADV_POPULATE_READ);
	tracing->end = (void *)(end + ROTA_SHM_PAGE_BYTES);
}

static void take_lane(struct rota_tracing *tracing, int fd, uint32_t seat)
{
	const uint64_t lane_bytes = tracing->head->lane_bytes;
	const uint32_t number = atomic_fetch_add(&tracing->head->lanes_taken, 1);
	const uint64_t offset = rota_trace_lane_offset(tracing->head, number);
	void *lane;

	if (number >= tracing->head->lane_count || lane_bytes % ROTA_SHM_PAGE_BYTES ||
	    (number >= tracing->head->reserved_count &&
	     rota_segment_reserve(fd, offset, lane_bytes)) ||
	    rota_segment_map(fd, offset, lane_bytes, true, &lane))
		return;
	tracing->lane = lane;
	tracing->lane_bytes = lane_bytes;
	tracing->end = lane;
	tracing->lane->seat = seat;
	tracing->lane->pid = getpid();
	tracing->uses_counter = tracing->head->uses_counter;
	tracing->next = tracing->lane->events;
	rota_tracing_extend(tracing);
}

void rota_endpoint_follow_tracer(struct rota_endpoint *endpoint)
{
	const uint64_t name = atomic_load(&endpoint->board->tracer);
	struct rota_tracing *tracing = &endpoint->tracing;
	struct rota_trace_head seen;
	char path[48];
	void *head;

	if (name == tracing->name)
		return;
	rota_tracing_stop(tracing);
	tracing->name = name;
	if (!name)
		return;
	snprintf(path, sizeof(path), "/proc/%d/fd/%u", rota_tracer_pid(name),
		 (unsigned)(name >> 16 & 0xffffff));

	/* The tracer may have gone, and left its pid to any process. */
	const int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return;
	if (pread(fd, &seen, sizeof(seen), 0) == sizeof(seen) &&
	    seen.header.magic == ROTA_TRACE_MAGIC && seen.name == name &&
	    rota_segment_map(fd, 0, ROTA_SHM_PAGE_BYTES, true, &head) == 0) {
		tracing->head = head;
		take_lane(tracing, fd, endpoint->self.seat);
	}
	close(fd);
}
