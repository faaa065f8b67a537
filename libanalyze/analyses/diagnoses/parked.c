#include "parked.h"

#include "base/text.h"
#include "model/thresholds.h"
#include "trace/sleepers.h"

enum { MOST_NAMED = 6, MOST_PROCESSES = 5 };

/*
 * Python's idle workers share the lock inside their queue, which a stripped Python does not show;
 * but threads that share several locks may have piled up behind a deadlock. Java's have numbers in
 * their names, as do threads without a name, and are idle only if the snapshot ruled out a lock.
 */
static bool is_of_pool(unsigned signs, const struct snapshot_thread *thread,
                       const struct int_map *waiters, unsigned shared_locks)
{
	if (signs & SIGN_PYTHON_LOCK)
		return signs & SIGN_PYTHON_QUEUE ||
		       (shared_locks == 1 && int_map_get(waiters, thread->subject) > 1);
	return thread->is_java_checked && strpbrk(thread->name, "0123456789") &&
	       !slice_starts_with(slice_of(thread->name), "Thread-");
}

/* Warns, and returns true, if several threads were parked, or one that has no other to wake it. */
static bool add_process(struct graph *graph, const struct snapshot_process *process,
                        bool owes_answer)
{
	struct trace *trace = graph->history->trace;
	SCOPED(int_map) waiters = {0};
	unsigned shared_locks = 0;
	VEC_EACH (thread, &process->threads) {
		if (!call_is_futex(thread->call))
			continue;
		int_map_add(&waiters, thread->subject, 1);
		shared_locks += int_map_get(&waiters, thread->subject) == 2;
	}

	SCOPED(buffer) names = {0};
	unsigned count = 0, all_signs = 0;
	VEC_EACH (thread, &process->threads) {
		thread_id id = scheduler_find(trace->scheduler, thread->tid);
		if (id == NO_THREAD || thread->is_timed || thread->owner ||
		    !(owes_answer || graph_is_asked_about(graph, id)) ||
		    graph->roles.of[id].is_housekeeper)
			continue;
		unsigned signs = graph_signs(graph, trace_found_stack(trace, id)) &
		                 (SIGN_JAVA_PARK | SIGN_PYTHON_LOCK | SIGN_PYTHON_QUEUE);
		if (!(signs & ~SIGN_PYTHON_QUEUE) ||
		    is_of_pool(signs, thread, &waiters, shared_locks))
			continue;
		all_signs |= signs;
		if (count++ >= MOST_NAMED)
			continue;
		buffer_puts(&names, names.length ? ", " : "");
		text_append_printable(&names, slice_of(thread->name));
		buffer_printf(&names, " (tid %d)", thread->tid);
	}
	bool may_be_stuck = count > 1 || (count && process->threads.count == 1);
	if (may_be_stuck)
		findings_add(trace->findings, "parked-threads",
		             all_signs & SIGN_JAVA_PARK
		                     ? format_short("jcmd %d Thread.print -l", process->pid).text
		                     : format_short("py-spy dump --pid %d", process->pid).text,
		             "%s%s %s parked throughout, for a lock or for work: only the "
		             "runtime can tell",
		             names.data, count > MOST_NAMED ? " and others" : "",
		             count > 1 ? "were" : "was");
	return may_be_stuck;
}

/* Behind a proxy, no client's wait shows that an answer is owed. */
static bool is_silent_server(const struct graph *graph, const struct snapshot_process *process)
{
	const struct trace *trace = graph->history->trace;
	bool has_client = false;
	VEC_EACH (file, &process->files)
		has_client |= file->was_accepted;
	if (!has_client)
		return false;
	VEC_EACH (thread, &process->threads) {
		thread_id id = scheduler_find(trace->scheduler, thread->tid);
		if (id != NO_THREAD &&
		    (!query_takes_thread(graph->query, id) || graph->threads[id].messages.count ||
		     trace_thread_totals(trace, id).ns[STATE_RUNNING] > LEAST_DELAY_NS))
			return false;
	}
	return true;
}

bool add_parked_threads(struct graph *graph)
{
	const struct snapshot *snapshot = graph->history->trace->snapshot;
	SCOPED(int_map) owing = {0};
	for (thread_id id = 0; snapshot && id < graph->history->threads.count; id++) {
		const struct edge *last = graph_last_edge(graph, id);
		if (last && last->rule == WAIT_UNANSWERED && last->on != NO_THREAD)
			int_map_set(&owing, graph->roles.of[last->on].pid, true);
	}
	unsigned found = 0;
	for (size_t i = 0; snapshot && i < snapshot->processes.count && found < MOST_PROCESSES;
	     i++) {
		const struct snapshot_process *process = &snapshot->processes.items[i];
		found += add_process(graph, process,
		                     int_map_get(&owing, process->pid) ||
		                             is_silent_server(graph, process));
	}
	return found;
}
