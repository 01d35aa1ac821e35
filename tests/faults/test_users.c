/* The user id is the trust boundary. The test becomes two ordinary users, so it needs root. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/ranks.h"
#include "tests/support/relay.h"
#include "transport/control.h"

enum {
	OWNER = 65534,
	STRANGER = 65533,
};

/* What the owner tells the test of its job. */
static struct address_card {
	_Atomic bool is_filled;
	_Atomic bool is_done_with;
	char name[ROTA_MAX_JOB_NAME + 1];
	struct sockaddr_un address;
	socklen_t address_bytes;
	char memory_path[64]; /* of the first worker's memory */
} * card;

static struct rota_error err;

static bool switch_to(uid_t user)
{
	return !setgroups(0, NULL) && !setresgid(user, user, user) && !setresuid(user, user, user);
}

/* With a copy of the command, since the build may lie where only root can look. */
static void become(uid_t user)
{
	const int built = open(getenv("ROTA_PROGRAM") ?: "", O_RDONLY | O_CLOEXEC);
	char path[64];

	require(built >= 0 && switch_to(user));
	/* As after a login: a change of user resets both. */
	prctl(PR_SET_DUMPABLE, 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	const int copy = memfd_create("program", MFD_CLOEXEC);

	while (sendfile(copy, built, NULL, 1 << 30) > 0)
		continue;
	close(built);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), copy);
	setenv("ROTA_PROGRAM", path, true);
}

static void as_user(uid_t user, void (*act)(void))
{
	const pid_t child = start_child();

	if (!child) {
		become(user);
		act();
		exit(EXIT_SUCCESS);
	}
	finish_child(child);
}

static void run_graphs(void)
{
	struct test_job job = start_job(relay_text(2));

	run_relays(&job, 4);
	kill_worker(&job, 1);
	await_recovery(&job);
	run_relays(&job, 4);
	finish_job(&job);
}

static void run_ranks(void)
{
	struct rota_rank *rank = become_ranks(2);
	int32_t one = 1, sum = 0;

	assert_ok(
		rota_all_reduce(rota_rank_group(rank), &one, &sum, 1, ROTA_INT32, ROTA_SUM, &err));
	require(sum == 2);
	leave_together(rank);
}

START_TEST(an_ordinary_user_needs_no_privilege)
{
	as_user(OWNER, _i ? run_ranks : run_graphs);
}
END_TEST

static _Noreturn void own_job(void)
{
	become(OWNER);

	struct test_job job = start_job(relay_text(1));
	int socket;

	snprintf(card->name, sizeof(card->name), "%s", rota_job_name(job.job));
	snprintf(card->memory_path, sizeof(card->memory_path), "/proc/%d/fd/%d", job.supervisor,
		 job.board->seats[0].memory_fd);
	card->address_bytes = sizeof(card->address);
	assert_ok(rota_control_connect(card->name, &socket, &err));
	require(!getpeername(socket, (struct sockaddr *)&card->address, &card->address_bytes));
	close(socket);
	card->is_filled = true;
	await(card->is_done_with);
	run_relays(&job, 2);
	finish_job(&job);
	exit(EXIT_SUCCESS);
}

static pid_t start_owner(void)
{
	card = shared_memory(sizeof(*card));

	const pid_t owner = start_child();

	if (!owner)
		own_job();
	await(card->is_filled || has_exited(owner));
	return owner;
}

/* What a client does, but at the job's address whoever the user is. Returns 0 if it is let in. */
static int say_hello(void)
{
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct rota_packet packet = { .kind = ROTA_PACKET_HELLO, .seat = ROTA_ANY_SEAT };
	struct rota_fds fds = { 2, { rota_segment_create("member"), eventfd(0, EFD_CLOEXEC) } };

	require(connect(fd, (struct sockaddr *)&card->address, card->address_bytes) == 0);
	(void)rota_control_send(fd, &packet, &fds);

	const int rc = rota_control_await(fd, ROTA_NEVER, &packet, &fds);

	require(rc || packet.kind == ROTA_PACKET_WELCOME);
	return rc;
}

static void get_in(void)
{
	struct rota_client *client;

	assert_ok(rota_client_open(card->name, &client, &err));
	rota_client_close(client);
	require(say_hello() == 0);
	require(open(card->memory_path, O_RDONLY | O_CLOEXEC) >= 0);
}

static void be_kept_out(void)
{
	struct rota_client *client;

	assert_fails(rota_client_open(card->name, &client, &err), ROTA_NOT_FOUND, card->name);
	require(say_hello() == -EPIPE);
	require(open(card->memory_path, O_RDONLY | O_CLOEXEC) < 0 && errno == EACCES);
}

START_TEST(only_the_owners_processes_can_attach)
{
	const pid_t owner = start_owner();

	as_user(STRANGER, be_kept_out);
	as_user(OWNER, get_in);
	card->is_done_with = true;
	finish_child(owner);
}
END_TEST

static void refuse_listener(void)
{
	struct rota_client *client;

	assert_fails(rota_client_open(card->name, &client, &err), ROTA_PERMISSION_DENIED,
		     "another user's process is listening");
}

/* The job has ended, and the test, as root, listens where it did. */
START_TEST(a_client_gives_nothing_to_another_users_listener)
{
	const pid_t owner = start_owner();
	const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	char byte;

	card->is_done_with = true;
	finish_child(owner);
	await(bind(listener, (struct sockaddr *)&card->address, card->address_bytes) == 0);
	require(listen(listener, 1) == 0);
	as_user(OWNER, refuse_listener);
	require(read(accept4(listener, NULL, NULL, SOCK_CLOEXEC), &byte, 1) == 0);
}
END_TEST

static bool can_switch_users(void)
{
	const pid_t child = fork();
	int status = -1;

	if (!child)
		_exit(!switch_to(STRANGER));
	waitpid(child, &status, 0);
	return status == 0;
}

Suite *test_suite(void)
{
	TCase *tests;

	if (!can_switch_users())
		suite_skip("only root can become other users");

	Suite *suite = suite_with_case("users", &tests);

	tcase_add_loop_test(tests, an_ordinary_user_needs_no_privilege, 0, 2);
	tcase_add_test(tests, only_the_owners_processes_can_attach);
	tcase_add_test(tests, a_client_gives_nothing_to_another_users_listener);
	return suite;
}
