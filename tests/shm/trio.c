#include "tests/shm/trio.h"

#include <limits.h>
#include <unistd.h>

#include "tests/support/suite.h"

#define for_each_link(link, role)                        \
	for (unsigned peer_ = 0; peer_ < ROLES; peer_++) \
		for (struct rota_link *link = trio[role].links[peer_]; link; link = NULL)

struct member trio[ROLES];
static struct rota_board *board;

static void collect(struct rota_store *store)
{
	for_each_link(link, rota_container_of(store, struct member, store)->self.seat)
		rota_link_collect(link);
}

static void open_member(enum role role)
{
	static const struct rota_store_hooks hooks = { .collect = collect };
	struct member *member = &trio[role];

	*member = (struct member){ .self = { .seat = role,
					     .incarnation = role + 1,
					     .memory_fd = rota_segment_create("test"),
					     .bell_fd = eventfd(0, EFD_NONBLOCK) } };
	require(member->self.memory_fd >= 0 && member->self.bell_fd >= 0);
	rota_store_init(&member->store, member->self.memory_fd, ROTA_ARENA_START, &hooks);
	rota_doorbell_disarm(&board->seats[role].bell);
}

static void open_link(struct member *member, struct rota_identity peer)
{
	struct rota_link **link = &member->links[peer.seat];
	struct rota_error err;

	peer.memory_fd = dup(peer.memory_fd);
	peer.bell_fd = dup(peer.bell_fd);
	assert_ok(rota_link_open(&member->self, &peer, board, &member->store, link, &err));
	(*link)->outbox = &member->outbox;
}

void trio_open(void)
{
	struct rota_error err;
	int fd;

	if (!board) {
		assert_ok(rota_board_create(0, &fd, &board, &err));
		close(fd);
		board->ring_slots = TRIO_RING_SLOTS;
	}
	for (enum role role = 0; role < ROLES; role++)
		open_member(role);
	for (enum role role = 0; role < ROLES; role++)
		for (unsigned i = 1; i < ROLES; i++)
			open_link(&trio[role], trio[(role + i) % ROLES].self);
}

void trio_close(void)
{
	for (enum role role = 0; role < ROLES; role++) {
		for_each_link(link, role) rota_link_close(link);
		rota_store_deinit(&trio[role].store);
		close(trio[role].self.memory_fd);
		close(trio[role].self.bell_fd);
	}
}

/* Never 0, and not that of a message that could have had the same slot or block just before. */
static unsigned char filling(enum role from, enum role to, uint64_t sequence)
{
	return (unsigned char)((sequence * ROLES * ROLES + from * ROLES + to) % 251 + 1);
}

void trio_send(enum role from, enum role to, unsigned count, size_t size_bytes)
{
	struct member *member = &trio[from];
	unsigned char bytes[LARGE_BYTES];
	const struct rota_tensor tensor = { bytes, size_bytes, { .dtype = ROTA_BYTES } };
	struct rota_error err;

	for (; count; count--) {
		const struct rota_envelope envelope = { .kind = ROTA_MESSAGE_KEYED,
							.target = (uint32_t)size_bytes,
							.tag = member->sent[to]++ };

		memset(bytes, filling(from, to, envelope.tag), size_bytes);
		assert_ok(rota_link_send_copy(member->links[to], &envelope, &tensor, &err));
	}
	rota_outbox_flush(&member->outbox);
}

static void check_value(const struct rota_value *value, enum role from, enum role to)
{
	const unsigned char *bytes = value->tensor.data;

	require(value->envelope.tag == trio[to].received[from]);
	require(value->tensor.spec.dtype == ROTA_BYTES);
	require(value->tensor.size_bytes == value->envelope.target);
	require(bytes[0] == filling(from, to, value->envelope.tag));
	require(memcmp(bytes, bytes + 1, value->tensor.size_bytes - 1) == 0);
}

unsigned trio_receive(enum role to, enum role from, unsigned limit)
{
	struct rota_link *link = trio[to].links[from];
	const struct rota_message *message;
	unsigned count = 0;

	for (; count < limit && (message = rota_link_peek(link)); count++) {
		struct rota_value *value = rota_link_take(link, message, NULL);

		require(value);
		check_value(value, from, to);
		rota_value_drop(value);
		trio[to].received[from]++;
	}
	return count;
}

static bool has_message(enum role role)
{
	for_each_link(link, role) if (rota_link_peek(link)) return true;
	return false;
}

void trio_doze(enum role role)
{
	struct member *member = &trio[role];

	rota_doorbell_arm(&board->seats[role].bell, member->self.incarnation, ++member->sleeps);
	member->asleep = !has_message(role);
	if (!member->asleep)
		rota_doorbell_disarm(&board->seats[role].bell);
}

void trio_catch_up(enum role role)
{
	struct member *member = &trio[role];
	eventfd_t rings;
	const bool woken = eventfd_read(member->self.bell_fd, &rings) == 0;

	if (member->asleep && !woken) {
		require(!has_message(role));
		return;
	}
	member->asleep = false;
	rota_doorbell_disarm(&board->seats[role].bell);
	for_each_link(link, role) trio_receive(role, link->peer.seat, UINT_MAX);
}

void trio_settle(enum role role)
{
	for_each_link(link, role)
	{
		rota_link_return_kept(link);
		rota_link_collect(link);
	}
}
