/* Making and freeing groups, and finding the one that a message is for. */
#include <stdio.h>
#include <stdlib.h>

#include "rank/rank.h"

enum {
	SERIAL_BITS = 24 /* of a group's id */
};

#define SERIAL_MASK ((UINT64_C(1) << SERIAL_BITS) - 1)

static struct rota_group *group_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_group, place);
}

struct rota_group *rota_groups_find(struct rota_groups *groups, uint64_t id)
{
	if (rota_likely(groups->recent->id == id))
		return groups->recent;
	rota_list_for_each(place, &groups->list)
		if (group_at(place)->id == id)
			return groups->recent = group_at(place);
	return NULL;
}

static bool was_freed(const struct rota_groups *groups, uint64_t id)
{
	const uint64_t digest = id & ~SERIAL_MASK;
	const uint32_t number = rota_intern_find(&groups->digests, &digest, sizeof(digest));

	/* Serials wrap. */
	return number < groups->made.count &&
	       ((id - groups->made.items[number]) & SERIAL_MASK) > SERIAL_MASK / 2;
}

static ROTA_COLD void hear_farewell(struct rota_group *group, struct rota_value *message)
{
	if (message->envelope.call.instance < group->doomed) {
		group->doomed = message->envelope.call.instance;
		(void)rota_value_error(message, &group->doom);
	}
	rota_value_drop(message);
}

void rota_groups_accept(struct rota_groups *groups, unsigned seat, struct rota_value *message)
{
	struct rota_group *group = rota_groups_find(groups, message->envelope.tag);

	if (rota_likely(group && !group->broken.code)) {
		if (rota_unlikely(message->envelope.flags & ROTA_FLAG_LAST))
			hear_farewell(group, message);
		else
			rota_value_enqueue(&group->inboxes[group->indices[seat]], message);
		if (group->first)
			rota_group_advance(group);
	} else if (group || was_freed(groups, message->envelope.tag)) {
		rota_value_drop(message);
	} else {
		message->sender = seat;
		rota_value_enqueue(&groups->early, message);
	}
}

void rota_groups_reconsider(struct rota_groups *groups)
{
	rota_list_for_each(place, &groups->list) {
		struct rota_group *group = group_at(place);
		const struct rota_error *failure = &group->rank->endpoint->failure;

		if (failure->code)
			rota_group_break(group, failure, NULL);
		else if (group->first)
			rota_group_advance(group);
	}
}

static int check_members(const struct rota_rank *rank, const unsigned *members, unsigned count,
			 struct rota_error *err)
{
	struct rota_device_set seen = { 0 };

	for (unsigned i = 0; i < count; i++) {
		if (members[i] >= rota_rank_count(rank))
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "the job's ranks are 0 to %u, not %u",
					 rota_rank_count(rank) - 1, members[i]);
		if (rota_device_set_has(&seen, members[i]))
			return rota_fail(err, ROTA_INVALID_ARGUMENT, "rank %u is listed twice",
					 members[i]);
		rota_device_set_add(&seen, members[i]);
	}
	if (!rota_device_set_has(&seen, rota_rank_index(rank)))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "rank %u cannot make a group that it is not in",
				 rota_rank_index(rank));
	if (rank->groups.count == ROTA_MAX_GROUPS)
		return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
				 "this rank has %d groups, which is the limit", ROTA_MAX_GROUPS);
	return ROTA_OK;
}

/* Every member gets the same, without talking. */
static bool choose_id(struct rota_groups *groups, const unsigned *members, unsigned count,
		      uint64_t *id)
{
	const uint64_t digest = rota_digest(members, count * sizeof(*members)) & ~SERIAL_MASK;

	if (!rota_array_reserve(&groups->made, 1))
		return false;

	const uint32_t number = rota_intern_add(&groups->digests, &digest, sizeof(digest));

	if (number == ROTA_INTERN_NONE)
		return false;
	if (number == groups->made.count)
		groups->made.items[groups->made.count++] = 0;
	*id = digest | (groups->made.items[number]++ & SERIAL_MASK);
	return true;
}

static int add_group(struct rota_rank *rank, const unsigned *members, unsigned count,
		     struct rota_group **out, struct rota_error *err)
{
	struct rota_endpoint *endpoint = rank->endpoint;
	struct rota_groups *groups = &rank->groups;
	struct rota_group *group = calloc(1, sizeof(*group) + count * (sizeof(group->inboxes[0]) +
								       sizeof(struct rota_link *)));

	if (!group || !choose_id(groups, members, count, &group->id)) {
		free(group);
		return rota_fail_memory(err);
	}
	group->rank = rank;
	group->last_call = &endpoint->publisher.bulletin->last_call;
	group->timeout_ns = ROTA_DEFAULT_GROUP_TIMEOUT_S * ROTA_SECOND;
	group->doomed = UINT64_MAX;
	group->clique = (struct rota_clique){
		.size = count,
		.links = (void *)(group->inboxes + count),
		.store = &endpoint->store,
		.board = endpoint->board,
		.seat = endpoint->self.seat,
	};
	for (unsigned i = 0; i < count; i++) {
		group->indices[members[i]] = (uint8_t)i;
		group->clique.links[i] = endpoint->by_seat[members[i]];
	}
	group->clique.rank = group->indices[endpoint->self.seat];
	rota_clique_form_teams(&group->clique, members);
	rota_list_append(&groups->list, &group->place);
	groups->count++;
	*out = groups->recent = group;
	return ROTA_OK;
}

int rota_groups_init(struct rota_rank *rank, struct rota_error *err)
{
	const unsigned count = rota_rank_count(rank);
	unsigned members[ROTA_MAX_DEVICES];

	rota_list_init(&rank->groups.list);
	for (unsigned i = 0; i < count; i++)
		members[i] = i;
	return add_group(rank, members, count, &rank->groups.all, err);
}

void rota_groups_deinit(struct rota_groups *groups)
{
	rota_list_for_each(place, &groups->list)
		free(group_at(place));
	while (groups->newest_work) {
		struct rota_work *work = groups->newest_work;

		groups->newest_work = work->older;
		free(work);
	}
	rota_intern_free(&groups->digests);
	free(groups->made.items);
}

struct rota_group *rota_rank_group(struct rota_rank *rank)
{
	return rank->groups.all;
}

int rota_group_new(struct rota_rank *rank, const unsigned *members, unsigned count,
		   struct rota_group **out, struct rota_error *err)
{
	int rc = rota_rank_enter(rank, err);

	if (!rc)
		rc = check_members(rank, members, count, err);
	if (!rc)
		rc = add_group(rank, members, count, out, err);

	struct rota_value_queue early = rank->groups.early;

	rank->groups.early = (struct rota_value_queue){ 0 };
	for (struct rota_value *message; (message = rota_value_dequeue(&early));)
		rota_groups_accept(&rank->groups, message->sender, message);
	rota_rank_exit(rank);
	return rc;
}

void rota_group_free(struct rota_group *group)
{
	if (!group || group == group->rank->groups.all)
		return;

	struct rota_rank *rank = group->rank;
	struct rota_error cause, farewell;

	rota_error_set(&cause, ROTA_CANCELLED, "its group has been freed");
	rota_error_set(&farewell, ROTA_UNAVAILABLE, "rank %u has freed %s", rota_rank_index(rank),
		       rota_group_text(group).text);
	(void)rota_rank_enter(rank, NULL);
	rota_group_break(group, &cause, &farewell);
	rota_list_remove(&group->place);
	rank->groups.count--;
	rank->groups.recent = rank->groups.all;
	free(group);
	rota_rank_exit(rank);
}

unsigned rota_group_index(const struct rota_group *group)
{
	return group->clique.rank;
}

unsigned rota_group_size(const struct rota_group *group)
{
	return group->clique.size;
}

void rota_group_set_timeout(struct rota_group *group, int64_t timeout_ns)
{
	(void)rota_rank_enter(group->rank, NULL);
	group->timeout_ns = timeout_ns;
	rota_endpoint_stir(group->rank->endpoint);
	rota_rank_exit(group->rank);
}

struct rota_group_text rota_group_text(const struct rota_group *group)
{
	struct rota_group_text out = { "group " };
	size_t length = strlen(out.text);

	for (unsigned i = 0; i < group->clique.size; i++) {
		if (length + sizeof(",255,...") > sizeof(out.text)) {
			snprintf(out.text + length, sizeof(out.text) - length, ",...");
			break;
		}
		length += (size_t)snprintf(out.text + length, sizeof(out.text) - length, "%s%u",
					   i ? "," : "", rota_clique_seat(&group->clique, i));
	}
	return out;
}
