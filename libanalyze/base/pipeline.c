#include "base/pipeline.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/parallel.h"

/* Waking a thread costs microseconds, so one that sleeps is left until it has this many slots. */
enum { SLOTS_PER_WAKEUP = PIPELINE_SLOTS / 2 };

struct pipeline {
	pipeline_fill_fn *fill;
	void *context;
	bool has_started, has_worker;
	pthread_t worker;

	pthread_mutex_t lock;
	pthread_cond_t worker_may_go, user_may_go;
	size_t filled, given_back; /* counts since the start */
	size_t worker_awaits;      /* a value of `given_back` */
	bool is_stopping;
};

struct pipeline *pipeline_create(pipeline_fill_fn *fill, void *context)
{
	struct pipeline *pipeline = NEW(struct pipeline);
	pipeline->fill = fill;
	pipeline->context = context;
	pthread_mutex_init(&pipeline->lock, NULL);
	pthread_cond_init(&pipeline->worker_may_go, NULL);
	pthread_cond_init(&pipeline->user_may_go, NULL);
	return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	if (pipeline->has_worker) {
		pthread_mutex_lock(&pipeline->lock);
		pipeline->is_stopping = true;
		pthread_cond_signal(&pipeline->worker_may_go);
		pthread_mutex_unlock(&pipeline->lock);
		pthread_join(pipeline->worker, NULL);
	}
	pthread_cond_destroy(&pipeline->user_may_go);
	pthread_cond_destroy(&pipeline->worker_may_go);
	pthread_mutex_destroy(&pipeline->lock);
	free(pipeline);
}

/* The worker, with the lock held, sleeps until at most `count` filled slots are not given back. */
static void await_backlog(struct pipeline *pipeline, size_t count)
{
	pipeline->worker_awaits = pipeline->filled - count;
	pthread_cond_signal(&pipeline->user_may_go);
	while (pipeline->given_back < pipeline->worker_awaits && !pipeline->is_stopping)
		pthread_cond_wait(&pipeline->worker_may_go, &pipeline->lock);
}

static void *work(void *argument)
{
	struct pipeline *pipeline = argument;
	for (bool has_more = true; has_more;) {
		has_more = pipeline->fill(pipeline->context, pipeline->filled % PIPELINE_SLOTS);

		pthread_mutex_lock(&pipeline->lock);
		size_t backlog = ++pipeline->filled - pipeline->given_back;
		if (!has_more || backlog >= SLOTS_PER_WAKEUP)
			pthread_cond_signal(&pipeline->user_may_go);
		if (has_more && backlog == PIPELINE_SLOTS)
			await_backlog(pipeline, PIPELINE_SLOTS - SLOTS_PER_WAKEUP);
		has_more &= !pipeline->is_stopping;
		pthread_mutex_unlock(&pipeline->lock);
	}
	return NULL;
}

static void start(struct pipeline *pipeline)
{
	pipeline->has_started = true;
	pipeline->has_worker =
		threads_are_wanted() && thread_start(&pipeline->worker, work, pipeline);
}

size_t pipeline_next(struct pipeline *pipeline)
{
	bool is_first = !pipeline->has_started;
	if (is_first)
		start(pipeline);
	if (!pipeline->has_worker) {
		pipeline->fill(pipeline->context, 0);
		return 0;
	}

	pthread_mutex_lock(&pipeline->lock);
	if (!is_first && ++pipeline->given_back == pipeline->worker_awaits)
		pthread_cond_signal(&pipeline->worker_may_go);
	while (pipeline->filled == pipeline->given_back)
		pthread_cond_wait(&pipeline->user_may_go, &pipeline->lock);
	pthread_mutex_unlock(&pipeline->lock);
	return pipeline->given_back % PIPELINE_SLOTS;
}

void pipeline_drain(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	pthread_mutex_lock(&pipeline->lock);
	await_backlog(pipeline, 0);
	pthread_mutex_unlock(&pipeline->lock);
}
