#include "outcome.h"

#include <sys/stat.h>

#include "parsers/capture.h"

/* In nanoseconds, as measured for docs/recording.md. */
enum { EVENT_COST = 1000, STACK_COST = 900, DUMP_COST = 1200, SWITCH_RECORDS_COST = 900 };
enum { TIMER_COST = 11000, TIMER_SATURATION_HZ = 450 };

static uint64_t estimate_cost(const struct capture_info *info)
{
	uint64_t cost = 0, per_switch = info->has_switch_records ? SWITCH_RECORDS_COST : 0;
	VEC_EACH (source, &info->sources) {
		cost += source->samples * (EVENT_COST + (source->has_stacks ? STACK_COST : 0) +
		                           (source->dump_size ? DUMP_COST : 0));
		/* A task's sampling timer follows it on and off the CPU, dearly if it is the next
		 * one due. */
		if (source->kind == EVENT_SAMPLE && info->scope == SCOPE_TASKS)
			per_switch += TIMER_COST * MIN(source->frequency, TIMER_SATURATION_HZ) /
			              TIMER_SATURATION_HZ;
	}
	const struct event_source *switches =
		capture_source(info, EVENT_SWITCH) ?: capture_source(info, EVENT_SWITCH_SAMPLE);
	return cost + (switches ? switches->samples * per_switch : 0);
}

struct error *outcome_read(const char *path, struct findings *findings, struct progress *progress,
                           struct outcome *outcome)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_errno("%s", path);
	*outcome = (struct outcome){.bytes = status.st_size};

	OWNED(capture) capture = NULL;
	TRY(capture_open(path,
	                 &(struct capture_settings){.findings = findings, .progress = progress},
	                 &capture));
	AUTO_FREE uint64_t *events_by_cpu = NEW_ARRAY(uint64_t, MAX_CPUS + 1);
	for (uint64_t start = 0;;) {
		const struct event *event;
		TRY(capture->next(capture, &event));
		if (!event)
			break;
		if (!event_is_sample(event->kind) || event->time == NO_TIME)
			continue;
		if (!outcome->events++)
			start = event->time;
		outcome->duration_ns = event->time - start;
		uint64_t count = ++events_by_cpu[event->cpu + 1];
		outcome->busiest_cpu_events = MAX(outcome->busiest_cpu_events, count);
	}
	outcome->cost_ns = estimate_cost(&capture->info);
	outcome->was_overwritten = capture->info.was_overwritten;
	outcome->lost_records = capture->info.lost_records;
	return NULL;
}
