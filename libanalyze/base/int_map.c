#include "base/int_map.h"

#include "base/memory.h"

enum { FIRST_SIZE = 16 };

void int_map_deinit(struct int_map *map)
{
	free(map->slots);
	*map = (struct int_map){0};
}

static void grow(struct int_map *map)
{
	AUTO_FREE struct int_map_slot *old = map->slots;
	size_t old_size = old ? map->mask + 1 : 0;
	size_t size = MAX(2 * old_size, FIRST_SIZE);

	map->slots = NEW_ARRAY(struct int_map_slot, size);
	map->mask = size - 1;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].value)
			*int_map_probe(map, old[i].key) = old[i];
}

/* Pulls later entries back over the hole, so that no probe stops short of its key. */
static void remove_at(struct int_map *map, size_t hole)
{
	for (size_t at = (hole + 1) & map->mask; map->slots[at].value; at = (at + 1) & map->mask) {
		size_t displacement = (at - int_map_home(map, map->slots[at].key)) & map->mask;
		if (displacement >= ((at - hole) & map->mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void int_map_set(struct int_map *map, uint64_t key, uint64_t value)
{
	if (2 * map->count >= map->mask)
		grow(map);

	struct int_map_slot *slot = int_map_probe(map, key);
	if (value) {
		map->count += !slot->value;
		*slot = (struct int_map_slot){key, value};
	} else if (slot->value) {
		remove_at(map, (size_t)(slot - map->slots));
	}
}
