#include "base/parallel.h"

#include <pthread.h>
#include <stdbool.h>

void run_in_parallel(void *(*task)(void *), void *first, void *second)
{
	pthread_t thread;
	bool has_thread = pthread_create(&thread, NULL, task, second) == 0;
	task(first);
	if (has_thread)
		pthread_join(thread, NULL);
	else
		task(second);
}
