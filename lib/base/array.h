/* Arrays that grow. A zeroed one is empty; free() its items. The macros repeat their arguments. */
#ifndef ROTA_BASE_ARRAY_H
#define ROTA_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define ROTA_ARRAY(type)                 \
	struct {                         \
		__typeof__(type) *items; \
		size_t count;            \
		size_t capacity;         \
	}

/* Makes room for @extra more items, which may move them all. False if memory ran out. */
#define rota_array_reserve(array, extra)                                                       \
	((array)->capacity - (array)->count >= (extra) ||                                      \
	 ((array)->items = rota_array_grow((array)->items, &(array)->capacity,                 \
					   (array)->count + (extra), sizeof(*(array)->items)), \
	  (array)->capacity - (array)->count >= (extra)))

/* Appends @item. False if memory ran out. */
#define rota_array_push(array, item) \
	(rota_array_reserve(array, 1) && ((array)->items[(array)->count++] = (item), true))

/* For the macros. On failure it returns @items and leaves *@capacity alone. */
void *rota_array_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

#endif
