/* CPU sets written as lists, such as "0-3,8". */
#ifndef ROTA_TESTS_TOPOLOGY_SETS_H
#define ROTA_TESTS_TOPOLOGY_SETS_H

#include <stdbool.h>

#include "tests/support/suite.h"
#include "topology/machine.h"

static inline cpu_set_t set_of(const char *list)
{
	hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();

	ck_assert_int_eq(hwloc_bitmap_list_sscanf(bitmap, list), 0);

	cpu_set_t set = rota_set_from_bitmap(bitmap);

	hwloc_bitmap_free(bitmap);
	return set;
}

static inline int common_count(const cpu_set_t *a, const cpu_set_t *b)
{
	cpu_set_t common;

	CPU_AND(&common, a, b);
	return CPU_COUNT(&common);
}

static inline bool is_subset(const cpu_set_t *part, const cpu_set_t *whole)
{
	return common_count(part, whole) == CPU_COUNT(part);
}

#define assert_set(set, list) ck_assert_str_eq(rota_set_text(set).text, list)

#endif
