#include "tests/fuzz/peers.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/spec.h"
#include "transport/endpoint.h"

enum {
	FIRST_ERA = 100, /* greater than any member's incarnation */
	MOST_TENSOR_BYTES = 1 << 20,
	MOST_MOVES = 150,
};

struct puppet {
	struct rota_endpoint *endpoint;
	int supervisor; /* the other end of its socket */
	struct rota_step_id step;
	struct rota_value_queue heard;
	bool has_left;
};

static struct theatre {
	const struct puppet_job *job; /* NULL between inputs */
	const char *moves;
	size_t moves_left;
	struct rota_board *board;
	struct rota_fds shared; /* the board, then the plans */
	struct rota_endpoint *subject;
	int socket, supervisor; /* the ends of the subject's */
	struct puppet puppets[MOST_PUPPETS];
	unsigned puppet_count;
	unsigned steps_finished;
} the;

static void tell(int socket, enum rota_packet_kind kind, uint32_t seat, const struct rota_fds *fds)
{
	struct rota_packet packet = { .kind = kind, .seat = seat, .incarnation = seat + 1 };

	fuzz_require(rota_control_send(socket, &packet, fds) == 0);
}

static void introduce(int socket, const struct rota_identity *peer)
{
	tell(socket, ROTA_PACKET_PEER, peer->seat,
	     &(struct rota_fds){ 2, { peer->memory_fd, peer->bell_fd } });
}

static int welcome(uint32_t seat, int *supervisor)
{
	int ends[2];

	fuzz_require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
	atomic_store(&the.board->seats[seat].incarnation, seat + 1);
	*supervisor = ends[0];
	tell(*supervisor, ROTA_PACKET_WELCOME, seat, &the.shared);
	return ends[1];
}

static void lay_out(const struct puppet_job *job)
{
	struct rota_device_set all = { 0 };
	struct rota_error err;

	fuzz_require_ok(rota_board_create(job->plans ? 0 : job->device_count, &the.shared.items[0],
					  &the.board, &err));
	the.shared.count = 1;
	the.board->device_count = job->device_count;
	the.board->has_ranks = !job->plans;
	the.board->ring_slots = 4; /* so that rings spill */
	the.board->seats_used = job->device_count + !!job->plans;
	for (uint32_t seat = 0; seat < job->device_count; seat++) {
		the.board->devices[seat] = (struct rota_device_id){ ROTA_DEVICE_CPU, seat, 0 };
		rota_device_set_add(&all, seat);
	}
	for (unsigned i = 0; job->plans && i < job->plans->count; i++) {
		the.shared.items[the.shared.count++] = job->plans->items[i];
		the.board->graphs[the.board->graph_count].needs = all;
		the.board->graphs[the.board->graph_count++].era = FIRST_ERA;
	}
}

static void add_puppet(uint32_t seat)
{
	static const struct rota_endpoint_events no_events;
	struct puppet *puppet = &the.puppets[the.puppet_count++];
	const struct rota_endpoint_config config = {
		.socket = welcome(seat, &puppet->supervisor),
		.reactor = ROTA_REACTOR_EPOLL,
		.events = &no_events,
		.context = puppet,
	};
	struct rota_error err;

	tell(puppet->supervisor, ROTA_PACKET_COMPLETE, 0, NULL);
	fuzz_require_ok(rota_endpoint_open(&config, &puppet->endpoint, &err));
	introduce(the.supervisor, &puppet->endpoint->self);
	if (the.job->plans)
		puppet->step = (struct rota_step_id){ 1, FIRST_ERA, the.job->device_count, 0 };
}

int puppets_begin(const struct puppet_job *job, const char *data, size_t size_bytes)
{
	the = (struct theatre){ job, data,
				.moves_left =
					ROTA_LESSER(size_bytes / sizeof(struct move), MOST_MOVES) };
	lay_out(job);
	the.socket = welcome(job->subject, &the.supervisor);
	for (uint32_t seat = 0; seat < the.board->seats_used; seat++)
		if (seat != job->subject)
			add_puppet(seat);
	tell(the.supervisor, ROTA_PACKET_COMPLETE, 0, NULL);
	rota_seat_draw_attention(&the.board->seats[job->subject]);
	return the.socket;
}

unsigned puppets_end(void)
{
	for (struct puppet *puppet = the.puppets; the.puppet_count--; puppet++) {
		rota_value_queue_clear(&puppet->heard);
		rota_endpoint_close(puppet->endpoint);
		close(puppet->supervisor);
	}
	close(the.supervisor);
	close(the.shared.items[0]);
	rota_segment_unmap_whole(the.board);
	the.job = NULL;
	return the.steps_finished;
}

static int hear(void *context, struct rota_link *from, struct rota_value *value,
		struct rota_error *err)
{
	struct puppet *puppet = context;

	(void)from;
	(void)err;
	the.steps_finished += value->envelope.flags == ROTA_FLAG_LAST;
	if (the.job->plans)
		puppet->step = value->envelope.step;
	rota_value_enqueue(&puppet->heard, value);
	return ROTA_OK;
}

static void listen_to_subject(struct rota_endpoint *subject)
{
	for (struct puppet *puppet = the.puppets; puppet < the.puppets + the.puppet_count;
	     puppet++) {
		if (!the.subject) {
			introduce(puppet->supervisor, &subject->self);
			rota_endpoint_attend(puppet->endpoint);
		}
		while (rota_endpoint_poll(puppet->endpoint, 1, hear))
			continue;
		rota_endpoint_settle(puppet->endpoint);
	}
	the.subject = subject;
}

static struct rota_tensor tensor_of(const struct move *move)
{
	static char data[MOST_TENSOR_BYTES];
	struct rota_tensor tensor = { data, 0, { move->dtype, .rank = move->rank } };

	if (move->dtype == ROTA_BYTES && the.job->text)
		return (struct rota_tensor){ (char *)the.job->text, strlen(the.job->text),
					     tensor.spec };
	for (uint32_t i = 0; i < tensor.spec.rank; i++)
		tensor.spec.dims[i] = move->sizes[i];
	(void)rota_spec_measure(&tensor.spec, &tensor.size_bytes);
	tensor.size_bytes = ROTA_LESSER(tensor.size_bytes + move->extra_bytes, sizeof(data));
	memcpy(data, move->fill, sizeof(move->fill));
	return tensor;
}

/* So that kept inputs mean the same when the compiler numbers nodes differently. */
static uint32_t count_from_input(const struct rota_plan *plan, uint32_t distance)
{
	const struct rota_plan_feed *feeds = rota_plan_items(plan, plan->feeds);

	return (feeds->node + distance) % rota_plan_partition(plan, feeds->partition)->nodes.count;
}

static int send_new(const struct puppet *puppet, struct rota_link *link, const struct move *move)
{
	struct rota_envelope envelope = { move->kind,	move->flags,	      move->plan,
					  move->target, .step = puppet->step, .tag = move->tag };
	const struct rota_tensor tensor = tensor_of(move);

	if (the.job->plans && the.job->subject < the.board->device_count)
		envelope.target = count_from_input(the.subject->plans[move->plan], move->target);
	envelope.step.sequence += move->later_step;
	return rota_link_send_copy(link, &envelope, &tensor, NULL);
}

static int echo(struct puppet *puppet, struct rota_link *link, const struct move *move)
{
	struct rota_value *value = puppet->heard.first;

	if (!value)
		return ROTA_NOT_FOUND;

	struct rota_envelope envelope = value->envelope;

	envelope.flags ^= move->flags;
	envelope.target ^= move->target;

	const int rc = move->action == MOVE_RETURN && value->storage == ROTA_STORAGE_BORROWED
			       ? rota_link_send_back(link, &envelope, value, NULL)
			       : rota_link_send_copy(link, &envelope, &value->tensor, NULL);

	if (move->action != MOVE_COPY)
		rota_value_drop(rota_value_dequeue(&puppet->heard));
	return rc;
}

static void speak(struct puppet *puppet, struct rota_link *link, const struct move *move)
{
	if (rota_ring_claim(&link->out))
		return;

	char *slot = link->out.next;

	if (move->action == MOVE_SEND ? send_new(puppet, link, move) : echo(puppet, link, move))
		return;
	for (size_t i = 0; i < ROTA_COUNT(move->patches); i++)
		slot[move->patches[i].offset] ^= (char)move->patches[i].mask;
}

/* As the supervisor would tell it. The puppet's memory stays until the end. */
static void leave(struct puppet *puppet)
{
	const struct rota_identity *self = &puppet->endpoint->self;
	struct rota_error cause;

	rota_error_set(&cause, ROTA_UNAVAILABLE, "a puppet has left");
	puppet->has_left = true;
	for (unsigned i = 0; self->seat < the.board->device_count && i < the.board->graph_count;
	     i++)
		rota_graph_record_take_down(&the.board->graphs[i], &cause);
	atomic_store(&puppet->endpoint->seat->incarnation, 0);
	atomic_store(&puppet->endpoint->seat->oldest_alive, self->incarnation + 1);
	tell(the.supervisor, ROTA_PACKET_GONE, self->seat, NULL);
	rota_endpoint_nudge(the.subject);
}

/* So that kept inputs mean the same when kinds are added. */
static uint8_t kind_for(uint8_t code)
{
	static const uint8_t usual[] = {
		ROTA_MESSAGE_COLLECTIVE,    ROTA_MESSAGE_START,	      ROTA_MESSAGE_EDGE,
		ROTA_MESSAGE_ABORT,	    ROTA_MESSAGE_LOOP_CREDIT, ROTA_MESSAGE_STREAM,
		ROTA_MESSAGE_STREAM_CREDIT, ROTA_MESSAGE_REPORT,      ROTA_MESSAGE_COLLECTIVE,
		ROTA_MESSAGE_KEYED,	    ROTA_MESSAGE_DEFINE_KEY,  ROTA_MESSAGE_PROBE,
	};

	return code < 192 ? usual[code % ROTA_COUNT(usual)] : code % 32;
}

/* Few inputs can be tried each second, so few should be turned away by the first check. */
static void make_likely(struct move *move)
{
	move->action %= 4 * MOVE_ACTION_END;
	if (move->action >= MOVE_ACTION_END)
		move->action %= MOVE_SCRIBBLE;
	move->kind = kind_for(move->kind);
	move->plan %= the.board->graph_count ?: 1;
	move->tag %= 4;
	move->later_step %= 3;
	move->dtype %= ROTA_DTYPE_END;
	move->rank %= 3;
	if (move->mischief && move->mischief < 32)
		return;
	move->extra_bytes = 0;
	memset(move->patches, 0, sizeof(move->patches));
}

static void make_move(struct puppet *puppet, struct move move)
{
	struct rota_link *link = puppet->endpoint->by_seat[the.job->subject];

	if (puppet->has_left)
		return;
	if (move.action == MOVE_SCRIBBLE) {
		memcpy((char *)link->page +
			       move.sizes[0] % (rota_link_page_bytes - sizeof(move.fill)),
		       move.fill, sizeof(move.fill));
	} else if (move.action == MOVE_RELEASE) {
		rota_value_queue_clear(&puppet->heard);
	} else if (move.action == MOVE_CANCEL) {
		atomic_fetch_xor(&puppet->endpoint->seat->cancelled[0], move.flags);
		rota_link_nudge(link);
	} else if (move.action == MOVE_LEAVE) {
		leave(puppet);
	} else {
		speak(puppet, link, &move);
	}
	rota_outbox_flush(&puppet->endpoint->outbox);
}

static void stop_job(void)
{
	struct rota_error stopped;

	rota_error_set(&stopped, ROTA_UNAVAILABLE, "the job has been stopped");
	rota_board_fail(the.board, ROTA_BOARD_SUPERVISOR, &stopped);
	rota_endpoint_nudge(the.subject);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(rota_endpoint_pause) __real_rota_endpoint_pause, __wrap_rota_endpoint_pause;
__typeof__(rota_control_connect) __real_rota_control_connect, __wrap_rota_control_connect;

bool __wrap_rota_endpoint_pause(struct rota_endpoint *endpoint, struct rota_wait *wait)
{
	if (!the.job)
		return __real_rota_endpoint_pause(endpoint, wait);
	rota_outbox_flush(&endpoint->outbox);
	rota_endpoint_settle(endpoint);
	listen_to_subject(endpoint);
	if (!the.moves_left)
		stop_job();
	for (struct move move = { .hurries = 1 }; move.hurries && the.moves_left;
	     the.moves_left--, the.moves += sizeof(move)) {
		memcpy(&move, the.moves, sizeof(move));
		make_likely(&move);
		for (unsigned i = 0; i < the.puppet_count; i++)
			if (move.puppet >= EVERY_PUPPET || move.puppet % the.puppet_count == i)
				make_move(&the.puppets[i], move);
	}
	return true;
}

int __wrap_rota_control_connect(const char *job, int *out, struct rota_error *err)
{
	if (strcmp(job, PUPPET_JOB) != 0)
		return __real_rota_control_connect(job, out, err);
	*out = the.socket;
	return ROTA_OK;
}
/* NOLINTEND(bugprone-reserved-identifier) */
