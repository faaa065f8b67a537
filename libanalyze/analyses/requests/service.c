#include "service.h"

/* How far a server's history is read, each way from the request's middle. */
enum { MAX_INTERVALS = 4096 };

static bool waits_for_work_from(const struct history *history, const struct past_interval *interval,
                                thread_id client)
{
	return state_may_be_blocked(interval->state) &&
	       history_waker(history, interval)->thread == client;
}

/* From the client's last wakeup of the server before `middle` until it waits for the client again.
 */
static struct window service_around(struct history *history, thread_id server, thread_id client,
                                    uint64_t middle)
{
	const struct thread_history *past = &history->threads.items[server];
	struct history_cursor cursor = history_seek(history, server, middle, middle + 1);
	struct time_slice slice;
	if (!history_next(&cursor, &slice) || waits_for_work_from(history, slice.interval, client))
		return ALL_TIME;
	const struct past_interval *first = slice.interval, *last = first,
				   *end = past->intervals.items + past->intervals.count;
	while (first > past->intervals.items && slice.interval - first < MAX_INTERVALS &&
	       !waits_for_work_from(history, first, client))
		first--;
	while (last + 1 < end && last - slice.interval < MAX_INTERVALS && !last[1].is_open &&
	       !waits_for_work_from(history, last + 1, client))
		last++;
	return waits_for_work_from(history, first, client) ? (struct window){first->end, last->end}
	                                                   : ALL_TIME;
}

struct time_slice find_service(struct delays *delays, const struct request *request,
                               uint64_t rounding_ns)
{
	uint64_t length = request->end - request->start, slack = rounding_ns + length / 10;
	struct time_slice best = {NO_THREAD, NULL, request->start, request->start + length / 2};
	for (thread_id server = 0; server < delays->history->threads.count; server++) {
		if (!delays->history->threads.items[server].intervals.count ||
		    !parties_is_client(&delays->parties, request->thread, server))
			continue;
		struct window service = service_around(delays->history, server, request->thread,
		                                       request->start + length / 2);
		bool is_within = service.from + slack >= request->start &&
		                 service.to <= request->end + slack;
		if (is_within &&
		    window_clip(service, request->start, request->end) > best.end - best.start)
			best = (struct time_slice){server, NULL, MAX(service.from, request->start),
			                           MIN(service.to, request->end)};
	}
	return best;
}
