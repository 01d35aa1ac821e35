/* Groups of ranks, and the collectives that wait on them. Each group runs one at a time. */
#ifndef ROTA_RANK_GROUP_H
#define ROTA_RANK_GROUP_H

#include "base/intern.h"
#include "base/list.h"
#include "collective/call.h"

struct rota_call_record;
struct rota_endpoint;

struct rota_work {
	struct rota_rank *rank;
	struct rota_group *group; /* NULL once it has finished */
	struct rota_work *next;	  /* in its group, or among the spare ones */
	struct rota_work *older;  /* of all that the rank has made */
	int64_t stalled_ns;	  /* when it was first seen to wait, or 0 */
	int64_t probe_ns;	  /* when next to look for a deadlock */
	struct rota_call call;
	struct rota_error outcome;
	uint32_t destinations[ROTA_MAX_DEVICES];
};

struct rota_group {
	uint64_t id; /* the tag of its messages: a digest of the members, and which such group it is
		      */
	struct rota_work *first;
	struct rota_work *last;
	struct rota_rank *rank;
	struct rota_call_record *last_call; /* the rank's, in its bulletin */
	struct rota_clique clique;
	uint64_t finished; /* collectives */
	uint64_t doomed;   /* the first that some member will not finish, or UINT64_MAX */
	int64_t timeout_ns;
	struct rota_list place;
	uint8_t indices[ROTA_MAX_DEVICES]; /* by seat */
	struct rota_error doom;		   /* why not */
	struct rota_error broken;	   /* why no collective can follow, if none can */
	struct rota_value_queue inboxes[];
};

/* A rank's groups. */
struct rota_groups {
	struct rota_group *all;
	struct rota_group *recent;
	size_t unfinished;
	const struct rota_work *blocking; /* that a caller waits for, with no limit of its own */
	struct rota_list list;
	size_t count;
	struct rota_value_queue early; /* messages for groups that have not been made here yet */
	struct rota_intern digests;
	ROTA_ARRAY(uint32_t) made; /* how many groups, for each digest */
	struct rota_work *spare_works;
	struct rota_work *newest_work;
	size_t work_count;
};

struct rota_group_text {
	char text[64];
};

/* group.c */

/* Makes the group of all ranks. */
int rota_groups_init(struct rota_rank *rank, struct rota_error *err);

/* Frees every group and work. Their messages go with the store. */
void rota_groups_deinit(struct rota_groups *groups);

/* NULL if it has not been made, or has been freed. */
struct rota_group *rota_groups_find(struct rota_groups *groups, uint64_t id);

/* Takes over a ROTA_MESSAGE_COLLECTIVE. One that is flagged as the last is a farewell. */
void rota_groups_accept(struct rota_groups *groups, unsigned seat, struct rota_value *message);

/* After a rank has gone, or the endpoint has failed. */
void rota_groups_reconsider(struct rota_groups *groups);

/* Such as "group 0,2,4". */
struct rota_group_text rota_group_text(const struct rota_group *group);

/* work.c */

/* Takes its collectives as far as they can go. */
void rota_group_advance(struct rota_group *group);

/* Fails its collectives, now and later, and tells the other members that @farewell is why. */
ROTA_COLD void rota_group_break(struct rota_group *group, const struct rota_error *cause,
				const struct rota_error *farewell);

/* calls.c */

/* Sets up @work for what the user has asked; a bad argument becomes its refusal. */
void rota_work_describe(struct rota_work *work, struct rota_group *group,
			const struct rota_collective *call);

/* stalls.c */

/* Ends collectives that have waited too long, and brings *@wake_ns forward for the rest. */
void rota_groups_watch(struct rota_endpoint *endpoint, int64_t *wake_ns);

/* Takes over a ROTA_MESSAGE_PROBE. */
void rota_groups_hear_probe(struct rota_rank *rank, struct rota_link *from,
			    struct rota_value *message);

/* Such as "rank 0 is in barrier of group 0,1, and waits for rank 1", as a message. */
void rota_group_explain_wait(const struct rota_group *group, int code, struct rota_error *err);

#endif
