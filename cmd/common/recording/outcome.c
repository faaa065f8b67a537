#include "outcome.h"

#include <sys/stat.h>

#include "parsers/capture.h"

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
	outcome->lost_records = capture->info.lost_records;
	return NULL;
}
