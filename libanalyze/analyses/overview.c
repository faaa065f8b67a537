#include "analyses/overview.h"

#include "base/text.h"
#include "sched/coverage.h"

/* What a CPU sample weighs beside the waits: the recommended sampling interval. */
#define SAMPLE_WEIGHT NS_PER_MS

static bool has_both(const struct capture_info *info, enum event_kind begin, enum event_kind end)
{
	return capture_source(info, begin) && capture_source(info, end);
}

unsigned evidence_for_locks(const struct capture_info *info)
{
	if (has_both(info, EVENT_LOCK_BEGIN, EVENT_LOCK_END))
		return 0;
	if (capture_source(info, EVENT_FUTEX_ENTER) || capture_source(info, EVENT_FLOCK) ||
	    capture_source(info, EVENT_POSIX_LOCK))
		return EVIDENCE_STATES;
	return EVIDENCE_STATES | EVIDENCE_STACKS | EVIDENCE_WAKERS;
}

static void list_commands(const struct trace *trace, struct capture_summary *summary)
{
	bool has_block_io = has_both(trace->info, EVENT_BLOCK_ISSUE, EVENT_BLOCK_COMPLETE);
	const struct {
		const char *name;
		unsigned needs; /* for its least demanding use */
	} commands[] = {
		{"offcpu-fold", EVIDENCE_STATES},
		{"oncpu-fold", EVIDENCE_SAMPLES},
		{"wall-fold", EVIDENCE_STATES},
		{"thread-states", EVIDENCE_STATES},
		{"wait-hist", has_block_io ? 0 : EVIDENCE_STATES},
		{"lock-report", evidence_for_locks(trace->info)},
		{"critical-path", EVIDENCE_STATES | EVIDENCE_WAKERS},
		{"trace-report", EVIDENCE_STATES},
		{"request-report", EVIDENCE_STATES},
		{"what-if", EVIDENCE_STATES | EVIDENCE_WAKERS},
	};
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		struct error *lack = trust_require(trace, commands[i].needs);
		if (!lack)
			vec_push(&summary->commands, commands[i].name);
		error_destroy(lack);
	}
	if (!trace->info->has_named_frames)
		vec_push(&summary->commands, "trace-pack");
}

void overview_interval(const struct trace *trace, const struct interval *interval)
{
	if (interval->stack != NO_STACK)
		stacks_account(trace->stacks, interval->stack, interval->end - interval->start);
}

void overview_event(const struct trace *trace, const struct event *event, stack_id stack)
{
	if (event->kind == EVENT_SAMPLE && stack != NO_STACK)
		stacks_account(trace->stacks, stack, SAMPLE_WEIGHT);
}

struct capture_summary overview_summarize(const struct trace *trace,
                                          const struct findings *findings)
{
	struct capture_summary summary = {
		.info = trace->info,
		.findings = findings,
		.start = scheduler_start_time(trace->scheduler),
		.end = scheduler_end_time(trace->scheduler),
	};
	bool shows_states = coverage_of(trace->info).switch_outs;
	memcpy(summary.ns, trace_selected_totals(trace).ns, sizeof summary.ns);
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		bool is_traced = trace_selects_thread(trace, id);
		summary.threads += is_traced;
		summary.silent_threads +=
			is_traced && shows_states && !states_sum(trace_thread_totals(trace, id).ns);
	}

	list_commands(trace, &summary);
	return summary;
}
