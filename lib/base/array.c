#include "base/array.h"

#include <stdlib.h>

#include "base/compiler.h"

void *rota_array_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes)
{
	size_t wanted = ROTA_GREATER(needed, *capacity * 2 + 8);
	void *grown = reallocarray(items, wanted, item_bytes);

	if (!grown)
		return items;
	*capacity = wanted;
	return grown;
}
