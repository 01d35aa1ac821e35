#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/support/suite.h"
#include "topology/device_name.h"

static struct rota_error err;

static struct rota_device_name name_of(const char *text)
{
	struct rota_device_name name;

	assert_ok(rota_device_name_parse(text, strlen(text), &name, &err));
	return name;
}

#define assert_name(name, expected) ck_assert_str_eq(rota_device_name_text(name).text, expected)

static const struct {
	const char *text;
	const char *printed;
} accepted[] = {
	{ "", "" },
	{ "/", "" },
	{ "/job:foo_bar/replica:1/task:2/gpu:3", "/job:foo_bar/replica:1/task:2/device:GPU:3" },
	{ "/job:*/device:GPU/replica:4", "/replica:4/device:GPU:*" },
	{ "/device:gpu:3", "/device:gpu:3" },
	{ "/device:*:3", "" },
	{ "/cpu:0/task:7/job:A1", "/job:A1/task:7/device:CPU:0" },
	{ "/CPU:1", "/device:CPU:1" },
	{ "/GPU:*", "/device:GPU:*" },
	{ "/task:1/task:2", "/task:2" },
	{ "/job:a/job:*/task:1/task:*", "" },
	{ "/gpu:3/device:CPU", "/device:CPU:*" },
	{ "/task:4294967295/replica:007", "/replica:7/task:4294967295" },
};

START_TEST(d1_d2_names_parse_and_print)
{
	struct rota_device_name name = name_of(accepted[_i].text);

	assert_name(&name, accepted[_i].printed);
}
END_TEST

START_TEST(d1_an_id_needs_no_type)
{
	struct rota_device_name name = name_of("/device:*:3");

	ck_assert(name.id.set && name.id.value == 3);
	ck_assert_str_eq(name.type, "");
}
END_TEST

static const char *const rejected[] = {
	"CPU:10",	"foobar",     "/job:123", "/job:a-b",	      "/job:a/",
	"/replica:-1",	"/gpu:",      "/bar:3",	  "/gpu:3/extra",     "//",
	"/Gpu:0",	"/gpu",	      "/task:+1", "/task:4294967296", "/job:_a",
	"/device:GPU:", "/device::1", "/task:1 ", "/job:*a",	      "/task:18446744073709551617",
};

START_TEST(d1_bad_names_are_quoted_and_refused)
{
	struct rota_device_name name = name_of("/task:9");

	assert_fails(rota_device_name_parse(rejected[_i], strlen(rejected[_i]), &name, &err),
		     ROTA_INVALID_ARGUMENT, rejected[_i]);
	assert_name(&name, "/task:9");
}
END_TEST

START_TEST(d1_local_names)
{
	static const char *const bad[] = { "", "CPU", "CPU:", "CPU:*", "CPU:1x", "/cpu:0", ":1" };
	struct rota_device_name name;

	assert_ok(rota_device_name_parse_local("CPU:10", 6, &name, &err));
	assert_name(&name, "/device:CPU:10");
	for (size_t i = 0; i < ROTA_COUNT(bad); i++)
		assert_fails(rota_device_name_parse_local(bad[i], strlen(bad[i]), &name, &err),
			     ROTA_INVALID_ARGUMENT, "expected");
}
END_TEST

START_TEST(the_longest_name_prints_whole)
{
	char word[ROTA_DEVICE_WORD_MAX + 1] = { 0 };
	char text[512];
	struct rota_device_name name;

	memset(word, 'w', ROTA_DEVICE_WORD_MAX);
	snprintf(text, sizeof(text), "/job:%s/replica:%u/task:%u/device:%s:%u", word, UINT32_MAX,
		 UINT32_MAX, word, UINT32_MAX);
	name = name_of(text);
	assert_name(&name, text);
	snprintf(text, sizeof(text), "/job:%sw", word);
	assert_fails(rota_device_name_parse(text, strlen(text), &name, &err), ROTA_INVALID_ARGUMENT,
		     "63");
}
END_TEST

static bool holds(bool (*relation)(const struct rota_device_name *,
				   const struct rota_device_name *),
		  const char *a, const char *b)
{
	struct rota_device_name first = name_of(a);
	struct rota_device_name second = name_of(b);

	return relation(&first, &second);
}

START_TEST(d3_patterns)
{
	static const char full[] = "/job:a/replica:1/task:2/gpu:3";
	static const char *const others[] = { "/job:b", "/replica:0", "/task:0", "/device:CPU",
					      "/device:*:0" };

	ck_assert(holds(rota_device_name_matches, "", full));
	ck_assert(holds(rota_device_name_matches, full, full));
	ck_assert(holds(rota_device_name_matches, "/task:2/device:*:3", full));
	for (size_t i = 0; i < ROTA_COUNT(others); i++) {
		ck_assert(!holds(rota_device_name_matches, others[i], full));
		ck_assert(!holds(rota_device_name_matches, others[i], ""));
	}
}
END_TEST

START_TEST(d3_address_spaces)
{
	static const char full[] = "/job:a/replica:0/task:0/gpu:3";
	static const char *const others[] = {
		"/job:b/replica:0/task:0", "/job:a/replica:1/task:0", "/job:a/replica:0/task:1",
		"/replica:0/task:0",	   "/job:a/task:0",	      "/job:a/replica:0",
	};

	ck_assert(
		holds(rota_device_name_same_address_space, full, "/job:a/replica:0/task:0/cpu:0"));
	ck_assert(!holds(rota_device_name_same_address_space, "/job:a/task:0", "/job:a/task:0"));
	for (size_t i = 0; i < ROTA_COUNT(others); i++) {
		ck_assert(!holds(rota_device_name_same_address_space, full, others[i]));
		ck_assert(!holds(rota_device_name_same_address_space, others[i], full));
	}
}
END_TEST

static const struct {
	const char *name;
	const char *other;
	const char *conflict; /* or NULL */
	const char *soft;     /* NULL if it fails too */
} merges[] = {
	{ "/job:a/device:GPU", "/task:1/device:*:2", NULL, "/job:a/task:1/device:GPU:2" },
	{ "/job:a/gpu:1", "/job:a/gpu:1", NULL, "/job:a/device:GPU:1" },
	{ "", "/replica:0/cpu:0", NULL, "/replica:0/device:CPU:0" },
	{ "/job:a", "/job:b", "job", NULL },
	{ "/replica:0", "/job:a/replica:1", "replica", NULL },
	{ "/task:0", "/task:1", "task", NULL },
	{ "/task:0/cpu:0", "/job:a/gpu:0", "type", "/job:a/task:0" },
	{ "/gpu:0", "/task:1/gpu:1", "id", "/task:1/device:GPU:*" },
};

START_TEST(d4_merging)
{
	struct rota_device_name other = name_of(merges[_i].other);
	struct rota_device_name hard = name_of(merges[_i].name);
	struct rota_device_name soft = hard;
	struct rota_device_name_text before = rota_device_name_text(&hard);

	if (merges[_i].conflict)
		assert_fails(rota_device_name_merge(&hard, &other, &err), ROTA_INVALID_ARGUMENT,
			     merges[_i].conflict);
	else
		assert_ok(rota_device_name_merge(&hard, &other, &err));
	assert_name(&hard, merges[_i].conflict ? before.text : merges[_i].soft);

	ck_assert_int_eq(rota_device_name_merge_soft(&soft, &other, &err),
			 merges[_i].soft ? ROTA_OK : ROTA_INVALID_ARGUMENT);
	assert_name(&soft, merges[_i].soft ? merges[_i].soft : before.text);
	ck_assert(!merges[_i].conflict || !soft.id.set);
}
END_TEST

static const struct {
	const char *name;
	int code;
	const char *result; /* the device, or part of the message */
} resolutions[] = {
	{ "/gpu:3", ROTA_OK, "GPU:3" },
	{ "/device:CPU", ROTA_OK, "CPU:0" },
	{ "/job:localhost/replica:0/task:0/cpu:4294967295", ROTA_OK, "CPU:4294967295" },
	{ "/job:worker/cpu:0", ROTA_INVALID_ARGUMENT, "not of this job" },
	{ "/replica:1/cpu:0", ROTA_INVALID_ARGUMENT, "not of this job" },
	{ "/task:1/cpu:0", ROTA_OK, "/task:1/device:CPU:0" },
	{ "/device:gpu:0", ROTA_INVALID_ARGUMENT, "type 'gpu'" },
	{ "/device:*:2", ROTA_INVALID_ARGUMENT, "no type" },
};

START_TEST(names_resolve_to_this_hosts_devices)
{
	struct rota_device_name name = name_of(resolutions[_i].name);
	struct rota_device_id device;

	if (resolutions[_i].code != ROTA_OK) {
		assert_fails(rota_device_name_resolve(&name, &device, &err), resolutions[_i].code,
			     resolutions[_i].result);
		return;
	}
	assert_ok(rota_device_name_resolve(&name, &device, &err));
	ck_assert_str_eq(rota_device_text(device).text, resolutions[_i].result);
}
END_TEST

static struct rota_device_number random_number(unsigned *seed)
{
	bool set = rand_r(seed) % 3;
	uint32_t value = (uint32_t)rand_r(seed) * 3 >> rand_r(seed) % 32;

	return (struct rota_device_number){ .set = set, .value = set ? value : 0 };
}

static struct rota_device_name random_name(unsigned *seed)
{
	static const char *const words[] = { "", "CPU", "GPU", "gpu", "a", "job", "Z_9" };
	struct rota_device_name name = { 0 };

	snprintf(name.job, sizeof(name.job), "%s", words[rand_r(seed) % ROTA_COUNT(words)]);
	snprintf(name.type, sizeof(name.type), "%s", words[rand_r(seed) % ROTA_COUNT(words)]);
	name.replica = random_number(seed);
	name.task = random_number(seed);
	if (name.type[0])
		name.id = random_number(seed);
	return name;
}

static void check_round_trip(const struct rota_device_name *name)
{
	struct rota_device_name_text printed = rota_device_name_text(name);
	struct rota_device_name again = name_of(printed.text);

	if (!name->type[0])
		again.id = name->id;
	if (!rota_device_name_matches(name, &again) || !rota_device_name_matches(&again, name))
		ck_abort_msg("'%s' does not read back", printed.text);
}

START_TEST(names_round_trip_and_mutants_parse_or_fail_cleanly)
{
	static const char alphabet[] = "/:*_-09azAZ \0\xff";
	unsigned seed = 1;
	unsigned survivors = 0;

	for (int round = 0; round < 20000; round++) {
		struct rota_device_name name = random_name(&seed);
		struct rota_device_name_text printed = rota_device_name_text(&name);
		size_t length = 1 + (size_t)rand_r(&seed) % (strlen(printed.text) + 1);
		/* Exactly as long as the text, so that a sanitizer sees any read past it. */
		char *mutant = memcpy(malloc(length), printed.text, length);

		check_round_trip(&name);
		mutant[rand_r(&seed) % length] = alphabet[rand_r(&seed) % sizeof(alphabet)];
		if (rota_device_name_parse(mutant, length, &name, &err) == ROTA_OK) {
			check_round_trip(&name);
			survivors++;
		} else {
			assert_fails((int)err.code, ROTA_INVALID_ARGUMENT, "expected");
		}
		free(mutant);
	}
	ck_assert(survivors > 100 && survivors < 10000);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("device names");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, d1_d2_names_parse_and_print, 0, ROTA_COUNT(accepted));
	tcase_add_test(tests, d1_an_id_needs_no_type);
	tcase_add_loop_test(tests, d1_bad_names_are_quoted_and_refused, 0, ROTA_COUNT(rejected));
	tcase_add_test(tests, d1_local_names);
	tcase_add_test(tests, the_longest_name_prints_whole);
	tcase_add_test(tests, d3_patterns);
	tcase_add_test(tests, d3_address_spaces);
	tcase_add_loop_test(tests, d4_merging, 0, ROTA_COUNT(merges));
	tcase_add_loop_test(tests, names_resolve_to_this_hosts_devices, 0, ROTA_COUNT(resolutions));
	tcase_add_test(tests, names_round_trip_and_mutants_parse_or_fail_cleanly);
	suite_add_tcase(suite, tests);
	return suite;
}
