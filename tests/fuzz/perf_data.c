#include <assert.h>

#include "events.h"
#include "fuzz.h"

/* Reads every byte, for the sanitizer's sake. */
static void touch(const void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		(void)((const volatile char *)bytes)[i];
}

static void check_stack(const struct raw_stack *stack)
{
	touch(stack->kernel.items, stack->kernel.count * sizeof(uint64_t));
	touch(stack->user.items, stack->user.count * sizeof(uint64_t));
	touch(stack->registers, __builtin_popcountll(stack->register_mask) * sizeof(uint64_t));
	touch(stack->dump.data, stack->dump.length);
}

static struct slice text_of(const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		return event->sched_switch.next.comm;
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_WAKEUP_NEW:
		return event->wakee.comm;
	case EVENT_BLOCK_ISSUE:
	case EVENT_BLOCK_COMPLETE:
		return event->block.rwbs;
	case EVENT_COMM:
		return event->rename.comm;
	case EVENT_MAP:
		return event->mapping.path;
	case EVENT_KERNEL_SYMBOL:
		return event->kernel_symbol.name;
	default:
		return event->comm;
	}
}

static void check_event(const struct capture_info *info, const struct event *event, uint64_t latest)
{
	assert(event->pid >= UNKNOWN_ID && event->tid >= UNKNOWN_ID);
	assert(event->kind != EVENT_LOST || event->lost.until >= latest);
	check_stack(event->stack);
	touch(text_of(event).data, text_of(event).length);
}

static struct error *read_capture(struct slice bytes)
{
	SCOPED(findings) findings = {0};
	struct capture_settings settings = {.stacks_of = UINT32_MAX, .findings = &findings};
	OWNED(capture) capture = NULL;
	TRY(perf_data_open(input_from_memory("fuzz", bytes), &settings, &capture));
	return check_events(capture, check_event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	error_destroy(read_capture((struct slice){(const char *)data, size}));
	return 0;
}
