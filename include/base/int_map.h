/* A map from integers to integers, in which an absent key reads as 0. A zeroed map is empty. */
#pragma once

#include <stddef.h>

#include "base/optional_id.h"

struct int_map {
	struct int_map_slot {
		uint64_t key, value; /* a value of 0 marks a free slot */
	} * slots;
	size_t mask, count;
};

void int_map_deinit(struct int_map *map);

/* Setting a key to 0 removes it. */
void int_map_set(struct int_map *map, uint64_t key, uint64_t value);

/* For keys made of two ids. */
static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* A number that looks random, and is the same on every run. */
static inline uint64_t scatter(uint64_t seed)
{
	seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15;
	return (seed ^ seed >> 29) * 0x9e3779b97f4a7c15 >> 8;
}

/* Fibonacci hashing, which spreads consecutive keys such as tids without a collision. */
static inline size_t int_map_home(const struct int_map *map, uint64_t key)
{
	return (size_t)(key * 0x9e3779b97f4a7c15 >> __builtin_clzll(map->mask));
}

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline struct int_map_slot *int_map_probe(const struct int_map *map, uint64_t key)
{
	size_t at = int_map_home(map, key);
	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & map->mask;
	return &map->slots[at];
}

static inline uint64_t int_map_get(const struct int_map *map, uint64_t key)
{
	return map->slots ? int_map_probe(map, key)->value : 0;
}

static inline void int_map_add(struct int_map *map, uint64_t key, uint64_t amount)
{
	int_map_set(map, key, int_map_get(map, key) + amount);
}

/* For a map of ids, in which an absent key reads as NO_ID, and setting that removes it. */
static inline uint32_t int_map_id(const struct int_map *map, uint64_t key)
{
	return id_in((optional_id){int_map_get(map, key)});
}

static inline void int_map_set_id(struct int_map *map, uint64_t key, uint32_t id)
{
	int_map_set(map, key, optional_of(id).successor);
}

/* Gives keys the ids 0, 1, 2, ... as they first come. */
static inline size_t int_map_place(struct int_map *map, uint64_t key)
{
	uint32_t id = int_map_id(map, key);
	if (id == NO_ID)
		int_map_set_id(map, key, id = map->count);
	return id;
}
