/*
 * Recording what a member does, for a tracer outside the job.
 *
 * The tracer makes a segment of lanes, and names it on the board. A member that attends takes the
 * next lane and fills it once, with no lock. When it is full the member stops,
 * so a tracer that is killed costs the job a bounded amount. The events outlive a member that dies.
 */
#ifndef ROTA_TRANSPORT_TRACE_H
#define ROTA_TRANSPORT_TRACE_H

#include <stdatomic.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "shm/segment.h"
#include "transport/message.h"

#define ROTA_TRACE_MAGIC UINT64_C(0x6563617274746f72) /* "rottrace" */

struct rota_endpoint;

enum rota_trace_kind {
	/* A worker's. The amount is the iteration, or a batch's rows. */
	ROTA_TRACE_NODE = 1, /* begins, and runs until the next, or a pause */
	ROTA_TRACE_COMPLETE, /* a node has what it awaited */
	ROTA_TRACE_ROW,	     /* is in the batch that follows */
	ROTA_TRACE_BATCH,    /* runs until a pause */
	ROTA_TRACE_PAUSE,
	/* A client's. */
	ROTA_TRACE_SUBMIT,
	ROTA_TRACE_FINISH, /* the amount is its code */
	/* A rank's. The amount is bytes. For a call, the tag is its group, and the node its flags.
	 */
	ROTA_TRACE_CALL,
	ROTA_TRACE_RETURN,
	ROTA_TRACE_SEND, /* the seat is the peer's, and the sequence their ring's position */
	ROTA_TRACE_RECEIVE,
	/* Anyone's. */
	ROTA_TRACE_SLEEP,
	ROTA_TRACE_WAKE,
	ROTA_TRACE_END,
};

struct rota_trace_event {
	uint64_t ticks;
	uint64_t tag;
	uint32_t sequence; /* with the seat, which is the client's, it names a step */
	uint32_t node;
	uint32_t amount;
	uint16_t seat;
	uint8_t plan;
	uint8_t kind; /* written last; 0 where the lane ends */
};

struct rota_trace_lane {
	uint32_t seat;
	int32_t pid;
	uint64_t unused[7];
	struct rota_trace_event events[];
};

/* The first page of the segment. The lanes follow. */
struct rota_trace_head {
	struct rota_segment_header header;
	uint64_t name; /* as on the board */
	uint64_t lane_bytes;
	uint32_t lane_count;
	uint32_t reserved_count; /* of them, by the tracer */
	uint32_t uses_counter; /* ticks are the CPU's, which the kernel trusts; else nanoseconds */
	_Atomic uint32_t lanes_taken;
	_Atomic uint32_t has_full_lane;
};

/* A member's side. A zeroed one is off. */
struct rota_tracing {
	struct rota_trace_event *next; /* NULL while it is off */
	struct rota_trace_event *end;  /* of the pages that are mapped in */
	bool uses_counter;
	uint64_t name;
	struct rota_trace_head *head;
	struct rota_trace_lane *lane;
	size_t lane_bytes;
};

/* What the board says: where the segment is, and a number to tell it from the last. */
static inline uint64_t rota_trace_name(int pid, int fd, uint16_t number)
{
	return (uint64_t)pid << 40 | (uint64_t)fd << 16 | number;
}

static inline int rota_tracer_pid(uint64_t name)
{
	return (int)(name >> 40);
}

static inline uint64_t rota_trace_lane_offset(const struct rota_trace_head *head, uint32_t lane)
{
	return ROTA_SHM_PAGE_BYTES + lane * head->lane_bytes;
}

/* Starts or stops as the board says. If it cannot start, the trace goes without this member. */
void rota_endpoint_follow_tracer(struct rota_endpoint *endpoint);

void rota_tracing_stop(struct rota_tracing *tracing);
ROTA_COLD void rota_tracing_extend(struct rota_tracing *tracing);

static ROTA_ALWAYS_INLINE uint64_t rota_trace_ticks(bool uses_counter)
{
	uint64_t ticks = 0;

#if defined(__x86_64__)
	if (uses_counter)
		return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	if (uses_counter)
		__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
	return ticks ?: (uint64_t)rota_now_ns();
}

static ROTA_ALWAYS_INLINE void rota_trace_record(struct rota_tracing *tracing,
						 struct rota_trace_event event)
{
	struct rota_trace_event *place = tracing->next;
	const uint8_t kind = event.kind;

	event.ticks = rota_trace_ticks(tracing->uses_counter);
	event.kind = 0;
	*place = event;
	/* Pairs with the tracer's load, which may come while this goes on. */
	__atomic_store_n(&place->kind, kind, __ATOMIC_RELEASE);
	if (rota_unlikely(++tracing->next == tracing->end))
		rota_tracing_extend(tracing);
}

/* Takes the fields of an event, which are worked out only while tracing is on. */
#define rota_trace(tracing, ...)                                                        \
	(rota_unlikely((tracing)->next)                                                 \
		 ? rota_trace_record(tracing, (struct rota_trace_event){ __VA_ARGS__ }) \
		 : (void)0)

/* The fields that name a step. */
#define ROTA_TRACE_STEP(id, number) \
	.sequence = (uint32_t)(id).sequence, .seat = (id).seat, .plan = (uint8_t)(number)

static inline uint32_t rota_trace_amount(uint64_t amount)
{
	return (uint32_t)ROTA_LESSER(amount, UINT32_MAX);
}

#endif
