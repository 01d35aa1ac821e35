#include "collective/assignment.h"

#include "base/error.h"

const char *const rota_grouping_names[ROTA_GROUPING_END] = {
	[ROTA_OVER_NOTHING] = "",
	[ROTA_OVER_REPLICAS] = "replicas",
	[ROTA_OVER_PARTITIONS] = "partitions",
	[ROTA_OVER_BOTH] = "both",
	[ROTA_OVER_IDS] = "ids",
};

/* Number n of a group stands for the @width flat ids from first + n * stride on. */
struct numbering {
	const char *unit;
	uint32_t count;
	uint32_t own;
	uint32_t first;
	uint32_t stride;
	uint32_t width;
};

int rota_assignment_init(struct rota_assignment *out, uint32_t replicas, uint32_t partitions,
			 const uint32_t *ids, struct rota_error *err)
{
	struct rota_assignment made = { .replicas = replicas, .partitions = partitions };
	int rc = ROTA_OK;

	if (!replicas || !partitions || (uint64_t)replicas * partitions > ROTA_MAX_DEVICES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%u replicas of %u partitions are not from 1 to %d devices",
				 replicas, partitions, ROTA_MAX_DEVICES);
	for (uint32_t flat = 0; !rc && flat < replicas * partitions; flat++)
		rc = rota_clique_key_add(
			&made.devices,
			ids ? ids[flat] : flat % partitions * replicas + flat / partitions, err);
	if (!rc)
		*out = made;
	return rc;
}

int rota_assignment_find(const struct rota_assignment *assignment, uint32_t id, uint32_t *flat_id,
			 struct rota_error *err)
{
	*flat_id = rota_clique_key_find(&assignment->devices, id);
	if (*flat_id < assignment->devices.size)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "device %u is not in the assignment, which has %s", id,
			 rota_clique_key_text(&assignment->devices).text);
}

static struct numbering numbering_of(const struct rota_assignment *assignment,
				     enum rota_grouping over, uint32_t flat_id)
{
	const uint32_t replicas = assignment->replicas, partitions = assignment->partitions;
	const uint32_t replica = flat_id / partitions, partition = flat_id % partitions;

	switch (over) {
	case ROTA_OVER_REPLICAS:
		return (struct numbering){ "replica", replicas, replica, partition, partitions, 1 };
	case ROTA_OVER_PARTITIONS:
		return (struct numbering){ "partition",		 partitions, partition,
					   replica * partitions, 1,	     1 };
	case ROTA_OVER_BOTH:
		return (struct numbering){
			"replica", replicas, replica, 0, partitions, partitions
		};
	default:
		return (struct numbering){ "id", replicas * partitions, flat_id, 0, 1, 1 };
	}
}

static int add_devices(const struct rota_assignment *assignment, const struct numbering *numbering,
		       uint32_t number, struct rota_clique_key *key, struct rota_error *err)
{
	const uint32_t *ids =
		&assignment->devices.ids[numbering->first + number * numbering->stride];
	int rc = ROTA_OK;

	for (uint32_t i = 0; !rc && i < numbering->width; i++)
		rc = rota_clique_key_add(key, ids[i], err);
	return rc;
}

static int find_group(const struct rota_groups *groups, const struct numbering *numbering,
		      uint8_t *group, struct rota_error *err)
{
	bool listed[ROTA_MAX_DEVICES] = { 0 };

	for (uint32_t i = 0; i < groups->count; i++) {
		const uint32_t number = groups->numbers[i];

		if (number >= numbering->count)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "groups: %s %u is not one of 0 to %u", numbering->unit,
					 number, numbering->count - 1);
		if (listed[number])
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "groups: %s %u is listed twice", numbering->unit, number);
		listed[number] = true;
		if (number == numbering->own)
			*group = groups->group_of[i];
	}
	if (listed[numbering->own])
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "groups: none has this node's %s, %u",
			 numbering->unit, numbering->own);
}

int rota_assignment_clique(const struct rota_assignment *assignment, enum rota_grouping over,
			   const struct rota_groups *groups, uint32_t id,
			   struct rota_clique_key *out, struct rota_error *err)
{
	uint32_t flat_id;
	uint8_t group = 0;
	int rc = rota_assignment_find(assignment, id, &flat_id, err);

	if (rc)
		return rc;
	if (!groups->count && over == ROTA_OVER_IDS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "'over: ids' needs 'groups'");

	const struct numbering numbering = numbering_of(assignment, over, flat_id);

	out->size = 0;
	if (groups->count)
		rc = find_group(groups, &numbering, &group, err);
	for (uint32_t i = 0; !rc && i < groups->count; i++)
		if (groups->group_of[i] == group)
			rc = add_devices(assignment, &numbering, groups->numbers[i], out, err);
	for (uint32_t number = 0; !rc && !groups->count && number < numbering.count; number++)
		rc = add_devices(assignment, &numbering, number, out, err);
	return rc;
}
