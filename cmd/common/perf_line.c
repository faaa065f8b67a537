#include "perf_line.h"

#include "options.h"
#include <inttypes.h>

#include "base/buffer.h"
#include "parsers/record_line.h"
#include "perf_options.h"

struct record_change {
	const char *add;    /* words with spaces between: "-g -e sched:sched_waking" */
	const char *remove; /* options to take out with their values, by long name: "freq cpu" */
};

/* A frequency that came from -F goes into the event itself, where it thins no tracepoint. */
static char *spell_event(const struct event_source *source)
{
	enum { DEFAULT_FREQUENCY = 4000 };
	struct slice modifiers = slice_of(source->name), name = slice_split(&modifiers, ':');
	if (source->kind != EVENT_SAMPLE || !source->frequency ||
	    source->frequency == DEFAULT_FREQUENCY || strchr(source->name, '/'))
		return string_copy(slice_of(source->name));
	return string_format("%.*s/freq=%" PRIu64 "/%.*s", (int)name.length, name.data,
	                     source->frequency, (int)modifiers.length, modifiers.data);
}

static void append_events(struct buffer *line, const struct capture_info *info)
{
	VEC_EACH (source, &info->sources) {
		if (source->is_dummy)
			continue;
		buffer_puts(line, " -e");
		AUTO_FREE char *event = spell_event(source);
		append_quoted(line, event);
	}
}

static void append_words(struct buffer *line, const char *const *words, const char *const *end)
{
	while (words < end)
		append_quoted(line, *words++);
}

/* -F and -c would thin a tracepoint that is added. Descriptors are closed in the user's shell. */
static bool is_removed(const struct record_argument *argument, struct record_change change)
{
	bool adds_tracepoint = change.add && strchr(change.add, ':');
	return record_argument_is(argument, change.remove) ||
	       (record_argument_is(argument, "control") && argument->value &&
	        !strncmp(argument->value, "fd:", 3)) ||
	       (adds_tracepoint && record_argument_is(argument, "freq count"));
}

void append_recorded_command(struct buffer *line, const struct capture_info *info)
{
	size_t at = record_line_command(info), count = info->command_line.count - at;
	const char *const *words = count ? info->command_line.items + at : NULL;
	if (count == 2 && strcmp(words[0], "sleep") == 0 &&
	    !words[1][strspn(words[1], "0123456789.")])
		buffer_printf(line, " -- sleep %s", words[1]);
	else if (count)
		buffer_puts(line, " -- COMMAND");
}

static void append_own_line(struct buffer *line, const struct capture_info *info,
                            struct record_change change)
{
	struct record_argument argument = record_line_start(info);
	append_words(line, info->command_line.items + 1, argument.words);

	/* `perf sched record` names them by itself. */
	bool names_events = argument.words - info->command_line.items > 2;
	while (record_line_next(&argument)) {
		names_events |= record_argument_is(&argument, "event");
		if (!is_removed(&argument, change))
			append_words(line, argument.words, argument.words + argument.word_count);
		else if (argument.flags_before > 1)
			buffer_printf(line, " %.*s", (int)argument.flags_before, argument.words[0]);
	}

	/* Naming an event would otherwise displace the default one. */
	if (!names_events && words_include(change.add, "-e"))
		append_events(line, info);
	if (change.add && *change.add)
		buffer_printf(line, " %s", change.add);
	append_recorded_command(line, info);
}

static void append_likely_line(struct buffer *line, const struct capture_info *info,
                               struct record_change change)
{
	buffer_puts(line, " record");
	append_events(line, info);
	if (capture_has_stacks(info, ANY_KIND) && !words_include(change.add, "--call-graph") &&
	    !words_include(change.add, "-g"))
		buffer_puts(line, " -g");
	if (info->has_switch_records)
		buffer_puts(line, " --switch-events");
	if (info->scope == SCOPE_SYSTEM)
		buffer_puts(line, " -a");
	if (change.add && *change.add)
		buffer_printf(line, " %s", change.add);
	buffer_puts(line, " -- COMMAND");
}

/* Text shows only what perf script is asked for. Any other -F drops the stacks of tracepoints. */
static void append_printing(struct buffer *line, struct record_change change)
{
	bool needs_records = strstr(buffer_string(line), "--switch-events");
	bool needs_stacks = words_include(change.add, "-g");
	if (needs_records || needs_stacks)
		buffer_printf(
			line, "; perf script%s%s",
			needs_records
				? " --show-switch-events --show-task-events --show-lost-events"
				: "",
			needs_stacks ? " -F +ip,+sym,+dso" : "");
}

static char *changed_line(const struct capture_info *info, struct record_change change)
{
	struct buffer line = {0};
	buffer_puts(&line, "perf");
	if (record_line_start(info).words)
		append_own_line(&line, info, change);
	else
		append_likely_line(&line, info, change);
	if (info->format == CAPTURE_PERF_SCRIPT)
		append_printing(&line, change);
	return buffer_take(&line);
}

/* Turns needs that can be met in several ways into those that suit this capture. */
static unsigned settle_needs(const struct capture_info *info, unsigned needs)
{
	if (needs & NEED_LOCK_ADDRESSES &&
	    (info->format == CAPTURE_PERF_SCRIPT || !perf_argument_registers(info->architecture)))
		needs = (needs & ~NEED_LOCK_ADDRESSES) | NEED_FUTEX_CALLS;
	if (info->cgroups.count)
		needs &= ~NEED_CGROUPS;
	/* A dump comes with all the registers. */
	if (needs & NEED_STACK_DUMPS)
		needs &= ~NEED_LOCK_ADDRESSES;

	if (needs & (NEED_SWITCHES | NEED_EVERY_EVENT | NEED_SWITCH_INS))
		needs |= info->scope == SCOPE_SOME_CPUS ? NEED_WHOLE_MACHINE
		         : info->scope == SCOPE_TASKS   ? NEED_SWITCH_INS
		                                        : 0;
	if (needs & NEED_WHOLE_MACHINE || info->has_switch_records ||
	    record_line_has(info, "switch-events"))
		needs &= ~NEED_SWITCH_INS;
	return needs;
}

static bool has_kind(const struct capture_info *info, uint32_t kinds)
{
	VEC_EACH (source, &info->sources)
		if (EVENT_BIT(source->kind) & kinds && !source->is_dummy)
			return true;
	return false;
}

uint32_t larger_dump(const struct capture_info *info)
{
	return MIN(MAX(4 * capture_dump_size(info), 8192), PERF_LARGEST_DUMP);
}

double perf_line_growth(const struct capture_info *info, unsigned needs)
{
	enum { EVENT_BYTES = 110, STACK_BYTES = 150 };
	needs = settle_needs(info, needs);
	double stack =
		capture_has_stacks(info, ANY_KIND) ? STACK_BYTES + capture_dump_size(info) : 0;
	double new_stack = needs & NEED_STACK_DUMPS ? STACK_BYTES + larger_dump(info)
	                   : needs & NEED_STACKS    ? MAX(stack, STACK_BYTES)
	                                            : stack;
	double before = 0, after = 0, switches = 0;
	VEC_EACH (source, &info->sources) {
		bool gets_stack = source->has_stacks || !stack;
		before +=
			(double)source->samples * (EVENT_BYTES + (source->has_stacks ? stack : 0));
		after += (double)source->samples * (EVENT_BYTES + (gets_stack ? new_stack : 0));
		switches += source->kind == EVENT_SWITCH ? (double)source->samples : 0;
	}
	for (const struct perf_option *option = perf_options; option->needs; option++)
		if (option->needs & needs && !has_kind(info, option->kinds))
			after += switches * option->per_switch *
			         (EVENT_BYTES + (option->is_bare ? 0 : new_stack));
	return before > 0 ? after / before : 1;
}

char *perf_line(const struct capture_info *info, unsigned needs)
{
	SCOPED(buffer) add = {0};
	SCOPED(buffer) remove = {0};
	needs = settle_needs(info, needs);
	bool has_stacks =
		needs & (NEED_STACKS | NEED_STACK_DUMPS) || capture_has_stacks(info, ANY_KIND);
	if (needs & NEED_LOCK_ADDRESSES)
		buffer_printf(&add, " %s", perf_argument_registers(info->architecture));
	for (const struct perf_option *option = perf_options; option->needs; option++) {
		if (!(option->needs & needs))
			continue;
		if (option->events && !has_kind(info, option->kinds))
			perf_append_events(&add, option->events, option->is_bare && has_stacks);
		if (option->words)
			buffer_printf(&add, " %s", option->words);
		buffer_printf(&remove, " %s", option->displaces ?: "");
	}
	if (needs & NEED_STACK_DUMPS) {
		buffer_printf(&add, " --call-graph dwarf,%u", larger_dump(info));
		/* A choice of user registers would leave unwinding without the others. */
		buffer_puts(&remove, " call-graph user-regs");
	}
	/* Dumps overflow perf's default buffers. */
	if (needs & NEED_LARGER_BUFFERS ||
	    (needs & NEED_STACK_DUMPS && !record_line_has(info, "mmap-pages"))) {
		buffer_printf(&add, " -m %.0fM",
		              MAX(64, 2 * (double)record_line_buffer_size(info) / (1 << 20)));
		buffer_puts(&remove, " mmap-pages");
	}
	return changed_line(info,
	                    (struct record_change){add.length ? add.data + 1 : NULL, remove.data});
}
