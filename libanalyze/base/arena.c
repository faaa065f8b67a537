#include "base/arena.h"

#include "base/memory.h"

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
	struct arena_block *previous;
	char bytes[];
};

void arena_deinit(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;
		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct arena){0};
}

void arena_absorb(struct arena *arena, struct arena *other)
{
	struct arena_block **oldest = &arena->blocks;
	while (*oldest)
		oldest = &(*oldest)->previous;
	*oldest = other->blocks;
	arena->allocated += other->allocated;
	*other = (struct arena){0};
}

static void add_block(struct arena *arena, size_t needed)
{
	size_t size = MIN(arena->allocated + SMALLEST_BLOCK, LARGEST_BLOCK);
	size = MAX(size, needed);

	struct arena_block *block = reallocate(NULL, 1, sizeof *block + size);
	block->previous = arena->blocks;
	arena->blocks = block;
	arena->next = block->bytes;
	arena->left = size;
	arena->allocated += size;
}

void *arena_allocate(struct arena *arena, size_t size)
{
	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (size > arena->left || !arena->next)
		add_block(arena, size);
	void *start = arena->next;
	arena->next += size;
	arena->left -= size;
	return start;
}

char *arena_copy(struct arena *arena, struct slice bytes)
{
	char *copy = arena_allocate(arena, bytes.length + 1);
	if (bytes.length)
		memcpy(copy, bytes.data, bytes.length);
	copy[bytes.length] = '\0';
	return copy;
}
