#include "sources.h"

#include "base/buffer.h"
#include "parsers/words.h"

void ftrace_sources_deinit(struct ftrace_sources *sources)
{
	interner_deinit(&sources->names);
	vec_deinit(&sources->list);
}

static void add_source(struct ftrace_sources *sources, struct slice name)
{
	const struct tracepoint_type *type = tracepoint_type_named(slice_of(""), name);
	enum event_kind kind = type ? type->kind : EVENT_TRACEPOINT;
	vec_push(&sources->list,
	         (struct ftrace_source){type, slice_is(name, "sched_process_fork")   ? EVENT_FORK
	                                      : slice_is(name, "sched_process_exit") ? EVENT_EXIT
	                                                                             : kind});

	AUTO_FREE char *full_name =
		string_format("%s%s%s", type ? type->system : "", type ? ":" : "", name.data);
	vec_push(&sources->info->sources,
	         (struct event_source){
			 .name = arena_copy(&sources->info->strings, slice_of(full_name)),
			 .kind = kind,
		 });
}

uint32_t ftrace_sources_find(struct ftrace_sources *sources, struct slice name)
{
	if (sources->list.count == MAX_FTRACE_SOURCES)
		return interner_find(&sources->names, name);
	uint32_t id = intern(&sources->names, name);
	if (id == sources->list.count)
		add_source(sources, interner_key(&sources->names, id));
	return id;
}

bool ftrace_parse_payload(const struct tracepoint_type *type, struct slice text,
                          struct field_values *values)
{
	if (take_prefix(&text, "("))
		return tracepoint_parse_arguments(type, text, values);
	take_prefix(&text, "[FAILED TO PARSE] ");
	return tracepoint_parse(type, text, values) || tracepoint_parse_fields(type, text, values);
}
