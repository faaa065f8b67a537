/*
 * Whatever becomes of the process that prints a trace.dat, ours gets sound events or an error. That
 * process leaves crash- and oom- files for libtracecmd's faults; only a failed run is a fault of
 * ours.
 */
#include "events.h"
#include "fuzz.h"

static void check_event(const struct capture_info *info, const struct event *event, uint64_t latest)
{
	check_named_frames(info, event->stack);
}

static struct error *read_dat(struct slice bytes)
{
	SCOPED(findings) findings = {0};
	struct capture_settings settings = {.stacks_of = UINT32_MAX, .findings = &findings};
	OWNED(capture) capture = NULL;
	TRY(trace_dat_open(input_from_memory("fuzz", bytes), &settings, &capture));
	return check_events(capture, check_event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice bytes = {(const char *)data, size};
	if (slice_starts_with(bytes, "\x17\x08\x44tracing"))
		error_destroy(read_dat(bytes));
	return 0;
}
