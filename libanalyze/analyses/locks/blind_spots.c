/* Says where finding no contention proves nothing. */
#include "base/text.h"
#include "charges.h"
#include "frames/signs.h"
#include "model/thresholds.h"

/* Less than this, or than one part in so many of the contention that was found, is no gap. */
#define LEAST_GAP_NS (100 * NS_PER_MS)
enum { CONTENTION_PER_GAP = 10 };

/* Sleeps are a backoff once so many were each a third longer, and they grew so much in all. */
enum { MIN_INCREASES = 3, MIN_GROWTH = 6, MIN_DOUBLINGS = 2 };

/* Fewer CPU samples in a spin lock may be chance. */
enum { LEAST_SPIN_SAMPLES = 10 };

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
	if (sum.ns < MAX(LEAST_GAP_NS, sum.contended_ns / CONTENTION_PER_GAP))
		return (struct unexplained){0};
	return sum;
}

static void add_unexplained(const struct lock_index *index, const struct query *query,
                            struct findings *findings)
{
	struct unexplained sum = measure_unexplained(index, query);
	if (!sum.longest)
		return;
	const struct trace *trace = index->history->trace;
	struct stack_clues clues = wait_table_clues(index->table, sum.longest->stack);
	SCOPED(buffer) message = {0};
	buffer_printf(&message, "%s of waiting on futexes, as in ", format_duration(sum.ns).text);
	text_append_printable(&message, slice_of(thread_actor(trace, sum.longest->thread).comm));
	buffer_puts(&message,
	            ", may be for locks or for work to do: neither stacks nor hand-offs tell");
	if (clues.host && !clues.has_program_frame)
		buffer_printf(&message, ". To see the callers, %s", clues.host->naming);
	if (capture_dump_size(trace->info))
		findings_add(findings, "unexplained-futex", NULL, "%s", buffer_string(&message));
	else
		findings_need(findings, "unexplained-futex", NEED_STACK_DUMPS | NEED_WAKERS, "%s",
		              buffer_string(&message));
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

/* Sets, for each runtime that runs tasks in the query's threads, one such thread. */
static void find_task_runners(const struct query *query, optional_id runners[RUNTIME_COUNT])
{
	const struct trace *trace = query->history->trace;
	for (thread_id id = 0; id < query->history->threads.count; id++) {
		if (!query_takes_thread(query, id) ||
		    !query->history->threads.items[id].intervals.count)
			continue;
		struct stack parked =
			stacks_resolve(trace->stacks, longest_sleep(query, id, REASON_FUTEX));
		stack_id polling = longest_sleep(query, id, REASON_POLL);
		for (size_t i = 0; i < RUNTIME_COUNT; i++) {
			const struct tasks *tasks = &runtimes[i].tasks;
			if (!holds_id(runners[i]) &&
			    (has_function(parked, tasks->function) ||
			     (tasks->thread &&
			      slice_starts_with(slice_of(thread_actor(trace, id).comm),
			                        tasks->thread)) ||
			     (tasks->module &&
			      stacks_process_maps(trace->stacks, polling, tasks->module))))
				runners[i] = optional_of(id);
		}
	}
}

static void add_task_runners(const struct query *query, struct findings *findings)
{
	optional_id runners[RUNTIME_COUNT] = {0};
	find_task_runners(query, runners);
	for (size_t i = 0; i < RUNTIME_COUNT; i++) {
		if (!holds_id(runners[i]))
			continue;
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
}

/* So exactly that it is hardly chance. */
static bool is_double(uint64_t ns, uint64_t previous_ns)
{
	return ns >= SHORTEST_TIMEOUT_NS && ns / 2 > previous_ns - previous_ns / 20 &&
	       ns / 2 < previous_ns + previous_ns / 20;
}

void lock_index_find_backoffs(const struct lock_index *index, thread_id thread,
                              struct window window,
                              void (*deliver)(void *context, const struct time_slice *sleeps),
                              void *context)
{
	struct history *history = index->history;
	struct time_slice previous = {0};
	uint64_t run_start = 0, first_ns = 0;
	unsigned increases = 0, doublings = 0;
	struct history_cursor cursor = history_seek(history, thread, window.from, window.to);
	for (struct time_slice sleep; history_next(&cursor, &sleep);) {
		enum wait_reason reason = slice_is_sleep(&sleep)
		                                  ? history_reason(history, sleep.interval)
		                                  : REASON_NONE;
		if (reason != REASON_SLEEP &&
		    ((reason != REASON_FUTEX && reason != REASON_POLL) ||
		     trace_wake_cause(history->trace, history_waker(history, sleep.interval)) !=
		             WAKE_TIMER))
			continue;
		uint64_t ns = sleep.end - sleep.start, previous_ns = previous.end - previous.start;
		/* Java sleeps on a futex and Node in poll, as do queues of timers, so there each
		 * must about double. */
		if (!previous.interval || sleep.interval->stack != previous.interval->stack ||
		    ns < previous_ns - previous_ns / 4 ||
		    (reason != REASON_SLEEP &&
		     (ns < previous_ns + previous_ns / 2 || ns / 3 > previous_ns)) ||
		    (sleep.start - previous.end > previous_ns / 4 &&
		     !barely_ran(history, thread, previous.end, sleep.start)) ||
		    lock_index_wait(index, &sleep).category == WAIT_FOR_LOCK) {
			run_start = sleep.start;
			increases = doublings = 0;
			first_ns = ns;
		} else {
			increases += previous_ns >= NS_PER_MS && ns > previous_ns + previous_ns / 3;
			doublings = is_double(ns, previous_ns) ? doublings + 1 : 0;
		}
		/* Go's monitor thread backs off in the same way while it has nothing to do. */
		if (((increases >= MIN_INCREASES && ns >= MIN_GROWTH * first_ns) ||
		     doublings >= MIN_DOUBLINGS) &&
		    !has_function(stacks_resolve(history->trace->stacks, sleep.interval->stack),
		                  runtimes[RUNTIME_GO].tasks.function)) {
			deliver(context, &(struct time_slice){thread, NULL, run_start, sleep.end});
			run_start = sleep.end;
		}
		previous = sleep;
	}
}

static void add_length(void *ns, const struct time_slice *sleeps)
{
	*(uint64_t *)ns += sleeps->end - sleeps->start;
}

static void add_retry_loops(const struct lock_index *index, const struct query *query,
                            struct findings *findings)
{
	uint64_t total_ns = 0, most_ns = 0;
	thread_id worst = NO_THREAD;
	for (thread_id id = 0; id < query->history->threads.count; id++) {
		uint64_t ns = 0;
		if (query_takes_thread(query, id))
			lock_index_find_backoffs(index, id, query->window, add_length, &ns);
		total_ns += ns;
		worst = ns > most_ns ? id : worst;
		most_ns = MAX(most_ns, ns);
	}
	if (total_ns < LEAST_GAP_NS)
		return;
	const struct trace *trace = query->history->trace;
	SCOPED(buffer) name = {0};
	text_append_printable(&name, slice_of(thread_actor(trace, worst).comm));
	findings_need(findings, "retry-loops",
	              capture_source(trace->info, EVENT_POSIX_LOCK) ? 0 : NEED_FILE_LOCKS,
	              "%s went on sleeps that grow longer each time, as in %s: it may be polling "
	              "for a lock",
	              format_duration(total_ns).text, buffer_string(&name));
}

void lock_index_add_limits(const struct lock_index *index, const struct query *query,
                           struct findings *findings)
{
	if (!index->table)
		return;
	add_unexplained(index, query, findings);
	add_task_runners(query, findings);
	add_retry_loops(index, query, findings);
}

void add_user_spinning(const struct query *query, struct findings *findings)
{
	struct history *history = query->history;
	struct sign_cache cache = {0};
	for (thread_id id = 0; id < history->threads.count; id++) {
		if (!query_takes_thread(query, id))
			continue;
		struct cpu_samples samples =
			history_samples(history, &(struct time_slice){id, NULL, query->window.from,
		                                                      query->window.to});
		size_t spins = 0;
		for (size_t i = 0; i < samples.count; i++) {
			struct stack stack =
				stacks_resolve(history->trace->stacks, samples.items[i].stack);
			spins += !!(read_signs(stack.user, &cache) & SIGN_SPIN);
		}
		if (spins < LEAST_SPIN_SAMPLES ||
		    !has_share(spins, NOTABLE_SHARE_OF_WORK, samples.count))
			continue;
		SCOPED(buffer) name = {0};
		text_append_printable(&name, slice_of(thread_actor(history->trace, id).comm));
		findings_add(findings, "user-spinning", "trace-report names the probable holder",
		             "%s has %s of its CPU samples in a spin lock, whose waits never sleep "
		             "and are not counted here",
		             buffer_string(&name),
		             format_share((double)spins, (double)samples.count).text);
		break;
	}
	vec_deinit(&cache.by_frame);
}
