/* Reads the kernel's `trace` file, `trace-cmd report` or a systrace page as a capture. */
#include "../text_damage.h"
#include "../tracepoints/keys.h"
#include "frames.h"
#include "omissions.h"
#include "parse_ahead.h"
#include "parsers/capture.h"

/* A stack is an entry of its own, and this many events of other CPUs may come before it. */
enum { STACK_LOOKAHEAD = 1 << 12 };

struct cpu_reading {
	/* By context, since an interrupt can come between an event and its stack. 0 for none. */
	uint64_t latest_event[CONTEXT_HARDIRQ + 1];
	bool has_named_occupant;
};

struct reader {
	struct capture capture;
	struct findings *findings;
	uint32_t stacks_of;
	struct input *input;
	const char *text_end;
	VEC(optional_id) source_indexes; /* in `info.sources`, by the worker's id */
	struct ftrace_frames frames;
	struct outline outline;
	struct omissions omissions;
	struct kernel_traits kernel;
	VEC(struct cpu_reading) cpus;

	struct event *ring;
	struct raw_stack *ring_stacks; /* of the events in `ring` */
	uint64_t ring_size;            /* a power of two */
	uint64_t delivered, read;      /* counts of events, which are numbered from 1 */
	size_t next_hole;
	uint64_t time;
	bool at_end;
	struct text_damage damage;
	uint64_t last_line;

	struct parse_ahead ahead;
	UNSHARED struct ftrace_sources sources;
};

static void reader_destroy(struct capture *capture)
{
	struct reader *reader = (struct reader *)capture;
	parse_ahead_deinit(&reader->ahead);
	vec_deinit(&reader->source_indexes);
	free(reader->ring);
	free(reader->ring_stacks);
	vec_deinit(&reader->cpus);
	omissions_deinit(&reader->omissions);
	outline_deinit(&reader->outline);
	ftrace_frames_deinit(&reader->frames);
	ftrace_sources_deinit(&reader->sources);
	input_destroy(reader->input);
	capture_info_deinit(&capture->info);
	free(reader);
}

static struct event *numbered(struct reader *reader, uint64_t number)
{
	return &reader->ring[number & (reader->ring_size - 1)];
}

static void skip(struct reader *reader, const struct ftrace_entry *entry)
{
	text_damage_skip(&reader->damage, entry->line_number,
	                 slice_end(entry->line) == reader->text_end);
	/* The kernel prints that until it has the randomness to hash pointers with. */
	if (slice_contains(entry->line, "(____ptrval____)"))
		reader->damage.cure = "the kernel hid addresses: save the trace again with its "
				      "option hash-ptr off";
}

/* The kernel prints "<...>" for a name that it has forgotten, and Android "<TID>". */
static struct slice shown_name(struct slice comm)
{
	struct slice name = slice_trim(comm), inside = name;
	/* trace-cmd puts the name of a buffer, and padding, before the events of an instance. */
	if (take_through(&inside, ":  "))
		name = inside = slice_trim(inside);
	bool is_placeholder = take_prefix(&inside, "<") && take_suffix(&inside, ">") &&
	                      (slice_is(inside, "idle") || slice_is(inside, "unknown") ||
	                       consists_of(inside, ".0123456789"));
	return is_placeholder ? slice_of("") : name;
}

static bool is_untraced(const struct reader *reader, int32_t tid)
{
	return int_map_get(&reader->omissions.untraced, tid);
}

/* The child's name comes first and may hold anything. */
static bool read_fork(const struct reader *reader, struct slice payload, struct event *event)
{
	struct slice word = take_last_word(&payload);
	uint64_t child;
	if (slice_starts_with(word, "("))
		word = take_last_word(&payload);
	if (!find_number(word, "child_pid", &child) || child > INT32_MAX)
		return false;
	if (is_untraced(reader, (int32_t)child))
		return true;
	event->kind = EVENT_FORK;
	event->fork.parent_pid = event->pid;
	event->fork.parent_tid = event->tid;
	event->fork.is_synthesized = false;
	event->pid = UNKNOWN_ID;
	event->tid = (int32_t)child;
	return true;
}

/* trace-cmd prints "WRITER: TEXT" after the event's name, or with -R "ip=WRITER buf=TEXT". */
static struct slice marker_text(const struct ftrace_entry *entry)
{
	struct slice text = entry->body;
	if (slice_is(entry->name, "print"))
		take_through(&text, slice_starts_with(text, "ip=") ? " buf=" : ": ");
	return slice_trim(text);
}

static uint32_t source_index(struct reader *reader, const struct parsed_entry *parsed)
{
	optional_id *known = vec_slot(&reader->source_indexes, parsed->source_id);
	if (!holds_id(*known))
		*known = optional_of(ftrace_source_describe(&reader->capture.info,
		                                            parsed->entry.name, parsed->source));
	return id_in(*known);
}

/* The blocked thread's stack, as far as the event tells it. */
static void make_blocked_stack(struct reader *reader, struct event *event)
{
	AUTO_FREE char *lines =
		string_format("%s%.*s", event->blocked.is_for_io ? "io_schedule\n" : "",
	                      SLICE_ARGS(event->blocked.caller));
	struct raw_stack *stack = &reader->ring_stacks[event - reader->ring];
	*stack = (struct raw_stack){.kernel = ftrace_frames_read(&reader->frames, slice_of(lines)),
	                            .omits_user = true};
	event->stack = stack;
}

static void read_event(struct reader *reader, const struct parsed_entry *parsed)
{
	struct capture_info *info = &reader->capture.info;
	const struct ftrace_heading *heading = &parsed->entry.heading;
	struct cpu_reading *cpu = vec_slot(&reader->cpus, heading->cpu);
	struct event *event = numbered(reader, reader->read + 1);
	event->kind = parsed->source.kind == EVENT_EXIT ? EVENT_EXIT : EVENT_TRACEPOINT;
	event->source = source_index(reader, parsed);
	event->time = MAX(heading->time, reader->time);
	event->cpu = heading->cpu;
	event->pid = heading->pid;
	event->tid = event->global_tid = heading->tid;
	/* A switch gives the name of that moment, and in full. */
	event->comm = cpu->has_named_occupant ? slice_of("") : shown_name(heading->comm);
	event->context = info->lacks_contexts ? CONTEXT_UNKNOWN : heading->context;
	event->period = 1;
	event->stack = &empty_stack;
	if (parsed->source.type) {
		tracepoint_interpret(parsed->source.type, &reader->kernel, &parsed->values, event);
	} else if (parsed->source.kind == EVENT_MARKER) {
		event->kind = EVENT_MARKER;
		event->marker = marker_text(&parsed->entry);
	} else if (parsed->source.kind == EVENT_FORK &&
	           !read_fork(reader, parsed->entry.body, event)) {
		skip(reader, &parsed->entry);
		return;
	}

	if (event->kind == EVENT_BLOCKED_REASON) {
		make_blocked_stack(reader, event);
	} else if (event->kind == EVENT_SWITCH) {
		cpu->has_named_occupant = info->scope != SCOPE_TASKS;
		/* The switch is here for the sake of the next thread. */
		if (is_untraced(reader, event->sched_switch.prev.global_tid))
			event->pid = event->tid = event->global_tid =
				event->sched_switch.prev.global_tid = UNKNOWN_ID;
	}
	info->sources.items[event->source].samples++;
	info->late_events += heading->time < reader->time;
	reader->time = event->time;
	cpu->latest_event[heading->context] = ++reader->read;
}

static void read_stack(struct reader *reader, const struct ftrace_entry *entry)
{
	uint64_t number =
		vec_slot(&reader->cpus, entry->heading.cpu)->latest_event[entry->heading.context];
	struct event *event = numbered(reader, number);
	if (number <= reader->delivered || !event_is_sample(event->kind) || !entry->body.length ||
	    !(reader->stacks_of & EVENT_BIT(event->kind) || event_is_preemption(event)) ||
	    event->kind == EVENT_BLOCKED_REASON)
		return;
	reader->capture.info.sources.items[event->source].has_stacks = true;
	struct addresses frames = ftrace_frames_read(&reader->frames, entry->body);
	struct raw_stack *stack = &reader->ring_stacks[event - reader->ring];
	if (event->stack != stack)
		*stack = empty_stack;
	event->stack = stack;
	if (entry->kind == FTRACE_USER_STACK) {
		stack->user = frames;
	} else {
		stack->kernel = frames;
		stack->omits_user = !is_stack_of_kernel_thread(&reader->capture.info, frames);
	}
}

/* `next` is NULL at the end. */
static bool announce_hole(struct reader *reader, const struct parsed_entry *next)
{
	if (reader->next_hole == reader->outline.holes.count)
		return false;
	const struct hole *hole = &reader->outline.holes.items[reader->next_hole];
	if (next && hole->after_line >= next->entry.line_number)
		return false;
	reader->next_hole++;
	*numbered(reader, ++reader->read) = (struct event){
		.kind = EVENT_LOST,
		.time = reader->time,
		.cpu = hole->cpu,
		.pid = UNKNOWN_ID,
		.tid = UNKNOWN_ID,
		.global_tid = UNKNOWN_ID,
		.stack = &empty_stack,
		.lost = {hole->until, hole->count},
	};
	uint64_t *lost = &reader->capture.info.lost_records;
	*lost += MIN(hole->count, UINT64_MAX - *lost);
	return true;
}

static void read_entry(struct reader *reader, const struct parsed_entry *parsed)
{
	const struct ftrace_entry *entry = &parsed->entry;
	reader->last_line = entry->line_number;
	if (entry->kind == FTRACE_EVENT) {
		read_event(reader, parsed);
	} else if (entry->kind == FTRACE_KERNEL_STACK || entry->kind == FTRACE_USER_STACK) {
		read_stack(reader, entry);
	} else if (entry->kind != FTRACE_COMMENT) {
		if (entry->kind == FTRACE_STRAY)
			skip(reader, entry);
		/* The event that the CPU's next stack belongs to may be missing. */
		if ((size_t)entry->heading.cpu < reader->cpus.count)
			reader->cpus.items[entry->heading.cpu] = (struct cpu_reading){0};
	}
}

static struct error *reader_next(struct capture *capture, const struct event **ret)
{
	struct reader *reader = (struct reader *)capture;
	while (reader->read - reader->delivered < reader->ring_size && !reader->at_end) {
		const struct parsed_entry *parsed = parse_ahead_peek(&reader->ahead);
		if (announce_hole(reader, parsed))
			continue;
		if (parsed) {
			read_entry(reader, parsed);
			parse_ahead_take(&reader->ahead);
		} else {
			reader->at_end = true;
			text_damage_report(&reader->damage, reader->input, reader->last_line,
			                   &capture->info, reader->findings);
		}
	}
	*ret = reader->delivered < reader->read ? numbered(reader, ++reader->delivered) : NULL;
	return NULL;
}

static int compare_holes(const void *left, const void *right)
{
	const struct hole *a = left, *b = right;
	return COMPARE(a->after_line, b->after_line) ?: COMPARE(a->cpu, b->cpu);
}

static struct error *refuse_eventless(const char *name, struct slice text)
{
	if (slice_contains(text, "# tracer: function_graph"))
		return error_new("%s: function_graph's layout has no thread or time for events; "
		                 "record with current_tracer set to nop",
		                 name);
	return error_new("%s: the trace holds no events; record with: trace-cmd record -e sched",
	                 name);
}

static struct error *read_outline(struct reader *reader, struct ftrace_entries entries)
{
	struct capture_info *info = &reader->capture.info;
	for (bool may_skim = true;; may_skim = false) {
		TRY(outline_read(&reader->outline, entries, may_skim, &reader->sources, info));
		if (omissions_find(&reader->omissions, entries, &reader->sources, &reader->outline,
		                   info, reader->findings))
			return reader->outline.events ? NULL
			                              : refuse_eventless(info->name, entries.rest);
		outline_deinit(&reader->outline);
	}
}

static struct error *prepare(struct reader *reader, bool is_page, uint64_t clock_hz)
{
	struct capture_info *info = &reader->capture.info;
	struct ftrace_entries entries;
	TRY(ftrace_entries_init(&entries, reader->input, is_page));
	entries.clock_hz = clock_hz;
	TRY(read_outline(reader, entries));
	for (uint32_t id = 0; id < info->sources.count; id++)
		vec_push(&reader->source_indexes, optional_of(id));
	info->finds_sources_late = reader->outline.is_skimmed;
	reader->text_end = slice_end(entries.rest);

	vec_sort(&reader->outline.holes, compare_holes);
	info->may_omit_exits =
		interner_find(&reader->sources.names, slice_of("sched_process_exit")) == NO_ID;
	reader->kernel.states = state_encoding_of(
		"", reader->omissions.has_shifted_states ? STATES_SHIFTED
							 : state_quirk_of(info->kernel_release));
	reader->time = reader->outline.first_time;
	bool may_have_stacks = reader->outline.has_stacks || reader->outline.is_skimmed;
	reader->ring_size = may_have_stacks && reader->stacks_of ? STACK_LOOKAHEAD : 1;
	reader->ring = NEW_ARRAY(struct event, reader->ring_size);
	reader->ring_stacks = NEW_ARRAY(struct raw_stack, reader->ring_size);
	parse_ahead_start(&reader->ahead, entries, &reader->sources);
	return NULL;
}

struct error *ftrace_open(struct input *input, bool is_page,
                          const struct capture_settings *settings, struct capture **ret)
{
	struct reader *reader = NEW_UNSHARED(struct reader);
	OWNED(capture) capture = &reader->capture;
	*capture = (struct capture){
		.info = {.name = input_name(input),
	                 .container = is_page ? "systrace HTML" : "ftrace text",
	                 .recorder = "ftrace",
	                 .format = CAPTURE_TRACEFS,
	                 .has_named_frames = true,
	                 .may_omit_fields = true},
		.next = reader_next,
		.destroy = reader_destroy,
	};
	reader->findings = settings->findings;
	reader->stacks_of = settings->stacks_of;
	reader->input = input;
	reader->damage.printer = "ftrace";
	reader->damage.cure = "save the trace unchanged, and without any standard error";
	reader->frames.info = &capture->info;
	reader->kernel.info = &capture->info;
	TRY(prepare(reader, is_page, settings->clock_hz));
	*ret = MOVE(capture);
	return NULL;
}
