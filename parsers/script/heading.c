/* A name can hold anything, so we find the time or the event first and work back from there. */
#include "parsers/script_heading.h"

#include "base/text.h"
#include "parsers/words.h"

enum {
	MAX_LEAD = 160, /* the time or the event starts within this many bytes */
};

static bool parse_time(struct slice word, uint64_t *time)
{
	return take_suffix(&word, ":") && word.length && is_digit(word.data[0]) &&
	       memchr(word.data, '.', word.length) && parse_scaled(word, NS_PER_S, time) &&
	       *time != NO_TIME;
}

static bool parse_event(struct slice word, struct slice *event)
{
	uint64_t time;
	if (slice_starts_with(word, "PERF_RECORD_")) {
		*event = word;
		return true;
	}
	if (word.length < 2 || !slice_ends_with(word, ":") || parse_time(word, &time))
		return false;
	*event = without_last(word, 1);
	return true;
}

static bool parse_cpu(struct slice word, int32_t *cpu)
{
	return take_prefix(&word, "[") && take_suffix(&word, "]") && parse_int(word, cpu);
}

static bool parse_ids(struct slice word, struct script_heading *heading)
{
	int32_t pid = UNKNOWN_ID, tid;
	if (!take_last_int(&word, &tid))
		return false;
	if (word.length && !(take_suffix(&word, "/") && parse_int(word, &pid)))
		return false;
	heading->pid = pid < 0 ? UNKNOWN_ID : pid;
	heading->tid = tid < 0 ? UNKNOWN_ID : tid;
	heading->has_ids = true;
	return true;
}

static bool ends_in_id_or_cpu(struct slice lead)
{
	struct script_heading unused;
	struct slice word = take_last_word(&lead);
	return parse_cpu(word, &unused.cpu) || parse_ids(word, &unused);
}

/* `-F +tod` and `-F +misc` put a date and the processor's mode before the time. */
static struct slice without_extra_columns(struct slice lead)
{
	struct slice rest = lead, word = take_last_word(&rest);
	if (word.length > strlen("00:00:00") && word.data[2] == ':' && word.data[5] == ':' &&
	    consists_of(take_last_word(&rest), "0123456789-")) {
		lead = rest;
		word = take_last_word(&rest);
	}
	return consists_of(word, "KUHGgMESp") && ends_in_id_or_cpu(rest) ? rest : lead;
}

/* COMM PID/TID [CPU] */
static void parse_lead(struct slice lead, bool may_have_ids, struct script_heading *heading)
{
	struct slice rest = lead, word = take_last_word(&rest);
	if (!slice_ends_with(word, "]")) {
		rest = lead = without_extra_columns(lead);
		word = take_last_word(&rest);
	}
	int32_t cpu;
	if (parse_cpu(word, &cpu)) {
		heading->cpu = cpu < 0 ? UNKNOWN_ID : cpu;
		lead = rest;
		word = take_last_word(&rest);
	}
	if (may_have_ids && parse_ids(word, heading))
		lead = rest;
	heading->comm = slice_trim(lead);
}

/* PERIOD EVENT: REST. Returns whether there is an event. */
static bool parse_after_time(struct slice text, struct script_heading *heading)
{
	struct slice rest = text, word = take_word(&rest);
	uint64_t period = 0;
	heading->period = 0;
	heading->rest = text;
	if (parse_decimal(word, &period)) {
		if (text.length - rest.length < ADDRESS_WIDTH) {
			heading->period = period;
			heading->rest = rest;
		}
		word = take_word(&rest);
	}
	if (slice_is(word, "DEFERRED") && slice_starts_with(rest, " CALLCHAIN"))
		heading->event = word;
	else if (!parse_event(word, &heading->event))
		return false;
	heading->period = period;
	heading->rest = rest;
	return true;
}

/* The first time that an event follows, or else the first time. */
static bool parse_timed(struct slice line, bool may_have_ids, struct script_heading *heading)
{
	struct script_heading reading = *heading;
	const char *lead_end = NULL;
	struct slice rest = line;
	while (rest.length && line.length - rest.length < MAX_LEAD) {
		struct slice word = take_word(&rest);
		if (!parse_time(word, &reading.time))
			continue;
		bool has_event = parse_after_time(rest, &reading);
		if (has_event || !lead_end) {
			*heading = reading;
			lead_end = word.data;
		}
		if (has_event)
			break;
	}
	if (lead_end)
		parse_lead(slice_between(line.data, lead_end), may_have_ids, heading);
	return lead_end;
}

/* COMM PID/TID [CPU] PERIOD */
static void parse_untimed_lead(struct slice lead, bool may_have_ids, struct script_heading *heading)
{
	struct slice rest = lead, word = take_last_word(&rest);
	struct slice earlier = rest, previous = take_last_word(&earlier);
	bool follows_ids = slice_ends_with(previous, "]") || slice_contains(previous, "/");
	bool is_wide = previous.length && slice_end(word) - slice_end(previous) >= PERIOD_WIDTH;
	if ((is_wide || (follows_ids && ends_in_id_or_cpu(rest))) &&
	    parse_decimal(word, &heading->period))
		lead = rest;
	parse_lead(lead, may_have_ids, heading);
}

/* Takes the sampled address, and all that follows it, off a line that has no time and no event. */
static struct slice take_lone_frame(struct slice *line)
{
	for (struct slice rest = *line; rest.length && line->length - rest.length < MAX_LEAD;) {
		struct slice frame = rest, word = take_word(&rest);
		size_t width = frame.length - rest.length;
		if (width <= ADDRESS_WIDTH + 1 && is_address_column(word, width)) {
			line->length -= frame.length;
			return frame;
		}
	}
	return slice_of("");
}

/* The first event that follows an id, or else the last of the first few words that could be one. */
static bool parse_untimed(struct slice line, bool may_have_ids, struct script_heading *heading)
{
	enum { MAX_COMM = 16 };
	struct slice lead = line, rest = line = slice_trim(line);
	while (rest.length && line.length - rest.length < MAX_LEAD) {
		struct slice before = without_last(line, rest.length), event;
		if (!parse_event(take_word(&rest), &event))
			continue;
		bool follows_id = ends_in_id_or_cpu(before);
		if (follows_id || before.length < MAX_COMM) {
			lead = before;
			heading->event = event;
			heading->rest = rest;
		}
		if (follows_id)
			break;
	}
	if (!heading->event.length)
		heading->rest = take_lone_frame(&lead);
	parse_untimed_lead(lead, may_have_ids, heading);
	return heading->event.length > 0;
}

bool script_heading_parse(struct slice line, bool may_have_ids, struct script_heading *heading)
{
	*heading = (struct script_heading){
		.pid = UNKNOWN_ID,
		.tid = UNKNOWN_ID,
		.cpu = UNKNOWN_ID,
		.time = NO_TIME,
		.event = slice_of(""),
		.rest = slice_of(""),
	};
	return parse_timed(line, may_have_ids, heading) ||
	       parse_untimed(line, may_have_ids, heading);
}

bool script_is_callchain_line(struct slice line)
{
	struct slice rest = line;
	uint64_t address;
	return slice_starts_with(line, "\t") && parse_hex(take_word(&rest), &address) &&
	       line.length - rest.length == ADDRESS_WIDTH;
}
