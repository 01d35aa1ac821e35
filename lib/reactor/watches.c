#include "reactor/watches.h"

/* A token's low half is its place's index, and its high half the generation. */
#define GENERATION (UINT64_C(1) << 32)

static struct rota_registration *take_place(struct rota_watches *watches)
{
	struct rota_registration fresh = { .token = GENERATION | watches->places.count };
	struct rota_registration *place;

	if (!watches->first_free) {
		if (!rota_array_push(&watches->places, fresh))
			return NULL;
		return &watches->places.items[watches->places.count - 1];
	}
	place = &watches->places.items[watches->first_free - 1];
	watches->first_free = place->next_free;
	return place;
}

static uint32_t ticket_of(const struct rota_registration *registration)
{
	return (uint32_t)registration->token + 1;
}

struct rota_registration *rota_watches_add(struct rota_watches *watches, struct rota_watch *watch)
{
	struct rota_registration *place = take_place(watches);

	if (!place)
		return NULL;
	place->watch = watch;
	place->fd = watch->fd;
	place->events = watch->events;
	place->edge = watch->edge;
	watch->ticket = ticket_of(place);
	return place;
}

void rota_watches_remove(struct rota_watches *watches, struct rota_registration *registration)
{
	registration->watch->ticket = 0;
	registration->watch = NULL;
	registration->token += GENERATION;
	if (registration->token < GENERATION)
		registration->token += GENERATION;
	registration->next_free = watches->first_free;
	watches->first_free = ticket_of(registration);
}

static struct rota_registration *place_at(const struct rota_watches *watches, uint32_t index)
{
	return index < watches->places.count ? &watches->places.items[index] : NULL;
}

struct rota_registration *rota_watches_find(const struct rota_watches *watches,
					    const struct rota_watch *watch)
{
	struct rota_registration *place = place_at(watches, watch->ticket - 1);

	return place && place->watch == watch ? place : NULL;
}

struct rota_registration *rota_watches_redeem(const struct rota_watches *watches, uint64_t token)
{
	struct rota_registration *place = place_at(watches, (uint32_t)token);

	return place && place->token == token ? place : NULL;
}

bool rota_watches_fire(const struct rota_watches *watches, uint64_t token, uint32_t events)
{
	const struct rota_registration *registration = rota_watches_redeem(watches, token);

	if (!registration || !registration->watch->ready)
		return false;
	registration->watch->ready(registration->watch, events);
	return true;
}
