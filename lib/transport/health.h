/*
 * The part of the board that says what is working: each worker's pulse, each GPU clique's
 * incarnation, and each graph's era.
 *
 * An era is a time in which all of a graph's workers and cliques stay the same. Eras and
 * incarnations are numbered by one counter, and a step carries the greater of its era and its
 * client's incarnation. So a step belongs to one era, and all who see that end drop it unasked.
 */
#ifndef ROTA_TRANSPORT_HEALTH_H
#define ROTA_TRANSPORT_HEALTH_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "device/device.h"
#include "plan/plan.h"
#include "topology/clique_key.h"
#include "transport/device_set.h"

#define ROTA_NO_ERA UINT32_MAX

enum {
	ROTA_MAX_GPU_CLIQUES = 256
};

/* One node of one plan, in the partition of the worker that publishes it. 0 is nowhere. */
typedef uint64_t rota_position;

/* The worker writes it. All is relaxed: it is only compared with what it was a while ago. */
struct rota_pulse {
	_Atomic uint64_t turns; /* of its loop */
	/* The last kernel that it began, or the first node of a run of small ones. */
	_Atomic rota_position position;
	_Atomic bool is_running_nodes;
	/* For a GPU. */
	_Atomic bool device_in_collective;
	_Atomic uint64_t awaited_mark;	       /* the next that the device will reach; 0 if idle */
	_Atomic rota_position device_position; /* the last node before that mark */
	_Atomic uint64_t awaited_abort;	       /* counts cliques aborted; 0 if none is under way */
};

enum rota_worker_state {
	ROTA_WORKER_STARTING,
	ROTA_WORKER_READY,
	ROTA_WORKER_DOWN, /* and will be restarted */
	ROTA_WORKER_DOWN_FOR_GOOD,
};

struct rota_worker_record {
	alignas(ROTA_SHM_APART) struct rota_pulse pulse;
	/* Robust, and held for the worker's life. The kernel lets go of it before all else. */
	pthread_mutex_t lifeline;
	/* The rest is the supervisor's. */
	_Atomic uint32_t state; /* enum rota_worker_state */
	_Atomic uint32_t restarts;
	uint32_t sequencer; /* the seat that orders its GPU collectives and sharded stages */
	struct rota_device_set talks; /* the devices that it has links to */
	char last_loss[360];	      /* why it last went down; onlookers may find it torn */
};

/* The supervisor's. */
struct rota_graph_record {
	_Atomic uint32_t era; /* ROTA_NO_ERA while it cannot run */
	_Atomic uint32_t cause_count;
	_Atomic bool down_for_good;
	int32_t plan_fd;	      /* the supervisor's descriptor, for onlookers */
	uint32_t first_stage;	      /* among the board's */
	struct rota_device_set needs; /* its workers, and their sequencers */
	struct rota_error causes[2];  /* written in turn, so that no reader waits for the writer */
};

/* The supervisor's. Cliques with the same key are one. */
struct rota_clique_record {
	struct rota_clique_key key; /* of seats */
	struct rota_device_set members;
	_Atomic uint32_t incarnation; /* that the members are to form or keep; 0 for none */
	_Atomic uint32_t offered;     /* the incarnation that the id is for */
	_Atomic bool formed;
	uint8_t id[ROTA_CLIQUE_ID_BYTES];
};

/* Its worker's. The fields are those of struct rota_stage_meter, and all is relaxed. */
struct rota_stage_record {
	alignas(ROTA_SHM_APART) _Atomic uint64_t rows;
	_Atomic uint64_t batches;
	_Atomic uint64_t failures;
	_Atomic uint64_t queue_ns;
	_Atomic uint64_t compute_ns;
	_Atomic uint64_t held;
};

struct rota_position_text {
	char text[256];
};

/* Ends the graph's era, if it has one. Called again, it replaces the cause. */
void rota_graph_record_take_down(struct rota_graph_record *graph, const struct rota_error *cause);

/* Fails with the latest reason for which the graph was down. */
int rota_graph_record_cause(const struct rota_graph_record *graph, struct rota_error *err);

/* Such as "MatMul 'm' (graph.yaml:7)". Empty if @device has no such node in @plans. */
struct rota_position_text rota_position_text(rota_position position,
					     const struct rota_plan *const plans[ROTA_MAX_GRAPHS],
					     struct rota_device_id device);

static inline rota_position rota_position_of(unsigned plan, uint32_t node)
{
	return (uint64_t)(plan + 1) << 32 | node;
}

/* What a client's steps carry in an era. No step carries ROTA_NO_ERA. */
static inline uint32_t rota_step_incarnation(uint32_t client_incarnation, uint32_t era)
{
	return era > client_incarnation ? era : client_incarnation;
}

#define rota_pulse_set(pulse, field, value) \
	atomic_store_explicit(&(pulse)->field, value, memory_order_relaxed)
#define rota_pulse_get(pulse, field) atomic_load_explicit(&(pulse)->field, memory_order_relaxed)

static inline void rota_pulse_beat(struct rota_pulse *pulse)
{
	rota_pulse_set(pulse, turns, rota_pulse_get(pulse, turns) + 1);
}

#endif
