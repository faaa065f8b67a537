/* Explains the slow requests one by one, and sets them against typical ones. */
#include "figures.h"

enum { MAX_TYPICAL = 1000 };

static void explain_request(struct blame *blame, const struct requests *requests,
                            const struct request *request)
{
	blame_request(blame, request->thread, (struct window){request->start, request->end},
	              request->is_shared, requests->rounding_ns);
}

static int larger_cause_first(const void *a, const void *b)
{
	const struct cause *left = a, *right = b;
	return COMPARE(right->delay_ns, left->delay_ns) ?: COMPARE(left->kind, right->kind) ?: COMPARE(left->culprit.thread, right->culprit.thread);
}

static void add_slow(const struct requests *requests, const struct request *request,
                     struct blame *all_slow, struct request_report *report)
{
	struct slow_request slow = {
		.label = request->label
	                         ? arena_copy(&report->strings,
	                                      interner_key(requests->labels, request->label - 1))
	                         : NULL,
		.actor = thread_actor(all_slow->graph->history->trace, request->thread),
		.thread = request->thread,
		.start = request->start,
		.ns = request->end - request->start,
		.is_shared = request->is_shared,
	};
	slow.actor.comm = arena_string(&report->strings, slow.actor.comm);
	SCOPED(blame) own = {all_slow->graph, .keeps_own_time = true};
	explain_request(&own, requests, request);
	explain_request(all_slow, requests, request);
	for (uint32_t index = 0; index < own.causes.count; index++)
		if (own.causes.items[index].ns)
			vec_push(&slow.causes, blame_describe(&own, index, &report->strings));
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

static void list_excesses(struct blame *slow, const struct blame *typical,
                          struct request_report *report)
{
	for (uint32_t index = 0; index < slow->causes.count; index++) {
		struct request_excess excess = {
			.cause = blame_describe(slow, index, &report->strings)};
		excess.slow_ns = excess.cause.delay_ns / report->slow.count;
		uint32_t same = blame_find(typical, &slow->causes.items[index].key);
		excess.typical_ns = same >= typical->causes.count
		                            ? 0
		                            : typical->causes.items[same].ns / report->typical;
		if (excess.slow_ns > excess.typical_ns)
			vec_push(&report->excesses, excess);
	}
	vec_sort(&report->excesses, larger_excess_first);
}

static void add_doubts(struct graph *graph, const struct requests *requests,
                       struct request_report *report)
{
	struct trace *trace = graph->history->trace;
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

void requests_explain(struct graph *graph, struct requests *requests, uint64_t slowest,
                      struct request_report *report, struct line_builder *builder)
{
	report->outside = requests->outside;
	report->unmatched = requests->unmatched;
	report->skipped = requests->skipped;
	report->shared = mark_shared_requests(requests, graph->history->threads.count);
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

	SCOPED(blame)
	of_slow = {graph, .keeps_own_time = true}, of_typical = {graph, .keeps_own_time = true};
	VEC_EACH (request, &slow)
		add_slow(requests, request, &of_slow, report);
	report->typical = MIN(middle.count, MAX_TYPICAL);
	for (size_t i = 0; i < report->typical; i++)
		explain_request(&of_typical, requests,
		                &middle.items[i * middle.count / report->typical]);
	list_excesses(&of_slow, &of_typical, report);
	add_doubts(graph, requests, report);
	if (builder) {
		blame_fold(&of_typical, report->typical, COLUMN_BEFORE, builder);
		blame_fold(&of_slow, report->slow.count, COLUMN_AFTER, builder);
	}
}
