/* The system device, the hosts, and each host's devices. */
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/topology/device_list.h"

#define THREE_HOSTS HOST(w, 0, 10) ON(w, 0, 2, "GPU:0") HOST(w, 0, 2) HOST(w, 0, 9)

struct query {
	const char *devices;
	const char *spec;
	const char *found; /* or NULL */
	const char *error;
};

static struct rota_device_name name_of(const char *text)
{
	struct rota_device_name name;
	struct rota_error err;

	assert_ok(rota_device_name_parse(text, strlen(text), &name, &err));
	return name;
}

static void check(const struct query *query, int rc, const rota_device_list *found,
		  struct rota_error err)
{
	if (query->found) {
		assert_ok(rc);
		assert_devices(found, query->found);
	} else {
		assert_fails(rc, ROTA_INVALID_ARGUMENT, query->error);
	}
}

static const struct query system_queries[] = {
	{ THREE_HOSTS, "", HOST(w, 0, 2), NULL },
	{ THREE_HOSTS, "/device:SYSTEM", HOST(w, 0, 2), NULL },
	{ THREE_HOSTS, "/task:10/device:SYSTEM:0", HOST(w, 0, 10), NULL },
	{ HOST(w, 10, 0) HOST(w, 9, 5), "", HOST(w, 9, 5), NULL },
	{ HOST(a, 0, 0) HOST(b, 0, 1), "/job:b", HOST(b, 0, 1), NULL },
	{ HOST(a, 0, 0) HOST(b, 0, 1), "", NULL, "matches in several jobs: '/job:a/" },
	{ THREE_HOSTS, "/task:3", NULL, "no host matches '/task:3/device:SYSTEM:0'" },
	{ THREE_HOSTS, "/device:SYSTEM:1", NULL, "no host matches" },
	{ THREE_HOSTS, "/gpu:0", NULL, "'/device:GPU:0' is not a host; write SYSTEM:0" },
	{ "", "", NULL, "no host matches" },
};

START_TEST(d5_the_system_device_is_the_lowest_match)
{
	const struct query *query = &system_queries[_i];
	struct rota_device_name spec = name_of(query->spec);
	struct rota_error err = { 0 };
	int rc = rota_find_system_device(device_list(query->devices), &spec, &err);

	check(query, rc, &(rota_device_list){ &spec, 1, 1 }, err);
}
END_TEST

static const struct query host_queries[] = {
	{ THREE_HOSTS, "", HOST(w, 0, 2) HOST(w, 0, 9) HOST(w, 0, 10), NULL },
	{ THREE_HOSTS HOST(x, 0, 0), "/job:w/replica:7/task:9/gpu:3",
	  HOST(w, 0, 2) HOST(w, 0, 9) HOST(w, 0, 10), NULL },
	{ HOST(localhost, 0, 0) HOST(w, 0, 0), "", NULL, "several jobs" },
	{ HOST(w, 1, 0) HOST(w, 0, 1), "/replica:0", NULL, "several replicas" },
	{ THREE_HOSTS, "/job:x", NULL, "no host matches '/job:x/device:SYSTEM:0'" },
	{ ON(w, 0, 0, "SYSTEM:1"), "", NULL, "no host matches" },
};

START_TEST(d6_hosts_are_those_of_one_job_in_order)
{
	const struct query *query = &host_queries[_i];
	const struct rota_device_name spec = name_of(query->spec);
	rota_device_list hosts = { 0 };
	struct rota_error err = { 0 };
	int rc = rota_find_hosts(device_list(query->devices), &spec, &hosts, &err);

	check(query, rc, &hosts, err);
	free(hosts.items);
}
END_TEST

#define TWO_HOSTS HOST(w, 0, 1) HOST(w, 0, 0) ON(w, 0, 0, "CPU:0") ON(x, 0, 0, "GPU:5")

static const struct query table_queries[] = {
	{ TWO_HOSTS ON(w, 0, 1, "GPU:10") ON(w, 0, 0, "GPU:1") ON(w, 0, 1, "GPU:9")
		  ON(w, 0, 0, "GPU:0"),
	  "/job:w",
	  ON(w, 0, 0, "GPU:0") ON(w, 0, 0, "GPU:1") ON(w, 0, 1, "GPU:9") ON(w, 0, 1, "GPU:10"),
	  NULL },
	{ TWO_HOSTS, "/job:w", "", NULL },
	{ TWO_HOSTS ON(w, 0, 1, "GPU:0"), "/job:w", NULL,
	  "hosts need equal numbers of GPU devices, but task 0 has 0 and task 1 has 1" },
	{ TWO_HOSTS ON(w, 0, 1, "GPU:0") ON(w, 0, 0, "GPU:0") HOST(w, 0, 2), "/job:w", NULL,
	  "task 0 has 1 and task 2 has 0" },
};

START_TEST(d7_each_host_has_as_many_devices_in_order)
{
	const struct query *query = &table_queries[_i];
	const rota_device_list *devices = device_list(query->devices);
	const struct rota_device_name spec = name_of(query->spec);
	rota_device_list hosts = { 0 }, table = { 0 };
	struct rota_error err = { 0 };
	int rc;

	assert_ok(rota_find_hosts(devices, &spec, &hosts, &err));
	rc = rota_find_host_devices(devices, &hosts, "GPU", &table, &err);
	check(query, rc, &table, err);
	free(hosts.items);
	free(table.items);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("hosts");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, d5_the_system_device_is_the_lowest_match, 0,
			    ROTA_COUNT(system_queries));
	tcase_add_loop_test(tests, d6_hosts_are_those_of_one_job_in_order, 0,
			    ROTA_COUNT(host_queries));
	tcase_add_loop_test(tests, d7_each_host_has_as_many_devices_in_order, 0,
			    ROTA_COUNT(table_queries));
	suite_add_tcase(suite, tests);
	return suite;
}
