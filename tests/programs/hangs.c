/* hangs KIND: gets stuck in one way, and prints "ready" once each of its threads is about to. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;

FRAME static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(second);
	abort();
}

FRAME static void *transfer(void *name)
{
	prctl(PR_SET_NAME, name);
	take_both(&accounts, &ledger);
	return NULL;
}

FRAME static void *audit(void *name)
{
	prctl(PR_SET_NAME, name);
	take_both(&ledger, &accounts);
	return NULL;
}

FRAME static void *beat(void *name)
{
	prctl(PR_SET_NAME, name);
	for (;;)
		usleep(20000);
}

FRAME static void *await_work(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_mutex_lock(&queue);
	for (;;)
		pthread_cond_wait(&has_work, &queue);
}

FRAME static void *rebuild(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_rwlock_wrlock(&catalog);
	pthread_barrier_wait(&both);
	pause();
	return NULL;
}

FRAME static void *look_up(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(&both);
	pthread_rwlock_rdlock(&catalog);
	return NULL;
}

FRAME static void *forget_to_unlock(void *name)
{
	pthread_mutex_lock(&accounts);
	return NULL;
}

static pthread_t start(void *(*function)(void *), char *name)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_t thread;
	if (pthread_create(&thread, &small, function, name) != 0)
		exit(EXIT_FAILURE);
	return thread;
}

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	pthread_barrier_init(&both, NULL, 2);
	pthread_t last = 0;
	if (strstr(kind, "late"))
		getchar();
	if (strstr(kind, "heartbeat"))
		last = start(beat, "heartbeat");
	for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 0; left > 0; left--)
		last = start(await_work, "worker");
	if (strstr(kind, "deadlock")) {
		start(transfer, "transfer");
		last = start(audit, "audit");
	}
	if (strstr(kind, "rwlock")) {
		start(rebuild, "rebuild");
		last = start(look_up, "look-up");
	}
	if (strstr(kind, "abandoned"))
		pthread_join(start(forget_to_unlock, NULL), NULL);
	puts("ready");
	fflush(stdout);
	if (strstr(kind, "abandoned"))
		pthread_mutex_lock(&accounts);
	return pthread_join(last, NULL);
}
