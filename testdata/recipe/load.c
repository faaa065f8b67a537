/*
 * usage: load NAME MILLISECONDS [THREADS BUSY_US SLEEP_US]
 *
 * Threads that compute and sleep in turn. Without the last three, one thread computes throughout.
 */
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MAX_THREADS = 64 };

static long long deadline_us, busy_us = 1000, sleep_us;

static long long clock_us(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

__attribute__((noipa)) static void compute(void)
{
	long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + busy_us;
	while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 5000; i++)
			;
}

static void *work(void *unused)
{
	while (clock_us(CLOCK_MONOTONIC) < deadline_us) {
		compute();
		if (sleep_us)
			usleep(sleep_us);
	}
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc == 6 ? strtol(argv[3], NULL, 10) : 1;
	if ((argc != 3 && argc != 6) || count < 1 || count > MAX_THREADS)
		errx(2, "usage: load NAME MILLISECONDS [THREADS BUSY_US SLEEP_US]");
	if (argc == 6) {
		busy_us = strtol(argv[4], NULL, 10);
		sleep_us = strtol(argv[5], NULL, 10);
	}
	pthread_setname_np(pthread_self(), argv[1]);
	deadline_us = clock_us(CLOCK_MONOTONIC) + 1000 * strtol(argv[2], NULL, 10);

	pthread_t threads[MAX_THREADS];
	for (long i = 1; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	work(NULL);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
