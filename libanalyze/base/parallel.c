#include "base/parallel.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

size_t thread_limit(void)
{
	const char *setting = getenv("OFFCPU_THREADS");
	long count = setting ? strtol(setting, NULL, 10) : 0;
	if (count > 0)
		return count;
	/* This fails only where there are too many CPUs for the set. */
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
	                                                           : CPU_SETSIZE;
}

bool addresses_are_limited(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* UINT64_MAX without such a file, or a number in it. */
static uint64_t limit_in(const char *path)
{
	char text[32] = "";
	int before = errno;
	FILE *file = fopen(path, "re");
	bool is_read = file && fgets(text, sizeof text, file);
	if (file)
		fclose(file);
	errno = before;
	return (is_read ? strtoull(text, NULL, 10) : 0) ?: UINT64_MAX;
}

bool memory_is_to_spare(void)
{
	/* The cap is for the limits that are not seen here, such as a parent cgroup's. */
	enum { SMALL_PART = 8, CAP_GB = 16 };
	uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
		 container = limit_in("/sys/fs/cgroup/memory.max"),
		 older_container = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes");
	struct rlimit own;
	struct rusage usage;
	return getrlimit(RLIMIT_RSS, &own) == 0 && getrusage(RUSAGE_SELF, &usage) == 0 &&
	       (uint64_t)usage.ru_maxrss * 1024 * SMALL_PART <
	               MIN(MIN(machine, (uint64_t)CAP_GB << 30),
	                   MIN(MIN(container, older_container), own.rlim_cur));
}

/*
 * glibc reserves 128 MB of addresses for a thread's own heap. Where a limit forbids that, each
 * allocation tries again and leaves ENOMEM in errno, although it succeeds.
 */
static void share_heap_if_limited(void)
{
#ifdef M_ARENA_MAX
	if (addresses_are_limited())
		mallopt(M_ARENA_MAX, 1);
#endif
}

bool thread_start(pthread_t *thread, void *(*task)(void *), void *argument)
{
	share_heap_if_limited();
	int before = errno;
	bool has_started = pthread_create(thread, NULL, task, argument) == 0;
	errno = before; /* doing without the thread is no failure for memory_check() to find */
	return has_started;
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
	background->is_running =
		threads_are_wanted() && thread_start(&background->thread, task, argument);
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

void run_in_parallel(void *(*task)(void *), void *const *arguments, size_t count)
{
	AUTO_FREE struct background *others = NEW_ARRAY(struct background, count);
	for (size_t i = 1; i < count; i++)
		background_start(&others[i], task, arguments[i]);
	for (size_t i = 0; i < count; i++)
		if (others[i].is_running)
			background_finish(&others[i]);
		else
			task(arguments[i]);
}
