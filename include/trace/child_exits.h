/*
 * Names the waker of a wait that an exit ended. A task's own events stop at its exit record, before
 * it wakes its parent or whoever joins it, so a recording of processes never has that wakeup.
 */
#pragma once

#include "base/int_map.h"
#include "frames/kernel_waits.h"
#include "sched/scheduler.h"

/* A zeroed one is empty. */
struct child_exits {
	struct int_map places; /* by pid: an index into `processes` */
	VEC(struct latest_exits {
		struct task_exit {
			const struct thread *thread; /* NULL until there is one */
			thread_id id;
			uint64_t time;
		} of_child;
		struct task_exit of_thread;
	}) processes;
};

void child_exits_deinit(struct child_exits *exits);
void child_exits_add(struct child_exits *exits, const struct scheduler *scheduler, thread_id id,
                     uint64_t time);

/* The exits that could end waits of this thread, or NULL. */
const struct latest_exits *child_exits_for(const struct child_exits *exits,
                                           const struct thread *waiter);

/* The exit that ended the wait which `first` begins, or NULL. */
const struct task_exit *exit_that_ended(const struct latest_exits *latest,
                                        const struct interval *first, struct wait_meaning meaning);
