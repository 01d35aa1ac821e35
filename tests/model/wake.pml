/*
 * Waking: shm/doorbell.h and a seat's attention counter, as lib/transport uses them.
 *
 * One member polls and sleeps. A peer sends it messages, another nudges it, the supervisor sends
 * it a packet, and a latecomer rings for the seat's previous holder.
 *
 * Checked in every state: if the member is asleep with no wake-up on its way, it has seen the news
 * of every sender that has finished. No later step of anyone else is counted on, so this holds if
 * any of them stops for ever, anywhere.
 */
#define THREADS 3 /* the member, and two of the others at a time */
#define BELL 0
#define ATTENTION 1
#define STAMP 2 /* stands for a ring: how many messages have been published */
#define NOTICE 3 /* what a nudge is about, such as a cancelled request */
#define ATOMICS 4
#define PLAINS 1
#include "memory.pml"

#define MEMBER 1
#define PREVIOUS_MEMBER 2
#define SLEEP(owner, count) ((owner) << 5 | (count))
#define OWNER(sleep) ((sleep) >> 5)

/* The kernel's. An edge stays until a wait takes it. System calls order no memory here. */
bool bell_edge, socket_edge;

bool asleep, stranded;
byte sleep[THREADS]; /* what each sender has read from the bell */
byte messages_sent, messages_seen, notices_sent, notices_seen;
bool packet_sent, packet_seen;

inline wake(owner) {
	bell_edge = bell_edge || owner == MEMBER
}

inline clear_bell() {
	if
	:: BUG_BELL_CLEARED_BLINDLY -> store(BELL, 0, CLEAR_BELL)
	:: else -> compare_exchange(BELL, sleep[me], 0, CLEAR_BELL)
	fi
}

/* Adds 1 to @sent with its last step. */
inline ring(owner, sent) {
	atomic {
		load(BELL, READ_BELL, sleep[me]);
		if
		:: OWNER(sleep[me]) == owner || sleep[me] && BUG_OWNER_IGNORED
		:: else -> sleep[me] = 0; sent++
		fi
	}
	if
	:: atomic { sleep[me] && !BUG_BELL_CLEARED_BEFORE_WAKING -> wake(owner) }
		atomic { clear_bell(); sleep[me] = 0; sent++ }
	:: atomic { sleep[me] && BUG_BELL_CLEARED_BEFORE_WAKING -> clear_bell() }
		atomic { wake(owner); sleep[me] = 0; sent++ }
	:: !sleep[me]
	fi
}

/* rota_link_post(), then rota_outbox_flush(). */
proctype peer(byte me, count) {
	do
	:: atomic { messages_sent < count -> store(STAMP, messages_sent + 1, PUBLISH) }
		fence(FLUSH_FENCE);
		ring(MEMBER, messages_sent)
	:: atomic { messages_sent == count -> catch_up(); break }
	od
}

/* rota_link_nudge() and rota_endpoint_nudge(). */
proctype nudger(byte me, count) {
	do
	:: atomic { notices_sent < count -> store(NOTICE, notices_sent + 1, RELAXED) }
		increment(ATTENTION, DRAW_ATTENTION);
		fence(NUDGE_FENCE);
		ring(MEMBER, notices_sent)
	:: atomic { notices_sent == count -> catch_up(); break }
	od
}

/* It does not ring, since the socket ends a sleep. So the packet counts as soon as it is sent. */
proctype supervisor(byte me) {
	d_step { socket_edge = true; packet_sent = true }
	atomic { increment(ATTENTION, DRAW_ATTENTION); catch_up() }
}

proctype latecomer(byte me) {
	byte sent;

	ring(PREVIOUS_MEMBER, sent);
	catch_up()
}

inline attend() {
	if
	:: atomic { !BUG_ATTENTION_NOTED_AFTER_LOOKING -> load(ATTENTION, ATTEND, attention_seen) }
		packet_seen = packet_sent;
		load(NOTICE, RELAXED, notices_seen)
	:: atomic { BUG_ATTENTION_NOTED_AFTER_LOOKING -> packet_seen = packet_sent }
		load(NOTICE, RELAXED, notices_seen);
		load(ATTENTION, ATTEND, attention_seen)
	fi
}

inline needs_attention() {
	atomic { load(ATTENTION, CHECK_ATTENTION, found); found = found != attention_seen }
}

inline has_work() {
	atomic {
		load(STAMP, PEEK, found);
		found = found != messages_seen && !BUG_RINGS_NOT_RECHECKED
	}
	atomic {
		if
		:: !found && !BUG_ATTENTION_NOT_RECHECKED -> needs_attention()
		:: else
		fi;
		asleep = !found && !BUG_ARMED_AFTER_LOOKING
	}
}

/* A real count never comes round again. The least that is nowhere to be seen does as well. */
#define IS_AROUND(bell) (sleep[1] == bell || sleep[2] == bell || \
	words[BELL].by_age[1].value == bell || words[BELL].by_age[2].value == bell)

inline arm() {
	d_step {
		count = 1;
		do
		:: IS_AROUND(SLEEP(MEMBER, count)) && !BUG_SLEEPS_NOT_COUNTED -> count++
		:: else -> break
		od;
		store(BELL, SLEEP(MEMBER, count), ARM);
		count = 0
	}
	fence(ARM_FENCE)
}

inline wake_up() {
	if
	:: socket_edge && !BUG_SOCKET_DRAWS_NO_ATTENTION -> increment(ATTENTION, DRAW_ATTENTION)
	:: else
	fi;
	bell_edge = false;
	socket_edge = false;
	asleep = false
}

inline sleep_on_doorbell() {
	if
	:: !BUG_ARMED_AFTER_LOOKING -> arm(); has_work()
	:: BUG_ARMED_AFTER_LOOKING -> has_work(); arm(); asleep = !found
	fi;
	if
	:: atomic { asleep -> wake_up() } /* on an edge, or for any other reason */
	:: d_step { !asleep -> found = false }
	fi;
	store(BELL, 0, DISARM)
}

proctype member(byte me) {
	byte attention_seen, count, found;

	do
	:: needs_attention();
		if
		:: found -> found = false; attend()
		:: else
		fi
	:: load(STAMP, PEEK, messages_seen)
	:: sleep_on_doorbell()
	od
}

#define STRANDED (asleep && !bell_edge && !socket_edge && \
	(messages_seen < messages_sent || notices_seen < notices_sent || packet_seen < packet_sent))

init {
	atomic {
		start_memory();
		run member(0);
		if
		:: run peer(1, 2); run nudger(2, 0)
		:: run peer(1, 0); run nudger(2, 2)
		:: run peer(1, 1); run nudger(2, 1)
		:: run peer(1, 1); run latecomer(2)
		:: run peer(1, 1); run supervisor(2)
		:: run nudger(1, 1); run supervisor(2)
		fi
	}
	atomic { STRANDED -> stranded = true; assert(!stranded) }
}
