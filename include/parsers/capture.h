/* A capture in any form, read as events in time order. */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"
#include "parsers/input.h"

struct capture_settings {
	const char *formats_from; /* a capture that lends its tracepoint formats, or NULL */
	uint64_t clock_hz;        /* of an ftrace clock that is printed as a count; 0 if unknown */
	uint32_t stacks_of; /* EVENT_BITs; others, preemptions aside, may come without a stack */
	struct findings *findings; /* receives damage that reading survives, such as "truncated" */
	struct progress *progress; /* may be NULL */
};

/* Each parser embeds this at the start of its own state. */
struct capture {
	struct capture_info info;
	/* Gives NULL at the end. Errors name the file and the place. */
	struct error *(*next)(struct capture *capture, const struct event **ret);
	/* The events after the latest, where the parser has them at hand. */
	const struct event *const *unread, *const *unread_end;
	void (*destroy)(struct capture *capture);
};

/* `path` is a file, a `--threads` directory or "-". `settings` is copied. */
struct error *capture_open(const char *path, const struct capture_settings *settings,
                           struct capture **ret);

static inline void capture_destroy(struct capture *capture)
{
	if (capture)
		capture->destroy(capture);
}
DEFINE_OWNED(capture)

/* The parsers behind capture_open(). Each owns `input` from the call on, even if it fails. */
struct error *perf_data_open(struct input *input, const struct capture_settings *settings,
                             struct capture **ret);
struct error *perf_directory_open(const char *path, const struct capture_settings *settings,
                                  struct capture **ret);
struct error *ftrace_open(struct input *input, bool is_page,
                          const struct capture_settings *settings, struct capture **ret);
struct error *trace_dat_open(struct input *input, const struct capture_settings *settings,
                             struct capture **ret);
struct error *perf_script_open(struct input *input, const struct capture_settings *settings,
                               struct capture **ret);
