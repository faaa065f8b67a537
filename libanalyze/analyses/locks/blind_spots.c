/* Says where finding no contention proves nothing. */
#include "blind_spots.h"

#include "base/majority.h"
#include "base/text.h"
#include "charges.h"
#include "frames/signs.h"
#include "model/thresholds.h"

struct unexplained {
	uint64_t ns, contended_ns;
	const struct lock_wait *longest;
};

static struct unexplained measure_unexplained(const struct lock_index *index,
                                              const struct query *query)
{
	struct unexplained sum = {0};
	uint64_t longest_ns = 0;
	for (uint32_t id = 0; index->table && id < index->table->log->waits.count; id++) {
		enum wait_category category = lock_index_awaited(index, id)->category;
		uint64_t ns =
			category == WAIT_FOR_SIGNAL ? 0 : selected_ns(query, wait_by_id(index, id));
		*(category == WAIT_UNEXPLAINED ? &sum.ns : &sum.contended_ns) += ns;
		if (category == WAIT_UNEXPLAINED && ns > longest_ns) {
			longest_ns = ns;
			sum.longest = wait_by_id(index, id);
		}
	}
	if (sum.ns < LEAST_GAP_NS || !has_share(sum.ns, CHANCE_SHARE, sum.contended_ns))
		return (struct unexplained){0};
	return sum;
}

static void append_comm(struct buffer *text, const struct trace *trace, thread_id thread)
{
	text_append_printable(text, slice_of(thread_actor(trace, thread).comm));
}

bool add_unexplained_futexes(const struct lock_index *index, const struct query *query,
                             struct findings *findings)
{
	struct unexplained sum = measure_unexplained(index, query);
	if (!sum.longest)
		return false;
	const struct trace *trace = index->history->trace;
	struct stack_clues clues = wait_table_clues(index->table, sum.longest->stack);
	SCOPED(buffer) message = {0};
	buffer_printf(&message, "%s of waiting on futexes, as in ", format_duration(sum.ns).text);
	append_comm(&message, trace, sum.longest->thread);
	buffer_puts(&message,
	            ", may be for locks or for work to do: neither stacks nor hand-offs tell");
	if (clues.host && !clues.has_program_frame)
		buffer_printf(&message, ". To see the callers, %s", clues.host->naming);
	if (capture_dump_size(trace->info))
		findings_add(findings, "unexplained-futex", NULL, "%s", buffer_string(&message));
	else
		findings_need(findings, "unexplained-futex", NEED_STACK_DUMPS | NEED_WAKERS, "%s",
		              buffer_string(&message));
	return true;
}

static bool has_function(struct stack stack, const char *prefix)
{
	for (uint32_t i = 0; prefix && i < stack.user.count; i++)
		if (slice_starts_with(slice_of(stack.user.items[i]->function ?: ""), prefix))
			return true;
	return false;
}

/* The stack of a thread's longest sleep for a reason, or NO_STACK. */
static stack_id longest_sleep(const struct query *query, thread_id thread, enum wait_reason reason)
{
	struct time_slice longest = {0};
	struct history_cursor cursor = query_seek(query, thread);
	for (struct time_slice slice; history_next(&cursor, &slice);)
		if (slice_is_sleep(&slice) &&
		    slice.end - slice.start > longest.end - longest.start &&
		    history_reason(query->history, slice.interval) == reason)
			longest = slice;
	return longest.interval ? longest.interval->stack : NO_STACK;
}

/* Sets, for each runtime that runs tasks in those threads, one such thread. */
static void find_task_runners(const struct query *query, const struct int_map *pids,
                              optional_id runners[RUNTIME_COUNT])
{
	const struct trace *trace = query->history->trace;
	for (thread_id id = 0; id < query->history->threads.count; id++) {
		if (!(pids ? int_map_get(pids, thread_actor(trace, id).pid)
		           : query_takes_thread(query, id)) ||
		    !query->history->threads.items[id].intervals.count)
			continue;
		struct stack parked =
			stacks_resolve(trace->stacks, longest_sleep(query, id, REASON_FUTEX));
		stack_id polling = longest_sleep(query, id, REASON_POLL);
		for (size_t i = 0; i < RUNTIME_COUNT; i++) {
			const struct tasks *tasks = &runtimes[i].tasks;
			if (!holds_id(runners[i]) &&
			    (has_function(parked, tasks->function) ||
			     starts_with_any_of(thread_actor(trace, id).comm, tasks->threads) ||
			     (tasks->module &&
			      stacks_process_maps(trace->stacks, polling, tasks->module))))
				runners[i] = optional_of(id);
		}
	}
}

bool add_task_runners(const struct query *query, const struct int_map *pids,
                      struct findings *findings)
{
	bool has_any = false;
	optional_id runners[RUNTIME_COUNT] = {0};
	find_task_runners(query, pids, runners);
	for (size_t i = 0; i < RUNTIME_COUNT; i++) {
		if (!holds_id(runners[i]))
			continue;
		has_any = true;
		struct actor actor = thread_actor(query->history->trace, id_in(runners[i]));
		SCOPED(buffer) name = {0}, fix = {0};
		text_append_printable(&name, slice_of(actor.comm));
		buffer_printf(&fix, "use %s", runtimes[i].tasks.tool);
		findings_add(
			findings, "tasks-not-threads", buffer_string(&fix),
			"%s (pid %d) runs %s, which wait for locks without blocking a thread, so "
			"no scheduler capture shows those waits",
			buffer_string(&name), actor.pid, runtimes[i].tasks.name);
	}
	return has_any;
}

/* The selected time under a rule, and the threads that waited and were waited for the most. */
struct rule_sum {
	uint64_t ns;
	struct majority waiters, holders;
};

static struct rule_sum sum_rule(const struct graph *graph, enum wait_rule rule)
{
	struct rule_sum sum = {0};
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			if (edge->rule != rule || !query_takes_thread(graph->query, id))
				continue;
			uint64_t ns = window_clip(graph->query->window, edge->start, edge->end);
			sum.ns += ns;
			majority_vote(&sum.waiters, id, ns);
			majority_vote(&sum.holders, edge->on, ns);
		}
	return sum;
}

/* The graph knows these for locks by other signs than hand-offs, so they have no holdings. */
static const struct unlisted_lock {
	enum wait_rule rule;
	uint64_t least_ns;
	const char *id, *doing;
} unlisted_locks[] = {
	{WAIT_HELD_UP, NOTABLE_WAIT_NS, "held-up-requests",
         "asleep within requests, as behind a lock"},
	{WAIT_SPIN, LEAST_GAP_NS, "user-spinning", "spinning on a lock"},
	{WAIT_STUCK_SEMAPHORE, LEAST_GAP_NS, "held-semaphore",
         "waiting for a System V semaphore that was never released"},
};

void add_unlisted_locks(const struct graph *graph, struct lock_report *report)
{
	const struct trace *trace = graph->history->trace;
	for (const struct unlisted_lock *kind = unlisted_locks;
	     kind < unlisted_locks + COUNT_OF(unlisted_locks); kind++) {
		struct rule_sum sum = sum_rule(graph, kind->rule);
		if (sum.ns < kind->least_ns)
			continue;
		SCOPED(buffer) text = {0};
		buffer_puts(&text, "threads such as ");
		append_comm(&text, trace, majority_leader(&sum.waiters).candidate);
		buffer_printf(&text, " spent %s %s, which is not counted here",
		              format_duration(sum.ns).text, kind->doing);
		thread_id holder = majority_leader(&sum.holders).candidate;
		if (holder != NO_THREAD && 2 * majority_leader(&sum.holders).votes > sum.ns) {
			buffer_puts(&text, "; most of it was for ");
			append_comm(&text, trace, holder);
			buffer_printf(&text, " (tid %d)", thread_actor(trace, holder).tid);
		}
		findings_add(&report->limits, kind->id, "trace-report follows it to its cause",
		             "%s", text.data);
		report->uncounted_ns += sum.ns;
	}
}

void add_retry_loops(const struct graph *graph, struct findings *findings)
{
	const struct trace *trace = graph->history->trace;
	struct rule_sum backoffs = sum_rule(graph, WAIT_BACKOFF);
	if (backoffs.ns < LEAST_GAP_NS)
		return;
	SCOPED(buffer) name = {0};
	append_comm(&name, trace, majority_leader(&backoffs.waiters).candidate);
	findings_need(findings, "retry-loops",
	              capture_source(trace->info, EVENT_POSIX_LOCK) ? 0 : NEED_FILE_LOCKS,
	              "%s went on sleeps that grow longer each time, as in %s: it may be "
	              "polling for a lock",
	              format_duration(backoffs.ns).text, buffer_string(&name));
}
