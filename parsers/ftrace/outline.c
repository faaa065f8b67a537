#include "outline.h"

#include <inttypes.h>

#include "parsers/words.h"

enum { SKIMMED_BYTES = 2 << 20, SEARCH_STEP = 1 << 20 };

void outline_deinit(struct outline *outline)
{
	vec_deinit(&outline->cpus);
	vec_deinit(&outline->holes);
	*outline = (struct outline){0};
}

static void read_cpu_count(struct capture_info *info, struct slice text)
{
	int32_t count;
	if (take_int(&text, &count) && count > 0 && count <= MAX_CPUS)
		info->cpu_count = count;
}

/* "KEPT/WRITTEN" */
static void read_event_counts(struct outline *outline, struct slice text)
{
	uint64_t kept, written;
	if (take_number(&text, &kept) && take_prefix(&text, "/") && take_number(&text, &written) &&
	    written > kept)
		outline->overwritten = written - kept;
}

static void read_comment(struct outline *outline, struct capture_info *info, struct slice line)
{
	struct slice text = slice_trim(line);
	if (take_prefix(&text, "cpus=")) {
		info->format = CAPTURE_TRACE_CMD;
		info->container = "trace-cmd report text";
		info->recorder = "trace-cmd";
		read_cpu_count(info, text);
	}
	if (!take_prefix(&text, "#"))
		return;
	if (take_through(&text, "entries-written: ") || take_through(&text, " us, #"))
		read_event_counts(outline, text);
	if (take_through(&text, "#P:"))
		read_cpu_count(info, text);
	if (take_through(&text, " latency trace v") && take_through(&text, " on "))
		info->kernel_release = arena_copy(&info->strings, take_word(&text));
	/* The kernel marks each CPU's first event like this only if a buffer overflowed. */
	if (slice_ends_with(text, " buffer started ####"))
		outline->overwritten = MAX(outline->overwritten, 1);
}

static void note_loss(struct outline *outline, int32_t number, uint64_t count)
{
	struct cpu_outline *cpu = vec_slot(&outline->cpus, number);
	if (!cpu->open_hole) {
		vec_push(&outline->holes, (struct hole){cpu->last_line, number, NO_TIME, 0});
		cpu->open_hole = outline->holes.count;
		cpu->starts_with_hole |= !cpu->last_line;
	}
	uint64_t *total = &outline->holes.items[cpu->open_hole - 1].count;
	*total += MIN(count, UINT64_MAX - *total);
}

static void note_event(struct outline *outline, const struct ftrace_heading *heading,
                       uint32_t source, uint64_t line_number)
{
	if (!outline->events++)
		outline->first_time = heading->time;
	outline->last_time = MAX(outline->last_time, heading->time);

	struct cpu_outline *cpu = vec_slot(&outline->cpus, heading->cpu);
	if (!cpu->last_line)
		cpu->first_time = outline->last_time;
	cpu->last_time = outline->last_time;
	cpu->last_line = line_number;
	cpu->last_source = source;
	if (cpu->open_hole)
		outline->holes.items[cpu->open_hole - 1].until = outline->last_time;
	cpu->open_hole = 0;
}

static void note_stack(struct outline *outline, struct capture_info *info,
                       const struct ftrace_entry *entry)
{
	const struct cpu_outline *cpu = vec_slot(&outline->cpus, entry->heading.cpu);
	if (cpu->last_line && entry->body.length)
		outline->has_stacks = info->sources.items[cpu->last_source].has_stacks = true;
}

/* Each CPU has a buffer of its own, so the busier it was, the later what is left of it starts. */
static void add_overwritten(struct outline *outline)
{
	uint64_t count = outline->overwritten;
	VEC_EACH (cpu, &outline->cpus) {
		if (!cpu->last_line || cpu->starts_with_hole)
			continue;
		vec_push(&outline->holes, (struct hole){0, (int32_t)(cpu - outline->cpus.items),
		                                        cpu->first_time, count});
		cpu->starts_with_hole = true;
		count = 0;
	}
}

static struct error *read_part(struct outline *outline, struct ftrace_entries entries,
                               struct ftrace_sources *sources, struct capture_info *info)
{
	for (struct ftrace_entry entry; ftrace_entries_next(&entries, &entry);) {
		if (entry.kind == FTRACE_COMMENT)
			read_comment(outline, info, entry.line);
		else if (entry.kind == FTRACE_LOSS)
			note_loss(outline, entry.heading.cpu, entry.lost);
		else if (entry.kind == FTRACE_KERNEL_STACK || entry.kind == FTRACE_USER_STACK)
			note_stack(outline, info, &entry);
		if (entry.kind != FTRACE_EVENT)
			continue;

		if (entry.heading.time == NO_TIME)
			return error_new("%s: line %" PRIu64
			                 ": the trace's clock counts cycles or events, "
			                 "not time; give its rate with --clock-hz (1000000000 for "
			                 "nanoseconds), or record with trace_clock set to mono",
			                 info->name, entry.line_number);
		uint32_t source = ftrace_sources_find(sources, entry.name);
		if (source == NO_ID)
			return error_new("%s: line %" PRIu64
			                 ": more than %s kinds of event, which is "
			                 "the limit",
			                 info->name, entry.line_number,
			                 format_count(MAX_FTRACE_SOURCES).text);
		if (source == info->sources.count)
			ftrace_source_describe(info, entry.name, sources->list.items[source]);
		note_event(outline, &entry.heading, source, entry.line_number);
		/* A real switch has interrupts off. Converters print dots on every line. */
		if (sources->list.items[source].kind == EVENT_SWITCH)
			info->lacks_contexts |= !entry.heading.interrupts_are_off;
	}
	return NULL;
}

/* Each line about lost events has the word EVENTS, whose V is rare. */
static bool mentions_loss(struct ftrace_entries entries)
{
	for (struct slice rest = entries.rest; rest.length;) {
		struct slice part = {rest.data, MIN(rest.length, SEARCH_STEP + strlen("VENTS"))};
		if (take_through(&part, "VENTS"))
			return true;
		rest = slice_from(rest, MIN(rest.length, SEARCH_STEP));
		input_done_before(entries.input, input_offset_of(entries.input, rest.data));
	}
	return false;
}

struct error *outline_read(struct outline *outline, struct ftrace_entries entries, bool may_skim,
                           struct ftrace_sources *sources, struct capture_info *info)
{
	outline->is_skimmed =
		may_skim && entries.rest.length > 4 * SKIMMED_BYTES && !mentions_loss(entries);
	input_rewind(entries.input);
	if (outline->is_skimmed) {
		struct slice middle = slice_from(entries.rest, SKIMMED_BYTES);
		struct slice tail = slice_from(middle, middle.length - SKIMMED_BYTES);
		slice_split(&middle, '\n');
		slice_split(&tail, '\n');
		entries.rest.length -= middle.length;
		TRY(read_part(outline, entries, sources, info));
		entries.rest = tail;
	}
	TRY(read_part(outline, entries, sources, info));
	input_rewind(entries.input);
	if (outline->overwritten)
		add_overwritten(outline);
	return NULL;
}
