#include "needed_events.h"

#include "perf_options.h"

static void add_events(struct interner *events, const char *list)
{
	for (struct slice rest = slice_of(list); rest.length;)
		intern(events, slice_split(&rest, ','));
}

/* A binary capture can call its events anything. */
static bool is_plain(const char *name)
{
	return !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_:")];
}

void add_needed_events(struct interner *events, const struct capture_info *info, unsigned needs)
{
	VEC_EACH (source, &info->sources)
		if (source->kind < EVENT_TRACEPOINT && is_plain(source->name))
			add_events(events, source->name);
	if (needs & NEED_LOCK_ADDRESSES)
		needs |= NEED_FUTEX_CALLS;
	if (!capture_source(info, EVENT_SWITCH))
		needs |= NEED_SWITCHES | NEED_WAKERS;
	for (const struct perf_option *option = perf_options; option->needs; option++)
		if (option->needs & needs && option->events)
			add_events(events, option->events);
}
