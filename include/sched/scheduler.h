/* The one model of the scheduler: events in, intervals out. docs/states.md gives its rules. */
#pragma once

#include "model/capture_info.h"
#include "model/interval.h"

struct scheduler;

/* Borrows `info`. */
struct scheduler *scheduler_create(const struct capture_info *info, interval_fn *deliver,
                                   void *context);
void scheduler_destroy(struct scheduler *scheduler);
DEFINE_OWNED(scheduler)

/* Returns the thread that was current, or NO_THREAD. `origin` matters to wake events only. */
thread_id scheduler_feed(struct scheduler *scheduler, const struct event *event, stack_id stack,
                         enum wake_origin origin);

/* Says that the events were on at `time`. Call it before the first event, or after the last. */
void scheduler_extend(struct scheduler *scheduler, uint64_t time);

/* A thread as it was found, other than by an event. */
struct sighting {
	int32_t pid, tid, parent_pid;
	struct slice comm;
	bool is_recorded;      /* its events would be in the capture */
	enum task_state state; /* if it was asleep */
	uint64_t time;
	stack_id stack;
};

/*
 * After the last event. A recorded sleeper that has no events has slept throughout, and one whose
 * last wait is open is still blocked.
 */
thread_id scheduler_sight(struct scheduler *scheduler, const struct sighting *sighting);

/* The latest thread with that tid, or NO_THREAD. */
thread_id scheduler_find(struct scheduler *scheduler, int32_t tid);

/* Whether it has neither run nor been woken, so far. */
bool scheduler_is_silent(const struct scheduler *scheduler, thread_id id);
bool scheduler_has_exited(const struct scheduler *scheduler, thread_id id);

/* Prefetches for two coming events. Returns the thread that `sooner` wakes or runs, or NO_THREAD.
 */
thread_id scheduler_expect(const struct scheduler *scheduler, const struct event *sooner,
                           const struct event *later);

/* Closes what is still open at the last event's time. */
void scheduler_finish(struct scheduler *scheduler);

/* Of the first and the latest timed event; both 0 before there is one. */
uint64_t scheduler_start_time(const struct scheduler *scheduler);
uint64_t scheduler_end_time(const struct scheduler *scheduler);

/* Whether any records were lost, overwritten or damaged. */
bool scheduler_saw_hole(const struct scheduler *scheduler);

/* A thread's ids and name may change until the capture ends. Pointers last as long as the
 * scheduler. */
uint32_t scheduler_thread_count(const struct scheduler *scheduler);
const struct thread *scheduler_thread(const struct scheduler *scheduler, thread_id id);
const char *scheduler_comm(const struct scheduler *scheduler, comm_id id);

/* The thread that the latest event left on `cpu`, traced or not; IDLE_THREAD; or NO_THREAD if that
 * is unknown. */
thread_id scheduler_occupant(const struct scheduler *scheduler, int32_t cpu);

/* Right after a wake event or a migration, the thread that it names; or NO_THREAD. */
thread_id scheduler_subject(const struct scheduler *scheduler);
