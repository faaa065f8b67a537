/* Finds the threads that an event speaks of, making new ones as needed. NULL is the idle task. */
#pragma once

#include "task_table.h"
#include "transitions.h"

struct scheduler {
	struct tracker tracker;
	struct task *subject; /* see scheduler_subject() */
	uint64_t start_time;
	bool has_started;
	uint64_t kinds_seen; /* EVENT_BITs */
	size_t source_count; /* when the coverage was worked out */
	bool had_switch_records;
	struct task_table table;
};

static inline bool event_is_wake(enum event_kind kind)
{
	return kind == EVENT_WAKING || kind == EVENT_WAKEUP || kind == EVENT_WAKEUP_NEW;
}

/* The slow ways of identify_current() and identify_named(), for a thread that is new or has
 * changed. */
struct task *identify_current_anew(struct scheduler *scheduler, const struct event *event);
struct task *identify_named_anew(struct scheduler *scheduler, int32_t global_tid);

/* `kind` is the event's, given apart so that a caller that knows it saves the tests. */
ALWAYS_INLINE int32_t current_global_tid(const struct event *event, enum event_kind kind)
{
	return kind == EVENT_SWITCH ? event->sched_switch.prev.global_tid : event->global_tid;
}

/* Whether an event can teach nothing new about who the thread is. That holds for nearly all. */
ALWAYS_INLINE bool is_settled(const struct task *task, const struct event *event,
                              enum event_kind kind)
{
	int32_t global_tid = current_global_tid(event, kind);
	return task->thread.is_traced && task->saw_tid && task->saw_global_tid &&
	       task->thread.pid == event->pid &&
	       (global_tid == UNKNOWN_ID || global_tid == task->thread.global_tid) &&
	       !task_is_gone(task) && !task->is_replaced && !event->comm.length &&
	       !(kind == EVENT_SWITCH && event->sched_switch.prev_state == TASK_DEAD);
}

/* The thread that was current. NULL also if the event does not say; see event_is_from_idle(). */
ALWAYS_INLINE struct task *identify_current(struct scheduler *scheduler, const struct event *event,
                                            enum event_kind kind)
{
	struct task_table *table = &scheduler->table;
	struct task *task = task_by_tid(table, event->tid);
	if (UNLIKELY(!task || !is_settled(task, event, kind) ||
	             !(table->saw_equal_ids || table->is_namespaced)))
		return identify_current_anew(scheduler, event);
	return task;
}

static inline bool event_is_from_idle(const struct scheduler *scheduler, const struct event *event)
{
	int32_t global_tid = current_global_tid(event, event->kind);
	return global_tid == 0 ||
	       (global_tid == UNKNOWN_ID && event->tid == 0 && !scheduler->table.is_namespaced);
}

/* A thread that a tracepoint's payload names. */
ALWAYS_INLINE struct task *identify_named(struct scheduler *scheduler, int32_t global_tid,
                                          struct slice comm)
{
	if (global_tid <= 0)
		return NULL;
	struct task_table *table = &scheduler->table;
	struct task *task = task_by_global_tid(table, global_tid);
	if (UNLIKELY(!task || task->saw_last_switch || !task->saw_global_tid ||
	             task->thread.global_tid != global_tid ||
	             (task->thread.tid != global_tid && !table->is_namespaced)))
		task = identify_named_anew(scheduler, global_tid);
	task_rename(table, task, comm);
	return task;
}

/* A thread that a record names, which need not be current. */
struct task *identify_recorded(struct scheduler *scheduler, int32_t pid, int32_t tid);

/* The thread that a FORK record announces. */
struct task *identify_newborn(struct scheduler *scheduler, int32_t pid, int32_t tid);
