/* What one slot of a link holds: an envelope, and a tensor or a reference to one. */
#ifndef ROTA_TRANSPORT_MESSAGE_H
#define ROTA_TRANSPORT_MESSAGE_H

#include <stdatomic.h>

#include <rota/rendezvous.h>

enum {
	ROTA_INLINE_BYTES = 256, /* a larger tensor travels by reference */
	ROTA_SLOT_BYTES = 384,
	ROTA_STREAM_WINDOW = 64, /* values of one step, from one worker, that may be unread */
	ROTA_MAX_WINDOWS = 16,	 /* of one member's device memory */
	ROTA_WINDOW_SHIFT = 48,	 /* an offset in one has its number from this bit up */
};

enum rota_message_kind {
	/* Of steps. */
	ROTA_MESSAGE_START = 1,	    /* from the client; any tensor is a struct rota_urgency */
	ROTA_MESSAGE_EDGE,	    /* the target is a Recv, or an output of the graph */
	ROTA_MESSAGE_ABORT,	    /* between workers, or from a client on another host */
	ROTA_MESSAGE_LOOP_CREDIT,   /* the sender has finished that many more iterations */
	ROTA_MESSAGE_STREAM,	    /* to the client; the target is a stream of the graph */
	ROTA_MESSAGE_STREAM_CREDIT, /* from it: the user has read that many more values */
	ROTA_MESSAGE_REPORT,	    /* to it: the step has ended on this worker */
	/* Of steps, where the target is the receiver's node, and of ranks. */
	ROTA_MESSAGE_COLLECTIVE,
	ROTA_MESSAGE_STAGE_COLLECTIVE, /* between the copies of a stage; the tag is the era */
	/* Of workers and their sequencer. The target of the first two is an instance. */
	ROTA_MESSAGE_VOTE,
	ROTA_MESSAGE_WITHDRAWAL,
	ROTA_MESSAGE_VERDICT, /* launch, unless it is flagged as dead or failed */
	/* For an instance of a stage, in the era of the step. The tag is a count of rows. */
	ROTA_MESSAGE_PROPOSAL,
	ROTA_MESSAGE_BATCH,
	/* Of ranks. The target is the sender's number for a key. */
	ROTA_MESSAGE_KEYED,
	ROTA_MESSAGE_DEFINE_KEY, /* with the text that the number stands for from now on */
	ROTA_MESSAGE_PROBE,	 /* for a deadlock between collectives */
};

enum rota_message_flag {
	ROTA_FLAG_DEAD = 1 << 0,
	ROTA_FLAG_FAILED = 1 << 1, /* any tensor is from rota_link_send_error() */
	ROTA_FLAG_LAST = 1 << 2,   /* the sender has finished the step, or given up collectives */
	ROTA_FLAG_COLLECTIVE_SHIFT = 3, /* see rota_collective_flags() */
};

/* One run of a plan. A client reuses a request's number once it has stopped waiting for it. */
struct rota_step_id {
	uint64_t sequence;    /* counts the client's steps from 1 */
	uint32_t incarnation; /* of the client, or the graph's era if that is newer */
	uint16_t seat;
	uint16_t request;
};

/* What decides between steps. The default is { 0, ROTA_NEVER }. */
struct rota_urgency {
	int64_t priority;
	int64_t deadline_ns;
};

/* The link carries it and does not read it. */
struct rota_envelope {
	uint8_t kind;
	uint8_t flags;
	uint16_t plan;
	uint32_t target;
	union {
		struct rota_step_id step;
		struct rota_side side;
		struct {
			uint64_t route; /* its root, or a digest of its destinations */
			uint64_t instance;
		} call; /* a rank's collective */
	};
	uint64_t tag; /* the iteration, which is 0 outside loops; or a rank's group */
};

enum rota_carriage {
	/* Up to ROTA_INLINE_BYTES: that many bytes follow the dimensions. */
	ROTA_CARRIAGE_LENT = 0xfffc,  /* a rota_reference into the sender's arena follows */
	ROTA_CARRIAGE_LENT_FOR_DMA,   /* likewise, and the block will never be drained */
	ROTA_CARRIAGE_LENT_ON_DEVICE, /* or into one of its windows */
	ROTA_CARRIAGE_RETURNED,	      /* one follows that ends the receiver's loan */
};

struct rota_reference {
	uint64_t offset;
	uint64_t size_bytes;
	uint32_t loan;
	uint32_t capacity_bytes; /* if not 0, the borrower may fill the block and send it back */
};

struct rota_message {
	_Atomic uint32_t stamp; /* the ring's */
	uint8_t dtype;		/* 0 if there is no tensor */
	uint8_t rank;
	uint16_t carriage;
	struct rota_envelope envelope;
	int64_t body[ROTA_MAX_RANK + ROTA_INLINE_BYTES / sizeof(int64_t)]; /* dimensions first */
};

_Static_assert(offsetof(struct rota_message, body) == 40, "the body starts on the first line");
_Static_assert(sizeof(struct rota_message) <= ROTA_SLOT_BYTES, "a message fits in a slot");

#endif
