/*
 * When each GPU clique forms, and when it is given up. Forming blocks until every member does it,
 * so of cliques that overlap only one forms at a time.
 *
 * A clique goes with its sequencer too, which may have told only some of the members to launch.
 */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/supervisor.h"

static bool is_forming(const struct rota_formation *formation)
{
	return formation->incarnation &&
	       !rota_device_sets_equal(&formation->unformed, &(struct rota_device_set){ 0 });
}

bool rota_formation_is_ready(const struct rota_formation *formation)
{
	return formation->incarnation && !is_forming(formation);
}

static bool has_its_workers(const struct rota_supervisor *supervisor,
			    const struct rota_formation *formation)
{
	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++)
		if (rota_device_set_has(&formation->needs, seat) &&
		    !rota_post_is_ready(&supervisor->recovery.posts[seat]))
			return false;
	return !rota_supervisor_has_failed(supervisor);
}

static bool has_to_wait_its_turn(const struct rota_supervisor *supervisor, unsigned number)
{
	const struct rota_clique_record *records = supervisor->board->cliques;

	for (unsigned other = 0; other < supervisor->board->clique_count; other++)
		if (is_forming(&supervisor->recovery.formations[other]) &&
		    rota_device_sets_overlap(&records[other].members, &records[number].members))
			return true;
	return false;
}

void rota_cliques_review(struct rota_supervisor *supervisor)
{
	struct rota_formation *formations = supervisor->recovery.formations;
	const struct rota_board *board = supervisor->board;

	for (unsigned i = 0; i < board->clique_count; i++)
		if (!has_its_workers(supervisor, &formations[i]))
			formations[i].incarnation = 0;
	for (unsigned i = 0; i < board->clique_count; i++) {
		if (formations[i].incarnation || !has_its_workers(supervisor, &formations[i]) ||
		    has_to_wait_its_turn(supervisor, i) ||
		    !rota_outage_is_due(supervisor, &formations[i].outage))
			continue;
		formations[i].incarnation = rota_supervisor_next_incarnation(supervisor);
		formations[i].unformed = board->cliques[i].members;
	}
}

bool rota_cliques_publish(struct rota_supervisor *supervisor)
{
	bool changed = false;

	for (unsigned i = 0; i < supervisor->board->clique_count; i++) {
		const struct rota_formation *formation = &supervisor->recovery.formations[i];
		struct rota_clique_record *record = &supervisor->board->cliques[i];

		atomic_store(&record->formed, rota_formation_is_ready(formation));
		changed |= atomic_exchange(&record->incarnation, formation->incarnation) !=
			   formation->incarnation;
	}
	return changed;
}

static void pass_on_id(struct rota_supervisor *supervisor, const struct rota_packet *offer)
{
	struct rota_clique_record *record = &supervisor->board->cliques[offer->seat];

	memcpy(record->id, offer->clique_id, sizeof(record->id));
	atomic_store(&record->offered, offer->incarnation);
	rota_supervisor_nudge_all(supervisor);
}

static void name_clique(const struct rota_board *board, unsigned number, struct rota_error *cause)
{
	const struct rota_clique_key *key = &board->cliques[number].key;
	const char *after = " failed on ";

	for (uint32_t rank = key->size; rank--;) {
		rota_error_prefix(cause, "%s%s",
				  rota_device_text(board->devices[key->ids[rank]]).text, after);
		after = ",";
	}
	rota_error_prefix(cause, "the clique ");
}

/* A member can meet the effects of a death before the supervisor has heard of it. */
static void note_broken(struct rota_supervisor *supervisor, uint32_t reporter,
			struct rota_packet *packet)
{
	struct rota_formation *formation = &supervisor->recovery.formations[packet->seat];
	const struct rota_board *board = supervisor->board;

	for (uint32_t seat = 0; formation->incarnation && seat < board->device_count; seat++)
		if (rota_device_set_has(&formation->needs, seat) && !rota_board_is_far(board, seat))
			rota_worker_check_alive(supervisor->recovery.posts[seat].worker);
	if (!formation->incarnation)
		return;
	rota_error_prefix(&packet->error, "%s: ", rota_seat_text(board, reporter).text);
	name_clique(board, packet->seat, &packet->error);
	formation->incarnation = 0;
	rota_outage_begin(supervisor, &formation->outage, &packet->error, "formed again");
}

void rota_cliques_hear(struct rota_supervisor *supervisor, uint32_t seat,
		       struct rota_packet *packet)
{
	if (packet->seat >= supervisor->board->clique_count)
		return;

	struct rota_formation *formation = &supervisor->recovery.formations[packet->seat];

	if (!formation->incarnation || packet->incarnation != formation->incarnation)
		return;
	if (packet->kind == ROTA_PACKET_CLIQUE_ID) {
		pass_on_id(supervisor, packet);
	} else if (packet->kind == ROTA_PACKET_CLIQUE_FORMED) {
		rota_device_set_remove(&formation->unformed, seat);
		if (rota_formation_is_ready(formation))
			formation->outage.ended_ns = rota_now_ns();
	} else if (packet->kind == ROTA_PACKET_CLIQUE_BROKEN) {
		note_broken(supervisor, seat, packet);
	}
	rota_recovery_review(supervisor);
}
