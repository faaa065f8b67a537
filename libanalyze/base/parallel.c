#include "base/parallel.h"

#include <sched.h>
#include <string.h>

#include "base/memory.h"

bool threads_are_wanted(void)
{
	const char *setting = getenv("OFFCPU_THREADS");
	long count = setting ? strtol(setting, NULL, 10) : 0;
	if (count > 0)
		return count > 1;
	/* This fails only where there are too many CPUs for the set. */
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > 1;
}

void *allocate_unshared(size_t size)
{
	size += -size % UNSHARED_BYTES;
	void *memory = aligned_alloc(UNSHARED_BYTES, size);
	if (!memory)
		memory_exhausted();
	return memset(memory, 0, size);
}

bool background_start(struct background *background, void *(*task)(void *), void *argument)
{
	background->is_running = threads_are_wanted() &&
	                         pthread_create(&background->thread, NULL, task, argument) == 0;
	return background->is_running;
}

void *background_finish(struct background *background)
{
	void *result = NULL;
	if (background->is_running)
		pthread_join(background->thread, &result);
	background->is_running = false;
	return result;
}

void run_in_parallel(void *(*task)(void *), void *first, void *second)
{
	struct background other;
	bool has_thread = background_start(&other, task, second);
	task(first);
	if (has_thread)
		background_finish(&other);
	else
		task(second);
}
