#include "translator.h"

#include "parsers/words.h"

/* `perf record --off-cpu` dates its totals just before the clock wraps. */
#define FAKE_TIMES (UINT64_C(1) << 63)

void translator_init(struct translator *translator, struct capture_info *info, uint32_t stacks_of)
{
	*translator = (struct translator){
		.info = info,
		.stacks_of = stacks_of,
		.kernel.info = info,
		.sources.info = info,
		.callchains.info = info,
	};
}

void translator_deinit(struct translator *translator)
{
	sources_deinit(&translator->sources);
	callchains_deinit(&translator->callchains);
	cgroups_deinit(&translator->cgroups);
	interner_deinit(&translator->names);
	vec_deinit(&translator->was_sampled);
}

static void keep(struct translator *translator, struct slice *name)
{
	uint32_t id = intern(&translator->names, *name);
	*name = interner_key(&translator->names, id);
}

static void keep_names(struct translator *translator, struct event *event)
{
	keep(translator, &event->comm);
	switch (event->kind) {
	case EVENT_SWITCH:
		keep(translator, &event->sched_switch.prev.comm);
		keep(translator, &event->sched_switch.next.comm);
		break;
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_WAKEUP_NEW:
		keep(translator, &event->wakee.comm);
		break;
	case EVENT_MIGRATE:
		keep(translator, &event->migration.task.comm);
		break;
	case EVENT_TIMER_EXPIRE:
		keep(translator, &event->timer_callback.name);
		break;
	case EVENT_IRQ_ENTER:
		keep(translator, &event->interrupt.name);
		break;
	case EVENT_BLOCK_ISSUE:
	case EVENT_BLOCK_COMPLETE:
		keep(translator, &event->block.rwbs);
		break;
	case EVENT_COMM:
		keep(translator, &event->rename.comm);
		break;
	default:
		break;
	}
}

/* " ABI:2    SI:0x80    DI:0x7f00", in the order of perf's numbering. */
static void read_registers(struct capture_info *info, struct slice text, struct text_event *result)
{
	static const char *const x86_names[KEPT_REGISTERS] = {"AX", "BX", "CX", "DX", "SI", "DI"};
	static const char *const arm64_names[KEPT_REGISTERS] = {"x0", "x1", "x2", "x3", "x4", "x5"};
	struct raw_stack *stack = &result->stack;
	if (!take_through(&text, " ABI:"))
		return;
	stack->is_32_bit = slice_is(take_word(&text), "1");

	struct slice value = take_word(&text), name = slice_split(&value, ':');
	for (unsigned bit = 0, count = 0; bit < KEPT_REGISTERS; bit++) {
		bool is_x86 = slice_is(name, x86_names[bit]);
		if (!(is_x86 || slice_is(name, arm64_names[bit])) ||
		    !parse_hex(value, &result->registers[count]))
			continue;
		count++;
		stack->register_mask |= 1U << bit;
		if (!info->arch)
			info->architecture = is_x86 ? ARCH_X86_64 : ARCH_ARM64;
		value = take_word(&text);
		name = slice_split(&value, ':');
	}
}

/* Cuts off registers, a branch's target, the instruction's bytes and a stack of branches. */
static struct slice without_later_columns(struct slice columns)
{
	for (struct slice rest = columns; rest.length;) {
		struct slice before = rest, word = take_word(&rest);
		if (slice_starts_with(word, "ABI:") || slice_is(word, "=>") ||
		    slice_is(word, "ilen:") || slice_is(word, "insn:") ||
		    (!slice_starts_with(word, "(") &&
		     (slice_contains(word, "/P/") || slice_contains(word, "/M/") ||
		      slice_contains(word, "/-/"))))
			return without_last(columns, before.length);
	}
	return columns;
}

/* The sampled instruction. A data address may come before it, in a column of the same width. */
static struct slice lone_frame(struct slice columns)
{
	columns = without_later_columns(columns);
	struct slice after_first = columns;
	take_word(&after_first);
	for (struct slice rest = after_first; rest.length;) {
		struct slice before = rest, word = take_word(&rest);
		if (is_address_column(word, before.length - rest.length))
			return before;
	}
	return columns;
}

static void read_stack(struct translator *translator, const struct entry *entry,
                       struct slice columns, struct text_event *result)
{
	struct event *event = &result->event;
	struct event_source *source = &translator->info->sources.items[event->source];
	bool has_frames = callchain_has_frames(entry->callchain);
	source->has_stacks |= has_frames;
	bool is_one_line = !has_frames && !entry->registers.length;
	read_registers(translator->info, is_one_line ? entry->heading.rest : entry->registers,
	               result);
	source->has_registers |= result->stack.register_mask != 0;

	bool is_preemption =
		event->kind == EVENT_SWITCH && event->tid != 0 &&
		(slice_contains(columns, "R+ ==> ") || slice_contains(columns, "R ==> "));
	if (!(translator->stacks_of & EVENT_BIT(event->kind)) && !is_preemption)
		return;
	if (has_frames)
		callchains_read(&translator->callchains, entry->callchain, &result->stack);
	else if (event->kind == EVENT_SAMPLE)
		callchains_read(&translator->callchains, lone_frame(columns), &result->stack);
}

static struct slice payload_text(const struct script_heading *heading)
{
	struct slice text = heading->rest;
	take_prefix(&text, " ");
	take_prefix(&text, "[FAILED TO PARSE] ");
	return text;
}

/* Without the event column, only a switch can be told by its payload. */
static struct slice source_name(const struct script_heading *heading)
{
	if (heading->event.length)
		return heading->event;
	struct field_values unused;
	if (switch_payload.parse(payload_text(heading), &unused))
		return slice_of("sched:sched_switch");
	return slice_of(wake_payload.parse(payload_text(heading), &unused) ? "sched:unnamed"
	                                                                   : "samples");
}

static bool is_printed(struct slice payload)
{
	struct slice rest = payload, word = take_word(&rest);
	return word.length && !is_address_column(word, payload.length - rest.length) &&
	       !slice_starts_with(word, "ABI:") && !slice_starts_with(payload, "[UNKNOWN EVENT]");
}

/*
 * What `-F +cgroup` prints after the payload: a path, or "unknown". Only the sampled address and
 * the registers can follow it. Empty if there is none.
 */
static struct slice find_cgroup(struct slice text)
{
	for (struct slice word; (word = take_word(&text)).length;)
		if ((word.data[0] == '/' || slice_is(word, "unknown")) &&
		    (!slice_trim(text).length || starts_with_column(text)))
			return word;
	return slice_of("");
}

/* A source's first sample shows which columns it has. Any payload of an unknown type may end in a
 * path. */
static void learn_columns(struct translator *translator, const struct entry *entry, uint32_t id)
{
	struct event_source *source = &translator->info->sources.items[id];
	struct slice payload = payload_text(&entry->heading), cgroup = find_cgroup(payload);
	source->has_cgroups = cgroup.length && source->kind != EVENT_TRACEPOINT;
	if (source->has_cgroups)
		payload = slice_between(payload.data, cgroup.data);
	if (translator->sources.tracepoints.items[id] && !entry->is_cut_off && !is_printed(payload))
		sources_drop_payload(&translator->sources, id);
}

/* Takes the cgroup out of the payload, and out of the columns that hold the sampled address. */
static void read_cgroup(struct translator *translator, struct slice *payload, struct slice *columns,
                        struct event *event)
{
	struct slice cgroup = find_cgroup(*payload);
	if (!cgroup.length)
		return;
	if (cgroup.data[0] == '/')
		event->cgroup = cgroups_of_path(&translator->cgroups, translator->info, cgroup);
	struct slice after = slice_between(slice_end(cgroup), slice_end(*payload));
	*payload = slice_between(payload->data, cgroup.data);
	*columns = starts_with_column(after) ? after : slice_between(columns->data, cgroup.data);
}

static bool read_sample(struct translator *translator, const struct entry *entry,
                        struct text_event *result)
{
	const struct script_heading *heading = &entry->heading;
	struct event *event = &result->event;
	event->source = sources_find(&translator->sources, source_name(heading));
	if (event->source == NO_ID)
		return false;
	bool *was_sampled = vec_slot(&translator->was_sampled, event->source);
	if (!*was_sampled)
		learn_columns(translator, entry, event->source);
	*was_sampled = true;

	const struct event_source *source = &translator->info->sources.items[event->source];
	struct slice payload = payload_text(heading), columns = heading->rest;
	event->kind = source->kind;
	event->period = heading->period ?: 1;
	if (source->has_cgroups)
		read_cgroup(translator, &payload, &columns, event);
	read_stack(translator, entry, columns, result);

	const struct tracepoint_type *type = translator->sources.tracepoints.items[event->source];
	struct field_values values;
	if (!type)
		return true;
	if (!tracepoint_parse(type, payload, &values))
		return false;
	tracepoint_interpret(type, &translator->kernel, &values, event);
	if (event->kind == EVENT_SWITCH)
		result->state = switch_state_value(&values);
	return true;
}

/* "DEFERRED CALLCHAIN [cookie: b00000006]", and then the user frames. */
static enum reading read_deferred(struct translator *translator, const struct entry *entry,
                                  struct text_event *result)
{
	struct slice text = entry->heading.rest;
	result->event.kind = EVENT_DEFERRED_STACK;
	callchains_read(&translator->callchains, entry->callchain, &result->stack);
	return take_through(&text, "[cookie: ") &&
	                       parse_hex(slice_split(&text, ']'), &result->stack.cookie)
	               ? ENTRY_READ
	               : ENTRY_UNREADABLE;
}

enum reading translator_read(struct translator *translator, const struct entry *entry,
                             struct text_event *result)
{
	const struct script_heading *heading = &entry->heading;
	result->stack = empty_stack;
	result->event = (struct event){
		.time = heading->time < FAKE_TIMES ? heading->time : NO_TIME,
		.cpu = heading->cpu,
		.pid = heading->pid,
		.tid = heading->tid,
		.global_tid = UNKNOWN_ID,
		.comm = heading->comm,
	};
	if (heading->cpu >= MAX_CPUS)
		return ENTRY_UNREADABLE;

	enum reading reading;
	if (slice_starts_with(heading->event, "PERF_RECORD_"))
		reading = read_printed_record(heading, &result->event);
	else if (slice_is(heading->event, "DEFERRED"))
		reading = read_deferred(translator, entry, result);
	else
		reading = read_sample(translator, entry, result) ? ENTRY_READ : ENTRY_UNREADABLE;
	if (reading == ENTRY_READ)
		keep_names(translator, &result->event);
	return reading;
}
