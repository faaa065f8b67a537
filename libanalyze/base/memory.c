#include "base/memory.h"

#include <errno.h>

static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void))
{
	exhaustion_handler = handler;
}

void memory_exhausted(void)
{
	if (exhaustion_handler)
		exhaustion_handler();
	abort();
}

void memory_check(void)
{
	if (errno == ENOMEM)
		memory_exhausted();
}

void *allocate_zeroed(size_t count, size_t size)
{
	void *items = calloc(MAX(count, 1), MAX(size, 1));
	if (!items)
		memory_exhausted();
	return items;
}

void *reallocate(void *items, size_t count, size_t size)
{
	items = reallocarray(items, MAX(count, 1), MAX(size, 1));
	if (!items)
		memory_exhausted();
	return items;
}
