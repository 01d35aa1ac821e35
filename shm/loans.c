#include "shm/loans.h"

#include <errno.h>
#include <stdlib.h>

static int grow(struct rota_loans *loans)
{
	uint32_t capacity = loans->capacity ? loans->capacity * 2 : 16;
	struct rota_loan *records =
		capacity ? reallocarray(loans->records, capacity, sizeof(*records)) : NULL;

	if (!records)
		return -ENOMEM;
	for (uint32_t i = loans->capacity; i < capacity; i++)
		records[i] = (struct rota_loan){ .next_free = i + 1 };
	loans->records = records;
	loans->capacity = capacity;
	return 0;
}

int rota_loans_open(struct rota_loans *loans, void *item, size_t size_bytes, uint32_t *number)
{
	if (loans->first_free == loans->capacity && grow(loans))
		return -ENOMEM;

	struct rota_loan *loan = &loans->records[loans->first_free];

	*number = loans->first_free;
	loans->first_free = loan->next_free;
	loans->count++;
	loans->size_bytes += size_bytes;
	loan->item = item;
	loan->size_bytes = size_bytes;
	return 0;
}

void *rota_loans_close(struct rota_loans *loans, uint32_t number)
{
	if (number >= loans->capacity || !loans->records[number].item)
		return NULL;

	struct rota_loan *loan = &loans->records[number];
	void *item = loan->item;

	loans->count--;
	loans->size_bytes -= loan->size_bytes;
	loan->item = NULL;
	loan->next_free = loans->first_free;
	loans->first_free = number;
	return item;
}

void rota_loans_deinit(struct rota_loans *loans)
{
	free(loans->records);
	*loans = (struct rota_loans){ 0 };
}
