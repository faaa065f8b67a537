/*
 * The thread that logged a request read the clock at its start and at its end, so it ran at both.
 * Of several such, one that was woken at the start, and went to sleep at the end, fits better.
 */
#include "serving.h"

/* Between the wakeup and the reading of the clock, a server takes in the request. */
#define LEAST_SLACK (200 * NS_PER_US)

bool logged_id_of(const struct query *query, const struct request_log *log, thread_id thread,
                  int32_t *id)
{
	const struct thread *ids = scheduler_thread(query->history->trace->scheduler, thread);
	*id = !log->has_ids                   ? UNKNOWN_ID
	      : log->has_pids && ids->pid > 0 ? ids->pid
	      : ids->tid > 0                  ? ids->tid
	                                      : ids->global_tid;
	return query->history->threads.items[thread].intervals.count &&
	       !(log->has_ids && ids->is_kernel) &&
	       (log->has_ids ? *id != UNKNOWN_ID : query_takes_thread(query, thread));
}

/* 0 unless the thread ran near `time`. 2 if it also woke there, or with `is_end` fell asleep. */
static unsigned fit_at(struct history *history, thread_id thread, uint64_t time, uint64_t slack,
                       bool is_end)
{
	struct history_cursor cursor = history_seek(history, thread, time - MIN(time, slack),
	                                            time + MIN(slack, UINT64_MAX - time));
	bool has_run = false, has_slept = false;
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		bool runs = slice.interval->state == STATE_RUNNING,
		     sleeps = state_may_be_blocked(slice.interval->state);
		if (is_end ? has_run && sleeps : has_slept && runs)
			return 2;
		has_run |= runs;
		has_slept |= sleeps;
	}
	return has_run;
}

bool slept_throughout(struct history *history, const struct request *request, uint64_t rounding_ns)
{
	uint64_t slack = MAX(rounding_ns, LEAST_SLACK);
	struct history_cursor cursor =
		history_seek(history, request->thread, request->start - MIN(request->start, slack),
	                     request->end + MIN(slack, UINT64_MAX - request->end));
	struct time_slice slice;
	return history_next(&cursor, &slice) && slice.interval->state == STATE_BLOCKED &&
	       !history_next(&cursor, &slice);
}

static void offer_thread(struct history *history, thread_id thread, uint64_t slack,
                         struct unassigned_request *item)
{
	struct request *request = &item->request;
	unsigned fit = fit_at(history, thread, request->end, slack, true);
	fit = fit ? fit * fit_at(history, thread, request->start, slack, false) : 0;
	if (fit && fit >= item->fit)
		request->thread = fit > item->fit ? thread : NO_THREAD;
	item->fit = MAX(item->fit, fit);
}

static int earlier_first(const void *a, const void *b)
{
	const struct request *left = a, *right = b;
	return COMPARE(left->start, right->start) ?: COMPARE(left->end, right->end) ?: COMPARE(left->label + 0, right->label + 0);
}

/* The first request from `low` on that does not start before `time`. */
static size_t first_from(const struct unassigned_requests *unassigned, size_t low, uint64_t time)
{
	for (size_t high = unassigned->list.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (unassigned->list.items[middle].request.start < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void find_serving_threads(const struct query *query, const struct request_log *log,
                          uint64_t rounding_ns, struct unassigned_requests *unassigned)
{
	uint64_t slack = MAX(rounding_ns, LEAST_SLACK);
	struct unassigned_request *items = unassigned->list.items;
	vec_sort(&unassigned->list, earlier_first);
	for (thread_id thread = 0; thread < query->history->threads.count; thread++) {
		const struct thread_history *past = &query->history->threads.items[thread];
		int32_t id;
		if (!logged_id_of(query, log, thread, &id))
			continue;
		size_t next = 0;
		VEC_EACH (run, &past->intervals) {
			if (run->state != STATE_RUNNING)
				continue;
			uint64_t start = interval_start(past, run);
			for (next = first_from(unassigned, next, start - MIN(start, slack));
			     next < unassigned->list.count &&
			     items[next].request.start <= run->end + slack;
			     next++)
				if (items[next].id == id)
					offer_thread(query->history, thread, slack, &items[next]);
		}
	}
}
