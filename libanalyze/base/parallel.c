#include "base/parallel.h"

#include <pthread.h>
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

void run_in_parallel(void *(*task)(void *), void *first, void *second)
{
	pthread_t thread;
	bool has_thread = threads_are_wanted() && pthread_create(&thread, NULL, task, second) == 0;
	task(first);
	if (has_thread)
		pthread_join(thread, NULL);
	else
		task(second);
}
