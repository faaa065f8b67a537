#include "snapshot_feed.h"

#include "base/text.h"

/* From the end of the snapshot until the recorder has turned the events off. */
#define LONGEST_STOP (60 * NS_PER_S)

bool snapshot_is_of_time(const struct snapshot *snapshot, uint64_t first)
{
	return first >= snapshot->launched && first <= snapshot->end + LONGEST_STOP;
}

static void feed_process(const struct snapshot_process *process, struct scheduler *scheduler,
                         struct stacks *stacks, stack_id *found)
{
	SCOPED(int_map) known_stacks = {0};
	VEC_EACH (thread, &process->threads) {
		/* The stack of a recorded wait is in the capture. */
		thread_id id = scheduler_find(scheduler, thread->tid);
		bool needs_stack = stacks && (id == NO_THREAD || !process->is_recorded ||
		                              scheduler_is_silent(scheduler, id));
		stack_id stack = needs_stack ? (stack_id)int_map_get(&known_stacks, thread->stack)
		                             : NO_STACK;
		if (needs_stack && !stack) {
			stack = stacks_intern_sleeper(stacks, process, thread);
			int_map_set(&known_stacks, thread->stack, stack);
		}
		/* Of a process that has gone since, only the events can tell the end. */
		id = scheduler_sight(
			scheduler,
			&(struct sighting){.pid = process->pid,
		                           .tid = thread->tid,
		                           .parent_pid = process->parent,
		                           .comm = slice_of(thread->name),
		                           .is_recorded = process->is_recorded,
		                           .state = process->is_gone
		                                            ? TASK_UNKNOWN
		                                            : snapshot_task_state(process, thread),
		                           .time = process->seen_until,
		                           .stack = stack});
		if (id != NO_THREAD)
			found[id] = stack;
	}
}

stack_id *snapshot_feed(const struct snapshot *snapshot, struct scheduler *scheduler,
                        struct stacks *stacks)
{
	size_t most_threads = scheduler_thread_count(scheduler);
	VEC_EACH (process, &snapshot->processes)
		most_threads += process->threads.count;
	stack_id *found = NEW_ARRAY(stack_id, most_threads);
	scheduler_extend(scheduler, snapshot->end);
	VEC_EACH (process, &snapshot->processes)
		feed_process(process, scheduler, stacks, found);
	return found;
}
