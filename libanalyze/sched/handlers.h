/* What each event means to the tracker. A NULL task is the idle one, or unknown. */
#pragma once

#include "identify.h"

/* In a namespace, a thread known only by its global id waits to be matched with its other one. */
static inline void trace_if_all_are(struct scheduler *scheduler, struct task *task,
                                    enum capture_scope narrowest)
{
	if (task && !task->thread.is_traced && scheduler->tracker.info->scope <= narrowest &&
	    !scheduler->table.is_namespaced)
		tracker_trace(&scheduler->tracker, task);
}

/* switches.c: who is on which CPU. */

/* Any event shows that its current task is running, unless it came in the middle of a switch. */
void see_current(struct scheduler *scheduler, const struct event *event, struct task *current);
void on_switch(struct scheduler *scheduler, const struct event *event, struct task *prev,
               stack_id stack);
void on_switch_out_record(struct scheduler *scheduler, const struct event *event,
                          struct task *task);
void on_switch_in_record(struct scheduler *scheduler, const struct event *event, struct task *task);
void on_switch_sample(struct scheduler *scheduler, const struct event *event, struct task *task,
                      stack_id stack);

/* wakes.c: who woke whom. */

struct waker thread_waker(const struct task *task, stack_id stack);
void on_wake(struct scheduler *scheduler, const struct event *event, struct task *current,
             stack_id stack, enum wake_origin origin);

/* lifetime.c: where threads begin and end. The first two return the current task. */

struct task *on_fork(struct scheduler *scheduler, const struct event *event);
struct task *on_comm(struct scheduler *scheduler, const struct event *event);
void on_map(struct scheduler *scheduler, const struct event *event);
void on_exec(struct scheduler *scheduler, const struct event *event, const struct task *current);
void on_exit_record(struct scheduler *scheduler, const struct event *event, struct task *task);
void on_early_exit(struct scheduler *scheduler, struct task *task);
void finish_task(struct scheduler *scheduler, struct task *task);
