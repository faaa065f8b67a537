/* readers WAITERS SLEEPS: threads queue on one lock while its holder takes many short sleeps. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static void *read_once(void *unused)
{
	pthread_rwlock_rdlock(&lock);
	pthread_rwlock_unlock(&lock);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: readers WAITERS SLEEPS");
	long waiters = atol(argv[1]), sleeps = atol(argv[2]);
	pthread_t *threads = calloc(waiters, sizeof *threads);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);

	pthread_rwlock_wrlock(&lock);
	for (long i = 0; i < waiters; i++)
		if (!threads || pthread_create(&threads[i], &small, read_once, NULL) != 0)
			errx(1, "cannot start thread %ld", i);
	prctl(PR_SET_TIMERSLACK, 1000);
	for (long i = 0; i < sleeps; i++)
		usleep(20);
	pthread_rwlock_unlock(&lock);
	for (long i = 0; i < waiters; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}
