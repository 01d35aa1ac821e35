/*
 * shm/ring.c and shm/ring.h, function by function, with a small ring and small chunks.
 *
 * Checked: the reader gets each message once, whole and in order; nothing is overwritten while it
 * may still be read; what is published can be read with no more help from the writer, which may
 * therefore stop anywhere; and the chunks come back.
 */
#define MESSAGES 12
#define MOST_RING_SLOTS 3
#define CHUNKS 2
#define CHUNK_SLOTS 3
#define SLOTS (MOST_RING_SLOTS + CHUNKS * CHUNK_SLOTS)
#define CHUNK_START(chunk) (MOST_RING_SLOTS + (chunk) * CHUNK_SLOTS)

/* Each slot has an atomic stamp and a plain body, which is a message or a jump's offset. */
#define THREADS 2
#define CONSUMED SLOTS
#define ATOMICS (SLOTS + 1)
#define PLAINS SLOTS
#include "memory.pml"

#define MESSAGE 1
#define JUMP 2
#define STAMP(kind) (position * 4 + kind)
#define BACK_TO_RING 0
#define BODY(message) (100 + message)
#define JUNK 255 /* left by a block's other uses; it could pass for anything */

byte ring_slots, report_slots;
byte published;
bool all_read;

/* The writer. Its chunks are a queue of `held` from `oldest` on. */

inline drop_oldest_chunk() {
	for (slot : CHUNK_START(oldest) .. CHUNK_START(oldest) + CHUNK_SLOTS - 1) {
		write(slot, JUNK);
		store(slot, JUNK, RELAXED)
	}
	slot = 0;
	mark[oldest] = 0;
	held--;
	oldest = (held -> (oldest + 1) % CHUNKS : 0)
}

inline reclaim() {
	do
	:: held && position >= mark[oldest] ->
		load(CONSUMED, READ_CONSUMED, seen);
		if
		:: seen >= mark[oldest] - BUG_CHUNK_REUSED_BEFORE_ITS_JUMP_IS_READ ->
			seen = 0;
			drop_oldest_chunk()
		:: else -> seen = 0; break
		fi
	:: else -> break
	od
}

inline find_room() {
	load(CONSUMED, READ_CONSUMED, reported);
	reclaim();
	if
	:: !spilling ->
		freed = (reported >= freed || BUG_OLD_REPORT_BELIEVED -> reported : freed);
		next = next % ring_slots;
		room = ring_slots - !BUG_NO_SLOT_KEPT_FOR_A_JUMP - (position - freed);
		room = (room < ring_slots - next -> room : ring_slots - next)
	:: else
	fi;
	reported = 0
}

inline clear_stamps(start, count) {
	for (slot : start .. start + count - 1) {
		store(slot, 0, CLEAR_STAMP)
	}
	slot = 0
}

inline jump_to(start, count) {
	if
	:: !BUG_STAMPS_NOT_CLEARED && !BUG_STAMPS_CLEARED_AFTER_THE_JUMP -> clear_stamps(start, count)
	:: else
	fi;
	write(next, start);
	store(next, STAMP(JUMP), PUBLISH_JUMP);
	if
	:: BUG_STAMPS_CLEARED_AFTER_THE_JUMP -> clear_stamps(start, count)
	:: else
	fi;
	position++;
	next = start;
	room = count - 1
}

#define NEW_CHUNK ((oldest + held) % CHUNKS)

inline spill() {
	if
	:: held < CHUNKS ->
		jump_to(CHUNK_START(NEW_CHUNK), CHUNK_SLOTS);
		left_at = (spilling -> left_at : position);
		spilling = true;
		mark[NEW_CHUNK] = position + CHUNK_SLOTS;
		held++
	:: else /* the arena cannot grow, so the claim fails */
	fi
}

inline make_room() {
	find_room();
	if
	:: !room && !spilling -> spill()
	:: !room && spilling ->
		load(CONSUMED, READ_CONSUMED, seen);
		if
		:: seen >= left_at - BUG_RING_REUSED_BEFORE_ITS_JUMP_IS_READ ->
			seen = 0;
			jump_to(BACK_TO_RING, ring_slots);
			freed = position;
			left_at = 0;
			spilling = false
		:: else -> seen = 0; spill()
		fi
	:: else
	fi
}

inline publish() {
	if
	:: !BUG_STAMP_BEFORE_BODY -> write(next, BODY(published))
	:: else
	fi;
	atomic { store(next, STAMP(MESSAGE), PUBLISH); published++ }
	if
	:: BUG_STAMP_BEFORE_BODY -> write(next, BODY(published - 1))
	:: else
	fi;
	next++;
	position++;
	room--;
	if
	:: !room -> find_room()
	:: else
	fi
}

proctype writer(byte me) {
	byte next, room, position, freed, left_at, oldest, held, mark[CHUNKS];
	byte seen, reported, slot;
	bool spilling;

	do
	:: published < MESSAGES && room -> publish()
	:: published < MESSAGES && !room -> make_room()
	:: published == MESSAGES -> break
	od;
	atomic { all_read -> catch_up() }
	reclaim();
	assert(held == spilling) /* all but the one being written have come back */
}

/* The reader. */

inline look(order) {
	atomic {
		load(next, order, stamp);
		assert(stamp != JUNK);
		stamp = (stamp == STAMP(MESSAGE) || stamp == STAMP(JUMP) -> stamp : 0);
		lost = !stamp && IS_CURRENT(next) && taken < published;
		assert(!lost)
	}
}

inline take_jump() {
	read(next, body);
	assert(body < SLOTS);
	next = body;
	body = 0;
	limit = next + (next == BACK_TO_RING -> ring_slots : CHUNK_SLOTS);
	position++;
	if
	:: !BUG_JUMP_NOT_REPORTED -> store(CONSUMED, position, FREE_JUMP)
	:: else
	fi
}

inline peek() {
	look(PEEK);
	if
	:: stamp == STAMP(JUMP) -> take_jump(); look(PEEK_AFTER_JUMP)
	:: else
	fi
}

inline pop() {
	next++;
	if
	:: next == limit -> next = 0; limit = ring_slots
	:: else
	fi;
	position++;
	if
	:: position % report_slots == 0 ->
		store(CONSUMED, position + BUG_NEXT_SLOT_FREED_TOO, FREE)
	:: else
	fi
}

proctype reader(byte me) {
	byte next, position, limit = ring_slots, taken, stamp, body;
	bool lost;

	do
	:: taken < MESSAGES ->
		peek();
		if
		:: stamp == STAMP(MESSAGE) ->
			read(next, body);
			assert(body == BODY(taken));
			body = 0;
			taken++;
			pop()
		:: else
		fi;
		stamp = 0
	:: else -> break
	od;
	all_read = true
}

init {
	byte slot;

	atomic {
		start_memory();
		for (slot : MOST_RING_SLOTS .. SLOTS - 1) {
			NEWEST(slot) = JUNK;
			plain[slot] = JUNK
		}
		/* Reports come more often than once a lap, or less. */
		if
		:: ring_slots = 3; report_slots = 2
		:: ring_slots = 2; report_slots = 4
		fi;
		run writer(0);
		run reader(1)
	}
}
