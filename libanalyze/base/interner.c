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

static void place(struct interner *interner, struct interner_slot slot)
{
	size_t at = slot.hash & interner->mask;
	while (interner->slots[at].id_plus_one)
		at = (at + 1) & interner->mask;
	interner->slots[at] = slot;
}

static void grow(struct interner *interner)
{
	AUTO_FREE struct interner_slot *old = interner->slots;
	size_t old_size = old ? interner->mask + 1 : 0;
	size_t size = MAX(old ? 2 * old_size : interner->mask + 1, FIRST_SIZE);
	if (size > UINT32_MAX)
		memory_exhausted();

	interner->slots = NEW_ARRAY(struct interner_slot, size);
	interner->mask = size - 1;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].id_plus_one)
			place(interner, old[i]);
	for (uint32_t id = 0; !old && id < interner_count(interner); id++)
		place(interner,
		      (struct interner_slot){hash_of(interner_key(interner, id)), id + 1});
}

void interner_seal(struct interner *interner)
{
	free(MOVE(interner->slots));
}

static bool has_room(const struct interner *interner, size_t more)
{
	return interner->slots && 2 * (interner->keys.count + more) <= interner->mask + 1;
}

static void fill_slot(struct interner *interner, struct interner_slot *slot, struct slice kept,
                      uint32_t hash)
{
	vec_push(&interner->keys, kept);
	*slot = (struct interner_slot){hash, interner_count(interner)};
}

NEVER_INLINE uint32_t add_key(struct interner *interner, struct slice key, uint32_t hash)
{
	if (!has_room(interner, 1))
		grow(interner);
	struct interner_slot *slot = probe(interner, key, hash);
	if (!slot->id_plus_one)
		fill_slot(interner, slot,
		          (struct slice){arena_copy(&interner->arena, key), key.length}, hash);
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

void interner_absorb(struct interner *interner, struct interner *other, uint32_t *ids)
{
	size_t count = other->keys.count;
	interner_seal(other);
	while (!has_room(interner, count))
		grow(interner);
	for (size_t i = 0; i < count; i++)
		ids[i] = hash_of(other->keys.items[i]);
	for (size_t i = 0; i < count; i++) {
		struct interner_slot *slot = probe(interner, other->keys.items[i], ids[i]);
		if (!slot->id_plus_one)
			fill_slot(interner, slot, other->keys.items[i], ids[i]);
		ids[i] = slot->id_plus_one - 1;
	}
	arena_absorb(&interner->arena, &other->arena);
	interner_deinit(other);
}

uint32_t interner_find(const struct interner *interner, struct slice key)
{
	return interner->slots ? probe(interner, key, hash_of(key))->id_plus_one - 1 : NO_ID;
}
