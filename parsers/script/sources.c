#include "sources.h"

#include "parsers/words.h"

void sources_deinit(struct sources *sources)
{
	interner_deinit(&sources->names);
	vec_deinit(&sources->tracepoints);
}

static enum event_kind kind_of_counter(struct slice name)
{
	if (slice_is(name, "context-switches") || slice_is(name, "cs"))
		return EVENT_SWITCH_SAMPLE;
	return slice_is(name, "offcpu-time") ? EVENT_OFFCPU_SAMPLE : EVENT_SAMPLE;
}

/* "cycles:ppp", "cpu-clock/freq=99/", "mem:0x1000", "sched:sched_switch/call-graph=fp/" */
static void add_source(struct sources *sources, struct slice name)
{
	struct slice terms = name, parts = slice_split(&terms, '/');
	struct slice first = slice_split(&parts, ':'), second = slice_split(&parts, ':');
	bool has_system =
		second.length && !consists_of(second, "ukhIGHpPSDWebRX") && !slice_is(first, "mem");
	/* Old versions of perf leave out the system. */
	const struct tracepoint_type *tracepoint =
		has_system ? tracepoint_type_named(first, second)
			   : tracepoint_type_named(slice_of(""), first);
	enum event_kind kind = tracepoint   ? tracepoint->kind
	                       : has_system ? EVENT_TRACEPOINT
	                                    : kind_of_counter(first);
	vec_push(&sources->tracepoints, tracepoint);
	vec_push(&sources->info->sources, (struct event_source){
						  .name = name.data,
						  .kind = kind,
						  .is_dummy = slice_is(first, "dummy"),
					  });
}

uint32_t sources_find(struct sources *sources, struct slice name)
{
	if (sources->tracepoints.count == MAX_SOURCES)
		return interner_find(&sources->names, name);
	uint32_t id = intern(&sources->names, name);
	if (id == sources->tracepoints.count)
		add_source(sources, interner_key(&sources->names, id));
	return id;
}

/* A bare sched_switch still marks a switch-out, just as a `context-switches` sample does. */
void sources_drop_payload(struct sources *sources, uint32_t id)
{
	struct event_source *source = &sources->info->sources.items[id];
	source->kind = source->kind == EVENT_SWITCH ? EVENT_SWITCH_SAMPLE : EVENT_TRACEPOINT;
	sources->tracepoints.items[id] = NULL;
}
