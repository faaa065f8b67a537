/* Explains the slow requests one by one, and sets them against typical ones. */
#include "analyses/delays/cause_tally.h"
#include "figures.h"
#include "service.h"

enum { MAX_TYPICAL = 1000 };

struct explaining {
	struct cause_tally *own, *of_kind; /* `own` may be NULL */
	struct time_slice slice;
};

static void add_root(void *context, const struct root *root)
{
	struct explaining *explaining = context;
	/* In a shared request nothing but the roots' own slices can be counted. */
	struct time_slice slice = explaining->slice;
	if (!slice.interval)
		slice = (struct time_slice){slice.thread, NULL, root->slice.start, root->slice.end};
	if (explaining->own)
		cause_tally_add(explaining->own, &slice, root);
	cause_tally_add(explaining->of_kind, &slice, root);
}

static void explain_request(const struct request *request, uint64_t rounding_ns,
                            struct cause_tally *own, struct cause_tally *of_kind)
{
	struct delays *delays = of_kind->delays;
	struct explaining explaining = {
		own, of_kind, {request->thread, NULL, request->start, request->end}};
	if (request->is_shared) {
		struct time_slice service = find_service(delays, request, rounding_ns);
		if (service.thread == NO_THREAD)
			service.start = service.end = request->start;
		const struct time_slice parts[] = {
			{request->thread, NULL, request->start, service.start},
			service,
			{request->thread, NULL, service.end, request->end}};
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			delays_explain_shared(delays, request->thread, &parts[i], add_root,
			                      &explaining);
		return;
	}
	struct root unrecorded = {.kind = CAUSE_UNKNOWN,
	                          .ns = request->end - request->start,
	                          .slice = explaining.slice,
	                          .culprit = NO_THREAD,
	                          .lock = NO_ID,
	                          .holder = NO_THREAD};
	struct history_cursor cursor =
		history_seek(delays->history, request->thread, request->start, request->end);
	for (struct time_slice *slice = &explaining.slice; history_next(&cursor, slice);) {
		delays_explain(delays, slice, slice->end - slice->start, FOLLOW_WAKERS, add_root,
		               &explaining);
		unrecorded.ns -= slice->end - slice->start;
	}
	explaining.slice = unrecorded.slice;
	if (unrecorded.ns)
		add_root(&explaining, &unrecorded);
}

static int larger_cause_first(const void *a, const void *b)
{
	const struct cause *left = a, *right = b;
	return COMPARE(right->delay_ns, left->delay_ns) ?: COMPARE(left->kind, right->kind) ?: COMPARE(left->culprit.thread, right->culprit.thread);
}

static void add_slow(const struct requests *requests, const struct request *request,
                     struct cause_tally *all_slow, struct request_report *report)
{
	struct slow_request slow = {
		.label = request->label
	                         ? arena_copy(&report->strings,
	                                      interner_key(requests->labels, request->label - 1))
	                         : NULL,
		.actor = thread_actor(all_slow->delays->history->trace, request->thread),
		.thread = request->thread,
		.start = request->start,
		.ns = request->end - request->start,
		.is_shared = request->is_shared,
	};
	slow.actor.comm = arena_string(&report->strings, slow.actor.comm);
	SCOPED(cause_tally) own = {.delays = all_slow->delays};
	explain_request(request, requests->rounding_ns, &own, all_slow);
	for (uint32_t index = 0; index < own.causes.count; index++)
		vec_push(&slow.causes, cause_tally_judge(&own, index, &report->strings));
	vec_sort(&slow.causes, larger_cause_first);
	vec_push(&report->slow, slow);
}

static int slower_first(const void *a, const void *b)
{
	const struct request *left = a, *right = b;
	return COMPARE(right->end - right->start, left->end - left->start) ?: COMPARE(left->start, right->start) ?: COMPARE(left->thread, right->thread);
}

static int larger_excess_first(const void *a, const void *b)
{
	const struct request_excess *left = a, *right = b;
	return COMPARE(right->slow_ns - right->typical_ns, left->slow_ns - left->typical_ns)
	               ?: larger_cause_first(&left->cause, &right->cause);
}

static void list_excesses(struct cause_tally *slow, const struct cause_tally *typical,
                          struct request_report *report)
{
	for (uint32_t index = 0; index < slow->causes.count; index++) {
		struct request_excess excess = {
			.cause = cause_tally_judge(slow, index, &report->strings)};
		excess.slow_ns = excess.cause.delay_ns / report->slow.count;
		excess.typical_ns =
			report->typical
				? cause_tally_ns(typical, cause_tally_same(typical, slow, index)) /
					  report->typical
				: 0;
		if (excess.slow_ns > excess.typical_ns)
			vec_push(&report->excesses, excess);
	}
	vec_sort(&report->excesses, larger_excess_first);
}

static void add_doubts(struct delays *delays, const struct requests *requests,
                       struct request_report *report)
{
	struct trace *trace = delays->history->trace;
	if (requests->longest_cut_ns > report->all.max_ns)
		findings_add(trace->findings, "cut-requests",
		             "record for longer; trace-report shows what was waiting at the end",
		             "a request of %s, slower than all of these, is left out, as the "
		             "capture has only a part of it",
		             format_duration(requests->longest_cut_ns).text);
	if (!report->all.max_ns)
		findings_add(trace->findings, "instant-requests",
		             "use --between, or the client's log",
		             "every request took no time: the program may read its clock only once "
		             "for each turn of its loop");
	if (report->shared)
		findings_add(trace->findings, "shared-requests", NULL,
		             "%s requests overlap others on their thread, so its time counts for "
		             "each of them",
		             format_count(report->shared).text);
	struct runnable_split doubtful = {0};
	VEC_EACH (request, &report->slow)
		if (request->causes.count && request->causes.items[0].may_be_throttling)
			doubtful.maybe_throttled_ns += request->causes.items[0].delay_ns;
	cpu_log_advise(trace->cpus, &doubtful, trace->findings);
}

void requests_explain(struct delays *delays, struct requests *requests, uint64_t slowest,
                      struct request_report *report, struct path_builder *builder)
{
	report->outside = requests->outside;
	report->unmatched = requests->unmatched;
	report->shared = mark_shared_requests(requests, delays->history->threads.count);
	measure_requests(requests, report);

	/* Typical is the middle half of those that are not slow. */
	size_t count = requests->list.count, slow_count = MIN(slowest, count),
	       others = count - slow_count;
	const size_t ranks[] = {others / 4, others - MIN(others, others / 4 + 1), others};
	uint64_t bounds[COUNT_OF(ranks)];
	durations_at_ranks(requests, ranks, COUNT_OF(ranks), bounds);
	AUTO_VEC VEC(struct request) slow = {0};
	AUTO_VEC VEC(struct request) middle = {0};
	VEC_EACH (request, &requests->list) {
		uint64_t ns = request->end - request->start;
		if (ns >= bounds[2])
			vec_push(&slow, *request);
		else if (ns >= bounds[0] && ns <= bounds[1])
			vec_push(&middle, *request);
	}
	vec_sort(&slow, slower_first);
	for (; slow.count > slow_count; slow.count--)
		if (bounds[1] == bounds[2])
			vec_push(&middle, slow.items[slow.count - 1]);

	SCOPED(cause_tally) of_slow = {.delays = delays}, of_typical = {.delays = delays};
	VEC_EACH (request, &slow)
		add_slow(requests, request, &of_slow, report);
	report->typical = MIN(middle.count, MAX_TYPICAL);
	for (size_t i = 0; i < report->typical; i++)
		explain_request(&middle.items[i * middle.count / report->typical],
		                requests->rounding_ns, NULL, &of_typical);
	list_excesses(&of_slow, &of_typical, report);
	add_doubts(delays, requests, report);
	if (builder) {
		cause_tally_fold(&of_typical, report->typical, COLUMN_BEFORE, builder);
		cause_tally_fold(&of_slow, report->slow.count, COLUMN_AFTER, builder);
	}
}
