#include "outcome.h"

#include <libgen.h>
#include <unistd.h>

#include "parsers/capture.h"

struct error *capture_check_writable(const char *path, struct stat *before)
{
	if (!*path || strcmp(path, "-") == 0)
		return error_usage("-o takes the name of a file");
	if (stat(path, before) != 0)
		*before = (struct stat){0};
	else if (!S_ISREG(before->st_mode)) /* perf would rename a directory */
		return error_new("%s: is not a regular file", path);
	AUTO_FREE char *copy = string_copy(slice_of(path));
	if (access(dirname(copy), W_OK | X_OK) != 0)
		return error_errno("%s: cannot be written", path);
	return NULL;
}

bool capture_is_new(const char *path, const struct stat *before)
{
	struct stat now;
	return stat(path, &now) == 0 && now.st_size > 0 &&
	       (now.st_ino != before->st_ino || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
	        now.st_mtim.tv_nsec != before->st_mtim.tv_nsec);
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
	}
	outcome->lost_records = capture->info.lost_records;
	return NULL;
}
