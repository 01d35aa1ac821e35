/* What the files that take a snapshot share. Anything in a window may be torn, or nonsense. */
#ifndef ROTA_ONLOOKER_READING_H
#define ROTA_ONLOOKER_READING_H

#include "onlooker/snapshot.h"

struct rota_reading {
	struct rota_snapshot *snapshot;
	const struct rota_board *board;
	struct rota_window plans[ROTA_MAX_GRAPHS];
	struct rota_window bulletins[ROTA_MAX_SEATS];
};

/* In this order. False means that memory ran out. */
bool rota_reading_add_graphs(struct rota_reading *reading);
void rota_reading_add_members(struct rota_reading *reading);
bool rota_reading_add_waits(struct rota_reading *reading);

/* Node @index of @device's part of a graph. It has no op if there is no such node. */
struct rota_node_view rota_reading_node(const struct rota_reading *reading, uint64_t graph,
					struct rota_device_id device, uint64_t index);

/* Checks that the job is running, and can be read. Close *@out even if not. */
int rota_board_look_at(pid_t supervisor, struct rota_window *out, struct rota_error *err);

/* Copies the string at @at in a plan's text; an empty one if there is none. */
void rota_plan_copy_text(struct rota_window plan, uint32_t at, char *out, size_t size_bytes);

/* As a byte, since a bool that is neither 0 nor 1 is undefined. */
static inline bool rota_load_flag(const _Atomic bool *flag)
{
	return atomic_load((const _Atomic unsigned char *)(const void *)flag) != 0;
}

/* @set, without what is no device of the job. */
static inline struct rota_device_set rota_reading_devices(const struct rota_reading *reading,
							  struct rota_device_set set)
{
	for (unsigned seat = reading->snapshot->device_count; seat < ROTA_MAX_DEVICES; seat++)
		rota_device_set_remove(&set, seat);
	return set;
}

#endif
