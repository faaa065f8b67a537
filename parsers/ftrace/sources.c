#include "sources.h"

#include "base/buffer.h"
#include "parsers/words.h"

void ftrace_sources_deinit(struct ftrace_sources *sources)
{
	interner_deinit(&sources->names);
	vec_deinit(&sources->list);
}

static struct ftrace_source source_named(struct slice name)
{
	const struct tracepoint_type *type = tracepoint_type_named(slice_of(""), name);
	if (type)
		return (struct ftrace_source){type, type->kind};
	if (slice_is(name, "tracing_mark_write") || slice_is(name, "print"))
		return (struct ftrace_source){.kind = EVENT_MARKER};
	if (slice_is(name, "sched_process_fork"))
		return (struct ftrace_source){.kind = EVENT_FORK};
	return (struct ftrace_source){
		.kind = slice_is(name, "sched_process_exit") ? EVENT_EXIT : EVENT_TRACEPOINT};
}

uint32_t ftrace_source_describe(struct capture_info *info, struct slice name,
                                struct ftrace_source source)
{
	const struct tracepoint_type *type = source.type;
	AUTO_FREE char *full_name = string_format("%s%s%.*s", type ? type->system : "",
	                                          type ? ":" : "", SLICE_ARGS(name));
	vec_push(&info->sources, (struct event_source){
					 .name = arena_copy(&info->strings, slice_of(full_name)),
					 .kind = type ? type->kind : EVENT_TRACEPOINT,
				 });
	return info->sources.count - 1;
}

uint32_t ftrace_sources_find(struct ftrace_sources *sources, struct slice name)
{
	if (sources->list.count == MAX_FTRACE_SOURCES)
		return interner_find(&sources->names, name);
	uint32_t id = intern(&sources->names, name);
	if (id == sources->list.count)
		vec_push(&sources->list, source_named(name));
	return id;
}

bool ftrace_parse_payload(const struct tracepoint_type *type, struct slice text,
                          struct field_values *values)
{
	/* A task's name can open with a parenthesis too, as systemd's "(sd-pam)" does. */
	if (type->kind == EVENT_FUTEX_ENTER && take_prefix(&text, "("))
		return tracepoint_parse_arguments(type, text, values);
	take_prefix(&text, "[FAILED TO PARSE] ");
	return tracepoint_parse(type, text, values) || tracepoint_parse_fields(type, text, values);
}
