#include "base/interner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SIZE = 64 };

struct interner_slot {
	uint32_t hash;
	uint32_t id_plus_one; /* 0 in a free slot */
};

void interner_deinit(struct interner *interner)
{
	vec_deinit(&interner->keys);
	free(interner->slots);
	arena_deinit(&interner->arena);
	*interner = (struct interner){0};
}

ALWAYS_INLINE uint32_t hash_of(struct slice key)
{
	return (uint32_t)XXH3_64bits(key.data, key.length);
}

/* The slot that holds `key`, or the free one where it belongs. */
ALWAYS_INLINE struct interner_slot *probe(const struct interner *interner, struct slice key,
                                          uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct interner_slot *slot = &interner->slots[at & interner->mask];
		if (!slot->id_plus_one)
			return slot;
		if (slot->hash == hash &&
		    short_slice_equals(interner_key(interner, slot->id_plus_one - 1), key))
			return slot;
	}
}

static void grow(struct interner *interner)
{
	size_t old_size = interner->slots ? interner->mask + 1 : 0;
	size_t size = MAX(2 * old_size, FIRST_SIZE);
	if (size > UINT32_MAX)
		memory_exhausted();

	struct interner_slot *slots = NEW_ARRAY(struct interner_slot, size);
	for (size_t i = 0; i < old_size; i++) {
		if (!interner->slots[i].id_plus_one)
			continue;
		size_t at = interner->slots[i].hash & (size - 1);
		while (slots[at].id_plus_one)
			at = (at + 1) & (size - 1);
		slots[at] = interner->slots[i];
	}
	free(interner->slots);
	interner->slots = slots;
	interner->mask = size - 1;
}

NEVER_INLINE uint32_t add_key(struct interner *interner, struct slice key, uint32_t hash)
{
	if (2 * interner->keys.count >= interner->mask)
		grow(interner);
	struct interner_slot *slot = probe(interner, key, hash);
	vec_push(&interner->keys, (struct slice){arena_copy(&interner->arena, key), key.length});
	*slot = (struct interner_slot){hash, interner_count(interner)};
	return slot->id_plus_one - 1;
}

ALWAYS_INLINE uint32_t intern_hashed(struct interner *interner, struct slice key, uint32_t hash)
{
	uint32_t id_plus_one = interner->slots ? probe(interner, key, hash)->id_plus_one : 0;
	return id_plus_one ? id_plus_one - 1 : add_key(interner, key, hash);
}

uint32_t intern(struct interner *interner, struct slice key)
{
	return intern_hashed(interner, key, hash_of(key));
}

void intern_all(struct interner *interner, const struct slice *keys, size_t count, uint32_t *ids)
{
	if (!interner->slots)
		grow(interner);
	for (size_t i = 0; i < count; i++) {
		ids[i] = hash_of(keys[i]);
		__builtin_prefetch(&interner->slots[ids[i] & interner->mask]);
	}
	/* A free slot fetches the first key, which costs less than a branch that goes either way.
	 */
	for (size_t i = 0; i < count && interner->keys.count; i++) {
		uint32_t id_plus_one = interner->slots[ids[i] & interner->mask].id_plus_one;
		__builtin_prefetch(interner_key(interner, MAX(id_plus_one, 1) - 1).data);
	}
	for (size_t i = 0; i < count; i++)
		ids[i] = intern_hashed(interner, keys[i], ids[i]);
}

uint32_t interner_find(const struct interner *interner, struct slice key)
{
	return interner->slots ? probe(interner, key, hash_of(key))->id_plus_one - 1 : NO_ID;
}
