/* Matches logged requests with a capture's clock and threads. */
#include <inttypes.h>

#include "analyses/requests.h"
#include "model/needs.h"
#include "serving.h"

/* The threads that an id may mean. A reused id has several, one after the other. */
struct thread_finder {
	const struct history *history;
	struct int_map latest;       /* by id: a thread_id */
	thread_id *earlier;          /* by thread: the one that had its id before, or NO_THREAD */
	struct int_map is_ambiguous; /* by pid, or for UNKNOWN_ID */
};

static void thread_finder_deinit(struct thread_finder *finder)
{
	int_map_deinit(&finder->latest);
	int_map_deinit(&finder->is_ambiguous);
	free(finder->earlier);
}

static void thread_finder_init(struct thread_finder *finder, const struct query *query,
                               const struct request_log *log)
{
	const struct history *history = query->history;
	bool by_pid = log->has_pids || !log->has_ids;
	*finder = (struct thread_finder){.history = history,
	                                 .earlier = NEW_ARRAY(thread_id, history->threads.count)};
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread *thread = scheduler_thread(history->trace->scheduler, id);
		int32_t key;
		if (!logged_id_of(query, log, id, &key))
			continue;
		finder->earlier[id] = int_map_id(&finder->latest, key);
		int_map_set_id(&finder->latest, key, id);
		/* Threads that slept throughout served nothing, and do not count. */
		if (by_pid && finder->earlier[id] != NO_THREAD &&
		    history->threads.items[finder->earlier[id]].end > thread->start)
			int_map_set(&finder->is_ambiguous, key, 1);
	}
}

static thread_id find_thread(const struct thread_finder *finder, int32_t id, uint64_t end)
{
	thread_id thread = int_map_id(&finder->latest, id);
	while (thread != NO_THREAD && finder->history->threads.items[thread].start > end &&
	       finder->earlier[thread] != NO_THREAD)
		thread = finder->earlier[thread];
	return thread;
}

static struct error *explain_outside(const struct request_log *log, const struct capture_info *info,
                                     struct window recorded)
{
	uint64_t first = log->requests.items[0].start;
	if (*log->unitless_field.text &&
	    log->requests.items[0].end - first > recorded.to - recorded.from)
		return error_new("%s: every request lies outside the capture, if '%s' is in "
		                 "seconds; name its unit, as in --columns duration_ms=%s",
		                 log->name, log->unitless_field.text, log->unitless_field.text);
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

static void report_log(const struct request_log *log, struct findings *findings)
{
	if (log->skipped)
		findings_add(findings, "skipped-lines", NULL, "%s: skipped %s %s no request; %s",
		             log->name, format_count(log->skipped).text,
		             log->skipped == 1 ? "line that is" : "lines that are",
		             log->first_failure
		                     ?: format_short("the first is line %" PRIu64,
		                                     log->first_skipped_line)
		                                .text);
	const char *field = log->unitless_field.text;
	AUTO_FREE char *fix = string_format(
		"name it, as in --columns duration_s=%s or duration_ms=%s", field, field);
	if (*field)
		findings_add(findings, "assumed-unit", fix,
		             "%s: '%s' has no unit, and was taken as seconds", log->name, field);
}

/* A log's start or its end may be rounded, while the other follows from an exact duration. */
static uint64_t rounding_of(const struct request_log *log)
{
	uint64_t of_starts = NS_PER_MS, of_ends = NS_PER_MS;
	VEC_EACH (logged, &log->requests) {
		while (of_starts > 1 && logged->start % of_starts)
			of_starts /= 1000;
		while (of_ends > 1 && logged->end % of_ends)
			of_ends /= 1000;
	}
	return 2 * MAX(of_starts, of_ends);
}

static void keep_if_selected(const struct query *query, struct request request,
                             struct requests *requests)
{
	if (request.thread == NO_THREAD)
		requests->unmatched++;
	else if (query_takes_thread(query, request.thread) && request.start >= query->window.from &&
	         request.end <= query->window.to)
		vec_push(&requests->list, request);
}

/* A container's pid 1, or a JVM's thread 27, is also the id of some other thread on the host. */
static bool names_other_threads(const struct query *query, const struct requests *requests)
{
	enum { ENOUGH_REQUESTS = 10 };
	size_t asleep = 0;
	VEC_EACH (request, &requests->list)
		asleep += slept_throughout(query->history, request, requests->rounding_ns);
	return asleep >= ENOUGH_REQUESTS && asleep > requests->list.count / 2;
}

/* For the requests whose log names several threads at once. */
static struct error *add_unassigned(const struct query *query, const struct request_log *log,
                                    struct unassigned_requests *unassigned,
                                    struct requests *requests)
{
	if (!unassigned->list.count)
		return NULL;
	find_serving_threads(query, log, requests->rounding_ns, unassigned);
	uint64_t found = 0, longest_left_ns = 0;
	VEC_EACH (item, &unassigned->list) {
		keep_if_selected(query, item->request, requests);
		found += item->request.thread != NO_THREAD;
		if (item->request.thread == NO_THREAD)
			longest_left_ns =
				MAX(longest_left_ns, item->request.end - item->request.start);
	}
	const char *fix = "log each request's tid";
	uint64_t left = unassigned->list.count - found;
	if (left > requests->list.count && left > found)
		return error_new("%s: the server has several threads, and for %s of %s requests "
		                 "the capture cannot tell which it was; %s%s",
		                 log->name, format_count(left).text,
		                 format_count(unassigned->list.count).text, fix,
		                 log->has_ids ? "" : ", or name the thread with -t");
	AUTO_FREE char *rest =
		string_format("; %s of up to %s fit none or several", format_count(left).text,
	                      format_duration(longest_left_ns).text);
	findings_add(query->history->trace->findings, "inferred-threads", fix,
	             "the server has several threads, so %s requests were given to the one that "
	             "ran at their start and end%s",
	             format_count(found).text, left ? rest : "");
	return NULL;
}

struct error *requests_from_log(const struct query *query, const struct request_log *log,
                                struct requests *requests)
{
	const struct trace *trace = query->history->trace;
	struct clock_reference clock = trace->info->clock_reference;
	struct window recorded = {scheduler_start_time(trace->scheduler),
	                          scheduler_end_time(trace->scheduler)};
	SCOPED(thread_finder) finder;
	thread_finder_init(&finder, query, log);
	if (!log->has_ids && !selection_limits_threads(query->selection) &&
	    int_map_get(&finder.is_ambiguous, UNKNOWN_ID))
		return error_usage(
			"%s: has no tid or pid, so name the server with -t, -p or --comm",
			log->name);
	SCOPED(unassigned_requests) unassigned = {0};
	*requests = (struct requests){
		.labels = &log->labels, .skipped = log->skipped, .rounding_ns = rounding_of(log)};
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
		if (request.start < recorded.from || request.end > recorded.to ||
		    request.end < request.start) {
			requests->outside++;
			if (request.start < request.end &&
			    window_clip(recorded, request.start, request.end))
				requests->longest_cut_ns =
					MAX(requests->longest_cut_ns, request.end - request.start);
			continue;
		}
		if (int_map_get(&finder.is_ambiguous, logged->id)) {
			vec_push(&unassigned.list,
			         (struct unassigned_request){.request = request, .id = logged->id});
			continue;
		}
		request.thread = find_thread(&finder, logged->id, request.end);
		keep_if_selected(query, request, requests);
	}
	TRY(add_unassigned(query, log, &unassigned, requests));
	if (requests->outside == log->requests.count)
		return explain_outside(log, trace->info, recorded);
	bool is_absent = !requests->list.count && requests->unmatched;
	if (log->has_ids && (is_absent || names_other_threads(query, requests)))
		return error_new(
			"%s: %s; a container's ids differ from the host's, and a runtime's "
			"from the kernel's; to go by -t, -p or --comm, give --columns tid=",
			log->name,
			is_absent ? "no request's thread is in the capture"
				  : "most requests' threads slept throughout, so the clock or the "
				    "ids are wrong");
	if (!requests->list.count)
		return error_new("%s: no request matches the selection", log->name);
	/* A log usually covers more time than a capture, so those outside are only counted. */
	if (requests->unmatched)
		findings_add(trace->findings, "unmatched-requests", NULL,
		             "%s requests are left out: their thread is not in the capture, or is "
		             "not known",
		             format_count(requests->unmatched).text);
	report_log(log, trace->findings);
	return NULL;
}
