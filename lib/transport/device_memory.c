#include "transport/device_memory.h"

#include <errno.h>
#include <unistd.h>

#include "transport/endpoint.h"

enum {
	ALIGNMENT_BYTES = 256 /* as the driver's own allocations have */
};

static int fill_block(struct rota_heap *heap, struct rota_block *block)
{
	struct rota_device *device =
		rota_container_of(heap, struct rota_device_memory, heap)->device;

	block->data = device->ops->allocate(device, block->size_bytes);
	return block->data ? 0 : -ENOMEM;
}

static void drain_block(struct rota_heap *heap, struct rota_block *block)
{
	struct rota_device *device =
		rota_container_of(heap, struct rota_device_memory, heap)->device;

	device->ops->free(device, block->data);
}

static bool add_window(struct rota_device_memory *memory, size_t least_bytes)
{
	struct rota_device *device = memory->device;

	if (memory->window_count == ROTA_MAX_WINDOWS ||
	    !device->ops->make_window(device, least_bytes, &memory->windows[memory->window_count]))
		return false;
	memory->window_count++;
	return true;
}

static int fill_from_window(struct rota_heap *heap, struct rota_block *block)
{
	struct rota_device_memory *memory =
		rota_container_of(heap, struct rota_device_memory, window_heap);
	const size_t size_bytes = (block->size_bytes + ALIGNMENT_BYTES - 1) & -ALIGNMENT_BYTES;
	unsigned number = 0;

	while (number < memory->window_count &&
	       memory->used_bytes[number] + size_bytes > memory->windows[number].size_bytes)
		number++;
	if (number == memory->window_count && !add_window(memory, size_bytes))
		return -ENOMEM;
	block->data = (char *)memory->windows[number].data + memory->used_bytes[number];
	block->offset = (uint64_t)number << ROTA_WINDOW_SHIFT | memory->used_bytes[number];
	block->pinned = true;
	memory->used_bytes[number] += size_bytes;
	return 0;
}

void rota_device_memory_open(struct rota_endpoint *endpoint, struct rota_device *device)
{
	static const struct rota_heap_source own = { fill_block, drain_block };
	static const struct rota_heap_source windows = { .fill = fill_from_window };

	endpoint->device_memory = (struct rota_device_memory){
		.device = device,
		.heap.source = &own,
		.window_heap.source = &windows,
	};
	endpoint->store.window_heap = &endpoint->device_memory.window_heap;
}

void rota_device_memory_close(struct rota_endpoint *endpoint)
{
	struct rota_device_memory *memory = &endpoint->device_memory;

	for (unsigned i = 0; i < ROTA_MAX_SEATS; i++)
		if (endpoint->by_seat[i])
			rota_device_memory_forget(endpoint, endpoint->by_seat[i]);
	for (size_t i = 0; i < endpoint->retired.count; i++)
		rota_device_memory_forget(endpoint, endpoint->retired.items[i]);
	for (unsigned i = 0; i < memory->window_count; i++) {
		memory->device->ops->unmap_window(memory->device, &memory->windows[i]);
		close(memory->windows[i].fd);
	}
	rota_heap_deinit(&memory->window_heap, false);
	rota_heap_deinit(&memory->heap, true);
	memory->device = NULL;
}

struct rota_value *rota_device_memory_make(struct rota_endpoint *endpoint, bool to_lend,
					   const struct rota_spec *spec, size_t size_bytes,
					   struct rota_error *err)
{
	struct rota_store *store = &endpoint->store;
	struct rota_value *value =
		to_lend ? rota_value_in_block(store, store->window_heap, spec, size_bytes, NULL)
			: NULL;

	return value ? value
		     : rota_value_in_block(store, &endpoint->device_memory.heap, spec, size_bytes,
					   err);
}

bool rota_device_memory_holds(const struct rota_endpoint *endpoint, const struct rota_value *value)
{
	return rota_value_is_in(value, &endpoint->device_memory.heap) ||
	       rota_value_is_in(value, &endpoint->device_memory.window_heap);
}

static bool offer(struct rota_endpoint *endpoint, const struct rota_link *link, unsigned number)
{
	const struct rota_device_window *window = &endpoint->device_memory.windows[number];
	struct rota_packet packet = { ROTA_LAYOUT_VERSION, ROTA_PACKET_WINDOW, link->peer.seat,
				      link->peer.incarnation,
				      .window = { window->size_bytes, number } };

	return !rota_control_send(endpoint->socket.fd, &packet,
				  &(struct rota_fds){ 1, { window->fd } });
}

bool rota_device_memory_reaches(struct rota_endpoint *endpoint, struct rota_link *link,
				const struct rota_value *value)
{
	if (link->span || !rota_value_is_in(value, endpoint->store.window_heap))
		return false;

	const unsigned number = (unsigned)(value->block->offset >> ROTA_WINDOW_SHIFT);
	const uint32_t bit = UINT32_C(1) << number;

	if (!(link->windows.offered & bit) && offer(endpoint, link, number))
		link->windows.offered |= bit;
	/* Relaxed: only the peer itself reads what it has mapped. */
	return atomic_load_explicit(link->windows.mapped_there, memory_order_relaxed) & bit;
}

void rota_device_memory_accept(struct rota_endpoint *endpoint, const struct rota_packet *packet,
			       const struct rota_fds *fds)
{
	struct rota_device *device = endpoint->device_memory.device;
	struct rota_link *link = endpoint->by_seat[packet->seat];
	const uint32_t number = packet->window.number;

	if (!device || fds->count != 1 || !link || link->peer.incarnation != packet->incarnation ||
	    number >= ROTA_MAX_WINDOWS || link->windows.items[number].data)
		return;

	struct rota_device_window window = { .size_bytes = packet->window.size_bytes,
					     .fd = fds->items[0] };

	/* The call may wait for a collective whose other members have not been woken. */
	rota_outbox_flush(&endpoint->outbox);
	if (!device->ops->map_window(device, &window))
		return;
	window.fd = -1;
	link->windows.items[number] = window;
	atomic_fetch_or(link->windows.mapped_here, UINT32_C(1) << number);
}

/* A block keeps its place and its size class, so its address is enough to know it by. */
bool rota_device_memory_pin(struct rota_endpoint *endpoint, const struct rota_value *value)
{
	struct rota_device *device = endpoint->device_memory.device;

	if (value->storage != ROTA_STORAGE_BORROWED || !value->may_pin)
		return false;

	struct rota_link *link = value->lender;

	for (size_t i = 0; i < link->pinned.count; i++)
		if (link->pinned.items[i] == value->tensor.data)
			return true;
	if (!rota_array_reserve(&link->pinned, 1) ||
	    !device->ops->pin(device, value->tensor.data,
			      rota_heap_class_bytes(rota_heap_class(value->tensor.size_bytes))))
		return false;
	link->pinned.items[link->pinned.count++] = value->tensor.data;
	return true;
}

void rota_device_memory_forget(struct rota_endpoint *endpoint, struct rota_link *link)
{
	struct rota_device *device = endpoint->device_memory.device;

	if (!device)
		return;
	/* The calls may wait for the device, and what it finishes meanwhile must be seen to. */
	rota_outbox_flush(&endpoint->outbox);
	rota_seat_draw_attention(endpoint->seat);
	while (link->pinned.count)
		device->ops->unpin(device, link->pinned.items[--link->pinned.count]);
	for (unsigned i = 0; i < ROTA_MAX_WINDOWS; i++) {
		if (link->windows.items[i].data)
			device->ops->unmap_window(device, &link->windows.items[i]);
		link->windows.items[i] = (struct rota_device_window){ 0 };
	}
}
