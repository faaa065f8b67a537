#include <assert.h>

#include "events.h"
#include "fuzz.h"
#include "parsers/input_kind.h"

static void check_event(const struct capture_info *info, const struct event *event, uint64_t latest)
{
	check_named_frames(info, event->stack);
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
	return check_events(capture, check_event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	error_destroy(read_text((struct slice){(const char *)data, size}));
	return 0;
}
