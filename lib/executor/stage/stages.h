/*
 * Stages on a worker. This header is shared by the files of this folder.
 *
 * A Stage node that becomes ready is a row in its stage's queue. The stage has a turn in the run
 * queue like a step's, and gives way to steps while they are adding rows. So a lone request waits
 * for nobody, and the rows that gathered during one batch are the next.
 *
 * A row holds its own references, so a step may end at any moment, even while its batch runs.
 */
#ifndef ROTA_EXECUTOR_STAGE_STAGES_H
#define ROTA_EXECUTOR_STAGE_STAGES_H

#include "executor/stage/minder.h"
#include "executor/step.h"

#define ROTA_ROW_TICKET (UINT32_C(1) << 31) /* sets a row's ticket apart from a device wait's */

/* One request at one stage, from its first row until the step and its last row have ended. */
struct rota_stay {
	struct rota_list place; /* among its step's, the forgotten, or the spare ones */
	struct rota_list rows;
	struct rota_stage *stage;
	struct rota_step *step; /* NULL once that has ended */
	_Atomic bool abandoned; /* likewise, for other threads */
	void *state;
	uint64_t number;
	uint64_t last_choice; /* of a batch, that took one of its rows */
};

enum rota_row_state {
	ROTA_ROW_SPARE,
	ROTA_ROW_VOTING,
	ROTA_ROW_QUEUED,
	ROTA_ROW_RUNNING,
};

struct rota_stage_row {
	struct rota_row shown;
	struct rota_list place;	 /* in its stage's queue, or among the spare ones */
	struct rota_list by_age; /* while it is queued */
	struct rota_list in_stay;
	enum rota_row_state state;
	struct rota_stage *stage;
	struct rota_stay *stay; /* NULL if it is a stack of others */
	struct rota_stage_batch *batch;
	const struct rota_program *program;
	struct rota_firing firing;
	struct rota_urgency urgency;
	int64_t queued_ns;
	int64_t size; /* the first size of all its inputs, if it can be stacked; else -1 */
	bool runs_alone;
	bool is_in_loop;
	uint32_t ticket;
	uint32_t era;
	struct rota_envelope vote;
	struct rota_tensor **inputs; /* these lie after it, and are those of values */
	struct rota_tensor **outputs;
	struct rota_error failure;
};

struct rota_stage_batch {
	struct rota_batch shown;
	struct rota_stage *stage;
	struct rota_stage_batch *next; /* among the spare ones, or the woken */
	struct rota_row *stack;	       /* what is shown in place of several stacked rows */
	int64_t began_ns;
	uint32_t era;
	unsigned count;
	struct rota_row *rows[];
};

struct rota_stage {
	struct rota_stages *all;
	const struct rota_stage_terms *terms;
	const struct rota_stage_ops *ops;
	void *object;
	bool owns_object; /* variants share that of a sharded stage, but not its queue */
	struct rota_stage_config config;
	struct rota_stage_record *record;
	struct rota_clique *clique;
	struct rota_shard *shard; /* NULL unless it has copies on other devices */
	struct rota_list queue;
	struct rota_list by_age; /* the same rows */
	size_t queued_weight;
	bool has_changed;      /* its queue, since it last lent a slice */
	size_t slices_to_lend; /* to steps, which may add rows */
	unsigned loop_batches;
	int64_t last_batch_ns; /* how long it took */
	struct rota_turn turn;
	struct rota_timer delay;
	struct rota_list spare_rows;
	struct rota_stage_batch *spare_batches;
};

struct rota_stages {
	struct rota_executor *executor;
	ROTA_ARRAY(struct rota_stage *) loaded;
	ROTA_ARRAY(struct rota_stage_row *) rows; /* by ticket */
	ROTA_ARRAY(void *) memory;		  /* all else that is freed with them */
	struct rota_list forgotten;		  /* stays whose state is still to be freed */
	struct rota_list spare_stays;
	struct rota_keepsake *spare_keepsakes;
	_Atomic(struct rota_stage_batch *) woken;
	_Atomic unsigned wakers; /* threads in a wake, whose batch may be done before they are */
	struct rota_stage_batch *running;
	pthread_t scheduler;
	uint64_t stays_begun;
	uint64_t choices;
	struct rota_minder minder;
};

/* loading.c */

/* Creates the stages of every program, if there are any. Unload them even if it fails. */
int rota_stages_load(struct rota_executor *executor, struct rota_error *err);
void rota_stages_unload(struct rota_executor *executor);

/* Zeroed, and freed with the stages. NULL if memory ran out. */
void *rota_stages_allocate(struct rota_stages *stages, size_t size_bytes);

/* rows.c */

/* Takes the node's inputs from their slots. */
int rota_step_enter_stage(struct rota_step *step, struct rota_firing firing, bool dead,
			  struct rota_error *err);

/* For a step that has ended. */
void rota_step_leave_stages(struct rota_step *step);

/* One that belongs to no request. NULL if memory ran out. */
struct rota_stage_row *rota_row_new(struct rota_stage *stage);
void rota_row_clear(struct rota_stage_row *row);
void rota_row_free(struct rota_stage_row *row);

/* Frees it, and gives its step, if it has one, its outputs or its failure. */
void rota_row_finish(struct rota_stage_row *row, bool dead);

/* What output @index must be, as far as that is known. */
struct rota_spec rota_row_wanted(const struct rota_stage_row *row, unsigned index);
int rota_row_make_output(struct rota_stage_row *row, unsigned index, const struct rota_spec *spec,
			 size_t size_bytes, struct rota_error *err);

/* choosing.c */

void rota_stage_enqueue(struct rota_stage *stage, struct rota_stage_row *row);
void rota_stage_dequeue(struct rota_stage *stage, struct rota_stage_row *row);

/* Brings its turn and its timer into line with its queue. */
void rota_stage_schedule(struct rota_stage *stage);

/* Returns the turn of a step that is to have this slice instead, or NULL. */
struct rota_turn *rota_stage_take_turn(struct rota_stage *stage);

/* batch.c */

/* An empty one. If there is no memory, the endpoint fails and it is NULL. */
struct rota_stage_batch *rota_batch_new(struct rota_stage *stage);
void rota_batch_add(struct rota_stage_batch *batch, struct rota_stage_row *row);
void rota_batch_run(struct rota_stage_batch *batch);
bool rota_batch_is_abandoned(const struct rota_stage_batch *batch);

/* Resumes the batches that have been woken, and frees states. Says whether there were any. */
bool rota_stages_poll(struct rota_stages *stages);

/* stacking.c */

/* The first size of all the row's inputs, or -1 if they differ. */
int64_t rota_row_measure(const struct rota_stage_row *row);
bool rota_rows_stack(const struct rota_stage_row *a, const struct rota_stage_row *b);

/* Fills the stack's inputs from the rows, and cuts its outputs up for them. */
int rota_batch_stack(struct rota_stage_batch *batch, struct rota_error *err);
int rota_batch_unstack(struct rota_stage_batch *batch, struct rota_error *err);

/* calls.c */

extern const struct rota_stage_calls rota_stage_calls;

/* Drops the tensors that stages had kept, and have released. */
void rota_stages_tidy(struct rota_stages *stages);
void rota_stages_free_keepsakes(struct rota_stages *stages);

static inline struct rota_stage_row *rota_row_of(const struct rota_row *shown)
{
	return rota_container_of(shown, struct rota_stage_row, shown);
}

static inline struct rota_stage_row *rota_row_at(const struct rota_list *place)
{
	return rota_container_of(place, struct rota_stage_row, place);
}

static inline struct rota_stage_batch *rota_batch_of(const struct rota_batch *shown)
{
	return rota_container_of(shown, struct rota_stage_batch, shown);
}

static inline const struct rota_plan_result *rota_row_results(const struct rota_stage_row *row)
{
	const struct rota_plan *plan = row->program->plan;

	return rota_plan_items(
		plan, rota_plan_stage(plan, row->program->nodes[row->firing.node].stage)->results);
}

#define rota_record_add(record, field, amount)                                               \
	atomic_store_explicit(&(record)->field,                                              \
			      atomic_load_explicit(&(record)->field, memory_order_relaxed) + \
				      (uint64_t)(amount),                                    \
			      memory_order_relaxed)

#endif
