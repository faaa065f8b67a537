/*
 * convoy MODE: `refresher` holds a lock across a sleep, and three workers wait for it. It prints
 * the nanoseconds that all of them waited. With "idle", the workers only wait for jobs.
 */

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
enum { WORKERS = 3, ROUNDS = 10, HOLD_US = 50000, PAUSE_US = 15000, POLL_US = 2000 };

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t cache_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static sem_t cache_semaphore;
static const char *mode;
static char path[] = "/tmp/convoy-XXXXXX";
static _Thread_local int file;
static atomic_llong waited_ns;
static atomic_bool is_done;
static int jobs;

static bool is(const char *name)
{
	return !strcmp(mode, name);
}

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

FRAME static void take(bool writes)
{
	long long start = now();
	struct flock range = {.l_type = F_WRLCK};
	if (is("mutex"))
		pthread_mutex_lock(&cache_mutex);
	else if (is("timedlock"))
		pthread_mutex_timedlock(&cache_mutex, &(struct timespec){time(NULL) + 60, 0});
	else if (is("rwlock"))
		(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&cache_rwlock);
	else if (is("semaphore"))
		sem_wait(&cache_semaphore);
	else if (is("flock"))
		flock(file, LOCK_EX);
	else if (is("fcntl"))
		fcntl(file, F_OFD_SETLKW, &range);
	else
		while (fcntl(file, F_OFD_SETLK, &range))
			usleep(POLL_US);
	waited_ns += now() - start;
}

FRAME static void release(void)
{
	if (is("mutex") || is("timedlock"))
		pthread_mutex_unlock(&cache_mutex);
	else if (is("rwlock"))
		pthread_rwlock_unlock(&cache_rwlock);
	else if (is("semaphore"))
		sem_post(&cache_semaphore);
	else if (is("flock"))
		flock(file, LOCK_UN);
	else
		fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}

FRAME static void fetch_backend(void)
{
	usleep(HOLD_US);
}

FRAME static void take_job(void)
{
	pthread_mutex_lock(&cache_mutex);
	while (!jobs)
		pthread_cond_wait(&has_jobs, &cache_mutex);
	jobs--;
	pthread_mutex_unlock(&cache_mutex);
}

FRAME static void add_job(void)
{
	pthread_mutex_lock(&cache_mutex);
	jobs++;
	pthread_mutex_unlock(&cache_mutex);
	pthread_cond_signal(&has_jobs);
}

FRAME static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	file = open(path, O_RDWR);
	while (is("idle"))
		take_job();
	while (!is_done) {
		take(false);
		release();
		usleep(PAUSE_US / 2);
	}
	return unused;
}

int main(int argc, char **argv)
{
	mode = argc > 1 ? argv[1] : "mutex";
	prctl(PR_SET_NAME, "refresher");
	file = mkstemp(path);
	sem_init(&cache_semaphore, 0, 1);
	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, worker, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		if (is("idle")) {
			add_job();
			fetch_backend();
		} else {
			take(true);
			fetch_backend();
			release();
		}
		usleep(PAUSE_US);
	}
	is_done = true;
	for (int i = 0; i < WORKERS && !is("idle"); i++)
		pthread_join(workers[i], NULL);
	unlink(path);
	printf("%lld\n", waited_ns);
}
