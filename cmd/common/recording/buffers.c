#include "buffers.h"

#include <sys/resource.h>
#include <unistd.h>

#include "process.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

#define SMALLEST_SIZE (128 * KIB) /* two events with the largest stack dump */
#define LARGEST_SIZE (1024 * MIB) /* the kernel's table of a buffer's pages must be contiguous */
#define LARGEST_TOTAL (1024 * MIB)
#define DEFAULT_ALLOWANCE_KIB 516

enum { SHARE_OF_MEMORY = 32, RING_SHARE_OF_MEMORY = 8 };

uint64_t cpu_count(void)
{
	return MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static uint64_t round_down(uint64_t size)
{
	if (size < SMALLEST_SIZE)
		return 0;
	return UINT64_C(1) << (63 - __builtin_clzll(MIN(size, LARGEST_SIZE)));
}

uint64_t buffer_size_within(uint64_t total)
{
	return round_down(total / cpu_count());
}

static uint64_t memory_size(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
}

/* perf is woken when a buffer is half full; the rest lasts a busy CPU a second of a slow disk. */
uint64_t buffer_size_wanted(bool has_stack_dumps)
{
	uint64_t affordable =
		buffer_size_within(MIN(memory_size() / SHARE_OF_MEMORY, LARGEST_TOTAL));
	return MIN((has_stack_dumps ? 256 : 128) * MIB, affordable);
}

uint64_t buffer_size_to_hold(uint64_t bytes)
{
	uint64_t rounded_up = round_down(2 * MIN(MAX(bytes, MIB), LARGEST_SIZE) - 1);
	return MIN(rounded_up, buffer_size_within(memory_size() / RING_SHARE_OF_MEMORY));
}

/* What the kernel grants each user for each CPU, before it charges RLIMIT_MEMLOCK. */
static uint64_t allowance(void)
{
	return read_number("/proc/sys/kernel/perf_event_mlock_kb", DEFAULT_ALLOWANCE_KIB) * KIB;
}

uint64_t buffer_size_unprivileged(void)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_MEMLOCK, &limit);
	uint64_t size = MIN(limit.rlim_cur / cpu_count(), 2 * LARGEST_SIZE) + allowance();
	/* Each buffer has a page of its own for a header. */
	return round_down(size - MIN(size, (uint64_t)getpagesize()));
}

/* Root in a container has a user's limit. */
uint64_t buffer_size_below(uint64_t refused)
{
	return round_down(MIN(refused / 2, buffer_size_unprivileged()));
}
