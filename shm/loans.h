/*
 * What an arena's owner has lent to one peer. A loan is recorded before the peer hears of it, and
 * the table is private, so all of a dead peer's share can be taken back. A zeroed table is empty.
 */
#ifndef ROTA_SHM_LOANS_H
#define ROTA_SHM_LOANS_H

#include <stddef.h>
#include <stdint.h>

struct rota_loan {
	void *item; /* NULL while the record is free */
	size_t size_bytes;
	uint32_t next_free;
};

struct rota_loans {
	struct rota_loan *records;
	uint32_t capacity;
	uint32_t first_free; /* the capacity, if there is none */
	uint32_t count;
	size_t size_bytes;
};

/* Records a loan of @item, and gives the number by which the peer will return it. */
int rota_loans_open(struct rota_loans *loans, void *item, size_t size_bytes, uint32_t *number);

/* Ends a loan and returns its item; NULL if the peer named one that it does not hold. */
void *rota_loans_close(struct rota_loans *loans, uint32_t number);

void rota_loans_deinit(struct rota_loans *loans);

#endif
