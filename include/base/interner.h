/* Gives each distinct run of bytes a dense id: 0, 1, 2, ... A zeroed interner is empty. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/optional_id.h"
#include "base/vec.h"

struct interner {
	VEC(struct slice) keys; /* by id; each is NUL-terminated, aligned to 8 and never moves */
	struct interner_slot *slots;
	size_t mask;
	struct arena arena;
};

void interner_deinit(struct interner *interner);

/* A key is new if its id equals the count before the call. */
uint32_t intern(struct interner *interner, struct slice key);

/* The same for several keys in turn, but faster: their cache misses overlap. */
void intern_all(struct interner *interner, const struct slice *keys, size_t count, uint32_t *ids);

/*
 * Interns all of `other`'s keys without copying them, and leaves it empty. The memory of those that
 * were known already is kept too. `ids` gets their ids here, by their ids there.
 */
void interner_absorb(struct interner *interner, struct interner *other, uint32_t *ids);

/* Frees the table that finds ids by key. The next intern() builds it again. */
void interner_seal(struct interner *interner);

/* NO_ID if the key was never interned. Not for a sealed interner. */
uint32_t interner_find(const struct interner *interner, struct slice key);

/* A structure as a key. It must have no padding. */
#define BYTES_OF(object) ((struct slice){(const char *)&(object), sizeof(object)})

static inline uint32_t interner_count(const struct interner *interner)
{
	return (uint32_t)interner->keys.count;
}

static inline struct slice interner_key(const struct interner *interner, uint32_t id)
{
	return interner->keys.items[id];
}
