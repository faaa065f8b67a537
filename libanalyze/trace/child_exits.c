#include "trace/child_exits.h"

#include "base/text.h"

/*
 * How long after an exit its wait may end. A large process takes a while to free its memory, and
 * little else ends a wait for children. Other waits also end by timeouts, so they must follow soon.
 */
#define CHILD_WAIT_DELAY_NS NS_PER_S
#define OTHER_WAIT_DELAY_NS (20 * NS_PER_MS)

void child_exits_deinit(struct child_exits *exits)
{
	int_map_deinit(&exits->places);
	vec_deinit(&exits->processes);
}

void child_exits_add(struct child_exits *exits, const struct scheduler *scheduler, thread_id id,
                     uint64_t time)
{
	const struct thread *thread = scheduler_thread(scheduler, id);
	bool is_process = thread->pid == thread->tid;
	int32_t pid = is_process ? thread->parent_pid : thread->pid;
	if (pid <= 0)
		return;
	struct latest_exits *latest =
		vec_slot(&exits->processes, int_map_place(&exits->places, pid));
	*(is_process ? &latest->of_child : &latest->of_thread) =
		(struct task_exit){thread, id, time};
}

const struct latest_exits *child_exits_for(const struct child_exits *exits,
                                           const struct thread *waiter)
{
	uint32_t place = int_map_id(&exits->places, waiter->pid);
	return place == NO_ID ? NULL : &exits->processes.items[place];
}

/* Nobody waits for a task that does not exist yet. */
static const struct task_exit *if_it_fits(const struct task_exit *ending,
                                          const struct interval *wait, uint64_t delay_ns)
{
	bool fits = ending->thread && ending->id != wait->thread &&
	            ending->thread->start <= wait->start && ending->time >= wait->start &&
	            ending->time <= wait->end && wait->end - ending->time <= delay_ns;
	return fits ? ending : NULL;
}

const struct task_exit *exit_that_ended(const struct latest_exits *latest,
                                        const struct interval *first, struct wait_meaning meaning)
{
	if (meaning.purpose == PURPOSE_CHILD)
		return if_it_fits(&latest->of_child, first, CHILD_WAIT_DELAY_NS);
	/* Builds and shells await SIGCHLD, or the end of the child's output. */
	if (meaning.purpose == PURPOSE_POLL || meaning.purpose == PURPOSE_SIGNAL ||
	    (meaning.purpose == PURPOSE_RECEIVE && meaning.reason == REASON_PIPE))
		return if_it_fits(&latest->of_child, first, OTHER_WAIT_DELAY_NS);
	/* A join. If its wakeup is there but names nobody, an unlock is the likelier cause. */
	if (meaning.purpose == PURPOSE_FUTEX && first->state != STATE_BLOCKED)
		return if_it_fits(&latest->of_thread, first, OTHER_WAIT_DELAY_NS);
	return NULL;
}
