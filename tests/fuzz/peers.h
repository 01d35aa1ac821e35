/*
 * A job in one thread, for fuzzing what a member accepts from its rings. One member, the subject,
 * runs the real code. The others are puppets, and there is no supervisor. Whenever the subject
 * would wait, the puppets make the input's next move. When there are no more, the job is stopped.
 */
#ifndef ROTA_TESTS_FUZZ_PEERS_H
#define ROTA_TESTS_FUZZ_PEERS_H

#include "tests/fuzz/fuzz.h"
#include "transport/control.h"
#include "transport/message.h"

/* What a client or a rank attaches to, to become the subject. */
#define PUPPET_JOB "puppets"

enum {
	MOST_PUPPETS = 10,
	EVERY_PUPPET = 192,
};

enum move_action {
	MOVE_SEND,     /* what the move describes, for the step that the puppet last heard of */
	MOVE_ECHO,     /* the oldest message that the puppet has had and not yet echoed */
	MOVE_COPY,     /* likewise, but it stays the oldest */
	MOVE_RETURN,   /* likewise, in the block that it was lent */
	MOVE_SCRIBBLE, /* on the link's page: the fill, at the offset that the first size gives */
	MOVE_RELEASE,  /* what the puppet has had */
	MOVE_CANCEL,
	MOVE_LEAVE,
	MOVE_ACTION_END,
};

/* An input is a list of these. Most bytes make a message that is well formed.
 */
struct move {
	uint8_t puppet; /* EVERY_PUPPET or more stands for each in turn */
	uint8_t action;
	uint8_t hurries : 1;  /* the next move follows before the subject has seen this one */
	uint8_t mischief : 7; /* the extra bytes and the patches count only if this is 1 to 31 */
	uint8_t kind, flags, plan;
	uint8_t target; /* to a worker, counted from the node that takes its first input */
	uint8_t tag;
	uint8_t later_step;
	uint8_t dtype; /* bytes stands for the job's text */
	uint8_t rank;
	uint8_t extra_bytes; /* that the spec does not account for */
	uint16_t sizes[2];
	uint8_t fill[8];
	struct {
		uint8_t offset, mask; /* XORed into the slot, once it is published */
	} patches[4];
};

struct puppet_job {
	unsigned device_count;
	unsigned subject; /* its seat. A job of graphs has one client, after the devices */
	const struct rota_fds *plans; /* NULL for ranks */
	const char *text;
};

/* Returns the subject's socket, which holds its introductions. */
int puppets_begin(const struct puppet_job *job, const char *data, size_t size_bytes);

/* Once the subject has closed. Returns how many steps it has told a puppet that it has finished. */
unsigned puppets_end(void);

#endif
