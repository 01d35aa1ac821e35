/*
 * Carrying one link's messages over the net.
 *
 * An envoy takes in whatever comes, so a member that reads nothing would have its memory filled.
 * The sender therefore puts a question after each batch, and stops while a few are unanswered. The
 * receiver answers once its member has nearly caught up. Meanwhile the messages pile up in the
 * sender's ring, where the limits of any link apply.
 */
#include "transport/span.h"

#include <stdlib.h>

enum {
	BATCH_MESSAGES = 1024,
	BATCH_BYTES = 64 << 20,
	MOST_UNANSWERED = 4,
};

enum purpose {
	CARRY,		 /* a message of the link's */
	CARRY_LOAN,	 /* likewise, whose tensor was lent, however small */
	QUESTION,	 /* the tag counts them, as in the next two */
	URGENT_QUESTION, /* to be answered at once */
	ANSWER,
	PURPOSE_COUNT,
};

struct header {
	uint16_t purpose;
	uint16_t dtype;
	uint32_t rank;
	struct rota_envelope envelope;
	int64_t dims[ROTA_MAX_RANK]; /* only as many as there are */
};

_Static_assert(sizeof(struct header) <= ROTA_NET_MOST_HEADER_BYTES, "a header fits");

static size_t header_bytes(uint32_t rank)
{
	return offsetof(struct header, dims) + rank * sizeof(int64_t);
}

static void send_bare(struct rota_span *span, enum purpose purpose,
		      const struct rota_envelope *envelope)
{
	const struct header header = { purpose, .envelope = *envelope };

	if (span->channel)
		rota_channel_send(span->channel,
				  &(struct rota_net_message){ &header, header_bytes(0), NULL, 0 },
				  NULL);
}

static void ask(struct rota_span *span, enum purpose purpose)
{
	span->unasked_messages = span->unasked_bytes = 0;
	send_bare(span, purpose, &(struct rota_envelope){ .tag = ++span->questions_asked });
}

void rota_span_ask_for_receipt(struct rota_span *span)
{
	if (span->unasked_messages || span->questions_asked != span->answers_heard)
		ask(span, URGENT_QUESTION);
}

static void answer(struct rota_span *span)
{
	span->answers_given = span->questions_heard;
	send_bare(span, ANSWER, &(struct rota_envelope){ .tag = span->answers_given });
}

/* Hosts share no clock, so a deadline travels as the time that is left. */
static void shift_deadline(struct rota_value *value, int sign)
{
	struct rota_urgency urgency;

	if (value->envelope.kind != ROTA_MESSAGE_START ||
	    value->tensor.size_bytes != sizeof(urgency))
		return;
	memcpy(&urgency, value->tensor.data, sizeof(urgency));
	if (urgency.deadline_ns != ROTA_NEVER &&
	    __builtin_add_overflow(urgency.deadline_ns, sign * rota_now_ns(), &urgency.deadline_ns))
		urgency.deadline_ns = ROTA_NEVER;
	memcpy(value->tensor.data, &urgency, sizeof(urgency));
}

static void carry(struct rota_span *span, struct rota_value *value)
{
	const struct rota_tensor *tensor = &value->tensor;
	struct header header = { value->storage == ROTA_STORAGE_INLINE ? CARRY : CARRY_LOAN,
				 (uint16_t)tensor->spec.dtype,
				 tensor->spec.rank,
				 value->envelope,
				 { 0 } };

	rota_copy_small(header.dims, tensor->spec.dims, header.rank * sizeof(int64_t));
	shift_deadline(value, -1);
	span->unasked_messages++;
	span->unasked_bytes += tensor->size_bytes;
	rota_channel_send(span->channel,
			  &(struct rota_net_message){ &header, header_bytes(header.rank),
						      tensor->data, tensor->size_bytes },
			  value);
	if (span->unasked_messages >= BATCH_MESSAGES || span->unasked_bytes >= BATCH_BYTES)
		ask(span, QUESTION);
}

static void shut(struct rota_span *span)
{
	rota_channel_close(span->channel);
	span->channel = NULL;
}

/* Most likely the peer has died, which is for the supervisors to find out. */
static void give_up(void *context, const struct rota_error *cause)
{
	struct rota_span *span = context;
	struct rota_packet packet = { ROTA_LAYOUT_VERSION, ROTA_PACKET_UNREACHABLE,
				      span->peer.number, span->peer.incarnation, .error = *cause };

	shut(span);
	rota_control_send(span->envoy->endpoint->socket.fd, &packet, NULL);
}

void rota_span_drain(struct rota_span *span)
{
	while (span->channel && (span->envoy->is_finishing ||
				 span->questions_asked - span->answers_heard < MOST_UNANSWERED)) {
		const struct rota_message *message = rota_link_peek(span->end);
		struct rota_error err;

		if (!message)
			return;

		struct rota_value *value = rota_link_take(span->end, message, &err);

		if (value)
			carry(span, value);
		else
			give_up(span, &err);
	}
}

static bool read_header(const struct rota_net_message *message, struct header *out)
{
	if (message->header_bytes < header_bytes(0) || message->header_bytes > sizeof(*out))
		return false;
	memcpy(out, message->header, message->header_bytes);
	return out->purpose < PURPOSE_COUNT && out->dtype <= UINT8_MAX &&
	       out->rank <= ROTA_MAX_RANK && message->header_bytes == header_bytes(out->rank) &&
	       (out->purpose == CARRY_LOAN || message->size_bytes <= ROTA_INLINE_BYTES);
}

/* Whether the size suits the spec is checked by the link's reader, as for any peer. */
static void *make_room(void *context, struct rota_net_message *message, struct rota_error *err)
{
	struct rota_store *store = &((struct rota_envoy *)context)->store;
	struct header header = { 0 };

	if (!read_header(message, &header)) {
		rota_error_set(err, ROTA_INTERNAL, "a message's header makes no sense");
		return NULL;
	}

	struct rota_spec spec = { (enum rota_dtype)header.dtype, header.rank, { 0 } };

	memcpy(spec.dims, header.dims, sizeof(spec.dims));

	struct rota_value *value =
		header.purpose == CARRY_LOAN
			? rota_value_in_block(store, &store->arena.heap, &spec, message->size_bytes,
					      err)
			: rota_value_make(store, NULL, &spec, message->size_bytes, err);

	if (!value)
		return NULL;
	value->envelope = header.envelope;
	value->sender = header.purpose;
	message->data = value->tensor.data;
	return value;
}

static void deliver(void *context, void *item)
{
	struct rota_span *span = context;
	struct rota_value *value = item;
	const enum purpose purpose = value->sender;
	struct rota_error err;

	if (purpose == ANSWER) {
		span->answers_heard = value->envelope.tag;
		rota_span_drain(span);
	} else if (purpose == QUESTION || purpose == URGENT_QUESTION) {
		span->questions_heard = value->envelope.tag;
		span->envoy->has_chores = true;
		if (purpose == URGENT_QUESTION)
			answer(span);
	} else {
		shift_deadline(value, 1);
		if (rota_link_send(span->end, &value->envelope, value, &err))
			give_up(span, &err);
	}
	rota_value_drop(value);
}

static void release(void *value)
{
	rota_value_drop(value);
}

const struct rota_net_events rota_span_events = { make_room, deliver, release, give_up };

/* A reader reports only now and then, so the backlog may never get to 0. */
static bool member_is_behind(struct rota_span *span)
{
	const uint32_t backlog = rota_ring_backlog(&span->end->out);

	rota_link_collect(span->end);
	return backlog > BATCH_MESSAGES ||
	       (backlog > 2 * ROTA_RING_REPORT_SLOTS && span->end->loans.size_bytes > BATCH_BYTES);
}

void rota_span_free(struct rota_span *span)
{
	rota_link_reclaim(span->end);
	rota_segment_unmap(span->end->page, rota_link_page_bytes);
	rota_link_close(span->end);
	rota_list_remove(&span->place);
	free(span);
}

bool rota_span_do_chores(struct rota_span *span)
{
	/* The net may still be reading what the member had lent. */
	if (span->is_closed && span->end->borrowed)
		return true;
	if (span->is_closed) {
		rota_span_free(span);
		return false;
	}
	if (span->channel && span->answers_given != span->questions_heard &&
	    !member_is_behind(span))
		answer(span);
	return span->channel && span->answers_given != span->questions_heard;
}

static int connect_span(struct rota_span *span, int address_fd, struct rota_error *err)
{
	struct rota_net_address address;
	int rc = rota_control_unpack(address_fd, &address, sizeof(address), err);

	return rc ? rc
		  : rota_channel_open(span->envoy->net, span->peer, &address, span, &span->channel,
				      err);
}

int rota_span_open(struct rota_envoy *envoy, uint32_t seat, uint32_t incarnation, int address_fd,
		   struct rota_link **out, struct rota_error *err)
{
	struct rota_endpoint *endpoint = envoy->endpoint;
	struct rota_span *span = calloc(1, sizeof(*span));
	struct rota_link *ends[2];

	if (!span)
		return rota_fail_memory(err);

	int rc = rota_link_open_pair(
		(struct rota_identity[]){ endpoint->self,
					  { seat, incarnation, envoy->memory_fd, -1 } },
		endpoint->board, (struct rota_store *[]){ &endpoint->store, &envoy->store }, ends,
		err);

	if (rc) {
		free(span);
		return rc;
	}
	*span = (struct rota_span){ envoy, .peer = { seat, incarnation }, .end = ends[1] };
	span->end->outbox = &envoy->outbox;
	ends[0]->span = span;
	rota_envoy_enter(envoy);
	rota_list_append(&envoy->spans, &span->place);
	rc = connect_span(span, address_fd, err);
	/*
	 * So that no request waits for the connection to be made. But a client calls first: it may
	 * close at any time, and UCX 1.13 aborts a process that does so while it is being called.
	 */
	if (!rc && seat < endpoint->board->device_count)
		ask(span, URGENT_QUESTION);
	rota_envoy_leave(envoy);
	if (rc)
		rota_link_close(ends[0]);
	else
		*out = ends[0];
	return rc;
}

void rota_span_forward(struct rota_span *span)
{
	rota_envoy_hurry(span->envoy);
	rota_envoy_enter(span->envoy);
	rota_span_drain(span);
	rota_envoy_leave(span->envoy);
	/* Leaving was a look, and what it found should not wait behind another. */
	span->envoy->polls_to_skip = 1;
}

void rota_span_send_aside(struct rota_span *span, const struct rota_envelope *envelope)
{
	rota_envoy_enter(span->envoy);
	rota_span_drain(span);
	send_bare(span, CARRY, envelope);
	rota_envoy_leave(span->envoy);
}

void rota_span_shut(struct rota_span *span)
{
	rota_envoy_enter(span->envoy);
	shut(span);
	rota_envoy_leave(span->envoy);
}

void rota_span_close(struct rota_span *span)
{
	struct rota_envoy *envoy = span->envoy;

	rota_envoy_enter(envoy);
	shut(span);
	rota_outbox_flush(&envoy->outbox);
	span->is_closed = envoy->has_chores = true;
	rota_envoy_leave(envoy);
}
