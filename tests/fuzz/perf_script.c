#include <assert.h>

#include "fuzz.h"
#include "parsers/capture.h"
#include "parsers/input_kind.h"

static void check_frames(const struct capture_info *info, struct addresses frames)
{
	for (uint32_t i = 0; i < frames.count; i++)
		assert(frames.items[i] < info->named_frames.count);
}

static struct error *read_events(struct capture *capture)
{
	uint64_t latest = 0;
	for (;;) {
		const struct event *event;
		TRY(capture->next(capture, &event));
		if (!event)
			return NULL;
		assert(event->cpu >= UNKNOWN_ID && event->cpu < MAX_CPUS);
		assert(!event_is_sample(event->kind) ||
		       event->source < capture->info.sources.count);
		assert(event->time >= latest);
		latest = event->time == NO_TIME ? latest : event->time;
		check_frames(&capture->info, event->stack.kernel);
		check_frames(&capture->info, event->stack.user);
	}
}

static struct error *read_text(struct slice text)
{
	OWNED(input) input = input_from_memory("fuzz", text);
	enum input_kind kind;
	TRY(input_identify(input, &kind));

	SCOPED(findings) findings = {0};
	struct capture_settings settings = {.stacks_of = UINT32_MAX, .findings = &findings};
	OWNED(capture) capture = NULL;
	TRY(perf_script_open(MOVE(input), &settings, &capture));
	return read_events(capture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	error_destroy(read_text((struct slice){(const char *)data, size}));
	return 0;
}
