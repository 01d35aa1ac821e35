/*
 * The allowed cores lie in a row, in the order of hwloc's tree, so that each package, NUMA node
 * and L3 cache is a span of the row. A worker starts with the span nearest its device. Spans are
 * then cut, at the outermost boundary first, until no two workers overlap.
 */
#include "topology/share.h"

#include <limits.h>
#include <stdlib.h>

#include "base/error.h"

struct core {
	hwloc_obj_t object;
	cpu_set_t cpus;	  /* its allowed hardware threads */
	int shared_depth; /* of the smallest object that also holds the core before */
	unsigned load;	  /* workers on it; counted only when they outnumber cores */
};

struct span {
	unsigned first;
	unsigned end;
};

struct worker {
	hwloc_obj_t home;
	struct span span; /* empty until it has one */
	unsigned turn;	  /* how many came to its core before it */
};

struct sharing {
	hwloc_topology_t topology;
	struct core *cores;
	struct worker *workers;
	unsigned core_count;
	unsigned worker_count;
};

static unsigned width(struct span span)
{
	return span.end - span.first;
}

static bool within(struct span inner, struct span outer)
{
	return width(inner) > 0 && inner.first >= outer.first && inner.end <= outer.end;
}

static void list_cores(struct sharing *sharing, const cpu_set_t *allowed)
{
	hwloc_topology_t topology = sharing->topology;
	hwloc_obj_t thread = NULL;
	hwloc_obj_t previous = NULL;

	while ((thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread))) {
		hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);

		if (!CPU_ISSET(thread->os_index, allowed))
			continue;
		if (!core)
			core = thread;
		if (core != previous) {
			struct core *next = &sharing->cores[sharing->core_count++];

			next->object = core;
			if (previous)
				next->shared_depth =
					hwloc_get_common_ancestor_obj(topology, previous, core)
						->depth;
			previous = core;
		}
		CPU_SET(thread->os_index, &sharing->cores[sharing->core_count - 1].cpus);
	}
}

static struct span span_of(const struct sharing *sharing, hwloc_obj_t object)
{
	struct span span = { 0 };

	for (unsigned i = 0; i < sharing->core_count; i++) {
		if (!hwloc_bitmap_intersects(sharing->cores[i].object->cpuset, object->cpuset))
			continue;
		if (width(span) == 0)
			span.first = i;
		span.end = i + 1;
	}
	return span;
}

static unsigned workers_within(const struct sharing *sharing, struct span span)
{
	unsigned count = 0;

	for (unsigned i = 0; i < sharing->worker_count; i++)
		count += within(sharing->workers[i].span, span);
	return count;
}

/*
 * Offers each worker its home, and then ever larger parts of the machine, until @settle accepts
 * one, as it must the whole. Small homes go first, so that a worker from afar takes no local's
 * place.
 */
static void settle_workers(struct sharing *sharing,
			   bool (*settle)(struct sharing *, struct worker *, struct span))
{
	for (int depth = hwloc_topology_get_depth(sharing->topology) - 1; depth >= 0; depth--) {
		for (unsigned i = 0; i < sharing->worker_count; i++) {
			struct worker *worker = &sharing->workers[i];

			if (worker->home->depth == depth &&
			    !settle(sharing, worker, span_of(sharing, worker->home)))
				worker->home = worker->home->parent;
		}
	}
}

static bool settle_in_span(struct sharing *sharing, struct worker *worker, struct span span)
{
	if (workers_within(sharing, span) >= width(span))
		return false;
	worker->span = span;
	return true;
}

/* Takes the emptiest core of @span, unless the loads could then not end within one of each other.
 */
static bool settle_on_core(struct sharing *sharing, struct worker *worker, struct span span)
{
	unsigned even_load = sharing->worker_count / sharing->core_count;
	unsigned extras_left = sharing->worker_count % sharing->core_count;
	unsigned best = span.first;

	if (width(span) == 0)
		return false;
	for (unsigned i = 0; i < sharing->core_count; i++)
		extras_left -= sharing->cores[i].load > even_load;
	for (unsigned i = span.first; i < span.end; i++)
		if (sharing->cores[i].load < sharing->cores[best].load)
			best = i;
	if (sharing->cores[best].load >= even_load + (extras_left > 0))
		return false;
	worker->span = (struct span){ best, best + 1 };
	worker->turn = sharing->cores[best].load++;
	return true;
}

/* A span in two sides, and what each worker can then expect. */
struct cut {
	struct span sides[2];
	unsigned workers[2];
	unsigned least_share;
	unsigned greatest_share; /* UINT_MAX if a side goes unused */
};

static void measure_cut(struct cut *cut)
{
	cut->least_share = UINT_MAX;
	cut->greatest_share = 0;
	for (int side = 0; side < 2; side++) {
		unsigned cores = width(cut->sides[side]);
		unsigned workers = cut->workers[side];

		if (workers == 0) {
			cut->greatest_share = UINT_MAX;
			continue;
		}
		cut->least_share = ROTA_LESSER(cut->least_share, cores / workers);
		cut->greatest_share =
			ROTA_GREATER(cut->greatest_share, (cores + workers - 1) / workers);
	}
}

static bool fairer(const struct cut *a, const struct cut *b)
{
	if (a->least_share != b->least_share)
		return a->least_share > b->least_share;
	if (a->greatest_share != b->greatest_share)
		return a->greatest_share < b->greatest_share;
	/* Cuts near the middle leave the least cutting to do. */
	return a->workers[0] * a->workers[1] > b->workers[0] * b->workers[1];
}

static struct cut fairest_cut(const struct sharing *sharing, struct span span, unsigned count)
{
	struct cut best = { 0 };
	int outermost = INT_MAX;

	for (unsigned at = span.first + 1; at < span.end; at++)
		outermost = ROTA_LESSER(outermost, sharing->cores[at].shared_depth);
	for (unsigned at = span.first + 1; at < span.end; at++) {
		if (sharing->cores[at].shared_depth != outermost)
			continue;

		struct cut cut = { .sides = { { span.first, at }, { at, span.end } } };
		unsigned fewest = workers_within(sharing, cut.sides[0]);
		unsigned most = count - workers_within(sharing, cut.sides[1]);

		for (unsigned left = fewest; left <= most; left++) {
			cut.workers[0] = left;
			cut.workers[1] = count - left;
			measure_cut(&cut);
			if (fairer(&cut, &best))
				best = cut;
		}
	}
	return best;
}

/* No span holds more workers than cores, before or after. */
static void divide(struct sharing *sharing, struct span span)
{
	unsigned count = workers_within(sharing, span);

	if (count < 2)
		return;

	struct cut cut = fairest_cut(sharing, span, count);
	unsigned on_left = workers_within(sharing, cut.sides[0]);

	for (unsigned i = 0; i < sharing->worker_count; i++) {
		struct span *own = &sharing->workers[i].span;

		if (own->first == span.first && own->end == span.end)
			*own = cut.sides[on_left++ < cut.workers[0] ? 0 : 1];
	}
	divide(sharing, cut.sides[0]);
	divide(sharing, cut.sides[1]);
}

/* Deals out @cpus like cards, and keeps the hand of player @turn. */
static void deal_threads(cpu_set_t *cpus, unsigned turn, unsigned players)
{
	unsigned dealt = 0;

	for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && dealt++ % players != turn)
			CPU_CLR(cpu, cpus);
}

static struct rota_placement placement_of(const struct sharing *sharing,
					  const struct worker *worker)
{
	struct rota_placement placement = { .core_count = width(worker->span) };
	unsigned sharers = sharing->cores[worker->span.first].load;

	for (unsigned i = worker->span.first; i < worker->span.end; i++) {
		cpu_set_t nodes = rota_set_from_bitmap(sharing->cores[i].object->nodeset);

		CPU_OR(&placement.cpus, &placement.cpus, &sharing->cores[i].cpus);
		CPU_OR(&placement.numa_nodes, &placement.numa_nodes, &nodes);
	}
	/* Workers on one core still run at once if it has a hardware thread for each. */
	placement.exclusive = sharers <= (unsigned)CPU_COUNT(&placement.cpus);
	if (sharers > 1 && placement.exclusive)
		deal_threads(&placement.cpus, worker->turn, sharers);
	return placement;
}

static void share(struct sharing *sharing, double quota_cores, struct rota_placement *out)
{
	double quota_each = quota_cores / sharing->worker_count;

	if (sharing->worker_count > sharing->core_count) {
		settle_workers(sharing, settle_on_core);
	} else {
		settle_workers(sharing, settle_in_span);
		divide(sharing, (struct span){ 0, sharing->core_count });
	}
	for (unsigned i = 0; i < sharing->worker_count; i++) {
		out[i] = placement_of(sharing, &sharing->workers[i]);
		if (quota_each > 0 && quota_each < out[i].core_count)
			out[i].core_count = ROTA_GREATER(1, (uint32_t)quota_each);
	}
}

int rota_share_cores(const struct rota_machine *machine, const char *const *pci_bus_ids,
		     unsigned count, double quota_cores, struct rota_placement *out,
		     struct rota_error *err)
{
	if (count == 0)
		return ROTA_OK;

	struct sharing sharing = {
		.topology = machine->topology,
		.cores = calloc((size_t)CPU_COUNT(&machine->allowed), sizeof(struct core)),
		.workers = calloc(count, sizeof(struct worker)),
		.worker_count = count,
	};
	int rc = sharing.cores && sharing.workers ? ROTA_OK : rota_fail_memory(err);

	if (rc == ROTA_OK) {
		list_cores(&sharing, &machine->allowed);
		for (unsigned i = 0; i < count; i++)
			sharing.workers[i].home =
				pci_bus_ids[i] ? rota_machine_home_of(machine, pci_bus_ids[i])
					       : hwloc_get_root_obj(machine->topology);
		share(&sharing, quota_cores, out);
	}
	free(sharing.cores);
	free(sharing.workers);
	return rc;
}
