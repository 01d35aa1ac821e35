/* Whom a net listens to. Every net here is the test's own, on loopback. */
#include <stdlib.h>

#include "base/error.h"
#include "net/net.h"
#include "tests/support/hosts.h"

enum {
	MOST_BYTES = 8
};

struct party {
	struct rota_net *net;
	struct rota_net_address address;
	uint8_t secret[ROTA_NET_SECRET_BYTES];
	char heard[MOST_BYTES + 1]; /* the first byte of each message */
	unsigned offered;
	struct rota_error failure;
};

static struct party parties[3];
static struct rota_error err;
static unsigned released;

static void *make_room(void *context, struct rota_net_message *message, struct rota_error *error)
{
	((struct party *)context)->offered++;
	if (message->size_bytes <= MOST_BYTES)
		return message->data = malloc(MOST_BYTES);
	rota_error_set(error, ROTA_INTERNAL, "too long");
	return NULL;
}

static void deliver(void *peer, void *item)
{
	char *heard = ((struct party *)peer)->heard;

	heard[strlen(heard)] = *(char *)item;
	free(item);
}

static void release(void *item)
{
	released++;
	free(item);
}

static void note_broken(void *peer, const struct rota_error *cause)
{
	((struct party *)peer)->failure = *cause;
}

static void open_party(unsigned index, struct rota_net_name name)
{
	static const struct rota_net_events events = { make_room, deliver, release, note_broken };
	struct party *party = &parties[index];

	keep_to_loopback();
	assert_ok(rota_net_open(&(struct rota_net_config){ name, 2, party->secret, &events, party },
				&party->net, &party->address, &err));
}

static struct rota_channel *open_channel(unsigned from, unsigned to, struct rota_net_name name)
{
	struct rota_channel *channel = NULL;

	assert_ok(rota_channel_open(parties[from].net, name, &parties[to].address, &parties[from],
				    &channel, &err));
	return channel;
}

/* Returns true, to suit a condition. */
static bool progress_all(void)
{
	for (size_t i = 0; i < ROTA_COUNT(parties); i++)
		while (parties[i].net && rota_net_progress(parties[i].net))
			continue;
	return true;
}

static void say(struct rota_channel *channel, const char *text)
{
	const unsigned before = released;
	char *copy = strdup(text);

	rota_channel_send(channel, &(struct rota_net_message){ "", 0, copy, strlen(text) }, copy);
	await(progress_all() && released > before);
}

static void close_all(void)
{
	for (size_t i = 0; i < ROTA_COUNT(parties); i++)
		rota_net_close(parties[i].net);
}

static const struct {
	struct rota_net_name self, addressee;
	uint8_t secret;
} strangers[] = {
	{ { 1, 2 }, { 0, 1 }, 1 }, /* a member's name, without the secret */
	{ { 1, 1 }, { 0, 1 }, 0 }, /* an earlier incarnation */
	{ { 2, 2 }, { 0, 1 }, 0 }, /* no member's number */
	{ { 1, 2 }, { 0, 2 }, 0 }, /* meant for another */
};

START_TEST(a_message_that_is_not_a_members_is_dropped_unread)
{
	open_party(0, (struct rota_net_name){ 0, 1 });
	open_party(1, (struct rota_net_name){ 1, 2 });
	open_party(2, strangers[_i].self);
	parties[2].secret[ROTA_NET_SECRET_BYTES - 1] = strangers[_i].secret;
	open_channel(0, 1, (struct rota_net_name){ 1, 2 });
	say(open_channel(2, 0, strangers[_i].addressee), "x");
	say(open_channel(1, 0, (struct rota_net_name){ 0, 1 }), "a");
	await(progress_all() && parties[0].heard[0]);
	require(strcmp(parties[0].heard, "a") == 0 && parties[0].offered == 1);
	close_all();
}
END_TEST

START_TEST(early_messages_wait_and_a_refused_one_breaks_the_channel)
{
	open_party(0, (struct rota_net_name){ 0, 1 });
	open_party(1, (struct rota_net_name){ 1, 1 });

	struct rota_channel *channel = open_channel(1, 0, (struct rota_net_name){ 0, 1 });

	say(channel, "a");
	say(channel, "b");
	say(channel, "longer than there is room for");
	say(channel, "c");
	await(progress_all() && parties[0].offered == 3);
	require(!parties[0].heard[0]);
	open_channel(0, 1, (struct rota_net_name){ 1, 1 });
	progress_all();
	ck_assert_str_eq(parties[0].heard, "ab");
	ck_assert_str_eq(parties[0].failure.message, "too long");
	close_all();
}
END_TEST

/* The net still reads while it closes, and may then hear of a peer for the first time. */
START_TEST(what_arrives_while_a_net_closes_is_released)
{
	open_party(0, (struct rota_net_name){ 0, 1 });
	open_party(1, (struct rota_net_name){ 1, 1 });

	struct rota_channel *channel = open_channel(1, 0, (struct rota_net_name){ 0, 1 });

	say(channel, "a");
	await(progress_all() && parties[0].offered == 1);
	rota_channel_send(channel, &(struct rota_net_message){ "", 0, NULL, 0 }, NULL);
	while (rota_net_progress(parties[1].net))
		continue;
	close_all();
	require(released == 1 + parties[0].offered);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;

	skip_without_ucx();

	Suite *suite = suite_with_case("net", &tests);

	tcase_add_loop_test(tests, a_message_that_is_not_a_members_is_dropped_unread, 0,
			    ROTA_COUNT(strangers));
	tcase_add_test(tests, early_messages_wait_and_a_refused_one_breaks_the_channel);
	tcase_add_test(tests, what_arrives_while_a_net_closes_is_released);
	return suite;
}
