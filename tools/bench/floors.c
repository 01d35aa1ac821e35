#include "tools/bench/floors.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools/bench/process.h"
#include "tools/bench/touch.h"

enum {
	SLOTS = 256
};

/* Side n writes slots[n]. Each release store pairs with the other side's spin_until(). */
struct rings {
	struct {
		_Alignas(128) _Atomic uint32_t sequence;
	} slots[2][SLOTS];
};

static void spin_until(_Atomic uint32_t *word, uint32_t sequence)
{
	while (atomic_load_explicit(word, memory_order_acquire) != sequence)
		continue;
}

static const char *ring_round_trip(const struct bench_call *call)
{
	struct rings *rings = call->context;
	const uint32_t sequence = call->sequence;

	for (unsigned turn = 0; turn < 2; turn++) {
		_Atomic uint32_t *word = &rings->slots[turn][sequence % SLOTS].sequence;

		if (call->side == turn)
			atomic_store_explicit(word, sequence, memory_order_release);
		else
			spin_until(word, sequence);
	}
	return NULL;
}

static void ring_bell(_Atomic uint32_t *bell, uint32_t sequence)
{
	atomic_store(bell, sequence);
	syscall(SYS_futex, bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void sleep_until(_Atomic uint32_t *bell, uint32_t sequence)
{
	while (atomic_load(bell) != sequence)
		syscall(SYS_futex, bell, FUTEX_WAIT, sequence - 1, NULL, NULL, 0);
}

static const char *futex_round_trip(const struct bench_call *call)
{
	struct rings *rings = call->context;
	_Atomic uint32_t *bell = &rings->slots[0][0].sequence;
	_Atomic uint32_t *reply = &rings->slots[1][0].sequence;

	if (call->side == 0) {
		ring_bell(bell, call->sequence);
		spin_until(reply, call->sequence);
	} else {
		sleep_until(bell, call->sequence);
		atomic_store_explicit(reply, call->sequence, memory_order_release);
	}
	return NULL;
}

static const char *parked_round_trip(const struct bench_call *call)
{
	struct rings *rings = call->context;

	for (unsigned turn = 0; turn < 2; turn++) {
		if (call->side == turn)
			ring_bell(&rings->slots[turn][0].sequence, call->sequence);
		else
			sleep_until(&rings->slots[turn][0].sequence, call->sequence);
	}
	return NULL;
}

static const char *touch(const struct bench_call *call)
{
	bench_produce(call, call->in);
	return bench_consume(call, call->in, bench_stamp(call, call->side));
}

/* Side 1 takes the first CPU, as rota's first worker does. */
static int serve_pinned(struct bench_server *server)
{
	const char *problem = bench_pin(0, !server->side);

	return problem ? bench_give_up(problem) : bench_serve(server);
}

static int serve_rings(bench_work *work)
{
	struct rings *rings = mmap(NULL, sizeof(*rings), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	if (rings == MAP_FAILED)
		return bench_give_up("cannot map shared memory");
	status = bench_serve_pair(serve_pinned, work, rings);
	munmap(rings, sizeof(*rings));
	return status;
}

int bench_serve_ring(void)
{
	return serve_rings(ring_round_trip);
}

int bench_serve_futex(void)
{
	return serve_rings(futex_round_trip);
}

int bench_serve_futexes(void)
{
	return serve_rings(parked_round_trip);
}

int bench_serve_touch(void)
{
	return serve_pinned(&(struct bench_server){ .work = touch });
}

int bench_serve_on_both(bench_work *work)
{
	float total = 0;

	return bench_serve_pair(serve_pinned, work, &total);
}
