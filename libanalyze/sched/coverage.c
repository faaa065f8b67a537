#include "sched/coverage.h"

static bool is_complete(const struct event_source *source)
{
	return source && !source->is_subsampled;
}

struct coverage coverage_of(const struct capture_info *info)
{
	const struct event_source *tracepoint = capture_source(info, EVENT_SWITCH);
	const struct event_source *counter =
		info->has_switch_records ? NULL : capture_source(info, EVENT_SWITCH_SAMPLE);
	const struct event_source *switches = tracepoint ?: counter;
	if (switches && switches->is_subsampled)
		return (struct coverage){.subsampled = switches};

	const struct event_source *waking = capture_source(info, EVENT_WAKING);
	const struct event_source *wakeup = capture_source(info, EVENT_WAKEUP);
	bool is_system = info->scope == SCOPE_SYSTEM;
	return (struct coverage){
		.switch_tracepoint = tracepoint != NULL,
		.switch_outs = switches || info->has_switch_records,
		.switch_ins = info->has_switch_records ? info->scope != SCOPE_SOME_CPUS
	                                               : tracepoint && is_system,
		.wakeups = waking || wakeup,
		.all_wakeups = is_system && (is_complete(waking) || is_complete(wakeup)),
	};
}

bool coverage_records_start_early(const struct capture_info *info)
{
	bool has_dummy = info->finds_sources_late;
	VEC_EACH (source, &info->sources)
		has_dummy |= source->is_dummy;
	bool records_suffice = info->has_switch_records && !capture_source(info, EVENT_SWITCH);
	return has_dummy && !records_suffice &&
	       (info->scope != SCOPE_TASKS || info->starts_delayed);
}
