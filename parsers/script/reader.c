/* Reads `perf script` text as a capture. docs/captures.md says what it accepts. */
#include <inttypes.h>

#include "../text_damage.h"
#include "parsers/capture.h"
#include "parsers/words.h"
#include "preamble.h"
#include "prescan.h"
#include "queue.h"

struct reader {
	struct capture capture;
	struct findings *findings;
	struct input *input;
	struct entries entries;
	struct translator translator;
	struct queue queue;
	struct conventions conventions;
	uint64_t latest_time;
	bool was_late;
	uint64_t switches, delayed_switches; /* late, though the event before was not */
	bool at_end;
	bool in_header;
	struct text_damage damage;
};

static void reader_destroy(struct capture *capture)
{
	struct reader *reader = (struct reader *)capture;
	queue_deinit(&reader->queue);
	translator_deinit(&reader->translator);
	input_destroy(reader->input);
	capture_info_deinit(&capture->info);
	free(reader);
}

static void skip(struct reader *reader, const struct entry *entry)
{
	text_damage_skip(&reader->damage, entry->line_number,
	                 entry->is_cut_off && reader->queue.tail);
}

/* A command line of several lines leaves some of the header uncommented. */
static void read_other_line(struct reader *reader, const struct entry *entry)
{
	if (slice_starts_with(entry->line, "#")) {
		reader->in_header = slice_starts_with(entry->line, "# cmdline");
		preamble_read_line(&reader->translator.sources, entry->line);
	} else if (!reader->in_header && !slice_starts_with(entry->line, "PERF_RECORD_")) {
		skip(reader, entry);
	}
}

/* A missing final newline alone is no damage. */
static bool is_whole(const struct reader *reader, const struct entry *entry)
{
	if (!entry->is_cut_off)
		return true;
	return !input_damage(reader->input) &&
	       (!entry->callchain.length || callchain_seems_whole(entry->callchain));
}

static bool read_event(struct reader *reader, const struct entry *entry, struct text_event *read)
{
	reader->in_header = false;
	enum reading reading = is_whole(reader, entry)
	                               ? translator_read(&reader->translator, entry, read)
	                               : ENTRY_UNREADABLE;
	if (reading == ENTRY_UNREADABLE)
		skip(reader, entry);
	if (reading != ENTRY_READ)
		return false;

	struct capture_info *info = &reader->capture.info;
	struct event *event = &read->event;
	info->has_switch_records |=
		event->kind == EVENT_SWITCH_OUT || event->kind == EVENT_SWITCH_IN;
	if (event->kind == EVENT_SWITCH && event->time != NO_TIME) {
		reader->switches++;
		reader->delayed_switches += event->time < reader->latest_time &&
		                            event->time >= NS_PER_S && !reader->was_late;
	}
	if (event->time != NO_TIME) {
		reader->was_late = event->time < reader->latest_time;
		info->late_events += event->time < reader->latest_time;
		event->time = reader->latest_time = MAX(event->time, reader->latest_time);
	}
	return true;
}

/* `prescan` may be NULL. */
static struct error *fill_queue(struct reader *reader, struct prescan *prescan)
{
	while (!reader->at_end && !queue_is_full(&reader->queue)) {
		struct entry entry;
		bool found;
		TRY(entries_next(&reader->entries, &entry, &found));
		struct text_event *read = queue_vacancy(&reader->queue);
		if (!found) {
			reader->at_end = true;
			text_damage_report(&reader->damage, reader->input,
			                   reader->entries.lines_read, &reader->capture.info,
			                   reader->findings);
		} else if (!entry.has_heading) {
			read_other_line(reader, &entry);
		} else if (read_event(reader, &entry, read)) {
			if (prescan)
				prescan_note(prescan, &reader->capture.info, read);
			queue_push(&reader->queue);
		}
	}
	return NULL;
}

static void apply_conventions(struct conventions *conventions, struct text_event *read)
{
	struct event *event = &read->event;
	event->stack = &read->stack;
	read->stack.registers = read->registers;
	if (event->kind == EVENT_SWITCH)
		event->sched_switch.prev_state = state_decode(&conventions->states, read->state,
		                                              event->sched_switch.prev.comm);
	if (event->kind == EVENT_SWITCH_OUT && !conventions->marks_preemption)
		event->switch_record.state = TASK_UNKNOWN;
	if (conventions->id_is_pid && event->pid == UNKNOWN_ID && event->tid > 0) {
		event->pid = event->tid;
		event->tid = event->kind == EVENT_SWITCH ? event->sched_switch.prev.global_tid
		                                         : UNKNOWN_ID;
	}
}

static struct error *reader_next(struct capture *capture, const struct event **ret)
{
	struct reader *reader = (struct reader *)capture;
	struct text_event *read;
	do {
		TRY(fill_queue(reader, NULL));
		read = queue_pop(&reader->queue);
	} while (!read && !reader->at_end);
	*ret = read ? &read->event : NULL;
	if (!read)
		return NULL;

	apply_conventions(&reader->conventions, read);
	struct capture_info *info = &capture->info;
	if (reader->conventions.switches_are_sleeps && event_is_sample(read->event.kind) &&
	    info->sources.items[read->event.source].kind == EVENT_OFFCPU_SAMPLE)
		read->event.kind = EVENT_OFFCPU_SAMPLE;
	if (event_is_sample(read->event.kind))
		info->sources.items[read->event.source].samples++;
	else if (read->event.kind == EVENT_LOST)
		info->lost_records += MIN(read->event.lost.count, UINT64_MAX - info->lost_records);
	return NULL;
}

struct error *perf_script_open(struct input *input, const struct capture_settings *settings,
                               struct capture **ret)
{
	struct reader *reader = NEW(struct reader);
	OWNED(capture) capture = &reader->capture;
	*capture = (struct capture){
		.info = {.name = input_name(input),
	                 .container = "perf script text",
	                 .recorder = "perf",
	                 .format = CAPTURE_PERF_SCRIPT,
	                 .has_named_frames = true,
	                 .finds_sources_late = true,
	                 .may_omit_exits = true,
	                 .may_omit_fields = true},
		.next = reader_next,
		.destroy = reader_destroy,
	};
	reader->findings = settings->findings;
	reader->input = input;
	reader->damage.printer = "perf script";
	reader->damage.cure =
		"save the output of perf script unchanged, and without its standard error";
	translator_init(&reader->translator, &capture->info, settings->stacks_of);

	SCOPED(prescan) prescan = {0};
	TRY(entries_init(&reader->entries, input));
	TRY(fill_queue(reader, &prescan));
	if (!reader->queue.tail && reader->damage.skipped)
		return error_new("%s: line %" PRIu64 ": not an event as perf script prints them",
		                 input_name(input), reader->damage.first_skipped_line);
	/* When perf adds a deferred user stack, it prints the switch once its thread is back. */
	if (reader->delayed_switches > MAX(reader->switches / 8, 2))
		return error_new(
			"%s: its switches are out of order, as happens with deferred call chains; "
			"give perf.data itself, or print it with perf script --no-merge-callchains",
			input_name(input));
	reader->conventions = prescan_conclude(&prescan, &capture->info);
	*ret = MOVE(capture);
	return NULL;
}
