/* Matches logged requests with a capture's clock and threads. */
#include "analyses/requests.h"
#include "model/needs.h"

/* The threads that an id may mean. A reused id has several, one after the other. */
struct thread_finder {
	const struct history *history;
	struct int_map latest;       /* by id: a thread_id plus one */
	thread_id *earlier;          /* by thread: the one that had its id before, or NO_THREAD */
	struct int_map is_ambiguous; /* by pid */
};

static void thread_finder_deinit(struct thread_finder *finder)
{
	int_map_deinit(&finder->latest);
	int_map_deinit(&finder->is_ambiguous);
	free(finder->earlier);
}

static void thread_finder_init(struct thread_finder *finder, const struct history *history,
                               bool by_pid)
{
	*finder = (struct thread_finder){.history = history,
	                                 .earlier = NEW_ARRAY(thread_id, history->threads.count)};
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread *thread = scheduler_thread(history->trace->scheduler, id);
		int32_t key = by_pid && thread->pid > 0 ? thread->pid
		              : thread->tid > 0         ? thread->tid
		                                        : thread->global_tid;
		if (!history->threads.items[id].intervals.count)
			continue;
		finder->earlier[id] = int_map_get(&finder->latest, key) - 1;
		int_map_set(&finder->latest, key, id + 1);
		/* Threads that slept throughout served nothing, and do not count. */
		if (by_pid && finder->earlier[id] != NO_THREAD &&
		    history->threads.items[finder->earlier[id]].end > thread->start)
			int_map_set(&finder->is_ambiguous, key, 1);
	}
}

static thread_id find_thread(const struct thread_finder *finder, int32_t id, uint64_t end)
{
	if (int_map_get(&finder->is_ambiguous, id))
		return NO_THREAD;
	thread_id thread = int_map_get(&finder->latest, id) - 1;
	while (thread != NO_THREAD && finder->history->threads.items[thread].start > end &&
	       finder->earlier[thread] != NO_THREAD)
		thread = finder->earlier[thread];
	return thread;
}

static struct error *explain_outside(const struct request_log *log, const struct capture_info *info,
                                     struct window recorded)
{
	uint64_t first = log->requests.items[0].start;
	if (first >= EARLIEST_WALL_TIME) {
		uint64_t start = recorded.from - info->clock_reference.capture_time +
		                 info->clock_reference.wall_time;
		return error_new(
			"%s: every request lies outside the capture, the first %s %s it; the "
			"likely cause is the clock: %s",
			log->name,
			format_duration(first < start ? start - first : first - start).text,
			first < start ? "before" : "after",
			log->lacks_zone ? "its dates have no time zone, and were taken as UTC"
					: "the log may be of another machine or time");
	}
	struct error *error =
		error_new("%s: every request lies outside the capture, which is %s,%s, and the "
	                  "first is at %s; the likely cause is the clock: %s",
	                  log->name, format_timestamp(recorded.from).text,
	                  format_timestamp(recorded.to).text, format_timestamp(first).text,
	                  info->has_monotonic_clock
	                          ? "the log needs CLOCK_MONOTONIC or the wall clock, in seconds"
	                          : "the capture has one that no program can read");
	return info->has_monotonic_clock ? error : error_needing(NEED_MONOTONIC_CLOCK, error);
}

static void report_left_out(const struct request_log *log, const struct requests *requests,
                            struct findings *findings)
{
	/* A log usually covers more time than a capture, so those outside are only counted. */
	if (requests->unmatched)
		findings_add(findings, "unmatched-requests",
		             log->has_pids ? "log each request's tid" : NULL,
		             "%s requests are left out: their %s",
		             format_count(requests->unmatched).text,
		             log->has_pids ? "process is not in the capture, or has several threads"
		                           : "thread is not in the capture");
}

struct error *requests_from_log(const struct query *query, const struct request_log *log,
                                struct requests *requests)
{
	const struct trace *trace = query->history->trace;
	struct clock_reference clock = trace->info->clock_reference;
	struct window recorded = {scheduler_start_time(trace->scheduler),
	                          scheduler_end_time(trace->scheduler)};
	SCOPED(thread_finder) finder;
	thread_finder_init(&finder, query->history, log->has_pids);
	*requests = (struct requests){.labels = &log->labels, .rounding_ns = 2 * NS_PER_MS};
	VEC_EACH (logged, &log->requests) {
		bool is_wall_time =
			logged->start >= EARLIEST_WALL_TIME && recorded.from < EARLIEST_WALL_TIME;
		if (is_wall_time && !clock.wall_time)
			return error_needing(NEED_MONOTONIC_CLOCK,
			                     error_new("%s: has wall-clock times, and %s has no "
			                               "clock data to match them with",
			                               log->name, trace->info->name));
		uint64_t shift = is_wall_time ? clock.capture_time - clock.wall_time : 0;
		struct request request = {logged->start + shift, logged->end + shift, NO_THREAD,
		                          logged->label + 1, false};
		while (logged->start % (requests->rounding_ns / 2 ?: 1) ||
		       logged->end % (requests->rounding_ns / 2 ?: 1))
			requests->rounding_ns /= 1000;
		if (request.start < recorded.from || request.end > recorded.to ||
		    request.end < request.start) {
			requests->outside++;
			if (request.start < request.end &&
			    window_clip(recorded, request.start, request.end))
				requests->longest_cut_ns =
					MAX(requests->longest_cut_ns, request.end - request.start);
			continue;
		}
		request.thread = find_thread(&finder, logged->id, request.end);
		if (request.thread == NO_THREAD)
			requests->unmatched++;
		else if (query_takes_thread(query, request.thread) &&
		         request.start >= query->window.from && request.end <= query->window.to)
			vec_push(&requests->list, request);
	}
	if (requests->outside == log->requests.count)
		return explain_outside(log, trace->info, recorded);
	if (!requests->list.count && requests->unmatched)
		return error_new(log->has_pids
		                         ? "%s: no request's pid is that of a single-threaded "
		                           "process of the capture; log the tid"
		                         : "%s: no request's thread is in the capture; a "
		                           "container's ids differ from the host's",
		                 log->name);
	if (!requests->list.count)
		return error_new("%s: no request matches the selection", log->name);
	report_left_out(log, requests, trace->findings);
	return NULL;
}
