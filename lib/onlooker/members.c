/* Reading who is in each seat, how they are, and what they have been sent. */
#include <unistd.h>

#include "onlooker/reading.h"
#include "transport/link.h"

/* A segment, or a negative errno. */
static int open_memory(const struct rota_reading *reading, unsigned seat)
{
	return rota_process_open_segment(reading->snapshot->job.supervisor,
					 atomic_load(&reading->board->seats[seat].memory_fd),
					 "rota-member");
}

/* Mapping a page that its member has not reserved would make the kernel allocate it. */
static struct rota_window open_page(int memory, unsigned seat, size_t size_bytes)
{
	const off_t offset = (off_t)(seat * ROTA_SHM_PAGE_BYTES);
	const off_t data = memory < 0 ? -1 : lseek(memory, offset, SEEK_DATA);

	if (data < 0 || data >= offset + (off_t)size_bytes)
		return (struct rota_window){ 0 };
	return rota_window_open(memory, (uint64_t)offset, size_bytes);
}

static void open_bulletin(struct rota_reading *reading, const struct rota_member_view *member)
{
	const int memory = open_memory(reading, member->seat);
	const struct rota_window window =
		open_page(memory, member->seat, sizeof(struct rota_bulletin));
	const struct rota_bulletin *bulletin = window.base;

	if (memory >= 0)
		close(memory);
	if (bulletin && atomic_load(&bulletin->incarnation) == member->incarnation)
		reading->bulletins[member->seat] = window;
	else
		rota_window_close(window);
}

static enum rota_member_state state_of_process(const struct rota_reading *reading,
					       const struct rota_member_view *member,
					       enum rota_member_state if_alive)
{
	const enum rota_process_state state = member->host == reading->snapshot->host
						      ? rota_process_state_of(member->pid)
						      : ROTA_PROCESS_ALIVE;

	if (state == ROTA_PROCESS_ALIVE)
		return if_alive;
	return state == ROTA_PROCESS_STOPPED ? ROTA_MEMBER_STOPPED : ROTA_MEMBER_DEAD;
}

static struct rota_node_view node_at(const struct rota_reading *reading,
				     const struct rota_member_view *worker, rota_position position)
{
	return rota_reading_node(reading, (position >> 32) - 1, worker->device, (uint32_t)position);
}

static void read_worker(const struct rota_reading *reading, struct rota_member_view *worker)
{
	const struct rota_worker_record *record = &reading->board->workers[worker->seat];
	const struct rota_pulse *pulse = &record->pulse;
	const uint32_t state = atomic_load(&record->state);

	worker->talks = rota_reading_devices(reading, record->talks);
	worker->restarts = atomic_load(&record->restarts);
	memcpy(worker->last_loss, record->last_loss, sizeof(worker->last_loss) - 1);
	if (state == ROTA_WORKER_DOWN || state == ROTA_WORKER_DOWN_FOR_GOOD) {
		worker->state =
			state == ROTA_WORKER_DOWN ? ROTA_MEMBER_RESTARTING : ROTA_MEMBER_DEAD;
		worker->pid = 0;
		return;
	}
	if (state == ROTA_WORKER_READY)
		worker->state = state_of_process(reading, worker, ROTA_MEMBER_RUNNING);
	else
		worker->state = worker->pid
					? state_of_process(reading, worker, ROTA_MEMBER_STARTING)
					: ROTA_MEMBER_STARTING;
	if (rota_load_flag(&pulse->is_running_nodes))
		worker->node = node_at(reading, worker, rota_pulse_get(pulse, position));
	if (!rota_pulse_get(pulse, awaited_mark))
		return;
	worker->gpu_node = node_at(reading, worker, rota_pulse_get(pulse, device_position));
	worker->gpu_in_collective = rota_load_flag(&pulse->device_in_collective);
}

/* A launched program need never join. It is absent only once another has. */
static void read_outsider(const struct rota_reading *reading, const struct rota_seat *seat,
			  struct rota_member_view *member)
{
	member->pid = atomic_load(&seat->launched_pid);
	if (!member->pid)
		member->state = ROTA_MEMBER_ABSENT;
	else if (rota_load_flag(&seat->has_exited))
		member->state = ROTA_MEMBER_LEFT;
	else
		member->state = state_of_process(reading, member, ROTA_MEMBER_RUNNING);
}

static enum rota_member_state state_of_guest(const struct rota_reading *reading,
					     const struct rota_seat *seat,
					     const struct rota_member_view *member)
{
	if (atomic_load(&seat->left_ns))
		return ROTA_MEMBER_LEFT;
	/* Before /proc, where its pid may be another's by now. */
	if (atomic_load(&seat->oldest_alive) > member->incarnation)
		return ROTA_MEMBER_DEAD;
	return state_of_process(reading, member, ROTA_MEMBER_RUNNING);
}

static void read_member(struct rota_reading *reading, unsigned index)
{
	const struct rota_snapshot *snapshot = reading->snapshot;
	const struct rota_seat *seat = &reading->board->seats[index];
	struct rota_member_view *member = &snapshot->members[index];
	const bool is_device = index < snapshot->device_count;

	member->seat = index;
	member->incarnation = atomic_load(&seat->incarnation);
	member->pid = atomic_load(&seat->pid);
	if (is_device)
		member->placement = reading->board->placements[index];
	if (rota_seat_is_worker(snapshot, index))
		read_worker(reading, member);
	else if (member->incarnation)
		member->state = state_of_guest(reading, seat, member);
	else
		read_outsider(reading, seat, member);
	if (!member->incarnation)
		return;
	open_bulletin(reading, member);

	const struct rota_bulletin *bulletin = reading->bulletins[index].base;

	/* Until then the figures are those of the last in this seat. */
	if (!bulletin || !atomic_load(&bulletin->edition_count))
		return;
	member->held_bytes = atomic_load(&seat->usage.held_bytes);
	member->lent_bytes = atomic_load(&seat->usage.lent_bytes);
	member->reserved_bytes = atomic_load(&seat->usage.arena_bytes);
}

static void note_joining_ranks(struct rota_snapshot *snapshot)
{
	unsigned joined = 0;

	for (unsigned seat = 0; seat < snapshot->device_count; seat++)
		joined += snapshot->members[seat].incarnation != 0;
	if (!snapshot->has_ranks || !joined || joined == snapshot->device_count)
		return;
	for (unsigned seat = 0; seat < snapshot->device_count; seat++) {
		struct rota_member_view *member = &snapshot->members[seat];

		if (member->state == ROTA_MEMBER_RUNNING)
			member->state =
				member->incarnation ? ROTA_MEMBER_JOINING : ROTA_MEMBER_ABSENT;
	}
}

/* What @member last said of its link to @peer; NULL if it has said nothing. */
static const struct rota_tally *tally_of(const struct rota_reading *reading,
					 const struct rota_member_view *member,
					 const struct rota_member_view *peer)
{
	const struct rota_bulletin *bulletin = reading->bulletins[member->seat].base;
	const struct rota_tally *tally = bulletin ? &bulletin->tallies[peer->seat] : NULL;

	return tally && atomic_load(&tally->peer_incarnation) == peer->incarnation ? tally : NULL;
}

/* The ring lags behind its reader and misses what has spilled; a bulletin may be old. */
static void count_unread(const struct rota_reading *reading, const void *page,
			 const struct rota_member_view *sender, struct rota_member_view *receiver)
{
	const struct rota_tally *sent = tally_of(reading, sender, receiver);
	const struct rota_tally *taken = tally_of(reading, receiver, sender);
	struct rota_ring_progress ring =
		rota_link_progress(page, sender->incarnation > receiver->incarnation);

	if (sent)
		ring.written = rota_ring_later(ring.written, atomic_load(&sent->written));
	if (taken)
		ring.read = rota_ring_later(ring.read, atomic_load(&taken->read));
	receiver->unread += (rota_ring_later(ring.written, ring.read) - ring.read) / ROTA_RING_STEP;
}

/* Those in its memory, which are to members older than it. */
static void read_links(const struct rota_reading *reading, struct rota_member_view *newer)
{
	const int memory = open_memory(reading, newer->seat);

	for (unsigned seat = 0; seat < reading->snapshot->seat_count; seat++) {
		struct rota_member_view *older = &reading->snapshot->members[seat];

		if (!older->incarnation || older->incarnation >= newer->incarnation)
			continue;

		const struct rota_window page = open_page(memory, seat, rota_link_page_bytes);

		if (!page.base)
			continue;
		count_unread(reading, page.base, newer, older);
		count_unread(reading, page.base, older, newer);
		rota_window_close(page);
	}
	if (memory >= 0)
		close(memory);
}

void rota_reading_add_members(struct rota_reading *reading)
{
	struct rota_snapshot *snapshot = reading->snapshot;

	for (unsigned seat = 0; seat < snapshot->seat_count; seat++)
		read_member(reading, seat);
	note_joining_ranks(snapshot);
	for (unsigned seat = 0; seat < snapshot->seat_count; seat++)
		if (reading->bulletins[seat].base)
			read_links(reading, &snapshot->members[seat]);
}
