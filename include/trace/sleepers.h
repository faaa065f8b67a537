/* What the snapshot says of a trace's waits. Ask after the last event. */
#pragma once

#include "model/snapshot.h"
#include "trace/trace.h"

/* The thread's entry, if that describes its wait from `start` to `end`. `process` may be NULL. */
const struct snapshot_thread *trace_sleeper(const struct trace *trace, thread_id thread,
                                            uint64_t start, uint64_t end,
                                            const struct snapshot_process **process);

/* Who holds what that wait is for. `holder` is NO_THREAD if the holder is gone or elsewhere. */
bool trace_find_hold(const struct trace *trace, thread_id thread, uint64_t start, uint64_t end,
                     struct snapshot_hold *hold, thread_id *holder);

/* The first thread of the one process that is connected to a session; or NO_THREAD. */
thread_id trace_only_client(const struct trace *trace, thread_id session);

/* TASK_UNKNOWN if the snapshot lacks the thread. */
enum task_state trace_found_state(const struct trace *trace, thread_id thread);

/* Where a thread stood that was silent, or outside the recording. Otherwise NO_STACK. */
static inline stack_id trace_found_stack(const struct trace *trace, thread_id thread)
{
	return trace->found_stacks && thread < scheduler_thread_count(trace->scheduler)
	               ? trace->found_stacks[thread]
	               : NO_STACK;
}
