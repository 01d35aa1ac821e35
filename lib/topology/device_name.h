/* Device names, such as /job:localhost/replica:0/task:0/device:GPU:1. Any field may be unset. */
#ifndef ROTA_TOPOLOGY_DEVICE_NAME_H
#define ROTA_TOPOLOGY_DEVICE_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rota/status.h>

#include "topology/device_id.h"

/* The longest job name or device type, in characters. */
#define ROTA_DEVICE_WORD_MAX 63

struct rota_device_number {
	bool set;
	uint32_t value; /* 0 when unset */
};

/* All zeros is the name with nothing set. */
struct rota_device_name {
	char job[ROTA_DEVICE_WORD_MAX + 1]; /* empty when unset, as is type */
	struct rota_device_number replica;
	struct rota_device_number task;
	char type[ROTA_DEVICE_WORD_MAX + 1];
	struct rota_device_number id;
};

extern const struct rota_device_name rota_this_host;

struct rota_device_name_text {
	char text[256];
};

/*
 * Reads /job:NAME, /replica:N, /task:N, /device:TYPE[:N], /cpu:N and /gpu:N in any order. The last
 * repeat wins, and "*" is unset. @text needs no terminator. Failure is ROTA_INVALID_ARGUMENT, and
 * leaves @out untouched.
 */
int rota_device_name_parse(const char *text, size_t length, struct rota_device_name *out,
			   struct rota_error *err);

/* Likewise for a local name, TYPE:N. */
int rota_device_name_parse_local(const char *text, size_t length, struct rota_device_name *out,
				 struct rota_error *err);

/* The set fields, in the order above. An id without a type is dropped. */
struct rota_device_name_text rota_device_name_text(const struct rota_device_name *name);

/* Whether each field that is set in @pattern is set, and equal, in @name. */
bool rota_device_name_matches(const struct rota_device_name *pattern,
			      const struct rota_device_name *name);

/* Whether job, replica and task are all set, and equal. */
bool rota_device_name_same_address_space(const struct rota_device_name *a,
					 const struct rota_device_name *b);

/* Adds the fields of @other. A conflict is ROTA_INVALID_ARGUMENT, and leaves @name untouched. */
int rota_device_name_merge(struct rota_device_name *name, const struct rota_device_name *other,
			   struct rota_error *err);

/* Likewise, but conflicting types clear type and id, and conflicting ids clear id. */
int rota_device_name_merge_soft(struct rota_device_name *name, const struct rota_device_name *other,
				struct rota_error *err);

/*
 * Finds the device that @name stands for, whose task is its host. An unset task or id is 0. A job
 * other than /job:localhost/replica:0, or a type that is not CPU or GPU, is ROTA_INVALID_ARGUMENT.
 */
int rota_device_name_resolve(const struct rota_device_name *name, struct rota_device_id *out,
			     struct rota_error *err);

#endif
