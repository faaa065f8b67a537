#include "trace/sleepers.h"

const struct snapshot_thread *trace_sleeper(const struct trace *trace, thread_id thread,
                                            uint64_t start, uint64_t end,
                                            const struct snapshot_process **process)
{
	if (!trace->snapshot)
		return NULL;
	const struct snapshot_process *own;
	const struct snapshot_thread *found = snapshot_thread(
		trace->snapshot, scheduler_thread(trace->scheduler, thread)->tid, &own);
	if (process)
		*process = own;
	return found && start <= own->seen_from && end >= own->seen_until ? found : NULL;
}

bool trace_find_hold(const struct trace *trace, thread_id thread, uint64_t start, uint64_t end,
                     struct snapshot_hold *hold, thread_id *holder)
{
	const struct snapshot_thread *sleeper = trace_sleeper(trace, thread, start, end, NULL);
	if (!sleeper || !snapshot_find_hold(trace->snapshot, sleeper->tid, hold))
		return false;
	*holder = hold->thread ? scheduler_find(trace->scheduler, hold->thread->tid) : NO_THREAD;
	return true;
}

thread_id trace_only_client(const struct trace *trace, thread_id session)
{
	const struct snapshot_process *client = snapshot_only_client(
		trace->snapshot, scheduler_thread(trace->scheduler, session)->pid);
	return client ? scheduler_find(trace->scheduler, client->pid) : NO_THREAD;
}

enum task_state trace_found_state(const struct trace *trace, thread_id thread)
{
	const struct snapshot_process *process;
	const struct snapshot_thread *found = trace_sleeper(trace, thread, 0, NO_TIME, &process);
	return found ? snapshot_task_state(process, found) : TASK_UNKNOWN;
}
