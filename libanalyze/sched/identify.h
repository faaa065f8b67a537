/* Finds the threads that an event speaks of, making new ones as needed. NULL is the idle task. */
#pragma once

#include "task_table.h"
#include "transitions.h"

struct scheduler {
	struct state_machine machine;
	struct task_table table;
	struct task *subject; /* see scheduler_subject() */
	uint64_t start_time;
	bool has_started, saw_samples;
	bool saw_task_records; /* text shows forks and exits only if it was asked to */
	size_t source_count;   /* when the coverage was worked out */
	bool had_switch_records;
};

/* The thread that was current. NULL also if the event does not say; see event_is_from_idle(). */
struct task *identify_current(struct scheduler *scheduler, const struct event *event);
bool event_is_from_idle(const struct scheduler *scheduler, const struct event *event);

/* A thread that a tracepoint's payload names. */
struct task *identify_named(struct scheduler *scheduler, int32_t global_tid, struct slice comm);

/* A thread that a record names, which need not be current. */
struct task *identify_recorded(struct scheduler *scheduler, int32_t pid, int32_t tid);

/* The thread that a FORK record announces. */
struct task *identify_newborn(struct scheduler *scheduler, int32_t pid, int32_t tid);
